// Terraform as a baseline. Import this module on demand: it brings the HCL parser with it.

import type { Document } from "../../../input/document.ts";
import { groupBy, present } from "../../../util/collections.ts";
import { attempt, InputError } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { listOf } from "../../../util/words.ts";
import type { BaselinePart } from "../../model/baseline.ts";
import type { DeploymentInputs, LoadedSource } from "../../model/format.ts";
import { isChosen } from "../../model/variant.ts";
import { type FoundPath, fileOf, isInFolder } from "../../path-contents.ts";
import { tryText, type UnreadPart, unreadPart } from "../../unread-parts.ts";
import { readRecord, readRootInputs, readSource } from "./baseline.ts";
import { recordKind } from "./recognise.ts";
import { readStateRows } from "./records/rows.ts";
import { RemoteStates, readsRemoteState } from "./remote-state.ts";
import { type FoundRoots, findRoots, findStateOwner, type Root } from "./roots.ts";
import { brokenRoot, skippedFolders } from "./unread.ts";
import { findEnvironments, nearbyVariableFiles } from "./values-files.ts";
import { readLibrary, readVariants } from "./variants.ts";

/** A state or a plan. */
interface FoundRecord {
  readonly document: Document;
  readonly path: string;
  readonly isNamed: boolean;
  /** The root whose state it is, or why that cannot be told. */
  readonly owner: Root | InputError | undefined;
}

function ownerOf(state: Document, roots: readonly Root[]): Root | undefined {
  return recordKind(state.value) === "state" ? findStateOwner(readStateRows(state), fileOf(state), roots) : undefined;
}

async function findRecords(found: readonly FoundPath[], roots: readonly Root[]): Promise<FoundRecord[]> {
  const all: FoundRecord[] = [];
  for (const { path, records } of found) {
    for (const document of records) {
      const [file, owner] = [fileOf(document), await attempt(() => ownerOf(document, roots))];
      all.push({ document, path: records.length === 1 ? path : file, isNamed: file === path, owner });
    }
  }
  return all;
}

function unreadOnly(parts: readonly UnreadPart[], source: string): BaselinePart {
  return { unreadSources: parts.map((part) => ({ ...part, source })) };
}

async function readStandalone(record: FoundRecord, name: string, files: Files): Promise<BaselinePart> {
  const { document, owner, isNamed } = record;
  const part = owner instanceof InputError ? owner : await attempt(() => readRecord(document, name));
  if (!(part instanceof InputError)) return part;
  if (isNamed) throw part;
  return unreadOnly([unreadPart(fileOf(document), part, await tryText(files, fileOf(document)))], name);
}

/** Whether the fault is in a value that the user gave, and not in the tree. */
function isInInputs({ place }: InputError, { variableFiles = [], state }: DeploymentInputs): boolean {
  const given = [...variableFiles, ...(state ? [fileOf(state)] : [])];
  return place !== undefined && (place.file.startsWith("--") || given.includes(place.file));
}

async function reportSkipped(
  { skipped }: FoundRoots,
  nameOf: (path: string) => string,
  files: Files,
): Promise<LoadedSource[]> {
  const results: LoadedSource[] = [];
  for (const [path, folders] of [...skipped].filter(([, { length }]) => length > 0)) {
    const notice = `Skipped the Terraform in ${listOf(folders)}, which nothing calls. Name a folder to have it read.`;
    const parts = await skippedFolders(folders, path, files);
    results.push({ name: undefined, parts: [{ notices: [notice] }] });
    if (parts.length > 0) results.push({ name: nameOf(path), parts: [unreadOnly(parts, nameOf(path))] });
  }
  return results;
}

function emptyNotices(read: readonly LoadedSource[]): string[] {
  const isEmpty = ({ firewalls = [], unreadSources = [] }: BaselinePart): boolean =>
    firewalls.length + unreadSources.length === 0;
  const names = read.flatMap(({ name, parts }) => (name && parts.every(isEmpty) ? [name] : []));
  const verb = names.length === 1 ? "declares" : "declare";
  return names.length > 0 ? [`${listOf(names)} ${verb} no security group, network security group or rule.`] : [];
}

/**
 * Reads the Terraform at several baseline paths together, since a state at one may belong to the source at another.
 * `folders` lists every folder with source, even those that are read elsewhere.
 */
export async function readTerraform(
  found: readonly FoundPath[],
  folders: readonly string[],
  inputs: DeploymentInputs,
  files: Files,
): Promise<LoadedSource[]> {
  const tree = await findRoots(found, folders, files, inputs);
  const { broken } = tree;
  const roots = tree.roots.filter(({ isLibrary }) => !isLibrary);
  const variableFiles = found.flatMap((each) => each.variableFiles ?? []);
  const nearby = nearbyVariableFiles(variableFiles, tree.roots);
  const unchosen = (root: Root): string[] => (isChosen(inputs) ? [] : (nearby.get(root) ?? []));
  const byOwner = groupBy(await findRecords(found, roots), ({ owner }) =>
    owner instanceof InputError ? undefined : owner,
  );
  const standalone = byOwner.get(undefined) ?? [];
  const isSeveral = roots.length + broken.length + standalone.length > 1;
  const nameOf = (path: string): string =>
    inputs.name && isSeveral ? `${inputs.name}: ${path}` : (inputs.name ?? path);
  // An `include` has one state, which belongs to only one of the configurations below its path.
  const stateOwner = inputs.state && roots.length + broken.length > 1 ? ownerOf(inputs.state, roots) : roots[0];
  // A root that was named, and holds nothing else to judge, is itself unreadable.
  const unreadRoot = async (folder: string, error: InputError, name: string): Promise<BaselinePart> => {
    const isAlone = (): boolean => !roots.some(({ path }) => path !== folder && isInFolder(path, folder));
    if (found.some(({ path, documents }) => path === folder && documents.length === 0) && isAlone()) throw error;
    return unreadOnly([await brokenRoot(folder, error, files)], name);
  };
  const inputsOf = (root: Root, state: FoundRecord | undefined): DeploymentInputs => ({
    ...inputs,
    state: state?.document ?? (root === stateOwner ? inputs.state : undefined),
  });
  const others = new RemoteStates();
  for (const root of roots.some(({ module }) => readsRemoteState(module)) ? roots : []) {
    const states = byOwner.get(root) ?? [];
    const own = inputsOf(root, states.length === 1 ? states[0] : undefined);
    // A fault in a root is reported when that root itself is read.
    await attempt(async () => others.add(root, (await readRootInputs(root, own, files)).options, files));
  }
  const [results, variants]: [LoadedSource[], LoadedSource[]] = [[], []];
  for (const { folder, error } of broken)
    results.push({ name: nameOf(folder), parts: [await unreadRoot(folder, error, nameOf(folder))] });
  for (const root of roots) {
    const states = byOwner.get(root) ?? [];
    for (const state of states.length > 0 ? states : [undefined]) {
      const name = nameOf(state && states.length > 1 ? `${root.path} (${state.path})` : root.path);
      const own = inputsOf(root, state);
      const part = await attempt(() => readSource(root, name, own, files, others));
      if (part instanceof InputError && (root.named || isInInputs(part, inputs))) throw part;
      const environments = await findEnvironments(root, nearby.get(root) ?? [], own.variableFiles ?? [], files);
      const read = part instanceof InputError ? await unreadRoot(root.path, part, name) : { ...part, environments };
      results.push({ name, parts: [read] });
      if (part instanceof InputError && state) standalone.push(state);
      // A state tells which deployment is meant.
      if (!own.state && !(part instanceof InputError))
        variants.push(...(await readVariants(root, name, unchosen(root), own, files, others)));
    }
  }
  for (const root of tree.roots.filter(({ isLibrary }) => isLibrary)) {
    const name = present([inputs.name, root.path]).join(": ");
    variants.push(...(await readLibrary(root, name, unchosen(root), inputs, files, others)));
  }
  for (const record of standalone)
    results.push({ name: nameOf(record.path), parts: [await readStandalone(record, nameOf(record.path), files)] });
  const skipped = await reportSkipped(tree, nameOf, files);
  return [...skipped, ...results, ...variants, { name: undefined, parts: [{ notices: emptyNotices(results) }] }];
}

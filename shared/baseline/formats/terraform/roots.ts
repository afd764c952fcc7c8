// Finds the root modules: the folders and files that no other module calls.

import { posix } from "node:path";
import { memoise } from "../../../util/cache.ts";
import { groupBy, present, unique, uniqueBy } from "../../../util/collections.ts";
import { attempt, InputError } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { listOf } from "../../../util/words.ts";
import type { DeploymentInputs } from "../../model/format.ts";
import type { FoundPath } from "../../path-contents.ts";
import { withoutKeys } from "../../values/addresses.ts";
import { loadParser } from "./hcl/syntax/parser.ts";
import { loadRoot, type Module, workingFolder } from "./load.ts";
import type { ResourceRow } from "./records/rows.ts";
import { loadUnits } from "./terragrunt/find-units.ts";
import { calledByBroken, holdsOnlySettings } from "./unread.ts";

export interface Root {
  /** The name shown in reports. */
  readonly path: string;
  readonly module: Module;
  /** The files that were given, if files and not the folder were given. */
  readonly named?: readonly string[];
  /** An example, a test or a module that nothing calls. */
  readonly isLibrary?: boolean;
}

/** By convention, nothing in these folders is deployed by itself. */
const LIBRARY_FOLDER = /(^|\/)(modules|examples?|tests?|fixtures)(\/|$)/;

function modulesBelow({ children }: Module): Module[] {
  return [...children.values()].flatMap((child) => (typeof child === "string" ? [] : [child, ...modulesBelow(child)]));
}

export interface FoundRoots {
  readonly roots: Root[];
  readonly broken: { readonly folder: string; readonly error: InputError }[];
  /** By baseline path, the folders that are not roots and that nothing calls. */
  readonly skipped: Map<string, string[]>;
}

async function load(path: string | readonly string[], files: Files): Promise<Module> {
  return loadRoot(path, files, await loadParser());
}

/** The folders that may be roots. The values of one deployment are meant for the root that it names, and no other. */
function candidateFolders({ path, modules }: FoundPath, folders: readonly string[], isBound: boolean): string[] {
  if (isBound && modules.includes(path)) return [path];
  const deployable = folders.filter((folder) => !LIBRARY_FOLDER.test(posix.relative(path, folder)));
  return deployable.length > 0 ? deployable : [...folders];
}

/** A module that is meant to be called has outputs, and leaves its providers and its state to the caller. */
function asLinted(root: Root): Root {
  const { providers, settings, outputs, unit } = root.module;
  const isCallable =
    !unit && providers.size + settings.size === 0 && (outputs.size > 0 || LIBRARY_FOLDER.test(root.path));
  return isCallable ? { ...root, module: { ...root.module, lacksCaller: true } } : root;
}

/** Takes from `left` the folders that can be read, and those that they call. */
async function takeLibraries(
  left: Set<string>,
  folders: readonly string[],
  tryLoad: (folder: string) => Promise<Module | InputError>,
): Promise<Root[]> {
  const loaded: Module[] = [];
  for (const folder of folders) {
    const module = await tryLoad(folder);
    if (!(module instanceof InputError)) loaded.push(module);
  }
  for (const { folder } of loaded.flatMap(modulesBelow)) left.delete(folder);
  return loaded
    .filter(({ folder }) => left.delete(folder))
    .map((module) => ({ path: module.folder, module, isLibrary: true }));
}

async function findRootsBelow(
  found: FoundPath,
  folders: readonly string[],
  files: Files,
  inputs: DeploymentInputs,
  tryLoad: (folder: string) => Promise<Module | InputError>,
): Promise<FoundRoots> {
  const { isBound = false, everyVariant } = inputs;
  const { path: top, modules } = found;
  const { roots, broken, skipped }: FoundRoots = { roots: [], broken: [], skipped: new Map() };
  const [left, orphaned] = [new Set(modules), new Set<string>()];
  const candidates: Module[] = [];
  const units = await loadUnits(top, isBound && modules.includes(top) ? [top] : modules, files, inputs);
  for (const folder of unique([...units.keys(), ...candidateFolders(found, folders, isBound)])) {
    const module = units.has(folder) ? units.get(folder) : await tryLoad(folder);
    if (!module) left.delete(folder);
    else if (!(module instanceof InputError)) candidates.push(module);
    else if (left.delete(folder)) {
      if (folder !== top && !units.has(folder) && (await holdsOnlySettings(folder, files))) continue;
      broken.push({ folder, error: module });
      for (const called of await calledByBroken(folder, files)) orphaned.add(called);
    }
  }

  for (const { folder } of candidates.flatMap(modulesBelow)) if (folder !== top) left.delete(folder);
  // A module that a unit deploys is not deployed bare as well.
  for (const { unit, folder } of candidates) if (unit && !units.get(folder)) left.delete(folder);
  for (const module of candidates) {
    const path = workingFolder(module);
    if ((path === top || !orphaned.has(path)) && left.delete(path)) roots.push({ path, module });
  }
  const uncalled = [...left].filter((folder) => !orphaned.has(folder));
  if (everyVariant && !isBound) roots.push(...(await takeLibraries(left, uncalled, tryLoad)));
  return { roots, broken, skipped: skipped.set(top, [...left]) };
}

export async function findRoots(
  found: readonly FoundPath[],
  folders: readonly string[],
  files: Files,
  inputs: DeploymentInputs,
): Promise<FoundRoots> {
  const tryLoad = memoise((folder: string) => attempt(() => load(folder, files)));
  const all: FoundRoots[] = [];
  for (const each of found.filter(({ modules }) => modules.length > 0))
    all.push(await findRootsBelow(each, folders, files, inputs, tryLoad));
  const roots = all.flatMap((each) => each.roots);
  const sourceFiles = present(found.map(({ sourceFile }) => sourceFile));
  for (const [folder, named] of groupBy(sourceFiles, (file) => posix.dirname(file))) {
    const [only = folder] = named.length === 1 ? named : [];
    roots.push({ path: only, module: await load(named, files), named });
  }
  const read = inputs.everyVariant && !inputs.isBound ? roots.map(asLinted) : roots;
  const broken = all.flatMap((each) => each.broken);
  const skipped = new Map(all.flatMap((each) => [...each.skipped]));
  return { roots: uniqueBy(read, ({ path }) => path), broken: uniqueBy(broken, ({ folder }) => folder), skipped };
}

function declaredAddresses({ resources, children }: Module): string[] {
  const below = [...children].flatMap(([name, child]) =>
    typeof child === "string" ? [] : declaredAddresses(child).map((address) => `module.${name}.${address}`),
  );
  return [...resources.keys(), ...below];
}

function pathWords(path: string): string[] {
  return path.toLowerCase().match(/[a-z\d]+/g) ?? [];
}

/** The roots with the highest score, or none if all score 0. */
function topScoring(roots: readonly Root[], scoreOf: (root: Root) => number): Root[] {
  const scores = roots.map(scoreOf);
  const top = Math.max(...scores, 1);
  return roots.filter((_, at) => scores[at] === top);
}

/**
 * The configuration that a state belongs to: the one that declares the most of its resources, whatever their keys.
 * Environments declare the same ones, and are told apart by the words that their folder shares with the state's path.
 */
export function findStateOwner(state: readonly ResourceRow[], file: string, roots: readonly Root[]): Root | undefined {
  const addresses = state.map(({ address }) => withoutKeys(address));
  const declaring = topScoring(roots, ({ module }) => {
    const declared = new Set(declaredAddresses(module));
    return addresses.filter((address) => declared.has(address)).length;
  });
  if (declaring.length <= 1) return declaring[0];
  const words = new Set(pathWords(file));
  const nearest = topScoring(declaring, ({ module }) => {
    const folder = workingFolder(module);
    return posix.dirname(file) === folder ? Infinity : pathWords(folder).filter((word) => words.has(word)).length;
  });
  if (nearest.length === 1) return nearest[0];
  const paths = listOf(declaring.map(({ path }) => path));
  const advice = "give its own folder an `include` entry with this `state`";
  throw new InputError(`this state fits ${paths} alike: ${advice}`, { file });
}

// Reads baseline paths, and all that they include, into parts.

import { posix } from "node:path";
import { type Document, findKey } from "../input/document.ts";
import { readText } from "../input/text.ts";
import { groupBy, unique } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import { type Files, isUrl } from "../util/io.ts";
import { listOf } from "../util/words.ts";
import { arm, isArmDocument } from "./formats/arm/recognise.ts";
import { parseParameterFile } from "./formats/cloudformation/parameters.ts";
import { cloudFormation } from "./formats/cloudformation/read.ts";
import { readParameterFiles } from "./formats/cloudformation/values-files.ts";
import { kubernetes } from "./formats/kubernetes/read.ts";
import { talos } from "./formats/talos/read.ts";
import { type Include, readIncludes } from "./formats/yaml/include.ts";
import { isOtherToolsFile, nativeFormat } from "./formats/yaml/read.ts";
import type { BaselinePart } from "./model/baseline.ts";
import type { BicepCompiler } from "./model/bicep.ts";
import { bindToScopes } from "./model/bind.ts";
import type { BaselineFormat, DeploymentInputs, LoadedSource } from "./model/format.ts";
import { isChosen } from "./model/variant.ts";
import {
  type FoundPath,
  fileOf,
  isInAny,
  isInFolder,
  NO_CONTENTS,
  parseStateOrPlan,
  readContents,
} from "./path-contents.ts";
import { readApart } from "./read-apart.ts";
import { embeddedTemplate, hasOwnName, unsynthesisedApps } from "./unread-files.ts";
import type { UnreadPart } from "./unread-parts.ts";

const FORMATS = [arm, cloudFormation, talos, kubernetes, nativeFormat];
const MAX_DEPTH = 16;
const MAX_INCLUDES = 5000;

/** Gives the text of a Terraform state at an `s3://` or Blob URL, or `undefined` to go on without it. */
export type RemoteReader = (url: string) => Promise<string | undefined>;

function detectFormat(document: Document): BaselineFormat | undefined {
  return FORMATS.find((format) => format.recognises(document));
}

/** By the keys that give a format away, what a file of that format needs. */
const FORMAT_HINTS: readonly (readonly [keys: string[], hint: string])[] = [
  [
    ["machine", "cluster", "portSelector"],
    "a Talos config has `version: v1alpha1`, and a patch only `machine` and `cluster`",
  ],
  [
    ["apiVersion", "kind", "spec"],
    "of Kubernetes manifests, only those with `apiVersion: v1` and `kind: Service` are read, and Ingresses",
  ],
  [
    ["AWSTemplateFormatVersion", "Resources", "Parameters"],
    "a CloudFormation template has `Resources`, each with a `Type`",
  ],
  [["resource", "terraform", "module"], "Terraform in JSON is read from files named *.tf.json"],
];

function whatIsMissing(documents: readonly Document[]): string {
  const has = (key: string): boolean => documents.some(({ value }) => findKey(value, key) !== undefined);
  return FORMAT_HINTS.find(([keys]) => keys.some(has))?.[1] ?? "a driftwall baseline starts with `version: 1`";
}

function findIncludes(documents: readonly Document[]): Include[] {
  return documents.filter((document) => detectFormat(document) === nativeFormat).flatMap(readIncludes);
}

/** Drops included paths, which are read through their `include`, with its scopes and variables, and only once. */
function withoutIncluded(found: FoundPath): FoundPath {
  const includes = findIncludes(found.documents).filter(({ path }) => !isUrl(path));
  if (includes.length === 0) return found;
  const includedBy = (file: string): Include[] =>
    includes.filter(({ path, state, place }) => file === state || (file !== place.file && isInFolder(file, path)));
  const notIncluded = (file: string): boolean => includedBy(file).length === 0;
  // Files that only include each other are kept, so that the cycle is refused and not read as nothing.
  const isReached = (file: string, seen: Set<string>): boolean =>
    !seen.has(file) &&
    includedBy(file).some(({ place }) => notIncluded(place.file) || isReached(place.file, seen.add(file)));
  return {
    ...found,
    documents: found.documents.filter((each) => !isReached(fileOf(each), new Set())),
    records: found.records.filter((each) => notIncluded(fileOf(each))),
    modules: found.modules.filter(notIncluded),
    unread: found.unread.filter(({ id }) => notIncluded(id)),
  };
}

export class SourceReader {
  #includeCount = 0;

  constructor(
    private readonly files: Files,
    private readonly remote: RemoteReader | undefined,
    private readonly bicep: BicepCompiler | undefined,
  ) {}

  /** `trail` holds the files whose `include` led here. */
  async read(
    paths: readonly string[],
    inputs: DeploymentInputs,
    trail: readonly string[] = [],
  ): Promise<LoadedSource[]> {
    const all: FoundPath[] = [];
    for (const path of paths) all.push(await this.#readPath(path, inputs, trail));
    const results: LoadedSource[] = [];
    const isUnnamed = ({ id }: UnreadPart): boolean =>
      !paths.includes(id) && id !== (inputs.state && fileOf(inputs.state));
    const kept = all.map((found) => withoutIncluded({ ...found, unread: found.unread.filter(isUnnamed) }));
    for (const found of kept) {
      results.push(
        { name: inputs.name ?? found.path, parts: await this.#readDocuments(found, inputs) },
        { name: undefined, parts: [{ notices: found.notices }] },
      );
      if (!isChosen(inputs)) {
        const base = { path: inputs.name ?? found.path, variables: givenAsText(inputs) };
        const isRead = Boolean(inputs.everyVariant);
        results.push(...(await readParameterFiles(found.documents, found.others ?? [], base, isRead)));
      }
      for (const include of findIncludes(found.documents))
        results.push(...(await this.#readInclude(include, inputs, trail)));
    }
    if (kept.some(({ documents }) => documents.some(isArmDocument))) {
      const { readArm } = await import("./formats/arm/read.ts");
      results.push(...(await readArm(kept, inputs, this.files, this.bicep)));
    }
    if (all.some(({ records, sourceFile, modules }) => sourceFile || records.length + modules.length > 0)) {
      const { readTerraform } = await import("./formats/terraform/tree.ts");
      const folders = unique(all.flatMap(({ modules }) => modules));
      results.push(...(await readTerraform(kept, folders, inputs, this.files)));
    }
    return results;
  }

  async #readPath(path: string, inputs: DeploymentInputs, trail: readonly string[]): Promise<FoundPath> {
    if (isUrl(path)) {
      const state = await this.#readState(path);
      return { ...NO_CONTENTS, path: withoutQuery(path), records: state ? [state] : [] };
    }
    const contents = await readContents(path, this.files);
    const isForeign = (each: Document): boolean =>
      fileOf(each) !== path &&
      !hasOwnName(fileOf(each)) &&
      detectFormat(each) === nativeFormat &&
      isOtherToolsFile(each);
    const documents = contents.documents.filter(
      (each) => detectFormat(each) && !isForeign(each) && !trail.includes(fileOf(each)),
    );
    const { records, modules, sourceFile, notices } = contents;
    const others = contents.documents.filter((each) => fileOf(each) !== path && !detectFormat(each));
    const unread = [...contents.unread, ...others.flatMap((each) => embeddedTemplate(each) ?? [])];
    // A CDK app beside driftwall's own YAML is most likely the one that deploys driftwall.
    if (inputs.everyVariant && !documents.some((each) => detectFormat(each) === nativeFormat))
      unread.push(...unsynthesisedApps(others.map(fileOf), documents.map(fileOf)));
    if (!sourceFile && documents.length + records.length + modules.length + unread.length === 0) {
      const reason = `no baseline here: ${whatIsMissing(contents.documents)}`;
      throw new InputError([reason, ...notices].join(". "), { file: path });
    }
    const read = new Set([...documents.map(fileOf), ...trail]);
    // Unrelated YAML is normal in a Terraform folder.
    const inModule = isInAny(modules);
    const unrecognised = unique(contents.documents.map(fileOf)).filter((file) => !read.has(file) && !inModule(file));
    const skipped =
      unrecognised.length > 0 ? [`Skipped ${listOf(unrecognised)}, in which no baseline was recognised.`] : [];
    return { ...contents, documents, others, path, unread, notices: [...notices, ...skipped] };
  }

  async #readState(path: string): Promise<Document | undefined> {
    const file = isUrl(path) ? withoutQuery(path) : path;
    if (isUrl(path) && !this.remote) throw new InputError("state at a URL cannot be read here", { file });
    const text = isUrl(path) ? await this.remote?.(path) : await readText(this.files, path);
    if (text === undefined) return undefined;
    const record = parseStateOrPlan(text.replace(/^\ufeff/, ""), file);
    if (!record) throw new InputError("this is not Terraform state", { file });
    return record;
  }

  async #readDocuments({ documents, path, unread }: FoundPath, inputs: DeploymentInputs): Promise<BaselinePart[]> {
    const byFormat = groupBy(documents, detectFormat);
    const variables: Record<string, string> = {};
    for (const file of byFormat.has(cloudFormation) ? (inputs.variableFiles ?? []) : [])
      Object.assign(variables, parseParameterFile(await readText(this.files, file), file));
    Object.assign(variables, givenAsText(inputs));
    const source = { path: inputs.name ?? path, variables };
    const parts: BaselinePart[] =
      unread.length > 0 ? [{ unreadSources: unread.map((part) => ({ ...part, source: source.path })) }] : [];
    for (const [format, own] of byFormat) {
      if (!format) continue;
      // A file that was named, and driftwall's own YAML, must be right.
      const mustRead = format === nativeFormat || own.some((each) => fileOf(each) === path);
      parts.push(...(mustRead ? format.read(own, source) : await readApart(format, own, source)));
    }
    return parts;
  }

  async #readInclude(include: Include, outer: DeploymentInputs, trail: readonly string[]): Promise<LoadedSource[]> {
    const { path, place, scopes, vars, varFiles = [], state } = include;
    const inner = [...trail, place.file];
    if (inner.includes(path)) throw new InputError(`${path} includes itself`, place);
    if (inner.length > MAX_DEPTH)
      throw new InputError(`includes are nested deeper than the limit of ${MAX_DEPTH}`, place);
    if (++this.#includeCount > MAX_INCLUDES)
      throw new InputError(`more than the limit of ${MAX_INCLUDES} includes`, place);
    for (const each of [path, ...varFiles, ...(state ? [state] : [])]) {
      if (!isUrl(each) && !(await this.files.kind(each))) throw new InputError(`there is no ${each}`, place);
    }
    const inputs: DeploymentInputs = {
      name: include.name ?? deploymentName(include, outer),
      defaults: outer.defaults,
      everyVariant: outer.everyVariant,
      variables: { ...outer.variables, ...vars },
      expected: Object.keys(vars ?? {}),
      variableFiles: [...(outer.variableFiles ?? []), ...varFiles],
      workspace: include.workspace ?? outer.workspace,
      state: state === undefined ? undefined : await this.#readState(state),
      isBound: Boolean(outer.isBound || scopes || vars || state || varFiles.length > 0),
    };
    const results = await this.read([path], inputs, inner);
    if (!scopes) return results;
    return results.map((each) => ({ ...each, parts: each.parts.map((part) => bindToScopes(part, scopes)) }));
  }
}

/** A list becomes a CommaDelimitedList. */
function givenAsText({ variables = {} }: DeploymentInputs): Record<string, string> {
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, String(value)]));
}

/** The query of a Blob URL may be a SAS. */
function withoutQuery(url: string): string {
  return url.replace(/\?.*/s, "");
}

/** One path may be deployed many times, so each deployment needs a name that keeps its entries apart. */
function deploymentName(include: Include, outer: DeploymentInputs): string | undefined {
  const { path, scopes, workspace, varFiles = [], vars, state, place } = include;
  const line = vars || state ? `${posix.basename(place.file)}:${place.line}` : undefined;
  const own = scopes?.join(", ") ?? workspace ?? (line || varFiles.join(", "));
  const marks = [outer.name, own].filter(Boolean);
  return marks.length > 0 ? `${path} (${marks.join(", ")})` : undefined;
}

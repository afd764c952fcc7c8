// Sorts the files at a baseline path by kind. Nothing is evaluated here.

import { posix } from "node:path";
import type { Document } from "../input/document.ts";
import { parseJson } from "../input/json.ts";
import { listFiles } from "../input/list-files.ts";
import { decodeText } from "../input/text.ts";
import { parseYaml } from "../input/yaml.ts";
import { isRecord, unique } from "../util/collections.ts";
import { attempt, InputError, RefusedRead } from "../util/errors.ts";
import type { Files } from "../util/io.ts";
import { listOf } from "../util/words.ts";
import { bicepDocument, isBicepFile, parseArmFile } from "./formats/arm/recognise.ts";
import {
  isSourceFile,
  looksLikeSource,
  recordKind,
  STACK_FILE,
  UNIT_FILE,
  whyRefused,
} from "./formats/terraform/recognise.ts";
import { generatedFile, hasOwnName, PREPROCESSED_FILE, preprocessedFile, unparsedFile } from "./unread-files.ts";
import { foldersAbove, suggestsFirewall, tryText, type UnreadPart, unreadPart } from "./unread-parts.ts";

export interface PathContents {
  /** YAML and JSON, other than Terraform's. */
  readonly documents: readonly Document[];
  /** Terraform states and plans. */
  readonly records: readonly Document[];
  /** Set when the path is a single Terraform source file. */
  readonly sourceFile?: string;
  /** The folders that hold Terraform source or a Terragrunt unit. */
  readonly modules: readonly string[];
  /** Terraform variable files. They are not opened here. */
  readonly variableFiles?: readonly string[];
  readonly unread: readonly UnreadPart[];
  readonly notices: readonly string[];
}

export interface FoundPath extends PathContents {
  readonly path: string;
  /** The documents of no known format, which may be parameter files. */
  readonly others?: readonly Document[];
}

const DOCUMENT_FILE = /(?<!\.tf|\.tofu|\.tfvars)\.(ya?ml|json|template|bicep(param)?)$|\.tfstate$/i;

export const EXPORT_MARK = "Written by `driftwall baseline export`.";

export const NO_CONTENTS: PathContents = { documents: [], records: [], modules: [], unread: [], notices: [] };

export function fileOf(document: Document): string {
  return document.placeOf([]).file;
}

export function isInFolder(path: string, folder: string): boolean {
  const relative = posix.relative(folder, path);
  return relative !== ".." && !relative.startsWith("../");
}

/** The wrapper that setup-terraform installs in GitHub Actions prints lines of its own around Terraform's. */
function stripWrapperLines(text: string): string {
  return text.startsWith("[command]") ? text.replace(/^(\[command\]|::\w[\w-]*[: ]).*/gm, "") : text;
}

/** A state or a plan can be far larger than YAML may be, and is JSON whatever it is called. */
export function parseStateOrPlan(saved: string, file: string): Document | undefined {
  const text = stripWrapperLines(saved);
  if (!/^\s*\{/.test(text) || !/"(format_version|terraform_version|lineage|resources)"/.test(text)) return undefined;
  try {
    const document = parseJson(text, file);
    return recordKind(document.value) && document;
  } catch (error) {
    if (/"(format_version|terraform_version|lineage)"/.test(text)) throw error;
    return undefined;
  }
}

async function readFile(file: string, files: Files): Promise<PathContents> {
  if (posix.basename(file) === UNIT_FILE) return { ...NO_CONTENTS, modules: [posix.dirname(file)] };
  const bytes = await files.read(file);
  const refusal = whyRefused(posix.basename(file), bytes);
  if (refusal) throw new InputError(refusal, { file });
  const text = decodeText(bytes, file);
  const record = parseStateOrPlan(text, file);
  if (record) return { ...NO_CONTENTS, records: [record] };
  const azure = isBicepFile(file) ? bicepDocument(file) : parseArmFile(text, file);
  if (azure) return { ...NO_CONTENTS, documents: [azure] };
  if (looksLikeSource(posix.basename(file), text)) return { ...NO_CONTENTS, sourceFile: file };
  const documents = parseYaml(text, file);
  const isStateOrPlan = documents.length > 0 && documents.every(({ value }) => recordKind(value));
  return isStateOrPlan ? { ...NO_CONTENTS, records: documents } : { ...NO_CONTENTS, documents };
}

/** CDK copies the code of functions beside its templates. */
function withoutAssets(files: Files): Files {
  return {
    kind: (path) => files.kind(path),
    read: (path) => files.read(path),
    list: async (folder) => (await files.list(folder)).filter((name) => !/^asset\.[\da-f]{64}/.test(name)),
  };
}

/** Terraform modules keep rules in YAML of their own design, whose keys may look like a baseline's. */
function isModuleData({ value }: Document): boolean {
  return isRecord(value) && ("firewalls" in value || "exceptions" in value) && !("version" in value);
}

/** Tells whether a file lies in or below one of the folders. */
export function isInAny(folders: readonly string[]): (file: string) => boolean {
  const all = new Set(folders);
  return (file) => foldersAbove(file).some((folder) => all.has(folder));
}

/** Gives nothing for a file that is skipped and holds no firewall. */
async function readTreeFile(
  path: string,
  inModule: boolean,
  tree: ReadonlySet<string>,
  files: Files,
): Promise<PathContents | undefined> {
  const only = (part: UnreadPart | undefined): PathContents | undefined => part && { ...NO_CONTENTS, unread: [part] };
  if (PREPROCESSED_FILE.test(path)) return only(await preprocessedFile(path, files)) ?? NO_CONTENTS;
  // Terraform folders also hold data of their own, and states, plans and exports that may be stale.
  const isIncidental = inModule && !hasOwnName(path);
  // A state holds secrets, and what is read goes into a deployment's package. The local backend's is read with its root.
  if (isIncidental && path.endsWith(".tfstate"))
    return posix.basename(path) === "terraform.tfstate" ? NO_CONTENTS : only(generatedFile(path));
  const contents = await attempt(() => readFile(path, files));
  if (contents instanceof InputError) return only(await unparsedFile(path, contents, tree, files));
  const isExport = contents.documents[0]?.heading?.includes(EXPORT_MARK);
  if (inModule && (isExport || contents.records.length > 0))
    return isExport || suggestsFirewall((await tryText(files, path)) ?? "") ? only(generatedFile(path)) : undefined;
  return isIncidental && contents.documents.some(isModuleData) ? undefined : contents;
}

/** A link out of the repository passes for a file where its target cannot be seen, as on GitHub, but may be a folder. */
async function linksOut(paths: readonly string[], files: Files): Promise<string[]> {
  const found: string[] = [];
  for (const path of paths.filter((each) => !/\.[a-z]\w*$/i.test(each)))
    if ((await attempt(() => files.list(path))) instanceof RefusedRead) found.push(path);
  return found;
}

async function readFolder(folder: string, files: Files): Promise<PathContents> {
  const unread: UnreadPart[] = [];
  const paths = await listFiles(withoutAssets(files), folder, (path, error) => unread.push(unreadPart(path, error)));
  const modules = unique(paths.filter((path) => isSourceFile(posix.basename(path))).map((path) => posix.dirname(path)));
  const [tree, inModule] = [new Set(paths), isInAny(modules)];
  const found: PathContents[] = [];
  const skipped: string[] = [];
  for (const path of paths.filter((each) => DOCUMENT_FILE.test(each) || PREPROCESSED_FILE.test(each))) {
    const contents = await readTreeFile(path, inModule(path), tree, files);
    if (contents) found.push(contents);
    else skipped.push(path);
  }
  unread.push(...found.flatMap((each) => each.unread));
  const records = found.flatMap((each) => each.records);
  const named = (name: string): string[] => paths.filter((path) => posix.basename(path) === name);
  for (const file of named(STACK_FILE))
    unread.push(unreadPart(file, new InputError(whyRefused(STACK_FILE) ?? "", { file })));
  // A plan beside a unit is that unit, with more of it known.
  const planned = new Set(
    records.filter(({ value }) => recordKind(value) === "plan").map((it) => posix.dirname(fileOf(it))),
  );
  const units = named(UNIT_FILE)
    .map((path) => posix.dirname(path))
    .filter((unit) => !planned.has(unit));
  const notices =
    skipped.length > 0
      ? [`Skipped ${listOf(skipped)}, which could not be read or may be out of date. Name a file to have it read.`]
      : [];
  const links = await linksOut(paths, files);
  if (links.length > 0) notices.push(`Skipped ${listOf(links)}: a link that leads outside the repository is not read.`);
  return {
    documents: found.flatMap((each) => each.documents),
    records,
    modules: unique([...modules, ...units]),
    variableFiles: paths.filter((path) => /\.tfvars(\.json)?$/.test(path)),
    unread,
    notices,
  };
}

export async function readContents(path: string, files: Files): Promise<PathContents> {
  return (await files.kind(path)) === "folder" ? readFolder(path, files) : readFile(path, files);
}

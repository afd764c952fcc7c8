// The module calls that lead to a rule, and which code is the caller's own.
import { posix } from "node:path";
import type { Block } from "../../baseline/formats/terraform/hcl/syntax/ast.ts";
import { memoise, memoiseWeak } from "../../util/cache.ts";
import { groupBy, groupByEach, unique } from "../../util/collections.ts";
import { formatPlace, type Place } from "../../util/errors.ts";
import { DOWNLOADED, folderOf, type HclFile, isTerragrunt, isVariableFile } from "./hcl-file.ts";

export interface ModuleCall {
  readonly file: HclFile;
  readonly block: Block;
}

export function sourceOf({ attributes }: Block): string {
  const source = attributes.get("source")?.expression;
  return source?.kind === "literal" ? String(source.value) : "";
}

/** Terraform names a download's folder after the calls that lead to it, joined by dots. */
const downloadsByCall = memoiseWeak((files: readonly HclFile[]) =>
  groupBy(unique(files.map(folderOf)), (folder) => /\.terraform\/modules\/(?:[\w-]+\.)*([\w-]+)/.exec(folder)?.[1]),
);

/** The folders that may hold the called module. There are none if it was not downloaded. */
export function calledFolders(files: readonly HclFile[], { file, block }: ModuleCall): readonly string[] {
  const source = sourceOf(block);
  if (source.startsWith(".")) return [posix.join(folderOf(file), source, ".")];
  return downloadsByCall(files).get(block.labels[0] ?? "") ?? [];
}

const indexCalls = memoiseWeak((files: readonly HclFile[]) => {
  const all = files.flatMap((file) =>
    file.body.blocks.filter(({ type }) => type === "module").map((block): ModuleCall => ({ file, block })),
  );
  return {
    byPlace: groupBy(all, ({ file, block }) => formatPlace({ file: file.path, line: block.range.line })),
    byFolder: groupByEach(all, (call) => calledFolders(files, call)),
  };
});

/** The calls in the user's own code, outermost first. A rule of a module that was not downloaded is placed at its call. */
export function findCalls(files: readonly HclFile[], place: Place): ModuleCall[] {
  return [...(place.calls ?? []), place].flatMap(
    ({ file, line }) => indexCalls(files).byPlace.get(formatPlace({ file: posix.normalize(file), line })) ?? [],
  );
}

/** The file of the root module, or of the Terragrunt unit, from which the rule is deployed. */
export function rootFileOf(place: Place): string {
  return posix.normalize((place.calls?.[0] ?? place).file);
}

const isBelow = (folder: string, path: string): boolean => !posix.relative(folder, path).startsWith("..");

/**
 * Whether a value in this file reaches only the root that deploys the rule, and by one call.
 * Code outside the root's folder may be called by roots that were not read.
 */
export function isCallersOwn(files: readonly HclFile[], file: HclFile, place: Place): boolean {
  const rootFile = rootFileOf(place);
  const root = posix.dirname(rootFile);
  if (isVariableFile(file)) return true;
  if (isTerragrunt(file)) return folderOf(file) === root;
  if (DOWNLOADED.test(file.path) || !isBelow(root, file.path)) return false;
  // A set, as broken code may call itself.
  const folders = new Set([folderOf(file)]);
  for (const folder of folders) {
    if (folder === root) return true;
    const [call, other] = indexCalls(files).byFolder.get(folder) ?? [];
    if (call && !other) folders.add(folderOf(call.file));
  }
  return false;
}

/** The variable files of a root that Terraform loads only when they are named, as one for each environment is. */
export const namedVariableFiles = memoiseWeak((files: readonly HclFile[]) =>
  memoise((root: string) =>
    files.filter(
      (file) =>
        isVariableFile(file) && !/(\.auto|(^|\/)terraform)\.tfvars$/.test(file.path) && isBelow(root, file.path),
    ),
  ),
);

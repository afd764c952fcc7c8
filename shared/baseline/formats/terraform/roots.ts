// Finds the root modules: the folders and files that no other module calls.
import { posix } from "node:path";
import { groupBy, present, uniqueBy } from "../../../util/collections.ts";
import { InputError } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { listOf } from "../../../util/words.ts";
import type { PathContents } from "../../path-contents.ts";
import { withoutKeys } from "./addresses.ts";
import { loadParser } from "./hcl/syntax/parser.ts";
import { loadRoot, type Module } from "./load.ts";
import type { ResourceRow } from "./records/rows.ts";

export interface Root {
  /** The name shown in reports. */
  readonly path: string;
  readonly module: Module;
  /** The files that were given, if files and not the folder were given. */
  readonly named?: readonly string[];
}

/** By convention, nothing in these folders is deployed by itself. */
const LIBRARY_FOLDER = /(^|\/)(modules|examples?|tests?|fixtures)(\/|$)/;

function modulesBelow({ children }: Module): Module[] {
  return [...children.values()].flatMap((child) => (typeof child === "string" ? [] : [child, ...modulesBelow(child)]));
}

export async function findRoots(
  found: readonly (PathContents & { readonly path: string })[],
  folders: readonly string[],
  files: Files,
): Promise<{ roots: Root[]; notices: string[] }> {
  const load = async (path: string | readonly string[]): Promise<Module> => loadRoot(path, files, await loadParser());
  const roots: Root[] = [];
  const notices: string[] = [];
  for (const { path, modules } of found.filter((each) => each.modules.length > 0)) {
    const isLibrary = (folder: string): boolean => LIBRARY_FOLDER.test(posix.relative(path, folder));
    const deployable = folders.every(isLibrary) ? folders : folders.filter((folder) => !isLibrary(folder));
    const candidates: Module[] = [];
    for (const folder of modules.includes(path) ? [path] : deployable) candidates.push(await load(folder));
    const called = new Set(candidates.flatMap(modulesBelow).map(({ folder }) => folder));
    const own = candidates.filter(({ folder }) => modules.includes(folder) && (folder === path || !called.has(folder)));
    roots.push(...own.map((module) => ({ path: module.folder, module })));
    const unread = modules.filter((folder) => !called.has(folder) && !own.some((each) => each.folder === folder));
    if (unread.length > 0)
      notices.push(`Skipped the Terraform in ${listOf(unread)}, which nothing calls. Name a folder to have it read.`);
  }
  const sourceFiles = present(found.map(({ sourceFile }) => sourceFile));
  for (const [folder, named] of groupBy(sourceFiles, (file) => posix.dirname(file))) {
    const [only = folder] = named.length === 1 ? named : [];
    roots.push({ path: only, module: await load(named), named });
  }
  return { roots: uniqueBy(roots, ({ path }) => path), notices };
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
  const nearest = topScoring(declaring, ({ module: { folder } }) =>
    posix.dirname(file) === folder ? Infinity : pathWords(folder).filter((word) => words.has(word)).length,
  );
  if (nearest.length === 1) return nearest[0];
  const paths = listOf(declaring.map(({ path }) => path));
  const advice = "give its own folder an `include` entry with this `state`";
  throw new InputError(`this state fits ${paths} alike: ${advice}`, { file });
}

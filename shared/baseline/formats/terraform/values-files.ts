// Finds the variable files, such as `envs/prod.tfvars`, that a root may be deployed with.
import { posix } from "node:path";
import { append, groupByEach, unique } from "../../../util/collections.ts";
import { attempt, InputError } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import type { Environment } from "../../model/variant.ts";
import { foldersAbove } from "../../unread-parts.ts";
import { loadParser } from "./hcl/syntax/parser.ts";
import type { Root } from "./roots.ts";
import { isLoadedAutomatically, readVariableFile } from "./variables.ts";

/** A file that lies in no root is not tried on more roots than this, so that time stays linear. */
const MAX_ROOTS = 16;
/** By convention, these are given together with an environment's file. */
const SHARED_FILE = /(^|\/)(common|shared|globals?|defaults?|base|secrets?)\.tfvars(\.json)?$/i;
const BACKEND_FILE = /(^|[/._-])backends?([._-][^/]*|\/[^/]*)$/i;
const EXAMPLE_FILE = /(^|[/._-])(example|sample|template)\.tfvars(\.json)?$/i;

/** Whether the name is that of one environment's variable file, as opposed to one that they all read. */
export function isEnvironmentFile(path: string): boolean {
  const isOther = [SHARED_FILE, BACKEND_FILE, EXAMPLE_FILE].some((pattern) => pattern.test(path));
  return /\.tfvars(\.json)?$/.test(path) && !isOther && !isLoadedAutomatically(posix.basename(path));
}

/** Those that lie near the root, and those beside a file that was named for it. None is opened. */
export async function findEnvironments(
  root: Root,
  nearby: readonly string[],
  named: readonly string[],
  files: Files,
): Promise<Environment[]> {
  const own = root.module.variables.size > 0 ? named.filter(isEnvironmentFile) : [];
  const folders = unique(own.filter((file) => !nearby.includes(file)).map((file) => posix.dirname(file)));
  const beside = await Promise.all(
    folders.map(async (folder) => (await files.list(folder)).map((name) => posix.join(folder, name))),
  );
  return [...nearby, ...beside.flat()].filter(isEnvironmentFile).map((file) => ({ root: root.path, file }));
}

/** By place alone, as a file that is opened is packed into a deployment: the nearest root above, or else those beside. */
export function nearbyVariableFiles(paths: readonly string[], roots: readonly Root[]): Map<Root, string[]> {
  const takers = roots.filter(({ module, named }) => module.variables.size > 0 && !module.unit && !named);
  const byFolder = new Map(takers.map((root) => [root.path, root]));
  const below = groupByEach(takers, ({ path }) => foldersAbove(path));
  const found = new Map<Root, string[]>();
  for (const path of paths.filter((each) => !BACKEND_FILE.test(each))) {
    if (byFolder.has(posix.dirname(path)) && isLoadedAutomatically(posix.basename(path))) continue;
    const above = foldersAbove(path);
    const own = byFolder.get(above.find((folder) => byFolder.has(folder)) ?? "");
    const near = own ? [own] : (below.get(above.find((folder) => below.has(folder)) ?? "") ?? []);
    if (near.length <= MAX_ROOTS) for (const root of near) append(found, root, path);
  }
  return found;
}

/** A file that does not parse is taken to fit, so that its fault is reported. */
async function fits(file: string, { module, path }: Root, files: Files): Promise<boolean> {
  const values = await attempt(async () => [...(await readVariableFile(file, files, await loadParser()))]);
  const isInside = foldersAbove(file).includes(path);
  if (values instanceof InputError) return isInside;
  const declared = values.filter(([name]) => module.variables.has(name)).length;
  return declared > (isInside ? 0 : values.length / 2);
}

/** The files of each deployment. The last names it. */
export async function variableFileSets(root: Root, nearby: readonly string[], files: Files): Promise<string[][]> {
  const fitting: string[] = [];
  for (const file of nearby) if (await fits(file, root, files)) fitting.push(file);
  const shared = fitting.filter((file) => SHARED_FILE.test(file));
  const own = fitting.filter((file) => !SHARED_FILE.test(file));
  const sharedIn = groupByEach(shared, (file) => [posix.dirname(file)]);
  const layers = (file: string): string[] => [
    ...foldersAbove(file)
      .reverse()
      .flatMap((folder) => sharedIn.get(folder) ?? []),
    file,
  ];
  const sets = own.map(layers);
  const used = new Set(sets.flat());
  return [...sets, ...shared.filter((file) => !used.has(file)).map((file) => [file])];
}

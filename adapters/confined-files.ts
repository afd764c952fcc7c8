// What a baseline may read, and so what `fix` may write. Its code may be a stranger's, and reports are published.

import { existsSync } from "node:fs";
import { readlink, realpath } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { lazy, memoise } from "../shared/util/cache.ts";
import { RefusedRead } from "../shared/util/errors.ts";
import { type Files, isUrl } from "../shared/util/io.ts";
import { isStream, localFiles } from "./files.ts";
import { ancestors, pathFrom } from "./working-copy.ts";

export interface NamedPaths {
  readonly baseline?: readonly string[];
  readonly varFile?: readonly string[];
  /** Further files and folders that may be read. */
  readonly allowPath?: readonly string[];
}

const MAX_LINKS = 40;
const MAX_PATHS_TO_FOLDER = 500;
const MAX_REPEATED_NAMES = 20_000;
/** Windows ignores dots and spaces at the end of a name. */
const GIT_FOLDER = /(^|\/)\.git[. ]*(\/|$)/i;

/** Where a path leads, even if nothing is there, so that a refusal does not tell which files exist. */
async function destination(path: string, links = { followed: 0 }): Promise<string> {
  const real = await realpath(path).catch(() => undefined);
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const entry = join(await destination(dirname(path), links), basename(path));
  const target = await readlink(entry).catch(() => undefined);
  if (target === undefined || ++links.followed > MAX_LINKS) return entry;
  return destination(resolve(dirname(entry), target), links);
}

/** The nearest repository that holds a path, other than one that is reached by a link out of another. */
async function repositoryOf(path: string): Promise<string | undefined> {
  const clones = ancestors(resolve(path)).filter((folder) => existsSync(join(folder, ".git")));
  const real = await Promise.all(clones.map((folder) => destination(folder)));
  return real.find((clone, at) => real.slice(at).every((outer) => pathFrom(outer, clone) !== undefined));
}

/** In a repository, a named path allows nothing more: a pull request could have made it a link. */
async function rootsOf(path: string, isBaseline: boolean): Promise<string[]> {
  const own = await destination(path);
  const repository = (await repositoryOf(path)) ?? (await repositoryOf(own));
  if (repository) return [repository];
  if (!isBaseline) return [own];
  const isFile = (await localFiles.kind(path)) === "file";
  return [await destination("."), own, ...(isFile ? [await destination(dirname(path))] : [])];
}

async function findRoots({ baseline = [], varFile = [], allowPath = [] }: NamedPaths): Promise<string[]> {
  const named = [...baseline, ...varFile].filter((path) => !isUrl(path) && !isStream(path));
  const roots = await Promise.all(named.map((path) => rootsOf(path, baseline.includes(path))));
  return [...roots.flat(), ...(await Promise.all(allowPath.map((path) => destination(path))))];
}

/** Links between folders can make a few names into millions of paths. */
function repeatCounter(): (folder: string, real: string, names: number) => void {
  const pathsTo = memoise((_real: string) => new Set<string>());
  let repeated = 0;
  return (folder, real, names) => {
    const paths = pathsTo(real);
    const [path = folder, ...above] = ancestors(resolve(folder));
    if (paths.size > 0 && !paths.has(path)) {
      if (above.some((each) => paths.has(each)))
        throw new RefusedRead("is in a loop of symbolic links", { file: folder });
      // Past either limit no folder is listed a second time, so that the rest of the tree is still read quickly.
      repeated += paths.size >= MAX_PATHS_TO_FOLDER ? MAX_REPEATED_NAMES + 1 : names;
      if (repeated > MAX_REPEATED_NAMES)
        throw new RefusedRead("symbolic links lead to the same folders again and again", { file: folder });
    }
    paths.add(path);
  };
}

/** The files in the repositories of the named paths (with none, in the current folder and those paths), less `.git`. */
export function confinedFiles(named: NamedPaths): Files {
  const roots = lazy(() => findRoots(named));
  const streams = [...(named.baseline ?? []), ...(named.varFile ?? [])].filter(isStream);
  const countRepeats = repeatCounter();

  async function whyRefused(real: string): Promise<string | undefined> {
    const inside = (await roots()).flatMap((root) => pathFrom(root, real) ?? []);
    if (inside.length === 0)
      return "leads outside the repository (or, with none, the current folder and the paths named): to read it, give --allow-path";
    return inside.some((path) => GIT_FOLDER.test(path)) ? "leads into .git, which is never read" : undefined;
  }

  async function confine(file: string): Promise<string> {
    if (streams.includes(file)) return file;
    const real = await destination(file);
    const reason = await whyRefused(real);
    if (reason) throw new RefusedRead(reason, { file });
    return real;
  }

  return {
    async kind(path) {
      if (streams.includes(path) || !(await whyRefused(await destination(path)))) return localFiles.kind(path);
      // A link that leads out, such as a virtual environment's `python`, is refused only if it is read.
      if (await whyRefused(join(await destination(dirname(path)), basename(path)))) await confine(path);
      return (await localFiles.kind(path).catch(() => undefined)) ?? "file";
    },

    async list(folder) {
      const real = await confine(folder);
      const names = (await localFiles.list(folder)).filter((name) => !GIT_FOLDER.test(name));
      countRepeats(folder, real, names.length);
      return names;
    },

    read: (file) => confine(file).then(() => localFiles.read(file)),
  };
}

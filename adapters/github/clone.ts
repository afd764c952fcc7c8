// Relates the folders on this machine to a repository on GitHub, with no git binary.
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { present, unique } from "../../shared/util/collections.ts";
import type { Files } from "../../shared/util/ports.ts";
import { localFiles } from "../files.ts";
import { cloneAround, pathFrom, upwards } from "../working-copy.ts";
import type { Environment } from "./credentials.ts";

const NEVER_COMMITTED = /^\.terraform$|\.(tfvars|tfstate)(\.json)?$/;
const REMOTE = /^\s*\[remote "([^"]+)"\][^[]*?^\s*url\s*=\s*"?([^\s"]+)/gm;
/** An https or ssh URL, and not a local path. */
const REMOTE_URL =
  /^(?:\w+:\/\/|(?=[^/]+:))(?:[^@/]+@)?(?<host>[\w.-]{2,})(?::\d+\/|[:/])(?<name>[\w-]+\/[\w.-]+?)(?:\.git)?\/?$/;

const textOf = (path: string): Promise<string> => readFile(path, "utf8").catch(() => "");

/** In a worktree or a submodule, `.git` is a file that says where the rest is. */
async function configOf(clone: string): Promise<string> {
  const pointer = /^gitdir:(.*)/.exec(await textOf(join(clone, ".git")))?.[1];
  const folder = resolve(clone, pointer?.trim() ?? ".git");
  return textOf(resolve(folder, (await textOf(join(folder, "commondir"))).trim(), "config"));
}

/** `origin`, or else the only one. */
async function remoteOf(clone: string | undefined): Promise<Partial<Record<"host" | "name", string>>> {
  const remotes = clone ? [...(await configOf(clone)).matchAll(REMOTE)] : [];
  const remote = remotes.length === 1 ? remotes[0] : remotes.find(([, name]) => name === "origin");
  return REMOTE_URL.exec(remote?.[2] ?? "")?.groups ?? {};
}

/** OWNER/NAME, for the clone that a path lies in. Another host's token must not be sent to github.com unasked. */
export async function repositoryAround(path: string, env: Environment): Promise<string | undefined> {
  const { host = "", name } = await remoteOf(cloneAround(path));
  return env.GITHUB_API_URL || /(^|\.)github\.com$/i.test(host) ? name : undefined;
}

async function isCommitted(committed: Files, root: string, path: string): Promise<boolean> {
  const inside = pathFrom(root, path);
  if (inside !== ".") return inside !== undefined && (await committed.kind(inside)) !== undefined;
  if ((await localFiles.kind(root)) !== "folder") return false;
  const [local, own] = [await localFiles.list(root), await committed.list(".")];
  return local.some((name) => own.includes(name));
}

/** The likeliest first: the clone, then the folder from which most of the path is left. */
async function possibleRoots(path: string, repository: string): Promise<string[]> {
  const clone = cloneAround(path);
  if ((await localFiles.kind(path)) === undefined) return present([clone, resolve()]);
  const isKnown = (await remoteOf(clone)).name?.toLowerCase() === repository.toLowerCase();
  return present([clone, ...(isKnown ? [] : upwards(resolve(path)).toReversed())]);
}

/** The folder that stands for the repository's root. Undefined where the commit has none of the paths. */
export async function rootFor(
  paths: readonly string[],
  repository: string,
  committed: Files,
): Promise<string | undefined> {
  for (const path of paths) {
    for (const root of await possibleRoots(path, repository)) if (await isCommitted(committed, root, path)) return root;
  }
  return undefined;
}

/** A commit, by paths from its root. What is never committed, such as state and downloaded modules, is read from the clone. */
export function overClone(committed: Files, root: string): Files {
  const choose = async (path: string): Promise<[Files, string]> =>
    (await committed.kind(path)) ? [committed, path] : [localFiles, resolve(root, path)];
  return {
    kind: (path) => choose(path).then(([files, own]) => files.kind(own)),
    read: (path) => choose(path).then(([files, own]) => files.read(own)),
    async list(folder) {
      const [files, own] = await choose(folder);
      const here = resolve(root, folder);
      const local = (await localFiles.kind(here)) === "folder" ? await localFiles.list(here) : [];
      return unique([...(await files.list(own)), ...local.filter((name) => NEVER_COMMITTED.test(name))]).sort();
    },
  };
}

// Relates the folders on this machine to a repository on GitHub, with no git binary.
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { present, unique } from "../../shared/util/collections.ts";
import type { Files } from "../../shared/util/io.ts";
import type { Environment } from "../environment.ts";
import { localFiles } from "../files.ts";
import { ancestors, findCloneRoot, pathFrom } from "../working-copy.ts";

const NEVER_COMMITTED = /^\.terraform$|\.(tfvars|tfstate)(\.json)?$/;
const REMOTE = /^[ \t]*\[remote "([^"\n]+)"\][^[]*?^[ \t]*url\s*=\s*"?([^\s"]+)/gm;
/** An https or ssh URL, and not a local path. */
const REMOTE_URL =
  /^(?:\w+:\/\/|(?=[^/]+:))(?:[^@/]+@)?(?<host>[\w.-]{2,})(?::\d+\/|[:/])(?<name>[\w-]+\/[\w.-]+?)(?:\.git)?\/?$/;

const readOrEmpty = (path: string): Promise<string> => readFile(path, "utf8").catch(() => "");

/** In a worktree or a submodule, `.git` is a file that says where the rest is. */
async function readGitConfig(clone: string): Promise<string> {
  const pointer = /^gitdir:(.*)/.exec(await readOrEmpty(join(clone, ".git")))?.[1];
  const folder = resolve(clone, pointer?.trim() ?? ".git");
  return readOrEmpty(resolve(folder, (await readOrEmpty(join(folder, "commondir"))).trim(), "config"));
}

/** The remote `origin`, or else the only remote. */
async function readRemote(clone: string | undefined): Promise<Partial<Record<"host" | "name", string>>> {
  const remotes = clone ? [...(await readGitConfig(clone)).matchAll(REMOTE)] : [];
  const remote = remotes.length === 1 ? remotes[0] : remotes.find(([, name]) => name === "origin");
  return REMOTE_URL.exec(remote?.[2] ?? "")?.groups ?? {};
}

/** OWNER/NAME, from CI or the path's clone. Another host's token must not be sent to github.com unasked. */
export async function findRepositoryName(path: string, env: Environment): Promise<string | undefined> {
  if (env.GITHUB_REPOSITORY) return env.GITHUB_REPOSITORY;
  const { host = "", name } = await readRemote(findCloneRoot(path));
  return env.GITHUB_API_URL || /(^|\.)github\.com$/i.test(host) ? name : undefined;
}

async function isCommitted(committed: Files, root: string, path: string): Promise<boolean> {
  const inside = pathFrom(root, path);
  if (inside !== ".") return inside !== undefined && (await committed.kind(inside)) !== undefined;
  if ((await localFiles.kind(root)) !== "folder") return false;
  const [local, inCommit] = [await localFiles.list(root), await committed.list(".")];
  return local.some((name) => inCommit.includes(name));
}

/** Likeliest first: the clone's root, then the path's ancestors from the top down. */
async function possibleRoots(path: string, repository: string): Promise<string[]> {
  const clone = findCloneRoot(path);
  if ((await localFiles.kind(path)) === undefined) return present([clone, resolve()]);
  const isKnown = (await readRemote(clone)).name?.toLowerCase() === repository.toLowerCase();
  return present([clone, ...(isKnown ? [] : ancestors(resolve(path)).toReversed())]);
}

/** The folder that stands for the repository's root. Undefined where the commit has none of the paths. */
export async function findRepositoryRoot(
  paths: readonly string[],
  repository: string,
  committed: Files,
): Promise<string | undefined> {
  for (const path of paths) {
    for (const root of await possibleRoots(path, repository)) if (await isCommitted(committed, root, path)) return root;
  }
  return undefined;
}

/** A commit's files, by paths from its root. Uncommitted ones, such as state and modules, come from the clone. */
export function withCloneFallback(committed: Files, root: string, clone: Files): Files {
  const choose = async (path: string): Promise<[Files, string]> =>
    (await committed.kind(path)) ? [committed, path] : [clone, resolve(root, path)];
  return {
    kind: (path) => choose(path).then(([files, target]) => files.kind(target)),
    read: (path) => choose(path).then(([files, target]) => files.read(target)),
    async list(folder) {
      const [files, target] = await choose(folder);
      const here = resolve(root, folder);
      const local = (await clone.kind(here)) === "folder" ? await clone.list(here) : [];
      return unique([...(await files.list(target)), ...local.filter((name) => NEVER_COMMITTED.test(name))]).sort();
    },
  };
}

// Reads from git's history whether a branch holds only driftwall's edit, and what has become of that edit.
import { diffLines } from "diff";
import { hashJson } from "../../util/hash.ts";
import { hasTrailers, readSealedEdit } from "./branch.ts";
import type { Commit, Repository } from "./repository.ts";

/** Each step back is a request. A longer history counts as a person's work. */
const MAX_BRANCH_COMMITS = 50;
const MAX_BASE_COMMITS = 300;

/** The commit that driftwall made on a branch, even if it was amended or rebased since. */
export interface EditCommit extends Commit {
  readonly id: string;
  /** The commit of the base that it starts from. */
  readonly fork: string;
  readonly files: readonly string[];
}

export interface BranchState {
  readonly head: string;
  readonly commit?: EditCommit;
  /** The digest of the edit, if the branch holds nobody's work. */
  readonly untouchedEdit?: string;
}

async function textAt(repository: Repository, commit: string, path: string): Promise<string> {
  const files = repository.filesAt(commit);
  return (await files.kind(path)) === "file" ? Buffer.from(await files.read(path)).toString("latin1") : "";
}

const linesOf = (text: string): string[] => text.split("\n").map((line) => line.trim());

async function changedLines(
  repository: Repository,
  [from, to]: readonly [string, string],
  path: string,
): Promise<Record<"added" | "removed", string[]>> {
  const parts = diffLines(await textAt(repository, from, path), await textAt(repository, to, path));
  const on = (side: "added" | "removed"): string[] =>
    parts.flatMap((part) => (part[side] ? linesOf(part.value) : [])).filter(Boolean);
  return { added: on("added"), removed: on("removed") };
}

/** A digest of the lines that change between two commits, wherever in their files they lie. */
async function patchDigest(repository: Repository, from: string, to: string): Promise<string> {
  const changes: unknown[] = [];
  for (const path of await repository.changedFiles(from, to))
    changes.push([path, await changedLines(repository, [from, to], path)]);
  return hashJson(changes);
}

async function isOnBase(repository: Repository, wanted: string, tip: string, fork: string): Promise<boolean> {
  let id: string | undefined = tip;
  for (let steps = 0; id && id !== wanted && id !== fork && steps < MAX_BASE_COMMITS; steps++)
    id = (await repository.commit(id)).parents[0];
  return id === wanted;
}

/** Gives the commits from the head down to driftwall's, by first parents. */
async function walkToEdit(
  repository: Repository,
  head: string,
): Promise<{ above: Commit[]; commit: EditCommit } | undefined> {
  const above: Commit[] = [];
  for (let id = head; above.length < MAX_BRANCH_COMMITS; ) {
    const commit = await repository.commit(id);
    const [fork] = commit.parents;
    if (!fork) break;
    if (hasTrailers(commit))
      return { above, commit: { ...commit, id, fork, files: await repository.changedFiles(fork, id) } };
    above.push(commit);
    id = fork;
  }
  return undefined;
}

/** "Update branch" merges the base in. That is nobody's work if the branch then differs from the base by the edit alone. */
export async function inspectBranch(repository: Repository, head: string, tip: string): Promise<BranchState> {
  const found = await walkToEdit(repository, head);
  if (!found) return { head };
  const { above, commit } = found;
  const edit = readSealedEdit(commit);
  const merged = above[0]?.parents[1];
  const isClean =
    above.length === 0 ||
    (merged !== undefined &&
      above.every(({ parents }) => parents.length === 2) &&
      (await patchDigest(repository, merged, head)) === (await patchDigest(repository, commit.fork, commit.id)) &&
      (await isOnBase(repository, merged, tip, commit.fork)));
  return { head, commit, untouchedEdit: isClean ? edit : undefined };
}

/** Whether the base has changed one of the edit's files since the branch left it. */
export async function hasBaseChanged(repository: Repository, edit: EditCommit, tip: string): Promise<boolean> {
  for (const path of edit.files)
    if ((await textAt(repository, edit.fork, path)) !== (await textAt(repository, tip, path))) return true;
  return false;
}

/** Whether the base has the lines again that a merged edit removed, and has lost those that it added. */
export async function isReverted(repository: Repository, mergedHead: string, tip: string): Promise<boolean> {
  const { commit } = (await walkToEdit(repository, mergedHead)) ?? {};
  if (!commit) return false;
  for (const path of commit.files) {
    const { added, removed } = await changedLines(repository, [commit.fork, commit.id], path);
    const [before, now] = [await textAt(repository, commit.fork, path), await textAt(repository, tip, path)];
    const surplus = (line: string): number =>
      linesOf(now).filter((each) => each === line).length - linesOf(before).filter((each) => each === line).length;
    const only = (some: string[], others: string[]): string[] => some.filter((line) => !others.includes(line));
    if (only(added, removed).some((line) => surplus(line) > 0)) return false;
    if (only(removed, added).some((line) => surplus(line) < 0)) return false;
  }
  return true;
}

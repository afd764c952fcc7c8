import type { Files } from "../../util/io.ts";

export interface Commit {
  readonly tree: string;
  readonly parents: readonly string[];
  readonly message: string;
}

export interface FileWrite {
  readonly path: string;
  readonly bytes: Uint8Array;
}

export interface PullText {
  readonly title: string;
  readonly body: string;
}

export interface Pull extends PullText {
  readonly number: number;
  readonly url: string;
  readonly state: "open" | "closed" | "merged";
  readonly branch: string;
  readonly base: string;
  /** The branch's last commit; it stays as it is once the pull request is closed or merged. */
  readonly head: string;
}

/**
 * Where pull requests are opened. `undefined` means known to be absent; any other failure throws.
 * Pull requests from forks are never given.
 */
export interface Repository {
  head(branch: string): Promise<string | undefined>;
  branches(prefix: string): Promise<string[]>;
  /** Creates (no `from`), forces or deletes (no `to`) a branch. Gives false when another writer came first. */
  moveBranch(branch: string, from: string | undefined, to: string | undefined): Promise<boolean>;

  commit(id: string): Promise<Commit>;
  /** The paths at which the files of two commits differ, in order. */
  changedFiles(from: string, to: string): Promise<string[]>;
  filesAt(commit: string): Files;
  /** Gives the id of the commit's tree with these files written. Each keeps its mode. */
  writeTree(commit: string, files: readonly FileWrite[]): Promise<string>;
  writeCommit(commit: Commit): Promise<string>;

  openPulls(): Promise<Pull[]>;
  /** Every pull request from this branch: the open one, then the others, newest first. */
  pullsFrom(branch: string): Promise<Pull[]>;
  /** Returns the branch's open pull request if it already has one. */
  createPull(branch: string, base: string, text: PullText, draft?: boolean): Promise<Pull>;
  addLabels(number: number, labels: readonly string[]): Promise<void>;
  /** Each is a user's login, or `ORG/TEAM`. */
  requestReviews(number: number, reviewers: readonly string[]): Promise<void>;
  /** Makes all of the change or none of it. */
  editPull(number: number, change: Partial<PullText> & { readonly state?: "closed" }): Promise<void>;
}

import type { FixSettings } from "../../baseline/model/fix.ts";
import type { Finding, Severity } from "../../model/report.ts";

interface ProposedFinding extends Pick<Finding, "id" | "check" | "severity" | "scope" | "summary"> {
  /** The resource and its account, in words. */
  readonly where: string;
  /** The sources that the edit admits for it. */
  readonly sources: readonly string[];
}

/** One proven edit. All of its text is plain: it is escaped where it is shown. */
export interface PullProposal {
  /** Stable from run to run, whatever the edit is. Names the branch. */
  readonly cause: string;
  readonly title: string;
  /** Whole files, by their path from the repository's root. Text is saved as UTF-8. */
  readonly files: readonly { readonly path: string; readonly content: string | Uint8Array }[];
  readonly findings: readonly ProposedFinding[];
  /** Sentences: who is locked out, whose the new addresses are, and why a port cannot be reached. */
  readonly today: readonly string[];
  /** Phrases for the traffic that is admitted, such as `TCP 22 from 0.0.0.0/0`. */
  readonly before: readonly string[];
  readonly after: readonly string[];
  /** Sentences: what to apply after merging. */
  readonly apply: readonly string[];
  /** Sentences: what was shown, and what was not. */
  readonly proof: readonly string[];
  readonly limits: readonly string[];
}

/** Why a finding that is still there has no edit. */
export interface Lapse {
  /** A clause. */
  readonly reason: string;
  /** False if it has an edit, but under another cause. */
  readonly isRefused: boolean;
  /** No scope that the run left unread could change that. */
  readonly isCertain: boolean;
}

/** The scan results that decide whether a pull request can be closed. */
export interface ScanEvidence {
  /** The scopes whose findings this run knows in full. */
  readonly judged: ReadonlySet<string>;
  /** A deployment's worker judges one scope, and is given every other that bears on it. */
  readonly isWorker: boolean;
  /** Undefined if this run has no such finding. */
  severityOf(id: string): Severity | undefined;
  /** Undefined for a finding that is gone, or that this run was not asked to fix. Call it after `proposalFor`. */
  lapseOf(id: string): Lapse | undefined;
  /** Whether this run's baseline includes the file. */
  hasLoaded(path: string): boolean;
  /** Whether this run could have missed the cause, although it read the scopes of its findings in full. */
  mayHaveMissed(cause: string): boolean;
}

export interface PullRun {
  /** The branch to merge into, and the commit that the proposals were computed from. */
  readonly base: { readonly branch: string; readonly commit: string };
  /** The baseline paths and variable files that lie in the repository. */
  readonly inputs: readonly string[];
  /** The causes that may have an edit, most severe first. */
  readonly causes: ReadonlyMap<string, Severity>;
  /** Proofs are slow, so this is called only if a pull request is open or there is room for one. */
  readonly proposalFor: (
    cause: string,
    known: Record<"isShownElsewhere" | "isDeclined", (id: string) => boolean> & { readonly isOpen: boolean },
  ) => Promise<PullProposal | "declined" | undefined>;
  readonly report: ScanEvidence;
  readonly settings: Pick<FixSettings, "maxOpen" | "labels" | "reviewers" | "draft">;
}

export const OUTCOMES = {
  opened: "A pull request was opened.",
  updated: "The edit or its description changed.",
  unchanged: "The open pull request is up to date.",
  closed: "The pull request is no longer needed or no longer safe, so it was closed.",
  kept: "This run did not read or select all that the pull request rests on, so it is left as it is.",
  "taken-over": "A person has worked on the branch or pull request, so its branch is left alone.",
  declined: "A person closed or reverted the pull request. Its description says how to undo that.",
  withheld: "A run that read more than this one closed the pull request as unsafe.",
  "awaiting-apply": "The base branch already has the edit.",
  outdated: "The files changed during this run. The next run starts from the new ones.",
  deferred:
    "It waits its turn: the most pull requests allowed are open, or one is open for this cause in another scope.",
  failed: "It could not be finished. The next run tries again.",
} as const;

export interface PullOutcome {
  readonly cause: string;
  readonly outcome: keyof typeof OUTCOMES;
  readonly url?: string;
  /** A clause that says why it was closed with its findings still there, or is no longer safe. */
  readonly reason?: string;
  /** Only where it failed. */
  readonly error?: string;
}

export interface PullResults {
  /** One for each of this run's causes, in order, then one for each other cause that had a pull request open. */
  readonly outcomes: readonly PullOutcome[];
  /** From a finding's id to the URL of the open pull request that fixes it. */
  readonly links: ReadonlyMap<string, string>;
  /** Leftover branches that could not be deleted, and labels and reviewers that GitHub refused. */
  readonly notices: readonly string[];
}

import type { Finding, ReportedScope } from "../../model/report.ts";

/** One proven edit. All of its text is plain: it is escaped where it is shown. */
export interface Proposal {
  /** Stable from run to run, whatever the edit is. Names the branch. */
  readonly cause: string;
  readonly title: string;
  /** Whole files, by their path from the repository's root. Text is saved as UTF-8. */
  readonly files: readonly { readonly path: string; readonly content: string | Uint8Array }[];
  readonly findings: readonly Pick<Finding, "id" | "check" | "scope" | "summary">[];
  /** Phrases for the traffic that is admitted, such as `TCP 22 from 0.0.0.0/0`. */
  readonly before: readonly string[];
  readonly after: readonly string[];
  /** Sentences: what was shown, and what was not. */
  readonly proof: readonly string[];
  readonly limits: readonly string[];
}

/** The scan results that decide whether a pull request can be closed. */
export interface ScanEvidence {
  readonly scopes: readonly Pick<ReportedScope, "id" | "status">[];
  /** All findings, with or without a proposal. */
  readonly findings: readonly Pick<Finding, "id">[];
  /** Whether this run could have missed the cause, although it read the scopes of its findings in full. */
  mayHaveMissed(cause: string): boolean;
}

export interface PullRun {
  /** The branch to merge into, and the commit that the proposals were computed from. */
  readonly base: { readonly branch: string; readonly commit: string };
  /** The causes that may have an edit, most urgent first. */
  readonly causes: readonly string[];
  /** Proofs are slow, so this is called in that order, and only if a pull request is open or there is room for one. */
  readonly proposalFor: (cause: string) => Promise<Proposal | undefined>;
  readonly report: ScanEvidence;
  readonly maxOpen: number;
}

export const OUTCOMES = {
  opened: "A pull request was opened.",
  updated: "The edit or its description changed.",
  unchanged: "The open pull request is up to date.",
  closed: "Its findings are gone, so the pull request was closed.",
  kept: "This run has no edit for it, but its findings are not known to be gone.",
  "taken-over": "A person has worked on the branch or pull request, so it is left alone.",
  declined: "A person closed the pull request. Its description says how to undo that.",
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
  /** Only where it failed. */
  readonly error?: string;
}

export interface PullResults {
  /** One for each of this run's causes, in order, then one for each other cause that had a pull request open. */
  readonly outcomes: readonly PullOutcome[];
  /** From a finding's id to the URL of the open pull request that fixes it. */
  readonly links: ReadonlyMap<string, string>;
  /** Leftover branches that could not be deleted. */
  readonly notices: readonly string[];
}

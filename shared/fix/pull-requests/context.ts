// What one run knows, and how much of an earlier run's pull request it can judge.
import { posix } from "node:path";
import type { Severity } from "../../model/report.ts";
import { compareText, groupBy, unique } from "../../util/collections.ts";
import { hashJson, sha256 } from "../../util/hash.ts";
import type { EditCommit } from "./history.ts";
import type { PullOutcome, PullProposal, PullRun } from "./proposal.ts";
import type { PullRecord } from "./record.ts";
import type { Pull, Repository } from "./repository.ts";

export interface PullContext extends PullRun {
  readonly repository: Repository;
  /** Where the base branch is now. */
  readonly tip: string;
  /** The severity of each open pull request, by its branch. They count towards `maxOpen`. */
  readonly slots: Map<string, Severity>;
  readonly notices: string[];
  /** The pull requests that were open when the run began, by the digest of their edit. */
  readonly edits: ReadonlyMap<string, Pull>;
  /** The findings of open pull requests that this run has left as they are. */
  readonly shown: Set<string>;
}

export interface StepResult {
  readonly outcome: PullOutcome["outcome"];
  readonly pull?: Pull;
  readonly reason?: string;
}

/** Short, as a record may hold one for each scope of a large estate. */
const scopeDigest = (scope: string): string => sha256(scope, "base64url").slice(0, 5);

/** The fields of a record that say what this run read. With an earlier record, what either read. */
export function coverageOf({ report, inputs }: PullContext, old?: PullRecord): Pick<PullRecord, "read" | "inputs"> {
  return {
    read: unique([...(old?.read ?? []), ...[...report.judged].map(scopeDigest)]).sort(compareText),
    inputs: unique([...(old?.inputs ?? []), ...inputs]).sort(compareText),
  };
}

export function readsFewerScopes({ report }: PullContext, { read = [] }: PullRecord): boolean {
  const own = new Set([...report.judged].map(scopeDigest));
  return !read.every((digest) => own.has(digest));
}

/** Whether the base still has a baseline path of the earlier run, or a file of its edit, that this run did not read. */
export async function readsAnotherBaseline(
  context: PullContext,
  record: PullRecord,
  edit?: EditCommit,
): Promise<boolean> {
  const { repository, tip, inputs, report } = context;
  const isGiven = (path: string): boolean =>
    inputs.some((own) => !posix.relative(`/${own}`, `/${path}`).startsWith(".."));
  const lacking = [...(record.inputs ?? []), ...(edit?.files ?? [])].filter(
    (path) => !isGiven(path) && !report.hasLoaded(path),
  );
  for (const path of lacking) if (await repository.filesAt(tip).kind(path)) return true;
  return false;
}

/** For each scope, a digest of the sources that its findings call for. An edit made for other sources is wrong. */
export function aimsOf({ findings }: PullProposal): Record<string, string> {
  const byScope = [...groupBy(findings, ({ scope }) => scope)];
  return Object.fromEntries(
    byScope.map(([scope, own]) => [
      scopeDigest(scope),
      hashJson(unique(own.flatMap(({ sources }) => sources)).sort(compareText)).slice(0, 6),
    ]),
  );
}

/** Only findings that the pull request showed count: a further one makes its edit incomplete, not wrong. */
export function hasOtherAims(proposal: PullProposal, { aims = {}, findings }: PullRecord): boolean {
  const shown = new Set(findings.flatMap(([, ids]) => ids));
  const now = aimsOf({ ...proposal, findings: proposal.findings.filter(({ id }) => shown.has(id)) });
  return Object.entries(now).some(([scope, aim]) => (aims[scope] ?? aim) !== aim);
}

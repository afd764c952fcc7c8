// Brings one cause's branch and pull request into line with its proposal. Every step is safe to repeat.
import { compareText, groupBy } from "../../util/collections.ts";
import { asksAgain, describePull } from "./body.ts";
import { branchFor, digest, sealedCommit, sealedEdit, subjectOf } from "./branch.ts";
import { type Edit, editOf } from "./edit.ts";
import type { Proposal, PullOutcome, PullRun } from "./proposal.ts";
import { findingsIn, type PullRecord, recordIn } from "./record.ts";
import type { Pull, PullText, Repository } from "./repository.ts";

export interface Context extends PullRun {
  readonly repository: Repository;
  /** Where the base branch is now. */
  readonly tip: string;
  readonly completeScopes: ReadonlySet<string>;
  /** The branches that count towards `maxOpen`. */
  readonly slots: Set<string>;
}

export interface Result {
  readonly outcome: PullOutcome["outcome"];
  readonly pull?: Pull;
}

interface Work {
  readonly proposal: Proposal;
  readonly branch: string;
  readonly head: string | undefined;
  readonly edit: Edit;
}

export async function propose(context: Context, proposal: Proposal): Promise<Result> {
  // After losing a race for the branch, a second look finds the winner's work.
  const result = (await attempt(context, proposal)) ?? (await attempt(context, proposal));
  if (!result) throw new Error("its branch keeps changing");
  return result;
}

/** Gives `undefined` where the branch moved meanwhile. */
async function attempt(context: Context, proposal: Proposal): Promise<Result | undefined> {
  const { repository, base, tip, slots } = context;
  const branch = branchFor(proposal.cause, base.branch);
  const pull = await repository.lastPull(branch);
  if (pull?.state === "open") slots.add(branch);
  if (pull?.state === "closed" && !recordIn(pull.body)?.closedByUs && !asksAgain(pull.body)) {
    return { outcome: "declined", pull };
  }
  const edit = await editOf(proposal, repository.filesAt(base.commit), repository.filesAt(tip));
  if (typeof edit === "string") return { outcome: edit, pull: pull?.state === "closed" ? undefined : pull };

  const work = { proposal, branch, edit, head: await repository.head(branch) };
  return pull?.state === "open" ? refresh(context, work, pull) : open(context, work, pull);
}

async function open(context: Context, work: Work, last: Pull | undefined): Promise<Result | undefined> {
  const { repository, base, tip, slots, maxOpen } = context;
  const { proposal, branch, head, edit } = work;
  // What is left of a merged branch is nobody's unsaved work, whoever pushed it.
  const spent = last?.state === "merged" && last.head === head;
  const commit = head === undefined || spent ? undefined : await repository.commit(head);
  if (commit && !sealedEdit(commit)) return { outcome: "taken-over" };
  if (!slots.has(branch) && slots.size >= maxOpen) return { outcome: "deferred" };

  const ready = commit && sealedEdit(commit) === edit.id && commit.parents[0] === tip && head !== last?.head;
  if (!ready && !(await push(context, work))) return undefined;
  // Taken first, as a request that fails may still have opened it.
  slots.add(branch);
  const pull = await repository.createPull(branch, base.branch, textOf(proposal, recordOf(work, [])));
  return { outcome: "opened", pull };
}

async function refresh(context: Context, work: Work, pull: Pull): Promise<Result | undefined> {
  const { repository, base, completeScopes } = context;
  const { proposal, head, edit } = work;
  if (head === undefined) return undefined;
  const old = recordIn(pull.body);
  const pushed = sealedEdit(await repository.commit(head));
  if (!old || !pushed || pull.base !== base.branch) return { outcome: "taken-over", pull };
  // Runs over different scopes would otherwise take turns to replace each other's edit.
  const isOthers = old.findings.length > 0 && old.findings.every(([scope]) => !completeScopes.has(scope));
  if (pushed !== edit.id && isOthers) return { outcome: "deferred" };
  if (pushed !== edit.id && !(await push(context, work))) return undefined;

  const proposed = new Set(proposal.findings.map(({ id }) => id));
  const unread = findingsIn(old).filter(({ id, scope }) => !proposed.has(id) && !completeScopes.has(scope));
  const record = recordOf(work, unread);
  const stale = isStale(old, record, unread.length > 0);
  if (stale) await repository.editPull(pull.number, textOf(proposal, record));
  return { outcome: stale || pushed !== edit.id ? "updated" : "unchanged", pull };
}

function isStale(old: PullRecord, record: PullRecord, sawLess: boolean): boolean {
  if (old.closedByUs || old.edit !== record.edit) return true;
  if (!sawLess) return old.words !== record.words || findingsIn(old).length > findingsIn(record).length;
  // Runs over different scopes would otherwise take turns to rewrite the description.
  const known = new Set(findingsIn(old).map(({ id }) => id));
  return findingsIn(record).some(({ id }) => !known.has(id));
}

/** One commit on the base branch's tip, so that the pull request holds nothing but the edit. */
async function push({ repository, base, tip }: Context, { proposal, branch, head, edit }: Work): Promise<boolean> {
  const tree = await repository.writeTree(tip, edit.files);
  const message = `${subjectOf(proposal)}\n\nProposed by driftwall, and proven on ${base.commit}.`;
  const commit = await repository.writeCommit(sealedCommit({ tree, parents: [tip], message }, edit.id));
  return repository.moveBranch(branch, head, commit);
}

function recordOf({ proposal, edit }: Work, unread: readonly { id: string; scope: string }[]): PullRecord {
  const { cause, title, before, after, proof, limits } = proposal;
  const findings = proposal.findings.toSorted((a, b) => compareText(a.id, b.id));
  const summaries = findings.map(({ id, summary }) => [id, summary]);
  const byScope = groupBy([...findings, ...unread], ({ scope }) => scope);
  return {
    cause,
    edit: edit.id,
    words: digest(JSON.stringify([title, summaries, before, after, proof, limits])),
    findings: [...byScope].map(([scope, own]) => [scope, own.map(({ id }) => id)]),
  };
}

function textOf(proposal: Proposal, record: PullRecord): PullText {
  return { title: subjectOf(proposal), body: describePull(proposal, record) };
}

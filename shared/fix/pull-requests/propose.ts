// Brings one cause's branch and pull request into line with its proposal. Every step is safe to repeat.
import { compareText, groupBy } from "../../util/collections.ts";
import { shortHash } from "../../util/hash.ts";
import { asksToProposeAgain, describePull } from "./body.ts";
import { branchName, commitSubject, readSealedEdit, sealCommit } from "./branch.ts";
import { diffProposal, type FileChanges } from "./file-changes.ts";
import type { Proposal, PullOutcome, PullRun } from "./proposal.ts";
import { type PullRecord, parseMarker, recordedFindings } from "./record.ts";
import type { Pull, PullText, Repository } from "./repository.ts";

export interface PullContext extends PullRun {
  readonly repository: Repository;
  /** Where the base branch is now. */
  readonly tip: string;
  readonly completeScopes: ReadonlySet<string>;
  /** The branches that count towards `maxOpen`. */
  readonly slots: Set<string>;
}

export interface StepResult {
  readonly outcome: PullOutcome["outcome"];
  readonly pull?: Pull;
}

interface BranchUpdate {
  readonly proposal: Proposal;
  readonly branch: string;
  readonly head: string | undefined;
  readonly edit: FileChanges;
}

export async function propose(context: PullContext, proposal: Proposal): Promise<StepResult> {
  // After losing a race for the branch, a second look finds the winner's work.
  const result = (await tryPropose(context, proposal)) ?? (await tryPropose(context, proposal));
  if (!result) throw new Error("its branch keeps changing");
  return result;
}

/** Returns `undefined` if the branch moved meanwhile. */
async function tryPropose(context: PullContext, proposal: Proposal): Promise<StepResult | undefined> {
  const { repository, base, tip, slots } = context;
  const branch = branchName(proposal.cause, base.branch);
  const pull = await repository.lastPull(branch);
  if (pull?.state === "open") slots.add(branch);
  if (pull?.state === "closed" && !parseMarker(pull.body)?.closedByUs && !asksToProposeAgain(pull.body)) {
    return { outcome: "declined", pull };
  }
  const edit = await diffProposal(proposal, repository.filesAt(base.commit), repository.filesAt(tip));
  if (typeof edit === "string") return { outcome: edit, pull: pull?.state === "closed" ? undefined : pull };

  const update = { proposal, branch, edit, head: await repository.head(branch) };
  return pull?.state === "open" ? refreshPull(context, update, pull) : openPull(context, update, pull);
}

async function openPull(context: PullContext, update: BranchUpdate, last?: Pull): Promise<StepResult | undefined> {
  const { repository, base, tip, slots, maxOpen } = context;
  const { proposal, branch, head, edit } = update;
  // A merged branch holds no unsaved work, whoever pushed it.
  const isMerged = last?.state === "merged" && last.head === head;
  const commit = head === undefined || isMerged ? undefined : await repository.commit(head);
  if (commit && !readSealedEdit(commit)) return { outcome: "taken-over" };
  if (!slots.has(branch) && slots.size >= maxOpen) return { outcome: "deferred" };

  const ready = commit && readSealedEdit(commit) === edit.id && commit.parents[0] === tip && head !== last?.head;
  if (!ready && !(await pushEdit(context, update))) return undefined;
  // The slot is taken first, as a request that fails may still have opened the pull request.
  slots.add(branch);
  const pull = await repository.createPull(branch, base.branch, buildPullText(proposal, buildRecord(update, [])));
  return { outcome: "opened", pull };
}

async function refreshPull(context: PullContext, update: BranchUpdate, pull: Pull): Promise<StepResult | undefined> {
  const { repository, base, completeScopes } = context;
  const { proposal, head, edit } = update;
  if (head === undefined) return undefined;
  const old = parseMarker(pull.body);
  const pushed = readSealedEdit(await repository.commit(head));
  if (!old || !pushed || pull.base !== base.branch) return { outcome: "taken-over", pull };
  // Runs over different scopes would otherwise take turns to replace each other's edit.
  const isFromOtherScopes = old.findings.length > 0 && old.findings.every(([scope]) => !completeScopes.has(scope));
  if (pushed !== edit.id && isFromOtherScopes) return { outcome: "deferred" };
  if (pushed !== edit.id && !(await pushEdit(context, update))) return undefined;

  const proposed = new Set(proposal.findings.map(({ id }) => id));
  const unread = recordedFindings(old).filter(({ id, scope }) => !proposed.has(id) && !completeScopes.has(scope));
  const record = buildRecord(update, unread);
  const stale = isStale(old, record, unread.length > 0);
  if (stale) await repository.editPull(pull.number, buildPullText(proposal, record));
  return { outcome: stale || pushed !== edit.id ? "updated" : "unchanged", pull };
}

function isStale(old: PullRecord, record: PullRecord, sawLess: boolean): boolean {
  if (old.closedByUs || old.edit !== record.edit) return true;
  if (!sawLess) return old.words !== record.words || recordedFindings(old).length > recordedFindings(record).length;
  // Runs over different scopes would otherwise take turns to rewrite the description.
  const known = new Set(recordedFindings(old).map(({ id }) => id));
  return recordedFindings(record).some(({ id }) => !known.has(id));
}

/** One commit on the base branch's tip, so that the pull request holds nothing but the edit. */
async function pushEdit({ repository, base, tip }: PullContext, update: BranchUpdate): Promise<boolean> {
  const { proposal, branch, head, edit } = update;
  const tree = await repository.writeTree(tip, edit.files);
  const message = `${commitSubject(proposal)}\n\nProposed by driftwall, and proven on ${base.commit}.`;
  const commit = await repository.writeCommit(sealCommit({ tree, parents: [tip], message }, edit.id));
  return repository.moveBranch(branch, head, commit);
}

function buildRecord({ proposal, edit }: BranchUpdate, unread: readonly { id: string; scope: string }[]): PullRecord {
  const { cause, title, before, after, proof, limits } = proposal;
  const findings = proposal.findings.toSorted((a, b) => compareText(a.id, b.id));
  const summaries = findings.map(({ id, summary }) => [id, summary]);
  const byScope = groupBy([...findings, ...unread], ({ scope }) => scope);
  return {
    cause,
    edit: edit.id,
    words: shortHash(JSON.stringify([title, summaries, before, after, proof, limits])),
    findings: [...byScope].map(([scope, own]) => [scope, own.map(({ id }) => id)]),
  };
}

function buildPullText(proposal: Proposal, record: PullRecord): PullText {
  return { title: commitSubject(proposal), body: describePull(proposal, record) };
}

// Brings one cause's branch and pull request into line with its proposal. Every step is safe to repeat.
import type { Severity } from "../../model/report.ts";
import { worst } from "../../model/severity.ts";
import { compareText, groupBy } from "../../util/collections.ts";
import { messageOf } from "../../util/errors.ts";
import { shortHash } from "../../util/hash.ts";
import { describePull } from "./body.ts";
import { branchName, commitSubject, sealCommit } from "./branch.ts";
import {
  aimsOf,
  coverageOf,
  hasOtherAims,
  type PullContext,
  readsAnotherBaseline,
  readsFewerScopes,
  type StepResult,
} from "./context.ts";
import { asksToProposeAgain, hasNotice, NO_NOTES, readNotes } from "./description.ts";
import { diffProposal, type FileChanges } from "./file-changes.ts";
import { type BranchState, hasBaseChanged, inspectBranch } from "./history.ts";
import type { PullProposal } from "./proposal.ts";
import { type PullRecord, parseMarker, recordedFindings } from "./record.ts";
import type { Pull } from "./repository.ts";
import { type OpenPull, seesEnough, setWarning } from "./withdraw.ts";

interface BranchUpdate {
  readonly proposal: PullProposal;
  readonly branch: string;
  readonly state: BranchState | undefined;
  readonly edit: FileChanges;
}

/** `last` is the branch's open pull request, else its newest. */
export async function propose(
  context: PullContext,
  proposal: PullProposal,
  last: Pull | undefined,
): Promise<StepResult> {
  const branch = branchName(proposal.cause, context.base.branch);
  // After losing a race for the branch, a second look finds the winner's work.
  const result =
    (await tryPropose(context, proposal, last)) ??
    (await tryPropose(context, proposal, (await context.repository.pullsFrom(branch))[0]));
  if (!result) throw new Error("its branch keeps changing");
  return result;
}

/** Returns `undefined` if the branch moved meanwhile. */
async function tryPropose(context: PullContext, proposal: PullProposal, pull?: Pull): Promise<StepResult | undefined> {
  const { repository, base, tip, slots } = context;
  const branch = branchName(proposal.cause, base.branch);
  if (pull?.state === "open" && !slots.has(branch)) slots.set(branch, severityOf(proposal));
  const edit = await diffProposal(proposal, repository.filesAt(base.commit), repository.filesAt(tip));
  if (typeof edit === "string") return { outcome: edit, pull: pull?.state === "closed" ? undefined : pull };

  const head = await repository.head(branch);
  const update = { proposal, branch, edit, state: head ? await inspectBranch(repository, head, tip) : undefined };
  if (pull?.state !== "open") return openPull(context, update, pull);
  const record = parseMarker(pull.body);
  if (!record || pull.base !== base.branch) return { outcome: "taken-over", pull };
  return update.state && refreshPull(context, update, { pull, record });
}

const severityOf = ({ findings }: PullProposal): Severity => worst(findings.map(({ severity }) => severity));

/** A run that sees less can prove an edit that a fuller run has shown to be unsafe. */
async function wasDisproved(context: PullContext, last: Pull | undefined): Promise<boolean> {
  const record = last?.state === "closed" && !asksToProposeAgain(last.body) ? parseMarker(last.body) : undefined;
  if (!record?.lapsed) return false;
  return readsFewerScopes(context, record) || readsAnotherBaseline(context, record);
}

async function openPull(context: PullContext, update: BranchUpdate, last?: Pull): Promise<StepResult | undefined> {
  const { repository, base, tip, slots, settings, notices } = context;
  const { proposal, branch, state, edit } = update;
  // A merged branch holds no unsaved work, whoever pushed it.
  const isMerged = last?.state === "merged" && last.head === state?.head;
  if (state && !isMerged && !state.untouchedEdit) return { outcome: "taken-over" };
  // Two scopes that share their code can each call for the same edit.
  const same = context.edits.get(edit.id);
  if (same && same.branch !== branch && slots.has(same.branch)) return { outcome: "unchanged", pull: same };
  if (await wasDisproved(context, last)) return { outcome: "withheld", pull: last };

  const ready = state?.untouchedEdit === edit.id && state.commit?.fork === tip && state.head !== last?.head;
  if (!ready && !(await pushEdit(context, update))) return undefined;
  // The slot is taken first, as a request that fails may still have opened the pull request.
  slots.set(branch, severityOf(proposal));
  const body = describePull(proposal, buildRecord(context, update, []), NO_NOTES);
  const pull = await repository.createPull(
    branch,
    base.branch,
    { title: commitSubject(proposal), body },
    settings.draft,
  );
  // Only now, so that what a person removes later stays removed. A refusal leaves a pull request that is still of use.
  const note = (error: unknown): void => void notices.push(messageOf(error));
  if (settings.labels?.length) await repository.addLabels(pull.number, settings.labels).catch(note);
  if (settings.reviewers?.length) await repository.requestReviews(pull.number, settings.reviewers).catch(note);
  return { outcome: "opened", pull };
}

/** Why the edit that was pushed is wrong now, where this run has another. */
async function whyOutdated(context: PullContext, update: BranchUpdate, old: PullRecord): Promise<string | undefined> {
  const { repository, tip, report } = context;
  const { proposal, edit, state } = update;
  if (!state || old.edit === edit.id) return undefined;
  const onBranch = repository.filesAt(state.head);
  if ((await diffProposal(proposal, onBranch, onBranch)) === "awaiting-apply") return undefined;
  const left = recordedFindings(old).filter(({ id }) => !proposal.findings.some((each) => each.id === id));
  const [lapse] = left.flatMap(({ id, scope }) => (report.judged.has(scope) && report.lapseOf(id)) || []);
  if (lapse && (lapse.isCertain || seesEnough(context, old))) return lapse.reason;
  // The first release recorded no aims. There, another edit of the same files shows that they changed.
  const hasChanged = old.aims
    ? hasOtherAims(proposal, old)
    : left.length === 0 && state.commit && !(await hasBaseChanged(repository, state.commit, tip));
  return hasChanged
    ? `what has to be admitted has changed, and is now ${proposal.after.join("; ") || "nothing"}`
    : undefined;
}

async function refreshPull(
  context: PullContext,
  update: BranchUpdate,
  open: OpenPull,
): Promise<StepResult | undefined> {
  const { repository, report } = context;
  const { proposal, state, edit } = update;
  const { pull, record: old } = open;
  const isNewEdit = state?.untouchedEdit !== edit.id;
  const isOther = await readsAnotherBaseline(context, old, state?.commit);
  const proposed = new Set(proposal.findings.map(({ id }) => id));
  const canDrop = ({ id, scope }: { id: string; scope: string }): boolean => {
    if (isOther || !report.judged.has(scope)) return false;
    const lapse = report.lapseOf(id);
    return lapse?.isCertain || (seesEnough(context, old) && (lapse !== undefined || !report.severityOf(id)));
  };
  const unjudged = recordedFindings(old).filter((each) => !proposed.has(each.id) && !canDrop(each));
  const reason = isNewEdit && !isOther ? await whyOutdated(context, update, old) : undefined;

  if (!state?.untouchedEdit) {
    if (reason || (!isOther && unjudged.length === 0 && seesEnough(context, old)))
      await setWarning(context, pull, reason);
    return { outcome: "taken-over", pull, reason };
  }
  // No worker sees every scope, so the first to find the edit wrong replaces it.
  const startsOver = reason !== undefined && report.isWorker;
  if (isNewEdit && (isOther || (unjudged.length > 0 && !startsOver))) {
    if (reason) await setWarning(context, pull, reason);
    const isElsewhere = !recordedFindings(old).some(({ id }) => proposed.has(id));
    return isElsewhere ? { outcome: "deferred" } : { outcome: "kept", pull, reason };
  }
  if (isNewEdit && !(await pushEdit(context, update))) return undefined;

  const record = buildRecord(context, update, startsOver ? [] : unjudged, old);
  const sawLess = isOther || unjudged.length > 0 || (!report.isWorker && readsFewerScopes(context, old));
  const stale = isStale(old, record, sawLess) || (!sawLess && hasNotice(pull.body));
  // The first release recorded no title, and gave its commit the same one.
  const isOwnTitle = shortHash(pull.title) === (old.title ?? shortHash(state.commit?.message.split("\n")[0] ?? ""));
  if (stale) {
    const body = describePull(proposal, record, readNotes(pull.body));
    await repository.editPull(pull.number, { body, ...(isOwnTitle && { title: commitSubject(proposal) }) });
  }
  return { outcome: stale || isNewEdit ? "updated" : "unchanged", pull };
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
  const { proposal, branch, state, edit } = update;
  const tree = await repository.writeTree(tip, edit.files);
  const message = `${commitSubject(proposal)}\n\nProposed by driftwall, and simulated on ${base.commit}.`;
  const commit = await repository.writeCommit(sealCommit({ tree, parents: [tip], message }, edit.id));
  return repository.moveBranch(branch, state?.head, commit);
}

function buildRecord(
  context: PullContext,
  { proposal, edit }: BranchUpdate,
  unjudged: readonly { id: string; scope: string }[],
  old?: PullRecord,
): PullRecord {
  const { cause, title, today, before, after, apply, proof, limits } = proposal;
  const findings = proposal.findings.toSorted((a, b) => compareText(a.id, b.id));
  const byScope = groupBy([...findings, ...unjudged], ({ scope }) => scope);
  const carried = unjudged.length > 0 ? old : undefined;
  return {
    cause,
    edit: edit.id,
    words: shortHash(JSON.stringify([title, findings, today, before, after, apply, proof, limits])),
    findings: [...byScope].map(([scope, own]) => [scope, own.map(({ id }) => id)]),
    title: shortHash(commitSubject(proposal)),
    severity: worst([severityOf(proposal), carried?.severity ?? "info"]),
    aims: { ...carried?.aims, ...aimsOf(proposal) },
    ...coverageOf(context, old?.edit === edit.id ? old : undefined),
  };
}

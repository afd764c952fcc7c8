// Closes a pull request that is no longer needed or no longer safe. One that a person has taken over only gets a warning.
import { coverageOf, type PullContext, readsAnotherBaseline, readsFewerScopes, type StepResult } from "./context.ts";
import { type Notice, readNotes, withNotice } from "./description.ts";
import { type BranchState, hasBaseChanged, inspectBranch } from "./history.ts";
import { type PullRecord, recordedFindings, withRecord } from "./record.ts";
import type { Pull } from "./repository.ts";

export interface OpenPull {
  readonly pull: Pull;
  readonly record: PullRecord;
}

const GONE = "driftwall closed this because its findings are gone. If they return, it opens a new pull request.";
const OVERTAKEN = "its findings are gone, and the base branch has changed the same files since";
const MADE_ROOM = "driftwall closed this to make room for a more severe fix. It opens a new one when there is room.";

/** Writes only what changes. */
export async function setWarning({ repository }: PullContext, pull: Pull, reason: string | undefined): Promise<void> {
  const text = `The edit that driftwall proposed here is no longer safe to merge: ${reason}. driftwall leaves the branch as it is.`;
  const body = withNotice(pull.body, reason ? { kind: "WARNING", text } : undefined);
  if (body !== pull.body.replaceAll("\r\n", "\n")) await repository.editPull(pull.number, { body });
}

/** One request closes and marks it, so that no crash can make this look like a person's refusal. */
async function close({ repository, slots }: PullContext, { pull, record }: OpenPull, notice: Notice): Promise<void> {
  const body = withNotice(withRecord(pull.body, { ...record, closedByUs: true }), notice);
  await repository.editPull(pull.number, { state: "closed", body });
  slots.delete(pull.branch);
}

async function inspect({ repository, tip }: PullContext, { branch }: Pull): Promise<BranchState | undefined> {
  const head = await repository.head(branch);
  return head === undefined ? undefined : inspectBranch(repository, head, tip);
}

/** Open although driftwall closed it, a pull request is one that a person wants. */
function isUntouched(branch: BranchState | undefined, record: PullRecord): boolean {
  return branch?.untouchedEdit !== undefined && !record.closedByUs;
}

/** Whether this run saw all that the pull request's proof rests on. */
export function seesEnough(context: PullContext, record: PullRecord): boolean {
  const { report } = context;
  return (report.isWorker || !readsFewerScopes(context, record)) && !report.mayHaveMissed(record.cause);
}

/** Why the edit no longer holds, if this run can tell. */
function whyLapsed(context: PullContext, record: PullRecord): string | undefined {
  const { report } = context;
  const own = recordedFindings(record).filter(({ scope }) => report.judged.has(scope));
  // A finding may have an edit of its own, and still be mended by this one, which was made for another scope.
  const seesAll = own.length === recordedFindings(record).length;
  const lapses = own.flatMap(({ id }) => report.lapseOf(id) ?? []).filter(({ isRefused }) => isRefused || seesAll);
  return lapses.find(({ isCertain }) => isCertain || seesEnough(context, record))?.reason;
}

/** No worker sees every scope, so each strikes its own findings off, and the last one closes the pull request. */
async function strikeOff({ repository, report }: PullContext, { pull, record }: OpenPull): Promise<void> {
  const findings = record.findings.filter(([scope]) => !report.judged.has(scope));
  await repository.editPull(pull.number, { body: withRecord(pull.body, { ...record, findings }) });
}

/** For an open pull request whose cause has no proven edit in this run. */
export async function withdraw(context: PullContext, open: OpenPull): Promise<StepResult> {
  const { repository, report, tip } = context;
  const { pull, record } = open;
  const all = recordedFindings(record);
  const own = all.filter(({ scope }) => report.judged.has(scope));
  const lapse = whyLapsed(context, record);
  const areGone = own.length > 0 && seesEnough(context, record) && !own.some(({ id }) => report.severityOf(id));
  if (!lapse && !(areGone && (own.length === all.length || report.isWorker))) return { outcome: "kept", pull };
  const branch = await inspect(context, pull);
  if (await readsAnotherBaseline(context, record, branch?.commit)) return { outcome: "kept", pull };
  if (!lapse && own.length < all.length) {
    await strikeOff(context, open);
    return { outcome: "kept", pull };
  }
  if (!isUntouched(branch, record)) {
    const isOvertaken = !lapse && branch?.commit && (await hasBaseChanged(repository, branch.commit, tip));
    const reason = isOvertaken ? OVERTAKEN : lapse;
    if (reason) await setWarning(context, pull, reason);
    return { outcome: "taken-over", pull, reason };
  }
  if (!lapse) await close(context, open, { kind: "NOTE", text: GONE });
  else {
    const text = `driftwall closed this because its edit is no longer proven safe: ${lapse}. If an edit is proven again, it opens a new pull request.`;
    await close(
      context,
      { pull, record: { ...record, ...coverageOf(context), lapsed: true } },
      { kind: "WARNING", text },
    );
  }
  return { outcome: "closed", pull, reason: lapse };
}

/** Closes a pull request for a more severe one, unless a person has worked on it. */
export async function giveWay(context: PullContext, open: OpenPull): Promise<boolean> {
  const { above, below } = readNotes(open.pull.body);
  if (above || below || !isUntouched(await inspect(context, open.pull), open.record)) return false;
  await close(context, open, { kind: "NOTE", text: MADE_ROOM });
  return true;
}

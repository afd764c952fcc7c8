// One run of the pull request lifecycle. It keeps no state: the repository is the record.

import type { Severity } from "../../model/report.ts";
import { atLeast, rankOf, worst } from "../../model/severity.ts";
import { present } from "../../util/collections.ts";
import { InputError, messageOf } from "../../util/errors.ts";
import { BRANCH_PREFIX, branchName } from "./branch.ts";
import type { PullContext, StepResult } from "./context.ts";
import { findDeclined } from "./declined.ts";
import { inspectBranch } from "./history.ts";
import type { PullOutcome, PullResults, PullRun } from "./proposal.ts";
import { propose } from "./propose.ts";
import { parseMarker, recordedFindings, recordedIds } from "./record.ts";
import type { Pull, Repository } from "./repository.ts";
import { giveWay, type OpenPull, withdraw } from "./withdraw.ts";

interface Step extends StepResult {
  /** The findings of the proposal. */
  readonly ids?: readonly string[];
  readonly error?: string;
}

/** The first release recorded no severity. */
function severityOfPull({ report }: PullRun, { body }: Pull): Severity {
  const today = present(recordedIds(body).map((id) => report.severityOf(id)));
  return today.length > 0 ? worst(today) : (parseMarker(body)?.severity ?? "medium");
}

/** Throws only if it cannot start. After that, a failure is the outcome of one cause and the others go on. */
export async function syncPulls(repository: Repository, run: PullRun): Promise<PullResults> {
  const { base, causes, settings } = run;

  // In this order, a pull request that is merged meanwhile is either still seen as open or is part of the tip.
  const listed = await repository.openPulls();
  const tip = await repository.head(base.branch);
  if (tip === undefined) throw new InputError(`pull requests need a base branch, and "${base.branch}" is not a branch`);

  const ours = listed.filter((pull) => pull.branch.startsWith(BRANCH_PREFIX) && pull.base === base.branch);
  const slots = new Map(ours.map((pull) => [pull.branch, severityOfPull(run, pull)]));
  const open = ours.flatMap((pull): OpenPull[] => {
    const record = parseMarker(pull.body);
    return record && branchName(record.cause, base.branch) === pull.branch ? [{ pull, record }] : [];
  });
  const edits = new Map(open.map(({ pull, record }) => [record.edit, pull]));
  const context: PullContext = { ...run, repository, tip, slots, edits, notices: [], shown: new Set() };

  // Open pull requests come first, as closing makes room, and their edits may mend the findings of other causes.
  const steps = new Map<string, Step | undefined>();
  for (const each of open) {
    const step = await runStep(context, each.record.cause, each);
    steps.set(each.record.cause, step);
    if (step?.outcome === "kept" && !step.reason)
      for (const { id } of recordedFindings(each.record)) context.shown.add(id);
  }
  for (const [cause, severity] of causes) {
    if (steps.has(cause)) continue;
    // Less severe pull requests do not count, so they keep nobody waiting.
    const ahead = [...slots.values()].filter((other) => atLeast(other, severity));
    const hasRoom = ahead.length < settings.maxOpen || slots.has(branchName(cause, base.branch));
    const step = hasRoom ? await runStep(context, cause) : ({ outcome: "deferred" } as const);
    steps.set(cause, step);
    if (step?.outcome === "opened") await makeRoom(context, severity, open, steps);
  }

  await deleteStaleBranches(context);
  return collectResults(context, steps);
}

function collectResults({ causes, notices }: PullContext, steps: ReadonlyMap<string, Step | undefined>): PullResults {
  const links = new Map<string, string>();
  const outcomes = [...new Set([...causes.keys(), ...steps.keys()])].flatMap((cause): PullOutcome[] => {
    const step = steps.get(cause);
    if (!step) return [];
    const { outcome, pull, ids, reason, error } = step;

    const isOpen = pull?.state === "open" && outcome !== "closed";
    const isShown = ["opened", "updated", "unchanged"].includes(outcome);
    if (isOpen) for (const id of (isShown && ids) || recordedIds(pull.body)) links.set(id, pull.url);
    return [{ cause, outcome, url: pull?.url, ...(reason && { reason }), ...(error && { error }) }];
  });
  return { outcomes, links, notices };
}

async function syncCause(context: PullContext, cause: string, open?: OpenPull): Promise<Step | undefined> {
  const { repository, base, causes } = context;
  if (!causes.has(cause)) return open && withdraw(context, open);
  const pulls = await repository.pullsFrom(branchName(cause, base.branch));
  const declined = await findDeclined(context, pulls);
  const proposal = await context.proposalFor(cause, {
    isOpen: Boolean(open),
    isDeclined: declined.covers,
    isShownElsewhere: (id) => context.shown.has(id),
  });
  if (proposal === "declined" && !open) return { outcome: "declined", pull: declined.pull };
  if (typeof proposal !== "object") return open && withdraw(context, open);
  return { ...(await propose(context, proposal, pulls[0])), ids: proposal.findings.map(({ id }) => id) };
}

function runStep(context: PullContext, cause: string, open?: OpenPull): Promise<Step | undefined> {
  return syncCause(context, cause, open).catch((error: unknown) => ({
    outcome: "failed",
    pull: open?.pull,
    error: messageOf(error),
  }));
}

/** Closes the least severe pull request that this run could open again. If there is none, the limit is exceeded. */
async function makeRoom(
  context: PullContext,
  severity: Severity,
  open: readonly OpenPull[],
  steps: Map<string, Step | undefined>,
): Promise<void> {
  const { slots, settings, report, notices } = context;
  if (slots.size <= settings.maxOpen) return;
  const rank = ({ pull }: OpenPull): number => rankOf(slots.get(pull.branch) ?? "critical");
  const isOwn = ({ record }: OpenPull): boolean =>
    ["updated", "unchanged"].includes(steps.get(record.cause)?.outcome ?? "") &&
    record.findings.every(([scope]) => report.judged.has(scope));
  const lesser = open.filter((each) => rank(each) < rankOf(severity) && isOwn(each));
  for (const each of lesser.sort((a, b) => rank(a) - rank(b))) {
    const closed = await giveWay(context, each).catch((error: unknown) => void notices.push(messageOf(error)));
    if (!closed) continue;
    steps.set(each.record.cause, { outcome: "closed", pull: each.pull, reason: "a more severe fix needed its place" });
    return;
  }
}

/** Deletes the branches of pull requests that driftwall closed, and those that a crash left with none. */
async function deleteStaleBranches(context: PullContext): Promise<void> {
  const { repository, base, causes, slots, notices } = context;
  const proposed = new Set([...causes.keys()].map((cause) => branchName(cause, base.branch)));
  const note = (error: unknown): never[] => {
    notices.push(`A leftover branch may remain: ${messageOf(error)}`);
    return [];
  };
  for (const branch of await repository.branches(BRANCH_PREFIX).catch(note)) {
    if (!slots.has(branch)) await deleteIfStale(context, branch, proposed.has(branch)).catch(note);
  }
}

/** An untouched branch holds nobody's work: if its cause is still there, the run that sees it makes the branch again. */
async function deleteIfStale({ repository, tip }: PullContext, branch: string, isProposed: boolean): Promise<void> {
  const head = await repository.head(branch);
  if (head === undefined || !(await inspectBranch(repository, head, tip)).untouchedEdit) return;
  const [pull] = await repository.pullsFrom(branch);
  const isClosedByUs = pull?.state === "closed" && parseMarker(pull.body)?.closedByUs;
  // A person may yet reopen what they closed, and that needs its branch.
  const isOrphan = pull?.state !== "open" && pull?.head !== head;
  if (isOrphan ? !isProposed : isClosedByUs) await repository.moveBranch(branch, head, undefined);
}

// One run of the pull request lifecycle. It keeps no state: the repository is the record.
import { InputError, messageOf } from "../../util/errors.ts";
import { describeClosed } from "./body.ts";
import { BRANCH_PREFIX, branchName, readSealedEdit } from "./branch.ts";
import type { PullOutcome, PullResults, PullRun } from "./proposal.ts";
import { type PullContext, propose, type StepResult } from "./propose.ts";
import { type PullRecord, parseMarker, recordedFindings } from "./record.ts";
import type { Pull, Repository } from "./repository.ts";

/** Throws only if it cannot start. After that, a failure is the outcome of one cause and the others go on. */
export async function syncPulls(repository: Repository, run: PullRun): Promise<PullResults> {
  const { base, causes, report, maxOpen } = run;
  const proposed = new Set(causes.map((cause) => branchName(cause, base.branch)));

  // In this order, a pull request that is merged meanwhile is either still seen as open or is part of the tip.
  const open = await repository.openPulls();
  const tip = await repository.head(base.branch);
  if (tip === undefined) throw new InputError(`pull requests need a base branch, and "${base.branch}" is not a branch`);

  const ours = open.filter((pull) => pull.branch.startsWith(BRANCH_PREFIX) && pull.base === base.branch);
  const completeScopes = new Set(report.scopes.filter(({ status }) => status === "complete").map(({ id }) => id));
  const context = { ...run, repository, tip, completeScopes, slots: new Set(ours.map(({ branch }) => branch)) };
  const links = new Map<string, string>();

  // Closing comes first, as it makes room.
  const earlier: PullOutcome[] = [];
  for (const pull of ours) {
    const record = parseMarker(pull.body);
    if (!record || proposed.has(pull.branch) || branchName(record.cause, base.branch) !== pull.branch) continue;
    const [outcome] = await runStep(record.cause, pull, () => closeIfResolved(context, pull, record));
    earlier.push(outcome);
    if (outcome.outcome !== "closed") for (const { id } of recordedFindings(record)) links.set(id, pull.url);
  }

  const outcomes: PullOutcome[] = [];
  for (const cause of causes) {
    const known = ours.find(({ branch }) => branch === branchName(cause, base.branch));
    if (!known && context.slots.size >= maxOpen) {
      outcomes.push({ cause, outcome: "deferred" });
      continue;
    }
    const proposal = await run.proposalFor(cause);
    if (!proposal && !known) continue;
    const [outcome, pull] = await runStep(cause, known, async () =>
      proposal ? propose(context, proposal) : { outcome: "kept", pull: known },
    );
    outcomes.push(outcome);
    const record = pull && parseMarker(pull.body);
    const findings = proposal?.findings ?? (record ? recordedFindings(record) : []);
    if (pull?.state === "open") for (const { id } of findings) links.set(id, pull.url);
  }

  const notices = await deleteStaleBranches(context, proposed);
  return { outcomes: [...outcomes, ...earlier], links, notices };
}

async function runStep(
  cause: string,
  known: Pull | undefined,
  step: () => Promise<StepResult>,
): Promise<[PullOutcome, Pull | undefined]> {
  try {
    const { outcome, pull } = await step();
    return [{ cause, outcome, url: pull?.url }, pull];
  } catch (error) {
    return [{ cause, outcome: "failed", url: known?.url, error: messageOf(error) }, known];
  }
}

function isResolved({ report, completeScopes }: PullContext, record: PullRecord): boolean {
  const present = new Set(report.findings.map(({ id }) => id));
  const findings = recordedFindings(record);
  const areGone = findings.every(({ id, scope }) => completeScopes.has(scope) && !present.has(id));
  return findings.length > 0 && areGone && !report.mayHaveMissed(record.cause);
}

async function closeIfResolved(context: PullContext, pull: Pull, record: PullRecord): Promise<StepResult> {
  const { repository, slots } = context;
  if (!isResolved(context, record)) return { outcome: "kept", pull };
  // Open although driftwall closed it: a person wants it.
  if (record.closedByUs) return { outcome: "taken-over", pull };
  const head = await repository.head(pull.branch);
  if (head === undefined || !readSealedEdit(await repository.commit(head))) return { outcome: "taken-over", pull };
  // One request closes and marks it, so that no crash can make this look like a person's refusal.
  await repository.editPull(pull.number, { state: "closed", body: describeClosed(pull.body, record) });
  slots.delete(pull.branch);
  return { outcome: "closed", pull };
}

/** Deletes the branches of pull requests that driftwall closed, and those that a crash left with none. */
async function deleteStaleBranches(context: PullContext, proposed: ReadonlySet<string>): Promise<string[]> {
  const { repository, slots } = context;
  const notices: string[] = [];
  const note = (error: unknown): never[] => {
    notices.push(`A leftover branch may remain: ${messageOf(error)}`);
    return [];
  };
  for (const branch of await repository.branches(BRANCH_PREFIX).catch(note)) {
    if (!slots.has(branch) && !proposed.has(branch)) await deleteIfStale(repository, branch).catch(note);
  }
  return notices;
}

/** A sealed commit holds nobody's work: if its cause is still there, the run that sees it makes the branch again. */
async function deleteIfStale(repository: Repository, branch: string): Promise<void> {
  const head = await repository.head(branch);
  if (head === undefined || !readSealedEdit(await repository.commit(head))) return;
  const pull = await repository.lastPull(branch);
  const isClosedByUs = pull?.state === "closed" && parseMarker(pull.body)?.closedByUs;
  // A person may yet reopen what they closed, and that needs its branch.
  const isOrphan = pull?.state !== "open" && pull?.head !== head;
  if (isClosedByUs || isOrphan) await repository.moveBranch(branch, head, undefined);
}

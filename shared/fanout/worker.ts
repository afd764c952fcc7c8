// The steps that work on one account or one scope.

import { observe } from "../analysis/addresses/observe.ts";
import type { Scope } from "../model/estate.ts";
import { readScopes } from "../scan.ts";
import type { Listing, Snapshot } from "../snapshot/snapshot.ts";
import { compareText, unique } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { readDocument, StateError, updateDocument } from "../util/versioned-document.ts";
import { digestOf } from "./digest.ts";
import { failedOutline, judgeScope, type Reading } from "./judgement.ts";
import { briefOf, type Listed, ledgerOf, listingOf, PLAN, type Result, resultOf, snapshotOf } from "./records.ts";
import type { Job } from "./standard.ts";

export interface Outcome {
  readonly stamp: string;
  /** Whether anything but the time differs from the last result. */
  readonly changed: boolean;
}

function listed({ ids, failures }: Listing, round: string): Listed {
  return { round, ids, failures: failures.map(({ scope, errors }) => ({ scope, errors })) };
}

export async function planRound({ ports, baseline }: Job, baselineFailure: string | undefined): Promise<void> {
  const round = ports.now().toISOString();
  const clouds = ports.clouds(baseline.scopes);
  const [accounts, subscriptions] = await Promise.all([clouds.listAccounts(), clouds.listSubscriptionScopes()]);
  const plan = { round, accounts: listed(accounts, round), subscriptions: listed(subscriptions, round) };
  await updateDocument(ports.state, PLAN, (old) => (old && old.round > round ? old : { ...plan, baselineFailure }));
  await ports.queue.send([{ kind: "gather" }], 0);
}

export async function listAccount({ ports, baseline }: Job, account: string, round: string): Promise<void> {
  const listing = listed(await ports.clouds(baseline.scopes).listAccountScopes(account), round);
  await updateDocument(ports.state, listingOf(account), (old) => (old && old.round > round ? old : listing));
  await ports.queue.send(
    listing.ids.map((scope) => ({ kind: "read", scope, round })),
    0,
  );
}

/** Reads a scope from its cloud. Outside a round, `round` is empty. */
export async function readLive(job: Job, scope: string, round: string): Promise<Outcome> {
  const { ports, baseline } = job;
  const started = ports.now();
  const collected = await ports.clouds(baseline.scopes).collectScope(scope);
  const time = collected.time ?? started.toISOString();
  // A slow read can finish after one that began later.
  const newest = await updateDocument(ports.state, snapshotOf(scope), (stored) =>
    stored?.time && stored.time > time ? stored : { ...collected, time },
  );
  const { errors, replies } = collected;
  const ms = ports.now().getTime() - started.getTime();
  ports.log({
    level: errors.length > 0 ? "warn" : "info",
    event: "scope-read",
    scope,
    ms,
    replies: replies.length,
    errors,
  });
  return judgeAndStore(job, newest ?? collected, round);
}

export async function judgeStored(job: Job, scope: string): Promise<void> {
  const snapshot = await readDocument(job.ports.state, snapshotOf(scope));
  await (snapshot ? judgeAndStore(job, snapshot, "") : readLive(job, scope, ""));
}

async function judgeSnapshot(job: Job, snapshot: Snapshot, reading: Reading): Promise<Result> {
  const { ports, baseline, revision } = job;
  try {
    const scope = readScopes([snapshot], baseline)[0] as Scope;
    const ledger = await updateDocument(ports.state, ledgerOf(scope.id), (own) =>
      observe(own, [scope], reading.readAt),
    );
    return await judgeScope(job, scope, ledger, reading);
  } catch (error) {
    // The store may answer next time. Any other fault would only come again, so it is reported at once.
    if (error instanceof StateError) throw error;
    const message = `It could not be judged: ${messageOf(error)}`;
    ports.log({ level: "error", event: "scope-failed", scope: snapshot.scope, message });
    const { basis } = await readDocument(ports.state, briefOf(snapshot.scope));
    const outline = failedOutline([{ call: "judge", message }], reading, revision, basis);
    return { outline, findings: [], accepted: [], changes: [] };
  }
}

/** What could not be read is not known to be gone, so the scopes that it tied together stay tied. */
function succeed(old: Result | undefined, result: Result): Result {
  if (!old) return result;
  const round = [old.outline.round, result.outline.round].sort().at(-1) ?? "";
  if (old.outline.readAt > result.outline.readAt) return { ...old, outline: { ...old.outline, round } };
  const { status, offers, wants } = result.outline;
  const pulls = status === "failed" ? old.pulls : result.pulls;
  const kept = status === "complete" ? { offers: [], wants: [] } : old.outline;
  const ties = { offers: unique([...kept.offers, ...offers]), wants: unique([...kept.wants, ...wants]) };
  return { ...result, pulls, outline: { ...result.outline, ...ties, round } };
}

function gist({ outline, findings, accepted }: Result): string {
  const rest = { ...outline, stamp: "", round: "", readAt: "" };
  return digestOf([Object.entries(rest).sort(([a], [b]) => compareText(a, b)), findings, accepted]);
}

async function judgeAndStore(job: Job, snapshot: Snapshot, round: string): Promise<Outcome> {
  const readAt = snapshot.time ?? job.ports.now().toISOString();
  const result = await judgeSnapshot(job, snapshot, { round, readAt });
  let changed = false;
  await updateDocument(job.ports.state, resultOf(snapshot.scope), (old) => {
    const next = succeed(old, result);
    changed ||= !old || gist(old) !== gist(next);
    return next;
  });
  return { stamp: result.outline.stamp, changed };
}

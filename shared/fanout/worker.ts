// The steps that work on one account or one scope.
import { updateLedger } from "../analysis/addresses/update.ts";
import type { Scope } from "../model/estate.ts";
import { readScopes } from "../scan.ts";
import type { ScopeListing, Snapshot } from "../snapshot/snapshot.ts";
import { compareText, unique } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { hashJson } from "../util/hash.ts";
import { msBetween } from "../util/time.ts";
import { readDocument, StateError, updateDocument } from "../util/versioned-document.ts";
import { checkScope, failedSummary, type ReadInfo } from "./check-scope.ts";
import type { Job } from "./io.ts";
import type { ScopeResult, StoredListing } from "./records.ts";
import { dependenciesDoc, ledgerDoc, listingDoc, ROUND_PLAN, resultDoc, snapshotDoc } from "./records.ts";

export interface ReadOutcome {
  readonly stamp: string;
  /** Whether anything but the time differs from the last result. */
  readonly changed: boolean;
}

function toStoredListing({ ids, failures }: ScopeListing, round: string): StoredListing {
  return { round, ids, failures: failures.map(({ scope, errors }) => ({ scope, errors })) };
}

export async function planRound({ ports, baseline }: Job, baselineFailure: string | undefined): Promise<void> {
  const round = ports.now().toISOString();
  const clouds = ports.clouds(baseline.scopes);
  const [aws, azure] = await Promise.all([clouds.listAccounts(), clouds.listSubscriptionScopes()]);
  const [accounts, subscriptions] = [toStoredListing(aws, round), toStoredListing(azure, round)];
  const plan = { round, accounts, subscriptions, baselineFailure };
  await updateDocument(ports.state, ROUND_PLAN, (old) => (old && old.round > round ? old : plan));
  await ports.queue.send([{ kind: "gather" }], 0);
}

export async function listAccount({ ports, baseline }: Job, account: string, round: string): Promise<void> {
  const listing = toStoredListing(await ports.clouds(baseline.scopes).listAccountScopes(account), round);
  await updateDocument(ports.state, listingDoc(account), (old) => (old && old.round > round ? old : listing));
  const reads = listing.ids.map((scope) => ({ kind: "read" as const, scope, round }));
  await ports.queue.send(reads, 0);
}

/** Reads a scope from its cloud. Outside a round, `round` is empty. */
export async function readLive(job: Job, scope: string, round: string): Promise<ReadOutcome> {
  const { ports, baseline } = job;
  const started = ports.now();
  const collected = await ports.clouds(baseline.scopes).collectScope(scope);
  const time = collected.time ?? started.toISOString();
  // A slow read can finish after one that began later.
  const newest = await updateDocument(ports.state, snapshotDoc(scope), (stored) =>
    stored?.time && stored.time > time ? stored : { ...collected, time },
  );
  const { errors, replies } = collected;
  const ms = msBetween(started, ports.now());
  const level = errors.length > 0 ? "warn" : "info";
  ports.log({ level, event: "scope-read", scope, ms, replies: replies.length, errors });
  return checkAndStore(job, newest ?? collected, round);
}

export async function checkStored(job: Job, scope: string): Promise<void> {
  const snapshot = await readDocument(job.ports.state, snapshotDoc(scope));
  await (snapshot ? checkAndStore(job, snapshot, "") : readLive(job, scope, ""));
}

async function checkSnapshot(job: Job, snapshot: Snapshot, reading: ReadInfo): Promise<ScopeResult> {
  const { ports, baseline, revision } = job;
  try {
    const scope = readScopes([snapshot], baseline)[0] as Scope;
    const ledger = await updateDocument(ports.state, ledgerDoc(scope.id), (own) =>
      updateLedger(own, [scope], reading.readAt),
    );
    return await checkScope(job, scope, ledger, reading);
  } catch (error) {
    // The store may answer next time. Any other fault would only come again, so it is reported at once.
    if (error instanceof StateError) throw error;
    const message = `It could not be judged: ${messageOf(error)}`;
    ports.log({ level: "error", event: "scope-failed", scope: snapshot.scope, message });
    const { basis } = await readDocument(ports.state, dependenciesDoc(snapshot.scope));
    const outline = failedSummary([{ call: "judge", message }], reading, revision, basis);
    return { outline, findings: [], accepted: [], changes: [] };
  }
}

/** A resource that could not be read is not known to be gone, so an incomplete read keeps the old dependency keys. */
function mergeWithPrevious(old: ScopeResult | undefined, result: ScopeResult): ScopeResult {
  if (!old) return result;
  const round = [old.outline.round, result.outline.round].sort().at(-1) ?? "";
  if (old.outline.readAt > result.outline.readAt) return { ...old, outline: { ...old.outline, round } };
  const { status, offers, wants } = result.outline;
  const pulls = status === "failed" ? old.pulls : result.pulls;
  const kept = status === "complete" ? { offers: [], wants: [] } : old.outline;
  const keys = { offers: unique([...kept.offers, ...offers]), wants: unique([...kept.wants, ...wants]) };
  return { ...result, pulls, outline: { ...result.outline, ...keys, round } };
}

function contentHash({ outline, findings, accepted }: ScopeResult): string {
  const rest = { ...outline, stamp: "", round: "", readAt: "" };
  return hashJson([Object.entries(rest).sort(([a], [b]) => compareText(a, b)), findings, accepted]);
}

async function checkAndStore(job: Job, snapshot: Snapshot, round: string): Promise<ReadOutcome> {
  const readAt = snapshot.time ?? job.ports.now().toISOString();
  const result = await checkSnapshot(job, snapshot, { round, readAt });
  let changed = false;
  await updateDocument(job.ports.state, resultDoc(snapshot.scope), (old) => {
    const next = mergeWithPrevious(old, result);
    changed ||= !old || contentHash(old) !== contentHash(next);
    return next;
  });
  return { stamp: result.outline.stamp, changed };
}

// The steps that work on one account or one scope.

import { updateLedger } from "../analysis/addresses/update.ts";
import { namedUnits } from "../baseline/model/notify.ts";
import type { Scope } from "../model/estate.ts";
import { readScopes } from "../scan.ts";
import { SCOPE_PARTS, type ScopePart } from "../snapshot/parts.ts";
import type { ScopeListing } from "../snapshot/snapshot.ts";
import { compareText, unique } from "../util/collections.ts";
import { messageOf } from "../util/errors.ts";
import { hashJson } from "../util/hash.ts";
import { msBetween } from "../util/time.ts";
import { readDocument, StateError, updateDocument } from "../util/versioned-document.ts";
import { recordBetweenReads } from "./between-reads.ts";
import { checkScope, failedSummary, type ReadInfo } from "./check-scope.ts";
import type { Job, ScopeSource } from "./io.ts";
import { BUSY_SECONDS, withReadLease } from "./lease.ts";
import { noteAnswer } from "./probe.ts";
import { recordScopeFirewalls } from "./record-history.ts";
import {
  dependenciesDoc,
  ledgerDoc,
  listingDoc,
  ROUND_PLAN,
  resultDoc,
  type ScopeResult,
  type StoredListing,
  type StoredSnapshot,
  snapshotDoc,
} from "./records.ts";
import { joinRead, partsToRead, timeOfPart } from "./reread.ts";
import { dropRecordedReads, supersededBy } from "./superseded.ts";
import type { GlobalShare, Task } from "./tasks.ts";

/** Ten messages are sent as one batch, of 256 KB at most. A region with more names than this lists its own. */
const MAX_SHARE_BYTES = 20_000;

interface ReadHints {
  /** The parts that a change touched. Left out, all are read. */
  readonly touched?: readonly ScopePart[];
  readonly share?: GlobalShare;
}

export interface ReadOutcome {
  readonly stamp: string;
  /** Whether anything but the time differs from the last result. */
  readonly changed: boolean;
}

function cloudsOf({ ports, baseline, readDeadline }: Job, parts = SCOPE_PARTS): ScopeSource {
  return ports.clouds(baseline.scopes, readDeadline, parts);
}

function toStoredListing({ ids, failures, accounts }: ScopeListing, round: string): StoredListing {
  return { round, ids, accounts, failures: failures.map(({ scope, errors }) => ({ scope, errors })) };
}

export async function planRound(job: Job, baselineFailure: string | undefined): Promise<void> {
  const { ports } = job;
  const round = ports.now().toISOString();
  const clouds = cloudsOf(job);
  const [aws, azure] = await Promise.all([
    clouds.listAccounts(namedUnits(job.baseline.notify)),
    clouds.listSubscriptionScopes(),
  ]);
  const [accounts, subscriptions] = [toStoredListing(aws, round), toStoredListing(azure, round)];
  const plan = { round, accounts, subscriptions, baselineFailure };
  await updateDocument(ports.state, ROUND_PLAN, (old) => (old && old.round > round ? old : plan));
  await ports.queue.send([{ kind: "gather" }], 0);
}

export async function listAccount(job: Job, account: string, round: string): Promise<void> {
  const { ports } = job;
  const clouds = cloudsOf(job);
  const listing = toStoredListing(await clouds.listAccountScopes(account), round);
  let isFirst = false;
  await updateDocument(ports.state, listingDoc(account), (old) => {
    isFirst ||= !old;
    return old && old.round > round ? old : listing;
  });
  const time = ports.now().toISOString();
  const shares = await clouds.listGlobals?.(account, listing.ids);
  const reads = listing.ids.map((scope): Task => {
    const names = shares?.get(scope);
    const fits = names && JSON.stringify(names).length <= MAX_SHARE_BYTES;
    return { kind: "read", scope, round, ...(fits && { share: { time, names } }) };
  });
  await ports.queue.send(reads, 0);
  if (isFirst) await noteAnswer(ports);
}

export async function readForRound(job: Job, task: Extract<Task, { kind: "read" }>): Promise<void> {
  const { ports } = job;
  const { scope, round, share } = task;
  const later = async (): Promise<void> => {
    // Rescans may follow each other without a pause, so they stand in for its read once each part is newer than the round.
    const result = await updateDocument(ports.state, resultDoc(scope), (old) =>
      old && (old.outline.keptFrom ?? old.outline.readAt) > round && old.outline.round < round
        ? { ...old, outline: { ...old.outline, round } }
        : old,
    );
    if (!result || result.outline.round < round) await ports.queue.send([task], BUSY_SECONDS);
  };
  await withReadLease<unknown>(ports, scope, () => readLive(job, scope, round, { share }), later);
}

/** Reads a scope from its cloud. The caller holds its read lease. Outside a round, `round` is empty. */
export async function readLive(
  job: Job,
  scope: string,
  round: string,
  { touched = SCOPE_PARTS, share }: ReadHints = {},
): Promise<ReadOutcome> {
  const { ports } = job;
  const isWhole = SCOPE_PARTS.every((part) => touched.includes(part));
  const before = isWhole ? undefined : await readDocument(ports.state, snapshotDoc(scope));
  const parts = partsToRead(before, touched);
  const started = ports.now();
  const collected = await cloudsOf(job, parts).collectScope(scope, share?.names);
  const time = collected.time ?? started.toISOString();
  // A kind is only as new as its list, so that a bucket which a rescan has found since does not look deleted.
  const keptFrom = share && Object.fromEntries(Object.keys(share.names).map((kind) => [kind, share.time]));
  // The stored snapshot may have expired meanwhile.
  const newest = await updateDocument(ports.state, snapshotDoc(scope), (stored) =>
    joinRead(stored ?? before, { ...collected, time, keptFrom }, parts),
  );
  const { errors, replies } = collected;
  const ms = msBetween(started, ports.now());
  const level = errors.length > 0 ? "warn" : "info";
  ports.log({
    level,
    event: "scope-read",
    scope,
    ...(parts !== SCOPE_PARTS && { parts }),
    ms,
    replies: replies.length,
    errors,
  });
  return checkAndStore(job, newest ?? collected, round);
}

export async function checkStored(job: Job, scope: string): Promise<void> {
  const snapshot = await readDocument(job.ports.state, snapshotDoc(scope));
  const later = (): Promise<void> => job.ports.queue.send([{ kind: "judge", scope }], BUSY_SECONDS);
  if (snapshot) await checkAndStore(job, snapshot, "");
  else await withReadLease<unknown>(job.ports, scope, () => readLive(job, scope, ""), later);
  await noteAnswer(job.ports);
}

async function checkSnapshot(job: Job, snapshot: StoredSnapshot, reading: ReadInfo): Promise<ScopeResult> {
  const { ports, baseline, revision } = job;
  try {
    // A rescan of a list has seen no address and no group, so the scope is as old as its network.
    const scope = readScopes([{ ...snapshot, time: timeOfPart(snapshot, "network") }], baseline)[0] as Scope;
    const ledger = await updateDocument(ports.state, ledgerDoc(scope.id), (own) =>
      updateLedger(own, [scope], reading.readAt),
    );
    const checked = await checkScope(job, scope, ledger, reading);
    const isRecorded = await recordScopeFirewalls(job, scope, reading.readAt, checked.result.changes);
    return { ...checked.result, ended: await recordBetweenReads(ports, scope, checked, isRecorded) };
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

/** A resource that could not be read is not known to be gone, so an incomplete read keeps its old offers. */
function mergeWithPrevious(old: ScopeResult | undefined, result: ScopeResult): ScopeResult {
  if (!old) return result;
  const round = [old.outline.round, result.outline.round].sort().at(-1) ?? "";
  if (old.outline.readAt > result.outline.readAt) return { ...old, outline: { ...old.outline, round } };
  const { status, offers } = result.outline;
  const pulls = status === "failed" ? old.pulls : result.pulls;
  const kept = status === "complete" ? [] : old.outline.offers;
  // A check that broke keeps its neighbours. It might pass without them, ask for them again, and so never settle.
  const { wants, follows, searches } = result.directory ? result.outline : old.outline;
  return {
    ...result,
    pulls,
    superseded: supersededBy(result, old),
    outline: { ...result.outline, wants, follows, searches, offers: unique([...kept, ...offers]), round },
  };
}

function contentHash({ outline, findings, accepted, ended = [] }: ScopeResult): string {
  const rest = { ...outline, stamp: "", round: "", readAt: "", keptFrom: "", calls: "" };
  // A field that is undefined is not stored, and so must not count as a difference.
  const stated = Object.entries<unknown>(rest).filter(([, value]) => value !== undefined);
  return hashJson([
    stated.sort(([a], [b]) => compareText(a, b)),
    findings,
    accepted,
    ended.map(({ alert }) => alert.id),
  ]);
}

async function checkAndStore(job: Job, snapshot: StoredSnapshot, round: string): Promise<ReadOutcome> {
  const readAt = snapshot.time ?? job.ports.now().toISOString();
  const [keptFrom] = Object.values(snapshot.keptFrom ?? {}).sort();
  const result = await checkSnapshot(job, snapshot, { round, readAt, keptFrom });
  let [changed, isFirst] = [false, false];
  const stored = await updateDocument(job.ports.state, resultDoc(snapshot.scope), (old) => {
    const next = mergeWithPrevious(old, result);
    isFirst ||= !old;
    changed ||= !old || contentHash(old) !== contentHash(next);
    return next;
  });
  if (isFirst) await noteAnswer(job.ports);
  if (stored) await dropRecordedReads(job.ports.state, snapshot.scope, stored);
  return { stamp: result.outline.stamp, changed };
}

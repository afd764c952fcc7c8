// Announces what has changed in a report. Sending comes before recording, so a crash may repeat but never loses.

import { randomUUID } from "node:crypto";
import { DEFAULT_NOTIFY, type NotifySettings, type Target } from "../baseline/model/notify.ts";
import type { Report } from "../model/report.ts";
import { groupBy, present, unique } from "../util/collections.ts";
import type { StateStore } from "../util/io.ts";
import { collectingFailures } from "../util/store-failures.ts";
import { msAfter } from "../util/time.ts";
import { readDocument, updateDocument } from "../util/versioned-document.ts";
import type { ChangeEvent } from "./alert.ts";
import { deliver } from "./deliver.ts";
import type { Destinations } from "./destination.ts";
import { type EndedExposure, withEndedExposures } from "./ended-exposures.ts";
import {
  dropRemovedTargets,
  dueNotifications,
  type Notification,
  type NotifyContext,
  recordDelivered,
  recordUnsent,
} from "./lifecycle.ts";
import { Coverage, type CoverageOptions } from "./observed-scopes.ts";
import { ALERT_INDEX, type AlertIndex, alertRecordDoc, indexKind, type ScopeRecord } from "./records.ts";
import { reviewSnoozes } from "./snoozes.ts";
import { trackAlerts } from "./track.ts";
import type { AlertLinks } from "./wording.ts";

/** How long other runs leave a scope to the run that is announcing it, or that died doing so. */
export const LEASE_MS = 120_000;

export interface AnnounceRequest extends CoverageOptions, AlertLinks {
  /** May cover only some of the estate's scopes. */
  readonly report: Report;
  readonly settings: NotifySettings | undefined;
  readonly state: StateStore;
  readonly destinations: Destinations;
  readonly now: Date;
  readonly changes?: readonly ChangeEvent[];
  /** The exposures that were opened and closed between two reads. */
  readonly ended?: readonly EndedExposure[];
  /** For a caller that can tell when another run has died, and so need not wait out its lease. */
  readonly runner?: Runner;
  /**
   * The caller announced this report before, and keeps its own runs apart. No lease is then taken, so that a record is
   * not stored twice for each try while a destination is down.
   */
  readonly isRetry?: boolean;
}

export interface Runner {
  readonly id: string;
  hasDied(id: string): boolean;
}

export interface AnnounceResult {
  /** The number of messages that were accepted. */
  readonly sent: number;
  /** Failed deliveries and record writes. Their notifications are due again on the next call. */
  readonly failures: readonly Error[];
  /** The scopes that another run is announcing. Call again with the same report once it is done. */
  readonly deferred: readonly string[];
  /** The scopes that were not announced, because their records are damaged or unreachable. */
  readonly unrecorded: readonly string[];
  /** The destinations that have had an alert about these scopes, in this run or before, or are still due one. */
  readonly addressed?: readonly Target[];
}

interface Run extends NotifyContext, Pick<AnnounceRequest, "state" | "runner" | "isRetry"> {
  readonly coverage: Coverage;
  readonly changes: readonly ChangeEvent[];
  readonly ended: ReadonlyMap<string, readonly EndedExposure[]>;
  readonly lease: NonNullable<ScopeRecord["lease"]>;
}

interface ScopeEntry {
  readonly scope: string;
  readonly record: ScopeRecord;
  /** This run is to send the record's notifications. */
  readonly isDue?: boolean;
}

/** How the index is to list a scope, if at all. */
type IndexChange = readonly [scope: string, kind: ReturnType<typeof indexKind>];

function isHeldByAnother({ lease }: ScopeRecord, run: Run): boolean {
  if (!lease || lease.holder === run.lease.holder) return false;
  return lease.until > run.now && !run.runner?.hasDied(lease.holder);
}

/** Applies the report to a scope's record and, if notifications are due, takes the lease in the same write. */
async function updateAndLease(scope: string, run: Run): Promise<ScopeEntry> {
  let isDue = false;
  const record = await updateDocument(run.state, alertRecordDoc(scope), (stored) => {
    isDue = false;
    if (isHeldByAnother(stored, run)) return stored;
    const observation = run.coverage.observe(scope, stored);
    // A slow scan can finish after one that began later.
    if (stored.time !== undefined && observation.time < stored.time) return stored;
    const seen = trackAlerts(dropRemovedTargets(stored, run.settings), observation, run.changes, run.settings);
    const next = withEndedExposures(seen, run.ended.get(scope) ?? [], run);
    const due = dueNotifications(next, run);
    isDue = due.length > 0;
    return { ...recordUnsent(next, due), lease: isDue && !run.isRetry ? run.lease : undefined };
  });
  return { scope, record, isDue };
}

/** Gives only what the index needs, so that a run never holds a second copy of every record. */
async function recordAndRelease(scope: string, delivered: readonly Notification[], run: Run): Promise<IndexChange> {
  const record = await updateDocument(run.state, alertRecordDoc(scope), (stored) => ({
    ...recordDelivered(stored, delivered, run.now),
    lease: stored.lease?.holder === run.lease.holder ? undefined : stored.lease,
  }));
  return [scope, indexKind(record)];
}

/** Returns the current index, writing only if these scopes change it. */
async function updateIndex(index: AlertIndex, kinds: readonly IndexChange[], state: StateStore): Promise<AlertIndex> {
  const listed = new Map(index.map(({ scope, kind }) => [scope, kind]));
  const changed = new Map(kinds.filter(([scope, kind]) => kind !== listed.get(scope)));
  if (changed.size === 0) return index;
  return updateDocument(state, ALERT_INDEX, (stored) => [
    ...stored.filter(({ scope }) => !changed.has(scope)),
    ...[...changed].flatMap(([scope, kind]) => (kind ? { scope, kind } : [])),
  ]);
}

export async function announce(request: AnnounceRequest): Promise<AnnounceResult> {
  const { report, state, now, runner, isRetry, settings = DEFAULT_NOTIFY, changes = [] } = request;
  const [index, snoozes] = await Promise.all([readDocument(state, ALERT_INDEX), reviewSnoozes(state, report, now)]);
  const lease = { holder: runner?.id ?? randomUUID(), until: msAfter(now, LEASE_MS) };
  const coverage = new Coverage(report, request);
  const ended = groupBy(request.ended ?? [], ({ alert }) => alert.scope);
  const run: Run = {
    state,
    settings,
    snoozes,
    changes,
    ended,
    coverage,
    lease,
    runner,
    isRetry,
    now: now.toISOString(),
  };

  // One record that is damaged or out of reach must not silence the other scopes.
  const failures: Error[] = [];
  const tryStore = collectingFailures(failures);

  const scopes = coverage.affectedScopes(index);
  const updated = await Promise.all(scopes.map((scope) => tryStore(() => updateAndLease(scope, run))));
  const entries = present(updated);
  const kinds = entries.map(({ scope, record }): IndexChange => [scope, indexKind(record)]);
  const indexed = (await tryStore(() => updateIndex(index, kinds, state))) ?? index;
  const held = entries.filter(({ isDue }) => isDue);
  const due = held.flatMap(({ record }) => dueNotifications(record, run));
  const tracked = entries.flatMap(({ record }) => record.tracked);
  const outcome = await deliver(due, { ...request, now: run.now, tracked });
  const delivered = groupBy(outcome.delivered, (each) => each.tracked.concern.scope);
  const finished = await Promise.all(
    held.map(({ scope }) => tryStore(() => recordAndRelease(scope, delivered.get(scope) ?? [], run))),
  );
  await tryStore(() => updateIndex(indexed, present(finished), state));
  return {
    sent: outcome.sent,
    failures: [...outcome.failures, ...failures],
    deferred: entries.filter(({ record }) => isHeldByAnother(record, run)).map(({ scope }) => scope),
    unrecorded: scopes.filter((_, position) => !updated[position]),
    addressed: unique(tracked.flatMap(({ told, unsent }) => [...Object.keys(told), ...(unsent?.targets ?? [])])),
  };
}

/** Without a state store, announces every open alert at once: no later scan could end a hold or confirm an alert. */
export async function announceAll(
  request: Pick<AnnounceRequest, "report" | "settings" | "destinations" | "now" | "only" | keyof AlertLinks>,
): Promise<AnnounceResult> {
  const settings = { ...(request.settings ?? DEFAULT_NOTIFY), holds: [] };
  const now = request.now.toISOString();
  const coverage = new Coverage(request.report, { only: request.only });
  const blank: ScopeRecord = { tracked: [] };
  const tracked = coverage
    .affectedScopes([])
    .flatMap((scope) => trackAlerts(blank, coverage.observe(scope, blank), [], settings).tracked)
    .map((each) => ({ ...each, confirmed: true }));
  const notifications = dueNotifications({ tracked }, { settings, snoozes: [], now });
  const { sent, failures } = await deliver(notifications, { ...request, now, tracked });
  return { sent, failures, deferred: [], unrecorded: [] };
}

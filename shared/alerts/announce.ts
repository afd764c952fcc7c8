// Tells each destination what is news in a report. It sends and then records, so a crash repeats but never loses.
import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import type { NotifySettings } from "../baseline/model/notify.ts";
import { DEFAULT_NOTIFY } from "../baseline/model/notify.ts";
import type { Report } from "../model/report.ts";
import { groupBy, present } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import type { StateStore } from "../util/ports.ts";
import { readDocument, StateError, updateDocument } from "../util/versioned-document.ts";
import type { Change } from "./concern.ts";
import { Coverage, type Extent } from "./coverage.ts";
import { deliver } from "./deliver.ts";
import type { Destinations } from "./destination.ts";
import {
  afterSending,
  beforeSending,
  type Circumstances,
  type Notice,
  noticesDue,
  withoutLostTargets,
} from "./lifecycle.ts";
import { INDEX, type Index, kindOf, recordOf, type ScopeRecord, SNOOZES } from "./records.ts";
import { track } from "./track.ts";
import type { References } from "./wording.ts";

/** How long other runs leave a scope to the run that is announcing it, or that died doing so. */
export const LEASE_MS = 120_000;
const SCOPES_AT_ONCE = 16;

export interface Announcement extends Extent, References {
  /** It may cover any of the estate's scopes. */
  readonly report: Report;
  readonly settings: NotifySettings | undefined;
  readonly state: StateStore;
  readonly destinations: Destinations;
  readonly now: Date;
  readonly changes?: readonly Change[];
  /** For a caller that can tell when another run has died, and so need not wait out its lease. */
  readonly runner?: Runner;
}

export interface Runner {
  readonly id: string;
  hasDied(id: string): boolean;
}

export interface Announced {
  /** The number of messages that were accepted. */
  readonly sent: number;
  /** Deliveries and records that failed. Their news is due again on the next call. */
  readonly failures: readonly Error[];
  /** The scopes that another run is announcing. Call again with the same report once it is done. */
  readonly deferred: readonly string[];
  /** The scopes of which nothing was said, because their records are damaged or out of reach. */
  readonly unrecorded: readonly string[];
}

interface Run extends Circumstances {
  readonly state: StateStore;
  readonly coverage: Coverage;
  readonly changes: readonly Change[];
  readonly lease: NonNullable<ScopeRecord["lease"]>;
  readonly runner: Runner | undefined;
}

interface Turn {
  readonly scope: string;
  readonly record: ScopeRecord;
}

function isHeldByAnother({ lease }: ScopeRecord, run: Run): boolean {
  if (!lease || lease.holder === run.lease.holder) return false;
  return lease.until > run.now && !run.runner?.hasDied(lease.holder);
}

/** Enters the report in a scope's record and, if there is then anything to say, takes the lease in the same write. */
async function begin(scope: string, run: Run): Promise<Turn> {
  const record = await updateDocument(run.state, recordOf(scope), (stored) => {
    if (isHeldByAnother(stored, run)) return stored;
    const sight = run.coverage.sightOf(scope, stored);
    // A slow scan can finish after one that began later.
    if (stored.time !== undefined && sight.time < stored.time) return stored;
    const next = track(withoutLostTargets(stored, run.settings), sight, run.changes, run.settings);
    const due = noticesDue(next, run);
    return { ...beforeSending(next, due), lease: due.length > 0 ? run.lease : undefined };
  });
  return { scope, record };
}

async function finish(scope: string, delivered: readonly Notice[], run: Run): Promise<Turn> {
  const record = await updateDocument(run.state, recordOf(scope), (stored) => ({
    ...afterSending(stored, delivered, run.now),
    lease: stored.lease?.holder === run.lease.holder ? undefined : stored.lease,
  }));
  return { scope, record };
}

/** Gives the index as it now is. It is written only if these scopes change it. */
async function reindex(index: Index, turns: readonly Turn[], state: StateStore): Promise<Index> {
  const listed = new Map(index.map(({ scope, kind }) => [scope, kind]));
  const kinds = turns.map(({ scope, record }) => [scope, kindOf(record)] as const);
  const changed = new Map(kinds.filter(([scope, kind]) => kind !== listed.get(scope)));
  if (changed.size === 0) return index;
  return updateDocument(state, INDEX, (stored) => [
    ...stored.filter(({ scope }) => !changed.has(scope)),
    ...[...changed].flatMap(([scope, kind]) => (kind ? { scope, kind } : [])),
  ]);
}

export async function announce(announcement: Announcement): Promise<Announced> {
  const { report, state, now, runner, settings = DEFAULT_NOTIFY, changes = [] } = announcement;
  const [index, snoozes] = await Promise.all([readDocument(state, INDEX), readDocument(state, SNOOZES)]);
  const lease = { holder: runner?.id ?? randomUUID(), until: new Date(now.getTime() + LEASE_MS).toISOString() };
  const coverage = new Coverage(report, announcement);
  const run: Run = { state, settings, snoozes, changes, coverage, lease, runner, now: now.toISOString() };

  // One record that is damaged or out of reach must not silence the other scopes.
  const failures: Error[] = [];
  const limit = pLimit(SCOPES_AT_ONCE);
  const attempt = <T>(work: () => Promise<T>): Promise<T | undefined> =>
    limit(work).catch((error: unknown) => {
      if (!(error instanceof StateError || error instanceof InputError)) throw error;
      failures.push(error);
      return undefined;
    });

  const scopes = coverage.scopes(index);
  const begun = await Promise.all(scopes.map((scope) => attempt(() => begin(scope, run))));
  const turns = present(begun);
  const indexed = (await attempt(() => reindex(index, turns, state))) ?? index;
  const held = turns.filter(({ record }) => record.lease?.holder === lease.holder);
  const outcome = await deliver(
    held.flatMap(({ record }) => noticesDue(record, run)),
    { ...announcement, now: run.now, tracked: turns.flatMap(({ record }) => record.tracked) },
  );
  const delivered = groupBy(outcome.delivered, ({ tracked }) => tracked.concern.scope);
  const finished = await Promise.all(
    held.map(({ scope }) => attempt(() => finish(scope, delivered.get(scope) ?? [], run))),
  );
  await attempt(() => reindex(indexed, present(finished), state));
  return {
    sent: outcome.sent,
    failures: [...outcome.failures, ...failures],
    deferred: turns.filter(({ record }) => isHeldByAnother(record, run)).map(({ scope }) => scope),
    unrecorded: scopes.filter((_, position) => !begun[position]),
  };
}

/** With nowhere to remember anything, all that is open is news now: no later scan will end a hold or confirm a doubt. */
export async function announceAll(
  announcement: Pick<Announcement, "report" | "settings" | "destinations" | "now" | "only" | keyof References>,
): Promise<Announced> {
  const { report } = announcement;
  const settings = { ...(announcement.settings ?? DEFAULT_NOTIFY), holds: [] };
  const now = announcement.now.toISOString();
  const coverage = new Coverage(report, { only: announcement.only });
  const blank: ScopeRecord = { tracked: [] };
  const tracked = coverage
    .scopes([])
    .flatMap((scope) => track(blank, coverage.sightOf(scope, blank), [], settings).tracked)
    .map((each) => ({ ...each, confirmed: true }));
  const notices = noticesDue({ tracked }, { settings, snoozes: [], now });
  const { sent, failures } = await deliver(notices, { ...announcement, now, tracked });
  return { sent, failures, deferred: [], unrecorded: [] };
}

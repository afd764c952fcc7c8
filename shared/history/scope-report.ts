// Applies a report to what is remembered of one scope: its findings, what is accepted, and its gaps.
import * as z from "zod";
import { type ChangeEvent, findRelatedChanges } from "../alerts/alert.ts";
import type { Coverage } from "../alerts/observed-scopes.ts";
import { alertRecordDoc, recordSchema, type ScopeRecord, scopeFolder } from "../alerts/records.ts";
import { parseScope } from "../model/cloud.ts";
import type { ReportedScope } from "../model/report.ts";
import { InputError } from "../util/errors.ts";
import type { StateStore } from "../util/io.ts";
import { msBetween } from "../util/time.ts";
import { type DocumentDefinition, defineDocument, readDocument } from "../util/versioned-document.ts";
import { acceptedAlerts } from "./acceptances.ts";
import { type EventDraft, gapSchema, scopeResource } from "./event.ts";
import { advanceFindings, followedSchema, isFinding, type Terms, takeOverAlerts } from "./findings.ts";
import { advanceGaps, noScanEvents } from "./gaps.ts";
import type { IndexEntry } from "./layout.ts";
import { type Advance, EMPTY_OUTBOX, type NewEvent, outboxSchema, type Read, recordRead } from "./outbox.ts";
import { allowedPauseMs } from "./pace.ts";

const memorySchema = outboxSchema.extend({
  /** What the alerts knew has been taken over. */
  adopted: z.literal(true).optional(),
  /** The scope has been read, so a finding that appears now is a new one. */
  begun: z.literal(true).optional(),
  watched: z.literal(true).optional(),
  seenThrough: recordSchema.shape.seenThrough,
  followed: z.array(followedSchema),
  gaps: z.array(gapSchema),
});

export type ScopeMemory = z.output<typeof memorySchema>;

function scopeMemoryDoc(scope: string): DocumentDefinition<ScopeMemory> {
  const key = `history/latest/findings/${scopeFolder(scope)}.json`;
  return defineDocument(key, memorySchema, { ...EMPTY_OUTBOX, followed: [], gaps: [] });
}

/** The time of the last read that changed what is known of the scope's findings. An earlier read is ignored. */
export async function readRecordedTime(store: StateStore, scope: string): Promise<string> {
  return (await readDocument(store, scopeMemoryDoc(scope))).time ?? "";
}

export interface ScopeRead extends Read {
  readonly coverage: Coverage;
  /** Left out for a scope that the report does not list. */
  readonly listed: ReportedScope | undefined;
  readonly entry: IndexEntry;
  readonly snoozes: ReadonlyMap<string, Terms> | undefined;
}

interface ScopeOutcome {
  readonly memory: ScopeMemory;
  readonly isSettled: boolean;
}

/** When scans stopped, if this one is late. A run that crashed may have got further than the index says. */
export function pausedSince({ entry, time }: ScopeRead, lastChange = ""): string | undefined {
  const last = entry.readAt && (lastChange > entry.readAt ? lastChange : entry.readAt);
  return last && msBetween(last, time) > allowedPauseMs(entry) ? last : undefined;
}

function watchEvents(memory: ScopeMemory, watched: boolean, read: ScopeRead): NewEvent[] {
  const { scope, time } = read;
  const paused = memory.watched && pausedSince(read, memory.time);
  const draft: EventDraft = {
    kind: watched ? "scope-added" : "scope-retired",
    time,
    scope,
    resource: scopeResource(scope),
  };
  return [...(paused ? noScanEvents(paused, read) : []), ...(watched === Boolean(memory.watched) ? [] : [{ draft }])];
}

function advance(
  memory: ScopeMemory,
  alerts: ScopeRecord | undefined,
  read: ScopeRead,
): Advance<ScopeMemory> & { isSettled: boolean } {
  const { scope, coverage, changes = [], snoozes } = read;
  const adopted = takeOverAlerts(memory.adopted ? [] : (alerts?.tracked ?? []));
  const followed = [...memory.followed, ...adopted.next];
  const seenThrough = memory.adopted ? memory.seenThrough : alerts?.seenThrough;
  // A scope that is not read itself is judged by the scopes around it, from the first report that has its findings.
  const seen = coverage.observe(scope, { time: seenThrough && memory.time, seenThrough, tracked: [] });
  const shown = seen.alerts.filter(isFinding);
  const earlier = followed.flatMap(({ tracked, terms }) => (terms ? [] : tracked.concern));
  const accepted = acceptedAlerts(seen.retired ? [] : seen.accepted, [...earlier, ...shown]);
  const findings = advanceFindings(followed, {
    observation: { ...seen, alerts: [...shown, ...accepted.map(({ alert }) => alert)] },
    changes,
    isFirst: !memory.begun,
    accepted: new Map(accepted.map(({ alert, terms }) => [alert.id, terms])),
    snoozes,
  });
  const isListed = read.listed !== undefined && !seen.retired;
  const isCloudScope =
    seen.listing === "watched" || (isListed && read.listed.status === "complete" && Boolean(parseScope(scope).cloud));
  const watched = isCloudScope || (memory.watched === true && !seen.retired);
  // A placeholder is in a report only while it fails. A scope that it stands for keeps its gaps meanwhile.
  const gaps =
    !isListed && watched
      ? { next: memory.gaps, events: [] }
      : advanceGaps(memory.gaps, isListed ? read.listed : undefined, read);
  const watching = isListed || !watched ? watchEvents(memory, watched, read) : [];
  const rest = [...adopted.events, ...gaps.events, ...findings.events];
  return {
    next: {
      ...memory,
      adopted: true,
      begun: (!seen.retired && (memory.begun || read.listed?.status !== "failed")) || undefined,
      watched: watched || undefined,
      seenThrough: seen.seenThrough,
      followed: findings.next,
      gaps: gaps.next,
    },
    events: watched ? [...watching, ...rest] : [...rest, ...watching],
    isSettled: findings.isSettled,
  };
}

/** A damaged record is reported when its scope is announced. */
function alertsBefore(store: StateStore, scope: string): Promise<ScopeRecord | undefined> {
  return readDocument(store, alertRecordDoc(scope)).catch((error: unknown) => {
    if (error instanceof InputError) return undefined;
    throw error;
  });
}

export async function recordScopeReport(store: StateStore, read: ScopeRead): Promise<ScopeOutcome> {
  const alerts = read.entry.adopted ? undefined : await alertsBefore(store, read.scope);
  const involved = new Map<string, readonly string[]>();
  let isSettled = false;
  const step = (stored: ScopeMemory): Advance<ScopeMemory> => {
    const advanced = advance(stored, alerts, read);
    for (const { tracked } of [...stored.followed, ...advanced.next.followed]) {
      involved.set(tracked.concern.id, tracked.concern.involves);
    }
    isSettled = advanced.isSettled;
    return advanced;
  };
  const findCalls = (event: EventDraft, changes: readonly ChangeEvent[]): ChangeEvent[] =>
    findRelatedChanges(
      { ...event, involves: involved.get(("finding" in event && event.finding) || "") ?? [] },
      changes,
    );
  const memory = await recordRead(store, scopeMemoryDoc(read.scope), read, step, findCalls);
  return { memory, isSettled };
}

// Records a report in the history, and tells a report what the history knows of its findings.

import type { ChangeEvent } from "../alerts/alert.ts";
import { Coverage, type CoverageOptions } from "../alerts/observed-scopes.ts";
import type { AlertIndex } from "../alerts/records.ts";
import { reviewSnoozes } from "../alerts/snoozes.ts";
import type { Report } from "../model/report.ts";
import { byId, groupBy, present } from "../util/collections.ts";
import { hashJson } from "../util/hash.ts";
import type { StateStore } from "../util/io.ts";
import { collectingFailures, type StoreRunner } from "../util/store-failures.ts";
import { msBetween } from "../util/time.ts";
import { readDocument, updateDocument } from "../util/versioned-document.ts";
import { withScopes } from "./append.ts";
import { expireScope, firstMonthKept } from "./expire.ts";
import type { Terms } from "./findings.ts";
import { HISTORY_INDEX, type HistoryIndex, type IndexEntry } from "./layout.ts";
import { isOutdated, LATE_ACTOR_MS } from "./outbox.ts";
import { withScan } from "./pace.ts";
import { DEFAULT_HISTORY_DAYS } from "./retention.ts";
import { pausedSince, recordScopeReport, type ScopeMemory, type ScopeRead } from "./scope-report.ts";

/** So that the turn of a month does not hold up one run for long. */
const EXPIRED_PER_RUN = 200;

export interface RecordRequest extends CoverageOptions {
  /** May cover only some of the estate's scopes. */
  readonly report: Report;
  readonly state: StateStore;
  /** Left out where no change events arrive. */
  readonly changes?: readonly ChangeEvent[];
  /** When a deployment's round began. Left out, each read is a round of its own. */
  readonly round?: string;
  /** How long events are kept. Left out, it is what was last given for this store. */
  readonly days?: number;
}

interface PlannedRead extends ScopeRead {
  /** Left out for a scope whose findings rest on more than the report says about it. */
  readonly hash: string | undefined;
}

/** Snoozes that cannot be read are reported with the alerts, and must not cost the history. */
async function snoozesInForce({ state, report }: RecordRequest): Promise<ScopeRead["snoozes"]> {
  const snoozes = await collectingFailures([])(() => reviewSnoozes(state, report, new Date(report.time)));
  const active = snoozes?.filter(({ until }) => until > report.time);
  return (
    active &&
    new Map(
      active.map(({ id, reason, by, until }): [string, Terms] => [
        id,
        { via: "snooze", reason, by, until, finding: id },
      ]),
    )
  );
}

function planReads(request: RecordRequest, index: HistoryIndex, snoozes: ScopeRead["snoozes"]): PlannedRead[] {
  const { report, changes, readAt } = request;
  const coverage = new Coverage(report, request);
  const listed = byId(report.scopes);
  const entries = new Map(index.scopes.map((entry) => [entry.scope, entry]));
  const findings = groupBy(report.findings, ({ scope }) => scope);
  const accepted = groupBy(report.accepted, ({ scope }) => scope);
  const changesHash = hashJson(changes ?? []);
  const tracked: AlertIndex = index.scopes.flatMap(({ scope, kind }) => (kind ? { scope, kind } : []));
  return coverage.affectedScopes(tracked).map((scope) => {
    const own = findings.get(scope) ?? [];
    // A remedy names today's date, and the history holds none.
    const shown = [
      listed.get(scope),
      own.map((each) => ({ ...each, remedy: undefined, snoozed: snoozes?.get(each.id) })),
      accepted.get(scope),
    ];
    const entry = entries.get(scope) ?? { scope };
    return {
      scope,
      time: new Date(readAt?.get(scope) ?? report.time).toISOString(),
      now: report.time,
      changes,
      coverage,
      snoozes,
      listed: listed.get(scope),
      entry,
      hash: listed.has(scope) ? hashJson([shown, entry.waits && changesHash]) : undefined,
    };
  });
}

function kindOf({ followed, gaps, seenThrough, watched }: ScopeMemory): IndexEntry["kind"] {
  if (followed.length + gaps.length > 0) return seenThrough ? "indirect" : "open";
  return watched && "quiet";
}

function openIn({ followed }: ScopeMemory): IndexEntry["open"] {
  const open = followed.flatMap(({ tracked: { concern, since, changes }, terms }) =>
    terms ? [] : { id: concern.id, firstSeen: since, actor: changes.at(-1)?.actor },
  );
  return open.length > 0 ? open : undefined;
}

/** What the index needs of a recorded scope. A run holds this for every scope, and the whole memory only of a few. */
type Outcome = Pick<ScopeMemory, "watched" | "adopted"> & Pick<IndexEntry, "kind" | "open" | "waits" | "recorded">;

async function recordScope(state: StateStore, read: PlannedRead): Promise<Outcome> {
  const { memory, isSettled } = await recordScopeReport(state, read);
  return {
    watched: memory.watched,
    adopted: memory.adopted,
    kind: kindOf(memory),
    open: openIn(memory),
    waits: memory.waiting.some(({ event }) => msBetween(event.time, read.time) < LATE_ACTOR_MS) || undefined,
    recorded: isSettled ? read.hash : undefined,
  };
}

function withOutcome(
  entry: IndexEntry,
  read: PlannedRead,
  outcome: Outcome | undefined,
  round = read.time,
): IndexEntry {
  const isLatest = !isOutdated(read, entry.readAt);
  const scanned = isLatest && read.listed ? withScan(entry, read.time, round) : entry;
  if (!outcome) return entry.readAt ? scanned : entry;
  const { watched, ...fields } = outcome;
  const { scope, expiredTo } = entry;
  const next = { ...(watched ? scanned : { scope, expiredTo }), ...fields };
  return isLatest ? next : { ...next, open: entry.open, recorded: undefined };
}

function changeEntries(index: HistoryIndex, change: (entry: IndexEntry) => IndexEntry): HistoryIndex {
  return { ...index, scopes: index.scopes.map(change) };
}

/** Should this run crash, the next must open these scopes' documents, whatever its report says. */
async function unsettle(state: StateStore, due: readonly PlannedRead[]): Promise<void> {
  if (due.every(({ entry }) => entry.recorded === undefined && entry.kind)) return;
  const scopes = new Set(due.map(({ scope }) => scope));
  await updateDocument(state, HISTORY_INDEX, (stored) =>
    changeEntries(withScopes(stored, [...scopes]), (entry) =>
      scopes.has(entry.scope) ? { ...entry, recorded: undefined, kind: entry.kind ?? "indirect" } : entry,
    ),
  );
}

/** Saved replies may be far older than the clock, so age is counted from the newest read. */
function retentionStart({ report, days }: RecordRequest, index: HistoryIndex, reads: readonly PlannedRead[]): string {
  const newest = reads
    .flatMap(({ listed, time }) => (listed ? time : []))
    .sort()
    .at(-1);
  if (!newest) return "";
  return firstMonthKept(
    msBetween(newest, report.time) > 0 ? newest : report.time,
    days ?? index.days ?? DEFAULT_HISTORY_DAYS,
  );
}

async function expireSome(
  state: StateStore,
  index: HistoryIndex,
  keptFrom: string,
  tryStore: StoreRunner,
): Promise<Set<string>> {
  const behind = index.scopes.filter(({ expiredTo = "" }) => expiredTo < keptFrom).slice(0, EXPIRED_PER_RUN);
  const expire = ({ scope }: IndexEntry): Promise<string> => expireScope(state, scope, keptFrom).then(() => scope);
  return new Set(present(await Promise.all(behind.map((entry) => tryStore(() => expire(entry))))));
}

async function recordScopes(request: RecordRequest, tryStore: StoreRunner): Promise<void> {
  const { state, round } = request;
  const [index, snoozes] = await Promise.all([readDocument(state, HISTORY_INDEX), snoozesInForce(request)]);
  const reads = planReads(request, index, snoozes);
  const due = reads.filter((read) => !read.hash || read.hash !== read.entry.recorded || pausedSince(read));
  await unsettle(state, due);
  const recorded = await Promise.all(due.map((read) => tryStore(() => recordScope(state, read))));
  const outcomes = new Map(due.map(({ scope }, position) => [scope, recorded[position]]));
  const done = new Map(reads.map((read) => [read.scope, read]));
  for (const [scope, outcome] of outcomes) if (!outcome) done.delete(scope);

  const keptFrom = retentionStart(request, index, reads);
  const expired = await expireSome(state, index, keptFrom, tryStore);
  await updateDocument(state, HISTORY_INDEX, (stored) =>
    changeEntries({ ...stored, days: request.days ?? stored.days }, (entry) => {
      const read = done.get(entry.scope);
      const next = read ? withOutcome(entry, read, outcomes.get(entry.scope), round) : entry;
      // A scope that is new in the index has nothing to expire.
      const isNew = read !== undefined && !read.entry.adopted && entry.expiredTo === undefined;
      return isNew || expired.has(entry.scope) ? { ...next, expiredTo: keptFrom } : next;
    }),
  );
}

/** Gives the errors of what could not be recorded. The next report makes up for it. */
export async function recordReport(request: RecordRequest): Promise<Error[]> {
  const failures: Error[] = [];
  await collectingFailures(failures)(() => recordScopes(request, collectingFailures(failures)));
  return failures;
}

/** The report with `firstSeen` and `actor` on the findings that have been recorded. */
export async function markFirstSeen(state: StateStore, report: Report): Promise<Report> {
  const { scopes } = await readDocument(state, HISTORY_INDEX);
  const known = byId(scopes.flatMap(({ open = [] }) => open));
  return { ...report, findings: report.findings.map((finding) => ({ ...finding, ...known.get(finding.id) })) };
}

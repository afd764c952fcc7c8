// Follows a scope's findings, and the traffic that exceptions accept, from one report to the next. The alerts' own
// tracking decides what a read proves, so the history and the alerts agree on when something has ended.
import * as z from "zod";
import type { Alert, ChangeEvent } from "../alerts/alert.ts";
import type { ScopeObservation } from "../alerts/observation.ts";
import { type TrackedAlert, trackedSchema } from "../alerts/records.ts";
import { conclusiveIn, followAlerts } from "../alerts/track.ts";
import { CHECK_TRAITS, UNLISTED, UNREADABLE } from "../model/check-traits.ts";
import { hasExtraTraffic } from "../report/parse-traffic.ts";
import { time } from "../util/schemas.ts";
import { type AcceptanceEvent, type EventDraft, type FindingEvent, termsSchema } from "./event.ts";
import type { Advance, NewEvent } from "./outbox.ts";

export type Terms = z.output<typeof termsSchema>;

export const followedSchema = z.object({
  tracked: trackedSchema,
  /** What its last event said. Left out, it has had none, as a failed read could explain it. */
  recorded: trackedSchema.shape.concern
    .pick({ severity: true, reach: true, traffic: true })
    .extend({ time })
    .optional(),
  /** Set where it is accepted traffic, and no finding. */
  terms: termsSchema.optional(),
  snooze: termsSchema.optional(),
});

export type Followed = z.output<typeof followedSchema>;

export interface FindingsRead {
  readonly observation: ScopeObservation;
  readonly changes: readonly ChangeEvent[];
  readonly isFirst: boolean;
  /** The terms of the observation's alerts that stand for accepted traffic, and of the snoozes in force, by id. */
  readonly accepted: ReadonlyMap<string, Terms>;
  /** Left out where the snoozes could not be read. */
  readonly snoozes: ReadonlyMap<string, Terms> | undefined;
}

/** An unread scope is a gap, and no finding. */
export function isFinding({ check }: Alert): boolean {
  return check !== UNREADABLE && check !== UNLISTED;
}

/** Drops what only a message needs, and what would differ in every scan. */
export function trimmed(tracked: TrackedAlert): TrackedAlert {
  const concern = {
    ...tracked.concern,
    notes: [],
    phrases: [],
    remedy: "",
    commands: undefined,
    declaredAt: undefined,
  };
  return {
    ...tracked,
    concern,
    seen: tracked.since,
    confirmed: true,
    eased: false,
    relapses: [],
    told: {},
    unsent: undefined,
  };
}

function about(
  { scope, resource, check, direction, traffic }: Alert,
  time: string,
): Pick<FindingEvent, "time" | "scope" | "resource" | "check" | "direction" | "traffic"> {
  const { kind, id, name, region } = resource;
  return { time, scope, resource: { kind, id, name, region }, check, direction, traffic };
}

function findingDraft(kind: FindingEvent["kind"], tracked: TrackedAlert, time: string): EventDraft<FindingEvent> {
  const { concern, since, initial } = tracked;
  const { id, severity, reach, summary } = concern;
  return {
    kind,
    ...about(concern, time),
    finding: id,
    severity,
    reach,
    summary,
    firstSeen: since,
    initial: initial || undefined,
  };
}

function acceptanceEvent(kind: AcceptanceEvent["kind"], concern: Alert, terms: Terms, time: string): NewEvent {
  const acceptance = terms.via === "snooze" ? `snooze-${concern.id}` : concern.id;
  return { draft: { kind, ...about(concern, time), acceptance, ...terms } };
}

function opening({ tracked, terms }: Followed): NewEvent {
  const { concern, since, changes, initial } = tracked;
  if (terms) return acceptanceEvent("acceptance-started", concern, terms, since);
  const draft = findingDraft("finding-opened", tracked, since);
  if (changes.length > 0) return { draft: { ...draft, actor: changes.at(-1)?.actor, calls: changes } };
  return { draft, after: initial ? undefined : "" };
}

function ending(
  { tracked, terms, snooze, recorded }: Followed,
  ended: TrackedAlert["ended"],
  time: string,
): NewEvent[] {
  if (!recorded) return [];
  if (terms) return [acceptanceEvent("acceptance-ended", tracked.concern, terms, time)];
  const draft = { ...findingDraft("finding-closed", tracked, time), ...ended };
  return [
    ...(snooze ? [acceptanceEvent("acceptance-ended", tracked.concern, snooze, time)] : []),
    { draft, after: ended?.how === "resolved" ? recorded.time : undefined },
  ];
}

function withRecord(followed: Followed, time: string): Followed {
  const { severity, reach, traffic } = followed.tracked.concern;
  return { ...followed, recorded: { severity, reach, traffic, time } };
}

/** A read that missed something can show that there is more, and not that there is less. */
function hasChanged(
  { severity, reach, traffic }: Alert,
  last: NonNullable<Followed["recorded"]>,
  isConclusive: boolean,
): boolean {
  if (hasExtraTraffic(traffic, last.traffic)) return true;
  return isConclusive && (severity !== last.severity || reach !== last.reach || hasExtraTraffic(last.traffic, traffic));
}

function isSameTerms(a: Terms | undefined, b: Terms | undefined): boolean {
  return a?.reason === b?.reason && a?.until === b?.until && a?.by === b?.by;
}

function snoozeEvents({ tracked, snooze }: Followed, earlier: Terms | undefined, time: string): NewEvent[] {
  if (isSameTerms(snooze, earlier)) return [];
  const kind = earlier ? "acceptance-changed" : "acceptance-started";
  if (snooze) return [acceptanceEvent(kind, tracked.concern, snooze, time)];
  return earlier ? [acceptanceEvent("acceptance-ended", tracked.concern, earlier, time)] : [];
}

/** An exposure's rule is there whatever was missed of its path. */
function mayBeArtefact(alert: Alert, { observation, isFirst }: FindingsRead): boolean {
  const lacksOnlyPath = CHECK_TRAITS[alert.check].fault === "exposed" && alert.reach === "unknown";
  return !isFirst && !lacksOnlyPath && observation.mayBeReadArtefact(alert);
}

function step(
  tracked: TrackedAlert,
  earlier: Followed | undefined,
  isConclusive: boolean,
  read: FindingsRead,
): Advance<Followed> {
  const { time } = read.observation;
  const { concern } = tracked;
  const found = read.accepted.get(concern.id);
  const terms = found ? { ...found, finding: earlier?.terms?.finding ?? found.finding } : earlier?.terms;
  const last = earlier?.recorded;
  if (!last && mayBeArtefact(concern, read)) return { next: { tracked: trimmed(tracked), terms }, events: [] };

  const now: Followed = {
    tracked: trimmed(tracked),
    recorded: last,
    terms,
    snooze: read.snoozes ? read.snoozes.get(concern.id) : earlier?.snooze,
  };
  const snoozing = snoozeEvents(now, earlier?.snooze, time);
  if (!last) return { next: withRecord(now, time), events: [opening(now), ...snoozing] };
  if (!hasChanged(concern, last, isConclusive) && isSameTerms(terms, earlier.terms))
    return { next: now, events: snoozing };
  const change = terms
    ? acceptanceEvent("acceptance-changed", concern, terms, time)
    : { draft: findingDraft("finding-changed", tracked, time), after: last.time };
  return { next: withRecord(now, time), events: [change, ...snoozing] };
}

export interface FindingsAdvance extends Advance<Followed[]> {
  /** Whether this read settled everything, so that another like it would add nothing. */
  readonly isSettled: boolean;
}

export function advanceFindings(followed: readonly Followed[], read: FindingsRead): FindingsAdvance {
  const { observation, changes, isFirst } = read;
  const known = new Map(followed.map((each) => [each.tracked.concern.id, each]));
  const isConclusive = conclusiveIn(observation);
  const record = { time: isFirst ? undefined : observation.time, tracked: followed.map(({ tracked }) => tracked) };
  const tracked = followAlerts(record, observation, changes);
  const ids = new Set(tracked.map(({ concern }) => concern.id));
  // A finding that has joined others under their root cause goes on under that one's id.
  const joined = followed.filter((each) => !ids.has(each.tracked.concern.id));

  const next: Followed[] = [];
  const events = joined.flatMap((each) => ending(each, undefined, observation.time));
  let isSettled = true;
  for (const each of tracked) {
    const earlier = known.get(each.concern.id);
    if (each.ended) {
      if (earlier) events.push(...ending(earlier, each.ended, observation.time));
      continue;
    }
    const isProof = !earlier || isConclusive(earlier.tracked);
    const stepped = step(each, earlier, isProof, read);
    isSettled &&= isProof && stepped.next.recorded !== undefined;
    next.push(stepped.next);
    events.push(...stepped.events);
  }
  return { next, events, isSettled };
}

/** Takes over what the alerts knew before the history was kept: when each finding was first seen, and who opened it. */
export function takeOverAlerts(tracked: readonly TrackedAlert[]): Advance<Followed[]> {
  const open = tracked.filter(({ concern, ended, confirmed }) => !ended && confirmed && isFinding(concern));
  const next = open.map((each) => withRecord({ tracked: trimmed(each) }, each.since));
  return { next, events: next.map(opening) };
}

// Brings a scope's record up to date with a scan. What is then worth saying is for lifecycle.ts to decide.

import type { NotifySettings } from "../baseline/model/notify.ts";
import { UNLISTED } from "../model/check-traits.ts";
import { atLeast } from "../model/severity.ts";
import { goesBeyond, packetsOf } from "../report/parts.ts";
import { byId, groupBy } from "../util/collections.ts";
import { daysAfter } from "../util/time.ts";
import type { Change, Concern } from "./concern.ts";
import { changesTo, unlistedScope } from "./concern.ts";
import { isStandIn, type Sight } from "./coverage.ts";
import { isOpen, type ScopeRecord, type Told, type Tracked } from "./records.ts";
import { targetsFor } from "./routing.ts";

const RELAPSES_OF_A_FLAP = 2;
const DAYS_REMEMBERED = 30;

/** It has come back twice within a day. Until that is no longer so, its easing is not news, and so neither is its return. */
export function isFlapping({ relapses }: Pick<Tracked, "relapses">, now: string): boolean {
  return relapses.filter((time) => daysAfter(time, 1) > now).length >= RELAPSES_OF_A_FLAP;
}

interface Scan {
  readonly sight: Sight;
  readonly changes: readonly Change[];
  readonly isFirst: boolean;
  /** What is unresolved or unread around a concern. Any of it could be why the concern is not shown. */
  readonly doubtsAbout: (concern: Concern) => string[];
}

function exceeds(a: Pick<Told, "severity" | "traffic">, b: Pick<Told, "severity" | "traffic">): boolean {
  return !atLeast(b.severity, a.severity) || goesBeyond(a.traffic, b.traffic);
}

function isSure({ concern, doubts }: Tracked, { sight, doubtsAbout }: Scan): boolean {
  return sight.vouchesFor(concern) && doubtsAbout(concern).every((id) => doubts.includes(id));
}

function relapsesAfterRise(earlier: Tracked | undefined, time: string): string[] {
  if (!earlier) return [];
  return earlier.eased ? [...earlier.relapses, time].slice(-RELAPSES_OF_A_FLAP) : earlier.relapses;
}

function appear(concern: Concern, earlier: Tracked | undefined, scan: Scan): Tracked {
  const { sight, changes, isFirst, doubtsAbout } = scan;
  const wasHeard = earlier !== undefined && Object.keys(earlier.told).length > 0;
  return {
    concern,
    since: sight.time,
    seen: sight.time,
    initial: isFirst,
    // A stand-in is first seen when it first fails, which is not yet a scope that stays unreadable.
    confirmed: !sight.couldBeMirage(concern) || (isFirst && !isStandIn(concern.scope)),
    doubts: doubtsAbout(concern),
    eased: false,
    relapses: wasHeard ? relapsesAfterRise(earlier, sight.time) : [],
    changes: changesTo(concern, changes),
    told: earlier?.told ?? {},
    unsent: earlier?.unsent,
  };
}

/** After a failed read, a grade can be lower for what was missed, or higher because reach is unknown. */
function regraded(concern: Concern, last: Concern, sight: Sight): Concern {
  const isGuess = sight.couldBeMirage(concern) && !goesBeyond(concern.traffic, last.traffic);
  return isGuess || atLeast(last.severity, concern.severity) ? { ...concern, severity: last.severity } : concern;
}

/** Forgets the worst that a destination has heard, so that growing back to it is news again. */
function lowered(told: Told, { severity, traffic }: Concern): Told {
  return {
    ...told,
    severity: atLeast(severity, told.severity) ? told.severity : severity,
    traffic: goesBeyond(traffic, told.traffic) ? told.traffic : traffic,
  };
}

/** An event can arrive after the scan that saw its effect. A call made after that scan was not the cause. */
function withLateChanges(
  { concern, since, initial, changes: known }: Tracked,
  changes: readonly Change[],
): Tracked["changes"] {
  if (known.length > 0 || initial) return known;
  return changesTo(
    concern,
    changes.filter(({ time }) => Date.parse(time) <= Date.parse(since)),
  );
}

function persist(shown: Concern, tracked: Tracked, scan: Scan): Tracked {
  const { sight, changes, doubtsAbout } = scan;
  const sure = isSure(tracked, scan);
  const concern = sure ? shown : regraded(shown, tracked.concern, sight);
  const rose = exceeds(concern, tracked.concern);
  const relapses = rose ? relapsesAfterRise(tracked, sight.time) : tracked.relapses;
  const settled = sure && !isFlapping({ relapses }, sight.time);
  return {
    ...tracked,
    concern,
    seen: sight.time,
    confirmed: tracked.confirmed || sight.time > tracked.since,
    doubts: doubtsAbout(concern).filter((id) => tracked.doubts.includes(id)),
    eased: (sure && exceeds(tracked.concern, concern)) || (tracked.eased && !rose),
    relapses,
    changes: rose ? changesTo(concern, changes) : withLateChanges(tracked, changes),
    told: settled
      ? Object.fromEntries(Object.entries(tracked.told).map(([target, told]) => [target, lowered(told, concern)]))
      : tracked.told,
  };
}

function endOf(concern: Concern, sight: Sight): Tracked["ended"] {
  if (sight.isSwitchedOff(concern)) return { how: "accepted", reason: "the baseline switches this check off" };
  const { check, resource, direction, traffic } = concern;
  const exception = sight.accepted.find(
    (each) =>
      each.check === check &&
      each.resource.id === resource.id &&
      each.direction === direction &&
      (traffic.length === 0 || packetsOf(each.traffic).overlaps(packetsOf(traffic))),
  );
  return exception ? { how: "accepted", reason: exception.reason } : { how: "resolved" };
}

function vanish(tracked: Tracked, scan: Scan): Tracked {
  const { sight, changes } = scan;
  if (tracked.ended) return tracked;
  if (sight.retired) return { ...tracked, ended: { how: "retired" }, changes: [] };
  if (!isSure(tracked, scan)) return tracked;
  return {
    ...tracked,
    ended: endOf(tracked.concern, sight),
    eased: true,
    changes: changesTo(tracked.concern, changes),
  };
}

/** There is no end to wait for, as the scope may be gone for good, so it is over as soon as it is told. */
function departure(scan: Scan, settings: NotifySettings): Tracked {
  const concern = unlistedScope(scan.sight.scope);
  const unsent = { concern, targets: targetsFor(concern, settings) };
  return { ...appear(concern, undefined, scan), ended: { how: "retired" }, unsent };
}

/** One that is over is kept a while, so that its return is known for one. */
function isWorthKeeping(tracked: Tracked, settings: NotifySettings, now: string): boolean {
  if (tracked.unsent) return true;
  if (!tracked.ended && targetsFor(tracked.concern, settings).length > 0) return true;
  return Object.values(tracked.told).some(({ open, at }) => open || daysAfter(at, DAYS_REMEMBERED) > now);
}

/** Applying one sight twice gives the same as applying it once. */
export function track(
  record: ScopeRecord,
  sight: Sight,
  changes: readonly Change[],
  settings: NotifySettings,
): ScopeRecord {
  const sideOf = ({ resource, direction }: Concern): string => `${resource.id} ${direction}`;
  const isDoubt = ({ check }: Concern): boolean => check === "reference-unresolved";
  const doubts = groupBy(sight.concerns.filter(isDoubt), sideOf);
  const scan: Scan = {
    sight,
    changes,
    isFirst: record.time === undefined,
    doubtsAbout: (concern) => [
      ...(isDoubt(concern) ? [] : (doubts.get(sideOf(concern)) ?? []).map(({ id }) => id)),
      ...sight.blindSpotsOf(concern),
    ],
  };
  const known = new Map(record.tracked.map((each) => [each.concern.id, each]));
  const shown = byId(sight.concerns);
  const watched = sight.listing === "watched" || (sight.retired ? undefined : record.watched);
  const hasDeparted = record.watched && !watched && sight.listing !== "excluded";
  const isSuperseded = ({ id, check }: Concern): boolean => shown.has(id) || (check === UNLISTED && watched === true);
  const tracked = [
    ...[...shown.values()].map((concern) => {
      const earlier = known.get(concern.id);
      return earlier && !earlier.ended ? persist(concern, earlier, scan) : appear(concern, earlier, scan);
    }),
    ...record.tracked.filter(({ concern }) => !isSuperseded(concern)).map((each) => vanish(each, scan)),
    ...(hasDeparted ? [departure(scan, settings)] : []),
  ].filter((each) => isWorthKeeping(each, settings, sight.time));
  // The record of a quiet scope is written once, and not on every scan.
  const isQuiet = ![...record.tracked, ...tracked].some(isOpen);
  if (isQuiet && (record.time !== undefined || sight.retired)) return { ...record, watched, tracked };
  return { ...record, time: sight.time, seenThrough: sight.seenThrough, watched, tracked };
}

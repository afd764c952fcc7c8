// Updates a scope's record from a scan. lifecycle.ts then decides what to announce.

import type { NotifySettings } from "../baseline/model/notify.ts";
import { mergeAccounts } from "../model/account.ts";
import { CHECK_TRAITS, UNLISTED } from "../model/check-traits.ts";
import { isPlaceholder } from "../model/cloud.ts";
import { atLeast } from "../model/severity.ts";
import { hasExtraTraffic, parseTraffic } from "../report/parse-traffic.ts";
import { byId, groupBy, present } from "../util/collections.ts";
import { daysAfter, msBetween } from "../util/time.ts";
import { type Alert, type ChangeEvent, findRelatedChanges, idsOf, unlistedScopeAlert } from "./alert.ts";
import type { ScopeObservation } from "./observation.ts";
import { isOpen, type NotificationLogEntry, type ScopeRecord, type TrackedAlert } from "./records.ts";
import { routeAlert } from "./routing.ts";

const RELAPSES_TO_FLAP = 2;
const DAYS_REMEMBERED = 30;

/** An alert flaps once it has returned twice in a day. While it flaps, neither its end nor its return is announced. */
export function isFlapping({ relapses }: Pick<TrackedAlert, "relapses">, now: string): boolean {
  return relapses.filter((time) => daysAfter(time, 1) > now).length >= RELAPSES_TO_FLAP;
}

interface Scan extends ScopeObservation {
  readonly changes: readonly ChangeEvent[];
  readonly isFirst: boolean;
  /** The unresolved references and unread inputs around an alert. Any of them could explain its absence. */
  readonly uncertainties: (alert: Alert) => string[];
}

function exceeds(a: Alert, b: Alert): boolean {
  return !atLeast(b.severity, a.severity) || hasExtraTraffic(a.traffic, b.traffic);
}

function isConclusive({ concern: alert, doubts }: TrackedAlert, scan: Scan): boolean {
  return scan.canResolve(alert) && scan.uncertainties(alert).every((id) => doubts.includes(id));
}

function addRelapse(earlier: TrackedAlert | undefined, time: string): string[] {
  if (!earlier) return [];
  return earlier.eased ? [...earlier.relapses, time].slice(-RELAPSES_TO_FLAP) : earlier.relapses;
}

function trackNew(alert: Alert, earlier: TrackedAlert | undefined, scan: Scan): TrackedAlert {
  const wasAnnounced = earlier !== undefined && Object.keys(earlier.told).length > 0;
  return {
    concern: alert,
    since: scan.time,
    seen: scan.time,
    initial: scan.isFirst,
    // A placeholder first appears when it first fails, which does not yet mean that it stays unreadable.
    confirmed: !scan.mayBeReadArtefact(alert) || (scan.isFirst && !isPlaceholder(alert.scope)),
    doubts: scan.uncertainties(alert),
    eased: false,
    relapses: wasAnnounced ? addRelapse(earlier, scan.time) : [],
    changes: findRelatedChanges(alert, scan.changes),
    told: earlier?.told ?? {},
    unsent: earlier?.unsent,
  };
}

/** After a failed read, a severity can be too low for what was missed, or too high because reach is unknown. */
function stabiliseSeverity(alert: Alert, last: Alert, scan: Scan): Alert {
  const isGuess = scan.mayBeReadArtefact(alert) && !hasExtraTraffic(alert.traffic, last.traffic);
  return isGuess || atLeast(last.severity, alert.severity) ? { ...alert, severity: last.severity } : alert;
}

/** Lowers a log entry to the alert's current level, so that growing back is announced again. */
function lowerLogEntry(told: NotificationLogEntry, { severity, traffic }: Alert): NotificationLogEntry {
  return {
    ...told,
    severity: atLeast(severity, told.severity) ? told.severity : severity,
    traffic: hasExtraTraffic(traffic, told.traffic) ? told.traffic : traffic,
  };
}

/** An event can arrive after the scan that saw its effect. A call made after that scan was not the cause. */
function withLateChanges(tracked: TrackedAlert, scan: Scan): TrackedAlert["changes"] {
  if (tracked.changes.length > 0 || tracked.initial) return tracked.changes;
  const earlier = scan.changes.filter(({ time }) => msBetween(time, tracked.since) >= 0);
  return findRelatedChanges(tracked.concern, earlier);
}

function trackOngoing(shown: Alert, tracked: TrackedAlert, scan: Scan): TrackedAlert {
  const conclusive = isConclusive(tracked, scan);
  const { restsOn } = tracked.concern;
  const alert = conclusive ? shown : { ...stabiliseSeverity(shown, tracked.concern, scan), restsOn };
  // An alert that shows in full without a permission does not rest on it.
  const doubts = [...tracked.doubts, ...(conclusive ? scan.listMissingPermissions(alert) : [])];
  const worsened = exceeds(alert, tracked.concern);
  const relapses = worsened ? addRelapse(tracked, scan.time) : tracked.relapses;
  const settled = conclusive && !isFlapping({ relapses }, scan.time);
  return {
    ...tracked,
    // An open alert stays where it was routed while its units cannot be read.
    concern: { ...alert, account: mergeAccounts(tracked.concern.account, alert.account) },
    seen: scan.time,
    confirmed: tracked.confirmed || scan.time > tracked.since,
    doubts: scan.uncertainties(alert).filter((id) => doubts.includes(id)),
    eased: (conclusive && exceeds(tracked.concern, alert)) || (tracked.eased && !worsened),
    relapses,
    changes: worsened ? findRelatedChanges(alert, scan.changes) : withLateChanges(tracked, scan),
    told: settled
      ? Object.fromEntries(Object.entries(tracked.told).map(([target, told]) => [target, lowerLogEntry(told, alert)]))
      : tracked.told,
  };
}

function classifyEnd(alert: Alert, scan: Scan): TrackedAlert["ended"] {
  if (scan.isSwitchedOff(alert)) return { how: "accepted", reason: "the baseline switches this check off" };
  const { check, resource, direction, traffic } = alert;
  const exception = scan.accepted.find(
    (each) =>
      each.check === check &&
      each.resource.id === resource.id &&
      each.direction === direction &&
      (traffic.length === 0 || parseTraffic(each.traffic).overlaps(parseTraffic(traffic))),
  );
  return exception ? { how: "accepted", reason: exception.reason } : { how: "resolved" };
}

function trackAbsent(tracked: TrackedAlert, scan: Scan): TrackedAlert {
  if (tracked.ended) return tracked;
  if (scan.retired) return { ...tracked, ended: { how: "retired" }, changes: [] };
  if (!isConclusive(tracked, scan)) return tracked;
  const changes = findRelatedChanges(tracked.concern, scan.changes);
  return { ...tracked, ended: classifyEnd(tracked.concern, scan), eased: true, changes };
}

/** The scope may be gone for good, so this alert has no end to wait for and closes as soon as it is sent. */
function trackUnlistedScope(scan: Scan, settings: NotifySettings): TrackedAlert {
  const alert = unlistedScopeAlert(scan.scope, scan.account);
  const unsent = { concern: alert, targets: routeAlert(alert, settings) };
  return { ...trackNew(alert, undefined, scan), ended: { how: "retired" }, unsent };
}

/** An ended alert is kept a while, so that its return is recognised. */
function isWorthKeeping(tracked: TrackedAlert, settings: NotifySettings, now: string): boolean {
  if (tracked.unsent) return true;
  if (!tracked.ended && routeAlert(tracked.concern, settings).length > 0) return true;
  return Object.values(tracked.told).some(({ open, at }) => open || daysAfter(at, DAYS_REMEMBERED) > now);
}

/** Earlier releases tracked an alert for each thing that a root cause touches. What was told of any of them stands. */
function joinEarlier(alert: Alert, known: ReadonlyMap<string, TrackedAlert>): TrackedAlert | undefined {
  const open = present(idsOf(alert).map((id) => known.get(id))).filter(({ ended }) => !ended);
  const told = Object.fromEntries(open.toReversed().flatMap((each) => Object.entries(each.told)));
  return open[0] && { ...open[0], told };
}

function toScan(observation: ScopeObservation, changes: readonly ChangeEvent[], isFirst: boolean): Scan {
  const isUnresolved = ({ check }: Alert): boolean => CHECK_TRAITS[check].fault === "unresolved";
  const touched = observation.alerts
    .filter(isUnresolved)
    .flatMap(
      ({ id, resource, direction, touches }): { id: string; resource: string; direction?: string }[] =>
        touches ?? [{ id, resource: resource.id, direction }],
    );
  const unresolved = groupBy(touched, ({ resource, direction }) => `${resource} ${direction}`);
  return {
    ...observation,
    changes,
    isFirst,
    uncertainties: (alert) => [
      ...(isUnresolved(alert)
        ? []
        : (unresolved.get(`${alert.resource.id} ${alert.direction}`) ?? []).map(({ id }) => id)),
      ...observation.listBlindSpots(alert),
      ...observation.listMissingPermissions(alert),
    ],
  };
}

/** Tells whether an observation read all that a tracked alert rests on. */
export function conclusiveIn(observation: ScopeObservation): (tracked: TrackedAlert) => boolean {
  const scan = toScan(observation, [], false);
  return (tracked) => isConclusive(tracked, scan);
}

/** What an observation makes of each alert: new, ongoing, ended, or as it was. */
export function followAlerts(
  record: ScopeRecord,
  observation: ScopeObservation,
  changes: readonly ChangeEvent[],
): TrackedAlert[] {
  const scan = toScan(observation, changes, record.time === undefined);
  const known = new Map(record.tracked.map((each) => [each.concern.id, each]));
  const shown = byId(observation.alerts);
  const shownIds = new Set(observation.alerts.flatMap(idsOf));
  return [
    ...[...shown.values()].map((alert) => {
      const earlier = known.get(alert.id) ?? joinEarlier(alert, known);
      return earlier && !earlier.ended ? trackOngoing(alert, earlier, scan) : trackNew(alert, earlier, scan);
    }),
    ...record.tracked.filter(({ concern: alert }) => !shownIds.has(alert.id)).map((each) => trackAbsent(each, scan)),
  ];
}

/** Idempotent: applying one observation twice is the same as applying it once. */
export function trackAlerts(
  record: ScopeRecord,
  observation: ScopeObservation,
  changes: readonly ChangeEvent[],
  settings: NotifySettings,
): ScopeRecord {
  const watched = observation.listing === "watched" || (observation.retired ? undefined : record.watched);
  const isUnlisted = record.watched && !watched && observation.listing !== "excluded";
  const tracked = [
    ...followAlerts(record, observation, changes).filter(({ concern }) => !(concern.check === UNLISTED && watched)),
    ...(isUnlisted ? [trackUnlistedScope(toScan(observation, changes, record.time === undefined), settings)] : []),
  ].filter((each) => isWorthKeeping(each, settings, observation.time));
  // The record of a quiet scope is written once, and not on every scan.
  const isQuiet = ![...record.tracked, ...tracked].some(isOpen);
  const next = { ...record, account: observation.account, watched, tracked };
  if (isQuiet && (record.time !== undefined || observation.retired)) return next;
  return { ...next, time: observation.time, seenThrough: observation.seenThrough };
}

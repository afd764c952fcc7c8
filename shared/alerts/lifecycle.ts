// Decides which notifications each destination is due, from the stored record alone.
import type { NotifySettings, Target } from "../baseline/model/notify.ts";
import { UNLISTED } from "../model/check-traits.ts";
import { atLeast, worst } from "../model/severity.ts";
import { hasExtraTraffic } from "../report/parse-traffic.ts";
import { groupBy, unique } from "../util/collections.ts";
import type { Alert } from "./alert.ts";

import type { NotificationLogEntry, ScopeRecord, Snooze, Thread, TrackedAlert } from "./records.ts";
import { allTargets, holdMsFor, routeAlert } from "./routing.ts";
import { isFlapping } from "./track.ts";

const CLOSING_REASONS = ["resolved", "accepted", "retired", "downgraded", "rerouted", "missed", "unlisted"] as const;

export type NotifyReason =
  "new" | "returned" | "expired" | "worse" | "wider" | "reminder" | (typeof CLOSING_REASONS)[number];

export interface Notification {
  readonly target: Target;
  readonly reason: NotifyReason;
  readonly tracked: TrackedAlert;
  readonly flapping: boolean;
  /** The Slack thread to reply in. */
  readonly thread: Thread | undefined;
}

export interface NotifyContext {
  readonly settings: NotifySettings;
  readonly snoozes: readonly Snooze[];
  readonly now: string;
}

export function isClosing({ reason }: Pick<Notification, "reason">): boolean {
  return CLOSING_REASONS.some((closing) => closing === reason);
}

function msBetween(from: string, to: string): number {
  return Date.parse(to) - Date.parse(from);
}

function closingReason(
  tracked: TrackedAlert,
  target: Target,
  told: NotificationLogEntry,
  { settings, now }: NotifyContext,
): NotifyReason | undefined {
  const { ended, concern: alert } = tracked;
  // Accepting and retiring are deliberate, so they cannot flap.
  if (ended?.how === "accepted" || ended?.how === "retired") return ended.how;
  // While an alert flaps, wrongly saying "open" is safer than wrongly saying "resolved".
  if (isFlapping(tracked, now)) return undefined;
  if (ended) return "resolved";
  const wouldRoute = [told.severity, "critical" as const].some((severity) =>
    routeAlert({ ...alert, severity }, settings).includes(target),
  );
  return wouldRoute && alert.severity !== "critical" && tracked.eased ? "downgraded" : "rerouted";
}

function openingReason(
  tracked: TrackedAlert,
  told: NotificationLogEntry | undefined,
  { settings, snoozes, now }: NotifyContext,
): NotifyReason | undefined {
  const { concern: alert, since, seen, confirmed } = tracked;
  const snooze = snoozes.find(({ id }) => id === alert.id);
  if (!confirmed || (snooze && snooze.until > now)) return undefined;
  const hasExpired = Boolean(alert.exceptionExpired) && !told?.exceptionExpired;
  if (!told?.open) {
    // A hold counts only the time for which scans have shown the alert.
    if (msBetween(since, seen) < holdMsFor(alert, settings)) return undefined;
    if (hasExpired) return "expired";
    return told ? "returned" : "new";
  }
  if (hasExpired) return "expired";
  if (!atLeast(told.severity, alert.severity)) return "worse";
  if (hasExtraTraffic(alert.traffic, told.traffic)) return "wider";
  const snoozeEnded = snooze !== undefined && told.at < snooze.until;
  return snoozeEnded || msBetween(told.at, now) >= (settings.remindMs ?? Infinity) ? "reminder" : undefined;
}

export function dueNotifications(record: ScopeRecord, context: NotifyContext): Notification[] {
  const { settings, now } = context;
  return record.tracked.flatMap((tracked) => {
    const wanted = tracked.ended ? [] : routeAlert(tracked.concern, settings);
    const flapping = isFlapping(tracked, now);
    const { unsent } = tracked;
    return unique([...wanted, ...Object.keys(tracked.told), ...(unsent?.targets ?? [])]).flatMap(
      (target): Notification[] => {
        const told = tracked.told[target];
        if (unsent?.targets.includes(target) && !wanted.includes(target)) {
          const reason = unsent.concern.check === UNLISTED ? "unlisted" : "missed";
          return [{ target, reason, tracked: { ...tracked, concern: unsent.concern }, flapping, thread: undefined }];
        }
        // Only destinations that were told of an alert are told of its end.
        const reason = wanted.includes(target)
          ? openingReason(tracked, told, context)
          : told?.open && closingReason(tracked, target, told, context);
        return reason ? [{ target, reason, tracked, flapping, thread: told?.open ? told.thread : undefined }] : [];
      },
    );
  });
}

function withUnsent(tracked: TrackedAlert, alert: Alert | undefined, targets: readonly Target[]): TrackedAlert {
  return { ...tracked, unsent: alert && targets.length > 0 ? { concern: alert, targets } : undefined };
}

function filterUnsent(tracked: TrackedAlert, test: (target: Target) => boolean): TrackedAlert {
  return withUnsent(tracked, tracked.unsent?.concern, tracked.unsent?.targets.filter(test) ?? []);
}

export function dropRemovedTargets(record: ScopeRecord, settings: NotifySettings): ScopeRecord {
  const targets = allTargets(settings);
  const kept = (told: TrackedAlert["told"]): TrackedAlert["told"] =>
    Object.fromEntries(Object.entries(told).filter(([target]) => targets.includes(target)));
  return {
    ...record,
    tracked: record.tracked.map((each) => ({
      ...filterUnsent(each, (target) => targets.includes(target)),
      told: kept(each.told),
    })),
  };
}

/** Records first notifications before they are sent, so that neither a failure nor a crash loses them. */
export function recordUnsent(record: ScopeRecord, notifications: readonly Notification[]): ScopeRecord {
  const firsts = notifications.filter(
    (notification) => !isClosing(notification) && !notification.tracked.told[notification.target]?.open,
  );
  const byAlert = groupBy(firsts, ({ tracked }) => tracked.concern.id);
  const note = (each: TrackedAlert): TrackedAlert => {
    const targets = byAlert.get(each.concern.id)?.map(({ target }) => target);
    return targets ? withUnsent(each, each.concern, unique([...(each.unsent?.targets ?? []), ...targets])) : each;
  };
  return { ...record, tracked: record.tracked.map(note) };
}

function toLogEntry(notification: Notification, now: string): NotificationLogEntry {
  const { tracked, target, flapping, thread } = notification;
  const { severity, traffic } = tracked.concern;
  const open = !isClosing(notification);
  // An alert that flaps between two shapes is announced again only if it exceeds both.
  const earlier = flapping && tracked.told[target]?.open ? tracked.told[target] : undefined;
  return {
    at: now,
    open,
    severity: worst([severity, earlier?.severity ?? severity]),
    traffic: open ? [...(earlier?.traffic ?? []), ...traffic] : [],
    exceptionExpired: notification.reason !== "accepted" && Boolean(tracked.concern.exceptionExpired),
    thread,
  };
}

export function recordDelivered(record: ScopeRecord, delivered: readonly Notification[], now: string): ScopeRecord {
  const byAlert = groupBy(delivered, ({ tracked }) => tracked.concern.id);
  const note = (each: TrackedAlert): TrackedAlert => {
    const notifications = byAlert.get(each.concern.id) ?? [];
    const logged = Object.fromEntries(
      notifications.map((notification) => [notification.target, toLogEntry(notification, now)]),
    );
    return { ...filterUnsent(each, (target) => !logged[target]), told: { ...each.told, ...logged } };
  };
  return { ...record, tracked: record.tracked.map(note) };
}

// The lines that describe one alert to a person, in any destination.
import { scopeLabel } from "../model/account.ts";
import type { Severity } from "../model/report.ts";
import { truncate } from "../util/words.ts";
import type { Alert } from "./alert.ts";
import { isClosing, type Notification, type NotifyReason } from "./lifecycle.ts";
import type { TrackedAlert } from "./records.ts";
import { explainClosing, REACH_SENTENCES, REASON_LABELS, UNITS_UNREAD } from "./wording.ts";

const MARKS: Record<Severity, string> = { critical: "🔴", high: "🟠", medium: "🟡", low: "🔵", info: "⚪" };

const CLOSING_MARKS: Partial<Record<NotifyReason, string>> = {
  resolved: "✅",
  missed: "⚠️",
  "between-reads": "⚠️",
  unlisted: "⚠️",
};

const FLAPPING = "It keeps coming back, so it will be called resolved only once it has settled, within a day.";

export function markOf(notification: Notification): string {
  if (!isClosing(notification)) return MARKS[notification.tracked.concern.severity];
  return CLOSING_MARKS[notification.reason] ?? "➖";
}

export function locationOf({ resource, scope, account }: Alert): string {
  const id = resource.id === resource.name || resource.id.includes("/") ? "" : ` (${resource.id})`;
  const where = scopeLabel(scope, account);
  return resource.id === scope ? where : `${truncate(resource.name, 80)}${id} · ${where}`;
}

export function changeLines({ changes }: TrackedAlert): string[] {
  return changes.map(({ actor, call, time }) => `Changed by ${truncate(actor, 160)} with ${call} at ${time}`);
}

export function trafficLine({ phrases }: Alert): string | undefined {
  return phrases.length > 0 ? `Traffic: ${truncate(phrases.join("; "), 400)}` : undefined;
}

export function headline(notification: Notification): string {
  const { severity, summary } = notification.tracked.concern;
  return `${markOf(notification)} ${REASON_LABELS[notification.reason]}, ${severity}: ${truncate(summary, 240)}`;
}

function closingLines(notification: Notification): (string | undefined)[] {
  const { reason, tracked } = notification;
  if (reason === "resolved") return changeLines(tracked);
  if (reason === "between-reads")
    return [trafficLine(tracked.concern), explainClosing(notification), ...changeLines(tracked)];
  return [reason === "missed" ? trafficLine(tracked.concern) : undefined, explainClosing(notification)];
}

export function notificationLines(notification: Notification): (string | undefined)[] {
  if (isClosing(notification)) return closingLines(notification);
  const { tracked, flapping } = notification;
  const { concern: alert } = tracked;
  return [
    notification.mayMissRoute ? UNITS_UNREAD : undefined,
    trafficLine(alert),
    alert.reach && REACH_SENTENCES[alert.reach],
    ...changeLines(tracked),
    `Remedy: ${truncate(alert.remedy, 300)}`,
    alert.declaredAt && `In the baseline at ${truncate(alert.declaredAt, 200)}`,
    flapping ? FLAPPING : undefined,
    ...alert.notes,
  ];
}

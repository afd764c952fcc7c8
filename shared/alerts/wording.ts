// The words that every kind of destination shares.
import type { Reach } from "../model/report.ts";
import { countBySeverity } from "../model/severity.ts";
import { groupBy, unique } from "../util/collections.ts";
import { plural } from "../util/words.ts";
import { type Batch, countResources } from "./batches.ts";
import { isClosing, type Notification, type NotifyReason } from "./lifecycle.ts";

export interface AlertLinks {
  /** Pull request URLs, by the id of the finding that they fix. */
  readonly links?: ReadonlyMap<string, string>;
  /** Where the full report is: a URL, or any text. */
  readonly reportLocation?: string;
  /** Decides which of Azure's portals the links lead to. */
  readonly resourceManagerUrl?: string;
}

export const REASON_LABELS: Record<NotifyReason, string> = {
  new: "New",
  returned: "Returned",
  expired: "Exception expired",
  worse: "Worse",
  wider: "Wider",
  reminder: "Still open",
  resolved: "Resolved",
  accepted: "Accepted",
  retired: "Retired",
  downgraded: "Downgraded",
  rerouted: "No longer followed here",
  missed: "Missed",
  unlisted: "No longer watched",
};

export const REACH_SENTENCES: Record<Reach, string> = {
  reachable: "Reachable from the Internet now.",
  unknown: "Whether it is reachable from the Internet is not known.",
  latent: "Not reachable from the Internet today, though the firewall would allow it.",
  unattached: "Not reachable: the firewall is attached to nothing.",
};

const ENDINGS = {
  resolved: "It has since gone.",
  accepted: "It has since been accepted.",
  retired: "Its scope is no longer scanned.",
} as const;

/** Why a notification closes an alert, unless the finding was fixed. */
export function explainClosing({ reason, tracked }: Notification): string | undefined {
  const { ended, concern: alert, since } = tracked;
  if (reason === "unlisted") return alert.remedy;
  if (reason === "missed") {
    const ending = ended ? ENDINGS[ended.how] : "What is left of it is not announced here.";
    return `It was found at ${since}, but its alert may not have arrived. ${ending}`;
  }
  if (reason === "accepted") return `It was not mended, but accepted: ${ended?.reason}`;
  if (reason === "retired") return "Its scope is no longer scanned, so whether it is still open is not known.";
  if (reason === "downgraded") return `It is still open, but now ${alert.severity}, which is not announced here.`;
  return reason === "rerouted" ? "It is still open, but the notify settings no longer send it here." : undefined;
}

/** "12 new, 1 resolved". */
function tallyReasons(notifications: readonly Notification[]): string {
  return [...groupBy(notifications, ({ reason }) => reason)]
    .map(([reason, same]) => `${same.length} ${REASON_LABELS[reason].toLowerCase()}`)
    .join(", ");
}

/** "2 critical, 10 medium, in 3 scopes." */
export function tallySeverities(notifications: readonly Notification[]): string | undefined {
  const open = notifications.filter((notification) => !isClosing(notification)).map(({ tracked }) => tracked.concern);
  const severities = countBySeverity(open).map(({ severity, count }) => `${count} ${severity}`);
  const scopes = unique(open.map(({ scope }) => scope)).length;
  return open.length > 0 ? `${severities.join(", ")}, in ${plural(scopes, "scope")}.` : undefined;
}

export function batchTitle({ notifications, digest }: Batch): string {
  if (digest) return `driftwall: ${plural(notifications.length, "finding")} (${tallyReasons(notifications)})`;
  const [{ reason, tracked }] = notifications;
  const { summary, resource } = tracked.concern;
  const others = countResources(notifications) - 1;
  const topic = summary.includes(resource.name) ? summary : `${summary} on ${resource.name}`;
  return `${REASON_LABELS[reason]}: ${topic}${others > 0 ? ` (and ${others} more)` : ""}`;
}

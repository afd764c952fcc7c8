// The words that every kind of destination shares.

import { commandLine } from "../changes/shell.ts";
import type { Reach } from "../model/report.ts";
import { countBySeverity } from "../model/severity.ts";
import { groupBy, unique } from "../util/collections.ts";
import { formatDuration, msBetween, toSecond } from "../util/time.ts";
import { listOf, plural } from "../util/words.ts";
import type { Alert } from "./alert.ts";
import { type Batch, countResources } from "./batches.ts";
import { isClosing, type Notification, type NotifyReason } from "./lifecycle.ts";

export interface AlertLinks {
  /** Pull request URLs, by the id of the finding that they fix. */
  readonly links?: ReadonlyMap<string, string>;
  /** Where the full report is: a URL, or any text. */
  readonly reportLocation?: string;
  /** The `--state` that a snooze needs. Without a store, nothing can be snoozed. */
  readonly stateLocation?: string;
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
  "between-reads": "Opened and closed",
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
  if (reason === "between-reads") {
    const { closedAt = since } = alert;
    return `It has already ended: it was open for ${formatDuration(msBetween(since, closedAt))} from ${toSecond(since)}, between two reads.`;
  }
  if (reason === "missed") {
    const ending = ended ? ENDINGS[ended.how] : "What is left of it is not announced here.";
    return `It was found at ${toSecond(since)}, but its alert may not have arrived. ${ending}`;
  }
  if (reason === "accepted") return `It was not mended, but accepted: ${ended?.reason}`;
  if (reason === "retired") return "Its scope is no longer scanned, so whether it is still open is not known.";
  if (reason === "downgraded") return `It is still open, but now ${alert.severity}, which is not announced here.`;
  return reason === "rerouted" ? "It is still open, but the notify settings no longer send it here." : undefined;
}

export const UNITS_UNREAD = "The account's organisational units could not be read, so routes by unit were not applied.";

export function snoozeCommandLine({ id }: Alert, { stateLocation }: AlertLinks): string | undefined {
  const snooze = ["driftwall", "snooze", id, "--until", "7d", "--reason", "Looking into it"];
  return stateLocation && commandLine([...snooze, "--state", stateLocation]);
}

/** What a digest says of one finding, and of several. */
const PREDICATES: Record<NotifyReason, readonly [one: string, several: string]> = {
  new: ["is new", "are new"],
  returned: ["has returned", "have returned"],
  expired: ["has an expired exception", "have expired exceptions"],
  worse: ["is worse", "are worse"],
  wider: ["is wider", "are wider"],
  reminder: ["is still open", "are still open"],
  resolved: ["is resolved", "are resolved"],
  accepted: ["is accepted", "are accepted"],
  retired: ["is retired", "are retired"],
  downgraded: ["is downgraded", "are downgraded"],
  rerouted: ["is no longer followed here", "are no longer followed here"],
  missed: ["was missed", "were missed"],
  "between-reads": ["was opened and closed", "were opened and closed"],
  unlisted: ["is no longer watched", "are no longer watched"],
};

/** "12 findings are new and 1 is resolved". */
function tallyReasons(notifications: readonly Notification[]): string {
  let lastNoun: string | undefined;
  const clauses = [...groupBy(notifications, ({ reason }) => reason)].map(([reason, { length }]) => {
    const noun = reason === "unlisted" ? "scope" : "finding";
    const subject = noun === lastNoun ? length : plural(length, noun);
    lastNoun = noun;
    return `${subject} ${PREDICATES[reason][length === 1 ? 0 : 1]}`;
  });
  return listOf(clauses, clauses.length);
}

/** "2 critical, 10 medium, in 3 scopes." */
export function tallySeverities(notifications: readonly Notification[]): string | undefined {
  const open = notifications.filter((notification) => !isClosing(notification)).map(({ tracked }) => tracked.concern);
  const severities = countBySeverity(open).map(({ severity, count }) => `${count} ${severity}`);
  const scopes = unique(open.map(({ scope }) => scope)).length;
  return open.length > 0 ? `${severities.join(", ")}, in ${plural(scopes, "scope")}.` : undefined;
}

/** An alert as a sentence that stands alone. */
export function sentenceOf({ title, summary }: Alert): string {
  return title ?? summary;
}

export function batchTitle({ notifications, digest }: Batch): string {
  if (digest) return `driftwall: ${tallyReasons(notifications)}`;
  const [{ reason, tracked }] = notifications;
  const others = countResources(notifications) - 1;
  return `${REASON_LABELS[reason]}: ${sentenceOf(tracked.concern)}${others > 0 ? ` (and ${others} more)` : ""}`;
}

// The words that every kind of destination shares.
import type { Reach } from "../model/report.ts";
import { countBySeverity } from "../model/severity.ts";
import { groupBy, unique } from "../util/collections.ts";
import { plural } from "../util/words.ts";
import { type Batch, resourceKey } from "./batches.ts";
import { isClosing, type News, type Notice } from "./lifecycle.ts";

/** What the caller knows besides the report. */
export interface References {
  /** Pull requests, by the id of the finding that they mend. */
  readonly links?: ReadonlyMap<string, string>;
  /** Where the full report is: a URL, or any text. */
  readonly reportLocation?: string;
}

export const LABELS: Record<News, string> = {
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

export const REACHES: Record<Reach, string> = {
  reachable: "Reachable from the Internet now.",
  unknown: "Whether it is reachable from the Internet is not known.",
  latent: "Not reachable from the Internet today, though the firewall would allow it.",
  unattached: "Not reachable: the firewall is attached to nothing.",
};

const SEQUELS = {
  resolved: "It has since gone.",
  accepted: "It has since been accepted.",
  retired: "Its scope is no longer scanned.",
} as const;

/** Why a notice closes a finding, where that is not because it was mended. */
export function explanation({ news, tracked: { ended, concern, since } }: Notice): string | undefined {
  if (news === "unlisted") return concern.remedy;
  if (news === "missed") {
    const sequel = ended ? SEQUELS[ended.how] : "What is left of it is not announced here.";
    return `It was found at ${since}, but its alert may not have arrived. ${sequel}`;
  }
  if (news === "accepted") return `It was not mended, but accepted: ${ended?.reason}`;
  if (news === "retired") return "Its scope is no longer scanned, so whether it is still open is not known.";
  if (news === "downgraded") return `It is still open, but now ${concern.severity}, which is not announced here.`;
  return news === "rerouted" ? "It is still open, but the notify settings no longer send it here." : undefined;
}

/** "12 new, 1 resolved". */
function tally(notices: readonly Notice[]): string {
  return [...groupBy(notices, ({ news }) => news)]
    .map(([news, same]) => `${same.length} ${LABELS[news].toLowerCase()}`)
    .join(", ");
}

/** "Open: 2 critical, 10 medium, in 3 scopes." */
export function counts(notices: readonly Notice[]): string | undefined {
  const open = notices.filter((notice) => !isClosing(notice)).map(({ tracked }) => tracked.concern);
  const severities = countBySeverity(open).map(({ severity, count }) => `${count} ${severity}`);
  const scopes = unique(open.map(({ scope }) => scope)).length;
  return open.length > 0 ? `${severities.join(", ")}, in ${plural(scopes, "scope")}.` : undefined;
}

export function titleOf({ notices, digest }: Batch): string {
  if (digest) return `driftwall: ${plural(notices.length, "finding")} (${tally(notices)})`;
  const [{ news, tracked }] = notices;
  const { summary, resource } = tracked.concern;
  const others = unique(notices.map(resourceKey)).length - 1;
  const subject = summary.includes(resource.name) ? summary : `${summary} on ${resource.name}`;
  return `${LABELS[news]}: ${subject}${others > 0 ? ` (and ${others} more)` : ""}`;
}

// An event in words, for every format that people read. Nothing here is escaped yet.

import { partPhrases } from "../../model/describe/phrases.ts";
import type { TrafficPart } from "../../model/report.ts";
import { present } from "../../util/collections.ts";
import { formatPlace } from "../../util/errors.ts";
import { toSecond } from "../../util/time.ts";
import { listOf } from "../../util/words.ts";
import type { CoverageGap } from "../coverage.ts";
import type { FirewallEvent, HistoryEvent } from "../event.ts";
import type { Acceptance } from "../exposures.ts";

const MAX_PHRASES = 8;

const CAUSES: Readonly<Record<CoverageGap["cause"], string>> = {
  failed: "could not be read",
  partial: "could not be read in full",
  "missing-permission": "a permission was missing",
  "unread-list": "its list could not be read",
  "no-scan": "no scan ran",
  unrecorded: "a scan could not record what it read",
  "not-watched": "was not being watched",
  expired: "its events have expired",
};

export function trafficText(parts: readonly TrafficPart[], limit = MAX_PHRASES): string {
  return partPhrases(parts, limit).join("; ");
}

export function gapLine({ cause, missed = [], reason }: Pick<CoverageGap, "cause" | "missed" | "reason">): string {
  return `${CAUSES[cause]}${missed.length > 0 ? ` (${listOf(missed)})` : ""}${reason ? `: ${reason}` : ""}`;
}

export function acceptanceLine({ via, reason, by, until, file, line }: Omit<Acceptance, "from">): string {
  const who = {
    exception: `${by ? `${by}, in ` : ""}the exception at ${formatPlace({ file: file ?? "", line })}`,
    snooze: `a snooze${by ? ` of ${by}` : ""}`,
    service: "its service",
  }[via];
  return `by ${who}${until ? `, until ${toSecond(until)}` : ""}: ${reason}`;
}

function firewallLines({
  direction,
  gained,
  lost,
  egress = [],
  unknownRule,
  ungraded,
}: FirewallEvent): (string | undefined)[] {
  const side = (verb: string, parts: readonly TrafficPart[]): string | undefined =>
    parts.length > 0 ? `${direction} ${verb} ${trafficText(parts)}` : undefined;
  return [
    side("gained", gained),
    side("lost", lost),
    egress.length > 0 ? `egress: ${trafficText(egress)}` : undefined,
    unknownRule && `rule ${unknownRule.name} was ${unknownRule.was}, with unknown traffic`,
    ungraded && "not graded: the firewall was deleted before the next read",
  ];
}

function ownLines(event: HistoryEvent): (string | undefined)[] {
  if ("gained" in event) return firewallLines(event);
  if ("gap" in event) return [gapLine(event)];
  if ("acceptance" in event) return [`${event.check}, accepted ${acceptanceLine(event)}`, trafficText(event.traffic)];
  if (!("finding" in event)) return [];
  const { severity, summary, check, finding, traffic, how, reason, initial, kind } = event;
  return [
    `${severity}: ${summary} (${check} ${finding})`,
    trafficText(traffic),
    how && `${how}${reason ? `: ${reason}` : ""}`,
    initial && kind === "finding-opened" ? "there at the first read, so it may be older" : undefined,
  ];
}

/** What happened, without who did it. */
export function eventLines(event: HistoryEvent): string[] {
  const unread =
    "betweenReads" in event && event.betweenReads ? "between two reads, known from change events" : undefined;
  return present([...ownLines(event), unread]).filter(Boolean);
}

export function actorLines({ actor, calls = [] }: HistoryEvent): string[] {
  if (calls.length === 0) return actor ? [`by ${actor}`] : [];
  return calls.map((each) => `by ${each.actor} with ${each.call} at ${toSecond(each.time)}`);
}

// The parts of a report as lines, for the formats that people read. Nothing here is escaped yet.

import { describePacket, kindName, partPhrases } from "../model/describe/phrases.ts";
import type { ExceptionStatus, Finding, Hop, ReportedHost, ReportedRule, ReportedScope } from "../model/report.ts";
import { unique } from "../util/collections.ts";
import { formatPlace, type Place } from "../util/errors.ts";
import { toSecond } from "../util/time.ts";
import { listOf, plural } from "../util/words.ts";

export interface LabelledLines {
  readonly label: string;
  readonly lines: readonly string[];
  /** The lines are meant to be copied as they are. */
  readonly code?: boolean;
}

export const HOP_MARKS: Readonly<Record<Hop["outcome"], string>> = { passes: "✓", blocks: "✗", unknown: "?" };

const MAX_LINES = 5;

export function capped(lines: readonly string[], limit = MAX_LINES): readonly string[] {
  const shown = lines.slice(0, limit - 1);
  return lines.length > limit ? [...shown, `and ${lines.length - shown.length} more`] : lines;
}

export function ruleLine({ text, name, priority, description, file, line }: ReportedRule): string {
  const title = [priority, name].filter((part) => part !== undefined).join(" ");
  return [title && `${title}:`, text, description && `"${description}"`, file && `(${formatPlace({ file, line })})`]
    .filter(Boolean)
    .join(" ");
}

/** A few of the hosts by name, and a count of the rest. */
export function hostLines(hosts: readonly ReportedHost[]): string[] {
  return hosts.length > 0 ? [listOf(hosts.map(({ name }) => name))] : [];
}

export function hopLine({ kind, name, outcome, detail }: Hop): string {
  return `${HOP_MARKS[outcome]} ${kind === "internet" ? name : `${kindName(kind)} ${name}`}: ${detail}`;
}

export function exceptionLine(exception: ExceptionStatus): string {
  const state = {
    expired: `expired on ${exception.expires}`,
    expiring: `expires on ${exception.expires}`,
    unused: "accepts nothing",
  }[exception.status];
  return `The exception at ${formatPlace(exception)} ${state}: ${exception.reason}`;
}

export function incompleteLine(unread: readonly ReportedScope[]): string {
  return `Incomplete: ${plural(unread.length, "scope")} could not be read in full`;
}

/** Tells a resource from others of the same name: its kind and id, its scope, and where it is declared. */
export function locationLine({
  resource: { kind, id, name, file, line },
  scope,
}: Pick<Finding, "resource" | "scope">): string {
  // An Azure id is too long to read, and its resource group is the part that matters.
  const short = id.replace(/^\/subscriptions\/[^/]+\/resourcegroups\/([^/]+)\/.*/i, "in $1");
  const declaredAt = file ? [formatPlace({ file, line })] : [];
  // Under lint, the scope may be the very file that declares it.
  const within = scope === file ? [] : [scope];
  return [`${kindName(kind)}${short === name ? "" : ` ${short}`}`, ...within, ...declaredAt].join(" · ");
}

/** The places in code that a finding points at: its rules, or else its firewall. */
export function placesOf({ rules, resource }: Finding): Place[] {
  const placed = rules.flatMap(({ file, line, calls = [] }) => {
    // A downloaded module is in no repository, so only its call can be opened.
    if (calls.length > 0 && /(^|\/)\.terraform\//.test(file ?? "")) return calls.toReversed();
    return file ? [{ file, line }, ...calls.toReversed()] : [];
  });
  return placed.length === 0 && resource.file ? [{ file: resource.file, line: resource.line }] : placed;
}

/** Such as "until 2031-06-01T00:00:00Z by ana: Migration". Nothing for a finding that is not snoozed. */
export function snoozeLines({ snoozed }: Pick<Finding, "snoozed">): string[] {
  return snoozed ? [`until ${toSecond(snoozed.until)}${snoozed.by ? ` by ${snoozed.by}` : ""}: ${snoozed.reason}`] : [];
}

/** Such as "2031-06-01T09:00:00Z, changed by ana". Nothing without a state store. */
export function firstSeenLines({ firstSeen, actor }: Pick<Finding, "firstSeen" | "actor">): string[] {
  return firstSeen ? [`${toSecond(firstSeen)}${actor ? `, changed by ${actor}` : ""}`] : [];
}

export function detailLines(
  { snoozed, firstSeen, actor, traffic, hosts = [], witness, rules, remedy }: Finding,
  { withException = true } = {},
): LabelledLines[] {
  const ruleLines = (origin: ReportedRule["origin"]): readonly string[] =>
    capped(unique(rules.filter((rule) => rule.origin === origin).map(ruleLine)));
  return [
    { label: "snoozed", lines: snoozeLines({ snoozed }) },
    { label: "since", lines: firstSeenLines({ firstSeen, actor }) },
    { label: "traffic", lines: partPhrases(traffic, MAX_LINES) },
    { label: "hosts", lines: hostLines(hosts) },
    { label: "example", lines: witness ? [describePacket(witness.packet)] : [] },
    { label: "path", lines: (witness?.path ?? []).map(hopLine) },
    { label: "rule", lines: ruleLines("live") },
    { label: "declared", lines: ruleLines("baseline") },
    { label: "remedy", lines: [remedy.text, ...(remedy.noCommands ? [remedy.noCommands.text] : [])] },
    { label: "run", lines: remedy.commands ?? [], code: true },
    { label: "accept", lines: withException ? remedy.exception.split("\n") : [], code: true },
  ].filter(({ lines }) => lines.length > 0);
}

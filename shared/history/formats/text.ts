// The history and the evidence, for a terminal.

import { locationLine } from "../../report/details.ts";
import { joinParagraphs, type Paint } from "../../report/text.ts";
import { groupAlike, present, unique } from "../../util/collections.ts";
import { formatDuration, msBetween, toSecond } from "../../util/time.ts";
import { listOf, plural, printable } from "../../util/words.ts";
import type { Interval } from "../coverage.ts";
import type { HistoryEvent } from "../event.ts";
import { type Evidence, isUngraded, type TimedExposure } from "../evidence.ts";
import { acceptanceLine, actorLines, eventLines, gapLine, trafficText } from "./event-lines.ts";

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `    ${printable(line)}`);
}

function resourceLine(about: Pick<HistoryEvent, "scope" | "resource">, paint: Paint): string {
  const name = paint("strong", printable(about.resource.name));
  return about.resource.kind === "scope" ? name : `${name}  ${paint("faint", printable(locationLine(about)))}`;
}

function eventBlock(event: HistoryEvent, paint: Paint): string[] {
  const heading = `${toSecond(event.time)}  ${event.kind}  ${resourceLine(event, paint)}`;
  return [heading, ...indented([...eventLines(event), ...actorLines(event)])];
}

export function historyText(events: readonly HistoryEvent[], paint: Paint): string {
  return events.flatMap((event) => eventBlock(event, paint).map((line) => `${line}\n`)).join("");
}

function intervalText({ from, to }: Interval): string {
  return `${toSecond(from)} to ${toSecond(to)} (${formatDuration(msBetween(from, to))})`;
}

function exposureBlock(exposure: TimedExposure, paint: Paint): string[] {
  const { severity, traffic, opened, openedBy, initial, closed, closedBy, endUnknown, seconds, secondsInPeriod } =
    exposure;
  const by = (actor: string | undefined): string => (actor ? ` by ${actor}` : ", by whom is not known");
  const ending =
    closed && `${toSecond(closed)}${endUnknown ? " is when it was last followed: it may still be open" : by(closedBy)}`;
  const orLonger = initial || endUnknown || !closed ? " or longer" : "";
  const inPeriod =
    secondsInPeriod < seconds ? `, of which ${formatDuration(secondsInPeriod * 1000)} in the period` : "";
  const lines = [
    `traffic   ${trafficText(traffic)}`,
    `opened    ${toSecond(opened)}${initial ? " or earlier: it was there at the first read" : by(openedBy)}`,
    `closed    ${ending ?? "no: it was open at the last scan"}`,
    `lasted    ${formatDuration(seconds * 1000)}${orLonger}${inPeriod}${exposure.betweenReads ? ", between two reads" : ""}`,
    ...exposure.accepted.map(
      (each) => `accepted  ${toSecond(each.from)}${each.to ? ` to ${toSecond(each.to)}` : ""} ${acceptanceLine(each)}`,
    ),
    ...(exposure.accepted.length > 0 ? [] : ["accepted  no"]),
    ...exposure.findings.map((id) => `finding   ${id}`),
  ];
  return [
    `${paint(severity ?? "info", (severity ?? "accepted").toUpperCase())}  ${resourceLine(exposure, paint)}`,
    ...indented(lines),
  ];
}

function verdictLine({ verdict, exposures, gaps, changes, unknownResource, watched }: Evidence): string {
  const ungraded = changes.filter(isUngraded).length;
  const doubts = present([
    gaps.length > 0 ? `the period has ${plural(gaps.length, "gap")}` : undefined,
    ungraded > 0 ? `${plural(ungraded, "change")} could not be graded` : undefined,
    unknownResource && "no resource of that name or id is known",
    watched.length + gaps.length === 0 ? "nothing was watched" : undefined,
  ]);
  if (verdict === "not-exposed")
    return "Not exposed: no exposure to the Internet was recorded, and the period has no gap.";
  if (verdict === "unknown") return `Not known: no exposure was recorded, but ${listOf(doubts)}.`;
  return `Exposed: ${plural(exposures.length, "exposure")}.${doubts.length > 0 ? ` There may be more, as ${listOf(doubts)}.` : ""}`;
}

/** `asked` has the filters in words, so that the page says what it is evidence of. */
export function evidenceText(evidence: Evidence, asked: readonly string[], paint: Paint): string {
  const { since, until, watched, gaps, exposures, changes } = evidence;
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [paint("strong", title), ...lines] : [];
  const watchedLines = groupAlike(watched, intervalText).map(
    (same) => `${intervalText(same[0])}  ${unique(same.map(({ scope }) => scope)).join(", ")}`,
  );
  const gapLines = gaps.map(
    (gap) => `${intervalText(gap)}  ${unique([gap.scope, gap.resource.name]).join(" ")}: ${gapLine(gap)}`,
  );
  return joinParagraphs([
    [
      printable(
        `Evidence from ${toSecond(since)} to ${toSecond(until)}${asked.length > 0 ? `, for ${listOf(asked)}` : ""}`,
      ),
    ],
    section("Watched", indented(watchedLines)),
    section("Gaps", indented(gapLines)),
    ...exposures.map((exposure) => exposureBlock(exposure, paint)),
    section(
      "Changes",
      changes.flatMap((event) => eventBlock(event, paint)),
    ),
    [paint("strong", verdictLine(evidence))],
  ]);
}

import type { Finding, Report, ReportedScope, Severity } from "../model/report.ts";
import { unreadScopes } from "../model/severity.ts";
import { printable } from "../util/words.ts";
import { detailLines, incompleteLine, type LabelledLines, locationLine } from "./details.ts";
import { byResource, footnotes, groupFailures, isShownInFull, severityLabel, totalsLine } from "./overview.ts";

export type Style = Severity | "strong" | "faint";

/** Adds colour, or none. Callers pass only text that is already safe to print. */
export type Paint = (style: Style, text: string) => string;

const INDENT = " ".repeat(12);

export function fieldLines({ label, lines }: LabelledLines, paint: Paint): string[] {
  return lines.map(
    (line, index) => `${INDENT}${paint("faint", (index === 0 ? label : "").padEnd(9))}${printable(line)}`,
  );
}

function findingLines(finding: Finding, paint: Paint): string[] {
  const { severity, summary, check, id, notes } = finding;
  return [
    `  ${paint(severity, `${severityLabel(finding)} `.padEnd(10))}${paint("strong", printable(summary))}`,
    ...notes.map((note) => `${INDENT}${printable(note)}`),
    ...[...detailLines(finding), { label: "finding", lines: [`${check} ${id}`] }].flatMap((field) =>
      fieldLines(field, paint),
    ),
  ];
}

export function resourceLines(findings: readonly [Finding, ...Finding[]], paint: Paint): string[] {
  const [first] = findings;
  const heading = `${paint("strong", printable(first.resource.name))}  ${paint("faint", printable(locationLine(first)))}`;
  return [heading, findings.map((finding) => findingLines(finding, paint).join("\n")).join("\n\n")];
}

export function unreadLines(scope: ReportedScope, paint: Paint): string[] {
  return [
    `${paint("high", scope.status === "failed" ? "NOT CHECKED" : "PARTLY CHECKED")}  ${printable(scope.id)}`,
    ...groupFailures(scope).flatMap(({ calls, message, hint }) => [
      `  ${printable(calls.join(", "))}`,
      ...[message, ...(hint ? [hint] : [])].map((line) => `    ${printable(line)}`),
    ]),
  ];
}

/** The report for a terminal: worst first, by firewall, with the totals last, where they stay on screen. */
export function textReport(report: Report, paint: Paint = (_style, text) => text): string {
  const unread = unreadScopes(report);
  const incomplete = unread.length > 0 ? ` ${paint("high", `${incompleteLine(unread)}.`)}` : "";
  const paragraphs = [
    ...byResource(report.findings.filter(isShownInFull)).map((findings) => resourceLines(findings, paint)),
    footnotes(report).map(printable),
    ...unread.map((scope) => unreadLines(scope, paint)),
    [`${paint("strong", `${totalsLine(report)}.`)}${incomplete}`],
  ];
  return joinParagraphs(paragraphs);
}

export function joinParagraphs(paragraphs: readonly (readonly string[])[]): string {
  const texts = paragraphs.filter((lines) => lines.length > 0).map((lines) => lines.join("\n"));
  return `${texts.join("\n\n")}\n`;
}

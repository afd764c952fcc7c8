import type { Finding, Report, ReportedScope, Severity } from "../model/report.ts";
import { unreadScopes } from "../model/severity.ts";
import { plural, printable } from "../util/words.ts";
import { type Detail, detailsOf, whereabouts } from "./details.ts";
import { byResource, failuresOf, footnotes, isShownInFull, severityLabel, totals } from "./overview.ts";

export type Style = Severity | "strong" | "faint";

/** Adds colour, or none. It is only ever given text that is already safe to print. */
export type Paint = (style: Style, text: string) => string;

const INDENT = " ".repeat(12);

function findingLines(finding: Finding, paint: Paint): string[] {
  const field = ({ label, lines }: Detail): string[] =>
    lines.map((line, index) => `${INDENT}${paint("faint", (index === 0 ? label : "").padEnd(9))}${printable(line)}`);
  const { severity, summary, check, id, notes } = finding;
  return [
    `  ${paint(severity, `${severityLabel(finding)} `.padEnd(10))}${paint("strong", printable(summary))}`,
    ...notes.map((note) => `${INDENT}${printable(note)}`),
    ...[...detailsOf(finding), { label: "finding", lines: [`${check} ${id}`] }].flatMap(field),
  ];
}

function resourceLines(findings: readonly [Finding, ...Finding[]], paint: Paint): string[] {
  const [first] = findings;
  const heading = `${paint("strong", printable(first.resource.name))}  ${paint("faint", printable(whereabouts(first)))}`;
  return [heading, findings.map((finding) => findingLines(finding, paint).join("\n")).join("\n\n")];
}

function unreadLines(scope: ReportedScope, paint: Paint): string[] {
  return [
    `${paint("high", scope.status === "failed" ? "NOT CHECKED" : "PARTLY CHECKED")}  ${printable(scope.id)}`,
    ...failuresOf(scope).flatMap(({ calls, message, hint }) => [
      `  ${printable(calls.join(", "))}`,
      ...[message, ...(hint ? [hint] : [])].map((line) => `    ${printable(line)}`),
    ]),
  ];
}

/** The report for a terminal: worst first, by firewall, with the verdict last, where the eye comes to rest. */
export function textReport(report: Report, paint: Paint = (_style, text) => text): string {
  const unread = unreadScopes(report);
  const incomplete =
    unread.length > 0
      ? ` ${paint("high", `Incomplete: ${plural(unread.length, "scope")} could not be read in full.`)}`
      : "";
  const paragraphs = [
    ...byResource(report.findings.filter(isShownInFull)).map((findings) => resourceLines(findings, paint)),
    footnotes(report).map(printable),
    ...unread.map((scope) => unreadLines(scope, paint)),
    [`${paint("strong", `${totals(report)}.`)}${incomplete}`],
  ];
  return `${paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n")}\n`;
}

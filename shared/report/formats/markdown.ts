// The report for a pull request comment or a job summary.

import type { Finding, Report } from "../../model/report.ts";
import { unreadScopes } from "../../model/severity.ts";
import { markdownText } from "../../util/markdown.ts";
import { capitalise, plural, printable } from "../../util/words.ts";
import { type Detail, detailsOf, whereabouts } from "../details.ts";
import { byResource, failuresOf, footnotes, isShownInFull, severityLabel, totals } from "../overview.ts";

/** Past this many resources, the table has to do. */
const MOST_SECTIONS = 50;

function table(header: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const line = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  const body = rows.map((cells) => line(cells.map(markdownText)));
  return rows.length > 0 ? [[line(header), line(header.map(() => "---")), ...body].join("\n")] : [];
}

function detailItem({ label, lines, code }: Detail): string {
  const title = `- **${capitalise(label)}:**`;
  if (code) {
    const longestRun = Math.max(2, ...(lines.join("\n").match(/`+/g) ?? []).map((run) => run.length));
    const fence = "`".repeat(longestRun + 1);
    return [title, ...[fence, ...lines.map(printable), fence].map((line) => `  ${line}`)].join("\n");
  }
  const texts = lines.map(markdownText);
  return texts.length === 1 ? `${title} ${texts[0]}` : [title, ...texts.map((text) => `  - ${text}`)].join("\n");
}

function findingBlocks(finding: Finding): string[] {
  const { summary, notes, check, id } = finding;
  return [
    `**${severityLabel(finding)}:** ${markdownText(summary)} (\`${check}\` \`${id}\`)`,
    ...notes.map(markdownText),
    detailsOf(finding).map(detailItem).join("\n"),
  ];
}

function resourceBlocks(findings: readonly [Finding, ...Finding[]]): string[] {
  const [first] = findings;
  return [
    `## ${markdownText(first.resource.name)}`,
    markdownText(whereabouts(first)),
    ...findings.flatMap(findingBlocks),
  ];
}

function unreadBlocks(report: Report): string[] {
  const unread = unreadScopes(report);
  if (unread.length === 0) return [];
  const rows = unread.flatMap((scope) =>
    failuresOf(scope).map(({ calls, message, hint = "" }) => [scope.id, calls.join(", "), `${message} ${hint}`]),
  );
  return [
    `**Incomplete: ${plural(unread.length, "scope")} could not be read in full.**`,
    ...table(["Scope", "Call", "Error"], rows),
  ];
}

export function markdownReport(report: Report): string {
  const resources = byResource(report.findings.filter(isShownInFull));
  const rows = resources
    .flat()
    .map((finding) => [severityLabel(finding), finding.check, finding.resource.name, finding.scope, finding.summary]);
  const left = resources.length - MOST_SECTIONS;
  const blocks = [
    "# driftwall report",
    `${totals(report)}.`,
    ...unreadBlocks(report),
    ...table(["Severity", "Check", "Resource", "Scope", "Finding"], rows),
    ...footnotes(report).map(markdownText),
    ...resources.slice(0, MOST_SECTIONS).flatMap(resourceBlocks),
    ...(left > 0 ? [`The details of ${plural(left, "more resource")} are in \`--format json\` and \`html\`.`] : []),
  ];
  return `${blocks.join("\n\n")}\n`;
}

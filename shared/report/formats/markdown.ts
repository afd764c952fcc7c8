// The report for a pull request comment or a job summary.

import type { Finding, Report } from "../../model/report.ts";
import { unreadScopes } from "../../model/severity.ts";
import { markdownText } from "../../util/markdown.ts";
import { capitalise, plural, printable } from "../../util/words.ts";
import { detailLines, incompleteLine, type LabelledLines, locationLine } from "../details.ts";
import { byResource, footnotes, groupFailures, isShownInFull, severityLabel, totalsLine } from "../overview.ts";

/** Resources past this many appear only in the table. */
const MAX_SECTIONS = 50;

function table(header: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const line = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  const body = rows.map((cells) => line(cells.map(markdownText)));
  return rows.length > 0 ? [[line(header), line(header.map(() => "---")), ...body].join("\n")] : [];
}

export function detailItem({ label, lines, code }: LabelledLines): string {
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
    detailLines(finding).map(detailItem).join("\n"),
  ];
}

export function resourceBlocks(findings: readonly [Finding, ...Finding[]], level: "##" | "###"): string[] {
  const [first] = findings;
  const heading = `${level} ${markdownText(first.resource.name)}`;
  return [heading, markdownText(locationLine(first)), ...findings.flatMap(findingBlocks)];
}

export function unreadBlocks(report: Report): string[] {
  const unread = unreadScopes(report);
  if (unread.length === 0) return [];
  const rows = unread.flatMap((scope) =>
    groupFailures(scope).map(({ calls, message, hint = "" }) => [scope.id, calls.join(", "), `${message} ${hint}`]),
  );
  return [`**${incompleteLine(unread)}.**`, ...table(["Scope", "Call", "Error"], rows)];
}

export function markdownReport(report: Report): string {
  const resources = byResource(report.findings.filter(isShownInFull));
  const rows = resources
    .flat()
    .map((finding) => [severityLabel(finding), finding.check, finding.resource.name, finding.scope, finding.summary]);
  const left = resources.length - MAX_SECTIONS;
  const blocks = [
    "# driftwall report",
    `${totalsLine(report)}.`,
    ...unreadBlocks(report),
    ...table(["Severity", "Check", "Resource", "Scope", "Finding"], rows),
    ...footnotes(report).map(markdownText),
    ...resources.slice(0, MAX_SECTIONS).flatMap((findings) => resourceBlocks(findings, "##")),
    ...(left > 0 ? [`The details of ${plural(left, "more resource")} are in \`--format json\` and \`html\`.`] : []),
  ];
  return `${blocks.join("\n\n")}\n`;
}

// Printing a report and choosing the exit status, for `scan` and `lint`.

import { statSync } from "node:fs";
import { sep } from "node:path";
import { type Command, Option } from "commander";
import { localFiles } from "../adapters/files.ts";
import { parseJson } from "../shared/input/json.ts";
import { readText } from "../shared/input/text.ts";
import type { PreviewReport } from "../shared/model/preview-report.ts";
import { type Report, SEVERITIES, type Severity } from "../shared/model/report.ts";
import { atLeast, unreadScopes } from "../shared/model/severity.ts";
import type { SarifPaths } from "../shared/report/formats/sarif.ts";
import type { Markup } from "../shared/report/html/markup.ts";
import type { EarlierReport } from "../shared/report/since.ts";
import type { StateStore } from "../shared/util/io.ts";
import { EXIT, exitWith } from "./exit.ts";
import { type BaselineOptions, notifyUnread } from "./inputs.ts";
import { writeOutput } from "./output.ts";
import { formatOption, jsonText, notify, painter } from "./terminal.ts";

const isPreview = (report: Report): report is PreviewReport => "changes" in report;

/** Each is loaded when it is asked for. */
const FORMATS = {
  text: async (report: Report): Promise<string> =>
    isPreview(report)
      ? (await import("../shared/report/preview/text.ts")).previewText(report, painter())
      : (await import("../shared/report/text.ts")).textReport(report, painter()),
  json: jsonText,
  html: async (report: Report, { store }: ReportOptions): Promise<string> =>
    isPreview(report)
      ? (await import("../shared/report/preview/html.ts")).previewHtml(report)
      : (await import("../shared/report/html/page.ts")).htmlReport(report, store && (await timelinesOf(report, store))),
  markdown: async (report: Report): Promise<string> =>
    isPreview(report)
      ? (await import("../shared/report/preview/markdown.ts")).previewMarkdown(report)
      : (await import("../shared/report/formats/markdown.ts")).markdownReport(report),
  sarif: async (report: Report, options: BaselineOptions): Promise<string> =>
    (await import("../shared/report/formats/sarif.ts")).sarifReport(report, sarifPaths(options)),
  ocsf: async (report: Report): Promise<string> =>
    (await import("../shared/report/formats/ocsf.ts")).ocsfReport(report),
  csv: async (report: Report): Promise<string> => (await import("../shared/report/formats/csv.ts")).csvReport(report),
};

type Format = keyof typeof FORMATS;

/** Formats that hold only findings, and have no place for read errors. */
const FINDINGS_ONLY: readonly Format[] = ["ocsf", "csv"];

export interface ReportOptions extends BaselineOptions {
  readonly format: Format;
  readonly failOn: Severity | "never";
  readonly earlier?: EarlierReport;
  /** Where the HTML page gets its timelines. */
  readonly store?: StateStore;
}

async function timelinesOf(report: Report, store: StateStore): Promise<Markup> {
  const { readRecent } = await import("../shared/history/recent.ts");
  const { timelineSection } = await import("../shared/history/formats/timeline.ts");
  const scopes = [...report.scopes.map(({ id }) => id), ...report.findings.map(({ scope }) => scope)];
  const { section, failure } = await timelineSection(readRecent(store, scopes, report.time));
  if (failure) {
    notify(`driftwall: the page has no timeline: ${failure.message}`);
    exitWith(EXIT.incomplete);
  }
  return section;
}

function sarifPaths({ baseline = [] }: BaselineOptions): SarifPaths {
  const anchor = baseline.find((path) => !path.includes("://") && statSync(path, { throwIfNoEntry: false })?.isFile());
  return { root: process.cwd().replaceAll(sep, "/"), anchor: anchor?.replaceAll(sep, "/") };
}

/** Runs ahead of the subcommand, so that a bad report is refused before the slow part. */
async function readSince(command: Command): Promise<void> {
  const path = command.opts<{ since?: string }>().since;
  if (path === undefined) return;
  const { readEarlierReport } = await import("../shared/report/since.ts");
  command.setOptionValue("earlier", readEarlierReport(parseJson(await readText(localFiles, path), path)));
}

export function withReportOptions(command: Command): Command {
  return command
    .addOption(formatOption("report", Object.keys(FORMATS)))
    .addOption(
      new Option("--fail-on <severity>", "exit with 1 at this severity or above")
        .choices([...SEVERITIES, "never"])
        .default("medium"),
    )
    .option("--since <report>", "an earlier JSON report: only findings that are new or worse fail")
    .hook("preAction", readSince);
}

export async function printReport(scanned: Report, options: ReportOptions): Promise<void> {
  const { format, failOn, earlier } = options;
  const report = earlier ? (await import("../shared/report/since.ts")).markChanges(scanned, earlier) : scanned;
  writeOutput(await FORMATS[format](report, options));
  if (FINDINGS_ONLY.includes(format)) notifyUnread(report.scopes);
  const newOrWorse = report.findings.filter(({ change }) => change !== "known");
  if (failOn !== "never" && newOrWorse.some(({ severity }) => atLeast(severity, failOn))) exitWith(EXIT.findings);
  if (unreadScopes(report).length > 0) exitWith(EXIT.incomplete);
}

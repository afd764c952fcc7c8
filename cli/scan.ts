import { Command, InvalidArgumentError, Option } from "commander";
import { DEFAULT_HISTORY_DAYS, MAX_HISTORY_DAYS } from "../shared/history/retention.ts";

import type { Report } from "../shared/model/report.ts";
import { readScopes, scanScopes } from "../shared/scan.ts";
import { InputError, messageOf } from "../shared/util/errors.ts";
import type { StateStore } from "../shared/util/io.ts";
import type { AlertOptions } from "./alerts.ts";
import { EXIT, exitWith } from "./exit.ts";
import { withExamples } from "./help.ts";
import {
  baselineToScan,
  type EstateOptions,
  openState,
  readBaseline,
  readSnapshots,
  type StateOptions,
  withEstateOptions,
  withStateOption,
} from "./inputs.ts";
import type { RecordOptions } from "./record.ts";
import { printReport, type ReportOptions, withReportOptions } from "./reporting.ts";
import { notify } from "./terminal.ts";

interface Options extends EstateOptions, StateOptions, ReportOptions, AlertOptions, RecordOptions {
  readonly notify?: boolean;
}

/** Snoozes that cannot be read must not cost the report. */
async function withSnoozes(state: StateStore, report: Report, now: Date): Promise<Report> {
  const { markSnoozed } = await import("../shared/alerts/snoozes.ts");
  return markSnoozed(state, report, now).catch((error: unknown) => {
    notify(`driftwall: snoozed findings are not marked: ${messageOf(error)}`);
    exitWith(EXIT.incomplete);
    return report;
  });
}

async function run(options: Options): Promise<void> {
  if (options.dryRun && !options.notify) throw new InputError("--dry-run shows what --notify would send: give both");
  if (options.historyDays && options.state === undefined)
    throw new InputError("--history-days sets how long the state store keeps its history: give --state too");
  // The first release accepted it, so it is not refused.
  if (options.reportUrl && !options.notify) notify("Ignored, as there is no --notify: --report-url.");
  // Everything that can be refused is tried before the slow part.
  const baseline = await readBaseline(options);
  const stored = await openState(options);
  const state = stored && options.dryRun ? (await import("../shared/alerts/dry-run.ts")).dryRunStore(stored) : stored;
  const alerts = options.notify ? (await import("./alerts.ts")).prepareAlerts(options, baseline, state) : undefined;
  const snapshots = await readSnapshots(options, baseline);
  const now = new Date();
  const scanned = baselineToScan(options, baseline, snapshots);
  const scopes = readScopes(snapshots, scanned);
  const found = await scanScopes(scopes, { baseline: scanned, now, state });
  const report = state
    ? await (await import("./record.ts")).withHistory(state, { scopes, baseline, report: found }, options)
    : found;
  await printReport(state ? await withSnoozes(state, report, now) : report, { ...options, store: state });
  await alerts?.(report);
}

function parseDays(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_HISTORY_DAYS) return Number(text);
  throw new InvalidArgumentError(`Give a whole number of days from 1 to ${MAX_HISTORY_DAYS}.`);
}

function historyDaysOption(): Option {
  const description = `with --state: the days of history that the store keeps from now on (a new store keeps ${DEFAULT_HISTORY_DAYS})`;
  return new Option("--history-days <days>", description).argParser(parseDays);
}

export function scanCommand(): Command {
  const command = withReportOptions(withStateOption(withEstateOptions(new Command("scan"))))
    .description("check live or saved firewalls for exposure, drift and stale NAT addresses")
    .addOption(historyDaysOption())
    .option(
      "--notify",
      "send alerts to the baseline's destinations, or else to Slack (SLACK_WEBHOOK_URL, or SLACK_BOT_TOKEN and SLACK_CHANNEL)",
    )
    .option("--dry-run", "with --notify: print the messages, and send and store nothing")
    .option("--report-url <url>", "with --notify: a link to the full report, to put in the messages")
    .action(run);
  return withExamples(command, {
    "Find what is open to the Internet, in every enabled region": "scan --aws",
    "Compare both clouds with a baseline, and remember NAT addresses":
      "scan --aws --azure --baseline driftwall.yaml --state .driftwall",
    "Tell Slack what has changed since the last scan": "scan --aws --state .driftwall --notify",
    "Check saved replies, with no credentials": "scan --snapshot saved/ --format json",
  });
}

import { Command } from "commander";
import type { Baseline } from "../shared/baseline/model/baseline.ts";
import type { ScopeSelection } from "../shared/model/scope-selection.ts";
import { cloudTrials, doctorText, type Trial } from "../shared/report/doctor.ts";
import { InputError } from "../shared/util/errors.ts";
import { isUrl } from "../shared/util/io.ts";
import { EXIT, exitWith } from "./exit.ts";
import { withExamples } from "./help.ts";
import {
  type BaselineOptions,
  openState,
  readBaseline,
  type StateOptions,
  withBaselineOptions,
  withStateOption,
} from "./inputs.ts";
import { collectLive, type LiveOptions, selectScopes, withLiveOptions } from "./live.ts";
import { writeOutput } from "./output.ts";
import { formatOption, jsonText, painter } from "./terminal.ts";

interface Options extends LiveOptions, BaselineOptions, StateOptions {
  readonly notify?: boolean;
  readonly repository?: string;
  readonly send: boolean;
  readonly format: "text" | "json";
}

const SLACK_VARIABLES = ["SLACK_WEBHOOK_URL", "SLACK_BOT_TOKEN", "SLACK_CHANNEL"];

function skippedTrial(kind: Trial["kind"], subject: string, how: string): Trial[] {
  return [{ kind, subject, status: "skipped", message: `to try it, ${how}` }];
}

async function tryClouds(selection: ScopeSelection, options: LiveOptions): Promise<Trial[]> {
  const snapshots = await collectLive(selection, { ...options, probe: true });
  return [
    ...(selection.aws ? cloudTrials("aws", snapshots) : skippedTrial("aws", "AWS", "give --aws")),
    ...(selection.azure ? cloudTrials("azure", snapshots) : skippedTrial("azure", "Azure", "give --azure")),
  ];
}

function hasDestinations(options: Options, baseline: Baseline): boolean {
  return Boolean(options.notify ?? baseline.notify) || SLACK_VARIABLES.some((name) => process.env[name]?.trim());
}

/** The one that `fix --pr` would use. A clone or a CI variable is there unasked, so it counts only with `fix`. */
async function chooseRepository(options: Options, { fix }: Baseline): Promise<string | undefined> {
  const named = options.repository ?? fix?.repository;
  if (named !== undefined || !fix) return named;
  const { findRepositoryName } = await import("../adapters/github/clone.ts");
  return findRepositoryName(options.baseline?.find((path) => !isUrl(path)) ?? ".", process.env);
}

async function run(options: Options): Promise<void> {
  const baseline = await readBaseline(options);
  const selection = selectScopes(options, baseline.scopes);
  const state = await openState(options);
  const notifies = hasDestinations(options, baseline);
  const repository = await chooseRepository(options, baseline);
  if (!(selection.aws || selection.azure || state || notifies || repository)) {
    throw new InputError("nothing to try: give the options of your scan, such as --aws, --azure, --baseline, --state");
  }

  const { tryDestinations, tryGitHub, tryState } = await import("../adapters/doctor.ts");
  const parts = await Promise.all([
    tryClouds(selection, options),
    state ? tryState(state) : skippedTrial("state", "State store", "give --state"),
    notifies
      ? tryDestinations(process.env, baseline.notify, options.send)
      : skippedTrial("destination", "Slack", "set SLACK_WEBHOOK_URL, or SLACK_BOT_TOKEN with SLACK_CHANNEL"),
    repository
      ? tryGitHub(process.env, repository, baseline.fix)
      : skippedTrial("github", "GitHub", "give --repository"),
  ]);
  const trials = parts.flat();
  const ok = trials.every(({ status }) => status !== "failed");
  writeOutput(options.format === "json" ? jsonText({ version: 1, ok, trials }) : doctorText(trials, painter()));
  if (!ok) exitWith(EXIT.incomplete);
}

export function doctorCommand(): Command {
  const command = withStateOption(withBaselineOptions(withLiveOptions(new Command("doctor"))))
    .description("test credentials, permissions and alert destinations, and name what is missing")
    .option("--notify", "fail if no alert destination is set up")
    .option("--repository <owner/name>", "the GitHub repository to try (default: that of the baseline's pull requests)")
    .option("--no-send", "send no test message: only check the destinations' settings")
    .addOption(formatOption("result"))
    .action(run);
  return withExamples(command, {
    "Try the role in every account of the organisation": "doctor --aws --org --role driftwall-reader",
    "Try all that a baseline names, and the state store": "doctor --baseline driftwall.yaml --state s3://BUCKET",
  });
}

// The options that say what to read, which several subcommands share.

import { resolve, sep } from "node:path";
import { type Command, Option } from "commander";
import { confinedFiles } from "../adapters/confined-files.ts";
import { localFiles } from "../adapters/files.ts";
import { openStateStore } from "../adapters/state/open.ts";
import { terraformStateReader } from "../adapters/terraform-state.ts";
import { LEDGER, type Ledger } from "../shared/analysis/addresses/ledger.ts";
import { updateLedger } from "../shared/analysis/addresses/update.ts";
import { findUnscanned, withUnscanned } from "../shared/analysis/unscanned.ts";
import { type LoadOptions, loadBaseline } from "../shared/baseline/load.ts";
import type { Baseline } from "../shared/baseline/model/baseline.ts";
import { namedUnits } from "../shared/baseline/model/notify.ts";
import type { Scope } from "../shared/model/estate.ts";
import type { ReportedScope } from "../shared/model/report.ts";
import { parseKind } from "../shared/model/scope-selection.ts";
import { groupFailures, notCollectedLines } from "../shared/report/overview.ts";
import { readScopes } from "../shared/scan.ts";
import { loadSnapshots } from "../shared/snapshot/load.ts";
import type { Snapshot } from "../shared/snapshot/snapshot.ts";
import { InputError } from "../shared/util/errors.ts";
import type { Files, StateStore } from "../shared/util/io.ts";
import { readDocument } from "../shared/util/versioned-document.ts";
import { plural } from "../shared/util/words.ts";
import { EXIT, exitWith } from "./exit.ts";
import { collectLive, type LiveOptions, scopeFlags, selectScopes, withLiveOptions } from "./live.ts";
import { notify } from "./terminal.ts";

export interface BaselineOptions {
  readonly baseline?: readonly string[];
  readonly var?: readonly string[];
  readonly varFile?: readonly string[];
  readonly workspace?: string;
  readonly allowPath?: readonly string[];
}

export interface EstateOptions extends BaselineOptions, LiveOptions {
  readonly snapshot?: readonly string[];
}

export interface StateOptions {
  readonly state?: string;
}

export function asPaths(paths: readonly string[] = []): string[] {
  return paths.map((path) => path.replaceAll(sep, "/"));
}

export function allowPathOption(): Option {
  return new Option("--allow-path <path...>", "a file or folder outside the repository that baselines may read");
}

export function withBaselineOptions(command: Command): Command {
  return command
    .option(
      "--baseline <path...>",
      "files or folders that say what firewalls should admit: driftwall YAML, Terraform, CloudFormation, ARM, Bicep, Kubernetes manifests or Talos configs",
    )
    .option("--var <name=value...>", "a Terraform variable or a template's parameter")
    .option("--var-file <path...>", "a Terraform variable file or a template's parameter file")
    .option("--workspace <name>", "the value of terraform.workspace")
    .addOption(allowPathOption());
}

function parseVariable(text: string): [string, string] {
  const [, name, value] = /^\s*([\w:-]+)\s*=(.*)$/s.exec(text) ?? [];
  // The text is not repeated, as it may be a secret.
  if (name === undefined || value === undefined) throw new InputError("--var is written NAME=VALUE");
  return [name, value];
}

/** How to read baselines, by the flags and by Terraform's own environment variables. */
export function loadOptions(options: BaselineOptions): LoadOptions {
  const defaults = Object.entries(process.env).flatMap(([name, value = ""]) =>
    name.startsWith("TF_VAR_") ? [[name.slice("TF_VAR_".length), value]] : [],
  );
  return {
    variables: Object.fromEntries((options.var ?? []).map(parseVariable)),
    variableFiles: asPaths(options.varFile),
    defaults: Object.fromEntries(defaults),
    workspace: options.workspace ?? (process.env.TF_WORKSPACE || undefined),
    remote: terraformStateReader(),
    bicep: async (job) => (await import("../adapters/bicep.ts")).compileBicep(job),
  };
}

export function withEstateOptions(command: Command): Command {
  return withBaselineOptions(
    withLiveOptions(command).option(
      "--snapshot <path...>",
      "read saved API replies, such as those of `driftwall snapshot`: files or folders",
    ),
  );
}

export function withStateOption(command: Command): Command {
  return command.option(
    "--state <location>",
    "the store of past addresses, alerts and history: a folder, s3://BUCKET/PREFIX or an Azure Blob URL",
  );
}

/** Reads the baselines that the options name, from these files or from edited copies of them. */
export function baselineLoader(
  options: BaselineOptions & LiveOptions,
  everyVariant = false,
): (files: Files) => Promise<Baseline> {
  const settings = { ...loadOptions(options), everyVariant };
  // The flag adds to the baseline's switch, so that it holds for saved replies too.
  const flagged = (options.excludeKind ?? []).map(parseKind);
  return async (files) => {
    const { scopes, ...rest } = await loadBaseline(asPaths(options.baseline), files, settings);
    return { ...rest, scopes: { ...scopes, excludedKinds: [...(scopes.excludedKinds ?? []), ...flagged] } };
  };
}

const MAX_NOTICES = 8;

/** A large tree has hundreds. Whatever could hide a firewall is in the report. */
export function notifySummary(notices: readonly string[]): void {
  for (const notice of notices.slice(0, MAX_NOTICES)) notify(notice);
  const more = notices.length - MAX_NOTICES;
  if (more > 0) notify(`${plural(more, "more notice")}, which \`driftwall baseline export\` prints.`);
}

/** The first release accepted these flags without a baseline, so they are pointed out and not refused. */
function notifyUnusedFlags({ baseline, var: variables, varFile, workspace, allowPath }: BaselineOptions): void {
  const flags = { "--var": variables, "--var-file": varFile, "--workspace": workspace, "--allow-path": allowPath };
  const given = Object.entries(flags).flatMap(([flag, value]) => (value === undefined ? [] : flag));
  if (!baseline && given.length > 0) notify(`Ignored, as there is no --baseline: ${given.join(", ")}.`);
}

export async function readBaseline(options: BaselineOptions, everyVariant = false): Promise<Baseline> {
  notifyUnusedFlags(options);
  const baseline = await baselineLoader(options, everyVariant)(confinedFiles(options));
  notifySummary(baseline.notices);
  return baseline;
}

export async function openState({ state }: StateOptions): Promise<StateStore | undefined> {
  return state === undefined ? undefined : openStateStore(state);
}

export function hasEstate(options: EstateOptions, baseline: Baseline): boolean {
  const { aws, azure } = selectScopes(options, baseline.scopes);
  return Boolean(aws ?? azure ?? options.snapshot);
}

/** The arguments that decide which scopes are read. */
export function scopeArguments(options: EstateOptions): unknown {
  const paths = [options.snapshot, options.baseline].map((each) => each?.map((path) => resolve(path)).sort());
  return { ...scopeFlags(options), paths };
}

export async function readSnapshots(
  options: EstateOptions,
  baseline: Baseline,
  wantedUnits = namedUnits(baseline.notify),
): Promise<Snapshot[]> {
  if (!hasEstate(options, baseline)) {
    throw new InputError("nothing to read: give --aws, --azure or --snapshot PATH, or a baseline with `scopes`");
  }
  const saved = await loadSnapshots(asPaths(options.snapshot), localFiles);
  for (const notice of saved.notices) notify(notice);
  const live = await collectLive(selectScopes(options, baseline.scopes), { ...options, wantedUnits });
  const duplicate = live.find(({ scope }) => saved.snapshots.some((snapshot) => snapshot.scope === scope));
  if (duplicate) throw new InputError(`${duplicate.scope} is both in a snapshot and read live: choose one`);
  const snapshots = [...saved.snapshots, ...live];
  const scopes = snapshots.map(({ scope }) => scope);
  for (const { reason } of findUnscanned(baseline, scopes)) notify(`Not compared: ${reason}.`);
  return snapshots;
}

export async function readEstate(options: EstateOptions, baseline: Baseline): Promise<Scope[]> {
  return readScopes(await readSnapshots(options, baseline), baseline);
}

/** The stored ledger, brought up to date. It is not written back: only a scan does that. */
export async function readLedger(state: StateStore | undefined, scopes: readonly Scope[], now: Date): Promise<Ledger> {
  return updateLedger(state ? await readDocument(state, LEDGER) : {}, scopes, now.toISOString());
}

/** Flags narrow a scan on purpose. If `scopes` chose instead, a declaration outside those scopes is a finding. */
export function baselineToScan(options: EstateOptions, baseline: Baseline, snapshots: readonly Snapshot[]): Baseline {
  const scopes = snapshots.map(({ scope }) => scope);
  const isChosenByFlags = options.snapshot || Object.values(scopeFlags(options)).some(Boolean);
  return isChosenByFlags ? baseline : withUnscanned(baseline, scopes);
}

/** For subcommands whose output is not a report, and so has no place for what could not be read. */
export function notifyUnread(
  scopes: readonly Pick<ReportedScope, "id" | "errors" | "missingPermissions" | "unreadLists">[],
): void {
  for (const line of notCollectedLines(scopes)) notify(line);
  for (const scope of scopes) {
    for (const { calls, message, hint } of groupFailures(scope)) {
      notify([`${scope.id}: could not read ${calls.join(", ")}: ${message}`, hint].filter(Boolean).join(" "));
      exitWith(EXIT.incomplete);
    }
  }
}

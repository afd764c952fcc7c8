// The work of `driftwall fix`, which no other subcommand should have to load.

import { isAbsolute, resolve } from "node:path";
import { confinedFiles } from "../adapters/confined-files.ts";
import { localFiles } from "../adapters/files.ts";
import { folderToPatch, pathFrom, resolveSymlinks, writeEdits } from "../adapters/working-copy.ts";
import type { Baseline } from "../shared/baseline/model/baseline.ts";
import type { FixSelection } from "../shared/fix/fix-pass.ts";
import { type EditedFile, planFixes, type Unfixed } from "../shared/fix/plan.ts";
import { proposeFixes } from "../shared/fix/propose-fixes.ts";
import { fixedLines, outcomeLines, refusalLines, snippetLines } from "../shared/fix/summary.ts";
import { unifiedDiff } from "../shared/fix/unified-diff.ts";
import type { Workspace } from "../shared/fix/workspace.ts";
import type { CheckId, Severity } from "../shared/model/report.ts";
import { atLeast } from "../shared/model/severity.ts";
import { InputError } from "../shared/util/errors.ts";
import { type Files, isUrl } from "../shared/util/io.ts";
import { plural } from "../shared/util/words.ts";
import { EXIT, exitWith } from "./exit.ts";
import {
  baselineLoader,
  type EstateOptions,
  hasEstate,
  notifySummary,
  notifyUnread,
  openState,
  readEstate,
  readLedger,
  type StateOptions,
} from "./inputs.ts";
import { writeOutput } from "./output.ts";
import { notify, print } from "./terminal.ts";

export interface FixOptions extends EstateOptions, StateOptions {
  readonly write?: boolean;
  readonly pr?: boolean;
  readonly repository?: string;
  readonly base?: string;
  readonly maxOpen?: number;
  readonly adopt?: boolean;
  readonly check?: readonly CheckId[];
  readonly finding?: readonly string[];
  readonly severity?: Severity;
  readonly failOn: Severity | "never";
}

function toSelection({ maxOpen, adopt, check, finding, severity }: FixOptions): FixSelection {
  return { maxOpen, adopt, checks: check, findings: finding, severity };
}

async function openWorkspace(options: FixOptions, files: Files): Promise<Workspace> {
  const now = new Date();
  const workspace = { files, load: baselineLoader(options), now };
  const baseline = await workspace.load(files);
  notifySummary(baseline.notices);
  if (!hasEstate(options, baseline)) return { ...workspace, load: baselineLoader(options, true) };
  const state = await openState(options);
  const scopes = await readEstate(options, baseline);
  notifyUnread(scopes);
  return { ...workspace, estate: { scopes, ledger: await readLedger(state, scopes, now) } };
}

function printDiff(files: readonly EditedFile[], { baseline = [] }: FixOptions): void {
  const paths = files.map(({ path }) => path);
  const folder = folderToPatch(paths, baseline[0] ?? ".");
  if (folder !== resolve()) notify(`The diff's paths start at ${folder}.`);
  writeOutput(unifiedDiff(files.map((file) => ({ ...file, path: pathFrom(folder, file.path) ?? file.path }))));
}

/** Snippets go to stdout before the diff, where `git apply` takes them for a preamble. */
function printUnfixed(unfixed: Unfixed, { failOn }: FixOptions): void {
  print(snippetLines(unfixed));
  for (const line of refusalLines(unfixed)) notify(line);
  const remaining = [...unfixed.refusals, ...unfixed.snippets.map(({ goal }) => goal)];
  if (failOn !== "never" && remaining.some(({ result }) => atLeast(result.severity, failOn))) exitWith(EXIT.findings);
}

async function editLocally(options: FixOptions): Promise<void> {
  const plan = await planFixes(await openWorkspace(options, confinedFiles(options)), toSelection(options));
  const { fixed, snippets, refusals } = plan;
  const files = await resolveSymlinks(plan.files);
  if (options.write) await writeEdits(files);
  printUnfixed(plan, options);
  printDiff(files, options);
  for (const line of fixedLines(fixed)) notify(line);
  const edited = `${plural(fixed.length, "finding")} fixed in ${plural(files.length, "file")}`;
  const next = options.write
    ? "Apply the code as usual."
    : "Nothing was written: add --write, or pipe this to `git apply`.";
  if (files.length > 0) notify(`${edited}. ${next}`);
  else notify(snippets.length + refusals.length > 0 ? "No file is edited." : "Nothing to fix.");
}

/** The local baseline's `fix` settings. Undefined when its files are not on this machine. */
async function localSettings(options: FixOptions, paths: readonly string[]): Promise<Baseline["fix"]> {
  const kinds = await Promise.all(paths.map((path) => localFiles.kind(path)));
  return kinds.includes(undefined) ? undefined : (await baselineLoader(options)(confinedFiles(options))).fix;
}

async function openPulls(options: FixOptions): Promise<void> {
  const { withCloneFallback, findRepositoryName, findRepositoryRoot } = await import("../adapters/github/clone.ts");
  const paths = options.baseline?.filter((path) => !isUrl(path)) ?? [];
  const settings = await localSettings(options, paths);
  const name = options.repository ?? settings?.repository ?? (await findRepositoryName(paths[0] ?? ".", process.env));
  if (!name) throw new InputError("--pr needs a repository: give --repository OWNER/NAME, or run it in a clone");
  const { gitHubFromEnvironment } = await import("../adapters/github/github.ts");
  const base = await gitHubFromEnvironment(process.env, name).checkout(options.base ?? settings?.base);
  const root = await findRepositoryRoot(paths, name, base.files);
  if (!root)
    throw new InputError(`is not on ${base.ref} of ${name}: push it first, or give --base`, { file: paths[0] ?? "." });

  // Lint findings and branches are named after paths, so a path must be spelled the same however it was typed.
  const fromRoot = (path: string): string => (isUrl(path) ? path : (pathFrom(root, path) ?? resolve(path)));
  const rooted = { ...options, baseline: options.baseline?.map(fromRoot), varFile: options.varFile?.map(fromRoot) };
  // A pull request changes the base branch, so that is what must be proven, whatever is checked out.
  const clone = confinedFiles({ ...options, baseline: [root, ...paths] });
  const workspace = await openWorkspace(rooted, withCloneFallback(base.files, root, clone));
  const canEdit = async (path: string): Promise<boolean> => (await base.files.kind(path)) === "file";
  // They are recorded in each pull request, so none that is local to this machine is among them.
  const given = [...(rooted.baseline ?? []), ...(rooted.varFile ?? [])];
  const inputs = given.filter((path) => !isUrl(path) && !isAbsolute(path));
  const results = await proposeFixes({ ...workspace, canEdit }, { ...base, inputs }, toSelection(options));
  printUnfixed(results, options);
  print(outcomeLines(results));
  for (const notice of results.notices) notify(notice);
  if (results.outcomes.length === 0) notify("No pull request is needed.");
  if (results.outcomes.some(({ outcome }) => outcome === "failed")) exitWith(EXIT.incomplete);
}

export async function fix(options: FixOptions): Promise<void> {
  if (!options.baseline) throw new InputError("nothing to edit: give --baseline PATH");
  if (!options.pr && (options.repository ?? options.base ?? options.maxOpen) !== undefined)
    throw new InputError("--repository, --base and --max-open need --pr");
  await (options.pr ? openPulls(options) : editLocally(options));
}

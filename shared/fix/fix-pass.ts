// One pass over the files: sets a goal for each finding, and drafts its edits.

import type { CheckContext } from "../analysis/context.ts";
import { DEFAULT_FIX, type FixSettings } from "../baseline/model/fix.ts";
import { Simulator } from "../changes/simulate.ts";
import { type CheckResult, runChecks } from "../checks/run.ts";
import { atLeast, rankOf } from "../model/severity.ts";
import { findingId, reportedIds } from "../report/build.ts";
import { compareText } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import { createEditFinder, type GoalEdits } from "./editors/draft.ts";
import type { FixGoal, Reason } from "./goal.ts";
import { buildGoal } from "./goals/build-goal.ts";
import { createProver, type Prover } from "./proof.ts";
import { type BaselineFiles, buildContext, type FileContents, readBaselineFiles, type Workspace } from "./workspace.ts";

export interface RefusedGoal {
  readonly result: CheckResult;
  readonly reason: Reason;
}

export interface FixPass {
  readonly loaded: BaselineFiles;
  readonly context: CheckContext;
  readonly settings: FixSettings;
  /** Every finding, whether or not it was chosen for fixing. */
  readonly results: readonly CheckResult[];
  /** Most urgent first. */
  readonly drafts: readonly GoalEdits[];
  readonly refusals: readonly RefusedGoal[];
  readonly prove: Prover;
}

export interface FixSelection extends Partial<FixSettings> {
  /** Only the findings with these ids. */
  readonly findings?: readonly string[];
}

export async function startPass(
  workspace: Workspace,
  selection: FixSelection,
  edited: FileContents = new Map(),
): Promise<FixPass> {
  const loaded = await readBaselineFiles(workspace, edited);
  const context = buildContext(workspace, loaded.baseline);
  const stated = Object.fromEntries(Object.entries(selection).filter(([, value]) => value !== undefined));
  const settings: FixSettings = { ...DEFAULT_FIX, ...loaded.baseline.fix, ...stated };
  const { results } = runChecks(context);
  const unknownId =
    edited.size === 0 &&
    selection.findings?.find((id) => !results.some((each) => reportedIds(each, context).includes(id)));
  if (unknownId)
    throw new InputError(`no finding has the id "${unknownId}": give fix the inputs of the scan that showed it`);
  const chosen = results
    .filter(({ severity }) => atLeast(severity, settings.severity))
    .filter(({ check }) => settings.checks?.includes(check.id) ?? true)
    .map((result) => ({ result, id: findingId(result) }))
    .filter(({ result }) => reportedIds(result, context).some((id) => selection.findings?.includes(id) ?? true))
    .sort((a, b) => rankOf(b.result.severity) - rankOf(a.result.severity) || compareText(a.id, b.id));

  const findEdits = createEditFinder(workspace, loaded);
  const simulator = new Simulator(context, results);
  const goals: FixGoal[] = [];
  const drafts: GoalEdits[] = [];
  const refusals: RefusedGoal[] = [];
  for (const { result } of chosen) {
    const goal = buildGoal(result, simulator, settings);
    if (typeof goal !== "string") goals.push(goal);
    const drafted = typeof goal === "string" ? goal : await findEdits(goal);
    if (typeof drafted === "string") refusals.push({ result, reason: drafted });
    else drafts.push(drafted);
  }
  const prove = createProver(workspace, loaded, context, goals);
  return { loaded, context, settings, results, drafts, refusals, prove };
}

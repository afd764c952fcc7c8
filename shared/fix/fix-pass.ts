// One pass over the files: sets a goal for each finding, drafts its edits, and proves which work together.

import { posix } from "node:path";
import type { CheckContext } from "../analysis/context.ts";
import { DEFAULT_FIX, type FixSettings } from "../baseline/model/fix.ts";
import { type CheckResult, runChecks } from "../checks/run.ts";
import { atLeast, rankOf } from "../model/severity.ts";
import { findingId, reportedIds } from "../report/build.ts";
import { compareText, groupBy } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import { createDrafter, type Draft, reformat } from "./editors/draft.ts";
import { detectEncoder } from "./encoding.ts";
import type { FixGoal, Reason } from "./goal.ts";
import { buildGoal } from "./goals/build-goal.ts";
import { createProver, type Proof, type Prover } from "./proof.ts";
import { applyEdits, type TextEdit } from "./text-edits.ts";
import { type BaselineFiles, buildContext, type FileContents, read, type Workspace } from "./workspace.ts";

export interface Refusal {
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
  readonly drafts: readonly Draft[];
  readonly refusals: readonly Refusal[];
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
  const loaded = await read(workspace, edited);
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

  const draft = createDrafter(workspace, loaded);
  const goals: FixGoal[] = [];
  const drafts: Draft[] = [];
  const refusals: Refusal[] = [];
  for (const { result } of chosen) {
    const goal = buildGoal(result, context, settings);
    if (typeof goal !== "string") goals.push(goal);
    const drafted = typeof goal === "string" ? goal : await draft(goal);
    if (typeof drafted === "string") refusals.push({ result, reason: drafted });
    else drafts.push(drafted);
  }
  const prove = createProver(workspace, loaded, context, goals);
  return { loaded, context, settings, results, drafts, refusals, prove };
}

function editFiles(edits: readonly TextEdit[], { contents, text }: BaselineFiles): FileContents | Reason {
  const edited = new Map<string, Uint8Array>();
  for (const [path, own] of groupBy(edits, ({ file }) => posix.normalize(file))) {
    const encode = detectEncoder(text(path), contents.get(path) ?? new Uint8Array());
    if (!encode) return `${path} cannot be saved again in its own encoding`;
    const after = applyEdits(text(path), own);
    if (after === undefined) return `its rules need different values in the same place of ${path}`;
    edited.set(path, encode(reformat(path, text(path), after)));
  }
  return edited;
}

interface ProvenEdits {
  readonly edited: FileContents;
  readonly proof: Proof | undefined;
  readonly refusals: readonly Refusal[];
}

/** Most edits pass the proof, so all are tried at once, and bisected only on failure. */
export async function proveEdits({ loaded, prove }: FixPass, drafts: readonly Draft[]): Promise<ProvenEdits> {
  let accepted: { goal: FixGoal; edits: readonly TextEdit[] }[] = [];
  let proven: Omit<ProvenEdits, "refusals"> = { edited: new Map(), proof: undefined };
  const refusals: Refusal[] = [];

  async function tryEdits(more: typeof accepted): Promise<Reason | undefined> {
    const all = [...accepted, ...more];
    const edits = all.flatMap((each) => each.edits);
    const edited = editFiles(edits, loaded);
    if (typeof edited === "string") return edited;
    const goals = all.map(({ goal }) => goal);
    const proof = await prove(edited, goals);
    if (typeof proof === "string") return proof;
    [accepted, proven] = [all, { edited, proof }];
    return undefined;
  }

  async function tryDraft({ goal, alternatives }: Draft): Promise<void> {
    let reason: Reason | undefined = "";
    // The last reason is kept: the simplest alternative comes last, and its failure is the most useful.
    for (const edits of alternatives) {
      reason = await tryEdits([{ goal, edits }]);
      if (!reason) return;
    }
    refusals.push({ result: goal.result, reason });
  }

  async function bisect(some: readonly Draft[]): Promise<void> {
    const left = some.filter(({ goal }) => !proven.proof?.fulfilled.includes(goal));
    if (left.length <= 1) return left[0] && tryDraft(left[0]);
    if (!(await tryEdits(left.map(({ goal, alternatives }) => ({ goal, edits: alternatives[0] ?? [] }))))) return;
    await bisect(left.slice(0, left.length >> 1));
    await bisect(left.slice(left.length >> 1));
  }

  await bisect(drafts);
  const fixed = new Set(proven.proof?.fulfilled.map(({ result }) => result));
  return { ...proven, refusals: refusals.filter(({ result }) => !fixed.has(result)) };
}

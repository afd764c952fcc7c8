// One look at the files: what each finding asks for, and which edits can be proven together.

import { posix } from "node:path";
import type { Context } from "../analysis/context.ts";
import type { FixSettings } from "../baseline/model/fix.ts";
import { DEFAULT_FIX } from "../baseline/model/fix.ts";
import { type Judgement, judge } from "../checks/run.ts";
import { atLeast, rankOf } from "../model/severity.ts";
import { findingId } from "../report/build.ts";
import { compareText, groupBy } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import { type Draft, drafterFor, tidied } from "./editors/all.ts";
import { applyEdits, type Edit } from "./edits.ts";
import { encoderFor } from "./encoding.ts";
import { type Proof, type Prover, proverFor } from "./proof.ts";
import type { Reason, Wish } from "./wish.ts";
import { wishFor } from "./wishes/all.ts";
import { type Contents, contextOf, type Reading, read, type Workspace } from "./workspace.ts";

export interface Refusal {
  readonly judgement: Judgement;
  readonly reason: Reason;
}

export interface Round {
  readonly reading: Reading;
  readonly context: Context;
  readonly settings: FixSettings;
  /** Every finding, whether or not it was chosen for fixing. */
  readonly judgements: readonly Judgement[];
  /** Most urgent first. */
  readonly drafts: readonly Draft[];
  readonly refusals: readonly Refusal[];
  readonly prove: Prover;
}

export interface Choice extends Partial<FixSettings> {
  /** Only the findings with these ids. */
  readonly findings?: readonly string[];
}

export async function openRound(workspace: Workspace, choice: Choice, edited: Contents = new Map()): Promise<Round> {
  const reading = await read(workspace, edited);
  const context = contextOf(workspace, reading.baseline);
  const stated = Object.fromEntries(Object.entries(choice).filter(([, value]) => value !== undefined));
  const settings: FixSettings = { ...DEFAULT_FIX, ...reading.baseline.fix, ...stated };
  const { judgements } = judge(context);
  const stray = edited.size === 0 && choice.findings?.find((id) => !judgements.some((each) => findingId(each) === id));
  if (stray) throw new InputError(`no finding has the id "${stray}": give fix the inputs of the scan that showed it`);
  const chosen = judgements
    .map((judgement) => ({ judgement, id: findingId(judgement) }))
    .filter(
      ({ judgement: { check, severity } }) =>
        atLeast(severity, settings.severity) && (settings.checks?.includes(check.id) ?? true),
    )
    .filter(({ id }) => choice.findings?.includes(id) ?? true)
    .sort((a, b) => rankOf(b.judgement.severity) - rankOf(a.judgement.severity) || compareText(a.id, b.id));

  const draft = drafterFor(workspace, reading, context);
  const wishes: Wish[] = [];
  const drafts: Draft[] = [];
  const refusals: Refusal[] = [];
  for (const { judgement } of chosen) {
    const wish = wishFor(judgement, context, settings);
    if (typeof wish !== "string") wishes.push(wish);
    const drafted = typeof wish === "string" ? wish : await draft(wish);
    if (typeof drafted === "string") refusals.push({ judgement, reason: drafted });
    else drafts.push(drafted);
  }
  return {
    reading,
    context,
    settings,
    judgements,
    drafts,
    refusals,
    prove: proverFor(workspace, reading, context, wishes),
  };
}

function contentsAfter(edits: readonly Edit[], { contents, text }: Reading): Contents | Reason {
  const edited = new Map<string, Uint8Array>();
  for (const [path, own] of groupBy(edits, ({ file }) => posix.normalize(file))) {
    const encode = encoderFor(text(path), contents.get(path) ?? new Uint8Array());
    if (!encode) return `${path} cannot be saved again in its own encoding`;
    const after = applyEdits(text(path), own);
    if (after === undefined) return `its rules need different values in the same place of ${path}`;
    edited.set(path, encode(tidied(path, text(path), after)));
  }
  return edited;
}

/** Edits that were proven together. */
export interface Settlement {
  readonly edited: Contents;
  readonly proof: Proof | undefined;
  readonly refusals: readonly Refusal[];
}

/** Most edits hold, so all are tried at once, and by halves only where that fails. */
export async function settle({ reading, prove }: Round, drafts: readonly Draft[]): Promise<Settlement> {
  let taken: { wish: Wish; edits: readonly Edit[] }[] = [];
  let proven: Omit<Settlement, "refusals"> = { edited: new Map(), proof: undefined };
  const refusals: Refusal[] = [];

  async function take(more: typeof taken): Promise<Reason | undefined> {
    const all = [...taken, ...more];
    const edited = contentsAfter(
      all.flatMap(({ edits }) => edits),
      reading,
    );
    if (typeof edited === "string") return edited;
    const proof = await prove(
      edited,
      all.map(({ wish }) => wish),
    );
    if (typeof proof === "string") return proof;
    [taken, proven] = [all, { edited, proof }];
    return undefined;
  }

  async function takeOne({ wish, ways }: Draft): Promise<void> {
    let reason: Reason = "";
    for (const edits of ways) {
      const fault = await take([{ wish, edits }]);
      if (!fault) return;
      // The plainest way comes last, and so does the reason that is most to the point.
      reason = fault;
    }
    refusals.push({ judgement: wish.judgement, reason });
  }

  async function takeSome(some: readonly Draft[]): Promise<void> {
    const left = some.filter(({ wish }) => !proven.proof?.fulfilled.includes(wish));
    if (left.length <= 1) return left[0] && takeOne(left[0]);
    if (!(await take(left.map(({ wish, ways }) => ({ wish, edits: ways[0] ?? [] }))))) return;
    await takeSome(left.slice(0, left.length >> 1));
    await takeSome(left.slice(left.length >> 1));
  }

  await takeSome(drafts);
  const fixed = new Set(proven.proof?.fulfilled.map(({ judgement }) => judgement));
  return { ...proven, refusals: refusals.filter(({ judgement }) => !fixed.has(judgement)) };
}

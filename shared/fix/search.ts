// Finds the edits that pass the proof together. A proof reads every file again, so each is made to decide many edits.

import { posix } from "node:path";
import { scopedId } from "../model/resource.ts";
import { flattenPeers } from "../model/rule.ts";
import { groupAlike, groupBy, present, unique } from "../util/collections.ts";
import type { Span } from "../util/errors.ts";
import { type GoalEdits, reformat } from "./editors/draft.ts";
import { detectEncoder } from "./encoding.ts";
import type { FixPass, RefusedGoal } from "./fix-pass.ts";
import type { FixGoal, Reason } from "./goal.ts";
import { firewallKey, type Proof, type ProofFailure } from "./proof.ts";
import { applyEdits, type TextEdit } from "./text-edits.ts";
import type { BaselineFiles, FileContents } from "./workspace.ts";

export interface ProvenEdits {
  readonly edited: FileContents;
  readonly proof: Proof | undefined;
  readonly refusals: readonly RefusedGoal[];
  /** Whether a refused edit may pass once the others are made. */
  readonly mayPassLater: boolean;
}

/** One of a draft's alternatives. */
interface Attempt extends GoalEdits {
  readonly turn: number;
}

const editsOf = ({ alternatives, turn }: Attempt): readonly TextEdit[] => alternatives[turn] ?? [];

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

function touches(edit: TextEdit, { file, start, end }: Span): boolean {
  const range = "list" in edit ? edit.list[edit.index] : edit;
  return range !== undefined && range.start < end && start < range.end && edit.file === posix.normalize(file);
}

/** The attempts for the firewall at fault, and those that edit one of its values. */
function findSuspects({ goal, diffs = [] }: ProofFailure, batch: readonly Attempt[]): Attempt[] {
  if (goal) return batch.filter((each) => each.goal === goal);
  const keys = diffs.map(({ fw }) => scopedId(fw.firewall));
  const peers = diffs.flatMap(({ before }) => before.rules).flatMap(({ remote }) => flattenPeers(remote));
  const spans = present(peers.map(({ literal }) => literal));
  return batch.filter(
    (each) =>
      keys.includes(firewallKey(each.goal)) || editsOf(each).some((edit) => spans.some((span) => touches(edit, span))),
  );
}

/** Blame only orders the search. Whatever is accepted has passed the whole proof, with all that was accepted before. */
class Search {
  #accepted: readonly Attempt[] = [];
  #proven: Pick<ProvenEdits, "edited" | "proof"> = { edited: new Map(), proof: undefined };
  readonly #refused = new Map<FixGoal, ProofFailure>();

  constructor(private readonly pass: FixPass) {}

  async run(attempts: readonly Attempt[]): Promise<void> {
    const met = new Set(this.#proven.proof?.fulfilled);
    const batch = attempts.filter(({ goal }) => !met.has(goal));
    const faults = batch.length > 0 ? await this.#tryAll(batch) : [];
    if (faults.length === 0) return;
    const { failed, postponed } = assignBlame(faults, batch);
    const half = batch.length >> 1;
    if (failed.size === 0 && postponed.size === 0) {
      await this.run(batch.slice(0, half));
      return this.run(batch.slice(half));
    }
    const now = batch.filter((each) => failed.has(each) || !postponed.has(each));
    await this.run(now.flatMap((each) => this.#next(each, failed.get(each))));
    await this.run([...postponed].filter((each) => !failed.has(each)));
  }

  result(): ProvenEdits {
    const { proof } = this.#proven;
    const met = new Set(proof?.fulfilled);
    const refused = [...this.#refused].filter(([goal]) => !met.has(goal));
    const changed = new Set(proof?.diffs.map(({ fw }) => scopedId(fw.firewall)));
    const mayPass = ([goal, fault]: [FixGoal, ProofFailure]): boolean =>
      !(fault.goal ?? fault.diffs) ||
      [firewallKey(goal), ...(fault.diffs ?? []).map(({ fw }) => scopedId(fw.firewall))].some((key) =>
        changed.has(key),
      );
    return {
      ...this.#proven,
      refusals: refused.map(([{ result }, { reason }]) => ({ result, reason })),
      mayPassLater: proof !== undefined && refused.some(mayPass),
    };
  }

  async #tryAll(batch: readonly Attempt[]): Promise<ProofFailure[]> {
    const all = [...this.#accepted, ...batch];
    const edited = editFiles(all.flatMap(editsOf), this.pass.loaded);
    if (typeof edited === "string") return [{ reason: edited }];
    const goals = all.map(({ goal }) => goal);
    const proof = await this.pass.prove(edited, goals);
    if (Array.isArray(proof)) return proof;
    [this.#accepted, this.#proven] = [all, { edited, proof }];
    return [];
  }

  /** The last fault is kept: the simplest alternative comes last, and its failure is the most useful. */
  #next(attempt: Attempt, fault: ProofFailure | undefined): Attempt[] {
    if (!fault) return [attempt];
    if (attempt.turn + 1 < attempt.alternatives.length) return [{ ...attempt, turn: attempt.turn + 1 }];
    this.#refused.set(attempt.goal, fault);
    return [];
  }
}

/** An edit fails if it is the only suspect of a fault. Of several suspects, half wait until the rest are decided. */
function assignBlame(
  faults: readonly ProofFailure[],
  batch: readonly Attempt[],
): { failed: Map<Attempt, ProofFailure>; postponed: Set<Attempt> } {
  const [failed, postponed] = [new Map<Attempt, ProofFailure>(), new Set<Attempt>()];
  for (const fault of faults) {
    const suspects = batch.length === 1 ? batch : findSuspects(fault, batch);
    const alike = groupAlike(suspects, (each) => JSON.stringify(unique(editsOf(each))));
    if (alike.length > 1) for (const each of alike.slice(alike.length >> 1).flat()) postponed.add(each);
    else for (const each of suspects) if (!failed.has(each)) failed.set(each, fault);
  }
  return { failed, postponed };
}

export async function proveEdits(pass: FixPass, drafts: readonly GoalEdits[]): Promise<ProvenEdits> {
  const search = new Search(pass);
  await search.run(drafts.map((draft) => ({ ...draft, turn: 0 })));
  return search.result();
}

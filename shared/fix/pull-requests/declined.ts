// The findings whose fix a person has refused, by closing its pull request or by reverting it.

import type { PullContext } from "./context.ts";
import { asksToProposeAgain } from "./description.ts";
import { isReverted } from "./history.ts";
import { parseMarker, recordedIds } from "./record.ts";
import type { Pull } from "./repository.ts";

export interface Declined {
  /** The newest pull request that was refused. */
  readonly pull: Pull | undefined;
  readonly covers: (id: string) => boolean;
}

async function isDeclined({ repository, tip }: PullContext, pull: Pull): Promise<boolean> {
  if (pull.state === "open" || asksToProposeAgain(pull.body)) return false;
  return pull.state === "merged" ? isReverted(repository, pull.head, tip) : !parseMarker(pull.body)?.closedByUs;
}

/** `pulls` are all that a branch has had, newest first. One whose findings are not on record declines them all. */
export async function findDeclined(context: PullContext, pulls: readonly Pull[]): Promise<Declined> {
  const decided = new Map<string, boolean>();
  let newest: Pull | undefined;
  let coversRest = false;
  for (const [index, pull] of pulls.entries()) {
    const [ids, declined] = [recordedIds(pull.body), await isDeclined(context, pull)];
    if (declined) newest ??= pull;
    coversRest ||= declined && ids.length === 0 && index === 0;
    // The newest pull request that showed a finding decides.
    for (const id of ids) if (!decided.has(id)) decided.set(id, declined);
  }
  return { pull: newest, covers: (id) => decided.get(id) ?? coversRest };
}

// Reads edited files again and runs the engine on them.
import type { Context } from "../analysis/context.ts";

import type { Baseline } from "../baseline/model/baseline.ts";
import { resourceOf } from "../checks/check.ts";
import { type Judgement, judge } from "../checks/run.ts";
import type { Firewall } from "../model/firewall.ts";
import { rankOf } from "../model/severity.ts";
import { findingId } from "../report/build.ts";
import { lazy } from "../util/cache.ts";
import { groupBy, present } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import { listOf } from "../util/words.ts";
import { applier, keyOf } from "./applied.ts";
import { declarationsIn, phrasesFor, type Shift, shiftsBetween, whyIntentChanged, whyUncalledFor } from "./shifts.ts";
import type { Reason, Wish } from "./wish.ts";
import { type Contents, contextOf, type Reading, read, type Workspace } from "./workspace.ts";

export interface Proof {
  readonly shifts: readonly Shift[];
  /** Those that it was made for, and those that it fulfils besides. */
  readonly fulfilled: readonly Wish[];
  /** Of those, the ones whose finding has another part, which stays. */
  readonly partly: readonly Wish[];
}

export type Prover = (edited: Contents, targets: readonly Wish[]) => Promise<Proof | Reason>;

interface Outlook {
  readonly firewalls: ReadonlyMap<string, Firewall>;
  readonly findings: ReadonlyMap<string, Judgement>;
}

function whyWorse(before: Outlook, after: Outlook): Reason | undefined {
  for (const [id, { check, verdict, traffic, severity }] of after.findings) {
    const old = before.findings.get(id);
    if (!old) return `it would cause a new finding, ${check.id}: ${verdict.summary}`;
    if (!old.traffic.covers(traffic) || rankOf(severity) > rankOf(old.severity))
      return `it would worsen a finding of ${check.id}: ${verdict.summary}`;
  }
  return undefined;
}

function whyUnfulfilled({ judgement, resolves, needs }: Wish, { firewalls, findings }: Outlook): Reason | undefined {
  const left = findings.get(findingId(judgement));
  if (left && (resolves.isEmpty() || left.traffic.overlaps(resolves)))
    return `the finding would remain: ${left.verdict.summary}`;
  const policy = firewalls.get(keyOf(resourceOf(judgement.lead)))?.[judgement.lead.direction];
  if (!policy || policy.admitted.covers(needs)) return undefined;
  return `${listOf(phrasesFor(needs.subtract(policy.admitted), policy), 3)} would be locked out`;
}

/** Both sides are judged as applied, so that a difference between them is the edit's doing and not old drift. */
export function proverFor(workspace: Workspace, original: Reading, context: Context, wishes: readonly Wish[]): Prover {
  const apply = lazy(() => applier(context));
  const outlookOf = (written: Context): Outlook => {
    const { estate } = workspace;
    const applied = estate ? contextOf(workspace, written.baseline, apply()(written, estate.scopes)) : written;
    return {
      firewalls: new Map(applied.subjects.map(({ firewall }) => [keyOf(firewall), firewall])),
      findings: new Map(judge(applied).judgements.map((each) => [findingId(each), each])),
    };
  };
  const byFirewall = groupBy(wishes, ({ judgement }) => keyOf(resourceOf(judgement.lead)));
  const declarations = lazy(() => declarationsIn(context));
  const before = lazy(() => outlookOf(context));

  function prove(baseline: Baseline, targets: readonly Wish[]): Proof | Reason {
    const written = contextOf(workspace, baseline);
    const shifts = shiftsBetween(declarations(), declarationsIn(written));
    const [excess] = present([
      whyIntentChanged(original.baseline, baseline, targets),
      ...shifts.map((shift) =>
        whyUncalledFor(shift, shift.unread ? wishes : (byFirewall.get(keyOf(shift.subject.firewall)) ?? [])),
      ),
    ]);
    if (excess) return excess;

    const after = outlookOf(written);
    const shifted = new Set(shifts.map(({ subject }) => keyOf(subject.firewall)));
    const isShifted = ({ judgement }: Wish): boolean => shifted.has(keyOf(resourceOf(judgement.lead)));
    if (targets.some((wish) => wish.changes.some(({ kind }) => kind !== "preserve") && !isShifted(wish)))
      return "editing that value does not change the rule";
    const [fault] = present([whyWorse(before(), after), ...targets.map((wish) => whyUnfulfilled(wish, after))]);
    if (fault) return fault;

    const isFound = ({ judgement }: Wish, { findings }: Outlook): boolean => findings.has(findingId(judgement));
    const fulfilled = wishes.filter(
      (wish) => targets.includes(wish) || (isShifted(wish) && isFound(wish, before()) && !whyUnfulfilled(wish, after)),
    );
    return { shifts, fulfilled, partly: fulfilled.filter((wish) => isFound(wish, after)) };
  }

  return async (edited, targets) => {
    try {
      return prove((await read(workspace, new Map([...original.contents, ...edited]))).baseline, targets);
    } catch (error) {
      if (error instanceof InputError) return `the edited files would not be valid (${error.message})`;
      throw error;
    }
  };
}

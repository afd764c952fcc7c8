// Proves an edit: reads the edited files, checks that only what was planned changed in them, and asks the simulator.

import type { CheckContext } from "../analysis/context.ts";
import { applyRules } from "../apply/firewalls.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import { findingKey, type Worsening, whyWorse } from "../changes/compare.ts";
import { whyStopsService } from "../changes/harm.ts";
import type { Revision } from "../changes/revise.ts";
import { excusedBy, whyCutsOff } from "../changes/senders.ts";
import { type Outcome, Simulator } from "../changes/simulate.ts";
import { resourceOf } from "../checks/check.ts";
import { runChecks } from "../checks/run.ts";
import type { Firewall } from "../model/firewall.ts";
import { scopedId } from "../model/resource.ts";
import { DIRECTIONS, flattenPeers, type RulePeer } from "../model/rule.ts";
import { Ranges } from "../packets/ranges.ts";
import { lazy } from "../util/cache.ts";
import { groupBy, present } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import { listOf } from "../util/words.ts";
import type { FixGoal, Reason } from "./goal.ts";
import { diffPolicies, indexPolicies, type PolicyDiff, trafficPhrases, whyUnjustified } from "./policy-diff.ts";

import { type BaselineFiles, buildContext, type FileContents, readBaselineFiles, type Workspace } from "./workspace.ts";

export interface Proof {
  readonly diffs: readonly PolicyDiff[];
  /** The goals that the edit targeted, and any others that it also meets. */
  readonly fulfilled: readonly FixGoal[];
  /** The fulfilled goals whose finding remains in part. */
  readonly partly: readonly FixGoal[];
}

/** One way in which edits fail, with what is known of which edit is to blame. */
export interface ProofFailure {
  readonly reason: Reason;
  /** The goal that is not met. */
  readonly goal?: FixGoal;
  /** The changes to the code of the firewall that is harmed, or that does the harm. */
  readonly diffs?: readonly PolicyDiff[];
}

/** Gives every fault of the first kind that it finds, so that one reading can refuse many edits. */
export type Prover = (edited: FileContents, targets: readonly FixGoal[]) => Promise<Proof | ProofFailure[]>;

export const firewallKey = ({ result }: FixGoal): string => scopedId(resourceOf(result.candidate));

function faultOf(reason: Reason | undefined, blame: Omit<ProofFailure, "reason"> = {}): ProofFailure[] {
  return reason ? [{ reason, ...blame }] : [];
}

/** Flows and exceptions use named addresses too, and an edit must not change what it is proven against. */
function whyIntentChanged(before: Baseline, after: Baseline, goals: readonly FixGoal[]): Reason | undefined {
  const exchanged = Ranges.union(goals.flatMap(({ exchange }) => (exchange ? [exchange.old, exchange.current] : [])));
  const isExchanged = ({ endpoints, reference }: RulePeer): boolean =>
    !exchanged.isEmpty() && (reference ? reference.kind === "nat" : exchanged.covers(endpoints));
  const peerTexts = (peers: readonly RulePeer[] = []): string[] =>
    flattenPeers(peers).flatMap((peer) => (isExchanged(peer) ? [] : peer.text));
  const intent = ({ flows, exceptions }: Baseline): string =>
    JSON.stringify([...flows, ...exceptions].map(({ from, to }) => [peerTexts(from), peerTexts(to)]));
  return intent(before) === intent(after) ? undefined : "a flow or an exception uses the same value";
}

function whyUnfulfilled(goal: FixGoal, { findings }: Outcome, firewall: Firewall | undefined): Reason | undefined {
  const { result, resolves, needs } = goal;
  const left = findings.get(findingKey(result));
  if (left && (resolves.isEmpty() || left.traffic.overlaps(resolves)))
    return `the finding would remain: ${left.details.summary}`;
  const policy = firewall?.[result.candidate.direction];
  if (!policy || policy.admitted.covers(needs)) return undefined;
  return `${listOf(trafficPhrases(needs.subtract(policy.admitted), policy), 3)} would be locked out`;
}

function whyShutsOut(revision: Revision, goals: readonly FixGoal[], context: CheckContext): Reason | undefined {
  const { before, after } = revision;
  const stopped = DIRECTIONS.map((each) =>
    whyStopsService(before, each, before.firewall[each].admitted.subtract(after.firewall[each].admitted), context),
  );
  const excused = excusedBy(goals.map(({ result }) => result));
  return (present(stopped)[0] ?? (context.mode === "scan" ? whyCutsOff(context, revision, excused) : undefined))?.text;
}

/** `diffsOf` gives the changes to the code of a firewall, by its scoped id. */
function findHarm(
  { worsened, revisions }: Outcome,
  { context }: Simulator,
  goals: ReadonlyMap<string, readonly FixGoal[]>,
  diffsOf: ReadonlyMap<string, readonly PolicyDiff[]>,
): ProofFailure[] {
  const worse = (each: Worsening): ProofFailure[] =>
    faultOf(whyWorse([each])?.text, { diffs: diffsOf.get(scopedId(resourceOf(each.result.candidate))) });
  const shut = (revision: Revision): ProofFailure[] => {
    const key = scopedId(revision.before.firewall);
    return faultOf(whyShutsOut(revision, goals.get(key) ?? [], context), { diffs: diffsOf.get(key) });
  };
  return [...worsened.flatMap(worse), ...revisions.flatMap(shut)];
}

/** Simulates both versions as if applied, so that any difference comes from the edit and not from old drift. */
export function createProver(
  workspace: Workspace,
  original: BaselineFiles,
  context: CheckContext,
  goals: readonly FixGoal[],
): Prover {
  const { estate } = workspace;
  // Undeclared rules stay, as an apply may leave them, and the code of the other firewalls may never be applied.
  const options = { base: original.baseline, keepsUndeclared: true };
  const apply = (written: CheckContext): CheckContext =>
    estate ? buildContext(workspace, written.baseline, applyRules(written, estate.scopes, options).scopes) : written;
  const byFirewall = groupBy(goals, firewallKey);
  const declarations = lazy(() => indexPolicies(context));
  const simulator = lazy(() => {
    const applied = apply(context);
    return new Simulator(applied, runChecks(applied).results);
  });

  function findUnplanned(diffs: readonly PolicyDiff[]): ProofFailure[] {
    return diffs.flatMap((diff) => {
      const own = diff.unread ? goals : (byFirewall.get(scopedId(diff.fw.firewall)) ?? []);
      return faultOf(whyUnjustified(diff, own), { diffs: [diff] });
    });
  }

  function prove(baseline: Baseline, targets: readonly FixGoal[]): Proof | ProofFailure[] {
    const written = buildContext(workspace, baseline);
    const diffs = diffPolicies(declarations(), indexPolicies(written));
    const diffsOf = groupBy(diffs, ({ fw }) => scopedId(fw.firewall));
    const isChanged = (goal: FixGoal): boolean => diffsOf.has(firewallKey(goal));
    const idle = targets.filter((goal) => goal.changes.some(({ kind }) => kind !== "preserve") && !isChanged(goal));
    const inCode = [
      ...faultOf(whyIntentChanged(original.baseline, baseline, targets)),
      ...findUnplanned(diffs),
      ...idle.map((goal) => ({ reason: "editing that value does not change the rule", goal })),
    ];
    if (inCode.length > 0) return inCode;

    const outcome = simulator().simulateEstate(apply(written));
    const firewalls = new Map(outcome.context.firewallContexts.map(({ firewall }) => [scopedId(firewall), firewall]));
    const whyUnmet = (goal: FixGoal): Reason | undefined =>
      whyUnfulfilled(goal, outcome, firewalls.get(firewallKey(goal)));
    const faults = [
      ...findHarm(outcome, simulator(), byFirewall, diffsOf),
      ...targets.flatMap((goal) => faultOf(whyUnmet(goal), { goal })),
    ];
    if (faults.length > 0) return faults;

    const aimed = new Set(targets);
    const wasFound = ({ result }: FixGoal): boolean => simulator().findings.has(findingKey(result));
    const fulfilled = goals.filter((goal) => aimed.has(goal) || (isChanged(goal) && wasFound(goal) && !whyUnmet(goal)));
    return { diffs, fulfilled, partly: fulfilled.filter(({ result }) => outcome.findings.has(findingKey(result))) };
  }

  return async (edited, targets) => {
    try {
      return prove((await readBaselineFiles(workspace, new Map([...original.contents, ...edited]))).baseline, targets);
    } catch (error) {
      if (error instanceof InputError) return faultOf(`the edited files would not be valid (${error.message})`);
      throw error;
    }
  };
}

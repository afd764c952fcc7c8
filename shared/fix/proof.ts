// Proves an edit by reloading the edited files and running every check on them.
import type { CheckContext } from "../analysis/context.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import { resourceOf } from "../checks/check.ts";
import { type CheckResult, runChecks } from "../checks/run.ts";
import type { Firewall } from "../model/firewall.ts";
import { flattenPeers, type RulePeer } from "../model/rule.ts";
import { rankOf } from "../model/severity.ts";
import { Ranges } from "../packets/ranges.ts";
import { findingId } from "../report/build.ts";
import { lazy } from "../util/cache.ts";
import { groupBy, present } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import { listOf } from "../util/words.ts";
import type { FixGoal, Reason } from "./goal.ts";
import { diffPolicies, indexPolicies, type PolicyDiff, trafficPhrases, whyUnjustified } from "./policy-diff.ts";
import { createApplier, scopedId } from "./simulate-apply.ts";
import { type BaselineFiles, buildContext, type FileContents, read, type Workspace } from "./workspace.ts";

export interface Proof {
  readonly diffs: readonly PolicyDiff[];
  /** The goals that the edit targeted, and any others that it also meets. */
  readonly fulfilled: readonly FixGoal[];
  /** The fulfilled goals whose finding remains in part. */
  readonly partly: readonly FixGoal[];
}

export type Prover = (edited: FileContents, targets: readonly FixGoal[]) => Promise<Proof | Reason>;

interface ProjectedState {
  readonly firewalls: ReadonlyMap<string, Firewall>;
  readonly findings: ReadonlyMap<string, CheckResult>;
}

const firewallKey = ({ result }: FixGoal): string => scopedId(resourceOf(result.candidate));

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

function whyWorse(before: ProjectedState, after: ProjectedState): Reason | undefined {
  for (const [id, { check, details, traffic, severity }] of after.findings) {
    const old = before.findings.get(id);
    if (!old) return `it would cause a new finding, ${check.id}: ${details.summary}`;
    const refusesMore = details.refused && !old.details.refused?.().covers(details.refused());
    if (refusesMore || !old.traffic.covers(traffic) || rankOf(severity) > rankOf(old.severity))
      return `it would worsen a finding of ${check.id}: ${details.summary}`;
  }
  return undefined;
}

function whyUnfulfilled(goal: FixGoal, { firewalls, findings }: ProjectedState): Reason | undefined {
  const { result, resolves, needs } = goal;
  const left = findings.get(findingId(result));
  if (left && (resolves.isEmpty() || left.traffic.overlaps(resolves)))
    return `the finding would remain: ${left.details.summary}`;
  const policy = firewalls.get(firewallKey(goal))?.[result.candidate.direction];
  if (!policy || policy.admitted.covers(needs)) return undefined;
  return `${listOf(trafficPhrases(needs.subtract(policy.admitted), policy), 3)} would be locked out`;
}

/** Checks both versions as if applied, so that any difference comes from the edit and not from old drift. */
export function createProver(
  workspace: Workspace,
  original: BaselineFiles,
  context: CheckContext,
  goals: readonly FixGoal[],
): Prover {
  const apply = lazy(() => createApplier(context));
  const project = (written: CheckContext): ProjectedState => {
    const { estate } = workspace;
    const applied = estate ? buildContext(workspace, written.baseline, apply()(written, estate.scopes)) : written;
    return {
      firewalls: new Map(applied.firewallContexts.map(({ firewall }) => [scopedId(firewall), firewall])),
      findings: new Map(runChecks(applied).results.map((each) => [findingId(each), each])),
    };
  };
  const byFirewall = groupBy(goals, firewallKey);
  const declarations = lazy(() => indexPolicies(context));
  const before = lazy(() => project(context));

  function prove(baseline: Baseline, targets: readonly FixGoal[]): Proof | Reason {
    const written = buildContext(workspace, baseline);
    const diffs = diffPolicies(declarations(), indexPolicies(written));
    const goalsOf = ({ fw, unread }: PolicyDiff): readonly FixGoal[] =>
      unread ? goals : (byFirewall.get(scopedId(fw.firewall)) ?? []);
    const unjustified = diffs.map((diff) => whyUnjustified(diff, goalsOf(diff)));
    const [excess] = present([whyIntentChanged(original.baseline, baseline, targets), ...unjustified]);
    if (excess) return excess;

    const after = project(written);
    const changed = new Set(diffs.map(({ fw }) => scopedId(fw.firewall)));
    const isChanged = (goal: FixGoal): boolean => changed.has(firewallKey(goal));
    if (targets.some((goal) => goal.changes.some(({ kind }) => kind !== "preserve") && !isChanged(goal)))
      return "editing that value does not change the rule";
    const [fault] = present([whyWorse(before(), after), ...targets.map((goal) => whyUnfulfilled(goal, after))]);
    if (fault) return fault;

    const isFound = ({ result }: FixGoal, { findings }: ProjectedState): boolean => findings.has(findingId(result));
    const fulfilled = goals.filter(
      (goal) => targets.includes(goal) || (isChanged(goal) && isFound(goal, before()) && !whyUnfulfilled(goal, after)),
    );
    return { diffs, fulfilled, partly: fulfilled.filter((goal) => isFound(goal, after)) };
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

// The planner: works out the changes that mend a live firewall's findings, and keeps those that the simulator passes.
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { CheckResult } from "../checks/run.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import { DIRECTIONS, type Direction, endpointsOf, trafficOf } from "../model/rule.ts";
import { tryCidr } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { memoiseBy } from "../util/cache.ts";
import { unique, uniqueBy } from "../util/collections.ts";
import { findingKey, whyNotShrunk } from "./compare.ts";
import { Drafter, type PlannedChanges } from "./draft.ts";
import { type FirewallPlan, whyHarmful, whyNotWritten } from "./harm.ts";
import type { UnwantedTraffic } from "./narrow.ts";
import { findFlowNeeds, findServiceNeeds, type Need } from "./needs.ts";
import { isRefusal, type Refusal, refuse } from "./refusal.ts";
import { type ChangeRequest, toRequest } from "./request.ts";
import { ruleKey } from "./rule-change.ts";
import type { Outcome, Simulator } from "./simulate.ts";
import { successorsFor } from "./unwanted.ts";

/** The specific findings shape a rule first, and drift takes what is left. */
const ORDER = ["replace-address", "narrow-to-gateway", "narrow", "revoke", "restore"];
const MAX_FINDINGS = 30;
const MAX_PERMUTED = 4;

const directionOf = ({ result }: ChangeRequest): Direction => result.candidate.direction;

function keyOf({ direction, changes }: FirewallPlan): string {
  return JSON.stringify([
    direction,
    changes.map(({ before, after }) => [before, after].map((each) => each && ruleKey(each)).join()).sort(),
  ]);
}

function merged(plans: readonly FirewallPlan[]): FirewallPlan[] {
  return DIRECTIONS.flatMap((direction) => {
    const own = plans.filter((each) => each.direction === direction);
    const [changes, needs] = [unique(own.flatMap((each) => each.changes)), unique(own.flatMap((each) => each.needs))];
    return own[0] ? { ...own[0], changes, needs, waived: PacketSet.union(own.map(({ waived }) => waived)) } : [];
  });
}

/** Every choice of two or more, the largest last. */
function subsetsOf<T>(items: readonly T[]): T[][] {
  const all: T[][] = [[]];
  for (const item of items) all.push(...all.map((set) => [...set, item]));
  return all.filter((set) => set.length > 1);
}

/** An office that keeps its access is still some of the Internet, so an exposure needs to lose only its broad part. */
function whyIncomplete(
  { result, unwanted }: ChangeRequest,
  { findings }: Outcome,
  fw: FirewallContext,
): Refusal | undefined {
  const left = findings.get(findingKey(result))?.traffic.intersect(unwanted?.traffic ?? result.traffic);
  const isExposure = CHECK_TRAITS[result.check.id].fault === "exposed";
  if (!left || (isExposure ? fw.threshold.broadPart(left) : left).isEmpty()) return undefined;
  return refuse("no-effect", "changes to this firewall's own rules would mend only a part of it");
}

class FirewallPlanner {
  readonly #fw: FirewallContext;
  readonly #simulator: Simulator;
  readonly #requests: readonly ChangeRequest[];

  constructor(fw: FirewallContext, results: readonly CheckResult[], simulator: Simulator) {
    const rank = ({ check }: CheckResult): number => ORDER.indexOf(CHECK_TRAITS[check.id].commands ?? "");
    const tooMany = refuse("not-expressible", "the firewall has too many findings. Mend the others, and scan again");
    this.#fw = fw;
    this.#simulator = simulator;
    this.#requests = results
      .toSorted((a, b) => rank(a) - rank(b))
      .map((result) => toRequest(result, fw, simulator.context))
      .map((request, index) => (index < MAX_FINDINGS ? request : { ...request, refusal: tooMany }));
  }

  /** A refused finding may have shaped a rule that others share, so the rest are then drafted again. */
  plan(): Map<CheckResult, PlannedChanges | Refusal> {
    const refused = new Map(
      this.#requests.flatMap((request) => (request.refusal ? [[request, request.refusal] as const] : [])),
    );
    for (;;) {
      const active = this.#requests.filter((request) => !refused.has(request));
      const drafts = new Map(DIRECTIONS.flatMap((direction) => [...this.#draft(direction, active)]));
      const fault = this.#findFault(drafts);
      if (!fault) return new Map([...refused, ...drafts].map(([{ result }, plan]) => [result, plan]));
      refused.set(...fault);
    }
  }

  /** What the drafts let in first, even those that are refused as commands because code declares the rule. */
  needs(direction: Direction): Need[] {
    const drafts = [...this.#draft(direction, this.#requests).values()];
    return drafts.flatMap((draft) => (isRefusal(draft) ? [] : draft.needs));
  }

  #draft(direction: Direction, active: readonly ChangeRequest[]): Map<ChangeRequest, FirewallPlan | Refusal> {
    const fw = this.#fw;
    const own = active.filter((request) => directionOf(request) === direction);
    if (own.length === 0) return new Map();
    const requests = this.#requests.filter((request) => directionOf(request) === direction);
    const draftWith = (needs: readonly Need[]): Map<ChangeRequest, FirewallPlan | Refusal> => {
      const drafts = [...new Drafter(fw, direction, own, needs).draft()];
      return new Map(
        drafts.map(([request, draft]) => [request, isRefusal(draft) ? draft : { ...draft, fw, direction, requests }]),
      );
    };
    const ofServices = findServiceNeeds(fw, direction);
    const first = draftWith(ofServices);
    if (!this.#simulator.affected.carriesRequiredFlow(fw, direction)) return first;
    // A flow may pass by several rules, so it is tried with all of them closed.
    const all = [...first.values()].flatMap((each) => (isRefusal(each) ? [] : each));
    const ofFlows = all.length > 0 ? findFlowNeeds(this.#simulate(merged(all)), fw, direction) : [];
    return ofFlows.length > 0 ? draftWith([...ofServices, ...ofFlows]) : first;
  }

  readonly #simulate = memoiseBy(
    (plans: readonly FirewallPlan[]): Outcome =>
      this.#simulator.simulate(plans.map(({ fw, direction, changes }) => ({ fw, direction, rules: changes }))),
    (plans) => plans.map(keyOf).join(),
  );

  #whyNotAlone(request: ChangeRequest, plan: FirewallPlan): Refusal | undefined {
    const [need] = plan.needs;
    const noEffect = need
      ? refuse("required", `${need.by} depends on the rule`)
      : refuse("no-effect", "no change to this firewall's own rules would end it");
    if (plan.changes.length === 0) return noEffect;
    if (!plan.waived.isEmpty() && CHECK_TRAITS[request.result.check.id].fault !== "exposed")
      return refuse("in-code", "it would close traffic that the baseline declares, so edit the baseline first");
    const unwritten = whyNotWritten(plan);
    if (unwritten) return unwritten;
    const outcome = this.#simulate([plan]);
    const harm = whyHarmful([plan], outcome, this.#simulator.context);
    if (harm) return harm;
    if (whyNotShrunk(request.result, outcome.findings)) return noEffect;
    return need ? undefined : whyIncomplete(request, outcome, this.#fw);
  }

  /** The least specific finding whose change fails alone, or else with some of the others. */
  #findFault(drafts: ReadonlyMap<ChangeRequest, FirewallPlan | Refusal>): [ChangeRequest, Refusal] | undefined {
    const passed: [ChangeRequest, FirewallPlan][] = [];
    for (const [request, draft] of [...drafts].reverse()) {
      const refusal = isRefusal(draft) ? draft : this.#whyNotAlone(request, draft);
      if (refusal) return [request, refusal];
      if (!isRefusal(draft)) passed.unshift([request, draft]);
    }
    const distinct = passed.length > 1 ? uniqueBy(passed, ([, plan]) => keyOf(plan)) : passed;
    for (const some of distinct.length <= MAX_PERMUTED ? subsetsOf(distinct) : [distinct]) {
      const together = merged(some.map(([, plan]) => plan));
      const harm = whyHarmful(together, this.#simulate(together), this.#simulator.context);
      const last = some.at(-1)?.[0];
      if (harm && last)
        return [last, refuse("conflict", `with the commands of the firewall's other findings, ${harm.text}`)];
    }
    return undefined;
  }
}

/** `results` are all the firewall's findings of the kinds that commands can mend. */
export function planFirewall(
  fw: FirewallContext,
  results: readonly CheckResult[],
  simulator: Simulator,
): Map<CheckResult, PlannedChanges | Refusal> {
  return new FirewallPlanner(fw, results, simulator).plan();
}

/**
 * The sources that take the place of a declared rule's faulty ones: those that commands would admit. Of what must be
 * let in first, only addresses can be listed beside them. The proof refuses an edit that lacks a group or a tag.
 */
export function planSources(
  result: CheckResult,
  fw: FirewallContext,
  simulator: Simulator,
): UnwantedTraffic["successors"] {
  const { context, affected } = simulator;
  const { direction } = result.candidate;
  const successors = successorsFor(result, fw, context);
  const hasFlow = context.mode === "scan" && affected.carriesRequiredFlow(fw, direction);
  const needs = hasFlow ? new FirewallPlanner(fw, [result], simulator).needs(direction) : [];
  return (rule, faulty) => {
    const own = successors(rule, faulty);
    const closed = trafficOf(rule, endpointsOf(faulty));
    const needed = needs.flatMap((need) => (need.rule && need.packets.overlaps(closed) ? need.rule.remote : []));
    const lacking = needed.filter(({ text, endpoints }) => tryCidr(text) && !endpointsOf(own).covers(endpoints));
    return uniqueBy([...own, ...lacking], ({ text }) => text);
  };
}

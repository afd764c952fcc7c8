import type { CheckContext } from "../analysis/context.ts";
import { describeServices } from "../model/describe/phrases.ts";
import type { Firewall } from "../model/firewall.ts";
import { Policy } from "../model/policy.ts";
import { REACHES } from "../model/report.ts";
import { isAllow, type Rule } from "../model/rule.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { firewallsAlone, onLeg } from "../paths/connection.ts";
import { ingressFilters } from "../paths/firewall-filters.ts";
import type { ResolvedFlow } from "../paths/flows/resolved-flow.ts";
import type { Fault, Violation } from "../paths/flows/violation.ts";
import { admittedBy } from "../paths/hop-filter.ts";
import { NetworkMap } from "../paths/network-map.ts";
import type { ReachPortion } from "../paths/reach.ts";
import { memoise, memoiseWeak } from "../util/cache.ts";
import { present, unique } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { Candidate, Check, FindingDetails } from "./check.ts";
import { describeBlocker, findBlockers } from "./flows/blockers.ts";
import { allViolations, faultsOf, toCandidates, type ViolationSummary } from "./flows/flow-candidates.ts";
import { faultTraffic, nearEnd } from "./flows/flow-traffic.ts";
import { faultWitness } from "./flows/flow-witness.ts";

export const flowForbidden: Check = {
  id: "flow-forbidden",
  summary: "A flow that a baseline or profile forbids is possible.",
  grading:
    "high, or medium if only a missing route or address stops it. A profile may set another for a known mode of its cluster",
  lints: true,
  run,
};

function run(context: CheckContext): Candidate[] {
  return toCandidates(allViolations(context, "forbid").map(apartFromMode), describeForbidden);
}

/** A scope as it would be without the rules of a flow's known mode. */
const withoutMode = memoiseWeak(({ mode }: ResolvedFlow) =>
  memoise(({ scope, estate }: NetworkMap) => {
    const firewalls = scope.firewalls.map((firewall) => {
      const rules = firewall.ingress.rules.filter((rule) => !mode?.rules.has(rule));
      return rules.length < firewall.ingress.rules.length ? { ...firewall, ingress: new Policy(rules) } : firewall;
    });
    return new NetworkMap({ ...scope, firewalls }, estate);
  }),
);

/** A flow that is open even without a known mode's rule has another cause, which the mode must not excuse. */
function apartFromMode(violation: Violation): Violation {
  const { flow } = violation;
  const plain = { ...violation, flow: { ...flow, mode: undefined } };
  if (!flow.mode?.rules.size) return plain;
  const faults = violation.faults.flatMap((fault) => {
    const { end, site } = fault.destination;
    const guards = ingressFilters(fault.source.end, { ...end, map: withoutMode(flow)(site.map) });
    const packets = admittedBy(guards, fault.packets);
    return packets.isEmpty() ? [] : { ...fault, packets };
  });
  return faults.length > 0 ? { ...plain, faults, excused: flow.mode.rules } : violation;
}

/** The rules that admit a violation at its resource's end, with their firewalls. */
function findOpeners(violation: Violation): { firewall: Firewall; rule: Rule }[] {
  const { faults, direction, excused } = violation;
  return faults.flatMap((fault) => {
    const { end, site } = fault[nearEnd(violation)];
    const ways = [
      ...fault.connections,
      ...(fault.reach === "latent" ? [firewallsAlone(fault.source.end, fault.destination.end)] : []),
    ];
    const deciding = ways.flatMap(({ admitted, legs }) => {
      const packets = admitted.intersect(fault.packets);
      return packets.isEmpty() ? [] : legs.flatMap((leg) => leg.path.rules(onLeg(packets, leg)));
    });
    const rules = new Set(deciding.filter((rule) => isAllow(rule) && !excused?.has(rule)));
    return present(site.map.guardsOf(end).map((id) => site.map.firewall(id))).flatMap((firewall) =>
      firewall[direction].rules.filter((rule) => rules.has(rule)).map((rule) => ({ firewall, rule })),
    );
  });
}

/** The traffic by reach, most severe first. A group's traffic has the reach of its best placed member. */
function portionsOf(violations: readonly Violation[], traffic: PacketSet): ReachPortion[] {
  let left = traffic;
  return REACHES.flatMap((reach) => {
    const parts = violations.flatMap((each) =>
      each.faults.filter((fault) => fault.reach === reach).map((fault) => faultTraffic(each, fault)),
    );
    const own = left.intersect(PacketSet.union(parts));
    left = left.subtract(own);
    return own.isEmpty() ? [] : { reach, traffic: own };
  });
}

/** Why the worst part of a finding is not known to arrive. */
function noteOnReach(fault: Fault): string[] {
  const stop = fault.reach === "latent" ? findBlockers(fault)[0] : undefined;
  if (stop) return [`The firewalls admit this traffic. It stops only at ${describeBlocker(stop)}.`];
  const hop =
    fault.reach === "unknown" ? faultWitness(fault)?.path?.find(({ outcome }) => outcome === "unknown") : undefined;
  return hop ? [`The traffic may or may not get past ${describeBlocker({ hop })}.`] : [];
}

function describeForbidden({ violations, traffic, from, subject, to, label }: ViolationSummary): FindingDetails {
  const openers = violations.flatMap(findOpeners);
  const rules = unique(openers.map(({ rule }) => rule));
  const portions = portionsOf(violations, traffic);
  const worst = faultsOf(violations).find(({ reach }) => reach === portions[0]?.reach) as Fault;
  const isLatent = worst.reach === "latent";
  const common = { rules, portions, witness: faultWitness(worst), notes: noteOnReach(worst) };
  const services = describeServices(traffic);
  const summary = isLatent
    ? `The firewalls would let ${from} reach ${to} on ${services}${label}, but no path leads there`
    : `${subject} ${worst.reach === "unknown" ? "may be able to" : "can"} reach ${to} on ${services}${label}`;
  const mode = violations.every(({ flow }) => flow.mode) ? violations[0]?.flow.mode : undefined;
  if (mode) {
    return {
      ...common,
      severity: mode.severity,
      summary: `${summary}, as with ${mode.name}`,
      notes: [`${mode.name} adds this all-protocol rule. One that was added by hand looks the same.`],
      remedy: `If the cluster uses ${mode.name}, accept this with an exception. If not, remove the rule.`,
    };
  }
  const where = listOf(unique(openers.map(({ firewall }) => firewall)).map(({ name }) => name));
  const canNarrow = rules.length > 0 && rules.every(({ builtin }) => !builtin);
  return {
    ...common,
    severity: isLatent ? "medium" : "high",
    summary,
    remedy: canNarrow
      ? `Narrow the rules of ${where} so that they no longer admit ${services} from ${from} to ${to}.`
      : `Add a rule${where && ` to ${where}`} that keeps out ${services} from ${from} to ${to}${where ? "" : ": no firewall guards it"}.`,
  };
}

// A host admits what any of its security groups does, so a group in no baseline can undo a declared one.
// An NSG cannot: a packet must pass both that of the subnet and that of the interface.

import { attachmentsOf } from "../analysis/attachments/pair.ts";
import type { CheckContext } from "../analysis/context.ts";
import { findManagedRules } from "../analysis/controllers/managed-rules.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { interfacesBehind } from "../model/guarded.ts";
import type { NetworkInterface } from "../model/network.ts";
import { trafficOfAll } from "../model/rule.ts";
import { IPV4 } from "../packets/address.ts";
import { GROUPS } from "../packets/named-peers.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { mapOf } from "../paths/network-map.ts";
import { memoiseWeak } from "../util/cache.ts";
import { groupBy, present, unique } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import { type Candidate, unionTraffic } from "./check.ts";
import { describeTraffic } from "./wording.ts";

/** The hosts and balancers that have the same groups. */
interface HostSet {
  readonly names: readonly string[];
  readonly interfaces: readonly NetworkInterface[];
  readonly declared: readonly FirewallContext[];
  /** What the undeclared group adds for them. */
  readonly traffic: PacketSet;
}

const declaredById = memoiseWeak(
  ({ firewallContexts }: CheckContext) =>
    new Map(firewallContexts.filter(({ declared }) => declared).map((fw) => [fw.firewall.id, fw])),
);

/** A group's members lie in the VPC, so they add nothing where the whole VPC gets in already. */
function beyond(
  admitted: PacketSet,
  declared: readonly FirewallContext[],
  { ruleContext }: FirewallContext,
): PacketSet {
  const meant = PacketSet.union(declared.map((fw) => (fw.declared?.ingress ?? fw.firewall.ingress).possible));
  const own = ruleContext.ownRanges.intersect(IPV4);
  const refused = PacketSet.of({ source: own.isEmpty() ? IPV4 : own })
    .subtract(meant)
    .ignoring("source");
  return admitted.subtract(meant).subtract(PacketSet.of({ source: GROUPS }).subtract(refused));
}

function findHostSets(fw: FirewallContext, context: CheckContext): HostSet[] {
  const { firewall, scope } = fw;
  const balancers = scope.topology.balancers.filter(({ firewalls }) => firewalls.includes(firewall.id));
  const ofBalancers = new Set(balancers.flatMap(({ interfaces }) => interfaces));
  const hosts = interfacesBehind(firewall, scope)
    .filter((each) => each.attached && !ofBalancers.has(each))
    .map((each) => ({
      ...each,
      name: each.name === each.id ? (each.machine ?? each.id) : each.name,
      interfaces: [each],
    }));
  return [...groupBy([...hosts, ...balancers], ({ firewalls }) => firewalls.join()).values()].flatMap((same) => {
    const declared = present((same[0]?.firewalls ?? []).map((id) => declaredById(context).get(id)));
    if (declared.length === 0) return [];
    const { managed } = findManagedRules(fw, context.baseline);
    const traffic = beyond(trafficOfAll(firewall.ingress.rules.filter((rule) => !managed.has(rule))), declared, fw);
    const [names, interfaces] = [same.map(({ name }) => name), same.flatMap((each) => each.interfaces)];
    return traffic.isEmpty() ? [] : { names, interfaces, declared, traffic };
  });
}

/** For a group in no baseline that lets in more than the declared groups beside it. Code that attaches it means it. */
export function findBesideDeclared(
  fw: FirewallContext,
  context: CheckContext,
  notes: readonly string[],
): Candidate | undefined {
  const { firewall, scope } = fw;
  if (firewall.kind !== "security-group" || attachmentsOf(fw, context).length > 0) return undefined;
  const hostSets = findHostSets(fw, context);
  // An entry that fits several groups may declare this one, and has a finding of its own.
  if (hostSets.length === 0 || context.ambiguous.some((each) => each.ambiguousMatches.includes(firewall)))
    return undefined;
  return {
    about: fw,
    direction: "ingress",
    traffic: unionTraffic(hostSets),
    describe(traffic) {
      const own = hostSets.filter((each) => each.traffic.overlaps(traffic));
      const rules = firewall.ingress.deciding(traffic);
      const hosts = listOf(unique(own.flatMap(({ names }) => names)), 3);
      const groups = listOf(unique(own.flatMap(({ declared }) => declared.map((each) => each.firewall.name))), 3);
      const map = mapOf(scope, context.estate);
      return {
        severity: "medium",
        summary: `${firewall.name} is in no baseline, and admits ${describeTraffic(traffic, "ingress", rules)} on ${hosts}, which the baseline protects with ${groups}`,
        notes,
        remedy: `Take ${firewall.name} off ${hosts} or, if it is wanted, add it to the baseline (\`driftwall baseline init\` prints an entry).`,
        hosts: () => own.flatMap(({ interfaces }) => interfaces.flatMap((each) => map.endsOf(each).slice(0, 1))),
        rules,
      };
    },
  };
}

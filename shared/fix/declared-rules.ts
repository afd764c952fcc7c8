// The rules that code declares for a firewall, one baseline path or Service at a time.
import { buildDeclared } from "../analysis/declared.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { findServiceRules } from "../apply/controller.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import { withoutImpliedPeers } from "../model/nsg-rules.ts";
import { Policy } from "../model/policy.ts";
import { type Direction, flattenPeers, type Rule, type RulePeer, trafficOf } from "../model/rule.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { groupBy } from "../util/collections.ts";

type PolicyPair = Partial<Readonly<Record<Direction, Policy>>>;

/** Sources are kept apart, as a rule in one baseline would hide the loss of the same rule from another. */
export function policiesBySource(fw: FirewallContext, baseline: Baseline): Map<string, PolicyPair> {
  const { firewall, declared, ruleContext } = fw;
  // A linted firewall or a host firewall is read from code, so it is its own declaration.
  if (firewall.place) return new Map([[firewall.scope, firewall]]);
  const bySource = groupBy(declared?.entries ?? [], ({ source }) => source);
  return new Map<string, PolicyPair>([
    ...[...bySource].map(([source, entries]) => [source, buildDeclared(entries, ruleContext)] as const),
    ...findServiceRules(fw, baseline).map(
      ({ service, wanted }) => [service.id, { ingress: new Policy(wanted) }] as const,
    ),
  ]);
}

/** One peer of one declared allow rule. `source` is the baseline path or Service that declares it. */
export interface DeclaredPeer {
  readonly fw: FirewallContext;
  readonly source: string;
  readonly policy: Policy;
  readonly rule: Rule;
  readonly peer: RulePeer;
}

export function listAllowedPeers(fw: FirewallContext, direction: Direction, baseline: Baseline): DeclaredPeer[] {
  return [...policiesBySource(fw, baseline)].flatMap(([source, { [direction]: policy = Policy.CLOSED }]) =>
    policy.rules
      .filter(({ action, builtin }) => action === "allow" && !builtin)
      .flatMap((rule) => flattenPeers(rule.remote).map((peer) => ({ fw, source, policy, rule, peer }))),
  );
}

export function admitsSome({ rule, peer }: DeclaredPeer, traffic: PacketSet): boolean {
  return trafficOf(rule, peer.endpoints).overlaps(traffic);
}

/** Whether this one source is a broad part of the Internet, whatever is listed beside it. */
export function isBroadPeer({ fw, peer }: DeclaredPeer): boolean {
  return fw.threshold.isBroad(withoutImpliedPeers(peer).endpoints);
}

// Gives `VirtualNetwork` and `Internet` in a live NSG's rules the addresses that they have where it stands.
import type { Scope } from "../../model/estate.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { Subnet } from "../../model/network.ts";
import { internetRanges, virtualNetworkRanges } from "../../model/network-tags.ts";
import type { Rule, RulePeer } from "../../model/rule.ts";
import { INTERNET, VIRTUAL_NETWORK } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { lazy } from "../../util/cache.ts";
import { append, unique } from "../../util/collections.ts";
import { isDefaultRoute } from "../routed-ranges.ts";
import { rangesAt } from "./sites.ts";

interface GuardedSubnet {
  readonly subnet: Subnet;
  /** The ranges of its network. */
  readonly own: Ranges;
}

/** The subnets in which each NSG guards something, by its id. */
function indexGuardedSubnets(scopes: readonly Scope[]): Map<string, GuardedSubnet[]> {
  const index = new Map<string, GuardedSubnet[]>();
  for (const scope of scopes.filter(({ id }) => id.startsWith("azure:"))) {
    const { subnets, interfaces } = scope.topology;
    const added = new Map<string | undefined, string[]>();
    for (const { subnet, firewalls } of interfaces) for (const id of firewalls) append(added, subnet, id);
    for (const subnet of subnets.values()) {
      const at = { subnet, own: rangesAt({ scope, network: subnet.network }) };
      for (const id of unique([...(subnet.firewalls ?? []), ...(added.get(subnet.id) ?? [])])) append(index, id, at);
    }
  }
  return index;
}

function commonTo(all: readonly Ranges[]): Ranges {
  return all.reduce((a, b) => a.intersect(b));
}

/** Only what holds in all its subnets is certain. A default route may or may not put everyone in `VirtualNetwork`. */
function resolverAt(guarded: readonly GuardedSubnet[]): (peer: RulePeer) => RulePeer {
  const surely = guarded.map(({ subnet, own }) =>
    virtualNetworkRanges(subnet, (route) => !isDefaultRoute(route)).union(own),
  );
  const network = {
    endpoints: commonTo(surely).union(VIRTUAL_NETWORK),
    possibly: Ranges.union([...surely, ...guarded.map(({ subnet }) => virtualNetworkRanges(subnet))]),
  };
  const outside = guarded.map(({ own }) => internetRanges(own));
  const internet = { endpoints: commonTo(outside), possibly: Ranges.union(outside) };
  return (peer) => {
    if (peer.endpoints.equals(VIRTUAL_NETWORK)) return { ...peer, ...network };
    return peer.endpoints.equals(INTERNET) ? { ...peer, ...internet } : peer;
  };
}

export function createTagResolver(
  scopes: readonly Scope[],
): (nsg: Firewall, rules: readonly Rule[]) => readonly Rule[] {
  const index = lazy(() => indexGuardedSubnets(scopes));
  return ({ id }, rules) => {
    const guarded = index().get(id);
    if (!guarded) return rules;
    const resolve = resolverAt(guarded);
    return rules.map((rule) => ({ ...rule, remote: rule.remote.map(resolve), local: rule.local?.map(resolve) }));
  };
}

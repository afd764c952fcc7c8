// The part of an estate that a change bears on, as a context in which every check can run.
import type { CheckContext } from "../analysis/context.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { Balancer } from "../model/balancer.ts";
import type { Scope } from "../model/estate.ts";
import { presetFlows } from "../paths/flows/all-flows.ts";
import type { Host } from "../paths/flows/hosts.ts";
import type { FlowMember } from "../paths/flows/resolved-flow.ts";
import { mapOf, type NetworkMap } from "../paths/network-map.ts";
import { memoiseWeak } from "../util/cache.ts";
import { groupBy, unique } from "../util/collections.ts";
import type { Affected, Placed } from "./affected.ts";

function hasUnreadTargets({ listeners }: Balancer): boolean {
  return (
    listeners?.some(({ incomplete, forwards }) => incomplete || forwards.some(({ group }) => !group.targets)) ?? true
  );
}

/** What may lead to any host of a scope, and so belongs in every excerpt of it. */
const possibleIngress = memoiseWeak(({ topology }: Scope) => ({
  interfaces: topology.interfaces.filter(({ role, forwards }) => forwards || (role !== "host" && role !== "balancer")),
  balancers: topology.balancers.filter(hasUnreadTargets),
}));

function byScope<T>(all: readonly Placed<T>[]): (scope: Scope) => T[] {
  const groups = groupBy(all, ({ map }) => map.scope);
  return (scope) => (groups.get(scope) ?? []).map(({ item }) => item);
}

/** An endpoint finds its firewalls through its map. */
function moveHost(host: Host, move: (map: NetworkMap) => NetworkMap): Host {
  const { end, site } = host;
  const map = end.map && move(end.map);
  const own = end.interface && map?.endsOf(end.interface).find(({ addresses }) => addresses.equals(end.addresses));
  return { ...host, end: { ...end, map, key: own?.key ?? end.key }, site: { ...site, map: move(site.map) } };
}

/** `changed` are the firewalls of the change, as they are before it or after. */
export function excerptContext(
  context: CheckContext,
  affected: Affected,
  changed: readonly FirewallContext[],
): CheckContext {
  const [interfacesIn, balancersIn] = [byScope(affected.interfaces), byScope(affected.balancers)];
  const firewallsIn = groupBy(changed, ({ scope }) => scope);
  const placed = [...affected.interfaces, ...affected.balancers].map(({ map }) => map.scope);
  const excerptOf = (scope: Scope): Scope => {
    const interfaces = unique([...interfacesIn(scope), ...possibleIngress(scope).interfaces]);
    // A firewall's DNAT rules are a balancer only to the map, which makes them anew.
    const own = balancersIn(scope).filter(({ type }) => type !== "azure-firewall");
    const balancers = unique([...own, ...possibleIngress(scope).balancers]);
    const firewalls = (firewallsIn.get(scope) ?? []).map(({ firewall }) => firewall);
    return { ...scope, firewalls, topology: { ...scope.topology, interfaces, balancers } };
  };
  const excerpts = new Map(unique([...firewallsIn.keys(), ...placed]).map((scope) => [scope, excerptOf(scope)]));
  const estate = context.estate.withExcerpts(excerpts);
  const excerpt: CheckContext = {
    ...context,
    estate,
    scopes: [...excerpts.values()],
    firewallContexts: [...changed, ...affected.firewalls],
    unmatched: [],
    ambiguous: [],
  };
  const moveMember = (member: FlowMember): FlowMember => ({
    ...member,
    hosts: member.hosts.map((host) => moveHost(host, ({ scope }) => mapOf(scope, estate))),
  });
  presetFlows(
    excerpt,
    affected.flows.map((flow) => ({
      ...flow,
      sources: flow.sources.map(moveMember),
      destinations: flow.destinations.map(moveMember),
    })),
  );
  return excerpt;
}

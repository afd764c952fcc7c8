// What a load balancer controller would make of the baseline's Services.

import type { CheckContext } from "../analysis/context.ts";
import { findManagedRules } from "../analysis/controllers/managed-rules.ts";
import { findOwners } from "../analysis/controllers/owners.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import type { ServiceAllowlist } from "../baseline/model/service-allowlist.ts";
import { servicesKey } from "../changes/rule-change.ts";
import type { Balancer, TargetGroup } from "../model/balancer.ts";
import type { Scope } from "../model/estate.ts";
import { buildPolicies, type Firewall } from "../model/firewall.ts";
import { type Rule, type RulePeer, trafficOf } from "../model/rule.ts";
import { PUBLIC } from "../packets/address.ts";
import { Ranges } from "../packets/ranges.ts";
import { findServiceAllowlists } from "../paths/allowlists.ts";
import type { BalancerPath } from "../paths/balancer-paths.ts";
import { targetPackets } from "../paths/ingress-paths.ts";
import { mapOf } from "../paths/network-map.ts";
import { findClientPaths } from "../paths/public-paths.ts";
import { append, groupBy, uniqueBy } from "../util/collections.ts";

/** The live rules that a controller wrote for a Service's public clients, and those that the Service now asks for. */
interface ServiceRules {
  readonly service: ServiceAllowlist;
  readonly live: readonly Rule[];
  readonly wanted: readonly Rule[];
}

/** Excludes the controller's rules for the balancer's own subnets, which no Service lists. */
function isPublic({ endpoints }: RulePeer, { ruleContext }: FirewallContext): boolean {
  return !endpoints.isEmpty() && PUBLIC.covers(endpoints) && !ruleContext.ownRanges.overlaps(endpoints);
}

export function findServiceRules(fw: FirewallContext, baseline: Baseline): ServiceRules[] {
  if (baseline.services.length === 0) return [];
  const rules = [...findManagedRules(fw, baseline).managed].filter(
    ([{ direction, action, remote }]) =>
      direction === "ingress" && action === "allow" && remote.every((peer) => isPublic(peer, fw)),
  );
  const byService = groupBy(rules, ([, { served }]) => {
    const named = findOwners("Service", [fw.firewall.tags, ...(served?.tags ?? [])]);
    const own = baseline.services.filter(({ id, kind }) => !kind && named.includes(id));
    return own.length === 1 ? own[0] : undefined;
  });
  return [...byService].flatMap(([service, owned]) => {
    if (!service?.clients) return [];
    const live = owned.map(([rule]) => rule);
    const remote = service.clients.filter((peer) => isPublic(peer, fw));
    const kinds = uniqueBy(live, (rule) => `${rule.priority} ${servicesKey(rule)}`);
    return [{ service, live, wanted: kinds.map((rule) => ({ ...rule, remote, place: service.place })) }];
  });
}

/** The paths through a network balancer on which targets see its address, but could see the client's. */
export function findSnatPaths(balancer: Balancer, scope: Scope, { estate }: CheckContext): BalancerPath[] {
  if (balancer.type !== "network") return [];
  const paths = findClientPaths(balancer, mapOf(scope, estate));
  return paths.filter((path) => path.hidesClient && path.entry.balancer === path.balancer);
}

/** Once client addresses are preserved, a controller that writes the targets' rules adds the Service's ranges. */
function simulatePreservation(
  context: CheckContext,
  scope: Scope,
): { groups: Set<TargetGroup>; added: Map<string, Rule[]> } {
  const groups = new Set<TargetGroup>();
  const added = new Map<string, Rule[]>();
  if (!context.baseline.services.some(({ preservesClients }) => preservesClients)) return { groups, added };
  const byId = groupBy(context.firewallContexts, ({ firewall }) => firewall.id);
  for (const path of scope.topology.balancers.flatMap((balancer) => findSnatPaths(balancer, scope, context))) {
    const allowlists = findServiceAllowlists(context, path.balancer, path.listener);
    const service = allowlists.find(({ preservesClients }) => preservesClients);
    if (!service) continue;
    groups.add(path.group);
    if (!service.clients || !path.node || path.balancer.firewalls.length > 0) continue;
    const fromBalancer = targetPackets(path, path.node.addresses);
    const services = [{ protocol: path.listener.protocol, ports: Ranges.inclusive(path.target.port) }];
    for (const fw of path.end.firewalls.flatMap((id) => byId.get(id) ?? [])) {
      const rule = [...findManagedRules(fw, context.baseline).managed.keys()].find(
        (each) => each.direction === "ingress" && trafficOf(each).overlaps(fromBalancer),
      );
      if (rule) append(added, fw.firewall.id, { ...rule, services, remote: service.clients });
    }
  }
  return { groups, added };
}

function withPreservation(balancer: Balancer, groups: ReadonlySet<TargetGroup>): Balancer {
  const listeners = balancer.listeners?.map((listener) => ({
    ...listener,
    forwards: listener.forwards.map((forward) =>
      groups.has(forward.group) ? { ...forward, group: { ...forward.group, preservesClients: true } } : forward,
    ),
  }));
  return { ...balancer, listeners };
}

/** `scope` is as it was read, and `firewalls` are its firewalls with their code applied. */
export function reconcileServices(scope: Scope, firewalls: readonly Firewall[], context: CheckContext): Scope {
  const { groups, added } = simulatePreservation(context, scope);
  const inScope = context.firewallContexts.filter((fw) => fw.scope.id === scope.id);
  const serviceRules = new Map(inScope.map((fw) => [fw.firewall.id, findServiceRules(fw, context.baseline)]));
  const reconcile = (firewall: Firewall): Firewall => {
    const own = serviceRules.get(firewall.id) ?? [];
    const more = [...own.flatMap(({ wanted }) => wanted), ...(added.get(firewall.id) ?? [])];
    if (more.length === 0) return firewall;
    const kept = firewall.ingress.rules.filter((rule) => !own.some(({ live }) => live.includes(rule)));
    return { ...firewall, ingress: buildPolicies([...kept, ...more]).ingress };
  };
  const balancers = scope.topology.balancers.map((balancer) => withPreservation(balancer, groups));
  const topology = groups.size > 0 ? { ...scope.topology, balancers } : scope.topology;
  return { ...scope, firewalls: firewalls.map(reconcile), topology };
}

// What a load balancer controller makes of a Service, so that an edit of the Service can be proven on the estate.
import type { Context } from "../analysis/context.ts";

import { managementOf } from "../analysis/controllers/management.ts";
import type { Subject } from "../analysis/subjects.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import type { ServicePromise } from "../baseline/model/service-allowlist.ts";
import { waysOf } from "../checks/lb-leads.ts";
import type { Balancer, TargetGroup } from "../model/balancer.ts";
import type { Scope } from "../model/estate.ts";
import { type Firewall, policiesOf } from "../model/firewall.ts";
import { type Party, type Rule, trafficOf } from "../model/rule.ts";
import { PUBLIC } from "../packets/address.ts";
import { Ranges } from "../packets/ranges.ts";
import { packetsTo } from "../paths/arrivals.ts";
import { mapOf } from "../paths/map.ts";
import { promisesOf } from "../paths/promises.ts";
import type { Way } from "../paths/ways.ts";
import { append, groupBy, uniqueBy } from "../util/collections.ts";

/** The live rules that a controller wrote for a Service's public clients, and those that the Service now asks for. */
export interface Copy {
  readonly service: ServicePromise;
  readonly live: readonly Rule[];
  readonly wanted: readonly Rule[];
}

/** Rules for the balancer's own subnets lie beside these, and no Service lists those. */
function isPublic({ endpoints }: Party, { setting }: Subject): boolean {
  return !endpoints.isEmpty() && PUBLIC.covers(endpoints) && !setting.ownRanges.overlaps(endpoints);
}

export function copiesOn(subject: Subject, baseline: Baseline): Copy[] {
  if (baseline.services.length === 0) return [];
  const rules = [...managementOf(subject, baseline).managed].filter(
    ([{ direction, action, remote }]) =>
      direction === "ingress" && action === "allow" && remote.every((party) => isPublic(party, subject)),
  );
  const byService = groupBy(rules, ([, { served }]) => {
    const named = [subject.firewall.tags, ...(served?.tags ?? [])].flatMap((tags) => [...tags.values()]);
    const own = baseline.services.filter(({ id }) => named.includes(id));
    return own.length === 1 ? own[0] : undefined;
  });
  return [...byService].flatMap(([service, owned]) => {
    if (!service?.clients) return [];
    const live = owned.map(([rule]) => rule);
    const remote = service.clients.filter((party) => isPublic(party, subject));
    const kinds = uniqueBy(live, ({ services, priority }) =>
      JSON.stringify([priority, services.map(({ protocol, ports }) => [protocol, ports.edges])]),
    );
    return [{ service, live, wanted: kinds.map((rule) => ({ ...rule, remote, place: service.place })) }];
  });
}

/** The ways through a network balancer whose targets see its address, and could see the client's. */
export function hidingWays(balancer: Balancer, scope: Scope): Way[] {
  if (balancer.type !== "network") return [];
  return waysOf(balancer, mapOf(scope)).filter((way) => way.hides && way.entrance.balancer === way.balancer);
}

/** Once targets see clients, a controller that writes their rules admits the Service's ranges there. */
function preserving(context: Context, scope: Scope): { groups: Set<TargetGroup>; added: Map<string, Rule[]> } {
  const groups = new Set<TargetGroup>();
  const added = new Map<string, Rule[]>();
  if (!context.baseline.services.some(({ preservesClients }) => preservesClients)) return { groups, added };
  const subjects = groupBy(context.subjects, ({ firewall }) => firewall.id);
  for (const way of scope.topology.balancers.flatMap((balancer) => hidingWays(balancer, scope))) {
    const service = promisesOf(context, way.balancer, way.listener).find(({ preservesClients }) => preservesClients);
    if (!service) continue;
    groups.add(way.group);
    if (!service.clients || !way.node || way.balancer.firewalls.length > 0) continue;
    const fromBalancer = packetsTo(way, way.node.addresses);
    const services = [{ protocol: way.listener.protocol, ports: Ranges.inclusive(way.target.port) }];
    for (const subject of way.end.firewalls.flatMap((id) => subjects.get(id) ?? [])) {
      const rule = [...managementOf(subject, context.baseline).managed.keys()].find(
        (each) => each.direction === "ingress" && trafficOf(each).overlaps(fromBalancer),
      );
      if (rule) append(added, subject.firewall.id, { ...rule, services, remote: service.clients });
    }
  }
  return { groups, added };
}

function preserved(balancer: Balancer, groups: ReadonlySet<TargetGroup>): Balancer {
  const listeners = balancer.listeners?.map((listener) => ({
    ...listener,
    forwards: listener.forwards.map((forward) =>
      groups.has(forward.group) ? { ...forward, group: { ...forward.group, preservesClients: true } } : forward,
    ),
  }));
  return { ...balancer, listeners };
}

/** `scope` is as it was read, and `firewalls` are its own with their code applied. */
export function reconciled(scope: Scope, firewalls: readonly Firewall[], context: Context): Scope {
  const { groups, added } = preserving(context, scope);
  const copies = new Map(
    context.subjects
      .filter((subject) => subject.scope.id === scope.id)
      .map((subject) => [subject.firewall.id, copiesOn(subject, context.baseline)]),
  );
  const reconcile = (firewall: Firewall): Firewall => {
    const own = copies.get(firewall.id) ?? [];
    const more = [...own.flatMap(({ wanted }) => wanted), ...(added.get(firewall.id) ?? [])];
    if (more.length === 0) return firewall;
    const kept = firewall.ingress.rules.filter((rule) => !own.some(({ live }) => live.includes(rule)));
    return { ...firewall, ingress: policiesOf([...kept, ...more]).ingress };
  };
  const balancers = scope.topology.balancers.map((balancer) => preserved(balancer, groups));
  return {
    ...scope,
    firewalls: firewalls.map(reconcile),
    topology: groups.size > 0 ? { ...scope.topology, balancers } : scope.topology,
  };
}

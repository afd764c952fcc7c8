// Finds what a change to some firewalls can bear on: their hosts, and the balancers, flows and firewalls on those paths.

import type { CheckContext } from "../analysis/context.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { type Balancer, targetGroupsOf } from "../model/balancer.ts";
import { interfacesBehind } from "../model/guarded.ts";
import type { NetworkInterface } from "../model/network.ts";
import { changedRules } from "../model/policy.ts";
import type { Direction } from "../model/rule.ts";
import { type PacketSet, packetsFor, packetsForAll } from "../packets/packet-set.ts";
import { classifyTargets } from "../paths/balancer-targets.ts";
import type { Endpoint } from "../paths/endpoint.ts";
import { resolvedFlows } from "../paths/flows/all-flows.ts";
import type { Host } from "../paths/flows/hosts.ts";
import type { FlowMember, ResolvedFlow } from "../paths/flows/resolved-flow.ts";
import { mapOf, type NetworkMap } from "../paths/network-map.ts";
import { publicPathsInto } from "../paths/public-paths.ts";
import { lazy, memoise } from "../util/cache.ts";
import { groupBy, groupByEach, present, unique, uniqueBy } from "../util/collections.ts";
import type { Revision } from "./revise.ts";

export interface Placed<T> {
  readonly map: NetworkMap;
  readonly item: T;
}

export interface Affected {
  readonly interfaces: readonly Placed<NetworkInterface>[];
  readonly balancers: readonly Placed<Balancer>[];
  /** The unchanged firewalls whose reach may change. */
  readonly firewalls: readonly FirewallContext[];
  /** Each with only the hosts that the change bears on, at the end where it lies. */
  readonly flows: readonly ResolvedFlow[];
}

/** A balancer with the endpoints at which it is called, and those that it sends to. */
interface BalancerEnds extends Placed<Balancer> {
  readonly nodes: readonly Endpoint[];
  readonly targets: readonly Endpoint[];
}

interface FlowHost {
  readonly flow: ResolvedFlow;
  readonly member: FlowMember;
  readonly host: Host;
}

const FLOW_END = { ingress: "destinations", egress: "sources" } as const;

function guardsOf(end: Endpoint): readonly string[] {
  return end.map?.guardsOf(end) ?? [];
}

/** An endpoint is found by its own id, and by those of its firewalls. */
function keysOf(ends: readonly Endpoint[]): string[] {
  return unique(ends.flatMap((end) => present([end.id, ...guardsOf(end)])));
}

function listBalancerEnds(map: NetworkMap): BalancerEnds[] {
  const own = map.balancers().map((item): BalancerEnds => {
    const targets = targetGroupsOf(item).flatMap((group) =>
      classifyTargets(map, item, group).flatMap(({ ends }) => ends),
    );
    return { map, item, nodes: map.allNodesOf(item), targets };
  });
  // A worker knows another scope's balancers only by the paths that lead from them to its own hosts.
  const foreign = publicPathsInto(map).flatMap((path) =>
    unique([path.entry.balancer, path.balancer]).flatMap((item): BalancerEnds[] => {
      const home = map.estate.find("scope", item.scope)[0]?.scope;
      if (!home || home === map.scope) return [];
      const theirs = mapOf(home, map.estate);
      return [{ map: theirs, item, nodes: theirs.allNodesOf(item), targets: path.ends }];
    }),
  );
  return [...own, ...foreign];
}

/** The services of the inbound rules that come or go. */
function changedServices(revisions: readonly Revision[]): PacketSet {
  const rules = revisions.flatMap(({ before, after }) => changedRules(before.firewall.ingress, after.firewall.ingress));
  return packetsForAll(rules.flatMap(({ services }) => services));
}

function narrowFlows(direction: Direction, found: readonly FlowHost[]): ResolvedFlow[] {
  return [...groupBy(unique(found), ({ flow }) => flow)].map(([flow, own]) => {
    const members = [...groupBy(own, ({ member }) => member)].map(([member, same]) => ({
      ...member,
      hosts: same.map(({ host }) => host),
    }));
    return { ...flow, [FLOW_END[direction]]: members };
  });
}

export class AffectedIndex {
  readonly #context: CheckContext;

  constructor(context: CheckContext) {
    this.#context = context;
  }

  readonly #firewalls = lazy(() => groupBy(this.#context.firewallContexts, ({ firewall }) => firewall.id));

  readonly #balancers = lazy(() => {
    const all = this.#context.scopes.flatMap((scope) => listBalancerEnds(mapOf(scope, this.#context.estate)));
    return {
      byNode: groupByEach(all, ({ item, nodes }) => unique([item.id, ...keysOf(nodes)])),
      byTarget: groupByEach(all, ({ targets }) => keysOf(targets)),
    };
  });

  readonly #flowHosts = memoise((direction: Direction) => {
    const all = resolvedFlows(this.#context).flows.flatMap((flow) =>
      flow[FLOW_END[direction]].flatMap((member) => member.hosts.map((host): FlowHost => ({ flow, member, host }))),
    );
    return groupByEach(all, ({ host }) => keysOf([host.end]));
  });

  /** Whether a required flow ends, or for egress starts, behind the firewall. */
  carriesRequiredFlow({ firewall }: FirewallContext, direction: Direction): boolean {
    const balancers = this.#balancers().byNode.get(firewall.id) ?? [];
    const has = (way: Direction, key: string): boolean =>
      this.#flowHosts(way)
        .get(key)
        ?.some(({ flow }) => flow.kind === "require") ?? false;
    return (
      has(direction, firewall.id) || balancers.some(({ targets }) => targets.some(({ id = "" }) => has("ingress", id)))
    );
  }

  find(revisions: readonly Revision[]): Affected {
    const ids = revisions.map(({ before }) => before.firewall.id);
    const { behind, balancers } = this.#followBalancers(ids);
    const guarded = revisions.flatMap(({ before }) => this.#guardedBy(before));
    const targets = behind.flatMap(({ map, interface: item }) => (map && item ? { map, item } : []));
    // Security groups add up, so only on Azure does one firewall of a host change what another lets in.
    const beside = guarded.flatMap(({ map, item }) =>
      map.hasAcls ? [] : map.guardsOf({ firewalls: item.firewalls, subnet: map.subnet(item.subnet) }),
    );
    const others = unique([...beside, ...behind.flatMap(guardsOf)]).filter((id) => !ids.includes(id));
    const changedIn = (direction: Direction): string[] =>
      revisions.flatMap(({ before, after }) =>
        before.firewall[direction] === after.firewall[direction] ? [] : before.firewall.id,
      );
    const services = changedServices(revisions);
    // A balancer may change the port on the way out of a sender or on to a target, but not after that.
    const isOnChangedPort = (flow: ResolvedFlow): boolean =>
      flow.services.some((each) => services.overlaps(packetsFor(each)));
    const inbound = [
      ...this.#hostsBy("ingress", changedIn("ingress")).filter(({ flow }) => isOnChangedPort(flow)),
      ...this.#hostsBy("ingress", present(behind.map(({ id }) => id))),
    ];
    return {
      interfaces: uniqueBy([...guarded, ...targets], ({ item }) => item),
      balancers: uniqueBy(balancers, ({ item }) => item),
      firewalls: others.flatMap((id) => this.#firewalls().get(id) ?? []),
      flows: [
        ...narrowFlows("ingress", inbound),
        ...narrowFlows("egress", this.#hostsBy("egress", changedIn("egress"))),
      ],
    };
  }

  #guardedBy({ firewall, scope }: FirewallContext): Placed<NetworkInterface>[] {
    const map = mapOf(scope, this.#context.estate);
    return interfacesBehind(firewall, scope).map((item) => ({ map, item }));
  }

  /** The balancers whose paths cross the firewalls, and the targets to which those paths lead on from them. */
  #followBalancers(ids: readonly string[]): { balancers: BalancerEnds[]; behind: Endpoint[] } {
    const { byNode, byTarget } = this.#balancers();
    const onward = new Set(ids.flatMap((id) => byNode.get(id) ?? []));
    for (const { targets } of onward)
      for (const { id = "" } of targets) for (const next of byNode.get(id) ?? []) onward.add(next);
    const behind = [...onward].flatMap(({ targets }) => targets);
    const keys = [...ids, ...present(behind.map(({ id }) => id))];
    const balancers = new Set([...onward, ...keys.flatMap((key) => byTarget.get(key) ?? [])]);
    for (const { item } of balancers) for (const outer of byTarget.get(item.id) ?? []) balancers.add(outer);
    return { balancers: [...balancers], behind };
  }

  #hostsBy(direction: Direction, keys: readonly string[]): FlowHost[] {
    return unique(keys).flatMap((key) => this.#flowHosts(direction).get(key) ?? []);
  }
}

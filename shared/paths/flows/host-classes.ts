// Sorts hosts into classes that one flow cannot tell apart, so that the engine is asked once for each.
import type { Firewall } from "../../model/firewall.ts";
import type { Subnet } from "../../model/network.ts";
import { DIRECTIONS, type Direction, endpointsOf, isAllow } from "../../model/rule.ts";
import { GROUPS } from "../../packets/named-peers.ts";
import { PacketSet, packetsFor } from "../../packets/packet-set.ts";
import { edgesUpTo, Ranges } from "../../packets/ranges.ts";
import { memoise, memoiseWeak } from "../../util/cache.ts";
import { groupAlike, present, unique } from "../../util/collections.ts";
import type { ConnectionFinder } from "../connections.ts";
import { type Endpoint, FAMILIES, FAMILY_ADDRESSES, pointRange } from "../endpoint.ts";
import type { NetworkMap } from "../network-map.ts";
import type { Host } from "./hosts.ts";

/** Its endpoint has the addresses of all its `ends` and, so that its sets stay small, those between them in a subnet. */
export interface HostClass extends Host {
  readonly ends: readonly Endpoint[];
  /** The addresses of the `ends` alone. */
  readonly held: Ranges;
}

/** What one direction of a firewall has to say of a flow's services. */
interface RuleSummary {
  readonly isSilent: boolean;
  readonly hasOnlyDefaults: boolean;
  /** The address families in which it admits them all, whoever is at the other end. */
  readonly openFor: readonly Endpoint["family"][];
  /** The groups that its rules name at the far end, and at the near one. */
  readonly remote: Ranges;
  readonly local: Ranges;
}

function admitsAll(firewall: Firewall, direction: Direction, services: PacketSet, family: Endpoint["family"]): boolean {
  const addresses = FAMILY_ADDRESSES[family];
  return firewall[direction].admitted.covers(services.where({ source: addresses, destination: addresses }));
}

function summariseRules(services: PacketSet, firewall: Firewall, direction: Direction): RuleSummary {
  const rules = firewall[direction].rules.filter((rule) =>
    rule.services.some((own) => packetsFor(own).overlaps(services)),
  );
  const remote = rules.flatMap((rule) =>
    rule.remote.flatMap(({ endpoints, possibly }) => present([endpoints, possibly])),
  );
  return {
    isSilent: rules.length === 0,
    hasOnlyDefaults:
      firewall.kind === "network-security-group" && rules.every(({ builtin, optional }) => builtin && !optional),
    openFor: rules.every(isAllow) ? FAMILIES.filter((family) => admitsAll(firewall, direction, services, family)) : [],
    remote: Ranges.union(remote.filter((each) => !each.covers(FAMILY_ADDRESSES.ipv4))).intersect(GROUPS),
    local: endpointsOf(rules.flatMap(({ local = [] }) => local)).intersect(GROUPS),
  };
}

/** On AWS, subnets differ only in their routes and settings if their ACL is open and nothing diverts local traffic. */
const subnetKey = memoiseWeak((map: NetworkMap) =>
  memoise((subnet: Subnet): string => {
    const { id, name: _name, ranges, routeTable, ...settings } = subnet;
    const acl = map.hasAcls ? map.firewall(subnet.firewalls?.[0] ?? "") : undefined;
    const own = map.network(subnet.network)?.ranges ?? ranges;
    const families = FAMILIES.filter((family) => own.overlaps(FAMILY_ADDRESSES[family]));
    const isOpen =
      acl && families.every((family) => DIRECTIONS.every((way) => admitsAll(acl, way, PacketSet.ALL, family)));
    const isDiverted = routeTable?.routes.some(
      (route) => route.kind !== "local" && route.ranges && own.covers(route.ranges),
    );
    return isOpen && routeTable && !isDiverted ? JSON.stringify([routeTable.id, settings]) : id;
  }),
);

function spanning(ends: readonly Endpoint[]): Ranges {
  const { edges } = Ranges.union(ends.map(({ addresses }) => addresses));
  return Ranges.span(edges[0] ?? 0, edges.at(-1) ?? 0);
}

/** One class of the hosts of several. The lowest address stands for them, with the firewalls that `keeps`. */
export function mergeClasses(
  same: readonly [HostClass, ...HostClass[]],
  keeps = (_id: string): boolean => true,
): HostClass {
  if (same.length === 1) return same[0];
  const [single, several] = [same.filter(({ ends }) => ends.length === 1), same.filter(({ ends }) => ends.length > 1)];
  const bySubnet = groupAlike(
    single.map(({ end }) => end),
    (end) => end.subnet ?? end,
  );
  const addresses = Ranges.union([...bySubnet.map(spanning), ...several.map(({ end }) => end.addresses)]);
  const first = same.find(({ end }) => end.addresses.edges[0] === addresses.edges[0]) ?? same[0];
  const kept = first.end.firewalls.filter((id) => keeps(id) || same.every(({ end }) => end.firewalls.includes(id)));
  const end = { ...first.end, addresses, firewalls: kept.length > 0 ? kept : first.end.firewalls };
  return { ...first, end, ends: same.flatMap(({ ends }) => ends), held: Ranges.union(same.map(({ held }) => held)) };
}

/** The first of the hosts in each span of addresses from which some of the packets come. */
export function sampleOf({ held }: HostClass, packets: PacketSet): Ranges {
  const starts = packets.boxes().flatMap(({ source }) => source.spans().map(({ start }) => start));
  const firsts = unique(starts).map((start) => (held.has(start) ? start : held.edges[edgesUpTo(held.edges, start)]));
  return Ranges.union(present(firsts).map(pointRange));
}

/** Classes for one end of a flow. `direction` is the one in which the flow crosses that end's firewalls. */
export class HostClassifier {
  readonly #services: PacketSet;
  readonly #direction: Direction;
  readonly #finder: ConnectionFinder;
  readonly #opposite: readonly NetworkMap[];
  readonly #summary = memoise((firewall: Firewall) => summariseRules(this.#services, firewall, this.#direction));

  constructor(services: PacketSet, direction: Direction, opposite: readonly Host[], finder: ConnectionFinder) {
    this.#services = services;
    this.#direction = direction;
    this.#finder = finder;
    this.#opposite = unique(opposite.flatMap(({ end }) => end.map ?? []));
  }

  /** The groups that the hosts' firewalls name at the other end of the flow. */
  groupsNamedBy(hosts: readonly Host[]): Ranges {
    return Ranges.union(unique(hosts.flatMap(({ end }) => this.#summariesAt(end))).map(({ remote }) => remote));
  }

  /** `named` are the groups that the other end's firewalls name. A finding names the firewalls of its own resource. */
  classify(hosts: readonly Host[], named: Ranges, isResource: boolean): HostClass[] {
    const keyOf = (host: Host): string =>
      [this.keyOf(host, isResource), groupsKey(host, named), host.peer?.text, host.peer?.id].join(" ");
    return groupAlike(
      hosts.map((host) => ({ ...host, ends: [host.end], held: host.end.addresses })),
      keyOf,
    ).map((same) => mergeClasses(same, (id) => !this.#summaryOf(same[0].end, id)?.isSilent));
  }

  /** All that tells a host apart but its name and the groups that the other end names. */
  keyOf({ end, site, isSpare, isUnplaced, isCalledPublicly, possiblePeers }: Host, isResource: boolean): string {
    const flags = [site.map.scope.id, site.network, end.family, isSpare, isCalledPublicly, possiblePeers?.edges];
    if (end.kind !== "interface") return [flags, end.key].join(" ");
    const local = Ranges.union(this.#summariesAt(end).map((summary) => summary.local));
    return [
      flags,
      isUnplaced && end.addresses.edges,
      end.subnet && subnetKey(site.map)(end.subnet),
      this.#firewallsKey(end, isResource),
      end.peers.intersect(local).edges,
      this.#finder.ingressKey(end, this.#opposite),
    ].join(" ");
  }

  #firewallsKey(end: Endpoint, isResource: boolean): string {
    const own = end.firewalls.map((id) => ({ id, summary: this.#summaryOf(end, id) }));
    if (own.length === 0) return "none";
    if (!isResource && own.some(({ summary }) => summary?.openFor.includes(end.family))) return "open";
    const deciding = own.filter(({ summary }) => !summary?.isSilent);
    return deciding
      .map(({ id, summary }) => (!isResource && summary?.hasOnlyDefaults ? "defaults" : id))
      .sort()
      .join();
  }

  #summaryOf({ map }: Endpoint, id: string): RuleSummary | undefined {
    const firewall = map?.firewall(id);
    return firewall && this.#summary(firewall);
  }

  #summariesAt(end: Endpoint): RuleSummary[] {
    return present((end.map?.guardsOf(end) ?? []).map((id) => this.#summaryOf(end, id)));
  }
}

export function groupsKey({ end }: Host, named: Ranges): string {
  return end.peers.overlaps(named) ? end.peers.intersect(named).edges.join() : "";
}

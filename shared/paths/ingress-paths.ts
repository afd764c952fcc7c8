// The paths from the Internet to the endpoints that a firewall guards.

import type { NetworkSetting } from "../baseline/model/baseline.ts";
import { allListeners, isAzureProxy } from "../model/balancer.ts";
import type { Firewall } from "../model/firewall.ts";
import type { Hop } from "../model/report.ts";
import { type RulePeer, trafficOf } from "../model/rule.ts";
import { type Packet, PacketSet, packetsFor } from "../packets/packet-set.ts";
import type { Ranges } from "../packets/ranges.ts";
import { ALL_PORTS } from "../packets/service.ts";
import { lazy, memoiseBy } from "../util/cache.ts";
import { unique, uniqueBy } from "../util/collections.ts";
import type { BalancerPath } from "./balancer-paths.ts";
import { fromAnySource } from "./compose.ts";
import { balancerAt, type Endpoint } from "./endpoint.ts";
import { ownFilters, subnetFilters } from "./firewall-filters.ts";
import { type Bounds, fixedHop, type HopFilter, packetsTo } from "./hop-filter.ts";
import { fromInternetFilters, internetEndpoint } from "./internet.ts";
import type { NetworkMap } from "./network-map.ts";
import { Path } from "./path.ts";
import { publicPathsTo } from "./public-paths.ts";
import { findUnmodelledIngress, indexSettings, type SettingsOf, type UnmodelledIngress } from "./unmodelled-ingress.ts";

/** One path in. Its sets hold packets as the firewall's rules see them: by target port and rule destination. */
export interface IngressPath extends Bounds<PacketSet> {
  readonly end: Endpoint;
  /** Set where the path leads through a balancer. */
  readonly via?: BalancerPath;
  /** Set where the path starts at an `UnmodelledIngress`. */
  readonly unmodelled?: Hop;
  /** Whether that is a hub's firewall, gateway or appliance, which may hide its clients. */
  readonly throughHub?: boolean;
  hops(packet: Packet): Hop[];
}

export function targetPackets({ listener, target }: BalancerPath, source: Ranges): PacketSet {
  return packetsTo(listener.protocol, target.port, source);
}

export function toIngressPath(via: BalancerPath): IngressPath {
  const [certain, possible] = [targetPackets(via, via.served.certain), targetPackets(via, via.served.possible)];
  return { end: via.inner.to, via, certain, possible, hops: ({ source }) => via.hops(source) };
}

/** A balancer answers only on its listeners. */
export function listenerFilters(end: Endpoint, onlyPublic = false): HopFilter[] {
  const balancer = balancerAt(end);
  if (!balancer?.listeners || balancer.mayListenElsewhere) return [];
  const ports = allListeners(balancer)
    .filter(({ frontend }) => !onlyPublic || !frontend || frontend.public)
    // An HA ports rule has port 0, and listens on all.
    .map(({ protocol, port }) => (port ? packetsTo(protocol, port) : packetsFor({ protocol, ports: ALL_PORTS })));
  const name = `of ${balancer.name}`;
  const hop: Hop = { kind: "listener", name, outcome: "passes", detail: "it listens on this port" };
  return [fixedHop(hop, PacketSet.union(ports), balancer.stopped ? "it is stopped" : "there is none for it")];
}

/** The traffic that an NSG's rules allow to one endpoint, with the destinations that those rules name. */
function trafficAllowedTo({ ingress }: Firewall, end: Endpoint): PacketSet {
  const identity = end.addresses.union(end.peers);
  const namesEnd = ({ endpoints }: RulePeer): boolean => endpoints.overlaps(identity);
  const allows = ingress.rules.filter(({ action, builtin }) => action === "allow" && !builtin);
  if (allows.every(({ local }) => !local)) return PacketSet.ALL;
  const toEnd = allows.map((rule) => ({ ...rule, local: rule.local?.filter(namesEnd) }));
  return PacketSet.union(toEnd.map((rule) => trafficOf(rule)));
}

export class IngressIndex {
  readonly map: NetworkMap;
  readonly settingsOf: SettingsOf;
  readonly #subnetPaths = new Map<string, Path>();

  constructor(map: NetworkMap, settings: readonly NetworkSetting[]) {
    this.map = map;
    this.settingsOf = indexSettings(map, settings);
  }

  /** One endpoint of each class that the firewall guards. */
  distinctEnds({ id }: Firewall): Endpoint[] {
    return uniqueBy(this.map.endsBehind(id).reverse(), (end) => this.#classKey(end)).reverse();
  }

  /** Every endpoint at which one of the firewall's paths ends: a direct path stands for a whole class. */
  endsOn({ id }: Firewall, paths: readonly IngressPath[]): Endpoint[] {
    const classes = new Set(paths.flatMap(({ via, end }) => (via ? [] : this.#classKey(end))));
    const direct = classes.size > 0 ? this.map.endsBehind(id).filter((end) => classes.has(this.#classKey(end))) : [];
    return [...direct, ...unique(paths.map(({ via }) => via?.ends ?? [])).flat()];
  }

  /** The endpoints behind the firewall to which its rules admit some of the traffic. */
  endsAdmitting(firewall: Firewall, traffic: PacketSet): Endpoint[] {
    const ends = this.map.endsBehind(firewall.id);
    if (this.map.hasAcls) return ends;
    return ends.filter(
      memoiseBy(
        (end: Endpoint) => trafficAllowedTo(firewall, end).overlaps(traffic),
        ({ key }) => key,
      ),
    );
  }

  /** The direct path and one for each unmodelled ingress, through all the endpoint's firewalls. */
  directPaths(end: Endpoint): Path[] {
    const entries = [undefined, ...findUnmodelledIngress(this.map, end, this.settingsOf)];
    return entries.map((unmodelled) => this.#buildPath(end, unmodelled, true));
  }

  findDirect(end: Endpoint): IngressPath[] {
    return [undefined, ...findUnmodelledIngress(this.map, end, this.settingsOf)].map((unmodelled) => {
      const fullPath = lazy(() => this.#buildPath(end, unmodelled, true));
      const { certain, possible } = this.map.hasAcls ? this.#pathToSubnet(end, unmodelled) : fullPath();
      return {
        end,
        unmodelled: unmodelled?.hop,
        throughHub: unmodelled?.isHub,
        certain,
        possible,
        hops: (packet) => fullPath().hops(packet),
      };
    });
  }

  findAll(firewall: Firewall, ends: readonly Endpoint[]): IngressPath[] {
    const balanced = publicPathsTo(this.map, firewall.id).map(toIngressPath);
    const all = [...ends.flatMap((end) => this.findDirect(end)), ...balanced];
    if (this.map.hasAcls) return all;
    return all.map((path) => {
      // A default rule may be what admits a front end that hides its clients.
      if (path.possible.isEmpty() || path.via?.hidesClient) return path;
      const named = trafficAllowedTo(firewall, path.end);
      // What passes with no rule for this endpoint does so by an admin rule or a widened tag.
      const allowed = named.union(PacketSet.ALL.subtract(named.ignoring("destination")));
      return { ...path, certain: path.certain.intersect(allowed), possible: path.possible.intersect(allowed) };
    });
  }

  /** Security groups add up, so what one of them admits does not depend on the others, nor on the host's address. */
  #classKey(end: Endpoint): string {
    if (this.map.traits?.groupsAddUp && end.interface) return [end.subnet?.id, end.family, Boolean(end.public)].join();
    return `${end.key} ${end.interface?.frontEnd}`;
  }

  #pathToSubnet(end: Endpoint, unmodelled: UnmodelledIngress | undefined): Path {
    const key = `${this.#classKey(end)} ${unmodelled?.hop.name} ${unmodelled?.hop.detail}`;
    const path = this.#subnetPaths.get(key) ?? this.#buildPath(end, unmodelled, false);
    this.#subnetPaths.set(key, path);
    return path;
  }

  #buildPath(end: Endpoint, unmodelled: UnmodelledIngress | undefined, withGroups: boolean): Path {
    const internet = internetEndpoint(this.map, end.subnet?.network, end.family);
    const entry = unmodelled
      ? [fixedHop(unmodelled.hop, unmodelled.carries, "it does not carry this service")]
      : fromInternetFilters(end);
    if (!unmodelled && !end.public) return new Path(entry, internet.addresses, end);
    const firewalls = [
      ...subnetFilters("ingress", end, internet),
      ...(withGroups ? ownFilters("ingress", end, internet) : []),
    ];
    const behind = unmodelled && !unmodelled.keepsSource ? firewalls.map(fromAnySource) : firewalls;
    // Another way in may lead to a proxy's private frontends or its management ports.
    const balancer = balancerAt(end);
    const listeners = unmodelled && balancer && isAzureProxy(balancer) ? [] : listenerFilters(end, true);
    return new Path([...entry, ...behind, ...listeners], internet.addresses, end);
  }
}

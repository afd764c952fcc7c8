// The paths that a packet could take to one destination.
import type { NetworkSetting } from "../../baseline/model/baseline.ts";
import type { Balancer } from "../../model/balancer.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { Hop } from "../../model/report.ts";
import { ADDRESSES, IPV4 } from "../../packets/address.ts";
import { GROUPS, membersOf } from "../../packets/named-peers.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { type Point, Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { groupAlike, groupByEach, present, unique } from "../../util/collections.ts";
import { type BalancerPath, type ClientOrigin, findBalancerPaths } from "../balancer-paths.ts";
import { type Endpoint, externalEndpoint, FAMILY_ADDRESSES } from "../endpoint.ts";
import { ownFilters } from "../firewall-filters.ts";
import { type Bounds, exactBounds, fixedHop } from "../hop-filter.ts";
import { IngressIndex, listenerFilters } from "../ingress-paths.ts";
import { withDelivery } from "../internet.ts";
import type { NetworkMap } from "../network-map.ts";
import { Path, privatePath } from "../path.ts";
import { publicPathsThrough } from "../public-paths.ts";
import { routeFilter } from "../routes.ts";
import { findCoverageGap } from "../unread-hosts.ts";
import { hairpinHop, narrowToService, noTargetHop } from "./listeners.ts";
import type { QueryEndpoint, QueryService } from "./query.ts";

export interface CandidatePath {
  /** `open` holds the sources that can try this path at all, and `senders` those that get through. */
  readonly open: Ranges;
  readonly senders: Bounds<Ranges>;
  hops(source: Point): Hop[];
}

/** One host, or several that every rule and route treats alike. */
export interface QueryDestination {
  readonly end: Endpoint;
  readonly count: number;
  /** The host's address on the Internet, where that is known. */
  readonly publicText?: string;
  /** A balancer's targets. They are traced apart as its clients, because of hairpinning. */
  readonly targets?: ReadonlySet<Endpoint>;
  readonly fromInternet: () => CandidatePath[];
  /** Undefined where the destination cannot be called by a private address. */
  readonly fromInside?: (from: Endpoint) => CandidatePath[];
}

function fromPath(path: Path, open: Ranges, { protocol, port }: QueryService): CandidatePath {
  return {
    open,
    senders: path.senders(protocol, port),
    hops: (source) => withDelivery(path.hopsFrom(source, protocol, port), path.to),
  };
}

function fromBalancerPath(path: BalancerPath, end: Endpoint = path.end): CandidatePath {
  return {
    open: path.entry.sender.addresses,
    senders: path.served,
    hops: (source) => withDelivery(path.hops(source), end),
  };
}

function privateCandidates(from: Endpoint, to: Endpoint, service: QueryService): CandidatePath[] {
  if (from.family !== to.family) return [];
  const isNear = from.map !== undefined || to.map?.network(to.subnet?.network)?.ranges.covers(from.addresses);
  // A private source in a query is assumed to be connected; only the return route can be checked.
  const back = { local: "passes", peering: "passes", transit: "passes", vpn: "passes", appliance: "passes" } as const;
  const filters = [
    ...privatePath(from, to).filters,
    ...(isNear ? [] : [routeFilter(to, "source", back)]),
    ...listenerFilters(to),
  ];
  return [fromPath(new Path(filters, from.addresses, to), from.addresses, service)];
}

/** A placeholder for the members of a group, with any address that they could have. */
export function placeholderMember(firewall: Firewall, map: NetworkMap): Endpoint {
  const ranges = Ranges.union(present(firewall.networks.map(({ id }) => map.network(id)?.ranges))).intersect(IPV4);
  return {
    kind: "interface",
    name: `a member of ${firewall.name}`,
    addresses: ranges.isEmpty() ? IPV4 : ranges,
    family: "ipv4",
    peers: map.traits?.hasServiceTags ? GROUPS : membersOf(firewall.id),
    firewalls: [firewall.id],
    map,
    key: firewall.id,
  };
}

/** The hop that says why a placeholder has no real member. */
export function noMemberHop({ name }: Endpoint, firewall: Firewall, map: NetworkMap): Hop {
  const gap = findCoverageGap(map, firewall, PacketSet.ALL);
  return { kind: "interface", name, outcome: gap ? "unknown" : "blocks", detail: gap ?? "there is none" };
}

/** Replaces the delivery hop with `last`, if the packet gets that far. */
function withLastHop(candidate: CandidatePath, last: Hop | undefined): CandidatePath {
  const hops = (source: Point): Hop[] => {
    const path = candidate.hops(source);
    return last && path.at(-1)?.outcome !== "blocks" ? [...path.slice(0, -1), last] : path;
  };
  return { ...candidate, hops };
}

function placeholderDestination(firewall: Firewall, map: NetworkMap, service: QueryService): QueryDestination {
  const end = placeholderMember(firewall, map);
  const from = (sender: Endpoint): CandidatePath[] => {
    const filters = [
      ...ownFilters("egress", sender, end),
      ...ownFilters("ingress", end, sender),
      fixedHop(noMemberHop(end, firewall, map)),
    ];
    const path = new Path(filters, sender.addresses, end);
    const hops = (source: Point): Hop[] => path.hopsFrom(source, service.protocol, service.port);
    return [{ ...fromPath(path, sender.addresses, service), hops }];
  };
  return { end, count: 1, fromInternet: () => from(externalEndpoint(ADDRESSES)), fromInside: from };
}

export class DestinationFinder {
  readonly #service: QueryService;
  readonly #ingressIndex: (map: NetworkMap) => IngressIndex;

  readonly #balancerPaths = memoise((map: NetworkMap) => {
    const { protocol, port } = this.#service;
    const paths = map.scope.topology.balancers
      .flatMap((balancer) => publicPathsThrough(map, balancer))
      .filter(({ listener, target }) => listener.protocol === protocol && target.port === port);
    return groupByEach(paths, ({ ends }) => ends.map((end) => (end.interface ? end : end.key)));
  });

  constructor(service: QueryService, settings: readonly NetworkSetting[]) {
    this.#service = service;
    this.#ingressIndex = memoise((map: NetworkMap) => new IngressIndex(map, settings));
  }

  find(endpoint: QueryEndpoint & { kind: "ends" | "rules" | "balancer" }): QueryDestination[] {
    if (endpoint.kind === "rules") return [placeholderDestination(endpoint.firewall, endpoint.map, this.#service)];
    if (endpoint.kind === "balancer") return this.#balancerTargets(endpoint.balancer, endpoint.map);
    const keyOf = (end: Endpoint): string => [end.key, ...this.#pathsTo(end).map(({ balancer }) => balancer.id)].join();
    return groupAlike(endpoint.ends, keyOf).map((same) => this.#host(same[0], same.length, endpoint.by === "public"));
  }

  #pathsTo(end: Endpoint): BalancerPath[] {
    return (end.map && this.#balancerPaths(end.map).get(end.interface ? end : end.key)) ?? [];
  }

  #host(end: Endpoint, count: number, onlyPublic: boolean): QueryDestination {
    const paths = end.map ? this.#ingressIndex(end.map).directPaths(end) : [];
    const direct = paths.map((path) => fromPath(path, FAMILY_ADDRESSES[end.family], this.#service));
    const balanced = onlyPublic ? [] : this.#pathsTo(end);
    return {
      end,
      count,
      publicText: end.public?.text,
      fromInternet: () => [...direct, ...balanced.map((path) => fromBalancerPath(path, end))],
      fromInside: onlyPublic ? undefined : (from) => privateCandidates(from, end, this.#service),
    };
  }

  /** The targets of the queried listener, or else the balancer itself. */
  #balancerTargets(whole: Balancer, map: NetworkMap): QueryDestination[] {
    const balancer = narrowToService(whole, this.#service);
    const isPublic = balancer.publicFamilies.length > 0;
    const toHosts = (paths: readonly BalancerPath[]): BalancerPath[] =>
      paths.filter(({ end }) => end.kind === "interface");
    const inside = memoise((from: Endpoint) => {
      const origin: ClientOrigin = { public: false, sender: (family) => (family === from.family ? from : undefined) };
      return toHosts(findBalancerPaths(map, balancer, origin));
    });
    const keyOf = ({ end, target }: BalancerPath): string => `${end.key} ${target.port}`;
    const known = isPublic ? toHosts(publicPathsThrough(map, balancer)) : inside(externalEndpoint(IPV4));
    if (known.length === 0) return this.#balancerNodes(balancer, map);
    const atNodes = (): CandidatePath[] =>
      map.allNodesOf(balancer).flatMap((node) => this.#host(node, 1, true).fromInternet());
    return groupAlike(known, keyOf).map((paths): QueryDestination => {
      const { end, ends, entry } = paths[0];
      const fromInside = (from: Endpoint): CandidatePath[] =>
        inside(from)
          .filter((path) => keyOf(path) === keyOf(paths[0]))
          .map((path) => withLastHop(fromBalancerPath(path), hairpinHop(path, from)));
      return {
        end,
        count: unique(ends).length,
        targets: new Set(ends),
        publicText: (entry.node ?? entry.listener.frontend)?.public?.text,
        fromInternet: () => (isPublic ? paths.map((path) => fromBalancerPath(path)) : atNodes()),
        fromInside: isPublic ? undefined : fromInside,
      };
    });
  }

  #balancerNodes(balancer: Balancer, map: NetworkMap): QueryDestination[] {
    const last = noTargetHop(balancer);
    const isPublic = balancer.publicFamilies.length > 0;
    if (balancer.type === "azure" && isPublic) {
      // A public frontend lies in no subnet, so nothing stands before it.
      const candidate = { open: ADDRESSES, senders: exactBounds(Ranges.NONE), hops: () => [last] };
      return [{ end: externalEndpoint(IPV4, balancer.name), count: 1, fromInternet: () => [candidate] }];
    }
    const terminate = (candidates: readonly CandidatePath[]): CandidatePath[] =>
      candidates.map((candidate) => withLastHop(candidate, last));
    return map.allNodesOf(balancer).map((node) => {
      const { fromInternet, fromInside, ...host } = this.#host(node, 1, isPublic);
      return {
        ...host,
        fromInternet: () => terminate(fromInternet()),
        fromInside: fromInside && ((from) => terminate(fromInside(from))),
      };
    });
  }
}

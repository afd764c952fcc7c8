// The paths that a packet could take to one destination.
import type { NetworkSetting } from "../../baseline/model/baseline.ts";
import type { Balancer } from "../../model/balancer.ts";
import { preferredExamples } from "../../model/describe/traffic.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { Hop } from "../../model/report.ts";
import { ADDRESSES, IPV4 } from "../../packets/address.ts";
import { GROUPS, membersOf } from "../../packets/named-peers.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { type Point, Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { groupAlike, present, unique } from "../../util/collections.ts";
import { type BalancerPath, type ClientOrigin, findBalancerPaths } from "../balancer-paths.ts";
import type { Connection } from "../connection.ts";
import { type CalledAddress, ConnectionFinder } from "../connections.ts";
import { type Endpoint, externalEndpoint, pointRange } from "../endpoint.ts";
import { ownFilters } from "../firewall-filters.ts";
import { type Bounds, exactBounds, fixedHop, packetsTo } from "../hop-filter.ts";
import { withDelivery } from "../internet.ts";
import type { NetworkMap } from "../network-map.ts";
import { Path } from "../path.ts";
import { publicPathsThrough } from "../public-paths.ts";
import { findCoverageGap } from "../unread-hosts.ts";
import { hairpinHop, narrowToService, noTargetHop } from "./listeners.ts";
import type { QueryEndpoint, QueryService } from "./query.ts";

export interface CandidatePath {
  /** `open` holds the sources that can try this path at all, and `senders` those that get through. */
  readonly open: Ranges;
  readonly senders: Bounds<Ranges>;
  readonly isFallback?: boolean;
  hops(source: Point): Hop[];
}

/** One host, or several that every rule and route treats alike. */
export interface QueryDestination {
  readonly end: Endpoint;
  readonly count: number;
  /** A balancer's address on the Internet, where that is known. */
  readonly publicText?: string;
  /** A balancer's targets. They are traced apart as its clients, because of hairpinning. */
  readonly targets?: ReadonlySet<Endpoint>;
  readonly fromInternet: () => CandidatePath[];
  /** For a host: every way to it from a sender, as flows are judged. */
  readonly from?: (sender: Endpoint) => CandidatePath[];
  /** For a balancer's targets or a group's rules, where they can be called by a private address. */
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

function fromConnection(connection: Connection, to: Endpoint, { protocol, port }: QueryService): CandidatePath {
  const on = (packets: PacketSet, source?: Ranges): PacketSet => packets.intersect(packetsTo(protocol, port, source));
  const { sent, certain, possible, isFallback } = connection;
  const hops = (source: Point): Hop[] => {
    const tried = [certain, possible, sent].map((packets) => on(packets, pointRange(source)));
    const packet = preferredExamples(tried.find((packets) => !packets.isEmpty()) ?? PacketSet.NONE).first();
    const path = packet ? connection.hops(packet) : [];
    return to.map ? withDelivery(path, to) : path;
  };
  const senders = { certain: on(certain).values("source"), possible: on(possible).values("source") };
  return { open: on(sent).values("source"), senders, isFallback, hops };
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
  readonly #finder: ConnectionFinder;

  constructor(service: QueryService, settings: readonly NetworkSetting[]) {
    this.#service = service;
    this.#finder = new ConnectionFinder(settings);
  }

  find(endpoint: QueryEndpoint & { kind: "ends" | "rules" | "balancer" }): QueryDestination[] {
    if (endpoint.kind === "rules") return [placeholderDestination(endpoint.firewall, endpoint.map, this.#service)];
    if (endpoint.kind === "balancer") return this.#balancerTargets(endpoint.balancer, endpoint.map);
    const classes = groupAlike(endpoint.ends, (end) => this.#finder.classOf(end, []));
    return classes.map((same) => this.#host(same[0], same.length, endpoint.by));
  }

  #host(end: Endpoint, count: number, by: CalledAddress | undefined): QueryDestination {
    const toCandidates = (connections: readonly Connection[]): CandidatePath[] =>
      connections.map((each) => fromConnection(each, end, this.#service)).filter(({ open }) => !open.isEmpty());
    return {
      end,
      count,
      fromInternet: () => toCandidates(this.#finder.fromInternet(end, by)),
      from: (sender) => toCandidates(this.#finder.between(sender, end, by)),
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
      map.allNodesOf(balancer).flatMap((node) => this.#host(node, 1, "public").fromInternet());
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
      const { fromInternet, from, ...host } = this.#host(node, 1, isPublic ? "public" : "private");
      return {
        ...host,
        fromInternet: () => terminate(fromInternet()),
        from: from && ((sender) => terminate(from(sender))),
      };
    });
  }
}

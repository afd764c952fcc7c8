// The paths that a packet could take to one destination.
import type { NetworkSetting } from "../../baseline/model/baseline.ts";
import { BALANCER_TRAITS, type Balancer, isPublicBalancer } from "../../model/balancer.ts";
import { preferredExamples } from "../../model/describe/traffic.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { Hop } from "../../model/report.ts";
import { ADDRESSES, IPV4, PUBLIC, tryCidr } from "../../packets/address.ts";
import { GROUPS, membersOf, VIRTUAL_NETWORK } from "../../packets/named-peers.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { type Point, Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { firstNonEmpty, groupAlike, present, unique } from "../../util/collections.ts";
import { type BalancerPath, findBalancerPaths } from "../balancer-paths.ts";
import { type Connection, directConnection, packetsBetween } from "../connection.ts";
import { type CalledAddress, ConnectionFinder } from "../connections.ts";
import { type Endpoint, externalEndpoint, pointRange } from "../endpoint.ts";
import { ownFilters } from "../firewall-filters.ts";
import { type Bounds, exactBounds, fixedHop, packetsTo } from "../hop-filter.ts";
import { withDelivery } from "../internet.ts";
import type { ClientOrigin } from "../listener-paths.ts";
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

/** The packets that a question is about. */
export function askedPackets({ protocol, port, sourcePorts }: QueryService): PacketSet {
  return packetsTo(protocol, port).where({ sourcePort: sourcePorts });
}

function fromBalancerPath(path: BalancerPath, end: Endpoint = path.end): CandidatePath {
  return {
    open: path.entry.sender.addresses,
    senders: path.served,
    hops: (source) => withDelivery(path.hops(source), end),
  };
}

export function fromConnection(connection: Connection, to: Endpoint, service: QueryService): CandidatePath {
  const on = (packets: PacketSet, source?: Ranges): PacketSet =>
    packets.intersect(askedPackets(service).where({ source }));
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
    peers: map.traits?.hasServiceTags ? GROUPS.union(VIRTUAL_NETWORK) : membersOf(firewall.id),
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
    // The last hop is the lack of a member, so no delivery follows it.
    return [
      fromConnection(directConnection(path, packetsBetween(sender, end)), externalEndpoint(end.addresses), service),
    ];
  };
  return { end, count: 1, fromInternet: () => from(externalEndpoint(ADDRESSES)), fromInside: from };
}

/** The hosts of one class, as one endpoint with all their addresses. */
export function asOne(ends: readonly [Endpoint, ...Endpoint[]]): Endpoint {
  return ends.length === 1 ? ends[0] : { ...ends[0], addresses: Ranges.union(ends.map(({ addresses }) => addresses)) };
}

/** The paths through the node or front end that has the address, if one is known to. */
function calledAt(paths: readonly BalancerPath[], address: Ranges | undefined): readonly BalancerPath[] {
  const has = ({ entry: { node, listener } }: BalancerPath): boolean =>
    [node?.addresses, listener.frontend?.address, tryCidr((node ?? listener.frontend)?.public?.text ?? "")].some(
      (own) => address && own?.covers(address),
    );
  return firstNonEmpty(paths.filter(has), paths);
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
    if (endpoint.kind === "balancer") return this.#balancerTargets(endpoint.balancer, endpoint.map, endpoint.address);
    const classes = groupAlike(endpoint.ends, (end) => `${end.key} ${this.#finder.ingressKey(end, [])}`);
    return classes.map((same) => this.#host(same, endpoint.by));
  }

  /** Rules elsewhere may tell the hosts of a class apart by address, so this is the one that the sender gets furthest to. */
  #likeliest(sender: Endpoint, ends: readonly [Endpoint, ...Endpoint[]], by: CalledAddress | undefined): Endpoint {
    if (ends.length === 1 || !sender.map) return ends[0];
    const connections = this.#finder.between(sender, asOne(ends), by);
    const reached = (bound: "certain" | "possible"): Endpoint | undefined => {
      const packets = PacketSet.union(connections.map((each) => each[bound])).intersect(askedPackets(this.#service));
      const addresses = packets.values("destination");
      return ends.find((end) => addresses.overlaps(end.addresses));
    };
    return reached("certain") ?? reached("possible") ?? ends[0];
  }

  #host(ends: readonly [Endpoint, ...Endpoint[]], by: CalledAddress | undefined): QueryDestination {
    const [end] = ends;
    const toCandidates = (connections: readonly Connection[], to = end): CandidatePath[] =>
      connections.map((each) => fromConnection(each, to, this.#service)).filter(({ open }) => !open.isEmpty());
    return {
      end,
      count: ends.length,
      fromInternet: () => toCandidates(this.#finder.fromInternet(end, by)),
      from: (sender) => {
        const to = this.#likeliest(sender, ends, by);
        return toCandidates(this.#finder.between(sender, to, by), to);
      },
    };
  }

  /** The targets of the queried listener, or else the balancer itself. */
  #balancerTargets(whole: Balancer, map: NetworkMap, address?: Ranges): QueryDestination[] {
    const balancer = narrowToService(whole, this.#service, address);
    const isPublic = isPublicBalancer(balancer);
    const isCalledPrivately = !isPublic || (address !== undefined && !PUBLIC.overlaps(address));
    const toHosts = (paths: readonly BalancerPath[]): BalancerPath[] =>
      calledAt(paths, address).filter(({ end }) => end.kind === "interface");
    const inside = memoise((from: Endpoint) => {
      const origin: ClientOrigin = { public: false, sender: (family) => (family === from.family ? from : undefined) };
      return toHosts(findBalancerPaths(map, balancer, origin));
    });
    const keyOf = ({ end, target }: BalancerPath): string => `${end.key} ${target.port}`;
    const known = isPublic ? toHosts(publicPathsThrough(map, balancer)) : inside(externalEndpoint(IPV4));
    if (known.length === 0) return this.#balancerNodes(balancer, map, isCalledPrivately);
    const atNodes = (): CandidatePath[] =>
      map.allNodesOf(balancer).flatMap((node) => this.#host([node], "public").fromInternet());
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
        fromInside: isCalledPrivately ? fromInside : undefined,
      };
    });
  }

  #balancerNodes(balancer: Balancer, map: NetworkMap, isCalledPrivately: boolean): QueryDestination[] {
    const last = noTargetHop(balancer);
    const isPublic = isPublicBalancer(balancer);
    if (!BALANCER_TRAITS[balancer.type].inSubnet && isPublic) {
      // A public frontend lies in no subnet, so nothing stands before it.
      const candidate = { open: ADDRESSES, senders: exactBounds(Ranges.NONE), hops: () => [last] };
      return [{ end: externalEndpoint(IPV4, balancer.name), count: 1, fromInternet: () => [candidate] }];
    }
    const terminate = (candidates: readonly CandidatePath[]): CandidatePath[] =>
      candidates.map((candidate) => withLastHop(candidate, last));
    return map.allNodesOf(balancer).map((node) => {
      const { fromInternet, from, ...host } = this.#host([node], isCalledPrivately ? "private" : "public");
      return {
        ...host,
        fromInternet: () => terminate(fromInternet()),
        from: from && ((sender) => terminate(from(sender))),
      };
    });
  }
}

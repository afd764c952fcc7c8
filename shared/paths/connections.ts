// All the ways from one endpoint to another. Flows and `explain` both ask here, so they cannot disagree.
import type { NetworkSetting } from "../baseline/model/baseline.ts";
import { isPublicBalancer } from "../model/balancer.ts";
import { isDefaultRoute } from "../model/network.ts";
import type { Hop } from "../model/report.ts";
import { PUBLIC, tryCidr } from "../packets/address.ts";
import { type Packet, PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { memoise, memoiseWeak } from "../util/cache.ts";
import { groupByEach, present, unique } from "../util/collections.ts";
import type { BalancerPath } from "./balancer-paths.ts";
import {
  admittedOn,
  type Connection,
  type ConnectionLeg,
  chain,
  connectionTo,
  directConnection,
  packetsBetween,
} from "./connection.ts";
import { findEgressPath } from "./egress-path.ts";
import { type Endpoint, externalEndpoint, FAMILY_ADDRESSES, publicAddressOf } from "./endpoint.ts";
import { packetsTo } from "./hop-filter.ts";
import { IngressIndex, listenerFilters } from "./ingress-paths.ts";
import { internetHop } from "./internet.ts";
import type { NetworkMap } from "./network-map.ts";
import { Path, privatePath } from "./path.ts";
import { overPrivateLink } from "./private-link.ts";
import { findClientPaths, publicPathsInto } from "./public-paths.ts";
import { replyFilters } from "./round-trip.ts";
import { isInterconnect } from "./routed-ranges.ts";
import { formatPoint } from "./witness.ts";

/** Which of a host's addresses is called, where the question names one. */
export type CalledAddress = "public" | "private";

/** A way in from the Internet, with what a sender must call. */
interface PublicIngress {
  readonly connection: Connection;
  readonly address: string | undefined;
  readonly port?: number;
}

function targetKey(end: Endpoint): string {
  return `${end.id} ${end.interface ? end.addresses.edges[0] : end.key}`;
}

function byTarget(paths: readonly BalancerPath[]): Map<string, BalancerPath[]> {
  return groupByEach(paths, ({ ends }) => ends.map(targetKey));
}

const publicPaths = memoiseWeak((map: NetworkMap) => byTarget(publicPathsInto(map)));

/** Through the internal balancers, from any address that is routed in. */
const internalPaths = memoiseWeak((map: NetworkMap) => {
  const internal = map.balancers().filter((each) => !isPublicBalancer(each));
  return byTarget(internal.flatMap((balancer) => findClientPaths(balancer, map)));
});

function pathsTo(index: typeof publicPaths, end: Endpoint): BalancerPath[] {
  return (end.map && index(end.map).get(targetKey(end))) ?? [];
}

function frontsOf(end: Endpoint): BalancerPath[] {
  return [...pathsTo(publicPaths, end), ...pathsTo(internalPaths, end)];
}

function throughBalancer(path: BalancerPath, between: PacketSet): Connection {
  const { entry, inner, node, listener, target, served, hidesClient } = path;
  const from = (clients: Ranges): PacketSet => packetsTo(listener.protocol, target.port, clients).intersect(between);
  const port = Ranges.inclusive(entry.listener.port);
  const legs: ConnectionLeg[] = [
    ...(entry.path ? [{ path: entry.path, translated: { port, destination: entry.path.to.addresses } }] : []),
    {
      path: inner,
      translated: { destination: inner.to.addresses, ...(hidesClient && node && { source: node.addresses }) },
    },
  ];
  const [sent, certain, possible] = [from(entry.sender.addresses), from(served.certain), from(served.possible)];
  const admitted = admittedOn(legs, possible).union(certain);
  return { sent, certain, possible, admitted, legs, hops: ({ source }) => path.hops(source) };
}

/** The ranges that a subnet routes to other networks. A default route says nothing of who is behind it. */
function routedRanges({ subnet }: Endpoint): Ranges {
  const routes = (subnet?.routeTable?.routes ?? []).filter((route) => isInterconnect(route) && !isDefaultRoute(route));
  return Ranges.union(present(routes.map(({ ranges }) => ranges)));
}

/** A public address is inside too, where it is the network's own or is routed in. */
export function internetOf(end: Endpoint): Ranges {
  return PUBLIC.subtract(end.map?.network(end.subnet?.network)?.ranges ?? Ranges.NONE).subtract(routedRanges(end));
}

function byPrivateAddress(from: Endpoint, to: Endpoint): Connection {
  const isNear = from.map !== undefined || to.map?.network(to.subnet?.network)?.ranges.covers(from.addresses);
  // Of a private source outside the estate, only the way back can be followed.
  const filters = [...privatePath(from, to).filters, ...(isNear ? [] : replyFilters(from, to)), ...listenerFilters(to)];
  return connectionTo(new Path(filters, from.addresses, to), from);
}

function toExternal(from: Endpoint, to: Endpoint): { connection: Connection; sources?: Ranges } {
  const { path, addresses } = findEgressPath(from, to);
  return { connection: directConnection(path, packetsBetween(from, to)), sources: addresses };
}

function overInternet(from: Endpoint, to: Endpoint, { connection, address, port }: PublicIngress): Connection {
  const anywhere = internetOf(from).intersect(FAMILY_ADDRESSES[from.family]);
  const known = tryCidr(address ?? "");
  const destination = known ?? anywhere;
  const { connection: out, sources } = toExternal(from, externalEndpoint(destination, address ?? to.name));
  const hops = (packet: Packet): Hop[] => [internetHop(formatPoint(packet.source)), ...connection.hops(packet)];
  const called = { destination, port: port === undefined ? undefined : Ranges.inclusive(port) };
  const source = sources ?? internetOf(to).intersect(anywhere);
  const stages = [
    { connection: out, translated: called, isVague: !known },
    { connection: { ...connection, hops }, translated: { source }, isVague: !sources },
  ];
  return chain(stages, packetsBetween(from, to));
}

export class ConnectionFinder {
  readonly #ingressIndex: (map: NetworkMap) => IngressIndex;

  constructor(settings: readonly NetworkSetting[]) {
    this.#ingressIndex = memoise((map: NetworkMap) => new IngressIndex(map, settings));
  }

  /** What tells endpoints apart besides their subnets, groups and addresses, for endpoints of the `others`. */
  ingressKey(end: Endpoint, others: readonly NetworkMap[]): string {
    const fronts = frontsOf(end);
    const address = publicAddressOf(end);
    return [
      end.public && [end.public.openByDefault, Boolean(end.public.uncertainty)],
      address && others.map((map) => map.intervalOf(address)),
      end.interface?.frontEnd,
      end.interface?.privateEndpoint,
      // A balancer's paths are worked out for a class of targets of their own.
      fronts.length > 0 && [end.key, unique(fronts.map(({ group, target }) => `${group.id}:${target.port}`))],
    ].join(" ");
  }

  /** At least one of the endpoints is the estate's. Either may have many addresses. */
  between(from: Endpoint, to: Endpoint, by?: CalledAddress): Connection[] {
    if (from.family !== to.family) return [];
    if (!to.map) return [toExternal(from, to).connection];
    if (!from.map) return this.#fromAddresses(from, to, by);
    const direct = by === "public" ? [] : [byPrivateAddress(from, to)];
    if (by === "private" || (!by && (!to.subnet || from.subnet?.network === to.subnet.network))) return direct;
    const indirect = this.#publicIngress(to, by)
      .filter(({ connection }) => to.public || !connection.possible.isEmpty())
      .map((ingress) => overInternet(from, to, ingress));
    const isPrivate = direct.length > 0 && (!to.public || routedRanges(from).overlaps(to.addresses));
    return [
      ...direct.map((each) => ({ ...each, isFallback: !isPrivate })),
      ...indirect.map((each) => ({ ...each, isFallback: isPrivate })),
      ...(by ? [] : overPrivateLink(from, to, () => frontsOf(to))),
    ];
  }

  /** The ways in from any address of the Internet. */
  fromInternet(to: Endpoint, by?: CalledAddress): Connection[] {
    return this.#publicIngress(to, by).map(({ connection }) => connection);
  }

  #fromAddresses(from: Endpoint, to: Endpoint, by: CalledAddress | undefined): Connection[] {
    const outside = by === "public" ? from.addresses : from.addresses.intersect(internetOf(to));
    const inside = { ...from, addresses: from.addresses.subtract(outside) };
    const stages = outside.isEmpty() ? [] : this.#publicIngress(to, by);
    const fromInternet = stages.map((stage) => chain([stage], PacketSet.of({ source: outside })));
    if (inside.addresses.isEmpty()) return fromInternet;
    const balanced = by ? [] : pathsTo(internalPaths, to);
    const between = packetsBetween(inside, to);
    return [byPrivateAddress(inside, to), ...balanced.map((path) => throughBalancer(path, between)), ...fromInternet];
  }

  #publicIngress(to: Endpoint, by: CalledAddress | undefined): PublicIngress[] {
    const anyone = externalEndpoint(FAMILY_ADDRESSES[to.family]);
    const direct = (to.map ? this.#ingressIndex(to.map).directPaths(to) : []).map((path, index) => {
      return { connection: connectionTo(path, anyone), address: index > 0 ? undefined : to.public?.text };
    });
    const balanced = (by === "public" ? [] : pathsTo(publicPaths, to)).map((path) => ({
      connection: throughBalancer(path, PacketSet.of({ destination: to.addresses })),
      address: (path.entry.node ?? path.entry.listener.frontend)?.public?.text,
      port: path.entry.listener.port,
    }));
    return [...direct, ...balanced];
  }
}

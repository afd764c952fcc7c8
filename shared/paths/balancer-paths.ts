// Follows traffic through a load balancer, with the source address that the target really sees.
import type { Balancer, Family, Forward, Listener, Target, TargetGroup } from "../model/balancer.ts";
import type { Hop } from "../model/report.ts";
import { ADDRESSES, PUBLIC } from "../packets/address.ts";
import { ANYONE } from "../packets/named-peers.ts";
import { type Point, Ranges } from "../packets/ranges.ts";
import { formatProtocol } from "../packets/service.ts";
import { groupAlike } from "../util/collections.ts";
import { addressOf, type Endpoint, FAMILIES, FAMILY_SOURCES, familyOf } from "./endpoint.ts";
import { egressFilters, ingressFilters } from "./firewall-filters.ts";
import { type Bounds, exactBounds, fixedHop, unknownHop, untilBlocked } from "./hop-filter.ts";
import { behindPublicAddressFilters, fromInternetFilters, publicAddressHop } from "./internet.ts";
import type { NetworkMap } from "./network-map.ts";
import { Path, privatePath } from "./path.ts";

/** The clients of a balancer, and whether they call its public address. */
export interface ClientOrigin {
  readonly public: boolean;
  sender(family: Family, network: string | undefined): Endpoint | undefined;
}

/** The path from a client to a listener. */
export interface ListenerPath {
  /** The balancer that the client addresses. For an ALB behind an NLB, that is the NLB. */
  readonly balancer: Balancer;
  readonly listener: Listener;
  readonly sender: Endpoint;
  /** The balancer in the subnet where the traffic arrives. Azure's is in none. */
  readonly node?: Endpoint;
  readonly path?: Path;
  readonly clients: Bounds<Ranges>;
  hops(client: Point): Hop[];
}

/** The targets of a group that every rule and route treats alike. */
export interface TargetClass {
  readonly target: Target;
  readonly end: Endpoint;
  readonly ends: readonly Endpoint[];
}

/** The path from a client, through one listener, to one class of targets. */
export interface BalancerPath extends TargetClass {
  readonly entry: ListenerPath;
  readonly balancer: Balancer;
  readonly listener: Listener;
  readonly group: TargetGroup;
  /** The balancer as the target sees it. */
  readonly node: Endpoint | undefined;
  /** Whether the target sees the balancer's address in place of the client's. Undefined where that was not read. */
  readonly hidesClient: boolean | undefined;
  /** From the balancer to the target, for any source address. */
  readonly inner: Path;
  /** The clients that the balancer forwards on this path, and those of them that the target admits. */
  readonly offered: Bounds<Ranges>;
  readonly served: Bounds<Ranges>;
  hops(client: Point): Hop[];
}

function intersectBounds(a: Bounds<Ranges>, b: Bounds<Ranges>): Bounds<Ranges> {
  return { certain: a.certain.intersect(b.certain), possible: a.possible.intersect(b.possible) };
}

export function describeListener({ protocol, port }: Listener): string {
  return `${formatProtocol(protocol).toUpperCase()} ${port}`;
}

export function buildListenerPath(
  node: Endpoint,
  balancer: Balancer,
  listener: Listener,
  sender: Endpoint,
  isPublic: boolean,
): ListenerPath {
  const { protocol, port } = listener;
  const path = isPublic
    ? new Path([...fromInternetFilters(node), ...ingressFilters(sender, node)], sender.addresses, node)
    : privatePath(sender, node);
  const hops = (client: Point): Hop[] => path.hopsFrom(client, protocol, port);
  return { balancer, listener, sender, node, path, clients: path.senders(protocol, port), hops };
}

function azureListenerPaths(balancer: Balancer, listener: Listener, origin: ClientOrigin): ListenerPath[] {
  const { address, public: publicEnd } = listener.frontend ?? {};
  const sender = origin.sender(address ? familyOf(address) : "ipv4", undefined);
  if (!sender || Boolean(publicEnd) !== origin.public) return [];
  const clients = { certain: publicEnd?.uncertainty ? Ranges.NONE : sender.addresses, possible: sender.addresses };
  const hops = publicEnd ? [publicAddressHop(publicEnd, balancer.name)] : [];
  return [{ balancer, listener, sender, clients, hops: () => hops }];
}

function listenerPaths(map: NetworkMap, balancer: Balancer, listener: Listener, origin: ClientOrigin): ListenerPath[] {
  if (balancer.type === "azure") return azureListenerPaths(balancer, listener, origin);
  return (origin.public ? balancer.publicFamilies : FAMILIES).flatMap((family) => {
    const sender = origin.sender(family, balancer.networks[0]?.id);
    const isUsed = family === "ipv4" || origin.public || balancer.interfaces.some(hasIpv6);
    if (!sender || !isUsed) return [];
    const nodes = map.nodesOf(balancer, family);
    return nodes.map((node) => buildListenerPath(node, balancer, listener, sender, origin.public));
  });
}

function hasIpv6({ addresses }: Balancer["interfaces"][number]): boolean {
  return addresses.some(({ ranges }) => familyOf(ranges) === "ipv6");
}

export function classifyTargets(map: NetworkMap, balancer: Balancer, group: TargetGroup): TargetClass[] {
  const members = (group.targets ?? []).flatMap((target) =>
    map
      .endsOfTarget(target, group.family, balancer)
      .filter((end) => end.interface?.attached !== false)
      .map((end) => ({ target, end })),
  );
  const alike = groupAlike(members, ({ target, end }) => `${end.key} ${target.port} ${target.healthPort}`);
  return alike.map((same) => ({ ...same[0], ends: same.map(({ end }) => end) }));
}

const BALANCER_PORTS = Ranges.inclusive(1024, 65535);

/**
 * From an AWS balancer to a target. A reference to the balancer's group admits all that it forwards.
 * `client` is given where the connection is the client's own, and not one that the balancer opens.
 */
export function pathToTarget(node: Endpoint, end: Endpoint, client?: Endpoint): Path {
  const seen = client ? { ...node, peers: node.peers.union(client.peers) } : node;
  const filters = [...egressFilters(node, end), ...ingressFilters(seen, end)];
  return new Path(filters, ADDRESSES, end, client ? undefined : BALANCER_PORTS);
}

function azurePathToTarget({ sender, balancer, listener: { frontend, floating } }: ListenerPath, end: Endpoint): Path {
  const anyFrontend = (frontend?.public ? PUBLIC : ADDRESSES).intersect(FAMILY_SOURCES[end.family]);
  // An application security group stands for the interface's own address, so it does not match a floating one.
  const to = floating ? { ...end, addresses: frontend?.address ?? anyFrontend, peers: Ranges.NONE } : end;
  const filters = frontend?.public
    ? [...behindPublicAddressFilters(end, frontend.public), ...ingressFilters(sender, to)]
    : privatePath(sender, to).filters;
  const unread = unknownHop("front-end", balancer.name, "its floating address was not read");
  return new Path(floating && !frontend?.address ? [fixedHop(unread), ...filters] : filters, sender.addresses, to);
}

function admittedClients(senders: Bounds<Ranges>, node?: Endpoint, hidesClient?: boolean): Bounds<Ranges> {
  if (!node || hidesClient === false) return senders;
  const proxied = {
    certain: senders.certain.covers(node.addresses) ? ANYONE : Ranges.NONE,
    possible: senders.possible.overlaps(node.addresses) ? ANYONE : Ranges.NONE,
  };
  if (hidesClient) return proxied;
  return { certain: senders.certain.intersect(proxied.certain), possible: senders.possible.union(proxied.possible) };
}

function forwardHop(path: Omit<BalancerPath, "hops">, client: Point, limit: Ranges | undefined): Hop {
  const { balancer, listener, group, target, node, hidesClient, served } = path;
  const hop = { kind: "load-balancer", id: balancer.id, name: balancer.name };
  const forwards = `${describeListener(listener)} goes to port ${target.port} of ${group.name}`;
  if (limit && !limit.has(client)) return { ...hop, outcome: "blocks", detail: `${forwards} only for other clients` };
  if (hidesClient === undefined) {
    const isDecided = served.certain.has(client) || !served.possible.has(client);
    const detail = `${forwards}; whether that keeps the client's address was not read`;
    return { ...hop, outcome: isDecided ? "passes" : "unknown", detail };
  }
  const source =
    hidesClient && node ? `from the balancer's own address, ${addressOf(node)}` : "with the client's address";
  return { ...hop, outcome: "passes", detail: `${forwards}, ${source}` };
}

export function buildBalancerPath(
  entry: ListenerPath,
  balancer: Balancer,
  listener: Listener,
  forward: Forward,
  targets: TargetClass,
): BalancerPath {
  const { group, clients: limit } = forward;
  const { end, target } = targets;
  const { protocol } = listener;
  const outer = entry.node;
  const converts = outer !== undefined && outer.family !== end.family;
  const node = converts
    ? outer.map?.nodesOf(balancer, end.family).find(({ subnet }) => subnet === outer.subnet)
    : outer;
  // An NLB keeps the client's address only within one address family and one VPC.
  const isProxied = outer && (balancer.type !== "network" || converts || outer.subnet?.network !== end.subnet?.network);
  const preserves = isProxied ? false : group.preservesClients;
  const hidesClient = preserves === undefined ? undefined : !preserves;
  const inner = node ? pathToTarget(node, end, preserves ? entry.sender : undefined) : azurePathToTarget(entry, end);
  const senders = inner.senders(protocol, target.port);
  const offered = limit ? intersectBounds(entry.clients, exactBounds(limit)) : entry.clients;
  const served = intersectBounds(offered, admittedClients(senders, node, hidesClient));
  const path = { ...targets, entry, balancer, listener, group, node, hidesClient, inner, offered, served };
  const hops = (client: Point): Hop[] => {
    const asClient = !node || hidesClient === false || (hidesClient === undefined && senders.possible.has(client));
    const own = node?.addresses.intersect(senders.possible).edges[0] ?? node?.addresses.edges[0] ?? client;
    const behind = inner.hopsFrom(asClient ? client : own, protocol, target.port);
    return untilBlocked([...entry.hops(client), forwardHop(path, client, limit), ...behind]);
  };
  return { ...path, hops };
}

function extendToTargets(
  map: NetworkMap,
  balancer: Balancer,
  listener: Listener,
  entries: readonly ListenerPath[],
): BalancerPath[] {
  if (entries.length === 0) return [];
  const paths = listener.forwards.flatMap((forward) =>
    classifyTargets(map, balancer, forward.group).flatMap((targets) =>
      entries.map((entry) => buildBalancerPath(entry, balancer, listener, forward, targets)),
    ),
  );
  return balancer.type === "network" ? [...paths, ...paths.flatMap((path) => extendThroughAlb(map, path))] : paths;
}

/** An NLB hands an ALB the client's address, and the ALB's own listeners take it from there. */
function extendThroughAlb(map: NetworkMap, path: BalancerPath): BalancerPath[] {
  const inner = path.end.kind === "load-balancer" ? map.balancer(path.target.id) : undefined;
  if (inner?.type !== "application") return [];
  const entry = { ...path.entry, node: path.end, clients: path.served, hops: (client: Point) => path.hops(client) };
  return (inner.listeners ?? [])
    .filter(({ port }) => port === path.target.port)
    .flatMap((listener) => extendToTargets(map, inner, listener, [entry]));
}

/** Every path from the origin through a balancer to a target that was read. */
export function findBalancerPaths(map: NetworkMap, balancer: Balancer, origin: ClientOrigin): BalancerPath[] {
  return (balancer.listeners ?? []).flatMap((listener) =>
    extendToTargets(map, balancer, listener, listenerPaths(map, balancer, listener, origin)),
  );
}

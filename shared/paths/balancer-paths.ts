// Follows traffic through a load balancer, with the source address that the target really sees.
import {
  allListeners,
  BALANCER_TRAITS,
  type Balancer,
  type Forward,
  isAzureProxy,
  type Listener,
  onPort,
  type TargetGroup,
} from "../model/balancer.ts";
import type { Hop } from "../model/report.ts";
import { ANYONE } from "../packets/named-peers.ts";
import { type Point, Ranges } from "../packets/ranges.ts";
import { formatProtocol } from "../packets/service.ts";
import { classifyTargets, type TargetClass } from "./balancer-targets.ts";
import { addressOf, balancerAt, type Endpoint } from "./endpoint.ts";
import { type Bounds, exactBounds, untilBlocked } from "./hop-filter.ts";
import { type ClientOrigin, findListenerPaths, type ListenerPath } from "./listener-paths.ts";
import type { NetworkMap } from "./network-map.ts";
import type { Path } from "./path.ts";
import {
  azurePathToTarget,
  keepsClients,
  pathToTarget,
  preservedPathToTarget,
  publicPathToTarget,
  publicSender,
} from "./target-paths.ts";

/** The path from a client, through one listener, to one class of targets. */
export interface BalancerPath extends TargetClass {
  readonly entry: ListenerPath;
  readonly balancer: Balancer;
  readonly listener: Listener;
  readonly group: TargetGroup;
  /** The rule by which the entry's listener forwards it, where that has a name. */
  readonly rule: string | undefined;
  /** The balancers that it has passed, the entry's first. */
  readonly passed: readonly Balancer[];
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

function admittedClients(senders: Bounds<Ranges>, node?: Endpoint, hidesClient?: boolean): Bounds<Ranges> {
  if (!node || hidesClient === false) return senders;
  const proxied = {
    certain: senders.certain.covers(node.addresses) ? ANYONE : Ranges.NONE,
    possible: senders.possible.overlaps(node.addresses) ? ANYONE : Ranges.NONE,
  };
  if (hidesClient) return proxied;
  return { certain: senders.certain.intersect(proxied.certain), possible: senders.possible.union(proxied.possible) };
}

function forwardHop(path: Omit<BalancerPath, "hops">, client: Point, { clients, uncertainty }: Forward): Hop {
  const { balancer, listener, group, rule, target, node, hidesClient, served } = path;
  const kind = isAzureProxy(balancer) ? balancer.type : "load-balancer";
  const hop = { kind, id: balancer.id, name: balancer.name };
  const forwards = `${describeListener(listener)} goes to port ${target.port} of ${group.name}${rule ? ` by rule ${rule}` : ""}`;
  if (clients && !clients.has(client))
    return { ...hop, outcome: "blocks", detail: `${forwards} only for other clients` };
  if (uncertainty) return { ...hop, outcome: "unknown", detail: `${forwards}, but ${uncertainty}` };
  if (hidesClient === undefined) {
    const isDecided = served.certain.has(client) || !served.possible.has(client);
    const detail = `${forwards}; whether that keeps the client's address was not read`;
    return { ...hop, outcome: isDecided ? "passes" : "unknown", detail };
  }
  const own = isAzureProxy(balancer) ? "its" : "the balancer's";
  const source = hidesClient && node ? `from ${own} own address, ${addressOf(node)}` : "with the client's address";
  return { ...hop, outcome: "passes", detail: `${forwards}, ${source}` };
}

/** The balancer as a sender: in the subnet where the client's traffic arrives, and in the target's address family. */
function sendingNode({ node }: ListenerPath, balancer: Balancer, end: Endpoint): Endpoint | undefined {
  if (!node || (node.family === end.family && !isAzureProxy(balancer))) return node;
  return node.map?.nodesOf(balancer, end.family).find(({ subnet }) => subnet?.id === node.subnet?.id);
}

function innerPath(entry: ListenerPath, node: Endpoint | undefined, end: Endpoint, keeps: boolean | undefined): Path {
  if (!node) return azurePathToTarget(entry, end);
  if (!node.map) return publicPathToTarget(node, end);
  return keeps === false ? pathToTarget(node, end) : preservedPathToTarget(node, end, keeps && entry.sender);
}

export function buildBalancerPath(
  entry: ListenerPath,
  balancer: Balancer,
  listener: Listener,
  forward: Forward,
  targets: TargetClass,
): BalancerPath {
  const { group, clients: limit = ANYONE, rule } = forward;
  const { end, target } = targets;
  const { protocol } = listener;
  const node = publicSender(balancer, target, end) ?? sendingNode(entry, balancer, end);
  const keeps = entry.node ? keepsClients(balancer, group, entry.node, end) : true;
  const hidesClient = keeps === undefined ? undefined : !keeps;
  const inner = innerPath(entry, node, end, keeps);
  const senders = inner.senders(protocol, target.port);
  const offered = intersectBounds(entry.clients, {
    certain: forward.uncertainty ? Ranges.NONE : limit,
    possible: limit,
  });
  const served = intersectBounds(offered, admittedClients(senders, node, hidesClient));
  const passed = [balancer];
  const path = {
    ...targets,
    entry,
    balancer,
    listener,
    group,
    rule,
    passed,
    node,
    hidesClient,
    inner,
    offered,
    served,
  };
  const hops = (client: Point): Hop[] => {
    const asClient = !node || hidesClient === false || (hidesClient === undefined && senders.possible.has(client));
    const own = node?.addresses.intersect(senders.possible).edges[0] ?? node?.addresses.edges[0] ?? client;
    const behind = inner.hopsFrom(asClient ? client : own, protocol, target.port);
    return untilBlocked([...entry.hops(client), forwardHop(path, client, forward), ...behind]);
  };
  return { ...path, hops };
}

function toTargets(
  map: NetworkMap,
  balancer: Balancer,
  listener: Listener,
  entries: readonly ListenerPath[],
): BalancerPath[] {
  if (entries.length === 0) return [];
  return listener.forwards.flatMap((forward) =>
    classifyTargets(map, balancer, forward.group).flatMap((targets) =>
      entries.map((entry) => buildBalancerPath(entry, balancer, listener, forward, targets)),
    ),
  );
}

/** Joins a path that hides its clients to one on which its balancer is the client. */
function behindProxy(first: BalancerPath, sender: Endpoint, second: BalancerPath): BalancerPath {
  const through = (senders: Bounds<Ranges>): Bounds<Ranges> =>
    intersectBounds(first.served, admittedClients(senders, sender, true));
  const own = sender.addresses.intersect(second.served.possible).edges[0] ?? sender.addresses.edges[0] ?? 0;
  return {
    ...second,
    entry: first.entry,
    node: second.hidesClient === false ? sender : second.node,
    hidesClient: true,
    offered: through(second.offered),
    served: through(second.served),
    hops: (client) => untilBlocked([...first.hops(client), ...second.hops(own)]),
  };
}

function throughListener(path: BalancerPath, map: NetworkMap, inner: Balancer, listener: Listener): BalancerPath[] {
  const { node: sender, end } = path;
  // An NLB hands an ALB the client's address, and the ALB's own listeners take it from there.
  if (!sender || path.hidesClient === false) {
    const entry = { ...path.entry, node: end, clients: path.served, hops: (client: Point) => path.hops(client) };
    return toTargets(map, inner, listener, [entry]);
  }
  const node = BALANCER_TRAITS[inner.type].inSubnet ? end : undefined;
  const entry = { balancer: inner, listener, sender, node, clients: exactBounds(sender.addresses), hops: () => [] };
  return toTargets(map, inner, listener, [entry]).map((second) => behindProxy(path, sender, second));
}

/** Where a path ends at another balancer, the paths on through its `listeners`: by default, all of them. */
export function nextPaths(path: BalancerPath, listeners?: readonly Listener[]): BalancerPath[] {
  const { end, target, passed, rule } = path;
  const [map, inner] = [end.map, balancerAt(end)];
  if (!map || !inner || passed.includes(inner)) return [];
  const paths = (listeners ?? allListeners(inner))
    .filter(({ protocol, port }) => protocol === path.listener.protocol && (port === target.port || port === 0))
    .filter(({ frontend }) => !frontend || (!frontend.public && frontend.address?.equals(end.addresses)))
    .flatMap((each) => throughListener(path, map, inner, each.port === 0 ? onPort(each, target.port) : each));
  return paths.map((each) => ({ ...each, rule, passed: [...passed, inner] }));
}

/** The paths, and their extensions through any number of further balancers. */
export function withOnward(paths: readonly BalancerPath[]): BalancerPath[] {
  return paths.length === 0 ? [] : [...paths, ...withOnward(paths.flatMap((path) => nextPaths(path)))];
}

/** The paths from the origin through one listener to its own targets. */
export function firstPaths(
  map: NetworkMap,
  balancer: Balancer,
  listener: Listener,
  origin: ClientOrigin,
): BalancerPath[] {
  return toTargets(map, balancer, listener, findListenerPaths(map, balancer, listener, origin));
}

/** Every path from the origin through a balancer's listeners, and any balancers behind it, to a target that was read. */
export function findBalancerPaths(map: NetworkMap, balancer: Balancer, origin: ClientOrigin): BalancerPath[] {
  return withOnward((balancer.listeners ?? []).flatMap((listener) => firstPaths(map, balancer, listener, origin)));
}

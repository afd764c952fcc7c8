// Follows traffic through a load balancer, with the source address that the target really sees.
import type { Balancer, Family, Forward, Listener, Target, TargetGroup } from "../model/balancer.ts";
import type { Hop } from "../model/report.ts";
import { ADDRESSES, PUBLIC } from "../packets/address.ts";
import { ANYONE } from "../packets/peers.ts";
import { type Point, Ranges } from "../packets/ranges.ts";
import { formatProtocol } from "../packets/service.ts";
import { groupBy } from "../util/collections.ts";
import { addressOf, type End, FAMILIES, familyOf, SENDERS } from "./end.ts";
import { gatesIn, gatesOut } from "./firewalls.ts";
import { type Bounds, fact, untilBlocked } from "./gate.ts";
import { edgeGates, entryGates } from "./internet.ts";
import type { NetworkMap } from "./map.ts";
import { between, Passage } from "./passage.ts";

/** Who calls a balancer, and whether by its public address. */
export interface Origin {
  readonly public: boolean;
  sender(family: Family, network: string | undefined): End | undefined;
}

/** Traffic as far as a listener. */
export interface Entrance {
  /** What the client addresses. For an ALB behind an NLB, that is the NLB. */
  readonly balancer: Balancer;
  readonly listener: Listener;
  readonly sender: End;
  /** The balancer in the subnet where the traffic arrives. Azure's is in none. */
  readonly node?: End;
  readonly passage?: Passage;
  readonly clients: Bounds<Ranges>;
  hops(client: Point): Hop[];
}

/** The targets of a group that fare alike. */
export interface Batch {
  readonly target: Target;
  readonly end: End;
  readonly ends: readonly End[];
}

/** Traffic from one entrance to one batch of targets. */
export interface Way extends Batch {
  readonly entrance: Entrance;
  readonly balancer: Balancer;
  readonly listener: Listener;
  readonly group: TargetGroup;
  /** The balancer as the target sees it. */
  readonly node: End | undefined;
  /** Whether the target sees the balancer's address in place of the client's. Undefined where that was not read. */
  readonly hides: boolean | undefined;
  /** From the balancer to the target, for any source address. */
  readonly inner: Passage;
  /** The clients that the balancer forwards this way, and those of them that the target lets in. */
  readonly offered: Bounds<Ranges>;
  readonly served: Bounds<Ranges>;
  hops(client: Point): Hop[];
}

function both(a: Bounds<Ranges>, b: Bounds<Ranges>): Bounds<Ranges> {
  return { certain: a.certain.intersect(b.certain), possible: a.possible.intersect(b.possible) };
}

function exactly(ranges: Ranges): Bounds<Ranges> {
  return { certain: ranges, possible: ranges };
}

export function describeListener({ protocol, port }: Listener): string {
  return `${formatProtocol(protocol).toUpperCase()} ${port}`;
}

export function entranceAt(
  node: End,
  balancer: Balancer,
  listener: Listener,
  sender: End,
  isPublic: boolean,
): Entrance {
  const { protocol, port } = listener;
  const passage = isPublic
    ? new Passage([...entryGates(node), ...gatesIn(sender, node)], sender.addresses, node)
    : between(sender, node);
  const hops = (client: Point): Hop[] => passage.hopsFrom(client, protocol, port);
  return { balancer, listener, sender, node, passage, clients: passage.senders(protocol, port), hops };
}

function frontendEntrances(balancer: Balancer, listener: Listener, origin: Origin): Entrance[] {
  const { address, public: side } = listener.frontend ?? {};
  const sender = origin.sender(address ? familyOf(address) : "ipv4", undefined);
  if (!sender || Boolean(side) !== origin.public) return [];
  const clients = { certain: side?.doubt ? Ranges.NONE : sender.addresses, possible: sender.addresses };
  const detail = side?.doubt ?? `it leads to ${balancer.name}`;
  const hops: Hop[] = side
    ? [{ kind: "public-address", name: side.text, outcome: side.doubt ? "unknown" : "passes", detail }]
    : [];
  return [{ balancer, listener, sender, clients, hops: () => hops }];
}

function entrancesOf(map: NetworkMap, balancer: Balancer, listener: Listener, origin: Origin): Entrance[] {
  if (balancer.type === "azure") return frontendEntrances(balancer, listener, origin);
  return (origin.public ? balancer.publicFamilies : FAMILIES).flatMap((family) => {
    const sender = origin.sender(family, balancer.networks[0]?.id);
    const isUsed = family === "ipv4" || origin.public || balancer.interfaces.some(hasIpv6);
    if (!sender || !isUsed) return [];
    return map.nodesOf(balancer, family).map((node) => entranceAt(node, balancer, listener, sender, origin.public));
  });
}

function hasIpv6({ addresses }: Balancer["interfaces"][number]): boolean {
  return addresses.some(({ ranges }) => familyOf(ranges) === "ipv6");
}

export function batchesOf(map: NetworkMap, balancer: Balancer, group: TargetGroup): Batch[] {
  const members = (group.targets ?? []).flatMap((target) =>
    map
      .endsOfTarget(target, group.family, balancer)
      .filter((end) => end.interface?.attached !== false)
      .map((end) => ({ target, end })),
  );
  const alike = groupBy(members, ({ target, end }) => `${end.key} ${target.port} ${target.healthPort}`);
  return [...alike.values()].flatMap((same) =>
    same.slice(0, 1).map((first) => ({ ...first, ends: same.map(({ end }) => end) })),
  );
}

const BALANCER_PORTS = Ranges.inclusive(1024, 65535);

/**
 * From an AWS balancer to a target. A reference to the balancer's group admits all that it forwards.
 * `client` is given where the connection is the client's own, and not one that the balancer opens.
 */
export function innerPassage(node: End, end: End, client?: End): Passage {
  const seen = client ? { ...node, peers: node.peers.union(client.peers) } : node;
  return new Passage(
    [...gatesOut(node, end), ...gatesIn(seen, end)],
    ADDRESSES,
    end,
    client ? undefined : BALANCER_PORTS,
  );
}

function azurePassage({ sender, balancer, listener: { frontend, floating } }: Entrance, end: End): Passage {
  const anyFrontend = (frontend?.public ? PUBLIC : ADDRESSES).intersect(SENDERS[end.family]);
  // An application security group stands for the interface's own address, so it does not match a floating one.
  const to = floating ? { ...end, addresses: frontend?.address ?? anyFrontend, peers: Ranges.NONE } : end;
  const gates = frontend?.public
    ? [...edgeGates(end, frontend.public), ...gatesIn(sender, to)]
    : between(sender, to).gates;
  const doubt: Hop = {
    kind: "front-end",
    name: balancer.name,
    outcome: "unknown",
    detail: "its floating address was not read",
  };
  return new Passage(floating && !frontend?.address ? [fact(doubt), ...gates] : gates, sender.addresses, to);
}

function admittedBy(senders: Bounds<Ranges>, node: End | undefined, hides: boolean | undefined): Bounds<Ranges> {
  if (!node || hides === false) return senders;
  const hidden = {
    certain: senders.certain.covers(node.addresses) ? ANYONE : Ranges.NONE,
    possible: senders.possible.overlaps(node.addresses) ? ANYONE : Ranges.NONE,
  };
  if (hides) return hidden;
  return { certain: senders.certain.intersect(hidden.certain), possible: senders.possible.union(hidden.possible) };
}

function forwardHop(way: Omit<Way, "hops">, client: Point, limit: Ranges | undefined): Hop {
  const { balancer, listener, group, target, node, hides, served } = way;
  const hop = { kind: "load-balancer", id: balancer.id, name: balancer.name };
  const forwards = `${describeListener(listener)} goes to port ${target.port} of ${group.name}`;
  if (limit && !limit.has(client)) return { ...hop, outcome: "blocks", detail: `${forwards} only for other clients` };
  if (hides === undefined) {
    const settled = served.certain.has(client) || !served.possible.has(client);
    const detail = `${forwards}; whether that keeps the client's address was not read`;
    return { ...hop, outcome: settled ? "passes" : "unknown", detail };
  }
  const source = hides && node ? `from the balancer's own address, ${addressOf(node)}` : "with the client's address";
  return { ...hop, outcome: "passes", detail: `${forwards}, ${source}` };
}

export function wayTo(entrance: Entrance, balancer: Balancer, listener: Listener, forward: Forward, batch: Batch): Way {
  const { group, clients: limit } = forward;
  const { end, target } = batch;
  const { protocol } = listener;
  const outer = entrance.node;
  const converts = outer !== undefined && outer.family !== end.family;
  const node = converts
    ? outer.map?.nodesOf(balancer, end.family).find(({ subnet }) => subnet === outer.subnet)
    : outer;
  // An NLB keeps the client's address only within one address family and one VPC.
  const isProxied = outer && (balancer.type !== "network" || converts || outer.subnet?.network !== end.subnet?.network);
  const preserves = isProxied ? false : group.preservesClients;
  const hides = preserves === undefined ? undefined : !preserves;
  const inner = node ? innerPassage(node, end, preserves ? entrance.sender : undefined) : azurePassage(entrance, end);
  const senders = inner.senders(protocol, target.port);
  const offered = limit ? both(entrance.clients, exactly(limit)) : entrance.clients;
  const served = both(offered, admittedBy(senders, node, hides));
  const way = { ...batch, entrance, balancer, listener, group, node, hides, inner, offered, served };
  const hops = (client: Point): Hop[] => {
    const asClient = !node || hides === false || (hides === undefined && senders.possible.has(client));
    const own = node?.addresses.intersect(senders.possible).edges[0] ?? node?.addresses.edges[0] ?? client;
    const behind = inner.hopsFrom(asClient ? client : own, protocol, target.port);
    return untilBlocked([...entrance.hops(client), forwardHop(way, client, limit), ...behind]);
  };
  return { ...way, hops };
}

function waysFrom(map: NetworkMap, balancer: Balancer, listener: Listener, entrances: readonly Entrance[]): Way[] {
  if (entrances.length === 0) return [];
  const ways = listener.forwards.flatMap((forward) =>
    batchesOf(map, balancer, forward.group).flatMap((batch) =>
      entrances.map((entrance) => wayTo(entrance, balancer, listener, forward, batch)),
    ),
  );
  return balancer.type === "network" ? [...ways, ...ways.flatMap((way) => onwardWays(map, way))] : ways;
}

/** An NLB hands an ALB the client's address, and the ALB's own listeners take it from there. */
function onwardWays(map: NetworkMap, way: Way): Way[] {
  const inner = way.end.kind === "load-balancer" ? map.balancer(way.target.id) : undefined;
  if (inner?.type !== "application") return [];
  const entrance = { ...way.entrance, node: way.end, clients: way.served, hops: (client: Point) => way.hops(client) };
  return (inner.listeners ?? [])
    .filter(({ port }) => port === way.target.port)
    .flatMap((listener) => waysFrom(map, inner, listener, [entrance]));
}

/** Every way from the origin through a balancer to a target that was read. */
export function waysThrough(map: NetworkMap, balancer: Balancer, origin: Origin): Way[] {
  return (balancer.listeners ?? []).flatMap((listener) =>
    waysFrom(map, balancer, listener, entrancesOf(map, balancer, listener, origin)),
  );
}

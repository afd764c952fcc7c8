// Puts a flow to the path engine, once for each pair of classes of host, and keeps what goes against it.
import type { CheckedResource } from "../../analysis/context.ts";
import { isDefaultRoute, type Subnet } from "../../model/network.ts";
import type { Reach } from "../../model/report.ts";
import type { Direction, Rule } from "../../model/rule.ts";
import { PacketSet, packetsForAll } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import { EPHEMERAL_PORTS } from "../../packets/service.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { groupAlike } from "../../util/collections.ts";
import { type Connection, firewallsAlone } from "../connection.ts";
import type { ConnectionFinder } from "../connections.ts";
import type { Endpoint } from "../endpoint.ts";
import { ingressFilters } from "../firewall-filters.ts";
import { admittedBy } from "../hop-filter.ts";
import { isInterconnect } from "../routed-ranges.ts";
import { groupsKey, type HostClass, HostClassifier, mergeClasses, sampleOf } from "./host-classes.ts";
import type { Host } from "./hosts.ts";
import { type FlowMember, hostsIn, type ResolvedFlow } from "./resolved-flow.ts";

/** Packets between two classes that are required and dropped, or forbidden and admitted. */
export interface Fault {
  readonly source: HostClass;
  readonly destination: HostClass;
  readonly connections: readonly Connection[];
  readonly finder: ConnectionFinder;
  readonly packets: PacketSet;
  /** Only for a forbidden flow. */
  readonly reach?: Reach;
}

export interface Violation {
  readonly flow: ResolvedFlow;
  readonly about: CheckedResource;
  readonly direction: Direction;
  readonly faults: readonly Fault[];
  /** The rules of a known mode, where the flow is open without them too. */
  readonly excused?: ReadonlySet<Rule>;
}

type FaultPart = Pick<Fault, "packets" | "reach">;

function isAsked({ kind }: ResolvedFlow, from: Host, to: Host): boolean {
  if (from.end.family !== to.end.family) return false;
  if (kind === "forbid") return !to.hasUnknownFirewalls;
  return from.end.family === "ipv6" ? !(from.isSpare && to.isSpare) : !(from.isSpare || to.isSpare);
}

export function hasNoPath({ source, destination }: Record<"source" | "destination", Host>): boolean {
  return Boolean(source.isPlaceholder || destination.isPlaceholder);
}

function findDropped(wanted: PacketSet, connections: readonly Connection[]): FaultPart[] {
  const passing = PacketSet.union(connections.map(({ possible }) => possible.intersect(wanted)));
  return [{ packets: wanted.subtract(passing.ignoring("sourcePort")) }];
}

/** Each reach with all that gets at least that far. */
function findAdmitted(wanted: PacketSet, connections: readonly Connection[]): FaultPart[] {
  const over = (part: (connection: Connection) => PacketSet): PacketSet =>
    PacketSet.union(connections.map(part)).intersect(wanted);
  const reachable = over(({ certain }) => certain);
  const unknown = over(({ possible, admitted }) => possible.intersect(admitted)).union(reachable);
  return [
    { reach: "reachable", packets: reachable },
    { reach: "unknown", packets: unknown },
    { reach: "latent", packets: over(({ admitted }) => admitted).union(unknown) },
  ];
}

/** Where a host could have any of some addresses, only what holds for all of them is certain. */
function whereverPlaced(packets: PacketSet, wanted: PacketSet, from: Host, to: Host): PacketSet {
  const open = [...(from.isUnplaced ? ["source" as const] : []), ...(to.isUnplaced ? ["destination" as const] : [])];
  return open.length === 0 ? packets : wanted.subtract(wanted.subtract(packets).ignoring(...open));
}

function withPossiblePeers(host: Host): Host {
  const { end, possiblePeers = Ranges.NONE } = host;
  return { ...host, end: { ...end, peers: end.peers.union(possiblePeers) } };
}

/** An Azure subnet as it would be without a user-defined default route, which widens `VirtualNetwork` to everyone. */
const unwidened = memoiseWeak((subnet: Subnet): Subnet => {
  const table = subnet.routeTable;
  const routes = table?.routes.filter((route) => !(isInterconnect(route) && isDefaultRoute(route))) ?? [];
  return table && routes.length < table.routes.length
    ? { ...subnet, id: `${subnet.id} unwidened`, routeTable: { ...table, routes } }
    : subnet;
});

/** What only that widening admits counts where it can arrive, and is never latent. */
function withoutWidening(packets: PacketSet, from: Endpoint, to: Endpoint): PacketSet {
  if (packets.isEmpty() || !to.subnet || !to.map?.traits?.hasServiceTags || unwidened(to.subnet) === to.subnet)
    return packets;
  return admittedBy(ingressFilters(from, { ...to, subnet: unwidened(to.subnet) }), packets);
}

const servicesOf = memoiseWeak(({ services }: ResolvedFlow) => packetsForAll(services));

export function connect(finder: ConnectionFinder, source: Host, destination: Host): Connection[] {
  if (hasNoPath({ source, destination })) return [firewallsAlone(source.end, destination.end)];
  return finder.between(source.end, destination.end, destination.isCalledPublicly ? "public" : undefined);
}

function findFaults(flow: ResolvedFlow, source: HostClass, destination: HostClass, finder: ConnectionFinder): Fault[] {
  if (!isAsked(flow, source, destination)) return [];
  const isRequired = flow.kind === "require";
  const wanted = servicesOf(flow).where({
    source: source.end.addresses,
    destination: destination.end.addresses,
    sourcePort: isRequired ? EPHEMERAL_PORTS : undefined,
  });
  const judge = isRequired ? findDropped : findAdmitted;
  const connections = connect(finder, source, destination);
  const parts = judge(wanted, connections);
  if (parts.every(({ packets }) => packets.isEmpty())) return [];
  const isInDoubt = source.possiblePeers ?? destination.possiblePeers;
  const others = isInDoubt && judge(wanted, connect(finder, withPossiblePeers(source), withPossiblePeers(destination)));
  const certain = parts.map(({ packets }, index) =>
    whereverPlaced(packets.intersect(others?.[index]?.packets ?? packets), wanted, source, destination),
  );
  return parts.flatMap(({ reach }, index) => {
    const found = (certain[index] as PacketSet).subtract(certain[index - 1] ?? PacketSet.NONE);
    const meant = reach === "latent" ? withoutWidening(found, source.end, destination.end) : found;
    const packets = meant.isEmpty() ? meant : meant.where({ destination: destination.held });
    return packets.isEmpty() ? [] : { source, destination, connections, packets, reach, finder };
  });
}

function fromSources(fault: Fault, source: HostClass, addresses: Ranges): Fault[] {
  const packets = fault.packets.where({ source: addresses });
  return packets.isEmpty() ? [] : [{ ...fault, source, packets }];
}

const byName = memoiseWeak((merged: readonly HostClass[]) =>
  groupAlike(merged, ({ peer }) => peer?.endpoints.edges[0]),
);
const mergedOnce = memoiseWeak((same: [HostClass, ...HostClass[]]) => mergeClasses(same));

/** A fault of merged classes, once for each name that its sources go by. Under a name, a few of them stand for all. */
function splitByName(fault: Fault, merged: readonly HostClass[]): Fault[] {
  const [named, senders] = [byName(merged), fault.packets.values("source")];
  const involved = named.filter((same) => same.some(({ held }) => senders.overlaps(held)));
  return involved.flatMap((same) => {
    const source = named.length === 1 ? fault.source : mergedOnce(same);
    return fromSources(
      fault,
      source,
      source.peer && !source.isUnplaced ? sampleOf(source, fault.packets) : source.held,
    );
  });
}

/** The resource is the destination or, where that is outside the estate, the source. */
export function findViolations(flow: ResolvedFlow, finder: ConnectionFinder): Violation[] {
  const [sources, destinations] = [hostsIn(flow.sources), hostsIn(flow.destinations)];
  const senders = new HostClassifier(servicesOf(flow), "egress", destinations, finder);
  const receivers = new HostClassifier(servicesOf(flow), "ingress", sources, finder);
  const [bySenders, byReceivers] = [senders.groupsNamedBy(sources), receivers.groupsNamedBy(destinations)];
  const alike = groupAlike(senders.classify(sources, byReceivers, false), (each) => senders.keyOf(each, false));
  // Each destination names only a few groups, and cannot tell the other sources apart.
  const sendersFor = new Map<string, { parts: HostClass[]; whole: HostClass }[]>();
  const inbound = (to: HostClass): Fault[] => {
    const named = receivers.groupsNamedBy([to]);
    const key = named.edges.join();
    const merged =
      sendersFor.get(key) ??
      alike
        .flatMap((all) => groupAlike(all, (each) => groupsKey(each, named)))
        .map((parts) => ({ parts, whole: mergeClasses(parts) }));
    sendersFor.set(key, merged);
    return merged.flatMap(({ parts, whole }) =>
      findFaults(flow, whole, to, finder).flatMap((fault) => splitByName(fault, parts)),
    );
  };
  const outside = receivers.classify(hostsIn(flow.destinations.filter(({ about }) => !about)), bySenders, false);
  const outbound = (from: HostClass): Fault[] =>
    outside.flatMap((to) => findFaults(flow, from, to, finder)).flatMap((fault) => fromSources(fault, from, from.held));
  const at = ({ about }: FlowMember, direction: Direction, find: () => Fault[]): Violation[] => {
    const faults = about ? find() : [];
    return about && faults.length > 0 ? [{ flow, about, direction, faults }] : [];
  };
  return [
    ...flow.destinations.flatMap((member) =>
      at(member, "ingress", () => receivers.classify(member.hosts, bySenders, true).flatMap(inbound)),
    ),
    ...(outside.length > 0 ? flow.sources : []).flatMap((member) =>
      at(member, "egress", () => senders.classify(member.hosts, Ranges.NONE, true).flatMap(outbound)),
    ),
  ];
}

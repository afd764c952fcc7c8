// Puts a flow to the path engine, once for each pair of classes of host, and keeps what goes against it.
import type { CheckedResource } from "../../analysis/context.ts";
import type { Reach } from "../../model/report.ts";
import type { Direction, Rule } from "../../model/rule.ts";
import { PacketSet, packetsFor } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import { EPHEMERAL_PORTS } from "../../packets/service.ts";
import { groupAlike, unique } from "../../util/collections.ts";
import { type Connection, firewallsAlone } from "../connection.ts";
import type { ConnectionFinder } from "../connections.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Host } from "./hosts.ts";
import { type FlowMember, hostsIn, type ResolvedFlow } from "./resolved-flow.ts";

/** Hosts that every firewall and route treats alike. Its endpoint has the addresses of them all. */
export interface HostClass extends Host {
  readonly ends: readonly Endpoint[];
}

/** Packets between two classes that are required and dropped, or forbidden and admitted. */
export interface Fault {
  readonly source: HostClass;
  readonly destination: HostClass;
  readonly connections: readonly Connection[];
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

type Verdict = Pick<Fault, "packets" | "reach">;

function classify(hosts: readonly Host[], keyOf: (end: Endpoint) => string): HostClass[] {
  const classOf = ({ end, site, peer, isSpare, isUnplaced, isCalledPublicly }: Host): string =>
    [site.map.scope.id, keyOf(end), peer?.text, peer?.id, isSpare, isUnplaced, isCalledPublicly].join("\0");
  return groupAlike(hosts, classOf).map((same) => {
    const ends = same.map(({ end }) => end);
    const addresses = Ranges.union(ends.map((end) => end.addresses));
    return { ...same[0], ends, end: same.length > 1 ? { ...same[0].end, addresses } : same[0].end };
  });
}

function isAsked({ kind }: ResolvedFlow, from: Host, to: Host): boolean {
  if (from.end.family !== to.end.family) return false;
  if (kind === "forbid") return !to.hasUnknownFirewalls;
  return from.end.family === "ipv6" ? !(from.isSpare && to.isSpare) : !(from.isSpare || to.isSpare);
}

export function hasNoPath({ source, destination }: Pick<Fault, "source" | "destination">): boolean {
  return Boolean(source.isPlaceholder || destination.isPlaceholder);
}

function findDropped(wanted: PacketSet, connections: readonly Connection[]): Verdict[] {
  const passing = PacketSet.union(connections.map(({ possible }) => possible.intersect(wanted)));
  return [{ packets: wanted.subtract(passing.ignoring("sourcePort")) }];
}

/** Each reach with all that gets at least that far. */
function findAdmitted(wanted: PacketSet, connections: readonly Connection[]): Verdict[] {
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

function withPossiblePeers({ end, possiblePeers }: Host): Endpoint {
  return possiblePeers ? { ...end, peers: end.peers.union(possiblePeers) } : end;
}

function findFaults(flow: ResolvedFlow, source: HostClass, destination: HostClass, finder: ConnectionFinder): Fault[] {
  const isRequired = flow.kind === "require";
  const wanted = PacketSet.union(flow.services.map(packetsFor)).where({
    source: source.end.addresses,
    destination: destination.end.addresses,
    sourcePort: isRequired ? EPHEMERAL_PORTS : undefined,
  });
  const connect = (from: Endpoint, to: Endpoint): Connection[] =>
    hasNoPath({ source, destination })
      ? [firewallsAlone(from, to)]
      : finder.between(from, to, destination.isCalledPublicly ? "public" : undefined);
  const judge = isRequired ? findDropped : findAdmitted;
  const connections = connect(source.end, destination.end);
  const verdicts = judge(wanted, connections);
  if (verdicts.every(({ packets }) => packets.isEmpty())) return [];
  const isInDoubt = source.possiblePeers ?? destination.possiblePeers;
  const others = isInDoubt && judge(wanted, connect(withPossiblePeers(source), withPossiblePeers(destination)));
  const certain = verdicts.map(({ packets }, index) =>
    whereverPlaced(packets.intersect(others?.[index]?.packets ?? packets), wanted, source, destination),
  );
  return verdicts.flatMap(({ reach }, index) => {
    const packets = (certain[index] as PacketSet).subtract(certain[index - 1] ?? PacketSet.NONE);
    return packets.isEmpty() ? [] : { source, destination, connections, packets, reach };
  });
}

/** The resource is the destination or, where that is outside the estate, the source. */
export function findViolations(flow: ResolvedFlow, finder: ConnectionFinder): Violation[] {
  const classifier = (opposite: readonly FlowMember[]): ((members: readonly FlowMember[]) => HostClass[]) => {
    const maps = unique(hostsIn(opposite).flatMap(({ end }) => end.map ?? []));
    return (members) => classify(hostsIn(members), (end) => finder.classOf(end, maps));
  };
  const [asSources, asDestinations] = [classifier(flow.destinations), classifier(flow.sources)];
  const between = (sources: readonly HostClass[], destinations: readonly HostClass[]): Fault[] =>
    destinations.flatMap((to) =>
      sources.flatMap((from) => (isAsked(flow, from, to) ? findFaults(flow, from, to, finder) : [])),
    );
  const at = (
    members: readonly FlowMember[],
    direction: Direction,
    find: (member: FlowMember) => Fault[],
  ): Violation[] =>
    members.flatMap((member) => {
      const faults = member.about ? find(member) : [];
      return member.about && faults.length > 0 ? { flow, about: member.about, direction, faults } : [];
    });
  const senders = asSources(flow.sources);
  const outside = asDestinations(flow.destinations.filter(({ about }) => !about));
  return [
    ...at(flow.destinations, "ingress", (member) => between(senders, asDestinations([member]))),
    ...at(outside.length > 0 ? flow.sources : [], "egress", (member) => between(asSources([member]), outside)),
  ];
}

import { examplePacket, type Labels, telling } from "../model/describe/traffic.ts";
import type { Hop, Witness } from "../model/report.ts";
import { formatAddress } from "../packets/address.ts";
import type { Packet, PacketSet } from "../packets/packet-set.ts";
import type { Point } from "../packets/ranges.ts";
import type { Arrival } from "./arrivals.ts";
import { type End, SENDERS } from "./end.ts";
import { only, setOf } from "./gate.ts";
import { arriving, FAMILY_NAMES, internetHop } from "./internet.ts";
import type { Assessment, Share } from "./reach.ts";
import type { Way } from "./ways.ts";

// A firewall can guard thousands of kinds of host, and any of them makes the point.
const MOST_TRIED = 8;

export function formatPoint(point: Point): string {
  return typeof point === "string" ? point.replace(/^\w+:/, "") || "a service tag" : formatAddress(point);
}

export function witnessOf(
  packet: Packet,
  end: End,
  hops: readonly Hop[],
  labels: Labels = new Map(),
): Witness | undefined {
  const example = examplePacket(setOf({ ...packet, destination: end.addresses.edges[0] ?? 0 }), labels);
  return example && { packet: example, path: arriving(hops, end) };
}

/** A client's packet on one way through a balancer. The packet is shown as it is addressed to the target. */
export function witnessOn(way: Way, clients: PacketSet): Witness | undefined {
  const packet = telling(clients.where({ protocol: only(way.listener.protocol) })).first();
  if (!packet) return undefined;
  const source = formatPoint(packet.source);
  const isPublic = way.entrance.node ? way.entrance.node.public : way.listener.frontend?.public;
  const start: Hop = isPublic
    ? internetHop(source)
    : { kind: "address", name: source, outcome: "passes", detail: "the client" };
  return witnessOf({ ...packet, port: way.target.port }, way.end, [start, ...way.hops(packet.source)]);
}

function follow(arrival: Arrival, packet: Packet, labels: Labels): Witness | undefined {
  const hops = [internetHop(labels.get(packet.source) ?? formatPoint(packet.source)), ...arrival.hops(packet)];
  // A floating address that was not read could be any, and the host's own says more.
  const { way, end } = arrival;
  return witnessOf(packet, way && !way.listener.frontend?.address ? way.end : end, hops, labels);
}

/** The way on which a packet that cannot arrive gets furthest. */
function furthest(packet: Packet, { arrivals, ends }: Assessment, labels: Labels): Witness | undefined {
  const fits = ({ end, way }: Arrival): boolean =>
    way
      ? way.listener.protocol === packet.protocol &&
        way.target.port === packet.port &&
        way.entrance.sender.addresses.has(packet.source)
      : SENDERS[end.family].has(packet.source);
  const promise = ({ end, way }: Arrival): number => Number(Boolean(way ?? end.public));
  const tried = arrivals
    .filter(fits)
    .sort((a, b) => promise(b) - promise(a))
    .slice(0, MOST_TRIED);
  const stopped = tried
    .flatMap((arrival) => follow(arrival, packet, labels) ?? [])
    .filter(({ path = [] }) => path.at(-1)?.outcome === "blocks");
  const [best] = stopped.sort((a, b) => (b.path?.length ?? 0) - (a.path?.length ?? 0));
  const [end] = ends;
  const example = examplePacket(setOf(packet), labels);
  if (tried.length > 0 || !end || !example) return best;
  const detail = `it has no ${FAMILY_NAMES[end.family === "ipv4" ? "ipv6" : "ipv4"]} address`;
  const last: Hop = { kind: end.kind, id: end.id, name: end.name, outcome: "blocks", detail };
  return { packet: { ...example, destination: "*" }, path: [internetHop(example.source), last] };
}

/** A packet of the share, preferably one of `wanted`, with its path. The arrivals are tried in their order. */
export function witnessFor(
  share: Share,
  wanted: PacketSet,
  assessment: Assessment,
  labels: Labels,
): Witness | undefined {
  if (assessment.arrivals.length + assessment.ends.length === 0) return undefined;
  const traffic = share.traffic.overlaps(wanted) ? share.traffic.intersect(wanted) : share.traffic;
  if (share.reach === "latent") {
    const packet = assessment.ends.length > 0 ? telling(traffic).first() : undefined;
    return packet && furthest(packet, assessment, labels);
  }
  const bound = share.reach === "reachable" ? "certain" : "possible";
  const arrival = assessment.arrivals.find((each) => each[bound].overlaps(traffic));
  const packet = arrival && telling(traffic.intersect(arrival[bound])).first();
  return packet && follow(arrival, packet, labels);
}

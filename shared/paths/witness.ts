import { examplePacket, type PeerLabels, preferredExamples } from "../model/describe/traffic.ts";
import type { Hop, Witness } from "../model/report.ts";
import { formatAddress } from "../packets/address.ts";
import type { Packet, PacketSet } from "../packets/packet-set.ts";
import { type Point, Ranges } from "../packets/ranges.ts";
import type { BalancerPath } from "./balancer-paths.ts";
import { type Endpoint, FAMILY_SOURCES } from "./endpoint.ts";
import { hopAt, toPacketSet } from "./hop-filter.ts";
import type { IngressPath } from "./ingress-paths.ts";
import { addressHop, FAMILY_NAMES, internetHop, withDelivery } from "./internet.ts";
import type { ReachAssessment, ReachShare } from "./reach.ts";

// A firewall can guard thousands of classes of host, and any one serves as an example.
const MAX_TRIED = 8;

export function formatPoint(point: Point): string {
  return typeof point === "string" ? point.replace(/^\w+:/, "") || "a service tag" : formatAddress(point);
}

export function buildWitness(
  packet: Packet,
  end: Endpoint,
  hops: readonly Hop[],
  labels: PeerLabels = new Map(),
): Witness | undefined {
  const example = examplePacket(toPacketSet({ ...packet, destination: end.addresses.edges[0] ?? 0 }), labels);
  return example && { packet: example, path: withDelivery(hops, end) };
}

/** A client's packet on one path through a balancer, shown as it is addressed to the target. */
export function balancerWitness(path: BalancerPath, clients: PacketSet): Witness | undefined {
  const packet = preferredExamples(clients.where({ protocol: Ranges.inclusive(path.listener.protocol) })).first();
  if (!packet) return undefined;
  const source = formatPoint(packet.source);
  const isPublic = (path.entry.node ?? path.listener.frontend)?.public;
  const start = isPublic ? internetHop(source) : addressHop(source, "the client");
  return buildWitness({ ...packet, port: path.target.port }, path.end, [start, ...path.hops(packet.source)]);
}

function ingressWitness(path: IngressPath, packet: Packet, labels: PeerLabels): Witness | undefined {
  const hops = [internetHop(labels.get(packet.source) ?? formatPoint(packet.source)), ...path.hops(packet)];
  // A floating address that was not read could be anything, so the host's own address is shown.
  const { via, end } = path;
  return buildWitness(packet, via && !via.listener.frontend?.address ? via.end : end, hops, labels);
}

/** For a packet that cannot arrive, the path on which it gets furthest. */
function blockedWitness(packet: Packet, { paths, ends }: ReachAssessment, labels: PeerLabels): Witness | undefined {
  const fits = ({ end, via }: IngressPath): boolean =>
    via
      ? via.listener.protocol === packet.protocol &&
        via.target.port === packet.port &&
        via.entry.sender.addresses.has(packet.source)
      : FAMILY_SOURCES[end.family].has(packet.source);
  const score = ({ end, via }: IngressPath): number => Number(Boolean(via ?? end.public));
  const tried = paths
    .filter(fits)
    .sort((a, b) => score(b) - score(a))
    .slice(0, MAX_TRIED);
  const [best] = tried
    .flatMap((path) => ingressWitness(path, packet, labels) ?? [])
    .filter(({ path = [] }) => path.at(-1)?.outcome === "blocks")
    .sort((a, b) => (b.path?.length ?? 0) - (a.path?.length ?? 0));
  const [end] = ends;
  const example = examplePacket(toPacketSet(packet), labels);
  if (tried.length > 0 || !end || !example) return best;
  const detail = `it has no ${FAMILY_NAMES[end.family === "ipv4" ? "ipv6" : "ipv4"]} address`;
  const last = hopAt(end, "blocks", detail);
  return { packet: { ...example, destination: "*" }, path: [internetHop(example.source), last] };
}

/** A packet of the share, preferably one of `wanted`, with its hops. The ingress paths are tried in order. */
export function findWitness(
  share: ReachShare,
  wanted: PacketSet,
  assessment: ReachAssessment,
  labels: PeerLabels,
): Witness | undefined {
  if (assessment.paths.length + assessment.ends.length === 0) return undefined;
  const traffic = share.traffic.overlaps(wanted) ? share.traffic.intersect(wanted) : share.traffic;
  if (share.reach === "latent") {
    const packet = assessment.ends.length > 0 ? preferredExamples(traffic).first() : undefined;
    return packet && blockedWitness(packet, assessment, labels);
  }
  const bound = share.reach === "reachable" ? "certain" : "possible";
  const path = assessment.paths.find((each) => each[bound].overlaps(traffic));
  const packet = path && preferredExamples(traffic.intersect(path[bound])).first();
  return packet && ingressWitness(path, packet, labels);
}

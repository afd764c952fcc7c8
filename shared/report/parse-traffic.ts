// Reads reported traffic back into packets, so that "wider" does not depend on how it was spelled or split.

import * as z from "zod";
import { OTHER_PEERS, type PeerLabels, peerLabels } from "../model/describe/traffic.ts";
import { REACHES, type TrafficPart } from "../model/report.ts";
import { countIpv4, IPV4, PUBLIC, tryCidr } from "../packets/address.ts";
import { ANYONE, membersOf, NAMED_PEERS, PUBLIC_TAGS, serviceTag } from "../packets/named-peers.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { parseIcmpTypes, parsePorts, parseProtocol } from "../packets/service.ts";
import { unique } from "../util/collections.ts";
import { texts } from "../util/schemas.ts";

export const partSchema = z.object({
  sources: texts,
  destinations: texts,
  protocol: z.string(),
  ports: texts.optional(),
  sourcePorts: texts.optional(),
  icmpTypes: texts.optional(),
  reach: z.enum(REACHES).optional(),
  /** In an alert, it stands for more parts than are stored. */
  coarse: z.literal(true).optional(),
});

function parseEndpoint(text: string): Ranges {
  if (text === "*") return ANYONE;
  if (text === OTHER_PEERS) return NAMED_PEERS;
  // A report names a group and does not give its id, which serves as well for comparing two reports.
  return tryCidr(text) ?? (text.includes(":") ? membersOf(text) : serviceTag(text));
}

/** How these parts spell each named peer, for writing a part of their traffic back. */
export function labelsIn(parts: readonly TrafficPart[]): PeerLabels {
  const written = unique(parts.flatMap(({ sources, destinations }) => [...sources, ...destinations]));
  const remote = written.flatMap((text) => (text === OTHER_PEERS ? [] : { text, endpoints: parseEndpoint(text) }));
  return peerLabels([{ direction: "ingress", action: "allow", services: [], remote }]);
}

function parseAll(texts: readonly string[] | undefined, parse: (text: string) => Ranges): Ranges | undefined {
  return texts && Ranges.union(texts.map(parse));
}

function parseEndpoints(written: readonly string[]): Ranges {
  return Ranges.union(written.map(parseEndpoint));
}

/** Stands for the peers that a report does not name. No tag has this name. */
const UNNAMED = serviceTag("?");

/** So many addresses are what is left of `*` or `Internet`. The first without the second still has more. */
const LEFT_OF_EVERYONE = 2 ** 29;

/** The least that a list stands for. `OTHER_PEERS` may be what is left of any tag. */
function atLeastEndpoints(written: readonly string[]): Ranges {
  return Ranges.union(written.map((text) => (text === OTHER_PEERS ? UNNAMED : parseEndpoint(text))));
}

/** The most that a list stands for. What is left of `*` or `Internet` is written as addresses, without its tags and groups. */
function atMostEndpoints(written: readonly string[]): Ranges {
  const own = parseEndpoints(written);
  const addresses = own.intersect(IPV4);
  if (countIpv4(addresses) >= LEFT_OF_EVERYONE) return own.union(PUBLIC.covers(addresses) ? PUBLIC_TAGS : NAMED_PEERS);
  return own.overlaps(PUBLIC_TAGS) ? own.union(UNNAMED) : own;
}

export function parseTraffic(parts: readonly TrafficPart[], parseEnds = parseEndpoints): PacketSet {
  return PacketSet.union(
    parts.map((part) => {
      const protocol = parseProtocol(part.protocol);
      return PacketSet.of({
        protocol: protocol === "all" ? undefined : Ranges.inclusive(protocol),
        source: parseEnds(part.sources),
        sourcePort: parseAll(part.sourcePorts, parsePorts),
        destination: parseEnds(part.destinations),
        port: parseAll(part.ports, parsePorts) ?? parseAll(part.icmpTypes, parseIcmpTypes),
      });
    }),
  );
}

function trafficKey(parts: readonly TrafficPart[]): string {
  return JSON.stringify(parts, ["sources", "destinations", "protocol", "ports", "sourcePorts", "icmpTypes"]);
}

/** A coarse part pairs all its sources with all its ports, so only a new source, destination or port shows more. */
function addsValues(part: PacketSet, known: PacketSet): boolean {
  const same = known.where({ protocol: part.values("protocol") });
  return (["protocol", "source", "destination", "port"] as const).some(
    (field) => !same.values(field).covers(part.values(field)),
  );
}

/** Whether `parts` holds a packet that `others` does not. */
export function hasExtraTraffic(
  parts: readonly z.output<typeof partSchema>[],
  others: readonly TrafficPart[],
): boolean {
  // Nearly every scan finds the same as the last.
  if (trafficKey(parts) === trafficKey(others)) return false;
  const known = parseTraffic(others, atMostEndpoints);
  if (parts.some(({ coarse }) => coarse))
    return parts.some((part) => addsValues(parseTraffic([part], atLeastEndpoints), known));
  return !known.covers(parseTraffic(parts, atLeastEndpoints));
}

// Reads reported traffic back into packets, so that "wider" does not depend on how it was spelled or split.
import * as z from "zod";
import { OTHER_PEERS } from "../model/describe/traffic.ts";
import { REACHES, type TrafficPart } from "../model/report.ts";
import { tryCidr } from "../packets/address.ts";
import { ANYONE, membersOf, NAMED_PEERS, serviceTag } from "../packets/named-peers.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { parseIcmpTypes, parsePorts, parseProtocol } from "../packets/service.ts";

const texts = z.array(z.string()).readonly();

export const partSchema = z.object({
  sources: texts,
  destinations: texts,
  protocol: z.string(),
  ports: texts.optional(),
  sourcePorts: texts.optional(),
  icmpTypes: texts.optional(),
  reach: z.enum(REACHES).optional(),
});

function parseEndpoint(text: string): Ranges {
  if (text === "*") return ANYONE;
  if (text === OTHER_PEERS) return NAMED_PEERS;
  // A report names a group and does not give its id, which serves as well for comparing two reports.
  return tryCidr(text) ?? (text.includes(":") ? membersOf(text) : serviceTag(text));
}

function parseAll(texts: readonly string[] | undefined, parse: (text: string) => Ranges): Ranges | undefined {
  return texts && Ranges.union(texts.map(parse));
}

export function parseTraffic(parts: readonly TrafficPart[]): PacketSet {
  return PacketSet.union(
    parts.map((part) => {
      const protocol = parseProtocol(part.protocol);
      return PacketSet.of({
        protocol: protocol === "all" ? undefined : Ranges.inclusive(protocol),
        source: parseAll(part.sources, parseEndpoint),
        sourcePort: parseAll(part.sourcePorts, parsePorts),
        destination: parseAll(part.destinations, parseEndpoint),
        port: parseAll(part.ports, parsePorts) ?? parseAll(part.icmpTypes, parseIcmpTypes),
      });
    }),
  );
}

function trafficKey(parts: readonly TrafficPart[]): string {
  return JSON.stringify(parts, ["sources", "destinations", "protocol", "ports", "sourcePorts", "icmpTypes"]);
}

/** Whether `parts` holds a packet that `others` does not. */
export function hasExtraTraffic(parts: readonly TrafficPart[], others: readonly TrafficPart[]): boolean {
  // Nearly every scan finds the same as the last.
  if (trafficKey(parts) === trafficKey(others)) return false;
  return !parseTraffic(others).covers(parseTraffic(parts));
}

// Reads reported traffic back into packets, so that "wider" does not depend on how it was spelled or split.
import * as z from "zod";
import type { TrafficPart } from "../model/report.ts";
import { tryCidr } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { ANYONE, membersOf, PEERS, serviceTag } from "../packets/peers.ts";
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
  reach: z.enum(["reachable", "unknown", "latent", "unattached"]).optional(),
});

function endpoint(text: string): Ranges {
  if (text === "*") return ANYONE;
  if (text === "other tags and groups") return PEERS;
  // A report names a group and does not give its id, which serves as well for comparing two reports.
  return tryCidr(text) ?? (text.includes(":") ? membersOf(text) : serviceTag(text));
}

function each(texts: readonly string[] | undefined, parse: (text: string) => Ranges): Ranges | undefined {
  return texts && Ranges.union(texts.map(parse));
}

export function packetsOf(parts: readonly TrafficPart[]): PacketSet {
  return PacketSet.union(
    parts.map((part) => {
      const protocol = parseProtocol(part.protocol);
      return PacketSet.of({
        protocol: protocol === "all" ? undefined : Ranges.inclusive(protocol),
        source: each(part.sources, endpoint),
        sourcePort: each(part.sourcePorts, parsePorts),
        destination: each(part.destinations, endpoint),
        port: each(part.ports, parsePorts) ?? each(part.icmpTypes, parseIcmpTypes),
      });
    }),
  );
}

function spelling(parts: readonly TrafficPart[]): string {
  return JSON.stringify(parts, ["sources", "destinations", "protocol", "ports", "sourcePorts", "icmpTypes"]);
}

/** Whether there is a packet in the first that is not in the second. */
export function goesBeyond(parts: readonly TrafficPart[], others: readonly TrafficPart[]): boolean {
  // Nearly every scan finds the same as the last.
  if (spelling(parts) === spelling(others)) return false;
  return !packetsOf(others).covers(packetsOf(parts));
}

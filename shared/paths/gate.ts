import type { Hop } from "../model/report.ts";
import type { Rule } from "../model/rule.ts";
import { type Packet, PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";

/** What is known to hold, and what might. The two differ only where something was not read or is not modelled. */
export interface Bounds<T> {
  readonly certain: T;
  readonly possible: T;
}

/** Something on a packet's way that lets some packets through. */
export interface Gate extends Bounds<PacketSet> {
  hop(packet: Packet): Hop;
  /** The rules that decide some of the packets. */
  rules?(packets: PacketSet): Rule[];
}

export function outcomeAt({ certain, possible }: Bounds<PacketSet>, packet: Packet): Hop["outcome"] {
  if (certain.has(packet)) return "passes";
  return possible.has(packet) ? "unknown" : "blocks";
}

/** A gate that says one thing of the packets that it is about, and stops all others. */
export function fact(hop: Hop, about: PacketSet = PacketSet.ALL, otherwise: string = hop.detail): Gate {
  return {
    certain: hop.outcome === "passes" ? about : PacketSet.NONE,
    possible: hop.outcome === "blocks" ? PacketSet.NONE : about,
    hop: (packet) => (about.has(packet) ? hop : { ...hop, outcome: "blocks", detail: otherwise }),
  };
}

export function only(point: Packet["source"]): Ranges {
  if (typeof point === "string") return Ranges.span(point, `${point}\0`);
  return Ranges.span(point, typeof point === "bigint" ? point + 1n : point + 1);
}

export function setOf({ protocol, source, sourcePort, destination, port }: Packet): PacketSet {
  return PacketSet.of({
    protocol: only(protocol),
    source: only(source),
    sourcePort: only(sourcePort),
    destination: only(destination),
    port: only(port),
  });
}

/** A path goes as far as the packet gets. */
export function untilBlocked(hops: readonly Hop[]): Hop[] {
  const last = hops.findIndex(({ outcome }) => outcome === "blocks");
  return last < 0 ? [...hops] : hops.slice(0, last + 1);
}

export function outcomeOf(hops: readonly Hop[]): Hop["outcome"] {
  return (["blocks", "unknown"] as const).find((each) => hops.some(({ outcome }) => outcome === each)) ?? "passes";
}

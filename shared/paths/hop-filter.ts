import type { Hop } from "../model/report.ts";
import type { Rule } from "../model/rule.ts";
import { type Packet, PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";

/** A lower and an upper bound. They differ only where something was not read or is not modelled. */
export interface Bounds<T> {
  readonly certain: T;
  readonly possible: T;
}

/** One hop of a path: the packets that it lets through, and an explanation for any one packet. */
export interface HopFilter extends Bounds<PacketSet> {
  describe(packet: Packet): Hop;
  /** The rules that decide some of the packets. */
  rules?(packets: PacketSet): Rule[];
}

export function outcomeAt({ certain, possible }: Bounds<PacketSet>, packet: Packet): Hop["outcome"] {
  if (certain.has(packet)) return "passes";
  return possible.has(packet) ? "unknown" : "blocks";
}

/** A filter that gives every packet of `packets` the same outcome, and blocks all others. */
export function fixedHop(hop: Hop, packets: PacketSet = PacketSet.ALL, otherwise: string = hop.detail): HopFilter {
  return {
    certain: hop.outcome === "passes" ? packets : PacketSet.NONE,
    possible: hop.outcome === "blocks" ? PacketSet.NONE : packets,
    describe: (packet) => (packets.has(packet) ? hop : { ...hop, outcome: "blocks", detail: otherwise }),
  };
}

export function single(point: Packet["source"]): Ranges {
  if (typeof point === "string") return Ranges.span(point, `${point}\0`);
  return Ranges.span(point, typeof point === "bigint" ? point + 1n : point + 1);
}

export function toPacketSet({ protocol, source, sourcePort, destination, port }: Packet): PacketSet {
  return PacketSet.of({
    protocol: single(protocol),
    source: single(source),
    sourcePort: single(sourcePort),
    destination: single(destination),
    port: single(port),
  });
}

/** Cuts a path after the first hop that blocks. */
export function untilBlocked(hops: readonly Hop[]): Hop[] {
  const last = hops.findIndex(({ outcome }) => outcome === "blocks");
  return last < 0 ? [...hops] : hops.slice(0, last + 1);
}

export function pathOutcome(hops: readonly Hop[]): Hop["outcome"] {
  return (["blocks", "unknown"] as const).find((each) => hops.some(({ outcome }) => outcome === each)) ?? "passes";
}

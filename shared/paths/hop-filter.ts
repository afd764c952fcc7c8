import type { Firewall } from "../model/firewall.ts";
import type { Hop } from "../model/report.ts";
import type { Direction, Rule } from "../model/rule.ts";
import { DIMENSIONS } from "../packets/dimensions.ts";
import { type Packet, PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { unique } from "../util/collections.ts";
import { pointRange } from "./endpoint.ts";

/** A lower and an upper bound. They differ only where something was not read or is not modelled. */
export interface Bounds<T> {
  readonly certain: T;
  readonly possible: T;
}

export function exactBounds<T>(value: T): Bounds<T> {
  return { certain: value, possible: value };
}

/** The groups, NSG or network ACL behind a hop. */
export interface Guard {
  readonly direction: Direction;
  readonly firewalls: readonly Firewall[];
  /** For a network ACL, the requests that it admits, whatever becomes of their replies. */
  readonly requests?: PacketSet;
  /** For a network ACL, the entries that decide some of the packets, or else their replies. */
  deciding?(packets: PacketSet): Rule[];
}

/** One hop of a path: the packets that it lets through, and an explanation for any one packet. */
export interface HopFilter extends Bounds<PacketSet> {
  readonly guard?: Guard;
  /** What the hop's firewalls admit, whatever its routes do. Without it: `certain` for a guard, and else everything. */
  readonly admitted?: PacketSet;
  describe(packet: Packet): Hop;
  /** Set where the filter stands for several hops. `describe` then gives only the one that decides. */
  hops?(packet: Packet): Hop[];
  /** The rules that decide some of the packets. */
  readonly rules?: (packets: PacketSet) => Rule[];
}

/** The packets that the firewalls among the filters admit. */
export function admittedBy(filters: readonly HopFilter[], sent: PacketSet): PacketSet {
  return filters.reduce((left, each) => left.intersect(each.admitted ?? (each.guard ? each.certain : left)), sent);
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

/** What a hop is at. */
export type HopDevice = Pick<Hop, "kind" | "id" | "name">;

export function hopAt(at: HopDevice, outcome: Hop["outcome"], detail: string): Hop {
  return { kind: at.kind, id: at.id, name: at.name, outcome, detail };
}

export function unknownHop(kind: string, name: string, detail = "it was not read"): Hop {
  return { kind, name, outcome: "unknown", detail };
}

export function toPacketSet(packet: Packet): PacketSet {
  return PacketSet.of(Object.fromEntries(DIMENSIONS.map((field) => [field, pointRange(packet[field])])));
}

export function packetsTo(protocol: number, port: number, source?: Ranges): PacketSet {
  return PacketSet.of({ protocol: Ranges.inclusive(protocol), source, port: Ranges.inclusive(port) });
}

export function assumptionsOf(hops: readonly Hop[]): string[] {
  return unique(hops.flatMap(({ assumption }) => assumption ?? []));
}

/** Cuts a path after the first hop that blocks. */
export function untilBlocked(hops: readonly Hop[]): Hop[] {
  const last = hops.findIndex(({ outcome }) => outcome === "blocks");
  return last < 0 ? [...hops] : hops.slice(0, last + 1);
}

import { telling } from "../model/describe/traffic.ts";
import type { Hop } from "../model/report.ts";
import type { Rule } from "../model/rule.ts";
import { type Box, type Packet, PacketSet } from "../packets/packet-set.ts";
import type { Point, Ranges } from "../packets/ranges.ts";
import { lazy } from "../util/cache.ts";
import { unique } from "../util/collections.ts";
import type { End } from "./end.ts";
import { gatesIn, gatesOut } from "./firewalls.ts";
import { type Bounds, type Gate, only, untilBlocked } from "./gate.ts";
import { privateRoutes } from "./routes.ts";

/** What gets through a row of gates. Its sets leave the destination open where that is one end of the estate. */
export class Passage implements Bounds<PacketSet> {
  readonly gates: readonly Gate[];
  readonly to: End;
  readonly #sent: Partial<Box>;
  readonly #all = lazy(() => {
    const { certain, possible } = this.#through({});
    const open = (packets: PacketSet): PacketSet => (this.to.map ? packets.ignoring("destination") : packets);
    const sure = open(certain);
    return { certain: sure, possible: possible === certain ? sure : open(possible) };
  });

  /** Without `sourcePort`, the sender may pick any. */
  constructor(gates: readonly Gate[], source: Ranges, to: End, sourcePort?: Ranges) {
    this.gates = gates;
    this.to = to;
    this.#sent = { source, sourcePort };
  }

  get certain(): PacketSet {
    return this.#all().certain;
  }

  get possible(): PacketSet {
    return this.#all().possible;
  }

  /** Who gets through to one port, from any source port of their choosing. */
  senders(protocol: number, port: number): Bounds<Ranges> {
    const { certain, possible } = this.#through({ protocol: only(protocol), port: only(port) });
    const sure = certain.values("source");
    return { certain: sure, possible: possible === certain ? sure : possible.values("source") };
  }

  /** The way of a packet from one sender, who picks a source port that works if there is one. */
  hopsFrom(source: Point, protocol: number, port: number): Hop[] {
    const box = { protocol: only(protocol), source: only(source), port: only(port) };
    const { certain, possible } = this.#through(box);
    const best = [certain, possible].find((packets) => !packets.isEmpty()) ?? PacketSet.of(box);
    return this.hops(telling(best).first() as Packet);
  }

  /** The packet's way, as far as it gets. */
  hops(packet: Packet): Hop[] {
    const addressed = this.to.addresses.has(packet.destination)
      ? packet
      : { ...packet, destination: this.to.addresses.edges[0] ?? 0 };
    return untilBlocked(this.gates.map((gate) => gate.hop(addressed)));
  }

  /** The rules of groups and NSGs that decide some of the packets. */
  rules(packets: PacketSet): Rule[] {
    const addressed = packets.where({ destination: this.to.addresses });
    return unique(this.gates.flatMap((gate) => gate.rules?.(addressed) ?? []));
  }

  #through(box: Partial<Box>): Bounds<PacketSet> {
    const sent = PacketSet.of({ ...this.#sent, ...box, destination: this.to.addresses });
    const pass = (bound: keyof Bounds<PacketSet>): PacketSet =>
      this.gates.reduce((packets, gate) => packets.intersect(gate[bound]), sent);
    const certain = pass("certain");
    const sure = this.gates.every((gate) => gate.certain === gate.possible);
    return { certain, possible: sure ? certain : pass("possible") };
  }
}

/** From one end to another by private address. For an outsider only the firewalls count, as its route is not known. */
export function between(from: End, to: End): Passage {
  const { there, back } = from.map && to.map ? privateRoutes(from, to) : { there: [], back: [] };
  return new Passage([...gatesOut(from, to), ...there, ...gatesIn(from, to), ...back], from.addresses, to);
}

import { preferredExamples } from "../model/describe/traffic.ts";
import type { Hop } from "../model/report.ts";
import type { Rule } from "../model/rule.ts";
import { type Box, type Packet, PacketSet } from "../packets/packet-set.ts";
import { type Point, Ranges } from "../packets/ranges.ts";
import { lazy } from "../util/cache.ts";
import { unique } from "../util/collections.ts";
import { hopsOf } from "./compose.ts";
import { type Endpoint, pointRange } from "./endpoint.ts";
import { egressFilters, ingressFilters } from "./firewall-filters.ts";
import type { Bounds, HopFilter } from "./hop-filter.ts";
import { routedFilters } from "./round-trip.ts";

/** The packets that pass a row of filters. The destination is left open where it is an endpoint of the estate. */
export class Path implements Bounds<PacketSet> {
  readonly filters: readonly HopFilter[];
  readonly to: Endpoint;
  readonly #sent: Partial<Box>;
  readonly #bounds = lazy(() => {
    const { certain, possible } = this.through({});
    const anyDestination = (packets: PacketSet): PacketSet => (this.to.map ? packets.ignoring("destination") : packets);
    const sure = anyDestination(certain);
    return { certain: sure, possible: possible === certain ? sure : anyDestination(possible) };
  });

  /** Without `sourcePort`, the sender may pick any. */
  constructor(filters: readonly HopFilter[], source: Ranges, to: Endpoint, sourcePort?: Ranges) {
    this.filters = filters;
    this.to = to;
    this.#sent = { source, sourcePort };
  }

  get certain(): PacketSet {
    return this.#bounds().certain;
  }

  get possible(): PacketSet {
    return this.#bounds().possible;
  }

  /** The sources that get through to one port, from any source port of their choosing. */
  senders(protocol: number, port: number): Bounds<Ranges> {
    const { certain, possible } = this.through({ protocol: Ranges.inclusive(protocol), port: Ranges.inclusive(port) });
    const sure = certain.values("source");
    return { certain: sure, possible: possible === certain ? sure : possible.values("source") };
  }

  /** The hops of a packet from one sender, who picks a source port that works if there is one. */
  hopsFrom(source: Point, protocol: number, port: number): Hop[] {
    const box = { protocol: Ranges.inclusive(protocol), source: pointRange(source), port: Ranges.inclusive(port) };
    const { certain, possible } = this.through(box);
    const best = [certain, possible].find((packets) => !packets.isEmpty()) ?? PacketSet.of(box);
    return this.hops(preferredExamples(best).first() as Packet);
  }

  /** The packet's hops, as far as it gets. */
  hops(packet: Packet): Hop[] {
    const addressed = this.to.addresses.has(packet.destination)
      ? packet
      : { ...packet, destination: this.to.addresses.edges[0] ?? 0 };
    return hopsOf(this.filters, addressed);
  }

  /** The rules of groups and NSGs that decide some of the packets. */
  rules(packets: PacketSet): Rule[] {
    const addressed = packets.where({ destination: this.to.addresses });
    return unique(this.filters.flatMap((hop) => hop.rules?.(addressed) ?? []));
  }

  /** What passes of the packets in the box, with their destinations. */
  through(box: Partial<Box>): Bounds<PacketSet> {
    const sent = PacketSet.of({ ...this.#sent, ...box, destination: this.to.addresses });
    const pass = (bound: keyof Bounds<PacketSet>): PacketSet =>
      this.filters.reduce((packets, hop) => packets.intersect(hop[bound]), sent);
    const certain = pass("certain");
    const sure = this.filters.every((hop) => hop.certain === hop.possible);
    return { certain, possible: sure ? certain : pass("possible") };
  }
}

/** The path by private address. With an external endpoint only the firewalls count, as its route is not known. */
export function privatePath(from: Endpoint, to: Endpoint): Path {
  const filters =
    from.map && to.map ? routedFilters(from, to) : [...egressFilters(from, to), ...ingressFilters(from, to)];
  return new Path(filters, from.addresses, to);
}

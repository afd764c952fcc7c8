// Filters made of filters: for a change of source, and for a path that forks.
import { preferredExamples } from "../model/describe/traffic.ts";
import type { Hop } from "../model/report.ts";
import type { Rule } from "../model/rule.ts";
import { type Packet, PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { ALL_PORTS } from "../packets/service.ts";
import { unique } from "../util/collections.ts";
import { WITH_PORTS } from "./firewall-filters.ts";
import { admittedBy, type Bounds, type HopFilter, outcomeAt, toPacketSet, untilBlocked } from "./hop-filter.ts";

/** The source ports from which a NAT gateway or a balancer sends. */
export const TRANSLATED_PORTS: Ranges = Ranges.inclusive(1024, 65535);

function withAnySource(packets: PacketSet): PacketSet {
  return packets.ignoring("source", "sourcePort");
}

export function hopsOf(filters: readonly HopFilter[], packet: Packet): Hop[] {
  return untilBlocked(filters.flatMap((filter) => filter.hops?.(packet) ?? [filter.describe(packet)]));
}

function inRow(filters: readonly HopFilter[], sent: PacketSet): Bounds<PacketSet> {
  const pass = (bound: keyof Bounds<PacketSet>): PacketSet =>
    filters.reduce((packets, filter) => packets.intersect(filter[bound]), sent);
  return { certain: pass("certain"), possible: pass("possible") };
}

/** One filter that stands for several hops. It is described by the hop that decides. */
function compound(bounds: Bounds<PacketSet>, hops: (packet: Packet) => Hop[], rules: HopFilter["rules"]): HopFilter {
  const describe = (packet: Packet): Hop => {
    const outcome = outcomeAt(bounds, packet);
    const decider = hops(packet).findLast((hop) => hop.outcome === outcome);
    return decider ?? { kind: "route-table", name: "on the way", outcome, detail: "its routes decide" };
  };
  return { ...bounds, hops, describe, rules };
}

/** The filters behind a change of source, as they treat the packets that were sent. `sources` are the new ones. */
function translatedRow(filters: readonly HopFilter[], sources: Ranges): HopFilter {
  // Other protocols have no ports to translate.
  const sent = PacketSet.of({ source: sources }).subtract(
    PacketSet.of({ protocol: WITH_PORTS, sourcePort: ALL_PORTS.subtract(TRANSLATED_PORTS) }),
  );
  const passed = inRow(filters, sent);
  // Some connections get through if one source port does, but no one can say which address a connection gets.
  const refused = PacketSet.of({ source: sources }).subtract(passed.certain.ignoring("sourcePort"));
  const bounds = {
    certain: withAnySource(passed.certain).subtract(withAnySource(refused)),
    possible: withAnySource(passed.possible),
    admitted: withAnySource(admittedBy(filters, sent)),
  };
  const hops = (packet: Packet): Hop[] => {
    const alike = withAnySource(toPacketSet(packet)).intersect(sent);
    const best = [passed.certain, passed.possible].map((each) => each.intersect(alike)).find((each) => !each.isEmpty());
    const list = hopsOf(filters, preferredExamples(best ?? alike).first() ?? packet);
    return outcomeAt(bounds, packet) === "unknown"
      ? asUnknown(list, "only some of the translated addresses get through")
      : list;
  };
  return compound(bounds, hops, (packets) => rulesOf(filters, withAnySource(packets).intersect(sent)));
}

/** As one filter, and again each group and NSG of them alone, so that a check can tell which of those refuses. */
export function translated(filters: readonly HopFilter[], sources: Ranges): HopFilter[] {
  const firewalls = filters.filter(({ rules }) => rules);
  const alone = firewalls.map((filter) => ({ ...filter, ...translatedRow([filter], sources), hops: () => [] }));
  return [{ ...translatedRow(filters, sources), rules: undefined }, ...alone];
}

/** A filter behind a hop that may have changed the source. It blocks only what it would block from every source. */
export function fromAnySource(filter: HopFilter): HopFilter {
  const bounds = { certain: filter.certain, possible: withAnySource(filter.possible) };
  const describe = (packet: Packet): Hop => {
    const hop = filter.describe(packet);
    if (hop.outcome !== "blocks" || !bounds.possible.has(packet)) return hop;
    return { ...hop, outcome: "unknown", detail: `${hop.detail}, unless its source was changed on the way` };
  };
  return { ...filter, ...bounds, describe };
}

function rulesOf(filters: readonly HopFilter[], packets: PacketSet): Rule[] {
  return unique(filters.flatMap((filter) => filter.rules?.(packets) ?? []));
}

/** Makes a list of hops that pass or block come out as unknown. */
function asUnknown(hops: readonly Hop[], why: string): Hop[] {
  const last = hops.at(-1);
  if (!last || (last.outcome !== "blocks" && hops.some(({ outcome }) => outcome === "unknown"))) return [...hops];
  return [...hops.slice(0, -1), { ...last, outcome: "unknown", detail: `${last.detail}; ${why}` }];
}

export interface Branch {
  /** The packets that may take it. */
  readonly packets: PacketSet;
  readonly filters: readonly HopFilter[];
}

/** A packet that may take several branches passes for certain only if it passes them all. */
function fork(branches: readonly Branch[]): HopFilter {
  const rows = branches.map((branch) => ({ ...branch, ...inRow(branch.filters, branch.packets) }));
  const possible = PacketSet.union(rows.map((row) => row.possible));
  const certain = possible.subtract(PacketSet.union(rows.map((row) => row.packets.subtract(row.certain))));
  const admitted = PacketSet.union(rows.map((row) => admittedBy(row.filters, row.packets)));
  const bounds = { certain, possible, admitted };
  const hops = (packet: Packet): Hop[] => {
    const outcome = outcomeAt(bounds, packet);
    const own = rows.filter(({ packets }) => packets.has(packet));
    const typical = own.find((row) => outcomeAt(row, packet) === outcome);
    if (typical) return hopsOf(typical.filters, packet);
    const stopped = own.find((row) => !row.possible.has(packet));
    return asUnknown(hopsOf(stopped?.filters ?? [], packet), "it may also go another way, which passes");
  };
  const rules = (packets: PacketSet): Rule[] =>
    unique(rows.flatMap((row) => rulesOf(row.filters, packets.intersect(row.packets))));
  return compound(bounds, hops, rules);
}

/** The filters of a path that forks. What all branches share at their start or end stays outside the fork. */
export function forked(branches: readonly Branch[]): readonly HopFilter[] {
  const first = branches[0]?.filters ?? [];
  if (branches.length <= 1) return first;
  const shortest = Math.min(...branches.map(({ filters }) => filters.length));
  const isShared = (index: number): boolean => branches.every(({ filters }) => filters.at(index) === first.at(index));
  let [head, tail] = [0, 0];
  while (head < shortest && isShared(head)) head += 1;
  while (head + tail < shortest && isShared(-1 - tail)) tail += 1;
  const middles = branches.map(({ packets, filters }) => ({
    packets,
    filters: filters.slice(head, filters.length - tail),
  }));
  return [...first.slice(0, head), fork(middles), ...first.slice(first.length - tail)];
}

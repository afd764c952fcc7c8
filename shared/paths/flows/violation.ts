// What goes against a flow at one resource, in real endpoints again, with the firewalls and rules behind it.
import type { CheckedResource } from "../../analysis/context.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { Direction, Rule, RulePeer } from "../../model/rule.ts";
import { ANYONE } from "../../packets/named-peers.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import { present, unique } from "../../util/collections.ts";
import type { FlowEnd, FlowHop } from "./flow-hops.ts";
import { FlowPath, type RulesOf } from "./flow-path.ts";
import { hostsIn, type ResolvedFlow } from "./resolved-flow.ts";

export interface Violation {
  readonly flow: ResolvedFlow;
  readonly path: FlowPath;
  readonly about: CheckedResource;
  readonly direction: Direction;
  /** In the path's host numbers. */
  readonly faults: PacketSet;
}

/** The resource is the destination or, where that is outside the estate, the source. */
export function findViolations(flow: ResolvedFlow, rulesOf: RulesOf): Violation[] {
  const path = new FlowPath(flow, hostsIn(flow.sources), hostsIn(flow.destinations), rulesOf);
  const { faults, numbering } = path;
  if (faults.isEmpty()) return [];
  // By halves, so that a thousand members do not each go through the faults of all.
  const at = (end: FlowEnd, members: ResolvedFlow["sources"], all: PacketSet): Violation[] => {
    const own = all.where({ [end]: numbering[end].numbersOf(hostsIn(members)) });
    if (own.isEmpty()) return [];
    const half = members.length >> 1;
    if (half > 0) return [...at(end, members.slice(0, half), own), ...at(end, members.slice(half), own)];
    const about = members[0]?.about;
    return about ? [{ flow, path, about, direction: end === "source" ? "egress" : "ingress", faults: own }] : [];
  };
  const outside = numbering.destination.numbersOf(hostsIn(flow.destinations.filter(({ about }) => !about)));
  return [
    ...at("destination", flow.destinations, faults),
    ...at("source", flow.sources, faults.where({ destination: outside })),
  ];
}

function endpointsAt({ path, about, direction }: Violation, end: FlowEnd, numbers: Ranges): Ranges {
  const entries = path.numbering[end].at(numbers);
  const named = entries.map(({ hosts, addresses }) => hosts.peer?.endpoints ?? addresses);
  // As in a security group's own rules, `*` is all that it guards.
  const isNear = (end === "destination") === (direction === "ingress");
  return isNear && "firewall" in about && entries.every(({ hosts }) => hosts.peer)
    ? ANYONE
    : Ranges.union(unique(named));
}

function piecesOf(violation: Violation): { numbered: PacketSet; real: PacketSet }[] {
  return violation.faults.boxes().map((box) => ({
    numbered: PacketSet.of(box),
    real: PacketSet.of({
      ...box,
      source: endpointsAt(violation, "source", box.source),
      destination: endpointsAt(violation, "destination", box.destination),
      sourcePort: violation.flow.kind === "require" ? undefined : box.sourcePort,
    }),
  }));
}

export function violationTraffic(violation: Violation): PacketSet {
  return PacketSet.union(piecesOf(violation).map(({ real }) => real));
}

/** The part of a violation that is behind some of its traffic. */
export function narrowViolation(violation: Violation, traffic: PacketSet): Violation {
  const kept = piecesOf(violation).flatMap(({ numbered, real }) => {
    const left = real.intersect(traffic);
    if (left.equals(real)) return numbered;
    return left.boxes().map((box) => {
      const fitting = (end: FlowEnd): Ranges =>
        violation.path.numbering[end].select(({ hosts, addresses }) =>
          box[end].overlaps(hosts.peer?.endpoints ?? addresses),
        );
      return numbered.where({ ...box, source: fitting("source"), destination: fitting("destination") });
    });
  });
  return { ...violation, faults: PacketSet.union(kept) };
}

/** The groups at one end of it. */
export function peersAt({ path, faults }: Violation, end: FlowEnd): RulePeer[] {
  return unique(present(path.numbering[end].at(faults.values(end)).map(({ hosts }) => hosts.peer)));
}

export interface FirewallDecision {
  readonly hop: FlowHop;
  readonly firewall: Firewall;
  readonly rules: readonly Rule[];
}

/** How the hop's firewalls decide the packets that come to it. */
export function findDecisions(path: FlowPath, hop: FlowHop, packets: PacketSet): FirewallDecision[] {
  const met = path.meeting(hop).intersect(packets);
  if (met.isEmpty()) return [];
  return hop.firewalls.map((firewall) => ({ hop, firewall, rules: path.deciding(hop, firewall, met) }));
}

/** The hops that drop a required flow, with what each drops. One that only limits source ports is rarely to blame. */
export function findBlockers({ path, faults }: Violation): { hop: FlowHop; dropped: PacketSet }[] {
  const partly = path
    .hopsFor(faults)
    .map((hop) => ({ hop, dropped: path.stoppedBy(hop).intersect(faults) }))
    .filter(({ dropped }) => !dropped.isEmpty());
  const wholly = partly.flatMap(({ hop, dropped }) => {
    const whole = dropped.subtract(path.meeting(hop).subtract(path.stoppedBy(hop)).ignoring("sourcePort"));
    return whole.isEmpty() ? [] : { hop, dropped: whole };
  });
  return wholly.length > 0 ? wholly : partly;
}

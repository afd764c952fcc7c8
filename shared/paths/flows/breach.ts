// What goes against a flow at one resource, in real endpoints again, with the firewalls and rules behind it.
import type { CheckedResource } from "../../analysis/context.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { Direction, Party, Rule } from "../../model/rule.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { ANYONE } from "../../packets/peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { present, unique } from "../../util/collections.ts";
import type { End, Gate } from "./gates.ts";
import { Passage, type RulesOf } from "./passage.ts";
import { hostsIn, type Trial } from "./trial.ts";

export interface Breach {
  readonly trial: Trial;
  readonly passage: Passage;
  readonly about: CheckedResource;
  readonly direction: Direction;
  /** In the passage's numbers. */
  readonly faults: PacketSet;
}

/** The resource is the destination or, where that is outside the estate, the source. */
export function breachesOf(trial: Trial, rulesOf: RulesOf): Breach[] {
  const passage = new Passage(trial, hostsIn(trial.sources), hostsIn(trial.destinations), rulesOf);
  const { faults, rosters } = passage;
  if (faults.isEmpty()) return [];
  // By halves, so that a thousand members do not each go through the faults of all.
  const at = (end: End, members: Trial["sources"], all: PacketSet): Breach[] => {
    const own = all.where({ [end]: rosters[end].numbersOf(hostsIn(members)) });
    if (own.isEmpty()) return [];
    const half = members.length >> 1;
    if (half > 0) return [...at(end, members.slice(0, half), own), ...at(end, members.slice(half), own)];
    const about = members[0]?.about;
    return about ? [{ trial, passage, about, direction: end === "source" ? "egress" : "ingress", faults: own }] : [];
  };
  const outside = rosters.destination.numbersOf(hostsIn(trial.destinations.filter(({ about }) => !about)));
  return [
    ...at("destination", trial.destinations, faults),
    ...at("source", trial.sources, faults.where({ destination: outside })),
  ];
}

function endpointsAt({ passage, about, direction }: Breach, end: End, numbers: Ranges): Ranges {
  const entries = passage.rosters[end].at(numbers);
  const named = entries.map(({ hosts, addresses }) => hosts.party?.endpoints ?? addresses);
  // As in a security group's own rules, `*` is all that it guards.
  const isNear = (end === "destination") === (direction === "ingress");
  return isNear && "firewall" in about && entries.every(({ hosts }) => hosts.party)
    ? ANYONE
    : Ranges.union(unique(named));
}

function piecesOf(breach: Breach): { numbered: PacketSet; real: PacketSet }[] {
  return breach.faults.boxes().map((box) => ({
    numbered: PacketSet.of(box),
    real: PacketSet.of({
      ...box,
      source: endpointsAt(breach, "source", box.source),
      destination: endpointsAt(breach, "destination", box.destination),
      sourcePort: breach.trial.kind === "require" ? undefined : box.sourcePort,
    }),
  }));
}

export function trafficIn(breach: Breach): PacketSet {
  return PacketSet.union(piecesOf(breach).map(({ real }) => real));
}

/** The part of a breach that is behind some of its traffic. */
export function narrowTo(breach: Breach, traffic: PacketSet): Breach {
  const kept = piecesOf(breach).flatMap(({ numbered, real }) => {
    const left = real.intersect(traffic);
    if (left.equals(real)) return numbered;
    return left.boxes().map((box) => {
      const fitting = (end: End): Ranges =>
        breach.passage.rosters[end].select(({ hosts, addresses }) =>
          box[end].overlaps(hosts.party?.endpoints ?? addresses),
        );
      return numbered.where({ ...box, source: fitting("source"), destination: fitting("destination") });
    });
  });
  return { ...breach, faults: PacketSet.union(kept) };
}

/** The groups at one end of it. */
export function partiesAt({ passage, faults }: Breach, end: End): Party[] {
  return unique(present(passage.rosters[end].at(faults.values(end)).map(({ hosts }) => hosts.party)));
}

export interface Ruling {
  readonly gate: Gate;
  readonly firewall: Firewall;
  readonly rules: readonly Rule[];
}

/** What the gate's firewalls have to say about the packets that come to it. */
export function rulingsAt(passage: Passage, gate: Gate, packets: PacketSet): Ruling[] {
  const met = passage.meeting(gate).intersect(packets);
  if (met.isEmpty()) return [];
  return gate.firewalls.map((firewall) => ({ gate, firewall, rules: passage.deciding(gate, firewall, met) }));
}

/** The gates that drop a required flow, with what each drops. One that only limits the client's port is rarely to blame. */
export function blockersOf({ passage, faults }: Breach): { gate: Gate; dropped: PacketSet }[] {
  const partly = passage
    .gatesFor(faults)
    .map((gate) => ({ gate, dropped: passage.stoppedBy(gate).intersect(faults) }))
    .filter(({ dropped }) => !dropped.isEmpty());
  const wholly = partly.flatMap(({ gate, dropped }) => {
    const whole = dropped.subtract(passage.meeting(gate).subtract(passage.stoppedBy(gate)).ignoring("sourcePort"));
    return whole.isEmpty() ? [] : { gate, dropped: whole };
  });
  return wholly.length > 0 ? wholly : partly;
}

// What a machine needs of its firewall, and what of that it is denied.

import { endpointsOf, type Party } from "../../model/rule.ts";
import { ADDRESSES } from "../../packets/address.ts";
import { PacketSet, packetsFor } from "../../packets/packet-set.ts";
import type { Ranges } from "../../packets/ranges.ts";
import type { Context } from "../context.ts";
import type { Subject } from "../subjects.ts";
import { type NodePort, TALOS_PORTS } from "./talos.ts";
import { isMachine, type Machine } from "./talos-machines.ts";

/** The machines to which the `talos` profile applies. */
export function machinesIn({ subjects, baseline }: Context): { subject: Subject; machine: Machine }[] {
  const isOff = baseline.profiles.findLast(({ name }) => name === "talos")?.profile === "off";
  if (isOff || baseline.hosts.length === 0) return [];
  return subjects.flatMap((subject) => (isMachine(subject.firewall) ? { subject, machine: subject.firewall } : []));
}

/** The ports on which other nodes may come to the machine's own addresses. With no known role, it could have either. */
export function nodePortsOf({ role, features }: Machine): NodePort[] {
  return TALOS_PORTS.filter(
    (port) => (!role || !port.role || port.role === role) && !(port.unless && features[port.unless]),
  );
}

/** Whether a source is the pod range or the service range, or a part of one. */
export function namesPods({ pods, services, rangesAssumed }: Machine, { endpoints }: Party): boolean {
  if (endpoints.isEmpty()) return false;
  // The default service range is wide, and a cluster that does not use it may well have its nodes there.
  return pods.covers(endpoints) || (rangesAssumed ? services.equals(endpoints) : services.covers(endpoints));
}

function outsidePods(machine: Machine): Ranges {
  const sources = machine.ingress.rules.flatMap(({ action, remote }) => (action === "allow" ? remote : []));
  return ADDRESSES.subtract(endpointsOf(sources.filter((party) => namesPods(machine, party))));
}

/** Every address that might be a node's. */
export function possibleNodes(machine: Machine): Ranges {
  return machine.nodesAtMost ?? outsidePods(machine);
}

/** What some of these sources might get through, from whomever it comes. */
export function openTo({ ingress }: Machine, sources: Ranges): PacketSet {
  return ingress.possible.where({ source: sources }).ignoring("source");
}

function refused(machine: Machine, port: NodePort): PacketSet {
  const fromNodes = port.neededBy === "nodes";
  const open = openTo(machine, fromNodes ? possibleNodes(machine) : outsidePods(machine));
  if (port.or && open.overlaps(packetsFor({ ...port, ports: port.or }))) return PacketSet.NONE;
  const source = (fromNodes && machine.nodes) || outsidePods(machine);
  return packetsFor(port).subtract(open).where({ source });
}

/** The ports that the machine certainly needs, with the traffic for each that it certainly drops. */
export function unmetNeeds(machine: Machine): { port: NodePort; traffic: PacketSet }[] {
  return nodePortsOf(machine)
    .filter((port) => port.neededBy && (!port.role || machine.role) && (!port.with || machine.features[port.with]))
    .map((port) => ({ port, traffic: refused(machine, port) }))
    .filter(({ traffic }) => !traffic.isEmpty());
}

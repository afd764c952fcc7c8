// The ports that a Talos machine needs open, and which of them its firewall blocks.

import { endpointsOf, type RulePeer } from "../../model/rule.ts";
import { ADDRESSES } from "../../packets/address.ts";
import { PacketSet, packetsFor } from "../../packets/packet-set.ts";
import type { Ranges } from "../../packets/ranges.ts";
import type { CheckContext } from "../context.ts";
import type { FirewallContext } from "../match-estate.ts";
import { TALOS_PORTS, type TalosPort } from "./talos.ts";
import { isMachine, type Machine } from "./talos-machines.ts";

/** The machines to which the `talos` profile applies. */
export function talosMachines(context: CheckContext): { fw: FirewallContext; machine: Machine }[] {
  const { firewallContexts, baseline } = context;
  const isOff = baseline.profiles.findLast(({ name }) => name === "talos")?.profile === "off";
  if (isOff || baseline.hosts.length === 0) return [];
  return firewallContexts.flatMap((fw) => (isMachine(fw.firewall) ? { fw, machine: fw.firewall } : []));
}

/** The ports on which other nodes may connect to the machine. If its role is unknown, those of both roles. */
export function nodePortsOf({ role, features }: Machine): TalosPort[] {
  const ports = TALOS_PORTS.filter((port) => !role || !port.role || port.role === role);
  return ports.filter(({ unless }) => !unless || !features[unless]);
}

/** Whether a source is the pod range or the service range, or a part of one. */
export function isPodSource({ pods, services, rangesAssumed }: Machine, { endpoints }: RulePeer): boolean {
  if (endpoints.isEmpty()) return false;
  // The default service range is wide, and a cluster that does not use it may well have its nodes there.
  return pods.covers(endpoints) || (rangesAssumed ? services.equals(endpoints) : services.covers(endpoints));
}

function nonPodAddresses(machine: Machine): Ranges {
  const sources = machine.ingress.rules.flatMap(({ action, remote }) => (action === "allow" ? remote : []));
  return ADDRESSES.subtract(endpointsOf(sources.filter((peer) => isPodSource(machine, peer))));
}

/** Every address that might be a node's. */
export function possibleNodes(machine: Machine): Ranges {
  return machine.nodesAtMost ?? nonPodAddresses(machine);
}

/** The traffic that any of `sources` might get through, widened to every source address. */
export function openTo({ ingress }: Machine, sources: Ranges): PacketSet {
  return ingress.possible.where({ source: sources }).ignoring("source");
}

function blockedTraffic(machine: Machine, port: TalosPort): PacketSet {
  const fromNodes = port.neededBy === "nodes";
  const open = openTo(machine, fromNodes ? possibleNodes(machine) : nonPodAddresses(machine));
  if (port.or && open.overlaps(packetsFor({ ...port, ports: port.or }))) return PacketSet.NONE;
  const source = (fromNodes && machine.nodes) || nonPodAddresses(machine);
  return packetsFor(port).subtract(open).where({ source });
}

/** The ports that the machine certainly needs, with the traffic for each that it certainly drops. */
export function findBlockedPorts(machine: Machine): { port: TalosPort; traffic: PacketSet }[] {
  return nodePortsOf(machine)
    .filter((port) => port.neededBy && (!port.role || machine.role) && (!port.with || machine.features[port.with]))
    .map((port) => ({ port, traffic: blockedTraffic(machine, port) }))
    .filter(({ traffic }) => !traffic.isEmpty());
}

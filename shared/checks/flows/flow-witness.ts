import { examplePacket, preferredExamples } from "../../model/describe/traffic.ts";
import type { Witness } from "../../model/report.ts";
import type { Packet, PacketSet } from "../../packets/packet-set.ts";
import { type Point, Ranges } from "../../packets/ranges.ts";
import { bestConnection, type Connection } from "../../paths/connection.ts";
import type { HostClass } from "../../paths/flows/host-classes.ts";
import { connect, type Fault } from "../../paths/flows/violation.ts";
import { toPacketSet } from "../../paths/hop-filter.ts";
import { formatPoint } from "../../paths/witness.ts";

const CLIENT_PORT = Ranges.inclusive(49152);

export function exampleOf(packets: PacketSet): Packet | undefined {
  const usual = packets.where({ sourcePort: CLIENT_PORT });
  return preferredExamples(usual.isEmpty() ? packets : usual).first();
}

/** The way by which a packet of a forbidden flow is admitted, or by which one of a required flow gets furthest. */
export function connectionOf({ connections, reach }: Fault, packet: Packet): Connection | undefined {
  return bestConnection(reach ? connections.filter(({ admitted }) => admitted.has(packet)) : connections, packet);
}

function nameOf({ end, isUnplaced, peer }: HostClass, address: Point): string {
  return isUnplaced ? (peer?.text ?? end.name) : formatPoint(address);
}

/** The host of the class that has the address, with its own subnet and firewalls. */
function holderOf(hosts: HostClass, address: Point): HostClass {
  return { ...hosts, end: hosts.ends.find(({ addresses }) => addresses.has(address)) ?? hosts.end };
}

/** One packet of the fault, from its source as far as it gets. */
export function faultWitness(fault: Fault): Witness | undefined {
  const first = exampleOf(fault.packets);
  const packet = first && examplePacket(toPacketSet(first), new Map());
  if (!first || !packet) return undefined;
  const [source, destination] = [nameOf(fault.source, first.source), nameOf(fault.destination, first.destination)];
  const connections = connect(
    fault.finder,
    holderOf(fault.source, first.source),
    holderOf(fault.destination, first.destination),
  );
  return {
    packet: { ...packet, source, destination },
    path: connectionOf({ ...fault, connections }, first)?.hops(first),
  };
}

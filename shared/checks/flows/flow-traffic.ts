// A violation's packets as a finding shows them: with groups in place of their members' addresses.
import { countIpv4, IPV4 } from "../../packets/address.ts";
import { ANYONE } from "../../packets/named-peers.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import type { Ranges } from "../../packets/ranges.ts";
import type { Fault, Violation } from "../../paths/flows/violation.ts";

export const FLOW_ENDS = ["source", "destination"] as const;
export type FlowEnd = (typeof FLOW_ENDS)[number];

export function nearEnd({ direction }: Violation): FlowEnd {
  return direction === "ingress" ? "destination" : "source";
}

/** Undefined for an end that goes by its addresses. */
function nameAt(violation: Violation, fault: Fault, end: FlowEnd): Ranges | undefined {
  const { peer } = fault[end];
  // As in a security group's own rules, `*` is all that it guards.
  return peer && (end === nearEnd(violation) && "firewall" in violation.about ? ANYONE : peer.endpoints);
}

/** What fails for every outsider is shown for 0.0.0.0/0, and not for the many blocks of the Internet. */
function forAnyone(packets: PacketSet, fault: Fault, end: FlowEnd): PacketSet {
  const { addresses } = fault[end].end;
  if (fault[end].peer || countIpv4(addresses) < 2 ** 31) return packets;
  const all = packets.ignoring(end);
  const passing = all.where({ [end]: addresses }).subtract(packets);
  return packets.union(all.subtract(passing.ignoring(end)).where({ [end]: IPV4 }));
}

export function faultTraffic(violation: Violation, fault: Fault): PacketSet {
  const [source, destination] = FLOW_ENDS.map((end) => nameAt(violation, fault, end));
  const packets =
    violation.flow.kind === "require"
      ? FLOW_ENDS.reduce((all, end) => forAnyone(all, fault, end), fault.packets.ignoring("sourcePort"))
      : fault.packets;
  return packets.ignoring(...FLOW_ENDS.filter((end) => fault[end].peer)).where({ source, destination });
}

export function violationTraffic(violation: Violation): PacketSet {
  return PacketSet.union(violation.faults.map((fault) => faultTraffic(violation, fault)));
}

/** The part of a violation that is behind some of its traffic. */
export function narrowViolation(violation: Violation, traffic: PacketSet): Violation {
  const faults = violation.faults.flatMap((fault) => {
    const [source, destination] = FLOW_ENDS.map((end) => fault[end].peer?.endpoints);
    const left = traffic.where({ source, destination }).ignoring(...FLOW_ENDS.filter((end) => fault[end].peer));
    const packets = fault.packets.intersect(left);
    return packets.isEmpty() ? [] : { ...fault, packets };
  });
  return { ...violation, faults };
}

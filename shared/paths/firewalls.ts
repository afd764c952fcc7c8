// Security groups, NSGs and network ACLs as gates.

import { describeRule } from "../model/describe/phrases.ts";
import type { Firewall } from "../model/firewall.ts";
import type { Subnet } from "../model/network.ts";
import type { Policy } from "../model/policy.ts";
import { type Direction, type Rule, remoteField } from "../model/rule.ts";
import { type Box, type Packet, PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { TCP, UDP } from "../packets/service.ts";
import { perObject } from "../util/cache.ts";
import { present } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { End } from "./end.ts";
import { fact, type Gate, outcomeAt, setOf } from "./gate.ts";
import { viewOf } from "./view.ts";

const WITH_PORTS = Ranges.union([TCP, UDP].map((protocol) => Ranges.inclusive(protocol)));

function quote(rule: Rule | undefined, direction: Direction): string {
  if (!rule) return direction === "ingress" ? "no inbound rule admits it" : "no outbound rule lets it out";
  const title = present([rule.priority, rule.name]).join(" ");
  return `${direction === "ingress" ? "inbound" : "outbound"} rule${title && ` ${title}`}: ${describeRule(rule)}`;
}

function unread(kind: string, name: string): Gate {
  return fact({ kind, name, outcome: "unknown", detail: "it was not read" });
}

/** The firewalls add up: one that admits a packet is enough. */
function together(kind: string, ids: readonly string[], direction: Direction, near: End, far: End): Gate {
  const firewalls = present(ids.map((id) => near.map?.firewall(id)));
  const views = firewalls.map((firewall) => ({ firewall, view: viewOf(firewall[direction], near, far) }));
  const missing = ids.filter((id) => !near.map?.firewall(id));
  const policies = views.map(({ view }) => view.policy);
  const certain = PacketSet.union(policies.map(({ admitted }) => admitted));
  const sure = policies.every(({ admitted, possible }) => admitted === possible);
  const widest = (): PacketSet => (sure ? certain : PacketSet.union(policies.map(({ possible }) => possible)));
  const bounds = { certain, possible: missing.length > 0 ? PacketSet.ALL : widest() };
  return {
    ...bounds,
    rules: (packets) => views.flatMap(({ view }) => view.deciding(packets)),
    hop(packet) {
      const outcome = outcomeAt(bounds, packet);
      const own =
        views.find(({ view }) => view.policy.admitted.has(packet)) ?? (ids.length === 1 ? views[0] : undefined);
      const name = own?.firewall.name ?? listOf([...firewalls.map((each) => each.name), ...missing]);
      const doubt = missing.length > 0 ? `${listOf(missing)} was not read` : "a rule names something that was not read";
      const detail = outcome === "unknown" ? doubt : quote(own?.view.deciding(setOf(packet))[0], direction);
      return { kind, id: own?.firewall.id, name, outcome, detail };
    },
  };
}

/** What answers the packets of a set, or what they answer. Any message of its protocol counts as an answer to ICMP. */
function mirrored(packets: PacketSet): PacketSet {
  const mirror = ({ protocol, source, destination, sourcePort, port }: Box): PacketSet[] => {
    const ends = { source: destination, destination: source };
    return [
      PacketSet.of({ ...ends, protocol: protocol.intersect(WITH_PORTS), sourcePort: port, port: sourcePort }),
      PacketSet.of({ ...ends, protocol: protocol.subtract(WITH_PORTS) }),
    ];
  };
  return PacketSet.union(packets.boxes().flatMap(mirror));
}

const answeredBy = perObject((policy: Policy) => mirrored(policy.admitted));

/** A network ACL is stateless, so the reply must pass too. `inside` is what does not cross the subnet's edge. */
function aclGate(acl: Firewall, subnet: Subnet, direction: Direction, inside: PacketSet): Gate {
  const opposite = direction === "ingress" ? "egress" : "ingress";
  const [request, reply] = [acl[direction].admitted, answeredBy(acl[opposite])];
  const passing = request.intersect(reply).union(inside);
  const detailOf = (packet: Packet): string => {
    if (inside.has(packet)) return "it stays within the subnet";
    const first = quote(acl[direction].deciding(setOf(packet))[0], direction);
    if (!request.has(packet)) return first;
    const deciders = acl[opposite].deciding(mirrored(setOf(packet)));
    const answer = deciders.find(({ action }) => (action === "allow") === reply.has(packet));
    return reply.has(packet)
      ? `${first}; the reply passes rule ${answer?.priority}`
      : `the reply is stopped (${quote(answer, opposite)})`;
  };
  const name = `${acl.name} on ${subnet.name}`;
  return {
    certain: passing,
    possible: passing,
    hop: (packet) => ({
      kind: "network-acl",
      id: acl.id,
      name,
      outcome: passing.has(packet) ? "passes" : "blocks",
      detail: detailOf(packet),
    }),
  };
}

function aclGates(direction: Direction, { subnet, map }: End, far: End): Gate[] {
  if (subnet && subnet === far.subnet) return [];
  const acl = map?.firewall(subnet?.firewalls?.[0] ?? "");
  if (!subnet || !acl) return [unread("network-acl", `of ${subnet?.name ?? "its subnet"}`)];
  const inside = far.map ? PacketSet.NONE : PacketSet.of({ [remoteField(direction)]: subnet.ranges });
  return [aclGate(acl, subnet, direction, inside)];
}

/** The network ACL or NSG of the subnet of `near`. */
export function subnetGates(direction: Direction, near: End, far: End): Gate[] {
  if (!near.map) return [];
  if (near.map.cloud === "aws") return aclGates(direction, near, far);
  const ids = near.subnet?.firewalls;
  if (!ids) return [unread("subnet", near.subnet?.name ?? `of ${near.name}`)];
  return ids.length > 0 ? [together("network-security-group", ids, direction, near, far)] : [];
}

/** Its own security groups or NSG. What has none, like a NAT gateway or an older balancer, filters nothing. */
export function ownGates(direction: Direction, near: End, far: End): Gate[] {
  const kind = near.map?.cloud === "azure" ? "network-security-group" : "security-group";
  return near.firewalls.length > 0 ? [together(kind, near.firewalls, direction, near, far)] : [];
}

export function gatesOut(from: End, to: End): Gate[] {
  return [...ownGates("egress", from, to), ...subnetGates("egress", from, to)];
}

export function gatesIn(from: End, to: End): Gate[] {
  return [...subnetGates("ingress", to, from), ...ownGates("ingress", to, from)];
}

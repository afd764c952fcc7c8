// Security groups, NSGs and network ACLs as hop filters.

import { describeRule } from "../model/describe/phrases.ts";
import type { Firewall } from "../model/firewall.ts";
import type { Subnet } from "../model/network.ts";
import type { Policy } from "../model/policy.ts";
import type { Hop } from "../model/report.ts";
import { type Direction, type Rule, remoteField } from "../model/rule.ts";
import { type Box, type Packet, PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { TCP, UDP } from "../packets/service.ts";
import { memoiseWeak } from "../util/cache.ts";
import { present } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { Endpoint } from "./endpoint.ts";
import { exactBounds, fixedHop, type HopFilter, outcomeAt, toPacketSet, unknownHop } from "./hop-filter.ts";
import { adminAssumption, behindAdminRules, findAdminDecision } from "./hops/admin-rules.ts";
import type { NetworkMap } from "./network-map.ts";
import { viewBetween } from "./policy-view.ts";

export const WITH_PORTS: Ranges = Ranges.union([TCP, UDP].map((protocol) => Ranges.inclusive(protocol)));

function describeDecision(rule: Rule | undefined, direction: Direction): string {
  if (!rule) return direction === "ingress" ? "no inbound rule admits it" : "no outbound rule lets it out";
  const title = present([rule.priority, rule.name]).join(" ");
  return `${direction === "ingress" ? "inbound" : "outbound"} rule${title && ` ${title}`}: ${describeRule(rule)}`;
}

/** The firewalls add up: one that admits a packet is enough. */
function unionFilter(ids: readonly string[], direction: Direction, near: Endpoint, far: Endpoint): HopFilter {
  const kind = near.map?.traits?.hostFirewall ?? "firewall";
  const firewalls = present(ids.map((id) => near.map?.firewall(id)));
  const views = firewalls.map((firewall) => ({ firewall, view: viewBetween(firewall[direction], near, far) }));
  const missing = ids.filter((id) => !near.map?.firewall(id));
  const policies = views.map(({ view }) => view.policy);
  const certain = PacketSet.union(policies.map(({ admitted }) => admitted));
  const isExact = policies.every(({ admitted, possible }) => admitted === possible);
  const upper = (): PacketSet => (isExact ? certain : PacketSet.union(policies.map(({ possible }) => possible)));
  const bounds = { certain, possible: missing.length > 0 ? PacketSet.ALL : upper() };
  return {
    ...bounds,
    guard: { direction, firewalls },
    rules: (packets) => views.flatMap(({ view }) => view.deciding(packets)),
    describe(packet) {
      const outcome = outcomeAt(bounds, packet);
      const decider =
        views.find(({ view }) => view.policy.admitted.has(packet)) ?? (ids.length === 1 ? views[0] : undefined);
      const name = decider?.firewall.name ?? listOf([...firewalls.map((each) => each.name), ...missing]);
      const why = missing.length > 0 ? `${listOf(missing)} was not read` : "a rule names something that was not read";
      const detail =
        outcome === "unknown" ? why : describeDecision(decider?.view.deciding(toPacketSet(packet))[0], direction);
      return { kind, id: decider?.firewall.id, name, outcome, detail, ...adminAssumption(near) };
    },
  };
}

/** Turns requests into their replies, or the reverse. Any ICMP message counts as a reply to any other. */
function reversePackets(packets: PacketSet): PacketSet {
  const reverse = ({ protocol, source, destination, sourcePort, port }: Box): PacketSet[] => {
    const ends = { source: destination, destination: source };
    return [
      PacketSet.of({ ...ends, protocol: protocol.intersect(WITH_PORTS), sourcePort: port, port: sourcePort }),
      PacketSet.of({ ...ends, protocol: protocol.subtract(WITH_PORTS) }),
    ];
  };
  return PacketSet.union(packets.boxes().flatMap(reverse));
}

const answerable = memoiseWeak((policy: Policy) => reversePackets(policy.admitted));

/** A network ACL is stateless, so the reply must pass too. `inside` is what does not cross the subnet's edge. */
function aclFilter(acl: Firewall, subnet: Subnet, direction: Direction, inside: PacketSet): HopFilter {
  const opposite = direction === "ingress" ? "egress" : "ingress";
  const [request, reply] = [acl[direction].admitted, answerable(acl[opposite])];
  const passing = exactBounds(request.intersect(reply).union(inside));
  const detailOf = (packet: Packet): string => {
    if (inside.has(packet)) return "it stays within the subnet";
    const first = describeDecision(acl[direction].deciding(toPacketSet(packet))[0], direction);
    if (!request.has(packet)) return first;
    const deciders = acl[opposite].deciding(reversePackets(toPacketSet(packet)));
    const answer = deciders.find(({ action }) => (action === "allow") === reply.has(packet));
    return reply.has(packet)
      ? `${first}; the reply passes rule ${answer?.priority}`
      : `the reply is stopped (${describeDecision(answer, opposite)})`;
  };
  const hop = { kind: "network-acl", id: acl.id, name: `${acl.name} on ${subnet.name}` };
  const describe = (packet: Packet): Hop => ({ ...hop, outcome: outcomeAt(passing, packet), detail: detailOf(packet) });
  const deciding = (packets: PacketSet): Rule[] =>
    request.covers(packets) ? acl[opposite].deciding(reversePackets(packets)) : acl[direction].deciding(packets);
  return { ...passing, describe, guard: { direction, firewalls: [acl], requests: request, deciding } };
}

/** One crossing of a subnet's ACL on the way, by the request or by its reply, which may go another way. */
export function aclCrossing(map: NetworkMap, subnet: Subnet, direction: Direction, reply: boolean): HopFilter {
  const acl = map.firewall(subnet.firewalls?.[0] ?? "");
  if (!acl) return fixedHop(unknownHop("network-acl", `of ${subnet.name}`));
  const passing = exactBounds(reply ? answerable(acl[direction]) : acl[direction].admitted);
  const describe = (packet: Packet): Hop => {
    const outcome = outcomeAt(passing, packet);
    const deciders = acl[direction].deciding(reply ? reversePackets(toPacketSet(packet)) : toPacketSet(packet));
    const rule = deciders.find(({ action }) => (action === "allow") === (outcome === "passes"));
    const detail = `${reply ? "for the reply, " : ""}${describeDecision(rule, direction)}`;
    return { kind: "network-acl", id: acl.id, name: `${acl.name} on ${subnet.name}`, outcome, detail };
  };
  return { ...passing, describe, admitted: passing.certain };
}

function subnetAclFilters(direction: Direction, { subnet, map }: Endpoint, far: Endpoint): HopFilter[] {
  if (subnet && subnet.id === far.subnet?.id) return [];
  const acl = map?.firewall(subnet?.firewalls?.[0] ?? "");
  if (!subnet || !acl) return [fixedHop(unknownHop("network-acl", `of ${subnet?.name ?? "its subnet"}`))];
  const inside = far.map ? PacketSet.NONE : PacketSet.of({ [remoteField(direction)]: subnet.ranges });
  return [aclFilter(acl, subnet, direction, inside)];
}

function subnetNsgFilters(direction: Direction, near: Endpoint, far: Endpoint): HopFilter[] {
  const { subnet } = near;
  const ids = subnet?.firewalls;
  if (!ids) return [fixedHop(unknownHop("subnet", subnet?.name ?? `of ${near.name}`))];
  if (ids.length === 0) return [];
  if (!near.interface?.privateEndpoint || subnet.guardsPrivateEndpoints)
    return [unionFilter(ids, direction, near, far)];
  if (subnet.guardsPrivateEndpoints === undefined) return [fixedHop(unknownHop("subnet", subnet.name))];
  const detail = "its NSG does not apply, as network policies for private endpoints are off";
  return [fixedHop({ kind: "subnet", id: subnet.id, name: subnet.name, outcome: "passes", detail })];
}

/** The network ACL or NSG of the subnet of `near`. Inbound, Azure's admin rules come first. */
export function subnetFilters(direction: Direction, near: Endpoint, far: Endpoint): HopFilter[] {
  if (!near.map) return [];
  if (near.map.hasAcls) return subnetAclFilters(direction, near, far);
  const admin = findAdminDecision(direction, near, far);
  const nsgs = subnetNsgFilters(direction, near, far).map((nsg) => behindAdminRules(nsg, admin));
  return admin && direction === "ingress" ? [admin.filter, ...nsgs] : nsgs;
}

/** The groups or NSG of `near`, if it has any. Outbound, Azure's admin rules come first. */
export function ownFilters(direction: Direction, near: Endpoint, far: Endpoint): HopFilter[] {
  const admin = findAdminDecision(direction, near, far);
  const own =
    near.firewalls.length > 0 ? [behindAdminRules(unionFilter(near.firewalls, direction, near, far), admin)] : [];
  return admin && direction === "egress" ? [admin.filter, ...own] : own;
}

export function egressFilters(from: Endpoint, to: Endpoint): HopFilter[] {
  return [...ownFilters("egress", from, to), ...subnetFilters("egress", from, to)];
}

export function ingressFilters(from: Endpoint, to: Endpoint): HopFilter[] {
  return [...subnetFilters("ingress", to, from), ...ownFilters("ingress", to, from)];
}

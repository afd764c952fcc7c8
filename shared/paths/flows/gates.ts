// The firewalls on a flow's way, each with the hosts that it stands in front of.
import type { Direction, Rule } from "../../model/rule.ts";
import { ALL_PORTS, hasPorts, isIcmp } from "../../packets/service.ts";
import { groupBy } from "../../util/collections.ts";
import { type Hosts, type Layer, UNKNOWN_LAYER } from "./hosts.ts";

export const ENDS = ["source", "destination"] as const;
export type End = (typeof ENDS)[number];

export interface Gate extends Layer {
  readonly end: End;
  readonly direction: Direction;
  readonly hosts: readonly Hosts[];
  /** A network ACL acts only at the edge of a subnet. */
  readonly atEdge: boolean;
}

/** Whether it sees the replies, which a network ACL must let through too. */
export function seesReplies({ end, direction }: Gate): boolean {
  return (end === "source") === (direction === "ingress");
}

function gatesAt(end: End, direction: Direction, atEdge: boolean, all: readonly Hosts[]): Gate[] {
  const guarded = all.flatMap((hosts) => {
    const layers: readonly Layer[] = atEdge ? (hosts.acl ? [{ firewalls: [hosts.acl] }] : []) : hosts.layers;
    const counted = layers.filter((layer) => end === "destination" || layer !== UNKNOWN_LAYER);
    return counted.map((layer, depth) => ({ hosts, layer, depth }));
  });
  guarded.sort((a, b) => (direction === "egress" ? a.depth - b.depth : b.depth - a.depth));
  const keyOf = ({ firewalls, incomplete }: Layer): string =>
    JSON.stringify([incomplete, firewalls.map(({ scope, id }) => [scope, id])]);
  return [...groupBy(guarded, ({ layer }) => keyOf(layer)).values()].map((same) => ({
    ...(same[0]?.layer as Layer),
    end,
    direction,
    atEdge,
    hosts: same.map(({ hosts }) => hosts),
  }));
}

/** In the order in which a packet, and then its reply, meets them. */
export function gatesBetween(sources: readonly Hosts[], destinations: readonly Hosts[]): Gate[] {
  return [
    ...gatesAt("source", "egress", false, sources),
    ...gatesAt("source", "egress", true, sources),
    ...gatesAt("destination", "ingress", true, destinations),
    ...gatesAt("destination", "ingress", false, destinations),
    ...gatesAt("destination", "egress", true, destinations),
    ...gatesAt("source", "ingress", true, sources),
  ];
}

/** A rule about replies, as rules about the requests that they answer. */
export function forRequests(rule: Rule): Rule[] {
  const direction = rule.direction === "ingress" ? "egress" : "ingress";
  return rule.services.flatMap(({ protocol, ports }) => {
    // Which type answers an ICMP message is not modelled, so a reply is given the benefit of the doubt.
    if (isIcmp(protocol) && rule.action === "deny" && !ports.equals(ALL_PORTS)) return [];
    const sourcePorts = hasPorts(protocol) ? ports : undefined;
    return { ...rule, direction, sourcePorts, services: [{ protocol, ports: ALL_PORTS }] };
  });
}

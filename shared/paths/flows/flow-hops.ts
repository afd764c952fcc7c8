// The firewalls on a flow's path, each with the hosts that it stands in front of.
import type { Direction, Rule } from "../../model/rule.ts";
import { ALL_PORTS, hasPorts, isIcmp } from "../../packets/service.ts";
import { groupAlike } from "../../util/collections.ts";
import { type FirewallLayer, type Hosts, UNKNOWN_LAYER } from "./hosts.ts";

export const FLOW_ENDS = ["source", "destination"] as const;
export type FlowEnd = (typeof FLOW_ENDS)[number];

export interface FlowHop extends FirewallLayer {
  readonly end: FlowEnd;
  readonly direction: Direction;
  readonly hosts: readonly Hosts[];
  /** A network ACL acts only at the edge of a subnet. */
  readonly atEdge: boolean;
}

/** Whether it sees the replies, which a network ACL must let through too. */
export function seesReplies({ end, direction }: FlowHop): boolean {
  return (end === "source") === (direction === "ingress");
}

function hopsAt(end: FlowEnd, direction: Direction, atEdge: boolean, all: readonly Hosts[]): FlowHop[] {
  const guarded = all.flatMap((hosts) => {
    const layers: readonly FirewallLayer[] = atEdge ? (hosts.acl ? [{ firewalls: [hosts.acl] }] : []) : hosts.layers;
    const counted = layers.filter((layer) => end === "destination" || layer !== UNKNOWN_LAYER);
    return counted.map((layer, depth) => ({ hosts, layer, depth }));
  });
  guarded.sort((a, b) => (direction === "egress" ? a.depth - b.depth : b.depth - a.depth));
  const keyOf = ({ firewalls, incomplete }: FirewallLayer): string =>
    JSON.stringify([incomplete, firewalls.map(({ scope, id }) => [scope, id])]);
  return groupAlike(guarded, ({ layer }) => keyOf(layer)).map((same) => ({
    ...same[0].layer,
    end,
    direction,
    atEdge,
    hosts: same.map(({ hosts }) => hosts),
  }));
}

/** In the order in which a packet, and then its reply, meets them. */
export function hopsBetween(sources: readonly Hosts[], destinations: readonly Hosts[]): FlowHop[] {
  return [
    ...hopsAt("source", "egress", false, sources),
    ...hopsAt("source", "egress", true, sources),
    ...hopsAt("destination", "ingress", true, destinations),
    ...hopsAt("destination", "ingress", false, destinations),
    ...hopsAt("destination", "egress", true, destinations),
    ...hopsAt("source", "ingress", true, sources),
  ];
}

/** A rule about replies, as rules about the requests that they answer. */
export function toRequestRules(rule: Rule): Rule[] {
  const direction = rule.direction === "ingress" ? "egress" : "ingress";
  return rule.services.flatMap(({ protocol, ports }) => {
    // Which type answers an ICMP message is not modelled, so a deny of only some types is taken to let the reply pass.
    if (isIcmp(protocol) && rule.action === "deny" && !ports.equals(ALL_PORTS)) return [];
    const sourcePorts = hasPorts(protocol) ? ports : undefined;
    return { ...rule, direction, sourcePorts, services: [{ protocol, ports: ALL_PORTS }] };
  });
}

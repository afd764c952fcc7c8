// An origin that admits a CDN's addresses is meant to be reached through the CDN alone.
import type { Firewall } from "../../model/firewall.ts";
import { isCustomAllow, type Rule, trafficOf } from "../../model/rule.ts";
import { ANYONE } from "../../packets/named-peers.ts";
import type { PacketSet } from "../../packets/packet-set.ts";
import type { NetworkMap } from "../../paths/network-map.ts";
import { present, unique } from "../../util/collections.ts";

/** The peers from which each edge calls its origins. Only AWS can give a list such a name. */
const EDGES = [
  { name: "CloudFront", peer: /^list:com\.amazonaws\.global\.(ipv6\.)?cloudfront\.origin-facing$/ },
  { name: "Front Door", peer: /^AzureFrontDoor(\.Backend)?$/i },
];

export interface EdgeBypass {
  readonly edge: string;
  /** The open traffic that is for the services which the edge calls. */
  readonly traffic: PacketSet;
}

/** The groups of one balancer or host add up, so the edge's rule may be in another. */
function rulesBeside(firewall: Firewall, map: NetworkMap): Rule[] {
  const ids = map.traits?.groupsAddUp ? unique(map.endsBehind(firewall.id).flatMap(({ firewalls }) => firewalls)) : [];
  const others = present(ids.filter((id) => id !== firewall.id).map((id) => map.firewall(id)));
  return [firewall, ...others].flatMap(({ ingress }) => ingress.rules).filter(isCustomAllow);
}

export function findEdgeBypasses(firewall: Firewall, open: PacketSet, map: NetworkMap): EdgeBypass[] {
  const rules = rulesBeside(firewall, map);
  return EDGES.flatMap(({ name, peer }) =>
    rules
      .filter(({ remote }) => remote.some(({ text }) => peer.test(text)))
      .map((rule) => ({ edge: name, traffic: open.intersect(trafficOf(rule, ANYONE)) })),
  ).filter(({ traffic }) => !traffic.isEmpty());
}

// A NAT instance or an appliance. What it passes is not known, but the address that it sends from may be.

import type { NatGateway } from "../../model/estate.ts";
import { activeAddresses, nextHopKey } from "../../model/gateway.ts";
import { isDefaultRoute } from "../../model/network.ts";
import { cidrs, toAddresses, tryCidr } from "../../packets/address.ts";
import { INTERNET } from "../../packets/named-peers.ts";
import { present } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";
import { describeRoute } from "../routes.ts";
import { type Leg, type Step, unknownAt } from "./next-hop.ts";

/** Behind a balancer there are several. */
function findGateways({ at: { map, subnet }, route }: Leg): NatGateway[] {
  const find = (key: string): NatGateway[] => map.estate.find("applianceExit", key).map(({ item }) => item);
  const address = tryCidr(route.target);
  if (!address) return find(nextHopKey(route.target));
  // Networks reuse addresses, so the next hop is in this network or in a peer.
  const network = map.network(subnet.network);
  if (!network) return [];
  const peering = [...(network.peerings?.values() ?? [])].find(
    (each) => each.connected && each.ranges?.covers(address),
  );
  const home = network.ranges.covers(address) ? network.id : peering?.remoteNetwork;
  return present([home]).flatMap((id) => find(nextHopKey(route.target, id)));
}

export function natInstanceHop(leg: Leg): Step[] | undefined {
  const { route, to, reply } = leg;
  const outside = leg.addresses.intersect(INTERNET);
  if (reply || to.map || to.family === "ipv6" || outside.isEmpty() || !isDefaultRoute(route)) return undefined;
  const gateways = findGateways(leg);
  const [first] = gateways;
  if (!first || gateways.some(({ gap }) => gap)) return undefined;
  const addresses = cidrs(gateways.flatMap(activeAddresses));
  const unfollowed = `${describeRoute(route)}, which is not followed`;
  const step = unknownAt(leg, first, `it sends from ${listOf(toAddresses(addresses))}, but its rules are not read`);
  return [
    { ...step, addresses: outside, onward: { kind: "unknown", addresses } },
    { ...unknownAt(leg, first, unfollowed), addresses: leg.addresses.subtract(outside) },
  ];
}

// The way out to the Internet, which carries no private address.
import { INTERNET } from "../../packets/named-peers.ts";

import { droppedAt, type Leg, type Step, unknownAt } from "./next-hop.ts";

function outward(leg: Leg): Step {
  const { at, from, route } = leg;
  const hop = { kind: "internet-gateway", name: route.target };
  if (at.map.traits?.hasInternetGateways && from.subnet?.network !== at.subnet.network)
    return droppedAt(leg, hop, "it serves only the addresses of its own VPC");
  if (route.inspected && at.subnet.inspection !== "none")
    return unknownAt(leg, hop, "Network Firewall inspects its traffic, and those rules are not read");
  return { filters: [], onward: { kind: "internet" } };
}

function inward(leg: Leg): Step {
  const { map, subnet } = leg.at;
  const unlisted = map.network(subnet.network)?.unlisted;
  if (unlisted && !subnet.routeTable?.ignoresBgp)
    return unknownAt(leg, { kind: "subnet", id: subnet.id, name: subnet.name }, unlisted);
  return droppedAt(leg, { kind: "internet", name: "Internet" }, "it carries nothing to a private address");
}

export function internetGatewayHop(leg: Leg): Step[] {
  // A host of the estate is addressed inside its network here, even where that network has public ranges.
  const outside = leg.to.map ? undefined : leg.addresses.intersect(INTERNET);
  if (!outside) return [inward(leg)];
  return [
    { ...outward(leg), addresses: outside },
    { ...inward(leg), addresses: leg.addresses.subtract(outside) },
  ];
}

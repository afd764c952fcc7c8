// An AWS NAT gateway, public or private. The packet goes on from the gateway's subnet, with the gateway's address.
import type { SourceNat } from "../../model/aws-hubs.ts";
import { IPV4, PUBLIC, toAddresses } from "../../packets/address.ts";
import { listOf } from "../../util/words.ts";
import { type Endpoint, subnetEndpoint } from "../endpoint.ts";
import { aclCrossing } from "../firewall-filters.ts";
import { mapOf } from "../network-map.ts";
import { droppedAt, type Leg, legHop, type Position, type Step, unknownAt } from "./next-hop.ts";

function gatewayEnd({ id, name, addresses }: SourceNat, { map, subnet }: Position): Endpoint {
  const own = [addresses, subnet.ranges.intersect(IPV4)].find((each) => !each.isEmpty()) ?? IPV4;
  return { ...subnetEndpoint(map, subnet, own), kind: "nat-gateway", id, name, key: id };
}

export function natGatewayHop(leg: Leg): Step[] {
  const { at, route, reply } = leg;
  const [held] = at.map.estate.find("sourceNat", route.target);
  const hop = { kind: "nat-gateway", id: route.target, name: held?.item.name ?? route.target };
  if (reply) return [droppedAt(leg, hop, "it passes only the replies to connections that it has translated")];
  if (!held) return [unknownAt(leg, hop, "it was not read")];
  if (leg.to.family === "ipv6") return [unknownAt(leg, hop, "NAT64 is not modelled")];
  const { item: gateway, scope } = held;
  const map = mapOf(scope, at.map.estate);
  const subnet = map.subnet(gateway.subnet);
  const isOutbound = !leg.to.map && PUBLIC.overlaps(leg.addresses);
  const seen = toAddresses(isOutbound && gateway.public ? gateway.public : gateway.addresses);
  const passing = legHop(leg, hop, "passes", `it sends from ${seen.length > 0 ? listOf(seen) : "its own address"}`);
  // A regional gateway lies in no subnet.
  if (!gateway.subnet && isOutbound)
    return [{ filters: [passing], onward: { kind: "internet", addresses: gateway.public } }];
  if (!subnet) return [unknownAt(leg, hop, "its subnet was not read")];
  const acl =
    subnet.id === at.subnet.id
      ? []
      : [false, true].map((back) => aclCrossing(map, subnet, back ? "egress" : "ingress", back));
  const onward = { kind: "subnet", map, subnet } as const;
  return [{ filters: [...acl, passing], onward, source: gatewayEnd(gateway, onward) }];
}

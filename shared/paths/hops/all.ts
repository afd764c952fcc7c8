import type { RouteKind } from "../../model/network.ts";
import { internetGatewayHop } from "./internet-gateway.ts";
import { natGatewayHop } from "./nat-gateway.ts";
import type { NextHop } from "./next-hop.ts";
import { transitGatewayHop } from "./transit-gateway.ts";
import { vpcPeeringHop } from "./vpc-peering.ts";

/** The hops that a kind of route may lead to. The first that knows the target answers; with none, it is unknown. */
export const NEXT_HOPS: Readonly<Record<RouteKind, readonly NextHop[]>> = {
  local: [({ at }) => [{ filters: [], onward: { kind: "network", network: at.subnet.network } }]],
  internet: [internetGatewayHop],
  "egress-only": [internetGatewayHop],
  nat: [natGatewayHop],
  peering: [
    vpcPeeringHop,
    ({ route }) =>
      route.peering && [{ filters: [], onward: { kind: "network", network: route.peering.remoteNetwork } }],
  ],
  transit: [transitGatewayHop],
  appliance: [],
  vpn: [],
  endpoint: [],
  blackhole: [],
};

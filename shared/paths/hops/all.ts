import type { Cloud } from "../../model/cloud.ts";
import type { RouteKind } from "../../model/network.ts";
import { azureFirewallHop } from "./azure-firewall.ts";
import { internetGatewayHop } from "./internet-gateway.ts";
import { learntRoutesHop } from "./learnt-routes.ts";
import { natGatewayHop } from "./nat-gateway.ts";
import { natInstanceHop } from "./nat-instance.ts";
import type { NextHop } from "./next-hop.ts";
import { privateEndpointHop } from "./private-endpoint.ts";
import { transitGatewayHop } from "./transit-gateway.ts";
import { vnetPeeringHop } from "./vnet-peering.ts";
import { vpcPeeringHop } from "./vpc-peering.ts";

const localHop: NextHop = ({ at }) => [{ filters: [], onward: { kind: "network", network: at.subnet.network } }];

/** The hops that a kind of route may lead to. The first that knows the target answers; with none, it is unknown. */
export const NEXT_HOPS: Readonly<Record<RouteKind, Record<Cloud, readonly NextHop[]>>> = {
  local: { aws: [localHop], azure: [localHop] },
  internet: { aws: [internetGatewayHop], azure: [learntRoutesHop, internetGatewayHop] },
  "egress-only": { aws: [internetGatewayHop], azure: [] },
  nat: { aws: [natGatewayHop], azure: [] },
  peering: { aws: [vpcPeeringHop], azure: [vnetPeeringHop] },
  transit: { aws: [transitGatewayHop], azure: [] },
  appliance: { aws: [natInstanceHop], azure: [privateEndpointHop, learntRoutesHop, azureFirewallHop, natInstanceHop] },
  vpn: { aws: [], azure: [] },
  endpoint: { aws: [], azure: [] },
  blackhole: { aws: [], azure: [] },
};

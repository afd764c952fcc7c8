// Virtual networks, their subnets and their routes.
import * as z from "zod";
import {
  type Network,
  prefixLength,
  type RankedRoute,
  type RouteKind,
  type RouteTable,
  type Subnet,
  sortRoutes,
} from "../../model/network.ts";
import { prefixPeer } from "../../model/nsg-rules.ts";
import { cidrs } from "../../packets/address.ts";
import { byId } from "../../util/collections.ts";
import { arm, baseFields, id, idAndName, lastSegment, link, list, parentOf, text } from "./arm.ts";
import type { AzureListings } from "./replies.ts";

const space = arm({ addressPrefixes: list(z.string()) }).optional();

const subnetSchema = arm({
  id,
  name: text,
  addressPrefix: list(z.string()),
  addressPrefixes: list(z.string()),
  networkSecurityGroup: link.optional(),
  routeTable: link.optional(),
  ipConfigurations: list(link),
  applicationGatewayIPConfigurations: list(link),
  ipConfigurationProfiles: list(link),
  serviceAssociationLinks: list(arm({ linkedResourceType: text })),
  resourceNavigationLinks: list(arm({ linkedResourceType: text })),
});

const peeringSchema = arm({
  name: text,
  peeringState: text,
  remoteVirtualNetwork: link.optional(),
  remoteAddressSpace: space,
  remoteVirtualNetworkAddressSpace: space,
  useRemoteGateways: z.boolean().optional(),
});

const networkSchema = arm({
  ...baseFields,
  addressSpace: space,
  subnets: list(subnetSchema),
  virtualNetworkPeerings: list(peeringSchema),
});

const tableSchema = arm({
  ...baseFields,
  routes: list(arm({ addressPrefix: z.string(), nextHopType: z.string(), nextHopIpAddress: text })),
});

type ArmSubnet = z.output<typeof subnetSchema>;
type ArmNetwork = z.output<typeof networkSchema>;

const NEXT_HOPS = new Map<string, RouteKind>([
  ["internet", "internet"],
  ["vnetlocal", "local"],
  ["virtualappliance", "appliance"],
  ["virtualnetworkgateway", "vpn"],
  ["none", "blackhole"],
]);

function route(destination: string, kind: RouteKind, target: string): RankedRoute {
  return { destination, ranges: prefixPeer(destination).endpoints, kind, target, length: prefixLength(destination) };
}

const DEFAULT_ROUTES = ["0.0.0.0/0", "::/0"].map((block) => route(block, "internet", "the Internet"));

function systemRoutes(network: ArmNetwork): RankedRoute[] {
  const peerings = network.virtualNetworkPeerings.filter((each) =>
    /^connected$/i.test(each.peeringState ?? "connected"),
  );
  return [
    ...(network.addressSpace?.addressPrefixes ?? []).map((block) => route(block, "local", "local")),
    ...peerings.flatMap((each): RankedRoute[] => {
      const target = lastSegment(each.remoteVirtualNetwork ?? each.name ?? "a peering");
      const blocks = (each.remoteAddressSpace ?? each.remoteVirtualNetworkAddressSpace)?.addressPrefixes;
      if (!blocks) return [{ destination: target, ranges: undefined, kind: "peering", target, length: 128 }];
      return blocks.map((block) => route(block, "peering", target));
    }),
    ...DEFAULT_ROUTES,
  ];
}

function hasGateway({ subnets, virtualNetworkPeerings }: ArmNetwork): boolean {
  return (
    virtualNetworkPeerings.some((each) => each.useRemoteGateways) ||
    subnets.some((subnet) => lastSegment(subnet.id) === "gatewaysubnet" && subnet.ipConfigurations.length > 0)
  );
}

export interface AzureSubnet extends Subnet {
  /** The IP configurations that the subnet lists. */
  readonly members: readonly string[];
  /** The types of the services that are built into it, which have no interfaces to read. */
  readonly services: readonly string[];
}

export function readNetworks(listings: AzureListings): { networks: Map<string, Network>; subnets: AzureSubnet[] } {
  const tables = byId(
    listings.build("routeTables", tableSchema, (table) => ({
      ...idAndName(table),
      routes: table.routes.map(({ addressPrefix, nextHopType, nextHopIpAddress }) =>
        route(addressPrefix, NEXT_HOPS.get(nextHopType.toLowerCase()) ?? "appliance", nextHopIpAddress ?? nextHopType),
      ),
    })),
  );
  const tableOf = (subnet: ArmSubnet, system: readonly RankedRoute[]): RouteTable | undefined => {
    const own = subnet.routeTable ? tables.get(subnet.routeTable) : { id: "", name: "system routes", routes: [] };
    return own && { ...own, routes: sortRoutes([...own.routes, ...system]) };
  };
  const toSubnet = (subnet: ArmSubnet, system: readonly RankedRoute[]): AzureSubnet => ({
    ...idAndName(subnet),
    network: parentOf(subnet.id),
    ranges: cidrs([...subnet.addressPrefix, ...subnet.addressPrefixes]),
    routeTable: tableOf(subnet, system),
    firewalls: subnet.networkSecurityGroup ? [subnet.networkSecurityGroup] : [],
    members: [...subnet.ipConfigurations, ...subnet.applicationGatewayIPConfigurations],
    services: [
      ...[...subnet.serviceAssociationLinks, ...subnet.resourceNavigationLinks].map(
        (each) => each.linkedResourceType ?? "a service",
      ),
      ...subnet.ipConfigurationProfiles.map(() => "a container group"),
    ],
  });
  const networks = listings.build("networks", networkSchema, (network) => {
    const system = systemRoutes(network);
    return {
      ...idAndName(network),
      ranges: cidrs(network.addressSpace?.addressPrefixes ?? []),
      tags: network.tags,
      region: network.location,
      unlisted: hasGateway(network) ? "a virtual network gateway brings in routes that are not read" : undefined,
      subnets: network.subnets.map((subnet) => toSubnet(subnet, system)),
    };
  });
  const separate = listings.build("subnets", subnetSchema, (subnet) => toSubnet(subnet, DEFAULT_ROUTES));
  return { networks: byId(networks), subnets: [...separate, ...networks.flatMap(({ subnets }) => subnets)] };
}

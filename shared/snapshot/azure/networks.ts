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
import { lastSegment } from "../../model/resource.ts";
import { cidrs } from "../../packets/address.ts";
import { byId } from "../../util/collections.ts";
import { readAdminRules } from "./admin-rules.ts";
import { arm, baseFields, id, idAndName, link, list, parentOf, text } from "./arm.ts";
import { type AzurePeering, peeringSchema, space, toPeering } from "./peerings.ts";
import type { AzureListings } from "./replies.ts";

const subnetSchema = arm({
  id,
  name: text,
  addressPrefix: list(z.string()),
  addressPrefixes: list(z.string()),
  networkSecurityGroup: link.optional(),
  routeTable: link.optional(),
  natGateway: link.optional(),
  ipConfigurations: list(link),
  applicationGatewayIPConfigurations: list(link),
  ipConfigurationProfiles: list(link),
  privateEndpointNetworkPolicies: text,
  delegations: list(arm({ serviceName: text })),
  serviceAssociationLinks: list(arm({ linkedResourceType: text })),
  resourceNavigationLinks: list(arm({ linkedResourceType: text })),
});

const networkSchema = arm({
  ...baseFields,
  addressSpace: space,
  subnets: list(subnetSchema),
  virtualNetworkPeerings: list(peeringSchema),
});

const tableSchema = arm({
  ...baseFields,
  disableBgpRoutePropagation: z.boolean().optional(),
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

const DEFAULT_ROUTES = ["0.0.0.0/0", "::/0"].map((block) => ({
  ...route(block, "internet", "the Internet"),
  implied: true,
}));

/** The routes of each subnet before its table's. */
function systemRoutes(network: ArmNetwork, peerings: readonly AzurePeering[]): (subnet: string) => RankedRoute[] {
  const local = (network.addressSpace?.addressPrefixes ?? []).map((block) => route(block, "local", "local"));
  const peered = peerings
    .filter(({ connected }) => connected)
    .flatMap((peering): RankedRoute[] => {
      const target = lastSegment(peering.remoteNetwork);
      if (peering.blocks) return peering.blocks.map((block) => ({ ...route(block, "peering", target), peering }));
      return [{ destination: target, ranges: undefined, kind: "peering", target, length: 128, peering }];
    });
  return (subnet) => [
    ...local,
    ...peered.filter(({ peering }) => peering?.localSubnets?.includes(subnet) ?? true),
    ...DEFAULT_ROUTES,
  ];
}

const EXEMPT_SUBNETS = /^(azure(bastion|firewall|firewallmanagement)|gateway|routeserver)subnet$/;
const EXEMPT_NETWORKS = /^microsoft\.(sql\/managedinstances|databricks\/workspaces)$/i;

function adminExemption(subnet: ArmSubnet, isExemptNetwork: boolean): Subnet["skipsAdminRules"] {
  if (EXEMPT_SUBNETS.test(lastSegment(subnet.id))) return "always";
  return isExemptNetwork || subnet.applicationGatewayIPConfigurations.length > 0 ? "by-default" : undefined;
}

function hasGateway({ subnets, virtualNetworkPeerings }: ArmNetwork): boolean {
  return (
    virtualNetworkPeerings.some((each) => each.useRemoteGateways) ||
    subnets.some(
      (subnet) => /^(gateway|routeserver)subnet$/.test(lastSegment(subnet.id)) && subnet.ipConfigurations.length > 0,
    )
  );
}

function describeLearntRoutes(network: ArmNetwork, peerings: readonly AzurePeering[]): string | undefined {
  if (peerings.some(({ toVirtualWan }) => toVirtualWan)) return "a Virtual WAN hub brings in routes that are not read";
  return hasGateway(network) ? "a virtual network gateway brings in routes that are not read" : undefined;
}

export interface AzureSubnet extends Subnet {
  /** The IP configurations that the subnet lists. */
  readonly members: readonly string[];
  /** The types of the services that are built into it, which have no interfaces to read. */
  readonly services: readonly string[];
}

/** Every subnet, whether it was saved inside its network or apart. */
export function readSubnets<T>(listings: AzureListings, schema: z.ZodType<T>): T[] {
  const inside = listings.read("networks", arm({ subnets: list(schema) })).flatMap(({ subnets }) => subnets);
  return [...inside, ...listings.read("subnets", schema)];
}

export function readNetworks(listings: AzureListings): { networks: Map<string, Network>; subnets: AzureSubnet[] } {
  const tables = byId(
    listings.build("routeTables", tableSchema, (table) => ({
      ...idAndName(table),
      ignoresBgp: table.disableBgpRoutePropagation,
      routes: table.routes.map(({ addressPrefix, nextHopType, nextHopIpAddress }) =>
        route(addressPrefix, NEXT_HOPS.get(nextHopType.toLowerCase()) ?? "appliance", nextHopIpAddress ?? nextHopType),
      ),
    })),
  );
  const tableOf = (subnet: ArmSubnet, system: readonly RankedRoute[]): RouteTable | undefined => {
    const none = { id: "", name: `of ${idAndName(subnet).name} (system routes)`, routes: [] };
    const own = subnet.routeTable ? tables.get(subnet.routeTable) : none;
    return own && { ...own, routes: sortRoutes([...own.routes, ...system]) };
  };
  const toSubnet = (subnet: ArmSubnet, system: readonly RankedRoute[], isExempt = false): AzureSubnet => ({
    ...idAndName(subnet),
    network: parentOf(subnet.id),
    ranges: cidrs([...subnet.addressPrefix, ...subnet.addressPrefixes]),
    routeTable: tableOf(subnet, system),
    firewalls: subnet.networkSecurityGroup ? [subnet.networkSecurityGroup] : [],
    guardsPrivateEndpoints: /^(networksecuritygroup)?enabled$/i.test(subnet.privateEndpointNetworkPolicies ?? ""),
    routesPrivateEndpoints: /^(routetable)?enabled$/i.test(subnet.privateEndpointNetworkPolicies ?? ""),
    delegations: subnet.delegations.flatMap(({ serviceName }) => serviceName?.toLowerCase() ?? []),
    hasApplicationGateway: subnet.applicationGatewayIPConfigurations.length > 0,
    skipsAdminRules: adminExemption(subnet, isExempt),
    natGateway: subnet.natGateway,
    members: [...subnet.ipConfigurations, ...subnet.applicationGatewayIPConfigurations],
    services: [
      ...[...subnet.serviceAssociationLinks, ...subnet.resourceNavigationLinks].map(
        (each) => each.linkedResourceType ?? "a service",
      ),
      ...subnet.ipConfigurationProfiles.map(() => "a container group"),
    ],
  });
  const adminRulesOf = readAdminRules(listings);
  const networks = listings.build("networks", networkSchema, (network) => {
    const peerings = network.virtualNetworkPeerings.map((each) => toPeering(each, network.id));
    const system = systemRoutes(network, peerings);
    const delegations = network.subnets.flatMap((subnet) => subnet.delegations);
    const isExempt = delegations.some(({ serviceName = "" }) => EXEMPT_NETWORKS.test(serviceName));
    return {
      ...idAndName(network),
      ranges: cidrs(network.addressSpace?.addressPrefixes ?? []),
      tags: network.tags,
      region: network.location,
      unlisted: describeLearntRoutes(network, peerings),
      adminRules: adminRulesOf(network.id),
      peerings: new Map(peerings.map((each) => [each.remoteNetwork, each])),
      subnets: network.subnets.map((subnet) => toSubnet(subnet, system(subnet.id), isExempt)),
    };
  });
  const separate = listings.build("subnets", subnetSchema, (subnet) => toSubnet(subnet, DEFAULT_ROUTES));
  return { networks: byId(networks), subnets: [...separate, ...networks.flatMap(({ subnets }) => subnets)] };
}

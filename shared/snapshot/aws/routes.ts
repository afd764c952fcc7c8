import * as z from "zod";
import type { PrefixList } from "../../model/estate.ts";
import {
  prefixLength,
  type RankedRoute,
  type Route,
  type RouteKind,
  type RouteTable,
  sortRoutes,
} from "../../model/network.ts";
import { cidr } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { byId } from "../../util/collections.ts";
import { type AwsListings, associationState, isAssociated, list, nameOf, tagList, text } from "./replies.ts";

const routeSchema = z.object({
  DestinationCidrBlock: text,
  DestinationIpv6CidrBlock: text,
  DestinationPrefixListId: text,
  State: text,
  Origin: text,
  GatewayId: text,
  NatGatewayId: text,
  EgressOnlyInternetGatewayId: text,
  VpcPeeringConnectionId: text,
  TransitGatewayId: text,
  CoreNetworkArn: text,
  LocalGatewayId: text,
  CarrierGatewayId: text,
  NetworkInterfaceId: text,
  InstanceId: text,
  IgwFirewall: z.unknown().optional(),
});

const tableSchema = z.object({
  RouteTableId: z.string(),
  VpcId: text,
  Tags: tagList,
  Routes: list(routeSchema),
  Associations: list(
    z.object({ Main: z.boolean().nullish(), SubnetId: text, GatewayId: text, AssociationState: associationState }),
  ),
});

type AwsRoute = z.output<typeof routeSchema>;

const TARGETS = [
  ["NatGatewayId", "nat"],
  ["EgressOnlyInternetGatewayId", "egress-only"],
  ["VpcPeeringConnectionId", "peering"],
  ["TransitGatewayId", "transit"],
  ["CoreNetworkArn", "transit"],
  ["LocalGatewayId", "vpn"],
  ["CarrierGatewayId", "vpn"],
  ["NetworkInterfaceId", "appliance"],
  ["InstanceId", "appliance"],
] as const;

const GATEWAYS = new Map<string, RouteKind>([
  ["local", "local"],
  ["igw", "internet"],
  ["eigw", "egress-only"],
  ["nat", "nat"],
  ["vgw", "vpn"],
]);

function nextHop(route: AwsRoute): Pick<Route, "kind" | "target"> {
  const [field, kind] = TARGETS.find(([each]) => route[each]) ?? [];
  if (field && kind) return { kind, target: route[field] ?? "" };
  const target = route.GatewayId ?? "an unknown target";
  // A gateway endpoint is routed to by prefix list; an endpoint that takes a block leads to a firewall appliance.
  const toService = target.startsWith("vpce-") && route.DestinationPrefixListId;
  return { kind: GATEWAYS.get(target.split("-")[0] ?? "") ?? (toService ? "endpoint" : "appliance"), target };
}

function toRoutes(route: AwsRoute, lists: ReadonlyMap<string, PrefixList>): RankedRoute[] {
  const hop = {
    ...nextHop(route),
    ...(Boolean(route.IgwFirewall) && { inspected: true }),
    ...(route.State === "blackhole" && { kind: "blackhole" as const }),
  };
  const block = route.DestinationCidrBlock || route.DestinationIpv6CidrBlock;
  if (block) return [{ ...hop, destination: block, ranges: cidr(block), length: prefixLength(block) }];
  const destination = route.DestinationPrefixListId;
  if (!destination) return [];
  const entries = lists.get(destination)?.entries;
  if (!entries) return [{ ...hop, destination, ranges: undefined, length: 128 }];
  return entries.map((entry) => ({ ...hop, destination, ranges: entry.endpoints, length: prefixLength(entry.text) }));
}

/** Among equal prefixes a block beats a prefix list, and both beat a propagated route. */
function tieRank(route: AwsRoute): number {
  return route.Origin === "EnableVgwRoutePropagation" ? 2 : Number(Boolean(route.DestinationPrefixListId));
}

interface Routing {
  tableOf(subnet: string, network: string): RouteTable | undefined;
  /** The VPCs whose Internet gateway has a table of its own, each with the ranges that it sends to an appliance. */
  readonly steered: ReadonlyMap<string, Ranges>;
}

function steeredRanges({ routes }: RouteTable): Ranges {
  return Ranges.union(routes.flatMap(({ kind, ranges }) => (kind === "appliance" && ranges) || []));
}

export function readRouting(listings: AwsListings, prefixLists: readonly PrefixList[]): Routing {
  const lists = byId(prefixLists);
  const explicit = new Map<string, RouteTable>();
  const main = new Map<string, RouteTable>();
  const steered = new Map<string, Ranges>();
  const tables = listings.build("routeTables", tableSchema, (item) => {
    const routes = item.Routes.sort((a, b) => tieRank(a) - tieRank(b)).flatMap((route) => toRoutes(route, lists));
    const { RouteTableId: id } = item;
    return { ...item, table: { id, name: nameOf(item.Tags, id), routes: sortRoutes(routes) } };
  });
  for (const { Associations, VpcId, table } of tables) {
    for (const { Main, SubnetId, GatewayId, AssociationState } of Associations) {
      if (!isAssociated(AssociationState)) continue;
      if (SubnetId) explicit.set(SubnetId, table);
      else if (Main && VpcId) main.set(VpcId, table);
      else if (GatewayId?.startsWith("igw-") && VpcId) steered.set(VpcId, steeredRanges(table));
    }
  }
  // Only the whole list shows that a subnet has no table of its own.
  const whole = listings.isComplete("routeTables");
  return { tableOf: (subnet, network) => explicit.get(subnet) ?? (whole ? main.get(network) : undefined), steered };
}

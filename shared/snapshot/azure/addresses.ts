import type * as z from "zod";
import type { NatGateway, PublicAddress } from "../../model/estate.ts";
import type { Topology } from "../../model/network.ts";
import { canonicalCidr } from "../../packets/address.ts";
import { byId, present, unique, uniqueBy } from "../../util/collections.ts";
import { withAppliances } from "../nat-instances.ts";
import { findAppliances, withFirewalls } from "./appliances.ts";
import { type ArmResource, arm, baseFields, id, link, list, named, parentOf, text, toResource } from "./arm.ts";
import { readSubnets } from "./networks.ts";
import type { AzureListings } from "./replies.ts";

const publicIpSchema = arm({ ...baseFields, ipAddress: text, publicIPAllocationMethod: text });
const prefixSchema = arm({ ...baseFields, ipPrefix: text });

const gatewaySchema = arm({
  ...baseFields,
  publicIpAddresses: list(link),
  publicIpAddressesV6: list(link),
  publicIpPrefixes: list(link),
  publicIpPrefixesV6: list(link),
  subnets: list(link),
});

const balancerSchema = arm({
  ...baseFields,
  frontendIPConfigurations: list(arm({ id, publicIPAddress: link.optional(), publicIPPrefix: link.optional() })),
  backendAddressPools: list(arm({ id, backendIPConfigurations: list(link) })),
  outboundRules: list(arm({ frontendIPConfigurations: list(link), backendAddressPool: link.optional() })),
});

const subnetSchema = arm({ id, natGateway: link.optional(), ipConfigurations: list(link) });

export function readPublicAddresses(listings: AzureListings, scope: string): PublicAddress[] {
  const addresses = listings.build("publicIps", publicIpSchema, (item) => ({
    ...toResource(item, scope),
    kind: "public-ip" as const,
    cidr: item.ipAddress && canonicalCidr(item.ipAddress),
    ephemeral: item.publicIPAllocationMethod?.toLowerCase() === "dynamic",
  }));
  const prefixes = listings.build("publicPrefixes", prefixSchema, (item) => ({
    ...toResource(item, scope),
    kind: "public-ip-prefix" as const,
    cidr: item.ipPrefix && canonicalCidr(item.ipPrefix),
    ephemeral: false,
  }));
  return uniqueBy([...addresses, ...prefixes], (address) => address.id);
}

interface GatewayContext {
  readonly scope: string;
  readonly addresses: ReadonlyMap<string, PublicAddress>;
  readonly subnets: readonly z.output<typeof subnetSchema>[];
  /** The subnets that hold an interface, or undefined where that was not collected. */
  readonly occupied: ReadonlySet<string> | undefined;
  readonly subnetOf: (ipConfiguration: string) => string | undefined;
}

/** A gateway holds only references; its addresses are those of the public IPs and prefixes behind them. */
function toGateway(
  item: ArmResource,
  links: readonly string[],
  subnets: readonly string[],
  { scope, addresses }: GatewayContext,
): Omit<NatGateway, "kind" | "inUse"> {
  const found = unique(links).map((each) => addresses.get(each));
  const cidrs = present(found.map((address) => address?.cidr));
  const gap = found.includes(undefined) ? "unread" : "unallocated";
  return {
    ...toResource(item, scope, subnets.map(parentOf)),
    active: true,
    addresses: cidrs.map((cidr) => ({ cidr, state: "active" })),
    gap: cidrs.length > 0 && cidrs.length === found.length ? undefined : gap,
    subnets: unique(subnets).map(named),
  };
}

function toNatGateway(item: z.output<typeof gatewaySchema>, context: GatewayContext): NatGateway {
  const { occupied } = context;
  const links = [
    ...item.publicIpAddresses,
    ...item.publicIpAddressesV6,
    ...item.publicIpPrefixes,
    ...item.publicIpPrefixesV6,
  ];
  const attached = context.subnets.filter((subnet) => subnet.natGateway === item.id);
  const subnets = [...item.subnets, ...attached.map((subnet) => subnet.id)];
  return {
    ...toGateway(item, links, subnets, context),
    kind: "nat-gateway",
    inUse: occupied && subnets.some((subnet) => occupied.has(subnet)),
  };
}

function toOutboundGateway(item: z.output<typeof balancerSchema>, context: GatewayContext): NatGateway | undefined {
  if (item.outboundRules.length === 0) return undefined;
  const frontendIds = item.outboundRules.flatMap((rule) => rule.frontendIPConfigurations);
  const poolIds = item.outboundRules.map((rule) => rule.backendAddressPool);
  const frontends = item.frontendIPConfigurations.filter((each) => frontendIds.includes(each.id));
  const pools = item.backendAddressPools.filter((pool) => poolIds.includes(pool.id));
  const subnets = present(pools.flatMap((pool) => pool.backendIPConfigurations).map(context.subnetOf));
  // A subnet's NAT gateway takes precedence over a balancer's outbound rules.
  const overridden = new Set(context.subnets.filter((subnet) => subnet.natGateway).map((subnet) => subnet.id));
  return {
    ...toGateway(item, present(frontends.map((each) => each.publicIPAddress ?? each.publicIPPrefix)), subnets, context),
    kind: "load-balancer",
    inUse: subnets.length > 0 ? subnets.some((subnet) => !overridden.has(subnet)) : undefined,
  };
}

export function readNatGateways(
  listings: AzureListings,
  scope: string,
  topology: Topology,
  addresses: readonly PublicAddress[],
): NatGateway[] {
  const subnets = readSubnets(listings, subnetSchema);
  const interfaces = byId(topology.interfaces);
  const subnetIds = new Map(subnets.flatMap((subnet) => subnet.ipConfigurations.map((member) => [member, subnet.id])));
  const occupied = new Set([...subnetIds.values(), ...present(topology.interfaces.map(({ subnet }) => subnet))]);
  const context: GatewayContext = {
    scope,
    addresses: byId(addresses),
    subnets,
    occupied: listings.isComplete("networks") || listings.isComplete("interfaces") ? occupied : undefined,
    subnetOf: (member) => subnetIds.get(member) ?? interfaces.get(parentOf(member))?.subnet,
  };
  const gateways = [
    ...listings.build("natGateways", gatewaySchema, (item) => toNatGateway(item, context)),
    ...listings.build("balancers", balancerSchema, (item) => toOutboundGateway(item, context)),
  ];
  const own = uniqueBy(present(gateways), (gateway) => gateway.id);
  return withAppliances(withFirewalls(own, topology), findAppliances(topology), scope, topology);
}

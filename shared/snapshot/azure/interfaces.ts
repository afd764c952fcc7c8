import * as z from "zod";
import type { NetworkInterface } from "../../model/network.ts";
import { cidr } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { uniqueBy } from "../../util/collections.ts";
import { arm, baseFields, id, idAndName, link, list, parentOf, text } from "./arm.ts";
import type { PublicIps } from "./public-ips.ts";
import type { AzureListings } from "./replies.ts";

const interfaceSchema = arm({
  ...baseFields,
  networkSecurityGroup: link.optional(),
  virtualMachine: link.optional(),
  privateEndpoint: link.optional(),
  enableIPForwarding: z.boolean().optional(),
  hostedWorkloads: list(z.unknown()),
  ipConfigurations: list(
    arm({
      id: id.optional(),
      privateIPAddress: text,
      privateLinkConnectionProperties: z.object({ groupId: text }).nullish(),
      subnet: link.optional(),
      publicIPAddress: link.optional(),
      applicationSecurityGroups: list(link),
      applicationGatewayBackendAddressPools: list(link),
      loadBalancerBackendAddressPools: list(link),
      loadBalancerInboundNatRules: list(link),
    }),
  ),
});

export interface AzureInterface extends NetworkInterface {
  /** The backend pools and inbound NAT rules (`of`) that each IP configuration (`member`) lists. */
  readonly memberships: readonly { readonly member: string; readonly of: string }[];
}

function toInterface(item: z.output<typeof interfaceSchema>, publicIps: PublicIps): AzureInterface {
  const configurations = item.ipConfigurations.map((each, index) => ({
    ...each,
    id: each.id ?? `${item.id}/ipconfigurations/${index}`,
  }));
  const subnet = configurations[0]?.subnet;
  const inScaleSet = item.id.includes("/virtualmachinescalesets/");
  return {
    ...idAndName(item),
    network: subnet && parentOf(subnet),
    subnet,
    tags: item.tags,
    addresses: configurations.map((each) => ({
      id: each.id,
      ranges: each.privateIPAddress ? cidr(each.privateIPAddress) : Ranges.NONE,
      public: each.publicIPAddress ? publicIps(each.publicIPAddress).public : undefined,
      applicationGroups: each.applicationSecurityGroups.sort(),
    })),
    firewalls: item.networkSecurityGroup ? [item.networkSecurityGroup] : [],
    attached: inScaleSet || Boolean(item.virtualMachine ?? item.privateEndpoint) || item.hostedWorkloads.length > 0,
    machine: item.virtualMachine,
    role: "host",
    privateEndpoint: item.privateEndpoint ? true : undefined,
    // Azure's own services have a group id, such as "blob". A private link service has none.
    mayLeadToBalancer: item.privateEndpoint
      ? !configurations.some((each) => each.privateLinkConnectionProperties?.groupId)
      : undefined,
    forwards: item.enableIPForwarding,
    memberships: configurations.flatMap(({ id: member, ...each }) =>
      [
        ...each.loadBalancerBackendAddressPools,
        ...each.applicationGatewayBackendAddressPools,
        ...each.loadBalancerInboundNatRules,
      ].map((of) => ({ member, of })),
    ),
  };
}

export function readInterfaces(listings: AzureListings, publicIps: PublicIps): AzureInterface[] {
  const interfaces = (["interfaces", "scaleSetInterfaces"] as const).flatMap((kind) =>
    listings.build(kind, interfaceSchema, (item) => toInterface(item, publicIps)),
  );
  return uniqueBy(interfaces, (each) => each.id);
}

// VPC peerings, transit gateways with their attachments, and the endpoints of Network Firewall.
import * as z from "zod";
import type {
  AwsHubs,
  PeeringSide,
  TransitAttachment,
  TransitGateway,
  VpcAttachment,
  VpcPeering,
} from "../../model/aws-hubs.ts";
import { parseScope } from "../../model/cloud.ts";
import type { PrefixList } from "../../model/estate.ts";
import { cidrs } from "../../packets/address.ts";
import { byId, present } from "../../util/collections.ts";
import { readSourceNats } from "./addresses.ts";
import { type AwsListings, isAssociated, list, nameOf, tagList, text } from "./replies.ts";
import { readTransitTables } from "./transit-routes.ts";

const sideSchema = z.object({
  VpcId: text,
  Region: text,
  CidrBlock: text,
  CidrBlockSet: list(z.object({ CidrBlock: text })),
  Ipv6CidrBlockSet: list(z.object({ Ipv6CidrBlock: text })),
});

const peeringSchema = z.object({
  VpcPeeringConnectionId: z.string(),
  Status: z.object({ Code: text }).nullish(),
  Tags: tagList,
  AccepterVpcInfo: sideSchema.nullish(),
  RequesterVpcInfo: sideSchema.nullish(),
});

const options = z.object({ SecurityGroupReferencingSupport: text, ApplianceModeSupport: text }).nullish();

const gatewaySchema = z.object({
  TransitGatewayId: z.string(),
  Tags: tagList,
  Options: options,
});

const attachmentFields = {
  TransitGatewayAttachmentId: z.string(),
  TransitGatewayId: z.string(),
  State: text,
  NatGatewaySupport: text,
};

const attachmentSchema = z.object({
  ...attachmentFields,
  TransitGatewayOwnerId: text,
  ResourceType: z.string(),
  ResourceId: text,
  Association: z.object({ State: text, TransitGatewayRouteTableId: text, TransitGatewayPolicyTableId: text }).nullish(),
});

const vpcAttachmentSchema = z.object({
  ...attachmentFields,
  VpcId: z.string(),
  SubnetIds: list(z.string()),
  Tags: tagList,
  Options: options,
});

const firewallSchema = z.object({
  Firewall: z.object({ FirewallName: z.string() }),
  FirewallStatus: z.object({
    SyncStates: z.record(z.string(), z.object({ Attachment: z.object({ EndpointId: text }).nullish() })).nullish(),
  }),
});

/** True for `enable`, `enabled`, `enabling` and `disabling`. */
function isOn(option: string | null | undefined): boolean {
  return /^(enabl|disabling)/.test(option ?? "");
}

/** An attachment that is gone stays listed for a while, perhaps beside its successor. */
function isGone(state: string | null | undefined): boolean {
  return /^(delet|fail|reject)/.test(state ?? "");
}

function toSide(side: z.output<typeof sideSchema> | null | undefined): PeeringSide | undefined {
  if (!side?.VpcId) return undefined;
  const blocks = [side, ...side.CidrBlockSet].map(({ CidrBlock }) => CidrBlock);
  const ranges = cidrs(
    [...blocks, ...side.Ipv6CidrBlockSet.map((each) => each.Ipv6CidrBlock)].flatMap((block) => block || []),
  );
  return { network: side.VpcId, region: side.Region ?? undefined, ranges: ranges.isEmpty() ? undefined : ranges };
}

function toPeering(item: z.output<typeof peeringSchema>): VpcPeering {
  const id = item.VpcPeeringConnectionId;
  const sides = present([item.RequesterVpcInfo, item.AccepterVpcInfo].map(toSide));
  return { id, name: nameOf(item.Tags, id), state: item.Status?.Code ?? "active", sides };
}

function toGateway({ TransitGatewayId: id, Tags, Options }: z.output<typeof gatewaySchema>): TransitGateway {
  return {
    id,
    name: nameOf(Tags, id),
    groupReferences: isOn(Options?.SecurityGroupReferencingSupport),
  };
}

function toAttachment(item: z.output<typeof attachmentSchema>, account: string | undefined): TransitAttachment {
  const association = isAssociated(item.Association) ? item.Association : undefined;
  return {
    gateway: item.TransitGatewayId,
    gatewayOwner: item.TransitGatewayOwnerId ?? undefined,
    seenByOwner: item.TransitGatewayOwnerId === account,
    kind: item.ResourceType,
    resource: item.ResourceId ?? item.TransitGatewayAttachmentId,
    available: /^(available|modifying)$/.test(item.State ?? "available"),
    table: association?.TransitGatewayRouteTableId ?? undefined,
    translates: isOn(item.NatGatewaySupport),
    byPolicy: Boolean(association?.TransitGatewayPolicyTableId),
  };
}

function toVpcAttachment(item: z.output<typeof vpcAttachmentSchema>): VpcAttachment {
  const id = item.TransitGatewayAttachmentId;
  return {
    id,
    name: nameOf(item.Tags, id),
    gateway: item.TransitGatewayId,
    network: item.VpcId,
    subnets: item.SubnetIds,
    groupReferences: isOn(item.Options?.SecurityGroupReferencingSupport ?? "enable"),
    translates: isOn(item.NatGatewaySupport),
    applianceMode: isOn(item.Options?.ApplianceModeSupport),
  };
}

function readFirewallEndpoints(listings: AwsListings): Map<string, string> {
  return new Map(
    listings
      .read("networkFirewalls", firewallSchema)
      .flatMap(({ Firewall, FirewallStatus }) =>
        Object.values(FirewallStatus.SyncStates ?? {}).flatMap(({ Attachment }) =>
          Attachment?.EndpointId ? [[Attachment.EndpointId, Firewall.FirewallName] as const] : [],
        ),
      ),
  );
}

export function readHubs(listings: AwsListings, scope: string, prefixLists: readonly PrefixList[]): AwsHubs {
  const { account } = parseScope(scope);
  const attachments = listings.read("transitAttachments", attachmentSchema).filter(({ State }) => !isGone(State));
  const vpcAttachments = listings.read("vpcAttachments", vpcAttachmentSchema).filter(({ State }) => !isGone(State));
  return {
    peerings: listings.build("vpcPeerings", peeringSchema, toPeering),
    transitGateways: byId(listings.build("transitGateways", gatewaySchema, toGateway)),
    attachments: attachments.map((item) => toAttachment(item, account)),
    vpcAttachments: vpcAttachments.map(toVpcAttachment),
    transitTables: readTransitTables(listings, prefixLists),
    nats: readSourceNats(listings),
    firewallEndpoints: readFirewallEndpoints(listings),
  };
}

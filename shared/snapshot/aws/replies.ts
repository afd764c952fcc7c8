import * as z from "zod";
import { type Document, itemsOf, subdocument } from "../../input/document.ts";
import { parseScope, UNKNOWN } from "../../model/cloud.ts";
import { type Named, NO_TAGS, type Tags } from "../../model/resource.ts";
import { AWS_LISTS, type ServiceKind } from "../../model/service-lists/all.ts";
import type { ReplyShape } from "../../model/service-lists/row.ts";
import { isRecord } from "../../util/collections.ts";
import type { Listings, ReplyBatch } from "../listings.ts";

// A kind with no `under` is a whole reply about one resource, whose id is in the first of its `fields`.
// Order matters where one item has the fields of two kinds.
const SHAPES = {
  securityGroups: { under: ["SecurityGroups"], fields: ["GroupId", "IpPermissions"] },
  securityGroupRules: { under: ["SecurityGroupRules"], fields: ["GroupId", "IsEgress"] },
  prefixListEntries: { fields: ["PrefixListId", "Entries"] },
  prefixLists: { under: ["PrefixLists"], fields: ["PrefixListId", "PrefixListName"] },
  transitRoutes: { fields: ["TransitGatewayRouteTableId", "Routes"] },
  // Batfish saves only these.
  staticTransitRoutes: { under: ["TransitGatewayStaticRoutes"], fields: ["TransitGatewayRouteTableId", "Routes"] },
  transitTables: { under: ["TransitGatewayRouteTables"], fields: ["TransitGatewayRouteTableId", "TransitGatewayId"] },
  transitAttachments: { under: ["TransitGatewayAttachments"], fields: ["TransitGatewayAttachmentId", "ResourceType"] },
  vpcAttachments: { under: ["TransitGatewayVpcAttachments"], fields: ["TransitGatewayAttachmentId", "VpcId"] },
  // Recognised but not needed: the attachments above name the peer gateway too.
  transitPeerings: { under: ["TransitGatewayPeeringAttachments"], fields: ["RequesterTgwInfo", "AccepterTgwInfo"] },
  transitGateways: { under: ["TransitGateways"], fields: ["TransitGatewayId", "Options"] },
  vpcPeerings: { under: ["VpcPeeringConnections"], fields: ["VpcPeeringConnectionId", "AccepterVpcInfo"] },
  networkFirewalls: { fields: ["Firewall", "FirewallStatus"] },
  natGateways: { under: ["NatGateways"], fields: ["NatGatewayId", "NatGatewayAddresses"] },
  addresses: { under: ["Addresses"], fields: ["PublicIp", "Domain"] },
  interfaces: { under: ["NetworkInterfaces"], fields: ["NetworkInterfaceId", "Groups"] },
  routeTables: { under: ["RouteTables"], fields: ["RouteTableId", "Routes"] },
  acls: { under: ["NetworkAcls"], fields: ["NetworkAclId", "Entries"] },
  internetGateways: { under: ["InternetGateways"], fields: ["InternetGatewayId", "Attachments"] },
  subnets: { under: ["Subnets"], fields: ["SubnetId", "VpcId", "AvailabilityZone"] },
  vpcs: { under: ["Vpcs"], fields: ["VpcId", "CidrBlock"] },
  blockOptions: { under: ["VpcBlockPublicAccessOptions"], fields: ["InternetGatewayBlockMode"] },
  blockExclusions: { under: ["VpcBlockPublicAccessExclusions"], fields: ["InternetGatewayExclusionMode"] },
  listenerRules: { fields: ["ListenerArn", "Rules"] },
  // As `describe-rules` prints them: only each rule's own ARN names its listener.
  rules: { under: ["Rules"], fields: ["RuleArn", "Actions"] },
  listeners: { under: ["Listeners"], fields: ["ListenerArn", "LoadBalancerArn"] },
  // The balancers whose listeners were asked for, which tells one that has none from one that was not read.
  listenerOwners: { fields: ["LoadBalancerArn", "Listeners"] },
  balancerAttributes: { fields: ["LoadBalancerArn", "Attributes"] },
  targetHealth: { fields: ["TargetGroupArn", "TargetHealthDescriptions"] },
  targetGroupAttributes: { fields: ["TargetGroupArn", "Attributes"] },
  targetGroups: { under: ["TargetGroups"], fields: ["TargetGroupArn", "TargetGroupName"] },
  balancers: { under: ["LoadBalancers"], fields: ["LoadBalancerArn", "LoadBalancerName"] },
  classicBalancers: { under: ["LoadBalancerDescriptions"], fields: ["LoadBalancerName", "ListenerDescriptions"] },
  balancerTags: { under: ["TagDescriptions"], fields: ["ResourceArn", "Tags"] },
  clusters: { under: ["clusters", "cluster"], fields: ["name", "resourcesVpcConfig"] },
} satisfies Record<string, ReplyShape>;

export type AwsKind = keyof typeof SHAPES | `${ServiceKind}/${string}`;
export type AwsListings = Listings<AwsKind>;

/** Gives the `networks` of a resource in a VPC. */
export type NetworkOf = (vpc: string | null | undefined) => Named[];

const NETWORK_SHAPES = Object.entries(SHAPES) as [AwsKind, ReplyShape][];
const SERVICE_SHAPES = AWS_LISTS.flatMap(({ kind, replies }) =>
  Object.entries(replies).map(([name, shape]): [AwsKind, ReplyShape] => [`${kind}/${name}`, shape]),
);
const KINDS = [...NETWORK_SHAPES, ...SERVICE_SHAPES];

const PAGE_TOKENS = ["NextToken", "NextMarker", "nextToken", "position", "ContinuationToken"];

// Batfish gathers the replies about each balancer or target group under these keys.
const BATFISH_KEYS = new Map<string, AwsKind>([
  ["LoadBalancerListeners", "listenerOwners"],
  ["LoadBalancerTargetHealth", "targetHealth"],
  ["LoadBalancerAttributes", "balancerAttributes"],
]);

function kindOfItem(item: unknown): AwsKind | undefined {
  return isRecord(item) ? KINDS.find(([, shape]) => !shape.isSummary && fits(shape, item))?.[0] : undefined;
}

function fits({ fields }: ReplyShape, item: unknown): boolean {
  return isRecord(item) && fields.every((field) => field in item);
}

/** Other services print lists under the same keys as those with allowlists do, and kubectl prints `items`. */
function findServiceLists(document: Document, reply: Record<string, unknown>): ReplyBatch<AwsKind>[] {
  if ("apiVersion" in reply) return [];
  const isCut = PAGE_TOKENS.some((token) => reply[token]);
  return SERVICE_SHAPES.flatMap(([kind, shape]) =>
    (shape.under ?? []).flatMap((key): ReplyBatch<AwsKind>[] => {
      const list = reply[key];
      const values = [list].flat();
      if (values.length > 0 && !values.some((item) => fits(shape, item))) return [];
      const isSome = !Array.isArray(list) || (isCut && shape.isSummary);
      return [
        {
          kind,
          items: itemsOf(subdocument(document, [key], list)),
          extent: isSome ? "some" : isCut ? "page" : "whole",
        },
      ];
    }),
  );
}

function findLists(document: Document, reply: Record<string, unknown>): ReplyBatch<AwsKind>[] {
  const extent = PAGE_TOKENS.some((token) => reply[token]) ? "page" : "whole";
  return NETWORK_SHAPES.flatMap(([kind, { under = [] }]) =>
    under.flatMap((key): ReplyBatch<AwsKind>[] => {
      const list = reply[key];
      // `eks list-clusters` prints only names.
      if (list === undefined || (kind === "clusters" && Array.isArray(list) && typeof list[0] === "string")) return [];
      // Many other services print a list of `Rules`.
      if (kind === "rules" && !(Array.isArray(list) && kindOfItem(list[0]) === kind)) return [];
      const items = itemsOf(subdocument(document, [key], list));
      return [{ kind, items, extent: key === "cluster" ? "some" : extent }];
    }),
  );
}

/** Recognises an AWS reply by its content. Anything else gives no batch. */
export function awsBatches(document: Document, depth = 0): ReplyBatch<AwsKind>[] {
  const { value } = document;
  if (Array.isArray(value)) {
    const kind = kindOfItem(value[0]);
    if (kind && kind !== "listenerOwners") return [{ kind, items: itemsOf(document), extent: "whole" }];
    // Several replies in one array, as `jq --slurp` makes.
    return depth < 2 ? itemsOf(document).flatMap((reply) => awsBatches(reply, depth + 1)) : [];
  }
  if (!isRecord(value)) return [];
  for (const [key, kind] of BATFISH_KEYS) {
    if (!(key in value) || depth >= 2) continue;
    return [{ kind, items: [], extent: "some" }, ...awsBatches(subdocument(document, [key], value[key]), depth + 1)];
  }
  // A single resource comes first: a Classic balancer has `SecurityGroups` and `Subnets` of its own.
  const kind = kindOfItem(value);
  if (!kind) return [...findLists(document, value), ...findServiceLists(document, value)];
  const single: ReplyBatch<AwsKind> = { kind, items: [document], extent: value.NextToken ? "page" : "some" };
  return kind === "listenerOwners" ? [single, ...findLists(document, value)] : [single];
}

/** A list that AWS leaves out, or prints as null, when it is empty. */
export function list<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

export const text: z.ZodOptional<z.ZodNullable<z.ZodString>> = z.string().nullish();

/** The state of a route table's or a block's association. */
export const associationState = z.object({ State: text }).nullish();

/** True for `associated` and `associating`, and where no state is given. */
export function isAssociated(state: z.output<typeof associationState>): boolean {
  return (state?.State ?? "associated").startsWith("associat");
}

export const tagList: z.ZodType<Tags> = z
  .array(z.object({ Key: z.string(), Value: text }))
  .nullish()
  .transform((tags) => (tags?.length ? new Map(tags.map(({ Key, Value }) => [Key, Value ?? ""])) : NO_TAGS));

/** The `Name` tag, which is all the name that most AWS resources have. */
export function nameOf(tags: Tags, id: string): string {
  return tags.get("Name") || id;
}

/** The scope of a resource's owner, if that is another account than the one in which it was read. */
export function foreignScope(owner: string | null | undefined, scope: string): string | undefined {
  const { account, region } = parseScope(scope);
  const isOther = owner && owner !== account && account !== UNKNOWN && /^\d{12}$/.test(owner);
  return isOther ? `aws:${owner}:${region}` : undefined;
}

import * as EC2 from "@aws-sdk/client-ec2";
import { unique } from "../../shared/util/collections.ts";
import type { ScopeReader } from "../scope-reader.ts";
import { listAll, saveAll } from "./clients.ts";
import { isGone } from "./errors.ts";
import { readHubs } from "./hubs.ts";

/** The largest pages that EC2 allows: most calls take the first, route tables and prefix lists the second. */
const LARGE = { MaxResults: 1000 };
const SMALL = { MaxResults: 100 };
/** An account can hide the interfaces that services manage, and their groups would then look unused. */
const WITH_HIDDEN = { IncludeManagedResources: true };

export async function readEc2(reader: ScopeReader, ec2: EC2.EC2Client, account: string): Promise<void> {
  const [groups, lists, tables, vpcs, subnets] = await Promise.all([
    saveAll(reader, "security-groups", "ec2:DescribeSecurityGroups", "SecurityGroups", (NextToken, options) =>
      ec2.send(new EC2.DescribeSecurityGroupsCommand({ ...LARGE, NextToken }), options),
    ),
    saveAll(reader, "prefix-lists", "ec2:DescribeManagedPrefixLists", "PrefixLists", (NextToken, options) =>
      ec2.send(new EC2.DescribeManagedPrefixListsCommand({ ...SMALL, NextToken }), options),
    ),
    saveAll(reader, "route-tables", "ec2:DescribeRouteTables", "RouteTables", (NextToken, options) =>
      ec2.send(new EC2.DescribeRouteTablesCommand({ ...SMALL, NextToken }), options),
    ),
    saveAll(reader, "vpcs", "ec2:DescribeVpcs", "Vpcs", (NextToken, options) =>
      ec2.send(new EC2.DescribeVpcsCommand({ ...LARGE, NextToken }), options),
    ),
    saveAll(reader, "subnets", "ec2:DescribeSubnets", "Subnets", (NextToken, options) =>
      ec2.send(new EC2.DescribeSubnetsCommand({ ...LARGE, NextToken }), options),
    ),
    saveAll(reader, "network-interfaces", "ec2:DescribeNetworkInterfaces", "NetworkInterfaces", (NextToken, options) =>
      ec2.send(new EC2.DescribeNetworkInterfacesCommand({ ...LARGE, ...WITH_HIDDEN, NextToken }), options),
    ),
    saveAll(reader, "network-acls", "ec2:DescribeNetworkAcls", "NetworkAcls", (NextToken, options) =>
      ec2.send(new EC2.DescribeNetworkAclsCommand({ ...LARGE, NextToken }), options),
    ),
    saveAll(reader, "internet-gateways", "ec2:DescribeInternetGateways", "InternetGateways", (NextToken, options) =>
      ec2.send(new EC2.DescribeInternetGatewaysCommand({ ...LARGE, NextToken }), options),
    ),
    saveAll(reader, "nat-gateways", "ec2:DescribeNatGateways", "NatGateways", (NextToken, options) =>
      ec2.send(new EC2.DescribeNatGatewaysCommand({ ...LARGE, NextToken }), options),
    ),
    saveAll(reader, "addresses", "ec2:DescribeAddresses", "Addresses", (_, options) =>
      ec2.send(new EC2.DescribeAddressesCommand(), options),
    ),
  ]);
  const routes = tables.flatMap(({ Routes = [] }) => Routes);
  const [transitRoutes] = await Promise.all([
    readHubs(reader, ec2, account, routes),
    [...vpcs, ...subnets].some(blocksPublicAccess) ? readBlockPublicAccess(reader, ec2) : undefined,
  ]);
  const inRoutes = [
    ...routes.flatMap((route) => route.DestinationPrefixListId ?? []),
    ...transitRoutes.flatMap((route) => route.PrefixListId ?? []),
  ];
  await Promise.all(listsToRead(lists, groups, inRoutes).map((id) => readEntries(reader, ec2, id)));
}

/** Every customer-managed prefix list, and the AWS-managed ones that a rule or a route uses. */
function listsToRead(lists: EC2.ManagedPrefixList[], groups: EC2.SecurityGroup[], inRoutes: string[]): string[] {
  const owned = lists.filter(({ OwnerId }) => OwnerId?.toUpperCase() !== "AWS");
  const inRules = groups
    .flatMap(({ IpPermissions = [], IpPermissionsEgress = [] }) => [...IpPermissions, ...IpPermissionsEgress])
    .flatMap(({ PrefixListIds = [] }) => PrefixListIds);
  return unique([...[...owned, ...inRules].flatMap((list) => list.PrefixListId ?? []), ...inRoutes]);
}

async function readEntries(reader: ScopeReader, ec2: EC2.EC2Client, PrefixListId: string): Promise<void> {
  const call = { permission: "ec2:GetManagedPrefixListEntries", item: PrefixListId, absent: isGone };
  const Entries = await listAll(reader, call, "Entries", (NextToken, options) =>
    ec2.send(new EC2.GetManagedPrefixListEntriesCommand({ ...SMALL, PrefixListId, NextToken }), options),
  );
  if (Entries) reader.save(`prefix-list-entries.${PrefixListId.replace(/[^\w-]/g, "-")}`, { PrefixListId, Entries });
}

function blocksPublicAccess({ BlockPublicAccessStates }: EC2.Vpc | EC2.Subnet): boolean {
  return (BlockPublicAccessStates?.InternetGatewayBlockMode ?? "off") !== "off";
}

async function readBlockPublicAccess(reader: ScopeReader, ec2: EC2.EC2Client): Promise<void> {
  const key = "VpcBlockPublicAccessExclusions";
  const [settings] = await Promise.all([
    reader.get({ permission: "ec2:DescribeVpcBlockPublicAccessOptions" }, (abortSignal) =>
      ec2.send(new EC2.DescribeVpcBlockPublicAccessOptionsCommand(), { abortSignal }),
    ),
    saveAll(reader, "block-public-access-exclusions", `ec2:Describe${key}`, key, (NextToken, options) =>
      ec2.send(new EC2.DescribeVpcBlockPublicAccessExclusionsCommand({ ...LARGE, NextToken }), options),
    ),
  ]);
  const VpcBlockPublicAccessOptions = settings?.VpcBlockPublicAccessOptions;
  if (VpcBlockPublicAccessOptions) reader.save("block-public-access-options", { VpcBlockPublicAccessOptions });
}

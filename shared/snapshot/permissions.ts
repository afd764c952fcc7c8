// The permissions that a scan needs, by the release that added them.
import type { Cloud } from "../model/cloud.ts";
import { SERVICE_LISTS, type ServiceKind } from "../model/service-lists/all.ts";
import { unique } from "../util/collections.ts";

/** STS GetCallerIdentity needs no permission, so it is not here. */
const FIRST_AWS_ACTIONS: readonly string[] = [
  "ec2:DescribeAddresses",
  "ec2:DescribeInternetGateways",
  "ec2:DescribeManagedPrefixLists",
  "ec2:DescribeNatGateways",
  "ec2:DescribeNetworkAcls",
  "ec2:DescribeNetworkInterfaces",
  "ec2:DescribeRegions",
  "ec2:DescribeRouteTables",
  "ec2:DescribeSecurityGroups",
  "ec2:DescribeSubnets",
  "ec2:DescribeVpcBlockPublicAccessExclusions",
  "ec2:DescribeVpcBlockPublicAccessOptions",
  "ec2:DescribeVpcs",
  "ec2:GetManagedPrefixListEntries",
  "eks:DescribeCluster",
  "eks:ListClusters",
  "elasticloadbalancing:DescribeListeners",
  "elasticloadbalancing:DescribeLoadBalancers",
  "elasticloadbalancing:DescribeRules",
  "elasticloadbalancing:DescribeTags",
  "elasticloadbalancing:DescribeTargetGroupAttributes",
  "elasticloadbalancing:DescribeTargetGroups",
  "elasticloadbalancing:DescribeTargetHealth",
];

/** What the scanning identity also needs to list an organisation's accounts. */
export const AWS_ORGANIZATION_ACTIONS: readonly string[] = [
  "organizations:ListAccounts",
  "organizations:ListAccountsForParent",
  "organizations:ListOrganizationalUnitsForParent",
];

/** Only routes by unit may need this, and no scope fails without it. */
export const AWS_ROOT_ACTION = "organizations:ListRoots";

const FIRST_AZURE_ACTIONS: readonly string[] = [
  "Microsoft.Compute/virtualMachineScaleSets/networkInterfaces/read",
  "Microsoft.Compute/virtualMachineScaleSets/publicIPAddresses/read",
  "Microsoft.ContainerService/managedClusters/read",
  "Microsoft.Network/applicationSecurityGroups/read",
  "Microsoft.Network/loadBalancers/read",
  "Microsoft.Network/natGateways/read",
  "Microsoft.Network/networkInterfaces/read",
  "Microsoft.Network/networkSecurityGroups/read",
  "Microsoft.Network/publicIPAddresses/read",
  "Microsoft.Network/publicIPPrefixes/read",
  "Microsoft.Network/routeTables/read",
  "Microsoft.Network/virtualNetworks/read",
  "Microsoft.Resources/subscriptions/read",
];

export const ADMIN_RULES_ACTION =
  "Microsoft.Network/virtualNetworks/listNetworkManagerEffectiveSecurityAdminRules/read";

export const JIT_ACTION = "Microsoft.Security/locations/jitNetworkAccessPolicies/read";

interface Addition {
  readonly release: string;
  /** The kinds of hop that are known only through these actions. */
  readonly hops?: RegExp;
  readonly actions: readonly string[];
}

/** Every role has the actions of this release. A role made for it lacks the others, and must keep working. */
const FIRST_RELEASE = "0.1.0";

const NETWORK_ADDITIONS: readonly Addition[] = [
  { release: FIRST_RELEASE, actions: [...FIRST_AWS_ACTIONS, ...FIRST_AZURE_ACTIONS] },
  { release: "0.2.0", hops: /^vpc-peering/, actions: ["ec2:DescribeVpcPeeringConnections"] },
  {
    release: "0.2.0",
    hops: /^transit-gateway/,
    actions: [
      "ec2:DescribeTransitGatewayAttachments",
      "ec2:DescribeTransitGatewayRouteTables",
      "ec2:DescribeTransitGatewayVpcAttachments",
      "ec2:DescribeTransitGateways",
      "ec2:SearchTransitGatewayRoutes",
    ],
  },
  {
    release: "0.2.0",
    hops: /^azure-firewall/,
    actions: [
      "Microsoft.Network/azureFirewalls/read",
      "Microsoft.Network/firewallPolicies/read",
      "Microsoft.Network/firewallPolicies/ruleCollectionGroups/read",
      "Microsoft.Network/ipGroups/read",
    ],
  },
  { release: "0.2.0", hops: /^application-gateway/, actions: ["Microsoft.Network/applicationGateways/read"] },
  { release: "0.2.0", hops: /admin-rule/, actions: [ADMIN_RULES_ACTION] },
  { release: "0.2.0", actions: [JIT_ACTION] },
];

const ADDITIONS: readonly Addition[] = [
  ...NETWORK_ADDITIONS,
  { release: "0.2.0", actions: SERVICE_LISTS.flatMap(({ permissions }) => Object.keys(permissions)) },
];

/** The actions of both clouds that are needed whichever kinds of list are read. */
export const NETWORK_ACTIONS: readonly string[] = NETWORK_ADDITIONS.flatMap(({ actions }) => actions).sort();

/** The later actions through which some hop of a path is known. */
export const PATH_ACTIONS: readonly string[] = NETWORK_ADDITIONS.flatMap(({ hops, actions }) => (hops ? actions : []));

/** The actions that a scan of one cloud needs, with these kinds switched off. */
export function readActions(cloud: Cloud, excludedKinds: readonly ServiceKind[] = []): string[] {
  const rows = SERVICE_LISTS.filter(({ kind }) => !excludedKinds.includes(kind));
  const actions = unique([...NETWORK_ACTIONS, ...rows.flatMap(({ permissions }) => Object.keys(permissions))]);
  return actions.filter((action) => action.includes(":") === (cloud === "aws")).sort();
}

/** Every role action that the Azure collector calls. */
export const AZURE_READ_ACTIONS: readonly string[] = readActions("azure");

/** The release that added a permission, unless that was the first. */
export function laterReleaseOf(permission: string): string | undefined {
  return ADDITIONS.find(({ release, actions }) => release !== FIRST_RELEASE && actions.includes(permission))?.release;
}

/** The later permissions through which hops of these kinds are known. */
export function permissionsBehind(hopKinds: readonly string[]): string[] {
  return ADDITIONS.filter(({ hops }) => hopKinds.some((kind) => hops?.test(kind))).flatMap(({ actions }) => actions);
}

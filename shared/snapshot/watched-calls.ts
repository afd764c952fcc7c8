// The API calls that can change a finding, and the part of a scope that each touches. A trailing `*` matches any ending.
import { SERVICE_LISTS } from "../model/service-lists/all.ts";
import { childType, type ServiceList } from "../model/service-lists/row.ts";
import { unique } from "../util/collections.ts";
import { SCOPE_PARTS, type ScopePart } from "./parts.ts";
import { NETWORK_ACTIONS } from "./permissions.ts";

/** Autoscaling's calls (RunInstances, RegisterTargets) never stop, so they are left to the schedule. */
export const NETWORK_CALLS = [
  ["AuthorizeSecurityGroup*", "RevokeSecurityGroup*", "ModifySecurityGroupRules"],
  ["UpdateSecurityGroupRule*", "CreateSecurityGroup", "DeleteSecurityGroup"],
  ["CreateManagedPrefixList", "ModifyManagedPrefixList", "RestoreManagedPrefixListVersion", "DeleteManagedPrefixList"],
  ["CreateNatGateway", "DeleteNatGateway", "AssociateNatGatewayAddress", "DisassociateNatGatewayAddress"],
  ["AllocateAddress", "AssociateAddress", "DisassociateAddress", "ReleaseAddress", "AcceptAddressTransfer"],
  ["CreateRoute", "ReplaceRoute*", "DeleteRoute", "AssociateRouteTable", "DisassociateRouteTable"],
  ["AttachInternetGateway", "DetachInternetGateway", "AssociateVpcCidrBlock"],
  ["CreateVpcBlockPublicAccess*", "ModifyVpcBlockPublicAccess*", "DeleteVpcBlockPublicAccess*"],
  ["CreateNetworkAclEntry", "ReplaceNetworkAcl*", "DeleteNetworkAclEntry"],
  ["ModifyInstanceAttribute"],
  ["CreateLoadBalancer*", "DeleteLoadBalancer*", "ModifyLoadBalancerAttributes"],
  ["SetSecurityGroups", "ApplySecurityGroupsToLoadBalancer", "SetSubnets", "SetIpAddressType"],
  ["CreateListener", "ModifyListener", "DeleteListener", "CreateRule", "ModifyRule", "DeleteRule"],
  ["ModifyTargetGroup*", "ConfigureHealthCheck", "CreateCluster", "UpdateClusterConfig", "DeleteCluster"],
  ["CreateDBInstance*", "ModifyDBInstance", "CreateDBCluster", "ModifyDBCluster", "RestoreDB*"],
].flat();

export const HUB_CALLS = [
  ["AcceptVpcPeeringConnection", "DeleteVpcPeeringConnection"],
  ["CreateTransitGateway*", "AcceptTransitGateway*", "ModifyTransitGateway*", "DeleteTransitGateway*"],
  ["ReplaceTransitGatewayRoute", "AssociateTransitGateway*", "DisassociateTransitGateway*"],
  ["EnableTransitGatewayRouteTablePropagation", "DisableTransitGatewayRouteTablePropagation"],
  // A gateway endpoint adds a route, after which S3 no longer sees a NAT address.
  ["CreateVpcEndpoint", "ModifyVpcEndpoint", "DeleteVpcEndpoints"],
].flat();

/** The VPC CNI makes these for every node, so they are watched only with some parameters. */
export const INTERFACE_CALLS = { modify: "ModifyNetworkInterfaceAttribute", assign: "AssignIpv6Addresses" } as const;

/** The beginnings of Azure's operations on the network: `Microsoft.Network/natGateways/read` gives that type's. */
export const AZURE_NETWORK_OPERATIONS: readonly string[] = unique([
  ...NETWORK_ACTIONS.filter((action) => /^Microsoft\.(?!Resources\/)/.test(action)).map(
    (action) => `${action.split("/", 2).join("/")}/`,
  ),
  // Admin rules take effect when their manager commits them.
  "Microsoft.Network/networkManagers/commit/",
]);

/** Azure's operations are named in full: a prefix would match each write to a container, a secret or a database too. */
export function callsOf(row: ServiceList): readonly string[] {
  if (row.cloud === "aws") return row.events.calls;
  const children = (row.children ?? []).map((child) => childType(row, child));
  return unique([row.type, ...children]).flatMap((type) => [`${type}/write`, `${type}/delete`]);
}

const CALLS_BY_PART: readonly (readonly [ScopePart, readonly string[]])[] = [
  ["network", [...NETWORK_CALLS, ...HUB_CALLS, ...Object.values(INTERFACE_CALLS)]],
  ["network", AZURE_NETWORK_OPERATIONS.map((beginning) => `${beginning}*`)],
  ...SERVICE_LISTS.map((row) => [row.kind, callsOf(row)] as const),
];

function isCall(call: string, watched: string): boolean {
  const [name, wanted] = [call.toLowerCase(), watched.toLowerCase()];
  return wanted.endsWith("*") ? name.startsWith(wanted.slice(0, -1)) : name === wanted;
}

/** The parts that a call can change. One that is not known here, as from a rule of the user's own, may change any. */
export function partsTouchedBy(call: string): readonly ScopePart[] {
  const touched = CALLS_BY_PART.filter(([, calls]) => calls.some((watched) => isCall(call, watched)));
  if (touched.length > 0) return unique(touched.map(([part]) => part));
  const isOtherWork = SERVICE_LISTS.some((row) => row.cloud === "azure" && isCall(call, `${row.type}/*`));
  return isOtherWork ? [] : SCOPE_PARTS;
}

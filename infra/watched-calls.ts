// The API calls that can change a finding. Autoscaling's calls (RunInstances, RegisterTargets) never stop, so they
// are left to the schedule. A trailing `*` matches any ending.
const CALLS = [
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

const HUB_CALLS = [
  ["AcceptVpcPeeringConnection", "DeleteVpcPeeringConnection"],
  ["CreateTransitGateway*", "AcceptTransitGateway*", "ModifyTransitGateway*", "DeleteTransitGateway*"],
  ["ReplaceTransitGatewayRoute", "AssociateTransitGateway*", "DisassociateTransitGateway*"],
  ["EnableTransitGatewayRouteTablePropagation", "DisableTransitGatewayRouteTablePropagation"],
].flat();

const eventNames = (calls: readonly string[]): (string | object)[] =>
  calls.map((call) => (call.endsWith("*") ? { prefix: call.slice(0, -1) } : call));

const PRESENT = [{ exists: true }];
const ABSENT = [{ exists: false }];
const MODIFY_INTERFACE = ["ModifyNetworkInterfaceAttribute"];

/** The VPC CNI makes these calls for every node, to set an attachment's flag or to take an IPv6 prefix for pods. */
const INTERFACE_CALLS = [
  { eventName: MODIFY_INTERFACE, requestParameters: { groupSet: { items: { groupId: PRESENT } } } },
  { eventName: MODIFY_INTERFACE, requestParameters: { associatePublicIpAddress: PRESENT } },
  { eventName: ["AssignIpv6Addresses"], requestParameters: { ipv6PrefixCount: ABSENT } },
];

export const CHANGE_PATTERN = {
  source: ["aws.ec2", "aws.elasticloadbalancing", "aws.eks", "aws.rds"],
  "detail-type": ["AWS API Call via CloudTrail"],
  detail: {
    errorCode: ABSENT,
    $or: [{ eventName: eventNames(CALLS) }, ...INTERFACE_CALLS],
  },
};

/** A pattern holds 2,048 characters at most, so peerings and transit gateways have a rule of their own. */
export const HUB_PATTERN = {
  source: ["aws.ec2"],
  "detail-type": CHANGE_PATTERN["detail-type"],
  detail: { errorCode: ABSENT, eventName: eventNames(HUB_CALLS) },
};

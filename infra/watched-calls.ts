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
    $or: [
      { eventName: CALLS.map((call) => (call.endsWith("*") ? { prefix: call.slice(0, -1) } : call)) },
      ...INTERFACE_CALLS,
    ],
  },
};

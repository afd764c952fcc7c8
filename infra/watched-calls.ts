// The API calls that can change a finding. Autoscaling's calls (RunInstances, RegisterTargets) never stop, so they
// are left to the schedule. A trailing `*` matches any ending.
const CALLS = [
  ["AuthorizeSecurityGroup*", "RevokeSecurityGroup*", "ModifySecurityGroupRules"],
  ["UpdateSecurityGroupRule*", "CreateSecurityGroup", "DeleteSecurityGroup"],
  ["CreateManagedPrefixList", "ModifyManagedPrefixList", "RestoreManagedPrefixListVersion", "DeleteManagedPrefixList"],
  ["CreateNatGateway", "DeleteNatGateway", "AssociateNatGatewayAddress", "DisassociateNatGatewayAddress"],
  ["AllocateAddress", "AssociateAddress", "DisassociateAddress", "ReleaseAddress", "AcceptAddressTransfer"],
  ["CreateRoute", "ReplaceRoute*", "DeleteRoute", "AssociateRouteTable", "DisassociateRouteTable"],
  ["AttachInternetGateway", "DetachInternetGateway", "AssociateVpcCidrBlock", "AssignIpv6Addresses"],
  ["CreateVpcBlockPublicAccess*", "ModifyVpcBlockPublicAccess*", "DeleteVpcBlockPublicAccess*"],
  ["CreateNetworkAclEntry", "ReplaceNetworkAcl*", "DeleteNetworkAclEntry"],
  ["ModifyNetworkInterfaceAttribute", "ModifyInstanceAttribute"],
  ["CreateLoadBalancer*", "DeleteLoadBalancer*", "ModifyLoadBalancerAttributes"],
  ["SetSecurityGroups", "ApplySecurityGroupsToLoadBalancer", "SetSubnets", "SetIpAddressType"],
  ["CreateListener", "ModifyListener", "DeleteListener", "CreateRule", "ModifyRule", "DeleteRule"],
  ["ModifyTargetGroup*", "ConfigureHealthCheck", "CreateCluster", "UpdateClusterConfig", "DeleteCluster"],
].flat();

export const CHANGE_PATTERN = {
  source: ["aws.ec2", "aws.elasticloadbalancing", "aws.eks"],
  "detail-type": ["AWS API Call via CloudTrail"],
  detail: {
    eventName: CALLS.map((call) => (call.endsWith("*") ? { prefix: call.slice(0, -1) } : call)),
    errorCode: [{ exists: false }],
  },
};

/** Every IAM action that the AWS collector calls. STS GetCallerIdentity needs no permission, so it is not here. */
export const AWS_READ_ACTIONS: readonly string[] = [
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

/** Every role action that the Azure collector calls. */
export const AZURE_READ_ACTIONS: readonly string[] = [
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

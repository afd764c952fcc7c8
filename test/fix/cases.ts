// Estates and files that several tests of `fix` share.
import { AWS_SCOPE, aGateway, aGroup, allow, awsSnapshot, egress, groups } from "../support/aws.ts";
import { anNsg, aResource, aRule, armList, azureEgress, azureSnapshot, nsgs } from "../support/azure.ts";
import { estateAfter } from "../support/fix.ts";

export const [OLD, NEW, SECOND] = ["192.0.2.10", "192.0.2.20", "192.0.2.21"];
export const OFFICE = "203.0.113.0/24";

export const aClosedGroup = (name: string, ...ingress: object[][]) =>
  aGroup(name, ingress, { IpPermissionsEgress: [] });
export const database = (...sources: string[]) => aClosedGroup("db", allow("tcp/5432", ...sources));

export const withGateway = (addresses: string[] | undefined, firewalls: object[], options = {}) =>
  awsSnapshot([...egress(addresses ? [aGateway("prod", addresses)] : [], options), groups(...firewalls)], AWS_SCOPE);

/** Gateway `prod` had OLD, and now has these addresses or is gone. */
export const rotatedTo = (addresses: string[] | undefined, ...firewalls: object[]) =>
  estateAfter(withGateway([OLD], firewalls), withGateway(addresses, firewalls));

const named = (name: string, rule: string) => ({ ...aRule(rule), name });

/** A kops cluster on Azure whose nodes' rules admit `source`. */
export function kopsCluster(
  source: string,
  addresses: (string | undefined)[],
  others: string[] = [],
  more: object[] = [],
) {
  const rules = [
    named("AllowKubernetesAPI", `200 Allow Tcp/443 ${OFFICE} asg:control-plane.prod`),
    named("AllowNodesToKubernetesAPI", `2000 Allow Tcp/443 ${source} asg:control-plane.prod`),
    named("AllowNodesToKopsController", `2001 Allow Tcp/3988 ${source} asg:control-plane.prod`),
    ...others,
  ];
  const tags = { KubernetesCluster: "prod" };
  const [gateways, ...rest] = azureEgress("prod", addresses);
  return azureSnapshot([
    nsgs({ ...anNsg("prod", rules), tags }),
    armList("applicationSecurityGroups", aResource("applicationSecurityGroups", "control-plane.prod", {}, { tags })),
    { ...gateways, value: gateways.value.map((gateway) => ({ ...gateway, tags })) },
    ...rest,
    ...more,
  ]);
}

const kopsRule = (name: string, priority: number, port: number, source: string) => `
  security_rule {
    name                                       = "${name}"
    priority                                   = ${priority}
    direction                                  = "Inbound"
    access                                     = "Allow"
    protocol                                   = "Tcp"
    source_address_prefix                      = ${source}
    source_port_range                          = "*"
    destination_application_security_group_ids = [azurerm_application_security_group.control_plane.id]
    destination_port_range                     = "${port}"
  }
`;

export const KOPS_GATEWAY = `resource "azurerm_public_ip" "egress" {
  name                = "prod-0"
  resource_group_name = "prod"
  allocation_method   = "Static"
}

resource "azurerm_nat_gateway" "egress" {
  name                = "prod"
  resource_group_name = "prod"
}

resource "azurerm_nat_gateway_public_ip_association" "egress" {
  nat_gateway_id       = azurerm_nat_gateway.egress.id
  public_ip_address_id = azurerm_public_ip.egress.id
}
`;

export const kopsNsg = (source: string) => `resource "azurerm_application_security_group" "control_plane" {
  name                = "control-plane.prod"
  resource_group_name = "prod"
}

resource "azurerm_network_security_group" "cluster" {
  name                = "prod"
  resource_group_name = "prod"
  tags                = { KubernetesCluster = "prod" }
${kopsRule("AllowKubernetesAPI", 200, 443, `"${OFFICE}"`)}${kopsRule("AllowNodesToKubernetesAPI", 2000, 443, source)}${kopsRule("AllowNodesToKopsController", 2001, 3988, source)}}
`;

export const AWS_GATEWAY = `resource "aws_eip" "nat" {
  domain = "vpc"
}

resource "aws_nat_gateway" "prod" {
  allocation_id = aws_eip.nat.id
  tags          = { Name = "prod" }
}
`;

/** A group with one inline rule. */
export const inline = (sources: string, name = "db", port = 5432) => `resource "aws_security_group" "${name}" {
  name = "${name}"

  ingress {
    protocol    = "tcp"
    from_port   = ${port}
    to_port     = ${port}
    cidr_blocks = ${sources}
  }
}
`;

export const BARE_GROUP = 'resource "aws_security_group" "db" {\n  name = "db"\n}\n';

export const separate = (name: string, source: string) => `
resource "aws_vpc_security_group_ingress_rule" "${name}" {
  security_group_id = aws_security_group.db.id
  ip_protocol       = "tcp"
  from_port         = 5432
  to_port           = 5432
  cidr_ipv4         = ${source}
}
`;

// The ranges, NAT gateways and default group of terraform-aws-modules/vpc.

import {
  attributeOf,
  block,
  defaulting,
  releaseOf,
  resource,
  type Series,
  type StandIn,
  unrelatedOr,
  words,
} from "./stand-in.ts";

/** Each kind of subnet, with what its name has by default. */
const SUBNETS = Object.entries({
  public: "public",
  private: "private",
  database: "db",
  elasticache: "elasticache",
  redshift: "redshift",
  intra: "intra",
  outpost: "outpost",
});

const VPC_ID = attributeOf("aws_vpc.this", "id");

function subnets(kind: string): string {
  const generated = `"\${var.name}-\${var.${kind}_subnet_suffix}-\${element(var.azs, count.index)}"`;
  return resource("aws_subnet", kind, {
    count: `var.create_vpc ? length(var.${kind}_subnets) : 0`,
    vpc_id: VPC_ID,
    cidr_block: `var.${kind}_subnets[count.index]`,
    tags: `merge({ Name = try(var.${kind}_subnet_names[count.index], ${generated}) }, var.tags, var.${kind}_subnet_tags)`,
  });
}

function gateways(): string {
  const tags = (own: string): string =>
    `merge({ Name = "\${var.name}-\${element(var.azs, count.index)}" }, var.tags, var.${own})`;
  const lengths = words("private database elasticache redshift").map((kind) => `length(var.${kind}_subnets)`);
  const perZone = `var.one_nat_gateway_per_az ? length(var.azs) : max(${lengths.join(", ")})`;
  return [
    block("locals", {
      gateways: `var.create_vpc && var.enable_nat_gateway ? (var.single_nat_gateway ? 1 : (${perZone})) : 0`,
    }),
    resource("aws_eip", "nat", { count: "var.reuse_nat_ips ? 0 : local.gateways", tags: tags("nat_eip_tags") }),
    resource("aws_nat_gateway", "this", {
      count: "local.gateways",
      allocation_id: "var.reuse_nat_ips ? element(var.external_nat_ip_ids, count.index) : aws_eip.nat[count.index].id",
      subnet_id: "element(aws_subnet.public[*].id, count.index)",
      tags: tags("nat_gateway_tags"),
    }),
  ].join("");
}

function defaultGroup(): string {
  const split = (name: string): [string, string] => [name, `compact(split(",", try(rule.value.${name}, "")))`];
  const content = block("content", {
    ...Object.fromEntries(words("cidr_blocks ipv6_cidr_blocks prefix_list_ids security_groups").map(split)),
    self: "try(rule.value.self, null)",
    description: "try(rule.value.description, null)",
    protocol: 'try(rule.value.protocol, "-1")',
    from_port: "try(rule.value.from_port, 0)",
    to_port: "try(rule.value.to_port, 0)",
  });
  const rules = (direction: string): string =>
    `dynamic "${direction}" {\nfor_each = var.default_security_group_${direction}\niterator = rule\n${content}}\n`;
  return `resource "aws_default_security_group" "this" {
    count = var.create_vpc && var.manage_default_security_group ? 1 : 0
    vpc_id = ${VPC_ID}
    tags = merge({ Name = coalesce(var.default_security_group_name, "\${var.name}-default") }, var.tags, var.default_security_group_tags)
    ${rules("ingress")}${rules("egress")}}\n`;
}

function standIn(release: number): StandIn {
  const isOld = release < releaseOf("4");
  const forEachKind = (make: (kind: string, suffix: string) => Record<string, string>): Record<string, string> =>
    Object.fromEntries(SUBNETS.flatMap(([kind, suffix]) => Object.entries(make(kind, suffix))));
  return {
    variables: {
      ...defaulting(
        "false",
        "enable_nat_gateway single_nat_gateway one_nat_gateway_per_az reuse_nat_ips use_ipam_pool",
      ),
      ...defaulting("[]", "azs secondary_cidr_blocks external_nat_ips external_nat_ip_ids"),
      ...defaulting("[]", "default_security_group_ingress default_security_group_egress"),
      ...defaulting("{}", "tags vpc_tags nat_eip_tags nat_gateway_tags default_security_group_tags"),
      ...defaulting("null", "region default_security_group_name"),
      ...forEachKind((kind, suffix) => ({
        ...defaulting("[]", `${kind}_subnets ${kind}_subnet_names`),
        [`${kind}_subnet_tags`]: "{}",
        [`${kind}_subnet_suffix`]: `"${suffix}"`,
      })),
      name: '""',
      create_vpc: "true",
      cidr: isOld ? '"0.0.0.0/0"' : '"10.0.0.0/16"',
      manage_default_security_group: String(!isOld),
    },
    ignored: unrelatedOr(/_endpoint_security_group_ids$|^create_egress_only_igw$/),
    blocks: (isGiven) =>
      [
        resource("aws_vpc", "this", {
          count: "var.create_vpc ? 1 : 0",
          region: "var.region",
          cidr_block: "var.use_ipam_pool ? null : var.cidr",
          tags: "merge({ Name = var.name }, var.tags, var.vpc_tags)",
        }),
        ...SUBNETS.map(([kind]) => subnets(kind)),
        gateways(),
        !isOld || isGiven("manage_default_security_group") ? defaultGroup() : "",
      ].join(""),
    outputs: {
      ...forEachKind((kind) => ({
        [`${kind}_subnets`]: `aws_subnet.${kind}[*].id`,
        [`${kind}_subnet_objects`]: `aws_subnet.${kind}`,
        [`${kind}_subnets_cidr_blocks`]: `aws_subnet.${kind}[*].cidr_block`,
        [`${kind}_subnets_ipv6_cidr_blocks`]: `compact(aws_subnet.${kind}[*].ipv6_cidr_block)`,
      })),
      name: "var.name",
      azs: "var.azs",
      vpc_id: VPC_ID,
      vpc_cidr_block: attributeOf("aws_vpc.this", "cidr_block"),
      vpc_ipv6_cidr_block: attributeOf("aws_vpc.this", "ipv6_cidr_block"),
      vpc_secondary_cidr_blocks: "var.secondary_cidr_blocks",
      default_security_group_id: attributeOf("aws_vpc.this", "default_security_group_id"),
      nat_ids: "aws_eip.nat[*].id",
      natgw_ids: "aws_nat_gateway.this[*].id",
      nat_public_ips: "var.reuse_nat_ips ? var.external_nat_ips : aws_eip.nat[*].public_ip",
    },
  };
}

export const VPC: Series = {
  from: "2",
  before: "7",
  standIn: (release, submodule) => (submodule ? undefined : standIn(release)),
};

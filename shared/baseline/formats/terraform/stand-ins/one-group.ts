// The modules of terraform-aws-modules that make one security group for their own use: alb, ecs and rds-aurora.

import {
  attributeOf,
  block,
  defaulting,
  groupName,
  RULE_FIELDS,
  resource,
  type Series,
  type StandIn,
  singleSourceRules,
  unrelatedOr,
} from "./stand-in.ts";

const ignored = unrelatedOr(
  /^(security_groups|(vpc_)?security_group_ids|security_group_description|enforce_security_group_inbound_rules\w*)$/,
);

/** Each of the others is an expression. */
interface OwnGroup {
  readonly variables: StandIn["variables"];
  readonly enabled: string;
  /** Its name if `security_group_name` is not set. */
  readonly name: string;
  readonly tags: string;
  readonly rules: Pick<StandIn, "variables"> & { readonly blocks: string };
}

const NAME_LAST = "var.tags, var.security_group_tags, { Name = local.name }";
const NAME_FIRST = "var.tags, { Name = local.name }, var.security_group_tags";

const TWO_MAPS = {
  variables: defaulting("{}", "security_group_ingress_rules security_group_egress_rules"),
  blocks: singleSourceRules("security_group_", "local.enabled"),
};

/** `defaults` has expressions for the fields that a rule may leave out. */
function oneMap(defaults: Readonly<Record<string, string>> = {}): OwnGroup["rules"] {
  const fields = Object.entries(defaults).map(([name, value]) => [name, `try(each.value.${name}, ${value})`] as const);
  const blocks = resource("aws_security_group_rule", "this", {
    for_each: "{ for key, rule in var.security_group_rules : key => rule if local.enabled }",
    security_group_id: "aws_security_group.this[0].id",
    ...RULE_FIELDS,
    ...Object.fromEntries(fields),
  });
  return { variables: { security_group_rules: "{}" }, blocks };
}

function withGroup({ variables, enabled, name, tags, rules }: OwnGroup): StandIn {
  return {
    variables: {
      ...defaulting("true", "create_security_group security_group_use_name_prefix"),
      ...defaulting("null", "name security_group_name vpc_id region"),
      ...defaulting("{}", "tags security_group_tags"),
      ...variables,
      ...rules.variables,
    },
    ignored,
    blocks: () =>
      block("locals", {
        enabled: `var.create_security_group && ${enabled}`,
        name: `try(coalesce(var.security_group_name, ${name}), "")`,
      }) +
      resource("aws_security_group", "this", {
        count: "local.enabled ? 1 : 0",
        ...groupName("local.name", "var.security_group_use_name_prefix"),
        region: "var.region",
        vpc_id: "var.vpc_id",
        tags: `merge(${tags})`,
      }) +
      rules.blocks,
    outputs: {
      security_group_id: attributeOf("aws_security_group.this", "id"),
      security_group_arn: attributeOf("aws_security_group.this", "arn"),
    },
  };
}

function series(from: string, before: string, standIn: StandIn, folder = ""): Series {
  return { from, before, standIn: (_, submodule) => (submodule === folder ? standIn : undefined) };
}

const ALB_9 = withGroup({
  variables: { create: "true", name_prefix: "null" },
  enabled: "var.create",
  name: "var.name, var.name_prefix",
  tags: "var.tags, var.security_group_tags",
  rules: TWO_MAPS,
});

const ALB_8 = withGroup({
  variables: { create_lb: "true", name_prefix: "null", load_balancer_type: '"application"' },
  enabled: 'var.create_lb && var.load_balancer_type == "application"',
  name: "var.name, var.name_prefix",
  tags: NAME_LAST,
  rules: oneMap(),
});

const NO_GROUP: StandIn = { variables: {}, ignored, blocks: () => "", outputs: {} };

export const ALB = [series("9", "11", ALB_9), series("8.3", "9", ALB_8), series("5", "8.3", NO_GROUP)];

function ecsService(from: string, before: string, name: string, rules: OwnGroup["rules"]): Series {
  const variables = { create: "true", network_mode: '"awsvpc"', disable_v7_default_name_description: "false" };
  const enabled = 'var.create && var.network_mode == "awsvpc"';
  return series(from, before, withGroup({ variables, enabled, name, tags: NAME_FIRST, rules }), "modules/service");
}

export const ECS = [
  ecsService("7", "8", `"\${var.name}\${var.disable_v7_default_name_description ? "" : "-service"}"`, TWO_MAPS),
  ecsService("6", "7", "var.name", TWO_MAPS),
  ecsService("5", "6", "var.name", oneMap()),
];

const AURORA_PORT =
  'coalesce(var.port, contains(["aurora-postgresql", "postgres"], coalesce(var.engine, "none")) ? 5432 : 3306)';

const AURORA_8 = withGroup({
  variables: { create: "true", ...defaulting("null", "port engine") },
  enabled: "var.create",
  name: "var.name",
  tags: NAME_LAST,
  rules: oneMap({ type: '"ingress"', protocol: '"tcp"', from_port: AURORA_PORT, to_port: AURORA_PORT }),
});

// Earlier releases take their sources as `allowed_cidr_blocks`.
export const RDS_AURORA = [
  series("8", "10", { ...AURORA_8, ignored: (name) => !name.startsWith("allowed_") && ignored(name) }),
];

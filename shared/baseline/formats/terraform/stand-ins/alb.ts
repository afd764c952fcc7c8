// The security group of terraform-aws-modules/alb.

import type { Series, StandIn } from "./stand-in.ts";
import {
  attributeOf,
  block,
  defaulting,
  groupName,
  RULE_FIELDS,
  resource,
  singleSourceRules,
  unrelatedOr,
} from "./stand-in.ts";

const ignored = unrelatedOr(/^(security_groups|security_group_description|enforce_security_group_inbound_rules\w*)$/);

function withGroup(variables: StandIn["variables"], enabled: string, nameTag: string, rules: string): StandIn {
  return {
    variables: {
      ...defaulting("true", "create_security_group security_group_use_name_prefix"),
      ...defaulting("null", "name name_prefix security_group_name vpc_id region"),
      ...defaulting("{}", "tags security_group_tags"),
      ...variables,
    },
    ignored,
    blocks: () =>
      block("locals", {
        enabled: `var.create_security_group && ${enabled}`,
        name: 'try(coalesce(var.security_group_name, var.name, var.name_prefix), "")',
      }) +
      resource("aws_security_group", "this", {
        count: "local.enabled ? 1 : 0",
        ...groupName("local.name", "var.security_group_use_name_prefix"),
        region: "var.region",
        vpc_id: "var.vpc_id",
        tags: `merge(var.tags, var.security_group_tags, ${nameTag})`,
      }) +
      rules,
    outputs: {
      security_group_id: attributeOf("aws_security_group.this", "id"),
      security_group_arn: attributeOf("aws_security_group.this", "arn"),
    },
  };
}

const VERSION_9 = withGroup(
  { create: "true", ...defaulting("{}", "security_group_ingress_rules security_group_egress_rules") },
  "var.create",
  "{}",
  singleSourceRules("security_group_", "local.enabled"),
);

const VERSION_8 = withGroup(
  { create_lb: "true", load_balancer_type: '"application"', security_group_rules: "{}" },
  'var.create_lb && var.load_balancer_type == "application"',
  "{ Name = local.name }",
  resource("aws_security_group_rule", "this", {
    for_each: "{ for key, rule in var.security_group_rules : key => rule if local.enabled }",
    security_group_id: "aws_security_group.this[0].id",
    ...RULE_FIELDS,
  }),
);

const NO_GROUP: StandIn = { variables: {}, ignored, blocks: () => "", outputs: {} };

function series(from: string, before: string, standIn: StandIn): Series {
  return { from, before, standIn: (_, submodule) => (submodule ? undefined : standIn) };
}

export const ALB = [series("9", "11", VERSION_9), series("8.3", "9", VERSION_8), series("5", "8.3", NO_GROUP)];

// terraform-aws-modules/security-group, versions 3 to 5, which take lists of rules.

import { globMatches } from "../../../../model/match.ts";
import { memoise } from "../../../../util/cache.ts";
import { NAMED_RULES, PRESET_RULES, PRESET_SINCE, RENUMBERED } from "./named-rules.ts";
import { block, defaulting, releaseOf, resource, type Series, type StandIn, words } from "./stand-in.ts";

const KINDS = words(
  "rules with_cidr_blocks with_ipv6_cidr_blocks with_source_security_group_id with_self with_prefix_list_ids",
);

/** Each list of rules is an argument, and the name of the resource that it makes. */
const LISTS = ["", "computed_"].flatMap((prefix) =>
  ["ingress", "egress"].flatMap((direction) =>
    KINDS.map((kind) => ({ name: `${prefix}${direction}_${kind}`, direction, kind, isComputed: prefix !== "" })),
  ),
);
type RuleList = (typeof LISTS)[number];

const VARIABLES = {
  ...defaulting("true", "create create_sg use_name_prefix"),
  ...defaulting("null", "name vpc_id security_group_id"),
  ...defaulting("[]", "ingress_cidr_blocks ingress_ipv6_cidr_blocks ingress_prefix_list_ids egress_prefix_list_ids"),
  ...Object.fromEntries(LISTS.map(({ name }) => [name, "[]"])),
  ...Object.fromEntries(LISTS.filter(({ isComputed }) => isComputed).map(({ name }) => [`number_of_${name}`, "0"])),
  egress_cidr_blocks: '["0.0.0.0/0"]',
  egress_ipv6_cidr_blocks: '["::/0"]',
  tags: "{}",
};

const COMMON: Pick<StandIn, "ignored" | "accepts"> = {
  ignored: (name) => /^(description|revoke_rules_on_delete|(create|delete)_timeout|putin_khuylo)$/.test(name),
  accepts: (name, { kind }) => !(/^(in|e)gress_rules$/.test(name) && kind === "object"),
};

const OUTPUTS = ["id", "arn", "name", "vpc_id", "owner_id"];

/** Version 3 starts each output's name with `this_`. */
function outputs(release: number, expression: (attribute: string, output: string) => string): Record<string, string> {
  const prefixes = release < releaseOf("4") ? ["this_"] : ["", "this_"];
  const names = prefixes.flatMap((prefix) => OUTPUTS.map((it) => [`${prefix}security_group_${it}`, it] as const));
  return Object.fromEntries(names.map(([output, attribute]) => [output, expression(attribute, output)]));
}

function peers({ direction, kind }: RuleList, item: string, release: number): Record<string, string> {
  const shared = (name: string): Record<string, string> => ({ [name]: `var.${direction}_${name}` });
  const own = (name: string): Record<string, string> => ({
    [name]: `try(compact(split(",", ${item}.${name})), ${item}.${name}, var.${direction}_${name})`,
  });
  const lists = shared("prefix_list_ids");
  const hasOwnLists = release >= releaseOf("5.2");
  switch (kind) {
    case "rules":
      return { ...shared("cidr_blocks"), ...shared("ipv6_cidr_blocks"), ...lists };
    case "with_cidr_blocks":
      return { ...own("cidr_blocks"), ...(hasOwnLists ? {} : lists) };
    case "with_ipv6_cidr_blocks":
      return { ...own("ipv6_cidr_blocks"), ...lists };
    case "with_source_security_group_id":
      return { source_security_group_id: `${item}.source_security_group_id`, ...lists };
    case "with_self":
      return { self: `try(${item}.self, true)`, ...lists };
    default:
      return hasOwnLists ? own("prefix_list_ids") : lists;
  }
}

function rules(list: RuleList, release: number): string {
  const { name, direction, kind, isComputed } = list;
  const item = `var.${name}[count.index]`;
  const field = (key: string): string =>
    kind === "rules" ? `local.named[${item}].${key}` : `try(${item}.${key}, local.named[${item}.rule].${key})`;
  return resource("aws_security_group_rule", name, {
    count: `var.create ? ${isComputed ? `var.number_of_${name}` : `length(var.${name})`} : 0`,
    security_group_id: "local.id",
    type: `"${direction}"`,
    description: kind === "rules" ? item : `try(${item}.description, null)`,
    ...Object.fromEntries(["protocol", "from_port", "to_port"].map((key) => [key, field(key)])),
    ...peers(list, item, release),
  });
}

function group(name: string, when: string, naming: Record<string, string>): string {
  return resource("aws_security_group", name, {
    count: `var.create && var.create_sg && ${when} ? 1 : 0`,
    vpc_id: "var.vpc_id",
    tags: "merge({ Name = var.name }, var.tags)",
    ...naming,
  });
}

function groupAttribute(attribute: string): string {
  return `try(aws_security_group.this[0].${attribute}, aws_security_group.this_name_prefix[0].${attribute}, "")`;
}

function hasOtherPorts(preset: string, release: number): boolean {
  return release < releaseOf(PRESET_SINCE[preset] ?? "0");
}

const root = memoise((release: number): StandIn => {
  const outdated = RENUMBERED.filter((preset) => hasOtherPorts(preset, release));
  const named = Object.entries(NAMED_RULES).filter(([name]) => !outdated.some((preset) => name.startsWith(preset)));
  return {
    ...COMMON,
    variables: VARIABLES,
    constants: { named: Object.fromEntries(named) },
    blocks: (isGiven) =>
      [
        block("locals", { id: `var.create_sg ? ${groupAttribute("id")} : var.security_group_id` }),
        group("this", "!var.use_name_prefix", { name: "var.name" }),
        group("this_name_prefix", "var.use_name_prefix", { name_prefix: `"\${var.name}-"` }),
        ...LISTS.filter(({ name }) => isGiven(name)).map((list) => rules(list, release)),
      ].join(""),
    outputs: outputs(release, groupAttribute),
  };
});

/** A preset adds its own rules to the lists, and calls the root module as `sg`. */
function preset(name: string, globs: string, release: number): StandIn {
  const own = Object.keys(NAMED_RULES).filter((rule) => words(globs).some((glob) => globMatches(glob, rule)));
  const automatic: Record<string, string> = {
    ingress_rules: JSON.stringify(own),
    ingress_with_self: '[{ rule = "all-all" }]',
    egress_rules: '["all-all"]',
    egress_with_self: "[]",
  };
  const passed = (argument: string): string => {
    const all = argument in automatic ? `concat(var.auto_${argument}, var.${argument})` : `var.${argument}`;
    return argument in automatic && argument.endsWith("rules") ? `sort(distinct(compact(${all})))` : all;
  };
  return {
    ...COMMON,
    variables: { ...VARIABLES, ...Object.fromEntries(Object.entries(automatic).map(([k, it]) => [`auto_${k}`, it])) },
    blocks(isGiven) {
      const names = Object.keys(VARIABLES).filter((it) => it in automatic || isGiven(it));
      return block('module "sg"', Object.fromEntries(names.map((it) => [it, passed(it)])));
    },
    children: { sg: root(release) },
    outputs: outputs(release, (_, output) => `module.sg.${output}`),
    caveat: hasOtherPorts(name, release) ? `this preset had other ports before ${PRESET_SINCE[name]}` : undefined,
  };
}

export const SECURITY_GROUP: Series = {
  from: "3",
  before: "6",
  standIn(release, submodule) {
    if (!submodule) return root(release);
    const name = submodule.replace(/^modules\//, "");
    const globs = PRESET_RULES.get(name);
    return globs === undefined ? undefined : preset(name, globs, release);
  },
};

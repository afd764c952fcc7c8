// The security groups and the API ranges of terraform-aws-modules/eks, versions 18 to 21.

import {
  attributeOf,
  block,
  defaulting,
  groupName,
  parsePorts,
  RULE_FIELDS,
  releaseOf,
  resource,
  type Series,
  type StandIn,
  singleSourceRules,
  unrelatedOr,
} from "./stand-in.ts";

const FROM_NODES = "source_node_security_group = true";
const FROM_CLUSTER = "source_cluster_security_group = true";
const SELF = "self = true";

function anywhere(ipv4 = '["0.0.0.0/0"]', ipv6 = '["::/0"]'): string {
  return `cidr_blocks = ${ipv4}, ipv6_cidr_blocks = local.ipv6 ? ${ipv6} : null`;
}

/** The module's own rules: their group, when they are made, their peer, and their keys, which start with the direction. */
type OwnRules = readonly [group: string, from: string, before: string, when: string, peer: string, ports: string];

const RECOMMENDED = "var.node_security_group_enable_recommended_rules";
const NTP = anywhere("var.node_security_group_ntp_ipv4_cidr_block", "var.node_security_group_ntp_ipv6_cidr_block");

const OWN_RULES: readonly OwnRules[] = [
  ["cluster", "18", "22", "local.has_node", FROM_NODES, "ingress_nodes_443:443"],
  ["cluster", "18", "19", "local.has_node", FROM_NODES, "egress_nodes_443:443 egress_nodes_kubelet:10250"],
  ["node", "18", "22", "true", FROM_CLUSTER, "ingress_cluster_443:443 ingress_cluster_kubelet:10250"],
  ["node", "18", "22", "true", SELF, "ingress_self_coredns_tcp:53 ingress_self_coredns_udp:53/udp"],
  ["node", "18", "19", "true", FROM_CLUSTER, "egress_cluster_443:443"],
  ["node", "18", "19", "true", SELF, "egress_self_coredns_tcp:53 egress_self_coredns_udp:53/udp"],
  ["node", "18", "19", "true", anywhere(), "egress_https:443"],
  ["node", "18", "19", "true", NTP, "egress_ntp_tcp:123 egress_ntp_udp:123/udp"],
  ["node", "19", "22", RECOMMENDED, SELF, "ingress_nodes_ephemeral:1025-65535"],
  ["node", "19", "22", RECOMMENDED, anywhere(), "egress_all:0/all"],
  [
    "node",
    "19",
    "22",
    RECOMMENDED,
    FROM_CLUSTER,
    "ingress_cluster_8443_webhook:8443 ingress_cluster_9443_webhook:9443",
  ],
  ["node", "19.3", "22", RECOMMENDED, FROM_CLUSTER, "ingress_cluster_4443_webhook:4443"],
  ["node", "19.6", "22", RECOMMENDED, FROM_CLUSTER, "ingress_cluster_6443_webhook:6443"],
  ["node", "21.7", "22", RECOMMENDED, FROM_CLUSTER, "ingress_cluster_10251_webhook:10251"],
  ["node", "20", "21", "var.enable_efa_support", SELF, "ingress_all_self_efa:0/all egress_all_self_efa:0/all"],
];

function ownRules(group: string, release: number): string[] {
  const rows = OWN_RULES.filter(
    ([its, from, to]) => its === group && release >= releaseOf(from) && release < releaseOf(to),
  );
  return rows.map(([, , , when, peer, ports]) => {
    const rules = Object.entries(parsePorts(ports)).map(
      ([key, { protocol, from_port, to_port }]) =>
        `${key} = { type = "${key.replace(/_.*/, "")}", protocol = "${protocol}", from_port = ${from_port}, to_port = ${to_port}, ${peer} }`,
    );
    return `{ for key, rule in { ${rules.join(", ")} } : key => rule if ${when} }`;
  });
}

/** `prefix` starts the names of the group's arguments. */
function groupWithRules(name: string, other: string, prefix: string, release: number): string {
  const all = [...ownRules(name, release), `var.${prefix}_additional_rules`];
  const written = "try(each.value.source_security_group_id, null)";
  return [
    block("locals", {
      [`has_${name}`]: `var.create && var.create_${prefix}`,
      [`${name}_name`]: `coalesce(var.${prefix}_name, "\${local.cluster}-${name}")`,
      [`${name}_id`]: `local.has_${name} ? aws_security_group.${name}[0].id : var.${prefix}_id`,
    }),
    resource("aws_security_group", name, {
      count: `local.has_${name} ? 1 : 0`,
      ...groupName(`local.${name}_name`, `var.${prefix}_use_name_prefix`, "var.prefix_separator"),
      region: "var.region",
      vpc_id: "var.vpc_id",
      tags: `merge(var.tags, { Name = local.${name}_name }, var.${prefix}_tags)`,
    }),
    resource("aws_security_group_rule", name, {
      for_each: `{ for key, rule in merge(${all.join(", ")}) : key => rule if local.has_${name} }`,
      security_group_id: `aws_security_group.${name}[0].id`,
      ...RULE_FIELDS,
      source_security_group_id: `try(each.value.source_${other}_security_group, false) == true ? local.${other}_id : ${written}`,
    }),
  ].join("");
}

/** The group of one node group. Only one that is given rules is declared. */
function nodeGroup(release: number, suffix: string): StandIn {
  const isOld = release < releaseOf("19");
  const oldRules = resource("aws_security_group_rule", "this", {
    for_each: "var.rules",
    security_group_id: "aws_security_group.this[0].id",
    ...RULE_FIELDS,
    source_security_group_id:
      "try(each.value.source_cluster_security_group, false) ? var.cluster_id : try(each.value.source_security_group_id, null)",
  });
  const usual = isOld ? `"\${var.name}-${suffix}"` : `"\${var.cluster}-\${var.name}"`;
  return {
    variables: defaulting("null", "name cluster cluster_id vpc_id group rules ingress_rules egress_rules"),
    ignored: () => true,
    blocks: () =>
      resource("aws_security_group", "this", {
        count: "1",
        vpc_id: "var.vpc_id",
        ...groupName(
          `try(coalesce(var.group.security_group_name), ${usual})`,
          "try(coalesce(var.group.security_group_use_name_prefix), true)",
        ),
      }) + (isOld ? oldRules : singleSourceRules("", "true")),
    outputs: {},
  };
}

function nodeGroupCall(kind: string, release: number): string {
  const lists = release < releaseOf("19") ? ["rules"] : ["ingress_rules", "egress_rules"];
  const rulesOf = (group: string, list: string): string => `try(merge(${group}.security_group_${list}), {})`;
  const hasRules = lists.map((list) => `length(${rulesOf("group", list)}) > 0`).join(" || ");
  const isMade = "var.create && try(group.create, true) != false && try(group.create_security_group, true) != false";
  const groups = `{ for key, own in coalesce(var.${kind}s, {}) : key => merge(var.${kind}_defaults, own) }`;
  return block(`module "${kind}"`, {
    for_each: `{ for key, group in ${groups} : key => group if ${isMade} && (${hasRules}) }`,
    name: "try(coalesce(each.value.name), each.key)",
    group: "each.value",
    cluster: "local.cluster",
    cluster_id: "local.cluster_id",
    vpc_id: "var.vpc_id",
    ...Object.fromEntries(lists.map((list) => [list, rulesOf("each.value", list)])),
  });
}

function cluster(own: string): string {
  const access = block("vpc_config", {
    endpoint_public_access: `var.${own}endpoint_public_access`,
    public_access_cidrs: `var.${own}endpoint_public_access_cidrs`,
  });
  const settings = { count: "var.create ? 1 : 0", name: "local.cluster", region: "var.region" };
  return block('resource "aws_eks_cluster" "this"', settings, access);
}

function standIn(release: number): StandIn {
  // Version 21 drops `cluster_` from the names of its arguments.
  const own = release < releaseOf("21") ? "cluster_" : "";
  const groupVariables = (prefix: string): Record<string, string> => ({
    ...defaulting("true", `create_${prefix} ${prefix}_use_name_prefix`),
    ...defaulting("null", `${prefix}_name ${prefix}_id`),
    ...defaulting("{}", `${prefix}_tags ${prefix}_additional_rules`),
  });
  const children = {
    eks_managed_node_group: nodeGroup(release, "eks-node-group"),
    self_managed_node_group: nodeGroup(release, "node-group"),
  };
  const kinds = Object.keys(children);
  const nodeGroupsTakeRules = release < releaseOf("19") || release >= releaseOf("21");
  const isUnrelated = unrelatedOr(
    /security_group_description$|additional_security_group_ids$|primary_security_group_tags$/,
  );
  return {
    variables: {
      ...groupVariables(`${own}security_group`),
      ...groupVariables("node_security_group"),
      ...defaulting("true", "create node_security_group_enable_recommended_rules"),
      ...defaulting("null", `vpc_id region ${own}ip_family`),
      ...defaulting("{}", `tags ${kinds.map((kind) => `${kind}s ${kind}_defaults`).join(" ")}`),
      [`${own}name`]: '""',
      // Version 19 turns the public endpoint off by default.
      [`${own}endpoint_public_access`]: String(release < releaseOf("19")),
      [`${own}endpoint_public_access_cidrs`]: '["0.0.0.0/0"]',
      prefix_separator: '"-"',
      enable_efa_support: "false",
      node_security_group_ntp_ipv4_cidr_block: '["0.0.0.0/0"]',
      node_security_group_ntp_ipv6_cidr_block: '["::/0"]',
    },
    ignored: (name) => !/^(cluster_)?(name|endpoint_public_access(_cidrs)?)$/.test(name) && isUnrelated(name),
    blocks: (isGiven) =>
      [
        block("locals", { cluster: `var.${own}name`, ipv6: `var.${own}ip_family == "ipv6"` }),
        cluster(own),
        groupWithRules("cluster", "node", `${own}security_group`, release),
        groupWithRules("node", "cluster", "node_security_group", release),
        ...kinds.filter((kind) => nodeGroupsTakeRules && isGiven(`${kind}s`)).map((it) => nodeGroupCall(it, release)),
      ].join(""),
    children,
    outputs: {
      cluster_name: attributeOf("aws_eks_cluster.this", "name"),
      cluster_id: attributeOf("aws_eks_cluster.this", "id"),
      cluster_security_group_id: attributeOf("aws_security_group.cluster", "id"),
      node_security_group_id: attributeOf("aws_security_group.node", "id"),
      cluster_primary_security_group_id: attributeOf("aws_eks_cluster.this", "vpc_config[0].cluster_security_group_id"),
    },
  };
}

function series(from: string, before: string): Series {
  return { from, before, standIn: (release, submodule) => (submodule ? undefined : standIn(release)) };
}

export const EKS = [series("21", "22"), series("18", "21")];

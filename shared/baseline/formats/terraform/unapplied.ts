// What source would change, by its state: the firewalls that it drops, and what a preview cannot simulate.

import { MAY_CHANGE, type Unsimulated } from "../../model/apply.ts";
import type { DesiredFirewall } from "../../model/baseline.ts";
import { blockAddress, qualify, withoutKeys } from "../../values/addresses.ts";
import { withoutPlaces } from "./declarations.ts";
import type { Block } from "./hcl/syntax/ast.ts";
import type { Module } from "./load.ts";
import type { ResourceRow } from "./records/rows.ts";
import { ignoredArguments } from "./resource.ts";

/** The types, other than firewalls and their rules, that bear on who reaches whom. */
export const PATH_TYPES = new RegExp(
  `^(${[
    "aws_(default_)?(route|route_table|network_acl|subnet|vpc)(_association)?",
    "aws_(main_route_table_association|(egress_only_)?internet_gateway|nat_gateway|eip|vpn_|ec2_transit_gateway).*",
    "aws_vpc_(peering|endpoint|block_public_access|ipv[46]_cidr).*",
    "aws_(network_interface|a?lb|elb|networkfirewall|globalaccelerator)(_.*)?",
    "aws_(instance|autoscaling_group|launch_template|db_instance|rds_cluster|ecs_service|eks_cluster|eks_node_group)",
    "aws_(lambda_function|elasticache_cluster|elasticache_replication_group|efs_mount_target)",
    "azurerm_(route|subnet|virtual_network|network_interface|network_manager|nat_gateway|public_ip|lb|firewall)(_.*)?",
    "azurerm_((linux_|windows_)?virtual_machine(_scale_set)?|application_gateway|kubernetes_cluster|private_endpoint)",
  ].join("|")})$`,
);

/** A firewall that is no longer declared is found by its id alone, as another may have taken its name. */
export function findDropped(earlier: readonly DesiredFirewall[], now: readonly DesiredFirewall[]): DesiredFirewall[] {
  const ids = new Set(now.map(({ id }) => id));
  return earlier
    .filter(({ id, outlivesCode }) => !ids.has(id) && !outlivesCode)
    .map((entry) => ({ ...entry, matches: entry.matches.slice(0, 1) }));
}

const STANDALONE_TYPES = /_(security(_group)?(_\w+gress)?|network_acl|firewall)_rule$|_prefix_list_entry$/;

/** The arguments that do not bear on traffic. */
export const LABELS = ["tags", "tags_all", "description"];

/** A standalone rule's own `ignore_changes` keeps its old traffic, unless the rule is new or replaced. */
function ignoresTraffic(kind: string, block: Block): boolean {
  return (
    STANDALONE_TYPES.test(kind) &&
    ignoredArguments(block).some((each) => each && !LABELS.includes(each.split(".")[0] ?? ""))
  );
}

function networkBlocks({ resources, children, provenance }: Module, path: string): Unsimulated[] {
  if (provenance === "stand-in") return [];
  const own = [...resources].flatMap(([name, block]): Unsimulated[] => {
    const [[kind = ""], { file, line }] = [block.labels, block.range];
    const reason = ignoresTraffic(kind, block) ? "its ignore_changes may keep it as it is" : undefined;
    if (block.type !== "resource" || !(reason || PATH_TYPES.test(kind))) return [];
    return [{ id: qualify(path, name), kind, file, line, reason, written: () => withoutPlaces(block) }];
  });
  const below = [...children].flatMap(([name, child]) =>
    typeof child === "string" ? [] : networkBlocks(child, qualify(path, `module.${name}`)),
  );
  return [...own, ...below];
}

/** A state shows only which blocks come and go. It takes a plan or a base to show a change of their arguments. */
export function findUnsimulated(root: Module, state: readonly ResourceRow[] | undefined): Unsimulated[] {
  const blocks = networkBlocks(root, "");
  if (!state) return blocks.map((block) => ({ ...block, reason: block.reason ?? MAY_CHANGE }));
  const rows = state.filter(({ mode, type }) => mode === "managed" && PATH_TYPES.test(type));
  const applied = new Set(rows.map((row) => withoutKeys(blockAddress(row))));
  const written = new Set(blocks.map(({ id }) => id));
  const isGone = ({ module, address }: ResourceRow): boolean => !module && !written.has(withoutKeys(address));
  return [
    ...blocks.map((block) =>
      block.reason || applied.has(block.id) ? block : { ...block, reason: "it is not in the state yet" },
    ),
    ...rows.filter(isGone).map(({ address, type }) => ({ id: address, kind: type, reason: "it left the source" })),
  ];
}

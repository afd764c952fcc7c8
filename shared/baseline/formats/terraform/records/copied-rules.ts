// A plan does not show `ignore_changes`. Under it, a refresh's copy of a standalone rule looks like an inline rule.

import type { NotPreviewed } from "../../../../model/preview-report.ts";
import { lazy } from "../../../../util/cache.ts";
import { byId, groupBy } from "../../../../util/collections.ts";
import { ACL_TYPES, type Deployment, GROUP_TYPES, LIST_TYPES, NSG_TYPES } from "../../../resources/deployment.ts";
import { textOf } from "../../../values/text.ts";
import type { PlannedChange } from "./plan-changes.ts";
import { memberOf } from "./rows.ts";

/** For each standalone type: the argument that names its firewall, and the inline blocks that repeat it. */
const STANDALONE: Readonly<Record<string, readonly [firewall: string, blocks: (rule: unknown) => string]>> = {
  aws_security_group_rule: ["security_group_id", (rule) => String(memberOf(rule, "type"))],
  aws_vpc_security_group_ingress_rule: ["security_group_id", () => "ingress"],
  aws_vpc_security_group_egress_rule: ["security_group_id", () => "egress"],
  aws_network_acl_rule: ["network_acl_id", (rule) => (memberOf(rule, "egress") ? "egress" : "ingress")],
  aws_ec2_managed_prefix_list_entry: ["prefix_list_id", () => "entry"],
  azurerm_network_security_rule: ["network_security_group_name", () => "security_rule"],
};

const REASON = "the plan may repeat its old form among its firewall's inline rules; a preview of the source would tell";

/** The standalone rules that a plan changes or removes, while it leaves the inline rules beside them as they are. */
export function findCopiedRules(changes: readonly PlannedChange[], plan: Deployment): NotPreviewed[] {
  const changed = byId(changes.map((each) => ({ ...each, id: each.resource.id })));
  const firewalls = lazy(() =>
    groupBy(plan.resources([...GROUP_TYPES, ...ACL_TYPES, ...LIST_TYPES, ...NSG_TYPES]), (each) =>
      textOf(each.get(NSG_TYPES.includes(each.type) ? "name" : "id")),
    ),
  );
  return changes.flatMap(({ resource, before }) => {
    const [argument, blocksOf] = (Object.hasOwn(STANDALONE, resource.kind) && STANDALONE[resource.kind]) || [];
    if (!argument || !blocksOf || !before) return [];
    const blocks = blocksOf(before);
    const isCopied = (firewalls().get(String(memberOf(before, argument))) ?? []).some(
      (each) =>
        each.mode === "managed" &&
        each.blocks(blocks).length > 0 &&
        !each.mayBeCopy?.(blocks) &&
        !changed.get(each.address)?.changed.includes(blocks),
    );
    return isCopied ? { ...resource, reason: REASON } : [];
  });
}

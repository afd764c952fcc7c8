// A plan's changes to other things than firewalls: attachments, which a preview simulates, and the rest.
import type { Document } from "../../../../input/document.ts";
import type { NotPreviewed } from "../../../../model/report.ts";
import { present, unique } from "../../../../util/collections.ts";
import type { Attachment } from "../../../model/apply.ts";
import { type Deployment, GROUP_TYPES, NSG_TYPES } from "../deployment.ts";
import { itemsOf, textOf } from "../firewalls/values.ts";
import { NETWORK_TYPES } from "../pending.ts";
import { memberOf } from "./rows.ts";

/** For each type, the attributes that hold the id of what is guarded, and those of its firewalls. */
const ATTACHING = new Map<string, readonly [holder: string, firewalls: string]>([
  ["aws_instance", ["id", "vpc_security_group_ids"]],
  ["aws_network_interface", ["id", "security_groups"]],
  ["aws_lb", ["id", "security_groups"]],
  ["aws_alb", ["id", "security_groups"]],
  ["aws_network_interface_sg_attachment", ["network_interface_id", "security_group_id"]],
  ["azurerm_subnet_network_security_group_association", ["subnet_id", "network_security_group_id"]],
  ["azurerm_network_interface_security_group_association", ["network_interface_id", "network_security_group_id"]],
]);

const LABELS = ["tags", "tags_all", "description"];

interface PlannedChange {
  readonly resource: Attachment["resource"];
  readonly actions: readonly unknown[];
  readonly before: unknown;
  /** The attributes that an update changes, less names and tags. */
  readonly changed: readonly string[];
}

function changedAttributes(change: unknown): string[] {
  const text = (side: string, name: string): string => JSON.stringify(memberOf(change, side, name) ?? null);
  const names = unique(["before", "after"].flatMap((side) => Object.keys(memberOf(change, side) ?? {})));
  return names.filter((name) => !LABELS.includes(name) && text("before", name) !== text("after", name));
}

export function listChanges(document: Document): PlannedChange[] {
  const all = memberOf(document.value, "resource_changes");
  return (Array.isArray(all) ? all : []).flatMap((item: unknown, index) => {
    const change = memberOf(item, "change");
    const actions = [memberOf(change, "actions")].flat();
    if (memberOf(item, "mode") === "data" || actions.includes("no-op")) return [];
    const { file, line } = document.placeOf(["resource_changes", index]);
    const resource = { id: String(memberOf(item, "address")), kind: String(memberOf(item, "type")), file, line };
    return { resource, actions, before: memberOf(change, "before"), changed: changedAttributes(change) };
  });
}

/** Undefined where the plan does not show what is attached to what. */
function readAttachments(change: PlannedChange, deployment: Deployment, source: string): Attachment[] | undefined {
  const { resource, actions, before } = change;
  const [holderName, firewallsName] = ATTACHING.get(resource.kind) ?? [];
  if (!holderName || !firewallsName || (holderName === "id" && actions.join() !== "update")) return undefined;
  const [earlier, instance] = [memberOf(before, holderName), deployment.resource(resource.id)];
  const removed = [memberOf(before, firewallsName) ?? []].flat().map(String);
  const off = typeof earlier === "string" ? [{ resource, source, holder: earlier, added: [], removed }] : [];
  if (!instance) return actions.includes("delete") ? off : [];
  const holder = textOf(instance.get(holderName));
  const added = itemsOf(instance.get(firewallsName)).map((value) => {
    const target = value.kind === "reference" ? deployment.resource(value.address) : undefined;
    return target && [...GROUP_TYPES, ...NSG_TYPES].includes(target.type) ? target.address : textOf(value);
  });
  if (!holder || added.length === 0 || added.includes(undefined)) return undefined;
  return [...off, { resource, source, holder, added: present(added), removed: [] }];
}

function describeChange({ actions, changed }: PlannedChange): string {
  if (actions.includes("create")) return actions.includes("delete") ? "the plan replaces it" : "the plan creates it";
  return actions.includes("update") ? `the plan changes its ${changed.join(", ")}` : "the plan removes it";
}

export function readPlanChanges(
  changes: readonly PlannedChange[],
  deployment: Deployment,
  source: string,
): { attachments: Attachment[]; unsimulated: NotPreviewed[] } {
  const attachments: Attachment[] = [];
  const unsimulated: NotPreviewed[] = [];
  for (const change of changes) {
    const { resource, actions } = change;
    const isUpdate = actions.join() === "update";
    const attribute = ATTACHING.get(resource.kind)?.[1];
    const moves = !isUpdate || change.changed.some((name) => name === attribute);
    const own = moves ? readAttachments(change, deployment, source) : undefined;
    attachments.push(...(own ?? []));
    const changed = change.changed.filter((name) => !own || name !== attribute);
    const namesGroups = !NETWORK_TYPES.test(resource.kind) && isUpdate && !/security_(group|rule)/.test(resource.kind);
    const matters = namesGroups
      ? changed.some((name) => /security_group/.test(name))
      : NETWORK_TYPES.test(resource.kind);
    if (matters && (isUpdate ? changed.length > 0 : !own))
      unsimulated.push({ ...resource, reason: describeChange({ ...change, changed }) });
  }
  return { attachments, unsimulated };
}

// A plan's changes to other things than firewalls: attachments, which a preview simulates, and the rest.
import type { Document } from "../../../../input/document.ts";
import type { NotPreviewed } from "../../../../model/preview-report.ts";
import { groupBy, unique } from "../../../../util/collections.ts";
import { type Attachment, canBePaired, hasId, holderById } from "../../../model/attachment.ts";
import { ACL_TYPES, type Deployment } from "../../../resources/deployment.ts";
import { ATTACHING_TYPES } from "../attachments/read.ts";
import { LABELS, PATH_TYPES } from "../unapplied.ts";
import { findCopiedRules } from "./copied-rules.ts";
import { INLINE_BLOCKS } from "./plan.ts";
import { memberOf } from "./rows.ts";

export interface PlannedChange {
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
    // A deposed object is what an earlier apply replaced, and not the resource that has its address now.
    if (memberOf(item, "mode") === "data" || memberOf(item, "deposed") || actions.includes("no-op")) return [];
    const { file, line } = document.placeOf(["resource_changes", index]);
    const resource = { id: String(memberOf(item, "address")), kind: String(memberOf(item, "type")), file, line };
    return { resource, actions, before: memberOf(change, "before"), changed: changedAttributes(change) };
  });
}

/** Undefined where the plan does not show what is attached to what. */
function readMoves(
  change: PlannedChange,
  planned: Attachment | undefined,
  deployment: Deployment,
  source: string,
): Attachment[] | undefined {
  const { resource, actions, before } = change;
  const type = ATTACHING_TYPES.get(resource.kind);
  const isListing = type?.holder === "id";
  if (!type || (isListing && actions.join() !== "update") || (planned && !hasId(planned.holder))) return undefined;
  const earlier = memberOf(before, type.holder);
  const removed = [memberOf(before, type.firewalls[0]) ?? []].flat().map(String);
  const off: Attachment[] =
    typeof earlier === "string"
      ? [{ resource, source, holder: holderById(type.kind, earlier), firewalls: [], update: "add", removed }]
      : [];
  // A subnet that leaves its ACL falls back to the default one, which the plan does not name.
  if (!deployment.resource(resource.id))
    return actions.includes("delete") && resource.kind !== "aws_network_acl_association" ? off : undefined;
  return planned && !planned.incomplete ? [...off, { ...planned, resource, update: "add", removed: [] }] : undefined;
}

function describeChange({ actions, changed }: PlannedChange): string {
  if (actions.includes("create")) return actions.includes("delete") ? "the plan replaces it" : "the plan creates it";
  return actions.includes("update") ? `the plan changes its ${changed.join(", ")}` : "the plan removes it";
}

/** `planned` are the attachments that the plan ends with. */
export function readPlanChanges(
  changes: readonly PlannedChange[],
  planned: readonly Attachment[],
  deployment: Deployment,
  source: string,
): { attachments: Attachment[]; unsimulated: NotPreviewed[] } {
  const byResource = groupBy(planned, ({ resource }) => resource.id);
  const attachments: Attachment[] = [];
  const unsimulated = findCopiedRules(changes, deployment);
  for (const change of changes) {
    const { resource, actions } = change;
    const isUpdate = actions.join() === "update";
    const attribute = ATTACHING_TYPES.get(resource.kind)?.firewalls[0];
    const moves = !isUpdate || change.changed.some((name) => name === attribute);
    const own = moves ? readMoves(change, byResource.get(resource.id)?.[0], deployment, source) : undefined;
    attachments.push(...(own ?? []));
    if (own) byResource.delete(resource.id);
    const changed = change.changed.filter(
      (name) => (!own || name !== attribute) && !(ACL_TYPES.includes(resource.kind) && INLINE_BLOCKS.includes(name)),
    );
    const namesGroups = !PATH_TYPES.test(resource.kind) && isUpdate && !/security_(group|rule)/.test(resource.kind);
    const matters = namesGroups ? changed.some((name) => /security_group/.test(name)) : PATH_TYPES.test(resource.kind);
    if (matters && (isUpdate ? changed.length > 0 : !own))
      unsimulated.push({ ...resource, reason: describeChange({ ...change, changed }) });
  }
  // A plan lists all that it takes off, so the rest of its attachments only add.
  const rest = [...byResource.values()]
    .flat()
    .filter(canBePaired)
    .map((each): Attachment => ({ ...each, update: "add" }));
  return { attachments: [...attachments, ...rest], unsimulated };
}

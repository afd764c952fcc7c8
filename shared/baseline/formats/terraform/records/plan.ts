import * as z from "zod";
import type { Document } from "../../../../input/document.ts";
import { isRecord } from "../../../../util/collections.ts";
import { InputError } from "../../../../util/errors.ts";
import type { Deployment } from "../../../resources/deployment.ts";
import { PlanLinks } from "./links.ts";
import { type PlanDetails, recordedDeployment } from "./recorded.ts";
import { memberOf, parseRedacted, type ResourceRow, readShownRows } from "./rows.ts";

export const INLINE_BLOCKS = ["ingress", "egress", "security_rule", "entry"];

const changes = z
  .array(z.object({ address: z.string(), deposed: z.string().nullish(), change: z.unknown() }))
  .nullish()
  .transform((all) => new Map(all?.filter(({ deposed }) => !deposed).map(({ address, change }) => [address, change])));

const planSchema = z.object({
  planned_values: z.object({}),
  errored: z.boolean().nullish(),
  resource_changes: changes,
  resource_drift: changes,
  configuration: z.unknown().optional(),
});

/** A provider's region, if it is a constant or a plain variable. */
function providerRegion(key: unknown, plan: unknown): unknown {
  const expression = memberOf(plan, "configuration", "provider_config", String(key), "expressions", "region");
  const variable = /^var\.(\w+)$/.exec(String(memberOf(expression, "references")))?.[1];
  const value = variable && memberOf(plan, "variables", variable, "value");
  return memberOf(expression, "constant_value") ?? (/^[a-z]{2}(-[a-z]+)+-\d$/.test(String(value)) ? value : undefined);
}

/** For a plan that was stripped of its prior state: each change also holds the values that it starts from. */
function rowsBeforeChanges({ value }: Document): ResourceRow[] {
  const all = memberOf(value, "resource_changes");
  return (Array.isArray(all) ? all : []).flatMap((item: unknown, at): ResourceRow[] => {
    const text = (name: string): string => [memberOf(item, name)].find((each) => typeof each === "string") ?? "";
    const [values, sensitive] = ["before", "before_sensitive"].map((name) => memberOf(item, "change", name));
    if (!isRecord(values) || text("deposed") || text("mode") === "data") return [];
    const names = { address: text("address"), module: text("module_address"), type: text("type"), name: text("name") };
    const path = ["resource_changes", at, "change"];
    return [{ ...names, mode: "managed", key: undefined, values, sensitive, path, valuesKey: "before" }];
  });
}

export interface PlanDeployment extends Deployment {
  /** Where the plan starts and ends, without the inline rules that are only a refresh's copies. */
  tracked(side: "before" | "after"): Deployment;
}

function withBlocks(row: ResourceRow, rulesIn: (blocks: string) => unknown): ResourceRow {
  const own = INLINE_BLOCKS.filter((blocks) => row.mode === "managed" && blocks in row.values);
  return { ...row, values: { ...row.values, ...Object.fromEntries(own.map((each) => [each, rulesIn(each)])) } };
}

function blocksInBoth(earlier: unknown, later: unknown): unknown {
  if (!Array.isArray(earlier) || !Array.isArray(later)) return earlier;
  const found = new Set(later.map((block) => JSON.stringify(block)));
  return earlier.filter((block) => found.has(JSON.stringify(block)));
}

export function planDeployment(document: Document): PlanDeployment {
  const plan = parseRedacted(planSchema, document.value, [], document);
  if (plan.errored)
    throw new InputError("this plan failed, so it is not the whole configuration", document.placeOf(["errored"]));

  const unknowns = (row: ResourceRow): unknown => memberOf(plan.resource_changes.get(row.address), "after_unknown");
  const planned = readShownRows(["planned_values", "root_module"], document);
  const prior = readShownRows(["prior_state", "values", "root_module"], document);
  const read = prior.filter(({ mode }) => mode === "data");
  const links = new PlanLinks([...read, ...planned], plan.configuration, unknowns);

  // Where no inline rule is written, a plan carries over whatever its refresh found, hand-added rules included.
  const mayBeCopy = (row: ResourceRow, blocks: string): boolean => {
    const before = memberOf(plan.resource_changes.get(row.address), "before", blocks);
    const isWritten = !links.blockOf(row) || links.expressionOf(row, blocks) !== undefined;
    return !isWritten && JSON.stringify(before) === JSON.stringify(row.values[blocks]);
  };
  const undoRefresh = (row: ResourceRow): ResourceRow => {
    const before = memberOf(plan.resource_drift.get(row.address), "before");
    if (!isRecord(before)) return row;
    const copies = INLINE_BLOCKS.filter((blocks) => blocks in before && mayBeCopy(row, blocks));
    // A copy that the refresh no longer finds is of a rule that an earlier apply removed.
    const lasting = copies.map((each) => [each, blocksInBoth(before[each], row.values[each])]);
    return { ...row, values: { ...row.values, ...Object.fromEntries(lasting) } };
  };
  const originals = new Map(planned.map((row) => [row.address, row]));

  const details: PlanDetails = {
    unknowns,
    link: (row, path, place) => links.link(row, path, place),
    mayBeCopy: (row, blocks) => mayBeCopy(originals.get(row.address) ?? row, blocks),
    provider: (row) => ({
      region: providerRegion(memberOf(links.blockOf(row), "provider_config_key"), document.value),
    }),
  };
  const isCopy = ({ address }: ResourceRow, blocks: string): boolean => {
    const row = originals.get(address);
    return row !== undefined && mayBeCopy(row, blocks);
  };
  const unrefreshed = (row: ResourceRow, blocks: string): unknown =>
    memberOf(plan.resource_drift.get(row.address), "before", blocks) ?? row.values[blocks];
  const tracked = (side: "before" | "after"): Deployment => {
    const [rows, rulesIn] =
      side === "before"
        ? [prior.length > 0 ? prior : rowsBeforeChanges(document), unrefreshed]
        : [[...read, ...planned], (row: ResourceRow, blocks: string) => row.values[blocks]];
    const own = rows.map((row) => withBlocks(row, (blocks) => (isCopy(row, blocks) ? [] : rulesIn(row, blocks))));
    return recordedDeployment(own, document, side === "after" ? details : undefined);
  };
  return { ...recordedDeployment([...read, ...planned.map(undoRefresh)], document, details), tracked };
}

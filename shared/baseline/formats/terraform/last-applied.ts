// What a state says that the last apply left in each firewall that the source declares.
import { DIRECTIONS, type Direction, type Rule } from "../../../model/rule.ts";
import { byId } from "../../../util/collections.ts";
import type { DesiredFirewall } from "../../model/baseline.ts";
import { asCreated, isRecreated } from "../../model/replacement.ts";
import type { Deployment } from "../../resources/deployment.ts";
import { INLINE_BLOCKS } from "./records/plan.ts";
import type { ResourceRow } from "./records/rows.ts";

/** Where the source writes no inline rule or ignores changes to them, those in state are a refresh's copies. */
export function withoutCopies(rows: readonly ResourceRow[], source: Deployment): ResourceRow[] {
  return rows.map((row) => {
    const inline = row.mode === "managed" ? INLINE_BLOCKS.filter((blocks) => blocks in row.values) : [];
    const written = inline.length > 0 ? source.resource(row.address) : undefined;
    if (!written) return row;
    const copies = inline.filter((name) => written.isUnset?.(name) || written.ignores?.(name));
    return { ...row, values: { ...row.values, ...Object.fromEntries(copies.map((name) => [name, []])) } };
  });
}

/** `before` and `after` are the plan's firewall at each end, without a refresh's copies. */
export function withPlanStart(
  entry: DesiredFirewall,
  before?: DesiredFirewall,
  after?: DesiredFirewall,
): DesiredFirewall {
  if (!before) return { ...(entry.adoptsDefault ? asCreated(entry) : entry), beforePlan: {}, isNew: !entry.partial };
  const [rules, updates] = [{ ...entry.rules }, entry.updates && { ...entry.updates }];
  for (const direction of DIRECTIONS) {
    if (updates?.[direction] !== "merge" || after?.rules[direction]?.length) continue;
    // All that is left is copies: of standalone rules that the plan deletes, or of rules that it does not touch.
    if (before.rules[direction]?.length) rules[direction] = [];
    else updates[direction] = "ignore";
  }
  return { ...entry, rules, updates, beforePlan: before.rules };
}

/** `tracked` are the state's firewalls without a refresh's copies, and `recorded` are the same with them. */
export function withLastApplied(
  declared: readonly DesiredFirewall[],
  tracked: readonly DesiredFirewall[],
  recorded: readonly DesiredFirewall[],
): DesiredFirewall[] {
  const [trackedById, recordedById] = [byId(tracked), byId(recorded)];
  return declared.map((written) => {
    const entry = { ...written, isRecreatedByState: isRecreated(written, trackedById.get(written.id)) };
    const own = trackedById.get(entry.id)?.rules;
    if (!own) return entry;
    const rulesOf = (direction: Direction): readonly Rule[] => {
      const rules = own[direction] ?? [];
      if (rules.length > 0 || entry.rules[direction]?.length) return rules;
      // With no rule on either side, a copy looks the same as the last inline rule taken out of the source.
      return (recordedById.get(entry.id)?.rules[direction] ?? []).map((rule) => ({ ...rule, optional: true }));
    };
    const compared = DIRECTIONS.filter((direction) => entry.rules[direction]);
    return { ...entry, lastApplied: Object.fromEntries(compared.map((direction) => [direction, rulesOf(direction)])) };
  });
}

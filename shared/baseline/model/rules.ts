// The rules that code stands for, whichever format it is written in.

import type { RootCause } from "../../model/root-cause.ts";
import { DIRECTIONS, type Direction, type Rule } from "../../model/rule.ts";
import type { DesiredFirewall } from "./baseline.ts";
import { unresolvedCondition } from "./unknown.ts";

export const ACTIONS = ["allow", "deny"] as const;

/** A rule as far as it could be read. `unresolved` says why a field is undefined, or is as wide as it could be. */
interface WrittenRule extends Omit<Rule, "direction" | "action"> {
  readonly direction: Direction | undefined;
  readonly action: Rule["action"] | undefined;
}

/** Makes a rule optional if it was not fully read, or if an unknown `condition` decides whether it exists. */
export function withUncertainty<T extends Pick<Rule, "optional" | "unresolved">>(rule: T, condition?: RootCause): T {
  const { optional, unresolved } = rule;
  if (!condition) return unresolved ? { ...rule, optional: true } : rule;
  const facts = { conditional: !optional && !unresolved, unknownService: unresolved?.unknownService };
  return { ...rule, optional: true, unresolved: { ...unresolvedCondition(condition), ...facts } };
}

/** One rule or, where its direction or action is unknown, an optional rule for each that it could have. */
export function declaredRules(written: WrittenRule, condition?: RootCause): Rule[] {
  const fields = withUncertainty(written, condition);
  return (written.direction ? [written.direction] : DIRECTIONS).flatMap((direction) =>
    (written.action ? [written.action] : ACTIONS).map((action) => ({ ...fields, direction, action })),
  );
}

/** With `keepEmpty`, a direction that has no rule is closed. Otherwise it is left out, and so is not compared. */
export function byDirection(rules: readonly Rule[], keepEmpty: boolean): DesiredFirewall["rules"] {
  const split = DIRECTIONS.map((each) => [each, rules.filter(({ direction }) => direction === each)] as const);
  return Object.fromEntries(split.filter(([, own]) => keepEmpty || own.length > 0));
}

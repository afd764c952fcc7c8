import { asBool, asInteger, asString, toSet } from "../../values/convert.ts";
import { checkLimit } from "../../values/limits.ts";
import { isPending, toUnknown } from "../../values/pending.ts";
import { hasSensitive } from "../../values/sensitive.ts";
import {
  bool,
  EvaluationError,
  list,
  NULL,
  number,
  object,
  type Unknown,
  unknown,
  type Value,
} from "../../values/value.ts";
import { evaluate, orUnknown } from "./hcl/evaluate.ts";
import { listIterations, withIteration } from "./hcl/iterate.ts";
import { type Scope, withName } from "./hcl/scope.ts";
import type { Block, Expression } from "./hcl/syntax/ast.ts";
import type { EvaluationRun } from "./run.ts";

/** The key and scope of one instance of a resource or module block. */
export interface InstanceSlot {
  /** `[0]`, `["a"]`, `[*]` where the key is unknown, or nothing. */
  readonly suffix: string;
  readonly key?: string | number;
  readonly scope: Scope;
  /** Why this slot stands for any number of instances. */
  readonly uncertain?: Unknown;
}

export interface Expansion<T> {
  readonly instances: readonly T[];
  /** The value of the block's name in an expression. */
  readonly value: Value;
}

export function expand<T extends { readonly value: Value }>(
  block: Block,
  scope: Scope,
  run: EvaluationRun,
  create: (slot: InstanceSlot) => T,
): Expansion<T> {
  const count = block.attributes.get("count")?.expression;
  const forEach = block.attributes.get("for_each")?.expression;
  const repeated = count ? expandCount(count, scope) : forEach && expandForEach(forEach, scope);
  const slots = repeated ?? expandEnabled(block, scope);
  run.countInstances(slots.length, block.range);
  const instances = slots.map(create);
  const values = instances.map((instance) => instance.value);
  if (!repeated) return { instances, value: values[0] ?? NULL };
  const unkeyed = slots.find((slot) => slot.key === undefined);
  const unknownKey =
    unkeyed &&
    (unkeyed.uncertain ?? unknown("a key of for_each is known only to the cloud", block.range, { needs: "state" }));
  if (unknownKey && slots.length === 1)
    return { instances, value: { ...unknownKey, element: values[0], bounds: values[0]?.bounds } };
  if (count) return { instances, value: list(values) };
  const entries = slots.flatMap(({ key }, at) => (key === undefined ? [] : [[`${key}`, values[at] ?? NULL] as const]));
  return { instances, value: object(entries, unknownKey) };
}

/** OpenTofu can switch off a block that has neither `count` nor `for_each`. */
function expandEnabled({ blocks }: Block, scope: Scope): InstanceSlot[] {
  const expression = blocks.find(({ type }) => type === "lifecycle")?.attributes.get("enabled")?.expression;
  if (!expression) return [{ suffix: "", scope }];
  const enabled = orUnknown(expression.range, () => {
    const value = evaluate(expression, scope);
    return isPending(value) ? value : bool(asBool(value));
  });
  if (isPending(enabled)) return [{ suffix: "", scope, uncertain: toUnknown(enabled) }];
  return asBool(enabled) ? [{ suffix: "", scope }] : [];
}

function expandCount(expression: Expression, scope: Scope): InstanceSlot[] {
  const count = orUnknown(expression.range, () => {
    const value = evaluate(expression, scope);
    if (!isPending(value) && asInteger(value) < 0) throw new EvaluationError("count is negative");
    return value;
  });
  const withIndex = (index: Value): Scope => withName(scope, "count", object([["index", index]]));
  if (isPending(count)) return [{ suffix: "[*]", scope: withIndex(toUnknown(count)), uncertain: toUnknown(count) }];
  const length = asInteger(count);
  checkLimit("instances of resources, modules and dynamic blocks", length, expression.range);
  return Array.from({ length }, (_, key) => ({ suffix: `[${key}]`, key, scope: withIndex(number(key)) }));
}

function expandForEach(expression: Expression, scope: Scope): InstanceSlot[] {
  const collection = orUnknown(expression.range, () => asKeyed(evaluate(expression, scope)));
  let unknownKeys = 0;
  return listIterations(collection).map(({ key, value, uncertain }): InstanceSlot => {
    const each = withIteration(scope, "each", key, value);
    if (!isPending(key)) return { suffix: `[${JSON.stringify(asString(key))}]`, key: asString(key), scope: each };
    unknownKeys++;
    return { suffix: unknownKeys === 1 ? "[*]" : `[*${unknownKeys}]`, scope: each, uncertain };
  });
}

/** A list counts as a set, since Terraform makes one of `[]` in `enabled ? toset(names) : []`. */
function asKeyed(value: Value): Value {
  // Keys become part of addresses, which are shown.
  if (value.kind === "list" ? hasSensitive(value) : value.sensitive)
    throw new EvaluationError("for_each cannot use a sensitive value");
  if (value.kind === "object" || isPending(value)) return value;
  if (value.kind !== "list" || !value.items.every((item) => item.kind === "string" || isPending(item))) {
    throw new EvaluationError("for_each needs a map or a set of strings");
  }
  return toSet(value.items);
}

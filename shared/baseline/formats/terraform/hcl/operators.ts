import { boundsAt, withBounds } from "../../../values/bounds.ts";
import {
  asBool,
  asInteger,
  asNumber,
  asString,
  identityKey,
  isNonEmpty,
  typeMismatch,
} from "../../../values/convert.ts";
import { isPending, oneOf, toUnknown, whyLengthUnknown, whyUnknown } from "../../../values/pending.ts";
import {
  bool,
  EvaluationError,
  entriesOf,
  isBlank,
  NULL,
  number,
  type Pending,
  type Value,
  valueAt,
} from "../../../values/value.ts";
import type { Operator } from "./syntax/ast.ts";

const NUMBER_OPERATORS: Record<Exclude<Operator, "&&" | "||" | "==" | "!=">, (a: number, b: number) => Value> = {
  "+": (a, b) => number(a + b),
  "-": (a, b) => number(a - b),
  "*": (a, b) => number(a * b),
  "/": (a, b) => number(a / b),
  "%": (a, b) => number(b === 0 ? a : a % b),
  "<": (a, b) => bool(a < b),
  "<=": (a, b) => bool(a <= b),
  ">": (a, b) => bool(a > b),
  ">=": (a, b) => bool(a >= b),
};

export function applyOperator(operator: Operator, left: Value, evaluateRight: () => Value): Value {
  if (operator === "&&" || operator === "||")
    return shortCircuit(operator === "||", [() => left, evaluateRight], (operand) => operand());
  const right = evaluateRight();
  if (operator === "==") return equals(left, right);
  if (operator === "!=") return not(equals(left, right));
  if (isPending(left)) return toUnknown(left);
  if (isPending(right)) return toUnknown(right);
  const sensitive = left.sensitive || right.sensitive;
  return { ...NUMBER_OPERATORS[operator](asNumber(left), asNumber(right)), sensitive };
}

export function not(value: Value): Value {
  return isPending(value) ? toUnknown(value) : bool(!asBool(value));
}

/** "Any" when `decisive` is true and "all" when it is false. One decisive operand outweighs the unknown ones. */
export function shortCircuit<T>(
  decisive: boolean,
  operands: readonly T[],
  test: (operand: T, at: number) => Value,
): Value {
  let pending: Value | undefined;
  for (const [at, operand] of operands.entries()) {
    const value = test(operand, at);
    if (isPending(value)) pending ??= toUnknown(value);
    else if (asBool(value) === decisive) return bool(decisive);
  }
  return pending ?? bool(!decisive);
}

/** As in Terraform, types must match too: a list is never equal to a tuple. */
export function equals(a: Value, b: Value): Value {
  if (isPending(a)) return equalsPending(a, b);
  if (isPending(b)) return equalsPending(b, a);
  if (a.kind === "list" && b.kind === "list") {
    if (a.type !== b.type) return bool(false);
    const open = whyLengthUnknown(a.items) ?? whyLengthUnknown(b.items);
    if (open || a.items.length !== b.items.length) return open ?? bool(false);
    return shortCircuit(false, a.items, (item, at) => equals(item, b.items[at] ?? NULL));
  }
  if (a.kind === "object" && b.kind === "object") {
    if (a.type !== b.type) return bool(false);
    const open = a.rest ?? b.rest;
    if (open || JSON.stringify(a.keys) !== JSON.stringify(b.keys)) return open ?? bool(false);
    return shortCircuit(false, entriesOf(a), ([key, item]) => equals(item, b.get(key) ?? NULL));
  }
  return bool(a.kind === b.kind && ("value" in a && "value" in b ? a.value === b.value : true));
}

function equalsPending(pending: Pending, other: Value): Value {
  if (other.kind === "null" && pending.kind === "template") return bool(false);
  if (isBlank(other) && isNonEmpty(pending)) return bool(false);
  // Modules take the word for their own group, and no id is that word.
  const isId = pending.kind === "reference" && /(^|_)id$/.test(String(pending.path.at(-1)));
  if (isId && other.kind === "string" && other.value === "self") return bool(false);
  const key = identityKey(pending);
  return key !== undefined && key === identityKey(other) ? bool(true) : toUnknown(pending);
}

/** The values of a map that is evaluated already and has no further keys. */
function knownElements(map: Value): Value[] {
  const isWhole = map.kind === "object" && !map.rest && !map.sensitive && map.weight > 1;
  return isWhole ? entriesOf(map).map(([, value]) => value) : [];
}

/** `collection[key]` and `collection.key`. A `name` is written in the source, so an error may show it. */
export function index(collection: Value, key: Value, name?: string): Value {
  if (collection.kind === "unknown" && collection.options && !collection.sensitive && !isPending(key)) {
    const at = (option: Value): Value | undefined =>
      option.kind === "object" ? valueAt(option, asString(key)) : undefined;
    return oneOf(
      collection.options.map((option) => at(option) ?? toUnknown(collection)),
      collection,
    );
  }
  if (collection.kind === "unknown") {
    const bounds = boundsAt(collection, key.kind === "string" ? key.value : undefined);
    return withBounds({ ...toUnknown(collection), isInput: collection.isInput }, bounds);
  }
  if (collection.kind === "template") return toUnknown(collection);
  if (isPending(key)) return withBounds(oneOf(knownElements(collection), key), collection.bounds);
  if (collection.kind === "reference") return collection.step(key.kind === "number" ? key.value : asString(key));
  if (collection.kind === "object") {
    const found = valueAt(collection, asString(key));
    if (found) return found;
    throw new EvaluationError(name ? `there is no attribute "${name}"` : "the map has no such key");
  }
  if (collection.kind !== "list" || name)
    throw typeMismatch(name ? `an object with "${name}"` : "a collection", collection);
  if (collection.type === "set") throw new EvaluationError("a set has no index");
  const position = asInteger(key);
  const found = whyLengthUnknown(collection.items.slice(0, position + 1)) ?? collection.items[position];
  if (!found) throw new EvaluationError("the index is outside the list");
  return found;
}

/** The result of a conditional whose condition is pending: known only if both branches are equal. */
export function mergeBranches(a: Value, b: Value, condition: Pending): Value {
  const same = !whyUnknown(a) && identityKey(a) === identityKey(b);
  return same ? a : oneOf([a, b], condition);
}

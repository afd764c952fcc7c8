// Collection functions move values without looking inside them, so references, unknowns and origins pass through.

import {
  asInteger,
  asList,
  asObject,
  asString,
  distinct,
  isNonEmpty,
  toPrimitive,
  unify,
  widen,
} from "../../../../values/convert.ts";
import type { FunctionTable } from "../../../../values/evaluation.ts";
import { checkLimit } from "../../../../values/limits.ts";
import {
  isPending,
  mayBeAnything,
  oneOf,
  spread,
  toUnknown,
  unlessReplaced,
  whyLengthUnknown,
} from "../../../../values/pending.ts";
import { markSensitive } from "../../../../values/sensitive.ts";
import {
  bool,
  EvaluationError,
  entriesOf,
  isBlank,
  type List,
  list,
  NULL,
  number,
  object,
  string,
  type Unknown,
  type Value,
  valueAt,
} from "../../../../values/value.ts";
import { equals, index, shortCircuit } from "../operators.ts";
import { graphemes } from "./strings.ts";

/** The elements of a list. A pending list gives one spread element. */
export function asItems(value: Value): readonly Value[] {
  return isPending(value) ? [spread(value)] : asList(value).items;
}

function sequenceType(values: readonly Value[]): List["type"] {
  return values.every((value) => value.kind === "list" && value.type !== "tuple") ? "list" : "tuple";
}

function flatten(value: Value): readonly Value[] {
  if (value.kind === "list") return value.items.flatMap(flatten);
  return [mayBeAnything(value) ? spread(value) : value];
}

/** An unknown map becomes the result's `rest`, and may override any key before it. */
function merge(...maps: Value[]): Value {
  let rest: Unknown | undefined;
  const given = maps.filter((map) => map.kind !== "null");
  const entries = new Map<string, Value>();
  let overridable = new Set<string>();
  for (const map of given) {
    const pending = isPending(map) ? toUnknown(map) : asObject(map).rest;
    rest ??= pending;
    if (pending) overridable = new Set(entries.keys());
    for (const [key, value] of isPending(map) ? [] : entriesOf(asObject(map))) {
      entries.set(key, value);
      if (asObject(map).overridable?.has(key)) overridable.add(key);
      else overridable.delete(key);
    }
  }
  const allMaps = given.length > 0 && given.every((map) => map.kind === "object" && map.type === "map");
  const sensitive = maps.some((map) => map.sensitive);
  return { ...object(entries, rest), type: allMaps ? "map" : "object", sensitive, overridable };
}

function element(sequence: Value, position: Value): Value {
  if (isPending(sequence) || isPending(position)) return index(sequence, position);
  const { items } = asList(sequence);
  if (items.length === 0) throw new EvaluationError("the list is empty");
  const at = asInteger(position);
  return whyLengthUnknown(at < 0 ? items : items.slice(0, at + 1)) ?? items.at(at % items.length) ?? NULL;
}

function lookup(map: Value, key: Value, ...[fallback]: Value[]): Value {
  if (isPending(key) && !isPending(map) && fallback) return oneOf([index(map, key), fallback], key);
  if (isPending(map) || !fallback) return index(map, key);
  const table = asObject(map);
  const sample = (): Value => (table.type === "map" ? table.get(table.keys[0] ?? "") : undefined) ?? NULL;
  return valueAt(table, asString(key)) ?? widen(fallback, sample);
}

function length(value: Value): Value {
  if (isPending(value)) return toUnknown(value);
  if (value.kind === "string") return number(graphemes(value.value).length);
  if (value.kind === "object") return value.rest ?? number(value.keys.length);
  return whyLengthUnknown(asList(value).items) ?? number(asList(value).items.length);
}

function coalesce(...values: Value[]): Value {
  const found = unify(values).find((value) => !isBlank(value));
  if (!found) throw new EvaluationError("every argument is null or empty");
  return isPending(found) && !isNonEmpty(found) ? toUnknown(found) : found;
}

function coalescelist(...lists: Value[]): Value {
  const found = lists.find((value) => value.kind !== "null" && asItems(value).length > 0);
  if (!found) throw new EvaluationError("every list is empty");
  const items = asItems(found);
  return (items.every((item) => item.spread) ? whyLengthUnknown(items) : undefined) ?? found;
}

/** Maps each entry to a list element, in key order. */
function projectEntries(map: Value, pick: (entry: [string, Value]) => Value): Value {
  if (isPending(map)) return toUnknown(map);
  const { rest, type } = asObject(map);
  const known = entriesOf(asObject(map)).map(pick);
  return list(rest ? [spread(rest), ...known] : known, type === "map" ? "list" : "tuple");
}

/** A slice has a known length even when the list, such as a region's zones, is unknown. */
function slice(values: Value, from: Value, to: Value): Value {
  const pendingBound = [from, to].find(isPending);
  if (pendingBound) return toUnknown(pendingBound);
  const [items, start, end] = [asItems(values), asInteger(from), asInteger(to)];
  const pending = whyLengthUnknown(items.slice(0, end));
  if (start < 0 || start > end || (!pending && end > items.length))
    throw new EvaluationError("the range is outside the list");
  checkLimit("elements in a value", end - start);
  const sliced = pending ? Array.from({ length: end - start }, () => pending) : items.slice(start, end);
  return list(sliced, sequenceType([values]));
}

/** `map()` from before Terraform 0.15: alternating keys and values. */
function legacyMap(...args: Value[]): Value {
  const keys = args.filter((_, at) => at % 2 === 0);
  const pending = keys.find(isPending);
  return pending ? toUnknown(pending) : object(keys.map((key, at) => [asString(key), args[at * 2 + 1] ?? NULL]));
}

function anyOrAll(decisive: boolean, values: readonly Value[]): Value {
  return shortCircuit(decisive, values, (value) => (value.kind === "null" ? bool(false) : value));
}

/** Functions whose cost does not grow with the collection. */
export const ACCESSORS: FunctionTable = { element, length, lookup };

export const PARTIAL_COLLECTIONS: FunctionTable = {
  alltrue: (values) => anyOrAll(false, asItems(values)),
  anytrue: (values) => anyOrAll(true, asItems(values)),
  coalesce,
  coalescelist,
  compact(values) {
    const toItem = (item: Value): Value =>
      isPending(item) && !isNonEmpty(item) ? spread(item) : toPrimitive(item, "string");
    const kept = asItems(values).filter((item) => !isBlank(item));
    return list(kept.map(toItem), "list");
  },
  concat(...lists) {
    const [items, type] = [lists.flatMap(asItems), sequenceType(lists)];
    return list(type === "list" ? unify(items) : items, type);
  },
  contains(values, wanted) {
    const comparisons = asItems(values).map((item) => equals(item, wanted));
    return anyOrAll(true, comparisons);
  },
  distinct: (values) => list(distinct(asItems(values)), "list"),
  ephemeralasnull: (value) => value,
  flatten: (values) => list(asItems(values).flatMap(flatten)),
  keys: (map) => projectEntries(map, ([key]) => ({ ...string(key), sensitive: map.sensitive })),
  list: (...items) => list(items, "list"),
  map: legacyMap,
  merge,
  nonsensitive: (value) => markSensitive(value, false),
  reverse: (values) => list(asItems(values).toReversed(), sequenceType([values])),
  sensitive: (value) => markSensitive(value),
  slice,
  tobool: (value) => toPrimitive(value, "bool"),
  tolist: (value) => (value.kind === "null" || isPending(value) ? value : list(unify(asItems(value)), "list")),
  tomap(value) {
    if (value.kind === "null" || isPending(value)) return value;
    const entries = entriesOf(asObject(value));
    const values = unify(entries.map(([, item]) => item));
    const unified = entries.map(([key], at) => [key, values[at] ?? NULL] as const);
    const { rest, sensitive, overridable } = asObject(value);
    return { ...object(unified, rest), type: "map", sensitive, overridable };
  },
  tonumber: (value) => toPrimitive(value, "number"),
  tostring: (value) => toPrimitive(value, "string"),
  values: (map) =>
    projectEntries(map, ([key, value]) =>
      unlessReplaced(value, asObject(map).overridable?.has(key) ? asObject(map).rest : undefined),
    ),
};

/** Functions that need the length of each list, but not its elements. */
export const KNOWN_LENGTH: FunctionTable = {
  chunklist(values, size) {
    const items = unify(asItems(values));
    if (asInteger(size) < 0) throw new EvaluationError("the size is negative");
    const step = asInteger(size) || items.length || 1;
    const chunk = (_: unknown, at: number): Value => list(items.slice(at * step, (at + 1) * step), "list");
    return list(Array.from({ length: Math.ceil(items.length / step) }, chunk), "list");
  },
  index(values, wanted) {
    for (const [position, item] of asItems(values).entries()) {
      const same = equals(item, wanted);
      if (same.kind !== "bool") return same;
      if (same.value) return number(position);
    }
    throw new EvaluationError("the element is not in the list");
  },
  one(values) {
    if (asItems(values).length > 1) throw new EvaluationError("the list has more than one element");
    return asItems(values)[0] ?? NULL;
  },
  zipmap(keys, values) {
    const [names, items] = [asItems(keys), asItems(values)];
    if (names.length !== items.length) throw new EvaluationError("the lists differ in length");
    const entries = names.flatMap((name, at) =>
      isPending(name) ? [] : [[asString(name), items[at] ?? NULL] as const],
    );
    const pending = names.find(isPending);
    return {
      ...object(entries, pending && toUnknown(pending)),
      type: sequenceType([values]) === "list" ? "map" : "object",
      sensitive: names.some((name) => name.sensitive),
    };
  },
};

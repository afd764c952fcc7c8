import { append, compareText } from "../../../../../util/collections.ts";
import { asList, asObject, asString, identityKey, toPrimitive, toSet, unify } from "../../../../values/convert.ts";
import type { FunctionTable } from "../../../../values/evaluation.ts";
import { checkLimit } from "../../../../values/limits.ts";
import { isPending, spread, whyLengthUnknown } from "../../../../values/pending.ts";
import { EvaluationError, entriesOf, list, object, string, type Value } from "../../../../values/value.ts";
import { asItems } from "./collections.ts";

function setproduct(first: Value, second: Value, ...more: Value[]): Value {
  const all = [first, second, ...more];
  const factors = all.map(asItems);
  const definite = factors.map((items) => unify(items.filter((item) => !item.spread)));
  const size = definite.reduce((product, items) => product * Math.max(items.length, 1), all.length);
  checkLimit("elements in a value", size);
  let rows: Value[][] = [[]];
  for (const items of definite) rows = rows.flatMap((row) => items.map((item) => [...row, item]));
  const open = whyLengthUnknown(factors.flat());
  const items = [...rows.map((row) => list(row)), ...(open ? [spread(open)] : [])];
  return all.some((value) => value.kind === "list" && value.type === "set") ? toSet(items) : list(items, "list");
}

/** With a pending element the order is unknown, so all that can be said is which elements there are. */
function sort(values: Value): Value {
  const items = asItems(values).map((item) => toPrimitive(item, "string"));
  const known = items.filter((item) => !isPending(item)).sort((a, b) => compareText(asString(a), asString(b)));
  const pending = items.filter(isPending).map((item) => (items.length > 1 ? spread(item) : item));
  return list([...pending, ...known], "list");
}

function filterMembers(first: Value, others: readonly Value[], keepsMembers: boolean): Value {
  const isText = [first, ...others].some((set) => asList(set).items.some((item) => item.kind === "string"));
  const members = (set: Value): Value[] =>
    asList(set).items.map((item) => (isText ? toPrimitive(item, "string") : item));
  const sets = others.map((other) => new Set(members(other).map(identityKey)));
  return toSet(members(first).filter((item) => sets.every((set) => set.has(identityKey(item)) === keepsMembers)));
}

export const PARTIAL_SETS: FunctionTable = {
  setproduct,
  setunion: (first, ...others) => toSet([first, ...others].flatMap(asItems)),
  sort,
  toset: (value) => (value.kind === "null" ? value : toSet(asItems(value))),
};

export const SETS: FunctionTable = {
  matchkeys(values, keys, wanted) {
    const [items, names] = [asList(values).items, asList(keys).items.map(identityKey)];
    if (items.length !== names.length) throw new EvaluationError("the lists differ in length");
    const found = new Set(asList(wanted).items.map(identityKey));
    const matched = items.filter((_, at) => found.has(names[at]));
    return list(matched, "list");
  },
  setintersection: (first, ...others) => filterMembers(first, others, true),
  setsubtract: (first, second) => filterMembers(first, [second], false),
  transpose(map) {
    const groups = new Map<string, Value[]>();
    for (const [key, values] of entriesOf(asObject(map))) {
      for (const name of asList(values).items.map(asString)) append(groups, name, string(key));
    }
    return { ...object(Array.from(groups, ([name, keys]) => [name, list(keys, "list")])), type: "map" };
  },
};

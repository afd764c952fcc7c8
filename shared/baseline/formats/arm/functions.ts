// The template functions that need only their arguments. Names are in lower case.
import * as subnets from "../../../packets/subnets.ts";
import { uniqueBy } from "../../../util/collections.ts";
import { asBool, asInteger, asList, asObject, asString, concatenate, identityKey } from "../../values/convert.ts";
import type { FunctionTable } from "../../values/evaluation.ts";
import { checkLimit } from "../../values/limits.ts";
import { isPending, toUnknown, whyUnknown } from "../../values/pending.ts";
import { hasSensitive, markSensitive } from "../../values/sensitive.ts";
import {
  bool,
  EvaluationError,
  entriesOf,
  fromJson,
  list,
  NULL,
  number,
  object,
  string,
  type Value,
} from "../../values/value.ts";
import { itemsIn, joinValues, member, tryIndex, whyCountUnknown } from "./values.ts";

const lower = (value: Value): string => asString(value).toLowerCase();
const same = (a: Value, b: Value): boolean => identityKey(a) === identityKey(b);
const text = (value: Value): string =>
  value.kind === "bool" ? (value.value ? "True" : "False") : value.kind === "null" ? "" : asString(value);
const asPart = (value: Value): Value => (isPending(value) ? value : { ...value, ...string(text(value)) });
const numbers = (args: Value[]): number[] => args.flatMap(itemsIn).map(asInteger);

function sizeOf(value: Value): number {
  if (value.kind === "list") return value.items.length;
  return value.kind === "object" ? value.keys.length : text(value).length;
}

function slice(value: Value, start: number, end?: number): Value {
  return value.kind === "list" ? list(value.items.slice(start, end)) : string(asString(value).slice(start, end));
}

function compare(a: Value, b: Value): number {
  return a.kind === "number" ? a.value - asInteger(b) : asString(a).localeCompare(asString(b), "en");
}

function mapText(value: Value, change: (text: string) => string): Value {
  if (value.kind === "template") return concatenate(value.parts.map((part) => mapText(part, change)));
  return isPending(value) ? value : { ...string(change(asString(value))), sensitive: value.sensitive };
}

function merge(values: readonly Value[], isDeep: boolean): Value {
  const pending = values.find(isPending);
  if (pending) return toUnknown(pending);
  const merged = new Map<string, readonly [string, Value]>();
  for (const [key, value] of values.flatMap((each) => (each.kind === "null" ? [] : entriesOf(asObject(each))))) {
    const [name = key, earlier] = merged.get(key.toLowerCase()) ?? [];
    const isNested = isDeep && earlier?.kind === "object" && value.kind === "object";
    merged.set(key.toLowerCase(), [name, isNested ? merge([earlier, value], true) : value]);
  }
  return { ...object(merged.values()), sensitive: values.some(({ sensitive }) => sensitive) };
}

/** `and` and `or`: one argument with this value decides, whatever the others are. */
function decidedBy(decisive: boolean, args: Value[]): Value {
  if (args.some((arg) => !isPending(arg) && asBool(arg) === decisive)) return bool(decisive);
  return whyUnknown(list(args)) ?? bool(!decisive);
}

function format(pattern: Value, ...args: Value[]): Value {
  if (isPending(pattern)) return toUnknown(pattern);
  const fill = (piece: string): Value => {
    const [, at, digits] = /^\{(\d+)(?::[dD](\d\d?)|:(0+))?\}$/.exec(piece)?.filter(Boolean) ?? [];
    if (at === undefined && /^\{\d/.test(piece)) throw new EvaluationError("this format is not supported");
    if (at === undefined) return { ...string(piece.replace(/^([{}])\1$/, "$1")), sensitive: pattern.sensitive };
    const arg = args[Number(at)];
    if (!arg) throw new EvaluationError("format() needs more arguments");
    const width = digits && arg.kind === "number" ? Number(digits) || digits.length : 0;
    return mapText(asPart(arg), (own) => own.padStart(width, "0"));
  };
  const pieces = asString(pattern).split(/(\{\{|\}\}|\{\d[^{}]*\})/);
  return concatenate(pieces.map(fill));
}

export function parseJsonValue(written: string): Value {
  try {
    // Azure also takes single quotes.
    return fromJson(JSON.parse(written.includes('"') ? written : written.replaceAll("'", '"')));
  } catch (error) {
    throw error instanceof SyntaxError ? new EvaluationError("the text is not JSON") : error;
  }
}

function inBlock(block: Value, find: (parent: subnets.Subnet) => string | undefined): Value {
  const parent = subnets.parseSubnet(asString(block));
  const found = parent && find(parent);
  if (!found) throw new EvaluationError("the subnet or host does not fit the block");
  return string(found);
}

/** These keep what is known of their arguments, and each part keeps its own mark of being secret. */
const PARTIAL: FunctionTable = {
  and: (...args) => decidedBy(false, args),
  array: (value) => list(itemsIn(value)),
  coalesce: (...args) => args.find(({ kind }) => kind !== "null") ?? NULL,
  concat: (...args) =>
    args.some(({ kind }) => kind === "list") ? list(args.flatMap(itemsIn)) : concatenate(args.map(asPart)),
  createarray: (...args) => list(args),
  createobject(...args) {
    const keys = args.filter((_, at) => at % 2 === 0);
    const entries = (): [string, Value][] => keys.map((key, at) => [asString(key), args[2 * at + 1] ?? NULL]);
    return whyUnknown(list(keys)) ?? { ...object(entries()), sensitive: keys.some(hasSensitive) };
  },
  flatten: (lists) => list(itemsIn(lists).flatMap(itemsIn)),
  format,
  join: (items, separator) => whyCountUnknown(items) ?? joinValues(itemsIn(items), separator),
  or: (...args) => decidedBy(true, args),
  shallowmerge: (objects) => whyCountUnknown(objects) ?? merge(itemsIn(objects), false),
  tolower: (value) => mapText(value, (own) => own.toLowerCase()),
  toupper: (value) => mapText(value, (own) => own.toUpperCase()),
  tryget: (value, ...keys) => keys.reduce((outer, key) => tryIndex(outer, key) ?? NULL, value),
  union: (...args) =>
    args.some(({ kind }) => kind === "list")
      ? list(uniqueBy(args.flatMap(itemsIn), (item) => identityKey(item) ?? item))
      : merge(args, true),
};

/** These need to know which items or keys an argument has, and not their values. */
const BY_SHAPE: FunctionTable = {
  contains(container, item) {
    if (container.kind === "object") return bool(member(container, asString(item)) !== undefined);
    if (container.kind !== "list") return bool(text(container).includes(asString(item)));
    return container.items.some((each) => same(each, item)) ? bool(true) : (whyUnknown(container) ?? bool(false));
  },
  empty: (value) => bool(sizeOf(value) === 0),
  first: (value) => (value.kind === "list" ? (value.items[0] ?? NULL) : slice(value, 0, 1)),
  items: (value) =>
    list(
      entriesOf(asObject(value))
        .sort(([a], [b]) => a.localeCompare(b, "en"))
        .map(([key, item]) => object(Object.entries({ key: string(key), value: item }))),
    ),
  last: (value) => (value.kind === "list" ? (value.items.at(-1) ?? NULL) : slice(value, -1)),
  length: (value) => number(sizeOf(value)),
  objectkeys: (value) => list(asObject(value).keys.map(string)),
  skip: (value, count) => slice(value, Math.max(0, asInteger(count))),
  take: (value, count) => slice(value, 0, Math.max(0, asInteger(count))),
};

const WHOLE: FunctionTable = {
  add: (a, b) => number(asInteger(a) + asInteger(b)),
  bool: (value) => bool(value.kind === "number" ? value.value !== 0 : asBool(string(lower(value)))),
  cidrhost: (block, at) =>
    inBlock(block, (parent) => {
      // Azure counts from the first usable address.
      const host = subnets.hostAt(parent, asInteger(at) + 1);
      return host && subnets.formatStart(host);
    }),
  cidrsubnet: (block, prefix, at) =>
    inBlock(block, (parent) => {
      const fits = asInteger(prefix) >= parent.prefix && asInteger(prefix) <= parent.bits;
      const subnet = fits ? subnets.subnetAt(parent, asInteger(prefix), asInteger(at)) : undefined;
      return subnet && subnets.formatSubnet(subnet);
    }),
  div: (a, b) => number(Math.trunc(asInteger(a) / asInteger(b))),
  endswith: (value, end) => bool(lower(value).endsWith(lower(end))),
  equals: (a, b) => bool(same(a, b)),
  false: () => bool(false),
  greater: (a, b) => bool(compare(a, b) > 0),
  greaterorequals: (a, b) => bool(compare(a, b) >= 0),
  indexof: (value, item) =>
    number(value.kind === "list" ? value.items.findIndex((it) => same(it, item)) : lower(value).indexOf(lower(item))),
  int: (value) => number(asInteger(value)),
  json: (value) => parseJsonValue(asString(value)),
  lastindexof: (value, item) => number(lower(value).lastIndexOf(lower(item))),
  less: (a, b) => bool(compare(a, b) < 0),
  lessorequals: (a, b) => bool(compare(a, b) <= 0),
  max: (...args) => number(numbers(args).reduce((a, b) => Math.max(a, b), -Infinity)),
  min: (...args) => number(numbers(args).reduce((a, b) => Math.min(a, b), Infinity)),
  mod: (a, b) => number(asInteger(a) % asInteger(b)),
  mul: (a, b) => number(asInteger(a) * asInteger(b)),
  not: (value) => bool(!asBool(value)),
  null: () => NULL,
  padleft(value, width, fill = string(" ")) {
    checkLimit("characters in a string", asInteger(width));
    return string(asString(value).padStart(asInteger(width), asString(fill)));
  },
  range(start, count) {
    checkLimit("elements in a value", asInteger(count));
    return list(Array.from({ length: asInteger(count) }, (_, at) => number(asInteger(start) + at)));
  },
  replace: (value, old, fresh) => joinValues(asString(value).split(asString(old)).map(string), fresh),
  split: (value, separators) =>
    list(
      itemsIn(separators)
        .reduce((pieces, each) => pieces.flatMap((piece) => piece.split(asString(each))), [asString(value)])
        .map(string),
    ),
  startswith: (value, start) => bool(lower(value).startsWith(lower(start))),
  string: (value) =>
    string(value.kind === "list" || value.kind === "object" ? (identityKey(value) ?? "") : text(value)),
  sub: (a, b) => number(asInteger(a) - asInteger(b)),
  substring: (value, start, count = number(sizeOf(value))) =>
    slice(value, asInteger(start), asInteger(start) + asInteger(count)),
  trim: (value) => string(asString(value).trim()),
  true: () => bool(true),
  uri: (base, relative) =>
    URL.canParse(asString(relative), asString(base)) ? string(new URL(asString(relative), asString(base)).href) : NULL,
  intersection(first, ...rest) {
    const others = rest.map((other) => new Set(asList(other).items.map(identityKey)));
    return list(asList(first).items.filter((item) => others.every((keys) => keys.has(identityKey(item)))));
  },
};

/** Undefined for a function that is not one of these. */
export function callFunction(name: string, args: Value[]): Value | undefined {
  const table = [PARTIAL, BY_SHAPE, WHOLE].find((each) => Object.hasOwn(each, name));
  const builtin = table?.[name];
  if (!builtin) return undefined;
  if (args.length < builtin.length) throw new EvaluationError(`${name}() needs more arguments`);
  if (table === PARTIAL) return builtin(...args);
  const whyBlocked = (arg: Value): Value | undefined =>
    whyCountUnknown(arg) ?? (table === WHOLE || isPending(arg) ? whyUnknown(arg) : undefined);
  const result = args.map(whyBlocked).find(Boolean) ?? builtin(...args);
  // A count or a truth tells next to nothing of a secret.
  const isSecret = args.some((arg) => (table === WHOLE ? hasSensitive(arg) : arg.sensitive));
  return isSecret && result.kind !== "bool" ? markSensitive(result) : result;
}

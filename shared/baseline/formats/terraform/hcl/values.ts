import type { Place } from "../../../../util/errors.ts";
import { checkLimit } from "./limits.ts";
import type { Range } from "./syntax/ast.ts";

export type Value = Null | Bool | NumberValue | StringValue | List | ObjectValue | Pending;

/** What source alone does not settle. */
export type Pending = Unknown | Reference | Template;

interface Common {
  /** The literal that this came from unchanged. For a string it includes the quotes. */
  readonly origin?: Range;
  /** It comes from something sensitive, and must not be shown. On an object, this is about its keys. */
  readonly sensitive?: boolean;
  /** On a pending element of a list: it stands for any number of elements, perhaps none. */
  readonly spread?: boolean;
}

interface Null extends Common {
  readonly kind: "null";
}

interface Bool extends Common {
  readonly kind: "bool";
  readonly value: boolean;
}

interface NumberValue extends Common {
  readonly kind: "number";
  readonly value: number;
}

interface StringValue extends Common {
  readonly kind: "string";
  readonly value: string;
}

export interface List extends Common {
  readonly kind: "list";
  readonly type: "tuple" | "list" | "set";
  readonly items: readonly Value[];
  readonly weight: number;
}

export interface ObjectValue extends Common {
  readonly kind: "object";
  readonly type: "object" | "map";
  /** Sorted. */
  readonly keys: readonly string[];
  get(key: string): Value | undefined;
  /** Why it may have more keys than these. */
  readonly rest?: Unknown;
  /** The keys whose values that unknown part may replace. */
  readonly overridable?: ReadonlySet<string>;
  readonly weight: number;
}

export interface Unknown extends Common {
  readonly kind: "unknown";
  /** A clause that stands alone and never holds a value, such as `var.cidr has no value`. */
  readonly reason: string;
  readonly place: Place;
  /** It is a variable with no value or an unread module, or a part of one, and nothing was computed from it. */
  readonly isInput?: boolean;
  /** What any index gives, for a collection whose keys alone are unknown. */
  readonly element?: Value;
}

/** An attribute of a resource that only the cloud knows, or with an empty path the resource itself. */
export interface Reference extends Common {
  readonly kind: "reference";
  /** The address of the resource instance. */
  readonly address: string;
  readonly path: readonly (string | number)[];
  /** Where the resource is declared. */
  readonly place: Place;
  /** It is one thing, and neither null nor empty, once the resource exists. */
  readonly present: boolean;
  step(key: string | number): Value;
}

/** A string with gaps. It has at least two parts, and no two strings are neighbours. */
export interface Template extends Common {
  readonly kind: "template";
  readonly parts: readonly (StringValue | Reference | Unknown)[];
}

/** An expression that Terraform would refuse too; `try` and `can` catch it. The message never holds a value. */
export class EvaluationError extends Error {
  place: Place | undefined;
}

export const NULL: Value = { kind: "null" };

export function bool(value: boolean): Value {
  return { kind: "bool", value };
}

export function number(value: number): Value {
  if (!Number.isFinite(value)) throw new EvaluationError("the result is not a finite number");
  if (Number.isInteger(value)) return { kind: "number", value: value + 0 };
  // Terraform has far more digits, so that 0.1 + 0.2 is 0.3 there.
  const short = Number(value.toPrecision(12));
  return { kind: "number", value: short === Number(value.toPrecision(15)) ? short : value };
}

export function string(value: string): StringValue {
  checkLimit("characters in a string", value.length);
  return { kind: "string", value };
}

export function unknown(reason: string, place: Place): Unknown {
  return { kind: "unknown", reason, place };
}

export function list(items: readonly Value[], type: List["type"] = "tuple"): List {
  return { kind: "list", type, items, weight: weigh(items) };
}

export function object(source: Iterable<readonly [string, Value]>, rest?: Unknown): ObjectValue {
  const entries = new Map(source);
  const keys = [...entries.keys()].sort(compareText);
  return {
    kind: "object",
    type: "object",
    keys,
    get: (key) => entries.get(key),
    rest,
    weight: weigh(entries.values()),
  };
}

/** An object whose values are worked out only when they are asked for. */
export function lazyObject(keys: Iterable<string>, get: (key: string) => Value | undefined): ObjectValue {
  return { kind: "object", type: "object", keys: [...keys].sort(compareText), get, weight: 1 };
}

/** What a key gives, as far as that is certain. */
export function valueAt(map: ObjectValue, key: string): Value | undefined {
  return (map.overridable?.has(key) ? undefined : map.get(key)) ?? map.rest;
}

export function entriesOf(value: ObjectValue): [string, Value][] {
  return value.keys.map((key) => [key, value.get(key) ?? NULL]);
}

/** The size of a value when written out, however much of it is shared in memory. */
export function weightOf(value: Value): number {
  if (value.kind === "template") return weigh(value.parts);
  if (value.kind === "string") return 1 + (value.value.length >> 5);
  return value.kind === "list" || value.kind === "object" ? value.weight : 1;
}

function weigh(values: Iterable<Value>): number {
  let weight = 1;
  for (const value of values) weight += weightOf(value);
  checkLimit("elements in a value", weight);
  return weight;
}

export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

export function fromJson(json: unknown, depth = 0): Value {
  checkLimit("levels of nesting", depth);
  if (typeof json === "string") return string(json);
  if (typeof json === "number") return number(json);
  if (typeof json === "boolean") return bool(json);
  if (Array.isArray(json)) return list(json.map((item) => fromJson(item, depth + 1)));
  if (typeof json !== "object" || json === null) return NULL;
  return object(Object.entries(json).map(([key, item]) => [key, fromJson(item, depth + 1)]));
}

// The values that Terraform and ARM templates evaluate to, with the parts that code alone does not determine.
import type { RootCause } from "../../model/root-cause.ts";
import { compareText } from "../../util/collections.ts";
import type { Place } from "../../util/errors.ts";
import type { Unknown as SharedUnknown } from "../model/unknown.ts";
import { checkLimit } from "./limits.ts";

export type Value = Null | Bool | NumberValue | StringValue | List | ObjectValue | Pending;

/** A value that the source alone does not determine. */
export type Pending = Unknown | Reference | Template;

interface ValueMarks {
  /** The literal that the value came from unchanged. For a string the range includes the quotes. */
  readonly origin?: Range;
  /** The address of the data source that a string was read or computed from. */
  readonly suppliedBy?: string;
  /** For what `jsonencode` gives: its argument, in which a policy's addresses keep their origins and references. */
  readonly encodes?: Value;
  /** Derived from a sensitive value, so never shown. On an object, the mark covers the keys. */
  readonly sensitive?: boolean;
  /** Marks a pending list element that stands for any number of elements, perhaps none. */
  readonly spread?: boolean;
  /** For a pending value: what holds for it or, if it is a collection, for each element. */
  readonly bounds?: Bounds;
}

export interface Bounds {
  /** It is a VPC, virtual network or subnet, or a range within one. */
  readonly network?: "resource" | "range";
  /** The CIDR block that it lies in. */
  readonly block?: string;
  /** Its prefix is at least this long. */
  readonly prefixLength?: number;
}

interface Null extends ValueMarks {
  readonly kind: "null";
}

interface Bool extends ValueMarks {
  readonly kind: "bool";
  readonly value: boolean;
}

interface NumberValue extends ValueMarks {
  readonly kind: "number";
  readonly value: number;
}

interface StringValue extends ValueMarks {
  readonly kind: "string";
  readonly value: string;
}

export interface List extends ValueMarks {
  readonly kind: "list";
  readonly type: "tuple" | "list" | "set";
  readonly items: readonly Value[];
  readonly weight: number;
}

export interface ObjectValue extends ValueMarks {
  readonly kind: "object";
  readonly type: "object" | "map";
  /** Sorted. */
  readonly keys: readonly string[];
  get(key: string): Value | undefined;
  /** Why the object may have more keys than `keys`. */
  readonly rest?: Unknown;
  /** The keys whose values `rest` may replace. */
  readonly overridable?: ReadonlySet<string>;
  readonly weight: number;
}

export interface Unknown extends ValueMarks, SharedUnknown {
  readonly place: Place;
  /** The value is an unset variable or an unread module, or a part of one, with nothing computed from it. */
  readonly isInput?: boolean;
  /** The value at any index, for a collection whose keys alone are unknown. */
  readonly element?: Value;
  /** The value is one of these, and only the choice is unknown. */
  readonly options?: readonly Value[];
}

/** An attribute of a resource that only the cloud knows, or with an empty path the resource itself. */
export interface Reference extends ValueMarks {
  readonly kind: "reference";
  /** The address of the resource instance. */
  readonly address: string;
  readonly path: readonly (string | number)[];
  /** Where the resource is declared. */
  readonly place: Place;
  /** Once the resource exists, the attribute is a single value, neither null nor empty. */
  readonly present: boolean;
  step(key: string | number): Value;
}

/** A string with pending parts. There are at least two parts, and no two strings are adjacent. */
export interface Template extends ValueMarks {
  readonly kind: "template";
  readonly parts: readonly (StringValue | Reference | Unknown)[];
}

/** An expression that Terraform or Azure would refuse too; `try` and `can` catch it. The message never holds a value. */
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

export function isBlank(value: Value): boolean {
  return value.kind === "null" || (value.kind === "string" && value.value === "");
}

export function unknown(reason: string, place: Place, facts: Partial<RootCause> = {}): Unknown {
  const { about, needs, variable, key } = facts;
  return { kind: "unknown", reason, place, about, needs, variable, key };
}

/** An unknown whose reason is a clause about one named value. */
export function namedUnknown(about: string, predicate: string, place: Place, facts?: Partial<RootCause>): Unknown {
  return unknown(`${about} ${predicate}`, place, { ...facts, about });
}

export function list(items: readonly Value[], type: List["type"] = "tuple"): List {
  return { kind: "list", type, items, weight: totalWeight(items) };
}

export function object(source: Iterable<readonly [string, Value]>, rest?: Unknown): ObjectValue {
  const entries = new Map(source);
  return { ...lazyObject(entries.keys(), (key) => entries.get(key)), rest, weight: totalWeight(entries.values()) };
}

/** An object whose values are evaluated on demand. */
export function lazyObject(keys: Iterable<string>, get: (key: string) => Value | undefined): ObjectValue {
  return { kind: "object", type: "object", keys: [...keys].sort(compareText), get, weight: 1 };
}

/** The value at a key, or the map's `rest` if that may supply or override it. */
export function valueAt(map: ObjectValue, key: string): Value | undefined {
  return (map.overridable?.has(key) ? undefined : map.get(key)) ?? map.rest;
}

export function entriesOf(value: ObjectValue): [string, Value][] {
  return value.keys.map((key) => [key, value.get(key) ?? NULL]);
}

/** The size of a value when written out, however much of it is shared in memory. */
export function weightOf(value: Value): number {
  if (value.kind === "template") return totalWeight(value.parts);
  if (value.kind === "string") return 1 + (value.value.length >> 5);
  return value.kind === "list" || value.kind === "object" ? value.weight : 1;
}

function totalWeight(values: Iterable<Value>): number {
  let weight = 1;
  for (const value of values) weight += weightOf(value);
  checkLimit("elements in a value", weight);
  return weight;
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

/** A range of a file. The offsets are for `String.slice` on the decoded text. */
export interface Range extends Place {
  readonly line: number;
  readonly start: number;
  readonly end: number;
}

/** Valid Terraform that is not implemented here. `try` does not catch this error. */
export class UnsupportedError extends Error {}

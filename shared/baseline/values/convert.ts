import { compareText } from "../../util/collections.ts";
import { checkLimit } from "./limits.ts";
import { findPart, formatReference, isPending, spread } from "./pending.ts";
import {
  EvaluationError,
  entriesOf,
  type List,
  list,
  type ObjectValue,
  string,
  type Template,
  type Value,
} from "./value.ts";

export function typeMismatch(expected: string, value: Value): EvaluationError {
  const found = value.kind === "null" ? "null" : `${value.kind === "object" ? "an" : "a"} ${value.kind}`;
  return new EvaluationError(`expected ${expected}, found ${found}`);
}

export function asString(value: Value): string {
  if (value.kind === "string") return value.value;
  if (value.kind === "bool") return String(value.value);
  if (value.kind !== "number") throw typeMismatch("a string", value);
  const text = String(value.value);
  if (!text.includes("e")) return text;
  return value.value.toLocaleString("en-US", { useGrouping: false, maximumFractionDigits: 20 });
}

export function asNumber(value: Value): number {
  if (value.kind === "number") return value.value;
  if (value.kind === "string" && /^[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?$/.test(value.value))
    return Number(value.value);
  throw typeMismatch("a number", value);
}

export function asInteger(value: Value): number {
  const result = asNumber(value);
  if (!Number.isInteger(result)) throw new EvaluationError("expected a whole number");
  return result;
}

export function asBool(value: Value): boolean {
  if (value.kind === "bool") return value.value;
  if (value.kind === "string" && /^(true|false|1|0)$/.test(value.value)) return ["true", "1"].includes(value.value);
  throw typeMismatch("true or false", value);
}

export function asList(value: Value): List {
  if (value.kind !== "list") throw typeMismatch("a list", value);
  return value;
}

export function asObject(value: Value): ObjectValue {
  if (value.kind !== "object") throw typeMismatch("a map", value);
  return value;
}

/** Converts to a primitive type. Null and pending values pass, and the origin stays. */
export function toPrimitive(value: Value, type: "string" | "number" | "bool"): Value {
  if (value.kind === type || value.kind === "null" || isPending(value)) return value;
  const { origin, sensitive } = value;
  if (type === "string") return { kind: type, value: asString(value), origin, sensitive };
  if (type === "number") return { kind: type, value: asNumber(value), origin, sensitive };
  return { kind: type, value: asBool(value), origin, sensitive };
}

/** The elements of a collection share one type: beside a string, numbers and bools become strings. */
export function unify(items: readonly Value[]): readonly Value[] {
  const hasString = items.some((item) => item.kind === "string" || item.kind === "template");
  return hasString ? items.map((item) => toPrimitive(item, "string")) : items;
}

/** Gives a value the type that it shares with another, which is evaluated only where it could matter. */
export function widen(value: Value, evaluateOther: () => Value): Value {
  if (value.kind === "number" || value.kind === "bool") {
    return ["string", "template"].includes(evaluateOther().kind) ? toPrimitive(value, "string") : value;
  }
  if (value.kind !== "list" || value.type !== "tuple") return value;
  const other = evaluateOther();
  if (other.kind !== "list" || other.type === "tuple") return value;
  return other.type === "set" ? toSet(value.items) : { ...value, type: "list" };
}

/** A key that two values share exactly when they are certainly equal. A value with an unknown part has none. */
export function identityKey(value: Value): string | undefined {
  return findPart(value, (part) => part.kind === "unknown") ? undefined : serialise(value);
}

function serialise(value: Value): string {
  switch (value.kind) {
    case "list":
      return `[${value.items.map(serialise).join()}]`;
    case "object":
      return `{${entriesOf(value)
        .map(([key, item]) => `${JSON.stringify(key)}:${serialise(item)}`)
        .join()}}`;
    case "template":
      return `<${value.parts.map(serialise).join()}>`;
    case "reference":
      return formatReference(value);
    default:
      return "value" in value ? JSON.stringify(value.value) : value.kind;
  }
}

/** Drops duplicates. An unknown might be a duplicate, so it becomes a spread element. */
export function distinct(items: readonly Value[]): Value[] {
  const seen = new Set<string>();
  return unify(items).flatMap((item) => {
    const key = identityKey(item);
    if (key === undefined) return [isPending(item) && items.length > 1 ? spread(item) : item];
    if (seen.has(key)) return [];
    seen.add(key);
    return [item];
  });
}

export function toSet(items: readonly Value[]): List {
  const last = (item: Value): number => Number(isPending(item) || item.kind === "null");
  const keyed = distinct(items).map((item) => ({ item, key: item.kind === "string" ? item.value : serialise(item) }));
  keyed.sort((a, b) => {
    if (a.item.kind === "number" && b.item.kind === "number") return a.item.value - b.item.value;
    return last(a.item) - last(b.item) || compareText(a.key, b.key);
  });
  const sorted = keyed.map(({ item }) => item);
  return list(sorted, "set");
}

/** Joins values as text. With a pending one among them the result is a template. */
export function concatenate(values: readonly Value[]): Value {
  const parts: Template["parts"][number][] = [];
  let length = 0;
  for (const value of values.flatMap((it): readonly Value[] => (it.kind === "template" ? it.parts : [it]))) {
    if (value.kind === "unknown" || value.kind === "reference") {
      parts.push({ ...value, spread: false });
      length += 32;
    } else {
      const text = asString(value);
      const last = parts.at(-1);
      const sensitive = value.sensitive || (last?.kind === "string" && last.sensitive);
      if (last?.kind === "string") parts[parts.length - 1] = { kind: "string", value: last.value + text, sensitive };
      else if (text !== "") parts.push({ kind: "string", value: text, sensitive });
      length += text.length;
    }
    checkLimit("characters in a string", length);
  }
  return parts.length > 1 ? { kind: "template", parts } : (parts[0] ?? string(""));
}

/** Whether a pending value is sure to be neither null nor the empty string. */
export function isNonEmpty(value: Value): boolean {
  if (value.kind === "template") return value.parts.some((part) => part.kind === "string" || isNonEmpty(part));
  return value.kind === "reference" && value.present;
}

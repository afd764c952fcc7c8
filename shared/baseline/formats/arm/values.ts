// What ARM adds to the values that it shares with Terraform: keys in any case, and items that may be absent.
import { asInteger, concatenate } from "../../values/convert.ts";
import { isPending, oneOf, optionsOf, spread, toUnknown } from "../../values/pending.ts";
import { EvaluationError, entriesOf, NULL, string, type Unknown, type Value } from "../../values/value.ts";

/** An object in a list, with the reason why it may be there any number of times, or not at all. */
export type Item = Value & { readonly uncertain?: Unknown };

export function possibly(value: Value, uncertain: Unknown): Item {
  return value.kind === "object" ? { ...value, spread: true, uncertain } : spread(oneOf([value], uncertain));
}

/** Why an item may be absent, or is not known at all. */
export function whyUncertain(item: Item): Unknown | undefined {
  return isPending(item) ? toUnknown(item) : item.uncertain;
}

/** A list's items. An unknown list is one item that stands for all of them. */
export function itemsIn(value: Value): readonly Item[] {
  if (value.kind === "list") return value.items;
  const options = optionsOf(value);
  if (isPending(value) && options.every(({ kind }) => kind === "list"))
    return options.flatMap(itemsIn).map((item) => possibly(item, toUnknown(value)));
  return value.kind === "null" ? [] : [isPending(value) ? spread(value) : value];
}

export function whyCountUnknown(value: Value): Unknown | undefined {
  const item = value.kind === "list" ? value.items.find((each) => each.spread) : undefined;
  return item && whyUncertain(item);
}

/** Undefined for a key that the value does not have. */
export function member(value: Value, name: string): Value | undefined {
  if (value.kind === "reference") return value.step(name);
  if (isPending(value)) {
    const inOption = (option: Value): Value => (option.kind === "object" && member(option, name)) || toUnknown(value);
    return oneOf(optionsOf(value).map(inOption), value);
  }
  if (value.kind !== "object") return undefined;
  const lower = name.toLowerCase();
  return value.get(name) ?? value.get(value.keys.find((key) => key.toLowerCase() === lower) ?? name) ?? value.rest;
}

/** Null if any of the keys is absent. */
export function memberAt(value: Value, ...names: string[]): Value {
  return names.reduce((outer, name) => member(outer, name) ?? NULL, value);
}

export function tryIndex(value: Value, key: Value): Value | undefined {
  if (isPending(key)) return toUnknown(key);
  if (value.kind === "list") return whyCountUnknown(value) ?? value.items[asInteger(key)];
  if (key.kind === "string") return member(value, key.value);
  return isPending(value) ? toUnknown(value) : undefined;
}

export function index(value: Value, key: Value): Value {
  if (isPending(key) && value.kind === "object" && !value.rest)
    return oneOf(
      entriesOf(value).map(([, each]) => each),
      key,
    );
  const found = tryIndex(value, key);
  if (!found) throw new EvaluationError("it asks for a property or an item that is not there");
  return found;
}

/** The parts of a name or an id between its slashes. An unknown is taken to hold none. */
export function segmentsOf(value: Value): Value[] {
  const segments: Value[][] = [[]];
  for (const part of value.kind === "template" ? value.parts : [value]) {
    const pieces = part.kind === "string" ? part.value.split("/").map((text) => ({ ...part, value: text })) : [part];
    for (const [at, piece] of pieces.entries()) {
      if (at > 0) segments.push([]);
      if (isPending(piece) || "value" in piece) segments.at(-1)?.push(piece);
    }
  }
  return segments.map(concatenate);
}

export function joinValues(values: readonly Value[], separator: Value = string("/")): Value {
  return concatenate(values.flatMap((value, at) => (at > 0 ? [separator, value] : [value])));
}

import { withoutKeys } from "./addresses.ts";
import { entriesOf, namedUnknown, type Pending, type Reference, type Unknown, unknown, type Value } from "./value.ts";

export function isPending(value: Value): value is Pending {
  return value.kind === "unknown" || value.kind === "reference" || value.kind === "template";
}

/** Whether the value may turn out to be anything at all: a list, null, or absent. */
export function mayBeAnything(value: Value): boolean {
  return value.kind === "unknown" || (value.kind === "reference" && !value.present);
}

/** The first part of a value, at any depth, that passes the test. */
export function findPart(value: Value, test: (part: Value) => boolean): Value | undefined {
  if (test(value)) return value;
  for (const part of partsOf(value)) {
    const found = findPart(part, test);
    if (found) return found;
  }
  return undefined;
}

function partsOf(value: Value): readonly Value[] {
  if (value.kind === "list") return value.items;
  if (value.kind === "template") return value.parts;
  if (value.kind !== "object") return [];
  return [...entriesOf(value).map(([, part]) => part), ...(value.rest ? [value.rest] : [])];
}

/** Why the first pending part of a value is not known. `test` may narrow which parts count. */
export function whyUnknown(value: Value, test: (part: Value) => boolean = isPending): Unknown | undefined {
  const part = findPart(value, test);
  return part && isPending(part) ? toUnknown(part) : undefined;
}

/** The unknown that results from computing with a pending value. */
export function toUnknown(value: Pending): Unknown {
  if (value.kind === "unknown") return unknown(value.reason, value.place, value);
  if (value.kind === "reference") {
    // Every attribute of every instance of a block has one cause.
    const key = `${value.place.file} ${withoutKeys(value.address).replace(/^(module\.[^.]+\.)+/, "")}`;
    return namedUnknown(formatReference(value), "is known only to the cloud", value.place, { needs: "state", key });
  }
  const pending = value.parts.filter((part) => part.kind !== "string");
  return pending.map(toUnknown).reduce((first) => first);
}

export function formatReference({ address, path }: Reference): string {
  return address + path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("");
}

export function spread(value: Value): Value {
  return { ...value, spread: true };
}

export function whyLengthUnknown(items: readonly Value[]): Unknown | undefined {
  const spreadItem = items.find((item) => item.spread);
  return spreadItem && whyUnknown(spreadItem);
}

const MAX_OPTIONS = 64;

/** The values that an unknown chooses among, or else the value itself. */
export function optionsOf(value: Value): readonly Value[] {
  return value.kind === "unknown" && value.options && !value.sensitive ? value.options : [value];
}

/** One of several values, chosen by a pending condition or key. */
export function oneOf(values: readonly Value[], choice: Pending): Unknown {
  // A variable may replace null with its default.
  const options = values.flatMap(optionsOf).map((each) => (each.kind === "null" ? toUnknown(choice) : each));
  return { ...toUnknown(choice), options: options.length > 0 && options.length <= MAX_OPTIONS ? options : undefined };
}

/** A value of a map, which an unknown map that was merged in may have replaced. */
export function unlessReplaced(value: Value, replacement: Unknown | undefined): Value {
  return replacement ? oneOf([value, replacement], replacement) : value;
}

import { entriesOf, type Pending, type Reference, type Unknown, unknown, type Value } from "./values.ts";

export function isPending(value: Value): value is Pending {
  return value.kind === "unknown" || value.kind === "reference" || value.kind === "template";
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

/** Why a value is not wholly known, if it is not. */
export function whyUnknown(value: Value): Unknown | undefined {
  const part = findPart(value, isPending);
  return part && isPending(part) ? toUnknown(part) : undefined;
}

/** What is left of a pending value once something is computed from it. */
export function toUnknown(value: Pending): Unknown {
  if (value.kind === "unknown") return unknown(value.reason, value.place);
  if (value.kind === "reference") return unknown(`${formatReference(value)} is known only to the cloud`, value.place);
  const gaps = value.parts.filter((part) => part.kind !== "string");
  return gaps.map(toUnknown).reduce((first) => first);
}

export function formatReference({ address, path }: Reference): string {
  return address + path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("");
}

export function spread(value: Value): Value {
  return { ...value, spread: true };
}

/** Why the length of a list is unknown, if it is. */
export function whyOpen(items: readonly Value[]): Unknown | undefined {
  const gap = items.find((item) => item.spread);
  return gap && whyUnknown(gap);
}

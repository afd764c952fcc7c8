// Marks the text that a data source supplies, so that advice can say where a value comes from.
import type { Value } from "../../../values/value.ts";

/** The data source of the first of these strings, or lists of strings, that has one. */
export function findSupplier(values: readonly Value[]): string | undefined {
  for (const value of values) {
    const supplier = value.kind === "list" ? findSupplier(value.items) : value.suppliedBy;
    if (supplier) return supplier;
  }
  return undefined;
}

export function markSupplied(value: Value, suppliedBy: string | undefined): Value {
  if (!suppliedBy || value.origin) return value;
  if (value.kind === "list") return { ...value, items: value.items.map((item) => markSupplied(item, suppliedBy)) };
  if (value.kind !== "object") return value.kind === "string" ? { ...value, suppliedBy } : value;
  const get = (key: string): Value | undefined => {
    const part = value.get(key);
    return part && markSupplied(part, suppliedBy);
  };
  return { ...value, get };
}

import { writtenBlock, writtenPrefixLength } from "../model/peers.ts";
import { type Bounds, isBlank, type Value } from "./value.ts";

export const RANGE_ATTRIBUTE: RegExp = /^((ipv6_)?cidr_block|address_(space|prefix|prefixes))$/;

export function withBounds<T extends Value>(value: T, bounds: Bounds | undefined): T {
  return bounds ? { ...value, bounds } : value;
}

/** The bounds of `value[key]` or `value.key`. */
export function boundsAt({ bounds }: Pick<Value, "bounds">, key: unknown): Bounds | undefined {
  if (bounds?.network !== "resource" || typeof key !== "string") return bounds;
  if (RANGE_ATTRIBUTE.test(key)) return { network: "range" };
  return key === "cidr_block_associations" ? bounds : undefined;
}

/** The bounds of a value. Those of `"10.${var.site}.0.0/16"` are in its text. */
export function boundsOf(value: Value): Bounds | undefined {
  if (value.kind === "list") return commonBounds(value.items);
  if (value.kind !== "template") return value.bounds;
  const [start, end] = [value.parts[0], value.parts.at(-1)].map((part) =>
    part?.kind === "string" && !part.sensitive ? part.value.trim() : undefined,
  );
  const prefixLength = writtenPrefixLength(end);
  return prefixLength === undefined
    ? value.bounds
    : { ...value.bounds, prefixLength, block: writtenBlock(start, prefixLength) };
}

/** The bounds that hold for each of several values. A blank one is no source. */
export function commonBounds(values: readonly Value[]): Bounds | undefined {
  const [first, ...others] = values.filter((each) => !isBlank(each)).map(boundsOf);
  return others.every((each) => JSON.stringify(each) === JSON.stringify(first)) ? first : undefined;
}

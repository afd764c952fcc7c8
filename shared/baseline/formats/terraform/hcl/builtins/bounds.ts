// What the functions keep of the bounds of an unknown address range.

import { parseSubnet } from "../../../../../packets/subnets.ts";
import { writtenPrefixLength } from "../../../../model/peers.ts";
import { boundsOf, commonBounds } from "../../../../values/bounds.ts";
import { type Bounds, isBlank, type Value } from "../../../../values/value.ts";

/** These give their first argument or some of its elements, and change no range. */
const SELECT = new Set(["element", "one", "slice", "sort", "reverse", "values", "trimspace", "chomp", "lower"]);

/** The bounds of what a pattern such as `%s/32` gives. */
export function patternBounds(pattern: Value): Bounds | undefined {
  const prefixLength = pattern.kind === "string" && !pattern.sensitive ? writtenPrefixLength(pattern.value) : undefined;
  return prefixLength === undefined ? undefined : { prefixLength };
}

/** A subnet lies in its parent, and its prefix is longer by at least the fewest new bits. */
function subnetBounds(parent: Value, newBits: readonly Value[]): Bounds | undefined {
  const block = parent.kind === "string" && !parent.sensitive ? parent.value : undefined;
  const prefix = parseSubnet(block ?? "")?.prefix;
  const outer = prefix === undefined ? boundsOf(parent) : { block, prefixLength: prefix };
  const added = Math.min(...newBits.map((bits) => ("value" in bits && Math.trunc(Number(bits.value))) || 0));
  const prefixLength = (outer?.prefixLength ?? 0) + added;
  return prefixLength > 0 && prefixLength <= 128 ? { ...outer, prefixLength } : outer;
}

/** The bounds of a call whose result is unknown. */
export function boundsOfCall(name: string, [first, ...rest]: readonly Value[]): Bounds | undefined {
  if (!first) return undefined;
  if (name === "cidrsubnet" || name === "cidrsubnets")
    return subnetBounds(first, name === "cidrsubnet" ? rest.slice(0, 1) : rest);
  if (name === "formatlist") return patternBounds(first);
  // Older code takes the only element of a list by joining it.
  if (name === "join") return isBlank(first) ? commonBounds(rest) : undefined;
  return SELECT.has(name) ? boundsOf(first) : undefined;
}

// Set operations on trees whose leaves say whether a packet is in the set.
import { mergePairwise } from "../util/collections.ts";
import { combine, type Operator, type Tree } from "./tree.ts";

export const OUT = 0;
export const IN = 1;

export const or: Operator = (a, b) => {
  if (a === OUT || b === IN) return b;
  return b === OUT || a === IN || a === b ? a : undefined;
};

// The left tree may have any leaves, so this also serves as a mask.
export const and: Operator = (a, b) => {
  if (a === OUT || b === OUT) return OUT;
  if (b === IN) return a;
  return a === IN || a === b ? b : undefined;
};

export const andNot: Operator = (a, b) => {
  if (a === OUT || b === IN || a === b) return OUT;
  return b === OUT ? a : undefined;
};

export const orElse: Operator = (a, b) => {
  if (a === OUT) return b;
  return typeof a === "number" || b === OUT ? a : undefined;
};

export function isInside(occupied: Tree, other: Tree): boolean | undefined {
  if (other === OUT) return false;
  return other === IN || occupied === IN || occupied === other ? true : undefined;
}

export function isOutside(occupied: Tree, other: Tree): boolean | undefined {
  if (other === IN || occupied === other) return false;
  return other === OUT || occupied === IN ? true : undefined;
}

export function unionOf(trees: readonly Tree[]): Tree {
  return mergePairwise(trees, (a, b) => combine(a, b, or), OUT);
}

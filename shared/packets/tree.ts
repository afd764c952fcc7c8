import { append } from "../util/collections.ts";
import { before, earlier, edgesUpTo, type Point } from "./ranges.ts";

/**
 * A function from packets to small numbers, as nested interval maps. It is kept canonical, so that equal functions are
 * equal trees: dimensions ascend from the root, one that makes no difference is left out, and neighbours differ.
 */
export type Tree = number | Branch;

export interface Branch {
  readonly dimension: number;
  /** Ascending. `children[i]` holds from `cuts[i - 1]` up to, and not including, `cuts[i]`. */
  readonly cuts: readonly Point[];
  readonly children: readonly Tree[];
}

/** Combines two subtrees, or gives undefined to descend into them. Two leaves must always give a result. */
export type Operator = (a: Tree, b: Tree) => Tree | undefined;

export function sameTree(a: Tree, b: Tree): boolean {
  if (a === b) return true;
  if (typeof a === "number" || typeof b === "number") return false;
  if (a.dimension !== b.dimension || a.cuts.length !== b.cuts.length) return false;
  return sameItems(a.cuts, b.cuts) && a.children.every((child, index) => sameTree(child, b.children[index] as Tree));
}

function sameItems<T>(a: readonly T[], b: readonly T[]): boolean {
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index += 1) if (a[index] !== b[index]) return false;
  return true;
}

/** Collects a branch from left to right, merging equal neighbours. */
class BranchBuilder {
  readonly #cuts: Point[] = [];
  readonly #children: Tree[];
  #last: Tree;

  constructor(first: Tree) {
    this.#children = [first];
    this.#last = first;
  }

  add(cut: Point, child: Tree): void {
    if (sameTree(this.#last, child)) return;
    this.#cuts.push(cut);
    this.#children.push(child);
    this.#last = child;
  }

  /** Reuses an input branch that is unchanged, so that later operations can compare by identity. */
  finish(original: Branch, other: Branch = original): Tree {
    if (this.#cuts.length === 0) return this.#last;
    if (this.#equals(original)) return original;
    if (this.#equals(other)) return other;
    // An array that has grown has room to spare, which a copy does not.
    return { dimension: original.dimension, cuts: this.#cuts.slice(), children: this.#children.slice() };
  }

  #equals({ cuts, children }: Branch): boolean {
    return sameItems(cuts, this.#cuts) && sameItems(children, this.#children);
  }
}

const NO_CUTS: readonly Point[] = [];

function dimensionOf(tree: Tree): number {
  return typeof tree === "number" ? Number.POSITIVE_INFINITY : tree.dimension;
}

/** The tree as a branch on that dimension, with a single child where it does not depend on it. */
export function asBranch(tree: Tree, dimension: number): Branch {
  return typeof tree !== "number" && tree.dimension === dimension
    ? tree
    : { dimension, cuts: NO_CUTS, children: [tree] };
}

/** The value for the packet that has these points, one for each dimension. */
export function leafAt(root: Tree, points: readonly Point[]): number {
  let tree = root;
  while (typeof tree !== "number") tree = tree.children[edgesUpTo(tree.cuts, points[tree.dimension] as Point)] as Tree;
  return tree;
}

export function combine(left: Tree, right: Tree, operator: Operator): Tree {
  // Subtrees are shared widely, so the same pair comes up again and again within one operation.
  const known = new Map<Tree, Map<Tree, Tree>>();

  const visit = (a: Tree, b: Tree): Tree => {
    const direct = operator(a, b);
    if (direct !== undefined) return direct;
    const row = known.get(a);
    const cached = row?.get(b);
    if (cached !== undefined) return cached;
    const result = sweep(a, b, visit);
    if (row) row.set(b, result);
    else known.set(a, new Map<Tree, Tree>().set(b, result));
    return result;
  };

  return operator(left, right) ?? sweep(left, right, visit);
}

function sweep(left: Tree, right: Tree, visit: (a: Tree, b: Tree) => Tree): Tree {
  const dimension = Math.min(dimensionOf(left), dimensionOf(right));
  const a = asBranch(left, dimension);
  const b = asBranch(right, dimension);
  const builder = new BranchBuilder(visit(a.children[0] as Tree, b.children[0] as Tree));
  let i = 0;
  let j = 0;
  while (i < a.cuts.length || j < b.cuts.length) {
    const here = i < a.cuts.length ? a.cuts[i] : undefined;
    const there = j < b.cuts.length ? b.cuts[j] : undefined;
    const cut = earlier(here, there);
    if (here === cut) i += 1;
    if (there === cut) j += 1;
    builder.add(cut, visit(a.children[i] as Tree, b.children[j] as Tree));
  }
  return builder.finish(a, b);
}

/**
 * Whether the test, which answers as an operator does, holds for some packet at which the first tree is not 0.
 * It builds nothing, and is quickest with the smaller tree first, whose empty stretches are skipped in the other.
 */
export function somePacket(small: Tree, large: Tree, test: (a: Tree, b: Tree) => boolean | undefined): boolean {
  const seen = new Map<Tree, Set<Tree>>();

  const visit = (left: Tree, right: Tree): boolean => {
    const direct = test(left, right);
    if (direct !== undefined) return direct;
    const row = seen.get(left) ?? new Set<Tree>();
    if (row.has(right)) return false;
    seen.set(left, row.add(right));
    const dimension = Math.min(dimensionOf(left), dimensionOf(right));
    const [a, b] = [asBranch(left, dimension), asBranch(right, dimension)];
    return a.children.some((child, index) => child !== 0 && meets(child, b, a.cuts[index - 1], a.cuts[index]));
  };

  const meets = (child: Tree, { cuts, children }: Branch, start?: Point, end?: Point): boolean => {
    for (let index = start === undefined ? 0 : edgesUpTo(cuts, start); ; index += 1) {
      if (visit(child, children[index] as Tree)) return true;
      const cut = cuts[index];
      if (cut === undefined || (end !== undefined && !before(cut, end))) return false;
    }
  };

  return small !== 0 && visit(small, large);
}

/** Replaces each subtree that lies at or below a dimension. The replacement must not depend on an earlier one. */
export function rewrite(root: Tree, dimension: number, replace: (subtree: Tree) => Tree): Tree {
  const known = new Map<Tree, Tree>();

  const rebuild = (branch: Branch): Tree => {
    const builder = new BranchBuilder(visit(branch.children[0] as Tree));
    for (let index = 0; index < branch.cuts.length; index += 1) {
      builder.add(branch.cuts[index] as Point, visit(branch.children[index + 1] as Tree));
    }
    return builder.finish(branch);
  };

  const visit = (tree: Tree): Tree => {
    if (typeof tree === "number") return replace(tree);
    let result = known.get(tree);
    if (result === undefined) {
      result = tree.dimension >= dimension ? replace(tree) : rebuild(tree);
      known.set(tree, result);
    }
    return result;
  };

  return visit(root);
}

export function mapLeaves(tree: Tree, change: (leaf: number) => number): Tree {
  return rewrite(tree, Number.POSITIVE_INFINITY, (leaf) => change(leaf as number));
}

/** The distinct subtrees that are met first at or below a dimension. */
export function subtreesAt(root: Tree, dimension: number): Tree[] {
  const seen = new Set<Tree>([root]);
  const found: Tree[] = [];
  for (const tree of seen) {
    if (typeof tree === "number" || tree.dimension >= dimension) found.push(tree);
    else for (const child of tree.children) seen.add(child);
  }
  return found;
}

/** Gives a function that maps all equal trees to one instance. */
export function createInterner(): (tree: Tree) => Tree {
  const byHash = new Map<number, Branch[]>();
  const known = new Map<Tree, { tree: Tree; hash: number }>();

  const intern = (tree: Tree): { tree: Tree; hash: number } => {
    if (typeof tree === "number") return { tree, hash: tree };
    let result = known.get(tree);
    if (result) return result;
    let hash = tree.dimension;
    for (const cut of tree.cuts) hash = mix(hash, hashOf(cut));
    for (const child of tree.children) hash = mix(hash, typeof child === "number" ? child : intern(child).hash);
    const twin = byHash.get(hash)?.find((other) => sameTree(other, tree));
    if (!twin) append(byHash, hash, tree);
    result = { tree: twin ?? tree, hash };
    known.set(tree, result);
    return result;
  };

  return (tree) => intern(tree).tree;
}

function mix(hash: number, value: number): number {
  return (Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) + value) | 0;
}

function hashOf(point: Point): number {
  return typeof point === "number" ? point : Array.from(String(point), (letter) => letter.charCodeAt(0)).reduce(mix, 0);
}

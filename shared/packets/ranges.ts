import { mergePairwise } from "../util/collections.ts";

/**
 * A position on one dimension of a packet. Protocols and ports are numbers. Endpoints share one axis:
 * IPv4 addresses (numbers), then IPv6 addresses (bigints), then named peers (strings).
 */
export type Point = number | bigint | string;

/** From `start` up to, and not including, `end`. */
export interface RangeSpan {
  readonly start: Point;
  readonly end: Point;
}

function rank(point: Point): number {
  if (typeof point === "number") return 0;
  return typeof point === "bigint" ? 1 : 2;
}

export function before(a: Point, b: Point): boolean {
  if (typeof a === "number" && typeof b === "number") return a < b;
  return typeof a === typeof b ? a < b : rank(a) < rank(b);
}

/** How many of the ascending edges lie at or before the point. */
export function edgesUpTo(edges: readonly Point[], point: Point): number {
  let low = 0;
  let high = edges.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (before(point, edges[middle] as Point)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** An immutable set of points on one dimension. */
export class Ranges {
  static readonly NONE: Ranges = new Ranges([]);

  /** Strictly ascending. The set begins at each even edge and stops at each odd one, so equal sets have equal edges. */
  readonly edges: readonly Point[];

  private constructor(edges: readonly Point[]) {
    this.edges = edges;
  }

  static span(start: Point, end: Point): Ranges {
    return before(start, end) ? new Ranges([start, end]) : Ranges.NONE;
  }

  /** The edges must be strictly ascending, and even in number. */
  static fromEdges(edges: readonly Point[]): Ranges {
    return new Ranges(edges);
  }

  static inclusive(low: number, high: number = low): Ranges {
    return Ranges.span(low, high + 1);
  }

  static union(all: readonly Ranges[]): Ranges {
    return mergePairwise(all, (a, b) => a.union(b), Ranges.NONE);
  }

  union(other: Ranges): Ranges {
    if (other.isEmpty()) return this;
    return this.#merge(other, (here, there) => here || there);
  }

  intersect(other: Ranges): Ranges {
    return this.#merge(other, (here, there) => here && there);
  }

  subtract(other: Ranges): Ranges {
    return this.#merge(other, (here, there) => here && !there);
  }

  isEmpty(): boolean {
    return this.edges.length === 0;
  }

  equals(other: Ranges): boolean {
    return this.edges.length === other.edges.length && this.edges.every((edge, index) => edge === other.edges[index]);
  }

  has(point: Point): boolean {
    return edgesUpTo(this.edges, point) % 2 === 1;
  }

  covers(other: Ranges): boolean {
    return !this.#meets(other, false);
  }

  overlaps(other: Ranges): boolean {
    return this.#meets(other, true);
  }

  spans(): RangeSpan[] {
    const spans: RangeSpan[] = [];
    for (let index = 0; index < this.edges.length; index += 2) {
      spans.push({ start: this.edges[index] as Point, end: this.edges[index + 1] as Point });
    }
    return spans;
  }

  /** Whether some point of `other` lies inside this set, or outside it. Searches, as this set may be far larger. */
  #meets(other: Ranges, inside: boolean): boolean {
    for (let index = 0; index < other.edges.length; index += 2) {
      const passed = edgesUpTo(this.edges, other.edges[index] as Point);
      if ((passed % 2 === 1) === inside) return true;
      const next = this.edges[passed];
      if (next !== undefined && before(next, other.edges[index + 1] as Point)) return true;
    }
    return false;
  }

  #merge(other: Ranges, keep: (here: boolean, there: boolean) => boolean): Ranges {
    const edges: Point[] = [];
    let mine = 0;
    let theirs = 0;
    while (mine < this.edges.length || theirs < other.edges.length) {
      const a = this.edges[mine];
      const b = other.edges[theirs];
      const edge = earlier(a, b);
      if (a === edge) mine += 1;
      if (b === edge) theirs += 1;
      if (keep(mine % 2 === 1, theirs % 2 === 1) !== (edges.length % 2 === 1)) edges.push(edge);
    }
    return new Ranges(edges);
  }
}

/** The earlier of two points, of which at least one is there. */
function earlier(a: Point | undefined, b: Point | undefined): Point {
  return (b === undefined || (a !== undefined && before(a, b)) ? a : b) as Point;
}

// Where each value of a text is written. Flat arrays, as a tree of nodes costs several times the parsing.
import { memoise } from "../util/cache.ts";
import type { KeyPath } from "./document.ts";

/** A container with more values in it than this is looked up by a map. */
const MAX_LINEAR_SEARCH = 32;

interface Located {
  readonly start: number;
  readonly end: number;
  /** When false, the offsets are those of the nearest enclosing value. */
  readonly found: boolean;
}

/** Values are numbered in the order in which they start. */
export class ValueIndex {
  readonly #starts: number[] = [];
  readonly #ends: number[] = [];
  /** Undefined for the items of a list. */
  readonly #keys: (string | undefined)[] = [];
  /** For each value, the number of the first value after it and its contents. */
  readonly #next: number[] = [];
  /** For each alias, the value that it stands for. */
  readonly #anchors = new Map<number, number>();

  /** The last search: its keys, the value that each was looked for in, and how many it found. */
  readonly #lastKeys: PropertyKey[] = [];
  readonly #lastValues = [0];
  #lastDepth = 0;

  /** Gives the value's number. A container holds all that is added until it is closed. */
  add(key: string | undefined, start: number, end = start): number {
    this.#ends.push(end);
    this.#keys.push(key);
    this.#next.push(this.#starts.length + 1);
    return this.#starts.push(start) - 1;
  }

  close(container: number, end?: number): void {
    if (end !== undefined) this.#ends[container] = end;
    this.#next[container] = this.#starts.length;
  }

  setAnchor(alias: number, anchor: number): void {
    this.#anchors.set(alias, anchor);
  }

  /** Readers go through a text in order, so most of a path is that of the search before. */
  locate(path: KeyPath): Located {
    const [keys, values] = [this.#lastKeys, this.#lastValues];
    let depth = 0;
    while (depth < this.#lastDepth && depth < path.length && keys[depth] === path[depth]) depth += 1;
    for (; depth < path.length; depth += 1) {
      const outer = values[depth] as number;
      const inner = this.#childOf(this.#anchors.get(outer) ?? outer, path[depth] as PropertyKey);
      if (inner === undefined) break;
      keys[depth] = path[depth] as PropertyKey;
      values[depth + 1] = inner;
    }
    this.#lastDepth = depth;
    const value = values[depth] as number;
    return { start: this.#starts[value] ?? 0, end: this.#ends[value] ?? 0, found: depth === path.length };
  }

  /** Of two equal keys it takes the last, as `JSON.parse` does. */
  #childOf(container: number, key: PropertyKey): number | undefined {
    if (this.#after(container) - container > MAX_LINEAR_SEARCH) return this.#childrenOf(container).get(key);
    let last: number | undefined;
    const end = this.#after(container);
    for (let child = container + 1, position = 0; child < end; child = this.#after(child), position += 1)
      if ((this.#keys[child] ?? position) === key) last = child;
    return last;
  }

  readonly #childrenOf = memoise((container: number) => {
    const children = new Map<PropertyKey, number>();
    const end = this.#after(container);
    for (let child = container + 1, position = 0; child < end; child = this.#after(child), position += 1)
      children.set(this.#keys[child] ?? position, child);
    return children;
  });

  #after(value: number): number {
    return this.#next[value] as number;
  }
}

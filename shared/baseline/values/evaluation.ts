// What the evaluators of Terraform and ARM templates share.

import { at, InputError, type Place } from "../../util/errors.ts";
import type { Value } from "./value.ts";
/** The work done so far, shared by all the scopes of a configuration. */
export interface WorkCounter {
  steps: number;
  depth: number;
}

/** Functions by name. A function's declared parameters are the ones that a call must give. */
export type FunctionTable = Readonly<Record<string, (...args: Value[]) => Value>>;

/** Computes each named value once, on demand, and refuses one that depends on itself. */
export class Memo<T> {
  private readonly done = new Map<string, T>();
  private readonly started = new Set<string>();

  get(name: string, place: Place, compute: () => T): T {
    const earlier = this.done.get(name);
    if (earlier !== undefined) return earlier;
    if (this.started.has(name)) throw new InputError(`${name} depends on itself`, place);
    this.started.add(name);
    try {
      const result = at(place, compute);
      this.done.set(name, result);
      return result;
    } catch (error) {
      // The limits bound each kind of nesting, but several kinds together can still exhaust the stack.
      if (error instanceof RangeError) throw new InputError(`${name} is too large or too deeply nested`, place);
      throw error;
    } finally {
      this.started.delete(name);
    }
  }
}

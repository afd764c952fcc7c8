import { InputError, type Place } from "../../../util/errors.ts";
import { checkLimit } from "./hcl/limits.ts";
import type { FileAccess, Meter } from "./hcl/scope.ts";
import type { Value } from "./hcl/values.ts";

/** Gives an attribute of a resource instance that the source does not settle; otherwise `undefined`. */
export type Known = (address: string, attribute: string) => Value | undefined;

/** What all the modules of one configuration share. */
export class Run {
  readonly meter: Meter = { steps: 0, depth: 0 };
  private instances = 0;

  constructor(
    readonly files: FileAccess,
    readonly root: string,
    readonly workspace: string,
    readonly known: Known | undefined,
  ) {}

  countInstances(more: number, place: Place): void {
    this.instances += more;
    checkLimit("instances of resources, modules and dynamic blocks", this.instances, place);
  }
}

/** Works each named thing out once, when it is first needed, and refuses one that needs itself. */
export class Memo<T> {
  private readonly done = new Map<string, T>();
  private readonly started = new Set<string>();

  get(name: string, place: Place, compute: () => T): T {
    const earlier = this.done.get(name);
    if (earlier !== undefined) return earlier;
    if (this.started.has(name)) throw new InputError(`${name} depends on itself`, place);
    this.started.add(name);
    try {
      const result = compute();
      this.done.set(name, result);
      return result;
    } catch (error) {
      // The limits bound each kind of nesting, but several kinds together can still exhaust the stack.
      if (error instanceof RangeError) throw new InputError(`${name} is too large or too deeply nested`, place);
      throw error instanceof InputError && !error.place ? new InputError(error.reason, place) : error;
    } finally {
      this.started.delete(name);
    }
  }
}

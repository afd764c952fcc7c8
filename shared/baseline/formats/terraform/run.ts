import { InputError, type Place } from "../../../util/errors.ts";
import { checkLimit } from "./hcl/limits.ts";
import type { FileAccess, WorkCounter } from "./hcl/scope.ts";
import type { Value } from "./hcl/values.ts";
import type { Settings } from "./settings.ts";

/** Looks up an attribute of a resource instance that the source does not determine. */
export type AttributeLookup = (address: string, attribute: string) => Value | undefined;

/** The outputs of the root that a `terraform_remote_state` reads. `recorded` is what the reader's own state has. */
export type RemoteLookup = (data: Settings, recorded: Value | undefined) => Value | undefined;

/** The state shared by all the modules of one configuration. */
export class EvaluationRun {
  readonly work: WorkCounter = { steps: 0, depth: 0 };
  private instances = 0;

  constructor(
    readonly files: FileAccess,
    readonly root: string,
    readonly workspace: string | undefined,
    readonly known: AttributeLookup | undefined,
    readonly remote?: RemoteLookup,
  ) {}

  countInstances(more: number, place: Place): void {
    this.instances += more;
    checkLimit("instances of resources, modules and dynamic blocks", this.instances, place);
  }
}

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

import type { Place } from "../util/errors.ts";

export const NEEDS = ["variable", "workspace", "state", "apply"] as const;

/** The first thing that is not known, from which other unknowns follow. All that share one are one finding. */
export interface RootCause {
  /** A clause that stands alone and never holds a value, such as `var.cidr has no value`. */
  readonly reason: string;
  /** The value that `reason` starts with, where it has a name. */
  readonly about?: string;
  /** Where it is declared or written. Something like the region of a deployment has no place. */
  readonly place?: Place;
  /** What would give it a value: a variable, a workspace, the Terraform state, or applying the plan. */
  readonly needs?: (typeof NEEDS)[number];
  /** The name to give to `--var`. */
  readonly variable?: string;
  /** Set where several names or files are one cause, as are all the calls of one module. */
  readonly key?: string;
}

/** Equal for one cause. It holds no line, so that an edit above the cause does not make a new finding. */
export function causeKey({ key, place, about, reason }: RootCause): string {
  return key ?? JSON.stringify([place?.file, about ?? reason]);
}

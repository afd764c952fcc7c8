import type { Party } from "../../model/rule.ts";
import type { Service } from "../../packets/service.ts";
import type { Place } from "../../util/errors.ts";

/** Traffic that must get through, or must not. */
export interface Intent {
  readonly kind: "require" | "forbid";
  readonly services: readonly Service[];
  readonly name?: string;
}

/** A flow as a baseline writes it. Its references are not resolved yet. */
export interface Flow extends Intent {
  readonly from: readonly Party[];
  readonly to: readonly Party[];
  /** The baseline path that it came from. */
  readonly source: string;
  readonly place: Place;
}

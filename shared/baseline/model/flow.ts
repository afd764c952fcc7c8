import type { RulePeer } from "../../model/rule.ts";
import type { Service } from "../../packets/service.ts";
import type { Place } from "../../util/errors.ts";

/** Traffic that must get through, or must not. */
export interface FlowIntent {
  readonly kind: "require" | "forbid";
  readonly services: readonly Service[];
  readonly name?: string;
}

/** A flow as a baseline writes it. Its references are not resolved yet. */
export interface Flow extends FlowIntent {
  readonly from: readonly RulePeer[];
  readonly to: readonly RulePeer[];
  /** The baseline path that the file came from. */
  readonly source: string;
  readonly place: Place;
}

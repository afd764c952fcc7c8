import type { Place } from "../../../util/errors.ts";
import type { Settings } from "../../resources/deployment.ts";
import type { WorkCounter } from "../../values/evaluation.ts";
import { checkLimit } from "../../values/limits.ts";
import type { Value } from "../../values/value.ts";
import type { FileAccess } from "./hcl/scope.ts";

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

import type { Document } from "../../input/document.ts";
import type { BaselinePart } from "./baseline.ts";

/** One baseline path, as it was given. */
export interface BaselineSource {
  readonly path: string;
  /** Values for Terraform variables and CloudFormation parameters. */
  readonly variables: Readonly<Record<string, string>>;
}

/** A kind of YAML or JSON document that can be a baseline. */
export interface BaselineFormat {
  recognises(document: Document): boolean;
  /** Reads all of one source's documents in this format. */
  read(documents: readonly Document[], source: BaselineSource): BaselinePart[];
}

/** The values that make code one deployment: from flags, or from the `include` entries that lead to it. */
export interface DeploymentInputs {
  /** The deployment's name, where the path alone is ambiguous. */
  readonly name?: string;
  /** Values that override every variable file. Text is parsed as `-var` parses it. */
  readonly variables?: Readonly<Record<string, unknown>>;
  /** Names of the variables given for this path itself, which should therefore declare them. */
  readonly expected?: readonly string[];
  /** Terraform variables that any variable file overrides, like `TF_VAR_name`. */
  readonly defaults?: Readonly<Record<string, string>>;
  readonly variableFiles?: readonly string[];
  readonly workspace?: string;
  /** Set by `lint`: code is also read with each file of values near it, and so is code that nothing calls. */
  readonly everyVariant?: boolean;
  readonly state?: Document;
  /** Set for one of several deployments of a path: a state file in the folder may belong to another. */
  readonly isBound?: boolean;
}

export interface LoadedSource {
  /** The `source` of the parts' entries. Undefined if the parts hold only notices. */
  readonly name: string | undefined;
  readonly parts: readonly BaselinePart[];
}

import type { Document } from "../../input/document.ts";
import type { BaselinePart } from "./baseline.ts";

/** One baseline path, as it was given. */
export interface Source {
  readonly path: string;
  /** Values for Terraform variables and CloudFormation parameters. */
  readonly variables: Readonly<Record<string, string>>;
}

/** A kind of YAML or JSON document that can be a baseline. */
export interface Format {
  recognises(document: Document): boolean;
  /** Reads all the documents of its kind that one source holds. */
  read(documents: readonly Document[], source: Source): BaselinePart[];
}

/** What makes code one deployment: from flags, or from the `include` entries that lead to it. */
export interface Inputs {
  /** What to call the deployment, where its path does not tell it from others. */
  readonly name?: string;
  /** They win over every file. Text is read as `-var` reads it. */
  readonly variables?: Readonly<Record<string, unknown>>;
  /** Those of the variables that were given for this very path, which should then declare them. */
  readonly expected?: readonly string[];
  /** Terraform variables that every file wins over, as it does over `TF_VAR_name`. */
  readonly defaults?: Readonly<Record<string, string>>;
  readonly variableFiles?: readonly string[];
  readonly workspace?: string;
  readonly state?: Document;
  /** It is one deployment of several, so a state that lies in its folder may be another's. */
  readonly isBound?: boolean;
}

export interface NamedParts {
  /** The `source` of its entries. Notices alone have none. */
  readonly name: string | undefined;
  readonly parts: readonly BaselinePart[];
}

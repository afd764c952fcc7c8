// The ways in which code in a tree may be deployed, besides as it stands. `lint` checks them all; a scan cannot choose.
import type { DeploymentInputs } from "./format.ts";

/** A file of values that lies near some code, and that no tool loads unless it is named. */
export interface ValuesFile {
  readonly file: string;
  /** The source of the code as it stands. */
  readonly base: string;
  /** The template that takes the values, where `base` has many. */
  readonly template?: string;
  /** The source of the code with these values, if that was read. */
  readonly source?: string;
}

/** A variable file with which a Terraform root may be deployed, whether or not it was read. */
export interface Environment {
  readonly root: string;
  readonly file: string;
}

/** Whoever names a file of values, or binds an `include`, has said how the code is deployed. */
export function isChosen({ variableFiles = [], isBound }: DeploymentInputs): boolean {
  return variableFiles.length > 0 || Boolean(isBound);
}

export function variantName(base: string, file: string): string {
  return `${base} (${file})`;
}

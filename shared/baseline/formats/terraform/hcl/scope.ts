import type { Place } from "../../../../util/errors.ts";
import type { Expression } from "./syntax/ast.ts";
import type { Unknown, Value } from "./values.ts";

/** The work done so far, shared by all the scopes of a configuration. */
export interface Meter {
  steps: number;
  depth: number;
}

export interface FileAccess {
  read(path: string, place: Place): Value;
  exists(path: string, place: Place): boolean | Unknown;
  template(path: string, place: Place): Expression | Unknown;
  /** The files below a folder that fit any of the globs, relative to it. */
  find(folder: string, patterns: readonly string[], place: Place): string[] | Unknown;
}

export interface Scope {
  readonly meter: Meter;
  /** The value of a name that starts an expression, such as `var`. */
  lookup(name: string, place: Place): Value;
  readonly files: FileAccess;
  /** The lengths of the loops around it, multiplied. */
  readonly turns?: number;
  /** Inside `try` or `can`, where it matters whether an element exists. */
  readonly guarded?: boolean;
}

export function withName(scope: Scope, name: string | undefined, value: Value): Scope {
  return { ...scope, lookup: (wanted, place) => (wanted === name ? value : scope.lookup(wanted, place)) };
}

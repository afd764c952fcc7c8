import type { Place } from "../../../../util/errors.ts";
import type { WorkCounter } from "../../../values/evaluation.ts";
import type { Unknown, Value } from "../../../values/value.ts";
import type { Expression } from "./syntax/ast.ts";

export interface FileAccess {
  read(path: string, place: Place): Value;
  absolute(path: string, place: Place): Value;
  exists(path: string, place: Place): boolean | Unknown;
  template(path: string, place: Place): Expression | Unknown;
  /** The files below a folder that match any of the globs, relative to the folder. */
  find(folder: string, patterns: readonly string[], place: Place): string[] | Unknown;
}

export interface Scope {
  readonly work: WorkCounter;
  /** The value of a name that starts an expression, such as `var`. */
  lookup(name: string, place: Place): Value;
  /** Further functions, such as Terragrunt's. Gives nothing for a name that is not one. */
  call?(name: string, args: Value[], place: Place): Value | undefined;
  readonly files: FileAccess;
  /** The product of the lengths of the enclosing loops. */
  readonly turns?: number;
  /** Inside `try` or `can`, where it matters whether an element exists. */
  readonly inTry?: boolean;
}

export function withName(scope: Scope, name: string | undefined, value: Value): Scope {
  return { ...scope, lookup: (wanted, place) => (wanted === name ? value : scope.lookup(wanted, place)) };
}

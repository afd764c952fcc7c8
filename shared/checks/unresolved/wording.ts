import type { RootCause } from "../../model/root-cause.ts";
import type { Unresolved } from "../../model/rule.ts";
import { formatPlace } from "../../util/errors.ts";
import type { FindingDetails } from "../check.ts";

/** What to pass, where the cause says. */
export function whatToPass({ needs, variable = "NAME" }: Partial<RootCause> = {}): string | undefined {
  const remedies = {
    variable: `Give the variable a value with --var ${variable}=VALUE or --var-file, or with \`vars\` or \`varFiles\` in its \`include\` entry.`,
    workspace: "Name the workspace with --workspace, or with `workspace` in its `include` entry.",
    state: "Give the Terraform state beside the source, for this value.",
    apply: undefined,
  };
  return needs && remedies[needs];
}

export function causeNotes(cause: RootCause | undefined): string[] {
  return cause?.place ? [`The cause is at ${formatPlace(cause.place)}.`] : [];
}

export function describeUnresolved(
  text: string,
  { reason, cause, candidates, hasMatch }: Unresolved,
  remedy: string,
): Omit<FindingDetails, "rules" | "severity"> {
  const isWholeClause = cause?.about === text && reason === cause.reason;
  return {
    summary: isWholeClause ? reason : `${text} has no ${candidates ? "single " : ""}value: ${reason}`,
    remedy: candidates
      ? "Say which is meant: use its id, add @ACCOUNT or @SCOPE, or write a glob for all of them."
      : (whatToPass(cause) ?? remedy),
    candidates,
    hasMatch,
  };
}

import type { AlertCheck } from "../../model/check-traits.ts";
import type { Match } from "../../model/match.ts";
import type { DriftOrigin, Severity } from "../../model/report.ts";
import { unique } from "../../util/collections.ts";

/** A destination as the baseline names it, in one of the forms of targets.ts. */
export type Target = string;

export interface Selector {
  readonly checks?: readonly AlertCheck[];
  readonly drift?: readonly DriftOrigin[];
  readonly match?: Match;
  /** Globs on the id or name of any organisational unit above the account. */
  readonly units?: readonly string[];
}

interface Route extends Selector {
  readonly severity?: Severity;
  readonly to: readonly Target[];
}

export interface NotifySettings {
  readonly severity: Severity;
  /** Where a finding goes that no route sends to a channel. */
  readonly to: readonly Target[];
  readonly routes: readonly Route[];
  /** The first that matches applies. */
  readonly holds: readonly (Selector & { readonly ms: number })[];
  readonly remindMs?: number;
}

export const DEFAULT_NOTIFY: NotifySettings = { severity: "medium", to: ["slack"], routes: [], holds: [] };

export function namedUnits({ routes, holds }: NotifySettings = DEFAULT_NOTIFY): string[] {
  return unique([...routes, ...holds].flatMap(({ units = [] }) => units));
}

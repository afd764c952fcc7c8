// Joins the results of scopes into one report, with the findings that only the whole estate can show.

import { entryKey } from "../analysis/pairing.ts";
import { couldHold } from "../analysis/placement.ts";
import { withUnscanned } from "../analysis/unscanned.ts";
import type { Exception } from "../baseline/model/baseline.ts";
import { reviewExceptions } from "../checks/exceptions.ts";
import { runChecks } from "../checks/run.ts";
import { accountOf } from "../model/account.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import { emptyScope, type Scope } from "../model/estate.ts";
import type { Accepted, Finding, Report, ReportedScope } from "../model/report.ts";
import { rankOf } from "../model/severity.ts";
import { buildReport, findingId } from "../report/build.ts";
import { scanContext } from "../scan.ts";
import { uniqueBy } from "../util/collections.ts";
import { isEstateWide } from "./check-scope.ts";
import { TIMEOUT_ERRORS, unlistedPlaceholders } from "./coordinator.ts";
import type { Job } from "./io.ts";
import type { CoordinatorState, ScopeFindings, ScopeProgress } from "./records.ts";

/** How a baseline that no longer loads is listed among the report's scopes. */
export const BASELINE_SCOPE = "baseline";

const NOT_READ_YET = [{ call: "scan", message: "It has not been read yet." }];

function failedBaseline(message: string): ReportedScope {
  const hint = "Correct the error. Until then, the last baseline that loaded is in force.";
  return { id: BASELINE_SCOPE, status: "failed", firewalls: 0, errors: [{ call: "load", message, hint }] };
}

/** A scope checked against another baseline lists nothing: it cannot prove that this baseline's entries are missing. */
function statusOnlyScope(id: string, { outline, overdue }: ScopeProgress, revision: string): Scope {
  const scope = emptyScope(id);
  if (overdue || !outline) return { ...scope, status: "failed", errors: overdue ? TIMEOUT_ERRORS : NOT_READ_YET };
  const { status, errors, missingPermissions, unreadLists, listed } = outline;
  return {
    ...scope,
    status,
    errors,
    missingPermissions,
    unreadLists,
    listed: new Set(outline.revision === revision ? listed : []),
  };
}

function statusOnlyScopes(state: CoordinatorState, revision: string): Scope[] {
  return [...Object.keys(state.members), ...unlistedPlaceholders(state)]
    .sort()
    .map((id) => statusOnlyScope(id, state.members[id] ?? { basis: "" }, revision));
}

/** A shared VPC's owner also sees its participants' groups, and reports for those whose firewalls were not listed. */
export function mayReportFor({ members }: CoordinatorState, reporter: string, scope: string): boolean {
  const outline = members[scope]?.outline;
  return scope === reporter || !outline || (outline.status !== "skipped" && !outline.listed.includes("firewalls"));
}

/** The report lists every scope, and holds the estate-wide findings and those of the given results. */
export function mergeReport(job: Job, state: CoordinatorState, results: ReadonlyMap<string, ScopeFindings>): Report {
  const { baseline, revision, ports } = job;
  const { members, round } = state;
  const scopes = statusOnlyScopes(state, revision);
  const ids = scopes.map(({ id }) => id);
  const context = scanContext(scopes, withUnscanned(baseline, ids), {}, ports.now());
  const refuted = new Set(Object.values(members).flatMap(({ outline }) => outline?.refutes ?? []));
  const checked = runChecks(context);
  // A scope refutes one result, which the report may join with others of the same root cause.
  const standing = checked.results.filter((each) => !refuted.has(findingId(each)));
  const bare = buildReport(context, standing, checked.candidates);
  const estateWide = bare.findings.filter(({ scope }) => isEstateWide(scope));

  const matched = new Set(Object.values(members).flatMap(({ outline }) => outline?.matched ?? []));
  const unmatched = baseline.firewalls.filter((entry) => !matched.has(entryKey(entry)));
  // To one scope's worker, every entry that matches elsewhere looks as if it might be meant for that scope.
  const hasBaseline = (scope: string): boolean =>
    (members[scope]?.outline?.managed ?? true) || unmatched.some((entry) => couldHold(scope, entry));
  const gathered = <T extends Finding | Accepted>(of: (result: ScopeFindings) => readonly T[]): T[] =>
    [...results]
      .filter(([reporter]) => !members[reporter]?.overdue)
      .flatMap(([reporter, result]) => {
        const managed = hasBaseline(reporter);
        return of(result).filter(
          ({ scope, check }) => mayReportFor(state, reporter, scope) && (managed || !CHECK_TRAITS[check].unmatched),
        );
      });

  const findings = uniqueBy([...estateWide, ...gathered((result) => result.findings)], ({ id }) => id);
  const accepted = [...gathered((result) => result.accepted), ...bare.accepted];
  const placeOf = ({ file, line }: { file?: string; line?: number }): string => `${file}:${line}`;
  const used = new Set(accepted.map(placeOf));
  const couldBeUnused = new Set(bare.exceptions.filter(({ status }) => status === "unused").map(placeOf));
  const among = (places: ReadonlySet<string>) => (exception: Exception) => places.has(placeOf(exception.place));
  const { exceptions } = baseline;
  const countIn = ({ id, firewalls }: ReportedScope): number => members[id]?.outline?.firewalls ?? firewalls;
  const counted = bare.scopes.map((scope) => ({
    ...scope,
    account: accountOf(scope.id, state.accounts),
    firewalls: countIn(scope),
  }));
  return {
    ...bare,
    scopes: round?.baselineFailure ? [...counted, failedBaseline(round.baselineFailure)] : counted,
    findings: findings.sort((a, b) => rankOf(b.severity) - rankOf(a.severity)),
    accepted,
    exceptions: reviewExceptions(exceptions, new Set(exceptions.filter(among(used))), among(couldBeUnused), bare.time),
  };
}

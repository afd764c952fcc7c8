// Joins the results of scopes into one report, with the findings that only the whole estate can show.

import { couldHold } from "../analysis/placement.ts";
import { withUnwatched } from "../analysis/unwatched.ts";
import type { Exception } from "../baseline/model/baseline.ts";
import { reviewExceptions } from "../checks/exceptions.ts";
import type { Scope } from "../model/estate.ts";
import { emptyScope } from "../model/estate.ts";
import type { Accepted, Finding, Report } from "../model/report.ts";
import { parseScope, UNKNOWN } from "../model/resource.ts";
import { rankOf } from "../model/severity.ts";
import { reportOn, scanContext } from "../scan.ts";
import { uniqueBy } from "../util/collections.ts";
import { isEstateWide } from "./judgement.ts";
import { NO_ANSWER } from "./muster.ts";
import type { Member, Result, Roster } from "./records.ts";
import type { Job } from "./standard.ts";
import { entryKey } from "./ties.ts";

/** How a baseline that no longer loads is listed among the report's scopes. */
export const BASELINE_SCOPE = "baseline";

const NOT_YET = [{ call: "scan", message: "It has not been read yet." }];

/** The scope with nothing in it. One that was judged by another baseline cannot vouch for what this one misses. */
function shell(id: string, { outline, overdue }: Member, revision: string): Scope {
  if (overdue || !outline) return { ...emptyScope(id), status: "failed", errors: overdue ? NO_ANSWER : NOT_YET };
  const { status, errors, listed } = outline;
  return { ...emptyScope(id), status, errors, listed: new Set(outline.revision === revision ? listed : []) };
}

function shellsOf({ members, listing }: Roster, revision: string): Scope[] {
  const known = new Set(Object.keys(members).map((id) => parseScope(id).account));
  const unlisted = listing.filter((account) => !known.has(account)).map((account) => `aws:${account}:${UNKNOWN}`);
  return [...Object.keys(members), ...unlisted].sort().map((id) => shell(id, members[id] ?? { basis: "" }, revision));
}

/** The owner of a shared VPC also sees its participants' groups. It speaks for those that cannot speak themselves. */
export function speaksFor({ members }: Roster, witness: string, scope: string): boolean {
  const outline = members[scope]?.outline;
  return scope === witness || !outline || (outline.status !== "skipped" && !outline.listed.includes("firewalls"));
}

/** It lists every scope, and holds the findings of the estate and of the given results. */
export function mergeReport(job: Job, roster: Roster, results: ReadonlyMap<string, Result>): Report {
  const { baseline, revision, ports } = job;
  const { members, round } = roster;
  const shells = shellsOf(roster, revision);
  const whole = withUnwatched(
    baseline,
    shells.map(({ id }) => id),
  );
  const bare = reportOn(scanContext(shells, whole, {}, ports.now()));
  const refuted = new Set(Object.values(members).flatMap(({ outline }) => outline?.refutes ?? []));
  const lacking = bare.findings.filter(({ id, scope }) => isEstateWide(scope) && !refuted.has(id));

  const matched = new Set(Object.values(members).flatMap(({ outline }) => outline?.matched ?? []));
  const unmatched = baseline.firewalls.filter((entry) => !matched.has(entryKey(entry)));
  // To one scope's worker, every entry that matches elsewhere looks as if it might be meant for that scope.
  const hasBaseline = (scope: string): boolean =>
    (members[scope]?.outline?.managed ?? true) || unmatched.some((entry) => couldHold(scope, entry));
  const gathered = <T extends Finding | Accepted>(of: (result: Result) => readonly T[]): T[] =>
    [...results]
      .filter(([witness]) => !members[witness]?.overdue)
      .flatMap(([witness, result]) => {
        const managed = hasBaseline(witness);
        return of(result).filter(
          ({ scope, check }) => speaksFor(roster, witness, scope) && (managed || check !== "firewall-unmanaged"),
        );
      });

  const findings = uniqueBy([...lacking, ...gathered((result) => result.findings)], ({ id }) => id);
  const accepted = [...gathered((result) => result.accepted), ...bare.accepted];
  const placeOf = ({ file, line }: { file?: string; line?: number }): string => `${file}:${line}`;
  const used = new Set(accepted.map(placeOf));
  const couldBeUnused = new Set(bare.exceptions.filter(({ status }) => status === "unused").map(placeOf));
  const among = (places: ReadonlySet<string>) => (exception: Exception) => places.has(placeOf(exception.place));
  const { exceptions } = baseline;
  const message = round?.baselineFailure;
  const hint = "Mend it. Until then, the last baseline that loaded is in force.";
  return {
    ...bare,
    scopes: [
      ...bare.scopes.map((scope) => ({
        ...scope,
        firewalls: members[scope.id]?.outline?.firewalls ?? scope.firewalls,
      })),
      ...(message
        ? [{ id: BASELINE_SCOPE, status: "failed" as const, firewalls: 0, errors: [{ call: "load", message, hint }] }]
        : []),
    ],
    findings: findings.sort((a, b) => rankOf(b.severity) - rankOf(a.severity)),
    accepted,
    exceptions: reviewExceptions(exceptions, new Set(exceptions.filter(among(used))), among(couldBeUnused), bare.time),
  };
}

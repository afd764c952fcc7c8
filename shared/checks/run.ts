// Runs the checks, and decides which of them reports which traffic.
import type { CheckContext } from "../analysis/context.ts";

import { findManagedRules } from "../analysis/controllers/managed-rules.ts";
import type { Exception } from "../baseline/model/baseline.ts";
import { matches } from "../model/match.ts";
import type { Severity } from "../model/report.ts";
import type { Rule } from "../model/rule.ts";
import { worst } from "../model/severity.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { append, groupBy, present } from "../util/collections.ts";
import { CHECKS } from "./all.ts";
import type { Candidate, Check, FindingDetails } from "./check.ts";
import { resourceOf } from "./check.ts";
import { lintedServiceRemedy, managedRemedy } from "./controllers/remedy.ts";
import { exceptedTraffic, isExpired } from "./exceptions.ts";
import { defaultAcceptRemedy } from "./exposure/talos-remedy.ts";

export interface FilteredCandidate {
  readonly check: Check;
  readonly candidate: Candidate;
  /** The severity that the baseline sets for this check and resource, if any. */
  readonly override: Severity | undefined;
  /** The exceptions that apply, each with the traffic that it accepts. */
  readonly accepted: readonly { readonly exception: Exception; readonly traffic: PacketSet }[];
  /** The exceptions that would apply, had they not expired. */
  readonly expired: readonly Exception[];
}

/** A finding, with the sets and rules that it was made from. */
export interface CheckResult extends FilteredCandidate {
  readonly traffic: PacketSet;
  readonly details: FindingDetails;
  readonly severity: Severity;
  /** The rules in `details` that a controller would put back. */
  readonly managed?: ReadonlySet<Rule>;
}

function collectCandidates(check: Check, context: CheckContext): FilteredCandidate[] {
  const { baseline, now } = context;
  const overrides = baseline.checks.filter((override) => override.check === check.id);
  const exceptions = baseline.exceptions.filter(({ checks }) => checks.includes(check.id));
  return check.run(context).flatMap((candidate): FilteredCandidate[] => {
    const override = overrides.find(({ match }) => matches(match, resourceOf(candidate)))?.severity;
    // A check that is off claims nothing, so that switching it off never hides an exposure.
    if (override === "off" || (candidate.traffic?.isEmpty() && !candidate.managed?.length)) return [];
    const excepted = exceptions.flatMap((exception) => {
      const traffic = exceptedTraffic(exception, check.id, candidate);
      return traffic ? [{ exception, traffic }] : [];
    });
    const accepted = excepted.filter(({ exception }) => !isExpired(exception, now));
    return [
      {
        check,
        candidate,
        override,
        accepted,
        expired: excepted.map(({ exception }) => exception).filter((each) => isExpired(each, now)),
      },
    ];
  });
}

function claimOf({ candidate }: FilteredCandidate): PacketSet {
  return candidate.claim ?? candidate.traffic ?? PacketSet.NONE;
}

/** Turns the candidates for one direction of one resource into results, less excepted and claimed traffic. */
function applyClaims(candidates: readonly FilteredCandidate[]): CheckResult[] {
  const claimedSeverities = new Map<FilteredCandidate, Severity[]>();

  const toResult = (own: FilteredCandidate): CheckResult | undefined => {
    const { candidate, check, accepted, override } = own;
    if (!candidate.traffic && accepted.length > 0) return undefined;
    let traffic = accepted.reduce((left, each) => left.subtract(each.traffic), candidate.traffic ?? PacketSet.NONE);
    for (const claimer of candidates.filter((other) => other.check.claimsFrom?.includes(check.id))) {
      const taken = traffic.intersect(claimOf(claimer));
      if (taken.isEmpty()) continue;
      const severity = candidate.describe(taken)?.severity;
      if (severity) append(claimedSeverities, claimer, override ?? severity);
      traffic = traffic.subtract(taken);
    }
    const details = candidate.traffic && traffic.isEmpty() ? undefined : candidate.describe(traffic);
    return details && { ...own, traffic, details, severity: details.severity };
  };

  const results = candidates.map(toResult);
  // The claimer keeps the higher severity.
  return present(
    results.map(
      (result, index) =>
        result && {
          ...result,
          severity:
            result.override ??
            worst([result.severity, ...(claimedSeverities.get(candidates[index] as FilteredCandidate) ?? [])]),
        },
    ),
  );
}

/** A controller would undo a change to its rules, so points the remedy at the settings that it makes them from. */
function redirectRemedy(result: CheckResult, { baseline }: CheckContext): CheckResult {
  const { check, candidate, details } = result;
  if (!("firewall" in candidate.about)) return result;
  const isExposure = check.id === "internet-exposure";
  const ownRemedy =
    isExposure &&
    (lintedServiceRemedy(candidate.about, baseline) ?? defaultAcceptRemedy(candidate.about.firewall, details));
  if (ownRemedy) return { ...result, details: { ...details, remedy: ownRemedy } };
  const { managed } = findManagedRules(candidate.about, baseline);
  const owners = present(details.rules.map((rule) => managed.get(rule)));
  if (owners.length === 0) return result;
  const allManaged = details.rules.every((rule) => rule.place ?? rule.builtin ?? managed.has(rule));
  const advice = managedRemedy(owners, candidate.about, baseline, (settings) =>
    isExposure ? `Set ${settings} to the addresses that need access.` : `Make the change in ${settings}.`,
  );
  const general = allManaged ? details.remedy : `${details.remedy} Some of these rules are a controller's.`;
  return {
    ...result,
    details: { ...details, remedy: allManaged && isExposure ? advice : `${general} ${advice}` },
    managed: new Set(details.rules.filter((rule) => managed.has(rule))),
  };
}

export function runChecks(context: CheckContext): { results: CheckResult[]; candidates: FilteredCandidate[] } {
  const candidates = CHECKS.filter(({ lints }) => lints || context.mode === "scan").flatMap((check) =>
    collectCandidates(check, context),
  );
  const groups = groupBy(
    candidates,
    ({ candidate }) => `${resourceOf(candidate).scope} ${resourceOf(candidate).id} ${candidate.direction}`,
  );
  const results = [...groups.values()].flatMap(applyClaims);
  return { results: results.map((result) => redirectRemedy(result, context)), candidates };
}

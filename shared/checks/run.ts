// Runs the checks, and decides which of them reports which traffic.

import type { CheckContext } from "../analysis/context.ts";
import type { Exception } from "../baseline/model/baseline.ts";
import type { Severity } from "../model/report.ts";
import type { Rule } from "../model/rule.ts";
import { worst } from "../model/severity.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { append, groupBy, present } from "../util/collections.ts";
import { CHECKS } from "./all.ts";
import { type Candidate, type Check, type FindingDetails, resourceOf, severityOverride } from "./check.ts";
import { exceptedTraffic, isExpired } from "./exceptions.ts";
import { adaptToOwner } from "./remedies.ts";
import { withoutRepeats } from "./repeats.ts";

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
  /** The rules in `details` that a controller would, or might, put back. */
  readonly managed?: ReadonlySet<Rule>;
}

function collectCandidates(check: Check, context: CheckContext): FilteredCandidate[] {
  const { baseline, now } = context;
  const exceptions = baseline.exceptions.filter(({ checks }) => checks.includes(check.id));
  return check.run(context).flatMap((candidate): FilteredCandidate[] => {
    if (!check.compares && "firewall" in candidate.about && candidate.about.firewall.isUsedList) return [];
    const override = severityOverride(baseline, check.id, resourceOf(candidate));
    // A check that is off claims nothing, so that switching it off never hides an exposure.
    if (override === "off" || (candidate.traffic?.isEmpty() && !candidate.managed?.length)) return [];
    const excepted = exceptions.flatMap((exception) => {
      const traffic = exceptedTraffic(exception, candidate, context.mode);
      return traffic ? [{ exception, traffic }] : [];
    });
    const accepted = excepted.filter(({ exception }) => !isExpired(exception, now));
    const expired = excepted.map(({ exception }) => exception).filter((each) => isExpired(each, now));
    return [{ check, candidate, override, accepted, expired }];
  });
}

/** Turns the candidates for one direction of one resource into results, less excepted and claimed traffic. */
export function applyClaims(candidates: readonly FilteredCandidate[]): CheckResult[] {
  const claimedSeverities = new Map<Candidate, Severity[]>();

  const toResult = (own: FilteredCandidate): CheckResult | undefined => {
    const { candidate, check, accepted, override } = own;
    if (!candidate.traffic && accepted.length > 0) return undefined;
    let traffic = accepted.reduce((left, each) => left.subtract(each.traffic), candidate.traffic ?? PacketSet.NONE);
    for (const claimer of candidates.filter((other) => other.check.claimsFrom?.includes(check.id))) {
      const taken = traffic.intersect(claimer.candidate.claim ?? claimer.candidate.traffic ?? PacketSet.NONE);
      if (taken.isEmpty()) continue;
      const severity = candidate.describe(taken)?.severity;
      if (severity) append(claimedSeverities, claimer.candidate, override ?? severity);
      traffic = traffic.subtract(taken);
    }
    const details = candidate.traffic && traffic.isEmpty() ? undefined : candidate.describe(traffic);
    return details && { ...own, traffic, details, severity: details.severity };
  };

  return present(candidates.map(toResult)).map((result) => {
    // The claimer keeps the higher severity.
    const highest = worst([result.severity, ...(claimedSeverities.get(result.candidate) ?? [])]);
    return { ...result, severity: result.override ?? highest };
  });
}

export function runChecks(context: CheckContext): { results: CheckResult[]; candidates: FilteredCandidate[] } {
  const checks = CHECKS.filter(({ lints }) => lints || context.mode === "scan");
  const candidates = checks.flatMap((check) => collectCandidates(check, context));
  const groups = groupBy(candidates, ({ candidate }) => {
    const { scope, id } = resourceOf(candidate);
    return `${scope} ${id} ${candidate.direction}`;
  });
  const results = withoutRepeats([...groups.values()].flatMap(applyClaims), context.baseline);
  return { results: results.map((result) => adaptToOwner(result, context)), candidates };
}

import type { CheckContext } from "../analysis/context.ts";
import { entryResource } from "../analysis/declared.ts";
import { findPossibleScopes } from "../analysis/placement.ts";
import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import { describeMatch } from "../model/match.ts";
import { ESTATE } from "../model/resource.ts";
import { uniqueBy } from "../util/collections.ts";
import type { Candidate, Check } from "./check.ts";

export const firewallMissing: Check = {
  id: "firewall-missing",
  summary: "A baseline entry matches no firewall, and every scope that it could lie in was read.",
  grading: "medium",
  lints: false,
  run: (context) =>
    uniqueBy(context.unmatched, ({ source, id }) => `${source} ${id}`)
      .filter((entry) => !entry.unnamed && entry.matches.length > 0 && wasLookedFor(entry, context))
      .map(toCandidate),
};

function wasLookedFor(entry: DesiredFirewall, { scopes, baseline }: CheckContext): boolean {
  const { read, unread } = findPossibleScopes(entry, scopes, baseline.scopes);
  return read.length > 0 && unread.length === 0;
}

function toCandidate(entry: DesiredFirewall): Candidate {
  const { name, matches, rules } = entry;
  return {
    about: entryResource(entry, ESTATE),
    direction: "ingress",
    describe: () => ({
      severity: "medium",
      summary: `${name} is in the baseline, but no firewall has ${matches.map(describeMatch).join(", or ")}`,
      remedy:
        "Create it, or correct or remove its entry. If it lies in a scope that this scan does not read, say which in the baseline.",
      rules: rules.ingress ?? [],
    }),
  };
}

import type { Context } from "../analysis/context.ts";
import { candidateScopes } from "../analysis/placement.ts";
import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import { describeMatch } from "../model/match.ts";
import { ESTATE } from "../model/resource.ts";
import { uniqueBy } from "../util/collections.ts";
import type { Check, Lead } from "./check.ts";

export const firewallMissing: Check = {
  id: "firewall-missing",
  summary: "A baseline entry matches no firewall, and every scope that it could lie in was read.",
  grading: "medium",
  lints: false,
  run: (context) =>
    uniqueBy(context.unmatched, ({ source, id }) => `${source} ${id}`)
      .filter((entry) => !entry.unnamed && entry.matches.length > 0 && wasLookedFor(entry, context))
      .map(toLead),
};

function wasLookedFor(entry: DesiredFirewall, { scopes, baseline }: Context): boolean {
  const { read, unread } = candidateScopes(entry, scopes, baseline.scopes);
  return read.length > 0 && unread.length === 0;
}

function toLead(entry: DesiredFirewall): Lead {
  const { id, name, kind, tags, place, matches, rules } = entry;
  return {
    about: { id, name, kind, tags, place, scope: ESTATE, networks: [] },
    direction: "ingress",
    judge: () => ({
      severity: "medium",
      summary: `${name} is in the baseline, but no firewall has ${matches.map(describeMatch).join(", or ")}`,
      remedy:
        "Create it, or correct or remove its entry. If it lies in a scope that this scan does not read, say which in the baseline.",
      rules: rules.ingress ?? [],
    }),
  };
}

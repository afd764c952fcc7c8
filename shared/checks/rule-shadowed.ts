import type { FirewallContext } from "../analysis/match-estate.ts";
import { describeRule } from "../model/describe/phrases.ts";
import { DIRECTIONS, type Rule, trafficOf } from "../model/rule.ts";
import { capitalise, listOf } from "../util/words.ts";
import type { Candidate, Check } from "./check.ts";
import { ruleLabel } from "./wording.ts";

export const ruleShadowed: Check = {
  id: "rule-shadowed",
  summary: "A custom rule of a first-match firewall can never take effect.",
  grading: "low",
  lints: true,
  run: ({ firewallContexts }) =>
    firewallContexts.flatMap((fw) =>
      DIRECTIONS.flatMap((direction) => fw.firewall[direction].shadowed())
        .filter((rule) => !rule.builtin)
        .map((rule) => toCandidate(rule, fw)),
    ),
};

function toCandidate(rule: Rule, fw: FirewallContext): Candidate {
  return {
    about: fw,
    direction: rule.direction,
    cause: rule.name ?? String(rule.priority ?? describeRule(rule)),
    traffic: trafficOf(rule),
    describe(traffic) {
      const earlier = fw.firewall[rule.direction].deciding(traffic);
      const overruled = earlier.some(({ action }) => action !== rule.action);
      return {
        severity: "low",
        summary: `${capitalise(ruleLabel(rule))} never takes effect: all that it matches is decided first by ${listOf(earlier.map(ruleLabel))}`,
        remedy: overruled
          ? `If it is meant to ${rule.action} this traffic, move it ahead; otherwise remove it.`
          : "Remove it, as it changes nothing.",
        rules: [rule, ...earlier],
      };
    },
  };
}

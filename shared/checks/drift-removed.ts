import type { Subject } from "../analysis/subjects.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import type { Policy } from "../model/policy.ts";
import { DIRECTIONS, type Direction, literalsOf, type Party, type Rule, trafficOf } from "../model/rule.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { listOf } from "../util/words.ts";
import type { Check, Lead } from "./check.ts";
import { Attribution, withoutShares } from "./controllers/drift.ts";
import { describeTraffic, ruleLabel } from "./wording.ts";

export const driftRemoved: Check = {
  id: "drift-removed",
  summary: "A firewall drops traffic that its baseline admits.",
  grading: "medium",
  lints: false,
  run: ({ subjects, baseline }) =>
    subjects.flatMap((subject) => DIRECTIONS.flatMap((direction) => removed(subject, direction, baseline) ?? [])),
};

function removed(subject: Subject, direction: Direction, baseline: Baseline): Lead | undefined {
  const live = subject.firewall[direction];
  const declared = subject.declared?.[direction];
  if (!declared) return undefined;
  const missing = declared.admitted.subtract(live.possible).subtract(lastKnown(declared));
  const attribution = missing.isEmpty() ? undefined : new Attribution(subject, direction, baseline);
  // What only a controller's deny rule keeps out.
  const managed = attribution?.shares(missing.intersect(attribution.byHand.possible), "deny") ?? [];
  return {
    about: subject,
    direction,
    traffic: withoutShares(missing, managed),
    managed,
    judge(lost) {
      const wanted = declared.deciding(lost);
      const denies = live.deciding(lost).filter((rule) => rule.action === "deny" && !rule.builtin);
      return {
        severity: "medium",
        summary: `${subject.firewall.name} drops ${describeTraffic(lost, direction, wanted)}, which its baseline allows`,
        remedy:
          denies.length > 0
            ? `Allow this traffic ahead of ${listOf(denies.map(ruleLabel))} or, if it is not needed, take it out of the baseline.`
            : "Restore the rule or, if it is not needed, take it out of the baseline.",
        rules: [...denies, ...wanted],
      };
    },
  };
}

/** An unresolved reference may still have a last known value. Its absence is no drift, as it may have changed since. */
function lastKnown({ rules }: Policy): PacketSet {
  const doubtful = (rule: Rule): Party[] => literalsOf(rule.remote).filter(({ unresolved }) => unresolved);
  return PacketSet.union(rules.flatMap((rule) => doubtful(rule).map(({ endpoints }) => trafficOf(rule, endpoints))));
}

import { managementOf, type Ownership } from "../analysis/controllers/management.ts";
import type { Subject } from "../analysis/subjects.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import type { Policy } from "../model/policy.ts";
import { DIRECTIONS, type Direction, type Rule, trafficOf } from "../model/rule.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { groupBy } from "../util/collections.ts";
import type { Check, Lead, Verdict } from "./check.ts";
import { Attribution, withoutShares } from "./controllers/drift.ts";
import { admits, describeTraffic } from "./wording.ts";

export const driftAdded: Check = {
  id: "drift-added",
  summary:
    "A firewall admits traffic that its baseline does not, or keeps a controller's rule for a load balancer that is gone.",
  grading: "medium",
  lints: false,
  run: ({ subjects, baseline }) =>
    subjects.flatMap((subject) => DIRECTIONS.flatMap((direction) => added(subject, direction, baseline))),
};

function added(subject: Subject, direction: Direction, baseline: Baseline): Lead[] {
  const live = subject.firewall[direction];
  const declared = subject.declared?.[direction];
  if (!declared && managementOf(subject, baseline).leftovers.size === 0) return [];
  const attribution = new Attribution(subject, direction, baseline);
  const { byHand, leftovers } = attribution;
  if (!declared && leftovers.length === 0) return [];
  // Compare traffic, not rule text: splitting or renumbering a rule is not drift.
  const extra = declared ? live.admitted.subtract(declared.possible) : live.admitted;
  const ofControllers = byHand === live ? PacketSet.NONE : extra.subtract(byHand.admitted);
  const managed = attribution.shares(ofControllers, "allow");
  const forgotten = leftBehind(subject, leftovers, withoutShares(ofControllers, managed));
  if (!declared) return forgotten;
  const judge = (traffic: PacketSet): Verdict => verdictOn(traffic, subject, direction, byHand, declared);
  return [{ about: subject, direction, traffic: extra.subtract(ofControllers), managed, judge }, ...forgotten];
}

function verdictOn(extra: PacketSet, subject: Subject, direction: Direction, live: Policy, declared: Policy): Verdict {
  const allows = live.deciding(extra);
  const lostDenies = declared.deciding(extra).filter((rule) => rule.action === "deny" && !rule.builtin);
  return {
    severity: "medium",
    summary: `${subject.firewall.name} ${admits(direction)} ${describeTraffic(extra, direction, allows)}, which its baseline does not`,
    remedy:
      lostDenies.length > 0
        ? "Restore the deny rule that the baseline declares, ahead of what allows this traffic, or change the baseline."
        : "Remove the rule or, if it is wanted, add it to the baseline.",
    rules: [...allows, ...lostDenies],
  };
}

/** One lead for each balancer that is gone, as far as the rules name it. */
function leftBehind(subject: Subject, leftovers: readonly [Rule, Ownership][], packets: PacketSet): Lead[] {
  return [...groupBy(leftovers, ([, { served }]) => served?.name)].map(([name, same]): Lead => {
    const balancer = name ? `the load balancer ${name}, which` : "a load balancer that";
    return {
      about: subject,
      direction: "ingress",
      cause: name ? `leftover of ${name}` : "leftover",
      traffic: packets.intersect(PacketSet.union(same.map(([rule]) => trafficOf(rule)))),
      judge(traffic) {
        const rules = same.map(([rule]) => rule).filter((rule) => trafficOf(rule).overlaps(traffic));
        return {
          severity: "medium",
          summary: `${subject.firewall.name} still admits ${describeTraffic(traffic, "ingress", rules)} for ${balancer} is gone`,
          notes: [`This is a leftover of ${same[0]?.[1].controller.name}, which will not put it back.`],
          remedy: "Remove the rule.",
          rules,
        };
      },
    };
  });
}

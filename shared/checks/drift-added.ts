import { findManagedRules, hasLeftovers, type Ownership } from "../analysis/controllers/managed-rules.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import type { Policy } from "../model/policy.ts";
import { DIRECTIONS, type Direction, isCustomDeny, type Rule, trafficOf, trafficOfAll } from "../model/rule.ts";
import { subjectOf } from "../model/service-lists/advice.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { groupBy } from "../util/collections.ts";
import type { Candidate, Check, FindingDetails } from "./check.ts";
import { DriftAttribution, subtractManaged } from "./controllers/attribution.ts";
import { asPending } from "./controllers/remedy.ts";
import { withDriftOrigin } from "./drift-origin.ts";
import { admitsEveryone } from "./service-lists/open.ts";
import { admitVerb, describeTraffic } from "./wording.ts";

export const driftAdded: Check = {
  id: "drift-added",
  summary:
    "A firewall admits traffic that its baseline does not, or keeps a controller's rule for a load balancer that is gone.",
  grading: "medium",
  lints: false,
  compares: true,
  run: ({ firewallContexts, baseline }) =>
    firewallContexts.flatMap((fw) => DIRECTIONS.flatMap((direction) => findAdded(fw, direction, baseline))),
};

function findAdded(fw: FirewallContext, direction: Direction, baseline: Baseline): Candidate[] {
  const live = fw.firewall[direction];
  const declared = fw.declared?.[direction];
  if (declared ? admitsEveryone(fw.firewall, declared) : !hasLeftovers(fw, baseline)) return [];
  // Compare traffic, not rule text: splitting or renumbering a rule is not drift.
  const extra = declared ? live.admittedBeyond(declared) : live.admitted;
  if (extra.isEmpty()) return [];
  const attribution = new DriftAttribution(fw, direction, baseline);
  const { withoutAllows: byHand, leftovers } = attribution;
  if (!declared && leftovers.length === 0) return [];
  const byControllers = byHand === live ? PacketSet.NONE : extra.subtract(byHand.admitted);
  const managed = attribution.managedParts(byControllers, "allow");
  const orphaned = findLeftovers(fw, leftovers, subtractManaged(byControllers, managed));
  if (!declared) return orphaned;
  const describe = (traffic: PacketSet): FindingDetails => {
    const details = describeAdded(traffic, fw, direction, byHand, declared);
    const { pending } = findManagedRules(fw, baseline);
    const isPending = pending.size > 0 && !byHand.without([...pending.keys()]).possible.overlaps(traffic);
    return withDriftOrigin(isPending ? asPending(details, pending) : details, "added", traffic, fw, direction);
  };
  return [{ about: fw, direction, traffic: extra.subtract(byControllers), managed, describe }, ...orphaned];
}

function describeAdded(
  extra: PacketSet,
  fw: FirewallContext,
  direction: Direction,
  live: Policy,
  declared: Policy,
): FindingDetails {
  const allows = live.deciding(extra);
  const lostDenies = declared.deciding(extra).filter((rule) => isCustomDeny(rule) && !live.hasEqual(rule));
  return {
    severity: "medium",
    summary: `${subjectOf(fw.firewall)} ${admitVerb(direction)} ${describeTraffic(extra, direction, allows)}, which its baseline does not`,
    remedy:
      lostDenies.length > 0
        ? "Restore the deny rule that the baseline declares, ahead of what allows this traffic, or change the baseline."
        : "Remove the rule or, if it is wanted, add it to the baseline.",
    rules: [...allows, ...lostDenies],
  };
}

/** One candidate for each deleted balancer that a controller's rules still name. */
function findLeftovers(fw: FirewallContext, leftovers: readonly [Rule, Ownership][], packets: PacketSet): Candidate[] {
  return [...groupBy(leftovers, ([, { served }]) => served?.name)].map(([name, same]): Candidate => {
    const all = same.map(([rule]) => rule);
    const balancer = name ? `the load balancer ${name}, which` : "a load balancer that";
    return {
      about: fw,
      direction: "ingress",
      cause: name ? `leftover of ${name}` : "leftover",
      traffic: packets.intersect(trafficOfAll(all)),
      describe(traffic) {
        const rules = all.filter((rule) => trafficOf(rule).overlaps(traffic));
        return {
          severity: "medium",
          summary: `${fw.firewall.name} still admits ${describeTraffic(traffic, "ingress", rules)} for ${balancer} is gone`,
          notes: [`This is a leftover of ${same[0]?.[1].controller.name}, which will not put it back.`],
          remedy: "Remove the rule.",
          drift: "unknown",
          rules,
        };
      },
    };
  });
}

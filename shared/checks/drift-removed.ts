import { findJitRules, findManagedRules } from "../analysis/controllers/managed-rules.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import type { Policy } from "../model/policy.ts";
import {
  DIRECTIONS,
  type Direction,
  isAllow,
  isCustomDeny,
  remotePeers,
  trafficOf,
  trafficOfAll,
} from "../model/rule.ts";
import { subjectOf } from "../model/service-lists/advice.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { listOf } from "../util/words.ts";
import type { Candidate, Check, FindingDetails } from "./check.ts";
import { DriftAttribution, subtractManaged } from "./controllers/attribution.ts";
import { asPending } from "./controllers/remedy.ts";
import { withDriftOrigin } from "./drift-origin.ts";
import { admitsEveryone } from "./service-lists/open.ts";
import { describeTraffic, ruleLabel } from "./wording.ts";

export const driftRemoved: Check = {
  id: "drift-removed",
  summary: "A firewall drops traffic that its baseline admits.",
  grading: "medium",
  lints: false,
  compares: true,
  run: ({ firewallContexts, baseline }) =>
    firewallContexts.flatMap((fw) => DIRECTIONS.flatMap((direction) => findRemoved(fw, direction, baseline) ?? [])),
};

function findRemoved(fw: FirewallContext, direction: Direction, baseline: Baseline): Candidate | undefined {
  const declared = fw.declared?.[direction];
  if (!declared) return undefined;
  // A grant restores nothing, or its end would be more drift.
  const justInTime = findJitRules(fw, baseline).filter((rule) => rule.direction === direction);
  const live = fw.firewall[direction].without(justInTime.filter(isAllow));
  if (admitsEveryone(fw.firewall, live)) return undefined;
  const dropped = declared.admittedBeyond(live);
  const missing = dropped.isEmpty() ? dropped : dropped.subtract(lastKnownTraffic(declared));
  if (missing.isEmpty()) return undefined;
  const attribution = new DriftAttribution(fw, direction, baseline);
  // Traffic that only a controller's deny rule drops, or that is let in only on request.
  const excused = attribution.byHand.possible.union(trafficOfAll(justInTime.filter(isCustomDeny)));
  const managed = attribution.managedParts(missing.intersect(excused), "deny");
  return {
    about: fw,
    direction,
    traffic: subtractManaged(missing, managed),
    managed,
    describe(lost) {
      const wanted = declared.deciding(lost);
      const denies = live.deciding(lost).filter(isCustomDeny);
      const details: FindingDetails = {
        severity: "medium",
        summary: `${subjectOf(fw.firewall)} drops ${describeTraffic(lost, direction, wanted)}, which its baseline allows`,
        remedy:
          denies.length > 0
            ? `Allow this traffic ahead of ${listOf(denies.map(ruleLabel))} or, if it is not needed, take it out of the baseline.`
            : "Restore the rule or, if it is not needed, take it out of the baseline.",
        rules: [...denies, ...wanted],
      };
      const { pending } = findManagedRules(fw, baseline);
      const isPending = pending.size > 0 && live.without([...pending.keys()]).possible.covers(lost);
      return withDriftOrigin(isPending ? asPending(details, pending) : details, "removed", lost, fw, direction);
    },
  };
}

/** An unresolved reference may still have a last known value. Its absence is no drift, as it may have changed since. */
function lastKnownTraffic({ rules }: Policy): PacketSet {
  const unresolved = remotePeers(rules).filter(({ peer }) => peer.unresolved);
  return PacketSet.union(unresolved.map(({ rule, peer }) => trafficOf(rule, peer.endpoints)));
}

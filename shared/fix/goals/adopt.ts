import type { FirewallContext } from "../../analysis/match-estate.ts";
import type { Simulator } from "../../changes/simulate.ts";
import type { CheckResult } from "../../checks/run.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { toBaselineRules } from "../../report/baseline-init.ts";
import type { FixGoal, Reason } from "../goal.ts";

export function adoptDrift(result: CheckResult, fw: FirewallContext, { context }: Simulator): FixGoal | Reason {
  const { traffic, candidate } = result;
  const { direction } = candidate;
  const { firewall, threshold, declared } = fw;
  const live = firewall[direction];
  if (direction === "ingress" && threshold.exposedBy(live).overlaps(traffic))
    return "it is open to the Internet, and an exposure is never adopted";
  // Code declares one resource; an entry of a driftwall baseline selects any number.
  const entries = declared?.entries.filter(({ single, rules }) => !single && rules[direction]) ?? [];
  const entry = entries.find(({ name }) => name === firewall.name || name === firewall.id) ?? entries[0];
  if (!entry) return "drift is adopted only into a driftwall baseline, and none has an entry for this firewall";
  const added = live.deciding(traffic).filter(({ action }) => action === "allow");
  const rules = toBaselineRules(added, fw, context);
  if (rules.length === 0) return "no person added a rule: a controller left it behind, or a deny rule is missing";
  return {
    result,
    cause: `drift-added ${firewall.name} ${direction} ${firewall.scope} ${firewall.id}`,
    title: `Adopt the added ${direction} rules of ${firewall.name}`,
    changes: [{ kind: "adopt", entry, direction, rules }],
    resolves: traffic,
    loses: PacketSet.NONE,
    gains: traffic,
    needs: traffic,
    limits: ["The proof shows that the baseline then agrees with the firewall, not that this traffic is wanted."],
  };
}

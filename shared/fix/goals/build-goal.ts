import type { FirewallContext } from "../../analysis/match-estate.ts";
import { isNeverApplied } from "../../apply/code.ts";
import type { FIXABLE_CHECKS, FixSettings } from "../../baseline/model/fix.ts";
import type { Simulator } from "../../changes/simulate.ts";
import type { CheckResult } from "../../checks/run.ts";
import { CHECK_TRAITS } from "../../model/check-traits.ts";
import type { Scope } from "../../model/estate.ts";
import type { CheckId } from "../../model/report.ts";
import type { CodeChange, FixGoal, Reason } from "../goal.ts";
import { adoptDrift } from "./adopt.ts";
import { admitNodes, narrowLatent } from "./narrow.ts";
import { addMissing, replaceStale, scopeToGateway } from "./nat.ts";
import { preserveClients } from "./preserve-client-ip.ts";

type GoalBuilder<On = Scope> = (result: CheckResult, on: On, simulator: Simulator) => FixGoal | Reason;

const NO_GOAL = "the remedy is a choice that only you can make";

function isIgnored(change: CodeChange): boolean {
  if (change.kind !== "replace") return false;
  return Boolean(change.peer.isIgnored) || isNeverApplied(change.rule, change.fw.declared?.entries);
}

function onFirewall(build: GoalBuilder<FirewallContext>): GoalBuilder {
  return (result, _scope, simulator) => {
    const { about } = result.candidate;
    if (!("firewall" in about)) return NO_GOAL;
    const goal = build(result, about, simulator);
    return typeof goal !== "string" && goal.changes.some(isIgnored)
      ? "its rules are under ignore_changes, so an apply would not change them"
      : goal;
  };
}

const GOALS: Partial<Record<CheckId, GoalBuilder>> = {
  "nat-unscoped": onFirewall(scopeToGateway),
  "nat-stale": onFirewall(replaceStale),
  "nat-missing": onFirewall(addMissing),
  "internet-exposure": onFirewall(narrowLatent),
  "pod-cidr-source": onFirewall(admitNodes),
  "lb-allowlist-bypassed": preserveClients,
  "drift-added": onFirewall(adoptDrift),
} satisfies Record<(typeof FIXABLE_CHECKS)[number], GoalBuilder>;

export function buildGoal(result: CheckResult, simulator: Simulator, { adopt }: FixSettings): FixGoal | Reason {
  const { check, candidate } = result;
  const { about } = candidate;
  if (CHECK_TRAITS[check.id].commands === "revoke" && !adopt) return "drift is adopted only on request (--adopt)";
  const build = GOALS[check.id];
  if (!build) return NO_GOAL;
  const scope = "firewall" in about ? about.scope : simulator.context.scopes.find(({ id }) => id === about.scope);
  if (scope?.status !== "complete") return `${scope?.id ?? "its scope"} was not read in full, so no edit can be proven`;
  return build(result, scope, simulator);
}

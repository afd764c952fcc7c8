import { isMachine } from "../../analysis/clusters/talos-machines.ts";
import { isDefaultAccept } from "../../analysis/clusters/talos-policy.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { FindingDetails } from "../check.ts";

/** Ports left open by a default action of `accept` have no rule to narrow or remove. */
export function defaultAcceptRemedy(firewall: Firewall, { rules, remedy }: FindingDetails): string | undefined {
  if (!isMachine(firewall) || !firewall.ingress.rules.some((rule) => isDefaultAccept(rule) && !rule.optional))
    return undefined;
  const steps =
    "Give each port that the machine needs a NetworkRuleConfig, then set `ingress: block` in a NetworkDefaultActionConfig.";
  return rules.every(isDefaultAccept) ? steps : `${remedy} ${steps}`;
}

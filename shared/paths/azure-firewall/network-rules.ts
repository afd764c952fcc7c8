// What an Azure Firewall does with a packet that is routed through it.
import type { EstateIndex } from "../../analysis/estate-index.ts";
import type { AzureFirewall } from "../../model/azure-firewall.ts";
import { type Packet, PacketSet, packetsForAll } from "../../packets/packet-set.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { type Bounds, type HopFilter, hopAt, outcomeAt } from "../hop-filter.ts";
import {
  describeFirewallRule,
  type EffectiveRule,
  type EffectiveRules,
  effectiveRulesOf,
  type UnreadRules,
} from "./effective-rules.ts";

interface RuleMatch extends Bounds<PacketSet> {
  /** Undefined where the rules were not read, and so may do either. */
  readonly action?: "allow" | "deny";
  describe(isCertain: boolean): string;
}

function toRuleMatch(rule: EffectiveRule | UnreadRules): RuleMatch {
  if (rule.type === "unread") return { certain: PacketSet.NONE, possible: PacketSet.ALL, describe: () => rule.reason };
  const { type, action, sources, destinations } = rule;
  const services = packetsForAll(rule.services);
  const matched = (bound: keyof Bounds<unknown>): PacketSet =>
    services.where({ source: sources[bound], destination: destinations[bound] });
  // An application rule matches on the name in a request, which a packet does not show.
  const isByName = type === "application";
  const cause = isByName
    ? "it goes by the host name in the request"
    : (sources.uncertainty ?? destinations.uncertainty);
  const title = `${type} rule ${describeFirewallRule(rule)}`;
  return {
    action,
    certain: isByName ? PacketSet.NONE : matched("certain"),
    possible: matched("possible"),
    describe: (isCertain) =>
      isCertain ? `${title} ${action === "allow" ? "allows" : "denies"} it` : `${title} may ${action} it: ${cause}`,
  };
}

/** All network rules come before all application rules, whatever their priorities. What none allows is denied. */
const decisionsOf = memoiseWeak(({ rules }: EffectiveRules) => {
  const ordered = [
    ...rules.filter(({ type }) => type === "network" || type === "unread"),
    ...rules.filter(({ type }) => type === "application"),
  ].map(toRuleMatch);
  const allowed = (favoured: "allow" | "deny"): PacketSet =>
    PacketSet.firstMatch(
      ordered.map(({ action = favoured, certain, possible }) => (action === favoured ? possible : certain)),
    ).decidedBy((index) => (ordered[index]?.action ?? favoured) === "allow");
  const [certain, possible] = [allowed("deny"), allowed("allow")];
  return { ordered, certain, possible: possible.equals(certain) ? certain : possible };
});

export function networkRulesFilter(firewall: AzureFirewall, estate: EstateIndex): HopFilter {
  const { ordered, certain, possible } = decisionsOf(effectiveRulesOf(firewall, estate));
  const detailOf = (packet: Packet, isDecided: boolean): string => {
    const match = ordered.find((each) => (isDecided ? each.certain : each.possible).has(packet));
    return match?.describe(isDecided) ?? "no rule allows it";
  };
  return {
    certain,
    possible,
    admitted: possible,
    describe(packet) {
      const outcome = outcomeAt({ certain, possible }, packet);
      return hopAt(firewall, outcome, detailOf(packet, outcome !== "unknown"));
    },
  };
}

// Keeps a remedy from telling anyone to remove what an Azure service requires.
import type { FirewallContext } from "../analysis/match-estate.ts";
import { findRequiredRules, serviceRequiring } from "../analysis/required-rules.ts";
import { trafficOf } from "../model/rule.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { groupBy } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { FindingDetails } from "./check.ts";
import { describeTraffic } from "./wording.ts";

/** For a finding about admitted traffic. `ifAllRequired` is what can be done where every rule has to stay. */
export function withRequiredRules(
  details: FindingDetails,
  fw: FirewallContext,
  traffic: PacketSet,
  ifAllRequired: string,
): FindingDetails {
  const live = details.rules.filter(
    (rule) => rule.action === "allow" && fw.firewall[rule.direction].rules.includes(rule),
  );
  const required = findRequiredRules(fw).filter(
    ({ rule }) => rule.direction === live[0]?.direction && trafficOf(rule).overlaps(traffic),
  );
  if (required.length === 0) return details;
  const services = live.map((rule) => serviceRequiring(rule, fw));
  if (services.every(Boolean))
    return { ...details, remedy: `Keep the rule, as ${services[0]} requires it. ${ifAllRequired}`, sources: undefined };
  const kept = [...groupBy(required, ({ service }) => service)].map(([service, own]) => {
    const rules = own
      .map(({ rule }) => rule)
      .filter((rule, index, all) => !all.slice(0, index).some((each) => trafficOf(each).covers(trafficOf(rule))));
    const phrases = rules.map((rule) => describeTraffic(trafficOf(rule), rule.direction, [rule]));
    return `Keep ${listOf(phrases)}, which ${service} requires.`;
  });
  return { ...details, remedy: [details.remedy, ...kept].join(" ") };
}

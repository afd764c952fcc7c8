// Phrases that several checks share.

import { describeEnd, describeRule, describeServices, partPhrases } from "../model/describe/phrases.ts";
import { labelsIn, toParts } from "../model/describe/traffic.ts";
import { type Direction, type Rule, remoteField } from "../model/rule.ts";
import type { PacketSet } from "../packets/packet-set.ts";

const MOST_PARTS = 3;

/** "TCP 22 from 198.51.100.7", or for egress "TCP 443 to 10.0.0.0/8". */
export function describeTraffic(traffic: PacketSet, direction: Direction, rules: readonly Rule[]): string {
  const far = remoteField(direction);
  const plain = traffic.ignoring("sourcePort", far === "source" ? "destination" : "source");
  // All the services beside all the ends would claim that each end has each service.
  if (!plain.equals(plain.ignoring(far).where({ [far]: plain.values(far) })))
    return partPhrases(toParts(plain, labelsIn(rules)), MOST_PARTS).join("; ");
  return `${describeServices(traffic)} ${direction === "ingress" ? "from" : "to"} ${describeEnd(traffic, far, rules)}`;
}

export function admits(direction: Direction): string {
  return direction === "ingress" ? "admits" : "lets out";
}

/** A rule by its name, else its number, else its text. */
export function ruleLabel(rule: Rule): string {
  if (rule.name !== undefined) return `rule ${rule.name}`;
  return rule.priority === undefined ? `the rule "${describeRule(rule)}"` : `rule ${rule.priority}`;
}

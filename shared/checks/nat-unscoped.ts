import { dutiesIn, type NatDuty } from "../analysis/addresses/nat-duties.ts";
import type { NatRules } from "../analysis/clusters/nat-rules.ts";
import type { Subject } from "../analysis/subjects.ts";
import { isNamed } from "../baseline/model/profile.ts";
import { describeServices } from "../model/describe/phrases.ts";
import { exactly } from "../model/match.ts";
import { type Party, type Rule, trafficOf } from "../model/rule.ts";
import { toAddresses } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { ANYONE } from "../packets/peers.ts";
import { groupBy, present } from "../util/collections.ts";
import { capitalise, listOf } from "../util/words.ts";
import type { Check, Lead } from "./check.ts";

export const natUnscoped: Check = {
  id: "nat-unscoped",
  summary: "Traffic that a baseline or profile assigns to a NAT gateway is admitted from a broad range.",
  grading: "high",
  lints: true,
  claimsFrom: ["drift-added", "internet-exposure"],
  run: ({ subjects }) => subjects.flatMap(leadsFor),
};

function leadsFor(subject: Subject): Lead[] {
  const byGateway = groupBy(dutiesIn(subject.declared?.ingress), ({ party }) => party.text);
  const declared = [...byGateway.values()].map((duties) => byBaseline(subject, duties));
  const reported = PacketSet.union(present(declared.map(({ traffic }) => traffic)));
  return subject.natRules ? [...declared, byProfile(subject, subject.natRules, reported)] : declared;
}

function byBaseline(subject: Subject, duties: readonly NatDuty[]): Lead {
  const { firewall, declared, breadth } = subject;
  const admitted = firewall.ingress.admitted.intersect(
    PacketSet.union(duties.map(({ rule }) => trafficOf(rule, ANYONE))),
  );
  // Where the baseline opens the same port to all, the gateway is only one of the intended sources.
  const undeclared = admitted.subtract(declared?.ingress?.possible ?? PacketSet.NONE);
  const traffic = breadth.exposedBy(firewall.ingress).intersect(breadth.broadPart(undeclared).ignoring("source"));
  return toLead(subject, (duties[0] as NatDuty).party, traffic, (left) => [
    ...firewall.ingress.deciding(left).filter((rule) => rule.action === "allow" && !rule.builtin),
    ...duties.map(({ rule }) => rule),
  ]);
}

/** A profile names the very rules, so it is their own sources that count, whatever else opens the port. */
function byProfile(subject: Subject, { party, rules, intended }: NatRules, reported: PacketSet): Lead {
  const { firewall, declared, breadth } = subject;
  const written = breadth.broadPart(PacketSet.union(rules.map((rule) => trafficOf(rule))));
  const traffic = breadth.exposedBy(firewall.ingress).intersect(written).subtract(reported);
  const names = rules.map(({ name = "" }) => exactly(name));
  const inCode = declared?.ingress?.rules.filter(({ name }) => isNamed(name, names)) ?? [];
  const blame = (left: PacketSet): Rule[] => [...rules, ...inCode].filter((rule) => trafficOf(rule).overlaps(left));
  // What other rules would still leave open stays an exposure.
  return { ...toLead(subject, party, traffic, blame), claim: traffic.subtract(intended.admitted) };
}

function toLead(subject: Subject, party: Party, traffic: PacketSet, blame: (left: PacketSet) => Rule[]): Lead {
  const target = party.endpoints.isEmpty()
    ? "the gateway's address, once it has one"
    : listOf(toAddresses(party.endpoints), 16);
  return {
    about: subject,
    direction: "ingress",
    cause: party.text,
    traffic,
    judge: (left) => ({
      severity: "high",
      summary: `${capitalise(describeServices(left))} is meant for ${party.text}, but is open to the Internet`,
      remedy: `Narrow the source to ${target}.`,
      sources: party.unresolved ? undefined : toAddresses(party.endpoints),
      rules: blame(left),
    }),
  };
}

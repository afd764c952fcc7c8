import type { Machine } from "../analysis/clusters/talos-machines.ts";
import { machinesIn, namesPods, nodePortsOf, openTo, possibleNodes } from "../analysis/clusters/talos-needs.ts";
import type { Subject } from "../analysis/subjects.ts";
import { describeServices } from "../model/describe/phrases.ts";
import { type Party, type Rule, trafficOf } from "../model/rule.ts";
import { IPV4, IPV6, toCidrs } from "../packets/address.ts";
import { PacketSet, packetsFor } from "../packets/packet-set.ts";
import { unique } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { Check, Lead, Verdict } from "./check.ts";

export const podCidrSource: Check = {
  id: "pod-cidr-source",
  summary: "A host rule for node traffic names the pod or service range, and not the nodes.",
  grading: "high",
  lints: true,
  claimsFrom: ["flow-blocked"],
  run: (context) => machinesIn(context).map(({ subject, machine }) => toLead(subject, machine)),
};

interface Mention {
  readonly rule: Rule;
  readonly party: Party;
  readonly traffic: PacketSet;
}

function mentionsIn(machine: Machine): Mention[] {
  const nodeTraffic = PacketSet.union(nodePortsOf(machine).map(packetsFor));
  const allows = machine.ingress.rules.filter(({ action, optional }) => action === "allow" && !optional);
  return allows.flatMap((rule) =>
    rule.remote
      .filter((party) => namesPods(machine, party))
      .map((party) => {
        // With no node range to go by, a block of the other family is more likely the pods' second range than the nodes.
        const family = party.endpoints.overlaps(IPV4) ? IPV4 : IPV6;
        const nodes = machine.nodesAtMost ?? possibleNodes(machine).intersect(family);
        const traffic = trafficOf(rule, party.endpoints).intersect(nodeTraffic).subtract(openTo(machine, nodes));
        return { rule, party, traffic };
      }),
  );
}

function toLead(subject: Subject, machine: Machine): Lead {
  const mentions = mentionsIn(machine);
  const traffic = PacketSet.union(mentions.map((mention) => mention.traffic));
  return {
    about: subject,
    direction: "ingress",
    traffic,
    claim: traffic.ignoring("source"),
    judge: (left) =>
      verdictOn(
        left,
        machine,
        mentions.filter((mention) => mention.traffic.overlaps(left)),
      ),
  };
}

function verdictOn(traffic: PacketSet, machine: Machine, mentions: readonly Mention[]): Verdict {
  const named = listOf(unique(mentions.map(({ party }) => party.text)));
  const owners = unique(mentions.map(({ party }) => (machine.pods.covers(party.endpoints) ? "pod" : "service")));
  const cutOff = nodePortsOf(machine).filter((port) => traffic.overlaps(packetsFor(port)));
  const sources = machine.nodes && toCidrs(machine.nodes);
  return {
    severity: "high",
    summary: `${machine.name} admits ${describeServices(traffic)} from the ${listOf(owners)} range ${named}, and not from the nodes`,
    notes: [
      `Nodes send from their own addresses, so they are cut off from ${listOf(
        cutOff.map(({ name }) => name),
        8,
      )}.`,
      ...(machine.rangesAssumed ? ["This patch stands alone, so the default pod and service ranges are assumed."] : []),
    ],
    remedy: sources
      ? `Replace ${named} with the node range, ${listOf(sources, 16)}.`
      : `Replace ${named} with the range of the nodes' own addresses, which these files do not state.`,
    sources,
    rules: unique(mentions.map(({ rule }) => rule)),
  };
}

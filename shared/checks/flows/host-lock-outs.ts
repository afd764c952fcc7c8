// The part of `flow-blocked` that is about Talos machines.

import type { TalosPort } from "../../analysis/clusters/talos.ts";
import type { Machine } from "../../analysis/clusters/talos-machines.ts";
import { findBlockedPorts, talosMachines } from "../../analysis/clusters/talos-ports.ts";
import type { CheckContext } from "../../analysis/context.ts";
import type { FirewallContext } from "../../analysis/match-estate.ts";
import { describeServices } from "../../model/describe/phrases.ts";
import { isCustomAllow, trafficOf } from "../../model/rule.ts";
import { ADDRESSES, toCidrs } from "../../packets/address.ts";
import { type PacketSet, packetsFor } from "../../packets/packet-set.ts";
import { listOf } from "../../util/words.ts";
import type { Candidate } from "../check.ts";

export function findHostLockOuts(context: CheckContext): Candidate[] {
  return talosMachines(context).flatMap(({ fw, machine }) =>
    findBlockedPorts(machine).map(({ port, traffic }) => toCandidate(fw, machine, port, traffic)),
  );
}

function toCandidate(fw: FirewallContext, machine: Machine, port: TalosPort, traffic: PacketSet): Candidate {
  const fromNodes = port.neededBy === "nodes";
  const sources = fromNodes ? machine.nodes && toCidrs(machine.nodes) : undefined;
  const who = fromNodes ? "the nodes" : "everyone";
  const whom = fromNodes ? "the nodes' addresses" : "the addresses that need it";
  const rules = machine.ingress.rules.filter(
    (rule) => isCustomAllow(rule) && trafficOf(rule, ADDRESSES).overlaps(packetsFor(port)),
  );
  const intersects = rules.length > 1 && machine.ingress.isOrdered;
  return {
    about: fw,
    direction: "ingress",
    cause: port.name,
    traffic,
    describe: (left) => ({
      severity: "medium",
      summary: `${machine.name} cuts ${who} off from ${port.name} (${describeServices(left)})`,
      notes: [
        ...(port.unless === "sideroLink" ? ["With no SideroLink, the machine could no longer be managed."] : []),
        ...(intersects ? ["Under a default of accept, a source must be in every rule that names the port."] : []),
      ],
      remedy: `Admit ${describeServices(left)} from ${sources ? listOf(sources, 16) : whom} in ${intersects ? "every such" : "a"} NetworkRuleConfig.`,
      sources,
      rules,
    }),
  };
}

// The part of `flow-blocked` that is about Talos machines.

import type { NodePort } from "../../analysis/clusters/talos.ts";
import type { Machine } from "../../analysis/clusters/talos-machines.ts";
import { machinesIn, unmetNeeds } from "../../analysis/clusters/talos-needs.ts";
import type { Context } from "../../analysis/context.ts";
import type { Subject } from "../../analysis/subjects.ts";
import { describeServices } from "../../model/describe/phrases.ts";
import { trafficOf } from "../../model/rule.ts";
import { ADDRESSES, toCidrs } from "../../packets/address.ts";
import type { PacketSet } from "../../packets/packet-set.ts";
import { packetsFor } from "../../packets/packet-set.ts";
import { listOf } from "../../util/words.ts";
import type { Lead } from "../check.ts";

export function hostLockOuts(context: Context): Lead[] {
  return machinesIn(context).flatMap(({ subject, machine }) =>
    unmetNeeds(machine).map(({ port, traffic }) => toLead(subject, machine, port, traffic)),
  );
}

function toLead(subject: Subject, machine: Machine, port: NodePort, traffic: PacketSet): Lead {
  const fromNodes = port.neededBy === "nodes";
  const sources = fromNodes ? machine.nodes && toCidrs(machine.nodes) : undefined;
  const who = fromNodes ? "the nodes" : "everyone";
  const whom = fromNodes ? "the nodes' addresses" : "the addresses that need it";
  const rules = machine.ingress.rules.filter(
    (rule) => rule.action === "allow" && !rule.builtin && trafficOf(rule, ADDRESSES).overlaps(packetsFor(port)),
  );
  const intersects = rules.length > 1 && machine.ingress.rules.some(({ action }) => action === "deny");
  return {
    about: subject,
    direction: "ingress",
    cause: port.name,
    traffic,
    judge: (left) => ({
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

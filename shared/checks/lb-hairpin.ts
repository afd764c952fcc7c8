import type { Context } from "../analysis/context.ts";
import type { Balancer } from "../model/balancer.ts";
import { describeServices } from "../model/describe/phrases.ts";
import type { Hop } from "../model/report.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { packetsTo } from "../paths/arrivals.ts";
import { isRequired } from "../paths/flows/required.ts";
import { only } from "../paths/gate.ts";
import type { NetworkMap } from "../paths/map.ts";
import { batchesOf, entranceAt, type Way, wayTo } from "../paths/ways.ts";
import { witnessOn } from "../paths/witness.ts";
import { unique } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { Check, Verdict } from "./check.ts";
import { balancerLeads, type Fault, nameEnds, toListener } from "./lb-leads.ts";

export const lbHairpin: Check = {
  id: "lb-hairpin",
  summary:
    "A target of an internal Network Load Balancer that preserves client addresses is also admitted as its client.",
  grading: "low; medium for a required flow",
  lints: false,
  run: (context) =>
    balancerLeads(context, loops, (faults, left, balancer) => verdictOn(faults, left, balancer, context)),
};

interface Loop extends Fault {
  readonly way: Way;
}

function loops(balancer: Balancer, map: NetworkMap): Loop[] {
  if (balancer.type !== "network" || balancer.publicFamilies.length > 0) return [];
  const forwards = (balancer.listeners ?? []).flatMap((listener) =>
    listener.forwards.filter(({ group }) => group.preservesClients).map((forward) => ({ listener, forward })),
  );
  return forwards.flatMap(({ listener, forward }) =>
    batchesOf(map, balancer, forward.group)
      .filter(({ end }) => end.kind === "interface")
      .flatMap((batch) => {
        const way = map
          .nodesOf(balancer, batch.end.family)
          .map((node) =>
            wayTo(entranceAt(node, balancer, listener, batch.end, false), balancer, listener, forward, batch),
          )
          .find(({ served }) => !served.certain.isEmpty());
        return way
          ? [{ way, traffic: toListener(listener, Ranges.union(batch.ends.map(({ addresses }) => addresses))) }]
          : [];
      }),
  );
}

function verdictOn(faults: readonly [Loop, ...Loop[]], left: PacketSet, balancer: Balancer, context: Context): Verdict {
  const [{ way }] = faults;
  const { end, listener, group } = way;
  const witness = witnessOn(way, toListener(listener, end.addresses));
  const last: Hop = {
    kind: end.kind,
    id: end.id,
    name: end.name,
    outcome: "blocks",
    detail: "it drops a packet from its own address",
  };
  const groups = listOf(unique(faults.map((each) => each.way.group.name)));
  return {
    severity: faults.some((each) => isNeeded(each.way, context)) ? "medium" : "low",
    summary: `Calls from ${nameEnds(faults.flatMap((each) => each.way.ends))} to ${describeServices(left)} of ${balancer.name} time out when they are routed back to the caller`,
    notes: group.targets?.length === 1 ? ["It is the only target, so every such call fails."] : [],
    remedy: `Set preserve_client_ip.enabled=false on ${groups}, or have the targets call the service without the balancer.`,
    rules: way.inner.rules(packetsTo(way, end.addresses)).filter(({ direction }) => direction === "ingress"),
    witness: witness && { ...witness, path: [...(witness.path ?? []).slice(0, -1), last] },
  };
}

function isNeeded({ ends, listener, target }: Way, context: Context): boolean {
  const services = [listener.port, target.port].map((port) => ({ protocol: listener.protocol, ports: only(port) }));
  return ends.some((end) => end.interface && isRequired(context, end.interface, end.interface, services));
}

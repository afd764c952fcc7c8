import type { CheckContext } from "../analysis/context.ts";
import { type Balancer, isPublicBalancer } from "../model/balancer.ts";
import { describeServices } from "../model/describe/phrases.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { type BalancerPath, buildBalancerPath } from "../paths/balancer-paths.ts";
import { classifyTargets } from "../paths/balancer-targets.ts";
import { isFlowRequired } from "../paths/flows/all-flows.ts";
import { hopAt } from "../paths/hop-filter.ts";
import { targetPackets } from "../paths/ingress-paths.ts";
import { buildListenerPath } from "../paths/listener-paths.ts";
import type { NetworkMap } from "../paths/network-map.ts";
import { balancerWitness } from "../paths/witness.ts";
import { unique } from "../util/collections.ts";
import { listOf } from "../util/words.ts";
import type { Check, FindingDetails } from "./check.ts";
import { type BalancerFault, checkBalancers, type Faults, listNames, toListener } from "./lb-common.ts";

export const lbHairpin: Check = {
  id: "lb-hairpin",
  summary:
    "A target can call its own internal Network Load Balancer, which preserves client addresses. Calls that come back to the caller time out.",
  grading: "low; medium for a required flow",
  lints: false,
  run: (context) =>
    checkBalancers(context, findHairpins, (faults, left, balancer) => describeLoop(faults, left, balancer, context)),
};

interface Hairpin extends BalancerFault {
  readonly path: BalancerPath;
}

function findHairpins(balancer: Balancer, map: NetworkMap): Hairpin[] {
  if (balancer.type !== "network" || isPublicBalancer(balancer)) return [];
  const forwards = (balancer.listeners ?? []).flatMap((listener) =>
    listener.forwards.filter(({ group }) => group.preservesClients).map((forward) => ({ listener, forward })),
  );
  return forwards.flatMap(({ listener, forward }) =>
    classifyTargets(map, balancer, forward.group)
      .filter(({ end }) => end.kind === "interface")
      .flatMap((targets) => {
        const path = map
          .nodesOf(balancer, targets.end.family)
          .map((node) => buildListenerPath(node, balancer, listener, targets.end, false))
          .map((entry) => buildBalancerPath(entry, balancer, listener, forward, targets))
          .find(({ served, hidesClient }) => hidesClient === false && !served.certain.isEmpty());
        if (!path) return [];
        return { path, traffic: toListener(listener, Ranges.union(targets.ends.map(({ addresses }) => addresses))) };
      }),
  );
}

function describeLoop(
  faults: Faults<Hairpin>,
  left: PacketSet,
  balancer: Balancer,
  context: CheckContext,
): FindingDetails {
  const [{ path }] = faults;
  const { end, listener, group } = path;
  const witness = balancerWitness(path, toListener(listener, end.addresses));
  const last = hopAt(end, "blocks", "it drops a packet from its own address");
  const groups = listOf(unique(faults.map((each) => each.path.group.name)));
  return {
    severity: faults.some((each) => isRequiredFlow(each.path, context)) ? "medium" : "low",
    summary: `Calls from ${listNames(faults.flatMap((each) => each.path.ends))} to ${describeServices(left)} of ${balancer.name} time out when they are routed back to the caller`,
    notes: group.targets?.length === 1 ? ["It is the only target, so every such call fails."] : [],
    remedy: `Set preserve_client_ip.enabled=false on ${groups}, or have the targets call the service without the balancer.`,
    hosts: () => faults.flatMap((each) => each.path.ends),
    rules: path.inner.rules(targetPackets(path, end.addresses)).filter(({ direction }) => direction === "ingress"),
    witness: witness && { ...witness, path: [...(witness.path ?? []).slice(0, -1), last] },
  };
}

function isRequiredFlow({ ends, listener: { protocol, port }, target }: BalancerPath, context: CheckContext): boolean {
  const services = [port, target.port].map((each) => ({ protocol, ports: Ranges.inclusive(each) }));
  return ends.some((end) => end.interface && isFlowRequired(context, end.interface, end.interface, services));
}

// All the flows of one run, resolved once for the checks that need them.
import type { CheckContext } from "../../analysis/context.ts";
import type { NetworkInterface } from "../../model/network.ts";
import { packetsFor } from "../../packets/packet-set.ts";
import type { Service } from "../../packets/service.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { ConnectionFinder } from "../connections.ts";
import { DeclaredFlow, type UnresolvedReference } from "./declared-flow.ts";
import { FlowReferences } from "./flow-references.ts";
import { HostIndex } from "./host-index.ts";
import { resolveProfileFlows } from "./profile-flows.ts";
import { type FlowMember, hostsIn, type ResolvedFlow } from "./resolved-flow.ts";

interface ResolvedFlows {
  readonly flows: readonly ResolvedFlow[];
  readonly unresolved: readonly UnresolvedReference[];
  readonly finder: ConnectionFinder;
}

function resolveAll(context: CheckContext): ResolvedFlows {
  const tools = { context, hostIndex: new HostIndex(context), references: new FlowReferences(context) };
  const declared = context.baseline.flows.map((flow) => new DeclaredFlow(flow, tools));
  return {
    flows: [
      ...declared.flatMap(({ flows }) => flows),
      ...context.clusters.flatMap((cluster) => resolveProfileFlows(cluster, tools)),
    ],
    unresolved: declared.flatMap(({ unresolved }) => unresolved),
    finder: new ConnectionFinder(context.baseline.networks),
  };
}

const presets = new WeakMap<CheckContext, ResolvedFlows>();

/** Gives a simulation's context the flows that its change bears on, in place of all the baseline's. */
export function presetFlows(context: CheckContext, flows: readonly ResolvedFlow[]): void {
  presets.set(context, { flows, unresolved: [], finder: new ConnectionFinder(context.baseline.networks) });
}

export const resolvedFlows: (context: CheckContext) => ResolvedFlows = memoiseWeak(
  (context: CheckContext) => presets.get(context) ?? resolveAll(context),
);

/** Whether a baseline or a profile requires that one interface reach another on one of the services. */
export function isFlowRequired(
  context: CheckContext,
  from: NetworkInterface,
  to: NetworkInterface,
  services: readonly Service[],
): boolean {
  const holds = (members: readonly FlowMember[], one: NetworkInterface): boolean =>
    hostsIn(members).some(({ end }) => end.interface === one);
  return resolvedFlows(context).flows.some(
    (flow) =>
      flow.kind === "require" &&
      flow.services.some((own) => services.some((other) => packetsFor(own).overlaps(packetsFor(other)))) &&
      holds(flow.sources, from) &&
      holds(flow.destinations, to),
  );
}

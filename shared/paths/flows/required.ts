import type { CheckContext } from "../../analysis/context.ts";
import type { NetworkInterface } from "../../model/network.ts";
import type { Service } from "../../packets/service.ts";
import { resolvedFlows } from "./all-flows.ts";
import type { Hosts } from "./hosts.ts";
import { hostsIn } from "./resolved-flow.ts";

function overlap(a: Service, b: Service): boolean {
  return (a.protocol === b.protocol || a.protocol === "all" || b.protocol === "all") && a.ports.overlaps(b.ports);
}

function includes({ addresses, unplaced, interfaces }: Hosts, one: NetworkInterface): boolean {
  return (unplaced || one.addresses.some(({ ranges }) => addresses.overlaps(ranges))) && interfaces.includes(one);
}

/** Whether a baseline or a profile requires that one interface reach another on one of the services. */
export function isFlowRequired(
  context: CheckContext,
  from: NetworkInterface,
  to: NetworkInterface,
  services: readonly Service[],
): boolean {
  return resolvedFlows(context).flows.some(
    (flow) =>
      flow.kind === "require" &&
      flow.services.some((own) => services.some((other) => overlap(own, other))) &&
      hostsIn(flow.sources).some((hosts) => includes(hosts, from)) &&
      hostsIn(flow.destinations).some((hosts) => includes(hosts, to)),
  );
}

// The sources and ports of a balancer's health checks.
import { type Balancer, type TargetGroup, targetGroupsOf } from "../model/balancer.ts";
import { PROBE_ADDRESS } from "../model/network-tags.ts";
import { AZURE_LOAD_BALANCER } from "../packets/named-peers.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { TCP } from "../packets/service.ts";
import { memoiseWeak } from "../util/cache.ts";
import { groupByEach, present, unique } from "../util/collections.ts";
import { classifyTargets } from "./balancer-targets.ts";
import { type Endpoint, externalEndpoint } from "./endpoint.ts";
import { packetsTo } from "./hop-filter.ts";
import type { NetworkMap } from "./network-map.ts";

export const AZURE_PROBE: Endpoint = { ...externalEndpoint(PROBE_ADDRESS), peers: AZURE_LOAD_BALANCER };

/** The nodes of an AWS balancer that must be able to check a target. */
export function findProbeSources(map: NetworkMap, balancer: Balancer, group: TargetGroup, end: Endpoint): Endpoint[] {
  const nodes = map.nodesOf(balancer, end.family);
  const sameZone = nodes.filter(({ subnet }) => subnet?.zone !== undefined && subnet.zone === end.subnet?.zone);
  return group.mayKeepToZone && sameZone.length > 0 ? sameZone : nodes;
}

const probedTargets = memoiseWeak((map: NetworkMap) => {
  const classes = map.scope.topology.balancers.flatMap((balancer) =>
    targetGroupsOf(balancer).flatMap((group) => classifyTargets(map, balancer, group)),
  );
  return groupByEach(classes, ({ end }) => map.guardsOf(end));
});

/** Whether a health check that passes the NSG goes to one of the traffic's ports. */
export function isProbed(map: NetworkMap, firewall: string, traffic: PacketSet): boolean {
  const ports = present((probedTargets(map).get(firewall) ?? []).map(({ target }) => target.healthPort));
  return unique(ports).some((port) => traffic.overlaps(packetsTo(TCP, port)));
}

// The sources and ports of a balancer's health checks.
import type { Balancer, TargetGroup } from "../model/balancer.ts";
import { cidr } from "../packets/address.ts";
import { AZURE_LOAD_BALANCER } from "../packets/named-peers.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { TCP } from "../packets/service.ts";
import { memoiseWeak } from "../util/cache.ts";
import { append, unique } from "../util/collections.ts";
import { classifyTargets } from "./balancer-paths.ts";
import { type Endpoint, externalEndpoint } from "./endpoint.ts";
import { single } from "./hop-filter.ts";
import type { NetworkMap } from "./network-map.ts";

export const AZURE_PROBE: Endpoint = { ...externalEndpoint(cidr("168.63.129.16")), peers: AZURE_LOAD_BALANCER };

export function probedGroups({ listeners = [], haPorts = [] }: Balancer): TargetGroup[] {
  return unique([...listeners, ...haPorts].flatMap(({ forwards }) => forwards.map(({ group }) => group)));
}

/** The nodes of an AWS balancer that must be able to check a target. */
export function findProbeSources(
  map: NetworkMap,
  balancer: Balancer,
  group: TargetGroup,
  target: Endpoint,
): Endpoint[] {
  const nodes = map.nodesOf(balancer, target.family);
  const sameZone = nodes.filter(({ subnet }) => subnet?.zone !== undefined && subnet.zone === target.subnet?.zone);
  return group.mayKeepToZone && sameZone.length > 0 ? sameZone : nodes;
}

const probedPorts = memoiseWeak((map: NetworkMap) => {
  const ports = new Map<string, number[]>();
  for (const balancer of map.scope.topology.balancers) {
    for (const { end, target } of probedGroups(balancer).flatMap((group) => classifyTargets(map, balancer, group))) {
      if (target.healthPort === undefined) continue;
      for (const id of [...end.firewalls, ...(end.subnet?.firewalls ?? [])]) append(ports, id, target.healthPort);
    }
  }
  return ports;
});

/** Whether a health check that passes the NSG goes to one of the traffic's ports. */
export function isProbed(map: NetworkMap, firewall: string, traffic: PacketSet): boolean {
  const ports = unique(probedPorts(map).get(firewall) ?? []);
  return ports.some((port) => traffic.overlaps(PacketSet.of({ protocol: single(TCP), port: single(port) })));
}

// Who checks the health of a balancer's targets.
import type { Balancer, TargetGroup } from "../model/balancer.ts";
import { cidr } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { AZURE_LOAD_BALANCER } from "../packets/peers.ts";
import { TCP } from "../packets/service.ts";
import { perObject } from "../util/cache.ts";
import { append, unique } from "../util/collections.ts";
import { type End, outsider } from "./end.ts";
import { only } from "./gate.ts";
import type { NetworkMap } from "./map.ts";
import { batchesOf } from "./ways.ts";

export const AZURE_PROBE: End = { ...outsider(cidr("168.63.129.16")), peers: AZURE_LOAD_BALANCER };

export function checkedGroupsOf({ listeners = [], haPorts = [] }: Balancer): TargetGroup[] {
  return unique([...listeners, ...haPorts].flatMap(({ forwards }) => forwards.map(({ group }) => group)));
}

/** The nodes of an AWS balancer that must be able to check a target. */
export function checkersOf(map: NetworkMap, balancer: Balancer, group: TargetGroup, target: End): End[] {
  const nodes = map.nodesOf(balancer, target.family);
  const near = nodes.filter(({ subnet }) => subnet?.zone !== undefined && subnet.zone === target.subnet?.zone);
  return group.mayKeepToZone && near.length > 0 ? near : nodes;
}

const probedPortsIn = perObject((map: NetworkMap) => {
  const ports = new Map<string, number[]>();
  for (const balancer of map.scope.topology.balancers) {
    for (const { end, target } of checkedGroupsOf(balancer).flatMap((group) => batchesOf(map, balancer, group))) {
      if (target.healthPort === undefined) continue;
      for (const id of [...end.firewalls, ...(end.subnet?.firewalls ?? [])]) append(ports, id, target.healthPort);
    }
  }
  return ports;
});

/** Whether a health check that passes the NSG goes to one of the traffic's ports. */
export function isProbed(map: NetworkMap, firewall: string, traffic: PacketSet): boolean {
  const ports = unique(probedPortsIn(map).get(firewall) ?? []);
  return ports.some((port) => traffic.overlaps(PacketSet.of({ protocol: only(TCP), port: only(port) })));
}

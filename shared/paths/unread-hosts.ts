// Why a firewall may guard more than the interfaces that were read.

import { type Balancer, isPublicBalancer, type Listener, type Target } from "../model/balancer.ts";
import type { Firewall } from "../model/firewall.ts";
import { interfacesBehind } from "../model/guarded.ts";
import { tryCidr } from "../packets/address.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { memoiseWeak } from "../util/cache.ts";
import { groupBy, groupByEach, uniqueBy } from "../util/collections.ts";
import { packetsTo } from "./hop-filter.ts";
import type { NetworkMap } from "./network-map.ts";

const unmodelledByFirewall = memoiseWeak((map: NetworkMap) => {
  const { unmodelled } = map.scope.topology;
  return groupByEach(unmodelled, ({ subnet, firewall }) => [firewall, ...(map.subnet(subnet)?.firewalls ?? [])]);
});

/** A public AWS balancer's target whose interface was not read. Any group of its network could be on it. */
interface UnreadTarget {
  readonly network: string | undefined;
  readonly service: string;
  readonly traffic: PacketSet;
  readonly reason: string;
}

function findUnreadTargets(map: NetworkMap, balancer: Balancer, { protocol, forwards }: Listener): UnreadTarget[] {
  const network = balancer.networks[0]?.id;
  const isInNetwork = ({ id }: Target): boolean => {
    const address = tryCidr(id);
    return address ? map.network(network)?.ranges.covers(address) === true : id.startsWith("i-");
  };
  return forwards
    .flatMap(({ group: { targets = [], family } }) =>
      targets.filter((target) => map.endsOfTarget(target, family, balancer).length === 0),
    )
    .filter(isInNetwork)
    .map(({ id, port }) => ({
      network,
      service: `${protocol}/${port}`,
      traffic: packetsTo(protocol, port),
      reason: `the interface of ${id}, a target of ${balancer.name}, was not read`,
    }));
}

const unreadTargets = memoiseWeak((map: NetworkMap) => {
  const unread = map.scope.topology.balancers
    .filter((balancer) => map.traits?.balancersHaveInterfaces && isPublicBalancer(balancer))
    .flatMap((balancer) => (balancer.listeners ?? []).flatMap((each) => findUnreadTargets(map, balancer, each)));
  const distinct = uniqueBy(unread, ({ network, service }) => `${network} ${service}`);
  return groupBy(distinct, ({ network }) => network);
});

/** Why the firewall may guard more than was read. An unread target counts only if `traffic` could reach its port. */
export function findCoverageGap(map: NetworkMap, firewall: Firewall, traffic: PacketSet): string | undefined {
  const { listed, id } = map.scope;
  if (!listed.has("interfaces")) return "network interfaces were not read";
  if (!map.hasAcls && !listed.has("networks")) return "virtual networks were not read";
  // The participants of a shared VPC see only their own interfaces.
  if (firewall.scope !== id && interfacesBehind(firewall, map.scope).length === 0)
    return "its owner's interfaces were not read";
  const unread = firewall.networks.flatMap((network) => unreadTargets(map).get(network.id) ?? []);
  const [unmodelled] = unmodelledByFirewall(map).get(firewall.id) ?? [];
  return (unmodelled ?? unread.find((each) => each.traffic.overlaps(traffic)))?.reason;
}

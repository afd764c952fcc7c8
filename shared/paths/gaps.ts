// Why a firewall may guard more than the interfaces that were read.
import type { Balancer, Listener, Target } from "../model/balancer.ts";
import type { Firewall } from "../model/firewall.ts";
import { tryCidr } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { perObject } from "../util/cache.ts";
import { append, groupBy, present, uniqueBy } from "../util/collections.ts";
import { only } from "./gate.ts";
import type { NetworkMap } from "./map.ts";

const strangersIn = perObject((map: NetworkMap) => {
  const reasons = new Map<string, string[]>();
  for (const { subnet, firewall, reason } of map.scope.topology.strangers) {
    for (const id of present([firewall, ...(map.subnet(subnet)?.firewalls ?? [])])) append(reasons, id, reason);
  }
  return reasons;
});

/** A public AWS balancer's target whose interface was not read. Any group of its network could be on it. */
interface LostTarget {
  readonly network: string | undefined;
  readonly service: string;
  readonly traffic: PacketSet;
  readonly reason: string;
}

function lostBehind(map: NetworkMap, balancer: Balancer, { protocol, forwards }: Listener): LostTarget[] {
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
      traffic: PacketSet.of({ protocol: only(protocol), port: only(port) }),
      reason: `the interface of ${id}, a target of ${balancer.name}, was not read`,
    }));
}

const lostIn = perObject((map: NetworkMap) => {
  const lost = map.scope.topology.balancers
    .filter(({ type, publicFamilies }) => type !== "azure" && publicFamilies.length > 0)
    .flatMap((balancer) => (balancer.listeners ?? []).flatMap((listener) => lostBehind(map, balancer, listener)));
  return groupBy(
    uniqueBy(lost, ({ network, service }) => `${network} ${service}`),
    ({ network }) => network,
  );
});

/** Only what could matter to the traffic counts. */
export function gapBehind(map: NetworkMap, firewall: Firewall, traffic: PacketSet): string | undefined {
  const { listed, id } = map.scope;
  if (!listed.has("interfaces")) return "network interfaces were not read";
  if (map.cloud === "azure" && !listed.has("networks")) return "virtual networks were not read";
  // The participants of a shared VPC see only their own interfaces.
  if (firewall.scope !== id && map.guardedBy(firewall.id).length === 0) return "its owner's interfaces were not read";
  const lost = firewall.networks.flatMap((network) => lostIn(map).get(network.id) ?? []);
  return strangersIn(map).get(firewall.id)?.[0] ?? lost.find((each) => each.traffic.overlaps(traffic))?.reason;
}

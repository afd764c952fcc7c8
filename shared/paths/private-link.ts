// An endpoint's interface does not name its service. So one in the sender's network may lead to any balancer that can be
// offered by PrivateLink, and that way is `unknown`.
import { BALANCER_TRAITS } from "../model/balancer.ts";
import type { NetworkInterface } from "../model/network.ts";
import { IPV4 } from "../packets/address.ts";
import { memoiseWeak } from "../util/cache.ts";
import { groupBy } from "../util/collections.ts";
import type { BalancerPath } from "./balancer-paths.ts";
import { type Connection, directConnection, packetsBetween } from "./connection.ts";
import { type Endpoint, externalEndpoint } from "./endpoint.ts";
import { fixedHop, hopAt, packetsTo } from "./hop-filter.ts";
import type { NetworkMap } from "./network-map.ts";
import { Path, privatePath } from "./path.ts";

const endpointsByNetwork = memoiseWeak((map: NetworkMap) =>
  groupBy(
    map.scope.topology.interfaces.filter(({ mayLeadToBalancer }) => mayLeadToBalancer),
    ({ network }) => network,
  ),
);

/** Whether its groups admit the listener's port from anyone at all. The hosts of a flow are not told apart by more. */
function accepts(map: NetworkMap, { firewalls }: NetworkInterface, { entry }: BalancerPath): boolean {
  const called = packetsTo(entry.listener.protocol, entry.listener.port);
  return firewalls.length === 0 || firewalls.some((id) => map.firewall(id)?.ingress.admitted.overlaps(called) ?? true);
}

/** The target sees the balancer's address on AWS, and on Azure one that the service has in the balancer's network. */
function isServed({ node, listener, target }: BalancerPath, to: Endpoint): boolean {
  const sender = node ?? externalEndpoint(to.map?.network(to.subnet?.network)?.ranges ?? IPV4);
  return !privatePath(sender, to).senders(listener.protocol, target.port).possible.isEmpty();
}

/** `fronts` are the paths from balancers to the destination. */
export function overPrivateLink(from: Endpoint, to: Endpoint, fronts: () => readonly BalancerPath[]): Connection[] {
  const { map, subnet } = from;
  const endpoints = map && endpointsByNetwork(map).get(subnet?.network);
  if (!map || !endpoints) return [];
  return fronts().flatMap((path) => {
    const [balancer = path.balancer] = path.passed;
    const isOffered = BALANCER_TRAITS[balancer.type].privateLink && to.map?.cloud === map.cloud;
    const endpoint = isOffered && endpoints.find((each) => accepts(map, each, path));
    if (!endpoint || !isServed(path, to)) return [];
    const detail = `its service is not known, and may be ${balancer.name}, which forwards to ${to.name}`;
    const hop = fixedHop(hopAt({ ...endpoint, kind: "private-link" }, "unknown", detail));
    const sent = packetsBetween(from, to).intersect(packetsTo(path.listener.protocol, path.target.port));
    return { ...directConnection(new Path([hop], from.addresses, to), sent), isFallback: true };
  });
}

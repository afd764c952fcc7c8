// What suggests that the Internet reaches a subnet through a hub whose rules are not known, and what is assumed if nothing does.
import { BALANCER_TRAITS, type Balancer, isAzureProxy, isPublicBalancer, targetGroupsOf } from "../model/balancer.ts";
import { homesOf, subscriptionOf, targetsOf, unreadFrontEndsOf } from "../model/front-ends.ts";
import { isDefaultRoute, type Route, type Subnet, type UnreadFrontEnd } from "../model/network.ts";
import type { Hop } from "../model/report.ts";
import { tryCidr } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { TCP } from "../packets/service.ts";
import { memoise, memoiseBy, memoiseWeak } from "../util/cache.ts";
import { groupBy, groupByEach, uniqueBy } from "../util/collections.ts";
import { classifyTargets } from "./balancer-targets.ts";
import { type FrontEndNetwork, findFrontEndNetworks } from "./connected-front-ends.ts";
import { type Endpoint, externalEndpoint } from "./endpoint.ts";
import { packetsTo, unknownHop } from "./hop-filter.ts";
import type { NetworkMap } from "./network-map.ts";
import { isInterconnect } from "./routed-ranges.ts";
import type { UnmodelledIngress } from "./unmodelled-ingress.ts";
import { findRoutedPaths, type RoutedPath } from "./walk.ts";

const ANY_TCP = PacketSet.of({ protocol: Ranges.inclusive(TCP) });

const UNREAD: Record<UnreadFrontEnd["type"], { detail: string; carries?: PacketSet }> = {
  "azure-firewall": { detail: "it was not read, and may forward from a public address" },
  "application-gateway": { detail: "it was not read, and may forward from a public address", carries: ANY_TCP },
  appliance: { detail: "it has a public address, and what it forwards is not known" },
};

/** Why a balancer may have targets that are not known. */
export function balancerGap(balancer: Balancer): Hop | undefined {
  const { name, listeners, type } = balancer;
  const gap = (detail: string): Hop => unknownHop(isAzureProxy(balancer) ? type : "load-balancer", name, detail);
  if (!listeners) return gap(type === "azure-firewall" ? "its rules were not read" : "its listeners were not read");
  if (listeners.some(({ incomplete }) => incomplete))
    return gap(`some of its rules${isAzureProxy(balancer) ? "" : " or target groups"} were not read`);
  const unread = listeners.flatMap(({ forwards }) => forwards).find(({ group }) => !group.targets);
  return unread && gap(`the targets of ${unread.group.name} were not read`);
}

/** A backend that is given by host name may be any host, on its own port. */
function namedBackends(balancer: Balancer): UnmodelledIngress[] {
  const named = targetsOf(balancer).filter(({ id }) => !subscriptionOf(id) && !tryCidr(id));
  return uniqueBy(named, ({ port }) => port).map(({ id, port }) => ({
    hop: unknownHop(balancer.type, balancer.name, `it forwards to ${id}, whose address is not known`),
    carries: packetsTo(TCP, port),
  }));
}

function proxyGaps(whole: Balancer): UnmodelledIngress[] {
  const balancer = { ...whole, listeners: whole.listeners?.filter(({ frontend }) => frontend?.public) };
  const { type, name, subnets, listeners = [] } = balancer;
  const isUnplaced = subnets.length === 0 && listeners.length > 0;
  const hop = isUnplaced ? unknownHop(type, name, "its hub's routes are not read") : balancerGap(balancer);
  return hop ? [{ hop, carries: type === "application-gateway" ? ANY_TCP : undefined }] : namedBackends(balancer);
}

const ingressByNetwork = memoiseWeak((map: NetworkMap) => {
  const { id, topology } = map.scope;
  const unread = groupBy(unreadFrontEndsOf(topology), ({ network }) => network ?? id);
  const isPublicProxy = (each: Balancer): boolean => isAzureProxy(each) && isPublicBalancer(each);
  const proxies = groupByEach(map.balancers().filter(isPublicProxy), homesOf);
  return memoise((network: string): UnmodelledIngress[] => [
    ...(unread.get(network) ?? []).map(({ type, name }) => ({
      hop: unknownHop(type, name, UNREAD[type].detail),
      carries: UNREAD[type].carries,
    })),
    ...(proxies.get(network) ?? []).flatMap(proxyGaps),
  ]);
});

/** A transit gateway's tables can keep two of its networks apart. */
function isKeptApart(end: Endpoint, { map, network }: FrontEndNetwork): boolean {
  const ranges = map.network(network)?.ranges;
  if (!map.hasAcls || !ranges || ranges.isEmpty()) return false;
  const leadsThere = ({ end: last }: RoutedPath): boolean =>
    last.kind === "unknown" || (last.kind === "network" && last.network === network);
  return !findRoutedPaths(end, externalEndpoint(ranges)).some(leadsThere);
}

/** Cluster nodes pass on packets too, so a machine of the same network counts only for hosts that leave through one. */
function inOwnNetwork(ways: readonly UnmodelledIngress[], { routeTable }: Subnet): readonly UnmodelledIngress[] {
  const isBehind = routeTable?.routes.some((route) => route.kind === "appliance" && isDefaultRoute(route)) ?? true;
  return isBehind ? ways : ways.filter(({ hop }) => hop.kind !== "appliance");
}

function listHubIngress(map: NetworkMap, end: Endpoint): UnmodelledIngress[] {
  const { subnet } = end;
  if (!subnet) return [];
  const found: UnmodelledIngress[] = [];
  for (const hub of findFrontEndNetworks(map, subnet)) {
    const ways = ingressByNetwork(hub.map)(hub.network);
    if (hub.network === subnet.network) found.push(...inOwnNetwork(ways, subnet));
    else if (ways.length > 0 && !isKeptApart(end, hub)) found.push(...ways);
    // One that may carry anything leaves nothing for the others to add.
    if (found.some(({ carries }) => !carries)) break;
  }
  return uniqueBy(found, ({ carries }) => carries).map((each) => ({ ...each, isHub: true }));
}

const hubIngress = memoiseWeak((map: NetworkMap) =>
  memoiseBy(
    (end: Endpoint) => listHubIngress(map, end),
    ({ subnet }) => subnet,
  ),
);

/** The public front ends of the endpoint's own and connected networks that may forward to it: one for each kind of traffic. */
export function findHubIngress(map: NetworkMap, end: Endpoint): UnmodelledIngress[] {
  return end.kind === "interface" || map.hasAcls ? hubIngress(map)(end) : [];
}

const internalTargets = memoiseWeak((map: NetworkMap) => {
  const isServiceable = (each: Balancer): boolean => BALANCER_TRAITS[each.type].privateLink && !isPublicBalancer(each);
  const fronted = map.scope.topology.balancers
    .filter(isServiceable)
    .flatMap((balancer) =>
      targetGroupsOf(balancer).flatMap((group) =>
        classifyTargets(map, balancer, group).map((targets) => ({ balancer, ...targets })),
      ),
    );
  return groupByEach(fronted, ({ end }) => (end.map === map ? map.guardsOf(end) : []));
});

/** An internal balancer that sends some of the traffic behind the firewall, and could be offered by PrivateLink. */
export function findPrivateLinkFront(map: NetworkMap, firewall: string, traffic: PacketSet): Balancer | undefined {
  const isSent = (port: number): boolean => port === 0 || traffic.overlaps(packetsTo(TCP, port));
  return internalTargets(map)
    .get(firewall)
    ?.find(({ target }) => isSent(target.port))?.balancer;
}

// A hub has a peering for each spoke, and looking them all up would load the whole estate.
const MOST_PEERS_CHECKED = 8;

function leadsToUnread(map: NetworkMap, subnet: Subnet, { kind, peering, target }: Route): boolean {
  if (kind === "appliance") {
    const near = (id: string): boolean =>
      id === subnet.network || map.network(subnet.network)?.peerings?.has(id) === true;
    const firewalls = tryCidr(target) ? map.estate.find("azureFirewall", target) : [];
    return !firewalls.some(({ item }) => item.networks.some(({ id }) => near(id)));
  }
  if (!peering) return true;
  if (map.network(peering.remoteNetwork)) return false;
  const peers = map.network(subnet.network)?.peerings?.size ?? 0;
  return peers > MOST_PEERS_CHECKED || map.estate.find("network", peering.remoteNetwork).length === 0;
}

const assumedRoutes = memoiseWeak((map: NetworkMap) =>
  memoise((subnet: Subnet) => {
    const routes = (subnet.routeTable?.routes ?? []).filter(isInterconnect);
    return [...routes.filter(isDefaultRoute), ...routes].find((route) => leadsToUnread(map, subnet, route));
  }),
);

/** A route behind which there may be a way in that nothing read shows. A default route is the likeliest. */
export function findAssumedRoute(map: NetworkMap, subnet: Subnet): Route | undefined {
  return assumedRoutes(map)(subnet);
}

// The last stretch of a balancer's path: from the balancer to one target.
import {
  type Balancer,
  isAzureProxy,
  publicFrontendAddresses,
  type Target,
  type TargetGroup,
} from "../model/balancer.ts";
import { parseScope, UNKNOWN } from "../model/cloud.ts";
import { ADDRESSES, PUBLIC } from "../packets/address.ts";
import { Ranges } from "../packets/ranges.ts";
import { TRANSLATED_PORTS } from "./compose.ts";
import { type Endpoint, externalEndpoint, FAMILY_SOURCES } from "./endpoint.ts";
import { egressFilters, ingressFilters } from "./firewall-filters.ts";
import { fixedHop, type HopFilter, unknownHop } from "./hop-filter.ts";
import { behindPublicAddressFilters, fromInternetFilters } from "./internet.ts";
import type { ListenerPath } from "./listener-paths.ts";
import { Path, privatePath } from "./path.ts";
import { findRoutedPaths, type RoutedPath } from "./walk.ts";

function isSameRegion(a: Endpoint, b: Endpoint): boolean | undefined {
  if (a.map === b.map) return true;
  const [one, other] = [a, b].map(({ map }) => parseScope(map?.scope.id ?? "").region ?? UNKNOWN);
  return one === UNKNOWN || other === UNKNOWN ? undefined : one === other;
}

/** An NLB can keep the client's address within its VPC and across a peering in its region, and no further. */
export function canKeepClients(node: Endpoint, end: Endpoint): boolean | undefined {
  if (node.subnet?.network === end.subnet?.network) return true;
  const sameRegion = isSameRegion(node, end);
  const routes = findRoutedPaths(node, end).map((routedPath) => routedPath.routes[0]);
  if (sameRegion === false || !end.map || routes.some((kind) => kind === "transit" || kind === "vpn")) return false;
  return routes.every((kind) => kind === "peering") ? sameRegion : undefined;
}

/** Whether the target sees the client's address. Undefined where something that decides it was not read. */
export function keepsClients(
  balancer: Balancer,
  group: TargetGroup,
  node: Endpoint,
  end: Endpoint,
): boolean | undefined {
  if (balancer.type !== "network" || node.family !== end.family || group.preservesClients === false) return false;
  return canKeepClients(node, end) && group.preservesClients;
}

/** A connection that the balancer opens itself, as a proxy or for a health check. */
export function pathToTarget(node: Endpoint, end: Endpoint): Path {
  const filters = end.map ? privatePath(node, end).filters : [...egressFilters(node, end), ...deadEnd(node, end)];
  return new Path(filters, ADDRESSES, end, TRANSLATED_PORTS);
}

/** To a target's public address, an Azure front end calls over the Internet from its own. Any of several may be used. */
export function publicSender(balancer: Balancer, target: Target, end: Endpoint): Endpoint | undefined {
  if (!isAzureProxy(balancer) || end.public?.text !== target.id) return undefined;
  const own = publicFrontendAddresses(balancer);
  return externalEndpoint(own.length > 0 ? Ranges.union(own) : PUBLIC.intersect(FAMILY_SOURCES[end.family]));
}

export function publicPathToTarget(sender: Endpoint, end: Endpoint): Path {
  return new Path([...fromInternetFilters(end), ...ingressFilters(sender, end)], ADDRESSES, end, TRANSLATED_PORTS);
}

function hopsOn(routedPaths: readonly RoutedPath[]): HopFilter[] {
  return routedPaths.slice(0, 1).flatMap(({ steps }) => steps.flatMap(({ filters }) => filters));
}

/** The hops towards a bare address, which is a target only where no route leads to it. */
function deadEnd(node: Endpoint, end: Endpoint): HopFilter[] {
  const detail = "the route for it leads out of the private networks";
  return [
    ...hopsOn(findRoutedPaths(node, end)),
    fixedHop({ kind: "address", name: end.name, outcome: "blocks", detail }),
  ];
}

/**
 * A connection that may keep its client's address. It is routed as the balancer's own would be, both ways, and a
 * reference to the balancer's group admits it. `client` is given where the address is known to be kept.
 */
export function preservedPathToTarget(node: Endpoint, end: Endpoint, client?: Endpoint): Path {
  const seen = client ? { ...node, peers: node.peers.union(client.peers) } : node;
  const filters = [
    ...egressFilters(node, end),
    ...hopsOn(findRoutedPaths(node, end)),
    ...ingressFilters(seen, end),
    ...hopsOn(findRoutedPaths(end, node, true)),
  ];
  return new Path(filters, ADDRESSES, end, client ? undefined : TRANSLATED_PORTS);
}

/** An Azure Load Balancer lies in no subnet, and passes on the client's own packets. */
export function azurePathToTarget(
  { sender, balancer, listener: { frontend, floating } }: ListenerPath,
  end: Endpoint,
): Path {
  const anyFrontend = (frontend?.public ? PUBLIC : ADDRESSES).intersect(FAMILY_SOURCES[end.family]);
  // An application security group stands for the interface's own address, so it does not match a floating one.
  const to = floating ? { ...end, addresses: frontend?.address ?? anyFrontend, peers: Ranges.NONE } : end;
  const filters = frontend?.public
    ? [...behindPublicAddressFilters(end, frontend.public), ...ingressFilters(sender, to)]
    : privatePath(sender, to).filters;
  const unread = unknownHop("front-end", balancer.name, "its floating address was not read");
  return new Path(floating && !frontend?.address ? [fixedHop(unread), ...filters] : filters, sender.addresses, to);
}

// The first stretch of a balancer's path: from a client to a listener.
import { type Balancer, type Family, isAzureProxy, type Listener } from "../model/balancer.ts";
import type { Hop } from "../model/report.ts";
import { type Point, Ranges } from "../packets/ranges.ts";
import { type Endpoint, FAMILIES, familyOf } from "./endpoint.ts";
import { ingressFilters } from "./firewall-filters.ts";
import type { Bounds } from "./hop-filter.ts";
import { fromInternetFilters, publicAddressHop } from "./internet.ts";
import type { NetworkMap } from "./network-map.ts";
import { Path, privatePath } from "./path.ts";

/** The clients of a balancer, and whether they call its public address. */
export interface ClientOrigin {
  readonly public: boolean;
  sender(family: Family, network: string | undefined): Endpoint | undefined;
}

/** The path from a client to a listener. */
export interface ListenerPath {
  /** The balancer that the client addresses. For an ALB behind an NLB, that is the NLB. */
  readonly balancer: Balancer;
  readonly listener: Listener;
  readonly sender: Endpoint;
  /** The balancer in the subnet where the traffic arrives. Azure's is in none. */
  readonly node?: Endpoint;
  readonly path?: Path;
  readonly clients: Bounds<Ranges>;
  hops(client: Point): Hop[];
}

export function buildListenerPath(
  node: Endpoint,
  balancer: Balancer,
  listener: Listener,
  sender: Endpoint,
  isPublic: boolean,
): ListenerPath {
  const { protocol, port } = listener;
  const path = isPublic
    ? new Path([...fromInternetFilters(node), ...ingressFilters(sender, node)], sender.addresses, node)
    : privatePath(sender, node);
  const hops = (client: Point): Hop[] => path.hopsFrom(client, protocol, port);
  return { balancer, listener, sender, node, path, clients: path.senders(protocol, port), hops };
}

function azureListenerPaths(
  map: NetworkMap,
  balancer: Balancer,
  listener: Listener,
  origin: ClientOrigin,
): ListenerPath[] {
  const { address, public: publicEnd } = listener.frontend ?? {};
  const family = address ? familyOf(address) : "ipv4";
  const sender = origin.sender(family, undefined);
  if (!sender || Boolean(publicEnd) !== origin.public) return [];
  if (isAzureProxy(balancer))
    return map.nodesOf(balancer, family).map((node) => {
      const addresses = (balancer.showsFrontends && address) || node.addresses;
      return buildListenerPath({ ...node, addresses, public: publicEnd }, balancer, listener, sender, origin.public);
    });
  const clients = { certain: publicEnd?.uncertainty ? Ranges.NONE : sender.addresses, possible: sender.addresses };
  const hops = publicEnd ? [publicAddressHop(publicEnd, balancer.name)] : [];
  return [{ balancer, listener, sender, clients, hops: () => hops }];
}

/** One path for each address family and subnet in which the origin can call the listener. */
export function findListenerPaths(
  map: NetworkMap,
  balancer: Balancer,
  listener: Listener,
  origin: ClientOrigin,
): ListenerPath[] {
  if (listener.frontend) return azureListenerPaths(map, balancer, listener, origin);
  return (origin.public ? balancer.publicFamilies : FAMILIES).flatMap((family) => {
    const sender = origin.sender(family, balancer.networks[0]?.id);
    const isUsed = family === "ipv4" || origin.public || balancer.interfaces.some(hasIpv6);
    if (!sender || !isUsed) return [];
    const nodes = map.nodesOf(balancer, family);
    return nodes.map((node) => buildListenerPath(node, balancer, listener, sender, origin.public));
  });
}

function hasIpv6({ addresses }: Balancer["interfaces"][number]): boolean {
  return addresses.some(({ ranges }) => familyOf(ranges) === "ipv6");
}

// The keys by which a scope finds the front ends elsewhere that may send traffic to its hosts.

import { toAddresses, tryCidr } from "../packets/address.ts";
import type { Ranges } from "../packets/ranges.ts";
import { memoiseWeak } from "../util/cache.ts";
import { groupAlike, present, unique } from "../util/collections.ts";
import {
  allListeners,
  type Balancer,
  isAzureProxy,
  isPublicBalancer,
  type Target,
  targetGroupsOf,
} from "./balancer.ts";
import type { Scope } from "./estate.ts";
import type { NetworkInterface, RouteTable, Topology, UnreadFrontEnd } from "./network.ts";
import type { Resource } from "./resource.ts";

/** Names the /24 or the IPv6 /64 of an address, so that a scope has a few keys and not one for each host. */
export function blockKey({ edges: [start = 0] }: Ranges): string {
  return typeof start === "bigint" ? `ipv6/${start >> 64n}` : `ipv4/${Math.floor(Number(start) / 256)}`;
}

/** The scope of an Azure resource id. */
export function subscriptionOf(id: string): string | undefined {
  const subscription = /^\/subscriptions\/([^/]+)\//.exec(id)?.[1];
  return subscription && `azure:${subscription}`;
}

/** Networks reuse addresses, so the key of a target inside its balancer's network names that network too. */
export function targetKey(target: Target, balancer: Balancer, { networks }: Topology): string {
  const address = tryCidr(target.id);
  if (!address) return subscriptionOf(target.id) ?? target.id;
  const home = target.network ?? balancer.networks[0]?.id ?? "";
  const isInside = target.network !== undefined || networks.get(home)?.ranges.covers(address);
  return isInside ? `${home} ${blockKey(address)}` : blockKey(address);
}

export function targetsOf(balancer: Balancer): Target[] {
  return targetGroupsOf(balancer).flatMap(({ targets = [] }) => targets);
}

/** The keys of the targets that may be in another scope. An instance never is. */
export function foreignTargetKeys(topology: Topology): string[] {
  const keys = topology.balancers.flatMap((balancer) =>
    targetsOf(balancer)
      .filter(({ id }) => subscriptionOf(id) ?? tryCidr(id))
      .map((target) => targetKey(target, balancer, topology)),
  );
  return unique(keys);
}

/** The private addresses at which a balancer is called, each with its network. */
export function balancerAddresses(balancer: Balancer): { network: string | undefined; ranges: Ranges }[] {
  const network = balancer.networks[0]?.id;
  const frontends = allListeners(balancer).map(({ frontend }) => frontend);
  const own = present(frontends.map((frontend) => (frontend?.public ? undefined : frontend?.address)));
  const held = balancer.interfaces.flatMap(({ addresses }) => addresses.map(({ ranges }) => ranges));
  return unique([...own, ...held]).map((ranges) => ({ network, ranges }));
}

/** The blocks in which a scope holds addresses, each with its network. On Azure, a target can be a public one. */
export const heldBlocks = memoiseWeak(({ interfaces, balancers }: Topology) => {
  const held = interfaces.flatMap(({ network, addresses }) =>
    addresses
      .flatMap((own) => present([own.ranges, own.id ? tryCidr(own.public?.text ?? "") : undefined]))
      .map((ranges) => ({ network, ranges })),
  );
  const all = [...held, ...balancers.flatMap(balancerAddresses)].filter(({ ranges }) => !ranges.isEmpty());
  const blocks = all.map(({ network, ranges }) => ({ network, block: blockKey(ranges) }));
  return groupAlike(blocks, ({ network, block }) => `${network} ${block}`).map(([first]) => first);
});

/** The transit gateways, peerings and peered virtual networks that a table leads to. */
export const linksOf = memoiseWeak(({ routes }: RouteTable): string[] =>
  unique(
    routes
      .filter(({ kind }) => kind === "peering" || kind === "transit")
      .map(({ peering, target }) => (peering?.toVirtualWan ? VIRTUAL_WAN : (peering?.remoteNetwork ?? target))),
  ),
);

/** The machines that pass on others' packets, and that have a public address or stand behind a public balancer. */
function findPublicAppliances({ interfaces, subnets, balancers }: Topology): UnreadFrontEnd[] {
  const tables = unique(present([...subnets.values()].map(({ routeTable }) => routeTable)));
  const routes = tables.flatMap((table) => table.routes).filter(({ kind }) => kind === "appliance");
  const nextHops = new Set(routes.map(({ target }) => target));
  if (nextHops.size === 0 && !interfaces.some(({ forwards, machine }) => forwards && machine)) return [];

  const balanced = new Set(balancers.filter(isPublicBalancer).flatMap((each) => targetsOf(each).map(({ id }) => id)));
  const isNamedIn = (names: ReadonlySet<string>, { id, machine, addresses }: NetworkInterface): boolean =>
    [id, machine, ...addresses.flatMap((each) => [each.id, ...toAddresses(each.ranges)])].some(
      (name) => name && names.has(name),
    );
  const hosts = interfaces.filter(({ role, attached }) => role === "host" && attached);
  return groupAlike(hosts, ({ machine, id }) => machine ?? id).flatMap((own) => {
    const inner = own.filter((each) => (each.forwards && each.machine) || isNamedIn(nextHops, each));
    if (inner.length === 0) return [];
    const outer = own.find((each) => each.addresses.some((address) => address.public) || isNamedIn(balanced, each));
    const name = outer?.name === outer?.id ? (outer?.machine ?? outer?.id) : outer?.name;
    return name
      ? unique(inner.map(({ network }) => network)).map((network) => ({ type: "appliance", name, network }))
      : [];
  });
}

/** The scope's public front ends whose rules are not known. A NAT gateway lets nothing in, and is none. */
export const unreadFrontEndsOf = memoiseWeak((topology: Topology): UnreadFrontEnd[] => [
  ...(topology.unreadFrontEnds ?? []),
  ...findPublicAppliances(topology),
]);

/** Stands for the network of every Virtual WAN hub, which cannot be read. */
export const VIRTUAL_WAN = "virtual-wan";

/** The networks from which an Application Gateway or an Azure Firewall sends. */
export function homesOf({ networks }: Pick<Resource, "networks">): string[] {
  return networks.length > 0 ? networks.map(({ id }) => id) : [VIRTUAL_WAN];
}

/**
 * Each network with a front end that can send into connected networks, under its own id and those of its AWS links.
 * The scope's id stands for a network that is not known.
 */
export function frontEndNetworks({ id: scope, topology }: Scope): (readonly [key: string, network: string])[] {
  const proxies = [...topology.balancers.filter(isAzureProxy), ...(topology.azureFirewalls?.firewalls ?? [])];
  const unread = unreadFrontEndsOf(topology).map(({ network }) => network ?? scope);
  const networks = new Set([...unread, ...proxies.flatMap(homesOf)]);
  // A virtual network names its peers, so they need not be listed here.
  const linked = [...topology.subnets.values()]
    .filter(({ network }) => networks.has(network) && !subscriptionOf(network))
    .flatMap(({ network, routeTable }) =>
      (routeTable ? linksOf(routeTable) : []).map((link) => [link, network] as const),
    );
  return [...[...networks].map((id) => [id, id] as const), ...linked];
}

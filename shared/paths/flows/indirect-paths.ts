// Indirect paths, on which a host arrives under another address or group.
import type { CheckContext } from "../../analysis/context.ts";
import { activeAddresses } from "../../analysis/resolve.ts";
import type { FlowIntent } from "../../baseline/model/flow.ts";
import type { Balancer, Listener } from "../../model/balancer.ts";
import { ADDRESSES, cidrs, PUBLIC, toAddresses } from "../../packets/address.ts";
import { membersOf, VIRTUAL_NETWORK } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { present } from "../../util/collections.ts";
import { packetsTo } from "../hop-filter.ts";
import { publicAddressesOf } from "./addresses.ts";
import type { Hosts } from "./hosts.ts";
import { type FlowMember, hostsIn } from "./resolved-flow.ts";
import { linksOf, type NetworkSite } from "./sites.ts";

function remap(members: readonly FlowMember[], change: (hosts: Hosts) => Hosts[]): FlowMember[] {
  return members.map((member) => ({ ...member, hosts: member.hosts.flatMap(change) }));
}

function alsoKnownAs(hosts: Hosts, ...more: Ranges[]): Hosts {
  return { ...hosts, aliases: Ranges.union(present([hosts.aliases, ...more])) };
}

function natAddressesOf({ scope, network }: NetworkSite): Ranges {
  if (!scope.listed.has("natGateways")) return PUBLIC;
  return cidrs(
    scope.natGateways.filter(({ networks }) => networks.some(({ id }) => id === network)).flatMap(activeAddresses),
  );
}

type Ends = { readonly sources: readonly FlowMember[]; readonly destinations: readonly FlowMember[] };

/** Between networks that are not linked, hosts meet under their public addresses, if at all. */
export function acrossNetworks({ kind }: FlowIntent, { sources, destinations }: Ends, site: NetworkSite): Ends {
  const linkTo = memoise((scope: NetworkSite["scope"]) =>
    memoise((network: NetworkSite["network"]) => {
      const from = { scope, network };
      return network && site.network ? linksOf(from)(site) : scope.id === site.scope.id || undefined;
    }),
  );
  const isLinked = ({ site: own }: Hosts): boolean | undefined => linkTo(own.scope)(own.network);
  if (hostsIn(sources).every(isLinked)) return { sources, destinations };
  if (kind === "forbid")
    return { sources: remap(sources, (hosts) => (isLinked(hosts) === false ? [] : [hosts])), destinations };
  const fromAfar = (hosts: Hosts): Hosts => {
    const peers = isLinked(hosts) === false ? hosts.peers.subtract(VIRTUAL_NETWORK) : hosts.peers;
    return alsoKnownAs({ ...hosts, peers }, natAddressesOf(hosts.site), publicAddressesOf(hosts.interfaces));
  };
  return {
    sources: remap(sources, (hosts) => [isLinked(hosts) ? hosts : fromAfar(hosts)]),
    destinations: remap(destinations, (hosts) => [
      alsoKnownAs(hosts, hosts.unplaced ? PUBLIC : publicAddressesOf(hosts.interfaces)),
    ]),
  };
}

function clientsOf({ firewalls }: Balancer, { protocol, port }: Listener, { references }: CheckContext): Ranges {
  if (firewalls.length === 0) return ADDRESSES;
  const calls = packetsTo(protocol, port);
  const groups = references.firewalls.find({ id: firewalls });
  return Ranges.union(groups.map(({ ingress }) => ingress.possible.intersect(calls).values("source")));
}

/** A client that an AWS balancer admits may come to its targets as the balancer. Azure's keep the client's address. */
export function throughBalancers(
  intent: FlowIntent,
  { sources, destinations }: Ends,
  site: NetworkSite,
  context: CheckContext,
): Ends {
  const balancers = site.scope.topology.balancers.filter(({ type }) => type !== "azure");
  if (intent.kind === "forbid" || balancers.length === 0) return { sources, destinations };
  const interfaces = hostsIn(destinations).flatMap((hosts) => hosts.interfaces);
  const ids = new Set(
    interfaces.flatMap(({ machine, addresses }) => [
      machine,
      ...addresses.flatMap(({ ranges }) => toAddresses(ranges)),
    ]),
  );
  const leadsThere = ({ forwards }: Listener): boolean =>
    forwards
      .flatMap(({ group }) => group.targets ?? [])
      .some(({ id, port }) => ids.has(id) && intent.services.some(({ ports }) => ports.has(port)));
  const fronts = balancers.flatMap((balancer) =>
    (balancer.listeners ?? [])
      .filter(leadsThere)
      .map((listener) => ({ balancer, clients: clientsOf(balancer, listener, context) })),
  );
  const clients = Ranges.union(fronts.map((front) => front.clients));
  const names = fronts.flatMap(({ balancer }) => [
    ...balancer.firewalls.map(membersOf),
    ...present(balancer.subnets.map((id) => site.scope.topology.subnets.get(id)?.ranges)),
    ...balancer.interfaces.flatMap(({ addresses }) => addresses.map(({ ranges }) => ranges)),
  ]);
  const split = (hosts: Hosts): Hosts[] => [
    { ...hosts, addresses: hosts.addresses.subtract(clients) },
    alsoKnownAs({ ...hosts, addresses: hosts.addresses.intersect(clients) }, ...names),
  ];
  const isExternal = (hosts: Hosts): boolean => hosts.interfaces.length === 0 && !hosts.unplaced;
  return { sources: remap(sources, (hosts) => (isExternal(hosts) ? split(hosts) : [hosts])), destinations };
}

// Ways other than the direct one, on which a host arrives under another name.
import type { Context } from "../../analysis/context.ts";

import { activeAddresses } from "../../analysis/resolve.ts";
import type { Intent } from "../../baseline/model/flow.ts";
import type { Balancer, Listener } from "../../model/balancer.ts";
import { ADDRESSES, cidrs, PUBLIC, toAddresses } from "../../packets/address.ts";
import { packetsFor } from "../../packets/packet-set.ts";
import { membersOf, VIRTUAL_NETWORK } from "../../packets/peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { present } from "../../util/collections.ts";
import { publicAddressesOf } from "./addresses.ts";
import type { Hosts } from "./hosts.ts";
import { linksOf, type Site } from "./sites.ts";
import { hostsIn, type Member } from "./trial.ts";

function remap(members: readonly Member[], change: (hosts: Hosts) => Hosts[]): Member[] {
  return members.map((member) => ({ ...member, hosts: member.hosts.flatMap(change) }));
}

function alsoKnownAs(hosts: Hosts, ...more: Ranges[]): Hosts {
  return { ...hosts, aliases: Ranges.union(present([hosts.aliases, ...more])) };
}

function natAddressesOf({ scope, network }: Site): Ranges {
  if (!scope.listed.has("natGateways")) return PUBLIC;
  return cidrs(
    scope.natGateways.filter(({ networks }) => networks.some(({ id }) => id === network)).flatMap(activeAddresses),
  );
}

type Ends = { readonly sources: readonly Member[]; readonly destinations: readonly Member[] };

/** Between networks that are not linked, hosts meet under their public addresses, if at all. */
export function acrossNetworks({ kind }: Intent, { sources, destinations }: Ends, site: Site): Ends {
  const linkTo = memoise((scope: Site["scope"]) =>
    memoise((network: Site["network"]) => {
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

function clientsOf({ firewalls }: Balancer, { protocol, port }: Listener, { directory }: Context): Ranges {
  if (firewalls.length === 0) return ADDRESSES;
  const asked = packetsFor({ protocol, ports: Ranges.inclusive(port) });
  const groups = directory.firewalls.find({ id: firewalls });
  return Ranges.union(groups.map(({ ingress }) => ingress.possible.intersect(asked).values("source")));
}

/** A client that an AWS balancer admits may come to its targets as the balancer. Azure's keep the client's address. */
export function throughBalancers(intent: Intent, { sources, destinations }: Ends, site: Site, context: Context): Ends {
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
  const isOutsider = (hosts: Hosts): boolean => hosts.interfaces.length === 0 && !hosts.unplaced;
  return { sources: remap(sources, (hosts) => (isOutsider(hosts) ? split(hosts) : [hosts])), destinations };
}

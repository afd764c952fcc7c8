// What addresses stand for at one end of a flow: the hosts that hold them, and whoever may have the rest.
import { parseScope } from "../../model/cloud.ts";
import { countIpv4, IPV4, IPV6, PUBLIC, tryCidr } from "../../packets/address.ts";
import { GROUPS, membersOf, VIRTUAL_NETWORK } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { present } from "../../util/collections.ts";
import type { HostIndex } from "./host-index.ts";
import { type Hosts, UNKNOWN_LAYER } from "./hosts.ts";
import type { InterfaceClass } from "./interface-classes.ts";
import { type FlowMember, hostsIn } from "./resolved-flow.ts";
import { linksOf, type NetworkSite, PRIVATE_RANGES, rangesAt, subnetsAt } from "./sites.ts";

/** A wider range is about the addresses, and not about whoever holds them. */
const MOST_NAMED_HOSTS = 256;

function knowsHosts({ scope }: NetworkSite): boolean {
  return scope.listed.has("interfaces");
}

export function publicAddressesOf(interfaces: Hosts["interfaces"]): Ranges {
  const all = interfaces.flatMap(({ addresses }) => addresses.map((each) => each.public && tryCidr(each.public.text)));
  return Ranges.union(present(all));
}

function holders({ hosts }: InterfaceClass, ranges: Ranges): Hosts | undefined {
  if (!hosts.interfaces[0]?.attached || hosts.unplaced) return undefined;
  const all = hosts.spare ? hosts.addresses.union(hosts.spare) : hosts.addresses;
  return ranges.overlaps(all) ? { ...hosts, addresses: all.intersect(ranges), spare: undefined } : undefined;
}

/** The hosts of one site that lie in the ranges. Where only groups were collected, the groups that must. */
export function hostsWithin(hostIndex: HostIndex, site: NetworkSite, ranges: Ranges): FlowMember[] {
  if (!knowsHosts(site)) {
    const groups = hostIndex.groupsAt(site).map(hostIndex.membersOf);
    return groups.filter(({ hosts }) => hosts.every(({ addresses }) => ranges.covers(addresses)));
  }
  return hostIndex.classesAt(site).flatMap((nicClass) => {
    const hosts = holders(nicClass, ranges);
    return hosts ? { about: hostIndex.aboutClass(nicClass), hosts: [hosts] } : [];
  });
}

/** Private addresses repeat from network to network, so they are sought only where the site has a route. */
export function hostsNear(hostIndex: HostIndex, site: NetworkSite, ranges: Ranges): FlowMember[] {
  const isLinked = linksOf(site);
  return hostIndex.sites().flatMap((other) => (isLinked(other) ? hostsWithin(hostIndex, other, ranges) : []));
}

/** The interfaces of one site that the Internet knows by these few addresses. */
export function hostsByPublicAddress(hostIndex: HostIndex, site: NetworkSite, ranges: Ranges): FlowMember[] {
  if (!ranges.overlaps(PUBLIC) || ranges.overlaps(IPV6) || countIpv4(ranges) > MOST_NAMED_HOSTS) return [];
  const meant = hostIndex
    .classesAt(site)
    .flatMap(({ hosts }) => hosts.interfaces.filter((each) => ranges.overlaps(publicAddressesOf([each]))));
  return hostIndex.classify(site.scope, meant).map((nicClass) => ({
    about: hostIndex.aboutClass(nicClass),
    hosts: [{ ...nicClass.hosts, aliases: publicAddressesOf(nicClass.hosts.interfaces) }],
  }));
}

/** The estate's own addresses, which are not the Internet even where they are public, as IPv6 ones are. */
export function ownAddresses(hostIndex: HostIndex): Ranges {
  const hosts = hostIndex.sites().flatMap((site) => hostIndex.classesAt(site).map((nicClass) => nicClass.hosts));
  const held = present(hosts.flatMap(({ addresses, spare, unplaced }) => (unplaced ? [] : [addresses, spare])));
  return Ranges.union([...hostIndex.sites().map(rangesAt), ...held.filter((each) => PUBLIC.overlaps(each))]);
}

function unheld(ranges: Ranges, members: readonly FlowMember[]): Ranges {
  const placed = hostsIn(members).filter(({ unplaced }) => !unplaced);
  return ranges.subtract(Ranges.union(present(placed.flatMap(({ addresses, aliases }) => [addresses, aliases]))));
}

function unknownHosts(site: NetworkSite, addresses: Ranges, rest: Partial<Hosts> = {}): Hosts[] {
  return addresses.isEmpty() ? [] : [{ site, addresses, interfaces: [], peers: Ranges.NONE, layers: [], ...rest }];
}

/** The groups that a host outside the site could be in. An application security group stays within its network. */
function groupsBeyond(hostIndex: HostIndex, site: NetworkSite): Ranges {
  if (!knowsHosts(site) && rangesAt(site).isEmpty()) return GROUPS;
  if (parseScope(site.scope.id).cloud === "azure") return Ranges.NONE;
  return GROUPS.subtract(Ranges.union(hostIndex.groupsAt(site).map(({ id }) => membersOf(id))));
}

/** Those who could send from the addresses that no known host holds. */
export function otherSenders(
  hostIndex: HostIndex,
  site: NetworkSite,
  ranges: Ranges,
  known: readonly FlowMember[],
): FlowMember {
  const [rest, own, subnets] = [unheld(ranges, known), rangesAt(site), subnetsAt(site)];
  const inSubnets = Ranges.union(subnets.map((subnet) => subnet.ranges));
  const outside = rest.subtract(own).subtract(inSubnets);
  // One private address may well be a member of a group, if the hosts there were not read.
  const isOneHost = countIpv4(ranges.intersect(PRIVATE_RANGES)) === 1;
  const inside = { peers: VIRTUAL_NETWORK, aliases: isOneHost && !knowsHosts(site) ? GROUPS : undefined };
  const guess = isOneHost ? groupsBeyond(hostIndex, site) : Ranges.NONE;
  return {
    hosts: [
      ...subnets.flatMap((subnet) =>
        unknownHosts(site, rest.intersect(subnet.ranges), { ...inside, subnet: subnet.id }),
      ),
      ...unknownHosts(site, rest.intersect(own).subtract(inSubnets), inside),
      ...unknownHosts(site, outside.intersect(PRIVATE_RANGES), { aliases: VIRTUAL_NETWORK.union(guess) }),
      ...unknownHosts(site, outside.subtract(PRIVATE_RANGES)),
    ],
  };
}

/** The addresses that no known host holds. Inside the estate, whoever has or gets one may be guarded. */
export function otherReceivers(
  hostIndex: HostIndex,
  site: NetworkSite,
  ranges: Ranges,
  known: readonly FlowMember[],
): FlowMember {
  const isRead = knowsHosts(site) && !rangesAt(site).isEmpty();
  const rest = unheld(ranges, known);
  const inside = Ranges.union([...hostIndex.sites().map(rangesAt), isRead ? Ranges.NONE : PRIVATE_RANGES]);
  const unknown = { aliases: VIRTUAL_NETWORK.union(GROUPS), layers: [UNKNOWN_LAYER] };
  return {
    hosts: [
      ...unknownHosts(site, rest.intersect(inside), unknown),
      ...unknownHosts(site, rest.subtract(inside).intersect(PRIVATE_RANGES), { aliases: VIRTUAL_NETWORK }),
      ...unknownHosts(site, rest.subtract(inside).subtract(PRIVATE_RANGES)),
    ],
  };
}

/** Whether the ranges take in the whole Internet, and so mean "anyone" and not certain hosts. */
export function isEveryone(ranges: Ranges): boolean {
  return [IPV4, IPV6].some((family) => ranges.covers(PUBLIC.intersect(family)));
}

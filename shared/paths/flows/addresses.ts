// What addresses stand for at one end of a flow: the hosts that hold them, and whoever may have the rest.
import { parseScope } from "../../model/resource.ts";
import { countIpv4, IPV4, IPV6, PUBLIC, tryCidr } from "../../packets/address.ts";
import { GROUPS, membersOf, VIRTUAL_NETWORK } from "../../packets/peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { present } from "../../util/collections.ts";
import type { Census } from "./census.ts";
import type { Crowd } from "./crowds.ts";
import { type Hosts, UNKNOWN_LAYER } from "./hosts.ts";
import { linksOf, PRIVATE, rangesAt, type Site, subnetsAt } from "./sites.ts";
import { hostsIn, type Member } from "./trial.ts";

/** A wider range is about the addresses, and not about whoever holds them. */
const MOST_NAMED_HOSTS = 256;

function knowsHosts({ scope }: Site): boolean {
  return scope.listed.has("interfaces");
}

export function publicAddressesOf(interfaces: Hosts["interfaces"]): Ranges {
  const all = interfaces.flatMap(({ addresses }) => addresses.map((each) => each.public && tryCidr(each.public.text)));
  return Ranges.union(present(all));
}

function holders({ hosts }: Crowd, ranges: Ranges): Hosts | undefined {
  if (!hosts.interfaces[0]?.attached || hosts.unplaced) return undefined;
  const all = hosts.spare ? hosts.addresses.union(hosts.spare) : hosts.addresses;
  return ranges.overlaps(all) ? { ...hosts, addresses: all.intersect(ranges), spare: undefined } : undefined;
}

/** The hosts of one site that lie in the ranges. Where only groups were collected, the groups that must. */
export function hostsWithin(census: Census, site: Site, ranges: Ranges): Member[] {
  if (!knowsHosts(site)) {
    const groups = census.groupsAt(site).map(census.membersOf);
    return groups.filter(({ hosts }) => hosts.every(({ addresses }) => ranges.covers(addresses)));
  }
  return census.crowdsAt(site).flatMap((crowd) => {
    const hosts = holders(crowd, ranges);
    return hosts ? { about: census.aboutCrowd(crowd), hosts: [hosts] } : [];
  });
}

/** Private addresses repeat from network to network, so they are sought only where the site has a route. */
export function hostsNear(census: Census, site: Site, ranges: Ranges): Member[] {
  const isLinked = linksOf(site);
  return census.sites().flatMap((other) => (isLinked(other) ? hostsWithin(census, other, ranges) : []));
}

/** The interfaces of one site that the Internet knows by these few addresses. */
export function hostsBehind(census: Census, site: Site, ranges: Ranges): Member[] {
  if (!ranges.overlaps(PUBLIC) || ranges.overlaps(IPV6) || countIpv4(ranges) > MOST_NAMED_HOSTS) return [];
  const meant = census
    .crowdsAt(site)
    .flatMap(({ hosts }) => hosts.interfaces.filter((each) => ranges.overlaps(publicAddressesOf([each]))));
  return census.crowdsOf(site.scope, meant).map((crowd) => ({
    about: census.aboutCrowd(crowd),
    hosts: [{ ...crowd.hosts, aliases: publicAddressesOf(crowd.hosts.interfaces) }],
  }));
}

/** The estate's own addresses, which are not the Internet even where they are public, as IPv6 ones are. */
export function ownAddresses(census: Census): Ranges {
  const hosts = census.sites().flatMap((site) => census.crowdsAt(site).map((crowd) => crowd.hosts));
  const held = present(hosts.flatMap(({ addresses, spare, unplaced }) => (unplaced ? [] : [addresses, spare])));
  return Ranges.union([...census.sites().map(rangesAt), ...held.filter((each) => PUBLIC.overlaps(each))]);
}

function unheld(ranges: Ranges, members: readonly Member[]): Ranges {
  const placed = hostsIn(members).filter(({ unplaced }) => !unplaced);
  return ranges.subtract(Ranges.union(present(placed.flatMap(({ addresses, aliases }) => [addresses, aliases]))));
}

function strangers(site: Site, addresses: Ranges, rest: Partial<Hosts> = {}): Hosts[] {
  return addresses.isEmpty() ? [] : [{ site, addresses, interfaces: [], peers: Ranges.NONE, layers: [], ...rest }];
}

/** The groups that a host outside the site could be in. An application security group stays within its network. */
function groupsBeyond(census: Census, site: Site): Ranges {
  if (!knowsHosts(site) && rangesAt(site).isEmpty()) return GROUPS;
  if (parseScope(site.scope.id).cloud === "azure") return Ranges.NONE;
  return GROUPS.subtract(Ranges.union(census.groupsAt(site).map(({ id }) => membersOf(id))));
}

/** Those who could send from the addresses that no known host holds. */
export function otherSenders(census: Census, site: Site, ranges: Ranges, known: readonly Member[]): Member {
  const [rest, own, subnets] = [unheld(ranges, known), rangesAt(site), subnetsAt(site)];
  const inSubnets = Ranges.union(subnets.map((subnet) => subnet.ranges));
  const outside = rest.subtract(own).subtract(inSubnets);
  // One private address may well be a member of a group, if the hosts there were not read.
  const isOneHost = countIpv4(ranges.intersect(PRIVATE)) === 1;
  const inside = { peers: VIRTUAL_NETWORK, aliases: isOneHost && !knowsHosts(site) ? GROUPS : undefined };
  const guess = isOneHost ? groupsBeyond(census, site) : Ranges.NONE;
  return {
    hosts: [
      ...subnets.flatMap((subnet) => strangers(site, rest.intersect(subnet.ranges), { ...inside, subnet: subnet.id })),
      ...strangers(site, rest.intersect(own).subtract(inSubnets), inside),
      ...strangers(site, outside.intersect(PRIVATE), { aliases: VIRTUAL_NETWORK.union(guess) }),
      ...strangers(site, outside.subtract(PRIVATE)),
    ],
  };
}

/** The addresses that no known host holds. Inside the estate, whoever has or gets one may be guarded. */
export function otherReceivers(census: Census, site: Site, ranges: Ranges, known: readonly Member[]): Member {
  const isRead = knowsHosts(site) && !rangesAt(site).isEmpty();
  const rest = unheld(ranges, known);
  const inside = Ranges.union([...census.sites().map(rangesAt), isRead ? Ranges.NONE : PRIVATE]);
  const unknown = { aliases: VIRTUAL_NETWORK.union(GROUPS), layers: [UNKNOWN_LAYER] };
  return {
    hosts: [
      ...strangers(site, rest.intersect(inside), unknown),
      ...strangers(site, rest.subtract(inside).intersect(PRIVATE), { aliases: VIRTUAL_NETWORK }),
      ...strangers(site, rest.subtract(inside).subtract(PRIVATE)),
    ],
  };
}

/** Whether the ranges take in the whole Internet, and so mean "anyone" and not certain hosts. */
export function isEveryone(ranges: Ranges): boolean {
  return [IPV4, IPV6].some((family) => ranges.covers(PUBLIC.intersect(family)));
}

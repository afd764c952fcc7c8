// What addresses stand for at one end of a flow: the hosts that hold them, and whoever may have the rest.

import { formatEndpoints } from "../../model/describe/traffic.ts";
import { ADDRESSES, countIpv4, formatAddress, IPV4, IPV6, PRIVATE_RANGES, PUBLIC } from "../../packets/address.ts";
import { GROUPS, membersOf, NAMED_PEERS, PUBLIC_TAGS, VIRTUAL_NETWORK } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { externalEndpoint, publicAddressOf, splitFamilies } from "../endpoint.ts";
import type { HostIndex } from "./host-index.ts";
import { type Host, hostAt, knowsHosts, type NetworkSite, rangesAt } from "./hosts.ts";
import { type FlowMember, hostsIn } from "./resolved-flow.ts";

/** A wider range is about the addresses, and not about whoever holds them. */
const MOST_NAMED_HOSTS = 256;

/** The hosts of one site that lie in the ranges. Where only groups were collected, the groups that must. */
export function hostsWithin(hostIndex: HostIndex, site: NetworkSite, ranges: Ranges): FlowMember[] {
  if (!ranges.overlaps(ADDRESSES)) return [];
  if (!knowsHosts(site)) {
    const groups = hostIndex.groupsAt(site).map(hostIndex.membersOf);
    const isWithin = ({ end, isSpare }: Host): boolean => Boolean(isSpare) || ranges.covers(end.addresses);
    return groups
      .filter(({ hosts }) => hosts.every(isWithin))
      .map(({ about, hosts }) => ({ about, hosts: hosts.filter(({ end }) => ranges.covers(end.addresses)) }));
  }
  const hosts = hostIndex
    .endsAt(site)
    .filter(({ addresses }) => ranges.overlaps(addresses))
    .map(hostAt);
  const named = hosts
    .filter(({ isUnplaced }) => !isUnplaced)
    .map(({ end, ...host }) => {
      const own = ranges.covers(end.addresses) ? end : { ...end, addresses: end.addresses.intersect(ranges) };
      return { ...host, end: own, isSpare: false };
    });
  return hostIndex.byFirewall(named);
}

/** Private addresses repeat from network to network, so they are sought only where the site's routes lead. */
export function hostsNear(hostIndex: HostIndex, site: NetworkSite, ranges: Ranges): FlowMember[] {
  const beyond = ranges.intersect(ADDRESSES).subtract(rangesAt(site));
  return [
    ...hostsWithin(hostIndex, site, ranges),
    ...hostIndex.sitesBeyond(site, beyond).flatMap((other) => hostsWithin(hostIndex, other, beyond)),
  ];
}

/** The interfaces that the Internet knows by these few addresses. */
export function hostsByPublicAddress(hostIndex: HostIndex, { map }: NetworkSite, ranges: Ranges): FlowMember[] {
  if (!ranges.overlaps(PUBLIC) || ranges.overlaps(IPV6) || countIpv4(ranges) > MOST_NAMED_HOSTS) return [];
  const spans = ranges.intersect(PUBLIC).spans();
  const all = spans.flatMap(({ start, end }) =>
    Array.from({ length: Number(end) - Number(start) }, (_, index) => formatAddress(Number(start) + index)),
  );
  const holders = all.flatMap((address) =>
    map.estate
      .find("interfaceByPublicAddress", address)
      .slice(0, 1)
      .flatMap(({ scope, item }) =>
        hostIndex
          .mapOf(scope)
          .endsOf(item)
          .filter((end) => end.public?.text === address),
      ),
  );
  return hostIndex.byFirewall(holders.map((end) => ({ ...hostAt(end), isSpare: false, isCalledPublicly: true })));
}

/** The public addresses that are not the estate's own, as IPv6 ones can be. */
export function externalAddresses(hostIndex: HostIndex, site: NetworkSite): Ranges {
  const held = hostIndex.endsAt(site).filter(({ family }) => family === "ipv6");
  return PUBLIC.subtract(hostIndex.networkRanges(PUBLIC)).subtract(
    Ranges.union(held.map(({ addresses }) => addresses)),
  );
}

function unheld(ranges: Ranges, members: readonly FlowMember[]): Ranges {
  const held = hostsIn(members).flatMap(({ end, isUnplaced, isCalledPublicly }) => {
    if (isUnplaced) return [];
    return (isCalledPublicly && publicAddressOf(end)) || end.addresses;
  });
  return ranges.subtract(Ranges.union(held));
}

function unknownHosts(site: NetworkSite, ranges: Ranges, rest: Partial<Host> = {}, peers = Ranges.NONE): Host[] {
  const parts = splitFamilies(ranges);
  return parts.map((addresses) => ({ site, end: { ...externalEndpoint(addresses, "addresses"), peers }, ...rest }));
}

/** The groups that a host outside the site could be in. An application security group stays within its network. */
function groupsBeyond(hostIndex: HostIndex, site: NetworkSite): Ranges {
  if (!knowsHosts(site) && rangesAt(site).isEmpty()) return GROUPS;
  if (site.map.traits?.hasServiceTags) return Ranges.NONE;
  return GROUPS.subtract(Ranges.union(hostIndex.groupsAt(site).map(({ id }) => membersOf(id))));
}

/** Those who could send from the addresses that no known host holds. */
export function otherSenders(
  hostIndex: HostIndex,
  site: NetworkSite,
  ranges: Ranges,
  known: readonly FlowMember[],
): FlowMember {
  const [rest, own] = [unheld(ranges, known), rangesAt(site)];
  const outside = rest.subtract(own);
  // One private address may well be a member of a group, if the hosts there were not read.
  const isOneHost = countIpv4(ranges.intersect(PRIVATE_RANGES)) === 1;
  const inside = { possiblePeers: isOneHost && !knowsHosts(site) ? GROUPS : undefined };
  const groups = isOneHost ? groupsBeyond(hostIndex, site) : Ranges.NONE;
  return {
    hosts: [
      ...unknownHosts(site, rest.intersect(own), inside, VIRTUAL_NETWORK),
      ...unknownHosts(site, outside.intersect(PRIVATE_RANGES), { possiblePeers: groups.union(VIRTUAL_NETWORK) }),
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
  const inside = hostIndex.networkRanges(rest).union(isRead ? Ranges.NONE : PRIVATE_RANGES);
  const outside = rest.subtract(inside);
  const unknown = { possiblePeers: VIRTUAL_NETWORK.union(GROUPS), hasUnknownFirewalls: true };
  return {
    hosts: [
      ...unknownHosts(site, rest.intersect(inside), unknown),
      ...unknownHosts(site, outside.intersect(PRIVATE_RANGES), { possiblePeers: VIRTUAL_NETWORK }),
      ...unknownHosts(site, outside.subtract(PRIVATE_RANGES)),
    ],
  };
}

/** Azure's service tags, which are neither addresses nor groups. */
export function tagsIn(endpoints: Ranges, site: NetworkSite): FlowMember {
  const tags = endpoints
    .intersect(NAMED_PEERS)
    .spans()
    .map(({ start, end }) => Ranges.span(start, end));
  const hosts = tags.map((tag) => {
    const end = { ...externalEndpoint(tag, formatEndpoints(tag, new Map()).join()), peers: tag.subtract(PUBLIC_TAGS) };
    return { site, end, isUnplaced: true, isPlaceholder: true };
  });
  return { hosts };
}

/** Whether the ranges take in the whole Internet, and so mean "anyone" and not certain hosts. */
export function isEveryone(ranges: Ranges): boolean {
  return [IPV4, IPV6].some((family) => ranges.covers(PUBLIC.intersect(family)));
}

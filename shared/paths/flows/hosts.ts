// The endpoints at one end of a flow, with what a flow must know of them besides.
import type { RulePeer } from "../../model/rule.ts";
import { IPV6, PRIVATE_RANGES, PUBLIC } from "../../packets/address.ts";
import { VIRTUAL_NETWORK } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { type Endpoint, externalEndpoint, splitFamilies } from "../endpoint.ts";
import type { NetworkMap } from "../network-map.ts";

/** A network, or a scope whose networks are not known. */
export interface NetworkSite {
  readonly map: NetworkMap;
  readonly network: string | undefined;
}

export interface Host {
  readonly end: Endpoint;
  /** Where it is or, for addresses outside the estate, from where it is seen. */
  readonly site: NetworkSite;
  /** The group that reports name in its place, so that a finding does not change as hosts come and go. */
  readonly peer?: RulePeer;
  /** A secondary address, or a dual-stack host's IPv6. A required flow uses IPv6 only where the other end has nothing else. */
  readonly isSpare?: boolean;
  /** Its address is not known, only that it is one of the endpoint's. */
  readonly isUnplaced?: boolean;
  /** It stands for a group with no known member, or for a service tag, and so has no path. */
  readonly isPlaceholder?: boolean;
  /** Not even the names of its firewalls are known. They are taken to let everything out, as by default. */
  readonly hasUnknownFirewalls?: boolean;
  /** The groups and tags that it may go by, besides the endpoint's. */
  readonly possiblePeers?: Ranges;
  /** The flow names its public address. */
  readonly isCalledPublicly?: boolean;
}

/** Where a host is taken to be, when its network's ranges are not known. */
const ANY_NETWORK = PRIVATE_RANGES.union(PUBLIC.intersect(IPV6));

/** The participants of a shared VPC see one network from several scopes. */
export function siteKey({ map, network }: NetworkSite): string {
  return network ?? map.scope.id;
}

export function rangesAt({ map, network }: NetworkSite): Ranges {
  return map.network(network)?.ranges ?? Ranges.NONE;
}

export function knowsHosts({ map }: NetworkSite): boolean {
  return map.scope.listed.has("interfaces");
}

/** An endpoint of the estate as a host. */
export function hostAt(end: Endpoint): Host {
  const map = end.map as NetworkMap;
  const site = { map, network: end.interface?.network ?? end.subnet?.network };
  if (!end.interface) {
    const isUnplaced = map.balancer(end.id ?? "")?.interfaces.length === 0;
    return { end, site, isSpare: end.family === "ipv6", isUnplaced };
  }
  const isUnplaced = !end.interface.addresses.some(({ ranges }) => ranges.overlaps(end.addresses));
  return { end, site, isSpare: map.endsOf(end.interface)[0] !== end, isUnplaced };
}

/** A host that is in one group and has these firewalls and no others, once for each address family. */
export function placeholderHosts(site: NetworkSite, peer: RulePeer, firewalls: readonly string[]): Host[] {
  const ranges = rangesAt(site).isEmpty() ? ANY_NETWORK : rangesAt(site);
  const all = splitFamilies(ranges);
  return all.map((addresses, index) => {
    const end: Endpoint = {
      ...externalEndpoint(addresses, peer.text),
      kind: "interface",
      peers: peer.endpoints.union(VIRTUAL_NETWORK),
      firewalls,
      map: site.map,
      key: [peer.id ?? peer.text, firewalls, index].join(" "),
    };
    return { end, site, peer, isSpare: index > 0, isUnplaced: true, isPlaceholder: true };
  });
}

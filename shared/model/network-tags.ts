// The addresses behind Azure's `VirtualNetwork` and `Internet`, which depend on where the NSG stands.
import { ADDRESSES, cidr, PUBLIC } from "../packets/address.ts";
import { INTERNET } from "../packets/named-peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { present } from "../util/collections.ts";
import type { Network, Route, Subnet } from "./network.ts";

/** The address from which Azure probes a balancer's targets. It is in `VirtualNetwork` too. */
export const PROBE_ADDRESS: Ranges = cidr("168.63.129.16");

function isInward({ kind, peering }: Route): boolean {
  return kind !== "internet" && kind !== "blackhole" && peering?.allowsAccess !== false;
}

/** The subnet, and whatever its routes lead to other than the Internet. The rest of its network belongs to it too. */
export function virtualNetworkRanges(
  { ranges, routeTable }: Subnet,
  counts = (_route: Route): boolean => true,
): Ranges {
  const inward = (routeTable?.routes ?? []).filter(isInward);
  return Ranges.union([ranges, ...present(inward.filter(counts).map((route) => route.ranges))]).intersect(ADDRESSES);
}

/** What `VirtualNetwork` may hold besides: anything behind a route that was not read, or private ranges learnt by BGP. */
export function unlistedRanges({ routeTable }: Subnet, network: Network | undefined): Ranges {
  if (!routeTable || !network) return ADDRESSES;
  const hasUnlisted = network.unlisted || routeTable.routes.some(({ ranges }) => !ranges);
  return hasUnlisted ? ADDRESSES.subtract(PUBLIC) : Ranges.NONE;
}

/** A network's own ranges are not `Internet`, even where they are public. */
export function internetRanges(own: Ranges): Ranges {
  return INTERNET.subtract(own);
}

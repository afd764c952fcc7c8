// The addresses behind Azure's `VirtualNetwork` and `Internet`, which depend on where the NSG stands.
import { ADDRESSES } from "../packets/address.ts";
import { INTERNET } from "../packets/named-peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { present } from "../util/collections.ts";
import type { Route, Subnet } from "./network.ts";

/** The subnet, and whatever its routes lead to other than the Internet. The rest of its network belongs to it too. */
export function virtualNetworkRanges(
  { ranges, routeTable }: Subnet,
  counts = (_route: Route): boolean => true,
): Ranges {
  const inward = (routeTable?.routes ?? []).filter(({ kind }) => kind !== "internet" && kind !== "blackhole");
  return Ranges.union([ranges, ...present(inward.filter(counts).map((route) => route.ranges))]).intersect(ADDRESSES);
}

/** A network's own ranges are not `Internet`, even where they are public. */
export function internetRanges(own: Ranges): Ranges {
  return INTERNET.subtract(own);
}

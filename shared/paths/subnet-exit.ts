// The gateways by which a subnet's traffic to the Internet leaves, in its own scope or in a hub's.
import type { AddressBook } from "../analysis/addresses/address-book.ts";
import type { EstateIndex } from "../analysis/estate-index.ts";
import type { ExitFinder, RangedResource } from "../analysis/reference-index.ts";
import type { NatGateway } from "../model/estate.ts";
import { gatewayAddresses } from "../model/gateway.ts";
import { isDefaultRoute } from "../model/network.ts";
import { IPV4, PUBLIC_IPV4 } from "../packets/address.ts";
import { Ranges } from "../packets/ranges.ts";
import { memoiseBy } from "../util/cache.ts";
import { present, unique } from "../util/collections.ts";
import { exitOf } from "./egress-path.ts";
import { type Endpoint, externalEndpoint, subnetEndpoint } from "./endpoint.ts";
import { mapOf } from "./network-map.ts";
import { findRoutedPaths, type RoutedPath } from "./walk.ts";

export interface SubnetExit {
  /** Empty where there is no way out, or hosts send from their own addresses. */
  readonly gateways: readonly NatGateway[];
  /** Hosts send from their own addresses. */
  readonly isDirect: boolean;
  /** Some narrower route leads out in another way, or may, so a given destination might see other addresses. */
  readonly hasOtherExit: boolean;
}

/** A host of the subnet that has no public address. */
function hostIn(estate: EstateIndex, id: string): Endpoint | undefined {
  const all = estate.find("subnet", id);
  const held = all.find(({ item }) => item.routeTable) ?? all[0];
  if (!held) return undefined;
  const { scope, item: subnet } = held;
  return { ...subnetEndpoint(mapOf(scope, estate), subnet, subnet.ranges.intersect(IPV4)), key: id };
}

/** Undefined where the default route cannot be followed to its end. `also` are service tags whose routes count as other exits. */
export function findSubnetExit(
  estate: EstateIndex,
  book: AddressBook,
  subnet: string,
  also: Ranges = Ranges.NONE,
): SubnetExit | undefined {
  const from = hostIn(estate, subnet);
  if (!from) return undefined;
  const isOutward = ({ end }: RoutedPath): boolean => end.kind === "internet" || end.kind === "unknown";
  const ways = findRoutedPaths(from, externalEndpoint(PUBLIC_IPV4.union(also), "the Internet"))
    .filter(isOutward)
    .map((routedPath) => ({ routedPath, ...exitOf(from, routedPath) }));
  const usual = ways.filter(({ routedPath }) => isDefaultRoute({ ranges: routedPath.addresses }));
  if (usual.some(({ addresses, isDirect }) => !isDirect && (!addresses || addresses.isEmpty()))) return undefined;
  const sources = Ranges.union(present(usual.map(({ addresses }) => addresses)));
  // A spoke often routes its firewall's own address straight out, so that replies to DNAT come back.
  const isOurs = ({ addresses }: RoutedPath): boolean => book.isCurrent(addresses) || book.holds(addresses);
  return {
    gateways: book.gateways.filter((each) => each.active && gatewayAddresses(each).overlaps(sources)),
    isDirect: usual.some(({ isDirect }) => isDirect),
    hasOtherExit: ways.some(
      (way) =>
        !usual.includes(way) &&
        (way.routedPath.end.kind === "internet" || way.routedPath.addresses.overlaps(also)) &&
        !isOurs(way.routedPath) &&
        !(way.addresses ? sources.covers(way.addresses) : way.isDirect && sources.isEmpty()),
    ),
  };
}

/** The subnets of a network that hold hosts, or all of them if none does. */
function sendingSubnets(estate: EstateIndex, network: string): string[] {
  const topologies = estate.find("network", network).map(({ scope }) => scope.topology);
  const all = topologies.flatMap(({ subnets }) => [...subnets.values()]).filter((each) => each.network === network);
  const occupied = new Set(topologies.flatMap(({ interfaces }) => interfaces.map(({ subnet }) => subnet)));
  const ids = unique(all.map(({ id }) => id));
  return ids.some((id) => occupied.has(id)) ? ids.filter((id) => occupied.has(id)) : ids;
}

export function createExitFinder(estate: EstateIndex, book: AddressBook): ExitFinder {
  const find = ({ kind, id }: RangedResource): NatGateway[] | undefined => {
    const subnets = kind === "subnet" ? [id] : sendingSubnets(estate, id);
    const exits = subnets.map((subnet) => findSubnetExit(estate, book, subnet));
    return exits.includes(undefined) ? undefined : unique(present(exits).flatMap(({ gateways }) => gateways));
  };
  return memoiseBy(find, ({ id }) => id);
}

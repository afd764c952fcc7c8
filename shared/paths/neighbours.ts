// The addresses from which a network is reached without the Internet.
import type { Route, RouteTable } from "../model/network.ts";
import { ADDRESSES, countIpv4, countIpv6, PUBLIC } from "../packets/address.ts";
import { Ranges } from "../packets/ranges.ts";
import { memoise, perObject } from "../util/cache.ts";
import { groupBy, present, unique } from "../util/collections.ts";
import type { NetworkMap } from "./map.ts";
import { describeRoute } from "./routes.ts";
import type { SettingsOf } from "./side-doors.ts";

export interface Neighbours {
  /** The network's own ranges, and those that are known to be routed in. */
  readonly ranges: Ranges;
  /** Why there may be more. */
  readonly gap?: string;
}

export function leadsInward({ kind }: Route): boolean {
  return kind === "peering" || kind === "transit" || kind === "vpn" || kind === "appliance";
}

/** A route for a large part of the Internet is a default route, which says nothing of who is behind it. */
export function isDefault({ ranges }: Route): boolean {
  const outside = ranges?.intersect(PUBLIC) ?? Ranges.NONE;
  return countIpv4(outside) > 2 ** 24 || countIpv6(outside) > 2 ** 112;
}

const rangesIn = perObject((map: NetworkMap) => {
  const subnets = groupBy(map.scope.topology.subnets.values(), ({ network }) => network);
  return memoise((network: string) => {
    const tables = unique(present((subnets.get(network) ?? []).map(({ routeTable }) => routeTable)));
    const listed = tables
      .flatMap(({ routes }) => routes)
      .filter((route) => (route.kind === "local" || leadsInward(route)) && !isDefault(route));
    return Ranges.union(present([map.network(network), ...listed].map((each) => each?.ranges))).intersect(ADDRESSES);
  });
});

const gapIn = perObject(({ name, routes }: RouteTable): string | undefined => {
  const route = routes.filter(leadsInward).find((each) => !each.ranges || isDefault(each));
  if (!route) return undefined;
  return route.ranges ? `in ${name}, ${describeRoute(route)}` : `the ranges of ${route.destination} were not read`;
});

export function neighboursOf(
  map: NetworkMap,
  subnets: readonly (string | undefined)[],
  settingsOf: SettingsOf,
): Neighbours {
  const each = unique(subnets).map((id): Neighbours => {
    const subnet = map.subnet(id);
    const network = map.network(subnet?.network);
    if (!subnet || !network) return { ranges: Ranges.NONE, gap: "its network was not read" };
    const ranges = rangesIn(map)(network.id);
    const declared = present(settingsOf(network.id).map(({ routedIn }) => routedIn));
    if (declared.length > 0) return { ranges: Ranges.union([ranges, ...declared]) };
    const table = subnet.routeTable;
    return { ranges, gap: network.unlisted ?? (table ? gapIn(table) : `the routes of ${subnet.name} were not read`) };
  });
  return { ranges: Ranges.union(each.map(({ ranges }) => ranges)), gap: each.find(({ gap }) => gap)?.gap };
}

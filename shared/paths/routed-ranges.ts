// The addresses from which a network is reached without the Internet.
import type { Route, RouteTable } from "../model/network.ts";
import { ADDRESSES, countIpv4, countIpv6, PUBLIC } from "../packets/address.ts";
import { Ranges } from "../packets/ranges.ts";
import { memoise, memoiseWeak } from "../util/cache.ts";
import { groupBy, present, unique } from "../util/collections.ts";
import type { NetworkMap } from "./network-map.ts";
import { describeRoute } from "./routes.ts";
import type { SettingsOf } from "./unmodelled-ingress.ts";

export interface RoutedRanges {
  /** The network's own ranges, and those that are known to be routed in. */
  readonly ranges: Ranges;
  /** Why there may be more ranges. */
  readonly gap?: string;
}

export function isInterconnect({ kind }: Route): boolean {
  return kind === "peering" || kind === "transit" || kind === "vpn" || kind === "appliance";
}

/** A route for a large part of the Internet is a default route, which says nothing of who is behind it. */
export function isDefaultRoute({ ranges }: Route): boolean {
  const outside = ranges?.intersect(PUBLIC) ?? Ranges.NONE;
  return countIpv4(outside) > 2 ** 24 || countIpv6(outside) > 2 ** 112;
}

const knownRanges = memoiseWeak((map: NetworkMap) => {
  const subnets = groupBy(map.scope.topology.subnets.values(), ({ network }) => network);
  return memoise((network: string) => {
    const tables = unique(present((subnets.get(network) ?? []).map(({ routeTable }) => routeTable)));
    const listed = tables
      .flatMap(({ routes }) => routes)
      .filter((route) => (route.kind === "local" || isInterconnect(route)) && !isDefaultRoute(route));
    return Ranges.union(present([map.network(network), ...listed].map((each) => each?.ranges))).intersect(ADDRESSES);
  });
});

const routeTableGap = memoiseWeak(({ name, routes }: RouteTable): string | undefined => {
  const route = routes.filter(isInterconnect).find((each) => !each.ranges || isDefaultRoute(each));
  if (!route) return undefined;
  return route.ranges ? `in ${name}, ${describeRoute(route)}` : `the ranges of ${route.destination} were not read`;
});

export function findRoutedRanges(
  map: NetworkMap,
  subnets: readonly (string | undefined)[],
  settingsOf: SettingsOf,
): RoutedRanges {
  const each = unique(subnets).map((id): RoutedRanges => {
    const subnet = map.subnet(id);
    const network = map.network(subnet?.network);
    if (!subnet || !network) return { ranges: Ranges.NONE, gap: "its network was not read" };
    const ranges = knownRanges(map)(network.id);
    const declared = present(settingsOf(network.id).map(({ routedIn }) => routedIn));
    if (declared.length > 0) return { ranges: Ranges.union([ranges, ...declared]) };
    const table = subnet.routeTable;
    const gap = network.unlisted ?? (table ? routeTableGap(table) : `the routes of ${subnet.name} were not read`);
    return { ranges, gap };
  });
  return { ranges: Ranges.union(each.map(({ ranges }) => ranges)), gap: each.find(({ gap }) => gap)?.gap };
}

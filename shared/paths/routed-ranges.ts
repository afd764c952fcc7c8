// The addresses from which a network is reached without the Internet.

import type { TransitTable } from "../model/aws-hubs.ts";
import { isDefaultRoute, type Route, type RouteTable, type Subnet } from "../model/network.ts";
import { ADDRESSES, cidr, PRIVATE_RANGES, PUBLIC, toCidrs } from "../packets/address.ts";
import { Ranges } from "../packets/ranges.ts";
import { memoise, memoiseWeak } from "../util/cache.ts";
import { groupBy, present, unique } from "../util/collections.ts";
import { externalEndpoint, subnetEndpoint } from "./endpoint.ts";
import type { Step } from "./hops/next-hop.ts";
import type { NetworkMap } from "./network-map.ts";
import { describeRoute, splitByRoute } from "./routes.ts";
import type { SettingsOf } from "./unmodelled-ingress.ts";
import { findRoutedPaths, type RoutedPath } from "./walk.ts";

export interface RoutedRanges {
  /** The network's own ranges, and those that are known to be routed in. */
  readonly ranges: Ranges;
  /** Why there may be more ranges. */
  readonly gap?: string;
}

export function isInterconnect({ kind }: Route): boolean {
  return kind === "peering" || kind === "transit" || kind === "vpn" || kind === "appliance";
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

/** Advice must fit in a group, so the many ranges behind a large hub are given as the private blocks that hold them. */
const MAX_BLOCKS = 16;
const PRIVATE_BLOCKS = toCidrs(PRIVATE_RANGES).map(cidr);

function summarised(routes: readonly Pick<Route, "ranges">[]): Ranges {
  const ranges = Ranges.union(present(routes.filter((route) => !isDefaultRoute(route)).map((route) => route.ranges)));
  if (toCidrs(ranges).length <= MAX_BLOCKS) return ranges.intersect(ADDRESSES);
  return Ranges.union([ranges, ...PRIVATE_BLOCKS.filter((block) => block.overlaps(ranges))]).intersect(ADDRESSES);
}

const behindTransitTable = memoiseWeak(({ routes }: TransitTable) =>
  summarised(routes.filter(({ attachments }) => attachments.length > 0)),
);
const behindRouteTable = memoiseWeak(({ routes }: RouteTable) =>
  summarised(routes.filter((route) => route.kind === "local" || isInterconnect(route))),
);

function rangesAlong({ onward, tables = [] }: Step): Ranges[] {
  const next = onward.kind === "subnet" ? onward.subnet.routeTable : undefined;
  return [...tables.map(behindTransitTable), ...(next ? [behindRouteTable(next)] : [])];
}

function isOpenEnded({ end, addresses, last }: RoutedPath): boolean {
  if (end.kind === "internet") return Boolean(last?.map.network(last.subnet.network)?.unlisted);
  return (end.kind === "unknown" || end.kind === "network") && isDefaultRoute({ ranges: addresses });
}

/**
 * A sender needs a route back. So the senders behind a default route are the narrower routes of each table that a
 * reply meets along it. Those need not be followed, which spares a spoke from looking at every other spoke.
 */
function behindDefaultRoute(map: NetworkMap, subnet: Subnet, addresses: Ranges): Ranges | undefined {
  const routedPaths = findRoutedPaths(subnetEndpoint(map, subnet), externalEndpoint(addresses.intersect(PUBLIC)), true);
  if (routedPaths.some(isOpenEnded)) return undefined;
  return Ranges.union(routedPaths.flatMap(({ steps }) => steps.flatMap(rangesAlong)));
}

const beyondListed = memoiseWeak((map: NetworkMap) =>
  memoise((subnet: Subnet): RoutedRanges => {
    const table = subnet.routeTable;
    if (!table) return { ranges: Ranges.NONE, gap: `the routes of ${subnet.name} were not read` };
    const unread = table.routes.find((route) => isInterconnect(route) && !route.ranges);
    if (unread) return { ranges: Ranges.NONE, gap: `the ranges of ${unread.destination} were not read` };
    return joined(
      splitByRoute(table, ADDRESSES).map(({ route, addresses }) => {
        if (!route || !isInterconnect(route) || !isDefaultRoute(route)) return { ranges: Ranges.NONE };
        const ranges = behindDefaultRoute(map, subnet, addresses);
        return ranges ? { ranges } : { ranges: Ranges.NONE, gap: `in ${table.name}, ${describeRoute(route)}` };
      }),
    );
  }),
);

function joined(parts: readonly RoutedRanges[]): RoutedRanges {
  return { ranges: Ranges.union(parts.map(({ ranges }) => ranges)), gap: parts.find(({ gap }) => gap)?.gap };
}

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
    const all = joined([{ ranges, gap: network.unlisted }, beyondListed(map)(subnet)]);
    return declared.length > 0 ? { ranges: Ranges.union([all.ranges, ...declared]) } : all;
  });
  return joined(each);
}

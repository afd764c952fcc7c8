// Route tables as hop filters.
import type { Route, RouteKind, RouteTable } from "../model/network.ts";
import type { Hop } from "../model/report.ts";
import { IPV4 } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { before, edgesUpTo, type Point, Ranges } from "../packets/ranges.ts";
import { memoiseWeak } from "../util/cache.ts";
import { groupBy, unique } from "../util/collections.ts";
import { type Endpoint, FAMILY_SOURCES } from "./endpoint.ts";
import { fixedHop, type HopFilter, outcomeAt, unknownHop } from "./hop-filter.ts";

/** A route of a subnet or of a transit gateway. */
export type AnyRoute = Pick<Route, "ranges"> & Partial<Pick<Route, "kind">>;

export interface AnyTable<R extends AnyRoute> {
  readonly routes: readonly R[];
}

const ROUTE_VERBS: Readonly<Record<RouteKind, string>> = {
  local: "stays in the network",
  internet: "goes to",
  nat: "goes to NAT gateway",
  "egress-only": "goes to egress-only gateway",
  peering: "goes to peering",
  transit: "goes to transit gateway",
  vpn: "goes to gateway",
  appliance: "goes to appliance",
  endpoint: "goes to endpoint",
  blackhole: "is a blackhole",
};

/** A service tag has no addresses here, so it follows the default route unless it has a route of its own. */
function routeCoverage({ kind, ranges = Ranges.NONE }: AnyRoute): Ranges {
  // S3 and DynamoDB start no connections, and cutting their ranges out of every answer would only obscure it.
  if (kind === "endpoint") return Ranges.NONE;
  return ranges.covers(IPV4) ? ranges.union(FAMILY_SOURCES.ipv4) : ranges;
}

const routeMatches = memoiseWeak(({ routes }: RouteTable) =>
  PacketSet.firstMatch([...routes.map((route) => PacketSet.of({ source: routeCoverage(route) })), PacketSet.ALL]),
);

/** The addresses at which the winning route changes, and the index of the winner before each and after the last. */
const routeIndex = memoiseWeak(({ routes }: AnyTable<AnyRoute>) => {
  const coverage = routes.map(routeCoverage);
  const cuts = unique(coverage.flatMap(({ edges }) => edges)).sort((a, b) => (before(a, b) ? -1 : 1));
  const winners = Array.from({ length: cuts.length + 1 }, () => -1);
  for (const [index, ranges] of [...coverage.entries()].reverse())
    for (const { start, end } of ranges.spans()) winners.fill(index, edgesUpTo(cuts, start), edgesUpTo(cuts, end));
  return { cuts, winners };
});

export function findRoute<R extends AnyRoute>(table: AnyTable<R> | undefined, address: Point): R | undefined {
  if (!table) return undefined;
  const { cuts, winners } = routeIndex(table);
  return table.routes[winners[edgesUpTo(cuts, address)] ?? -1];
}

/** Divides addresses by the route that they take. */
export function splitByRoute<R extends AnyRoute>(
  table: AnyTable<R>,
  addresses: Ranges,
): { route: R | undefined; addresses: Ranges }[] {
  const { cuts } = routeIndex(table);
  const pieces = addresses.spans().flatMap(({ start, end }) => {
    const starts = [start, ...cuts.slice(edgesUpTo(cuts, start), edgesUpTo(cuts, end)).filter((cut) => cut !== end)];
    return starts.map((from, index) => ({
      route: findRoute(table, from),
      span: Ranges.span(from, starts[index + 1] ?? end),
    }));
  });
  return [...groupBy(pieces, ({ route }) => route)].map(([route, own]) => ({
    route,
    addresses: Ranges.union(own.map(({ span }) => span)),
  }));
}

export function describeRoute({ destination, kind, target, inspected }: Route): string {
  const omitsTarget = kind === "local" || kind === "blackhole";
  return `the route for ${destination} ${ROUTE_VERBS[kind]}${omitsTarget ? "" : ` ${target}`}${inspected ? " through Network Firewall" : ""}`;
}

/** The route from an endpoint's subnet back to the Internet. `byAppliance` is the outcome if it leads to one. */
export function replyRouteFilter(end: Endpoint, byAppliance: Hop["outcome"]): HopFilter {
  const table = end.subnet?.routeTable;
  if (!table) return fixedHop(unknownHop("route-table", `of ${end.subnet?.name ?? "its subnet"}`));
  const outcomeOf = (route: Route | undefined): Hop["outcome"] => {
    if (route?.kind !== "internet") return route?.kind === "appliance" ? byAppliance : "blocks";
    if (!route.inspected || end.subnet?.inspection === "none") return "passes";
    return end.subnet?.inspection === "outbound-only" ? "blocks" : "unknown";
  };
  const routed = (wanted: (outcome: Hop["outcome"]) => boolean): PacketSet =>
    routeMatches(table).decidedBy((index) => wanted(outcomeOf(table.routes[index])));
  const unlisted = table.routes.find((route) => !route.ranges && outcomeOf(route) !== "blocks");
  const bounds = {
    certain: routed((outcome) => outcome === "passes"),
    possible: unlisted ? PacketSet.ALL : routed((outcome) => outcome !== "blocks"),
  };
  return {
    ...bounds,
    describe(packet) {
      const outcome = outcomeAt(bounds, packet);
      const route = findRoute(table, packet.source);
      const text = route ? describeRoute(route) : "there is no route";
      const reason =
        unlisted && outcomeOf(route) === "blocks"
          ? `the ranges of ${unlisted.destination} were not read`
          : `${text}, which is not followed`;
      const detail = `for the reply, ${outcome === "unknown" ? reason : text}`;
      return { kind: "route-table", id: table.id || undefined, name: table.name, outcome, detail };
    },
  };
}

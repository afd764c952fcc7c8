// Route tables as hop filters.
import type { Route, RouteKind, RouteTable } from "../model/network.ts";
import type { Hop } from "../model/report.ts";
import { IPV4 } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { type Point, Ranges } from "../packets/ranges.ts";
import { memoiseWeak } from "../util/cache.ts";
import { type Endpoint, FAMILY_SOURCES } from "./endpoint.ts";
import { fixedHop, type HopFilter, outcomeAt, unknownHop } from "./hop-filter.ts";

export type RouteOutcomes = Partial<Readonly<Record<RouteKind | "none", Hop["outcome"]>>>;

const NEXT_HOPS: Readonly<Record<RouteKind, string>> = {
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
function routeCoverage({ kind, ranges = Ranges.NONE }: Route): Ranges {
  // S3 and DynamoDB start no connections, and cutting their ranges out of every answer would only obscure it.
  if (kind === "endpoint") return Ranges.NONE;
  return ranges.covers(IPV4) ? ranges.union(FAMILY_SOURCES.ipv4) : ranges;
}

const routeMatches = memoiseWeak(({ routes }: RouteTable) =>
  PacketSet.firstMatch([...routes.map((route) => PacketSet.of({ source: routeCoverage(route) })), PacketSet.ALL]),
);

export function findRoute(table: RouteTable | undefined, address: Point): Route | undefined {
  return table?.routes.find((route) => routeCoverage(route).has(address));
}

export function describeRoute({ destination, kind, target }: Route): string {
  const omitsTarget = kind === "local" || kind === "blackhole";
  return `the route for ${destination} ${NEXT_HOPS[kind]}${omitsTarget ? "" : ` ${target}`}`;
}

/** The route from an endpoint's subnet to the packet's destination, or back to its source. Unlisted kinds block. */
export function routeFilter(end: Endpoint, towards: "source" | "destination", outcomes: RouteOutcomes): HopFilter {
  const table = end.subnet?.routeTable;
  if (!table) return fixedHop(unknownHop("route-table", `of ${end.subnet?.name ?? "its subnet"}`));
  const outcomeOf = (route: Route | undefined): Hop["outcome"] => outcomes[route?.kind ?? "none"] ?? "blocks";
  const routed = (wanted: (outcome: Hop["outcome"]) => boolean): PacketSet => {
    const packets = routeMatches(table).decidedBy((index) => wanted(outcomeOf(table.routes[index])));
    return towards === "source" ? packets : PacketSet.of({ destination: packets.values("source") });
  };
  const unlisted = table.routes.find((route) => !route.ranges && outcomeOf(route) !== "blocks");
  const bounds = {
    certain: routed((outcome) => outcome === "passes"),
    possible: unlisted ? PacketSet.ALL : routed((outcome) => outcome !== "blocks"),
  };
  return {
    ...bounds,
    describe(packet) {
      const outcome = outcomeAt(bounds, packet);
      const route = findRoute(table, packet[towards]);
      const text = route ? describeRoute(route) : "there is no route";
      const reason =
        unlisted && outcomeOf(route) === "blocks"
          ? `the ranges of ${unlisted.destination} were not read`
          : `${text}, which is not followed`;
      const detail = `${towards === "source" ? "for the reply, " : ""}${outcome === "unknown" ? reason : text}`;
      return { kind: "route-table", id: table.id || undefined, name: table.name, outcome, detail };
    },
  };
}

export const UNFOLLOWED: RouteOutcomes = { transit: "unknown", vpn: "unknown", appliance: "unknown" };

/** The routes between two endpoints by their private addresses. */
export function privateRouteFilters(from: Endpoint, to: Endpoint): { there: HopFilter[]; back: HopFilter[] } {
  if (from.subnet?.network !== to.subnet?.network) {
    const outcomes: RouteOutcomes = { ...UNFOLLOWED, peering: "passes" };
    return { there: [routeFilter(from, "destination", outcomes)], back: [routeFilter(to, "source", outcomes)] };
  }
  // A network always routes to itself, unless a narrower route diverts or drops the traffic.
  const diverted = (near: Endpoint, far: Endpoint): boolean => {
    const route = findRoute(near.subnet?.routeTable, far.addresses.edges[0] ?? 0);
    return route !== undefined && /^(appliance|blackhole)$/.test(route.kind) && !route.destination.endsWith("/0");
  };
  return {
    there: diverted(from, to) ? [routeFilter(from, "destination", UNFOLLOWED)] : [],
    back: diverted(to, from) ? [routeFilter(to, "source", UNFOLLOWED)] : [],
  };
}

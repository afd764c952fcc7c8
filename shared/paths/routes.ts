// Route tables as gates.
import type { Route, RouteKind, RouteTable } from "../model/network.ts";
import type { Hop } from "../model/report.ts";
import { IPV4 } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { type Point, Ranges } from "../packets/ranges.ts";
import { perObject } from "../util/cache.ts";
import { type End, SENDERS } from "./end.ts";
import { fact, type Gate, outcomeAt } from "./gate.ts";

export type Outcomes = Partial<Readonly<Record<RouteKind | "none", Hop["outcome"]>>>;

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
function reachOf({ kind, ranges = Ranges.NONE }: Route): Ranges {
  // S3 and DynamoDB start no connections, and cutting their ranges out of every answer would only obscure it.
  if (kind === "endpoint") return Ranges.NONE;
  return ranges.covers(IPV4) ? ranges.union(SENDERS.ipv4) : ranges;
}

const decisionsOf = perObject(({ routes }: RouteTable) =>
  PacketSet.firstMatch([...routes.map((route) => PacketSet.of({ source: reachOf(route) })), PacketSet.ALL]),
);

export function routeTo(table: RouteTable | undefined, address: Point): Route | undefined {
  return table?.routes.find((route) => reachOf(route).has(address));
}

export function describeRoute({ destination, kind, target }: Route): string {
  const silent = kind === "local" || kind === "blackhole";
  return `the route for ${destination} ${NEXT_HOPS[kind]}${silent ? "" : ` ${target}`}`;
}

/** The route from an end's subnet to the packet's destination, or back to its source. Kinds left out block. */
export function routeGate({ subnet }: End, towards: "source" | "destination", outcomes: Outcomes): Gate {
  const table = subnet?.routeTable;
  if (!table) {
    return fact({
      kind: "route-table",
      name: `of ${subnet?.name ?? "its subnet"}`,
      outcome: "unknown",
      detail: "it was not read",
    });
  }
  const outcomeOf = (route: Route | undefined): Hop["outcome"] => outcomes[route?.kind ?? "none"] ?? "blocks";
  const routed = (wanted: (outcome: Hop["outcome"]) => boolean): PacketSet => {
    const packets = decisionsOf(table).decidedBy((index) => wanted(outcomeOf(table.routes[index])));
    return towards === "source" ? packets : PacketSet.of({ destination: packets.values("source") });
  };
  const unlisted = table.routes.find((route) => !route.ranges && outcomeOf(route) !== "blocks");
  const bounds = {
    certain: routed((outcome) => outcome === "passes"),
    possible: unlisted ? PacketSet.ALL : routed((outcome) => outcome !== "blocks"),
  };
  return {
    ...bounds,
    hop(packet) {
      const outcome = outcomeAt(bounds, packet);
      const route = routeTo(table, packet[towards]);
      const said = route ? describeRoute(route) : "there is no route";
      const doubt =
        unlisted && outcomeOf(route) === "blocks"
          ? `the ranges of ${unlisted.destination} were not read`
          : `${said}, which is not followed`;
      const detail = `${towards === "source" ? "for the reply, " : ""}${outcome === "unknown" ? doubt : said}`;
      return { kind: "route-table", id: table.id || undefined, name: table.name, outcome, detail };
    },
  };
}

export const BEYOND: Outcomes = { transit: "unknown", vpn: "unknown", appliance: "unknown" };

/** The routes between two ends by their private addresses. */
export function privateRoutes(from: End, to: End): { there: Gate[]; back: Gate[] } {
  if (from.subnet?.network !== to.subnet?.network) {
    const outcomes: Outcomes = { ...BEYOND, peering: "passes" };
    return { there: [routeGate(from, "destination", outcomes)], back: [routeGate(to, "source", outcomes)] };
  }
  // A network always routes to itself, unless a narrower route diverts or drops the traffic.
  const diverted = (near: End, far: End): boolean => {
    const route = routeTo(near.subnet?.routeTable, far.addresses.edges[0] ?? 0);
    return route !== undefined && /^(appliance|blackhole)$/.test(route.kind) && !route.destination.endsWith("/0");
  };
  return {
    there: diverted(from, to) ? [routeGate(from, "destination", BEYOND)] : [],
    back: diverted(to, from) ? [routeGate(to, "source", BEYOND)] : [],
  };
}

// Follows packets from route table to route table, in one direction, through any scopes.
import type { Route, RouteKind } from "../model/network.ts";
import type { Ranges } from "../packets/ranges.ts";
import { unique } from "../util/collections.ts";
import { type Endpoint, externalEndpoint } from "./endpoint.ts";
import type { HopDevice } from "./hop-filter.ts";
import { NEXT_HOPS } from "./hops/all.ts";
import {
  after,
  droppedAt,
  type Leg,
  legHop,
  type Onward,
  type Position,
  type Step,
  unknownAt,
} from "./hops/next-hop.ts";
import { followRoutes } from "./hops/route-split.ts";
import { mapOf, type NetworkMap } from "./network-map.ts";
import { describeRoute } from "./routes.ts";

/** One way that packets go, to its end. */
export interface RoutedPath {
  /** The destinations that go this way. Routed paths that share one are alternatives. */
  readonly addresses: Ranges;
  readonly steps: readonly Step[];
  /** The kinds of the routes that it takes. */
  readonly routes: readonly RouteKind[];
  readonly end: Exclude<Onward, { kind: "subnet" }>;
  /** The last subnet that routes it. */
  readonly last?: Position;
}

type Packets = Omit<Leg, "route">;

/** A network routes to itself, unless a narrower route diverts or drops the traffic. */
function staysLocal({ at, to }: Packets, route: Route | undefined): boolean {
  if (at.subnet.network !== to.subnet?.network) return false;
  if (at.map.hasAcls && at.subnet.id === to.subnet.id) return true;
  return !route || !["appliance", "blackhole", "nat"].includes(route.kind) || route.destination.endsWith("/0");
}

function unfollowed({ at, route }: Leg): string {
  const firewall = at.map.scope.topology.awsHubs?.firewallEndpoints.get(route.target);
  return `${describeRoute(route)}${firewall ? ` of Network Firewall ${firewall}` : ""}, which is not followed`;
}

function takeRoute(packets: Packets, route: Route | undefined, table: HopDevice): Step[] {
  if (!route) return [droppedAt(packets, table, "there is no route")];
  if (route.kind === "blackhole") return [droppedAt(packets, table, describeRoute(route))];
  const leg = { ...packets, route };
  const { cloud } = packets.at.map;
  for (const hop of cloud ? NEXT_HOPS[route.kind][cloud] : []) {
    const steps = hop(leg);
    const taken = [legHop(leg, table, "passes", describeRoute(route))];
    if (steps) return steps.map((step) => ({ ...after(taken, step), route: route.kind }));
  }
  return [{ ...unknownAt(leg, table, unfollowed(leg)), route: route.kind }];
}

function stepsFrom(packets: Packets): Step[] {
  const { subnet } = packets.at;
  const table = subnet.routeTable;
  const local: Step = { filters: [], onward: { kind: "network", network: subnet.network } };
  if (!table) {
    if (staysLocal(packets, undefined)) return [local];
    return [unknownAt(packets, { kind: "route-table", name: `of ${subnet.name}` }, "it was not read")];
  }
  const hop = { kind: "route-table", id: table.id || undefined, name: table.name };
  const unread = table.routes.filter(({ ranges, kind }) => !ranges && kind !== "endpoint");
  const leadsAway = ({ kind }: Route): boolean => kind === "peering" || kind === "transit";
  return followRoutes(packets, table, hop, leadsAway, (route, addresses) => {
    if (staysLocal(packets, route)) return [local];
    const unreadRoute = route?.kind === "local" ? undefined : unread.find(({ target }) => target !== route?.target);
    return unreadRoute
      ? [unknownAt(packets, hop, `the ranges of ${unreadRoute.destination} were not read`)]
      : takeRoute({ ...packets, addresses }, route, hop);
  });
}

/** Networks reuse addresses, so a packet that arrives in another network than its receiver's is lost. */
function arrival({ to, reply, at }: Packets, step: Step): Step {
  const { onward } = step;
  if (onward.kind !== "network" || !to.subnet || to.subnet.network === onward.network) return step;
  const hop = { kind: "network", id: onward.network, name: at.map.network(onward.network)?.name ?? onward.network };
  return {
    ...step,
    ...after(step.filters, droppedAt({ reply }, hop, `${to.name} is not in it, and it passes nothing on`)),
  };
}

function routedPathsFrom(packets: Packets, visited: readonly string[]): RoutedPath[] {
  const { at, from } = packets;
  const visit = `${at.subnet.id} ${from.key}`;
  const steps: Step[] = visited.includes(visit)
    ? [droppedAt(packets, { kind: "subnet", id: at.subnet.id, name: at.subnet.name }, "the routes form a loop")]
    : stepsFrom(packets).map((step) => arrival(packets, step));
  return steps.flatMap((step): RoutedPath[] => {
    const { onward, addresses = packets.addresses, source = from } = step;
    const routes = step.route ? [step.route] : [];
    if (addresses.isEmpty()) return [];
    if (onward.kind !== "subnet") return [{ addresses, steps: [step], routes, end: onward, last: at }];
    return routedPathsFrom({ ...packets, at: onward, from: source, addresses }, [...visited, visit]).map((rest) => ({
      ...rest,
      steps: [step, ...rest.steps],
      routes: [...routes, ...rest.routes],
    }));
  });
}

/** Every way that packets go from one endpoint to another. With `reply`, `from` is the one who answers. */
export function findRoutedPaths(from: Endpoint, to: Endpoint, reply = false): RoutedPath[] {
  const { map, subnet } = from;
  const { addresses } = to;
  if (map && subnet && (to.subnet || !to.map))
    return routedPathsFrom({ at: { map, subnet }, from, to, addresses, reply }, []);
  const unplaced = subnet ? to : from;
  const step = unknownAt({ reply }, { kind: "route-table", name: `of ${unplaced.name}` }, "its subnet is not known");
  return [{ addresses, steps: [step], routes: [], end: { kind: "unknown", keepsSource: true } }];
}

/** The interfaces that hold an address in a network, in whichever scope sees them best. */
export function endsIn(near: NetworkMap, network: string, address: Ranges): Endpoint[] {
  const maps = unique([near, ...near.estate.find("network", network).map(({ scope }) => mapOf(scope, near.estate))]);
  const held = maps.map((map) => map.endsAt(address).filter(({ subnet }) => subnet?.network === network));
  // The owner of a shared VPC sees its participants' interfaces, but may not see their groups.
  const isWhole = ({ map, firewalls }: Endpoint): boolean => firewalls.every((id) => map?.firewall(id));
  return held.find((ends) => ends.length > 0 && ends.every(isWhole)) ?? held.find((ends) => ends.length > 0) ?? [];
}

/** The endpoints that the routes from an endpoint lead to for an address. Empty where they cannot be followed. */
export function findEndsAt(from: Endpoint, address: Ranges): Endpoint[] {
  return unique(
    findRoutedPaths(from, externalEndpoint(address)).flatMap(({ end, last }) =>
      end.kind === "network" && last ? endsIn(last.map, end.network, address) : [],
    ),
  );
}

// A private endpoint has a route of its own in its network and that network's peers, which beats a wider user-defined one.
import { prefixLength } from "../../model/network.ts";
import { type Leg, legHop, type Step } from "./next-hop.ts";
import { crossPeering } from "./vnet-peering.ts";

export function privateEndpointHop(leg: Leg): Step[] | undefined {
  const { at, route, from, to, reply } = leg;
  const endpoint = reply ? from : to;
  if (!endpoint.interface?.privateEndpoint || endpoint.subnet?.routesPrivateEndpoints !== false) return undefined;
  if (!to.subnet || prefixLength(route.destination) === 32) return undefined;
  const { network } = to.subnet;
  const peering = at.map.network(at.subnet.network)?.peerings?.get(network);
  if (network !== at.subnet.network && !peering?.connected) return undefined;
  const detail = "the route is not taken, as network policies for private endpoints are off";
  const direct = legHop(leg, endpoint, "passes", detail);
  const step: Step = peering ? crossPeering(leg, peering) : { filters: [], onward: { kind: "network", network } };
  return [{ ...step, filters: [direct, ...step.filters] }];
}

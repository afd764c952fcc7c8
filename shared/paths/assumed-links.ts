// What an answer of "cannot be reached from the Internet" takes for granted about links that could not be followed.
import type { Subnet } from "../model/network.ts";
import { present } from "../util/collections.ts";
import { capitalise, listOf } from "../util/words.ts";
import type { NetworkMap } from "./network-map.ts";
import { describeRoute } from "./routes.ts";
import { findAssumedRoute } from "./unread-hubs.ts";

export function describeLink(map: NetworkMap, subnet: Subnet): string | undefined {
  const route = findAssumedRoute(map, subnet);
  if (route) return describeRoute(route);
  return subnet.routeTable ? map.network(subnet.network)?.unlisted : `the routes of ${subnet.name} were not read`;
}

export function assumeNoIngressBy(ways: readonly (string | undefined)[]): string | undefined {
  if (present(ways).length === 0) return undefined;
  return `${capitalise(listOf(present(ways)))}. This assumes that no Internet traffic comes in that way; if some does, set \`ingress\` for the network under \`networks\` in the baseline.`;
}

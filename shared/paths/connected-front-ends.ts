// The networks whose front ends can send into a subnet, in its own scope or another.
import { linksOf, subscriptionOf } from "../model/front-ends.ts";
import type { Subnet } from "../model/network.ts";
import { memoise, memoiseWeak } from "../util/cache.ts";
import { groupBy, present, unique, uniqueBy } from "../util/collections.ts";
import { mapOf, type NetworkMap } from "./network-map.ts";

export interface FrontEndNetwork {
  readonly map: NetworkMap;
  readonly network: string;
}

/** Where a subnet's routes were not read, it may have any link that its network is known to have. */
const networkLinks = memoiseWeak((map: NetworkMap) => {
  const subnets = groupBy(map.scope.topology.subnets.values(), ({ network }) => network);
  return memoise((network: string): string[] => {
    const tables = unique(present((subnets.get(network) ?? []).map(({ routeTable }) => routeTable)));
    const peerings = [...(map.network(network)?.peerings?.values() ?? [])].filter(({ connected }) => connected);
    return unique([...tables.flatMap(linksOf), ...peerings.map(({ remoteNetwork }) => remoteNetwork)]);
  });
});

/** The subnet's own network, and those that it is peered with or shares a transit gateway with, if they have one. */
export function findFrontEndNetworks(map: NetworkMap, { network, routeTable }: Subnet): FrontEndNetwork[] {
  const links = routeTable ? linksOf(routeTable) : networkLinks(map)(network);
  const subscriptions = unique(present([network, ...links].map(subscriptionOf)));
  const held = [network, ...links, ...subscriptions].flatMap((key) => map.estate.find("frontEndNetwork", key));
  const distinct = uniqueBy(held, ({ scope, item }) => `${scope.id} ${item}`);
  return distinct.map(({ scope, item }) => ({ map: mapOf(scope, map.estate), network: item }));
}

// Finds the endpoints that a balancer's targets stand for, in whichever network and scope they are.
import {
  allListeners,
  BALANCER_TRAITS,
  type Balancer,
  type Family,
  type Target,
  type TargetGroup,
} from "../model/balancer.ts";
import { blockKey, subscriptionOf } from "../model/front-ends.ts";
import { PUBLIC, tryCidr } from "../packets/address.ts";
import type { Ranges } from "../packets/ranges.ts";
import { memoise, memoiseWeak } from "../util/cache.ts";
import { groupAlike, groupBy, present, unique, uniqueBy } from "../util/collections.ts";
import { type Endpoint, externalEndpoint, familyOf } from "./endpoint.ts";
import { mapOf, type NetworkMap } from "./network-map.ts";
import { isInterconnect } from "./routed-ranges.ts";
import { endsIn, findRoutedPaths } from "./walk.ts";

/** The targets of a group that every rule and route treats alike. */
export interface TargetClass {
  readonly target: Target;
  readonly end: Endpoint;
  readonly ends: readonly Endpoint[];
}

/** The private frontends of Azure's balancers. No NSG stands before that of a Load Balancer, which is only an address. */
const privateFrontends = memoiseWeak((map: NetworkMap) => {
  const ends = map.scope.topology.balancers.flatMap((balancer) => {
    const frontends = allListeners(balancer).map(({ frontend }) => frontend);
    return uniqueBy(present(frontends), ({ address }) => address?.edges[0]).flatMap((frontend): Endpoint[] => {
      const subnet = map.subnet(frontend.subnet);
      if (!subnet || !frontend.address) return [];
      const end = externalEndpoint(frontend.address, balancer.name);
      const own = BALANCER_TRAITS[balancer.type].inSubnet ? subnet : { ...subnet, firewalls: [] };
      return [{ ...end, kind: "load-balancer", id: balancer.id, subnet: own, map, key: `${balancer.id} ${end.key}` }];
    });
  });
  return groupBy(ends, ({ addresses }) => addresses.edges[0]);
});

const interfaceOwners = memoiseWeak(
  ({ scope }: NetworkMap) =>
    new Map(scope.topology.balancers.flatMap((balancer) => balancer.interfaces.map((each) => [each, balancer]))),
);

/** A target that is the address of another AWS balancer stands for that balancer. */
function asReceiver(end: Endpoint): Endpoint {
  const owner = end.map && end.interface && interfaceOwners(end.map).get(end.interface);
  return (owner && end.map?.nodesOf(owner, end.family).find(({ subnet }) => subnet === end.subnet)) ?? end;
}

function frontendsAt(map: NetworkMap, address: Ranges): Endpoint[] {
  return privateFrontends(map).get(address.edges[0]) ?? [];
}

function receiversIn(near: NetworkMap, network: string, address: Ranges): Endpoint[] {
  const isThere = ({ subnet }: Endpoint): boolean => subnet?.network === network;
  const own = [...near.endsAt(address), ...frontendsAt(near, address)].filter(isThere);
  if (own.length > 0 && own.every(({ firewalls }) => firewalls.every((id) => near.firewall(id)))) return own;
  const maps = near.estate.find("network", network).map(({ scope }) => mapOf(scope, near.estate));
  return [...endsIn(near, network, address), ...maps.flatMap((map) => frontendsAt(map, address)).filter(isThere)];
}

/** The networks that have a route to another, or whose routes were not read. */
const connectedNetworks = memoiseWeak(({ scope }: NetworkMap) => {
  const subnets = [...scope.topology.subnets.values()];
  const isConnected = subnets.filter(({ routeTable }) => routeTable?.routes.some(isInterconnect) ?? true);
  return new Set<string | undefined>(isConnected.map(({ network }) => network));
});

/** Whoever holds an address in another network that is not known to be isolated. */
function possibleReceivers(near: NetworkMap, home: string, address: Ranges): Endpoint[] {
  const scopes = unique(near.estate.find("addressBlock", blockKey(address)).map(({ scope }) => scope));
  const maps = scopes.map((scope) => mapOf(scope, near.estate)).filter(({ cloud }) => cloud === near.cloud);
  const ends = maps.flatMap((map) =>
    [...map.endsAt(address), ...frontendsAt(map, address)].filter(
      ({ subnet }) => subnet?.network !== home && (map === near || connectedNetworks(map).has(subnet?.network)),
    ),
  );
  return uniqueBy(ends, ({ id }) => id);
}

/** Networks reuse addresses, so the balancer's routes decide who gets the traffic for one outside its own network. */
function routedReceivers(map: NetworkMap, balancer: Balancer, home: string, address: Ranges): Endpoint[] {
  const unplaced = externalEndpoint(address);
  const routedPaths = map.nodesOf(balancer, familyOf(address)).flatMap((node) => findRoutedPaths(node, unplaced));
  const networks = unique(routedPaths.flatMap(({ end }) => (end.kind === "network" ? end.network : [])));
  const found = networks.flatMap((network) => receiversIn(map, network, address));
  if (found.length > 0) return found;
  if (routedPaths.length === 0 || routedPaths.some(({ end }) => end.kind === "unknown"))
    return possibleReceivers(map, home, address);
  if (networks.length > 0) return [];
  const meant = possibleReceivers(map, home, address);
  return meant.length === 1 ? meant : [unplaced];
}

function publicHolders({ estate }: NetworkMap, { id }: Target): Endpoint[] {
  return estate.find("interfaceByPublicAddress", id).flatMap(({ scope, item }) =>
    mapOf(scope, estate)
      .endsOf(item)
      .filter((end) => end.public?.text === id),
  );
}

function findReceivers(map: NetworkMap, balancer: Balancer, target: Target, family: Family): Endpoint[] {
  const address = tryCidr(target.id);
  if (!address) {
    const subscription = subscriptionOf(target.id) ?? map.scope.id;
    const owner = subscription === map.scope.id ? undefined : map.estate.find("scope", subscription)[0]?.scope;
    return (owner ? mapOf(owner, map.estate) : map).endsOfTarget(target, family, balancer);
  }
  const home = target.network ?? balancer.networks[0]?.id ?? "";
  const atHome = receiversIn(map, home, address);
  const isInside = atHome.length > 0 || target.network !== undefined || map.network(home)?.ranges.covers(address);
  if (isInside) return atHome;
  const routed = routedReceivers(map, balancer, home, address);
  // A public address to which no private route leads is called over the Internet.
  return PUBLIC.covers(address) && !routed.some((end) => end.map) ? publicHolders(map, target) : routed;
}

const classCache = memoiseWeak((map: NetworkMap) =>
  memoise((balancer: Balancer) =>
    memoiseWeak((group: TargetGroup): TargetClass[] => {
      const members = (group.targets ?? []).flatMap((target) =>
        findReceivers(map, balancer, target, group.family)
          .filter((end) => end.interface?.attached !== false)
          .map((end) => ({ target, end: asReceiver(end) })),
      );
      // A key tells apart only what its own scope's rules and routes do.
      const keyOf = ({ key, map: own, addresses }: Endpoint): string =>
        own === map ? key : `${key} ${addresses.edges.join()}`;
      const alike = groupAlike(members, ({ target, end }) => `${keyOf(end)} ${target.port} ${target.healthPort}`);
      return alike.map((same) => ({ ...same[0], ends: same.map(({ end }) => end) }));
    }),
  ),
);

/** A target that was not read is left out. One to which no route leads may be a bare address. */
export function classifyTargets(map: NetworkMap, balancer: Balancer, group: TargetGroup): TargetClass[] {
  return classCache(map)(balancer)(group);
}

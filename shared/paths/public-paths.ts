// The paths from the Internet through balancers, from the balancer's side and from the target's.
import {
  allListeners,
  type Balancer,
  type Forward,
  isPublicBalancer,
  type Listener,
  type Target,
} from "../model/balancer.ts";
import { balancerAddresses, blockKey, heldBlocks, targetKey } from "../model/front-ends.ts";
import { lazy, memoise, memoiseWeak } from "../util/cache.ts";
import { groupBy, groupByEach, unique } from "../util/collections.ts";
import { type BalancerPath, findBalancerPaths, firstPaths, nextPaths, withOnward } from "./balancer-paths.ts";
import { findFrontEndNetworks } from "./connected-front-ends.ts";
import { externalEndpoint, FAMILY_ADDRESSES } from "./endpoint.ts";
import { internetEndpoint } from "./internet.ts";
import type { ClientOrigin } from "./listener-paths.ts";
import { mapOf, type NetworkMap } from "./network-map.ts";

/** One target of one listener. */
interface Registration {
  readonly balancer: Balancer;
  readonly listener: Listener;
  readonly forward: Forward;
  readonly target: Target;
}

function internetOrigin(map: NetworkMap): ClientOrigin {
  return { public: true, sender: (family, network) => internetEndpoint(map, network, family) };
}

const ANY_ADDRESS: ClientOrigin = {
  public: false,
  sender: (family) => externalEndpoint(FAMILY_ADDRESSES[family], "a client"),
};

/** The Internet for a public balancer, and any address for an internal one. */
export function clientsOf(balancer: Balancer, map: NetworkMap): ClientOrigin {
  return isPublicBalancer(balancer) ? internetOrigin(map) : ANY_ADDRESS;
}

function listRegistrations(balancer: Balancer): Registration[] {
  return allListeners(balancer).flatMap((listener) =>
    listener.forwards.flatMap((forward) =>
      (forward.group.targets ?? []).map((target) => ({ balancer, listener, forward, target })),
    ),
  );
}

const registrationsOf = memoiseWeak((map: NetworkMap) =>
  groupBy(map.balancers().flatMap(listRegistrations), ({ target, balancer }) =>
    targetKey(target, balancer, map.scope.topology),
  ),
);

/** The listeners with only these targets, so that following them leads to no other spoke. */
function narrowListeners(registrations: readonly Registration[]): Listener[] {
  return [...groupBy(registrations, ({ listener }) => listener)].map(([listener, own]) => {
    const forwards = [...groupBy(own, ({ forward }) => forward)].map(([forward, same]) => ({
      ...forward,
      group: { ...forward.group, targets: same.map(({ target }) => target) },
    }));
    return { ...listener, forwards };
  });
}

function keysOf(blocks: readonly { network: string | undefined; block: string }[]): string[] {
  return unique(blocks.flatMap(({ network, block }) => [block, `${network} ${block}`]));
}

/** The scopes that may have a target under one of the keys. DNAT rules can lie in a policy, so firewalls go by network. */
function findSenders(map: NetworkMap, keys: readonly string[]): NetworkMap[] {
  const { estate, scope } = map;
  const byTarget = keys.flatMap((key) => estate.find("balancerTarget", key)).map((held) => mapOf(held.scope, estate));
  const subnets = map.traits?.hasDnatFirewalls ? [...scope.topology.subnets.values()] : [];
  const byNetwork = subnets.flatMap((subnet) => findFrontEndNetworks(map, subnet)).map((each) => each.map);
  return unique([...byTarget, ...byNetwork]).filter(({ cloud }) => cloud === map.cloud);
}

/** The public paths that pass a balancer of `sender` on their way to a target under one of the keys. */
function pathsToKeys(sender: NetworkMap, keys: readonly string[], behind: readonly Balancer[]): BalancerPath[] {
  const registrations = keys.flatMap((key) => registrationsOf(sender).get(key) ?? []);
  return [...groupBy(registrations, ({ balancer }) => balancer)].flatMap(([balancer, own]) => {
    if (behind.includes(balancer)) return [];
    const listeners = narrowListeners(own);
    const called = listeners.filter(({ port }) => port > 0);
    const relayed = pathsToBalancer(sender, balancer, behind).flatMap((path) => nextPaths(path, listeners));
    return [
      ...called.flatMap((listener) => firstPaths(sender, balancer, listener, internetOrigin(sender))),
      ...relayed,
    ];
  });
}

/** The public paths whose target is the balancer itself. */
function pathsToBalancer(map: NetworkMap, balancer: Balancer, behind: readonly Balancer[]): BalancerPath[] {
  const blocks = balancerAddresses(balancer).map(({ network, ranges }) => ({ network, block: blockKey(ranges) }));
  const keys = [balancer.id, ...keysOf(blocks)];
  const senders = blocks.length > 0 ? unique([map, ...findSenders(map, keys.slice(1))]) : [map];
  const paths = senders.flatMap((sender) => pathsToKeys(sender, keys, [...behind, balancer]));
  return paths.filter(({ end }) => end.id === balancer.id);
}

function pathsFromOtherScopes(map: NetworkMap): BalancerPath[] {
  const keys = [map.scope.id, ...keysOf(heldBlocks(map.scope.topology))];
  const senders = findSenders(map, keys).filter((sender) => sender !== map);
  return withOnward(senders.flatMap((sender) => pathsToKeys(sender, keys, [])).filter(({ end }) => end.map === map));
}

const pathIndex = memoiseWeak((map: NetworkMap) => {
  const through = memoise((balancer: Balancer) => findBalancerPaths(map, balancer, internetOrigin(map)));
  const fromInside = memoise((balancer: Balancer) => findBalancerPaths(map, balancer, ANY_ADDRESS));
  const into = lazy(() =>
    [...map.balancers().flatMap(through), ...pathsFromOtherScopes(map)].filter(({ end }) => end.map === map),
  );
  return { through, fromInside, into, byFirewall: lazy(() => groupByEach(into(), ({ end }) => map.guardsOf(end))) };
});

/** The paths from one of the scope's balancers, to targets in any scope. */
export function publicPathsThrough(map: NetworkMap, balancer: Balancer): readonly BalancerPath[] {
  return pathIndex(map).through(balancer);
}

/** The paths from a balancer's clients, as `clientsOf` gives them. */
export function findClientPaths(balancer: Balancer, map: NetworkMap): readonly BalancerPath[] {
  return isPublicBalancer(balancer) ? publicPathsThrough(map, balancer) : pathIndex(map).fromInside(balancer);
}

/** The paths to the scope's own hosts, from balancers in any scope. */
export function publicPathsInto(map: NetworkMap): readonly BalancerPath[] {
  return pathIndex(map).into();
}

/** The public balancer paths whose target the firewall guards. */
export function publicPathsTo(map: NetworkMap, firewall: string): readonly BalancerPath[] {
  return pathIndex(map).byFirewall().get(firewall) ?? [];
}

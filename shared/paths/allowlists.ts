// A balancer's intended clients: those that its Kubernetes Service lists, or else those its targets' groups imply.

import type { CheckContext } from "../analysis/context.ts";
import { findOwners } from "../analysis/controllers/owners.ts";
import { ExposureThreshold } from "../analysis/exposure-threshold.ts";
import { resolverFor } from "../analysis/resolve.ts";
import { allowlistName, type ServiceAllowlist } from "../baseline/model/service-allowlist.ts";
import { type Balancer, isAzureProxy, type Listener } from "../model/balancer.ts";
import { globMatches } from "../model/match.ts";
import { endpointsOf, flattenPeers, type Rule, type RulePeer } from "../model/rule.ts";
import { ADDRESSES } from "../packets/address.ts";
import { Ranges } from "../packets/ranges.ts";
import { ALL_PORTS } from "../packets/service.ts";
import { lazy, memoiseWeak } from "../util/cache.ts";
import { groupBy, present } from "../util/collections.ts";
import type { BalancerPath } from "./balancer-paths.ts";
import type { Endpoint } from "./endpoint.ts";
import { findRoutedRanges } from "./routed-ranges.ts";
import { indexSettings } from "./unmodelled-ingress.ts";

const baselineIndex = memoiseWeak(({ baseline }: CheckContext) => ({
  allowlists: groupBy(baseline.services, allowlistName),
  threshold: new ExposureThreshold(baseline.exposure),
}));

export function isBroad(context: CheckContext, sources: Ranges): boolean {
  return baselineIndex(context).threshold.isBroad(sources);
}

export function coversPort({ services }: Pick<Rule, "services">, protocol: number, port: number): boolean {
  return services.some((each) => (each.protocol === "all" || each.protocol === protocol) && each.ports.has(port));
}

/** The Services or Ingresses behind a listener, with their clients resolved. There are several where two manifests use one name. */
export function findServiceAllowlists(
  context: CheckContext,
  balancer: Balancer,
  listener: Listener,
): ServiceAllowlist[] {
  const tags = listener.frontend?.tags ?? balancer.tags;
  const own = [
    ...findOwners("Service", [tags]).map((id) => allowlistName({ id })),
    ...findOwners("Ingress", [tags]).map((id) => allowlistName({ kind: "Ingress", id })),
  ]
    .flatMap((name) => baselineIndex(context).allowlists.get(name) ?? [])
    .filter(({ scopes }) => !scopes || scopes.some((glob) => globMatches(glob.toLowerCase(), balancer.scope)))
    .filter((each) => coversPort(each, listener.protocol, listener.port));
  if (own.length === 0) return own;
  const resolver = resolverFor(context, balancer);
  return own.map((each) => ({ ...each, clients: each.clients?.map((peer) => resolver.resolve(peer)) }));
}

/** A Service's ranges in the form of a rule, so that a finding points at the line that declares them. */
export function allowlistRules({ id, services, clients, place }: ServiceAllowlist): Rule[] {
  if (!clients) return [];
  const declaredAt = clients[0]?.place ?? place;
  return [{ direction: "ingress", action: "allow", name: id, services, remote: clients, place: declaredAt }];
}

export interface BalancerAllowlist {
  readonly clients: readonly RulePeer[];
  /** Undefined where the list is inferred from the target's group. */
  readonly service?: ServiceAllowlist;
  readonly rules: readonly Rule[];
}

/** Narrow external ranges on the target's port, which have no effect once the target admits the balancer itself. */
function inferAllowlist(path: BalancerPath, context: CheckContext): BalancerAllowlist | undefined {
  const { balancer, end, listener, target, node, entry } = path;
  const { map } = end;
  if (!node || !map || !entry.node?.public) return undefined;
  const onPort = present(end.firewalls.map((id) => map.firewall(id)))
    .flatMap(({ ingress }) => ingress.rules)
    .filter((rule) => coversPort(rule, listener.protocol, target.port));
  const isReferenced = onPort.some((rule) => referencesGroupOf(rule, node));
  if (!isReferenced && !path.hidesClient) return undefined;
  // Beside a group reference, the ranges may be for direct access, or the balancer may have its own allowlist.
  if (isReferenced && (end.public || !isBroad(context, path.offered.certain))) return undefined;
  // A peer's or a VPN's range may be a public one, and its hosts call the target directly.
  const routedIn = lazy(
    () => findRoutedRanges(map, [end.subnet?.id], indexSettings(map, context.baseline.networks)).ranges,
  );
  const isExternal = ({ endpoints }: RulePeer): boolean =>
    entry.sender.addresses.overlaps(endpoints) && !routedIn().covers(endpoints);
  const rules = onPort.filter(({ remote }) => remote.some(isExternal));
  const clients = rules.flatMap(({ remote }) => flattenPeers(remote).filter(isExternal));
  // Behind a proxy or a group reference, a rule for every port is operator access and not a client allowlist.
  const isDeliberate = ({ services }: Rule): boolean =>
    (balancer.type === "network" && !isReferenced) || services.some(({ ports }) => !ports.equals(ALL_PORTS));
  return rules.some(isDeliberate) && !isBroad(context, endpointsOf(clients)) ? { clients, rules } : undefined;
}

export function referencesGroupOf({ remote }: Rule, { peers }: Endpoint): boolean {
  return remote.some(({ endpoints }) => endpoints.overlaps(peers));
}

export function findAllowlist(path: BalancerPath, context: CheckContext): BalancerAllowlist | undefined {
  // Nobody expects the NSG behind an Application Gateway or a DNAT rule to see the clients.
  if (isAzureProxy(path.entry.balancer)) return undefined;
  const allowlists = findServiceAllowlists(context, path.entry.balancer, path.entry.listener);
  if (allowlists.length === 0) return inferAllowlist(path, context);
  if (allowlists.some(({ clients }) => !clients)) return undefined;
  const clients = allowlists.flatMap((each) => each.clients ?? []);
  return { clients, service: allowlists[0], rules: allowlists.flatMap(allowlistRules) };
}

/** The clients that certainly get in, and are certainly not on the list. */
export function unlistedClients({ served }: BalancerPath, { clients }: BalancerAllowlist): Ranges {
  const listed = clients.flatMap(({ endpoints, possibly }) => present([endpoints, possibly]));
  return served.certain.intersect(ADDRESSES).subtract(Ranges.union(listed));
}

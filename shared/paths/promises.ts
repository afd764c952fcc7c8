// Who is meant to get through a balancer: what its Kubernetes Service says, or else what its targets' groups suggest.

import { Breadth } from "../analysis/breadth.ts";
import type { Context } from "../analysis/context.ts";
import { Resolver } from "../analysis/resolve.ts";
import type { ServicePromise } from "../baseline/model/service-allowlist.ts";
import type { Balancer, Listener } from "../model/balancer.ts";
import { globMatches } from "../model/match.ts";
import { Policy } from "../model/policy.ts";
import { literalsOf, type Party, type Rule } from "../model/rule.ts";
import { ADDRESSES } from "../packets/address.ts";
import { Ranges } from "../packets/ranges.ts";
import { ALL_PORTS } from "../packets/service.ts";
import { lazy, perObject } from "../util/cache.ts";
import { groupBy, present } from "../util/collections.ts";
import type { End } from "./end.ts";
import { neighboursOf } from "./neighbours.ts";
import { settingsIn } from "./side-doors.ts";
import type { Way } from "./ways.ts";

/** The tags in which controllers write `namespace/name`. Azure's are on the public IP, and may list several. */
const SERVICE_TAGS = [
  "service.k8s.aws/stack",
  "service.eks.amazonaws.com/stack",
  "kubernetes.io/service-name",
  "k8s-azure-service",
  "service",
];

const indexOf = perObject(({ baseline }: Context) => ({
  promises: groupBy(baseline.services, ({ id }) => id),
  breadth: new Breadth(baseline.exposure),
}));

export function isBroad(context: Context, sources: Ranges): boolean {
  return indexOf(context).breadth.isBroad(sources);
}

export function serves({ services }: Pick<Rule, "services">, protocol: number, port: number): boolean {
  return services.some((each) => (each.protocol === "all" || each.protocol === protocol) && each.ports.has(port));
}

/** The Services behind a listener, with their clients resolved. There are several where two manifests use one name. */
export function promisesOf(context: Context, balancer: Balancer, listener: Listener): ServicePromise[] {
  const tags = listener.frontend?.tags ?? balancer.tags;
  const named = SERVICE_TAGS.flatMap((key) => tags.get(key)?.split(",") ?? []);
  const own = named
    .flatMap((id) => indexOf(context).promises.get(id.trim()) ?? [])
    .filter(({ scopes }) => !scopes || scopes.some((glob) => globMatches(glob.toLowerCase(), balancer.scope)))
    .filter((promise) => serves(promise, listener.protocol, listener.port));
  if (own.length === 0) return own;
  const asFirewall = { ...balancer, kind: "firewall", ingress: Policy.CLOSED, egress: Policy.CLOSED } as const;
  const resolver = new Resolver(context.directory, asFirewall);
  return own.map((promise) => ({ ...promise, clients: promise.clients?.map((party) => resolver.resolve(party)) }));
}

/** A Service's ranges in the form of a rule, so that a finding points at the line that declares them. */
export function asRule({ id, services, clients, place }: ServicePromise): Rule[] {
  if (!clients) return [];
  return [
    { direction: "ingress", action: "allow", name: id, services, remote: clients, place: clients[0]?.place ?? place },
  ];
}

export interface Allowlist {
  readonly clients: readonly Party[];
  /** Left out where the list is on the target's group. */
  readonly promise?: ServicePromise;
  readonly rules: readonly Rule[];
}

/** Narrow foreign ranges on the target's port, which are moot once the target admits the balancer itself. */
function impliedBy(way: Way, context: Context): Allowlist | undefined {
  const { balancer, end, listener, target, node, entrance } = way;
  const { map } = end;
  if (!node || !map || !entrance.node?.public) return undefined;
  const onPort = present(end.firewalls.map((id) => map.firewall(id)))
    .flatMap(({ ingress }) => ingress.rules)
    .filter((rule) => serves(rule, listener.protocol, target.port));
  const isReferenced = onPort.some((rule) => namesGroupOf(rule, node));
  if (!isReferenced && !way.hides) return undefined;
  // Beside a reference, the ranges may be a direct way in, or the balancer may have an allowlist of its own.
  if (isReferenced && (end.public || !isBroad(context, way.offered.certain))) return undefined;
  // A peer's or a VPN's range may be a public one, and its hosts call the target directly.
  const routedIn = lazy(() => neighboursOf(map, [end.subnet?.id], settingsIn(map, context.baseline.networks)).ranges);
  const isForeign = ({ endpoints }: Party): boolean =>
    entrance.sender.addresses.overlaps(endpoints) && !routedIn().covers(endpoints);
  const rules = onPort.filter(({ remote }) => remote.some(isForeign));
  const clients = rules.flatMap(({ remote }) => literalsOf(remote).filter(isForeign));
  // Nobody expects a proxy or a reference to heed addresses, so there a rule for every port is an operator's way in.
  const isMeant = ({ services }: Rule): boolean =>
    (balancer.type === "network" && !isReferenced) || services.some(({ ports }) => !ports.equals(ALL_PORTS));
  const all = Ranges.union(clients.map(({ endpoints }) => endpoints));
  return rules.some(isMeant) && !isBroad(context, all) ? { clients, rules } : undefined;
}

export function namesGroupOf({ remote }: Rule, { peers }: End): boolean {
  return remote.some(({ endpoints }) => endpoints.overlaps(peers));
}

export function allowlistOf(way: Way, context: Context): Allowlist | undefined {
  const promises = promisesOf(context, way.entrance.balancer, way.entrance.listener);
  if (promises.length === 0) return impliedBy(way, context);
  if (promises.some(({ clients }) => !clients)) return undefined;
  return {
    clients: promises.flatMap(({ clients = [] }) => clients),
    promise: promises[0],
    rules: promises.flatMap(asRule),
  };
}

/** The clients that certainly get in, and are certainly not on the list. */
export function intrudersOn({ served }: Way, { clients }: Allowlist): Ranges {
  const listed = clients.flatMap(({ endpoints, possibly }) => present([endpoints, possibly]));
  return served.certain.intersect(ADDRESSES).subtract(Ranges.union(listed));
}

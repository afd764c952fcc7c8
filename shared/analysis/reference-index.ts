import type { NatGateway, PrefixList, PublicAddress, Scope } from "../model/estate.ts";
import { allRules, type Firewall } from "../model/firewall.ts";
import { type Match, ResourceIndex } from "../model/match.ts";
import { type Named, NO_TAGS, type Resource, resourceGroupOf, shareNetwork } from "../model/resource.ts";
import type { Reference } from "../model/rule.ts";
import type { Ranges } from "../packets/ranges.ts";
import { lazy, memoiseWeak } from "../util/cache.ts";
import { append, firstNonEmpty, groupBy, present, unique, uniqueBy } from "../util/collections.ts";
import type { Lookups, SearchKind } from "./lookups.ts";
import type { Pairing } from "./pairing.ts";
import { isWithin } from "./placement.ts";

type EntryKey = NonNullable<Reference["entry"]>;

/** An entry's id is unique only within its source. */
export function codeKey({ source, id }: EntryKey): string {
  return `${source}\0${id}`;
}

/** Everything that a baseline can name, across the estate. Each index is built when it is first needed. */
export interface ReferenceIndex {
  readonly firewalls: ResourceIndex<Firewall>;
  /** The firewalls that a baseline entry matched or, when linting, declares. */
  declared(entry: EntryKey, from: Resource, single: boolean): readonly Firewall[];
  applicationGroups(): ResourceIndex<Resource>;
  prefixLists(): ResourceIndex<PrefixList>;
  /** A gateway's `networks` here include its subnets and aliases, as a reference can name it by any of them. */
  natGateways(): ResourceIndex<NatGateway>;
  publicAddresses(): ResourceIndex<PublicAddress>;
  networks(): ResourceIndex<RangedResource>;
  subnets(): ResourceIndex<RangedResource>;
  of(kind: SearchKind): ResourceIndex<Resource>;
  readonly lookups?: Lookups;
  readonly exitsOf?: ExitFinder;
}

/** The gateways by which the routes of a network or a subnet lead out. Undefined where they cannot be followed. */
export type ExitFinder = (from: RangedResource) => readonly NatGateway[] | undefined;

/** A network or a subnet. */
export interface RangedResource extends Resource {
  readonly ranges: Ranges | undefined;
}

function listRanged(scope: Scope, kind: "network" | "subnet"): RangedResource[] {
  const { networks, subnets } = scope.topology;
  const all: ReadonlyMap<string, Named & { ranges?: Ranges; network?: string }> =
    kind === "network" ? networks : subnets;
  return [...all.values()].map(({ id, name, ranges, network = id }) => {
    const own = present([networks.get(network)]);
    return { id, name, ranges, kind, scope: scope.id, networks: own, tags: new Map([["Name", name]]) };
  });
}

/** Where application security groups were not collected, the rules that use them still name them. */
function mentionedGroups(firewall: Firewall): Resource[] {
  if (firewall.kind !== "network-security-group") return [];
  const common = { kind: "application-security-group", scope: firewall.scope, networks: [], tags: NO_TAGS };
  const peers = allRules(firewall).flatMap(({ remote, local = [] }) => [...remote, ...local]);
  return peers.flatMap(({ id, text }) => (id ? { ...common, id, name: text.replace(/^asg:/, "") } : []));
}

export function applicationGroupsIn(firewalls: readonly Firewall[], scopes: readonly Scope[]): Resource[] {
  return [...firewalls.flatMap(mentionedGroups), ...scopes.flatMap((scope) => scope.applicationGroups)];
}

export function indexReferences(
  scopes: readonly Scope[],
  firewalls: ResourceIndex<Firewall>,
  gateways: readonly NatGateway[],
  pairings: readonly Pick<Pairing, "entry" | "hits">[],
  lookups?: Lookups,
  exitsOf?: ExitFinder,
): ReferenceIndex {
  const byEntry = lazy(() => groupBy(pairings, ({ entry }) => codeKey(entry)));
  const lazyIndex = <T extends Resource>(items: () => T[]): (() => ResourceIndex<T>) =>
    lazy(() => new ResourceIndex(uniqueBy(items(), ({ id }) => id)));
  const index: ReferenceIndex = {
    firewalls,
    lookups,
    exitsOf,
    of: (kind) => byKind[kind](),
    declared(key, from, single) {
      const own = byEntry().get(codeKey(key)) ?? [];
      const found = unique(own.flatMap(({ hits }) => hits));
      for (const { matches, within } of own.map(({ entry }) => entry))
        for (const match of matches) lookups?.addSearchFrom(from, { kind: "group", match, within, single }, found);
      return found;
    },
    applicationGroups: lazyIndex(() => applicationGroupsIn(firewalls.all, scopes)),
    // A shared list is seen from several scopes, not all of which need have read its entries.
    prefixLists: lazyIndex(() =>
      scopes.flatMap((scope) => scope.prefixLists).sort((a, b) => Number(!b.entries) - Number(!a.entries)),
    ),
    natGateways: lazyIndex(() =>
      gateways
        .filter(({ active }) => active)
        .map((each) => ({
          ...each,
          networks: [...(each.presumed ? [] : [...each.networks, ...each.subnets]), ...(each.aliases ?? [])],
        })),
    ),
    publicAddresses: lazyIndex(() => scopes.flatMap((scope) => scope.publicAddresses)),
    networks: lazyIndex(() => scopes.flatMap((scope) => listRanged(scope, "network"))),
    subnets: lazyIndex(() => scopes.flatMap((scope) => listRanged(scope, "subnet"))),
  };
  const byKind: Record<SearchKind, () => ResourceIndex<Resource>> = {
    group: () => firewalls,
    asg: () => index.applicationGroups(),
    list: () => index.prefixLists(),
    nat: () => index.natGateways(),
    "public-ip": () => index.publicAddresses(),
    network: () => index.networks(),
    subnet: () => index.subnets(),
  };
  return index;
}

/** The positions in a list of what each scope and each network holds. */
const positionsIn = memoiseWeak((resources: readonly Resource[]) => {
  const positions = new Map<string, number[]>();
  for (const [position, resource] of resources.entries())
    for (const key of placesOf(resource)) append(positions, key, position);
  return positions;
});

function placesOf({ scope, networks }: Resource): string[] {
  return [`scope ${scope}`, ...networks.map(({ id }) => `network ${id}`)];
}

/** A name that every account uses has as many hits as there are accounts, and every firewall may ask for it. */
function inScopeOrNetwork<T extends Resource>(hits: readonly T[], from: Resource): readonly T[] {
  if (hits.length <= 1) return hits;
  const positions = unique(placesOf(from).flatMap((key) => positionsIn(hits).get(key) ?? []));
  return positions.sort((a, b) => a - b).map((position) => hits[position] as T);
}

/** Names are not unique: the nearest hits win, looking in the firewall's own network, then its scope, then the estate. */
function nearest<T extends Resource>(hits: readonly T[], from: Resource): readonly T[] {
  if (hits.length <= 1) return hits;
  const inScope = hits.filter(({ scope }) => scope === from.scope);
  const group = resourceGroupOf(from.id);
  const inNetwork = hits.filter((hit) => shareNetwork(hit, from));
  const inGroup = inScope.filter(({ id }) => group && resourceGroupOf(id) === group);
  return firstNonEmpty(inNetwork, inGroup, inScope, hits);
}

export function findReferenced<T extends Resource>(
  find: (match: Match) => readonly T[],
  reference: Reference,
  from: Resource,
  lookups?: Lookups,
): { hits: readonly T[]; ambiguous: boolean } {
  const { kind, matches, within, union } = reference;
  for (const match of matches) {
    const allowed = (some: readonly T[]): T[] => some.filter(({ scope }) => isWithin(reference, scope));
    const all = find(match);
    const near = allowed(inScopeOrNetwork(all, from));
    const found = near.length > 0 ? near : allowed(all);
    if (kind !== "self") lookups?.addSearchFrom(from, { kind, match, within, single: !union }, found);
    const hits = nearest(found, from);
    if (hits.length === 0) continue;
    // A match on a network alone means everything in it, so only the network has to be unique.
    const byNetwork = match.network && !match.name && !match.id && !match.tags;
    const meaning = (hit?: T): string | undefined => (byNetwork ? hit?.networks[0]?.id : hit?.id);
    return { hits, ambiguous: !union && hits.some((hit) => meaning(hit) !== meaning(hits[0])) };
  }
  return { hits: [], ambiguous: false };
}

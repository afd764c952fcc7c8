// Where code meets live: which firewalls each baseline entry is about.
import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import { type Firewall, isGroup } from "../model/firewall.ts";
import { type Catalogue, isGlob, type Match, matches } from "../model/match.ts";
import { memoiseBy } from "../util/cache.ts";
import { groupBy } from "../util/collections.ts";
import { isWithin } from "./placement.ts";

export interface Pairing {
  readonly entry: DesiredFirewall;
  readonly hits: readonly Firewall[];
  /** Where one resource is declared and several in a scope fit it, these are they. None of them is a hit. */
  readonly rivals: readonly Firewall[];
}

/** How surely a match tells one firewall from its neighbours. */
function precision({ id, name, tags, network, resourceGroup }: Match): number {
  if (id) return Number.MAX_SAFE_INTEGER;
  const ofName = name?.some(isGlob) ? Math.min(...name.map(({ length }) => length)) : name && 1000;
  return (ofName ?? 0) + 1000 * [tags, network, resourceGroup].filter(Boolean).length;
}

function search(
  entry: DesiredFirewall,
  firewalls: Catalogue<Firewall>,
  isFree: (firewall: Firewall) => boolean = () => true,
): { found: Firewall[]; rank: number } {
  for (const match of entry.matches) {
    const fits = (firewall: Firewall): boolean =>
      entry.kind === "firewall" ? match.kind !== undefined || isGroup(firewall) : firewall.kind === entry.kind;
    const found = firewalls.find(match).filter((each) => fits(each) && isWithin(entry, each.scope) && isFree(each));
    if (found.length > 0) return { found, rank: precision(match) };
  }
  return { found: [], rank: 0 };
}

function settle(entry: DesiredFirewall, found: readonly Firewall[]): Pairing {
  if (!entry.single) return { entry, hits: found, rivals: [] };
  const byScope = [...groupBy(found, ({ scope }) => scope).values()];
  return {
    entry,
    hits: byScope.filter(({ length }) => length === 1).flat(),
    rivals: byScope.filter(({ length }) => length > 1).flat(),
  };
}

/** The VPC that an entry names, where the firewall is known to be in one of another name. */
function otherNetwork(entry: DesiredFirewall, firewall: Firewall): Match["network"] {
  if (entry.matches.some(({ id }) => id && matches({ id }, firewall))) return undefined;
  const network = entry.matches.find((match) => match.network)?.network;
  const isNamed = firewall.networks.some(({ id, name }) => name !== id);
  return network && isNamed && !matches({ network }, firewall) ? network : undefined;
}

/** Two resources of one configuration are never the same firewall, so the surer match takes it from the other. */
export function pair(entries: readonly DesiredFirewall[], firewalls: Catalogue<Firewall>): Pairing[] {
  const owners = new Map<string, string>();
  const claimed = new Set<Firewall>();
  const scopesWith = memoiseBy(
    (network: readonly string[]) => new Set(firewalls.find({ network }).map(({ scope }) => scope)),
    String,
  );
  // A VPC may have been renamed, but not if the one that is meant is there too, or other code claims this group.
  const isNamesake = (entry: DesiredFirewall, firewall: Firewall): boolean => {
    const network = otherNetwork(entry, firewall);
    return network !== undefined && (claimed.has(firewall) || scopesWith(network).has(firewall.scope));
  };
  const searches = entries.map((entry, index) => ({ entry, index, ...search(entry, firewalls) }));
  const pairings: Pairing[] = [];
  for (const { entry, index, found } of searches.sort((a, b) => b.rank - a.rank)) {
    const owns = entry.single && !entry.partial;
    const keyOf = ({ scope, id }: Firewall): string => `${entry.source} ${scope} ${id}`;
    const isFree = (firewall: Firewall): boolean =>
      !owns || ((owners.get(keyOf(firewall)) ?? entry.id) === entry.id && !isNamesake(entry, firewall));
    const pairing = settle(entry, found.every(isFree) ? found : search(entry, firewalls, isFree).found);
    for (const hit of owns ? pairing.hits : []) {
      owners.set(keyOf(hit), entry.id);
      if (!otherNetwork(entry, hit)) claimed.add(hit);
    }
    pairings[index] = pairing;
  }
  return pairings;
}

// The searches behind a baseline's references, each with a key that is the same in every worker.
import type { CheckContext } from "../analysis/context.ts";
import { isWithin } from "../analysis/placement.ts";
import type { Match } from "../model/match.ts";
import type { Resource } from "../model/resource.ts";
import type { Reference, RulePeer } from "../model/rule.ts";
import { isRecord, present } from "../util/collections.ts";
import { hashJson } from "../util/hash.ts";

export interface Search {
  readonly kind: Exclude<Reference["kind"], "self">;
  readonly match: Match;
  /** The scopes that the search is limited to. */
  readonly within: Reference["within"];
  readonly key: string;
  /** Several hits are an ambiguity, which a few of them show as well as all. */
  readonly single?: boolean;
}

/** Searches that are tried in order, until one finds something. */
export type SearchChain = readonly Search[];

export function buildChain(kind: Search["kind"], all: readonly Match[], within?: Search["within"]): SearchChain {
  return all.map((match) => ({ kind, match, within, key: hashJson([kind, match, within]) }));
}

/** Walks the data generically, so that no section of a baseline can be forgotten. */
export function collectReferences(value: unknown, seen = new Set<unknown>()): Reference[] {
  if (typeof value !== "object" || value === null || seen.has(value)) return [];
  seen.add(value);
  const own = isRecord(value) && "endpoints" in value ? present([(value as unknown as RulePeer).reference]) : [];
  const parts: unknown[] = value instanceof Map ? [...value.values()] : Object.values(value);
  return [...own, ...parts.flatMap((part) => collectReferences(part, seen))];
}

export function runSearch({ kind, match, within }: Search, { references }: CheckContext): readonly Resource[] {
  const indexes: Record<Search["kind"], () => { find(match: Match): readonly Resource[] }> = {
    group: () => references.firewalls,
    asg: () => references.applicationGroups(),
    list: () => references.prefixLists(),
    nat: () => references.natGateways(),
    "public-ip": () => references.publicAddresses(),
    network: () => references.networks(),
    subnet: () => references.subnets(),
  };
  const found = indexes[kind]().find(match);
  return found.filter(({ scope }) => isWithin({ within }, scope));
}

// The ways in which a baseline's references look for things, each with a key that every worker makes alike.
import type { Context } from "../analysis/context.ts";
import { isWithin } from "../analysis/placement.ts";

import type { Match } from "../model/match.ts";
import type { Resource } from "../model/resource.ts";
import type { Party, Reference } from "../model/rule.ts";
import { isRecord, present } from "../util/collections.ts";
import { digestOf } from "./digest.ts";

/** One way of finding something. */
export interface Search {
  readonly kind: Exclude<Reference["kind"], "self">;
  readonly match: Match;
  /** The scopes that it is kept to. */
  readonly within: Reference["within"];
  readonly key: string;
  /** Several hits are an ambiguity, which a few of them show as well as all. */
  readonly single?: boolean;
}

/** Searches that are tried in order, until one finds something. */
export type Chain = readonly Search[];

export function chainOf(kind: Search["kind"], all: readonly Match[], within?: Search["within"]): Chain {
  return all.map((match) => ({ kind, match, within, key: digestOf([kind, match, within]) }));
}

/** It walks the data, so that no section of a baseline can be forgotten. */
export function referencesIn(value: unknown, seen = new Set<unknown>()): Reference[] {
  if (typeof value !== "object" || value === null || seen.has(value)) return [];
  seen.add(value);
  const own = isRecord(value) && "endpoints" in value ? present([(value as unknown as Party).reference]) : [];
  const parts: unknown[] = value instanceof Map ? [...value.values()] : Object.values(value);
  return [...own, ...parts.flatMap((part) => referencesIn(part, seen))];
}

export function find({ kind, match, within }: Search, { directory }: Context): readonly Resource[] {
  const catalogues: Record<Search["kind"], () => { find(match: Match): readonly Resource[] }> = {
    group: () => directory.firewalls,
    asg: () => directory.applicationGroups(),
    list: () => directory.prefixLists(),
    nat: () => directory.natGateways(),
    "public-ip": () => directory.publicAddresses(),
    network: () => directory.networks(),
    subnet: () => directory.subnets(),
  };
  return catalogues[kind]()
    .find(match)
    .filter(({ scope }) => isWithin({ within }, scope));
}

// What one scope has for the lookups of others, and how much of it they need.
import * as z from "zod";
import { emptyScope, type Scope } from "../model/estate.ts";
import { ResourceIndex } from "../model/match.ts";
import { type Resource, shareNetwork } from "../model/resource.ts";
import { memoise } from "../util/cache.ts";
import { compareText, unique } from "../util/collections.ts";
import { hashJson } from "../util/hash.ts";
import type { CheckContext } from "./context.ts";
import { heldKeys } from "./estate-index.ts";
import { addressKeys, SEARCH_KINDS, type Search, type SearchKind } from "./lookups.ts";
import { isWithin } from "./placement.ts";
import { applicationGroupsIn } from "./reference-index.ts";

const text = z.string();
const headingSchema = z.object({
  id: text,
  name: text,
  kind: text,
  scope: text,
  region: text.optional(),
  networks: z.array(z.object({ id: text, name: text })),
  tags: z.array(z.tuple([text, text])),
});

/** All that a match can see of a scope's resources. It does not depend on the baseline. */
export const directorySchema = z.partialRecord(z.enum(SEARCH_KINDS), z.array(headingSchema));
export type Directory = z.output<typeof directorySchema>;

export interface Offer {
  readonly directory: Directory;
  /** The keys by which it is found. */
  readonly offers: string[];
  /** A hash of its names and public addresses. */
  readonly showing: string;
  /** A hash of all that was read. */
  readonly contents: string;
}

function toHeading({ id, name, kind, scope, region, networks, tags }: Resource): z.output<typeof headingSchema> {
  const named = networks.map((each) => ({ id: each.id, name: each.name }));
  return { id, name, kind, scope, region, networks: named, tags: [...tags] };
}

function toJson(_key: string, value: unknown): unknown {
  if (value instanceof Map) return [...value].sort(([a], [b]) => compareText(String(a), String(b)));
  if (value instanceof Set) return [...value].map(String).sort();
  return typeof value === "bigint" ? String(value) : value;
}

/** A cloud lists its resources in no fixed order. */
function hashItems(items: readonly unknown[]): string {
  return hashJson(items.map((item) => hashJson([JSON.stringify(item, toJson)])).sort());
}

/** `isolated` is the scope's context without neighbours. Neither hash changes with the mere time of reading. */
export function offerOf(scope: Scope, { references, addresses }: CheckContext): Offer {
  const directory = Object.fromEntries(SEARCH_KINDS.map((kind) => [kind, references.of(kind).all.map(toHeading)]));
  const showing = hashItems([
    scope.listed,
    ...Object.values(directory).flat(),
    ...[...references.networks().all, ...references.subnets().all].map(({ id, ranges }) => [id, ranges]),
    ...scope.prefixLists,
    ...scope.natGateways,
    ...scope.publicAddresses,
    ...addresses.entries.map(({ address, owner, goneAt }) => [address, owner, goneAt]),
  ]);
  return {
    directory,
    offers: unique([...heldKeys(scope), ...addresses.entries.flatMap(({ ranges }) => addressKeys(ranges))]),
    showing,
    contents: hashItems([showing, scope.status, ...scope.firewalls, ...Object.values(scope.topology).flat()]),
  };
}

function runSearch<T extends Resource>(search: Search, index: ResourceIndex<T>): T[] {
  return index.find(search.match).filter(({ scope }) => isWithin(search, scope));
}

/** Tries a search on many directories at once, and gives the scopes in which it finds something. */
export function searchDirectories(directories: ReadonlyMap<string, Directory>): (search: Search) => string[] {
  const indexOf = memoise((kind: SearchKind) => {
    const headings = [...directories].flatMap(([holder, directory]) =>
      (directory[kind] ?? []).map((each) => ({ ...each, tags: new Map(each.tags), holder })),
    );
    return new ResourceIndex(headings);
  });
  return (search) => unique(runSearch(search, indexOf(search.kind)).map(({ holder }) => holder));
}

/** A neighbour that no path of `asker` enters, reduced to what can be named, so that a worker can hold many. */
export function namesOnly(scope: Scope, searches: readonly Search[], asker: Scope): Scope {
  const index = new ResourceIndex(scope.firewalls);
  const found = new Set(searches.filter(({ kind }) => kind === "group").flatMap((each) => runSearch(each, index)));
  const { networks, subnets } = scope.topology;
  const shared = { networks: [...networks.values()].filter(({ id }) => asker.topology.networks.has(id)) };
  return {
    ...scope,
    firewalls: scope.firewalls.filter((each) => found.has(each) || shareNetwork(each, shared)),
    applicationGroups: applicationGroupsIn(scope.firewalls, [scope]),
    topology: { ...emptyScope(scope.id).topology, networks, subnets },
  };
}

// What the checks of one scope asked of the rest of the estate, whether or not anything was found.
import type { Match } from "../model/match.ts";
import type { Resource } from "../model/resource.ts";
import type { Reference } from "../model/rule.ts";
import type { Ranges } from "../packets/ranges.ts";
import { hashJson } from "../util/hash.ts";

const ADDRESS_KEY = "ip:";
const BLOCK_SIZE = 16;
const MAX_BLOCKS = 256;

export const SEARCH_KINDS = ["group", "asg", "list", "nat", "public-ip", "network", "subnet"] as const;
export type SearchKind = (typeof SEARCH_KINDS)[number];

/** A lookup by a baseline's match. Its globs fit no key, so it is tried on each scope's directory. */
export interface Search {
  readonly kind: SearchKind;
  readonly match: Match;
  readonly within?: Reference["within"];
  /** Several hits are an ambiguity, which a few of them show as well as all. */
  readonly single: boolean;
}

/** Short, as the coordinator holds those of every scope. Two that collide cost only a needless neighbour. */
export function holdingKey(kind: string, key: string): string {
  return hashJson([kind, key]).slice(0, 8);
}

export function isAddressKey(key: string): boolean {
  return key.startsWith(ADDRESS_KEY);
}

/** The aligned blocks that the addresses touch. Deployments have stored these, so their form must stay. */
export function addressKeys({ edges: [start, end] }: Ranges): string[] {
  if (typeof start === "bigint") return [`${ADDRESS_KEY}${(start / BigInt(BLOCK_SIZE)).toString(36)}`];
  if (typeof start !== "number") return [];
  const first = Math.floor(start / BLOCK_SIZE);
  const count = typeof end === "number" ? Math.min(Math.ceil(end / BLOCK_SIZE) - first, MAX_BLOCKS) : 1;
  return Array.from({ length: count }, (_, index) => ADDRESS_KEY + (first + index).toString(36));
}

export class Lookups {
  /** The keys whose holders a path goes on through, so that they are needed whole. */
  readonly follows = new Set<string>();
  /** The keys whose holders are needed only for their names and public addresses. */
  readonly wants = new Set<string>();
  readonly searches = new Map<string, Search>();

  readonly #listedOnly: ReadonlySet<string>;

  /** `listedOnly` are the address keys that only the scope's long lists name. Those lists are looked up as a whole. */
  constructor(listedOnly: ReadonlySet<string> = new Set()) {
    this.#listedOnly = listedOnly;
  }

  /** A long list stands in for the question whether an address is stale or lacks a sibling, but not for who holds it. */
  addAddresses(ranges: Ranges, question: "use" | "holder"): void {
    for (const key of addressKeys(ranges)) if (question === "holder" || !this.#listedOnly.has(key)) this.wants.add(key);
  }

  addSearch(search: Search): void {
    this.searches.set(hashJson(search), search);
  }

  /** The nearest hit wins, so one in the asker's scope yields only to a namesake in a network that they share. */
  addSearchFrom(from: Resource, search: Search, hits: readonly Resource[]): void {
    for (const { id } of from.networks) this.wants.add(holdingKey("network", id));
    if (!hits.some(({ scope }) => scope === from.scope)) this.addSearch(search);
  }
}

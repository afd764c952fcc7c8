// Which scopes bear on which. A scope offers keys for what it holds, and wants keys for what its rules name.
import type { Context } from "../analysis/context.ts";

import { couldBeNatAddress } from "../analysis/resolve.ts";
import type { Baseline, DesiredFirewall } from "../baseline/model/baseline.ts";
import type { Flow } from "../baseline/model/flow.ts";
import { describeRule } from "../model/describe/phrases.ts";
import type { Scope } from "../model/estate.ts";
import { emptyScope } from "../model/estate.ts";
import { type Firewall, grantsAccess, isUntouchedDefault } from "../model/firewall.ts";
import { matches } from "../model/match.ts";
import type { Resource } from "../model/resource.ts";
import { DIRECTIONS, literalsOf } from "../model/rule.ts";
import { toCidrs } from "../packets/address.ts";
import type { Ranges } from "../packets/ranges.ts";
import { isGroupParty } from "../paths/flows/references.ts";
import { groupBy, present, unique, uniqueBy } from "../util/collections.ts";
import { digestOf } from "./digest.ts";
import { type Chain, chainOf, find, referencesIn, type Search } from "./searches.ts";

export const ADDRESS_KEY = "ip:";
/** Before a wanted key, it asks for only a few of the scopes that offer it. */
export const SAMPLE_KEY = "~";
const BLOCK = 16;
const MOST_BLOCKS = 256;

export function entryKey({ source, id, matches: own }: DesiredFirewall): string {
  return digestOf([source, id, own]);
}

/** The aligned blocks that the addresses touch. */
function addressKeys({ edges: [start, end] }: Ranges): string[] {
  if (typeof start === "bigint") return [`${ADDRESS_KEY}${(start / BigInt(BLOCK)).toString(36)}`];
  if (typeof start !== "number") return [];
  const count = typeof end === "number" ? Math.min(Math.ceil((end - start) / BLOCK), MOST_BLOCKS) : 1;
  return Array.from({ length: count }, (_, index) => ADDRESS_KEY + (Math.floor(start / BLOCK) + index).toString(36));
}

/** The keys of the public hosts that the rules of these firewalls name, live or declared. */
export function addressesNamed({ subjects }: Context, scope: string): string[] {
  const rules = subjects
    .filter((subject) => subject.scope.id === scope)
    .flatMap(({ firewall, declared }) => present(DIRECTIONS.flatMap((each) => [firewall[each], declared?.[each]])))
    .flatMap((policy) => policy.rules);
  const parties = unique(rules.flatMap(({ remote }) => literalsOf(remote)));
  return unique(parties.filter(couldBeNatAddress).flatMap(({ endpoints }) => addressKeys(endpoints)));
}

/** All that one baseline can look for. Each method takes the context of one scope on its own. */
export class Ties {
  readonly #baseline: Baseline;
  readonly #entries: ReadonlyMap<string, DesiredFirewall[]>;
  readonly #searches: readonly Search[];
  /** Those of the sections that could apply to any firewall. */
  readonly #general: readonly Chain[];

  constructor(baseline: Baseline) {
    const { firewalls, exceptions, flows, ...general } = baseline;
    this.#baseline = baseline;
    this.#entries = groupBy(firewalls, ({ source, id }) => `${source} ${id}`);
    this.#general = this.#chainsIn(general);
    const outranking = firewalls.map((entry) => chainOf("group", entry.matches.slice(0, -1), entry.within));
    const chains = [...this.#general, ...this.#chainsIn([firewalls, exceptions, flows]), ...outranking];
    this.#searches = uniqueBy(chains.flat(), ({ key }) => key);
  }

  offers(alone: Context): string[] {
    const named = this.#searches.flatMap((search) =>
      find(search, alone).flatMap(({ networks }) => [search.key, ...networks.map(({ id }) => inNetwork(search, id))]),
    );
    return unique([...named, ...alone.addresses.entries.flatMap(({ ranges }) => addressKeys(ranges))]);
  }

  /** The flows that could end in this scope. Of the others it sees too little to say anything. */
  flowsOf(alone: Context, scope: Scope): Flow[] {
    return this.#baseline.flows.filter(({ to }) =>
      literalsOf(to).some((party) =>
        isGroupParty(party) ? this.#chainsIn(party).some((chain) => firstHit(chain, alone) >= 0) : isInUse(scope),
      ),
    );
  }

  wants(alone: Context, scope: Scope): string[] {
    const subjects = alone.subjects.filter((subject) => subject.scope.id === scope.id);
    const entries = unique(subjects.flatMap(({ declared }) => declared?.entries ?? []));
    const exceptions = this.#baseline.exceptions.filter(
      ({ match, from, to }) => (from ?? to) && subjects.some(({ firewall }) => matches(match, firewall)),
    );
    const flows = this.#chainsIn(this.flowsOf(alone, scope));
    const networks = unique(subjects.flatMap(({ firewall }) => firewall.networks.map(({ id }) => id)));
    const chains = [...this.#chainsIn([entries, exceptions]), ...flows, ...(isInUse(scope) ? this.#general : [])];
    const references = chains.flatMap((chain) => {
      const own = firstHit(chain, alone);
      // What a scope holds itself gives way only to an earlier search, or to a namesake in a network that it shares.
      const nearby = own < 0 ? chain : chain.slice(0, own + 1);
      return [
        ...(own < 0 ? chain : chain.slice(0, own)).map(wantFor),
        ...nearby.flatMap((search) => networks.map((id) => inNetwork(search, id))),
      ];
    });
    // A flow has no place of its own to look from, so a namesake anywhere makes it ambiguous.
    const namesakes = flows.flatMap((chain) => chain.filter(({ single }) => single).map(wantFor));
    // An entry that is matched here by name may be matched elsewhere by id, and is then not about this firewall.
    const pairings = entries.flatMap((entry) => {
      const chain = chainOf("group", entry.matches, entry.within);
      return chain.slice(0, Math.max(firstHit(chain, alone), 0)).map(({ key }) => key);
    });
    return unique([...references, ...namesakes, ...pairings]);
  }

  /** The scope without what no other can name, so that a worker can hold many neighbours. */
  excerpt(alone: Context, scope: Scope): Scope {
    const named = new Set(this.#searches.flatMap((search) => find(search, alone).map(({ id }) => id)));
    const firewalls = scope.firewalls.filter(({ id }) => named.has(id));
    // A flow follows a group's members, through whatever other firewalls they have.
    const hasMembers = firewalls.length > 0 || scope.applicationGroups.some(({ id }) => named.has(id));
    if (hasMembers && this.#baseline.flows.length > 0) return scope;
    const { networks, subnets } = scope.topology;
    const bare = { ...emptyScope(scope.id).topology, networks, subnets };
    return {
      ...scope,
      firewalls,
      prefixLists: scope.prefixLists.filter(({ id }) => named.has(id)),
      topology: hasMembers ? scope.topology : bare,
    };
  }

  #chainsIn(value: unknown): Chain[] {
    return referencesIn(value).flatMap(({ kind, matches: own, entry, address, within, union }) => {
      if (kind === "self") return [];
      const declared = (entry && this.#entries.get(`${entry.source} ${entry.id}`)) ?? [];
      const first = uniqueBy(
        declared.flatMap((each) => chainOf("group", each.matches, each.within)),
        ({ key }) => key,
      );
      const chain = [...first, ...chainOf("public-ip", address ?? [], within), ...chainOf(kind, own, within)];
      return [chain.map((search) => ({ ...search, single: !union }))];
    });
  }
}

function firstHit(chain: Chain, alone: Context): number {
  return chain.findIndex((search) => find(search, alone).length > 0);
}

function wantFor({ key, single }: Search): string {
  return single ? SAMPLE_KEY + key : key;
}

/** Most regions of most accounts hold only what AWS put there. */
function isInUse({ firewalls, topology }: Scope): boolean {
  return topology.interfaces.length > 0 || firewalls.some((each) => grantsAccess(each) && !isUntouchedDefault(each));
}

function inNetwork({ key }: Search, network: string): string {
  return digestOf([key, network]);
}

/** Changes when a neighbour would see something else, and not with the mere time of reading. */
export function fingerprint(excerpt: Scope, { addresses }: Context): string {
  const heading = ({ id, name, tags, networks }: Resource): unknown => [id, name, [...tags], networks];
  const rules = (firewall: Firewall): unknown => DIRECTIONS.map((each) => firewall[each].rules.map(describeRule));
  const { networks, subnets } = excerpt.topology;
  const lines = [
    ...excerpt.listed,
    ...excerpt.firewalls.map((firewall) => [heading(firewall), rules(firewall)]),
    ...[...networks.values(), ...subnets.values()].map(({ id, name, ranges }) => [id, name, ranges && toCidrs(ranges)]),
    ...excerpt.applicationGroups.map(heading),
    ...excerpt.prefixLists.map((list) => [heading(list), list.entries?.map(({ text }) => text)]),
    ...excerpt.natGateways.map((each) => [heading(each), each.active, each.addresses, each.gap, each.inUse]),
    ...addresses.entries.map(({ address, owner, goneAt }) => [address, owner, goneAt]),
  ];
  return digestOf(lines.map((line) => JSON.stringify(line)).sort());
}

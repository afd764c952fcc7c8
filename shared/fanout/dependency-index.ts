// Which scopes depend on which. A scope offers keys for what it holds, and wants keys for what its rules refer to.
import type { CheckContext } from "../analysis/context.ts";
import { couldBeNatAddress } from "../analysis/resolve.ts";
import type { Baseline, DesiredFirewall } from "../baseline/model/baseline.ts";
import type { Flow } from "../baseline/model/flow.ts";
import { describeRule } from "../model/describe/phrases.ts";
import { emptyScope, type Scope } from "../model/estate.ts";
import { type Firewall, grantsAccess, isUntouchedDefault } from "../model/firewall.ts";
import { matches } from "../model/match.ts";
import type { Resource } from "../model/resource.ts";
import { DIRECTIONS, flattenPeers } from "../model/rule.ts";
import { toCidrs } from "../packets/address.ts";
import type { Ranges } from "../packets/ranges.ts";
import { isGroupPeer } from "../paths/flows/flow-references.ts";
import { byId, groupBy, present, unique, uniqueBy } from "../util/collections.ts";
import { hashJson } from "../util/hash.ts";
import { buildChain, collectReferences, runSearch, type Search, type SearchChain } from "./searches.ts";

const ADDRESS_KEY = "ip:";
/** A prefix on a wanted key that asks for only a few of the scopes that offer it. */
export const SAMPLE_KEY = "~";
const BLOCK_SIZE = 16;
const MAX_BLOCKS = 256;

export function entryKey({ source, id, matches: own }: DesiredFirewall): string {
  return hashJson([source, id, own]);
}

export function isAddressKey(key: string): boolean {
  return key.startsWith(ADDRESS_KEY);
}

/** The aligned blocks that the addresses touch. */
function addressKeys({ edges: [start, end] }: Ranges): string[] {
  if (typeof start === "bigint") return [`${ADDRESS_KEY}${(start / BigInt(BLOCK_SIZE)).toString(36)}`];
  if (typeof start !== "number") return [];
  const count = typeof end === "number" ? Math.min(Math.ceil((end - start) / BLOCK_SIZE), MAX_BLOCKS) : 1;
  const first = Math.floor(start / BLOCK_SIZE);
  return Array.from({ length: count }, (_, index) => ADDRESS_KEY + (first + index).toString(36));
}

/** The keys of the public hosts that the rules of these firewalls name, live or declared. */
export function namedAddressKeys({ firewallContexts }: CheckContext, scope: string): string[] {
  const rules = firewallContexts
    .filter((fw) => fw.scope.id === scope)
    .flatMap(({ firewall, declared }) => present(DIRECTIONS.flatMap((each) => [firewall[each], declared?.[each]])))
    .flatMap((policy) => policy.rules);
  const peers = unique(rules.flatMap(({ remote }) => flattenPeers(remote)));
  return unique(peers.filter(couldBeNatAddress).flatMap(({ endpoints }) => addressKeys(endpoints)));
}

/** Every search that one baseline can make. `isolated` is the context of one scope without its neighbours. */
export class DependencyIndex {
  readonly #baseline: Baseline;
  readonly #entries: ReadonlyMap<string, DesiredFirewall[]>;
  readonly #searches: readonly Search[];
  /** The chains of the baseline sections that could apply to any firewall. */
  readonly #general: readonly SearchChain[];

  constructor(baseline: Baseline) {
    const { firewalls, exceptions, flows, ...general } = baseline;
    this.#baseline = baseline;
    this.#entries = groupBy(firewalls, ({ source, id }) => `${source} ${id}`);
    this.#general = this.#buildChains(general);
    const outranking = firewalls.map((entry) => buildChain("group", entry.matches.slice(0, -1), entry.within));
    const chains = [...this.#general, ...this.#buildChains([firewalls, exceptions, flows]), ...outranking];
    this.#searches = uniqueBy(chains.flat(), ({ key }) => key);
  }

  offeredKeys(isolated: CheckContext): string[] {
    const named = this.#searches.flatMap((search) =>
      runSearch(search, isolated).flatMap((hit) => [search.key, ...networkKeys(search, hit.networks)]),
    );
    return unique([...named, ...isolated.addresses.entries.flatMap(({ ranges }) => addressKeys(ranges))]);
  }

  /** The flows that could end in this scope. Its worker sees too little to check the others. */
  flowsInto(isolated: CheckContext, scope: Scope): Flow[] {
    return this.#baseline.flows.filter(({ to }) =>
      flattenPeers(to).some((peer) =>
        isGroupPeer(peer) ? this.#buildChains(peer).some((chain) => firstHit(chain, isolated) >= 0) : isInUse(scope),
      ),
    );
  }

  wantedKeys(isolated: CheckContext, scope: Scope): string[] {
    const firewallContexts = isolated.firewallContexts.filter((fw) => fw.scope.id === scope.id);
    const entries = unique(firewallContexts.flatMap(({ declared }) => declared?.entries ?? []));
    const exceptions = this.#baseline.exceptions.filter(
      ({ match, from, to }) => (from ?? to) && firewallContexts.some(({ firewall }) => matches(match, firewall)),
    );
    const flows = this.#buildChains(this.flowsInto(isolated, scope));
    const networks = [...byId(firewallContexts.flatMap(({ firewall }) => firewall.networks)).values()];
    const chains = [...this.#buildChains([entries, exceptions]), ...flows, ...(isInUse(scope) ? this.#general : [])];
    const references = chains.flatMap((chain) => {
      const own = firstHit(chain, isolated);
      // A scope's own match yields only to an earlier search, or to a namesake in a network that it shares.
      const [earlier, nearby] = own < 0 ? [chain, chain] : [chain.slice(0, own), chain.slice(0, own + 1)];
      return [...earlier.map(wantedKey), ...nearby.flatMap((search) => networkKeys(search, networks))];
    });
    // A flow has no place of its own to look from, so a namesake anywhere makes it ambiguous.
    const namesakes = flows.flatMap((chain) => chain.filter(({ single }) => single).map(wantedKey));
    // An entry that is matched here by name may be matched elsewhere by id, and is then not about this firewall.
    const pairings = entries.flatMap((entry) => {
      const chain = buildChain("group", entry.matches, entry.within);
      return chain.slice(0, Math.max(firstHit(chain, isolated), 0)).map(({ key }) => key);
    });
    return unique([...references, ...namesakes, ...pairings]);
  }

  /** The scope reduced to what other scopes can refer to, so that a worker can hold many neighbours. */
  exportedSubset(isolated: CheckContext, scope: Scope): Scope {
    const named = new Set(this.#searches.flatMap((search) => runSearch(search, isolated).map(({ id }) => id)));
    const firewalls = scope.firewalls.filter(({ id }) => named.has(id));
    // A flow follows a group's members, through whatever other firewalls they have.
    const hasMembers = firewalls.length > 0 || scope.applicationGroups.some(({ id }) => named.has(id));
    if (hasMembers && this.#baseline.flows.length > 0) return scope;
    const { networks, subnets } = scope.topology;
    const topology = hasMembers ? scope.topology : { ...emptyScope(scope.id).topology, networks, subnets };
    return { ...scope, firewalls, prefixLists: scope.prefixLists.filter(({ id }) => named.has(id)), topology };
  }

  #buildChains(value: unknown): SearchChain[] {
    return collectReferences(value).flatMap(({ kind, matches: own, entry, address, within, union }) => {
      if (kind === "self") return [];
      const declared = (entry && this.#entries.get(`${entry.source} ${entry.id}`)) ?? [];
      const ofEntries = declared.flatMap((each) => buildChain("group", each.matches, each.within));
      const first = uniqueBy(ofEntries, ({ key }) => key);
      const chain = [...first, ...buildChain("public-ip", address ?? [], within), ...buildChain(kind, own, within)];
      return [chain.map((search) => ({ ...search, single: !union }))];
    });
  }
}

function firstHit(chain: SearchChain, isolated: CheckContext): number {
  return chain.findIndex((search) => runSearch(search, isolated).length > 0);
}

function wantedKey({ key, single }: Search): string {
  return single ? SAMPLE_KEY + key : key;
}

/** Most regions of most accounts hold only what AWS put there. */
function isInUse({ firewalls, topology }: Scope): boolean {
  return topology.interfaces.length > 0 || firewalls.some((each) => grantsAccess(each) && !isUntouchedDefault(each));
}

function networkKeys({ key }: Search, networks: Resource["networks"]): string[] {
  return networks.map(({ id }) => hashJson([key, id]));
}

/** Changes when a neighbour would see something else, and not with the mere time of reading. */
export function hashExportedSubset(subset: Scope, { addresses }: CheckContext): string {
  const heading = ({ id, name, tags, networks }: Resource): unknown => [id, name, [...tags], networks];
  const rules = (firewall: Firewall): unknown => DIRECTIONS.map((each) => firewall[each].rules.map(describeRule));
  const { networks, subnets } = subset.topology;
  const lines = [
    ...subset.listed,
    ...subset.firewalls.map((firewall) => [heading(firewall), rules(firewall)]),
    ...[...networks.values(), ...subnets.values()].map(({ id, name, ranges }) => [id, name, ranges && toCidrs(ranges)]),
    ...subset.applicationGroups.map(heading),
    ...subset.prefixLists.map((list) => [heading(list), list.entries?.map(({ text }) => text)]),
    ...subset.natGateways.map((each) => [heading(each), each.active, each.addresses, each.gap, each.inUse]),
    ...addresses.entries.map(({ address, owner, goneAt }) => [address, owner, goneAt]),
  ];
  return hashJson(lines.map((line) => JSON.stringify(line)).sort());
}

// A host goes by its address and by its groups at once, which one point on the endpoint axis cannot say.
// So the hosts at one end of a flow are numbered, and the rules are rewritten to name those numbers.
import type { RulePeer } from "../../model/rule.ts";
import { ADDRESSES, IPV4, IPV6 } from "../../packets/address.ts";
import { GROUPS, NAMED_PEERS, peerName } from "../../packets/named-peers.ts";
import { before, edgesUpTo, type Point, Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { append, groupByEach, present, unique } from "../../util/collections.ts";
import type { Hosts } from "./hosts.ts";

/** Hosts that no rule tells apart. They share one number. */
export interface NumberedHosts {
  readonly hosts: Hosts;
  readonly addresses: Ranges;
  readonly spare: boolean;
  /** Between which two cuts its addresses lie. Infinite, for hosts that are unplaced. */
  readonly cell: number;
}

function ascending(a: Point, b: Point): number {
  return Number(before(b, a)) - Number(before(a, b));
}

function splitAt(cuts: readonly Point[], addresses: Ranges): [number, Ranges][] {
  const cells = new Map<number, Ranges[]>();
  for (const { start, end } of addresses.spans()) {
    for (let from = start, cell = edgesUpTo(cuts, start); before(from, end); cell += 1) {
      const cut = cuts[cell];
      const to = cut !== undefined && before(cut, end) ? cut : end;
      append(cells, cell, Ranges.span(from, to));
      from = to;
    }
  }
  return [...cells].map(([cell, pieces]) => [cell, Ranges.union(pieces)]);
}

function entriesOf(hosts: Hosts, cuts: readonly Point[]): NumberedHosts[] {
  return present([hosts.addresses, hosts.spare]).flatMap((all, index) => {
    const pieces: [number, Ranges][] = hosts.unplaced ? [[Infinity, all]] : splitAt(cuts, all);
    return pieces.flatMap(([cell, addresses]) =>
      addresses.isEmpty() ? [] : { hosts, addresses, cell, spare: index > 0 },
    );
  });
}

function toRanges(numbers: readonly number[]): Ranges {
  return Ranges.union(numbers.map((number) => Ranges.inclusive(number)));
}

export class HostNumbering {
  /** In the order of their addresses, so that an address range is a range of numbers. */
  readonly entries: readonly NumberedHosts[];
  readonly #cuts: readonly Point[];
  readonly #cells: readonly number[];
  readonly #byPeer: Map<Point, Ranges>;
  readonly #unplaced: Map<Ranges, Ranges>;
  readonly #byAliases: Map<Ranges, Ranges>;
  readonly #byHosts: Map<Hosts, Ranges>;

  /** `peers` are all that `rewrite` will be given. */
  constructor(all: readonly Hosts[], peers: readonly RulePeer[]) {
    const named = unique(peers.flatMap(({ endpoints, possibly }) => present([endpoints, possibly])));
    const edges = [IPV4, IPV6, ...named].flatMap((ranges) => ranges.edges.filter((edge) => typeof edge !== "string"));
    this.#cuts = [...unique(edges).sort(ascending), ADDRESSES.edges[1] as Point];
    this.entries = all.flatMap((hosts) => entriesOf(hosts, this.#cuts)).sort((a, b) => ascending(a.cell, b.cell));
    this.#cells = this.entries.map(({ cell }) => cell);
    this.#byPeer = this.#index(({ hosts }) => hosts.peers.spans().map(({ start }) => start));
    this.#unplaced = this.#index(({ hosts, addresses }) => (hosts.unplaced ? [addresses] : []));
    this.#byAliases = this.#index(({ hosts }) => present([hosts.aliases]));
    this.#byHosts = this.#index(({ hosts }) => [hosts]);
  }

  numbersOf(hosts: readonly Hosts[]): Ranges {
    return Ranges.union(present(hosts.map((each) => this.#byHosts.get(each))));
  }

  select(wanted: (entry: NumberedHosts) => boolean): Ranges {
    return toRanges([...this.entries.keys()].filter((number) => wanted(this.entries[number] as NumberedHosts)));
  }

  at(numbers: Ranges): NumberedHosts[] {
    const spans = numbers.intersect(Ranges.span(0, this.entries.length)).spans();
    return spans.flatMap(({ start, end }) => this.entries.slice(Number(start), Number(end)));
  }

  /** The peer, standing for the numbers of the hosts that it matches. */
  rewrite({ text, endpoints, possibly }: RulePeer): RulePeer {
    const certain = this.#certain(endpoints);
    const uncertain = possibly ? [this.#certain(possibly), this.#possible(possibly)] : [];
    const more = Ranges.union([this.#possible(endpoints), ...uncertain]).subtract(certain);
    return { text, endpoints: certain, possibly: more.isEmpty() ? undefined : more };
  }

  readonly #certain = memoise((endpoints: Ranges): Ranges => {
    const firstFrom = (point: Point): number => edgesUpTo(this.#cells, edgesUpTo(this.#cuts, point) - 1);
    const byAddress = endpoints
      .intersect(ADDRESSES)
      .spans()
      .map(({ start, end }) => Ranges.span(firstFrom(start), firstFrom(end)));
    // The peers that come with an NSG's `0.0.0.0/0` have no names, and must not match a group's IPv6 addresses.
    const byName = endpoints
      .intersect(NAMED_PEERS)
      .spans()
      .map(({ start, end }) => (peerName(String(start), String(end)) ? this.#byPeer.get(start) : undefined));
    const covered = [...this.#unplaced].map(([where, numbers]) => (endpoints.covers(where) ? numbers : undefined));
    return Ranges.union(present([...byAddress, ...byName, ...covered]));
  });

  readonly #possible = memoise((endpoints: Ranges): Ranges => {
    const near = [...this.#unplaced, ...this.#byAliases].filter(([where]) => endpoints.overlaps(where));
    const isAnyGroup = endpoints.covers(GROUPS) && !endpoints.overlaps(ADDRESSES);
    const members = isAnyGroup ? this.select(({ hosts }) => hosts.peers.overlaps(GROUPS)) : Ranges.NONE;
    return Ranges.union([members, ...near.map(([, numbers]) => numbers)]);
  });

  #index<K>(keysOf: (entry: NumberedHosts) => readonly K[]): Map<K, Ranges> {
    const numbers = groupByEach(this.entries.keys(), (number) => keysOf(this.entries[number] as NumberedHosts));
    return new Map([...numbers].map(([key, same]) => [key, toRanges(same)]));
  }
}

import { memoise } from "../util/cache.ts";
import { mergePairwise } from "../util/collections.ts";
import {
  type Box,
  DIMENSIONS,
  type Dimension,
  EVERYTHING,
  groupChildren,
  type Packet,
  pointsOf,
  restrict,
} from "./dimensions.ts";
import { and, andNot, IN, isInside, isOutside, OUT, or, orElse, unionOf } from "./operators.ts";
import { type Point, Ranges } from "./ranges.ts";
import type { Service } from "./service.ts";
import {
  asBranch,
  type Branch,
  combine,
  createInterner,
  leafAt,
  mapLeaves,
  type Operator,
  rewrite,
  sameTree,
  somePacket,
  subtreesAt,
  type Tree,
} from "./tree.ts";

export type { Box, Packet } from "./dimensions.ts";

/** Which of several ordered sets is the first to hold each packet. */
export interface FirstMatch {
  /** The packets that are decided by one of the chosen sets. */
  decidedBy(chosen: (index: number) => boolean): PacketSet;
  /** The indexes of the sets that decide some of the packets, ascending. */
  deciders(packets: PacketSet): number[];
}

/** An immutable set of packets. Equal traffic is an equal set, however it was spelled, split or ordered. */
export class PacketSet {
  static readonly NONE: PacketSet = new PacketSet(OUT);
  static readonly ALL: PacketSet = new PacketSet(IN);

  readonly #tree: Tree;
  #services: PacketSet | undefined;
  #ports: Ranges | undefined;

  private constructor(tree: Tree) {
    this.#tree = tree;
  }

  /** A dimension that is left out is not limited. */
  static of(box: Partial<Box>): PacketSet {
    return new PacketSet(DIMENSIONS.reduceRight<Tree>((inside, name, index) => restrict(index, box[name], inside), IN));
  }

  static union(sets: readonly PacketSet[]): PacketSet {
    if (sets.length <= 1) return sets[0] ?? PacketSet.NONE;
    return new PacketSet(unionOf(sets.map((set) => set.#tree)));
  }

  static firstMatch(sets: readonly PacketSet[]): FirstMatch {
    // Labels start past IN, so that no operator mistakes one for "everything".
    const firstLabel = IN + 1;
    const labelled = sets.map((set, at) => mapLeaves(set.#tree, (leaf) => (leaf === OUT ? OUT : firstLabel + at)));
    const tree = mergePairwise(labelled, (a, b) => combine(a, b, orElse), OUT);
    return {
      decidedBy: (chosen) =>
        new PacketSet(mapLeaves(tree, (leaf) => (leaf !== OUT && chosen(leaf - firstLabel) ? IN : OUT))),
      deciders(packets) {
        const labels = new Set<number>();
        somePacket(packets.#tree, tree, (_packets, label) => {
          if (typeof label !== "number") return undefined;
          if (label !== OUT) labels.add(label - firstLabel);
          return false;
        });
        return [...labels].sort((a, b) => a - b);
      },
    };
  }

  union(other: PacketSet): PacketSet {
    return this.#combine(other, or);
  }

  intersect(other: PacketSet): PacketSet {
    return this.#combine(other, and);
  }

  subtract(other: PacketSet): PacketSet {
    return this.#combine(other, andNot);
  }

  /** An unchanged set is the same object, and so keeps what was worked out about it. */
  #combine(other: PacketSet, operator: Operator): PacketSet {
    const tree = combine(this.#tree, other.#tree, operator);
    return tree === this.#tree ? this : new PacketSet(tree);
  }

  /** The packets of this set that lie in the box. */
  where(box: Partial<Box>): PacketSet {
    return this.isEmpty() ? this : this.intersect(PacketSet.of(box));
  }

  isEmpty(): boolean {
    return this.#tree === OUT;
  }

  equals(other: PacketSet): boolean {
    return sameTree(this.#tree, other.#tree);
  }

  overlaps(other: PacketSet): boolean {
    return somePacket(this.#tree, other.#tree, isInside);
  }

  covers(other: PacketSet): boolean {
    return !somePacket(other.#tree, this.#tree, isOutside);
  }

  /** Whether the other sets together cover this one. Searches for an uncovered packet, as their union may be vast. */
  isCoveredBy(others: readonly PacketSet[]): boolean {
    for (let remaining = new PacketSet(this.#tree); ; ) {
      const packet = remaining.first();
      if (!packet) return true;
      const points = pointsOf(packet);
      const holder = others.find((other) => leafAt(other.#tree, points) === IN);
      if (!holder) return false;
      remaining = remaining.subtract(holder);
    }
  }

  has(packet: Packet): boolean {
    return leafAt(this.#tree, pointsOf(packet)) === IN;
  }

  /** The lowest packet of the set. */
  first(): Packet | undefined {
    if (this.isEmpty()) return undefined;
    const packet: Record<Dimension, Point> = { protocol: 0, source: 0, sourcePort: 0, destination: 0, port: 0 };
    for (let tree = this.#tree; typeof tree !== "number"; ) {
      const index = tree.children.findIndex((child) => child !== OUT);
      packet[DIMENSIONS[tree.dimension] as Dimension] = tree.cuts[index - 1] ?? 0;
      tree = tree.children[index] as Tree;
    }
    return packet;
  }

  /** Lifts the limits on the named dimensions: `ignoring("source")` is the traffic that any one source may send. */
  ignoring(...names: Dimension[]): PacketSet {
    if (typeof this.#tree === "number") return this;
    let tree: Tree = this.#tree;
    const lifted = DIMENSIONS.map((name) => names.includes(name));
    // Neighbouring dimensions go in one step, which spares building the trees in between.
    for (let end = lifted.length; end > 0; end -= 1) {
      if (!lifted[end - 1] || lifted[end]) continue;
      const start = lifted.lastIndexOf(false, end - 1) + 1;
      tree = rewrite(tree, start, (subtree) => unionOf(subtreesAt(subtree, end)));
    }
    return new PacketSet(tree);
  }

  /** The protocols and destination ports in the set, with every other dimension unlimited. */
  services(): PacketSet {
    this.#services ??= this.ignoring("source", "sourcePort", "destination");
    return this.#services;
  }

  /** The destination ports, of whatever protocol. */
  ports(): Ranges {
    this.#ports ??= this.values("port");
    return this.#ports;
  }

  /** The part of the set that holds for every protocol and port. */
  forAllServices(): PacketSet {
    const common = asBranch(this.#tree, 0).children.reduce((a, b) => combine(a, b, and));
    return PacketSet.ALL.subtract(PacketSet.ALL.subtract(new PacketSet(common)).ignoring("sourcePort", "port"));
  }

  /** The values that one field takes in the set. */
  values(name: Dimension): Ranges {
    const dimension = DIMENSIONS.indexOf(name);
    const occupied = (child: Tree): Tree => (child === OUT ? OUT : IN);
    const projections = subtreesAt(this.#tree, dimension).map((subtree) => rewrite(subtree, dimension + 1, occupied));
    return groupChildren(asBranch(unionOf(projections), dimension))[0]?.ranges ?? Ranges.NONE;
  }

  /** Each kind of packet whose sources together weigh at least `threshold`, with its source left unlimited. */
  sentByAtLeast(threshold: number, weigh: (sources: Ranges) => number): PacketSet {
    const source = DIMENSIONS.indexOf("source");
    const add: Operator = (a, b) => {
      if (a === 0 || b === threshold) return b;
      if (b === 0 || a === threshold) return a;
      return typeof a === "number" && typeof b === "number" ? Math.min(a + b, threshold) : undefined;
    };
    const count = (subtree: Tree): Tree => {
      const groups = groupChildren(asBranch(subtree, source));
      const weighed = groups.map(({ ranges, child }) => ({ child, weight: weigh(ranges) }));
      // Summing is the costly step, so first take out the traffic for which one source reaches the threshold.
      const settled = unionOf(weighed.filter(({ weight }) => weight >= threshold).map(({ child }) => child));
      const light = weighed.filter(({ weight }) => weight > 0 && weight < threshold);
      if (light.reduce((sum, { weight }) => sum + weight, 0) < threshold) return settled;
      const terms = light.map(({ child, weight }) =>
        mapLeaves(combine(child, settled, andNot), (leaf) => leaf * weight),
      );
      const sum = mergePairwise(terms, (a, b) => combine(a, b, add), 0);
      return unionOf([settled, mapLeaves(sum, (leaf) => (leaf >= threshold ? IN : OUT))]);
    };
    return new PacketSet(rewrite(this.#tree, source, count));
  }

  /** The set as disjoint boxes. Values that lead to equal traffic share one box. */
  boxes(): Box[] {
    if (this.isEmpty()) return [];
    const intern = createInterner();
    const groupsOf = memoise((branch: Branch) => groupChildren(branch, intern));
    const boxes: Box[] = [];
    const expand = (tree: Tree, box: Box): void => {
      if (tree === IN) boxes.push(box);
      if (typeof tree === "number") return;
      const name = DIMENSIONS[tree.dimension] as Dimension;
      for (const { ranges, child } of groupsOf(tree)) expand(child, { ...box, [name]: ranges });
    };
    expand(this.#tree, EVERYTHING);
    return boxes;
  }
}

export function packetsFor({ protocol, ports }: Service): PacketSet {
  return PacketSet.of({ protocol: protocol === "all" ? undefined : Ranges.inclusive(protocol), port: ports });
}

export function packetsForAll(services: readonly Service[]): PacketSet {
  return PacketSet.union(services.map(packetsFor));
}

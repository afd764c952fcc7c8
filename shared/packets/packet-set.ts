import { memoise } from "../util/cache.ts";
import { byHalves } from "../util/collections.ts";
import { arms, type Box, DIMENSIONS, type Dimension, EVERYTHING, type Packet, pointsOf, within } from "./dimensions.ts";
import { and, andNot, IN, isInside, isOutside, OUT, or, orElse, unionOf } from "./operators.ts";
import { type Point, Ranges } from "./ranges.ts";
import type { Service } from "./service.ts";
import {
  along,
  type Branch,
  combine,
  interner,
  leafAt,
  mapLeaves,
  type Operator,
  rewrite,
  sameTree,
  some,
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

  private constructor(tree: Tree) {
    this.#tree = tree;
  }

  /** A dimension that is left out is not limited. */
  static of(box: Partial<Box>): PacketSet {
    return new PacketSet(DIMENSIONS.reduceRight<Tree>((inside, name, index) => within(index, box[name], inside), IN));
  }

  static union(sets: readonly PacketSet[]): PacketSet {
    return new PacketSet(unionOf(sets.map((set) => set.#tree)));
  }

  static firstMatch(sets: readonly PacketSet[]): FirstMatch {
    // Labels start past IN, so that no operator mistakes one for "everything".
    const firstLabel = IN + 1;
    const labelled = sets.map((set, index) =>
      mapLeaves(set.#tree, (leaf) => (leaf === OUT ? OUT : firstLabel + index)),
    );
    const tree = byHalves(labelled, (a, b) => combine(a, b, orElse), OUT);
    return {
      decidedBy: (chosen) =>
        new PacketSet(mapLeaves(tree, (leaf) => (leaf !== OUT && chosen(leaf - firstLabel) ? IN : OUT))),
      deciders(packets) {
        const labels = new Set<number>();
        some(packets.#tree, tree, (_packets, label) => {
          if (typeof label !== "number") return undefined;
          if (label !== OUT) labels.add(label - firstLabel);
          return false;
        });
        return [...labels].sort((a, b) => a - b);
      },
    };
  }

  union(other: PacketSet): PacketSet {
    return new PacketSet(combine(this.#tree, other.#tree, or));
  }

  intersect(other: PacketSet): PacketSet {
    return new PacketSet(combine(this.#tree, other.#tree, and));
  }

  subtract(other: PacketSet): PacketSet {
    return new PacketSet(combine(this.#tree, other.#tree, andNot));
  }

  /** The packets of this set that lie in the box. */
  where(box: Partial<Box>): PacketSet {
    return this.intersect(PacketSet.of(box));
  }

  isEmpty(): boolean {
    return this.#tree === OUT;
  }

  equals(other: PacketSet): boolean {
    return sameTree(this.#tree, other.#tree);
  }

  overlaps(other: PacketSet): boolean {
    return some(this.#tree, other.#tree, isInside);
  }

  covers(other: PacketSet): boolean {
    return !some(other.#tree, this.#tree, isOutside);
  }

  /** Whether the others cover it between them. It looks for a packet that escapes, as their union may be vast. */
  liesIn(others: readonly PacketSet[]): boolean {
    for (let left = new PacketSet(this.#tree); ; ) {
      const packet = left.first();
      if (!packet) return true;
      const points = pointsOf(packet);
      const holder = others.find((other) => leafAt(other.#tree, points) === IN);
      if (!holder) return false;
      left = left.subtract(holder);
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

  /** Lifts the limits on those dimensions: `ignoring("source")` is what someone, anyone, may send. */
  ignoring(...names: Dimension[]): PacketSet {
    let tree = this.#tree;
    const lifted = DIMENSIONS.map((name) => names.includes(name));
    // Neighbouring dimensions go in one step, which spares building the trees in between.
    for (let end = lifted.length; end > 0; end -= 1) {
      if (!lifted[end - 1] || lifted[end]) continue;
      const start = lifted.lastIndexOf(false, end - 1) + 1;
      tree = rewrite(tree, start, (subtree) => unionOf(subtreesAt(subtree, end)));
    }
    return new PacketSet(tree);
  }

  /** What is sent, by whomever and to whomever. */
  services(): PacketSet {
    this.#services ??= this.ignoring("source", "sourcePort", "destination");
    return this.#services;
  }

  /** The part of the set that holds for every protocol and port. */
  unlimited(): PacketSet {
    const common = along(this.#tree, 0).children.reduce((a, b) => combine(a, b, and));
    return PacketSet.ALL.subtract(PacketSet.ALL.subtract(new PacketSet(common)).ignoring("sourcePort", "port"));
  }

  /** The values that one field takes in the set. */
  values(name: Dimension): Ranges {
    const dimension = DIMENSIONS.indexOf(name);
    const occupied = (child: Tree): Tree => (child === OUT ? OUT : IN);
    const alone = unionOf(
      subtreesAt(this.#tree, dimension).map((subtree) => rewrite(subtree, dimension + 1, occupied)),
    );
    return arms(along(alone, dimension))[0]?.ranges ?? Ranges.NONE;
  }

  /** What enough sources may send: each kind of packet whose sources weigh at least `enough`, from any source. */
  sentByAtLeast(enough: number, weigh: (sources: Ranges) => number): PacketSet {
    const source = DIMENSIONS.indexOf("source");
    const add: Operator = (a, b) => {
      if (a === 0 || b === enough) return b;
      if (b === 0 || a === enough) return a;
      return typeof a === "number" && typeof b === "number" ? Math.min(a + b, enough) : undefined;
    };
    const count = (subtree: Tree): Tree => {
      const weighed = arms(along(subtree, source)).map(({ ranges, child }) => ({ child, weight: weigh(ranges) }));
      // Summing is the step that explodes, so first take out what one heavy source settles alone.
      const settled = unionOf(weighed.filter(({ weight }) => weight >= enough).map(({ child }) => child));
      const light = weighed.filter(({ weight }) => weight > 0 && weight < enough);
      if (light.reduce((sum, { weight }) => sum + weight, 0) < enough) return settled;
      const terms = light.map(({ child, weight }) =>
        mapLeaves(combine(child, settled, andNot), (leaf) => leaf * weight),
      );
      const sum = byHalves(terms, (a, b) => combine(a, b, add), 0);
      return unionOf([settled, mapLeaves(sum, (leaf) => (leaf >= enough ? IN : OUT))]);
    };
    return new PacketSet(rewrite(this.#tree, source, count));
  }

  /** The set as disjoint boxes. Values that lead to equal traffic share one box. */
  boxes(): Box[] {
    const intern = interner();
    const armsOf = memoise((branch: Branch) => arms(branch, intern));
    const boxes: Box[] = [];
    const expand = (tree: Tree, box: Box): void => {
      if (tree === IN) boxes.push(box);
      if (typeof tree === "number") return;
      const name = DIMENSIONS[tree.dimension] as Dimension;
      for (const { ranges, child } of armsOf(tree)) expand(child, { ...box, [name]: ranges });
    };
    expand(this.#tree, EVERYTHING);
    return boxes;
  }
}

export function packetsFor({ protocol, ports }: Service): PacketSet {
  return PacketSet.of({ protocol: protocol === "all" ? undefined : Ranges.inclusive(protocol), port: ports });
}

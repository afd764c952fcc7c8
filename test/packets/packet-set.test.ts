import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { cidr, countIpv4 } from "../../shared/packets/address.ts";
import { ANYONE, membersOf } from "../../shared/packets/named-peers.ts";
import { PacketSet } from "../../shared/packets/packet-set.ts";
import { Ranges } from "../../shared/packets/ranges.ts";

// A tiny universe: each dimension is cut into a few cells that together cover it, across both families and the peers.
const web = membersOf("sg-web");
const endpoints = [cidr("0.0.0.0/1"), cidr("128.0.0.0/1"), cidr("::/0"), web];
const CELLS = {
  protocol: [Ranges.inclusive(0, 5), Ranges.inclusive(6), Ranges.inclusive(7, 255)],
  source: [...endpoints, ANYONE.subtract(Ranges.union(endpoints))],
  sourcePort: [Ranges.inclusive(0), Ranges.inclusive(1, 65535)],
  destination: [cidr("10.0.0.0/8"), ANYONE.subtract(cidr("10.0.0.0/8"))],
  port: [Ranges.inclusive(0, 21), Ranges.inclusive(22), Ranges.inclusive(23, 65535)],
};
const FIELDS = Object.keys(CELLS);

/** One packet from each combination of cells. The naive model of a set is a yes or no for each of them. */
const PACKETS = FIELDS.reduce(
  (packets, field) => packets.flatMap((packet) => CELLS[field].map((cell) => ({ ...packet, [field]: cell.edges[0] }))),
  [{}],
);

const inBox = (box, packet) => FIELDS.every((field) => box[field].has(packet[field]));
const members = (set) => PACKETS.map((packet) => set.has(packet));

const aBox = fc.record(
  Object.fromEntries(
    FIELDS.map((field) => [
      field,
      fc
        .oneof(fc.constant(CELLS[field]), fc.subarray(CELLS[field], { minLength: 1 }))
        .map((cells) => Ranges.union(cells)),
    ]),
  ),
);

const OPERATIONS = { union: (a, b) => a || b, intersect: (a, b) => a && b, subtract: (a, b) => a && !b };

const aSet = fc
  .array(fc.tuple(fc.constantFrom("union", "union", "subtract", "intersect"), aBox), { maxLength: 6 })
  .map((steps) => ({
    set: steps.reduce((set, [operation, box]) => set[operation](PacketSet.of(box)), PacketSet.NONE),
    model: PACKETS.map((packet) =>
      steps.reduce((has, [operation, box]) => OPERATIONS[operation](has, inBox(box, packet)), false),
    ),
  }));

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 1, numRuns: 200 });

describe("a packet set agrees with a naive model", () => {
  it.each(Object.keys(OPERATIONS))("on %s", (operation) => {
    holds(aSet, aSet, (a, b) => {
      expect(members(a.set[operation](b.set))).toEqual(
        a.model.map((has, index) => OPERATIONS[operation](has, b.model[index])),
      );
    });
  });

  it("on equality, emptiness, overlap and cover", () => {
    holds(aSet, aSet, (a, b) => {
      expect(a.set.equals(b.set)).toBe(String(a.model) === String(b.model));
      expect(a.set.isEmpty()).toBe(!a.model.includes(true));
      expect(a.set.overlaps(b.set)).toBe(a.model.some((has, index) => has && b.model[index]));
      expect(a.set.covers(b.set)).toBe(b.model.every((has, index) => !has || a.model[index]));
    });
  });

  it("in being the same however it was put together", () => {
    holds(aSet, aSet, ({ set: a }, { set: b }) => {
      expect(a.subtract(b).union(a.intersect(b)).equals(a)).toBe(true);
      expect(a.union(PacketSet.ALL.subtract(a)).equals(PacketSet.ALL)).toBe(true);
    });
  });

  it("on its example, which is there unless the set is empty", () => {
    holds(aSet, ({ set, model }) => {
      const example = set.first();
      expect(example !== undefined && set.has(example)).toBe(model.includes(true));
    });
  });

  it("on its boxes, which hold each packet once", () => {
    holds(aSet, ({ set, model }) => {
      const boxes = set.boxes();
      expect(PACKETS.map((packet) => boxes.filter((box) => inBox(box, packet)).length)).toEqual(model.map(Number));
    });
  });

  it("on lifting a dimension, and on the values that it takes", () => {
    holds(aSet, fc.constantFrom(...FIELDS), ({ set, model }, field) => {
      expect(members(set.ignoring(field))).toEqual(
        PACKETS.map((packet) => CELLS[field].some((cell) => set.has({ ...packet, [field]: cell.edges[0] }))),
      );
      const taken = CELLS[field].filter((cell) =>
        PACKETS.some((packet, index) => model[index] && cell.has(packet[field])),
      );
      expect(set.values(field).edges).toEqual(Ranges.union(taken).edges);
    });
  });

  it("on lifting several dimensions at once", () => {
    holds(aSet, fc.subarray(FIELDS), ({ set }, fields) => {
      expect(set.ignoring(...fields).equals(fields.reduce((lifted, field) => lifted.ignoring(field), set))).toBe(true);
    });
  });

  it("on the part that holds for every protocol and port", () => {
    holds(aSet, ({ set, model }) => {
      const sameEnds = (a, b) => a.source === b.source && a.destination === b.destination;
      expect(members(set.forAllServices())).toEqual(
        PACKETS.map((packet) => PACKETS.every((other, index) => model[index] || !sameEnds(packet, other))),
      );
    });
  });

  it("on whether several sets cover one", () => {
    holds(aSet, fc.array(aSet, { maxLength: 5 }), ({ set, model }, others) => {
      const covered = model.every((has, index) => !has || others.some((other) => other.model[index]));
      expect(set.isCoveredBy(others.map((other) => other.set))).toBe(covered);
    });
  });

  it("on first match", () => {
    holds(fc.array(aSet, { maxLength: 5 }), aSet, (rules, asked) => {
      const first = PACKETS.map((_, index) => rules.findIndex(({ model }) => model[index]));
      const decisions = PacketSet.firstMatch(rules.map(({ set }) => set));

      expect(members(decisions.decidedBy((index) => index % 2 === 0))).toEqual(first.map((index) => index % 2 === 0));
      expect(decisions.deciders(asked.set)).toEqual(
        [...rules.keys()].filter((rule) => first.some((decider, index) => decider === rule && asked.model[index])),
      );
    });
  });

  it("on what enough sources may send", () => {
    holds(aSet, fc.constantFrom(2 ** 31, 2 ** 32), ({ set }, enough) => {
      const weight = (packet) =>
        CELLS.source.reduce(
          (sum, cell) => sum + (set.has({ ...packet, source: cell.edges[0] }) ? countIpv4(cell) : 0),
          0,
        );
      expect(members(set.sentByAtLeast(enough, countIpv4))).toEqual(PACKETS.map((packet) => weight(packet) >= enough));
    });
  });
});

it("ranges agree with a list of points", () => {
  const points = [...Array(12).keys()];
  const toRanges = (chosen) => Ranges.union(chosen.map((point) => Ranges.inclusive(point)));
  holds(fc.subarray(points), fc.subarray(points), (a, b) => {
    for (const [operation, keep] of Object.entries(OPERATIONS)) {
      expect(toRanges(a)[operation](toRanges(b)).edges).toEqual(
        toRanges(points.filter((point) => keep(a.includes(point), b.includes(point)))).edges,
      );
    }
    expect(points.filter((point) => toRanges(a).has(point))).toEqual(a);
    expect(toRanges(a).covers(toRanges(b))).toBe(b.every((point) => a.includes(point)));
    expect(toRanges(a).overlaps(toRanges(b))).toBe(b.some((point) => a.includes(point)));
  });
});

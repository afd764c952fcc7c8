import type { Breadth } from "../../analysis/breadth.ts";
import { telling } from "../../model/describe/traffic.ts";
import type { Hop } from "../../model/report.ts";
import { ADDRESSES, PUBLIC, toAddresses, tryCidr } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { type Point, Ranges } from "../../packets/ranges.ts";
import { present, uniqueBy } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";
import { addressOf, type End, familyOf, outsider, SENDERS } from "../end.ts";
import { only, outcomeOf, untilBlocked } from "../gate.ts";
import { internetHop } from "../internet.ts";
import { isDefault, leadsInward } from "../neighbours.ts";
import { routeTo } from "../routes.ts";
import { formatPoint } from "../witness.ts";
import { absenceOf, type Course, type Destination, memberOf } from "./courses.ts";
import { departure, natHop } from "./outbound.ts";
import { type Asked, addressesOf, type Side } from "./question.ts";

export type Answer = "allowed" | "blocked" | "unknown";

export interface Journey {
  readonly outcome: Answer;
  readonly from: string;
  readonly to: string;
  /** From its source as far as it gets. */
  readonly path: readonly Hop[];
}

// Two large groups make too many pairs to read, or to work out.
const MOST_KINDS = 30;

const ANSWERS: Readonly<Record<Hop["outcome"], Answer>> = { passes: "allowed", unknown: "unknown", blocks: "blocked" };
export const ORDER: readonly Answer[] = ["allowed", "unknown", "blocked"];

export function answerTo(path: readonly Hop[]): Answer {
  return ANSWERS[outcomeOf(path)];
}

/** The path that works, or else the one that gets furthest. */
function best(paths: readonly Hop[][]): Hop[] | undefined {
  const place = (path: readonly Hop[]): number => ORDER.indexOf(answerTo(path));
  return [...paths].sort(
    (a, b) => place(a) - place(b) || (answerTo(a) === "allowed" ? a.length - b.length : b.length - a.length),
  )[0];
}

function exampleOf(addresses: Ranges): Point | undefined {
  return telling(PacketSet.of({ source: addresses.intersect(ADDRESSES) })).first()?.source;
}

function startAt(end: End): Hop {
  return { kind: end.kind, id: end.id, name: end.name, outcome: "passes", detail: `sent from ${addressOf(end)}` };
}

function nameOf({ end, count }: Destination): string {
  return count > 1 ? `${end.name} and ${count - 1} more like it` : end.name;
}

export class Explainer {
  readonly notes: string[] = [];
  readonly #asked: Asked;
  readonly #breadth: Breadth;

  constructor(asked: Asked, breadth: Breadth) {
    this.#asked = asked;
    this.#breadth = breadth;
  }

  journeys(from: Side, to: Destination): Omit<Journey, "outcome">[] {
    const journey = (name: string, path: Hop[]): Omit<Journey, "outcome"> => ({
      from: name,
      to: nameOf(to),
      path: untilBlocked(path),
    });
    if (from.kind === "internet") return this.#fromAnyone(to).map((path) => journey("the Internet", path));
    if (from.kind === "nat") {
      const addresses = addressesOf(from.gateway);
      const paths = addresses.isEmpty()
        ? this.#fromAnyone(to)
        : this.#fromEach(addresses, to.fromInternet(), internetHop);
      return paths.map((path) => journey(from.gateway.name, [natHop(from.gateway), ...path]));
    }
    if (from.kind === "addresses") {
      const sender = outsider(from.addresses);
      const start = (name: string): Hop => ({ kind: "address", name, outcome: "passes", detail: "the sender" });
      const paths =
        to.fromInside && isInside(from.addresses, to.end)
          ? this.#fromEach(from.addresses, to.fromInside(sender), start)
          : this.#fromEach(from.addresses, to.fromInternet(), internetHop);
      return paths.map((path) => journey(sender.name, path));
    }
    return this.sendersOf(from, to.targets).flatMap((end) =>
      this.#fromHost(end, to, from.kind === "rules" ? absenceOf(end, from.firewall, from.map) : undefined).map((path) =>
        journey(end.name, path),
      ),
    );
  }

  sendersOf(side: Side, apart?: ReadonlySet<End>): End[] {
    if (side.kind === "rules") return [memberOf(side.firewall, side.map)];
    if (side.kind === "balancer") return side.map.nodesOf(side.balancer, "ipv4");
    if (side.kind !== "ends") return [];
    return this.capped(uniqueBy([...side.ends].reverse(), (end) => `${end.key} ${apart?.has(end)}`).reverse());
  }

  capped<T>(kinds: readonly T[]): T[] {
    if (kinds.length > MOST_KINDS)
      this.notes.push(
        `Only ${MOST_KINDS} of ${kinds.length} kinds of host were tried: name an interface to ask about another.`,
      );
    return kinds.slice(0, MOST_KINDS);
  }

  /** "The Internet" is anyone at all, so an allowlist of a few addresses keeps it out. */
  #fromAnyone(to: Destination): Hop[][] {
    const courses = to.fromInternet();
    const through = (bound: "certain" | "possible"): Ranges =>
      Ranges.union(courses.map(({ senders }) => senders[bound]));
    const [certain, possible] = [through("certain"), through("possible")];
    const broad = [certain, possible].find((sources) => this.#breadth.isBroad(sources));
    const few = toAddresses(possible.intersect(PUBLIC));
    if (!broad && few.length > 0) this.notes.push(`Of the Internet, only ${listOf(few, 8)} can get to ${nameOf(to)}.`);
    const anyone = Ranges.union(courses.map(({ open }) => open)).subtract(possible);
    const source = exampleOf((broad ?? anyone).intersect(PUBLIC));
    return present([source === undefined ? undefined : this.#follow(source, courses, internetHop)]);
  }

  /** One path for the addresses that get through, and one for those that do not. */
  #fromEach(addresses: Ranges, courses: readonly Course[], start: (source: string) => Hop): Hop[][] {
    const certain = Ranges.union(courses.map(({ senders }) => senders.certain));
    const possible = Ranges.union(courses.map(({ senders }) => senders.possible));
    const parts = [
      addresses.intersect(certain),
      addresses.intersect(possible).subtract(certain),
      addresses.subtract(possible),
    ];
    return present(present(parts.map(exampleOf)).map((source) => this.#follow(source, courses, start)));
  }

  #follow(source: Point, courses: readonly Course[], start: (source: string) => Hop): Hop[] | undefined {
    const own = courses.filter(({ open }) => open.has(source));
    return best(own.map((course) => [start(formatPoint(source)), ...course.hops(source)]));
  }

  /** `absence` is set for a stand-in. */
  #fromHost(from: End, to: Destination, absence: Hop | undefined): Hop[][] {
    const start = absence ?? startAt(from);
    const inside = (to.fromInside?.(from) ?? []).flatMap((course) => {
      const source = exampleOf(course.senders.possible) ?? from.addresses.edges[0] ?? 0;
      return [[start, ...course.hops(source)]];
    });
    const isNear =
      to.fromInside && (absence !== undefined || !to.end.subnet || from.subnet?.network === to.end.subnet.network);
    if (isNear) return present([best(inside)]);
    const outside = this.#overInternet(from, to).map((path) => untilBlocked([start, ...path]));
    const direct = best(inside);
    if (!direct || outside.some((path) => best([direct, path]) === path && answerTo(path) !== "blocked"))
      return outside;
    return answerTo(direct) === "blocked" && to.publicText && !isRoutedTo(from, to.end) && outside.length > 0
      ? outside
      : [direct];
  }

  #overInternet(from: End, to: Destination): Hop[][] {
    const destination = tryCidr(to.publicText ?? "")?.edges[0] ?? exampleOf(SENDERS[from.family]) ?? 0;
    if (familyOf(only(destination)) !== from.family) return [];
    const { hops, addresses } = departure(from, destination, this.#asked);
    const paths = addresses ? this.#fromEach(addresses, to.fromInternet(), internetHop) : this.#fromAnyone(to);
    return paths.map((path) => [...hops, ...path]);
  }
}

function isRoutedTo(from: End, to: End): boolean {
  const route = routeTo(from.subnet?.routeTable, to.addresses.edges[0] ?? 0);
  return route !== undefined && leadsInward(route) && !isDefault(route);
}

/** A public address is inside too, where it is the network's own or is routed in. */
function isInside(addresses: Ranges, to: End): boolean {
  const own = to.map?.network(to.subnet?.network)?.ranges;
  return !PUBLIC.overlaps(addresses) || own?.covers(addresses) === true || isRoutedTo(to, outsider(addresses));
}

export function outward(senders: readonly End[], to: Side, asked: Asked): Omit<Journey, "outcome">[] {
  return senders.flatMap((from) => {
    const wanted = to.kind === "addresses" ? to.addresses : PUBLIC;
    const destination = exampleOf(wanted.intersect(SENDERS[from.family]));
    if (destination === undefined) return [];
    const name = formatPoint(destination);
    const last: Hop = {
      kind: "address",
      name,
      outcome: "passes",
      detail: "it is outside what was read, and so are its own firewalls",
    };
    return [
      {
        from: from.name,
        to: name,
        path: untilBlocked([startAt(from), ...departure(from, destination, asked).hops, last]),
      },
    ];
  });
}

// The courses that a packet can take to one destination.
import type { NetworkSetting } from "../../baseline/model/baseline.ts";
import type { Balancer } from "../../model/balancer.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { Hop } from "../../model/report.ts";
import { ADDRESSES, IPV4, IPV6 } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { GROUPS, membersOf } from "../../packets/peers.ts";
import { type Point, Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { append, groupBy, present, unique } from "../../util/collections.ts";
import { Arrivals, listenerGates } from "../arrivals.ts";
import { type End, outsider } from "../end.ts";
import { ownGates } from "../firewalls.ts";
import { gapBehind } from "../gaps.ts";
import { type Bounds, fact } from "../gate.ts";
import { arriving } from "../internet.ts";
import type { NetworkMap } from "../map.ts";
import { between, Passage } from "../passage.ts";
import { publicWaysThrough } from "../public-ways.ts";
import { routeGate } from "../routes.ts";
import { type Way, waysThrough } from "../ways.ts";
import { hairpinOn, lastHopAt, narrowedTo } from "./listeners.ts";
import type { Asked, Side } from "./question.ts";

export interface Course {
  /** The addresses that can try it at all, and those that get through. */
  readonly open: Ranges;
  readonly senders: Bounds<Ranges>;
  hops(source: Point): Hop[];
}

/** One host, or several that fare alike. */
export interface Destination {
  readonly end: End;
  readonly count: number;
  /** Its address on the Internet, where that is known. */
  readonly publicText?: string;
  /** Behind a balancer, its targets, which fare differently as its clients. */
  readonly targets?: ReadonlySet<End>;
  readonly fromInternet: () => Course[];
  /** Left out for what cannot be called by a private address. */
  readonly fromInside?: (from: End) => Course[];
}

function courseOf(passage: Passage, open: Ranges, { protocol, port }: Asked): Course {
  return {
    open,
    senders: passage.senders(protocol, port),
    hops: (source) => arriving(passage.hopsFrom(source, protocol, port), passage.to),
  };
}

function courseOn(way: Way, end: End = way.end): Course {
  return {
    open: way.entrance.sender.addresses,
    senders: way.served,
    hops: (source) => arriving(way.hops(source), end),
  };
}

function allOf({ family }: End): Ranges {
  return family === "ipv4" ? IPV4 : IPV6;
}

function direct(from: End, to: End, asked: Asked): Course[] {
  if (from.family !== to.family) return [];
  const isNear = from.map !== undefined || to.map?.network(to.subnet?.network)?.ranges.covers(from.addresses);
  // Whoever asks about a private address knows that it is connected; what can be checked is the way back.
  const back = { local: "passes", peering: "passes", transit: "passes", vpn: "passes", appliance: "passes" } as const;
  const gates = [...between(from, to).gates, ...(isNear ? [] : [routeGate(to, "source", back)]), ...listenerGates(to)];
  return [courseOf(new Passage(gates, from.addresses, to), from.addresses, asked)];
}

/** A stand-in for the members of a group, with any address that they could have. */
export function memberOf(firewall: Firewall, map: NetworkMap): End {
  const ranges = Ranges.union(present(firewall.networks.map(({ id }) => map.network(id)?.ranges))).intersect(IPV4);
  return {
    kind: "interface",
    name: `a member of ${firewall.name}`,
    addresses: ranges.isEmpty() ? IPV4 : ranges,
    family: "ipv4",
    peers: map.cloud === "azure" ? GROUPS : membersOf(firewall.id),
    firewalls: [firewall.id],
    map,
    key: firewall.id,
  };
}

/** For a stand-in, why no real member is known. */
export function absenceOf({ name }: End, firewall: Firewall, map: NetworkMap): Hop {
  const gap = gapBehind(map, firewall, PacketSet.ALL);
  return { kind: "interface", name, outcome: gap ? "unknown" : "blocks", detail: gap ?? "there is none" };
}

/** Puts `last` in the place of the arrival, if the packet gets that far. */
function endingIn(course: Course, last: Hop | undefined): Course {
  const hops = (source: Point): Hop[] => {
    const path = course.hops(source);
    return last && path.at(-1)?.outcome !== "blocks" ? [...path.slice(0, -1), last] : path;
  };
  return { ...course, hops };
}

function byRulesAlone(firewall: Firewall, map: NetworkMap, asked: Asked): Destination {
  const end = memberOf(firewall, map);
  const from = (sender: End): Course[] => {
    const gates = [
      ...ownGates("egress", sender, end),
      ...ownGates("ingress", end, sender),
      fact(absenceOf(end, firewall, map)),
    ];
    const passage = new Passage(gates, sender.addresses, end);
    const { protocol, port } = asked;
    return [
      {
        open: sender.addresses,
        senders: passage.senders(protocol, port),
        hops: (source) => passage.hopsFrom(source, protocol, port),
      },
    ];
  };
  return { end, count: 1, fromInternet: () => from(outsider(ADDRESSES)), fromInside: from };
}

export class Destinations {
  readonly #asked: Asked;
  readonly #arrivalsIn: (map: NetworkMap) => Arrivals;

  readonly #waysIn = memoise((map: NetworkMap) => {
    const ways = new Map<End | string, Way[]>();
    for (const way of map.scope.topology.balancers.flatMap((balancer) => publicWaysThrough(map, balancer))) {
      if (way.listener.protocol !== this.#asked.protocol || way.target.port !== this.#asked.port) continue;
      for (const end of way.ends) append(ways, end.interface ? end : end.key, way);
    }
    return ways;
  });

  constructor(asked: Asked, settings: readonly NetworkSetting[]) {
    this.#asked = asked;
    this.#arrivalsIn = memoise((map: NetworkMap) => new Arrivals(map, settings));
  }

  of(side: Side & { kind: "ends" | "rules" | "balancer" }): Destination[] {
    if (side.kind === "rules") return [byRulesAlone(side.firewall, side.map, this.#asked)];
    if (side.kind === "balancer") return this.#behind(side.balancer, side.map);
    const alike = groupBy(
      side.ends,
      (end) =>
        `${end.key} ${this.#waysTo(end)
          .map(({ balancer }) => balancer.id)
          .join()}`,
    );
    return [...alike.values()].flatMap((same) =>
      same.slice(0, 1).map((end) => this.#host(end, same.length, side.by === "public")),
    );
  }

  #waysTo(end: End): Way[] {
    return (end.map && this.#waysIn(end.map).get(end.interface ? end : end.key)) ?? [];
  }

  #host(end: End, count: number, onlyPublic: boolean): Destination {
    const straight = (end.map ? this.#arrivalsIn(end.map).passagesTo(end) : []).map((passage) =>
      courseOf(passage, allOf(end), this.#asked),
    );
    return {
      end,
      count,
      publicText: end.public?.text,
      fromInternet: () => [...straight, ...(onlyPublic ? [] : this.#waysTo(end).map((way) => courseOn(way, end)))],
      fromInside: onlyPublic ? undefined : (from) => direct(from, end, this.#asked),
    };
  }

  /** The targets of the listener that is asked about, or else the balancer itself. */
  #behind(whole: Balancer, map: NetworkMap): Destination[] {
    const balancer = narrowedTo(whole, this.#asked);
    const isPublic = balancer.publicFamilies.length > 0;
    const toHosts = (ways: readonly Way[]): Way[] => ways.filter(({ end }) => end.kind === "interface");
    const inside = memoise((from: End) =>
      toHosts(
        waysThrough(map, balancer, { public: false, sender: (family) => (family === from.family ? from : undefined) }),
      ),
    );
    const keyOf = ({ end, target }: Way): string => `${end.key} ${target.port}`;
    const known = isPublic ? toHosts(publicWaysThrough(map, balancer)) : inside(outsider(IPV4));
    if (known.length === 0) return this.#itself(balancer, map);
    const atNodes = (): Course[] =>
      map.allNodesOf(balancer).flatMap((node) => this.#host(node, 1, true).fromInternet());
    return [...groupBy(known, keyOf)].map(([key, ways]): Destination => {
      const { end, ends, entrance } = ways[0] as Way;
      const fromInside = (from: End): Course[] =>
        inside(from)
          .filter((way) => keyOf(way) === key)
          .map((way) => endingIn(courseOn(way), hairpinOn(way, from)));
      return {
        end,
        count: unique(ends).length,
        targets: new Set(ends),
        publicText: (entrance.node ?? entrance.listener.frontend)?.public?.text,
        fromInternet: () => (isPublic ? ways.map((way) => courseOn(way)) : atNodes()),
        fromInside: isPublic ? undefined : fromInside,
      };
    });
  }

  #itself(balancer: Balancer, map: NetworkMap): Destination[] {
    const last = lastHopAt(balancer);
    const isPublic = balancer.publicFamilies.length > 0;
    if (balancer.type === "azure" && isPublic) {
      // A public frontend lies in no subnet, so nothing stands before it.
      const course = { open: ADDRESSES, senders: { certain: Ranges.NONE, possible: Ranges.NONE }, hops: () => [last] };
      return [{ end: outsider(IPV4, balancer.name), count: 1, fromInternet: () => [course] }];
    }
    const closed = (courses: readonly Course[]): Course[] => courses.map((course) => endingIn(course, last));
    return map.allNodesOf(balancer).map((node) => {
      const { fromInternet, fromInside, ...host } = this.#host(node, 1, isPublic);
      return {
        ...host,
        fromInternet: () => closed(fromInternet()),
        fromInside: fromInside && ((from) => closed(fromInside(from))),
      };
    });
  }
}

import type { ExposureThreshold } from "../../analysis/exposure-threshold.ts";
import { preferredExamples } from "../../model/describe/traffic.ts";
import { gatewayAddresses } from "../../model/gateway.ts";
import type { Hop } from "../../model/report.ts";
import { ADDRESSES, PUBLIC, toAddresses, tryCidr } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { type Point, Ranges } from "../../packets/ranges.ts";
import { firstNonEmpty, groupAlike, present } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";
import { directConnection, packetsBetween } from "../connection.ts";
import { internetOf } from "../connections.ts";
import { findEgressPath, natHop } from "../egress-path.ts";
import {
  addressOf,
  type Endpoint,
  externalEndpoint,
  FAMILY_SOURCES,
  familyOf,
  pointRange,
  publicAddressOf,
} from "../endpoint.ts";
import { type Bounds, hopAt, unknownHop, untilBlocked } from "../hop-filter.ts";
import { addressHop, internetHop } from "../internet.ts";
import type { Path } from "../path.ts";
import { formatPoint } from "../witness.ts";
import {
  askedPackets,
  asOne,
  type CandidatePath,
  fromConnection,
  noMemberHop,
  placeholderMember,
  type QueryDestination,
} from "./candidate-paths.ts";
import type { QueryEndpoint, QueryService } from "./query.ts";

export type TraceOutcome = "allowed" | "blocked" | "unknown";

export interface Trace {
  readonly outcome: TraceOutcome;
  readonly from: string;
  readonly to: string;
  /** The hops from the source, as far as the packet gets. */
  readonly path: readonly Hop[];
}

// Two large groups make too many pairs to read, or to work out.
const MAX_CLASSES = 30;

export const OUTCOME_ORDER: readonly TraceOutcome[] = ["allowed", "unknown", "blocked"];

function traceOutcome(path: readonly Hop[]): TraceOutcome {
  if (path.some(({ outcome }) => outcome === "blocks")) return "blocked";
  return path.some(({ outcome }) => outcome === "unknown") ? "unknown" : "allowed";
}

function toTrace(from: string, to: string, hops: readonly Hop[]): Trace {
  return { outcome: traceOutcome(hops), from, to, path: untilBlocked(hops) };
}

function sendersOf(candidates: readonly CandidatePath[]): Bounds<Ranges> {
  return {
    certain: Ranges.union(candidates.map(({ senders }) => senders.certain)),
    possible: Ranges.union(candidates.map(({ senders }) => senders.possible)),
  };
}

/** The path that works, or else the one that gets furthest. */
function bestPath(paths: readonly Hop[][]): Hop[] | undefined {
  const rank = (path: readonly Hop[]): number => OUTCOME_ORDER.indexOf(traceOutcome(path));
  return [...paths].sort(
    (a, b) => rank(a) - rank(b) || (traceOutcome(a) === "allowed" ? a.length - b.length : b.length - a.length),
  )[0];
}

function exampleAddress(addresses: Ranges): Point | undefined {
  return preferredExamples(PacketSet.of({ source: addresses.intersect(ADDRESSES) })).first()?.source;
}

/** One of the addresses that get through, one that may, and one that does not. */
function examplesOf(addresses: Ranges, { certain, possible }: Bounds<Ranges>): Point[] {
  const parts = [
    addresses.intersect(certain),
    addresses.intersect(possible).subtract(certain),
    addresses.subtract(possible),
  ];
  return present(parts.map(exampleAddress));
}

/** Rules in other scopes may tell the hosts of a class apart by address. This gives one for each way that they fare. */
function distinctSenders(ends: readonly [Endpoint, ...Endpoint[]], to: QueryDestination | undefined): Endpoint[] {
  const send = to?.from ?? to?.fromInside;
  if (ends.length === 1 || !send) return [ends[0]];
  const { certain, possible } = sendersOf(send(asOne(ends)));
  return groupAlike(ends, ({ addresses }) => [certain, possible].map((each) => each.overlaps(addresses)).join()).map(
    ([first]) => first,
  );
}

function sourceHop(end: Endpoint): Hop {
  return hopAt(end, "passes", `sent from ${addressOf(end)}`);
}

function nameOf({ end, count }: QueryDestination): string {
  return count > 1 ? `${end.name} and ${count - 1} more like it` : end.name;
}

export class Tracer {
  readonly notes: string[] = [];
  /** Whether some hosts were not tried. */
  isCapped = false;
  readonly #service: QueryService;
  readonly #threshold: ExposureThreshold;

  constructor(service: QueryService, threshold: ExposureThreshold) {
    this.#service = service;
    this.#threshold = threshold;
  }

  trace(from: QueryEndpoint, to: QueryDestination): Trace[] {
    const sentBy = (sender: string, paths: Hop[][]): Trace[] => paths.map((path) => toTrace(sender, nameOf(to), path));
    if (from.kind === "internet") return sentBy("the Internet", this.#fromAnyone(to));
    if (from.kind === "nat") {
      const addresses = gatewayAddresses(from.gateway);
      const paths = addresses.isEmpty() ? this.#fromAnyone(to) : this.#fromEach(addresses, to.fromInternet());
      return paths.map((path) => toTrace(from.gateway.name, nameOf(to), [natHop(from.gateway), ...path]));
    }
    if (from.kind === "addresses") {
      const sender = externalEndpoint(from.addresses);
      const isInside = !internetOf(to.end).overlaps(from.addresses);
      const candidates = (to.from ?? (isInside ? to.fromInside : undefined))?.(sender) ?? to.fromInternet();
      const start = isInside ? (name: string): Hop => addressHop(name, "the sender") : internetHop;
      return sentBy(sender.name, this.#fromEach(from.addresses, candidates, start));
    }
    return this.findSenders(from, to).flatMap((end) => {
      const absence = from.kind === "rules" ? noMemberHop(end, from.firewall, from.map) : undefined;
      return sentBy(end.name, this.#fromHost(end, to, absence));
    });
  }

  findSenders(endpoint: QueryEndpoint, to?: QueryDestination): Endpoint[] {
    if (endpoint.kind === "rules") return [placeholderMember(endpoint.firewall, endpoint.map)];
    if (endpoint.kind === "balancer") return endpoint.map.nodesOf(endpoint.balancer, "ipv4");
    if (endpoint.kind !== "ends") return [];
    const classOf = (end: Endpoint): string => {
      const address = publicAddressOf(end);
      return [end.key, to?.targets?.has(end), address && to?.end.map?.intervalOf(address)].join(" ");
    };
    return this.capped(groupAlike(endpoint.ends, classOf)).flatMap((same) => distinctSenders(same, to));
  }

  capped<T>(classes: readonly T[]): T[] {
    if (classes.length > MAX_CLASSES) {
      this.isCapped = true;
      this.notes.push(
        `Only ${MAX_CLASSES} of ${classes.length} kinds of host were tried: name an interface to ask about another.`,
      );
    }
    return classes.slice(0, MAX_CLASSES);
  }

  /** "The Internet" is anyone at all, so an allowlist of a few addresses keeps it out. */
  #fromAnyone(to: QueryDestination): Hop[][] {
    const candidates = to.fromInternet();
    const { certain, possible } = sendersOf(candidates);
    // Where only a few get through for certain, none of them can stand for the many that may.
    const doubtful = this.#threshold.isBroad(possible) ? possible.subtract(certain) : undefined;
    const broad = this.#threshold.isBroad(certain) ? certain : doubtful;
    const few = toAddresses(possible.intersect(PUBLIC));
    if (!broad && few.length > 0) this.notes.push(`Of the Internet, only ${listOf(few, 8)} can get to ${nameOf(to)}.`);
    const anyone = Ranges.union(candidates.map(({ open }) => open)).subtract(possible);
    const source = exampleAddress((broad ?? anyone).intersect(PUBLIC));
    return present([source === undefined ? undefined : this.#follow(source, candidates, internetHop)]);
  }

  /** One path for the addresses that get through, and one for those that do not. */
  #fromEach(addresses: Ranges, candidates: readonly CandidatePath[], start = internetHop): Hop[][] {
    return present(
      examplesOf(addresses, sendersOf(candidates)).map((source) => this.#follow(source, candidates, start)),
    );
  }

  #follow(source: Point, candidates: readonly CandidatePath[], start: (source: string) => Hop): Hop[] | undefined {
    const own = candidates.filter(({ open }) => open.has(source));
    return bestPath(own.map((candidate) => [start(formatPoint(source)), ...candidate.hops(source)]));
  }

  /** `absence` is set where the sender is a placeholder. */
  #fromHost(from: Endpoint, to: QueryDestination, absence: Hop | undefined): Hop[][] {
    const start = absence ?? sourceHop(from);
    const follow = (candidate: CandidatePath): Hop[] => {
      const source = exampleAddress(candidate.senders.possible) ?? from.addresses.edges[0] ?? 0;
      return untilBlocked([start, ...candidate.hops(source)]);
    };
    if (to.from) {
      const all = to.from(from);
      const meant = all.filter(({ isFallback, senders }) => !isFallback || !senders.possible.isEmpty());
      return present([bestPath(firstNonEmpty(meant, all).map(follow))]);
    }
    if (to.fromInside) return present([bestPath(to.fromInside(from).map(follow))]);
    return this.#overInternet(from, to).map((path) => untilBlocked([start, ...path]));
  }

  #overInternet(from: Endpoint, to: QueryDestination): Hop[][] {
    const destination = tryCidr(to.publicText ?? "")?.edges[0] ?? exampleAddress(FAMILY_SOURCES[from.family]) ?? 0;
    if (familyOf(pointRange(destination)) !== from.family) return [];
    const { path: out, addresses } = findEgressPath(from, externalEndpoint(pointRange(destination)));
    const hops = egressHops(from, out, destination, this.#service);
    const paths = addresses ? this.#fromEach(addresses, to.fromInternet()) : this.#fromUnknown(to);
    return paths.map((path) => [...hops, ...path]);
  }

  /** A sender whose public address is not known may be on an allowlist. */
  #fromUnknown(to: QueryDestination): Hop[][] {
    const candidates = to.fromInternet();
    const { certain, possible } = sendersOf(candidates);
    const source = exampleAddress(possible.intersect(PUBLIC));
    if (source === undefined || this.#threshold.isBroad(certain)) return this.#fromAnyone(to);
    const start = (name: string): Hop =>
      unknownHop("internet", "Internet", `its address is not known, and may be ${name}`);
    return present([this.#follow(source, candidates, start)]);
  }
}

function egressHops(from: Endpoint, path: Path, destination: Point, service: QueryService): Hop[] {
  const sent = packetsBetween(from, externalEndpoint(pointRange(destination)));
  const candidate = fromConnection(directConnection(path, sent), path.to, service);
  return candidate.hops(exampleAddress(candidate.senders.possible) ?? from.addresses.edges[0] ?? 0);
}

/** One address stands for the Internet. Of named addresses, one stands for each outcome. */
export function traceOutbound(senders: readonly Endpoint[], to: QueryEndpoint, service: QueryService): Trace[] {
  return senders.flatMap((from) => {
    const all = (to.kind === "addresses" ? to.addresses : PUBLIC).intersect(FAMILY_SOURCES[from.family]);
    const example = exampleAddress(all);
    if (example === undefined) return [];
    const wanted = to.kind === "addresses" ? all : pointRange(example);
    const { path } = findEgressPath(from, externalEndpoint(wanted));
    const reached = (packets: PacketSet): Ranges => packets.intersect(askedPackets(service)).values("destination");
    return examplesOf(wanted, { certain: reached(path.certain), possible: reached(path.possible) }).map(
      (destination) => {
        const name = formatPoint(destination);
        const last = addressHop(name, "it is outside what was read, and so are its own firewalls");
        return toTrace(from.name, name, [sourceHop(from), ...egressHops(from, path, destination, service), last]);
      },
    );
  });
}

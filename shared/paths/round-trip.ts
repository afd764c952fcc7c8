// The filters of a connection along one routed path: the firewalls, the hops there, and the hops of the reply.
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { present } from "../util/collections.ts";
import { forked, fromAnySource, translated } from "./compose.ts";
import type { Endpoint } from "./endpoint.ts";
import { egressFilters, ingressFilters } from "./firewall-filters.ts";
import { fixedHop, type HopDevice, type HopFilter, hopAt } from "./hop-filter.ts";
import type { Step } from "./hops/next-hop.ts";
import { findRoutedPaths, type RoutedPath } from "./walk.ts";

function withoutGroups(end: Endpoint): Endpoint {
  return { ...end, peers: Ranges.NONE };
}

function filtersOf(steps: readonly Step[]): HopFilter[] {
  return steps.flatMap(({ filters }) => filters);
}

/** A device that tracks connections drops a reply whose request it did not see, and may not bear the reverse. */
function asymmetryFilters(there: readonly Step[], back: RoutedPath): HopFilter[] {
  const devices = (steps: readonly Step[]): HopDevice[] => present(steps.map((step) => step.stateful));
  const only = (some: readonly Step[], others: readonly Step[]): HopDevice[] =>
    devices(some).filter(({ id }) => !devices(others).some((other) => other.id === id));
  const bypassed = back.end.kind === "network" ? only(there, back.steps) : [];
  return [
    ...only(back.steps, there).map((device) => hopAt(device, "blocks", "it gets the reply, but never saw the request")),
    ...bypassed.map((device) => hopAt(device, "unknown", "the reply goes round it, so it may drop the connection")),
  ].map((hop) => fixedHop(hop));
}

/** The way back from the receiver. `there` are the steps of the request, where those are known. */
export function replyFilters(sender: Endpoint, receiver: Endpoint, there?: readonly Step[]): readonly HopFilter[] {
  return forked(
    findRoutedPaths(receiver, sender, true).map((back) => ({
      packets: PacketSet.of({ source: back.addresses }),
      filters: [...filtersOf(back.steps), ...(there ? asymmetryFilters(there, back) : [])],
    })),
  );
}

/** Builds the filters of the routed paths to one endpoint. Paths share the filter objects on which they agree. */
export class RoundTrip {
  readonly #to: Endpoint;
  readonly #built = new Map<string, readonly HopFilter[]>();

  constructor(to: Endpoint) {
    this.#to = to;
  }

  /** `last` is what a packet for an external address meets after the steps, with the source that it has by then. */
  along(
    from: Endpoint,
    { steps, end }: Pick<RoutedPath, "steps" | "end">,
    last: readonly HopFilter[] = [],
  ): HopFilter[] {
    const cut = steps.findIndex(({ source }) => source);
    const own = cut < 0 ? steps : steps.slice(0, cut + 1);
    const next = own.at(-1)?.source;
    const there = [...this.#leaving(from, own), ...filtersOf(own)];
    if (!next) return [...there, ...(this.#to.map ? this.#arriving(from, own, end) : last)];
    const behind = translated(this.along(next, { steps: steps.slice(cut + 1), end }, last), next.addresses);
    // The translator has seen the request, and sends the reply on.
    return [...there, ...behind, ...replyFilters(from, next, own.slice(0, -1))];
  }

  #leaving(from: Endpoint, steps: readonly Step[]): readonly HopFilter[] {
    const hides = steps.some(({ source, groupReferences = "both" }) => source || groupReferences !== "both");
    return this.#once(["out", from.key, hides], () => egressFilters(from, hides ? withoutGroups(this.#to) : this.#to));
  }

  /** The receiver's firewalls are listed even where the packet is dropped before them, as they show what is latent. */
  #arriving(from: Endpoint, steps: readonly Step[], end: RoutedPath["end"]): readonly HopFilter[] {
    const to = this.#to;
    const hides = steps.some(({ groupReferences }) => groupReferences === "none");
    const firewalls = this.#once(["in", from.key, hides], () => ingressFilters(hides ? withoutGroups(from) : from, to));
    if (end.kind === "dropped") return firewalls;
    // Every network has a route to itself, so no route stops the reply to every source.
    if (end.kind === "unknown" && !end.keepsSource)
      return this.#once(["any", from.key, hides], () => firewalls.map(fromAnySource));
    const devices = steps.flatMap(({ stateful }) => stateful?.id ?? []);
    return [...firewalls, ...this.#once(["back", from.key, devices], () => replyFilters(from, to, steps))];
  }

  #once(parts: readonly unknown[], build: () => readonly HopFilter[]): readonly HopFilter[] {
    const key = parts.join();
    const filters = this.#built.get(key) ?? build();
    this.#built.set(key, filters);
    return filters;
  }
}

/** The filters between two endpoints of the estate, over every path that the routes allow. */
export function routedFilters(from: Endpoint, to: Endpoint): readonly HopFilter[] {
  const trip = new RoundTrip(to);
  return forked(
    findRoutedPaths(from, to).map((routedPath) => ({
      packets: PacketSet.of({ destination: routedPath.addresses }),
      filters: trip.along(from, routedPath),
    })),
  );
}

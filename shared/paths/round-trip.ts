// The filters of a connection along one course: the firewalls, the hops there, and the hops of the reply.
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { present } from "../util/collections.ts";
import { forked, fromAnySource, translated } from "./compose.ts";
import type { Endpoint } from "./endpoint.ts";
import { egressFilters, ingressFilters } from "./firewall-filters.ts";
import { fixedHop, type HopFilter, hopAt } from "./hop-filter.ts";
import type { Step } from "./hops/next-hop.ts";
import { type Course, findCourses } from "./walk.ts";

function withoutGroups(end: Endpoint): Endpoint {
  return { ...end, peers: Ranges.NONE };
}

function filtersOf(steps: readonly Step[]): HopFilter[] {
  return steps.flatMap(({ filters }) => filters);
}

/** A device that tracks connections drops a reply whose request it did not see, and may not bear the reverse. */
function asymmetryFilters(there: readonly Step[], back: Course): HopFilter[] {
  const devices = (steps: readonly Step[]): NonNullable<Step["stateful"]>[] =>
    present(steps.map((step) => step.stateful));
  const only = (some: readonly Step[], others: readonly Step[]): NonNullable<Step["stateful"]>[] =>
    devices(some).filter(({ id }) => !devices(others).some((other) => other.id === id));
  const bypassed = back.end.kind === "network" ? only(there, back.steps) : [];
  return [
    ...only(back.steps, there).map((device) => hopAt(device, "blocks", "it gets the reply, but never saw the request")),
    ...bypassed.map((device) => hopAt(device, "unknown", "the reply goes round it, so it may drop the connection")),
  ].map((hop) => fixedHop(hop));
}

function replyFilters(sender: Endpoint, receiver: Endpoint, there: readonly Step[]): readonly HopFilter[] {
  return forked(
    findCourses(receiver, sender, true).map((back) => ({
      packets: PacketSet.of({ source: back.addresses }),
      filters: [...filtersOf(back.steps), ...asymmetryFilters(there, back)],
    })),
  );
}

/** The filters of a connection from one source address, up to the next translation and then behind it. */
function stretch(
  from: Endpoint,
  to: Endpoint,
  steps: readonly Step[],
  course: Course,
  last: readonly HopFilter[],
): HopFilter[] {
  const cut = steps.findIndex(({ source }) => source);
  const own = cut < 0 ? steps : steps.slice(0, cut + 1);
  const next = own.at(-1)?.source;
  const hidesFromSender = next || own.some(({ groupReferences = "both" }) => groupReferences !== "both");
  const there = [...egressFilters(from, hidesFromSender ? withoutGroups(to) : to), ...filtersOf(own)];
  if (next) {
    const behind = translated(stretch(next, to, steps.slice(cut + 1), course, last), next.addresses);
    // The translator is the reply's sender from here on, and has seen the request.
    return [...there, behind, ...replyFilters(from, next, own.slice(0, -1))];
  }
  const { end } = course;
  if (end.kind === "dropped") return there;
  if (end.kind === "internet" || !to.map) return [...there, ...last];
  // Every network has a route to itself, so no route stops the reply to every source.
  if (end.kind === "unknown" && !end.keepsSource) return [...there, ...ingressFilters(from, to).map(fromAnySource)];
  const seen = own.some(({ groupReferences }) => groupReferences === "none") ? withoutGroups(from) : from;
  return [...there, ...ingressFilters(seen, to), ...replyFilters(from, to, own)];
}

/** `last` is what a packet for an external address meets after the course, with the source that it has by then. */
export function courseFilters(
  from: Endpoint,
  to: Endpoint,
  course: Course,
  last: readonly HopFilter[] = [],
): HopFilter[] {
  return stretch(from, to, course.steps, course, last);
}

/** The filters between an endpoint of the estate and another endpoint, over every course that the routes allow. */
export function routedFilters(from: Endpoint, to: Endpoint): readonly HopFilter[] {
  return forked(
    findCourses(from, to).map((course) => ({
      packets: PacketSet.of({ destination: course.addresses }),
      filters: courseFilters(from, to, course),
    })),
  );
}

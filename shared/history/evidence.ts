// The evidence for a period. Programs depend on these fields: add to them, but never rename or remove one.

import pLimit from "p-limit";
import { groupBy, unique } from "../util/collections.ts";
import { InputError } from "../util/errors.ts";
import type { StateStore } from "../util/io.ts";
import { earlierOf, laterOf, msBetween, toSecond } from "../util/time.ts";
import { type CoverageGap, coverageIn, type Interval, type Watched } from "./coverage.ts";
import type { FirewallEvent, HistoryEvent } from "./event.ts";
import { type Exposure, findExposures } from "./exposures.ts";
import { readKnownFirewalls } from "./firewalls.ts";
import { SCOPES_AT_ONCE } from "./layout.ts";
import { fitsResource, type HistoryQuery, readCoverage, readHistory } from "./read.ts";
import { fitsTraffic, type TrafficFilter } from "./traffic-filter.ts";

export interface TimedExposure extends Exposure {
  /** From its opening to its closing or, while it is open, to its scope's last scan. */
  readonly seconds: number;
  readonly secondsInPeriod: number;
}

export interface Evidence {
  readonly version: 1;
  readonly since: string;
  readonly until: string;
  /** `not-exposed` needs a period with no gap, and with no change that could not be graded. */
  readonly verdict: "exposed" | "not-exposed" | "unknown";
  /** No event is about a resource of the name that was asked for, so the name may be wrong. */
  readonly unknownResource?: true;
  readonly watched: readonly Watched[];
  readonly gaps: readonly CoverageGap[];
  readonly exposures: readonly TimedExposure[];
  /** The changes to firewalls that fit a port or an address, and those that could not be graded. */
  readonly changes: readonly FirewallEvent[];
}

export function isUngraded({ unknownRule, ungraded, direction }: FirewallEvent): boolean {
  return direction === "ingress" && Boolean(unknownRule ?? ungraded);
}

function timed(exposure: Exposure, period: Interval, lastScan = exposure.opened): TimedExposure {
  const { opened, closed = lastScan } = exposure;
  const seconds = (from: string, to: string): number => Math.max(0, Math.round(msBetween(from, to) / 1000));
  const inPeriod = seconds(laterOf(opened, period.from), earlierOf(closed, period.to));
  return { ...exposure, seconds: seconds(opened, closed), secondsInPeriod: inPeriod };
}

function periodOf({ since, until }: HistoryQuery, events: readonly HistoryEvent[], latest: string): Interval {
  const to = earlierOf(until ?? latest, latest);
  if (since && since > to) throw new InputError(`--since (${toSecond(since)}) is in the future`);

  return { from: since ?? earlierOf(events[0]?.time ?? to, to), to };
}

/** Reads beyond the period: an exposure may have opened before it, and a gap is closed, or first known, after it. */
export async function readEvidence(
  store: StateStore,
  query: HistoryQuery,
  filter: TrafficFilter,
  now: Date,
): Promise<Evidence> {
  const { scope, resource } = query;
  const [events, coverage] = await Promise.all([
    readHistory(store, { scope, resource, withCoverage: true }),
    readCoverage(store, now, scope),
  ]);
  const lastScans = new Map(coverage.map((each) => [each.scope, each.lastScan]));
  // Saved replies carry their own time, which may be ahead of this clock.
  const latest = [...lastScans.values()].reduce<string>((a, b = "") => laterOf(a, b), now.toISOString());
  const period = periodOf(query, events, latest);
  const byScope = groupBy(events, (event) => event.scope);
  const covered = coverage.map((each) => coverageIn(period, each, byScope.get(each.scope) ?? []));
  const [watched, gaps] = [covered.flatMap((each) => each.watched), covered.flatMap((each) => each.gaps)];
  const exposures = findExposures(events, filter)
    .filter(
      ({ opened, closed, admittedUntil = closed }) =>
        opened <= period.to && (!admittedUntil || admittedUntil >= period.from),
    )
    .map((exposure) => timed(exposure, period, lastScans.get(exposure.scope)));
  const changes = events
    .filter((event) => "gained" in event)
    .filter(({ time }) => time >= period.from && time <= period.to)
    .filter((event) => (filter.service || filter.addresses || isUngraded(event)) && fitsTraffic(event, filter));
  const isUnknown =
    resource !== undefined &&
    events.every((event) => event.resource.kind === "scope") &&
    !(await hasFirewall(store, watched, resource));
  const isWhole = watched.length > 0 && gaps.length === 0 && !changes.some(isUngraded) && !isUnknown;
  return {
    version: 1,
    since: period.from,
    until: period.to,
    verdict: exposures.length > 0 ? "exposed" : isWhole ? "not-exposed" : "unknown",
    unknownResource: isUnknown || undefined,
    watched,
    gaps,
    exposures,
    changes,
  };
}

/** A firewall that has never changed has no event. */
async function hasFirewall(store: StateStore, watched: readonly Watched[], glob: string): Promise<boolean> {
  const known = await pLimit(SCOPES_AT_ONCE).map(unique(watched.map(({ scope }) => scope)), (scope) =>
    readKnownFirewalls(store, scope),
  );
  return known.flat().some(({ id, name }) => fitsResource(glob, { id, names: [name] }));
}

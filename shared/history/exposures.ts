// Follows each packet that was exposed from when it opened to when it closed, through findings and acceptances alike.
import { isExposure } from "../model/check-traits.ts";
import { toParts } from "../model/describe/traffic.ts";
import type { Severity, TrafficPart } from "../model/report.ts";
import { worst } from "../model/severity.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { labelsIn, parseTraffic } from "../report/parse-traffic.ts";
import { compareText, groupAlike, groupBy, unique } from "../util/collections.ts";
import { NEVER } from "../util/time.ts";
import type { AcceptanceEvent, EventResource, FindingEvent, HistoryEvent } from "./event.ts";
import { selectTraffic, type TrafficFilter } from "./traffic-filter.ts";

export interface Acceptance extends Pick<AcceptanceEvent, "via" | "reason" | "by" | "until" | "file" | "line"> {
  readonly from: string;
  /** Left out, it still applies. */
  readonly to?: string;
}

export interface Exposure {
  readonly scope: string;
  readonly resource: EventResource;
  readonly traffic: readonly TrafficPart[];
  /** The ids of its findings, and their worst severity. Traffic that was accepted all along has neither. */
  readonly findings: readonly string[];
  readonly severity?: Severity;
  readonly opened: string;
  readonly openedBy?: string;
  /** It was there when its scope was first read, so it may be older. */
  readonly initial?: true;
  /** Left out, it was open at its scope's last scan. */
  readonly closed?: string;
  readonly closedBy?: string;
  /** `closed` is only when driftwall stopped looking: its scope was retired, or its check switched off. */
  readonly endUnknown?: true;
  /** With its check switched off: the firewall still admitted it until this time, or (`null`) does so still. */
  readonly admittedUntil?: string | null;
  readonly betweenReads?: true;
  readonly accepted: readonly Acceptance[];
}

type Event = FindingEvent | AcceptanceEvent;

/** What one event said of its finding or acceptance, which held until the next. */
interface Phase {
  readonly event: Event;
  readonly next?: Event;
  readonly packets: PacketSet;
}

interface Piece {
  readonly packets: PacketSet;
  readonly opened: string;
  readonly closed?: string;
}

function isEnd({ kind }: Event): boolean {
  return kind === "finding-closed" || kind === "acceptance-ended";
}

function phasesOf(events: readonly Event[], filter: TrafficFilter): Phase[] {
  return groupAlike(events, (event) => ("acceptance" in event ? event.acceptance : event.finding)).flatMap((own) =>
    own.flatMap((event, position) =>
      isEnd(event)
        ? []
        : { event, next: own[position + 1], packets: selectTraffic(event.traffic, event.direction, filter) },
    ),
  );
}

function openPackets(phases: readonly Phase[], holds: (from: string, to: string) => boolean): PacketSet {
  const held = phases.filter(({ event, next }) => holds(event.time, next?.time ?? NEVER));
  return PacketSet.union(held.map(({ packets }) => packets));
}

/** Splits the traffic into pieces whose packets opened together and closed together. */
function piecesOf(phases: readonly Phase[]): Piece[] {
  const times = unique(phases.flatMap(({ event, next }) => [event.time, next?.time ?? event.time])).sort(compareText);
  const ended: Piece[] = [];
  let open: Piece[] = [];
  for (const time of times) {
    const after = openPackets(phases, (from, to) => from <= time && time < to);
    // Events are timed to the second, so a rule may open and close at one time.
    const during = after.union(openPackets(phases, (from, to) => from === time && to === time));
    const added = open.reduce((left, { packets }) => left.subtract(packets), during);
    const pieces = [...open, { packets: added, opened: time }];
    ended.push(...pieces.map((piece) => ({ ...piece, packets: piece.packets.subtract(after), closed: time })));
    open = pieces.map((piece) => ({ ...piece, packets: piece.packets.intersect(after) })).filter(isSome);
  }
  return [...ended.filter(isSome), ...open];
}

function isSome({ packets }: Piece): boolean {
  return !packets.isEmpty();
}

function acceptancesIn(phases: readonly Phase[]): Acceptance[] {
  const accepted = phases.flatMap(({ event, next }) => ("acceptance" in event ? { event, to: next?.time } : []));
  return groupAlike(accepted, ({ event }) =>
    JSON.stringify([event.acceptance, event.reason, event.by, event.until]),
  ).map((same) => {
    const { via, reason, by, until, file, line, time } = same[0].event;
    return { via, reason, by, until, file, line, from: time, to: same.at(-1)?.to };
  });
}

/** When all of a piece that no check follows was removed, or was in a finding again. */
function followedAgainAt({ packets, closed = "" }: Piece, events: readonly HistoryEvent[]): string | null {
  let left = packets;
  for (const event of events.filter(({ time }) => time > closed)) {
    if ("lost" in event && event.direction === "ingress") left = left.subtract(parseTraffic(event.lost));
    if ("check" in event && isExposure(event)) left = left.subtract(parseTraffic(event.traffic));
    if (left.isEmpty()) return event.time;
  }
  return null;
}

function toExposure(
  piece: Piece,
  phases: readonly Phase[],
  all: readonly [HistoryEvent, ...HistoryEvent[]],
  scopeEvents: readonly HistoryEvent[],
): Exposure {
  const { packets, opened, closed } = piece;
  const own = phases.filter(({ event, next, packets: held }) => {
    const isDuring = event.time === opened || (event.time < (closed ?? NEVER) && (next?.time ?? NEVER) > opened);
    return isDuring && held.overlaps(packets);
  });
  const findings = own.flatMap(({ event }) => ("severity" in event ? event : []));
  const openings = own.flatMap(({ event }) => (event.time === opened ? event : []));
  const closings = own.flatMap(({ next }) => (next && next.time === closed ? next : []));
  // An acceptance names no actor, but the change to its firewall does.
  const actorOf = (events: readonly Event[], time: string | undefined, side: "gained" | "lost"): string | undefined =>
    all.find((event) => event.time === time && "gained" in event && parseTraffic(event[side]).overlaps(packets))
      ?.actor ?? events.find(({ actor }) => actor)?.actor;
  const isAt = (kind: HistoryEvent["kind"], time: string | undefined): boolean =>
    scopeEvents.some((event) => event.kind === kind && event.time === time);
  const isClosed = (how: FindingEvent["how"]): boolean => closings.some((event) => "how" in event && event.how === how);
  const isSwitchedOff =
    isClosed("accepted") && !all.some((event) => "via" in event && event.time === closed && event.via !== "snooze");
  const { scope, resource } = all.at(-1) ?? all[0];
  const isInitial = openings.some((event) => "initial" in event && event.initial && event.kind === "finding-opened");
  return {
    scope,
    resource,
    traffic: toParts(packets, labelsIn(own.flatMap(({ event }) => event.traffic))),
    findings: unique(findings.map(({ finding }) => finding)),
    severity: findings.length > 0 ? worst(findings.map(({ severity }) => severity)) : undefined,
    opened,
    openedBy: actorOf(openings, opened, "gained"),
    initial: isInitial || isAt("scope-added", opened) || undefined,
    closed,
    closedBy: actorOf(closings, closed, "lost"),
    endUnknown: isSwitchedOff || isClosed("retired") || isAt("scope-retired", closed) || undefined,
    admittedUntil: isSwitchedOff ? followedAgainAt(piece, all) : undefined,
    betweenReads: findings.some(({ betweenReads }) => betweenReads) || undefined,
    accepted: acceptancesIn(own),
  };
}

/** `events` are oldest first, and must reach back to when each exposure opened. */
export function findExposures(events: readonly HistoryEvent[], filter: TrafficFilter): Exposure[] {
  const ofScopes = groupBy(
    events.filter(({ resource }) => resource.kind === "scope"),
    ({ scope }) => scope,
  );
  const exposures = groupAlike(events, ({ scope, resource }) => `${scope} ${resource.id}`).flatMap((all) => {
    const phases = phasesOf(all.filter((event) => "check" in event).filter(isExposure), filter);
    // A snooze pauses the alerts of a finding, and says nothing of what is open.
    const open = phases.filter(({ event }) => !("via" in event && event.via === "snooze"));
    return piecesOf(open).map((piece) => toExposure(piece, phases, all, ofScopes.get(all[0].scope) ?? []));
  });
  return exposures.sort((a, b) => compareText(a.opened, b.opened));
}

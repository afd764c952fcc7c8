import type { CheckContext } from "../analysis/context.ts";
import type { Exception } from "../baseline/model/baseline.ts";
import { escapeGlob, type Match, matches } from "../model/match.ts";
import { type ExceptionStatus, REACHES, type Reach } from "../model/report.ts";
import { endpointsOf, flattenPeers, type RulePeer } from "../model/rule.ts";
import { IPV4 } from "../packets/address.ts";
import { NAMED_PEERS } from "../packets/named-peers.ts";
import { PacketSet, packetsForAll } from "../packets/packet-set.ts";
import type { Ranges } from "../packets/ranges.ts";
import { dayOf, daysAfter } from "../util/time.ts";
import { type Candidate, resourceOf, unionTraffic } from "./check.ts";

const DAYS_OF_WARNING = 14;

export function isExpired({ expires }: Exception, now: string): boolean {
  return expires !== undefined && expires < dayOf(now);
}

/** A group is known by the name that the finding gives it, even if that is ambiguous or lies in no scope that was read. */
function findGroupsByName(peers: readonly RulePeer[], { about, direction, peers: named = [] }: Candidate): RulePeer[] {
  const texts = new Set(flattenPeers(peers).flatMap(({ reference, text }) => (reference ? text : [])));
  if (texts.size === 0) return [];
  const live = "firewall" in about ? about.firewall[direction].rules : [];
  return [...named, ...live.flatMap(({ remote }) => remote)].filter(({ text }) => texts.has(text.trim()));
}

function resolvePeers(peers: readonly RulePeer[] | undefined, candidate: Candidate): Ranges | undefined {
  if (!peers) return undefined;
  const { about } = candidate;
  const byName = findGroupsByName(peers, candidate);
  if (!("ruleContext" in about)) return endpointsOf([...peers, ...byName]);
  const resolved = endpointsOf([...peers.map((peer) => about.ruleContext.resolver.resolve(peer)), ...byName]);
  // As in an NSG's own rules, every IPv4 address takes in every tag.
  return about.ruleContext.kind !== "security-group" && resolved.covers(IPV4) ? resolved.union(NAMED_PEERS) : resolved;
}

const CLOUD_ID = /^(sg-|pl-|arn:|\/subscriptions\/)/i;

/** `lint` knows a firewall by its id in the code. That id selects the live firewall too, unless a cloud's id pins it. */
function selects(match: Match, candidate: Candidate): boolean {
  const resource = resourceOf(candidate);
  if (matches(match, resource)) return true;
  const { id: ids } = match;
  if (!ids || !("firewall" in candidate.about) || ids.some((id) => CLOUD_ID.test(id))) return false;
  const entries = candidate.about.declared?.entries ?? [];
  return entries.some(({ id, name }) => ids.includes(escapeGlob(id)) && matches(match, { ...resource, id, name }));
}

/** The traffic whose reach is no worse than `limit`. A check that does not follow paths gives `unknown`. */
function withinReach(limit: Reach, candidate: Candidate, traffic: PacketSet): PacketSet {
  const portions = candidate.describe(traffic)?.portions ?? [{ reach: "unknown", traffic }];
  return traffic.subtract(unionTraffic(portions.filter(({ reach }) => isWorseReach(reach, limit))));
}

function isWorseReach(reach: Reach, than: Reach): boolean {
  return REACHES.indexOf(reach) < REACHES.indexOf(than);
}

/** The packets that an exception accepts: `NONE` accepts a candidate without traffic, undefined accepts nothing. */
export function exceptedTraffic(
  exception: Exception,
  candidate: Candidate,
  mode: CheckContext["mode"],
): PacketSet | undefined {
  const { match, direction, services, from, to } = exception;
  if ((direction && direction !== candidate.direction) || !selects(match, candidate)) return undefined;
  // `lint` knows no reach, so it passes any limit, as it passes any account.
  const limit = mode === "scan" ? exception.reach : undefined;
  if (!candidate.traffic) {
    const isNarrower = (services ?? from ?? to) || (limit && isWorseReach("unknown", limit));
    return isNarrower ? undefined : PacketSet.NONE;
  }
  const covered = (services ? packetsForAll(services) : PacketSet.ALL).where({
    source: resolvePeers(from, candidate),
    destination: resolvePeers(to, candidate),
  });
  if (!candidate.traffic.overlaps(covered)) return undefined;
  const accepted = (limit ? withinReach(limit, candidate, candidate.traffic) : candidate.traffic).intersect(covered);
  return accepted.isEmpty() ? undefined : accepted;
}

/** Lists expired, expiring and unused exceptions. `canTellUnused` says whether this run read enough to know. */
export function reviewExceptions(
  exceptions: readonly Exception[],
  used: ReadonlySet<Exception>,
  canTellUnused: (exception: Exception) => boolean,
  now: string,
): ExceptionStatus[] {
  const statusOf = (exception: Exception): ExceptionStatus["status"] | undefined => {
    if (isExpired(exception, now)) return "expired";
    if (!used.has(exception) && canTellUnused(exception)) return "unused";
    return isExpired(exception, daysAfter(now, DAYS_OF_WARNING)) ? "expiring" : undefined;
  };
  return exceptions.flatMap((exception) => {
    const status = statusOf(exception);
    return status ? [{ status, reason: exception.reason, expires: exception.expires, ...exception.place }] : [];
  });
}

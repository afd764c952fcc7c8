import type { Exception } from "../baseline/model/baseline.ts";
import { matches } from "../model/match.ts";
import type { CheckId, ExceptionStatus } from "../model/report.ts";
import { endpointsOf, literalsOf, type Party } from "../model/rule.ts";
import { IPV4 } from "../packets/address.ts";
import { PacketSet, packetsFor } from "../packets/packet-set.ts";
import { PEERS } from "../packets/peers.ts";
import type { Ranges } from "../packets/ranges.ts";
import { dayOf, daysAfter } from "../util/time.ts";
import { type Lead, resourceOf } from "./check.ts";

const DAYS_OF_WARNING = 14;

export function isExpired({ expires }: Exception, now: string): boolean {
  return expires !== undefined && expires < dayOf(now);
}

/** A group is known by the name that the finding gives it, even if that is ambiguous or lies in no scope that was read. */
function groupsSpelt(parties: readonly Party[], { about, direction, parties: named = [] }: Lead): Party[] {
  const texts = new Set(literalsOf(parties).flatMap(({ reference, text }) => (reference ? text : [])));
  if (texts.size === 0) return [];
  const live = "firewall" in about ? about.firewall[direction].rules : [];
  return [...named, ...live.flatMap(({ remote }) => remote)].filter(({ text }) => texts.has(text.trim()));
}

function endpoints(parties: readonly Party[] | undefined, lead: Lead): Ranges | undefined {
  if (!parties) return undefined;
  const { about } = lead;
  const spelt = groupsSpelt(parties, lead);
  if (!("setting" in about)) return endpointsOf([...parties, ...spelt]);
  const resolved = endpointsOf([...parties.map((party) => about.setting.resolver.resolve(party)), ...spelt]);
  // As in an NSG's own rules, every IPv4 address takes in every tag.
  return about.setting.kind !== "security-group" && resolved.covers(IPV4) ? resolved.union(PEERS) : resolved;
}

/** What an exception would accept of a lead: some of its packets, all of a lead that has none, or nothing. */
export function share(exception: Exception, check: CheckId, lead: Lead): PacketSet | undefined {
  const { checks, match, direction, services, from, to } = exception;
  if (!checks.includes(check) || (direction && direction !== lead.direction) || !matches(match, resourceOf(lead)))
    return undefined;
  if (!lead.traffic) return (services ?? from ?? to) ? undefined : PacketSet.NONE;
  const covered = (services ? PacketSet.union(services.map(packetsFor)) : PacketSet.ALL).where({
    source: endpoints(from, lead),
    destination: endpoints(to, lead),
  });
  const accepted = lead.traffic.intersect(covered);
  return accepted.isEmpty() ? undefined : accepted;
}

/** Lists the exceptions that need a look. `couldTell` says whether this run would have used one that is needed. */
export function reviewExceptions(
  exceptions: readonly Exception[],
  used: ReadonlySet<Exception>,
  couldTell: (exception: Exception) => boolean,
  now: string,
): ExceptionStatus[] {
  const statusOf = (exception: Exception): ExceptionStatus["status"] | undefined => {
    if (isExpired(exception, now)) return "expired";
    if (!used.has(exception) && couldTell(exception)) return "unused";
    return isExpired(exception, daysAfter(now, DAYS_OF_WARNING)) ? "expiring" : undefined;
  };
  return exceptions.flatMap((exception) => {
    const status = statusOf(exception);
    return status ? [{ status, reason: exception.reason, expires: exception.expires, ...exception.place }] : [];
  });
}

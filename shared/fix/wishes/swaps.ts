// What the wishes that change a rule's sources have in common.

import type { Subject } from "../../analysis/subjects.ts";
import type { Judgement } from "../../checks/run.ts";
import { describeServices } from "../../model/describe/phrases.ts";
import { byItself, prefixParty } from "../../model/nsg.ts";
import { endpointsOf, literalsOf, type Party, remoteField, trafficOf } from "../../model/rule.ts";
import { IPV4, IPV6 } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import { groupBy } from "../../util/collections.ts";
import { formatPlace } from "../../util/errors.ts";
import type { Mention } from "../code.ts";
import type { Reason, Swap, Wish } from "../wish.ts";

export function endpointsIn(sources: readonly string[] = []): Ranges {
  return endpointsOf(sources.map(prefixParty));
}

/** Whether this one source is a broad part of the Internet, whatever is listed beside it. */
export function isOpen(party: Party, { breadth }: Subject): boolean {
  return breadth.isBroad(byItself(party).endpoints);
}

export function whyNothingToEdit({ declared, firewall }: Subject): Reason {
  return declared || firewall.place
    ? "the code does not ask for this, so it is the firewall that has to be brought into line with the code"
    : "no baseline declares this firewall";
}

/** Those that the same baseline does not name for this rule's traffic already. */
export function unnamed(sources: readonly string[], at: Mention, all: readonly Mention[], subject: Subject): string[] {
  return sources.filter((source) => {
    const endpoints = endpointsIn([source]);
    const naming = all.filter(
      ({ source, party }) => source === at.source && party.endpoints.covers(endpoints) && !isOpen(party, subject),
    );
    return !PacketSet.union(naming.map(({ rule }) => trafficOf(rule, endpoints))).covers(trafficOf(at.rule, endpoints));
  });
}

function fitsFamily(source: string, { party }: Mention): boolean {
  const endpoints = endpointsIn([source]);
  const family = [IPV4, IPV6].find((each) => each.covers(endpoints));
  return !family || family.overlaps(party.endpoints);
}

/** Replaces parties. In each rule, a source goes to the first party of its family, and a party that gets none goes. */
export function replacements(
  subject: Subject,
  wrong: readonly Mention[],
  sourcesFor: (mention: Mention) => readonly string[] | undefined,
  more: Pick<Swap, "nat" | "everywhere"> = {},
): Swap[] {
  return [...groupBy(wrong, ({ rule }) => rule).values()].flatMap((mentions) => {
    const first = mentions[0] as Mention;
    const wanted = sourcesFor(first);
    const shares = mentions.map((mention, index) => {
      if (!wanted) return index === 0 ? undefined : [];
      return wanted.filter((source) => mentions.find((each) => fitsFamily(source, each)) === mention);
    });
    const empties =
      shares.every((share) => share?.length === 0) && literalsOf(first.rule.remote).length === shares.length;
    return mentions.map(
      ({ source, rule, party }, index): Swap => ({
        kind: "swap",
        subject,
        source,
        rule,
        party,
        sources: shares[index],
        empties,
        ...more,
      }),
    );
  });
}

/** A rule that also serves traffic outside the finding cannot be narrowed as a whole. */
export function whyShared(
  wrong: readonly Mention[],
  traffic: PacketSet,
  counted: (all: PacketSet) => PacketSet,
): Reason | undefined {
  for (const { rule, party, policy } of wrong) {
    const field = remoteField(rule.direction);
    const own = counted(trafficOf(rule, party.endpoints).intersect(policy.admitted));
    const other = own.ignoring(field).subtract(traffic.ignoring(field));
    if (other.isEmpty()) continue;
    const where = rule.place ? `the rule at ${formatPlace(rule.place)}` : "the rule";
    return `${where} also admits ${describeServices(other)}, which has to stay as it is: split the rule`;
  }
  return undefined;
}

/** The bounds that the proof holds an edit to. */
export function boundsOf(
  swaps: readonly Swap[],
  { traffic, lead }: Judgement,
  sources: readonly string[] | undefined,
): Pick<Wish, "changes" | "resolves" | "loses" | "gains" | "needs"> {
  const field = remoteField(lead.direction);
  const wanted = endpointsIn(sources);
  const gains = PacketSet.union(swaps.map(({ rule }) => trafficOf(rule, wanted)));
  const given = ({ rule, party, keeps }: Swap): PacketSet =>
    trafficOf(rule, keeps ? Ranges.NONE : party.endpoints.subtract(wanted));
  return {
    changes: swaps,
    resolves: traffic,
    loses: PacketSet.union(swaps.map(given)),
    gains,
    needs: gains.intersect(traffic.ignoring(field)),
  };
}

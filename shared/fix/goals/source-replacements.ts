// Helpers for the goals that change a rule's sources.

import type { FirewallContext } from "../../analysis/match-estate.ts";
import { isAtFault } from "../../changes/narrow.ts";
import { planSources } from "../../changes/plan.ts";
import type { Simulator } from "../../changes/simulate.ts";
import { blamedBy } from "../../changes/unwanted.ts";
import type { CheckResult } from "../../checks/run.ts";
import { describeServices } from "../../model/describe/phrases.ts";
import { flattenPeers, type Rule, remoteField, trafficOf } from "../../model/rule.ts";
import { IPV4, IPV6 } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { groupAlike } from "../../util/collections.ts";
import { formatPlace } from "../../util/errors.ts";
import { type DeclaredPeer, isBroadPeer } from "../declared-rules.ts";
import type { FixGoal, Reason, SourceReplacement } from "../goal.ts";
import { parseSources } from "../source-text.ts";

/** The declared peers that the planner blames for a finding, or for this part of it. */
export function findFaulty(
  all: readonly DeclaredPeer[],
  result: CheckResult,
  traffic = result.traffic,
): DeclaredPeer[] {
  const blames = all[0] && blamedBy(result, all[0].fw);
  return all.filter(({ rule, peer }) => blames && isAtFault(rule, peer, { blames, traffic }));
}

/** The sources that the planner gives each rule in the place of these peers. */
export function plannedSources(
  wrong: readonly DeclaredPeer[],
  result: CheckResult,
  fw: FirewallContext,
  simulator: Simulator,
): (rule: Rule) => string[] {
  const plan = planSources(result, fw, simulator);
  return memoise((rule: Rule) => {
    const faulty = wrong.filter((each) => each.rule === rule).map(({ peer }) => peer);
    return plan(rule, faulty).map(({ text }) => text);
  });
}

export function whyNothingToEdit({ declared, firewall }: FirewallContext): Reason {
  return declared || firewall.place
    ? "the code does not ask for this, so it is the firewall that has to be brought into line with the code"
    : "no baseline declares this firewall";
}

/** Drops the sources that the same baseline already lists for this rule's traffic. */
export function omitListed(sources: readonly string[], at: DeclaredPeer, all: readonly DeclaredPeer[]): string[] {
  return sources.filter((source) => {
    const endpoints = parseSources([source]);
    const naming = all.filter(
      (each) => each.source === at.source && each.peer.endpoints.covers(endpoints) && !isBroadPeer(each),
    );
    return !PacketSet.union(naming.map(({ rule }) => trafficOf(rule, endpoints))).covers(trafficOf(at.rule, endpoints));
  });
}

function fitsFamily(source: string, { peer }: DeclaredPeer): boolean {
  const endpoints = parseSources([source]);
  const family = [IPV4, IPV6].find((each) => each.covers(endpoints));
  return !family || family.overlaps(peer.endpoints);
}

/** In each rule, a new source replaces the first peer of its address family. A peer that gets none is removed. */
export function replacePeers(
  wrong: readonly DeclaredPeer[],
  getSources: (declared: DeclaredPeer) => readonly string[] | undefined,
  more: Pick<SourceReplacement, "nat" | "everywhere" | "isLocal"> = {},
): SourceReplacement[] {
  return groupAlike(wrong, ({ rule }) => rule).flatMap((peers) => {
    const [first] = peers;
    const wanted = getSources(first);
    const assigned = peers.map((declared, index) => {
      if (!wanted) return index === 0 ? undefined : [];
      return wanted.filter((source) => peers.find((each) => fitsFamily(source, each)) === declared);
    });
    const empties =
      assigned.every((sources) => sources?.length === 0) && flattenPeers(first.rule.remote).length === assigned.length;
    return peers.map((at, index) => ({ kind: "replace", ...at, sources: assigned[index], empties, ...more }));
  });
}

/** A rule that also serves traffic outside the finding cannot be narrowed as a whole. */
export function whyShared(
  wrong: readonly DeclaredPeer[],
  traffic: PacketSet,
  counted = (all: PacketSet): PacketSet => all,
): Reason | undefined {
  for (const { rule, peer, policy } of wrong) {
    const field = remoteField(rule.direction);
    const own = counted(trafficOf(rule, peer.endpoints).intersect(policy.admitted));
    const other = own.ignoring(field).subtract(traffic.ignoring(field));
    if (other.isEmpty()) continue;
    const where = rule.place ? `the rule at ${formatPlace(rule.place)}` : "the rule";
    return `${where} also admits ${describeServices(other)}, which has to stay as it is: split the rule`;
  }
  return undefined;
}

/** The limits that the proof enforces on an edit. */
export function computeBounds(
  replacements: readonly SourceReplacement[],
  { traffic, candidate }: CheckResult,
  sourcesFor: (rule: Rule) => readonly string[] | undefined,
): Pick<FixGoal, "changes" | "resolves" | "loses" | "gains" | "needs"> {
  const field = remoteField(candidate.direction);
  const wanted = (rule: Rule): Ranges => parseSources(sourcesFor(rule));
  const gains = PacketSet.union(replacements.map(({ rule }) => trafficOf(rule, wanted(rule))));
  const lost = ({ rule, peer, keeps }: SourceReplacement): PacketSet =>
    trafficOf(rule, keeps ? Ranges.NONE : peer.endpoints.subtract(wanted(rule)));
  return {
    changes: replacements,
    resolves: traffic,
    loses: PacketSet.union(replacements.map(lost)),
    gains,
    needs: gains.intersect(traffic.ignoring(field)),
  };
}

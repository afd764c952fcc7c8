// The traffic that mending a finding takes away, and who is admitted in its place.
import type { CheckContext } from "../analysis/context.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { Grader } from "../checks/exposure/grade.ts";
import type { CheckResult } from "../checks/run.ts";
import { CHECK_TRAITS } from "../model/check-traits.ts";
import { differingParts, Policy } from "../model/policy.ts";
import { addressPeer, endpointsOf, isCustomDeny, type RulePeer, remoteField, trafficOf } from "../model/rule.ts";
import { atLeast } from "../model/severity.ts";
import { IPV4, IPV6, toCidrs, tryCidr } from "../packets/address.ts";
import { VIRTUAL_NETWORK } from "../packets/named-peers.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { present } from "../util/collections.ts";
import type { UnwantedTraffic } from "./narrow.ts";
import { type Refusal, refuse } from "./refusal.ts";
import { usersByList } from "./revise.ts";
import { findInsideSenders, lostInside } from "./senders.ts";

const GRADER = new Grader([]);

/** Whether the traffic would be a `low` finding even if the Internet could reach it, as a web site is. */
export function isMeantForAnyone(packets: PacketSet): boolean {
  return GRADER.severity(packets, "reachable") === "low";
}

export function sourcesOf({ details }: CheckResult): RulePeer[] {
  return (details.sources ?? []).flatMap((text) => (tryCidr(text) ? addressPeer(text) : []));
}

/** Closing SSH must not take down the web site beside it, whose own finding would be low. */
function withoutWeb({ traffic, severity, details }: CheckResult): PacketSet {
  const sites = PacketSet.union(present((details.portions ?? []).map(({ site }) => site)));
  const isWeb = (packets: PacketSet): boolean =>
    isMeantForAnyone(packets) || sites.ignoring("source").covers(packets.intersect(traffic));
  const entries = details.rules.flatMap((rule) =>
    (rule.place || rule.builtin ? [] : rule.services).flatMap(({ protocol, ports }) =>
      ports
        .spans()
        .map(({ start, end }) => trafficOf({ ...rule, services: [{ protocol, ports: Ranges.span(start, end) }] })),
    ),
  );
  const rest = traffic.subtract(PacketSet.union(entries.filter(isWeb)));
  // Web ports that are graded higher hold something else, such as a cluster's API.
  return rest.isEmpty() && atLeast(severity, "medium") ? traffic : rest;
}

/** An open rule gives way to the sources that the remedy names, and to the senders inside the estate that use it. */
function insideSuccessors(
  result: CheckResult,
  fw: FirewallContext,
  context: CheckContext,
): UnwantedTraffic["successors"] {
  const live = fw.firewall.ingress;
  const latent = (result.details.portions ?? []).filter(({ reach }) => reach === "latent");
  return (rule, faulty) => {
    const open = endpointsOf(faulty);
    const senders = findInsideSenders(context, fw);
    const isLatent = latent.some(({ traffic }) => traffic.overlaps(trafficOf(rule, open)));
    const isNsg = fw.firewall.kind === "network-security-group";
    if (isNsg && senders.gap && open.covers(VIRTUAL_NETWORK) && (isLatent || live.rules.some(isCustomDeny)))
      return [{ text: "VirtualNetwork", endpoints: VIRTUAL_NETWORK }];
    const named = isLatent ? endpointsOf(sourcesOf(result)) : Ranges.NONE;
    // An NSG's default rules may admit them still. Other open rules may be about to go too.
    const rest = live.rules.filter((each) => each.action === "deny" || !fw.threshold.isBroad(endpointsOf(each.remote)));
    const lost = senders.ranges.isEmpty()
      ? PacketSet.NONE
      : lostInside(senders, ...differingParts(live, new Policy(rest)));
    const isUsed = lost.overlaps(trafficOf(rule, open));
    const families = Ranges.union([IPV4, IPV6].filter((family) => family.overlaps(open)));
    return toCidrs(named.union(isUsed ? senders.ranges.intersect(open) : Ranges.NONE).intersect(families)).map(
      addressPeer,
    );
  };
}

/** Which far ends of a rule, live or in code, a finding is about. */
export function blamedBy({ check, candidate, traffic }: CheckResult, fw: FirewallContext): UnwantedTraffic["blames"] {
  const { commands } = CHECK_TRAITS[check.id];
  if (commands === "revoke") return () => true;
  if (commands !== "replace-address") return ({ endpoints }) => fw.threshold.isBroad(endpoints);
  const stale = traffic.values(remoteField(candidate.direction));
  return ({ endpoints }) => stale.covers(endpoints);
}

/** Who is admitted in the place of the far ends that a finding is about, live or in code. */
export function successorsFor(
  result: CheckResult,
  fw: FirewallContext,
  context: CheckContext,
): UnwantedTraffic["successors"] {
  const isExposure = CHECK_TRAITS[result.check.id].commands === "narrow";
  return isExposure ? insideSuccessors(result, fw, context) : () => sourcesOf(result);
}

/** Whether drift comes from entries that were added to a list which the firewall's code declares. */
function hasUndeclaredEntries(list: RulePeer, { candidate, traffic }: CheckResult, fw: FirewallContext): boolean {
  const { direction } = candidate;
  const added = traffic.values(remoteField(direction));
  const peers = fw.declared?.[direction]?.rules.flatMap(({ remote }) => remote) ?? [];
  return peers.some(({ text, entries, endpoints }) => entries && text === list.text && !endpoints.overlaps(added));
}

function isShared({ id = "" }: RulePeer, fw: FirewallContext, context: CheckContext): boolean {
  const hasOtherOwner = fw.scope.prefixLists.some((list) => list.id === id && list.ownerScope);
  return hasOtherOwner || (usersByList(context).get(id) ?? []).some((user) => user !== fw);
}

export function findUnwanted(
  result: CheckResult,
  fw: FirewallContext,
  context: CheckContext,
): UnwantedTraffic | Refusal {
  const { check, traffic, details } = result;
  const blames = blamedBy(result, fw);
  const { commands } = CHECK_TRAITS[check.id];
  const successors = successorsFor(result, fw, context);
  const basis = { traffic, blames, successors, editsList: () => false };
  if (commands === "revoke") {
    const editsList = (list: RulePeer): boolean => hasUndeclaredEntries(list, result, fw);
    const lists = details.rules.flatMap(({ remote }) => remote).filter(editsList);
    return lists.some((list) => isShared(list, fw, context))
      ? refuse("cuts-off", "the entry is in a prefix list that others use too")
      : { ...basis, editsList };
  }
  if (commands === "narrow-to-gateway")
    return sourcesOf(result).length > 0
      ? basis
      : refuse("unresolved", "the gateway's address is not known, so it would be locked out");
  if (commands === "replace-address") return { ...basis, editsList: () => true };
  const notWeb = withoutWeb(result);
  if (notWeb.isEmpty()) return refuse("needs-decision", "this looks like a web site, which may be meant to be public");
  const closable = notWeb.subtract(details.forwarded ?? PacketSet.NONE);
  if (closable.isEmpty())
    return refuse("cuts-off", "this firewall cannot filter these clients, so limit them where the remedy says");
  const editsList = ({ entries = [] }: RulePeer): boolean => entries.some(blames) && !entries.every(blames);
  return { traffic: closable, successors, blames, editsList };
}

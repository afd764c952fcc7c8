import { allNatSourceRules } from "../../analysis/addresses/nat-sources.ts";
import type { CheckContext } from "../../analysis/context.ts";
import type { FirewallContext } from "../../analysis/match-estate.ts";
import { isRefusal } from "../../changes/refusal.ts";
import { findJoining } from "../../changes/request.ts";
import type { Simulator } from "../../changes/simulate.ts";
import { findUnwanted, sourcesOf } from "../../changes/unwanted.ts";
import { findNodeLockOuts } from "../../checks/nat-cluster-nodes.ts";
import type { CheckResult } from "../../checks/run.ts";
import type { NatGateway } from "../../model/estate.ts";
import { activeRanges, describeGateway } from "../../model/gateway.ts";
import { shareNetwork } from "../../model/resource.ts";
import { flattenPeers, type Rule, type RulePeer, trafficOf, trafficOfAll } from "../../model/rule.ts";
import { whyNotAdd } from "../../model/service-lists/advice.ts";
import { cidr, cidrs } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import { uniqueBy } from "../../util/collections.ts";
import { listOf } from "../../util/words.ts";
import { admitsSome, type DeclaredPeer, listAllowedPeers } from "../declared-rules.ts";
import type { FixGoal, Reason, SourceReplacement } from "../goal.ts";
import {
  computeBounds,
  findFaulty,
  omitListed,
  plannedSources,
  replacePeers,
  whyNothingToEdit,
  whyShared,
} from "./source-replacements.ts";

function findGateways(sources: readonly string[], { addresses }: CheckContext): NatGateway[] {
  const wanted = cidrs(sources);
  return addresses.gateways.filter((gateway) => activeRanges(gateway).overlaps(wanted));
}

export function replaceStale(result: CheckResult, fw: FirewallContext, { context }: Simulator): FixGoal | Reason {
  const { history } = result.details;
  if (!history) return "the address's history is not known";
  const { address, custody, gateway } = history;
  // Commands add only the addresses that are locked out. Code needs them all, as an apply removes one added by hand.
  const successors = history.successors.filter((each) => each.includes(":") === address.includes(":"));
  const old = cidr(address);
  const all = listAllowedPeers(fw, result.candidate.direction, context.baseline);
  const wrong = findFaulty(all, result).filter(({ peer }) => peer.place && !peer.reference);
  if (wrong.length === 0) return whyNothingToEdit(fw);
  if (custody === "held" && successors.length === 0)
    return `${address} is still ours and no gateway took over, so something else may now send from it`;
  const shared = whyShared(wrong, result.traffic);
  if (shared) return shared;
  const nat = { gateways: findGateways(successors, context) };
  const pointless = successors.length > 0 ? whyNotAdd(fw.firewall, nat.gateways[0]) : undefined;
  const added = pointless ? [] : successors;
  const more = { nat: pointless ? undefined : nat, everywhere: true, isLocal: pointless !== undefined };
  const replacements = replacePeers(wrong, (at) => omitListed(added, at, all), more);
  return {
    result,
    cause: `nat-stale ${address}`,
    title: `${added.length > 0 ? "Replace" : "Remove"} ${address}, an old address of ${describeGateway(gateway)}`,
    ...computeBounds(replacements, result, () => added),
    // Where another list needs the new address in a value that both read, it does no harm here.
    gains: computeBounds(replacements, result, () => successors).gains,
    exchange: { old, current: cidrs(successors) },
    limits: [
      ...(custody === "held" ? [`${address} is still ours. Anything else that now sends from it loses access.`] : []),
      ...(successors.length === 0 ? [`No gateway took the place of ${gateway.name}, so no address is added.`] : []),
      ...(pointless ? [`No address is added to ${fw.firewall.name}, because ${pointless}.`] : []),
      "Whatever else reads the edited value, other than a firewall, gets the new one too.",
      "A value that is passed when deploying, such as a stack's parameter, overrides an edited default.",
    ],
  };
}

/** Whether a rule or a required flow says that this gateway is meant to get in. */
function isDeclared(gateway: NatGateway, result: CheckResult, fw: FirewallContext, context: CheckContext): boolean {
  const names = ({ gateways }: RulePeer): boolean => gateways?.some(({ id }) => id === gateway.id) ?? false;
  const isAbout = (rule: Rule): boolean => trafficOf(rule).overlaps(result.traffic);
  const natRules = allNatSourceRules(fw, result.candidate.direction);
  if (natRules.some(({ rule, peer }) => names(peer) && isAbout(rule))) return true;
  const resolve = (peers: readonly RulePeer[]): readonly RulePeer[] =>
    flattenPeers(peers.map((peer) => fw.ruleContext.resolver.resolve(peer)));
  const isHere = ({ id, reference }: RulePeer): boolean => reference?.kind !== "group" || id === fw.firewall.id;
  return context.baseline.flows.some(({ kind, from, to, services }) => {
    const rule: Rule = { direction: "ingress", action: "allow", services, remote: resolve(from) };
    return kind === "require" && rule.remote.some(names) && resolve(to).some(isHere) && isAbout(rule);
  });
}

export function addMissing(result: CheckResult, fw: FirewallContext, { context }: Simulator): FixGoal | Reason {
  const sources = sourcesOf(result).map(({ text }) => text);
  const [gateway] = findGateways(sources, context);
  if (!gateway) return "no gateway is known to hold the address";
  const pointless = whyNotAdd(fw.firewall, gateway);
  if (pointless) return pointless;
  const all = listAllowedPeers(fw, result.candidate.direction, context.baseline);
  const joining = findJoining(result, fw);
  // Where one baseline declares the address, commands only restore it, and another baseline may still lack it.
  const joined = joining ? trafficOfAll(joining.rules) : PacketSet.ALL;
  const gatewaysOf = ({ peer }: DeclaredPeer): NatGateway[] =>
    context.addresses.gateways.filter((each) => activeRanges(each).overlaps(peer.endpoints));
  const isForNodes = findNodeLockOuts(fw, context).some((each) => each.gateway === gateway);
  const isBeside = (at: DeclaredPeer): boolean =>
    context.addresses.isCurrent(at.peer.endpoints) &&
    gatewaysOf(at).some((each) => each === gateway || shareNetwork(each, gateway));
  // The declared form of the rules that the planner widens: at a sibling of the address, or anywhere in a cluster's list.
  const nearby = all.filter(
    (at) =>
      at.peer.place &&
      admitsSome(at, joined) &&
      trafficOf(at.rule, cidrs(sources)).overlaps(result.traffic) &&
      (isForNodes || isBeside(at)) &&
      omitListed(sources, at, all).length > 0,
  );
  if (nearby.length === 0) return whyNothingToEdit(fw);
  const meant =
    isForNodes || isDeclared(gateway, result, fw, context)
      ? nearby
      : nearby.filter((at) => gatewaysOf(at).includes(gateway));
  // Each entry of a cluster's list may be a rule of its own, and the address is needed once.
  const lists = isForNodes ? meant.slice(-1) : meant;
  if (lists.length === 0)
    return `nothing declares this allowlist for ${describeGateway(gateway)}: a \`nat:\` rule or a required flow from it would`;
  const replacements = uniqueBy(lists, ({ rule }) => rule).map(
    (at): SourceReplacement => ({ kind: "replace", ...at, sources, keeps: true, nat: { gateways: [gateway] } }),
  );
  const bounds = computeBounds(replacements, result, () => sources);
  return {
    result,
    cause: `nat-missing ${sources.join()}`,
    title: `Admit ${listOf(sources)}, an address of ${describeGateway(gateway)}`,
    ...bounds,
    // Gain only the finding's ports, and none that an exception keeps shut.
    gains: bounds.gains.intersect(result.traffic),
    limits: ["Quotas, such as those on the rules of a group or the entries of a prefix list, were not checked."],
  };
}

export function scopeToGateway(result: CheckResult, fw: FirewallContext, simulator: Simulator): FixGoal | Reason {
  const { context } = simulator;
  const { traffic, details, candidate } = result;
  const { threshold, firewall } = fw;
  const broad = findFaulty(listAllowedPeers(fw, "ingress", context.baseline), result);
  // Another rule on the same port, such as an API's own allowlist, is not the gateway's.
  const natRules = allNatSourceRules(fw, "ingress").filter(({ peer }) => peer.text === candidate.cause);
  const wrong = broad.filter(({ rule }) => natRules.some((nat) => nat.rule.name === rule.name));
  if (wrong.length === 0) return whyNothingToEdit(fw);
  const shared = whyShared(wrong, traffic, (all) => threshold.broadPart(all));
  if (shared) return shared;
  const sources = details.sources?.length ? details.sources : undefined;
  // With no scan there is no address to plan with, but the code may have a gateway to refer to.
  const unwanted = context.mode === "scan" ? findUnwanted(result, fw, context) : undefined;
  if (unwanted && isRefusal(unwanted)) return unwanted.text;
  const nat = { gateways: findGateways(sources ?? [], context), text: candidate.cause };
  const sourcesFor = sources ? plannedSources(wrong, result, fw, simulator) : (): undefined => undefined;
  const replacements = replacePeers(wrong, ({ rule }) => sourcesFor(rule), { nat });
  const bounds = computeBounds(replacements, result, sourcesFor);
  const unscanned = "No cloud was read: check that the gateway that is referred to is the one these clients use.";
  return {
    result,
    cause: `nat-unscoped ${firewall.name} ${candidate.cause} ${firewall.scope}`,
    title: `Admit only the NAT gateway on its rules in ${firewall.name}`,
    ...bounds,
    // Without a scan, the gateway may have any address.
    gains: sources ? bounds.gains : PacketSet.union(wrong.map(({ rule, peer }) => trafficOf(rule, peer.endpoints))),
    limits: [
      "Other clients that got in through these rules lose access unless another rule admits them.",
      ...(sources ? [] : [unscanned]),
    ],
  };
}

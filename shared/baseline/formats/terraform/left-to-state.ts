// What source leaves unknown is taken from its state, so that the two never find less than the state alone.
import { flattenPeers, isAllow, type Rule, type RulePeer, trafficOf, trafficOfAll } from "../../../model/rule.ts";
import { PUBLIC } from "../../../packets/address.ts";
import { ANYONE, GROUPS, NAMED_PEERS } from "../../../packets/named-peers.ts";
import { PacketSet } from "../../../packets/packet-set.ts";
import type { Ranges } from "../../../packets/ranges.ts";
import { groupBy, present } from "../../../util/collections.ts";
import type { DesiredFirewall } from "../../model/baseline.ts";
import { qualify, withoutKeys } from "../../values/addresses.ts";
import type { Module } from "./load.ts";
import type { UnreadModule } from "./module-instance.ts";

function isUnknownPeer(peer: RulePeer): boolean {
  if (peer.unresolved?.conditional) return false;
  return flattenPeers([peer]).some(({ unresolved }) => unresolved && !unresolved.secret);
}

function isUnknownRule({ unresolved, local = [] }: Rule): boolean {
  return (
    (unresolved !== undefined && !unresolved.conditional) ||
    local.some((peer) => peer.unresolved && !peer.unresolved.secret)
  );
}

/** Leaves out the near end, which may be unknown or a reference. An NSG's rule is told apart by its priority. */
function servicesOf(rule: Rule): PacketSet {
  return trafficOf({ ...rule, local: undefined }, ANYONE);
}

function widestEndpoints(peer: RulePeer): Ranges {
  if (peer.reference) return peer.reference.kind === "group" || peer.reference.kind === "self" ? GROUPS : ANYONE;
  return peer.entries ? ANYONE : peer.endpoints.union(peer.possibly ?? peer.endpoints);
}

function mayBeSameRule(a: Rule, b: Rule): boolean {
  const isSameSlot = a.action === b.action && (a.priority ?? b.priority) === b.priority;
  return isSameSlot && servicesOf(a).overlaps(servicesOf(b));
}

/** A condition is met for the peers that the state records. The others stay conditional: they may be new, and open. */
function settleConditions(rule: Rule, recorded: readonly Rule[]): Rule[] {
  const isConditional = (peer: RulePeer): boolean => Boolean(rule.optional || peer.unresolved?.conditional);
  if (isUnknownRule(rule) || !rule.remote.some(isConditional)) return [rule];
  const same = recorded.filter((each) => mayBeSameRule(rule, each));
  const applied = (peer: RulePeer): RulePeer | undefined => {
    const isSamePeer = (other: RulePeer): boolean =>
      peer.reference || peer.entries ? other.text === peer.text : widestEndpoints(other).equals(widestEndpoints(peer));
    const holders = same.filter(({ remote }) => remote.some(isSamePeer));
    if (isUnknownPeer(peer) || !PacketSet.union(holders.map(servicesOf)).covers(servicesOf(rule))) return undefined;
    return peer.unresolved?.conditional ? holders[0]?.remote.find(isSamePeer) : peer;
  };
  const met = new Map(rule.remote.filter(isConditional).map((peer) => [peer, applied(peer)]));
  const certain = { ...rule, optional: undefined, unresolved: undefined, remote: present([...met.values()]) };
  const rest = { ...rule, remote: rule.remote.filter((peer) => !met.get(peer)) };
  return [certain, rest].filter(({ remote }) => remote.length > 0);
}

/** Replaces each unknown with the recorded peers that it could stand for, where there are any. */
function fillRules(written: readonly Rule[], recorded: readonly Rule[]): Rule[] {
  const declared = written.flatMap((rule) => settleConditions(rule, recorded));
  const isWritten = (rule: Rule, { text }: RulePeer): boolean =>
    declared.some(
      (own) =>
        !own.optional &&
        !isUnknownRule(own) &&
        own.remote.some((peer) => peer.text === text && !isUnknownPeer(peer)) &&
        servicesOf(own).covers(servicesOf(rule)),
    );
  const markUnapplied = (rule: Rule): Rule => {
    const same = recorded.filter((each) => mayBeSameRule(rule, each));
    const mayStandFor = (peer: RulePeer, each: Rule, other: RulePeer): boolean =>
      other.text === peer.text || (widestEndpoints(peer).overlaps(widestEndpoints(other)) && !isWritten(each, other));
    const mark = (peer: RulePeer): RulePeer =>
      !peer.reference || same.some((each) => each.remote.some((other) => mayStandFor(peer, each, other)))
        ? peer
        : { ...peer, reference: { ...peer.reference, unapplied: true } };
    return { ...rule, remote: rule.remote.map(mark) };
  };
  const taken = new Map<Rule, Set<RulePeer>>();
  const kept = declared.flatMap((rule): Rule[] => {
    const unknowns = isUnknownRule(rule) ? rule.remote : rule.remote.filter(isUnknownPeer);
    let isFilled = false;
    for (const each of unknowns.length > 0 ? recorded.filter((it) => mayBeSameRule(rule, it)) : []) {
      const fits = (peer: RulePeer): boolean =>
        unknowns.some((it) => widestEndpoints(it).overlaps(widestEndpoints(peer)));
      const peers = each.remote.filter((peer) => fits(peer) && !isWritten(each, peer));
      if (peers.length > 0) taken.set(each, new Set([...(taken.get(each) ?? []), ...peers]));
      isFilled ||= peers.length > 0;
    }
    if (!isFilled) return [rule];
    const remote = rule.remote.filter((peer) => !unknowns.includes(peer));
    return remote.length > 0 ? [{ ...rule, remote }] : [];
  });
  return [...kept.map(markUnapplied), ...[...taken].map(([rule, peers]) => ({ ...rule, remote: [...peers] }))];
}

/** Whether the state admits some of the Internet that the source does not, for `lint` to judge. */
function admitsMore(recorded: DesiredFirewall, entry: DesiredFirewall): boolean {
  const outside = ({ rules: { ingress = [] } }: DesiredFirewall): PacketSet =>
    trafficOfAll(ingress.filter((rule) => isAllow(rule) && !rule.optional)).where({
      source: PUBLIC.union(NAMED_PEERS),
    });
  return !outside(entry).covers(outside(recorded));
}

function fillEntry(entry: DesiredFirewall, recorded: DesiredFirewall | undefined): DesiredFirewall[] {
  if (!recorded) return [entry];
  // All that the state records of such a firewall is added to it.
  if (entry.partial) return [{ ...entry, settled: true }];
  const { ingress, egress } = entry.rules;
  const rules = {
    ...(ingress && { ingress: fillRules(ingress, recorded.rules.ingress ?? []) }),
    ...(egress && { egress: fillRules(egress, recorded.rules.egress ?? []) }),
  };
  const filled = { ...entry, rules, settled: true };
  return admitsMore(recorded, filled) ? [filled, { ...filled, rules: recorded.rules, recorded: true }] : [filled];
}

/** How the addresses of what stand-ins declare start. */
function standInPrefixes({ provenance, children }: Module): string[] {
  if (provenance === "stand-in") return [""];
  return [...children].flatMap(([name, child]) =>
    typeof child === "string" ? [] : standInPrefixes(child).map((rest) => `module.${name}.${rest}`),
  );
}

/**
 * Adds from the state: the values that are unknown, the instances whose keys are unknown, what a module that is not
 * read declares or adds rules to, and what a stand-in leaves out.
 */
export function withState(
  declared: readonly DesiredFirewall[],
  recorded: readonly DesiredFirewall[],
  calls: readonly UnreadModule[],
  root: Module,
): DesiredFirewall[] {
  const prefixes = calls.map(({ address }) => qualify(withoutKeys(address), ""));
  const [standIns, ids] = [standInPrefixes(root), new Set(declared.map(({ id }) => id))];
  const isBelow = (id: string, all: string[]): boolean => all.some((prefix) => withoutKeys(id).startsWith(prefix));
  const addedTo = new Set(declared.filter(({ partial }) => partial).map(({ id }) => id));
  const unkeyed = new Set([...ids].filter((id) => /\[\*\d*\]/.test(id)).map(withoutKeys));
  const isLeftOut = (id: string): boolean => !ids.has(id) && (isBelow(id, standIns) || unkeyed.has(withoutKeys(id)));
  const byId = groupBy(recorded, ({ id }) => id);
  return [
    ...declared.flatMap((entry) => fillEntry(entry, byId.get(entry.id)?.[0])),
    ...recorded
      .filter(({ id }) => addedTo.has(id) || isBelow(id, prefixes) || isLeftOut(id))
      .map((entry) => ({ ...entry, recorded: true })),
  ];
}

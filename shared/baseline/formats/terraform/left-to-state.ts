// What source leaves open is taken from its state, so that the two never find less than the state alone.
import { flattenPeers, type Rule, type RulePeer, trafficOf } from "../../../model/rule.ts";
import { ANYONE, GROUPS } from "../../../packets/named-peers.ts";
import type { Ranges } from "../../../packets/ranges.ts";
import { groupBy } from "../../../util/collections.ts";
import type { DesiredFirewall } from "../../model/baseline.ts";
import { qualify, withoutKeys } from "./addresses.ts";
import type { Module } from "./load.ts";
import type { UnreadModule } from "./module-instance.ts";

function isOpenPeer(peer: RulePeer): boolean {
  return flattenPeers([peer]).some(({ unresolved }) => unresolved && !unresolved.secret && !unresolved.conditional);
}

/** A conditional rule stays as it is written: it may be new, and open. */
function isOpenRule({ unresolved }: Rule): boolean {
  return unresolved !== undefined && !unresolved.conditional;
}

function reachOf(peer: RulePeer): Ranges {
  if (peer.reference) return peer.reference.kind === "group" || peer.reference.kind === "self" ? GROUPS : ANYONE;
  return peer.entries ? ANYONE : peer.endpoints.union(peer.possibly ?? peer.endpoints);
}

function mayBeSameRule(a: Rule, b: Rule): boolean {
  const isSameSlot = a.action === b.action && (a.priority ?? b.priority) === b.priority;
  return isSameSlot && trafficOf(a, ANYONE).overlaps(trafficOf(b, ANYONE));
}

/** Replaces each unknown with the recorded peers that it could stand for, where there are any. */
function fillRules(declared: readonly Rule[], recorded: readonly Rule[]): Rule[] {
  const isWritten = (rule: Rule, { text }: RulePeer): boolean =>
    declared.some(
      (own) =>
        !own.unresolved &&
        own.remote.some((peer) => peer.text === text && !isOpenPeer(peer)) &&
        trafficOf(own, ANYONE).covers(trafficOf(rule, ANYONE)),
    );
  const taken = new Map<Rule, Set<RulePeer>>();
  const kept = declared.flatMap((rule): Rule[] => {
    const open = isOpenRule(rule) ? rule.remote : rule.remote.filter(isOpenPeer);
    let isFilled = false;
    for (const each of open.length > 0 ? recorded.filter((it) => mayBeSameRule(rule, it)) : []) {
      const fits = (peer: RulePeer): boolean => open.some((it) => reachOf(it).overlaps(reachOf(peer)));
      const peers = each.remote.filter((peer) => fits(peer) && !isWritten(each, peer));
      if (peers.length > 0) taken.set(each, new Set([...(taken.get(each) ?? []), ...peers]));
      isFilled ||= peers.length > 0;
    }
    if (!isFilled) return [rule];
    const remote = rule.remote.filter((peer) => !open.includes(peer));
    return remote.length > 0 ? [{ ...rule, remote }] : [];
  });
  return [...kept, ...[...taken].map(([rule, peers]) => ({ ...rule, remote: [...peers] }))];
}

function fillEntry(entry: DesiredFirewall, recorded: DesiredFirewall | undefined): DesiredFirewall {
  if (!recorded) return entry;
  const { ingress, egress } = entry.rules;
  const rules = {
    ...(ingress && { ingress: fillRules(ingress, recorded.rules.ingress ?? []) }),
    ...(egress && { egress: fillRules(egress, recorded.rules.egress ?? []) }),
  };
  return { ...entry, rules };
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
    ...declared.map((entry) => fillEntry(entry, entry.partial ? undefined : byId.get(entry.id)?.[0])),
    ...recorded
      .filter(({ id }) => addedTo.has(id) || isBelow(id, prefixes) || isLeftOut(id))
      .map((entry) => ({ ...entry, recorded: true })),
  ];
}

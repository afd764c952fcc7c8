// Turns what baselines say of a firewall into policies that can be compared with its live ones.

import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import { buildPolicies, type Firewall, type FirewallKind } from "../model/firewall.ts";
import { NSG_DEFAULT_RULES, normaliseNsgRule } from "../model/nsg-rules.ts";
import type { Policy } from "../model/policy.ts";
import { DIRECTIONS, type Direction, endpointsOf, isAllow, type Rule, type RulePeer } from "../model/rule.ts";
import { serviceListOf } from "../model/service-lists/all.ts";
import { servicesOf } from "../model/service-lists/entries.ts";
import { ADDRESSES, IPV6 } from "../packets/address.ts";
import { PUBLIC_TAGS } from "../packets/named-peers.ts";
import { packetsForAll } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { concat, mapChanged, present } from "../util/collections.ts";
import type { ExposureThreshold } from "./exposure-threshold.ts";
import { creates } from "./pairing.ts";
import type { Resolver } from "./resolve.ts";

export interface DeclaredPolicies extends Partial<Readonly<Record<Direction, Policy>>> {
  readonly entries: readonly DesiredFirewall[];
}

/** The facts about a firewall that decide what its rules mean. */
export interface RuleContext {
  readonly kind: FirewallKind;
  /** The ranges of the firewall's network, as far as they are known. */
  readonly ownRanges: Ranges;
  readonly resolver: Resolver;
}

/** An entry as a resource, where no live firewall stands for it. */
export function entryResource(entry: DesiredFirewall, scope: string): Omit<Firewall, Direction> {
  const { id, name, kind, tags, place } = entry;
  return { id, name, kind, tags, place, scope, networks: [] };
}

/** Outside an NSG, `*` and `Internet` are only addresses. */
function withoutTags(peer: RulePeer): RulePeer {
  return peer.endpoints.overlaps(PUBLIC_TAGS) ? { ...peer, endpoints: peer.endpoints.intersect(ADDRESSES) } : peer;
}

/** AWS gives a group its default egress to `::/0` only in a VPC that has IPv6. */
function withOptionalIpv6(peer: RulePeer): RulePeer {
  return peer.endpoints.covers(IPV6) && !peer.possibly
    ? { ...peer, endpoints: peer.endpoints.subtract(IPV6), possibly: IPV6 }
    : peer;
}

/** A declared rule with its references resolved, and with the meaning that this kind of firewall gives it. */
function resolveRule(rule: Rule, { kind, ownRanges, resolver }: RuleContext): Rule {
  const resolved = mapChanged(rule.remote, (peer) => resolver.resolve(peer));
  const local = rule.local?.map((peer) => resolver.resolveLocal(peer));
  if (kind === "network-security-group") return normaliseNsgRule({ ...rule, remote: resolved, local });
  if (kind === "firewall") return { ...rule, remote: resolved, local };
  const row = serviceListOf(kind);
  // A service's list has no ports, so whichever the baseline writes stand for the service's own.
  if (row) return { ...rule, remote: resolved, services: servicesOf(row), sourcePorts: undefined, local: undefined };
  const isDefaultEgress =
    rule.direction === "egress" && rule.services[0]?.protocol === "all" && !ownRanges.overlaps(IPV6);
  const addresses = mapChanged(resolved, withoutTags);
  const remote = isDefaultEgress ? addresses.map(withOptionalIpv6) : addresses;
  // Only an NSG can tell apart the hosts behind it.
  return remote === rule.remote && !local ? rule : { ...rule, remote, local: undefined };
}

/** A live rule that only shares its priority, and has another name and other ports, is someone else's. */
function mayBeSameRule(declared: Rule, live: Rule): boolean {
  if (!declared.name || !live.name) return declared.priority === live.priority;
  if (declared.name.toLowerCase() === live.name.toLowerCase()) return true;
  return declared.priority === live.priority && packetsForAll(declared.services).overlaps(packetsForAll(live.services));
}

/** Where no entry owns a direction, the live rules that others put there may come and go. */
function unownedRules(entries: readonly DesiredFirewall[], direction: Direction, live: Firewall): Rule[] {
  const own = entries.filter(({ rules }) => rules[direction]);
  if (own.length === 0 || own.some(({ partial }) => !partial)) return [];
  const declared = own.flatMap(({ rules }) => rules[direction] ?? []);
  const isDeclared = (rule: Rule): boolean =>
    rule.priority !== undefined && declared.some((each) => mayBeSameRule(each, rule));
  return live[direction].rules
    .filter((rule) => !rule.builtin && !isDeclared(rule))
    .map((rule) => ({ ...rule, optional: true }));
}

/** The rules that other code adds to a server admit nobody while its own code has its public access off. */
function withoutRulesIfPrivate(entries: readonly DesiredFirewall[]): readonly DesiredFirewall[] {
  const isOff = entries.some(({ networkAccess, recorded }) => networkAccess?.isPublic === false && !recorded);
  return isOff ? entries.map((entry) => (entry.partial ? { ...entry, rules: { ingress: [] } } : entry)) : entries;
}

/** Terraform state also records rules that were added by hand, so it counts only where no code owns the firewall. */
function withoutStateCopies(entries: readonly DesiredFirewall[]): readonly DesiredFirewall[] {
  const isOwned = entries.some(creates);
  return isOwned ? entries.filter(({ recorded, partial }) => !recorded || partial) : entries;
}

/** Keeps the marks of what is unknown, so that it is still reported, and takes away the traffic that it might be. */
function withoutUnknownTraffic(rule: Rule): Rule {
  const emptied = ({ text, place, unresolved }: RulePeer): RulePeer => ({
    text,
    place,
    endpoints: Ranges.NONE,
    unresolved: unresolved?.secret ? undefined : unresolved && { ...unresolved, prefixLength: undefined },
  });
  const settle = (peer: RulePeer): RulePeer => {
    if (rule.optional || (peer.unresolved && !peer.unresolved.secret && !peer.reference)) return emptied(peer);
    if (!peer.entries) return peer;
    const entries = peer.entries.map(settle);
    const uncertain = present(entries.map(({ possibly }) => possibly));
    return { ...peer, entries, possibly: uncertain.length > 0 ? Ranges.union(uncertain) : undefined };
  };
  return { ...rule, remote: rule.remote.map(settle), local: rule.local?.map(settle) };
}

/** For `lint`: of a state's copy of a firewall that code owns, only the rules that are open to the Internet count. */
export function withOpenStateRules(
  entries: readonly DesiredFirewall[],
  threshold: ExposureThreshold,
): DesiredFirewall[] {
  const kept = new Set(withoutStateCopies(entries));
  const isOpen = (rule: Rule): boolean => isAllow(rule) && threshold.isBroad(endpointsOf(rule.remote));
  return entries.map((entry) =>
    kept.has(entry) ? entry : { ...entry, partial: true, rules: { ingress: entry.rules.ingress?.filter(isOpen) } },
  );
}

/** Rules for one firewall from several entries add up. */
export function buildDeclared(
  all: readonly DesiredFirewall[],
  ruleContext: RuleContext,
  live?: Firewall,
): DeclaredPolicies {
  const entries = withoutRulesIfPrivate(withoutStateCopies(all)).map((entry) =>
    live && entry.rulesIn ? { ...entry, rules: entry.rulesIn(live.scope) } : entry,
  );
  const written = entries.map(({ rules, settled }) => {
    const own = [...(rules.ingress ?? []), ...(rules.egress ?? [])];
    return (live && settled ? own.map(withoutUnknownTraffic) : own).map((rule) => resolveRule(rule, ruleContext));
  });
  const others = live ? DIRECTIONS.flatMap((direction) => unownedRules(entries, direction, live)) : [];
  const implied = ruleContext.kind === "network-security-group" ? NSG_DEFAULT_RULES : [];
  const policies = buildPolicies(concat([...written, others, implied]));
  const compared = DIRECTIONS.filter((direction) => entries.some(({ rules }) => rules[direction]));
  return { entries, ...Object.fromEntries(compared.map((direction) => [direction, policies[direction]])) };
}

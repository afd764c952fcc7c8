// Turns what baselines say of a firewall into policies that can be compared with its live ones.
import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import { buildPolicies, type Firewall, type FirewallKind } from "../model/firewall.ts";
import { NSG_DEFAULT_RULES, normaliseNsgRule } from "../model/nsg-rules.ts";
import type { Policy } from "../model/policy.ts";
import { DIRECTIONS, type Direction, type Rule, type RulePeer } from "../model/rule.ts";
import { ADDRESSES, IPV6 } from "../packets/address.ts";
import { PUBLIC_TAGS } from "../packets/named-peers.ts";
import type { Ranges } from "../packets/ranges.ts";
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
  const resolved = {
    ...rule,
    remote: rule.remote.map((peer) => resolver.resolve(peer)),
    local: rule.local?.map((peer) => resolver.resolveLocal(peer)),
  };
  if (kind === "network-security-group") return normaliseNsgRule(resolved);
  if (kind === "firewall") return resolved;
  const isDefaultEgress =
    rule.direction === "egress" && rule.services[0]?.protocol === "all" && !ownRanges.overlaps(IPV6);
  const remote = resolved.remote.map(withoutTags);
  // Only an NSG can tell apart the hosts behind it.
  return { ...resolved, remote: isDefaultEgress ? remote.map(withOptionalIpv6) : remote, local: undefined };
}

/** Where no entry owns a direction, the live rules that others put there may come and go. */
function unownedRules(entries: readonly DesiredFirewall[], direction: Direction, live: Firewall): Rule[] {
  const own = entries.filter(({ rules }) => rules[direction]);
  if (own.length === 0 || own.some(({ partial }) => !partial)) return [];
  const priorities = new Set(own.flatMap(({ rules }) => rules[direction] ?? []).map(({ priority }) => priority));
  return live[direction].rules
    .filter(({ builtin, priority }) => !builtin && (priority === undefined || !priorities.has(priority)))
    .map((rule) => ({ ...rule, optional: true }));
}

/** Terraform state also records rules that were added by hand, so it counts only where no code owns the firewall. */
function withoutStateCopies(entries: readonly DesiredFirewall[]): readonly DesiredFirewall[] {
  const isOwned = entries.some(({ single, partial, recorded }) => single && !partial && !recorded);
  return isOwned ? entries.filter(({ recorded, partial }) => !recorded || partial) : entries;
}

/** Rules for one firewall from several entries add up. */
export function buildDeclared(
  all: readonly DesiredFirewall[],
  ruleContext: RuleContext,
  live?: Firewall,
): DeclaredPolicies {
  const entries = withoutStateCopies(all).map((entry) =>
    live && entry.rulesIn ? { ...entry, rules: entry.rulesIn(live.scope) } : entry,
  );
  const written = entries.flatMap(({ rules }) => [...(rules.ingress ?? []), ...(rules.egress ?? [])]);
  const others = live ? DIRECTIONS.flatMap((direction) => unownedRules(entries, direction, live)) : [];
  const implied = ruleContext.kind === "network-security-group" ? NSG_DEFAULT_RULES : [];
  const policies = buildPolicies([...written.map((rule) => resolveRule(rule, ruleContext)), ...others, ...implied]);
  const compared = DIRECTIONS.filter((direction) => entries.some(({ rules }) => rules[direction]));
  return { entries, ...Object.fromEntries(compared.map((direction) => [direction, policies[direction]])) };
}

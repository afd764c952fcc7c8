// Turns what baselines say of a firewall into policies that can be compared with its live ones.
import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import { type Firewall, type FirewallKind, policiesOf } from "../model/firewall.ts";
import { asNsgRule, NSG_DEFAULT_RULES } from "../model/nsg.ts";
import type { Policy } from "../model/policy.ts";
import { DIRECTIONS, type Direction, type Party, type Rule } from "../model/rule.ts";
import { ADDRESSES, IPV6 } from "../packets/address.ts";
import { PUBLIC_TAGS } from "../packets/peers.ts";
import type { Ranges } from "../packets/ranges.ts";
import { present } from "../util/collections.ts";
import type { Resolver } from "./resolve.ts";

export interface Declared extends Partial<Readonly<Record<Direction, Policy>>> {
  readonly entries: readonly DesiredFirewall[];
}

/** What decides the meaning of a rule besides its text. */
export interface Setting {
  readonly kind: FirewallKind;
  /** Those of its network, as far as they are known. */
  readonly ownRanges: Ranges;
  readonly resolver: Resolver;
}

/** Outside an NSG, `*` and `Internet` are only addresses. */
function withoutTags(party: Party): Party {
  return party.endpoints.overlaps(PUBLIC_TAGS) ? { ...party, endpoints: party.endpoints.intersect(ADDRESSES) } : party;
}

/** AWS gives a group its default egress to `::/0` only in a VPC that has IPv6. */
function withOptionalIpv6(party: Party): Party {
  return party.endpoints.covers(IPV6) && !party.possibly
    ? { ...party, endpoints: party.endpoints.subtract(IPV6), possibly: IPV6 }
    : party;
}

/** A declared rule with its references resolved, and with the meaning that this kind of firewall gives it. */
function fitRule(rule: Rule, { kind, ownRanges, resolver }: Setting): Rule {
  const resolved = {
    ...rule,
    remote: rule.remote.map((party) => resolver.resolve(party)),
    local: rule.local?.map((party) => resolver.resolveLocal(party)),
  };
  if (kind === "network-security-group") return asNsgRule(resolved);
  if (kind === "firewall") return resolved;
  const isDefaultEgress =
    rule.direction === "egress" && rule.services[0]?.protocol === "all" && !ownRanges.overlaps(IPV6);
  const remote = resolved.remote.map(withoutTags);
  // Only an NSG can tell apart the hosts behind it.
  return { ...resolved, remote: isDefaultEgress ? remote.map(withOptionalIpv6) : remote, local: undefined };
}

/** Where no entry owns a direction, the live rules that others put there may come and go. */
function othersRules(entries: readonly DesiredFirewall[], direction: Direction, live: Firewall): Rule[] {
  const own = entries.filter(({ rules }) => rules[direction]);
  if (own.length === 0 || own.some(({ partial }) => !partial)) return [];
  const priorities = new Set(
    own.flatMap(({ rules }) => present(rules[direction]?.map(({ priority }) => priority) ?? [])),
  );
  return live[direction].rules
    .filter(({ builtin, priority }) => !builtin && (priority === undefined || !priorities.has(priority)))
    .map((rule) => ({ ...rule, optional: true }));
}

/** A state's copy of a firewall would bless whatever was added by hand, so it counts only where no code owns it. */
function withoutCopies(entries: readonly DesiredFirewall[]): readonly DesiredFirewall[] {
  const isOwned = entries.some(({ single, partial, recorded }) => single && !partial && !recorded);
  return isOwned ? entries.filter(({ recorded, partial }) => !recorded || partial) : entries;
}

/** Rules for one firewall from several entries add up. */
export function declare(all: readonly DesiredFirewall[], setting: Setting, live?: Firewall): Declared {
  const entries = withoutCopies(all).map((entry) =>
    live && entry.rulesIn ? { ...entry, rules: entry.rulesIn(live.scope) } : entry,
  );
  const written = entries.flatMap(({ rules }) => [...(rules.ingress ?? []), ...(rules.egress ?? [])]);
  const others = live ? DIRECTIONS.flatMap((direction) => othersRules(entries, direction, live)) : [];
  const implied = setting.kind === "network-security-group" ? NSG_DEFAULT_RULES : [];
  const policies = policiesOf([...written.map((rule) => fitRule(rule, setting)), ...others, ...implied]);
  const compared = DIRECTIONS.filter((direction) => entries.some(({ rules }) => rules[direction]));
  return { entries, ...Object.fromEntries(compared.map((direction) => [direction, policies[direction]])) };
}

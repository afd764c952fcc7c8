// Builds baseline entries: the parts that AWS and Azure firewalls share.

import type { FirewallKind } from "../../../../model/firewall.ts";
import { NO_TAGS } from "../../../../model/resource.ts";
import type { Unresolved } from "../../../../model/rule.ts";
import { type DeclaredAddress, DIRECTIONS, type Rule, type RulePeer } from "../../../../model/rule.ts";
import type { DesiredFirewall } from "../../../model/baseline.ts";
import type { Instance } from "../deployment.ts";
import type { Value } from "../hcl/values.ts";
import type { Settings } from "../settings.ts";
import type { InstanceFinder } from "./finder.ts";
import type { PeerReader } from "./peers.ts";
import type { PublicAddresses } from "./public-addresses.ts";
import { placeOf } from "./values.ts";

export interface MappingContext {
  readonly finder: InstanceFinder;
  readonly peers: PeerReader;
  readonly publicAddresses: PublicAddresses;
  readonly source: string;
}

export function managedInstances({ finder }: MappingContext, types: readonly string[]): Instance[] {
  return finder.deployment.resources(types).filter(({ mode }) => mode === "managed");
}

/** A rule that exists whenever its firewall does is certain, even where the firewall is not. */
export function whyUncertain({ uncertain }: Settings, owner: Instance | undefined): Unresolved | undefined {
  const isOwn = uncertain && uncertain.reason !== owner?.uncertain?.reason;
  return isOwn
    ? { reason: `whether it exists cannot be known, as ${uncertain.reason}`, needs: uncertain.needs }
    : undefined;
}

/** The public addresses that a rule can refer to: those of its module, or of its firewall's if it is inline. */
export function addressesInScope(
  rule: Settings | Instance,
  owner: Instance | undefined,
  { publicAddresses }: MappingContext,
): DeclaredAddress[] {
  return publicAddresses.declaredFor("module" in rule ? rule.module : (owner?.module ?? ""));
}

export function withUncertainty(rule: Rule, unresolved: Unresolved | undefined): Rule {
  return unresolved ? { ...rule, optional: true, unresolved } : rule;
}

/** Whether a rule's unknown firewall may be one declared here. A bare input names a firewall from elsewhere. */
export function mayBeDeclared(firewall: Value): boolean {
  return firewall.kind === "unknown" && !firewall.isInput;
}

/** Rules whose firewall is unknown may be in any declared firewall. Their own entry reports the uncertainty. */
export function asPossibleRules(rules: readonly Rule[]): Rule[] {
  const clearUnresolved = (peer: RulePeer): RulePeer => ({ ...peer, unresolved: undefined });
  return rules.map((rule) => ({
    ...rule,
    remote: rule.remote.map(clearUnresolved),
    optional: true,
    unresolved: undefined,
  }));
}

function byDirection(rules: readonly Rule[], keepEmpty: boolean): DesiredFirewall["rules"] {
  const split = DIRECTIONS.map((each) => [each, rules.filter(({ direction }) => direction === each)] as const);
  return Object.fromEntries(split.filter(([, own]) => keepEmpty || own.length > 0));
}

/** A firewall that the configuration owns, in both directions. */
export function ownedEntry(
  instance: Instance,
  kind: FirewallKind,
  rules: readonly Rule[],
  { finder, source }: MappingContext,
): DesiredFirewall {
  return {
    id: instance.address,
    name: finder.nameOf(instance),
    kind,
    tags: finder.tagsOf(instance),
    source,
    place: placeOf(instance.place),
    matches: finder.buildMatches(instance),
    single: true,
    partial: finder.usedByUnreadModule(instance) || undefined,
    within: finder.scopeMatches(instance),
    unnamed: finder.whyUnnamed(instance),
    rules: byDirection(rules, true),
  };
}

export type ExternalFirewall = Pick<DesiredFirewall, "id" | "name" | "kind" | "matches" | "unnamed" | "partial">;

/** Rules that the configuration adds to a firewall from elsewhere. */
export function externalEntry(
  external: ExternalFirewall,
  first: Instance,
  rules: readonly Rule[],
  { finder, source }: MappingContext,
): DesiredFirewall {
  return {
    ...external,
    tags: NO_TAGS,
    source,
    place: placeOf(first.place),
    single: true,
    within: finder.scopeMatches(first),
    rules: byDirection(rules, !external.partial),
  };
}

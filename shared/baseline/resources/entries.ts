// Builds baseline entries: the parts that AWS and Azure firewalls share.

import type { FirewallKind } from "../../model/firewall.ts";
import { NO_TAGS } from "../../model/resource.ts";
import { DIRECTIONS, type Rule, type RulePeer } from "../../model/rule.ts";
import { formatPlace, type Place } from "../../util/errors.ts";
import type { UpdateMode } from "../model/apply.ts";
import type { DesiredFirewall } from "../model/baseline.ts";
import { byDirection } from "../model/rules.ts";
import { textOf, withoutOffsets } from "../values/text.ts";
import type { Unknown, Value } from "../values/value.ts";
import type { Instance, Settings } from "./deployment.ts";
import type { InstanceFinder } from "./finder.ts";
import type { PeerReader } from "./peers.ts";
import type { PublicAddresses } from "./public-addresses.ts";

export interface MappingContext {
  readonly finder: InstanceFinder;
  readonly peers: PeerReader;
  readonly publicAddresses: PublicAddresses;
  readonly source: string;
}

/** What a stand-in declares is placed at its call, which is then not named twice. */
function placeWithCalls(place: Place, instance: Instance | undefined): Place {
  const calls = instance?.calls?.filter((call) => formatPlace(call) !== formatPlace(place)) ?? [];
  return calls.length > 0 ? { ...withoutOffsets(place), calls } : withoutOffsets(place);
}

/** The fields that a rule has in either cloud. An inline rule refers to the addresses of its firewall's module. */
export function commonFields(
  rule: Settings | Instance,
  owner: Instance | undefined,
  mapping: MappingContext,
): Pick<Rule, "description" | "place" | "declaredAddresses"> {
  return {
    description: textOf(rule.get("description")),
    place: placeWithCalls(rule.place, "module" in rule ? rule : owner),
    declaredAddresses: mapping.publicAddresses.declaredFor("module" in rule ? rule.module : (owner?.module ?? "")),
  };
}

/** Why a rule may be absent while its firewall exists. Under the firewall's own condition, it may not. */
export function conditionOf(
  { uncertain }: Pick<Settings, "uncertain">,
  owner: Instance | undefined,
): Unknown | undefined {
  return uncertain?.reason === owner?.uncertain?.reason ? undefined : uncertain;
}

/** Rules whose firewall is unknown may be in any declared firewall. Their own entry reports the uncertainty. */
export function possibleRules(ownerless: Instance[], argument: string, build: (rule: Instance) => Rule[]): Rule[] {
  // A bare input names a firewall from elsewhere.
  const mayBeDeclared = (firewall: Value): boolean => firewall.kind === "unknown" && !firewall.isInput;
  const clearUnresolved = (peer: RulePeer): RulePeer => ({ ...peer, unresolved: undefined });
  const rules = ownerless.filter((rule) => mayBeDeclared(rule.get(argument))).flatMap(build);
  return rules.map((rule) => ({
    ...rule,
    remote: rule.remote.map(clearUnresolved),
    optional: true,
    unresolved: undefined,
  }));
}

/** Inline blocks are the whole list of a resource's rules. With none written, Terraform leaves the list alone. */
export function updateMode(instance: Instance, blocks: string): UpdateMode {
  const isWritten = instance.has(blocks) && !instance.isUnset?.(blocks);
  return isWritten && !instance.mayBeCopy?.(blocks) && !instance.ignores?.(blocks) ? "replace" : "merge";
}

/** What `ignore_changes` covers. `blocks` names the inline blocks where they are not named for their direction. */
export function ignoredFields(
  instance: Instance,
  inline: readonly Rule[],
  blocks?: string,
): Pick<DesiredFirewall, "ignoresChanges" | "ignoredRules"> {
  const ignoresChanges = DIRECTIONS.filter((direction) => instance.ignores?.(blocks ?? direction));
  const ignored = inline.filter(({ direction }) => ignoresChanges.includes(direction));
  return { ignoresChanges, ignoredRules: ignored.map(({ place }) => place) };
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
    place: placeWithCalls(instance.place, instance),
    matches: finder.buildMatches(instance),
    single: true,
    partial: finder.usedByUnreadModule(instance) || undefined,
    within: finder.scopeMatches(instance),
    unnamed: finder.whyUnnamed(instance),
    rules: byDirection(rules, true),
  };
}

export type ExternalFirewall = Pick<
  DesiredFirewall,
  "id" | "name" | "kind" | "matches" | "unnamed" | "partial" | "within"
>;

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
    place: placeWithCalls(first.place, first),
    single: true,
    within: [...finder.scopeMatches(first), ...(external.within ?? [])],
    rules: byDirection(rules, !external.partial),
  };
}

/** An unknown priority matters only where allows and denies compete. */
export function flagUnknownPriority(rules: readonly Rule[]): Rule[] {
  const competes = ({ direction, action }: Rule): boolean =>
    rules.some((other) => other.direction === direction && other.action !== action);
  return rules.map((rule) =>
    rule.priority === undefined && !rule.unresolved && competes(rule)
      ? { ...rule, optional: true, unresolved: { reason: "its priority cannot be known" } }
      : rule,
  );
}

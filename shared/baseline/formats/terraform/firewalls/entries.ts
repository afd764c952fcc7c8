// What the two clouds' firewalls have in common as baseline entries.

import type { FirewallKind } from "../../../../model/firewall.ts";
import { NO_TAGS } from "../../../../model/resource.ts";
import { type DeclaredAddress, DIRECTIONS, type Party, type Rule } from "../../../../model/rule.ts";
import type { DesiredFirewall } from "../../../model/baseline.ts";
import type { Instance } from "../deployment.ts";
import type { Value } from "../hcl/values.ts";
import type { Settings } from "../settings.ts";
import type { Finder } from "./finder.ts";
import type { Parties } from "./parties.ts";
import type { PublicAddresses } from "./public-addresses.ts";
import { placeOf } from "./values.ts";

export interface Mapping {
  readonly finder: Finder;
  readonly parties: Parties;
  readonly publicAddresses: PublicAddresses;
  readonly source: string;
}

export function managed({ finder }: Mapping, types: readonly string[]): Instance[] {
  return finder.deployment.resources(types).filter(({ mode }) => mode === "managed");
}

/** A rule that exists whenever its firewall does is certain, even where the firewall is not. */
export function doubtAbout({ uncertain }: Settings, owner: Instance | undefined): string | undefined {
  const isOwn = uncertain && uncertain.reason !== owner?.uncertain?.reason;
  return isOwn ? `whether it exists cannot be known, as ${uncertain.reason}` : undefined;
}

/** A separate rule has a module of its own, and an inline one is in its firewall's. */
export function addressesFor(
  rule: Settings | Instance,
  owner: Instance | undefined,
  { publicAddresses }: Mapping,
): DeclaredAddress[] {
  return publicAddresses.declaredFor("module" in rule ? rule.module : (owner?.module ?? ""));
}

export function inDoubt(rule: Rule, reason: string | undefined): Rule {
  return reason ? { ...rule, optional: true, unresolved: { reason } } : rule;
}

/** Whether a rule's firewall is worked out in a way that cannot be followed. An input is one from elsewhere. */
export function mayBeDeclared(firewall: Value): boolean {
  return firewall.kind === "unknown" && !firewall.isInput;
}

/** Rules whose firewall cannot be known may be in any of those declared. Their own entry reports the doubt. */
export function asStrays(rules: readonly Rule[]): Rule[] {
  const quiet = (party: Party): Party => ({ ...party, unresolved: undefined });
  return rules.map((rule) => ({ ...rule, remote: rule.remote.map(quiet), optional: true, unresolved: undefined }));
}

function byDirection(rules: readonly Rule[], keepEmpty: boolean): DesiredFirewall["rules"] {
  const split = DIRECTIONS.map((each) => [each, rules.filter(({ direction }) => direction === each)] as const);
  return Object.fromEntries(split.filter(([, own]) => keepEmpty || own.length > 0));
}

/** A firewall that the configuration owns, in both directions. */
export function ownEntry(
  instance: Instance,
  kind: FirewallKind,
  rules: readonly Rule[],
  { finder, source }: Mapping,
): DesiredFirewall {
  return {
    id: instance.address,
    name: finder.nameOf(instance),
    kind,
    tags: finder.tagsOf(instance),
    source,
    place: placeOf(instance.place),
    matches: finder.matchesOf(instance),
    single: true,
    partial: finder.isExtendedUnseen(instance) || undefined,
    within: finder.whereIs(instance),
    unnamed: finder.whyUnnamed(instance),
    rules: byDirection(rules, true),
  };
}

export type Foreign = Pick<DesiredFirewall, "id" | "name" | "kind" | "matches" | "unnamed" | "partial">;

/** Rules that the configuration adds to a firewall from elsewhere. */
export function foreignEntry(
  foreign: Foreign,
  first: Instance,
  rules: readonly Rule[],
  { finder, source }: Mapping,
): DesiredFirewall {
  return {
    ...foreign,
    tags: NO_TAGS,
    source,
    place: placeOf(first.place),
    single: true,
    within: finder.whereIs(first),
    rules: byDirection(rules, !foreign.partial),
  };
}

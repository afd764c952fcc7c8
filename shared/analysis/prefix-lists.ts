// The prefix lists that are checked as firewalls of their own. Any other is checked through the groups that use it.

import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import { listEntryRule } from "../baseline/model/peers.ts";
import type { PrefixList, Scope } from "../model/estate.ts";
import { allRules, type Firewall } from "../model/firewall.ts";
import { matches, ResourceIndex } from "../model/match.ts";
import { Policy } from "../model/policy.ts";
import { pairFirewalls } from "./pairing.ts";
import { couldHold } from "./placement.ts";

export interface ScopedFirewall {
  readonly firewall: Firewall;
  readonly scope: Scope;
}

function asFirewall({ entries = [], ownerScope, ...list }: PrefixList, isUsed: boolean): Firewall {
  const policies = { ingress: new Policy(entries.map(listEntryRule)), egress: Policy.CLOSED };
  // Every account that uses a shared list sees it, and its drift is the owner's.
  const asUsed = isUsed ? { isUsedList: true, scope: ownerScope ?? list.scope } : {};
  return { ...list, kind: "prefix-list", ...policies, ...asUsed };
}

/** An unused list still holds addresses that can go stale, and one that the baseline declares by itself can drift. */
export function listsToCheck(scopes: readonly Scope[], declared: readonly DesiredFirewall[]): ScopedFirewall[] {
  if (scopes.every(({ prefixLists }) => prefixLists.length === 0)) return [];
  const rules = scopes.flatMap(({ firewalls }) => firewalls).flatMap(allRules);
  const used = new Set(rules.map(({ remote }) => remote[0]?.id));
  const entries = declared.filter((entry) => entry.kind === "prefix-list" || entry.matches.some(({ kind }) => kind));
  const lists = scopes.flatMap((scope) =>
    scope.prefixLists
      .filter((list) => list.entries && (entries.length > 0 || !used.has(list.id)))
      .map((list) => ({ firewall: asFirewall(list, used.has(list.id)), scope })),
  );
  const pairings = pairFirewalls(entries, new ResourceIndex(lists.map(({ firewall }) => firewall)));
  const paired = new Set(pairings.flatMap(({ hits, ambiguousMatches }) => [...hits, ...ambiguousMatches]));
  return lists.filter(({ firewall }) => !firewall.isUsedList || paired.has(firewall));
}

/** Whether an entry may be for a prefix list that was not read, and so is not known to be missing. */
export function mayBeUnreadList(entry: DesiredFirewall, scopes: readonly Scope[]): boolean {
  const isUnread = (list: PrefixList): boolean => !list.entries && entry.matches.some((match) => matches(match, list));
  return (
    entry.kind === "prefix-list" &&
    scopes.some((scope) => couldHold(scope.id, entry) && (scope.mayLackPrefixLists || scope.prefixLists.some(isUnread)))
  );
}

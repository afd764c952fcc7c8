// Where the rules that an apply would leave in a firewall cannot be told from its code and its live rules.

import type { FirewallContext } from "../analysis/match-estate.ts";
import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import type { Scope } from "../model/estate.ts";
import { Policy } from "../model/policy.ts";
import type { NotPreviewed } from "../model/preview-report.ts";
import type { Direction, Rule, RulePeer } from "../model/rule.ts";
import { EVERYONE } from "../model/service-lists/entries.ts";
import { type EarlierCode, entriesToApply, type FirewallCode, isDeployed, notPreviewed } from "./code.ts";
import { findLiveLists } from "./lists.ts";

/** A service's entries are not read while it is private or open to all, so whom a change of that admits is not known. */
export function findAccessChanges({ firewall, declared }: FirewallContext, base: EarlierCode["base"]): NotPreviewed[] {
  const { rules } = firewall.ingress;
  // A cluster's API has no `list`, and no ranges while it is private.
  const isOff = firewall.list ? Boolean(firewall.list.isOff) : rules.length === 0;
  const isOpen = rules.some(({ builtin, action, remote }) => builtin && action === "allow" && remote[0] === EVERYONE);
  const liveAction = isOpen ? "allow" : "deny";
  return entriesToApply(declared?.entries).flatMap((entry) => {
    const { isPublic, defaultAction } = entry.networkAccess ?? {};
    const isAsInBase = base?.some(
      ({ networkAccess }) => networkAccess?.isPublic === isPublic && networkAccess?.defaultAction === defaultAction,
    );
    if (isAsInBase) return [];
    if (isOff)
      return isPublic
        ? notPreviewed(entry, "its public access is turned on, and whom it then admits is not known")
        : [];
    return defaultAction && defaultAction !== liveAction
      ? notPreviewed(entry, "its default action changes, beside entries that are under ignore_changes")
      : [];
  });
}

/** Inline rules replace those that other deployments have added, which come back only with their own next apply. */
export function findOverwritten(code: FirewallCode, direction: Direction): NotPreviewed[] {
  const deployed = code.entries.filter(isDeployed);
  const replaces = ({ partial, updates }: DesiredFirewall): boolean => !partial && updates?.[direction] === "replace";
  const owner = deployed.find(replaces);
  if (!owner) return [];
  // With a base that writes the same, the change gives no cause to apply the owner's code.
  if (code.baseEntries.some(replaces) && new Policy(code.written).admitted.equals(new Policy(code.inBase).admitted))
    return [];
  const addsRules = ({ source, partial, rules }: DesiredFirewall): boolean =>
    Boolean(partial && source !== owner.source && rules[direction]?.length);
  return deployed
    .filter(addsRules)
    .map((entry) =>
      notPreviewed(entry, `an apply of ${owner.source} removes these rules, until ${entry.source} is applied again`),
    );
}

/** Code knows a prefix list by its name. One that is renamed is updated in place, for all the groups that use it. */
export function findRenamedLists({ written, previous = [] }: FirewallCode, scope: Scope): NotPreviewed[] {
  const listsIn = (rules: readonly Rule[]): RulePeer[] =>
    rules.flatMap(({ remote }) => remote).filter(({ text, entries, id }) => entries && !id && text.startsWith("list:"));
  const now = listsIn(written);
  if (now.every((peer) => findLiveLists(peer, scope).length > 0)) return [];
  const reason = "the code names a new list in its place; if that is this one renamed, its other users change too";
  return listsIn(previous)
    .filter(({ text }) => !now.some((peer) => peer.text === text))
    .flatMap((peer) => findLiveLists(peer, scope))
    .map(({ name }) => ({ id: name, kind: "prefix-list", reason }));
}

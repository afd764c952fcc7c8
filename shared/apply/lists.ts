// The prefix lists that code declares. A change of one changes every group that uses it, declared or not.
import { listEntryRule } from "../baseline/model/peers.ts";
import { withEntries } from "../changes/rule-change.ts";
import type { PrefixList, Scope } from "../model/estate.ts";
import { Policy } from "../model/policy.ts";
import { listPeer, type Rule, type RulePeer } from "../model/rule.ts";
import { memoiseWeak } from "../util/cache.ts";
import { groupBy } from "../util/collections.ts";
import { updatePolicy } from "./rules.ts";

const listsByText = memoiseWeak(({ prefixLists }: Scope) => groupBy(prefixLists, ({ name }) => `list:${name}`));

/** Code gives its own list by name and entries. */
export function findLiveLists(peer: RulePeer, scope: Scope): readonly PrefixList[] {
  return (peer.entries && !peer.id && listsByText(scope).get(peer.text)) || [];
}

/** Gives each declared list the id of the live one. A new list has none, and so stands for its entries. */
export function withListIds(rules: readonly Rule[], scope: Scope): readonly Rule[] {
  if (scope.prefixLists.length === 0) return rules;
  const identify = (peer: RulePeer): RulePeer => {
    const [list, other] = findLiveLists(peer, scope);
    return list?.entries && !other ? { ...peer, id: list.id } : peer;
  };
  return rules.map((rule) => ({ ...rule, remote: rule.remote.map(identify) }));
}

/** The list as an apply would leave it. Undefined if that is as it is. */
export function updateList(
  { name, entries = [] }: PrefixList,
  written: RulePeer,
  previous: RulePeer | undefined,
  keepsUndeclared = false,
): RulePeer | undefined {
  const live = new Policy(entries.map(listEntryRule));
  const applied = (list: RulePeer): Rule[] =>
    (list.entries ?? []).filter(({ isIgnored }) => !isIgnored).map(listEntryRule);
  const earlier = previous && applied(previous);
  const { policy } = updatePolicy(live, {
    mode: written.keepsOtherEntries || keepsUndeclared ? "merge" : "replace",
    written: applied(written),
    previous: earlier,
    inBase: earlier ?? [],
    isManaged: () => false,
    byName: false,
  });
  const left = policy.rules.flatMap(({ remote }) => remote);
  return policy === live ? undefined : listPeer(name, left);
}

export function withLists(policy: Policy, lists: ReadonlyMap<string, RulePeer>): Policy {
  const isEdited = ({ remote }: Rule): boolean => remote.some(({ id = "" }) => lists.has(id));
  if (lists.size === 0 || !policy.rules.some(isEdited)) return policy;
  const edit = (peer: RulePeer): RulePeer => {
    const entries = lists.get(peer.id ?? "")?.entries;
    return entries ? withEntries(peer, entries) : peer;
  };
  return new Policy(policy.rules.map((rule) => (isEdited(rule) ? { ...rule, remote: rule.remote.map(edit) } : rule)));
}

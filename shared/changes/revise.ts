// Firewalls as changes of their rules would leave them.
import { findProfileNatRules } from "../analysis/clusters/nat-rules.ts";
import type { CheckContext } from "../analysis/context.ts";
import { buildDeclared } from "../analysis/declared.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import { allRules, type Firewall } from "../model/firewall.ts";
import { Policy } from "../model/policy.ts";
import { DIRECTIONS, type Direction, type RulePeer } from "../model/rule.ts";
import { memoiseWeak } from "../util/cache.ts";
import { groupByEach, present, unique } from "../util/collections.ts";
import { applyChanges, editedListOf, prefixListIdOf, type RuleChange, withEntries } from "./rule-change.ts";

/** Changes to one direction of a live firewall. */
export interface FirewallChange {
  readonly fw: FirewallContext;
  readonly direction: Direction;
  readonly rules: readonly RuleChange[];
}

export interface Revision {
  readonly before: FirewallContext;
  readonly after: FirewallContext;
}

/** Prefix lists with their new entries, by id. */
type Lists = ReadonlyMap<string | undefined, RulePeer>;

export const usersByList = memoiseWeak(({ firewallContexts, neighbourFirewalls }: CheckContext) =>
  groupByEach([...firewallContexts, ...neighbourFirewalls], ({ firewall }) =>
    unique(present(allRules(firewall).flatMap(({ remote }) => remote.map(prefixListIdOf)))),
  ),
);

/** A list whose entries code declares keeps them. Any other stands for what is live. */
function withLists(policy: Policy, lists: Lists): Policy {
  const isEdited = ({ id, entries = [] }: RulePeer): boolean => lists.has(id) && !entries.some(({ place }) => place);
  if (!policy.rules.some(({ remote }) => remote.some(isEdited))) return policy;
  const edit = (peer: RulePeer): RulePeer =>
    isEdited(peer) ? withEntries(peer, lists.get(peer.id)?.entries ?? []) : peer;
  return new Policy(
    policy.rules.map((rule) => (rule.remote.some(isEdited) ? { ...rule, remote: rule.remote.map(edit) } : rule)),
  );
}

function reviseDeclared(fw: FirewallContext, firewall: Firewall, lists: Lists): FirewallContext["declared"] {
  if (!fw.declared) return undefined;
  const { entries } = fw.declared;
  // Code that owns only a part of a firewall leaves room for whatever else is live.
  const declared = entries.some(({ partial }) => partial)
    ? buildDeclared(entries, fw.ruleContext, firewall)
    : fw.declared;
  const [ingress, egress] = DIRECTIONS.map((each) => declared[each] && withLists(declared[each], lists));
  return { entries, ingress, egress };
}

function reviseNatRules(fw: FirewallContext, firewall: Firewall, context: CheckContext): FirewallContext["natRules"] {
  if (!fw.natRules) return undefined;
  const own = context.clusters.filter(({ firewalls }) => firewalls.includes(fw.firewall));
  const clusters = own.map((cluster) => ({ ...cluster, firewalls: [firewall] }));
  return findProfileNatRules(clusters, context.references).get(firewall);
}

/** An edit of a prefix list changes every group that uses the list. */
export function reviseFirewalls(context: CheckContext, changes: readonly FirewallChange[]): Revision[] {
  const edited = present(changes.flatMap(({ rules }) => rules.map(editedListOf)));
  const lists: Lists = new Map(edited.map((list) => [list.id, list]));
  const users = edited.flatMap(({ id = "" }) => usersByList(context).get(id) ?? []);
  return unique([...changes.map(({ fw }) => fw), ...users]).map((fw) => {
    const policy = (direction: Direction): Policy => {
      const own = changes.filter((each) => each.fw === fw && each.direction === direction);
      const rules = unique(own.flatMap((each) => each.rules));
      return withLists(rules.length > 0 ? applyChanges(fw.firewall[direction], rules) : fw.firewall[direction], lists);
    };
    const firewall = { ...fw.firewall, ingress: policy("ingress"), egress: policy("egress") };
    const [declared, natRules] = [reviseDeclared(fw, firewall, lists), reviseNatRules(fw, firewall, context)];
    return { before: fw, after: { ...fw, firewall, declared, natRules } };
  });
}

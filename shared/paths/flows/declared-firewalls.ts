// The firewalls against which `lint` checks flows. Code says less than a cloud does, so there are gaps to fill.
import type { CheckContext } from "../../analysis/context.ts";
import type { FirewallContext } from "../../analysis/match-estate.ts";
import type { DesiredFirewall } from "../../baseline/model/baseline.ts";
import type { Scope } from "../../model/estate.ts";
import type { Firewall } from "../../model/firewall.ts";
import { Policy } from "../../model/policy.ts";
import { type Direction, flattenPeers, type Rule, type RulePeer } from "../../model/rule.ts";
import { ANYONE, membersOf } from "../../packets/named-peers.ts";
import type { Ranges } from "../../packets/ranges.ts";
import { EVERY_SERVICE } from "../../packets/service.ts";
import { memoise } from "../../util/cache.ts";
import { groupBy } from "../../util/collections.ts";
import { isGroupPeer } from "./flow-references.ts";

/** The members of a group that the code names and does not declare: it is known by that name alone. */
export function placeholderMembers({ text, reference, unresolved }: RulePeer): Ranges | undefined {
  const isOneGroup = reference?.kind === "group" && !reference.union;
  return isOneGroup && unresolved && !unresolved.candidates ? membersOf(text.replace(/^group:/i, "")) : undefined;
}

/** The engine looks groups up among the peers that hold no address, so a list with groups is taken apart. */
function withPlaceholders(peer: RulePeer): RulePeer[] {
  const literals = flattenPeers([peer]);
  if (!literals.some(isGroupPeer)) return [peer];
  return literals.map((each) => {
    const endpoints = placeholderMembers(each);
    return endpoints ? { ...each, endpoints, possibly: undefined } : each;
  });
}

function everything(direction: Direction, optional: boolean): Rule {
  const remote = [{ text: "*", endpoints: ANYONE }];
  return { direction, action: "allow", services: [EVERY_SERVICE], remote, builtin: true, optional };
}

function declaredPolicy(firewall: Firewall, direction: Direction, entries: readonly DesiredFirewall[]): Policy {
  // Both clouds let everything out until they are told otherwise.
  if (!entries.some(({ rules }) => rules[direction]))
    return new Policy([everything(direction, direction === "ingress")]);
  const written = firewall[direction].rules.map((rule) => {
    const remote = rule.remote.flatMap(withPlaceholders);
    return remote.every((peer, index) => peer === rule.remote[index]) ? rule : { ...rule, remote };
  });
  const isShared = entries.every(({ partial }) => partial);
  return new Policy(isShared ? [everything(direction, true), ...written] : written);
}

/** Each scope of a `lint` run with its firewalls as they will be once they are deployed. */
export function asDeployed({ baseline, firewallContexts }: CheckContext): (scope: Scope) => Scope {
  const entries = groupBy(baseline.firewalls, ({ source, id }) => `${source}\0${id}`);
  const byScope = groupBy(firewallContexts, ({ scope }) => scope.id);
  const complete = ({ firewall }: FirewallContext): Firewall => {
    const own = entries.get(`${firewall.scope}\0${firewall.id}`) ?? [];
    const [ingress, egress] = [declaredPolicy(firewall, "ingress", own), declaredPolicy(firewall, "egress", own)];
    return { ...firewall, ingress, egress };
  };
  return memoise((scope: Scope) => ({ ...scope, firewalls: (byScope.get(scope.id) ?? []).map(complete) }));
}

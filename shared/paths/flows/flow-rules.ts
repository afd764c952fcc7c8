// The rules against which flows are checked. Code says less than a cloud does, so `lint` has gaps to fill.
import type { CheckContext } from "../../analysis/context.ts";
import type { Firewall } from "../../model/firewall.ts";
import { type Direction, flattenPeers, type Rule, type RulePeer } from "../../model/rule.ts";
import { ANYONE, membersOf } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { EVERY_SERVICE } from "../../packets/service.ts";
import { memoise } from "../../util/cache.ts";
import { groupBy, present } from "../../util/collections.ts";
import type { RulesOf } from "./flow-path.ts";
import { createTagResolver } from "./service-tags.ts";

/** The members of a group that the code names and does not declare: it is known by that name alone. */
export function placeholderMembers({ text, reference, unresolved }: RulePeer): Ranges | undefined {
  const isOneGroup = reference?.kind === "group" && !reference.union;
  return isOneGroup && unresolved && !unresolved.candidates ? membersOf(text.replace(/^group:/i, "")) : undefined;
}

function withPlaceholders(peer: RulePeer): RulePeer {
  const literals = flattenPeers([peer]);
  const placeholders = present(literals.map(placeholderMembers));
  if (placeholders.length === 0) return peer;
  const uncertain = present(literals.filter((each) => !placeholderMembers(each)).map(({ possibly }) => possibly));
  const possibly = uncertain.length > 0 ? Ranges.union(uncertain) : undefined;
  return { ...peer, endpoints: Ranges.union([peer.endpoints, ...placeholders]), possibly };
}

function everything(direction: Direction, optional: boolean): Rule {
  const remote = [{ text: "*", endpoints: ANYONE }];
  return { direction, action: "allow", services: [EVERY_SERVICE], remote, builtin: true, optional };
}

function liveRules({ scopes }: CheckContext): RulesOf {
  const withTags = createTagResolver(scopes);
  return (firewall, direction) => {
    const { rules } = firewall[direction];
    return firewall.kind === "network-security-group" ? withTags(firewall, rules) : rules;
  };
}

function declaredRules({ baseline }: CheckContext): RulesOf {
  const entries = groupBy(baseline.firewalls, ({ source, id }) => `${source}\0${id}`);
  return (firewall, direction) => {
    const own = entries.get(`${firewall.scope}\0${firewall.id}`) ?? [];
    // Both clouds let everything out until they are told otherwise.
    if (!own.some(({ rules }) => rules[direction])) return [everything(direction, direction === "ingress")];
    const written = firewall[direction].rules.map((rule) => {
      const remote = rule.remote.map(withPlaceholders);
      return remote.every((peer, index) => peer === rule.remote[index]) ? rule : { ...rule, remote };
    });
    const isShared = own.every(({ partial }) => partial);
    return isShared ? [everything(direction, true), ...written] : written;
  };
}

export function indexFlowRules(context: CheckContext): RulesOf {
  const rulesOf = context.mode === "scan" ? liveRules(context) : declaredRules(context);
  const known = memoise((firewall: Firewall) => memoise((direction: Direction) => rulesOf(firewall, direction)));
  return (firewall, direction) => known(firewall)(direction);
}

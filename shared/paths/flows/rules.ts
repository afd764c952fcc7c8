// The rules by which flows are judged. Code says less than a cloud does, so `lint` has gaps to fill.
import type { Context } from "../../analysis/context.ts";

import type { Firewall } from "../../model/firewall.ts";
import { type Direction, literalsOf, type Party, type Rule } from "../../model/rule.ts";
import { ANYONE, membersOf } from "../../packets/peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { EVERY_SERVICE } from "../../packets/service.ts";
import { memoise } from "../../util/cache.ts";
import { groupBy, present } from "../../util/collections.ts";
import type { RulesOf } from "./passage.ts";
import { tagResolverIn } from "./tags.ts";

/** The members of a group that the code names and does not declare: it is known by that name alone. */
export function standInFor({ text, reference, unresolved }: Party): Ranges | undefined {
  const isOneGroup = reference?.kind === "group" && !reference.union;
  return isOneGroup && unresolved && !unresolved.candidates ? membersOf(text.replace(/^group:/i, "")) : undefined;
}

function withStandIns(party: Party): Party {
  const literals = literalsOf([party]);
  const standIns = present(literals.map(standInFor));
  if (standIns.length === 0) return party;
  const doubts = present(literals.filter((each) => !standInFor(each)).map(({ possibly }) => possibly));
  const possibly = doubts.length > 0 ? Ranges.union(doubts) : undefined;
  return { ...party, endpoints: Ranges.union([party.endpoints, ...standIns]), possibly };
}

function everything(direction: Direction, optional: boolean): Rule {
  const remote = [{ text: "*", endpoints: ANYONE }];
  return { direction, action: "allow", services: [EVERY_SERVICE], remote, builtin: true, optional };
}

function liveRules({ scopes }: Context): RulesOf {
  const withTags = tagResolverIn(scopes);
  return (firewall, direction) => {
    const { rules } = firewall[direction];
    return firewall.kind === "network-security-group" ? withTags(firewall, rules) : rules;
  };
}

function declaredRules({ baseline }: Context): RulesOf {
  const entries = groupBy(baseline.firewalls, ({ source, id }) => `${source}\0${id}`);
  return (firewall, direction) => {
    const own = entries.get(`${firewall.scope}\0${firewall.id}`) ?? [];
    // Both clouds let everything out until they are told otherwise.
    if (!own.some(({ rules }) => rules[direction])) return [everything(direction, direction === "ingress")];
    const written = firewall[direction].rules.map((rule) => {
      const remote = rule.remote.map(withStandIns);
      return remote.every((party, index) => party === rule.remote[index]) ? rule : { ...rule, remote };
    });
    const isShared = own.every(({ partial }) => partial);
    return isShared ? [everything(direction, true), ...written] : written;
  };
}

export function rulesIn(context: Context): RulesOf {
  const rulesOf = context.mode === "scan" ? liveRules(context) : declaredRules(context);
  const known = memoise((firewall: Firewall) => memoise((direction: Direction) => rulesOf(firewall, direction)));
  return (firewall, direction) => known(firewall)(direction);
}

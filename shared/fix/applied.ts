// The estate as it would be once its code is applied. An edit changes no cloud, so this is what a proof looks at.
import type { Context } from "../analysis/context.ts";
import { declare } from "../analysis/declared.ts";
import type { Subject } from "../analysis/subjects.ts";

import type { Scope } from "../model/estate.ts";
import { type Firewall, policiesOf } from "../model/firewall.ts";
import type { Policy } from "../model/policy.ts";
import type { Resource } from "../model/resource.ts";
import { DIRECTIONS, type Direction, literalsOf, type Rule, trafficOf } from "../model/rule.ts";
import { PacketSet } from "../packets/packet-set.ts";
import type { Policies } from "./code.ts";
import { reconciled } from "./services.ts";

export function keyOf({ scope, id }: Pick<Resource, "scope" | "id">): string {
  return `${scope} ${id}`;
}

/** Where code deploys a firewall, a driftwall baseline only describes it. */
function deployed({ declared, setting }: Subject): Policies {
  const entries = declared?.entries ?? [];
  const code = entries.filter(({ single }) => single);
  return declare(code.length > 0 ? code : entries, setting);
}

/** The live rules that the code does not account for. They stay, as an apply may well leave them. */
function strays(live: Policy, written: Policy): Rule[] {
  const allows = written.rules.filter(({ action, optional }) => action === "allow" && !optional);
  const named = PacketSet.union(allows.map((rule) => trafficOf(rule)));
  return live.rules.flatMap((rule) => {
    if (rule.builtin) return [];
    if (rule.action === "deny") return trafficOf(rule).subtract(live.admitted).overlaps(written.admitted) ? [rule] : [];
    const remote = literalsOf(rule.remote).filter(
      ({ endpoints }) => !named.covers(trafficOf(rule, endpoints).intersect(live.admitted)),
    );
    if (remote.length === literalsOf(rule.remote).length) return [rule];
    return remote.length > 0 ? [{ ...rule, remote }] : [];
  });
}

/** Applies code to the firewalls that `original` declares. */
export function applier(original: Context): (edited: Context, scopes: readonly Scope[]) => Scope[] {
  const kept = new Map<string, Partial<Record<Direction, Rule[]>>>();
  for (const subject of original.subjects.filter(({ declared }) => declared)) {
    const code = deployed(subject);
    const own = DIRECTIONS.map((each) => [each, code[each] && strays(subject.firewall[each], code[each])]);
    kept.set(keyOf(subject.firewall), Object.fromEntries(own));
  }

  function apply(subject: Subject): Firewall {
    const { firewall } = subject;
    const code = deployed(subject);
    const policy = (direction: Direction): Policy => {
      const [written, others] = [code[direction], kept.get(keyOf(firewall))?.[direction]];
      if (!written || !others) return firewall[direction];
      // Rules that have no priority are in the order of their file, ahead of every live allow.
      const first = written.rules.some(({ priority }) => priority === undefined);
      const ordered = others.map((rule) => (first && rule.action === "deny" ? { ...rule, priority: -1 } : rule));
      return policiesOf([...written.rules, ...ordered])[direction];
    };
    return { ...firewall, ingress: policy("ingress"), egress: policy("egress") };
  }

  return (edited, scopes) => {
    const firewalls = new Map(
      edited.subjects.filter(({ declared }) => declared).map((subject) => [keyOf(subject.firewall), apply(subject)]),
    );
    return scopes.map((scope) => ({
      ...reconciled(
        scope,
        scope.firewalls.map((firewall) => firewalls.get(keyOf(firewall)) ?? firewall),
        edited,
      ),
      prefixLists: scope.prefixLists.map((list) => ({
        ...list,
        entries: firewalls.get(keyOf(list))?.ingress.rules.flatMap(({ remote }) => remote) ?? list.entries,
      })),
    }));
  };
}

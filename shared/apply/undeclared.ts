// The live rules that code does not account for, judged by their traffic and not by how they are written.
import { byPriority, Policy } from "../model/policy.ts";
import { flattenPeers, isAllow, type Rule, trafficOf, trafficOfAll } from "../model/rule.ts";

/** Of these rules of `live`: the denies that block what the code admits, and the allowed peers that it does not name. */
export function findUndeclared(rules: readonly Rule[], live: Policy, declared: readonly Rule[]): Rule[] {
  if (rules.length === 0) return [];
  const named = trafficOfAll(declared.filter((rule) => isAllow(rule) && !rule.optional));
  const code = new Policy(declared);
  return rules.flatMap((rule) => {
    if (!isAllow(rule)) return trafficOf(rule).subtract(live.admitted).overlaps(code.admitted) ? rule : [];
    const peers = flattenPeers(rule.remote);
    const remote = peers.filter(({ endpoints }) => !named.covers(trafficOf(rule, endpoints).intersect(live.admitted)));
    if (remote.length === peers.length) return rule;
    return remote.length > 0 ? { ...rule, remote } : [];
  });
}

/** Puts back into `applied` the rules of `live` that it has lost and that the code does not account for. */
export function withUndeclared(applied: Policy, live: Policy, declared: readonly Rule[]): Policy {
  const kept = new Set(applied.rules);
  const undeclared = findUndeclared(
    live.rules.filter((rule) => !kept.has(rule)),
    live,
    declared,
  );
  // Rules that have no priority sort first, so a live deny has to be moved ahead of them to keep its effect.
  const areFirst = applied.rules.some(({ priority }) => priority === undefined);
  const ordered = undeclared.map((rule) => (areFirst && !isAllow(rule) ? { ...rule, priority: -1 } : rule));
  return new Policy([...applied.rules, ...ordered].sort(byPriority));
}

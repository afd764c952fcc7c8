// Finds a new rule its name and priority in an NSG.
import { normaliseNsgRule } from "../model/nsg-rules.ts";
import type { Policy } from "../model/policy.ts";
import { flattenPeers, type Rule, type RulePeer, trafficOf } from "../model/rule.ts";
import { IPV6, tryCidr } from "../packets/address.ts";
import { ANYONE, GROUPS } from "../packets/named-peers.ts";
import { ALL_PORTS, hasPorts } from "../packets/service.ts";
import { groupBy, present, unique } from "../util/collections.ts";
import { applyChanges, type RuleChange } from "./rule-change.ts";

const FIRST_PRIORITY = 100;
const LAST_PRIORITY = 4096;

const inRange = (priority: number): boolean => priority >= FIRST_PRIORITY && priority <= LAST_PRIORITY;

function isOpponent(rule: Rule, other: Rule): boolean {
  return !other.builtin && other.action !== rule.action && trafficOf(other).overlaps(trafficOf(rule));
}

function search(start: number, step: number, end: number, taken: ReadonlySet<unknown>): number | undefined {
  for (let priority = start; inRange(priority) && priority !== end; priority += step)
    if (!taken.has(priority)) return priority;
  return undefined;
}

/** A declared rule goes ahead of all that oppose it. */
function declaredPriority(rule: Rule, taken: ReadonlySet<unknown>, others: readonly Rule[]): number | undefined {
  if (rule.priority !== undefined && inRange(rule.priority) && !taken.has(rule.priority)) return rule.priority;
  const opponent = others.find((each) => isOpponent(rule, each))?.priority;
  return opponent ? search(opponent, -1, 0, taken) : search(FIRST_PRIORITY, 1, 0, taken);
}

/** A rule that takes over from a live one stays behind the same Deny rules, and goes ahead of any that is new. */
function nearPriority(
  rule: Rule,
  taken: ReadonlySet<unknown>,
  others: readonly Rule[],
  live: Policy,
): number | undefined {
  const opponents = others.filter((each) => isOpponent(rule, each));
  const added = opponents.filter((each) => !live.rules.includes(each));
  const start = Math.min(LAST_PRIORITY, ...present([rule, ...added].map(({ priority }) => priority)));
  const limits = present(opponents.map(({ priority }) => priority));
  const [above, below] = [limits.findLast((each) => each < start), limits.find((each) => each >= start)];
  return search(start, -1, above ?? 0, taken) ?? search(start, 1, below ?? 0, taken);
}

/** One NSG rule has one protocol, and a far end that is some groups, one tag, or addresses of one family. */
export function splitForNsg(rule: Rule): Rule[] {
  const kindOf = ({ text, endpoints, reference }: RulePeer): string => {
    if (GROUPS.covers(endpoints)) return "groups";
    return reference || tryCidr(text) ? `IPv6 ${IPV6.covers(endpoints)}` : text;
  };
  const ends = [...groupBy(flattenPeers(rule.remote), kindOf).values()];
  const [first, second] = rule.services;
  // `*` with named ports means TCP and UDP.
  const isBoth =
    rule.services.length === 2 &&
    rule.services.every(({ protocol, ports }) => hasPorts(protocol) && !ports.equals(ALL_PORTS)) &&
    second?.ports.equals(first?.ports ?? ALL_PORTS);
  const services = isBoth ? [rule.services] : rule.services.map((service) => [service]);
  if (ends.length * services.length === 1) return [rule];
  const all = ends.flatMap((remote) => services.map((own) => ({ ...rule, remote, services: own })));
  return all.map((each, index) => (index === 0 ? each : { ...each, name: undefined }));
}

/** The live rule that is this declared one, changed by hand: it has its name, or its ports and is about to go. */
function findFormerRule(rule: Rule, changes: readonly RuleChange[], live: Policy): Rule | undefined {
  const namesake = live.rules.find(({ name }) => rule.name && name?.toLowerCase() === rule.name.toLowerCase());
  const isOverruled = (former: Rule): boolean =>
    live.rules.slice(0, live.rules.indexOf(former)).some((each) => rule.place && isOpponent(rule, each));
  const isAlike = ({ before, after }: RuleChange): boolean =>
    !after &&
    before?.action === rule.action &&
    trafficOf(before, ANYONE).equals(trafficOf(rule, ANYONE)) &&
    !isOverruled(before);
  return namesake ?? (rule.name ? undefined : changes.find(isAlike)?.before);
}

/** Each change as it is made. A new rule and the live one that it replaces are one change. One with no room is left out. */
export function assignPriorities(changes: readonly RuleChange[], live: Policy): Map<RuleChange, RuleChange> {
  const placed = new Map(changes.flatMap((change) => (change.before ? [[change, normalised(change)] as const] : [])));
  const rank = ({ after }: RuleChange): number => Number(after?.action === "allow");
  for (const change of changes.toSorted((a, b) => rank(a) - rank(b))) {
    const rule = change.after;
    if (change.before || !rule) continue;
    const done = unique(placed.values());
    const former = findFormerRule(rule, done, live);
    if (former) {
      const joint = normalised({ before: former, after: { ...rule, name: former.name, priority: former.priority } });
      for (const [asked, { before }] of placed) if (before === former) placed.set(asked, joint);
      placed.set(change, joint);
      continue;
    }
    // Rules are added before others are removed, so a priority that is about to be free is not.
    const others = applyChanges(live, done).rules;
    const all = [...live.rules, ...others];
    const taken = new Set(all.map((each) => each.priority));
    const priority = rule.place ? declaredPriority(rule, taken, others) : nearPriority(rule, taken, others, live);
    if (priority === undefined) continue;
    let name = rule.name ?? `${rule.action}-${rule.direction === "ingress" ? "in" : "out"}-${priority}`;
    while (all.some((each) => each.name?.toLowerCase() === name.toLowerCase())) name += "-2";
    placed.set(change, normalised({ after: { ...rule, name, priority } }));
  }
  return placed;
}

function normalised({ before, after }: RuleChange): RuleChange {
  return { before, after: after && normaliseNsgRule(after) };
}

/** Reserves a different free priority for each rule, so that the copies of two rules never collide. */
export function sparePriority(rule: Rule, rules: readonly Rule[]): number | undefined {
  const taken = new Set(present(rules.map(({ priority }) => priority)));
  let spare = 0;
  for (const priority of [...taken].sort((a, b) => a - b)) {
    spare = Math.max(spare, priority) + 1;
    while (taken.has(spare)) spare++;
    if (priority === rule.priority) return spare <= LAST_PRIORITY ? spare : undefined;
  }
  return undefined;
}

// Finds a new rule its name and priority in an NSG.
import { normaliseNsgRule } from "../model/nsg-rules.ts";
import type { Policy } from "../model/policy.ts";
import { type Rule, trafficOf } from "../model/rule.ts";
import { ANYONE } from "../packets/named-peers.ts";
import { present } from "../util/collections.ts";
import { applyChanges, type RuleChange } from "./rule-change.ts";

const FIRST_PRIORITY = 100;
const LAST_PRIORITY = 4096;

const inRange = (priority: number): boolean => priority >= FIRST_PRIORITY && priority <= LAST_PRIORITY;

function freePriority(rule: Rule, taken: ReadonlySet<number | undefined>, others: readonly Rule[]): number | undefined {
  const isFree = (priority: number): boolean => inRange(priority) && !taken.has(priority);
  if (rule.priority !== undefined && isFree(rule.priority)) return rule.priority;
  const traffic = trafficOf(rule);
  const opponent = others.find(
    (each) => !each.builtin && each.action !== rule.action && trafficOf(each).overlaps(traffic),
  );
  const [start, step] = opponent?.priority ? [opponent.priority, -1] : [FIRST_PRIORITY, 1];
  for (let priority = start; inRange(priority); priority += step) if (isFree(priority)) return priority;
  return undefined;
}

/** The live rule that is this declared one, changed by hand: it has its name, or its ports and is about to go. */
function findFormerRule(rule: Rule, changes: readonly RuleChange[], live: Policy): Rule | undefined {
  const namesake = live.rules.find(({ name }) => rule.name && name?.toLowerCase() === rule.name.toLowerCase());
  const isAlike = ({ before, after }: RuleChange): boolean =>
    !after && before?.action === rule.action && trafficOf(before, ANYONE).equals(trafficOf(rule, ANYONE));
  return namesake ?? (rule.name ? undefined : changes.find(isAlike)?.before);
}

/** Gives nothing when there is no room. */
export function assignPriorities(changes: readonly RuleChange[], live: Policy): RuleChange[] | undefined {
  let done = changes.filter(({ before }) => before);
  for (const { before, after: rule } of changes) {
    if (before || !rule) continue;
    const former = findFormerRule(rule, done, live);
    if (former) {
      const after = { ...rule, name: former.name, priority: former.priority };
      done = [...done.filter((change) => change.before !== former), { before: former, after }];
      continue;
    }
    // Rules are added before others are removed, so a priority that is about to be free is not.
    const others = applyChanges(live, done).rules;
    const priority = freePriority(rule, new Set([...live.rules, ...others].map((each) => each.priority)), others);
    if (priority === undefined) return undefined;
    const name = rule.name ?? `${rule.action}-${rule.direction === "ingress" ? "in" : "out"}-${priority}`;
    done = [...done, { after: { ...rule, name, priority } }];
  }
  return done.map(({ before, after }) => ({ before, after: after && normaliseNsgRule(after) }));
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

// What the code that declares a firewall means for changing it by hand.
import type { CheckContext } from "../analysis/context.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { DesiredFirewall } from "../baseline/model/baseline.ts";
import { Policy } from "../model/policy.ts";
import { type Direction, flattenPeers, type Rule, trafficOf } from "../model/rule.ts";
import { memoiseWeak } from "../util/cache.ts";
import { groupBy } from "../util/collections.ts";
import { formatPlace } from "../util/errors.ts";
import { type Refusal, refuse } from "./refusal.ts";

/** driftwall's own YAML only describes. Code that is applied puts back what it declares. */
function isCode({ single, partial }: DesiredFirewall): boolean {
  return Boolean(single ?? partial);
}

export function isInCode(rule: Rule, { declared }: FirewallContext): boolean {
  return (declared?.entries ?? []).some(
    (entry) => isCode(entry) && entry.rules[rule.direction]?.some(({ place }) => place === rule.place),
  );
}

/** Code that owns a firewall takes away again what it does not declare. */
export function isOwnedByCode({ declared }: FirewallContext, direction: Direction): boolean {
  return declared?.entries.some(({ single, partial, rules }) => single && !partial && rules[direction]) ?? false;
}

export function declaredPolicy({ declared }: FirewallContext, direction: Direction): Policy {
  return declared?.[direction] ?? Policy.CLOSED;
}

export function listWritten({ rules }: Policy, action: Rule["action"]): Rule[] {
  return rules.filter((rule) => rule.action === action && rule.place && !rule.optional);
}

export function isUnresolved({ unresolved, remote, local = [] }: Rule): boolean {
  return unresolved !== undefined || flattenPeers([...remote, ...local]).some((peer) => peer.unresolved);
}

export function whereDeclared({ place }: Rule): string {
  return place ? formatPlace(place) : "the code";
}

const unresolvedParts = memoiseWeak(({ baseline, ambiguous }: CheckContext) => ({
  unread: groupBy(
    baseline.unreadSources.filter(({ harmless }) => !harmless),
    ({ source }) => source,
  ),
  ambiguous: new Set(ambiguous.flatMap(({ ambiguousMatches }) => ambiguousMatches)),
}));

/** A live rule may be one that the unresolved part declares. */
export function whyUnresolved(fw: FirewallContext, direction: Direction, context: CheckContext): Refusal | undefined {
  const { unread, ambiguous } = unresolvedParts(context);
  const because = (what: string): Refusal => refuse("unresolved", `${what}, so the baseline may declare this traffic`);
  if (ambiguous.has(fw.firewall)) return because("a declaration in the code fits both this firewall and others");
  const code = fw.declared?.entries.filter(isCode) ?? [];
  const [source] = code.flatMap((entry) => unread.get(entry.source) ?? []);
  if (source) return because(`the code at ${formatPlace(source.place)} could not be read`);
  const rule =
    code.length > 0 ? declaredPolicy(fw, direction).rules.find((each) => each.place && isUnresolved(each)) : undefined;
  return rule && because(`the rule at ${whereDeclared(rule)} was not fully resolved`);
}

/** Terraform would not know a rule that is added by hand for its own, and AWS refuses a second one. */
export function whyNeedsApply(added: readonly Rule[], fw: FirewallContext, direction: Direction): Refusal | undefined {
  const tracked = declaredPolicy(fw, direction).rules.find(
    (rule) =>
      rule.trackedById &&
      added.some((each) => trafficOf(each).overlaps(trafficOf(rule)) && trafficOf(each).covers(trafficOf(rule))) &&
      !fw.firewall[direction].hasEqual(rule),
  );
  if (!tracked) return undefined;
  const text = `Terraform tracks the rule at ${whereDeclared(tracked)} by its id, and adding it by hand would make the next apply fail. Run \`terraform apply\``;
  return refuse("needs-apply", text);
}

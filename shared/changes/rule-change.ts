// Changes to a live firewall, in terms that are the same for both clouds.
import { byPriority, Policy } from "../model/policy.ts";
import { listPeer, type Rule, type RulePeer } from "../model/rule.ts";
import { GROUPS } from "../packets/named-peers.ts";
import { present } from "../util/collections.ts";

/** With only `before` a rule is removed, and with only `after` one is added. */
export interface RuleChange {
  readonly before?: Rule;
  readonly after?: Rule;
}

/** The policy as it would be. */
export function applyChanges({ rules }: Policy, changes: readonly RuleChange[]): Policy {
  const gone = new Set(changes.map(({ before }) => before));
  const next = [...rules.filter((rule) => !gone.has(rule)), ...present(changes.map(({ after }) => after))];
  return new Policy(next.sort(byPriority));
}

/** The id of the prefix list that a peer is, as opposed to a set of addresses that only a baseline names. */
export function prefixListIdOf({ id }: RulePeer): string | undefined {
  return id?.startsWith("pl-") ? id : undefined;
}

export function withEntries(list: RulePeer, entries: readonly RulePeer[]): RulePeer {
  return { ...list, ...listPeer(list.text, entries) };
}

/** The prefix list as a change leaves it, if the change is to the list's entries. */
export function editedListOf({ before, after }: RuleChange): RulePeer | undefined {
  const [was, is] = [before?.remote[0], after?.remote[0]];
  return was && is && prefixListIdOf(was) && is.id === was.id && is.entries !== was.entries ? is : undefined;
}

/** The ids of the security groups or application security groups that a peer is, if it is nothing else. */
export function groupIdsOf({ endpoints }: RulePeer): string[] {
  return GROUPS.covers(endpoints) ? endpoints.spans().map(({ start }) => String(start).replace(/^group:/, "")) : [];
}

/** Equal for rules that list the same protocols and ports. */
export function servicesKey({ services }: Rule): string {
  return services.map(({ protocol, ports }) => `${protocol}/${ports.edges.join()}`).join();
}

/** Equal for rules that are written alike. */
export function ruleKey(rule: Rule): string {
  const { action, name, priority, sourcePorts, remote, local = [] } = rule;
  const ends = [remote, local].map((peers) => peers.map(({ text, endpoints }) => `${text}=${endpoints.edges.join()}`));
  return JSON.stringify([action, name, priority, sourcePorts?.edges.join(), servicesKey(rule), ends]);
}

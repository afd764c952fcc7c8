// Changes to a live firewall, in terms that are the same for both clouds.
import { Policy } from "../model/policy.ts";
import type { Party, Rule } from "../model/rule.ts";
import { GROUPS } from "../packets/peers.ts";
import { present } from "../util/collections.ts";

/** With only `before` a rule is removed, and with only `after` one is added. */
export interface Edit {
  readonly before?: Rule;
  readonly after?: Rule;
}

/** The policy as it would be. */
export function applied({ rules }: Policy, edits: readonly Edit[]): Policy {
  const gone = new Set(edits.map(({ before }) => before));
  const next = [...rules.filter((rule) => !gone.has(rule)), ...present(edits.map(({ after }) => after))];
  return new Policy(next.sort((a, b) => (a.priority ?? 0) - (b.priority ?? 0)));
}

/** The prefix list that a party is, as opposed to a set of addresses that only a baseline names. */
export function listIdOf({ id }: Party): string | undefined {
  return id?.startsWith("pl-") ? id : undefined;
}

/** The ids of the security groups or application security groups that a party is, if it is nothing else. */
export function groupIdsOf({ endpoints }: Party): string[] {
  return GROUPS.covers(endpoints) ? endpoints.spans().map(({ start }) => String(start).replace(/^group:/, "")) : [];
}

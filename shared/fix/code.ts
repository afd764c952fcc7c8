// The rules that code declares for a firewall, one baseline path or Service at a time.
import { declare } from "../analysis/declared.ts";
import type { Subject } from "../analysis/subjects.ts";
import type { Baseline } from "../baseline/model/baseline.ts";
import { Policy } from "../model/policy.ts";
import { type Direction, literalsOf, type Party, type Rule } from "../model/rule.ts";
import { groupBy } from "../util/collections.ts";
import { copiesOn } from "./services.ts";

export type Policies = Partial<Readonly<Record<Direction, Policy>>>;

/** Kept apart, as a rule in one baseline would hide the loss of the same rule from another. */
export function codeOf(subject: Subject, baseline: Baseline): Map<string, Policies> {
  const { firewall, declared, setting } = subject;
  // A linted firewall and a host's are their own code.
  if (firewall.place) return new Map([[firewall.scope, firewall]]);
  const bySource = groupBy(declared?.entries ?? [], ({ source }) => source);
  return new Map<string, Policies>([
    ...[...bySource].map(([source, entries]) => [source, declare(entries, setting)] as const),
    ...copiesOn(subject, baseline).map(({ service, wanted }) => [service.id, { ingress: new Policy(wanted) }] as const),
  ]);
}

/** One source of one allow rule, as someone wrote it. */
export interface Mention {
  readonly source: string;
  readonly policy: Policy;
  readonly rule: Rule;
  readonly party: Party;
}

export function mentionsIn(subject: Subject, direction: Direction, baseline: Baseline): Mention[] {
  return [...codeOf(subject, baseline)].flatMap(([source, { [direction]: policy }]) =>
    (policy?.rules ?? [])
      .filter(({ action, builtin }) => action === "allow" && !builtin)
      .flatMap((rule) => literalsOf(rule.remote).map((party) => ({ source, policy: policy as Policy, rule, party }))),
  );
}

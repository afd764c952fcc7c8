// What sets the allowlist of a service or of a cluster's API apart in a preview.

import type { Firewall } from "../model/firewall.ts";
import { Policy } from "../model/policy.ts";
import type { Rule } from "../model/rule.ts";
import { listKindOf } from "../model/service-lists/kinds.ts";

/** A provider serves it, so it guards no host that a path could be traced to. */
export function isServedList({ kind }: Firewall): boolean {
  return listKindOf(kind) !== undefined;
}

/** One rule for each entry, as code's rules are compared. An apply sets the default action, but not what was not read. */
export function withRulePerEntry({ rules }: Policy): Policy {
  return new Policy(
    rules.flatMap((rule) =>
      rule.remote.map((peer) => ({ ...rule, builtin: rule.builtin && rule.optional, remote: [peer] })),
    ),
  );
}

/** An endpoint that was off has no list to keep, so turning it on gives it the default one. */
export function withDefaults(written: readonly Rule[], live: Policy): readonly Rule[] {
  return live.rules.length > 0
    ? written
    : written.map((rule) => (rule.byDefault ? { ...rule, optional: false } : rule));
}

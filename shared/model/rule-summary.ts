import { countIpv4 } from "../packets/address.ts";
import { GROUPS } from "../packets/named-peers.ts";
import { hasUnknowns, type Rule } from "./rule.ts";

/** What lets a check pass over a policy without reading its rules, as it can for most of an estate. */
export interface RuleSummary {
  /** The IPv4 addresses at the far ends, repeats too. Infinite if a rule names anything but those and groups. */
  readonly addresses: number;
  readonly hasUnknowns: boolean;
}

export function summarise(rules: readonly Rule[]): RuleSummary {
  let addresses = 0;
  for (const { remote } of rules) {
    for (const { endpoints } of remote) {
      if (typeof endpoints.edges.at(-1) === "number") addresses += countIpv4(endpoints);
      else if (!GROUPS.covers(endpoints)) addresses = Number.POSITIVE_INFINITY;
    }
  }
  return { addresses, hasUnknowns: rules.some(hasUnknowns) };
}

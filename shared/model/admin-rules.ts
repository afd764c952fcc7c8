// Virtual Network Manager's security admin rules, which are evaluated ahead of NSGs.
import type { Rule } from "./rule.ts";

/** A Deny ends there, and an Allow hands the packet to the NSGs. */
export interface AdminRule extends Rule {
  /** An AlwaysAllow, whose packets no NSG sees. */
  readonly skipsNsgs: boolean;
  /** The id of its network manager. Priorities order only the rules of one manager. */
  readonly manager: string;
}

/** The admin rules in effect on one virtual network. */
export interface AdminRules {
  readonly rules: readonly AdminRule[];
  /** False where a page of the list is missing. */
  readonly complete: boolean;
}

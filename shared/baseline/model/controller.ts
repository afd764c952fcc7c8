import type { ListingKind } from "../../model/estate.ts";
import type { Match } from "../../model/match.ts";
import type { Direction } from "../../model/rule.ts";
import type { Service } from "../../packets/service.ts";

/** How to tell which balancers a rule serves. */
export interface BalancerLink {
  /**
   * - `description`: it ends in `=NAME`
   * - `source`: the balancer has the group that the rule admits
   * - `firewall`: the balancer has the group that holds the rule
   * - `ports`: the balancer has targets on the rule's ports
   * - `destination`: the rule is for the address of one of its front ends
   */
  readonly by: "description" | "source" | "firewall" | "ports" | "destination";
  /** The listing that must have been read before a balancer counts as gone. */
  readonly listing: ListingKind;
}

/** Selects rules. Every field that is given must match; texts are globs in lower case. */
export interface RulePattern {
  readonly description?: readonly string[];
  readonly name?: readonly string[];
  readonly direction?: Direction;
  /** Globs on the rule's peers as reports write them, or `self`. */
  readonly remote?: readonly string[];
  /** The rule's services must lie within these. */
  readonly services?: readonly Service[];
  readonly balancer?: BalancerLink;
}

/** Recognises the rules that some program adds, and puts back when they are changed. */
export interface Controller {
  /** The name as it is written in a sentence. */
  readonly name: string;
  /** The firewalls in which to look. By default, all. */
  readonly match?: Match;
  /** Without patterns, the controller owns every rule of those firewalls. */
  readonly rules?: readonly RulePattern[];
  /** The link for all rules, where there are no patterns. */
  readonly balancer?: BalancerLink;
  /** A sentence that says where to change the rules. By default, the remedy points to a Kubernetes Service. */
  readonly remedy?: string;
}

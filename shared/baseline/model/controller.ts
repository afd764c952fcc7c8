import type { Listing } from "../../model/estate.ts";
import type { Match } from "../../model/match.ts";
import type { Direction } from "../../model/rule.ts";
import type { Service } from "../../packets/service.ts";

/** How to tell which balancers a rule is there for. */
export interface BalancerLink {
  /**
   * - `description`: it ends in `=NAME`
   * - `source`: the balancer has the group that the rule admits
   * - `firewall`: the balancer has the group that holds the rule
   * - `ports`: the balancer has targets on the rule's ports
   * - `destination`: the rule is for the address of one of its front ends
   */
  readonly by: "description" | "source" | "firewall" | "ports" | "destination";
  /** What must have been read for its absence to mean anything. */
  readonly listing: Listing;
}

/** Selects rules. Every field that is given must match; texts are globs in lower case. */
export interface RulePattern {
  readonly description?: readonly string[];
  readonly name?: readonly string[];
  readonly direction?: Direction;
  /** On the far end as reports spell it, or `self`. */
  readonly remote?: readonly string[];
  /** The rule stays within these. */
  readonly services?: readonly Service[];
  readonly balancer?: BalancerLink;
}

/** Recognises the rules that some program adds, and puts back when they are changed. */
export interface Controller {
  /** As it stands in a sentence. */
  readonly name: string;
  /** The firewalls in which to look. Left out, it means all. */
  readonly match?: Match;
  /** Left out, it owns those firewalls whole. */
  readonly rules?: readonly RulePattern[];
  /** For the rules of a firewall that it owns whole. */
  readonly balancer?: BalancerLink;
  /** A sentence that says where to change its rules. Left out, that is in a Kubernetes Service. */
  readonly remedy?: string;
}

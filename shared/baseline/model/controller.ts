import type { ListingKind } from "../../model/estate.ts";
import type { Match } from "../../model/match.ts";
import type { Direction, Rule } from "../../model/rule.ts";
import type { Ranges } from "../../packets/ranges.ts";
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
  readonly listing: Extract<ListingKind, "balancers" | "classicBalancers">;
}

/** What shows that a cloud service is at work on a firewall, apart from the names of rules, which anyone can type. */
export type Evidence =
  /** The NSG guards a subnet that is delegated to the service. */
  | { readonly by: "delegation"; readonly to: string }
  /** The firewall, or an interface that it guards, has the tag. */
  | { readonly by: "tag" | "interface-tag"; readonly key: string }
  /** Code hands the firewall to the service. */
  | { readonly by: "code"; readonly service: ManagingService }
  /** The group guards the interfaces of the directory that it is named after, and no others. */
  | { readonly by: "directory" }
  /** A just-in-time policy covers the rule's machine and ports, and a request covers a grant's sources. */
  | { readonly by: "jit-policy" };

/** The services that write rules into a group that code names to them. */
export const MANAGING_SERVICES = ["emr"] as const;
export type ManagingService = (typeof MANAGING_SERVICES)[number];

/** Selects rules. Every field that is given must match; texts are globs in lower case. */
export interface RulePattern {
  readonly description?: readonly string[];
  readonly name?: readonly string[];
  readonly direction?: Direction;
  /** Globs on the rule's peers as reports write them, or `self`. */
  readonly remote?: readonly string[];
  readonly action?: Rule["action"];
  /** The rule's peers must lie in these addresses, the firewall's subnets or network, or the same controller's groups. */
  readonly within?: Ranges | "subnets" | "network" | "sibling-groups";
  /** The rule's services must lie within these. */
  readonly services?: readonly Service[];
  /** Each must be one of them exactly, as a narrower rule is a person's. */
  readonly exact?: boolean;
  readonly balancer?: BalancerLink;
}

/** Recognises the rules that some program adds, and puts back when they are changed. */
export interface Controller {
  /** The name as it is written in a sentence. */
  readonly name: string;
  /** The firewalls in which to look. By default, all. */
  readonly match?: Match;
  /** Set for a cloud service, whose rules are its own only if one of these holds. */
  readonly evidence?: readonly Evidence[];
  /** Its Allow rules are grants that come and go, and its Deny rules stand. Neither is something that it needs. */
  readonly justInTime?: boolean;
  /** Without patterns, the controller owns every rule of those firewalls. */
  readonly rules?: readonly RulePattern[];
  /** The link for all rules, where there are no patterns. */
  readonly balancer?: BalancerLink;
  /** A sentence that says where to change the rules. By default, the remedy points to a Kubernetes Service. */
  readonly remedy?: string;
}

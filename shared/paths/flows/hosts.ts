import type { Firewall } from "../../model/firewall.ts";
import type { NetworkInterface } from "../../model/network.ts";
import type { RulePeer } from "../../model/rule.ts";
import type { Ranges } from "../../packets/ranges.ts";
import type { NetworkSite } from "./sites.ts";

/** Firewalls that add up, like the security groups of one interface. */
export interface FirewallLayer {
  readonly firewalls: readonly Firewall[];
  /** There are more, which were not read. */
  readonly incomplete?: boolean;
}

/** Stands where not even the firewalls' names are known. They are taken to let everything out, as by default. */
export const UNKNOWN_LAYER: FirewallLayer = { firewalls: [], incomplete: true };

/** Hosts at one end of a flow that differ in nothing but their addresses. */
export interface Hosts {
  /** Where they are or, for addresses outside the estate, from where they are seen. */
  readonly site: NetworkSite;
  readonly interfaces: readonly NetworkInterface[];
  /** The groups and tags that they certainly go by. */
  readonly peers: Ranges;
  /** What else a rule might know them by, such as a NAT address. */
  readonly aliases?: Ranges;
  readonly addresses: Ranges;
  /** Secondary addresses, and a dual-stack host's IPv6. A required flow uses IPv6 only where the other end has nothing else. */
  readonly spare?: Ranges;
  /** Their addresses are not known, only that they lie somewhere in `addresses` and `spare`. */
  readonly unplaced?: boolean;
  /** Traffic must pass each. The one nearest to the host comes first. */
  readonly layers: readonly FirewallLayer[];
  readonly subnet?: string;
  readonly acl?: Firewall;
  /** The group that reports name in their place, so that a finding does not change as hosts come and go. */
  readonly peer?: RulePeer;
}

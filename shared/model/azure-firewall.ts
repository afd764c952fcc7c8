// Azure Firewall, with its policies and IP groups. Any of them may lie in a different subscription.
import { PRIVATE_RANGES } from "../packets/address.ts";
import type { Ranges } from "../packets/ranges.ts";
import type { Service } from "../packets/service.ts";
import type { Frontend } from "./balancer.ts";
import type { Named, Resource } from "./resource.ts";

/** The destinations towards which a network rule keeps the source address, unless others are set. */
export const DEFAULT_PRIVATE_RANGES: Ranges = PRIVATE_RANGES;

/** The sources or the destinations of a rule. */
export interface AddressList {
  readonly ranges: Ranges;
  /** The ids of IP groups. */
  readonly groups: readonly string[];
  /** Service tags, FQDN tags and web categories, which stand for public addresses that are not read. */
  readonly tags: readonly string[];
  /** Host names, which may stand for any address. */
  readonly names: readonly string[];
}

export interface AzureFirewallRule {
  readonly type: "dnat" | "network" | "application";
  readonly name: string;
  readonly collection: string;
  readonly action: "allow" | "deny";
  readonly services: readonly Service[];
  readonly sources: AddressList;
  readonly destinations: AddressList;
  /** Where a DNAT rule leads: an address or a host name, and a port unless that stays the same. */
  readonly translated?: { readonly host: string; readonly port: number | undefined };
}

export interface AzureFirewall extends Resource {
  readonly kind: "azure-firewall";
  /** Undefined for a firewall in a Virtual WAN hub. */
  readonly subnet: string | undefined;
  /** The private addresses that routes name as their next hop. */
  readonly addresses: Ranges;
  readonly frontends: readonly Frontend[];
  /** The id of its policy. With one, it has no rules of its own. */
  readonly policy?: string;
  /** Classic rules, by the priority of their collections. */
  readonly rules: readonly AzureFirewallRule[];
  /** The destinations towards which it keeps the source, where that is not the default. */
  readonly privateRanges?: Ranges;
}

export interface FirewallPolicy extends Named {
  /** The id of the policy that it inherits from. */
  readonly base?: string;
  /** The ids of its rule collection groups. */
  readonly groups: readonly string[];
  readonly privateRanges?: Ranges;
  /** Whether it adds ranges that it learns by BGP to `privateRanges`. */
  readonly learnsPrivateRanges: boolean;
}

export interface RuleCollectionGroup extends Named {
  readonly policy: string;
  readonly priority: number;
  /** By the priority of their collections. */
  readonly rules: readonly AzureFirewallRule[];
}

export interface IpGroup extends Named {
  readonly ranges: Ranges;
}

/** What one subscription holds of these. */
export interface AzureFirewallResources {
  readonly firewalls: readonly AzureFirewall[];
  readonly policies: readonly FirewallPolicy[];
  readonly ruleGroups: readonly RuleCollectionGroup[];
  readonly ipGroups: readonly IpGroup[];
}

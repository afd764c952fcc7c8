// How the clouds differ, and the ids of their scopes.

import type { ListingKind } from "./estate.ts";
import type { FirewallKind } from "./firewall.ts";
import { STATE_SCOPE } from "./resource.ts";

interface CloudTraits {
  /** Whether a scope is one region of an account, and not all of it. */
  readonly regional: boolean;
  readonly accountNoun: string;
  readonly caseSensitive: boolean;
  /** The kinds of firewall on an interface and on a subnet. */
  readonly hostFirewall: FirewallKind;
  readonly subnetFirewall: FirewallKind;
  /** Whether rules name service tags and application security groups, and not the groups on an interface. */
  readonly hasServiceTags: boolean;
  /** Whether a host has one or more groups, which only allow. If not, it has at most one firewall, which can deny. */
  readonly groupsAddUp: boolean;
  /** Whether hosts leave by a gateway of their network, with an address of their own. If not, the platform translates. */
  readonly hasInternetGateways: boolean;
  /** Whether a balancer has interfaces and groups like a host's. If not, it passes on its clients' own packets. */
  readonly balancersHaveInterfaces: boolean;
  /** Whether a network manager's rules can decide ahead of the firewalls. */
  readonly hasAdminRules: boolean;
  /** Whether a hub's firewall can forward from its public addresses. */
  readonly hasDnatFirewalls: boolean;
  /** The listings that together hold every public address of a scope. */
  readonly addressListings: readonly ListingKind[];
}

export type Cloud = "aws" | "azure";

export const CLOUDS: Readonly<Record<Cloud, CloudTraits>> = {
  aws: {
    regional: true,
    accountNoun: "account",
    caseSensitive: true,
    hostFirewall: "security-group",
    subnetFirewall: "network-acl",
    hasServiceTags: false,
    groupsAddUp: true,
    hasInternetGateways: true,
    balancersHaveInterfaces: true,
    hasAdminRules: false,
    hasDnatFirewalls: false,
    addressListings: ["publicAddresses"],
  },
  azure: {
    regional: false,
    accountNoun: "subscription",
    caseSensitive: false,
    hostFirewall: "network-security-group",
    subnetFirewall: "network-security-group",
    hasServiceTags: true,
    groupsAddUp: false,
    hasInternetGateways: false,
    balancersHaveInterfaces: false,
    hasAdminRules: true,
    hasDnatFirewalls: true,
    addressListings: ["publicAddresses", "publicPrefixes"],
  },
};

export const UNKNOWN = "unknown";

/** The parts of `aws:ACCOUNT:REGION` or `azure:SUBSCRIPTION`. Other scopes, such as a linted file, have none. */
export function parseScope(id: string): { cloud?: Cloud; account?: string; region?: string } {
  const [cloud = "", account, region] = id.split(":");
  return Object.hasOwn(CLOUDS, cloud) && account ? { cloud: cloud as Cloud, account, region } : {};
}

export function cloudOf(scope: string): CloudTraits | undefined {
  const { cloud } = parseScope(scope);
  return cloud && CLOUDS[cloud];
}

/** Whether a scope id, whose parts may be unknown, could name the other. */
export function standsFor(partial: string, scope: string): boolean {
  const parts = scope.split(":");
  return partial.split(":").every((part, index) => part === UNKNOWN || part === parts[index]);
}

/** A placeholder names no real scope. It stands for scopes that could not be listed, or for the ledger. */
export function isPlaceholder(scope: string): boolean {
  return scope === STATE_SCOPE || scope.split(":").includes(UNKNOWN);
}

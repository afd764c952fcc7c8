import type { Firewall } from "./firewall.ts";
import type { GatewayKind } from "./gateway.ts";
import type { NetworkInterface, Topology } from "./network.ts";
import type { AccountDetails } from "./report.ts";
import type { Named, Resource } from "./resource.ts";
import type { RulePeer } from "./rule.ts";
import type { ServiceKind } from "./service-lists/all.ts";
import type { UnreadList } from "./service-lists/row.ts";

export interface NatAddress {
  /** A single address or, on Azure, a prefix. */
  readonly cidr: string;
  /** A `leaving` address, or an appliance's `spare` one, may carry traffic, but no rule needs to admit it. */
  readonly state: "active" | "leaving" | "spare" | "gone";
}

/** The source of a network's outbound public address: a NAT gateway, outbound rules, a firewall or an appliance. */
export interface NatGateway extends Resource {
  readonly kind: GatewayKind;
  /** False once deletion begins. A deleted gateway stays listed for a while, still showing its addresses. */
  readonly active: boolean;
  readonly deletedAt?: string;
  readonly addresses: readonly NatAddress[];
  /** Why the active `addresses` are incomplete. An `ambiguous` appliance has several, and may send from any. */
  readonly gap?: "unallocated" | "unread" | "stopped" | "ambiguous";
  /** What else a reference may call it: its machine, or the firewall or appliance that sends through it. */
  readonly aliases?: readonly Named[];
  /** The appliances whose traffic leaves by it, each as a `nextHopKey`. */
  readonly nextHops?: readonly string[];
  /** An appliance that no route of its own scope leads to, in a network that other scopes are peered with. */
  readonly presumed?: boolean;
  readonly subnets: readonly Named[];
  /** The services, such as `s3` or `microsoft.sql`, that all its subnets reach through an endpoint and not through it. */
  readonly endpointServices?: readonly string[];
  /** Whether a subnet with interfaces routes to it; undefined where that was not collected. */
  readonly inUse: boolean | undefined;
  /** Set when its scope was not read, and it is known only from the ledger as of this time. */
  readonly rememberedFrom?: string;
}

/** An Elastic IP, a public IP or a public IP prefix. */
export interface PublicAddress extends Resource {
  readonly kind: "elastic-ip" | "public-ip" | "public-ip-prefix";
  /** Undefined until it is allocated. */
  readonly cidr: string | undefined;
  /** Whether the address is dynamic, and so comes and goes with a machine. */
  readonly ephemeral: boolean;
}

export interface PrefixList extends Resource {
  /** Undefined where the entries were not read. */
  readonly entries: readonly RulePeer[] | undefined;
  /** Set where another account owns it, and shares it with this one. */
  readonly ownerScope?: string;
}

/** A kind of resource. Only once a kind is listed in full does a missing resource count as absent. */
export type ListingKind =
  | "firewalls"
  | "networkAcls"
  | "natGateways"
  | "outboundRules"
  | "azureFirewalls"
  | "natInstances"
  | "publicAddresses"
  | "publicPrefixes"
  | "clusters"
  | "networks"
  | "interfaces"
  | "balancers"
  | "classicBalancers"
  | ServiceKind;

export type ScopeStatus = "complete" | "partial" | "failed" | "skipped";

/** The resources read from one scope. A kind that was not collected is empty here, and missing from `listed`. */
export interface Inventory {
  readonly listed: ReadonlySet<ListingKind>;
  readonly firewalls: readonly Firewall[];
  readonly unreadLists?: readonly UnreadList[];
  readonly applicationGroups: readonly Resource[];
  readonly prefixLists: readonly PrefixList[];
  /** The prefix lists were not listed in full. */
  readonly mayLackPrefixLists?: boolean;
  readonly natGateways: readonly NatGateway[];
  readonly publicAddresses: readonly PublicAddress[];
  readonly topology: Topology;
}

/** One AWS account and region, or one Azure subscription, in terms that are the same for both clouds. */
export interface Scope extends Inventory {
  readonly id: string;
  readonly account?: AccountDetails;
  /** When it was read, if that is known. */
  readonly time?: string;
  readonly status: ScopeStatus;
  readonly errors: readonly ReadError[];
  /** Denied permissions that came after the first release. What they read was not collected, which is no failure. */
  readonly missingPermissions?: readonly string[];
}

/** A read that failed. Whatever depends on it is unknown, never empty. */
export interface ReadError {
  /** The permission that the call needs, such as `ec2:DescribeSubnets` or `Microsoft.Network/natGateways/read`. */
  readonly call: string;
  /** The provider's error code, such as `UnauthorizedOperation`. */
  readonly code?: string;
  readonly message: string;
  /** How the user can put it right. */
  readonly hint?: string;
}

/** A scope in which nothing was read, such as a linted file. */
export function emptyScope(id: string): Scope {
  return {
    listed: new Set(),
    firewalls: [],
    applicationGroups: [],
    prefixLists: [],
    natGateways: [],
    publicAddresses: [],
    topology: { networks: new Map(), subnets: new Map(), interfaces: [], balancers: [], unmodelled: [] },
    id,
    status: "complete",
    errors: [],
  };
}

export function asResource({ id, name, tags, network }: NetworkInterface, scope: Scope): Resource {
  const networks = network ? [scope.topology.networks.get(network) ?? { id: network, name: network }] : [];
  return { id, name, tags, networks, kind: "network-interface", scope: scope.id };
}

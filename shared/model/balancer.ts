import type { Ranges } from "../packets/ranges.ts";
import { present, unique } from "../util/collections.ts";
import type { NetworkInterface, PublicEndpoint } from "./network.ts";
import type { Named, Resource, Tags } from "./resource.ts";

export type Family = "ipv4" | "ipv6";

export interface Target {
  /** An instance id, an IP address, an Azure IP configuration, a host name, or the id of an Application Load Balancer. */
  readonly id: string;
  readonly port: number;
  /** Undefined where the target has no health check. */
  readonly healthPort: number | undefined;
  /** The virtual network of an Azure target that is given by address. */
  readonly network?: string;
}

/** An AWS target group, a Classic balancer's instances, an Azure backend pool as one rule uses it, or a DNAT address. */
export interface TargetGroup extends Named {
  readonly family: Family;
  /** Whether targets see the client's address. Undefined where the attribute was not read. */
  readonly preservesClients: boolean | undefined;
  /** Whether cross-zone balancing is off, or left to a balancer on which it is off by default. */
  readonly mayKeepToZone?: boolean;
  /** The targets that get traffic. Undefined where they were not read. */
  readonly targets: readonly Target[] | undefined;
}

export interface Forward {
  readonly group: TargetGroup;
  /** The source addresses to which a listener rule limits this forward. */
  readonly clients?: Ranges;
  /** The name of the DNAT or routing rule, for findings to point at. */
  readonly rule?: string;
  /** Why it is not known to apply to `clients`, as a clause: "IP group partners was not read". */
  readonly uncertainty?: string;
}

/** An Azure frontend IP configuration. */
export interface Frontend {
  /** Undefined where it is not allocated, or was not read. */
  readonly address: Ranges | undefined;
  readonly public?: PublicEndpoint;
  /** The subnet of a private one. */
  readonly subnet?: string;
  /** The tags of its public IP. */
  readonly tags: Tags;
}

/** A listener or, on Azure, a load balancing rule, an inbound NAT rule or one port of a firewall's DNAT rules. */
export interface Listener {
  readonly protocol: number;
  readonly port: number;
  readonly forwards: readonly Forward[];
  /** Whether `forwards` may lack some, because the listener's rules or a target group were not read. */
  readonly incomplete?: boolean;
  readonly frontend?: Frontend;
  /** With a floating IP, targets see the frontend's address as the destination. */
  readonly floating?: boolean;
  /** An inbound NAT rule leads to one machine, and is often blocked on purpose. */
  readonly inboundNat?: boolean;
}

/**
 * A front end that forwards its clients' connections. An Application Gateway or an Azure Firewall is called at a
 * listener's `frontend`, and sends from any address of its `subnets`.
 */
export interface Balancer extends Resource {
  readonly kind: "load-balancer";
  readonly type: "network" | "application" | "classic" | "azure" | "application-gateway" | "azure-firewall";
  /** False where its tags were not read, so that `tags` being empty says nothing. */
  readonly tagsRead: boolean;
  /** The families in which the Internet can address it. An internal balancer has none. */
  readonly publicFamilies: readonly Family[];
  readonly dnsName?: string;
  readonly subnets: readonly string[];
  /** The ids of its security groups. */
  readonly firewalls: readonly string[];
  readonly interfaces: readonly NetworkInterface[];
  /** Undefined where the listeners were not read. */
  readonly listeners: readonly Listener[] | undefined;
  /** Whether `listeners` may lack some, as where a part of a firewall's policy was not read. */
  readonly mayListenElsewhere?: boolean;
  /** On Azure, every frontend, whether or not it has a listener. */
  readonly frontends?: readonly Frontend[];
  /** A stopped Application Gateway has no listeners. */
  readonly stopped?: boolean;
  /** Whether its subnet's NSG sees the frontends as the destination, as when a public and a private one share a port. */
  readonly showsFrontends?: boolean;
  /** Whether its security groups leave clients that come by PrivateLink unfiltered. */
  readonly exemptsPrivateLink?: boolean;
  /** Azure's HA ports rules, which pass every port on unchanged. Their own port and their targets' is 0. */
  readonly haPorts?: readonly Listener[];
}

interface BalancerTraits {
  /** Whether it receives and sends in a subnet. An Azure Load Balancer is only an address. */
  readonly inSubnet: boolean;
  /** Whether it opens its own connections, from any address of its subnet, and is called at its listeners' frontends. */
  readonly isAzureProxy: boolean;
  /** Whether it can be offered to other networks by PrivateLink. */
  readonly privateLink: boolean;
  /** Whether it sends to all targets once all fail their health check. */
  readonly failsOpen: boolean;
}

export const BALANCER_TRAITS: Readonly<Record<Balancer["type"], BalancerTraits>> = {
  network: { inSubnet: true, isAzureProxy: false, privateLink: true, failsOpen: true },
  application: { inSubnet: true, isAzureProxy: false, privateLink: false, failsOpen: true },
  classic: { inSubnet: true, isAzureProxy: false, privateLink: false, failsOpen: false },
  azure: { inSubnet: false, isAzureProxy: false, privateLink: true, failsOpen: false },
  "application-gateway": { inSubnet: true, isAzureProxy: true, privateLink: false, failsOpen: false },
  "azure-firewall": { inSubnet: true, isAzureProxy: true, privateLink: false, failsOpen: false },
};

export function isPublicBalancer({ publicFamilies }: Balancer): boolean {
  return publicFamilies.length > 0;
}

export function isAzureProxy({ type }: Balancer): boolean {
  return BALANCER_TRAITS[type].isAzureProxy;
}

/** An HA ports rule as the listener that it amounts to for one port. */
export function onPort(rule: Listener, port: number): Listener {
  const forwards = rule.forwards.map(({ group }) => ({
    group: { ...group, targets: group.targets?.map((target) => ({ ...target, port })) },
  }));
  return { ...rule, port, forwards };
}

/** Those that were read, with Azure's rules for all ports. */
export function allListeners({ listeners = [], haPorts = [] }: Balancer): Listener[] {
  return [...listeners, ...haPorts];
}

export function targetGroupsOf(balancer: Balancer): TargetGroup[] {
  return unique(allListeners(balancer).flatMap(({ forwards }) => forwards.map(({ group }) => group)));
}

export function publicFrontendAddresses({ listeners = [] }: Balancer): Ranges[] {
  return present(listeners.map(({ frontend }) => frontend?.public && frontend.address));
}

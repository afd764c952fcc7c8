// What joins VPCs to each other: peerings, transit gateways and NAT gateways.
import type { Ranges } from "../packets/ranges.ts";
import type { Named } from "./resource.ts";

export interface PeeringSide {
  readonly network: string;
  readonly region?: string;
  readonly ranges?: Ranges;
}

export interface VpcPeering extends Named {
  /** Only an `active` one carries traffic. */
  readonly state: string;
  readonly sides: readonly PeeringSide[];
}

export interface TransitGateway extends Named {
  readonly groupReferences: boolean;
}

export interface AttachedResource {
  /** AWS's `ResourceType`, such as `vpc`, `peering` or `vpn`. */
  readonly kind: string;
  /** The id of the VPC, the peer gateway or the connection. */
  readonly resource: string;
}

export interface TransitAttachment extends AttachedResource {
  readonly gateway: string;
  readonly gatewayOwner?: string;
  /** Whether the gateway's own account listed it. */
  readonly seenByOwner: boolean;
  readonly available: boolean;
  /** The route table for what comes in by it. */
  readonly table?: string;
  /** Whether a policy table picks the route table. */
  readonly byPolicy: boolean;
  /** Whether the gateway translates the addresses of what crosses it. */
  readonly translates: boolean;
}

export interface VpcAttachment extends Named {
  readonly gateway: string;
  readonly network: string;
  readonly subnets: readonly string[];
  readonly groupReferences: boolean;
  readonly applianceMode: boolean;
  readonly translates: boolean;
}

export interface TransitRoute {
  readonly destination: string;
  readonly ranges: Ranges;
  /** Empty for a blackhole. */
  readonly attachments: readonly AttachedResource[];
}

export interface TransitTable extends Named {
  /** In order of precedence. */
  readonly routes: readonly TransitRoute[];
  /** Why it may have more routes. */
  readonly gap?: string;
}

/** A working NAT gateway, public or private, as a hop. */
export interface SourceNat extends Named {
  /** Undefined for a regional gateway. */
  readonly subnet?: string;
  readonly addresses: Ranges;
  /** Undefined for a private gateway. */
  readonly public?: Ranges;
}

export interface AwsHubs {
  readonly peerings: readonly VpcPeering[];
  readonly transitGateways: ReadonlyMap<string, TransitGateway>;
  readonly attachments: readonly TransitAttachment[];
  readonly vpcAttachments: readonly VpcAttachment[];
  readonly transitTables: readonly TransitTable[];
  readonly nats: readonly SourceNat[];
  /** The name of the Network Firewall behind each of its endpoints. */
  readonly firewallEndpoints: ReadonlyMap<string, string>;
}

/** A gateway has one attachment to a VPC or a peer. The two sides of a peering may not share an attachment id. */
export function attachmentKey(gateway: string, resource: string): string {
  return `${gateway} ${resource}`;
}

import { cidr } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { hasPorts, type Service } from "../packets/service.ts";
import type { Place, Span } from "../util/errors.ts";
import type { NatGateway } from "./estate.ts";
import type { Match } from "./match.ts";
import type { RootCause } from "./root-cause.ts";

export const DIRECTIONS = ["ingress", "egress"] as const;
export type Direction = (typeof DIRECTIONS)[number];

export const REFERENCE_KINDS = ["self", "group", "asg", "list", "nat", "public-ip", "network", "subnet"] as const;

/** Something that a baseline names and only the estate can give a value. */
export interface Reference {
  readonly kind: (typeof REFERENCE_KINDS)[number];
  /** Tried in order; the first that finds anything decides. */
  readonly matches: readonly Match[];
  /** Whether several hits add up, as for a glob. Otherwise they are an ambiguity. */
  readonly union: boolean;
  /** A firewall that the baseline declares. The reference is then to whatever that entry matched. */
  readonly entry?: { readonly source: string; readonly id: string };
  /** Only for a resource of the same deployment, whose scope must fit each match. Binding the deployment adds one. */
  readonly within?: readonly Match[];
  /** For a NAT reference written as one of the gateway's public IPs: the matches that find that IP. */
  readonly address?: readonly Match[];
  /** For a network or a subnet: only its ranges of this family. */
  readonly family?: "ipv4" | "ipv6";
  /** Terraform's state has nothing for it in this rule, so while it has no value it explains no live traffic. */
  readonly unapplied?: boolean;
}

export interface Unresolved {
  /** Completes "X has no value: …". */
  readonly reason: string;
  /** Left out where the peer or rule is its own cause, as is a reference that finds nothing. */
  readonly cause?: RootCause;
  /** All is known but whether it is there: a rule is as it is written, and a peer is exactly its `possibly`. */
  readonly conditional?: boolean;
  /** For a rule: its direction and action are known, and its protocol or ports are not. */
  readonly unknownService?: boolean;
  /** The length of the prefix, where that is written and only the address is unknown. */
  readonly prefixLength?: number;
  /** A resource that was read matches the reference, though that gives it no single value. */
  readonly hasMatch?: boolean;
  readonly candidates?: readonly string[];
  /** Only a scan could resolve it, so `lint` does not report it. */
  readonly needsScan?: boolean;
  /** The value is known, and is in `possibly`, but must not be shown. */
  readonly secret?: boolean;
}

/** One source or destination of a rule, as it is written. */
export interface RulePeer {
  /** In the baseline's spelling: `10.0.0.0/8`, `Internet`, `group:workers`. */
  readonly text: string;
  /** The addresses and named peers that this is known to stand for. */
  readonly endpoints: Ranges;
  /** Further endpoints that it might stand for. Their traffic is neither drift nor exposure. */
  readonly possibly?: Ranges;
  readonly unresolved?: Unresolved;
  /** The group, application security group or prefix list behind it. */
  readonly id?: string;
  /** The members of a prefix list or a named set of addresses. */
  readonly entries?: readonly RulePeer[];
  /** Written as a first and a last address, which differ. */
  readonly isRange?: boolean;
  /** For a declared prefix list: an apply leaves a hand-added entry in place, as it writes no inline ones. */
  readonly keepsOtherEntries?: boolean;
  /** For an inline entry of a declared prefix list: it is under Terraform's `ignore_changes`. */
  readonly isIgnored?: boolean;
  readonly reference?: Reference;
  /** The gateways that a NAT reference resolved to. */
  readonly gateways?: readonly NatGateway[];
  /** Where the value is written, which may be far from the rule. */
  readonly place?: Place;
  /** The literal that gives the value unchanged, quotes included, where there is one. */
  readonly literal?: Span;
  /** The whole expression of the rule's argument that holds the value. */
  readonly argument?: Span;
  /** For a range with a first and a last address: where the last is written. */
  readonly rangeEnd?: Pick<RulePeer, "literal" | "argument">;
  /** The Terraform data source that gives the value, which is then written nowhere in this code. */
  readonly suppliedBy?: string;
}

/** A public address that code declares, and so can refer to. */
export interface DeclaredAddress {
  /** Gives the address, such as `azurerm_public_ip.egress.ip_address`. */
  readonly expression: string;
  /** The file that declares it. The expression is valid only in that file's module. */
  readonly file: string;
  /** Whether the value is a CIDR block. Otherwise it is a bare address, and AWS needs `/32` after it. */
  readonly isBlock: boolean;
  /** Resolves to its live value. */
  readonly peer: RulePeer;
}

export interface Rule {
  readonly direction: Direction;
  readonly action: "allow" | "deny";
  readonly services: readonly Service[];
  readonly sourcePorts?: Ranges;
  /** The far end: the sources of ingress, the destinations of egress. */
  readonly remote: readonly RulePeer[];
  /** The near end. Absent means everything that the firewall guards. */
  readonly local?: readonly RulePeer[];
  readonly name?: string;
  readonly priority?: number;
  readonly description?: string;
  /** Supplied by the provider, like an NSG's default rules. */
  readonly builtin?: boolean;
  /** The rule may be present or absent, and neither is drift. */
  readonly optional?: boolean;
  /** It is what a new resource gets where the code says nothing. It is optional, and `lint` takes it to be there. */
  readonly byDefault?: boolean;
  /** Why its ports, or whether it exists, cannot be known. Such a rule is optional, and as wide as it might be. */
  readonly unresolved?: Unresolved;
  /** Terraform knows it by the id that AWS gave it, and not by what it says. */
  readonly trackedById?: boolean;
  /** Where code declares it. A rule read from a cloud has none. */
  readonly place?: Place;
  /** The addresses that an expression in this rule can refer to: those of its Terraform module and its callers. */
  readonly declaredAddresses?: readonly DeclaredAddress[];
}

export function addressPeer(text: string): RulePeer {
  return { text, endpoints: cidr(text) };
}

export function listPeer(text: string, entries: readonly RulePeer[]): RulePeer {
  return { text, entries, endpoints: endpointsOf(entries) };
}

export function endpointsOf(peers: readonly RulePeer[]): Ranges {
  return Ranges.union(peers.map((peer) => peer.endpoints));
}

function possibleEndpointsOf(peers: readonly RulePeer[]): Ranges {
  return Ranges.union(peers.map(({ endpoints, possibly }) => (possibly ? endpoints.union(possibly) : endpoints)));
}

/** Replaces each list by its entries, giving every address as it was written. */
export function flattenPeers(peers: readonly RulePeer[]): readonly RulePeer[] {
  if (!peers.some(({ entries }) => entries)) return peers;
  return peers.flatMap((peer) => (peer.entries ? flattenPeers(peer.entries) : peer));
}

export function isAllow({ action }: Rule): boolean {
  return action === "allow";
}

export function isCustomAllow({ action, builtin }: Rule): boolean {
  return action === "allow" && !builtin;
}

export function isCustomDeny({ action, builtin }: Rule): boolean {
  return action === "deny" && !builtin;
}

/** One address or named peer, with the rule that names it. */
export interface PeerUse {
  readonly rule: Rule;
  readonly peer: RulePeer;
}

export function remotePeers(rules: readonly Rule[]): PeerUse[] {
  // Loops, as several checks call this for every firewall, and `flatMap` takes many times as long.
  const uses: PeerUse[] = [];
  for (const rule of rules) for (const peer of flattenPeers(rule.remote)) uses.push({ rule, peer });
  return uses;
}

/** The packet field that holds the far end. */
export function remoteField(direction: Direction): "source" | "destination" {
  return direction === "ingress" ? "source" : "destination";
}

function buildTraffic(rule: Rule, remote: Ranges, local: Ranges | undefined): PacketSet {
  const [source, destination] = rule.direction === "ingress" ? [remote, local] : [local, remote];
  return PacketSet.union(
    rule.services.map(({ protocol, ports }) =>
      PacketSet.of({
        protocol: protocol === "all" ? undefined : Ranges.inclusive(protocol),
        source,
        sourcePort: hasPorts(protocol) ? rule.sourcePorts : undefined,
        destination,
        port: ports,
      }),
    ),
  );
}

/** The packets that a rule is known to match, or that it would match with another far end. */
export function trafficOf(rule: Rule, remote: Ranges = endpointsOf(rule.remote)): PacketSet {
  return buildTraffic(rule, remote, rule.local && endpointsOf(rule.local));
}

export function trafficOfAll(rules: readonly Rule[]): PacketSet {
  return PacketSet.union(rules.map((rule) => trafficOf(rule)));
}

/** The packets that a rule might match, whatever its unresolved parts turn out to be. */
export function possibleTrafficOf(rule: Rule): PacketSet {
  return buildTraffic(rule, possibleEndpointsOf(rule.remote), rule.local && possibleEndpointsOf(rule.local));
}

export function isNatPeer({ gateways, reference }: RulePeer): boolean {
  return gateways !== undefined || reference?.kind === "nat";
}

function isUnknown({ possibly, unresolved }: RulePeer): boolean {
  return possibly !== undefined || unresolved !== undefined;
}

export function hasUnknowns({ unresolved, remote, local }: Rule): boolean {
  return unresolved !== undefined || remote.some(isUnknown) || (local?.some(isUnknown) ?? false);
}

export function isCertain(rule: Rule): boolean {
  return !rule.optional && !rule.remote.some((peer) => peer.possibly) && !rule.local?.some((peer) => peer.possibly);
}

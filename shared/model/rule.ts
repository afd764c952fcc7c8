import { cidr } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { hasPorts, type Service } from "../packets/service.ts";
import type { Place, Span } from "../util/errors.ts";
import type { NatGateway } from "./estate.ts";
import type { Match } from "./match.ts";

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
  /** Only for what the same deployment declares: its scope must fit each of these. Binding the deployment adds one. */
  readonly within?: readonly Match[];
  /** For a NAT reference that is written as one of the gateway's public IPs: how to find that. */
  readonly address?: readonly Match[];
  /** For a network or a subnet: only its ranges of this family. */
  readonly family?: "ipv4" | "ipv6";
}

export interface Unresolved {
  /** Completes "X has no value: …". */
  readonly reason: string;
  readonly candidates?: readonly string[];
  /** Only a scan could resolve it, so `lint` does not report it. */
  readonly needsScan?: boolean;
  /** Its value is known, and is what `possibly` holds, but must not be shown. */
  readonly secret?: boolean;
}

/** One source or destination of a rule, as it is written. */
export interface Party {
  /** In the baseline's spelling: `10.0.0.0/8`, `Internet`, `group:workers`. */
  readonly text: string;
  /** Those that it is known to stand for. */
  readonly endpoints: Ranges;
  /** Those that it might stand for besides. Such traffic is neither drift nor exposure. */
  readonly possibly?: Ranges;
  readonly unresolved?: Unresolved;
  /** The group, application security group or prefix list behind it. */
  readonly id?: string;
  /** What a prefix list or a named set of addresses holds. */
  readonly entries?: readonly Party[];
  readonly reference?: Reference;
  /** The gateways that a NAT reference resolved to. */
  readonly gateways?: readonly NatGateway[];
  /** Where the value is written, which may be far from the rule. */
  readonly place?: Place;
  /** The literal that gives the value unchanged, quotes included, where there is one. */
  readonly literal?: Span;
  /** The whole expression of the rule's argument that holds the value. */
  readonly argument?: Span;
}

/** A public address that code declares, and so can refer to. */
export interface DeclaredAddress {
  /** Gives the address, such as `azurerm_public_ip.egress.ip_address`. */
  readonly expression: string;
  /** The file that declares it. The expression is valid only in that file's module. */
  readonly file: string;
  /** Whether that is a CIDR block. Otherwise it is a bare address, and AWS needs `/32` after it. */
  readonly isBlock: boolean;
  /** Resolves to its live value. */
  readonly party: Party;
}

export interface Rule {
  readonly direction: Direction;
  readonly action: "allow" | "deny";
  readonly services: readonly Service[];
  readonly sourcePorts?: Ranges;
  /** The far end: the sources of ingress, the destinations of egress. */
  readonly remote: readonly Party[];
  /** The near end. Absent means everything that the firewall guards. */
  readonly local?: readonly Party[];
  readonly name?: string;
  readonly priority?: number;
  readonly description?: string;
  /** Supplied by the provider, like an NSG's default rules. */
  readonly builtin?: boolean;
  /** It may or may not be there, and neither is drift. */
  readonly optional?: boolean;
  /** Why its ports, or whether it exists, cannot be known. Such a rule is optional, and as wide as it might be. */
  readonly unresolved?: Unresolved;
  /** Where code declares it. A rule read from a cloud has none. */
  readonly place?: Place;
  /** The addresses that an expression in this rule can refer to: those of its Terraform module and its callers. */
  readonly declaredAddresses?: readonly DeclaredAddress[];
}

export function addressParty(text: string): Party {
  return { text, endpoints: cidr(text) };
}

export function listParty(text: string, entries: readonly Party[]): Party {
  return { text, entries, endpoints: endpointsOf(entries) };
}

export function endpointsOf(parties: readonly Party[]): Ranges {
  return Ranges.union(parties.map((party) => party.endpoints));
}

function possibleEndpointsOf(parties: readonly Party[]): Ranges {
  return Ranges.union(parties.map(({ endpoints, possibly }) => (possibly ? endpoints.union(possibly) : endpoints)));
}

/** The parties with lists opened up: each address as someone wrote it. */
export function literalsOf(parties: readonly Party[]): Party[] {
  return parties.flatMap((party) => (party.entries ? literalsOf(party.entries) : party));
}

/** The packet field that holds the far end. */
export function remoteField(direction: Direction): "source" | "destination" {
  return direction === "ingress" ? "source" : "destination";
}

function packets(rule: Rule, remote: Ranges, local: Ranges | undefined): PacketSet {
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
  return packets(rule, remote, rule.local && endpointsOf(rule.local));
}

/** The packets that a rule might match, whatever its unresolved parts turn out to be. */
export function possibleTrafficOf(rule: Rule): PacketSet {
  return packets(rule, possibleEndpointsOf(rule.remote), rule.local && possibleEndpointsOf(rule.local));
}

export function isCertain(rule: Rule): boolean {
  return !rule.optional && !rule.remote.some((party) => party.possibly) && !rule.local?.some((party) => party.possibly);
}

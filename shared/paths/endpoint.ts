import type { Balancer, Family } from "../model/balancer.ts";
import type { NetworkInterface, PublicEndpoint, Subnet } from "../model/network.ts";
import { IPV4, IPV6, toAddresses, tryCidr } from "../packets/address.ts";
import { PUBLIC_TAGS } from "../packets/named-peers.ts";
import { type Point, Ranges } from "../packets/ranges.ts";
import { listOf } from "../util/words.ts";
import type { NetworkMap } from "./network-map.ts";

export const FAMILIES: readonly Family[] = ["ipv4", "ipv6"];

export const FAMILY_ADDRESSES: Readonly<Record<Family, Ranges>> = { ipv4: IPV4, ipv6: IPV6 };

/** Every possible source in each address family. Azure's service tags count as IPv4. */
export const FAMILY_SOURCES: Readonly<Record<Family, Ranges>> = { ipv4: IPV4.union(PUBLIC_TAGS), ipv6: IPV6 };

export function familyOf(addresses: Ranges): Family {
  return IPV6.overlaps(addresses) && !IPV4.overlaps(addresses) ? "ipv6" : "ipv4";
}

/** As `Ranges.inclusive`, for a point that may be an IPv6 address or a named peer. */
export function pointRange(point: Point): Ranges {
  if (typeof point === "string") return Ranges.span(point, `${point}\0`);
  return Ranges.span(point, typeof point === "bigint" ? point + 1n : point + 1);
}

/** One end of a connection: an address of an interface, a balancer in one subnet, or addresses outside the estate. */
export interface Endpoint {
  readonly kind: "interface" | "load-balancer" | "nat-gateway" | "azure-firewall" | "address";
  readonly id?: string;
  readonly name: string;
  readonly addresses: Ranges;
  readonly family: Family;
  /** The security groups and application security groups that the endpoint belongs to. */
  readonly peers: Ranges;
  /** The ids of its security groups, or of its interface's NSG. */
  readonly firewalls: readonly string[];
  readonly subnet?: Subnet;
  readonly public?: PublicEndpoint;
  readonly interface?: NetworkInterface;
  /** Undefined for an external endpoint. */
  readonly map?: NetworkMap;
  /** Equal for the endpoints of one scope that every rule and route treats alike. */
  readonly key: string;
}

/** Addresses that belong to no interface that was read, and so have no firewalls of their own. */
export function externalEndpoint(addresses: Ranges, name: string = listOf(toAddresses(addresses))): Endpoint {
  const key = addresses.edges.join();
  return { kind: "address", name, addresses, family: familyOf(addresses), peers: Ranges.NONE, firewalls: [], key };
}

/** Whoever has these addresses in a subnet, with no firewall but the subnet's. */
export function subnetEndpoint(map: NetworkMap, subnet: Subnet, addresses: Ranges = subnet.ranges): Endpoint {
  return { ...externalEndpoint(addresses, subnet.name), subnet, map };
}

/** Undefined where there is no public address, or only its name is known. */
export function publicAddressOf({ public: own }: Pick<Endpoint, "public">): Ranges | undefined {
  return own && tryCidr(own.text);
}

export function balancerAt({ kind, id = "", map }: Endpoint): Balancer | undefined {
  return kind === "load-balancer" ? map?.balancer(id) : undefined;
}

export function addressOf({ addresses, name }: Endpoint): string {
  return toAddresses(addresses)[0] ?? name;
}

/** The IPv4 part and the IPv6 part, less an empty one. */
export function splitFamilies(ranges: Ranges): Ranges[] {
  return FAMILIES.map((family) => ranges.intersect(FAMILY_ADDRESSES[family])).filter((each) => !each.isEmpty());
}

import { parseScope } from "../../model/cloud.ts";
import type { Scope } from "../../model/estate.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { NetworkInterface } from "../../model/network.ts";
import { IPV4, IPV6, PUBLIC } from "../../packets/address.ts";
import { membersOf, VIRTUAL_NETWORK } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { groupBy, present, unique } from "../../util/collections.ts";
import { type FirewallLayer, type Hosts, UNKNOWN_LAYER } from "./hosts.ts";
import { type NetworkSite, PRIVATE_RANGES, rangesAt } from "./sites.ts";

/** The interfaces that share a subnet and groups. */
export interface InterfaceClass {
  readonly hosts: Hosts;
  /** The ids of its security groups, NSGs and application security groups. */
  readonly groups: readonly string[];
}

const PUBLIC_IPV6 = PUBLIC.intersect(IPV6);

function somewhereIn(ranges: Ranges): Pick<Hosts, "addresses" | "spare" | "unplaced"> {
  if (ranges.isEmpty()) return { addresses: PRIVATE_RANGES, spare: PUBLIC_IPV6, unplaced: true };
  const [ipv4, ipv6] = [ranges.intersect(IPV4), ranges.intersect(IPV6)];
  return ipv4.isEmpty() ? { addresses: ipv6, unplaced: true } : { addresses: ipv4, spare: ipv6, unplaced: true };
}

/** A host of which only its groups are known. */
export function placeholderHost(site: NetworkSite, groups: Ranges, layers: readonly FirewallLayer[]): Hosts {
  return { site, layers, interfaces: [], peers: groups.union(VIRTUAL_NETWORK), ...somewhereIn(rangesAt(site)) };
}

function applicationGroupsOf({ addresses }: NetworkInterface): string[] {
  return unique(addresses.flatMap(({ applicationGroups }) => applicationGroups));
}

function addressesOf(interfaces: readonly NetworkInterface[]): Pick<Hosts, "addresses" | "spare"> {
  return {
    addresses: Ranges.union(present(interfaces.map(({ addresses }) => addresses[0]?.ranges))),
    spare: Ranges.union(interfaces.flatMap(({ addresses }) => addresses.slice(1).map(({ ranges }) => ranges))),
  };
}

function toClass(
  scope: Scope,
  interfaces: NetworkInterface[],
  find: (id: string) => Firewall | undefined,
): InterfaceClass {
  const first = interfaces[0] as NetworkInterface;
  const site = { scope, network: first.network };
  const subnet = first.subnet === undefined ? undefined : scope.topology.subnets.get(first.subnet);
  const isAzure = parseScope(scope.id).cloud === "azure";
  const ofSubnet = subnet?.firewalls ?? [];
  const lists = [first.firewalls, isAzure ? ofSubnet : []].filter(({ length }) => length > 0);
  const layers = lists.map(
    (ids): FirewallLayer => ({ firewalls: present(ids.map(find)), incomplete: !ids.every(find) }),
  );
  const isUnknown = isAzure && layers.length === 0 && !subnet?.firewalls;
  const groups = unique([...lists.flat(), ...applicationGroupsOf(first)]);
  const own = addressesOf(interfaces);
  const hosts: Hosts = {
    site,
    interfaces,
    peers: Ranges.union([VIRTUAL_NETWORK, ...groups.map(membersOf)]),
    ...(own.addresses.isEmpty()
      ? somewhereIn(subnet?.ranges.isEmpty() === false ? subnet.ranges : rangesAt(site))
      : own),
    layers: isUnknown ? [UNKNOWN_LAYER] : layers,
    subnet: first.subnet,
    acl: isAzure ? undefined : present(ofSubnet.map(find))[0],
  };
  return { hosts, groups };
}

export function classifyInterfaces(
  scope: Scope,
  interfaces: readonly NetworkInterface[],
  find: (id: string) => Firewall | undefined,
): InterfaceClass[] {
  const keyOf = (each: NetworkInterface): string =>
    [each.network, each.subnet, each.attached, each.firewalls, applicationGroupsOf(each)].join(" ");
  const hosts = interfaces.filter(({ role }) => role !== "nat-gateway");
  return [...groupBy(hosts, keyOf).values()].map((same) => toClass(scope, same, find));
}

import type { Balancer, Target } from "../../model/balancer.ts";
import { parseScope } from "../../model/cloud.ts";
import type { NetworkInterface, Subnet, Topology, UnmodelledResource } from "../../model/network.ts";
import { lastSegment } from "../../model/resource.ts";
import { tryCidr } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { lazy } from "../../util/cache.ts";
import { byId, groupBy } from "../../util/collections.ts";
import { readApplicationGateways } from "./application-gateways.ts";
import { arm, id, link, list, named, parentOf } from "./arm.ts";
import { findUnreadBalancer, indexMembers, readBalancers } from "./balancers.ts";
import { readAzureFirewalls } from "./firewalls.ts";
import { readInterfaces } from "./interfaces.ts";
import { readJitPorts } from "./jit-policies.ts";
import { type AzureSubnet, readNetworks } from "./networks.ts";
import { readPublicIps } from "./public-ips.ts";
import type { AzureListings } from "./replies.ts";
import { findUnreadFrontEnds } from "./unread-front-ends.ts";

const attachmentsSchema = arm({ id, subnets: list(link), networkInterfaces: list(link) });

function unreadReason(owner: string): string {
  if (owner.includes("/networkinterfaces/")) return `interface ${lastSegment(owner)} was not read`;
  return `${owner.split("/").slice(-2).join("/")} is not modelled`;
}

function findUnmodelled(subnet: AzureSubnet, read: ReadonlySet<string>): UnmodelledResource[] {
  // An internal balancer's frontend is only an address: nothing is delivered to it.
  const owner = subnet.members.map(parentOf).find((each) => !read.has(each) && !each.includes("/loadbalancers/"));
  const reasons = [
    ...(owner ? [unreadReason(owner)] : []),
    ...subnet.services.map((service) => `subnet ${subnet.name} holds ${service}, which is not modelled`),
  ];
  return reasons.map((reason) => ({ subnet: subnet.id, reason }));
}

function listPublicTargets(balancers: readonly Balancer[]): Target[] {
  return balancers
    .flatMap(({ listeners = [] }) => listeners.filter(({ frontend }) => frontend?.public))
    .flatMap(({ forwards }) => forwards.flatMap(({ group }) => group.targets ?? []));
}

/** The subnets in which a pool names an address that no interface is known to hold. */
function findUnreadTargets(
  targets: readonly Target[],
  subnets: readonly Subnet[],
  interfaces: readonly NetworkInterface[],
): UnmodelledResource[] {
  const heldBy = ({ network, addresses }: NetworkInterface): string[] =>
    addresses.map(({ ranges }) => `${network} ${ranges.edges[0]}`);
  const held = lazy(() => new Set(interfaces.flatMap(heldBy)));
  const subnetsIn = groupBy(subnets, ({ network }) => network);
  return targets.flatMap(({ id, network = "" }) => {
    const address = tryCidr(id);
    if (!address || held().has(`${network} ${address.edges[0]}`)) return [];
    const subnet = subnetsIn.get(network)?.find(({ ranges }) => ranges.covers(address));
    if (!subnet) return [];
    return { subnet: subnet.id, reason: `the interface that holds ${id}, a balancer's target, was not read` };
  });
}

export function readTopology(listings: AzureListings, scope: string): Topology {
  const publicIps = readPublicIps(listings);
  const { networks, subnets: described } = readNetworks(listings);
  const nics = readInterfaces(listings, publicIps);
  const membersOf = indexMembers(nics);
  const gateways = readApplicationGateways(listings, scope, publicIps, membersOf);
  const balancers = [...readBalancers(listings, scope, publicIps, membersOf), ...gateways];
  const balancerIds = new Set(balancers.map((each) => each.id));
  const interfaces = nics.map((each) => {
    const frontEnd = findUnreadBalancer(each, balancerIds);
    return frontEnd ? { ...each, frontEnd } : each;
  });
  const known = byId(interfaces);
  const subnets: Map<string, Subnet> = byId(described);
  const read = new Set([...known.keys(), ...balancerIds]);
  const unmodelled = described.flatMap((subnet) => findUnmodelled(subnet, read));
  const addImplied = (subnet: string, firewalls: string[] | undefined): void => {
    const network = parentOf(subnet);
    subnets.set(subnet, { ...named(subnet), network, ranges: Ranges.NONE, routeTable: undefined, firewalls });
  };
  // An NSG lists what it is attached to, which shows what is missing from the other replies.
  for (const group of listings.read("securityGroups", attachmentsSchema)) {
    const missing = group.networkInterfaces.find((each) => !known.has(each));
    if (missing) unmodelled.push({ firewall: group.id, reason: unreadReason(missing) });
    for (const subnet of group.subnets.filter((each) => !subnets.has(each))) {
      addImplied(subnet, [group.id]);
      unmodelled.push({ subnet, reason: `subnet ${lastSegment(subnet)} was not read` });
    }
  }
  const targets = listPublicTargets(balancers);
  // A pool's member that no subnet lists could be in any of them.
  const placed = new Set(described.flatMap(({ members }) => members));
  const own = `/subscriptions/${parseScope(scope).account}/`;
  const unplaced = targets.find(({ id }) => id.startsWith(own) && !known.has(parentOf(id)) && !placed.has(id));
  if (unplaced)
    unmodelled.push(...described.map((subnet) => ({ subnet: subnet.id, reason: unreadReason(parentOf(unplaced.id)) })));
  unmodelled.push(...findUnreadTargets(targets, described, interfaces));
  const azureFirewalls = readAzureFirewalls(listings, scope, publicIps);
  const { firewalls } = azureFirewalls;
  const occupied = [
    ...[...interfaces, ...firewalls].map(({ subnet }) => subnet),
    ...gateways.flatMap((each) => each.subnets),
  ];
  for (const subnet of occupied) if (subnet && !subnets.has(subnet)) addImplied(subnet, undefined);
  const unreadFrontEnds = findUnreadFrontEnds(
    listings,
    described,
    new Set([...gateways, ...firewalls].map((each) => each.id)),
  );
  const jitPorts = readJitPorts(listings);
  return { networks, subnets, interfaces, balancers, azureFirewalls, unmodelled, unreadFrontEnds, jitPorts };
}

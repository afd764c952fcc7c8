import * as z from "zod";
import type { Balancer, Family, Frontend, Listener, Target } from "../../model/balancer.ts";
import { lastSegment, NO_TAGS } from "../../model/resource.ts";
import { cidr, IPV6 } from "../../packets/address.ts";
import { TCP, UDP } from "../../packets/service.ts";
import { byId, groupBy, present, unique, uniqueBy } from "../../util/collections.ts";
import { port } from "../listings.ts";
import { arm, baseFields, id, link, list, named, parentOf, text, toResource } from "./arm.ts";
import type { AzureInterface } from "./interfaces.ts";
import type { PublicIps } from "./public-ips.ts";
import type { AzureListings } from "./replies.ts";

const ruleSchema = arm({
  id: id.optional(),
  protocol: text,
  frontendPort: port.optional(),
  frontendPortRangeStart: port.optional(),
  backendPort: port.optional(),
  enableFloatingIP: z.boolean().optional(),
  frontendIPConfiguration: link.optional(),
  backendAddressPool: link.optional(),
  backendAddressPools: list(link),
  backendIPConfiguration: link.optional(),
  probe: link.optional(),
});

const poolSchema = arm({
  id,
  virtualNetwork: link.optional(),
  backendIPConfigurations: list(link),
  loadBalancerBackendAddresses: list(
    arm({
      ipAddress: text,
      virtualNetwork: link.optional(),
      subnet: link.optional(),
      networkInterfaceIPConfiguration: link.optional(),
    }),
  ),
});

export const frontendSchema = arm({
  id,
  privateIPAddress: text,
  subnet: link.optional(),
  publicIPAddress: link.optional(),
  publicIPPrefix: link.optional(),
});

const balancerSchema = arm({
  ...baseFields,
  frontendIPConfigurations: list(frontendSchema),
  backendAddressPools: list(poolSchema),
  loadBalancingRules: list(ruleSchema),
  inboundNatRules: list(ruleSchema),
  probes: list(arm({ id, port: port.optional() })),
});

type ArmBalancer = z.output<typeof balancerSchema>;
type Member = Pick<Target, "id" | "network">;

/** The IP configurations that say that they are in a pool, or behind an inbound NAT rule. */
export type MembersOf = (poolOrRule: string) => Member[];

export function indexMembers(interfaces: readonly AzureInterface[]): MembersOf {
  const all = interfaces.flatMap((each) => each.memberships);
  const memberships = groupBy(all, ({ of }) => of);
  return (of) => (memberships.get(of) ?? []).map(({ member }) => ({ id: member }));
}

export function toFrontend(item: z.output<typeof frontendSchema>, publicIps: PublicIps): Frontend {
  const publicIp = item.publicIPAddress ?? item.publicIPPrefix;
  if (publicIp) return publicIps(publicIp);
  const address = item.privateIPAddress ? cidr(item.privateIPAddress) : undefined;
  return { address, subnet: item.subnet, tags: NO_TAGS };
}

function poolMembers(pool: z.output<typeof poolSchema>): Member[] {
  return [
    ...pool.backendIPConfigurations.map((member) => ({ id: member })),
    ...pool.loadBalancerBackendAddresses.flatMap((each): Member[] => {
      const member = each.networkInterfaceIPConfiguration ?? each.ipAddress;
      const network = each.virtualNetwork ?? (each.subnet && parentOf(each.subnet)) ?? pool.virtualNetwork;
      return member ? [{ id: member, network }] : [];
    }),
  ];
}

function familyOf({ address }: Frontend): Family {
  return address?.overlaps(IPV6) ? "ipv6" : "ipv4";
}

export function publicFamiliesOf(frontends: readonly Frontend[]): Family[] {
  return unique(frontends.filter((each) => each.public).map(familyOf));
}

function buildListeners(item: ArmBalancer, publicIps: PublicIps, nicMembers: MembersOf): Listener[] {
  const frontends = new Map(item.frontendIPConfigurations.map((each) => [each.id, toFrontend(each, publicIps)]));
  const pools = new Map(item.backendAddressPools.map((pool) => [pool.id, poolMembers(pool)]));
  const probes = byId(item.probes);
  const toListeners = (rule: z.output<typeof ruleSchema>, inboundNat: boolean): Listener[] => {
    const frontend = frontends.get(rule.frontendIPConfiguration ?? "");
    const front = rule.frontendPort || rule.frontendPortRangeStart || rule.backendPort || 0;
    if (!frontend) return [];
    const ownPools = unique(present([rule.backendAddressPool, ...rule.backendAddressPools]));
    const members = [
      ...ownPools.flatMap((pool) => [...(pools.get(pool) ?? []), ...nicMembers(pool)]),
      ...(rule.backendIPConfiguration ? [{ id: rule.backendIPConfiguration }] : nicMembers(rule.id ?? "")),
    ];
    const ports = { port: rule.backendPort || front, healthPort: probes.get(rule.probe ?? "")?.port };
    const targets = uniqueBy(members, (member) => member.id).map((member) => ({ ...member, ...ports }));
    const group = { ...named(ownPools[0] ?? rule.id ?? item.id), family: familyOf(frontend), targets };
    const written = rule.protocol?.toLowerCase();
    return (written === "all" ? [TCP, UDP] : [written === "udp" ? UDP : TCP]).map((protocol) => ({
      protocol,
      port: front,
      forwards: [{ group: { ...group, preservesClients: true } }],
      frontend,
      floating: rule.enableFloatingIP,
      inboundNat,
    }));
  };
  return [
    ...item.loadBalancingRules.flatMap((rule) => toListeners(rule, false)),
    ...item.inboundNatRules.flatMap((rule) => toListeners(rule, true)),
  ];
}

export function readBalancers(
  listings: AzureListings,
  scope: string,
  publicIps: PublicIps,
  nicMembers: MembersOf,
): Balancer[] {
  const balancers = listings.build("balancers", balancerSchema, (item): Balancer => {
    const subnets = unique(present(item.frontendIPConfigurations.map(({ subnet }) => subnet)));
    const frontends = item.frontendIPConfigurations.map((each) => toFrontend(each, publicIps));
    const listeners = buildListeners(item, publicIps, nicMembers);
    return {
      ...toResource(item, scope, subnets.map(parentOf)),
      kind: "load-balancer",
      type: "azure",
      tagsRead: true,
      frontends,
      publicFamilies: publicFamiliesOf(frontends),
      subnets,
      firewalls: [],
      interfaces: [],
      listeners: listeners.filter((each) => each.port > 0),
      haPorts: listeners.filter((each) => each.port === 0 && !each.inboundNat),
    };
  });
  return uniqueBy(balancers, (each) => each.id);
}

/** The balancer or Application Gateway that an interface says it is behind, and that was not read. */
export function findUnreadBalancer({ memberships }: AzureInterface, read: ReadonlySet<string>): string | undefined {
  const unread = memberships.map(({ of }) => parentOf(of)).find((balancer) => !read.has(balancer));
  const kind = unread?.includes("/applicationgateways/") ? "Application Gateway" : "load balancer";
  return unread && `${kind} ${lastSegment(unread)}`;
}

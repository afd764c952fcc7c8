import * as z from "zod";
import type { Balancer, Family, Listener } from "../../model/balancer.ts";
import { parseScope } from "../../model/cloud.ts";
import type { Network, NetworkInterface } from "../../model/network.ts";
import { NO_TAGS } from "../../model/resource.ts";
import { TCP } from "../../packets/service.ts";
import { groupBy, present, uniqueBy } from "../../util/collections.ts";
import { port } from "../listings.ts";
import { readListeners } from "./listeners.ts";
import { type AwsListings, list, tagList, text } from "./replies.ts";

const shared = { LoadBalancerName: z.string(), Scheme: text, DNSName: text, SecurityGroups: list(z.string()) };

const balancerSchema = z.object({
  ...shared,
  LoadBalancerArn: z.string(),
  Type: text,
  VpcId: text,
  IpAddressType: text,
  EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic: text,
  AvailabilityZones: list(z.object({ SubnetId: text })),
});

const classicSchema = z.object({
  ...shared,
  VPCId: text,
  Subnets: list(z.string()),
  Instances: list(z.object({ InstanceId: z.string() })),
  HealthCheck: z.object({ Target: text }).nullish(),
  ListenerDescriptions: list(z.object({ Listener: z.object({ LoadBalancerPort: port, InstancePort: port }) })),
});

const tagsSchema = z.object({ ResourceArn: text, LoadBalancerName: text, Tags: tagList });

function publicFamilies(scheme: string | null | undefined, addressType?: string | null): Family[] {
  if (scheme === "internal") return [];
  if (addressType === "dualstack-without-public-ipv4") return ["ipv6"];
  return addressType === "dualstack" ? ["ipv4", "ipv6"] : ["ipv4"];
}

function classicListeners(item: z.output<typeof classicSchema>): Listener[] {
  const healthPort = Number(/:(\d{1,5})/.exec(item.HealthCheck?.Target ?? "")?.[1]) || undefined;
  const { LoadBalancerName: name } = item;
  return item.ListenerDescriptions.map(({ Listener: { LoadBalancerPort, InstancePort } }) => {
    const targets = item.Instances.map(({ InstanceId }) => ({ id: InstanceId, port: InstancePort, healthPort }));
    const group = { id: name, name, family: "ipv4", preservesClients: false, targets } as const;
    return { protocol: TCP, port: LoadBalancerPort, forwards: [{ group }] };
  });
}

/** Gateway Load Balancers are left out: they inspect traffic, and expose nothing. */
export function readBalancers(
  listings: AwsListings,
  scope: string,
  networks: ReadonlyMap<string, Network>,
  interfaces: readonly NetworkInterface[],
): Balancer[] {
  const tags = new Map(
    listings.build("balancerTags", tagsSchema, (item) => [item.ResourceArn ?? item.LoadBalancerName, item.Tags]),
  );
  const interfacesOf = groupBy(interfaces, ({ balancer }) => balancer);
  const listenersOf = readListeners(listings);
  const common = (
    item: z.output<z.ZodObject<typeof shared>>,
    key: string,
    vpc: string | null | undefined,
  ): Omit<Balancer, "id" | "type" | "publicFamilies" | "subnets" | "listeners"> => ({
    kind: "load-balancer",
    name: item.LoadBalancerName,
    scope,
    networks: vpc ? [{ id: vpc, name: networks.get(vpc)?.name ?? vpc }] : [],
    tags: tags.get(key) ?? NO_TAGS,
    tagsRead: tags.has(key),
    dnsName: item.DNSName ?? undefined,
    firewalls: item.SecurityGroups.sort(),
    interfaces: interfacesOf.get(key.split(":loadbalancer/").at(-1)) ?? [],
  });

  const current = listings.build("balancers", balancerSchema, (item): Balancer | undefined => {
    const { LoadBalancerArn: id, Type } = item;
    if (Type === "gateway") return undefined;
    const type = Type === "network" || id.includes(":loadbalancer/net/") ? "network" : "application";
    return {
      ...common(item, id, item.VpcId),
      id,
      type,
      publicFamilies: publicFamilies(item.Scheme, item.IpAddressType),
      subnets: item.AvailabilityZones.flatMap(({ SubnetId }) => SubnetId ?? []),
      exemptsPrivateLink: item.EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic === "off",
      listeners: listenersOf(id, type === "application"),
    };
  });
  const { account, region } = parseScope(scope);
  const classic = listings.build(
    "classicBalancers",
    classicSchema,
    (item): Balancer => ({
      ...common(item, item.LoadBalancerName, item.VPCId),
      id: `arn:aws:elasticloadbalancing:${region}:${account}:loadbalancer/${item.LoadBalancerName}`,
      type: "classic",
      publicFamilies: publicFamilies(item.Scheme),
      subnets: item.Subnets,
      listeners: classicListeners(item),
    }),
  );
  return uniqueBy([...present(current), ...classic], ({ id }) => id);
}

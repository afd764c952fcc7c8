// Application Gateways, as balancers that call their backends from their own subnet.
import type * as z from "zod";
import type { Balancer, Forward, Listener } from "../../model/balancer.ts";
import { TCP } from "../../packets/service.ts";
import { byId, groupAlike, groupBy, present, unique, uniqueBy } from "../../util/collections.ts";
import { port } from "../listings.ts";
import { arm, baseFields, id, idAndName, link, list, named, parentOf, text, toResource } from "./arm.ts";
import { frontendSchema, type MembersOf, publicFamiliesOf, toFrontend } from "./balancers.ts";
import type { PublicIps } from "./public-ips.ts";
import type { AzureListings } from "./replies.ts";

const backendFields = {
  backendAddressPool: link.optional(),
  backendHttpSettings: link.optional(),
  backendSettings: link.optional(),
  loadDistributionPolicy: link.optional(),
};
const backendSchema = arm(backendFields);

const ruleSchema = arm({
  id,
  name: text,
  httpListener: link.optional(),
  listener: link.optional(),
  urlPathMap: link.optional(),
  ...backendFields,
});

const pathMapSchema = arm({
  id,
  defaultBackendAddressPool: link.optional(),
  defaultBackendHttpSettings: link.optional(),
  defaultLoadDistributionPolicy: link.optional(),
  pathRules: list(backendSchema),
});

const listenerSchema = arm({ id, frontendIPConfiguration: link.optional(), frontendPort: link.optional() });
const settingsSchema = arm({ id, port: port.optional(), probe: link.optional() });
const portSchema = arm({ id, port: port.optional() });

const poolSchema = arm({
  id,
  backendIPConfigurations: list(link),
  backendAddresses: list(arm({ ipAddress: text, fqdn: text })),
});

// HTTP has one set of lists, and TCP and TLS another.
const gatewaySchema = arm({
  ...baseFields,
  operationalState: text,
  gatewayIPConfigurations: list(arm({ subnet: link.optional() })),
  frontendIPConfigurations: list(frontendSchema),
  frontendPorts: list(portSchema),
  httpListeners: list(listenerSchema),
  listeners: list(listenerSchema),
  requestRoutingRules: list(ruleSchema),
  routingRules: list(ruleSchema),
  backendHttpSettingsCollection: list(settingsSchema),
  backendSettingsCollection: list(settingsSchema),
  urlPathMaps: list(pathMapSchema),
  loadDistributionPolicies: list(arm({ id, loadDistributionTargets: list(backendSchema) })),
  backendAddressPools: list(poolSchema),
  probes: list(portSchema),
});

type Gateway = z.output<typeof gatewaySchema>;
type Rule = z.output<typeof ruleSchema>;
type Backend = z.output<typeof backendSchema>;

function pathMapBackends(map: z.output<typeof pathMapSchema>): Backend[] {
  const byDefault = {
    backendAddressPool: map.defaultBackendAddressPool,
    backendHttpSettings: map.defaultBackendHttpSettings,
    loadDistributionPolicy: map.defaultLoadDistributionPolicy,
  };
  return [byDefault, ...map.pathRules];
}

function poolMembers(pool: z.output<typeof poolSchema>, membersOf: MembersOf): string[] {
  const addresses = present(pool.backendAddresses.map(({ ipAddress, fqdn }) => ipAddress ?? fqdn));
  return unique([...pool.backendIPConfigurations, ...addresses, ...membersOf(pool.id).map((member) => member.id)]);
}

/** Gives a rule's forwards: none for a redirect, and undefined for each whose parts the reply lacks. */
function readForwards(gateway: Gateway, membersOf: MembersOf): (rule: Rule) => (Forward | undefined)[] {
  const pools = new Map(gateway.backendAddressPools.map((pool) => [pool.id, poolMembers(pool, membersOf)]));
  const settings = byId([...gateway.backendHttpSettingsCollection, ...gateway.backendSettingsCollection]);
  const [probes, pathMaps] = [byId(gateway.probes), byId(gateway.urlPathMaps)];
  const policies = byId(gateway.loadDistributionPolicies);
  const toForward = (pool: string, backend: Backend, rule: Rule): Forward | undefined => {
    const own = settings.get(backend.backendHttpSettings ?? backend.backendSettings ?? "");
    const members = pools.get(pool);
    if (!own?.port || !members) return undefined;
    const ports = { port: own.port, healthPort: probes.get(own.probe ?? "")?.port || own.port };
    const targets = members.map((member) => ({ id: member, ...ports }));
    return { rule: idAndName(rule).name, group: { ...named(pool), family: "ipv4", preservesClients: false, targets } };
  };
  const poolsOf = (backend: Backend): string[] => {
    const shared = policies.get(backend.loadDistributionPolicy ?? "")?.loadDistributionTargets ?? [];
    return present([backend, ...shared].map(({ backendAddressPool }) => backendAddressPool));
  };
  return (rule) => {
    const pathMap = pathMaps.get(rule.urlPathMap ?? "");
    if (rule.urlPathMap && !pathMap) return [undefined];
    const backends: Backend[] = pathMap ? pathMapBackends(pathMap) : [rule];
    return backends.flatMap((backend) => poolsOf(backend).map((pool) => toForward(pool, backend, rule)));
  };
}

/** The listeners for several host names on one address and port are one listener to a packet. */
function buildListeners(gateway: Gateway, publicIps: PublicIps, membersOf: MembersOf): Listener[] {
  const [frontends, ports] = [byId(gateway.frontendIPConfigurations), byId(gateway.frontendPorts)];
  const rules = groupBy([...gateway.requestRoutingRules, ...gateway.routingRules], (r) => r.httpListener ?? r.listener);
  const forwardsOf = readForwards(gateway, membersOf);
  const written = [...gateway.httpListeners, ...gateway.listeners];
  return groupAlike(written, (each) => `${each.frontendIPConfiguration} ${each.frontendPort}`).flatMap((same) => {
    const frontend = frontends.get(same[0].frontendIPConfiguration ?? "");
    const number = ports.get(same[0].frontendPort ?? "")?.port;
    const own = same.flatMap((each) => rules.get(each.id) ?? []);
    if (!frontend || !number || own.length === 0) return [];
    const found = own.flatMap(forwardsOf);
    const forwards = uniqueBy(present(found), ({ rule, group }) => [rule, group.id, group.targets?.[0]?.port].join());
    const incomplete = found.includes(undefined);
    return { protocol: TCP, port: number, frontend: toFrontend(frontend, publicIps), forwards, incomplete };
  });
}

function sharesPort(listeners: readonly Listener[]): boolean {
  const publicPorts = new Set(listeners.filter(({ frontend }) => frontend?.public).map((each) => each.port));
  return listeners.some((each) => !each.frontend?.public && publicPorts.has(each.port));
}

export function readApplicationGateways(
  listings: AzureListings,
  scope: string,
  publicIps: PublicIps,
  membersOf: MembersOf,
): Balancer[] {
  const gateways = listings.build("applicationGateways", gatewaySchema, (item): Balancer => {
    const subnets = unique(present(item.gatewayIPConfigurations.map(({ subnet }) => subnet)));
    const frontends = item.frontendIPConfigurations.map((each) => toFrontend(each, publicIps));
    const stopped = item.operationalState?.toLowerCase() === "stopped";
    const listeners = stopped ? [] : buildListeners(item, publicIps, membersOf);
    return {
      ...toResource(item, scope, subnets.map(parentOf)),
      kind: "load-balancer",
      type: "application-gateway",
      tagsRead: true,
      frontends,
      publicFamilies: publicFamiliesOf(frontends),
      subnets,
      firewalls: [],
      interfaces: [],
      stopped,
      showsFrontends: sharesPort(listeners),
      listeners,
    };
  });
  return uniqueBy(gateways, (each) => each.id);
}

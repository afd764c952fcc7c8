// Ingress from the Internet that cannot be traced: it is not modelled, was not read, or is only declared.
import type { NetworkSetting } from "../baseline/model/baseline.ts";
import { type Balancer, isAzureProxy, isPublicBalancer } from "../model/balancer.ts";
import { matches } from "../model/match.ts";
import type { NetworkInterface } from "../model/network.ts";
import type { Hop } from "../model/report.ts";
import { lastSegment, NO_TAGS } from "../model/resource.ts";
import { type PacketSet, packetsFor } from "../packets/packet-set.ts";
import { parsePorts, TCP } from "../packets/service.ts";
import { memoise, memoiseWeak } from "../util/cache.ts";
import { present } from "../util/collections.ts";
import { formatPlace } from "../util/errors.ts";
import { balancerAt, type Endpoint } from "./endpoint.ts";
import { unknownHop } from "./hop-filter.ts";
import type { NetworkMap } from "./network-map.ts";
import { publicPathsInto } from "./public-paths.ts";
import { balancerGap, findHubIngress } from "./unread-hubs.ts";

/** One hop that stands for the whole path from the Internet to a subnet. */
export interface UnmodelledIngress {
  readonly hop: Hop;
  /** Undefined where it may carry any traffic. */
  readonly carries?: PacketSet;
  /** Whether the packets certainly arrive with their client's address. */
  readonly keepsSource?: boolean;
  /** Whether it is a firewall, gateway or appliance that serves connected networks too. */
  readonly isHub?: boolean;
}

/** Front ends that call private hosts on behalf of the Internet, but only over HTTP. */
const WEB_FRONT_ENDS: Partial<Record<NetworkInterface["role"], string>> = {
  cloudfront: "CloudFront VPC origin",
  "api-gateway": "API Gateway VPC link",
};
const HTTP = packetsFor({ protocol: TCP, ports: parsePorts("80, 443, 1024-65535") });

/** Azure manages a gateway on these ports, and narrowing them to the network would stop it. */
const GATEWAY_MANAGEMENT: UnmodelledIngress = {
  hop: unknownHop("front-end", "Application Gateway", "Azure manages it on these ports, from GatewayManager"),
  carries: packetsFor({ protocol: TCP, ports: parsePorts("65200-65535") }),
  keepsSource: true,
};

function opaqueFrontEnd(name: string): Hop {
  return unknownHop("front-end", name, "what it forwards is not known");
}

/**
 * A public balancer always has public interfaces, so one that no known balancer owns reveals an unread balancer.
 * So does one that is a public balancer's target.
 */
function frontEndGap(each: NetworkInterface, read: ReadonlySet<NetworkInterface>, isTarget: boolean): Hop | undefined {
  if (each.role === "accelerator")
    return unknownHop("front-end", "Global Accelerator", "it can deliver to private addresses, and is not modelled");
  const isUnread =
    each.role === "balancer" && !read.has(each) && (isTarget || each.addresses.some((address) => address.public));
  return isUnread ? unknownHop("load-balancer", each.balancer ?? each.id) : undefined;
}

const unmodelledIndex = memoiseWeak((map: NetworkMap) => {
  const { scope, traits } = map;
  const { balancers, interfaces } = scope.topology;
  const byNetwork = new Map<string | undefined, Hop>();
  const read = new Set(balancers.flatMap((balancer) => balancer.interfaces));
  const publicListeners = balancers.filter(isPublicBalancer).flatMap(({ listeners = [] }) => listeners);
  const forwards = publicListeners.flatMap((listener) => listener.forwards);
  const reached = publicPathsInto(map).flatMap(({ ends }) => ends);
  const targets = forwards.flatMap(({ group }) => group.targets ?? []);
  const forwardedTo = new Set([...targets, ...reached].map(({ id }) => id));
  // The gaps of a public Application Gateway reach into connected networks too, and are found with the hubs'.
  const isCalled = (each: Balancer): boolean =>
    isPublicBalancer(each) ? !isAzureProxy(each) : forwardedTo.has(each.id);
  for (const balancer of balancers.filter(isCalled)) {
    const gap = balancerGap(balancer);
    if (gap) byNetwork.set(balancer.networks[0]?.id, gap);
  }
  const webIngress = new Map<string | undefined, UnmodelledIngress>();
  for (const each of interfaces) {
    const web = WEB_FRONT_ENDS[each.role];
    if (web) webIngress.set(each.network, { hop: opaqueFrontEnd(web), carries: HTTP });
    const frontEnd = frontEndGap(each, read, forwardedTo.has(each.id));
    if (frontEnd) byNetwork.set(each.network, frontEnd);
  }
  const failed = scope.errors.some(({ call }) => call === "elasticloadbalancing:DescribeLoadBalancers");
  const unlisted = failed || (traits?.balancersHaveInterfaces === false && !scope.listed.has("balancers"));
  const everywhere = unlisted ? unknownHop("front-end", "load balancers", "they were not read") : undefined;
  return { byNetwork, webIngress, everywhere };
});

export type SettingsOf = (network: string | undefined) => readonly NetworkSetting[];

export function indexSettings(map: NetworkMap, settings: readonly NetworkSetting[]): SettingsOf {
  return memoise((id: string | undefined) => {
    if (id === undefined) return [];
    const { name = lastSegment(id), tags = NO_TAGS, region } = map.network(id) ?? {};
    const network = { kind: "network", id, name, tags, region, scope: map.scope.id, networks: [{ id, name }] };
    return settings.filter(({ match }) => matches(match, network));
  });
}

function declaredHop({ ingress, place }: NetworkSetting): Hop {
  const detail = `${formatPlace(place)} says that ${ingress === "open" ? "all" : "some"} Internet traffic comes this way`;
  const outcome = ingress === "open" ? "passes" : "unknown";
  return { kind: "front-end", name: "transit gateway or appliance", outcome, detail };
}

export function findUnmodelledIngress(map: NetworkMap, end: Endpoint, settingsOf: SettingsOf): UnmodelledIngress[] {
  const network = end.subnet?.network;
  const declared = settingsOf(network).find(({ ingress }) => ingress);
  const frontEnd = end.interface?.frontEnd;
  const { byNetwork, webIngress, everywhere } = unmodelledIndex(map);
  const unread = frontEnd ? opaqueFrontEnd(frontEnd) : (byNetwork.get(network) ?? everywhere);
  const keepsSource = !map.traits?.balancersHaveInterfaces && !frontEnd;
  return present([
    declared && { hop: declaredHop(declared), keepsSource: declared.ingress === "open" },
    unread ? { hop: unread, keepsSource } : webIngress.get(network),
    ...findHubIngress(map, end),
    balancerAt(end)?.type === "application-gateway" ? GATEWAY_MANAGEMENT : undefined,
  ]);
}

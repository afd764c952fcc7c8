// The hops from the Internet to a public address.
import type { Family } from "../model/balancer.ts";
import type { PublicEndpoint } from "../model/network.ts";
import type { Hop } from "../model/report.ts";
import { PUBLIC } from "../packets/address.ts";
import { INTERNET } from "../packets/named-peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { memoise, memoiseWeak } from "../util/cache.ts";
import { addressOf, type Endpoint, externalEndpoint, FAMILY_SOURCES } from "./endpoint.ts";
import { fixedHop, type HopFilter, hopAt, unknownHop } from "./hop-filter.ts";
import { behindAdminRules, findAdminDecision } from "./hops/admin-rules.ts";
import type { NetworkMap } from "./network-map.ts";
import { replyRouteFilter } from "./routes.ts";

export const FAMILY_NAMES: Readonly<Record<Family, string>> = { ipv4: "IPv4", ipv6: "IPv6" };

const internetCache = memoiseWeak((map: NetworkMap) =>
  memoise((network: string | undefined): Record<Family, Endpoint> => {
    const all = (map.traits?.hasServiceTags ? INTERNET : PUBLIC).subtract(map.network(network)?.ranges ?? Ranges.NONE);
    const of = (family: Family): Endpoint => externalEndpoint(all.intersect(FAMILY_SOURCES[family]), "the Internet");
    return { ipv4: of("ipv4"), ipv6: of("ipv6") };
  }),
);

/** The Internet as a network sees it: the network's own ranges are no part of it, even where they are public. */
export function internetEndpoint(map: NetworkMap, network: string | undefined, family: Family): Endpoint {
  return internetCache(map)(network)[family];
}

export function publicAddressHop({ text, uncertainty }: PublicEndpoint, holder: string): Hop {
  const detail = uncertainty ?? `it leads to ${holder}`;
  return { kind: "public-address", name: text, outcome: uncertainty ? "unknown" : "passes", detail };
}

/** VPC Block Public Access: for ingress or, given `publicEgress`, for egress by a NAT or egress-only gateway. */
export function publicAccessFilters(
  { subnet }: Endpoint,
  setting: "publicAccess" | "publicEgress" = "publicAccess",
): HopFilter[] {
  if (!subnet?.[setting]) return [];
  const hop = { kind: "subnet", id: subnet.id, name: subnet.name };
  const detail = "VPC Block Public Access is on";
  if (subnet[setting] === "blocked") return [fixedHop({ ...hop, outcome: "blocks", detail })];
  return [fixedHop({ ...hop, outcome: "unknown", detail: `${detail}, and its exclusions were not read` })];
}

/** For a host with no NSG at either level, the public IP's SKU decides. */
function skuFilters(end: Endpoint, { text, openByDefault }: PublicEndpoint): HopFilter[] {
  if (
    end.map?.traits?.groupsAddUp ||
    end.kind === "load-balancer" ||
    end.firewalls.length > 0 ||
    end.subnet?.firewalls?.length !== 0
  )
    return [];
  const hop = { kind: "public-address", name: text };
  if (openByDefault === undefined)
    return [fixedHop({ ...hop, outcome: "unknown", detail: "there is no NSG, and its SKU was not read" })];
  return openByDefault
    ? [fixedHop({ ...hop, outcome: "passes", detail: "with no NSG, a Basic public IP is open" })]
    : [fixedHop({ ...hop, outcome: "blocks", detail: "with no NSG, a Standard public IP is closed" })];
}

/** The hops between a public address and the firewalls of the endpoint behind it. */
export function behindPublicAddressFilters(end: Endpoint, publicEnd: PublicEndpoint): HopFilter[] {
  // A reply on an asymmetric route is dropped, unless the gateway steers both directions through the appliance.
  const steered = end.map?.network(end.subnet?.network)?.steeredRanges;
  const route = replyRouteFilter(end, steered ? "unknown" : "blocks");
  const admin =
    end.map && findAdminDecision("ingress", end, internetEndpoint(end.map, end.subnet?.network, end.family));
  const detail = "it sends inbound traffic to an appliance, whose rules are not read";
  const inspected = steered?.overlaps(end.addresses)
    ? [fixedHop(unknownHop("route-table", "of the Internet gateway", detail))]
    : [];
  return [
    ...publicAccessFilters(end),
    ...inspected,
    route,
    ...skuFilters(end, publicEnd).map((sku) => behindAdminRules(sku, admin)),
  ];
}

export function fromInternetFilters(end: Endpoint): HopFilter[] {
  if (end.public)
    return [fixedHop(publicAddressHop(end.public, end.name)), ...behindPublicAddressFilters(end, end.public)];
  const lack = end.kind === "load-balancer" ? "it has no public" : "there is no public";
  const detail = `${lack} ${FAMILY_NAMES[end.family]} address`;
  return [fixedHop({ kind: "public-address", name: `of ${end.name}`, outcome: "blocks", detail })];
}

export function internetHop(source: string): Hop {
  return { kind: "internet", name: "Internet", outcome: "passes", detail: `sent from ${source}` };
}

/** The first or last hop of a path, at an address outside the estate. */
export function addressHop(name: string, detail: string): Hop {
  return { kind: "address", name, outcome: "passes", detail };
}

/** Ends a path at its target, if the packet gets that far. */
export function withDelivery(hops: readonly Hop[], end: Endpoint): Hop[] {
  if (hops.at(-1)?.outcome === "blocks") return [...hops];
  if (end.interface?.attached === false) return [...hops, hopAt(end, "blocks", "it is attached to nothing")];
  return [...hops, hopAt(end, "passes", `it arrives at ${addressOf(end)}`)];
}

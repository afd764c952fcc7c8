// The way in from the Internet to a public address.
import type { Family } from "../model/balancer.ts";
import type { PublicSide } from "../model/network.ts";
import type { Hop } from "../model/report.ts";
import { PUBLIC } from "../packets/address.ts";
import { INTERNET } from "../packets/peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { memoise, perObject } from "../util/cache.ts";
import { addressOf, type End, outsider, SENDERS } from "./end.ts";
import { fact, type Gate } from "./gate.ts";
import type { NetworkMap } from "./map.ts";
import { routeGate } from "./routes.ts";

export const FAMILY_NAMES: Readonly<Record<Family, string>> = { ipv4: "IPv4", ipv6: "IPv6" };

const internetsOf = perObject((map: NetworkMap) =>
  memoise((network: string | undefined): Record<Family, End> => {
    const all = (map.cloud === "azure" ? INTERNET : PUBLIC).subtract(map.network(network)?.ranges ?? Ranges.NONE);
    const of = (family: Family): End => outsider(all.intersect(SENDERS[family]), "the Internet");
    return { ipv4: of("ipv4"), ipv6: of("ipv6") };
  }),
);

/** The Internet as a network sees it: the network's own ranges are no part of it, even where they are public. */
export function internetOf(map: NetworkMap, network: string | undefined, family: Family): End {
  return internetsOf(map)(network)[family];
}

function addressGate(end: End): Gate {
  const hop = { kind: "public-address", name: end.public?.text ?? `of ${end.name}` };
  if (!end.public) {
    const detail = end.kind === "load-balancer" ? "it has no public" : "there is no public";
    return fact({ ...hop, outcome: "blocks", detail: `${detail} ${FAMILY_NAMES[end.family]} address` });
  }
  const { doubt } = end.public;
  return fact({ ...hop, outcome: doubt ? "unknown" : "passes", detail: doubt ?? `it leads to ${end.name}` });
}

/** Block Public Access, for what comes in or, given `publicEgress`, for what leaves by a NAT or egress-only gateway. */
export function blockGates({ subnet }: End, of: "publicAccess" | "publicEgress" = "publicAccess"): Gate[] {
  if (!subnet?.[of]) return [];
  const hop = { kind: "subnet", id: subnet.id, name: subnet.name };
  return subnet[of] === "blocked"
    ? [fact({ ...hop, outcome: "blocks", detail: "VPC Block Public Access is on" })]
    : [fact({ ...hop, outcome: "unknown", detail: "VPC Block Public Access is on, and its exclusions were not read" })];
}

/** With no NSG at either level, it is the public IP's SKU that decides. */
function defaultGates(end: End, { text, openByDefault }: PublicSide): Gate[] {
  if (end.map?.cloud !== "azure" || end.firewalls.length > 0 || end.subnet?.firewalls?.length !== 0) return [];
  const hop = { kind: "public-address", name: text };
  if (openByDefault === undefined)
    return [fact({ ...hop, outcome: "unknown", detail: "there is no NSG, and its SKU was not read" })];
  return openByDefault
    ? [fact({ ...hop, outcome: "passes", detail: "with no NSG, a Basic public IP is open" })]
    : [fact({ ...hop, outcome: "blocks", detail: "with no NSG, a Standard public IP is closed" })];
}

/** What stands between a public address and the firewalls of the end that it leads to. */
export function edgeGates(end: End, side: PublicSide): Gate[] {
  // A reply that leaves by another way than the packet came is dropped, unless the gateway steers both through it.
  const steered = end.map?.network(end.subnet?.network)?.steersIngress;
  const route = routeGate(end, "source", { internet: "passes", appliance: steered ? "unknown" : "blocks" });
  return [...blockGates(end), route, ...defaultGates(end, side)];
}

export function entryGates(end: End): Gate[] {
  return [addressGate(end), ...(end.public ? edgeGates(end, end.public) : [])];
}

export function internetHop(source: string): Hop {
  return { kind: "internet", name: "Internet", outcome: "passes", detail: `sent from ${source}` };
}

function arrivalHop(end: End): Hop {
  const { kind, id, name } = end;
  if (end.interface?.attached === false)
    return { kind, id, name, outcome: "blocks", detail: "it is attached to nothing" };
  return { kind, id, name, outcome: "passes", detail: `it arrives at ${addressOf(end)}` };
}

/** Ends a path at its target, if the packet gets that far. */
export function arriving(hops: readonly Hop[], end: End): Hop[] {
  return hops.at(-1)?.outcome === "blocks" ? [...hops] : [...hops, arrivalHop(end)];
}

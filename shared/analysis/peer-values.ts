// What a reference is worth, once the resources that it names have been found or are known to be missing.

import type { NatGateway, PrefixList } from "../model/estate.ts";
import { activeAddresses } from "../model/gateway.ts";
import type { Resource } from "../model/resource.ts";
import { endpointsOf, type RulePeer } from "../model/rule.ts";
import { ADDRESSES, cidrs } from "../packets/address.ts";
import { membersOf } from "../packets/named-peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { present } from "../util/collections.ts";
import { dayOf } from "../util/time.ts";

export type PeerValue = Omit<RulePeer, "text" | "endpoints"> & Partial<Pick<RulePeer, "endpoints">>;

export function groupValue(groups: readonly Resource[]): PeerValue {
  return { id: groups[0]?.id, endpoints: Ranges.union(groups.map(({ id }) => membersOf(id))) };
}

export function listValue(lists: readonly PrefixList[]): PeerValue {
  if (lists.some(({ entries }) => !entries)) return unresolved("its entries were not read", ADDRESSES);
  const entries = lists.flatMap((list) => list.entries ?? []);
  return { id: lists[0]?.id, entries, endpoints: endpointsOf(entries) };
}

export function unresolved(reason: string, possibly: Ranges, candidates?: readonly string[]): PeerValue {
  return { possibly, unresolved: { reason, candidates, needsScan: true, hasMatch: true } };
}

/** `hosts` gives what an address that is not known could be. */
export function gatewayValue(gateways: readonly NatGateway[], hosts: () => Ranges): PeerValue {
  const endpoints = cidrs(gateways.flatMap(activeAddresses));
  const leaving = gateways
    .flatMap(({ addresses }) => addresses)
    .filter(({ state }) => state === "leaving" || state === "spare");
  const reason = present(gateways.map(gatewayUncertainty))[0];
  return {
    gateways,
    endpoints,
    ...(leaving.length > 0 && { possibly: cidrs(leaving.map(({ cidr }) => cidr)) }),
    ...(reason && unresolved(reason, hosts())),
  };
}

/** Whether the only doubt about some gateways' addresses is that they come from the ledger. */
export function isKnownFromLedger(gateways: readonly NatGateway[] = []): boolean {
  return gateways.some(({ rememberedFrom }) => rememberedFrom) && gateways.every(({ gap }) => !gap);
}

export function gatewayUncertainty({ name, scope, gap, rememberedFrom }: NatGateway): string | undefined {
  if (rememberedFrom)
    return `the gateways of ${scope} were last read on ${dayOf(rememberedFrom)}, and ${name} may have changed since`;
  if (gap === "unallocated") return `${name} has a public IP with no address allocated, or none at all`;
  if (gap === "stopped") return `${name} is stopped`;
  if (gap === "ambiguous") return `${name} has several ways out, and only its own settings say which it takes`;
  return gap && `the public IPs of ${name} were not read`;
}

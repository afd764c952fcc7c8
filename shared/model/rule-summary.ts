import { countIpv4, IPV4 } from "../packets/address.ts";
import { GROUPS } from "../packets/named-peers.ts";
import { flattenPeers, hasUnknowns, isNatPeer, type Rule } from "./rule.ts";

/** What lets a check pass over a policy without reading its rules, as it can for most of an estate. */
export interface RuleSummary {
  /** The IPv4 addresses at the far ends, repeats too. Infinite if a rule names anything but those and groups. */
  readonly addresses: number;
  readonly hasUnknowns: boolean;
  readonly namesGateway: boolean;
}

export function summarise(rules: readonly Rule[]): RuleSummary {
  let addresses = 0;
  let namesGateway = false;
  for (const { remote } of rules) {
    for (const peer of remote) {
      if (typeof peer.endpoints.edges.at(-1) === "number" || IPV4.covers(peer.endpoints))
        addresses += countIpv4(peer.endpoints);
      else if (!GROUPS.covers(peer.endpoints)) addresses = Number.POSITIVE_INFINITY;
      namesGateway ||= peer.entries ? flattenPeers(peer.entries).some(isNatPeer) : isNatPeer(peer);
    }
  }
  return { addresses, namesGateway, hasUnknowns: rules.some(hasUnknowns) };
}

// A peering of virtual networks. Each holds one half of it, and it leads no further than the other.
import type { NetworkPeering } from "../../model/network.ts";
import type { Hop } from "../../model/report.ts";
import { droppedAt, type Leg, legHop, type Step, unknownAt } from "./next-hop.ts";

/** Packets have been seen to pass with either setting off, so neither proves that they are dropped. */
function judgeSettings(
  { at, from }: Leg,
  near: NetworkPeering,
  far: NetworkPeering,
  remote: string,
): [Hop["outcome"], string] {
  if (!near.allowsAccess || !far.allowsAccess) return ["unknown", "it does not allow virtual network access"];
  const isForwarded = from.subnet?.network !== at.subnet.network;
  if (isForwarded && !far.allowsForwarded) return ["unknown", `${remote} does not allow forwarded traffic`];
  return ["passes", `it leads to ${remote}`];
}

export function crossPeering(leg: Leg, peering: NetworkPeering): Step {
  const { map, subnet } = leg.at;
  const hop = { kind: "vnet-peering", name: peering.name };
  if (peering.toVirtualWan) return unknownAt(leg, hop, "it leads to a Virtual WAN hub, which is not followed");
  const onward = { kind: "network", network: peering.remoteNetwork } as const;
  const remote = map.estate.find("network", peering.remoteNetwork)[0]?.item;
  const far = remote?.peerings?.get(subnet.network);
  if (!peering.connected || (remote && !far?.connected))
    return droppedAt(leg, hop, "it is not connected on both sides");
  if (peering.localSubnets?.includes(subnet.id) === false) return droppedAt(leg, hop, `it leaves out ${subnet.name}`);
  if (!remote || !far) return { filters: [legHop(leg, hop, "unknown", "the remote network was not read")], onward };
  return { filters: [legHop(leg, hop, ...judgeSettings(leg, peering, far, remote.name))], onward };
}

export function vnetPeeringHop(leg: Leg): Step[] | undefined {
  return leg.route.peering && [crossPeering(leg, leg.route.peering)];
}

// A VPC peering joins two VPCs, and carries only what starts in one and ends in the other.
import type { PeeringSide } from "../../model/aws-hubs.ts";
import { parseScope, UNKNOWN } from "../../model/cloud.ts";
import { unique } from "../../util/collections.ts";
import { droppedAt, type GroupReferences, type Leg, legHop, type Step, unknownAt } from "./next-hop.ts";

/** Where the peering itself was not read, the other VPC that routes to it is its far side. */
function inferredSide({ at, route }: Leg): PeeringSide | undefined {
  const far = at.map.estate.find("peeringUser", route.target).find(({ item }) => item !== at.subnet.network);
  return far && { network: far.item, region: parseScope(far.scope.id).region };
}

/** Group references work within one region only. */
function referencesBetween(regions: readonly (string | undefined)[]): GroupReferences[] {
  if (regions.some((region) => !region || region === UNKNOWN)) return ["both", "none"];
  return [unique(regions).length === 1 ? "both" : "none"];
}

export function vpcPeeringHop(leg: Leg): Step[] {
  const { at, route, from, to } = leg;
  const home = at.subnet.network;
  const peering = at.map.estate.find("vpcPeering", route.target)[0]?.item;
  const hop = { kind: "vpc-peering", id: route.target, name: peering?.name ?? route.target };
  if (from.subnet?.network !== home)
    return [droppedAt(leg, hop, "peering is not transitive, and the packet comes from outside the VPC")];
  if (peering && peering.state !== "active") return [droppedAt(leg, hop, `it is ${peering.state}`)];
  const far = peering?.sides.find(({ network }) => network !== home) ?? inferredSide(leg);
  if (!far) return [{ ...unknownAt(leg, hop, "it was not read"), onward: { kind: "unknown", keepsSource: true } }];
  const inside = far.ranges && !to.map ? leg.addresses.intersect(far.ranges) : leg.addresses;
  const near = peering?.sides.find(({ network }) => network === home)?.region ?? parseScope(at.map.scope.id).region;
  const references = at.map === to.map ? (["both"] as const) : referencesBetween([near, far.region]);
  const filters = [legHop(leg, hop, "passes", `it leads to ${far.network}`)];
  const onward = { kind: "network", network: far.network } as const;
  const beyond = droppedAt(leg, hop, `it leads to ${far.network}, whose gateways and peers a peer cannot use`);
  return [
    ...references.map((groupReferences) => ({ filters, onward, addresses: inside, groupReferences })),
    { ...beyond, addresses: leg.addresses.subtract(inside) },
  ];
}

// The subnets by which a transit gateway is attached to a VPC: one in each zone that it serves.
import type { EstateIndex } from "../../analysis/estate-index.ts";
import { attachmentKey, type TransitGateway, type VpcAttachment } from "../../model/aws-hubs.ts";
import type { Subnet } from "../../model/network.ts";
import { present } from "../../util/collections.ts";
import { aclCrossing } from "../firewall-filters.ts";
import type { HopFilter } from "../hop-filter.ts";
import { mapOf } from "../network-map.ts";
import { type Leg, legHop, type Position, type Step, unknownAt } from "./next-hop.ts";

const KIND = "transit-gateway-attachment";

export function findVpcAttachment(estate: EstateIndex, gateway: string, network: string): VpcAttachment | undefined {
  return estate.find("vpcAttachment", attachmentKey(gateway, network))[0]?.item;
}

/** Undefined if any of the subnets was not read. */
export function attachmentSubnets(estate: EstateIndex, { subnets }: VpcAttachment): Position[] | undefined {
  const found = subnets.map((id) => {
    const all = estate.find("subnet", id);
    const held = all.find(({ item }) => item.routeTable && item.firewalls) ?? all[0];
    return held && { map: mapOf(held.scope, estate), subnet: held.item };
  });
  return found.length === 0 || found.includes(undefined) ? undefined : present(found);
}

/** Accounts give different names to one zone, so names count only within one. Undefined where it cannot be told. */
function sameZone(a: Position, b: Position): boolean | undefined {
  if (a.subnet.id === b.subnet.id) return true;
  const field: keyof Subnet = a.subnet.zoneId && b.subnet.zoneId ? "zoneId" : "zone";
  if (field === "zone" && (a.map !== b.map || !a.subnet.zone || !b.subnet.zone)) return undefined;
  return a.subnet[field] === b.subnet[field];
}

/** A packet reaches the gateway through the attachment's subnet in its own zone. */
export function enterGateway(leg: Leg): HopFilter[] {
  const { at, route, reply } = leg;
  const attachment = findVpcAttachment(at.map.estate, route.target, at.subnet.network);
  const hop = { kind: KIND, id: attachment?.id, name: attachment?.name ?? `of ${at.subnet.network}` };
  if (attachment?.subnets.includes(at.subnet.id)) return [];
  const subnets = attachment && attachmentSubnets(at.map.estate, attachment);
  const own = subnets?.find((each) => sameZone(each, at));
  if (own) return [aclCrossing(own.map, own.subnet, "ingress", reply)];
  return subnets?.every((each) => sameZone(each, at) === false)
    ? [legHop(leg, hop, "blocks", `it has no subnet in ${at.subnet.zone}, so that zone cannot reach the gateway`)]
    : [legHop(leg, hop, "unknown", "its subnets were not read")];
}

/** A packet stays in its zone where it can, unless the attachment is in appliance mode. Otherwise any subnet may get it. */
export function leaveGateway(
  leg: Leg,
  gateway: Pick<TransitGateway, "id"> & Partial<TransitGateway>,
  network: string,
  isPeered: boolean,
): Step[] {
  const { at, to } = leg;
  const { estate } = at.map;
  const attachment = findVpcAttachment(estate, gateway.id, network);
  const subnets = attachment && attachmentSubnets(estate, attachment);
  if (!attachment || !subnets) {
    const hop = { kind: KIND, id: attachment?.id, name: attachment?.name ?? `of ${network}` };
    return [unknownAt(leg, hop, `its subnets in ${network} were not read`)];
  }
  const near = attachment.applianceMode || isPeered ? undefined : subnets.find((each) => sameZone(each, at));
  const entered = findVpcAttachment(estate, gateway.id, at.subnet.network);
  const isReferable = !isPeered && attachment.groupReferences && entered?.groupReferences !== false;
  const options = gateway.groupReferences === undefined ? [true, false] : [gateway.groupReferences];
  return (near ? [near] : subnets).flatMap(({ map, subnet }) =>
    (isReferable ? options : [false]).map(
      (isOn): Step => ({
        filters: subnet.id === to.subnet?.id ? [] : [aclCrossing(map, subnet, "egress", leg.reply)],
        onward: { kind: "subnet", map, subnet },
        groupReferences: isOn ? "inbound" : "none",
      }),
    ),
  );
}

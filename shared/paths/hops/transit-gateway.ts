// A transit gateway routes a packet by the table of the attachment that it came from.
import type { EstateIndex, Held } from "../../analysis/estate-index.ts";
import { attachmentKey, type TransitAttachment, type TransitRoute, type TransitTable } from "../../model/aws-hubs.ts";
import type { HopDevice } from "../hop-filter.ts";
import { after, droppedAt, type Leg, legHop, type Step, unknownAt } from "./next-hop.ts";
import { followRoutes } from "./route-split.ts";
import { enterGateway, leaveGateway } from "./transit-attachment.ts";

/** Packets inside a gateway. */
interface GatewayLeg {
  readonly leg: Leg;
  readonly gateway: string;
  /** The VPC or the peer gateway that they came from. */
  readonly origin: string;
  /** The peered gateways that they have crossed. */
  readonly earlier: readonly string[];
}

const TABLE = "transit-gateway-route-table";

const UNMODELLED_ATTACHMENTS: Readonly<Record<string, string>> = {
  vpn: "a VPN",
  "vpn-concentrator": "a VPN",
  "direct-connect-gateway": "Direct Connect",
  connect: "an appliance",
  "network-function": "Network Firewall",
};

/** The owner of a gateway and the owner of the VPC both list an attachment. The former knows more. */
function findAttachment(estate: EstateIndex, gateway: string, resource: string): TransitAttachment | undefined {
  const all = estate.find("transitAttachment", attachmentKey(gateway, resource)).map(({ item }) => item);
  return all.find(({ seenByOwner }) => seenByOwner) ?? all[0];
}

const TRANSLATES = "the attachment translates addresses, which is not modelled";

function isTranslated(estate: EstateIndex, gateway: string, resource: string): boolean {
  const key = attachmentKey(gateway, resource);
  return [...estate.find("transitAttachment", key), ...estate.find("vpcAttachment", key)].some(
    ({ item }) => item.translates,
  );
}

function follow(
  inside: GatewayLeg,
  route: TransitRoute | undefined,
  { scope, item: table }: Held<TransitTable>,
): Step[] {
  const { leg, gateway, earlier } = inside;
  const hop = { kind: TABLE, id: table.id, name: table.name };
  const targets = route?.attachments.map(({ resource }) => resource).join(" and ");
  const text = route
    ? `the route for ${route.destination} ${targets ? `goes to ${targets}` : "is a blackhole"}`
    : "there is no route";
  if (table.gap) return [unknownAt(leg, hop, `${text}, but ${table.gap}`)];
  if (!route || !targets) return [droppedAt(leg, hop, text)];
  const settings = scope.topology.awsHubs?.transitGateways.get(gateway);

  const steps = route.attachments.flatMap(({ kind, resource }): Step[] => {
    if (isTranslated(leg.at.map.estate, gateway, resource)) return [unknownAt(leg, hop, TRANSLATES)];
    if (kind === "vpc")
      return leaveGateway(
        leg,
        { id: gateway, groupReferences: settings?.groupReferences },
        resource,
        earlier.length > 0,
      );
    if (kind === "peering" || kind === "tgw-peering")
      return cross({ leg, gateway: resource, origin: gateway, earlier: [...earlier, gateway] });
    const detail = `it leads to ${UNMODELLED_ATTACHMENTS[kind] ?? kind}, which is not followed`;
    return [unknownAt(leg, { kind: "transit-gateway-attachment", name: resource }, detail)];
  });
  return steps.map((step) => after([legHop(leg, hop, "passes", text)], step));
}

function cross(inside: GatewayLeg): Step[] {
  const { leg, gateway, origin, earlier } = inside;
  const { estate } = leg.at.map;
  const hop: HopDevice = { kind: "transit-gateway", id: gateway, name: gateway };
  if (earlier.filter((each) => each === gateway).length > 1) return [droppedAt(leg, hop, "the routes form a loop")];
  const attachment = findAttachment(estate, gateway, origin);
  if (!attachment) return [unknownAt(leg, hop, `its attachment to ${origin} was not read`)];
  if (!attachment.available) return [droppedAt(leg, hop, `its attachment to ${origin} is not available`)];
  if (attachment.byPolicy) return [unknownAt(leg, hop, "a policy table picks the route table, which is not modelled")];
  if (!attachment.table && attachment.seenByOwner)
    return [droppedAt(leg, hop, `its attachment to ${origin} has no route table`)];
  const [table] = attachment.table ? estate.find("transitTable", attachment.table) : [];
  if (!table)
    return [
      unknownAt(leg, hop, `its routes, which only ${attachment.gatewayOwner ?? "its owner"} can list, were not read`),
    ];
  if (isTranslated(estate, gateway, origin)) return [unknownAt(leg, hop, TRANSLATES)];
  const at = { kind: TABLE, id: table.item.id, name: table.item.name };
  const leadsAway = ({ attachments }: TransitRoute): boolean => attachments.length > 0;
  const steps = followRoutes(leg, table.item, at, leadsAway, (route, addresses) =>
    follow({ ...inside, leg: { ...leg, addresses } }, route, table),
  );
  return steps.map((step) => ({ ...step, tables: [table.item, ...(step.tables ?? [])] }));
}

export function transitGatewayHop(leg: Leg): Step[] | undefined {
  const gateway = leg.route.target;
  // Cloud WAN's routes are of the same kind.
  if (!gateway.startsWith("tgw-")) return undefined;
  const entry = enterGateway(leg);
  return cross({ leg, gateway, origin: leg.at.subnet.network, earlier: [] }).map((step) => after(entry, step));
}

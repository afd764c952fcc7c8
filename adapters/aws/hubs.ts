// VPC peerings and transit gateways. A region with no route to either, and no gateway of its own, costs one call.
import * as EC2 from "@aws-sdk/client-ec2";
import { itemFile, type ScopeReader } from "../scope-reader.ts";
import { listAll, saveAll } from "./clients.ts";
import { isGone } from "./errors.ts";

const PAGE = { MaxResults: 1000 };
const SEARCH = "ec2:SearchTransitGatewayRoutes";
const TRUNCATED = "AWS gave only some of the table's routes, and no way to the rest.";

/** A search must have a filter. Routes in any other state carry nothing. */
export const ROUTES_IN_USE: EC2.Filter[] = [{ Name: "state", Values: ["active", "blackhole"] }];

/** Returns the routes of the account's own transit gateways. */
export async function readHubs(
  reader: ScopeReader,
  ec2: EC2.EC2Client,
  account: string,
  vpcRoutes: readonly EC2.Route[],
): Promise<EC2.TransitGatewayRoute[]> {
  const [gateways] = await Promise.all([
    saveAll(reader, "transit-gateways", "ec2:DescribeTransitGateways", "TransitGateways", (NextToken, options) =>
      ec2.send(new EC2.DescribeTransitGatewaysCommand({ ...PAGE, NextToken }), options),
    ),
    vpcRoutes.some((route) => route.VpcPeeringConnectionId) ? readPeerings(reader, ec2) : undefined,
  ]);
  const ownsGateway = gateways.some(({ OwnerId = account, State }) => OwnerId === account && State !== "deleted");
  if (!ownsGateway && !vpcRoutes.some((route) => route.TransitGatewayId)) return [];
  const [attachments] = await Promise.all([readAttachments(reader, ec2), readVpcAttachments(reader, ec2)]);
  // Only a gateway's owner sees its tables.
  const isOwner = ownsGateway || attachments?.some((each) => each.TransitGatewayOwnerId === account);
  return isOwner ? readTables(reader, ec2, attachments) : [];
}

function readPeerings(reader: ScopeReader, ec2: EC2.EC2Client): Promise<unknown> {
  const key = "VpcPeeringConnections";
  return saveAll(reader, "vpc-peering-connections", `ec2:Describe${key}`, key, (NextToken, options) =>
    ec2.send(new EC2.DescribeVpcPeeringConnectionsCommand({ ...PAGE, NextToken }), options),
  );
}

/** Attachments of every type. One of a peering names the far gateway, so peerings need no call of their own. */
async function readAttachments(
  reader: ScopeReader,
  ec2: EC2.EC2Client,
): Promise<EC2.TransitGatewayAttachment[] | undefined> {
  const key = "TransitGatewayAttachments";
  const attachments = await listAll(reader, { permission: `ec2:Describe${key}` }, key, (NextToken, options) =>
    ec2.send(new EC2.DescribeTransitGatewayAttachmentsCommand({ ...PAGE, NextToken }), options),
  );
  if (attachments) reader.save("transit-gateway-attachments", { [key]: attachments });
  return attachments ?? undefined;
}

function readVpcAttachments(reader: ScopeReader, ec2: EC2.EC2Client): Promise<unknown> {
  const key = "TransitGatewayVpcAttachments";
  return saveAll(reader, "transit-gateway-vpc-attachments", `ec2:Describe${key}`, key, (NextToken, options) =>
    ec2.send(new EC2.DescribeTransitGatewayVpcAttachmentsCommand({ ...PAGE, NextToken }), options),
  );
}

/** A table routes only for the attachments that are associated with it. If those were not read, any table may. */
async function readTables(
  reader: ScopeReader,
  ec2: EC2.EC2Client,
  attachments: readonly EC2.TransitGatewayAttachment[] | undefined,
): Promise<EC2.TransitGatewayRoute[]> {
  const key = "TransitGatewayRouteTables";
  const tables = await saveAll(
    reader,
    "transit-gateway-route-tables",
    `ec2:Describe${key}`,
    key,
    (NextToken, options) => ec2.send(new EC2.DescribeTransitGatewayRouteTablesCommand({ ...PAGE, NextToken }), options),
  );
  const associated = attachments && new Set(attachments.map((each) => each.Association?.TransitGatewayRouteTableId));
  const ids = tables.flatMap((table) => table.TransitGatewayRouteTableId ?? []);
  const inUse = ids.filter((id) => associated?.has(id) ?? true);
  return (await Promise.all(inUse.map((id) => searchRoutes(reader, ec2, id)))).flat();
}

async function searchRoutes(reader: ScopeReader, ec2: EC2.EC2Client, id: string): Promise<EC2.TransitGatewayRoute[]> {
  const call = { permission: SEARCH, item: id, absent: isGone };
  const table = { TransitGatewayRouteTableId: id };
  // The default page is the largest.
  const search = { ...table, Filters: ROUTES_IN_USE };
  let isTruncated = false;
  const Routes = await listAll(reader, call, "Routes", async (NextToken, options) => {
    const page = await ec2.send(new EC2.SearchTransitGatewayRoutesCommand({ ...search, NextToken }), options);
    // Every page but the last may set the flag.
    isTruncated = page.AdditionalRoutesAvailable === true;
    return page;
  });
  if (!Routes) return [];
  if (isTruncated) reader.recordFailure(call, new Error(TRUNCATED));
  reader.save(itemFile("transit-gateway-routes", id, id), { ...table, Routes, AdditionalRoutesAvailable: isTruncated });
  return Routes;
}

// The collector and the probes against a transit gateway and a peering that the real SDK builds in moto.
import { EC2 } from "@aws-sdk/client-ec2";
import { expect, it, onTestFinished, vi } from "vitest";
import { collectRegion } from "../../adapters/aws/region.ts";
import { readScope } from "../../shared/snapshot/read.ts";
import { MOTO_ACCOUNT, startMoto } from "../support/moto.ts";

it("reads a gateway's attachment and routes, and a peering", async () => {
  const moto = await startMoto();
  onTestFinished(() => moto.close());
  for (const [name, value] of Object.entries(moto.env)) vi.stubEnv(name, value);
  const ec2 = new EC2(moto.config);
  const vpc = async (CidrBlock) => (await ec2.createVpc({ CidrBlock })).Vpc.VpcId;
  const [VpcId, PeerVpcId] = [await vpc("10.1.0.0/16"), await vpc("10.2.0.0/16")];
  const SubnetIds = [(await ec2.createSubnet({ VpcId, CidrBlock: "10.1.0.0/24" })).Subnet.SubnetId];
  const { TransitGatewayId } = (await ec2.createTransitGateway({})).TransitGateway;
  const attached = await ec2.createTransitGatewayVpcAttachment({ TransitGatewayId, VpcId, SubnetIds });
  const { TransitGatewayAttachmentId } = attached.TransitGatewayVpcAttachment;
  // The attachment is associated with the gateway's default table.
  const [{ TransitGatewayRouteTableId }] = (await ec2.describeTransitGatewayRouteTables({})).TransitGatewayRouteTables;
  const both = { TransitGatewayRouteTableId, TransitGatewayAttachmentId };
  await ec2.createTransitGatewayRoute({ ...both, DestinationCidrBlock: "10.1.0.0/16" });
  const { VpcPeeringConnectionId } = (await ec2.createVpcPeeringConnection({ VpcId, PeerVpcId })).VpcPeeringConnection;
  await ec2.acceptVpcPeeringConnection({ VpcPeeringConnectionId });
  const { RouteTableId } = (await ec2.createRouteTable({ VpcId })).RouteTable;
  await ec2.createRoute({ RouteTableId, DestinationCidrBlock: "10.2.0.0/16", VpcPeeringConnectionId });

  const { errors, topology } = readScope(await collectRegion(MOTO_ACCOUNT, "us-east-1"));
  expect(errors).toEqual([]);
  expect(topology.awsHubs).toMatchObject({
    peerings: [{ id: VpcPeeringConnectionId, state: "active" }],
    attachments: [{ resource: VpcId, table: TransitGatewayRouteTableId }],
    vpcAttachments: [{ subnets: SubnetIds }],
    // moto's reply leaves out the route's attachment, which must not make it a blackhole.
    transitTables: [{ routes: [{ destination: "10.1.0.0/16", attachments: [{ kind: "an attachment" }] }] }],
  });
  expect((await collectRegion(MOTO_ACCOUNT, "us-east-1", { probe: true })).errors).toEqual([]);
});

// Builds the replies of several AWS accounts, each with one VPC, that are joined by peerings and transit gateways.
import { aGroup, allow, awsSnapshot } from "./aws.ts";
import { aclEntries, aVpc, OPEN_ACL, route } from "./vpc.ts";

const accountOf = (index: number) => String(100000000001 + index);

/**
 * The VPC `name` is 10.`block`.0.0/16. Its subnets are `app` (.1, with the host NAME at .1.10), `link` (.2) and
 * `public` (.3, with nat-NAME). The last two are in zone a.
 */
function vpcReplies(name: string, spec, index: number) {
  const { block = index + 1, routes = [], linkRoutes = [], publicRoutes = ["0.0.0.0/0 igw-1"], zone = "a" } = spec;
  const [VpcId, net] = [`vpc-${name}`, `10.${block}`];
  const subnets = [
    { id: `subnet-${name}-app`, routes, zone, acl: spec.acl },
    { id: `subnet-${name}-link`, routes: linkRoutes, zone: "a", acl: spec.linkAcl },
    { id: `subnet-${name}-public`, routes: publicRoutes, zone: "a" },
  ];
  const egress = spec.egress ?? [allow("all", "0.0.0.0/0")];
  return {
    Vpcs: [{ VpcId, CidrBlock: `${net}.0.0/16` }],
    Subnets: subnets.map(({ id, zone: own }, at) => ({
      SubnetId: id,
      VpcId,
      CidrBlock: `${net}.${at + 1}.0/24`,
      AvailabilityZone: `us-east-1${own}`,
      AvailabilityZoneId: `use1-${own}`,
    })),
    RouteTables: subnets.map(({ id, routes: own }) => ({
      RouteTableId: `rtb-${id}`,
      VpcId,
      Routes: [`${net}.0.0/16 local`, ...own].map(route),
      Associations: [{ SubnetId: id }],
    })),
    NetworkAcls: subnets.map(({ id, acl }) => ({
      NetworkAclId: `acl-${id}`,
      VpcId,
      Entries: [...aclEntries(acl?.inbound ?? OPEN_ACL, false), ...aclEntries(acl?.outbound ?? OPEN_ACL, true)],
      Associations: [{ SubnetId: id }],
    })),
    SecurityGroups: [
      aGroup(name, spec.ingress ?? [allow("tcp/22", "10.0.0.0/8")], {
        VpcId,
        OwnerId: accountOf(index),
        IpPermissionsEgress: egress.flat(),
      }),
    ],
    NetworkInterfaces: [
      {
        NetworkInterfaceId: `eni-${name}`,
        VpcId,
        SubnetId: subnets[0].id,
        PrivateIpAddress: `${net}.1.10`,
        Association: spec.publicIp && { PublicIp: spec.publicIp },
        Groups: [{ GroupId: `sg-${name}` }],
      },
    ],
    NatGateways: [
      {
        NatGatewayId: `nat-${name}`,
        VpcId,
        SubnetId: subnets[2].id,
        ConnectivityType: spec.privateNat ? "private" : "public",
        NatGatewayAddresses: [
          { PrivateIp: `${net}.3.5`, PublicIp: spec.privateNat ? undefined : `192.0.2.${index + 1}` },
        ],
      },
    ],
    LoadBalancers: [],
  };
}

/** `10.2.0.0/16 b` for the VPC b, `0.0.0.0/0 tgw-2` for a peer, `10.0.0.0/8 vpn-1`, or `10.3.0.0/16 blackhole`. */
function transitRoute(text: string) {
  const [DestinationCidrBlock, target] = text.split(" ");
  if (target === "blackhole") return { DestinationCidrBlock, State: "blackhole", Type: "static" };
  const ResourceType = { tgw: "peering", vpn: "vpn" }[target.split("-")[0]] ?? "vpc";
  const ResourceId = ResourceType === "vpc" ? `vpc-${target}` : target;
  return {
    DestinationCidrBlock,
    State: "active",
    Type: "static",
    TransitGatewayAttachments: [{ ResourceId, ResourceType }],
  };
}

/** `tables` gives each attached VPC or peer gateway its routes, or null for no association. */
function gatewayReplies(id: string, gateway, viewer: string, owner: string) {
  const isOwner = viewer === gateway.owner;
  const seen = Object.keys(gateway.tables).filter((name) => isOwner || name === viewer);
  if (seen.length === 0) return [];
  const common = (name: string) => ({
    TransitGatewayAttachmentId: `tgw-attach-${name}`,
    TransitGatewayId: id,
    State: "available",
  });
  const tableOf = (name: string) => ({ TransitGatewayRouteTableId: `tgw-rtb-${id}-${name}` });
  const tables = isOwner ? seen.filter((name) => gateway.tables[name]) : [];
  return [
    { TransitGateways: [{ TransitGatewayId: id, OwnerId: owner, Options: gateway.options ?? {} }] },
    {
      TransitGatewayAttachments: seen.map((name) => ({
        ...common(name),
        ...transitRoute(`- ${name}`).TransitGatewayAttachments[0],
        TransitGatewayOwnerId: owner,
        Association: gateway.tables[name] ? { State: "associated", ...tableOf(name) } : undefined,
        ...(isOwner && gateway.attachments?.[name]),
      })),
    },
    {
      TransitGatewayVpcAttachments: seen
        .filter((name) => !name.startsWith("tgw-"))
        .map((name) => ({ ...common(name), VpcId: `vpc-${name}`, SubnetIds: [`subnet-${name}-link`] })),
    },
    { TransitGatewayRouteTables: tables.map((name) => ({ ...tableOf(name), TransitGatewayId: id })) },
    ...tables.map((name) => ({ Routes: gateway.tables[name].map(transitRoute), ...tableOf(name), ...gateway.search })),
  ];
}

/** One snapshot for each VPC. `peerings` maps an id to the names of two VPCs, and perhaps a state. */
export function anAwsEstate({ vpcs, gateways = {}, peerings = {} }) {
  const names = Object.keys(vpcs);
  const regionOf = (name: string) => vpcs[name].region ?? "us-east-1";
  const side = (name: string) => ({
    VpcId: `vpc-${name}`,
    CidrBlock: `10.${vpcs[name].block ?? names.indexOf(name) + 1}.0.0/16`,
    Region: regionOf(name),
  });
  return names.map((name, index) => {
    const VpcPeeringConnections = Object.entries(peerings)
      .filter(([, ends]) => ends.includes(name))
      .map(([id, [a, b, Code = "active"]]) => ({
        VpcPeeringConnectionId: id,
        Status: { Code },
        RequesterVpcInfo: side(a),
        AccepterVpcInfo: side(b),
      }));
    const own = Object.entries({ ...vpcReplies(name, vpcs[name], index), VpcPeeringConnections });
    const hubs = Object.entries(gateways).flatMap(([id, gateway]) =>
      gatewayReplies(id, gateway, name, accountOf(names.indexOf(gateway.owner))),
    );
    return awsSnapshot(
      [...own.map(([key, items]) => ({ [key]: items })), ...hubs],
      `aws:${accountOf(index)}:${regionOf(name)}`,
    );
  });
}

/** The snapshots as if the replies with this first key had not been collected. */
export function withoutReplies(snapshots, key: string) {
  return snapshots.map((each) => ({
    ...each,
    replies: each.replies.filter(({ body }) => Object.keys(body)[0] !== key),
  }));
}

/** Adds the public NLB `front` to the VPC `name`, which must have block 0. Its targets are addresses. */
export function withNlb(snapshot, name: string, port: number, targets: string[]) {
  if (targets.length === 0) return snapshot;
  const { replies } = aVpc({
    balancers: [{ port, targets }],
    subnets: { public: { cidr: "10.0.3.0/24" } },
    without: ["SecurityGroups", "Vpcs", "Subnets", "RouteTables", "NetworkAcls", "NatGateways"],
  });
  const moved = JSON.stringify(replies.map(({ body }, index) => ({ file: `nlb-${index}.json`, body })))
    .replaceAll("vpc-main", `vpc-${name}`)
    .replaceAll("subnet-public", `subnet-${name}-public`)
    .replaceAll("111111111111", snapshot.scope.split(":")[1]);
  return { ...snapshot, replies: [...snapshot.replies, ...JSON.parse(moved)] };
}

/**
 * A hub with central egress, an NLB for the first spoke, and one transit table for all. Each spoke has a /17 and a
 * default route to the hub, and its host `spokeN` admits PostgreSQL from anywhere.
 */
export function aTransitEstate(count: number) {
  const spokes = Array.from({ length: count }, (_, index) => `spoke${index + 1}`);
  const each = (make) => Object.fromEntries(spokes.map((name, index) => [name, make(index + 1)]));
  const table = [...spokes.map((name, index) => `10.${index + 1}.0.0/16 ${name}`), "0.0.0.0/0 hub"];
  const Association = { State: "associated", TransitGatewayRouteTableId: "tgw-rtb-tgw-1-hub" };
  const [hub, ...rest] = anAwsEstate({
    vpcs: {
      hub: { block: 0, linkRoutes: ["0.0.0.0/0 nat-hub"], publicRoutes: ["0.0.0.0/0 igw-1", "10.0.0.0/8 tgw-1"] },
      ...each((block) => ({ block, routes: ["0.0.0.0/0 tgw-1"], ingress: allow("tcp/5432", "0.0.0.0/0") })),
    },
    gateways: {
      "tgw-1": {
        owner: "hub",
        tables: { hub: table, ...each(() => null) },
        attachments: each(() => ({ Association })),
      },
    },
  });
  const renumbered = JSON.stringify([withNlb(hub, "hub", 5432, ["10.1.1.10"]), ...rest])
    .replace(/"10\.(\d+)\.(\d+)\./g, (_, block, third) => `"10.${block >> 1}.${(block % 2) * 128 + Number(third)}.`)
    .replace(/"192\.0\.2\.(\d+)"/g, (_, last) => `"52.${last >> 8}.${last % 256}.1"`)
    .replaceAll('/16"', '/17"');
  return JSON.parse(renumbered);
}

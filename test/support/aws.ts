// Builders for AWS replies. A test states what it cares about, and these fill in the rest.
export const AWS_SCOPE = "aws:111111111111:us-east-1";

function source(text: string) {
  const [id = "", Description] = text.split(/ # /);
  if (id.startsWith("sg-")) return { UserIdGroupPairs: [{ GroupId: id, Description }] };
  if (id.startsWith("pl-")) return { PrefixListIds: [{ PrefixListId: id, Description }] };
  return id.includes(":")
    ? { Ipv6Ranges: [{ CidrIpv6: id, Description }] }
    : { IpRanges: [{ CidrIp: id, Description }] };
}

/** `allow("tcp/22", "0.0.0.0/0", "sg-web # a description")`. Also `udp/1-1024`, `icmp/3-4` (type and code), `47`, `all`. */
export function allow(service: string, ...sources: string[]) {
  const [protocol = "", ports] = service.split("/");
  const [FromPort, ToPort = FromPort] = ports?.split("-").map(Number) ?? [];
  return sources.map((each) => ({
    IpProtocol: protocol === "all" ? "-1" : protocol,
    FromPort,
    ToPort,
    ...source(each),
  }));
}

export const tagList = (tags: Record<string, string> = {}) =>
  Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

/** Its id is `sg-NAME`, unless the overrides say otherwise. */
export function aGroup(name: string, ingress: object[] = [], overrides = {}) {
  return {
    GroupId: `sg-${name}`,
    GroupName: name,
    VpcId: "vpc-main",
    IpPermissions: ingress.flat(),
    IpPermissionsEgress: allow("all", "0.0.0.0/0"),
    ...overrides,
  };
}

export const groups = (...SecurityGroups: object[]) => ({ SecurityGroups });

export function prefixList(name: string, cidrs?: string[]) {
  const PrefixListId = `pl-${name}`;
  const entries = cidrs ? [{ PrefixListId, Entries: cidrs.map((Cidr) => ({ Cidr })) }] : [];
  return [{ PrefixLists: [{ PrefixListId, PrefixListName: name }] }, ...entries];
}

export function aGateway(name: string, addresses: string[], overrides = {}) {
  return {
    NatGatewayId: `nat-${name}-${addresses[0]}`,
    State: "available",
    VpcId: "vpc-egress",
    SubnetId: `subnet-public-${name}`,
    Tags: tagList({ Name: name }),
    NatGatewayAddresses: addresses.map((PublicIp) => ({ PublicIp, Status: "succeeded" })),
    ...overrides,
  };
}

/** The gateways with their Elastic IPs, each serving a subnet that has one interface unless it is `idle`. */
export function egress(
  gateways: ReturnType<typeof aGateway>[],
  { spare = [] as string[], idle = [] as string[] } = {},
) {
  const live = gateways.filter(({ State }) => State !== "deleted");
  const held = [...live.flatMap((gateway) => gateway.NatGatewayAddresses.map(({ PublicIp }) => PublicIp)), ...spare];
  const served = live.map(({ NatGatewayId, VpcId, Tags }) => ({
    NatGatewayId,
    VpcId,
    SubnetId: `subnet-behind-${NatGatewayId}`,
    name: Tags[0]?.Value ?? "",
  }));
  return [
    { NatGateways: gateways },
    { Addresses: held.map((PublicIp) => ({ PublicIp, AllocationId: `eipalloc-${PublicIp}`, Domain: "vpc" })) },
    {
      RouteTables: served.map(({ NatGatewayId, VpcId, SubnetId }) => ({
        RouteTableId: `rtb-${SubnetId}`,
        VpcId,
        Routes: [{ DestinationCidrBlock: "0.0.0.0/0", NatGatewayId, State: "active" }],
        Associations: [{ SubnetId }],
      })),
    },
    {
      NetworkInterfaces: served
        .filter(({ name }) => !idle.includes(name))
        .map(({ VpcId, SubnetId }) => ({ NetworkInterfaceId: `eni-${SubnetId}`, VpcId, SubnetId, Groups: [] })),
    },
  ];
}

export function awsSnapshot(bodies: object[], scope = AWS_SCOPE, overrides = {}) {
  return {
    scope,
    replies: bodies.flat().map((body, index) => ({ file: `${index}.json`, body })),
    errors: [],
    ...overrides,
  };
}

/** The groups' VPC with one subnet and its routes, and no word on its hosts. */
export function routedVpc(...routes: object[]) {
  const [VpcId, SubnetId, CidrBlock] = ["vpc-main", "subnet-main", "10.0.0.0/16"];
  const Routes = [{ DestinationCidrBlock: CidrBlock, GatewayId: "local" }, ...routes];
  return [
    { Vpcs: [{ VpcId, CidrBlock }] },
    { Subnets: [{ SubnetId, VpcId, CidrBlock }] },
    { RouteTables: [{ RouteTableId: "rtb-main", VpcId, Routes, Associations: [{ SubnetId }] }] },
  ];
}

// Builds the replies for one VPC, 10.0.0.0/16, from the few facts that a test cares about.
import { aGroup, awsSnapshot, tagList } from "./aws.ts";

const ARN = "arn:aws:elasticloadbalancing:us-east-1:111111111111";

const ROUTE_FIELDS = {
  nat: "NatGatewayId",
  eigw: "EgressOnlyInternetGatewayId",
  pcx: "VpcPeeringConnectionId",
  tgw: "TransitGatewayId",
  eni: "NetworkInterfaceId",
};

/** `0.0.0.0/0 igw-1`, with `blackhole` or `propagated` as a third word. */
export function route(text: string) {
  const [destination = "", target = "", state] = text.split(" ");
  const block = destination.includes(":") ? "DestinationIpv6CidrBlock" : "DestinationCidrBlock";
  return {
    [destination.startsWith("pl-") ? "DestinationPrefixListId" : block]: destination,
    [ROUTE_FIELDS[target.split("-")[0] ?? ""] ?? "GatewayId"]: target,
    State: state === "blackhole" ? state : "active",
    Origin: state === "propagated" ? "EnableVgwRoutePropagation" : "CreateRoute",
  };
}

/** `allow tcp/22-23 0.0.0.0/0`, in order. */
export function aclEntries(texts: string[], Egress: boolean) {
  return [...texts, "deny all 0.0.0.0/0", "deny all ::/0"].map((text, index) => {
    const [RuleAction, service = "", block = ""] = text.split(" ");
    const [protocol = "", ports] = service.split("/");
    const [From, To = From] = ports?.split("-").map(Number) ?? [];
    return {
      RuleNumber: index < texts.length ? 100 + index : 32767 + index - texts.length,
      RuleAction,
      Egress,
      Protocol: { all: "-1", tcp: "6", udp: "17", icmp: "1" }[protocol],
      PortRange: ports ? { From, To } : undefined,
      [block.includes(":") ? "Ipv6CidrBlock" : "CidrBlock"]: block,
    };
  });
}

export const OPEN_ACL = ["allow all 0.0.0.0/0", "allow all ::/0"];

const SUBNETS = {
  public: { cidr: "10.0.0.0/24", routes: ["0.0.0.0/0 igw-1", "::/0 igw-1"] },
  private: { cidr: "10.0.1.0/24", routes: ["0.0.0.0/0 nat-1"] },
};

function anInterface(spec) {
  const { name, subnet = "private", address, publicIp, ipv6, groups = [name], ...overrides } = spec;
  return {
    NetworkInterfaceId: `eni-${name}`,
    VpcId: "vpc-main",
    SubnetId: `subnet-${subnet}`,
    Status: "in-use",
    TagSet: tagList({ Name: name }),
    Groups: groups.map((group) => ({ GroupId: `sg-${group}` })),
    PrivateIpAddress: address ?? (subnet === "public" ? "10.0.0.10" : "10.0.1.10"),
    Association: publicIp && { PublicIp: publicIp },
    Ipv6Addresses: ipv6 && [{ Ipv6Address: ipv6 }],
    Attachment: { InstanceId: `i-${name}`, DeviceIndex: 0 },
    ...overrides,
  };
}

export const balancerArn = (name: string, type = "network") => `${ARN}:loadbalancer/${type.slice(0, 3)}/${name}/1`;

/** One listener on `port`, which forwards to `targetPort` of the targets. */
function aBalancer(spec, index: number, cidrOf: (subnet: string) => string) {
  const {
    name = "front",
    type = "network",
    internal,
    groups = [],
    port = 443,
    targetPort = port,
    targets = ["i-app"],
  } = spec;
  const {
    subnets = [internal ? "private" : "public"],
    healthPort,
    preserves,
    tags,
    protocol,
    state = "healthy",
  } = spec;
  const common = {
    LoadBalancerName: name,
    Scheme: internal ? "internal" : "internet-facing",
    SecurityGroups: groups.map((group) => `sg-${group}`),
  };
  const LoadBalancerArn = balancerArn(name, type);
  const interfaces = subnets.map((subnet, zone) =>
    anInterface({
      name: `${name}-${zone}`,
      subnet,
      groups,
      address: cidrOf(subnet).replace("0/24", String(200 + index)),
      publicIp: internal ? undefined : `192.0.2.${200 + 10 * zone + index}`,
      Description: `ELB ${type === "classic" ? name : LoadBalancerArn.split(":loadbalancer/")[1]}`,
      Attachment: {},
    }),
  );
  if (type === "classic") {
    const classic = {
      ...common,
      VPCId: "vpc-main",
      Subnets: subnets.map((subnet) => `subnet-${subnet}`),
      Instances: targets.map((InstanceId) => ({ InstanceId })),
      HealthCheck: { Target: `HTTP:${healthPort ?? targetPort}/health` },
      ListenerDescriptions: [{ Listener: { LoadBalancerPort: port, InstancePort: targetPort } }],
    };
    return {
      interfaces,
      replies: [
        { LoadBalancerDescriptions: [classic] },
        { TagDescriptions: [{ LoadBalancerName: name, Tags: tagList(tags) }] },
      ],
    };
  }
  const [TargetGroupArn, ListenerArn] = [`${ARN}:targetgroup/${name}/1`, `${ARN}:listener/${name}/1`];
  const Protocol = protocol ?? (type === "network" ? "TCP" : "HTTP");
  const forward = [{ Type: "forward", TargetGroupArn }];
  const balancer = {
    ...common,
    LoadBalancerArn,
    Type: type,
    VpcId: "vpc-main",
    IpAddressType: spec.addressType ?? "ipv4",
    AvailabilityZones: subnets.map((subnet) => ({ SubnetId: `subnet-${subnet}` })),
  };
  const group = {
    TargetGroupArn,
    TargetGroupName: `${name}-targets`,
    Protocol,
    Port: targetPort,
    TargetType: { i: "instance", a: "alb" }[targets[0]?.[0]] ?? "ip",
    HealthCheckPort: String(healthPort ?? "traffic-port"),
    LoadBalancerArns: [LoadBalancerArn],
  };
  const rules = spec.ruleFor ? [{ Actions: forward, Conditions: [{ SourceIpConfig: { Values: spec.ruleFor } }] }] : [];
  const replies = [
    { LoadBalancers: [balancer] },
    {
      LoadBalancerArn,
      Listeners: [{ ListenerArn, LoadBalancerArn, Port: port, Protocol, DefaultActions: spec.ruleFor ? [] : forward }],
    },
    { ListenerArn, Rules: rules },
    { TargetGroups: [group] },
    {
      TargetGroupArn,
      Attributes: Object.entries({
        "preserve_client_ip.enabled": preserves,
        "load_balancing.cross_zone.enabled": spec.crossZone,
      })
        .filter(([, value]) => value !== undefined)
        .map(([Key, value]) => ({ Key, Value: String(value) })),
    },
    {
      TargetGroupArn,
      TargetHealthDescriptions: targets.map((Id) => ({ Target: { Id }, TargetHealth: { State: state } })),
    },
    { TagDescriptions: [{ ResourceArn: LoadBalancerArn, Tags: tagList(tags) }] },
  ];
  return { interfaces, replies };
}

/**
 * `groups` maps names to inbound rules, or to `{ ingress, egress }`. A host is in the group of its own name.
 * `without` names the top-level keys of the replies that were not collected, and `more` adds replies.
 */
export function aVpc(spec) {
  const { groups = {}, hosts = [], balancers = [], subnets = {}, without = [], more = [], vpc = {} } = spec;
  const all = Object.keys({ ...SUBNETS, ...subnets }).map(
    (name) => [name, { ...SUBNETS[name], ...subnets[name] }] as const,
  );
  const built = balancers.map((spec, index) => aBalancer(spec, index, (subnet) => new Map(all).get(subnet).cidr));
  const inVpc = { VpcId: "vpc-main" };
  const bodies = [
    {
      SecurityGroups: Object.keys(groups)
        .map((name) => [name, groups[name]])
        .map(([name, rules]) =>
          Array.isArray(rules)
            ? aGroup(name, rules)
            : aGroup(name, rules.ingress, { IpPermissionsEgress: rules.egress.flat() }),
        ),
    },
    { Vpcs: [{ ...inVpc, CidrBlock: "10.0.0.0/16", Tags: tagList({ Name: "main" }), ...vpc }] },
    {
      Subnets: all.map(([name, { cidr, fields }]) => ({
        ...inVpc,
        SubnetId: `subnet-${name}`,
        CidrBlock: cidr,
        Tags: tagList({ Name: name }),
        ...fields,
      })),
    },
    {
      RouteTables: all.map(([name, { routes = [], main }]) => ({
        ...inVpc,
        RouteTableId: `rtb-${name}`,
        Routes: ["10.0.0.0/16 local", ...routes].map(route),
        Associations: [main ? { Main: true } : { SubnetId: `subnet-${name}` }],
      })),
    },
    {
      NetworkAcls: all.map(([name, { inbound = OPEN_ACL, outbound = OPEN_ACL }]) => ({
        ...inVpc,
        NetworkAclId: `acl-${name}`,
        Associations: [{ SubnetId: `subnet-${name}` }],
        Entries: [...aclEntries(inbound, false), ...aclEntries(outbound, true)],
      })),
    },
    { NetworkInterfaces: [...hosts.map(anInterface), ...built.flatMap(({ interfaces }) => interfaces)] },
    {
      NatGateways: [
        {
          ...inVpc,
          NatGatewayId: "nat-1",
          SubnetId: "subnet-public",
          State: "available",
          Tags: tagList({ Name: "egress" }),
          NatGatewayAddresses: [{ PublicIp: "192.0.2.1" }],
        },
      ],
    },
    { LoadBalancers: [] },
    ...built.flatMap(({ replies }) => replies),
  ];
  return awsSnapshot([...bodies.filter((body) => !without.some((key) => key in body)), ...more]);
}

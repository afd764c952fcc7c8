// Builds all the replies of one AWS account with one VPC: three zones, each with a public and a private subnet.
import { aGroup, allow, awsSnapshot, tagList } from "../../support/aws.ts";

export const ZONES = [0, 1, 2];

const OPEN_ACL = [false, true].flatMap((Egress) => [
  { RuleNumber: 100, RuleAction: "allow", Egress, Protocol: "-1", CidrBlock: "0.0.0.0/0" },
  { RuleNumber: 32767, RuleAction: "deny", Egress, Protocol: "-1", CidrBlock: "0.0.0.0/0" },
]);

type Tier = "public" | "private";

export class Account {
  readonly number: number;
  readonly id: string;
  /** The number of the account that owns the VPC. */
  readonly network: number;
  readonly vpc: string;
  readonly groups = [];
  readonly interfaces = [];
  readonly gateways = [];
  readonly clusters = [];
  readonly lists = [];
  readonly #balancers = [];
  readonly #classic = [];
  readonly #listeners = [];
  readonly #targetGroups = [];
  readonly #tags = [];
  readonly #details = [];

  constructor(number: number, network = number) {
    this.number = number;
    this.id = String(100_000_000_000 + number);
    this.network = network;
    this.vpc = `vpc-${network}`;
  }

  get scope() {
    return `aws:${this.id}:us-east-1`;
  }

  subnet(tier: Tier, zone: number) {
    return `subnet-${this.network}-${tier}-${zone}`;
  }

  block(tier: Tier, zone: number) {
    return `10.${this.network}.${(tier === "public" ? 0 : 16) + zone}.0/24`;
  }

  groupId(name: string) {
    return `sg-${this.number}-${name}`;
  }

  group(name: string, ingress: object[] = [], tags = {}) {
    const GroupId = this.groupId(name);
    this.groups.push(aGroup(name, ingress, { GroupId, VpcId: this.vpc, OwnerId: this.id, Tags: tagList(tags) }));
    return GroupId;
  }

  defaultGroup() {
    return this.group("default", [allow("all", this.groupId("default"))]);
  }

  #interface(name: string, groups: string[], tier: Tier, zone: number, more: object) {
    const host = 10 + (this.number - this.network) * 20 + this.interfaces.length;
    const PrivateIpAddress = this.block(tier, zone).replace("0/24", String(host));
    const item = {
      NetworkInterfaceId: `eni-${this.number}-${name}`,
      OwnerId: this.id,
      VpcId: this.vpc,
      SubnetId: this.subnet(tier, zone),
      Status: "in-use",
      Groups: groups.map((GroupId) => ({ GroupId })),
      PrivateIpAddress,
      Association: tier === "public" ? { PublicIp: `54.${this.network}.${zone}.${host}` } : undefined,
      ...more,
    };
    this.interfaces.push(item);
    return item;
  }

  hosts(name: string, groups: string[], count: number, { tier = "private" as Tier, tags = {} } = {}) {
    return Array.from({ length: count }, (_, index) =>
      this.#interface(`${name}-${index}`, groups, tier, index % ZONES.length, {
        Attachment: { InstanceId: `i-${this.number}-${name}-${index}`, DeviceIndex: 0 },
        TagSet: tagList(tags),
      }),
    );
  }

  natGateway(zone: number, PublicIp: string, generation = 0) {
    const NatGatewayId = `nat-${this.number}-${zone}-${generation}`;
    const Description = `Interface for NAT Gateway ${NatGatewayId}`;
    this.#interface(NatGatewayId, [], "public", zone, {
      InterfaceType: "nat_gateway",
      Description,
      Association: { PublicIp },
    });
    this.gateways.push({
      NatGatewayId,
      State: "available",
      VpcId: this.vpc,
      SubnetId: this.subnet("public", zone),
      Tags: tagList({ Name: `egress-${this.number}-${zone}` }),
      NatGatewayAddresses: [{ PublicIp, AllocationId: `eipalloc-${PublicIp}`, Status: "succeeded" }],
    });
  }

  #balancerInterfaces(key: string, groups: string[]) {
    for (const zone of ZONES) this.#interface(`${key}-${zone}`, groups, "public", zone, { Description: `ELB ${key}` });
  }

  /** A public balancer. `ports` gives the targets' port for each listener's. */
  balancer(
    kind: "app" | "net",
    name: string,
    groups: string[],
    ports: Record<number, number>,
    targets,
    { byIp = false, tags = {} } = {},
  ) {
    const key = `${kind}/${name}/0123`;
    const arn = (path: string) => `arn:aws:elasticloadbalancing:us-east-1:${this.id}:${path}`;
    const LoadBalancerArn = arn(`loadbalancer/${key}`);
    const Protocol = kind === "app" ? "HTTP" : "TCP";
    this.#balancerInterfaces(key, groups);
    this.#tags.push({ ResourceArn: LoadBalancerArn, Tags: tagList(tags) });
    this.#balancers.push({
      LoadBalancerArn,
      LoadBalancerName: name,
      Type: kind === "app" ? "application" : "network",
      Scheme: "internet-facing",
      VpcId: this.vpc,
      SecurityGroups: groups,
      AvailabilityZones: ZONES.map((zone) => ({ SubnetId: this.subnet("public", zone) })),
    });
    for (const [listening, Port] of Object.entries(ports)) {
      const [ListenerArn, TargetGroupArn] = [
        arn(`listener/${key}/${listening}`),
        arn(`targetgroup/${name}/${listening}`),
      ];
      const Actions = [{ Type: "forward", TargetGroupArn }];
      const TargetType = byIp ? "ip" : "instance";
      this.#listeners.push({
        ListenerArn,
        LoadBalancerArn,
        Port: Number(listening),
        Protocol,
        DefaultActions: Actions,
      });
      this.#targetGroups.push({
        TargetGroupArn,
        TargetGroupName: name,
        Protocol,
        Port,
        TargetType,
        LoadBalancerArns: [LoadBalancerArn],
      });
      const TargetHealthDescriptions = targets.map((each) => ({
        Target: { Id: byIp ? each.PrivateIpAddress : each.Attachment.InstanceId, Port },
        TargetHealth: { State: "healthy" },
      }));
      this.#details.push(
        { TargetGroupArn, Attributes: [] },
        { TargetGroupArn, TargetHealthDescriptions },
        ...(kind === "app" ? [{ ListenerArn, Rules: [{ Actions, Conditions: [] }] }] : []),
      );
    }
  }

  classicBalancer(name: string, group: string, InstancePort: number, targets, tags: Record<string, string>) {
    this.#balancerInterfaces(name, [group]);
    this.#tags.push({ LoadBalancerName: name, Tags: tagList(tags) });
    this.#classic.push({
      LoadBalancerName: name,
      Scheme: "internet-facing",
      VPCId: this.vpc,
      SecurityGroups: [group],
      Subnets: ZONES.map((zone) => this.subnet("public", zone)),
      Instances: targets.map(({ Attachment }) => ({ InstanceId: Attachment.InstanceId })),
      HealthCheck: { Target: `TCP:${InstancePort}` },
      ListenerDescriptions: [{ Listener: { LoadBalancerPort: 443, InstancePort } }],
    });
  }

  /** Without NAT gateways of its own, it leaves by the transit gateway. */
  #networkReplies() {
    const { vpc: VpcId, network } = this;
    const subnets = (["public", "private"] as const).flatMap((tier) =>
      ZONES.map((zone) => ({ tier, zone, SubnetId: this.subnet(tier, zone) })),
    );
    const transit = { TransitGatewayId: "tgw-0" };
    const wayOut = (tier: Tier, zone: number) => {
      if (tier === "public") return { GatewayId: `igw-${network}` };
      return this.gateways[zone] ? { NatGatewayId: this.gateways[zone].NatGatewayId } : transit;
    };
    const RouteTables = subnets.map(({ tier, zone, SubnetId }) => ({
      RouteTableId: `rtb-${SubnetId}`,
      VpcId,
      Associations: [{ SubnetId }],
      Routes: [
        { DestinationCidrBlock: `10.${network}.0.0/16`, GatewayId: "local" },
        { DestinationCidrBlock: "10.0.0.0/8", ...transit },
        { DestinationCidrBlock: "0.0.0.0/0", ...wayOut(tier, zone) },
      ],
    }));
    const OwnerId = new Account(network).id;
    return [
      { Vpcs: [{ VpcId, OwnerId, CidrBlock: `10.${network}.0.0/16` }] },
      {
        Subnets: subnets.map(({ tier, zone, SubnetId }) => ({
          SubnetId,
          VpcId,
          OwnerId,
          AvailabilityZone: `us-east-1${"abc"[zone]}`,
          CidrBlock: this.block(tier, zone),
        })),
      },
      { RouteTables },
      {
        NetworkAcls: [
          {
            NetworkAclId: `acl-${network}`,
            VpcId,
            OwnerId,
            IsDefault: true,
            Associations: subnets.map(({ SubnetId }) => ({ SubnetId })),
            Entries: OPEN_ACL,
          },
        ],
      },
      {
        InternetGateways: [
          { InternetGatewayId: `igw-${network}`, OwnerId, Attachments: [{ VpcId, State: "available" }] },
        ],
      },
    ];
  }

  /** The owner of a shared VPC also sees its participants' groups and interfaces. */
  snapshot(participants: Account[] = []) {
    const seen = [this, ...participants];
    return awsSnapshot(
      [
        ...this.#networkReplies(),
        { SecurityGroups: seen.flatMap(({ groups }) => groups) },
        { NetworkInterfaces: seen.flatMap(({ interfaces }) => interfaces) },
        { NatGateways: this.gateways },
        { Addresses: this.gateways.map(({ NatGatewayAddresses: [address] }) => ({ ...address, Domain: "vpc" })) },
        { LoadBalancers: this.#balancers },
        { LoadBalancerDescriptions: this.#classic },
        { Listeners: this.#listeners },
        { TargetGroups: this.#targetGroups },
        { TagDescriptions: this.#tags },
        { clusters: this.clusters },
        ...this.#details,
        ...this.lists,
      ],
      this.scope,
    );
  }
}

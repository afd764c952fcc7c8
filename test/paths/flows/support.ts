// Hosts, subnets and ACLs for flows. Everything is in vpc-main, 10.0.0.0/16, unless it says otherwise.
import { awsSnapshot, tagList } from "../../support/aws.ts";
import { aResource, armId } from "../../support/azure.ts";
import { findingsOf, scanOf, trafficIn } from "../../support/scan.ts";

const subnetOf = (address: string) => `subnet-${address.split(".").slice(0, 3).join(".")}`;

/** Its subnet is its address's /24. */
export function aHost(
  address: string,
  groupNames: string[],
  { tags = {}, ...overrides }: { tags?: Record<string, string>; [field: string]: unknown } = {},
) {
  return {
    NetworkInterfaceId: `eni-${address}`,
    VpcId: "vpc-main",
    SubnetId: subnetOf(address),
    Status: "in-use",
    PrivateIpAddress: address,
    Groups: groupNames.map((name) => ({ GroupId: `sg-${name}` })),
    TagSet: tagList(tags),
    ...overrides,
  };
}

export function hosts(...all: ReturnType<typeof aHost>[]) {
  const subnets = new Map(all.map((host) => [host.SubnetId, host]));
  return [
    { NetworkInterfaces: all },
    {
      Subnets: [...subnets].map(([SubnetId, { VpcId }]) => ({
        SubnetId,
        VpcId,
        CidrBlock: `${SubnetId.slice(7)}.0/24`,
      })),
    },
    { Vpcs: [{ VpcId: "vpc-main", CidrBlock: "10.0.0.0/16" }] },
  ];
}

/** `anAcl("10.0.2", "in allow tcp/5432 10.0.0.0/16", "out allow all 0.0.0.0/0")`, first match first. */
export function anAcl(subnet: string, ...entries: string[]) {
  const Entries = entries.map((entry, index) => {
    const [direction, RuleAction, service = "", CidrBlock] = entry.split(" ");
    const [From, To = From] = service.split("/")[1]?.split("-").map(Number) ?? [];
    const what = service === "all" ? { Protocol: "-1" } : { Protocol: "6", PortRange: { From, To } };
    return { RuleNumber: index + 1, Egress: direction === "out", RuleAction, CidrBlock, ...what };
  });
  return {
    NetworkAclId: `acl-${subnet}`,
    VpcId: "vpc-main",
    Entries,
    Associations: [{ SubnetId: `subnet-${subnet}` }],
  };
}

export function aNic(address: string, asg: string, nsg?: string) {
  const properties = {
    privateIPAddress: address,
    subnet: { id: armId("virtualNetworks", "main/subnets/nodes") },
    applicationSecurityGroups: [{ id: armId("applicationSecurityGroups", asg) }],
  };
  return aResource("networkInterfaces", address, {
    virtualMachine: { id: `/vms/${address}` },
    ipConfigurations: [{ properties }],
    ...(nsg && { networkSecurityGroup: { id: armId("networkSecurityGroups", nsg) } }),
  });
}

export function aVnet(nsg?: string, ofSubnet = {}) {
  const guard = nsg && { networkSecurityGroup: { id: armId("networkSecurityGroups", nsg) } };
  const subnet = {
    id: armId("virtualNetworks", "main/subnets/nodes"),
    properties: { addressPrefix: "10.0.1.0/24", ...guard, ...ofSubnet },
  };
  return aResource("virtualNetworks", "main", {
    addressSpace: { addressPrefixes: ["10.0.0.0/16"] },
    subnets: [subnet],
  });
}

/** `flows("forbid group:app group:db 5432")` is a baseline with that TCP flow. */
export function flows(...all: string[]) {
  const written = all.map((text) => {
    const [kind = "", from = "", to = "", ports = "5432"] = text.split(" ");
    return { [kind]: true, from: from.split(","), to: to.split(","), protocol: "tcp", ports };
  });
  return `flows: ${JSON.stringify(written)}\n`;
}

/** Such as `flow-blocked db: TCP 5432 from group:app`. */
export function brief(report) {
  return findingsOf(report, "flow-").map(
    (each) => `${each.check} ${each.resource.name}: ${trafficIn([each]).join("; ")}`,
  );
}

export const scanAws = (bodies: object[], baseline?: string) => scanOf(awsSnapshot(bodies), baseline);

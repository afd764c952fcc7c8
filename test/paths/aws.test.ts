import { describe, expect, it } from "vitest";
import type { Finding } from "../../shared/model/report.ts";
import { allow, prefixList } from "../support/aws.ts";
import { findingsOf, scanOf, trafficIn } from "../support/scan.ts";
import { aVpc, OPEN_ACL } from "../support/vpc.ts";

const SSH = allow("tcp/22", "0.0.0.0/0");
const PUBLIC_HOST = { name: "app", subnet: "public", publicIp: "192.0.2.10" };
const PRIVATE_HOST = { name: "app" };

async function exposureIn(spec, baseline?: string) {
  const report = await scanOf(aVpc({ groups: { app: SSH }, hosts: [PUBLIC_HOST], ...spec }), baseline);
  return findingsOf(report, "internet-exposure").find(({ resource }) => resource.name === "app") as Finding;
}

const inPublic = (facts) => ({ subnets: { public: facts } });
const routed = (...routes: string[]) => inPublic({ routes });
const blocking = (mode: string) => ({ BlockPublicAccessStates: { InternetGatewayBlockMode: mode } });
const REGION_BLOCKS = { VpcBlockPublicAccessOptions: { InternetGatewayBlockMode: "block-ingress" } };
const exclusions = (mode: string, State = "create-complete") => ({
  VpcBlockPublicAccessExclusions: [
    { InternetGatewayExclusionMode: mode, State, ResourceArn: "arn:aws:ec2:us-east-1:1:vpc/vpc-main" },
  ],
});
const overIpv6 = (host = {}) => ({
  groups: { app: allow("tcp/22", "::/0") },
  hosts: [{ name: "app", subnet: "public", ipv6: "2600:1f18::10", ...host }],
});
const secondary = { PrivateIpAddresses: [{ PrivateIpAddress: "10.0.0.11", Association: { PublicIp: "192.0.2.11" } }] };
const EDGE_TABLE = {
  RouteTables: [{ RouteTableId: "rtb-edge", VpcId: "vpc-main", Routes: [], Associations: [{ GatewayId: "igw-1" }] }],
};

it.each([
  { name: "a public address behind a gateway", spec: {}, reach: "reachable", last: "interface" },
  {
    name: "a public secondary address",
    spec: { hosts: [{ name: "app", subnet: "public", ...secondary }] },
    reach: "reachable",
    last: "interface",
  },
  { name: "the main route table", spec: inPublic({ main: true }), reach: "reachable", last: "interface" },
  {
    name: "two halves that beat a default route",
    spec: routed("0.0.0.0/0 nat-1", "0.0.0.0/1 igw-1", "128.0.0.0/1 igw-1"),
    reach: "reachable",
    last: "interface",
  },
  {
    name: "a static route that ties with a propagated one",
    spec: routed("0.0.0.0/0 vgw-1 propagated", "0.0.0.0/0 igw-1"),
    reach: "reachable",
    last: "interface",
  },
  {
    name: "one open return port",
    spec: inPublic({ outbound: ["allow tcp/443 0.0.0.0/0"] }),
    reach: "reachable",
    last: "interface",
  },
  { name: "a global IPv6 address", spec: overIpv6(), reach: "reachable", last: "interface" },
  {
    name: "an exclusion from blocking",
    spec: { more: [REGION_BLOCKS, exclusions("allow-bidirectional")] },
    reach: "reachable",
    last: "interface",
  },
  {
    name: "a subnet that says it is not blocked",
    spec: { ...inPublic({ fields: blocking("off") }), vpc: blocking("block-ingress") },
    reach: "reachable",
    last: "interface",
  },
  {
    name: "no public address",
    spec: { hosts: [{ name: "app", subnet: "public" }] },
    reach: "latent",
    last: "public-address",
  },
  {
    name: "a public address behind a NAT gateway",
    spec: routed("0.0.0.0/0 nat-1"),
    reach: "latent",
    last: "route-table",
  },
  { name: "a blackhole", spec: routed("0.0.0.0/0 igw-1 blackhole"), reach: "latent", last: "route-table" },
  { name: "no default route", spec: routed(), reach: "latent", last: "route-table" },
  {
    name: "an ACL that denies the request",
    spec: inPublic({ inbound: ["deny tcp/22 0.0.0.0/0", ...OPEN_ACL] }),
    reach: "latent",
    last: "network-acl",
  },
  {
    name: "an ACL that denies the reply",
    spec: inPublic({ outbound: ["allow udp 0.0.0.0/0"] }),
    reach: "latent",
    last: "network-acl",
  },
  {
    name: "an egress-only gateway",
    spec: { ...overIpv6(), ...routed("::/0 eigw-1") },
    reach: "latent",
    last: "route-table",
  },
  {
    name: "an interface that denies gateway traffic",
    spec: overIpv6({ DenyAllIgwTraffic: true }),
    reach: "latent",
    last: "public-address",
  },
  { name: "an IPv6 rule on an IPv4 host", spec: { groups: overIpv6().groups }, reach: "latent", last: "interface" },
  {
    name: "a blocked subnet",
    spec: inPublic({ fields: blocking("block-bidirectional") }),
    reach: "latent",
    last: "subnet",
  },
  {
    name: "an exclusion for egress only",
    spec: { more: [REGION_BLOCKS, exclusions("allow-egress")] },
    reach: "latent",
    last: "subnet",
  },
  {
    name: "a deleted exclusion",
    spec: { more: [REGION_BLOCKS, exclusions("allow-bidirectional", "delete-complete")] },
    reach: "latent",
    last: "subnet",
  },
  {
    name: "unread balancers, when no interface is one's",
    spec: { hosts: [PRIVATE_HOST], without: ["LoadBalancers"] },
    reach: "latent",
    last: "public-address",
  },
  {
    name: "unread routes, for a host with no public address",
    spec: { hosts: [PRIVATE_HOST], without: ["RouteTables"] },
    reach: "latent",
    last: "public-address",
  },
  { name: "no interface", spec: { hosts: [] }, reach: "unattached", last: undefined },
  {
    name: "a detached interface",
    spec: { hosts: [{ ...PUBLIC_HOST, Status: "available" }] },
    reach: "unattached",
    last: undefined,
  },
])("is $reach with $name", async ({ spec, reach, last }) => {
  const finding = await exposureIn(spec);

  expect(finding).toMatchObject({
    reach,
    severity: { reachable: "critical", latent: "medium", unattached: "low" }[reach],
  });
  expect(finding.witness?.path?.at(-1)).toEqual(
    last && expect.objectContaining({ kind: last, outcome: reach === "latent" ? "blocks" : "passes" }),
  );
});

const behindBalancer = (without: string[], more = {}) => ({
  hosts: [PRIVATE_HOST],
  balancers: [{ port: 22, ...more }],
  without,
});

it.each([
  { spec: { without: ["NetworkInterfaces"] }, why: "network interfaces were not read" },
  { spec: { without: ["RouteTables"] }, why: "route table of public: it was not read" },
  { spec: { without: ["NetworkAcls"] }, why: "of public: it was not read" },
  { spec: { more: [REGION_BLOCKS] }, why: "its exclusions were not read" },
  { spec: routed("pl-unread igw-1"), why: "the ranges of pl-unread were not read" },
  { spec: { ...routed("0.0.0.0/0 vpce-1"), more: [EDGE_TABLE] }, why: "appliance vpce-1, which is not followed" },
  {
    spec: { hosts: [PRIVATE_HOST, { name: "ga", groups: [], InterfaceType: "global_accelerator_managed" }] },
    why: "Global Accelerator",
  },
  { spec: behindBalancer([], { targets: ["i-unread"] }), why: "i-unread, a target of front" },
  { spec: { ...behindBalancer([], { targets: ["10.0.1.99"] }), hosts: [] }, why: "10.0.1.99, a target of front" },
  { spec: behindBalancer(["LoadBalancers"]), why: "net/front/1: it was not read" },
  { spec: behindBalancer(["Listeners"]), why: "its listeners were not read" },
  { spec: behindBalancer(["TargetGroups"]), why: "target groups were not read" },
  { spec: behindBalancer(["TargetHealthDescriptions"]), why: "the targets of front-targets were not read" },
  { spec: behindBalancer(["Rules"], { type: "application", ruleFor: ["0.0.0.0/0"] }), why: "some of its rules" },
  {
    spec: { ...behindBalancer(["Attributes"]), groups: { app: allow("tcp/22", "10.0.0.0/16") } },
    why: "keeps the client's address was not read",
  },
])("is unknown, and says why: $why", async ({ spec, why }) => {
  const finding = await exposureIn(spec);

  expect(finding).toMatchObject({ reach: "unknown", severity: "high" });
  expect(finding.notes.join()).toContain(why);
  expect(finding.remedy.sources).toBeUndefined();
});

it.each([
  { name: "on another port", balancer: { port: 443, targets: ["i-unread"] } },
  { name: "outside the network", balancer: { targets: ["192.168.0.9"] } },
  { name: "of an internal balancer", balancer: { internal: true, targets: ["i-unread"] } },
])("stays latent beside an unread target $name", async ({ balancer }) => {
  expect((await exposureIn(behindBalancer([], balancer))).reach).toBe("latent");
});

it.each(["cloudfront_managed", "api_gateway_managed"])("has only HTTP unknown behind %s", async (type) => {
  const finding = await exposureIn({
    groups: { app: [SSH, allow("tcp/9200", "0.0.0.0/0")] },
    hosts: [PRIVATE_HOST, { name: "link", address: "10.0.1.5", groups: [], InterfaceType: type }],
  });

  expect(trafficIn([finding])).toEqual(["TCP 9200 from 0.0.0.0/0 [unknown]", "TCP 22 from 0.0.0.0/0 [latent]"]);
  expect(finding.notes.join()).toMatch(/CloudFront VPC origin|API Gateway VPC link/);
});

it("does not take one group's saved targets for another's", async () => {
  const snapshot = aVpc({
    groups: { app: SSH },
    hosts: [PRIVATE_HOST],
    balancers: [
      { name: "one", targets: [] },
      { name: "two", port: 22 },
    ],
  });
  const replies = snapshot.replies.filter(({ body }) => !/two.*TargetHealthDescriptions/.test(JSON.stringify(body)));

  expect(findingsOf(await scanOf({ ...snapshot, replies }), "internet")).toMatchObject([{ reach: "unknown" }]);
});

describe("the parts of a finding", () => {
  it.each([
    {
      name: "tell a filtered port from an open one",
      spec: {
        groups: { app: [SSH, allow("tcp/443", "0.0.0.0/0")] },
        ...inPublic({ inbound: ["deny tcp/22 0.0.0.0/0", ...OPEN_ACL] }),
      },
      parts: ["TCP 22 from 0.0.0.0/0 [latent]", "TCP 443 from 0.0.0.0/0 [reachable]"],
      severity: "medium",
    },
    {
      name: "tell the families apart",
      spec: { groups: { app: allow("tcp/22", "0.0.0.0/0", "::/0") } },
      parts: ["TCP 22 from 0.0.0.0/0 [reachable]", "TCP 22 from ::/0 [latent]"],
      severity: "critical",
    },
    {
      name: "are no alarm where an ACL admits only an office",
      spec: inPublic({ inbound: ["allow tcp/22 203.0.113.0/24"] }),
      parts: ["TCP 22 from 0.0.0.0/0 except 203.0.113.0/24 [latent]", "TCP 22 from 203.0.113.0/24 [reachable]"],
      severity: "medium",
    },
    {
      name: "follow a route to a prefix list",
      spec: { ...routed("pl-office igw-1"), more: prefixList("office", ["203.0.113.0/24"]) },
      parts: ["TCP 22 from 0.0.0.0/0 except 203.0.113.0/24 [latent]", "TCP 22 from 203.0.113.0/24 [reachable]"],
      severity: "medium",
    },
    {
      name: "stay whole beside a gateway endpoint",
      spec: { ...routed("0.0.0.0/0 igw-1", "pl-s3 vpce-1"), more: prefixList("s3", ["52.216.0.0/15"]) },
      parts: ["TCP 22 from 0.0.0.0/0"],
      severity: "critical",
    },
  ])("$name", async ({ spec, parts, severity }) => {
    const finding = await exposureIn(spec);

    expect(trafficIn([finding])).toEqual(parts);
    expect(finding.severity).toBe(severity);
  });

  it("come with a packet that really gets its answer", async () => {
    const { witness } = await exposureIn(inPublic({ outbound: ["allow tcp/443 0.0.0.0/0"] }));

    expect(witness?.packet).toEqual({
      protocol: "tcp",
      source: "198.51.100.7",
      sourcePort: 443,
      destination: "10.0.0.10",
      port: 22,
    });
    expect(witness?.path?.map(({ kind }) => kind)).toEqual([
      "internet",
      "public-address",
      "route-table",
      "network-acl",
      "security-group",
      "interface",
    ]);
  });
});

describe("a latent finding", () => {
  const privately = (...routes: string[]) => ({ hosts: [PRIVATE_HOST], subnets: { private: { routes } } });
  const ROUTED_IN = "networks: [{ match: { name: main }, routedIn: [10.64.0.0/10] }]";

  it.each([
    { name: "the network's range", spec: privately("0.0.0.0/0 nat-1"), sources: ["10.0.0.0/16"] },
    {
      name: "all that is routed in",
      spec: privately(
        "10.8.0.0/16 pcx-1",
        "172.16.0.0/12 tgw-1",
        "192.168.0.0/24 vgw-1 propagated",
        "10.9.0.0/16 pcx-2 blackhole",
      ),
      sources: ["10.0.0.0/16", "10.8.0.0/16", "172.16.0.0/12", "192.168.0.0/24"],
    },
    {
      name: "an office that gets in today",
      spec: inPublic({ inbound: ["allow all 203.0.113.0/24"] }),
      sources: ["10.0.0.0/16", "203.0.113.0/24"],
    },
    {
      name: "what the baseline lists",
      spec: privately("0.0.0.0/0 tgw-1"),
      baseline: ROUTED_IN,
      sources: ["10.0.0.0/16", "10.64.0.0/10"],
    },
  ])("narrows to $name", async ({ spec, baseline, sources }) => {
    expect((await exposureIn(spec, baseline)).remedy.sources).toEqual(sources);
  });

  it.each([
    { spec: privately("0.0.0.0/0 tgw-1"), why: "transit gateway tgw-1" },
    { spec: privately("pl-unread pcx-1"), why: "pl-unread were not read" },
    { spec: { ...privately(), without: ["RouteTables"] }, why: "routes of private were not read" },
    { spec: { ...privately(), without: ["Vpcs"] }, why: "its network was not read" },
  ])("says where the ranges cannot be listed: $why", async ({ spec, why }) => {
    const { remedy } = await exposureIn(spec);

    expect(remedy.sources).toBeUndefined();
    expect(remedy.text).toMatch(new RegExp(`cannot be listed.*${why}`));
  });

  it.each([
    { networks: "[]", reach: "latent", assumes: true },
    { networks: "[{ match: { name: other }, ingress: open }]", reach: "latent", assumes: true },
    { networks: "[{ match: { name: main }, ingress: open }]", reach: "reachable", assumes: false },
    { networks: "{ match: { id: vpc-main }, ingress: Filtered }", reach: "unknown", assumes: false },
  ])("behind a transit gateway is $reach with networks: $networks", async ({ networks, reach, assumes }) => {
    const finding = await exposureIn(privately("0.0.0.0/0 tgw-1"), `networks: ${networks}`);

    expect(finding.reach).toBe(reach);
    expect(finding.notes.join().includes("assumes that no Internet traffic")).toBe(assumes);
  });

  it("refuses a range that is none, at its line", async () => {
    await expect(exposureIn({}, "networks:\n  - { match: { name: main }, routedIn: [10.0.0/8] }")).rejects.toThrow(
      /driftwall.yaml:3.*10\.0\.0\/8/,
    );
  });
});

it.each([
  { rules: SSH, summary: "SSH (TCP 22) is reachable from the Internet at 192.0.2.10" },
  {
    rules: [SSH, allow("tcp/3389", "0.0.0.0/0")],
    summary: "SSH and RDP (TCP 22, 3389) are reachable from the Internet at 192.0.2.10",
  },
  {
    rules: allow("tcp/22-25", "0.0.0.0/0"),
    summary: "SSH, Telnet and other services (TCP 22-25) are reachable from the Internet at 192.0.2.10",
  },
  { rules: allow("udp/53", "0.0.0.0/0"), summary: "UDP 53 is reachable from the Internet at 192.0.2.10" },
])("says: $summary", async ({ rules, summary }) => {
  expect((await exposureIn({ groups: { app: rules } })).summary).toBe(summary);
});

it("does not blame a narrow declared rule for an open live one", async () => {
  const baseline =
    "firewalls: [{ match: { name: app }, ingress: [{ from: 203.0.113.0/24, protocol: tcp, ports: [22] }] }]";

  expect((await exposureIn({}, baseline)).rules).toMatchObject([
    { origin: "live", text: "allow TCP 22 from 0.0.0.0/0" },
  ]);
});

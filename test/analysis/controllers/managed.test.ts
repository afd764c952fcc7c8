import { describe, expect, it } from "vitest";
import { initialBaseline } from "../../../shared/report/baseline-init.ts";
import { readScopes, scanContext } from "../../../shared/scan.ts";
import { aGroup, allow, awsSnapshot, groups, tagList } from "../../support/aws.ts";
import { anNsg, aResource, aRule, armId, armList, azureSnapshot, nsgs } from "../../support/azure.ts";
import { baselineOf, findingsOf, NOW, scanOf, trafficIn } from "../../support/scan.ts";

const SHARED = "elbv2.k8s.aws/targetGroupBinding=shared";
const NODES = "firewalls: [{ match: { name: nodes }, ingress: [] }]\n";
const NO_BALANCERS = { LoadBalancers: [] };
const arn = (rest: string) => `arn:aws:elasticloadbalancing:us-east-1:111111111111:${rest}`;

/** A Network Load Balancer for the Service `shop/NAME`, with one target on the port. */
function nlb(name: string, Port: number, SecurityGroups: string[] = []) {
  const [LoadBalancerArn, TargetGroupArn] = [arn(`loadbalancer/net/${name}/1`), arn(`targetgroup/${name}/1`)];
  const balancer = { LoadBalancerName: name, Type: "network", Scheme: "internet-facing", VpcId: "vpc-main" };
  const DefaultActions = [{ Type: "forward", TargetGroupArn }];
  return [
    { LoadBalancers: [{ ...balancer, LoadBalancerArn, SecurityGroups }] },
    { TagDescriptions: [{ ResourceArn: LoadBalancerArn, Tags: tagList({ "service.k8s.aws/stack": `shop/${name}` }) }] },
    {
      Listeners: [
        { ListenerArn: arn(`listener/net/${name}/1/1`), LoadBalancerArn, Port: 443, Protocol: "TCP", DefaultActions },
      ],
    },
    {
      TargetGroups: [{ TargetGroupArn, Protocol: "TCP", Port, TargetType: "ip", LoadBalancerArns: [LoadBalancerArn] }],
    },
    { TargetGroupArn, TargetHealthDescriptions: [{ Target: { Id: "10.0.0.5", Port } }] },
  ];
}

const nodes = (...rules: object[]) => groups(aGroup("nodes", rules));
const drift = (report) => trafficIn(findingsOf(report, "drift"));
const accepted = (report) => report.accepted.map((each) => [each.check, each.reason, ...trafficIn([each])].join(": "));

describe("a controller's rule is accepted, and one beside it is drift", () => {
  const byHand = allow("tcp/22", "10.9.0.0/16");
  const balancerGroup = aGroup("elb", [], { GroupName: "k8s-elb-a1" });
  it.each([
    [`10.0.0.0/24 # ${SHARED}`, "the AWS Load Balancer Controller: TCP 8080 from 10.0.0.0/24"],
    [
      "10.0.0.0/24 # kubernetes.io/rule/nlb/client=a1",
      "the Kubernetes cloud provider for AWS: TCP 8080 from 10.0.0.0/24",
    ],
    [
      "10.0.0.0/24 # kubernetes.io/rule/nlb/health=a1",
      "the Kubernetes cloud provider for AWS: TCP 8080 from 10.0.0.0/24",
    ],
    ["sg-elb", "the Kubernetes cloud provider for AWS: TCP 8080 from group:k8s-elb-a1"],
  ])("%s", async (source, reason) => {
    const report = await scanOf(awsSnapshot([nodes(allow("tcp/8080", source), byHand), groups(balancerGroup)]), NODES);

    expect(drift(report)).toEqual(["TCP 22 from 10.9.0.0/16"]);
    expect(accepted(report)).toContain(`drift-added: Managed by ${reason}`);
  });

  it("on the group of an EKS cluster", async () => {
    const Tags = tagList({ "aws:eks:cluster-name": "prod" });
    const report = await scanOf(
      awsSnapshot([groups(aGroup("nodes", [allow("all", "sg-nodes"), byHand], { Tags }))]),
      NODES,
    );

    expect(drift(report)).toEqual(["TCP 22 from 10.9.0.0/16"]);
    expect(accepted(report)).toEqual(["drift-added: Managed by EKS: all traffic from group:nodes"]);
  });

  it.each(["k8s-azure-lb_allow_IPv4_556f7044ec", `a${"0".repeat(31)}-TCP-80-Internet`])("named %s", async (name) => {
    const nsg = anNsg("nodes", [
      { ...aRule("500 Allow Tcp/80 203.0.113.0/24"), name },
      "600 Allow Tcp/22 198.51.100.0/24",
    ]);
    const report = await scanOf(azureSnapshot([nsgs(nsg)]), NODES);

    expect(drift(report)).toEqual(["TCP 22 from 198.51.100.0/24"]);
    expect(accepted(report)).toEqual([expect.stringMatching(/for Azure: TCP 80 from 203.0.113.0\/24/)]);
  });

  it("that the baseline recognises", async () => {
    const own =
      "controllers: [{ name: Gatekeeper, rules: { description: 'gatekeeper:*', protocol: tcp, ports: 5432 } }]";
    const rules = ["tcp/5432", "tcp/22"].map((service) => allow(service, "10.9.0.0/16 # Gatekeeper: ticket 7"));
    const report = await scanOf(awsSnapshot([nodes(...rules)]), NODES + own);

    expect(drift(report)).toEqual(["TCP 22 from 10.9.0.0/16"]);
    expect(accepted(report)).toEqual(["drift-added: Managed by Gatekeeper: TCP 5432 from 10.9.0.0/16"]);
  });
});

it("does not let a controller's rule hide a wider one made by hand", async () => {
  const rules = [allow("tcp/80", `10.0.0.0/8 # ${SHARED}`), allow("tcp/1-100", "10.0.0.0/8")];
  const report = await scanOf(awsSnapshot([nodes(...rules)]), NODES);

  expect(drift(report)).toEqual(["TCP 1-100 from 10.0.0.0/8"]);
  expect(findingsOf(report, "drift")[0].rules).toHaveLength(1);
  expect(report.accepted).toEqual([]);
});

it("accepts what only a controller's deny rule keeps out", async () => {
  const deny = { ...aRule("4095 Deny * * 10.1.0.4"), name: "k8s-azure-lb_deny-all_IPv4" };
  const report = await scanOf(azureSnapshot([nsgs(anNsg("nodes", [deny]))]), NODES);

  expect(drift(report)).toEqual([]);
  expect(report.accepted).toMatchObject([{ check: "drift-removed" }]);
});

describe("a controller's own group", () => {
  const Tags = tagList({ "service.k8s.aws/stack": "shop/web" });
  const estate = awsSnapshot([nodes(), groups(aGroup("k8s-shop-web", allow("tcp/443", "0.0.0.0/0"), { Tags }))]);

  it("needs no baseline", async () => {
    const report = await scanOf(estate, NODES);

    expect(findingsOf(report, "firewall", "drift")).toEqual([]);
    expect(accepted(report)).toEqual(["firewall-unmanaged: Managed by the AWS Load Balancer Controller"]);
  });

  it("is held to one that declares it, and mended at its Service", async () => {
    const report = await scanOf(estate, "firewalls: [{ match: { name: k8s-* }, ingress: [] }]");
    const [{ remedy }] = findingsOf(report, "drift-added");

    expect(remedy.text).toContain("Service shop/web");
    expect(remedy.commands).toBeUndefined();
  });

  it("stays out of a first baseline, as its rules on other groups do", async () => {
    const snapshot = awsSnapshot([
      estate.replies[1].body,
      nodes(allow("tcp/80", `10.7.0.0/16 # ${SHARED}`, "10.8.0.0/16")),
    ]);
    const baseline = await baselineOf();
    const text = initialBaseline(scanContext(readScopes([snapshot], baseline), baseline, {}, NOW));

    expect(text).toContain("10.8.0.0/16");
    expect(text).not.toMatch(/k8s-shop|10\.7\./);
  });
});

describe("exposure", () => {
  const open = allow("tcp/5432", `0.0.0.0/0 # ${SHARED}`);
  const service =
    "apiVersion: v1\nkind: Service\nmetadata: { name: db, namespace: shop }\nspec: { type: LoadBalancer }";
  const exposure = async (...rules: object[]) => {
    const snapshot = awsSnapshot([nodes(...rules), nlb("db", 5432), nlb("web", 8080)]);
    return findingsOf(await scanOf(snapshot, { "db.yaml": service }), "internet")[0];
  };

  it("is still reported, with the Service as the remedy and no command", async () => {
    const finding = await exposure(open);

    expect(trafficIn([finding])).toEqual(["TCP 5432 from 0.0.0.0/0"]);
    expect(finding.remedy.text).toMatch(/^Set loadBalancerSourceRanges of the Service shop\/db \(db.yaml:1\) to/);
    expect(finding.remedy.commands).toBeUndefined();
  });

  it("gets no command for the controller's rule when another is open too", async () => {
    const { remedy } = await exposure(open, allow("tcp/22", "0.0.0.0/0"));

    expect(remedy.text).toMatch(/remove the rule.*Service shop\/db/);
    expect(String(remedy.commands)).not.toContain("5432");
  });
});

describe("a leftover", () => {
  const client = "203.0.113.7/32 # kubernetes.io/rule/nlb/client=web";
  const shared = `203.0.113.7/32 # ${SHARED}`;
  it.each([
    { name: "names a balancer that is gone", source: client, more: nlb("other", 8080), causes: ["leftover of web"] },
    { name: "is none while its balancer is there", source: client, more: nlb("web", 8080), causes: [] },
    { name: "is none where balancers were not read", source: client, more: [], causes: [] },
    { name: "has no balancer at all", source: shared, more: [NO_BALANCERS], causes: ["leftover"] },
    { name: "has no balancer on its port", source: shared, more: nlb("other", 9090), causes: ["leftover"] },
    { name: "is none while one targets its port", source: shared, more: nlb("other", 8080), causes: [] },
    { name: "is none where targets were not read", source: shared, more: nlb("other", 9090).slice(0, 4), causes: [] },
    {
      name: "admits the group of a Classic balancer that is gone",
      source: "sg-elb",
      more: [{ LoadBalancerDescriptions: [] }],
      causes: ["leftover of a1"],
    },
    { name: "is none where Classic balancers were not read", source: "sg-elb", more: [NO_BALANCERS], causes: [] },
  ])("$name", async ({ source, more, causes }) => {
    const bodies = [nodes(allow("tcp/8080", source)), groups(aGroup("elb", [], { GroupName: "k8s-elb-a1" })), more];
    for (const baseline of [NODES, ""]) {
      const report = await scanOf(awsSnapshot(bodies), baseline);

      expect(findingsOf(report, "drift").map(({ cause }) => cause)).toEqual(causes);
    }
  });

  const foreign = groups(aGroup("edge", [], { OwnerId: "222222222222" }));
  it.each([
    { name: "a group of this account", source: "sg-nodes", more: [], leftovers: 1 },
    { name: "its own network", source: "10.0.1.0/24", more: [], leftovers: 1 },
    { name: "a group that is not listed here", source: "sg-edge", more: [], leftovers: 0 },
    { name: "another account's group", source: "sg-edge", more: [foreign], leftovers: 0 },
    { name: "another network", source: "10.9.1.0/24", more: [], leftovers: 0 },
    { name: "a network that another account shares", source: "10.0.1.0/24", more: [foreign], leftovers: 0 },
  ])("with no balancer here, admitting $name: $leftovers", async ({ source, more, leftovers }) => {
    const vpcs = { Vpcs: [{ VpcId: "vpc-main", CidrBlock: "10.0.0.0/16" }] };
    const snapshot = awsSnapshot([nodes(allow("tcp/8080", `${source} # ${SHARED}`)), NO_BALANCERS, vpcs, more]);

    expect(findingsOf(await scanOf(snapshot, NODES), "drift")).toHaveLength(leftovers);
  });

  it("can be removed with a command", async () => {
    const report = await scanOf(awsSnapshot([nodes(allow("tcp/8080", client)), NO_BALANCERS]), NODES);

    expect(findingsOf(report, "drift")[0].remedy.commands).toEqual([expect.stringMatching(/revoke.*203\.0\.113\.7/)]);
    expect(report.accepted).toEqual([]);
  });

  it.each([
    { destination: "198.51.100.1", leftovers: 0, remedy: "Service shop/web" },
    { destination: "198.51.100.2", leftovers: 1, remedy: "remove the rule" },
    { destination: "10.1.0.4", leftovers: 0, remedy: "Kubernetes Service that it serves" },
  ])("on Azure, for $destination: $leftovers", async ({ destination, leftovers, remedy }) => {
    const rule = { ...aRule(`500 Allow Tcp/5432 Internet ${destination}`), name: "k8s-azure-lb_allow_IPv4_1" };
    const ip = aResource(
      "publicIPAddresses",
      "ip",
      { ipAddress: "198.51.100.1" },
      { tags: { "k8s-azure-service": "shop/web" } },
    );
    const frontend = { id: armId("loadBalancers", "kubernetes/frontendIPConfigurations/a1") };
    const balancer = aResource("loadBalancers", "kubernetes", {
      frontendIPConfigurations: [{ ...frontend, properties: { publicIPAddress: { id: ip.id } } }],
      loadBalancingRules: [
        {
          name: "a1",
          properties: { protocol: "Tcp", frontendPort: 5432, backendPort: 5432, frontendIPConfiguration: frontend },
        },
      ],
    });
    const bodies = [nsgs(anNsg("nodes", [rule])), armList("publicIPAddresses", ip), armList("loadBalancers", balancer)];
    const report = await scanOf(azureSnapshot(bodies), NODES);

    expect(findingsOf(report, "drift")).toHaveLength(leftovers);
    expect(findingsOf(report, "internet")[0].remedy.text).toContain(remedy);
  });
});

it.each([
  ["{ name: x }", "driftwall.yaml:2: a controller needs `match` or `rules`"],
  ["{ name: x, rules: [{}] }", "would fit every rule"],
  ["{ name: x, rules: { from: self, direction: egress } }", "`from` is for ingress rules"],
])("refuses the controller %s", async (controller, message) => {
  await expect(baselineOf(`controllers: [${controller}]`)).rejects.toThrow(message);
});

import { describe, expect, it } from "vitest";
import { loadSnapshots } from "../../shared/snapshot/load.ts";
import { allow, prefixList } from "../support/aws.ts";
import { memoryFiles } from "../support/memory.ts";
import { findingsOf, scanOf, trafficIn } from "../support/scan.ts";
import { aVpc, balancerArn, OPEN_ACL } from "../support/vpc.ts";

const OFFICE = "203.0.113.0/24";
const [VPC, EDGE, ANYONE] = ["10.0.0.0/16", "10.0.0.0/24", "0.0.0.0/0"];
const BY_ADDRESS = { targets: ["10.0.1.10"] };

/** One balancer, `front`, in front of one host, `app`. `front` are the sources of the balancer's own group. */
function estate(spec) {
  const { app, front, port = 443, targetPort = port, balancer = {}, ...rest } = spec;
  return aVpc({
    groups: {
      app: allow(`tcp/${targetPort}`, ...(app ?? [])),
      ...(front && { front: allow(`tcp/${port}`, ...front) }),
      ...rest.rules,
    },
    hosts: [{ name: "app" }],
    balancers: [{ port, targetPort, groups: front ? ["front"] : [], ...balancer }],
    ...rest,
  });
}

async function verdictsOn(spec, baseline?) {
  const report = await scanOf(estate(spec), baseline);
  return findingsOf(report, "lb-", "internet")
    .map(({ check, resource, severity }) => `${check} ${resource.name} ${severity}`)
    .sort();
}

describe("exposure behind a balancer", () => {
  it.each([
    {
      name: "an NLB that hides clients",
      spec: { app: [VPC], port: 5432, balancer: BY_ADDRESS },
      found: ["app critical"],
    },
    { name: "an NLB that keeps clients", spec: { app: [ANYONE], port: 22 }, found: ["app critical"] },
    {
      name: "a reference to an open NLB's group",
      spec: { app: ["sg-front"], front: [ANYONE], port: 22, balancer: BY_ADDRESS },
      found: ["app critical", "front critical"],
    },
    {
      name: "a Classic balancer",
      spec: { app: ["sg-front"], front: [ANYONE], port: 8000, balancer: { type: "classic" } },
      found: ["app high", "front high"],
    },
    {
      name: "a web site on a high port",
      spec: { app: ["sg-front"], front: [ANYONE], targetPort: 8080, balancer: { type: "application" } },
      found: ["app low", "front low"],
    },
    { name: "a node port", spec: { app: [ANYONE], targetPort: 30443 }, found: ["app low"] },
    { name: "a sensitive target behind a web port", spec: { app: [ANYONE], targetPort: 22 }, found: ["app critical"] },
    {
      name: "a sensitive target that names the group of an NLB that keeps clients",
      spec: { app: ["sg-front"], front: [ANYONE], targetPort: 22 },
      found: ["app critical", "front low"],
    },
    {
      name: "any other target that names it",
      spec: { app: ["sg-front"], front: [ANYONE], targetPort: 8080 },
      found: ["front low"],
    },
    { name: "a sensitive listener", spec: { app: [ANYONE], port: 22, targetPort: 2222 }, found: ["app critical"] },
    {
      name: "unhealthy targets, as it fails open",
      spec: { app: [ANYONE], port: 22, balancer: { state: "unhealthy" } },
      found: ["app critical"],
    },
    {
      name: "a target in an unused zone",
      spec: { app: [ANYONE], port: 22, balancer: { state: "unused" } },
      found: ["app medium"],
    },
    {
      name: "a balancer for the office only",
      spec: { app: [ANYONE], front: [OFFICE], port: 22 },
      found: ["app medium"],
    },
    {
      name: "an internal balancer",
      spec: { app: [VPC], port: 22, balancer: { internal: true, ...BY_ADDRESS } },
      found: [],
    },
    {
      name: "a balancer for a list that was not read",
      spec: { app: ["sg-front"], front: ["pl-cdn"], balancer: { type: "application" } },
      found: [],
    },
    {
      name: "a listener rule for the office only",
      spec: { app: ["sg-front"], front: [ANYONE], balancer: { type: "application", ruleFor: [OFFICE] } },
      found: ["front low"],
    },
    {
      name: "IPv6 clients, whose address IPv4 targets cannot see",
      spec: { app: [VPC, "sg-front"], front: ["::/0"], port: 22, balancer: { addressType: "dualstack" } },
      found: ["app critical", "front critical"],
    },
  ])("grades $name", async ({ spec, found }) => {
    expect(await verdictsOn(spec)).toEqual(found.map((each) => `internet-exposure ${each}`));
  });

  it("is latent behind a balancer in a private subnet, which is blocked", async () => {
    const spec = { app: [ANYONE], port: 22, balancer: { subnets: ["private"] } };
    expect(await verdictsOn(spec)).toEqual(["internet-exposure app medium", "lb-traffic-blocked front medium"]);
  });

  it("reports a proxied exposure from the clients' side, with the rule that admits the balancer", async () => {
    const findings = findingsOf(
      await scanOf(estate({ app: [EDGE], port: 15432, targetPort: 5432, balancer: BY_ADDRESS })),
      "internet",
    );

    expect(trafficIn(findings)).toEqual(["TCP 5432 from 0.0.0.0/0"]);
    expect(findings).toMatchObject([
      {
        summary: "PostgreSQL (TCP 5432) is reachable from the Internet through front (TCP 15432)",
        rules: [{ text: `allow TCP 5432 from ${EDGE}` }],
      },
    ]);
  });

  it("follows an NLB to an ALB, and on to its targets", async () => {
    const balancers = [
      { name: "outer", targets: [balancerArn("inner", "application")] },
      { name: "inner", type: "application", internal: true, groups: ["front"], targetPort: 9200 },
    ];
    const findings = findingsOf(
      await scanOf(estate({ app: ["sg-front"], front: [ANYONE], targetPort: 9200, balancers })),
      "internet",
      "lb-",
    );

    expect(findings.map(({ summary }) => summary)).toEqual([
      "Elasticsearch (TCP 9200) is reachable from the Internet through outer (TCP 443)",
      "TCP 443 is reachable from the Internet through outer",
    ]);
  });

  it("reaches a balancer's own group only on its listeners", async () => {
    const rules = { front: [allow("tcp/443", ANYONE), allow("tcp/22", ANYONE)] };
    const findings = findingsOf(
      await scanOf(estate({ front: [], rules, balancer: { type: "application", targets: [] } })),
      "internet",
    );

    expect(trafficIn(findings)).toEqual(["TCP 22 from 0.0.0.0/0 [latent]", "TCP 443 from 0.0.0.0/0 [reachable]"]);
  });

  it("finds a target in a delegated prefix, and every target of a group", async () => {
    const hosts = [
      { name: "app", Ipv4Prefixes: [{ Ipv4Prefix: "10.0.1.32/28" }] },
      { name: "other", address: "10.0.1.11" },
    ];
    const spec = {
      app: [VPC],
      port: 22,
      hosts,
      rules: { other: allow("tcp/22", VPC) },
      balancer: { targets: ["10.0.1.37", "10.0.1.11"] },
    };

    expect(await verdictsOn(spec)).toEqual(["internet-exposure app critical", "internet-exposure other critical"]);
  });
});

describe("with no Service", () => {
  const BYPASS = "lb-allowlist-bypassed front high";
  const [BLOCKED, UNHEALTHY] = ["lb-traffic-blocked front medium", "lb-health-check-blocked front medium"];
  const twoZones = {
    subnets: { second: { cidr: "10.0.2.0/24", routes: ["0.0.0.0/0 igw-1"] } },
    balancer: { subnets: ["public", "second"] },
  };

  const zoned = (crossZone: string, app = EDGE) => ({
    app: [OFFICE, app],
    subnets: {
      public: { fields: { AvailabilityZone: "a" } },
      private: { fields: { AvailabilityZone: "a" } },
      second: { ...twoZones.subnets.second, fields: { AvailabilityZone: "b" } },
    },
    balancer: { ...twoZones.balancer, crossZone },
  });
  const besideReference = { app: ["sg-front", OFFICE], front: [ANYONE] };
  const OPEN_FRONT = "internet-exposure front low";

  it.each([
    { name: "another zone left out, with cross-zone on", spec: zoned("true"), found: [UNHEALTHY] },
    { name: "another zone left out, with cross-zone off", spec: zoned("false"), found: [] },
    { name: "another zone left out, by the NLB's setting", spec: zoned("use_load_balancer_configuration"), found: [] },
    { name: "its own zone left out", spec: zoned("false", "10.0.2.0/24"), found: [UNHEALTHY] },
    { name: "an allowlist beside a reference to an open NLB", spec: besideReference, found: [OPEN_FRONT, BYPASS] },
    {
      name: "the same on a target that the office can call itself",
      spec: { ...besideReference, hosts: [{ name: "app", subnet: "public", publicIp: "192.0.2.10" }] },
      found: [OPEN_FRONT],
    },
    {
      name: "an operator's rule for every port beside a reference",
      spec: { front: [ANYONE], rules: { app: [allow("tcp/443", "sg-front"), allow("all", OFFICE)] } },
      found: [OPEN_FRONT],
    },
    {
      name: "a peer whose range is a public one",
      spec: { app: [VPC, OFFICE], balancer: BY_ADDRESS, subnets: { private: { routes: [`${OFFICE} pcx-1`] } } },
      found: ["internet-exposure app low"],
    },
    {
      name: "an ACL that keeps the targets' replies from the balancer",
      spec: {
        app: ["sg-front"],
        front: [OFFICE],
        balancer: BY_ADDRESS,
        subnets: { public: { inbound: [`allow tcp/443 ${ANYONE}`] } },
      },
      found: [UNHEALTHY, BLOCKED],
    },
    { name: "an allowlist that bites", spec: { app: [OFFICE, EDGE] }, found: [] },
    {
      name: "an allowlist on the balancer",
      spec: { app: ["sg-front"], front: [OFFICE], balancer: BY_ADDRESS },
      found: [],
    },
    {
      name: "an office's direct path past the balancer",
      spec: { app: ["sg-front", "198.51.100.0/24"], front: [OFFICE], balancer: BY_ADDRESS },
      found: [],
    },
    {
      name: "an allowlist that sees only the balancer",
      spec: { app: [OFFICE, EDGE], balancer: BY_ADDRESS },
      found: [BYPASS],
    },
    {
      name: "preservation turned off for instances",
      spec: { app: [OFFICE, EDGE], balancer: { preserves: false } },
      found: [BYPASS],
    },
    { name: "no rule for clients", spec: { app: [EDGE] }, found: [BLOCKED] },
    { name: "no rule for health checks", spec: { app: [OFFICE] }, found: [UNHEALTHY] },
    { name: "a closed health port", spec: { app: [OFFICE, EDGE], balancer: { healthPort: 8081 } }, found: [UNHEALTHY] },
    { name: "a zone left out", spec: { app: [OFFICE, EDGE], ...twoZones }, found: [UNHEALTHY] },
    {
      name: "an ACL that admits only the VPC",
      spec: { app: [OFFICE, EDGE], subnets: { private: { inbound: [`allow all ${VPC}`] } } },
      found: [BLOCKED],
    },
    {
      name: "a balancer that may send nothing",
      spec: { app: ["sg-front"], front: [], rules: { front: { ingress: allow("tcp/443", OFFICE), egress: [] } } },
      found: [UNHEALTHY, BLOCKED],
    },
    {
      name: "an internal ALB that its target refuses",
      spec: { front: [VPC], balancer: { type: "application", internal: true } },
      found: [UNHEALTHY, BLOCKED],
    },
    {
      name: "internal clients that are admitted by group",
      spec: { app: ["10.0.1.200/32", "sg-clients"], balancer: { internal: true } },
      found: [],
    },
    { name: "targets that were not read", spec: { without: ["TargetHealthDescriptions"] }, found: [] },
    { name: "groups that were not read", spec: { without: ["SecurityGroups"] }, found: [] },
  ])("checks $name", async ({ spec, found }) => {
    expect(await verdictsOn(spec)).toEqual(found);
  });

  it("reports the exposure when the bypass check is off", async () => {
    const spec = { app: [OFFICE, EDGE], port: 22, balancer: BY_ADDRESS };

    expect(await verdictsOn(spec, "checks: { lb-allowlist-bypassed: off }")).toEqual([
      "internet-exposure app critical",
    ]);
  });

  it("names what stops a health check", async () => {
    const spec = { app: [OFFICE, EDGE], subnets: { private: { outbound: [`deny tcp ${EDGE}`, ...OPEN_ACL] } } };
    const [finding] = findingsOf(await scanOf(estate(spec)), "lb-health");

    expect(finding?.witness?.path?.at(-1)).toMatchObject({ id: "acl-private", outcome: "blocks" });
    expect(finding?.remedy.text).toMatch(/acl-private.*\(10\.0\.0\.0\/24\)/);
  });

  it("accepts the exception that it suggests", async () => {
    const snapshot = estate({ app: [OFFICE, EDGE], balancer: BY_ADDRESS });
    const [finding] = findingsOf(await scanOf(snapshot), "lb-");

    expect(findingsOf(await scanOf(snapshot, `exceptions:\n${finding?.remedy.exception}`), "lb-", "internet")).toEqual(
      [],
    );
  });
});

describe("a Service's allowlist", () => {
  const service = (ranges: string[], annotations = {}) => ({
    "service.yaml": {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "shop", annotations },
      spec: { type: "LoadBalancer", ports: [{ port: 443 }], loadBalancerSourceRanges: ranges },
    },
  });
  const tags = { "service.k8s.aws/stack": "default/shop" };
  const inTree = { type: "classic", tags: { "kubernetes.io/service-name": "default/shop" } };
  const checksOn = async (spec, baseline) =>
    findingsOf(await scanOf(estate({ ...spec, balancer: { tags, ...spec.balancer } }), baseline), "lb-").map(
      (each) => `${each.check}: ${trafficIn([each]).join()}`,
    );
  const EVERYONE_ELSE = `lb-allowlist-bypassed: TCP 443 from 0.0.0.0/0 except ${OFFICE}`;

  it.each([
    { name: "is kept", spec: { app: [OFFICE, EDGE] }, found: [] },
    {
      name: "is kept by the balancer's group",
      spec: { app: ["sg-front"], front: [OFFICE], balancer: inTree },
      found: [],
    },
    {
      name: "is not about another Service's balancer",
      spec: { app: [ANYONE], balancer: { tags: { "service.k8s.aws/stack": "other/shop" } } },
      found: [],
    },
    { name: "is ignored with IP targets", spec: { app: [EDGE], balancer: BY_ADDRESS }, found: [EVERYONE_ELSE] },
    { name: "is opened by a neighbour", spec: { app: [OFFICE, EDGE, ANYONE] }, found: [EVERYONE_ELSE] },
    {
      name: "is widened on the balancer",
      spec: { app: ["sg-front"], front: [OFFICE, "198.51.100.9/32"], balancer: inTree },
      found: ["lb-allowlist-bypassed: TCP 443 from 198.51.100.9"],
    },
    {
      name: "is half kept",
      spec: { app: ["203.0.113.0/25", EDGE] },
      found: ["lb-traffic-blocked: TCP 443 from 203.0.113.128/25"],
    },
    {
      name: "is refused by the balancer",
      spec: { app: ["sg-front"], front: [] },
      found: [`lb-traffic-blocked: TCP 443 from ${OFFICE}`],
    },
  ])("$name", async ({ spec, found }) => {
    expect(await checksOn(spec, service([OFFICE]))).toEqual(found);
  });

  it("is checked for an internal balancer against those who can call it", async () => {
    const spec = { app: [VPC], balancer: { internal: true, ...BY_ADDRESS } };

    expect(await checksOn(spec, service([VPC]))).toEqual([]);
    expect(await checksOn(spec, service(["10.0.128.0/17"]))).toEqual([
      expect.stringMatching(/^lb-allowlist-bypassed: TCP 443 from 10\.0\./),
    ]);
  });

  it("is broken by an open internal balancer behind a transit gateway", async () => {
    const spec = { app: ["sg-front"], front: [ANYONE], balancer: { internal: true, ...BY_ADDRESS } };
    const subnets = { private: { routes: ["0.0.0.0/0 tgw-1"] } };

    expect(await checksOn(spec, service([VPC]))).toEqual([]);
    expect(await checksOn({ ...spec, subnets }, service([VPC]))).toEqual([expect.stringMatching(/^lb-allowlist/)]);
  });

  it("may name a prefix list", async () => {
    const baseline = service([], {
      "service.beta.kubernetes.io/aws-load-balancer-security-group-prefix-lists": "pl-office",
    });
    const more = prefixList("office", [OFFICE]);

    expect(await checksOn({ app: ["sg-front"], front: ["pl-office"], more }, baseline)).toEqual([]);
    expect(await checksOn({ app: ["sg-front"], front: [ANYONE], more }, baseline)).toEqual([EVERYONE_ELSE]);
  });

  it.each([[[]], [[ANYONE]], [["$RANGES"]]])("of %j is not let down by a block list", async (ranges) => {
    const spec = { app: [ANYONE], subnets: { public: { inbound: ["deny all 198.51.100.0/24", ...OPEN_ACL] } } };

    expect(await checksOn(spec, service(ranges))).toEqual([]);
  });
});

describe("a hairpin", () => {
  const internal = (app: string[], more = {}) => ({ app, port: 6443, balancer: { internal: true, ...more } });
  const HAIRPIN = ["lb-hairpin front low"];

  it.each([
    { name: "a target that admits its network", spec: internal([VPC]), found: HAIRPIN },
    { name: "a target that admits its own group", spec: internal(["sg-app", "10.0.1.200/32"]), found: HAIRPIN },
    { name: "hidden addresses", spec: internal([VPC], BY_ADDRESS), found: [] },
    { name: "a target that is no client", spec: internal(["10.0.1.128/25"]), found: [] },
    {
      name: "a balancer that does not admit its targets",
      spec: { ...internal(["sg-front"]), front: [EDGE] },
      found: [],
    },
    { name: "an attribute that was not read", spec: { ...internal([VPC]), without: ["Attributes"] }, found: [] },
  ])("is checked for $name", async ({ spec, found }) => {
    expect(await verdictsOn(spec)).toEqual(found);
  });

  it("is worse for a required flow", async () => {
    const baseline = 'flows: [{ require: true, from: "group:app", to: "group:app", protocol: tcp, ports: [6443] }]';

    expect(await verdictsOn(internal([VPC]), baseline)).toEqual(["lb-hairpin front medium"]);
  });
});

it("reads the replies that Batfish gathers, empty ones too", async () => {
  const { replies, ...snapshot } = estate({ app: [ANYONE], port: 22 });
  const bodies = replies.map(({ body }) => body);
  const gather = (key: string, mark: string) => ({ [key]: bodies.filter((body) => mark in body) });
  const gathered = [
    ...bodies.filter((body) => !("Listeners" in body || "TargetHealthDescriptions" in body)),
    gather("LoadBalancerListeners", "Listeners"),
    gather("LoadBalancerTargetHealth", "TargetHealthDescriptions"),
    { LoadBalancerAttributes: [{ LoadBalancerArn: balancerArn("front"), Attributes: [] }] },
    ...["LoadBalancerListeners", "LoadBalancerTargetHealth", "LoadBalancerAttributes"].map((key) => ({ [key]: [] })),
  ];
  const files = Object.fromEntries(gathered.map((body, index) => [`saved/${index}.json`, body]));
  const { snapshots, notices } = await loadSnapshots(["saved"], memoryFiles(files));

  expect(notices).toEqual([]);
  expect(
    findingsOf(await scanOf(snapshots.map((each) => ({ ...each, scope: snapshot.scope }))), "internet"),
  ).toMatchObject([{ reach: "reachable" }]);
});

it("reports a target behind two balancers on different ports, where the way between them is unknown", async () => {
  const snapshot = aVpc({
    groups: { front: allow("tcp/443", ANYONE), app: allow("tcp/5432", VPC) },
    hosts: [{ name: "app" }],
    balancers: [
      { type: "application", groups: ["front"], targets: ["10.0.1.201"], targetPort: 8000 },
      { name: "inner", internal: true, port: 8000, targetPort: 5432, preserves: false },
    ],
    without: ["NetworkAcls"],
  });
  const exposures = findingsOf(await scanOf(snapshot), "internet");

  expect(exposures.find(({ resource }) => resource.name === "app")).toMatchObject({ reach: "unknown" });
});

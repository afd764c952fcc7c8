import { describe, expect, it } from "vitest";
import { kubernetes } from "../../../../shared/baseline/formats/kubernetes/read.ts";
import { parseYaml } from "../../../../shared/input/yaml.ts";
import { aGroup, allow, awsSnapshot, groups } from "../../../support/aws.ts";
import { baselineOf, findingsOf, lintOf, scanOf, trafficIn } from "../../../support/scan.ts";

function aService(annotations = {}, spec = {}) {
  const prefixed = Object.entries(annotations).map(([key, value]) => [`service.beta.kubernetes.io/${key}`, value]);
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: "shop", annotations: Object.fromEntries(prefixed) },
    spec: { type: "LoadBalancer", ports: [{ port: 5432 }], ...spec },
  };
}

const MANIFESTS = `apiVersion: v1
kind: Secret
stringData: { password: hunter2, password: hunter2 }
---
# Source: shop/templates/service.yaml
apiVersion: v1
kind: Service
metadata: { name: shop, namespace: retail }
spec:
  type: LoadBalancer
  ports: [{ port: 443 }, { port: 53, protocol: UDP }]
  loadBalancerSourceRanges:
    - 203.0.113.9/24
    - $OFFICE
`;

describe("exposure under lint", () => {
  const OPEN = ["TCP 5432 from 0.0.0.0/0"];
  const nlb = { loadBalancerClass: "service.k8s.aws/nlb" };
  const ungrouped = { "aws-load-balancer-disable-nlb-sg": "true", "aws-load-balancer-nlb-target-type": "ip" };

  it.each([
    ["no ranges", {}, {}, OPEN],
    ["an empty list of ranges", {}, { loadBalancerSourceRanges: [] }, OPEN],
    ["narrow ranges", {}, { loadBalancerSourceRanges: ["203.0.113.0/24"] }, []],
    ["two halves in the annotation", { "load-balancer-source-ranges": "0.0.0.0/1, 128.0.0.0/1" }, {}, OPEN],
    [
      "the field over the annotation",
      { "load-balancer-source-ranges": "0.0.0.0/0" },
      { loadBalancerSourceRanges: "10.0.0.0/8" },
      [],
    ],
    ["the in-tree NLB", { "aws-load-balancer-type": "nlb" }, {}, OPEN],
    ["the controller's default scheme", { "aws-load-balancer-type": "external" }, {}, []],
    ["the controller's class", {}, nlb, []],
    [
      "the scheme over the older annotation",
      { "aws-load-balancer-scheme": "internet-facing", "aws-load-balancer-internal": "true" },
      nlb,
      OPEN,
    ],
    ["the older annotation set to false", { "aws-load-balancer-internal": false }, nlb, OPEN],
    ["the oldest way to say internal", { "aws-load-balancer-internal": "0.0.0.0/0" }, {}, []],
    ["an internal balancer on Azure", { "azure-load-balancer-internal": "true" }, {}, []],
    ["Azure's own ranges", { "azure-allowed-ip-ranges": "203.0.113.0/24" }, {}, []],
    ["a narrow service tag", { "azure-allowed-service-tags": "AzureFrontDoor.Backend" }, {}, []],
    ["a broad service tag", { "azure-allowed-service-tags": "AzureCloud" }, {}, ["TCP 5432 from AzureCloud"]],
    ["a prefix list", { "aws-load-balancer-security-group-prefix-lists": "pl-0a1b" }, {}, []],
    ["groups of its own", { "aws-load-balancer-security-groups": "sg-0a1b" }, {}, []],
    ["both families", { "aws-load-balancer-ip-address-type": "dualstack" }, {}, ["TCP 5432 from 0.0.0.0/0 and ::/0"]],
    ["ranges that no group can apply", ungrouped, { loadBalancerSourceRanges: ["203.0.113.0/24"] }, OPEN],
    [
      "ranges that the targets apply",
      { ...ungrouped, "aws-load-balancer-target-group-attributes": "a=b, preserve_client_ip.enabled=true" },
      { loadBalancerSourceRanges: ["203.0.113.0/24"] },
      [],
    ],
    ["another type", {}, { type: "NodePort" }, []],
  ])("%s", async (_name, annotations, spec, exposed) => {
    const report = await lintOf({ "service.json": aService(annotations, spec) });

    expect(trafficIn(report.findings)).toEqual(exposed);
    expect(report.findings).toHaveLength(exposed.length);
  });
});

it("reads the allowlist, with the place of each range, from among other documents", async () => {
  const { services } = await baselineOf({ "all.yaml": MANIFESTS });

  expect(services).toMatchObject([
    {
      id: "retail/shop",
      services: [{ protocol: 6 }, { protocol: 17 }],
      clients: [
        { text: "203.0.113.9/24", place: { line: 13, generatedBy: "Helm" } },
        { text: "$OFFICE", place: { line: 14 } },
      ],
    },
  ]);
});

it("reports a placeholder, and prints nothing of a Secret", async () => {
  const report = await lintOf({ "all.yaml": MANIFESTS });

  expect(report.findings).toMatchObject([{ check: "reference-unresolved", cause: "$OFFICE" }]);
  expect(JSON.stringify(report)).not.toContain("hunter2");
});

it("fills a placeholder from the variables", () => {
  const source = { path: "all.yaml", variables: { OFFICE: "192.0.2.1/32,192.0.2.2/32" } };

  const [part] = kubernetes.read(parseYaml(MANIFESTS, "all.yaml"), source);

  expect(part?.services?.[0]?.clients?.map(({ text }) => text)).toEqual([
    "203.0.113.9/24",
    "192.0.2.1/32",
    "192.0.2.2/32",
  ]);
});

it("reads the list that kubectl prints", async () => {
  const list = { apiVersion: "v1", kind: "List", items: [{ apiVersion: "v1", kind: "Pod" }, aService()] };

  expect((await baselineOf({ "list.json": list })).services).toMatchObject([
    { id: "default/shop", clients: undefined },
  ]);
});

it("refuses a mistyped range at its line", async () => {
  await expect(baselineOf({ "all.yaml": MANIFESTS.replace("/24", "/33") })).rejects.toThrow(
    'all.yaml:13: "203.0.113.9/33"',
  );
});

it("says that ranges are ignored beside groups of its own", async () => {
  const service = aService(
    { "aws-load-balancer-security-groups": "edge" },
    { loadBalancerSourceRanges: ["192.0.2.0/24"] },
  );

  expect((await baselineOf({ "s.json": service })).notices).toEqual([expect.stringContaining("have no effect")]);
});

it("is not compared with a live group of the same name", async () => {
  const report = await scanOf(awsSnapshot([groups(aGroup("shop", allow("tcp/22", "10.0.0.0/8")))]), {
    "s.json": aService(),
  });

  expect(findingsOf(report, "drift", "firewall", "internet")).toEqual([]);
});

it("is told to limit its ranges, as it has no rule to remove", async () => {
  const { findings } = await lintOf({ "service.json": aService() });

  expect(findings[0].remedy.text).toMatch(/^Set loadBalancerSourceRanges of the Service default\/shop/);
});

it("refuses a scheme that is not text, which would pass for the internal default", async () => {
  const service = aService({ "aws-load-balancer-scheme": ["internet-facing"] });

  await expect(lintOf({ "service.json": service })).rejects.toThrow(/service.json:\d+: .*scheme: this must be text/);
});

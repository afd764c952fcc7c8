// What a template declares and driftwall does not read is never passed over in silence.
import { describe, expect, it } from "vitest";
import { allow } from "../support/aws.ts";
import { nested, template } from "./formats/arm/support.ts";
import { block, estate, live, load, reportOf } from "./formats/terraform/code.ts";

const [OFFICE, ANYWHERE] = ["192.0.2.0/24", "0.0.0.0/0"];
const stack = (Resources, more = {}) => ({ "stack.json": { Resources, ...more } });
const aws = (Type, Properties, more = {}) => stack({ Shop: { Type, Properties } }, more);
const azure = (type, properties, more = {}, sections = {}) => ({
  "main.json": template([{ type, name: "shop", properties, ...more }], sections),
});
const graded = async (code, snapshots?) =>
  (await reportOf(code, snapshots)).findings.map(({ severity, check }) => `${severity} ${check}`).sort();

describe("an allowlist in a template", () => {
  const [STORAGE, SITE] = ["Microsoft.Storage/storageAccounts", "Microsoft.Web/sites"];
  const acls = { networkAcls: { ipRules: [{ value: OFFICE }] } };
  const restrictions = { ipSecurityRestrictions: [{ ipAddress: OFFICE }] };
  const policy = (Condition) => ({ PolicyDocument: { Statement: [{ Effect: "Deny", Condition }] } });
  const bicep = (rules) => ({
    "main.bicep": `resource a '${STORAGE}@2023-01-01' = {\n properties: {\n networkAcls: {\n ${rules}\n}\n}\n}\n`,
  });

  it.each([
    ["an IP set", aws("AWS::WAFv2::IPSet", { Addresses: [OFFICE] })],
    ["an EKS cluster", aws("AWS::EKS::Cluster", { ResourcesVpcConfig: { PublicAccessCidrs: [OFFICE] } })],
    ["a bucket", aws("AWS::S3::BucketPolicy", policy({ NotIpAddress: { "aws:SourceIp": OFFICE } }))],
    ["a storage account", azure(STORAGE, acls)],
    ["a vault, by a parameter", azure("Microsoft.KeyVault/vaults", { networkAcls: "[parameters('acls')]" })],
    [
      "an AKS cluster",
      azure("Microsoft.ContainerService/managedClusters", { apiServerAccessProfile: { authorizedIPRanges: [OFFICE] } }),
    ],
    ["an app's child", azure(SITE, {}, { resources: [{ type: "config", name: "web", properties: restrictions }] })],
    [
      "an app, by a variable",
      azure(SITE, { siteConfig: "[variables('it')]" }, {}, { variables: { it: restrictions } }),
    ],
    ["Bicep that is not compiled", bicep("ipRules: rules")],
  ])("is reported for %s", async (_about, code) => {
    expect((await reportOf(code)).findings).toMatchObject([
      {
        check: "reference-unresolved",
        severity: "low",
        summary: expect.stringMatching(/allowlist of .* is not read/i),
      },
    ]);
    expect((await load(code)).unreadSources).toHaveLength(1);
  });

  it.each([
    ["an empty IP set", aws("AWS::WAFv2::IPSet", { Addresses: [] })],
    ["a policy with no address", aws("AWS::S3::BucketPolicy", policy({ Bool: { "aws:SecureTransport": false } }))],
    ["empty rules", azure(STORAGE, { networkAcls: { ipRules: [], defaultAction: "Allow" } })],
    ["a resource that is not deployed", azure(STORAGE, acls, { condition: false })],
    ["empty rules in Bicep", bicep("ipRules: [] // ipRules: rules")],
  ])("is not reported for %s", async (_about, code) => {
    expect((await load(code)).unreadSources).toEqual([]);
  });
});

describe("an open range that is given to code which is missing", () => {
  const UNREAD = "medium reference-unresolved";
  const toStack = (Parameters, more = {}) =>
    aws("AWS::CloudFormation::Stack", { TemplateURL: "gone.yaml", Parameters }, more);
  const toLink = (name, value) => ({
    "main.json": template([
      nested("shop", { templateLink: { relativePath: "gone.json" }, parameters: { [name]: { value } } }),
    ]),
  });
  const toModule = (line) => block('module "shop"', 'source = "acme/shop/aws"', line);
  const rules = (access) => [
    { properties: { direction: "Inbound", access, sourceAddressPrefix: "*", destinationPortRange: "22" } },
  ];
  const byDefault = { Parameters: { From: { Type: "String", Default: ANYWHERE } } };

  it.each([
    ["a nested stack", toStack({ SSHLocation: ANYWHERE })],
    ["a nested stack, by a default", toStack({ RemoteAccessCIDR: { Ref: "From" } }, byDefault)],
    ["a linked template", toLink("allowedRanges", [OFFICE, ANYWHERE])],
    ["a module, for Oracle", toModule(`oracle_allowed_cidrs = ["${ANYWHERE}"]`)],
  ])("is an exposure for %s", async (_about, code) => {
    expect(await graded(code)).toEqual(["medium internet-exposure", UNREAD]);
  });

  it("is graded by the port in an NSG's rule", async () => {
    const { findings } = await reportOf(toLink("securityRules", rules("Allow")));
    expect(findings[0]).toMatchObject({ severity: "high", summary: expect.stringContaining("(port 22)") });
  });

  it.each([
    ["a narrow range", toStack({ SSHLocation: OFFICE })],
    ["a route or egress", toStack({ DestinationCidr: ANYWHERE, AllowedEgressCidr: ANYWHERE })],
    ["a value that cannot be evaluated", toStack({ SSHLocation: { "Fn::If": ["Undeclared", OFFICE, OFFICE] } })],
    ["a deny", toLink("securityRules", rules("Deny"))],
    ["a resource's range", toModule(`resource_cidr = "${ANYWHERE}"`)],
  ])("is none for %s", async (_about, code) => {
    expect(await graded(code)).toEqual([UNREAD]);
  });
});

const API = { Type: "AWS::EC2::SecurityGroup", Properties: { GroupName: "api" } };

it("calls no rule drift that a loop over an unknown list may add", async () => {
  const Properties = { GroupId: { Ref: "Web" }, IpProtocol: "-1", CidrIp: { Ref: "Range" } };
  const loop = ["Range", { Ref: "Ranges" }, { "From&{Range}": { Type: "AWS::EC2::SecurityGroupIngress", Properties } }];
  const code = stack(
    { Web: API, "Fn::ForEach::Rules": loop },
    { Parameters: { Ranges: { Type: "CommaDelimitedList" } } },
  );
  expect(await graded(code, estate(live("api", [allow("tcp/443", OFFICE)])))).toEqual(["medium reference-unresolved"]);
});

it("reads a host's groups after another host that refers to itself", async () => {
  const host = (groups) => ({ Type: "AWS::EC2::Instance", Properties: { SecurityGroupIds: groups } });
  const Resources = { Web: API, Broken: host({ "Fn::If": ["Loop", [], []] }), Sound: host([{ Ref: "Web" }]) };
  const { attachments } = await load(stack(Resources, { Conditions: { Loop: { Condition: "Loop" } } }));
  expect(attachments.map(({ resource }) => resource.id)).toEqual(["Sound"]);
});

it.each([
  ["aws-load-balancer-internal", undefined, true],
  ["aws-load-balancer-internal", "false", true],
  ["aws-load-balancer-internal", "true", false],
  ["aws-load-balancer-scheme", undefined, true],
  ["aws-load-balancer-scheme", "internal", false],
  ["azure-load-balancer-internal", "true", false],
])("a Service whose %s is a placeholder given as %s is exposed: %s", async (name, value, isExposed) => {
  const metadata = { name: "db", annotations: { [`service.beta.kubernetes.io/${name}`]: "$IT" } };
  const service = {
    apiVersion: "v1",
    kind: "Service",
    metadata,
    spec: { type: "LoadBalancer", ports: [{ port: 5432 }] },
  };
  const { findings } = await reportOf({ "db.json": service }, undefined, { variables: value && { IT: value } });
  expect(findings.map(({ check }) => check)).toEqual(isExposed ? ["internet-exposure"] : []);
});

// One intent, written in every format, gives the same findings. `found` also runs each through an export.
import { describe, expect, it } from "vitest";
import { allow, awsSnapshot, groups, prefixList } from "../support/aws.ts";
import { nsg, rule, template } from "./formats/arm/support.ts";
import { aState, estate, exportOf, found, group, ingress, live, reportOf, resource } from "./formats/terraform/code.ts";

const [OFFICE, SECRET] = ["192.0.2.0/24", "198.51.100.99/32"];

const stack = (Resources, Parameters = {}) => ({ "stack.json": { Parameters, Resources } });
const cfnGroup = (rules) => ({
  Type: "AWS::EC2::SecurityGroup",
  Properties: { GroupName: "api", SecurityGroupIngress: rules },
});
const cfnRule = (CidrIp, port: unknown = 22) => ({ IpProtocol: "tcp", FromPort: port, ToPort: port, CidrIp });
const cloudFormation = (source, parameter?) =>
  stack({ Api: cfnGroup([cfnRule(source)]) }, parameter && { p: parameter });
const terraform = (source, variable = "") =>
  `variable "p" {\n${variable}\n}\n${group("api", ingress(22, `cidr_blocks = [${source}]`))}`;
const arm = (sourceAddressPrefix, parameter?) => ({
  "main.json": template([nsg("api", [rule("ssh", { sourceAddressPrefix })])], {
    parameters: parameter && { p: parameter },
  }),
});
const state = (cidr) =>
  aState({
    "aws_security_group.api": {
      id: "sg-api",
      name: "api",
      ingress: [{ protocol: "tcp", from_port: 22, to_port: 22, cidr_blocks: [cidr] }],
      egress: [],
    },
  });

const literal = (cidr) => ({
  yaml: {
    "driftwall.yaml": `version: 1\nfirewalls: [{ match: { name: api }, ingress: [{ protocol: tcp, ports: 22, from: ${cidr} }] }]`,
  },
  terraform: terraform(`"${cidr}"`),
  state: { "prod.tfstate": state(cidr) },
  "source with state": { "main.tf": terraform("var.p"), "terraform.tfstate": state(cidr) },
  cloudFormation: cloudFormation(cidr),
  arm: arm(cidr),
});
const unknownOfSize = (length) => ({
  terraform: terraform(`"\${var.p}/${length}"`),
  cloudFormation: cloudFormation({ "Fn::Sub": `\${p}/${length}` }, { Type: "String" }),
  arm: arm(`[concat(parameters('p'), '/${length}')]`, { type: "string" }),
});
const secret = (cidr) => ({
  terraform: terraform("var.p", `default = "${cidr}"\nsensitive = true`),
  cloudFormation: cloudFormation({ Ref: "p" }, { Type: "String", NoEcho: true, Default: cidr }),
  "cloudFormation, joined": cloudFormation(
    { "Fn::Sub": `\${p}/${cidr.split("/")[1]}` },
    { Type: "String", NoEcho: "true", Default: cidr.split("/")[0] },
  ),
  "cloudFormation, in a list": cloudFormation(
    { "Fn::Select": [0, { Ref: "p" }] },
    { Type: "CommaDelimitedList", NoEcho: true, Default: `${cidr}, ${OFFICE}` },
  ),
  arm: arm("[parameters('p')]", { type: "securestring", defaultValue: cidr }),
});

const UNRESOLVED = "reference-unresolved api";
const added = (cidr) => `drift-added api: TCP 22 from ${cidr}`;
const OPEN = "internet-exposure api: TCP 22 from 0.0.0.0/0";

const CASES: [string, Record<string, unknown>, string[] | undefined, string[]][] = [
  ["in step", literal(OFFICE), [OFFICE], []],
  ["a range added", literal(OFFICE), [OFFICE, "10.0.0.0/8"], [added("10.0.0.0/8")]],
  ["a range removed", literal(OFFICE), [], [`drift-removed api: TCP 22 from ${OFFICE}`]],
  ["open, under lint", literal("0.0.0.0/0"), undefined, [OPEN]],
  ["an unknown host", unknownOfSize(32), [SECRET, "10.0.0.0/8"], [added("10.0.0.0/8"), UNRESOLVED]],
  ["an unknown /24", unknownOfSize(24), [OFFICE, "10.0.0.0/8"], [added("10.0.0.0/8"), UNRESOLVED]],
  ["a secret, under lint", secret(SECRET), undefined, []],
  ["an open secret, under lint", secret("0.0.0.0/0"), undefined, [OPEN]],
];

function liveFor(format: string, sources: string[]) {
  if (format !== "arm") return estate(live("api", allow("tcp/22", ...sources)));
  const id = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/networkSecurityGroups/api";
  const rules = sources.map((sourceAddressPrefix, at) => rule(`r${at}`, { sourceAddressPrefix, priority: 100 + at }));
  return awsSnapshot([{ value: [nsg("api", rules, { id, location: "westeurope" })] }], "azure:s");
}

describe.each(CASES)("%s", (_, formats, sources, expected) => {
  it.each(Object.entries(formats))("in %s", async (format, code) => {
    const paths = format === "state" ? ["prod.tfstate"] : ["."];
    const findings = await found(code, sources && liveFor(format, sources), { paths });
    // An NSG's default rules admit its own network, whose ranges these replies leave out.
    expect(findings.map((each) => each.replace(/ to .*/, ""))).toEqual(expected);
  });
});

it.each(Object.entries(secret(SECRET)))("never prints a secret of %s", async (_, code) => {
  expect((await exportOf(code)) + JSON.stringify(await reportOf(code))).not.toContain("198.51.100.99");
});

const cfnList = (Cidr) => ({
  Type: "AWS::EC2::PrefixList",
  Properties: { PrefixListName: "offices", Entries: [{ Cidr }] },
});

it("never prints a secret entry of a prefix list", async () => {
  const rules = [{ ...cfnRule(undefined), SourcePrefixListId: { Ref: "List" } }];
  const code = stack({ List: cfnList({ Ref: "p" }), Api: cfnGroup(rules) }, { p: { NoEcho: true, Default: SECRET } });
  expect(await exportOf(code)).not.toContain("198.51.100.99");
});

it.each([
  ["Terraform", resource("aws_ec2_managed_prefix_list.offices", 'name = "offices"', `entry { cidr = "${OFFICE}" }`)],
  ["CloudFormation", stack({ List: cfnList(OFFICE) })],
])("finds an entry added to an unused prefix list of %s", async (_, code) => {
  const cloud = (...entries) => awsSnapshot([groups(), prefixList("offices", entries)]);
  expect(await found(code, cloud(OFFICE))).toEqual([]);
  expect(await found(code, cloud(OFFICE, "10.0.0.0/8"))).toEqual([
    expect.stringMatching(/^drift-added offices.*10\.0\.0\.0\/8/),
  ]);
});

it.each([
  ["RDS::DBInstance", { Engine: "postgres", Port: "6543" }, "Endpoint.Port", 6543],
  ["RDS::DBInstance", { Engine: "sqlserver-ex" }, "Endpoint.Port", 1433],
  ["RDS::DBCluster", { Engine: "aurora-mysql", DBClusterIdentifier: "shop" }, "Endpoint.Port", 3306],
  ["ElastiCache::ReplicationGroup", {}, "PrimaryEndPoint.Port", 6379],
  ["RDS::DBInstance", { Engine: "postgres", DBSnapshotIdentifier: "old" }, "Endpoint.Port", undefined],
])("knows the port of %s with %j", async (type, Properties, attribute, port) => {
  const rules = [cfnRule(OFFICE, { "Fn::GetAtt": ["Db", attribute] })];
  const code = stack({ Db: { Type: `AWS::${type}`, Properties }, Api: cfnGroup(rules) });
  expect(await found(code, estate(live("api", allow(`tcp/${port ?? 1}`, OFFICE))))).toEqual(port ? [] : [UNRESOLVED]);
});

it.each([
  ["a URL", "https://example.com/v1/cache/stack.json"],
  ["Fn::Sub", { "Fn::Sub": `https://\${Bucket}/\${Prefix}cache/stack.json` }],
  ["Fn::Join", { "Fn::Join": ["/", [{ Ref: "Base" }, "cache", "stack.json"]] }],
])("tells nested namesakes apart by %s", async (_, TemplateURL) => {
  const child = cloudFormation({ Ref: "p" }, { Default: OFFICE })["stack.json"];
  const Cache = { Type: "AWS::CloudFormation::Stack", Properties: { TemplateURL, Parameters: { p: "0.0.0.0/0" } } };
  const { findings } = await reportOf({ ...stack({ Cache }), "cache/stack.json": child, "ledger/stack.json": child });
  expect(findings).toMatchObject([{ check: "internet-exposure", rules: [{ file: "cache/stack.json" }] }]);
});

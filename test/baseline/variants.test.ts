import { expect, it } from "vitest";
import { loadBaseline } from "../../shared/baseline/load.ts";
import { lint, scan } from "../../shared/scan.ts";
import { aGroup, allow, awsSnapshot, groups } from "../support/aws.ts";
import { memoryFiles } from "../support/memory.ts";
import { findingsOf, NOW } from "../support/scan.ts";

const group = (source) => `resource "aws_security_group" "a" {
  name = "a"
  ingress {
    protocol = "tcp"
    from_port = 22
    to_port = 22
    cidr_blocks = ${source}
  }
}
`;
const ROOT = `variable "ssh" {}\nvariable "env" {}\n${group("var.ssh")}`;
const [OPEN, CLOSED] = ['ssh = ["0.0.0.0/0"]', 'ssh = ["10.0.0.0/8"]'];
const LITERAL = `variable "env" {}\n${group('["0.0.0.0/0"]')}`;
const call = (source, more = "") => `module "m" {\n source = "${source}"\n ${more}\n}\n`;
const TEMPLATE = `Parameters: { Ssh: { Type: String } }
Resources:
  A:
    Type: AWS::EC2::SecurityGroup
    Properties: { SecurityGroupIngress: [{ IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: !Ref Ssh }] }`;
const parameters = (value) => JSON.stringify([{ ParameterKey: "Ssh", ParameterValue: value }]);
const load = (tree, options = {}) =>
  loadBaseline(
    ["r"],
    memoryFiles(Object.fromEntries(Object.entries(tree).map(([path, text]) => [`r/${path}`, text]))),
    options,
  );
const linted = async (tree, options = {}) => lint(await load(tree, { everyVariant: true, ...options }), NOW).findings;
const brief = ({ check, severity, scope }) =>
  `${check === "internet-exposure" ? "open" : "unknown"} ${severity} ${scope}`;

it.each([
  ["files below a root", { "main.tf": ROOT, "e/a.tfvars": OPEN, "e/b.tfvars": CLOSED }, ["open high r (r/e/a.tfvars)"]],
  [
    "files beside a root",
    { "tf/main.tf": ROOT, "a/terraform.tfvars": OPEN },
    ["open high r/tf (r/a/terraform.tfvars)"],
  ],
  [
    "a rule that no file changes",
    { "main.tf": LITERAL, "a.tfvars": "env = 1", "b.tfvars": "env = 2" },
    ["open high r"],
  ],
  [
    "a file that leaves the source out",
    { "main.tf": ROOT, "a.tfvars": CLOSED, "b.tfvars": "env = 1" },
    ["unknown medium r (r/b.tfvars)"],
  ],
  ["a file for something else", { "main.tf": ROOT, "a.tfvars": "bucket = 1" }, ["unknown medium r"]],
  ["a broken file", { "main.tf": ROOT, "a.tfvars": "ssh = [" }, ["unknown medium r (r/a.tfvars)"]],
  ["a shared file", { "main.tf": ROOT, "common.tfvars": CLOSED, "e/a.tfvars": "env = 1" }, []],
  ["backend settings", { "main.tf": ROOT, "a/backend.tf": 'key = "a"', "a/a.tfvars": CLOSED }, []],
  [
    "parameter files",
    { "t/a.yaml": TEMPLATE, "p/x.json": parameters("0.0.0.0/0"), "p/y.json": parameters("10.0.0.0/8") },
    ["open high r/t/a.yaml (r/p/x.json)"],
  ],
  [
    "another template's parameter file",
    { "web.yaml": TEMPLATE, "db.yaml": TEMPLATE, "web-prod.json": parameters("10.0.0.0/8") },
    ["unknown medium r"],
  ],
  [
    "an environment named test",
    { "modules/a/main.tf": ROOT, "prod/a.tf": call("../modules/a", CLOSED), "test/a.tf": call("../modules/a", OPEN) },
    ["open high r/test"],
  ],
  ["an example that repeats its module", { "main.tf": LITERAL, "examples/a/a.tf": call("../..") }, ["open high r"]],
  ["an unused module", { "main.tf": group("[]"), "modules/a/main.tf": ROOT }, ["unknown low r/modules/a"]],
  ["only an unused module", { "main.tf": "terraform {}", "modules/a/main.tf": ROOT }, ["unknown medium r/modules/a"]],
  ["a module that holds no firewall", { "main.tf": call("terraform-aws-modules/iam/aws//modules/iam-role") }, []],
  ["a CDK app", { "cdk.json": '{ "app": "node app.js" }' }, ["unknown medium r"]],
])("lints a tree with %s", async (_, tree, expected) => {
  expect((await linted(tree)).map(brief)).toEqual(expected);
});

it("names every file that gives a finding, and uses only one that is named", async () => {
  const tree = { "main.tf": ROOT, "a.tfvars": OPEN, "b.tfvars": OPEN, "c.tfvars": CLOSED };
  expect((await linted(tree)).map(({ notes }) => notes.at(-1))).toEqual([
    "It is found with the values in r/a.tfvars and r/b.tfvars.",
  ]);
  expect(await linted(tree, { variableFiles: ["r/c.tfvars"] })).toEqual([]);
});

it("names the files in a scan, and uses none", async () => {
  const baseline = await load({ "main.tf": ROOT, "e/prod.tfvars": CLOSED });
  const snapshots = [awsSnapshot([groups(aGroup("a", allow("tcp/22", "10.0.0.0/8")))])];
  expect(
    findingsOf(await scan({ snapshots, baseline, now: NOW }), "reference").map(({ remedy }) => remedy.text),
  ).toEqual([expect.stringContaining("It may be set in r/e/prod.tfvars.")]);
});

it("keeps an ARM parameter file from the other formats", async () => {
  const file = JSON.stringify({ contentVersion: "1.0.0.0", parameters: { ssh: { value: "*" } } });
  const tree = { "tf/main.tf": LITERAL, "a.yaml": TEMPLATE, ".p.json": file };
  const findings = await linted(tree, { variableFiles: ["r/.p.json"] });
  expect(findings.map(brief)).toEqual(["open high r/tf", "unknown medium r"]);
});

it("says once that a template's whole list of rules is unknown", async () => {
  const properties = { securityRules: "[parameters('rules')]" };
  const template = {
    contentVersion: "1.0.0.0",
    parameters: { rules: { type: "array" } },
    resources: [{ type: "Microsoft.Network/networkSecurityGroups", apiVersion: "2020-01-01", name: "web", properties }],
  };
  expect((await linted({ "a.json": JSON.stringify(template) })).map(({ summary }) => summary)).toEqual([
    "Rules of web cannot be known, as parameters('rules') has no value",
  ]);
});

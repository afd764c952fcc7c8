import { describe, expect, it } from "vitest";
import { loadBaseline } from "../../shared/baseline/load.ts";
import { packBaseline, packedFiles } from "../../shared/fanout/packed-baseline.ts";
import { lint, scan } from "../../shared/scan.ts";
import { RefusedRead } from "../../shared/util/errors.ts";
import { aGroup, allow, awsSnapshot, groups } from "../support/aws.ts";
import { memoryFiles } from "../support/memory.ts";
import { findingsOf, NOW } from "../support/scan.ts";

const group = (name, cidr = "0.0.0.0/0") => `resource "aws_security_group" "${name}" {
  name = "${name}"
  ingress {
    protocol = "tcp"
    from_port = 22
    to_port = 22
    cidr_blocks = ["${cidr}"]
  }
}
`;
const template = (port) => `Resources:
  Db:
    Type: AWS::EC2::SecurityGroup
    Properties: { SecurityGroupIngress: [{ IpProtocol: tcp, FromPort: ${port}, ToPort: 22, CidrIp: 10.0.0.0/8 }] }
`;
const call = (name, source, more = "") => `module "${name}" {\n source = "${source}"\n ${more}\n}\n`;
const filesOf = (tree) =>
  memoryFiles(Object.fromEntries(Object.entries(tree).map(([path, text]) => [`repo/${path}`, text])));
const load = (tree) => loadBaseline(["repo"], filesOf(tree));
const unread = (report) =>
  findingsOf(report, "reference").map(({ severity, resource }) => `${severity} ${resource.file}`);
const OPEN = { "network/main.tf": group("jump") };
const SERVICE = "kind: Service\nmetadata:\n  name: {{ .Values.name }}-a\nspec:\n  type: {{ .Values.type }}\n";

describe("one part never stops the rest", () => {
  it.each([
    ["a broken root with a firewall", { "db/main.tf": `${group("db")}}` }, ["medium repo/db/main.tf"]],
    [
      "a broken root and its module",
      { "db/main.tf": `${call("a", "../sg")}}`, "sg/main.tf": group("a") },
      ["medium repo/db/main.tf", "low repo/sg/main.tf"],
    ],
    ["a broken root with none", { "dns/main.tf": "locals {" }, ["low repo/dns/main.tf"]],
    ["a root with a wrong address", { "db/main.tf": group("db", "10.0.0.999/8") }, ["medium repo/db/main.tf"]],
    ["a broken template", { "a.yaml": template("ssh"), "b.yaml": template(22) }, ["medium repo/a.yaml"]],
    ["a preprocessor's template", { "db/main.tf.j2": group("{{ name }}") }, ["medium repo/db/main.tf.j2"]],
    [
      "a template within another format",
      { "serverless.yml": "resources: { Resources: { A: { Type: AWS::EC2::SecurityGroup } } }" },
      ["medium repo/serverless.yml"],
    ],
    ["a dashboard", { "board.json": '{ "version": 1, "title": "Load", "panels": [] }' }, []],
    ["broken YAML of another tool", { "site.yaml": "a: [" }, []],
    ["a file past a limit", { "deep.yaml": `a: ${"[".repeat(2000)}${"]".repeat(2000)}` }, ["low repo/deep.yaml"]],
    ["an example", { "examples/a/main.tf": group("a") }, ["low repo/examples/a/main.tf"]],
    ["a root above it", { "versions.tf": "terraform {}" }, []],
    [
      "a chart with a balancer",
      {
        "c/Chart.yaml": "name: c",
        "c/values.yaml": "type: LoadBalancer",
        "c/t/a.yaml": SERVICE,
        "c/t/b.yaml": SERVICE,
      },
      ["medium repo/c/t/a.yaml"],
    ],
    [
      "modules that suggest no firewall",
      { "a/main.tf": call("key", "acme/kms/aws") + call("logs", "acme/bucket/aws") },
      ["low repo/a/main.tf"],
    ],
    [
      "two calls of a module that is given rules",
      {
        "a/main.tf": call("a", "acme/db/aws", "ingress_rules = []"),
        "b/main.tf": call("b", "acme/db/aws", "ingress_rules = []"),
      },
      ["medium repo/a/main.tf"],
    ],
  ])("%s", async (_, tree, expected) => {
    const report = lint(await load({ ...OPEN, ...tree }), NOW);
    expect(findingsOf(report, "internet").map(({ resource }) => resource.name)).toEqual(["jump"]);
    expect(unread(report)).toEqual(expected);
  });

  it("reports each of many broken templates, and reads the sound one", async () => {
    const broken = Array.from({ length: 9 }, (_, at) => [`${at}.yaml`, template("ssh")]);
    const baseline = await load({ ...Object.fromEntries(broken), "sound.yaml": template(22) });
    expect([baseline.unreadSources.length, baseline.firewalls.length]).toEqual([9, 1]);
  });

  it("reports a refused file, in the packed copy too", async () => {
    const files = filesOf({ ...OPEN, "link.yaml": "" });
    const refuse = async (file) => {
      if (file.endsWith("link.yaml")) throw new RefusedRead("leads outside the repository", { file });
      return files.read(file);
    };
    const packed = await packBaseline(["repo"], { ...files, read: refuse });
    const report = lint(await loadBaseline(["repo"], packedFiles(packed)), NOW);
    expect(report.findings.map(({ summary }) => summary)).toContain(
      "repo/link.yaml cannot be read: leads outside the repository",
    );
    expect(unread(report)).toEqual(["medium repo/link.yaml"]);
  });
});

it("fails a run that skipped every firewall", async () => {
  const baseline = await load({ "names/main.tf": "terraform {}", "examples/a/main.tf": group("a") });
  expect(unread(lint(baseline, NOW))).toEqual(["medium repo/examples/a/main.tf"]);
});

it.each([
  ["the named root", { "main.tf": "locals {" }],
  ["a baseline that does not parse", { ...OPEN, "rules.yaml": "version: 1\nfirewalls: [" }],
  ["a baseline with a misspelt section", { ...OPEN, "rules.yaml": "version: 1\nfirewals: []" }],
])("still refuses %s", async (_, tree) => {
  await expect(load(tree)).rejects.toThrow(/^repo\/(main.tf|rules.yaml):\d/);
});

it("does not call drift what a broken root may add to a group that it names", async () => {
  const baseline = await load({
    "a/main.tf": group("web", "10.0.0.0/8") + group("db", "10.0.0.0/8"),
    "b/main.tf": 'resource "aws_security_group_rule" "in" {\n security_group_id = data.aws_security_group.web.id',
  });
  const live = ["web", "db"].map((name) => aGroup(name, allow("tcp/22", "10.0.0.0/8", "192.168.0.0/24")));
  const report = await scan({ snapshots: [awsSnapshot([groups(...live)])], baseline, now: NOW });
  const added = findingsOf(report, "drift-added").filter(({ direction }) => direction === "ingress");
  expect(added.map(({ resource }) => resource.name)).toEqual(["db"]);
  expect(unread(report)).toEqual(["medium repo/b/main.tf"]);
});

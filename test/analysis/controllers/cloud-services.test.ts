import { describe, expect, it } from "vitest";
import { exportOf } from "../../baseline/formats/terraform/code.ts";
import { aGroup, allow, awsSnapshot, groups, tagList } from "../../support/aws.ts";
import { named } from "../../support/just-in-time.ts";
import { findingsOf, scanOf, trafficIn } from "../../support/scan.ts";
import { aVnet } from "../../support/vnet.ts";
import { aVpc } from "../../support/vpc.ts";

const drift = (report) => trafficIn(findingsOf(report, "drift"));
const EMPTY = 'firewalls: [{ match: { name: "*" }, ingress: [] }]';
const ELSEWHERE = "firewalls: [{ match: { name: other }, ingress: [] }]";

describe("a delegated subnet", () => {
  const DATABRICKS = ["Microsoft.Databricks/workspaces", "Microsoft.Databricks-workspaces_UseOnly_a"];
  const SQL = ["Microsoft.Sql/managedInstances", "Microsoft.Sql-managedInstances_UseOnly_mi-a"];
  const delegated = (serviceName, rules, more = {}) =>
    aVnet({ nsgs: { main: rules }, subnetNsg: "main", subnet: { delegations: [{ serviceName }] }, ...more });

  it.each([
    [DATABRICKS, "Tcp/22 AzureDatabricks VirtualNetwork", true],
    [DATABRICKS, "Tcp/3389 AzureDatabricks VirtualNetwork", false],
    [DATABRICKS, "Tcp/22 203.0.113.9 VirtualNetwork", false],
    [[SQL[0], DATABRICKS[1]], "Tcp/22 AzureDatabricks VirtualNetwork", false],
    [[DATABRICKS[0], "mine"], "Tcp/22 AzureDatabricks VirtualNetwork", false],
    [SQL, "* 10.1.0.0/24 10.1.0.0/24", true],
    [SQL, "Tcp/9000,9003 SqlManagement", true],
    [SQL, "* 10.0.0.0/8 10.1.0.0/24", false],
    [SQL, "Tcp/3342 Internet", false],
  ])("%j with %s is the service's: %s", async ([service, name], rule, isOwn) => {
    const report = await scanOf(delegated(service, [named(name, `100 Allow ${rule}`)]), EMPTY);
    expect([drift(report).length === 0, report.accepted.length > 0]).toEqual([isOwn, isOwn]);
  });

  const SSH = named(DATABRICKS[1], "200 Allow Tcp/22 AzureDatabricks VirtualNetwork");

  it("is not guessed where networks were not read", async () => {
    const report = await scanOf(delegated(DATABRICKS[0], [SSH], { without: ["virtualNetworks"] }), EMPTY);
    const [finding] = findingsOf(report, "drift");
    expect(finding.notes.join()).toContain("the virtual networks were not read");
    expect(finding.remedy.commands).toBeUndefined();
  });

  it("has no advice to remove the service's rule behind a wider one", async () => {
    const report = await scanOf(delegated(DATABRICKS[0], ["100 Allow Tcp/22 *", SSH]), EMPTY);
    expect(findingsOf(report, "rule-shadowed")).toEqual([]);
    expect(JSON.stringify(report.findings.map(({ remedy }) => remedy))).not.toContain("UseOnly");
  });
});

describe("EMR", () => {
  const TAGGED = { Tags: tagList({ "for-use-with-amazon-emr-managed-policies": "true" }) };
  const mesh = ["tcp/0-65535", "udp/0-65535", "icmp"].map((service) => allow(service, "sg-primary", "sg-core"));
  const cluster = (overrides, ...more) =>
    awsSnapshot([
      groups(aGroup("primary", [...mesh, ...more], overrides), aGroup("core", mesh, overrides), aGroup("other")),
    ]);

  it("does not take the customer's further group on a cluster's interfaces for one of its own", async () => {
    const TagSet = tagList({ "aws:elasticmapreduce:job-flow-id": "j-1" });
    const live = aVpc({
      groups: { primary: [...mesh, allow("tcp/0-65535", "sg-analysts")], core: mesh, analysts: [] },
      hosts: ["primary", "core"].map((name) => ({ name, groups: [name, "analysts"], TagSet })),
    });
    expect(drift(await scanOf(live, EMPTY))).toEqual([expect.stringMatching(/TCP.* from group:analysts$/)]);
  });

  it.each([
    ["tcp/8443", "72.21.196.64/29", []],
    ["tcp/8443", "203.0.113.9/32", ["TCP 8443 from 203.0.113.9"]],
    ["tcp/22", "sg-core", ["TCP 22 from group:core"]],
    ["udp/0-65535", "sg-other", ["all UDP from group:other"]],
  ])("with %s from %s has the drift %j", async (service, source, expected) => {
    expect(drift(await scanOf(cluster(TAGGED, allow(service, source)), EMPTY))).toEqual(expected);
  });

  const terraform = (rest: string, body = "") =>
    ["primary", "core"]
      .map((name) => `resource "aws_security_group" "${name}" {\n name = "${name}"\n${body}\n}\n`)
      .join("") + rest;
  const TERRAFORM = terraform(`resource "aws_emr_cluster" "jobs" {
    ec2_attributes {
      emr_managed_master_security_group = aws_security_group.primary.id
      emr_managed_slave_security_group = aws_security_group.core.id
    }
  }`);
  const group = (GroupName: string) => ({ Type: "AWS::EC2::SecurityGroup", Properties: { GroupName } });
  const Instances = {
    EmrManagedMasterSecurityGroup: { Ref: "A" },
    EmrManagedSlaveSecurityGroup: { "Fn::GetAtt": ["B", "GroupId"] },
  };
  const Resources = {
    A: group("primary"),
    B: group("core"),
    Jobs: { Type: "AWS::EMR::Cluster", Properties: { Instances } },
  };
  const inbound = (report) => findingsOf(report, "drift").filter(({ direction }) => direction === "ingress");

  it.each([
    ["main.tf", TERRAFORM],
    ["stack.json", JSON.stringify({ Resources })],
  ])("is shown by the cluster in %s", async (file, text) => {
    const report = await scanOf(cluster({}), { [file]: text });
    expect(inbound(report)).toEqual([]);
    expect(report.accepted.map(({ reason }) => reason)).toEqual(["Managed by Amazon EMR", "Managed by Amazon EMR"]);
  });

  it("is shown by an export of that code", async () => {
    const report = await scanOf(cluster({}), { "export.yaml": await exportOf({ "main.tf": TERRAFORM }) });
    expect(inbound(report)).toEqual([]);
    expect(report.accepted).toHaveLength(2);
  });

  it.each(["[ingress]", "all"])("is not shown by ignore_changes = %s, which the finding mentions", async (ignored) => {
    const found = inbound(
      await scanOf(cluster({}), { "main.tf": terraform("", `lifecycle {\n ignore_changes = ${ignored}\n}`) }),
    );
    expect(found.map(({ notes }) => notes.join())).toEqual(
      Array(2).fill(expect.stringMatching(/ignore_changes.*`controllers`/)),
    );
  });

  it("makes groups that are not unmanaged, until someone adds to one", async () => {
    const unmanaged = async (snapshot) =>
      findingsOf(await scanOf(snapshot, ELSEWHERE), "firewall-unmanaged").map(({ resource }) => resource.name);
    expect(await unmanaged(cluster(TAGGED))).toEqual([]);
    expect(await unmanaged(cluster(TAGGED, allow("tcp/22", "10.0.0.0/8")))).toEqual(["primary"]);
    expect(await unmanaged(cluster({}))).toEqual(["core", "primary"]);
  });
});

describe("Directory Service", () => {
  const NAME = "d-9367012345_controllers";
  const OWN = {
    name: "dc",
    groups: [NAME],
    Description: "AWS created network interface for directory d-9367012345",
    RequesterManaged: true,
    Attachment: {},
  };
  const rules = ["tcp/389", "tcp/445", "tcp/1024-65535"].map((service) => allow(service, "0.0.0.0/0"));

  it.each([
    ["as it was made", [OWN], [], ["internet-exposure low"]],
    [
      "with RDP added",
      [OWN],
      [allow("tcp/3389", "0.0.0.0/0")],
      ["internet-exposure medium", "firewall-unmanaged info"],
    ],
    [
      "on an instance",
      [{ ...OWN, Attachment: { InstanceId: "i-1" } }],
      [],
      ["internet-exposure medium", "firewall-unmanaged info"],
    ],
    [
      "on a public host too",
      [OWN, { name: "web", groups: [NAME], subnet: "public", publicIp: "192.0.2.1" }],
      [],
      ["internet-exposure critical", "firewall-unmanaged info"],
    ],
  ])("%s", async (_, hosts, more, expected) => {
    const { findings } = await scanOf(aVpc({ groups: { [NAME]: [...rules, ...more], other: [] }, hosts }), ELSEWHERE);
    expect(findings.map(({ check, severity }) => `${check} ${severity}`)).toEqual(expected);
  });

  it.each([
    ["low", []],
    ["medium", [allow("tcp/22", "10.0.0.0/8")]],
  ])("is %s drift before its interfaces exist, with %j added", async (severity, more) => {
    const report = await scanOf(aVpc({ groups: { [NAME]: [...rules, ...more] } }), EMPTY);
    expect(findingsOf(report, "drift").map((each) => each.severity)).toEqual([severity]);
  });

  it("has no advice to change its rules", async () => {
    const [{ remedy }] = (await scanOf(aVpc({ groups: { [NAME]: rules }, hosts: [OWN] }))).findings;
    expect(remedy).toMatchObject({
      text: expect.stringContaining("Keep the rules"),
      commands: undefined,
      sources: undefined,
    });
  });
});

// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is the syntax of Fn::Sub
import { describe, expect, it } from "vitest";
import { aGateway, aGroup, allow, awsSnapshot, egress, groups, prefixList, tagList } from "../../../support/aws.ts";
import { findingsOf, lintOf, trafficIn } from "../../../support/scan.ts";
import { deployed, https, scanFolder, template } from "./support.ts";

const OFFICE = "203.0.113.0/24";
const office = allow("tcp/443", OFFICE);
const ssh = allow("tcp/22", "10.9.0.0/16");
const NEEDED = "Parameters: { Needed: { Type: String } }\nConditions: { Maybe: !Equals [!Ref Needed, x] }";
const web = template(`[${https(OFFICE)}]`);
const named = `${web}      GroupName: web`;

const told = (report) =>
  report.findings
    .filter(({ check }) => check !== "firewall-unmanaged")
    .map((finding) => [finding.check, finding.resource.id, ...trafficIn([finding])].join(" "));
const against = async (text: string, ...live: object[]) =>
  told(await scanFolder(awsSnapshot([groups(...live)]), { "app.yaml": text }));
const sshOn = (id: string) => [`drift-added ${id} TCP 22 from 10.9.0.0/16`];

describe("a group is found", () => {
  const [prod, dev] = ["prod", "dev"].map((stack) => deployed(stack, "Web", [office, ssh]));
  it.each([
    { name: "by its logical id", text: web, live: [prod], id: "sg-prod-Web" },
    { name: "by tags before name", text: named, live: [aGroup("web"), prod], id: "sg-prod-Web" },
    { name: "by name without tags", text: named, live: [aGroup("web", [office, ssh])], id: "sg-web" },
    { name: "by its generated name", text: web, live: [aGroup("x-Web-1AB", [office, ssh])], id: "sg-x-Web-1AB" },
    { name: "among stacks by its name", text: named, live: [dev, { ...prod, GroupName: "web" }], id: "sg-prod-Web" },
    {
      name: "among stacks by its own tags",
      text: `${web}      Tags: [{ Key: Env, Value: dev }]`,
      live: [prod, { ...dev, Tags: [...dev.Tags, ...tagList({ Env: "dev" })] }],
      id: "sg-dev-Web",
    },
    {
      name: "among stacks by the file's name",
      text: web,
      live: [prod, deployed("app", "Web", [office, ssh])],
      id: "sg-app-Web",
    },
  ])("$name", async ({ text, live, id }) => {
    expect(await against(text, ...live)).toEqual(sshOn(id));
  });

  it("in neither of two stacks that fit equally", async () => {
    expect(await against(web, prod, dev)).toEqual(["reference-unresolved Web"]);
  });

  it.each([
    ["", ["firewall-missing Web"]],
    ["    Condition: Maybe", ["reference-unresolved Web"]],
    ["      GroupName: !Ref Needed", ["reference-unresolved Web"]],
  ])("nowhere, with %j", async (rest, expected) => {
    expect(await against(template("[]", NEEDED, rest), aGroup("other"))).toEqual(expected);
  });

  it("by the one of two templates that its stack is named after", async () => {
    const files = { "a.yaml": template("[]"), "prod.yaml": web };

    expect(told(await scanFolder(awsSnapshot([groups(prod)]), files))).toEqual([
      ...sshOn("sg-prod-Web"),
      "reference-unresolved a.yaml/Web",
    ]);
  });

  it("and is not looked for when its condition is false", async () => {
    expect(await against(template("[]", "Conditions: { No: !Equals [a, b] }", "    Condition: No"))).toEqual([]);
  });
});

describe("what is not known is not drift, and the rest still is", () => {
  it.each([
    ["a source", `[${https("!Ref Needed")}]`],
    ["a port", `[{ IpProtocol: tcp, FromPort: !Ref Needed, ToPort: 443, CidrIp: ${OFFICE} }]`],
    ["a rule's condition", `[!If [Maybe, ${https(OFFICE)}, ${https("10.1.0.0/16")}]]`],
  ])("%s", async (_name, ingress) => {
    expect(await against(template(ingress, NEEDED), deployed("s", "Web", [office, ssh]))).toEqual([
      ...sshOn("sg-s-Web"),
      "reference-unresolved sg-s-Web",
    ]);
  });
});

describe("egress", () => {
  const declare = (rule: string) => template("[]", "", `      SecurityGroupEgress: [${rule}]`);
  const noEgress = declare("{ IpProtocol: icmp, FromPort: 252, ToPort: 86, CidrIp: 255.255.255.255/32 }");
  it.each([
    { name: "is open by default", text: template("[]"), live: allow("all", "0.0.0.0/0", "::/0"), checks: [] },
    { name: "is not compared where none is declared", text: template("[]"), live: [], checks: [] },
    {
      name: "drifts when a declared rule is gone",
      text: declare(https("0.0.0.0/0")),
      live: [],
      checks: ["drift-removed"],
    },
    {
      name: "loses the default to a rule",
      text: declare(https("0.0.0.0/0")),
      live: allow("all", "0.0.0.0/0"),
      checks: ["drift-added"],
    },
    { name: "may keep its dummy rule", text: noEgress, live: allow("icmp/252-86", "255.255.255.255/32"), checks: [] },
    { name: "may lack its dummy rule", text: noEgress, live: [], checks: [] },
  ])("$name", async ({ text, live, checks }) => {
    const found = await against(text, deployed("s", "Web", [], { IpPermissionsEgress: live }));

    expect(found.map((each) => each.split(" ")[0])).toEqual(checks);
  });
});

const standalone = (group: string, source: string) => `  In:
    Type: AWS::EC2::SecurityGroupIngress
    Properties: { GroupId: ${group}, IpProtocol: tcp, FromPort: 443, ToPort: 443, ${source} }`;

it("holds a rule on someone else's group to that rule alone", async () => {
  const text = `Resources:\n${standalone("sg-shared", `CidrIp: ${OFFICE}`)}`;

  expect(await against(text, aGroup("shared", [office, ssh]))).toEqual([]);
  expect(await against(text, aGroup("shared", [ssh]))).toEqual([`drift-removed sg-shared TCP 443 from ${OFFICE}`]);
});

it("joins stacks through their exports", async () => {
  const files = {
    "network.yaml": `${web}Outputs:\n  Id: { Value: !Ref Web, Export: { Name: !Sub "\${AWS::StackName}-Web" } }`,
    "app.yaml": template(
      "[]",
      "",
      standalone("!ImportValue network-Web", "SourceSecurityGroupId: !GetAtt Web.GroupId"),
    ),
  };
  const live = (...more) =>
    awsSnapshot([groups(deployed("app", "Web"), deployed("network", "Web", [office, ...more]))]);

  expect(told(await scanFolder(live(allow("tcp/443", "sg-app-Web")), files))).toEqual([]);
  expect(told(await scanFolder(live(), files))).toEqual([
    expect.stringMatching(/^drift-removed sg-network-Web TCP 443/),
  ]);
});

it("gives each nested stack its own parameters, and reads their outputs", async () => {
  const nest = (id: string, block: string) => `  ${id}:
    Type: AWS::CloudFormation::Stack
    Properties: { TemplateURL: !Sub "https://\${Bucket}.example.com/v1/group.yaml", Parameters: { From: ${block} } }`;
  const files = {
    "root.yaml": `Resources:\n${nest("A", OFFICE)}\n${nest("B", "10.2.0.0/16")}\n${standalone("!GetAtt B.Outputs.Id", `CidrIp: ${OFFICE}`)}`,
    "parts/group.yaml": template(
      `[${https("!Ref From")}]`,
      "Parameters: { From: { Default: 0.0.0.0/0 } }",
      "Outputs: { Id: { Value: !Ref Web } }",
    ),
  };
  const live = groups(
    deployed("root-A-1X", "Web", [office, ssh]),
    deployed("other-B-2Y", "Web", [office, allow("tcp/443", "10.2.0.0/16")]),
  );

  expect(told(await scanFolder(awsSnapshot([live]), files))).toEqual(sshOn("sg-root-A-1X-Web"));
});

it("reports a template that nests itself", async () => {
  const text = "Resources:\n  Me: { Type: AWS::CloudFormation::Stack, Properties: { TemplateURL: ./a.yaml } }";

  expect((await scanFolder([], { "a.yaml": text })).findings).toMatchObject([
    { summary: expect.stringContaining("stacks nest in themselves"), resource: { line: 2 } },
  ]);
});

it("evaluates a template for the region of each group", async () => {
  const text = template(
    `[${https('!FindInMap [Blocks, !Ref "AWS::Region", Office]')}]`,
    `Mappings: { Blocks: { us-east-1: { Office: ${OFFICE} }, eu-west-1: { Office: 10.2.0.0/16 } } }`,
  );
  const snapshots = ["us-east-1", "eu-west-1"].map((region) =>
    awsSnapshot([groups(deployed(region, "Web", [office]))], `aws:111111111111:${region}`),
  );

  expect(told(await scanFolder(snapshots, { "app.yaml": text }))).toEqual([
    `drift-added sg-eu-west-1-Web TCP 443 from ${OFFICE}`,
    "drift-removed sg-eu-west-1-Web TCP 443 from 10.2.0.0/16",
  ]);
});

it("follows the address of a NAT gateway's Elastic IP", async () => {
  const text = template(
    `[${https('!Sub "${Eip}/32"')}]`,
    "",
    `  Eip: { Type: AWS::EC2::EIP }
  Nat: { Type: AWS::EC2::NatGateway, Properties: { AllocationId: !GetAtt Eip.AllocationId } }`,
  );
  const gateway = aGateway("out", ["198.51.100.7"], { Tags: tagList({ "aws:cloudformation:logical-id": "Nat" }) });
  const scanWith = (...rules) =>
    scanFolder(awsSnapshot([groups(deployed("s", "Web", rules)), egress([gateway])]), { "app.yaml": text });

  expect(told(await scanWith(allow("tcp/443", "198.51.100.7/32")))).toEqual([]);
  expect(told(await scanWith())).toEqual(["nat-missing sg-s-Web TCP 443 from 198.51.100.7"]);
  expect((await lintOf({ "app.yaml": text })).findings).toEqual([]);
});

it("does not take another deployment's gateway for its own", async () => {
  const text = template(
    `[${https('!Sub "${Eip}/32"')}]`,
    "",
    `  Eip: { Type: AWS::EC2::EIP }
  Nat: { Type: AWS::EC2::NatGateway, Properties: { AllocationId: !GetAtt Eip.AllocationId } }`,
  );
  const gateway = aGateway("out", ["198.51.100.7"], { Tags: tagList({ "aws:cloudformation:logical-id": "Nat" }) });
  const snapshots = [
    awsSnapshot([groups(deployed("s", "Web")), egress([])]),
    awsSnapshot([egress([gateway])], "aws:222222222222:us-east-1"),
  ];
  const include = 'version: 1\ninclude: [{ path: app.yaml, scopes: "aws:111111111111:*" }]';
  const report = await scanFolder(snapshots, { "app.yaml": text, "driftwall.yaml": include });

  expect(report.findings.map(({ check }) => check)).toEqual(["reference-unresolved"]);
});

it("holds a prefix list to its declared entries", async () => {
  const text = template(
    "[{ IpProtocol: tcp, FromPort: 443, ToPort: 443, SourcePrefixListId: !Ref Offices }]",
    "",
    `  Offices: { Type: AWS::EC2::PrefixList, Properties: { Entries: [{ Cidr: ${OFFICE} }] } }`,
  );
  const live = [
    groups(deployed("s", "Web", allow("tcp/443", "pl-offices"))),
    prefixList("offices", [OFFICE, "10.2.0.0/16"]),
  ];
  const report = await scanFolder(awsSnapshot(live), { "app.yaml": text });

  expect(trafficIn(findingsOf(report, "drift", "reference"))).toEqual(["TCP 443 from 10.2.0.0/16"]);
});

it("reads another stack's output by the names in a CDK manifest", async () => {
  const source = "{ Fn::GetStackOutput: { StackName: network, OutputName: Office } }";
  const artifact = { type: "aws:cloudformation:stack", properties: { templateFile: "a.yaml", stackName: "network" } };
  const files = {
    "manifest.json": { version: "48.0.0", artifacts: { A: artifact } },
    "a.yaml": `AWSTemplateFormatVersion: 2010-09-09\nOutputs: { Office: { Value: ${OFFICE} } }`,
    "b.yaml": template(`[${https(source)}]`),
  };
  const report = await scanFolder(awsSnapshot([groups(deployed("b", "Web", [office, ssh]))]), files);

  expect(told(report)).toEqual(sshOn("sg-b-Web"));
});

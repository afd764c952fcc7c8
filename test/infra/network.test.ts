import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Template } from "aws-cdk-lib/assertions";
import { SecurityGroup, SubnetType, Vpc } from "aws-cdk-lib/aws-ec2";
import { beforeAll, describe, expect, it } from "vitest";
import { Driftwall } from "../../infra/index.ts";
import { parseSettings } from "../../shared/fanout/settings.ts";
import { aVpc, freshFolder, newStack, SUBNETS, synth, VARIANTS } from "../support/synth.ts";

const GROUP = "sg-0123456789abcdef0";
const VPC = "vpc-0123456789abcdef0";
const WRITES = [
  "AssignPrivateIpAddresses",
  "CreateNetworkInterface",
  "DeleteNetworkInterface",
  "UnassignPrivateIpAddresses",
].map((name) => `ec2:${name}`);

const propertiesOf = (template, type) =>
  Object.values(template.findResources(`AWS::${type}`)).map(({ Properties }) => Properties);
const placements = (template) => propertiesOf(template, "Lambda::Function").map(({ VpcConfig }) => VpcConfig);

describe("in a VPC", () => {
  let plain: ReturnType<typeof synth>;
  let placed: ReturnType<typeof synth>;
  beforeAll(() => {
    [plain, placed] = [synth({}), synth(VARIANTS["a VPC"])];
  });

  it("runs every function in the private subnets, in one group that only sends HTTPS", () => {
    const [group] = placed.all("EC2::SecurityGroup");
    const config = { SubnetIds: SUBNETS, SecurityGroupIds: [{ "Fn::GetAtt": [group.id, "GroupId"] }] };
    expect(placements(placed.template)).toEqual([config, config]);
    expect(group.Properties.SecurityGroupIngress).toBeUndefined();
    expect(group.Properties.SecurityGroupEgress).toMatchObject([{ IpProtocol: "tcp", FromPort: 443, ToPort: 443 }]);
  });

  it("adds that group and replaces nothing", () => {
    const ids = ({ template }) => Object.keys(template.toJSON().Resources);
    expect(
      ids(placed)
        .filter((id) => !id.includes("SecurityGroup"))
        .sort(),
    ).toEqual(ids(plain).sort());
    expect(placements(plain.template)).toEqual([undefined, undefined]);
  });

  it.each([
    { role: "WatchRole", reads: [] },
    { role: "HeraldRole", reads: ["ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets"] },
  ])("lets Lambda make interfaces with $role, and denies that to the code", ({ role, reads }) => {
    const statements = (stack, effect) =>
      stack.named("IAM::Policy", role).Properties.PolicyDocument.Statement.filter(({ Effect }) => Effect === effect);
    const allowed = (stack) => new Set(statements(stack, "Allow").flatMap(({ Action }) => Action));
    expect(new Set([...allowed(placed)].filter((action) => !allowed(plain).has(action)))).toEqual(
      new Set([...WRITES, ...reads]),
    );
    const [denied] = statements(placed, "Deny");
    expect(denied.Action.toSorted()).toEqual(WRITES);
    expect(denied.Condition).toEqual({ Null: { "lambda:SourceFunctionArn": "false" } });
    expect(placed.named("IAM::Role", role).Properties.ManagedPolicyArns).toBeUndefined();
  });

  it("makes a function only once its role may make interfaces", () => {
    for (const { DependsOn } of placed.all("Lambda::Function")) expect(DependsOn.join()).toContain("RoleDefaultPolicy");
  });

  it("keeps the log for the retention, or else three months", () => {
    const days = ({ all }) => all("Logs::LogGroup").map(({ Properties }) => Properties.RetentionInDays);
    expect([days(plain), days(placed)]).toEqual([[90], [365]]);
  });

  it("passes the days of history to the scanner, only when they are given", () => {
    const settings = ({ scanner }) => scanner.Environment.Variables.DRIFTWALL_SETTINGS["Fn::Join"][1].join("");
    expect([plain, placed].map((stack) => parseSettings(settings(stack)).historyDays)).toEqual([undefined, 800]);
  });

  it("has no lifecycle rule that could expire the history", () => {
    const { Rules } = placed.all("S3::Bucket")[0].Properties.LifecycleConfiguration;
    expect(Rules.filter((rule) => rule.ExpirationInDays).map(({ Prefix }) => Prefix)).toEqual(["snapshots/"]);
  });
});

it("takes a selection of subnets and the app's own groups", () => {
  const stack = newStack();
  const subnetConfiguration = ["Apps", "Tools"].map((name) => ({ name, subnetType: SubnetType.PRIVATE_ISOLATED }));
  const vpc = new Vpc(stack, "Vpc", { maxAzs: 1, subnetConfiguration });
  const securityGroups = [new SecurityGroup(stack, "Own", { vpc })];
  new Driftwall(stack, "Watch", { vpc, vpcSubnets: { subnetGroupName: "Tools" }, securityGroups });
  const template = Template.fromStack(stack);
  template.resourceCountIs("AWS::EC2::SecurityGroup", 1);
  const config = {
    SubnetIds: [{ Ref: expect.stringContaining("Tools") }],
    SecurityGroupIds: [{ "Fn::GetAtt": [expect.stringContaining("Own"), "GroupId"] }],
  };
  expect(placements(template)).toEqual([config, config]);
});

it.each([
  { props: () => ({ vpc: VPC }), says: /vpc: must be a VPC/ },
  { props: () => ({ vpcSubnets: { onePerAz: true } }), says: /need vpc/ },
  { props: (stack) => ({ vpc: aVpc(stack), vpcSubnets: { subnets: [] } }), says: /vpcSubnets.subnets: is empty/ },
  { props: (stack) => ({ vpc: aVpc(stack), securityGroups: [] }), says: /securityGroups: is empty/ },
  { props: (stack) => ({ vpc: aVpc(stack), securityGroups: [GROUP] }), says: /securityGroups\[0\].*not its id/ },
  { props: () => ({ historyDays: 0 }), says: /historyDays: must be a whole number from 1/ },
  { props: () => ({ logRetention: 100 }), says: /logRetention: .* 90, 120,/ },
])("refuses props with $says", ({ props, says }) => {
  const stack = newStack();
  expect(() => new Driftwall(stack, "Watch", props(stack))).toThrow(says);
});

describe("the repository's app", () => {
  function run(context: object) {
    const out = freshFolder();
    const env = { PATH: process.env.PATH, CDK_OUTDIR: out, CDK_CONTEXT_JSON: JSON.stringify(context) };
    const result = spawnSync(process.execPath, ["--import", "tsx", "infra/app.ts"], { env, encoding: "utf8" });
    return { ...result, read: (name: string) => readFileSync(join(out, name), "utf8") };
  }

  it("takes ids as text or as lists, and looks nothing up", () => {
    const { status, stderr, read } = run({
      vpc: VPC,
      vpcSubnets: SUBNETS.join(", "),
      securityGroups: [GROUP],
      logRetention: "30",
      historyDays: "730",
    });
    expect(status, stderr).toBe(0);
    const template = Template.fromString(read("Driftwall.template.json"));
    expect(placements(template)).toEqual(Array(2).fill({ SubnetIds: SUBNETS, SecurityGroupIds: [GROUP] }));
    expect(propertiesOf(template, "Logs::LogGroup")).toMatchObject([{ RetentionInDays: 30 }]);
    expect(read("Driftwall.template.json")).toContain('historyDays\\":730');
    expect(JSON.parse(read("manifest.json")).missing).toBeUndefined();
  });

  it.each([
    { securityHub: "true", hubs: 1 },
    { securityHub: "false", hubs: 0 },
    { securityHub: "eu-west-1, us-east-1", hubs: 2 },
  ])("takes securityHub as the text $securityHub", ({ securityHub, hubs }) => {
    const { status, stderr, read } = run({ securityHub });
    expect(status, stderr).toBe(0);
    expect(read("Driftwall.template.json").match(/:product\//g) ?? []).toHaveLength(hubs);
  });

  it.each([
    { context: { vpc: VPC }, says: "vpc: give vpcSubnets too" },
    { context: { vpc: VPC, vpcSubnets: GROUP }, says: `vpcSubnets: "${GROUP}" is not an id such as subnet-` },
  ])("says $says", ({ context, says }) => {
    expect(run(context)).toMatchObject({ status: 2, stderr: expect.stringContaining(says) });
  });
});

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { CfnParameter, Duration } from "aws-cdk-lib";
import { Annotations, Match, Template } from "aws-cdk-lib/assertions";
import { ManagedPolicy } from "aws-cdk-lib/aws-iam";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { beforeAll, describe, expect, it } from "vitest";
import { Driftwall } from "../../infra/index.ts";
import { MEMBER_TEMPLATE, READER_POLICY } from "../../infra/member-template.ts";
import { CHANGE_PATTERN, HUB_PATTERN, listPattern } from "../../infra/watched-calls.ts";
import { loadBaseline } from "../../shared/baseline/load.ts";
import { packedFiles } from "../../shared/fanout/packed-baseline.ts";
import { parseSettings } from "../../shared/fanout/settings.ts";
import { SERVICE_KINDS } from "../../shared/model/service-lists/all.ts";
import { AWS_ORGANIZATION_ACTIONS, readActions } from "../../shared/snapshot/permissions.ts";
import { freshFolder, newStack, ORGANIZATION, synth, VARIANTS } from "../support/synth.ts";

const arnOf = ({ id }) => ({ "Fn::GetAtt": [id, "Arn"] });
const statementsOf = (stack, role = "WatchRole") =>
  stack.named("IAM::Policy", role).Properties.PolicyDocument.Statement;
const actionsOf = (stack, role?) => statementsOf(stack, role).flatMap(({ Action }) => Action);
const resourceFor = (stack, action) =>
  JSON.stringify(statementsOf(stack).filter(({ Action }) => [Action].flat().includes(action)));
const parametersOf = ({ Properties }) =>
  Object.fromEntries(Properties.Parameters.map((each) => [each.ParameterKey, each.ParameterValue]));

function settingsOf({ scanner }) {
  const value = scanner.Environment.Variables.DRIFTWALL_SETTINGS;
  return parseSettings(value["Fn::Join"][1].map((part) => (typeof part === "string" ? part : "TOKEN")).join(""));
}

describe("with no props", () => {
  let stack: ReturnType<typeof synth>;
  beforeAll(() => {
    stack = synth({});
  });

  it("scans its own account every hour, and needs no StackSet", () => {
    expect(stack.scanner).toMatchObject({ Runtime: "nodejs24.x", Architectures: ["arm64"], RecursiveLoop: "Allow" });
    expect(settingsOf(stack)).toEqual({
      secret: "driftwall",
      aws: {},
      reportLocation: expect.stringContaining("report.html"),
    });
    expect(stack.named("Events::Rule", "Schedule").Properties).toMatchObject({
      ScheduleExpression: "rate(1 hour)",
      Targets: [{ Arn: arnOf(stack.named("Lambda::Function", "Scanner")) }],
    });
    expect([...stack.all("CloudFormation::StackSet"), ...stack.all("Events::EventBusPolicy")]).toEqual([]);
  });

  it("scans as soon as it has been deployed", () => {
    expect(stack.named("Events::Rule", "Deployed").Properties).toMatchObject({
      EventPattern: {
        detail: {
          "stack-id": [{ Ref: "AWS::StackId" }],
          "status-details": { status: ["CREATE_COMPLETE", "UPDATE_COMPLETE"] },
        },
      },
      Targets: [{ Arn: arnOf(stack.named("Lambda::Function", "Scanner")) }],
    });
  });

  it.each([
    ["Changes", CHANGE_PATTERN],
    ["Hubs", HUB_PATTERN],
    ["Lists", listPattern([])],
  ])("feeds the events of %s, its own and forwarded ones, to a queue", (name, EventPattern) => {
    const rules = stack.all("Events::Rule").filter(({ id }) => id.includes(name));
    const wanted = { EventPattern, Targets: [{ Arn: arnOf(stack.named("SQS::Queue", "Events")) }] };
    expect(rules.map(({ Properties }) => Properties)).toMatchObject([
      wanted,
      { ...wanted, EventBusName: { "Fn::GetAtt": [stack.all("Events::EventBus")[0].id, "Name"] } },
    ]);
    // EventBridge's default quota.
    expect(JSON.stringify(EventPattern).length).toBeLessThanOrEqual(2048);
  });

  it.each(["Events", "Urgent", "Rounds"])("reads %s with a bound, partial failures and dead letters", (name) => {
    const queue = stack.named("SQS::Queue", name);
    expect(queue.Properties.RedrivePolicy.deadLetterTargetArn).toEqual(arnOf(stack.named("SQS::Queue", "DeadLetters")));
    expect(queue.Properties.VisibilityTimeout).toBeGreaterThan(stack.scanner.Timeout);
    stack.template.hasResourceProperties("AWS::Lambda::EventSourceMapping", {
      EventSourceArn: arnOf(queue),
      FunctionResponseTypes: ["ReportBatchItemFailures"],
      ScalingConfig: { MaximumConcurrency: Match.anyValue() },
    });
  });

  it("raises alarms on errors, dead letters and two intervals with no scan, and has them posted", () => {
    const [topic] = stack.all("SNS::Topic");
    const Dimensions = [{ Name: "Deployment", Value: stack.scanner.Environment.Variables.DRIFTWALL_DEPLOYMENT }];
    const AlarmActions = [{ Ref: topic.id }];
    expect(stack.all("CloudWatch::Alarm").map(({ Properties }) => Properties)).toMatchObject([
      {
        AlarmActions,
        Metrics: [
          {},
          { MetricStat: { Metric: { MetricName: "Errors", Dimensions } } },
          { MetricStat: { Metric: { Namespace: "AWS/Lambda" } } },
        ],
      },
      { AlarmActions, MetricName: "ApproximateNumberOfMessagesVisible" },
      {
        AlarmActions,
        Metrics: [
          { Expression: "FILL(rounds, 0)" },
          { Id: "rounds", MetricStat: { Metric: { MetricName: "RoundsCompleted", Dimensions }, Period: 3600 } },
        ],
        EvaluationPeriods: 2,
        TreatMissingData: "breaching",
        ComparisonOperator: "LessThanThreshold",
      },
    ]);
    expect(JSON.stringify(stack.all("SNS::TopicPolicy"))).toContain("cloudwatch.amazonaws.com");
    expect(stack.all("SNS::Subscription")).toMatchObject([
      { Properties: { Endpoint: arnOf(stack.named("Lambda::Function", "Herald")) } },
    ]);
  });

  it("may read firewalls, use its own bucket, queues, secret and log, and do nothing else", () => {
    const own = ["logs:CreateLogStream", "logs:PutLogEvents", "secretsmanager:GetSecretValue"];
    const queues = [
      "SendMessage",
      "ReceiveMessage",
      "DeleteMessage",
      "ChangeMessageVisibility",
      "GetQueueAttributes",
      "GetQueueUrl",
    ];
    expect(new Set(actionsOf(stack))).toEqual(
      new Set([
        ...readActions("aws"),
        ...own,
        "s3:GetObject",
        "s3:PutObject",
        "s3:ListBucket",
        ...queues.map((each) => `sqs:${each}`),
      ]),
    );
    expect(statementsOf(stack).filter(({ Resource }) => Resource === "*")).toMatchObject([
      { Action: readActions("aws").filter((action) => action !== "apigateway:GET") },
    ]);
    // On any other path, that action reads API keys.
    expect(JSON.parse(resourceFor(stack, "apigateway:GET"))).toMatchObject([
      { Resource: { "Fn::Join": ["", ["arn:", { Ref: "AWS::Partition" }, ":apigateway:*::/restapis"]] } },
    ]);
    expect(resourceFor(stack, "secretsmanager:GetSecretValue")).toContain(":secret:driftwall-??????");
    expect(actionsOf(stack, "HeraldRole").sort()).toEqual(own);
  });

  it("keeps the ledger when the stack goes, and lets only snapshots expire", () => {
    const [{ DeletionPolicy, Properties }] = stack.all("S3::Bucket");
    expect(DeletionPolicy).toBe("Retain");
    expect(Properties.VersioningConfiguration).toEqual({ Status: "Enabled" });
    expect(Properties.LifecycleConfiguration.Rules.filter((rule) => rule.ExpirationInDays)).toMatchObject([
      { Prefix: "snapshots/", ExpirationInDays: 7 },
    ]);
  });

  it("holds no secret", () => {
    expect(JSON.stringify(stack.template)).not.toMatch(/AWS::SecretsManager|resolve:secretsmanager/);
  });
});

describe("for an organisation", () => {
  let stack: ReturnType<typeof synth>;
  beforeAll(() => {
    stack = synth(VARIANTS["an organisation"]);
  });

  it("lists the accounts, assumes one role in them, and signs in to Azure", () => {
    expect(settingsOf(stack)).toMatchObject({
      aws: {
        organization: { units: ["r-ab12"], excludedUnits: ["ou-ab12-cdef3456"] },
        role: "driftwall-reader",
        externalId: "shared-word",
      },
      azure: {},
    });
    expect(actionsOf(stack)).toEqual(
      expect.arrayContaining([
        ...AWS_ORGANIZATION_ACTIONS,
        "sts:GetWebIdentityToken",
        "kms:Decrypt",
        "kms:GenerateDataKey",
      ]),
    );
    expect(resourceFor(stack, "sts:AssumeRole")).toContain(":iam::*:role/driftwall-reader");
  });

  it("takes events from its own accounts only", () => {
    expect(stack.all("Events::EventBusPolicy")).toMatchObject([
      { Properties: { Statement: { Condition: { StringEquals: { "aws:PrincipalOrgID": ORGANIZATION.id } } } } },
    ]);
  });

  it("rolls the role and the forwarding out to every account, new ones too", () => {
    const stackSet = stack.named("CloudFormation::StackSet", "Organization");
    expect(stackSet.Properties).toMatchObject({
      PermissionModel: "SERVICE_MANAGED",
      AutoDeployment: { Enabled: true },
      StackInstancesGroup: [
        { DeploymentTargets: { OrganizationalUnitIds: ["r-ab12"] }, Regions: ["eu-west-1", "us-east-1"] },
      ],
    });
    expect(JSON.parse(stackSet.Properties.TemplateBody)).toEqual(MEMBER_TEMPLATE);
    expect(parametersOf(stackSet)).toEqual({
      DetectorRoleArn: stack.scanner.Role,
      EventBusArn: arnOf(stack.all("Events::EventBus")[0]),
      RoleName: "driftwall-reader",
      RoleRegion: "eu-west-1",
      ExternalId: "shared-word",
      PermissionsBoundaryName: "bounds",
    });
  });

  it("starts its schedule only once the role is rolled out", () => {
    const { id } = stack.named("CloudFormation::StackSet", "Organization");
    expect(stack.named("Events::Rule", "Schedule").DependsOn).toContain(id);
  });

  it("covers the management account's other regions, which that StackSet never reaches", () => {
    const own = stack.named("CloudFormation::StackSet", "Own");
    expect(own.Properties.StackInstancesGroup).toEqual([
      { DeploymentTargets: { Accounts: [{ Ref: "AWS::AccountId" }] }, Regions: ["us-east-1"] },
    ]);
    expect(parametersOf(own).RoleName).toBe("");
  });

  it("works from a delegated administrator, with a role that exists", () => {
    const { all } = synth({
      organization: { ...ORGANIZATION, delegatedAdministrator: true },
      eventRegions: ["us-east-1"],
      memberRole: { name: "audit/reader", existing: true },
    });
    expect(all("CloudFormation::StackSet")).toMatchObject([{ Properties: { CallAs: "DELEGATED_ADMIN" } }]);
    expect(parametersOf(all("CloudFormation::StackSet")[0]).RoleName).toBe("");
  });

  it("leaves the roll-out to others when told to, and bounds every role", () => {
    const { all } = synth((scope) => ({
      organization: ORGANIZATION,
      stackSet: false,
      permissionsBoundary: ManagedPolicy.fromManagedPolicyName(scope, "Bounds", "bounds"),
    }));
    expect(all("CloudFormation::StackSet")).toEqual([]);
    expect(all("IAM::Role").map(({ Properties }) => JSON.stringify(Properties.PermissionsBoundary))).toEqual(
      Array(2).fill(expect.stringContaining("policy/bounds")),
    );
  });
});

describe("kinds that are switched off", () => {
  const memberOf = (stack) => stack.named("CloudFormation::StackSet", "Organization").Properties.TemplateBody;

  it("lose their permissions and events in every account, whether the props or the baseline name them", () => {
    const baseline = join(freshFolder(), "driftwall.yaml");
    writeFileSync(baseline, "version: 1\nscopes: { excludeKinds: api-gateway }\n");
    const stack = synth({ organization: ORGANIZATION, baseline, excludeKinds: ["s3-bucket"] });

    expect(settingsOf(stack).excludeKinds).toEqual(["s3-bucket"]);
    for (const text of [JSON.stringify([statementsOf(stack), stack.all("Events::Rule")]), memberOf(stack)]) {
      expect(text).not.toMatch(/GetBucketPolicy|PutBucketPolicy|ListAllMyBuckets|apigateway/);
      expect(text).toMatch(/wafv2:GetIPSet.*UpdateIPSet/);
    }
  });

  it("leave no rule for lists when they are all off", () => {
    const stack = synth({ organization: ORGANIZATION, excludeKinds: SERVICE_KINDS });
    expect(stack.all("Events::Rule").filter(({ id }) => id.includes("Lists"))).toEqual([]);
    expect(Object.keys(JSON.parse(memberOf(stack)).Resources)).toEqual(["Reader", "Sender", "Forward", "ForwardHubs"]);
  });
});

it("keeps the member stack within the limits of a template's body and of a role's inline policies", () => {
  expect(JSON.stringify(MEMBER_TEMPLATE).length).toBeLessThanOrEqual(51_200);
  expect(JSON.stringify(MEMBER_TEMPLATE.Resources.Reader.Properties.Policies).length).toBeLessThanOrEqual(10_240);
  // The same policy must fit a managed policy, for those who make the role themselves.
  expect(JSON.stringify(READER_POLICY).length).toBeLessThanOrEqual(6144);
});

it("reaches a list of accounts through a self-managed StackSet, with the baseline in a repository", () => {
  const stack = synth(VARIANTS["a list of accounts"], { account: "111111111111", region: "eu-west-1" });
  expect(stack.all("CloudFormation::StackSet")).toMatchObject([
    {
      Properties: {
        ExecutionRoleName: "execute",
        StackInstancesGroup: [{ DeploymentTargets: { Accounts: ["222222222222"] } }],
      },
    },
  ]);
  expect(settingsOf(stack)).toMatchObject({
    aws: { accounts: ["222222222222"] },
    github: { repository: "acme/infrastructure" },
  });
});

it("lets CloudFormation forward events from a region that is off by default", () => {
  const role = synth({ regions: ["us-east-1", "ap-east-1"] }).named("IAM::Role", "Administration");
  expect(role.Properties.AssumeRolePolicyDocument.Statement.flatMap(({ Principal }) => Principal.Service)).toEqual([
    "cloudformation.amazonaws.com",
    "cloudformation.ap-east-1.amazonaws.com",
  ]);
});

it("is checked by cdk-nag in each of these tests", () => {
  const withOpenQueue = (stack) => {
    new Queue(stack, "Open");
    return {};
  };
  expect(() => synth(withOpenQueue)).toThrow(/Validation failed|AwsSolutions-SQS/);
});

it("accepts tokens, and a second instance in the stack", () => {
  const stack = newStack();
  new Driftwall(stack, "One", { secretName: new CfnParameter(stack, "Name").valueAsString });
  new Driftwall(stack, "Two", { interval: Duration.minutes(15) });
  Template.fromStack(stack).resourceCountIs("AWS::S3::Bucket", 2);
});

it.each([
  { props: { baseline: "absent.yaml" }, says: /absent.yaml: no such file/ },
  { props: { baseline: "a.yaml", github: { repository: "a/b", paths: ["a.yaml"] } }, says: /not both/ },
  { props: { github: { repository: "a/b", paths: ["../a.yaml"] } }, says: /github.paths\[0\]/ },
  { props: { regions: [] }, says: /regions: is empty/ },
  { props: { regions: ["eu-west-1a"] }, says: /"eu-west-1a" is not a region/ },
  { props: { region: ["eu-west-1"] }, says: /"region"/ },
  { props: { accounts: [12345678901] }, says: /accounts\[0\]: must be text/ },
  { props: { accounts: Array(300).fill("111111111111") }, says: /name accounts and exclusions in the baseline/ },
  { props: { organization: { id: "o-a1b2c3d4e5" } }, says: /organization.units/ },
  { props: { memberRole: { name: "arn:aws:iam::111111111111:role/x" } }, says: /not its ARN/ },
  { props: { interval: Duration.seconds(90) }, says: /from 5 minutes to 1 day/ },
  { props: { interval: Duration.days(2) }, says: /from 5 minutes to 1 day/ },
  { props: { excludeKinds: ["s3"] }, says: /excludeKinds\[0\]: must be one of .*s3-bucket/ },
  { props: { concurrency: 1 }, says: /from 2 to 1000/ },
  { props: { secretName: "xoxb-123" }, says: /^secretName: its value is not/ },
  { props: { slackChannel: "https://hooks.slack.com/services/x" }, says: /^slackChannel: its value is not/ },
])("refuses $props at synth", ({ props, says }) => {
  expect(() => new Driftwall(newStack(), "Watch", props)).toThrow(says);
});

describe("the baseline", () => {
  function folderWith(files) {
    const folder = freshFolder();
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
    return folder;
  }

  it("ships with what it includes and nothing else, and is granted what it names", async () => {
    const topic = "arn:aws:sns:eu-west-1:111111111111:pager";
    const folder = folderWith({
      "watch/driftwall.yaml": `version: 1
include: [{ path: ../network, state: "s3://states/network.tfstate" }]
notify: { routes: [{ severity: critical, to: "${topic}" }] }
scopes: { aws: { accounts: ["222222222222"], role: auditor } }`,
      "watch/private.txt": "not a baseline",
      "network/main.tf": 'module "web" {\n  source = "../modules/web"\n}\n',
      "modules/web/main.tf": 'resource "aws_security_group" "web" {\n  name = "web"\n}\n',
    });
    const stack = synth({ baseline: join(folder, "watch/driftwall.yaml"), allowPath: [folder] });

    const packed = JSON.parse(readFileSync(join(stack.scanner.folder, "baseline.json"), "utf8"));
    const { firewalls } = await loadBaseline(packed.paths, packedFiles(packed), { remote: async () => undefined });
    expect(firewalls).toMatchObject([{ name: "web" }]);
    expect(packed.files).toHaveLength(3);
    expect(resourceFor(stack, "sns:Publish")).toContain(topic);
    expect(resourceFor(stack, "s3:GetObject")).toContain(":s3:::states/network.tfstate");
    expect(resourceFor(stack, "sts:AssumeRole")).toContain("role/auditor");
  });

  it("may import into Security Hub only where the baseline or the prop says so", () => {
    const folder = folderWith({ "driftwall.yaml": "version: 1\nnotify: { to: securityhub:eu-west-1 }" });
    const shipped = synth({ baseline: join(folder, "driftwall.yaml"), securityHub: ["eu-north-1"] });
    const products = resourceFor(shipped, "securityhub:BatchImportFindings");

    expect(products).toMatch(/securityhub:eu-north-1:.*securityhub:eu-west-1:.*:product\/.*\/default/);
    expect(products).not.toContain("*");
    expect(resourceFor(synth({ securityHub: true }), "securityhub:BatchImportFindings")).toContain("/default");
    expect(JSON.stringify(synth({}).template)).not.toContain("securityhub");
  });

  it("warns when Terraform state would ship", () => {
    const state = JSON.stringify({ version: 4, terraform_version: "1.9.0", lineage: "l", serial: 1, resources: [] });
    const folder = folderWith({ "main.tf": 'resource "aws_security_group" "web" {}\n', "terraform.tfstate": state });
    const stack = newStack();
    new Driftwall(stack, "Watch", { baseline: folder });
    Annotations.fromStack(stack).hasWarning("*", Match.stringLikeRegexp("terraform.tfstate ships"));
  });

  it.each([
    { text: "version: 1\nfirewals: []\n", says: "rules.yaml:2" },
    { text: "version: 1\nscopes: { aws: { organization: true } }\n", says: "needs the organization prop" },
    {
      text: "version: 1\ninclude: [{ path: https://acme.blob.core.windows.net/states/net.tfstate }]\n",
      says: "needs the azure prop",
    },
  ])("is refused at synth: $says", ({ text, says }) => {
    const baseline = join(folderWith({ "rules.yaml": text }), "rules.yaml");
    expect(() => new Driftwall(newStack(), "Watch", { baseline })).toThrow(says);
  });
});

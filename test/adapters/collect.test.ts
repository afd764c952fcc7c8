import { readFileSync } from "node:fs";
import { afterAll, afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { collect } from "../../adapters/collect.ts";
import { AZURE_READ_ACTIONS, laterReleaseOf, readActions } from "../../shared/snapshot/permissions.ts";
import { startArmServer } from "../support/arm-server.ts";
import { startAwsServer } from "../support/aws-server.ts";
import { anNsg, nsgs } from "../support/azure.ts";
import { JIT_DENY } from "../support/just-in-time.ts";
import { awsBodies, azureBodies, IMPATIENT, OTHER_SUBSCRIPTION, SUBSCRIPTION } from "../support/live-estate.ts";

// Defender's policies are asked for only where a rule has its name.
const JUMP = {
  ...anNsg("jump", [JIT_DENY]),
  id: azureBodies()[0].value[0].id.replace(/n0$/, "jump"),
};

const aws = await startAwsServer({ regions: { "us-east-1": awsBodies(), "eu-west-1": [] } });
const arm = await startArmServer({
  subscriptions: { [SUBSCRIPTION]: [...azureBodies(), nsgs(JUMP)], [OTHER_SUBSCRIPTION]: [] },
  disabled: ["00000000-0000-4000-8000-00000000000d"],
  pageSize: 1,
});

const AWS = { aws: { regions: [] } };
const AZURE = { azure: { subscriptions: [] } };
const SCOPES = [
  "aws:111111111111:eu-west-1",
  "aws:111111111111:us-east-1",
  `azure:${SUBSCRIPTION}`,
  `azure:${OTHER_SUBSCRIPTION}`,
];

const run = (selection, options = {}) =>
  collect({ excludes: () => false, ...selection }, { ...arm.collectOptions, retry: IMPATIENT, ...options });
const distinct = (values: string[]) => [...new Set(values)].sort();

beforeEach(() => {
  for (const [name, value] of Object.entries({ ...aws.env, ...arm.env })) vi.stubEnv(name, value);
  vi.stubEnv("AWS_REGION", undefined);
  aws.reset();
  arm.reset();
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => Promise.all([aws.close(), arm.close()]));

describe("choosing scopes", () => {
  it("finds every region and enabled subscription, with no default region, and reports progress", async () => {
    const progress = [];
    const snapshots = await run({ ...AWS, ...AZURE }, { onProgress: (...step) => progress.push(step) });
    expect(snapshots.map(({ scope, errors }) => [scope, errors])).toEqual(SCOPES.map((scope) => [scope, []]));
    expect(progress.map(([done, total]) => `${done}/${total}`)).toEqual(["1/4", "2/4", "3/4", "4/4"]);
    expect(distinct(progress.map(([, , scope]) => scope))).toEqual(SCOPES);
  });

  it("reads named scopes once each, without listing", async () => {
    const snapshots = await run({
      aws: { regions: ["eu-west-1", "eu-west-1"] },
      azure: { subscriptions: [SUBSCRIPTION.toUpperCase(), SUBSCRIPTION] },
    });
    expect(snapshots.map(({ scope }) => scope)).toEqual([SCOPES[0], SCOPES[2]]);
    expect([...aws.calls, ...arm.calls].filter(({ call }) => /Regions|subscriptions/.test(call))).toEqual([]);
  });

  it.each([
    ["eu-west-1", [], "eu-west-1"],
    [undefined, ["ap-east-1"], "us-east-1"],
    [undefined, ["us-gov-west-1"], "us-gov-west-1"],
  ])("with AWS_REGION %s and regions %j, asks for the account in %s", async (configured, regions, expected) => {
    vi.stubEnv("AWS_REGION", configured);
    await run({ aws: { regions }, excludes: () => true });
    expect(aws.calls[0]).toMatchObject({ call: "sts:GetCallerIdentity", where: expected });
  });

  it("makes no call to an excluded scope or an unselected cloud", async () => {
    const snapshots = await run({ ...AWS, excludes: (scope) => scope.endsWith("eu-west-1") });
    expect(snapshots[0]).toEqual({ scope: SCOPES[0], replies: [], errors: [], skipped: true });
    expect(distinct(aws.calls.map(({ where }) => where))).toEqual(["us-east-1"]);
    expect(arm.calls).toEqual([]);
  });

  it("asks each credential once, however many scopes there are", async () => {
    const awsCredentials = vi.fn(async () => ({ accessKeyId: "given", secretAccessKey: "given" }));
    const getToken = vi.fn(arm.collectOptions.azureCredential.getToken);
    await run({ ...AWS, ...AZURE }, { awsCredentials, azureCredential: { getToken } });
    expect(awsCredentials).toHaveBeenCalledOnce();
    expect(getToken).toHaveBeenCalledOnce();
  });
});

describe("when it cannot look", () => {
  const failure = (scope: string, call: string, hint: RegExp) => ({
    scope,
    replies: [],
    errors: [{ call, hint: expect.stringMatching(hint) }],
  });

  it("says how to sign in to AWS, and still reads Azure", async () => {
    for (const name of Object.keys(process.env).filter((name) => /^AWS_(ACCESS|SECRET|CONTAINER|WEB)/.test(name))) {
      vi.stubEnv(name, undefined);
    }
    expect(await run({ ...AWS, ...AZURE })).toMatchObject([
      failure("aws:unknown:unknown", "sts:GetCallerIdentity", /AWS_PROFILE/),
      { errors: [] },
      { errors: [] },
    ]);
  });

  it.each([
    [[], "azure:unknown"],
    [[SUBSCRIPTION], `azure:${SUBSCRIPTION}`],
  ])("says how to sign in to Azure, for subscriptions %j", async (subscriptions, scope) => {
    const azureCredential = { getToken: () => Promise.reject(new Error("No account.")) };
    expect(await run({ azure: { subscriptions } }, { azureCredential })).toMatchObject([
      failure(scope, "Microsoft Entra sign-in", /az login/),
    ]);
  });

  it("names the listing that was denied", async () => {
    aws.fail({ kind: "deny", call: "ec2:DescribeRegions" });
    arm.fail({ kind: "deny" });
    expect(await run({ ...AWS, ...AZURE })).toMatchObject([
      failure("aws:111111111111:unknown", "ec2:DescribeRegions", /--region/),
      failure("azure:unknown", "Microsoft.Resources/subscriptions/read", /--subscription/),
    ]);
  });

  it("does not take no subscriptions for a clean estate", async () => {
    const empty = await startArmServer({ subscriptions: {} });
    vi.stubEnv("AZURE_RESOURCE_MANAGER_URL", `${empty.url}/`);
    expect(await run(AZURE, empty.collectOptions).finally(empty.close)).toMatchObject([
      failure("azure:unknown", "Microsoft.Resources/subscriptions/read", /Reader/),
    ]);
  });

  it("reports an endpoint that is no URL", async () => {
    vi.stubEnv("AZURE_RESOURCE_MANAGER_URL", "not a url");
    const [{ errors }] = await run(AZURE);
    expect(errors).toMatchObject([{ message: expect.stringContaining("AZURE_RESOURCE_MANAGER_URL") }]);
  });

  it("goes on with the other scopes", async () => {
    aws.fail({ kind: "deny", where: "eu-west-1" });
    arm.fail({ kind: "deny", where: SUBSCRIPTION });
    const snapshots = await run({ ...AWS, ...AZURE });
    expect(snapshots.map(({ errors }) => errors.length > 0)).toEqual([true, false, true, false]);
  });

  it("gives nothing of a closed region, although another region lists its buckets", async () => {
    aws.fail({ kind: "deny", where: "eu-west-1" });
    const [{ replies, errors }] = await run(AWS);
    expect(replies).toEqual([]);
    expect(distinct(errors.map(({ hint }) => hint))).toEqual([expect.stringContaining('"aws:*:eu-west-1"')]);
  });
});

describe("permissions", () => {
  it("lists exactly the calls that are made, in order", async () => {
    await run({ ...AWS, ...AZURE });
    const needed = aws.calls.map(({ call }) => call).filter((call) => call !== "sts:GetCallerIdentity");
    expect(readActions("aws")).toEqual(distinct(needed));
    expect(AZURE_READ_ACTIONS).toEqual(distinct(arm.calls.map(({ call }) => call)));
  });

  it.each([...readActions("aws"), ...AZURE_READ_ACTIONS])("names %s when it is denied", async (call) => {
    aws.fail({ kind: "deny", call });
    arm.fail({ kind: "deny", call });
    const snapshots = await run(call.includes(":") ? AWS : AZURE);
    const failed = distinct(snapshots.flatMap(({ errors }) => errors.map((error) => error.call)));
    const missing = distinct(snapshots.flatMap(({ missingPermissions = [] }) => missingPermissions));
    expect([failed, missing]).toEqual(laterReleaseOf(call) ? [[], [call]] : [[call], []]);
  });

  it("are all in the manual", () => {
    const listed = readFileSync("docs/permissions.md", "utf8").match(/(?<=^ +")(\w+:\w+|Microsoft\.\S+\/read)(?=")/gm);
    expect(listed).toEqual([...readActions("aws"), ...AZURE_READ_ACTIONS]);
  });
});

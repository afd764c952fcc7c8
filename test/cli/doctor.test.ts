import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { collect } from "../../adapters/collect.ts";
import { tryState } from "../../adapters/doctor.ts";
import { AZURE_READ_ACTIONS, readActions } from "../../shared/snapshot/permissions.ts";
import { startArmServer } from "../support/arm-server.ts";
import { startAwsServer } from "../support/aws-server.ts";
import { driftwall, scratchFolder } from "../support/command.ts";
import { bodyOf, listen } from "../support/faults.ts";
import { APP_TOKEN, REPOSITORY, startGitHub } from "../support/github-server.ts";
import { ACCOUNT, IMPATIENT, SUBSCRIPTION } from "../support/live-estate.ts";
import { startSlack } from "../support/slack-server.ts";

const [MEMBER, CLOSED] = ["222222222222", "333333333333"];
// The estate is empty, so a scan would never make the calls that follow from a resource.
const regions = { "us-east-1": [], "eu-west-1": [] };
const ACTIONS = [...readActions("aws"), ...AZURE_READ_ACTIONS];

let aws: Awaited<ReturnType<typeof startAwsServer>>;
let arm: Awaited<ReturnType<typeof startArmServer>>;

beforeAll(async () => {
  const members = { [ACCOUNT]: { regions }, [MEMBER]: { regions, role: "reader" }, [CLOSED]: { regions } };
  aws = await startAwsServer({ regions, members });
  arm = await startArmServer({ subscriptions: { [SUBSCRIPTION]: [] } });
  for (const [name, value] of Object.entries({ ...aws.env, ...arm.env })) vi.stubEnv(name, value);
});
afterAll(() => Promise.all([aws.close(), arm.close()]));
beforeEach(() => {
  aws.reset();
  arm.reset();
});

async function doctor(flags: string, { env = {}, cwd = process.cwd() } = {}) {
  return driftwall(["doctor", ...flags.split(" ").filter(Boolean)], { cwd, env: { ...aws.env, ...arm.env, ...env } });
}

async function slackServer() {
  const slack = await startSlack();
  onTestFinished(() => slack.close());
  return slack;
}

describe("probes", () => {
  async function failedCalls() {
    const selection = { aws: { regions: [] }, azure: { subscriptions: [] }, excludes: () => false };
    const snapshots = await collect(selection, { ...arm.collectOptions, retry: IMPATIENT, probe: true });
    return [...new Set(snapshots.flatMap(({ errors }) => errors.map(({ call }) => call)))];
  }

  it("make exactly the calls of the policy and the role", async () => {
    expect(await failedCalls()).toEqual([]);
    const made = new Set([...aws.calls, ...arm.calls].map(({ call }) => call));
    expect(made).toEqual(new Set([...ACTIONS, "sts:GetCallerIdentity"]));
  });

  it.each(ACTIONS)("name %s when it is denied", async (call) => {
    aws.fail({ kind: "deny", call });
    arm.fail({ kind: "deny", call });
    expect(await failedCalls()).toEqual([call]);
  });

  it("take a resource that is not found for a call that is allowed", async () => {
    const missing = (call, code) => ({ kind: "deny", status: 400, call, code });
    aws.fail(
      missing("ec2:GetManagedPrefixListEntries", "InvalidPrefixListID.NotFound"),
      missing("elasticloadbalancing:DescribeRules", "ListenerNotFound"),
      missing("eks:DescribeCluster", "ResourceNotFoundException"),
    );
    expect(await failedCalls()).toEqual([]);
  });

  it("pass over an optional feature that the region does not offer, and no other call", async () => {
    const unknown = (call) => ({ kind: "deny", status: 400, call, code: "InvalidAction" });
    aws.fail(unknown("ec2:DescribeVpcBlockPublicAccessOptions"), unknown("ec2:DescribeVpcs"));
    expect(await failedCalls()).toEqual(["ec2:DescribeVpcs"]);
  });

  it("see through an Azure list that leaves out what it may not show", async () => {
    const call = "Microsoft.Network/natGateways/read";
    arm.fail({ kind: "deny", call, item: "driftwall-doctor" });
    expect(await failedCalls()).toEqual([call]);
  });

  it("do not take a proxy's page for an answer", async () => {
    aws.fail({ kind: "html", call: "ec2:DescribeVpcs" });
    expect(await failedCalls()).toEqual(["ec2:DescribeVpcs"]);
  });
});

describe("driftwall doctor", () => {
  it("passes a sound setup", async () => {
    const [slack, cwd] = [await slackServer(), scratchFolder()];
    const { status, stdout } = await doctor("--aws --azure --state state", { env: slack.botEnv, cwd });
    expect(stdout).toMatch(/^ok +AWS: every read is allowed in 2 scopes\n.*\nok +Azure.*\n.*\nok +State.*\nok +Slack/);
    expect(status).toBe(0);
    expect(slack.messages).toHaveLength(1);
    expect(readdirSync(join(cwd, "state"))).not.toContain("ledger.json");
  });

  it("names each missing role and permission once for an account, and tries the rest", async () => {
    aws.fail({ kind: "deny", account: MEMBER, call: "eks:DescribeCluster" });
    const { status, stdout } = await doctor("--org --role reader --format json");
    const { ok, trials } = JSON.parse(stdout);
    expect([status, ok]).toEqual([3, false]);
    expect(trials.filter(({ kind }) => kind === "aws")).toMatchObject([
      { status: "ok", scopes: [`aws:${ACCOUNT}:eu-west-1`, `aws:${ACCOUNT}:us-east-1`] },
      { status: "failed", calls: ["sts:AssumeRole"], hint: expect.stringContaining(`${CLOSED}:role/reader`) },
      {
        status: "failed",
        calls: ["eks:DescribeCluster"],
        scopes: [`aws:${MEMBER}:eu-west-1`, `aws:${MEMBER}:us-east-1`],
        hint: expect.stringContaining("Allow eks:DescribeCluster"),
      },
    ]);
  });

  it.each([
    ["wafv2:GetIPSet", "the allowlists of waf-ip-set are not fully checked. "],
    ["ec2:DescribeTransitGateways", "paths that need it are unknown. "],
  ])("says what a scan loses without %s", async (call, loss) => {
    aws.fail({ kind: "deny", call });
    expect((await doctor("--aws")).stdout).toContain(`scans work without it, but ${loss}`);
  });

  it("says how to sign in, and how to exclude a closed region", async () => {
    const signedOut = await doctor("--aws", { env: { AWS_ACCESS_KEY_ID: "", AWS_SECRET_ACCESS_KEY: "" } });
    expect(signedOut).toMatchObject({ status: 3, stdout: expect.stringContaining("Sign in to AWS") });
    aws.fail({ kind: "deny", where: "eu-west-1" });
    expect((await doctor("--aws")).stdout).toContain('exclude: ["aws:*:eu-west-1"]');
  });

  it("tries every destination of the baseline, whatever becomes of the others, and shows no secret", async () => {
    const slack = await slackServer();
    const received = [];
    const hook = await listen(
      createServer((request, response) => {
        void bodyOf(request).then((body) => {
          received.push(JSON.parse(body));
          response.writeHead(request.url === "/good" ? 200 : 404).end();
        });
      }),
    );
    onTestFinished(hook.close);
    const topic = `arn:aws:sns:us-east-1:${ACCOUNT}:alerts`;
    const to = ["slack", "#gone", "webhook:GOOD", "webhook:BAD", "webhook:UNSET", topic];
    const cwd = scratchFolder({ "driftwall.yaml": { version: 1, notify: { to } } });
    const origin = `http://127.0.0.1:${hook.port}`;
    aws.fail({ kind: "deny", call: "sns:Publish" });

    const env = { ...slack.botEnv, GOOD: `${origin}/good`, BAD: `${origin}/s3cret` };
    const { status, stdout } = await doctor("--baseline driftwall.yaml", { cwd, env });
    expect(status).toBe(3);
    for (const line of [
      /^ok +Slack/m,
      /^failed +#gone: .*channel_not_found/m,
      /^ok +webhook:GOOD/m,
      /^failed +webhook:BAD: .*404/m,
      /^failed +webhook:UNSET: .*set UNSET/m,
      /^failed +arn:.*sns:Publish/m,
      /^4 problems/m,
    ]) {
      expect(stdout).toMatch(line);
    }
    expect(stdout).not.toMatch(/s3cret|xoxb/);
    expect(received[0]).toMatchObject({ test: true, status: "closed", alerts: [] });
  });

  it("sends nothing with --no-send, and does not call that a success", async () => {
    const slack = await slackServer();
    const { status, stdout } = await doctor("--no-send", { env: slack.webhookEnv });
    expect([status, slack.requestTimes]).toEqual([0, []]);
    expect(stdout).toMatch(/^skipped +Slack/m);
  });

  it("tries GitHub for what the baseline asks of it, and writes nothing", async () => {
    const github = await startGitHub({ "a.yaml": "" });
    onTestFinished(() => github.close());
    const cwd = scratchFolder({ "driftwall.yaml": { version: 1, fix: { repository: REPOSITORY } } });
    const env = github.appEnv();
    expect((await doctor("--baseline driftwall.yaml", { cwd, env })).stdout).toMatch(/^ok +GitHub: pull requests/m);

    github.grants.pull_requests = "read";
    expect((await doctor("--baseline driftwall.yaml", { cwd, env })).stdout).toMatch(/^failed +GitHub: .* need/m);
    expect((await doctor(`--repository ${REPOSITORY}`, { env })).stdout).toMatch(/^ok +GitHub: .* can be read/m);
    expect((await doctor("--repository acme/other", { env: github.env })).status).toBe(3);
    expect(github.writes()).toEqual([]);
  });

  it("does not take an installation token for one that cannot push", async () => {
    const github = await startGitHub({ "a.yaml": "" }, { about: { permissions: { push: false } } });
    onTestFinished(() => github.close());
    const cwd = scratchFolder({ "driftwall.yaml": { version: 1, fix: { repository: REPOSITORY } } });
    const run = async (env) => (await doctor("--baseline driftwall.yaml", { cwd, env })).stdout;

    expect(await run({ ...github.env, GITHUB_TOKEN: APP_TOKEN })).toMatch(
      /^ok +GitHub: .*check yourself that the token has/m,
    );
    expect(await run(github.env)).toMatch(/^failed +GitHub: .* need Contents: write/m);
  });

  it("tries the clone's origin, but only where pull requests are wanted", async () => {
    const github = await startGitHub({ "a.yaml": "" });
    onTestFinished(() => github.close());
    const cwd = scratchFolder({
      ".git/config": `[remote "origin"]\n  url = git@github.com:${REPOSITORY}.git\n`,
      "fix.yaml": { version: 1, fix: { pullRequests: true } },
      "plain.yaml": { version: 1 },
    });
    const run = (baseline) => doctor(`--baseline ${baseline}`, { cwd, env: github.env });

    expect((await run("fix.yaml")).stdout).toContain(`${REPOSITORY} can be read`);
    expect((await run("plain.yaml")).stderr).toContain("nothing to try");
  });

  it.each([
    ["", 2, /nothing to try/],
    ["--notify", 3, /failed +Slack: .*SLACK_WEBHOOK_URL/],
    ["--state damaged", 3, /failed +State store: ledger\.json .* is damaged/],
    ["--state file/state", 3, /failed +State store/],
    ["--subscription nowhere", 3, /SubscriptionNotFound/],
  ])("fails with %j", async (flags, expected, text) => {
    const cwd = scratchFolder({ "damaged/ledger.json": "{", file: "" });
    const { status, stdout, stderr } = await doctor(flags, { cwd });
    expect(stdout + stderr).toMatch(text);
    expect(status).toBe(expected);
  });
});

it("refuses a state store that ignores conditions", async () => {
  const store = { location: "s3://lax", read: async () => undefined, write: async () => true };
  expect(await tryState(store)).toMatchObject({ status: "failed", message: expect.stringContaining("ignores") });
});

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { titleOf, wordsOf } from "../alerts/support.ts";
import { aGroup, allow, groups, routedVpc } from "../support/aws.ts";
import { COMMAND, driftwall, scratchFolder } from "../support/command.ts";
import { startSlack } from "../support/slack-server.ts";

const SCAN = ["scan", "--snapshot", "estate", "--notify"];
const STATE = ["--state", "state"];

async function setUp(files = {}) {
  const slack = await startSlack();
  onTestFinished(() => slack.close());
  const cwd = scratchFolder(files);
  const open = (account: string, ...services: string[]) => {
    const OwnerId = account.repeat(12);
    const SecurityGroupArn = `arn:aws:ec2:us-east-1:${OwnerId}:security-group/sg-web`;
    const group = aGroup(
      "web",
      services.map((service) => allow(service, "0.0.0.0/0")),
      { OwnerId, SecurityGroupArn },
    );
    mkdirSync(join(cwd, "estate", account), { recursive: true });
    writeFileSync(join(cwd, "estate", account, "groups.json"), JSON.stringify(groups(group)));
    for (const [index, body] of routedVpc().entries())
      writeFileSync(join(cwd, "estate", account, `network-${index}.json`), JSON.stringify(body));
  };
  open("1", "tcp/22");
  const run = (...args) => driftwall(args, { cwd, env: slack.botEnv });
  const news = () => slack.messages.map((message) => titleOf(message).split(":")[0]);
  return { slack, cwd, open, run, news };
}

it("exits with 3 when a delivery fails, sends it next time, and follows it to its end", async () => {
  const { slack, open, run, news } = await setUp();
  slack.inject({ error: "not_in_channel" });
  const failed = await run(...SCAN, ...STATE, "--format", "json");
  const statuses = [(await run(...SCAN, ...STATE)).status, (await run(...SCAN, ...STATE)).status];
  open("1");
  statuses.push((await run(...SCAN, ...STATE)).status);

  expect(failed).toMatchObject({ status: 3, stderr: expect.stringContaining("/invite") });
  expect(JSON.parse(failed.stdout).findings).toHaveLength(1);
  expect(statuses).toEqual([1, 1, 0]);
  expect(news()).toEqual(["New", "Resolved"]);
});

it("prints in a dry run what it would send, and needs no secret and stores nothing", async () => {
  const { cwd, open, run, news } = await setUp();
  const dry = await driftwall([...SCAN, ...STATE, "--dry-run", "--format", "json"], { cwd });

  expect(dry.stderr).toMatch(/Would post to slack:.*New: SSH.*aws ec2 revoke.*Would send 1 message/s);
  expect(JSON.parse(dry.stdout).findings).toHaveLength(1);
  expect(existsSync(join(cwd, "state"))).toBe(false);

  await run(...SCAN, ...STATE);
  open("1");
  expect((await run(...SCAN, ...STATE, "--dry-run")).stderr).toMatch(
    /Would change a message.*Would reply in a thread/s,
  );
  await run(...SCAN, ...STATE);
  expect(news()).toEqual(["New", "Resolved"]);
});

it("without state says so, and announces all that is open each time, held or not", async () => {
  const { slack, open, run, news } = await setUp({ "b.yaml": "version: 1\nnotify: { hold: [{ for: 1h }] }" });
  open("2", "tcp/23");
  const first = await run(...SCAN, "--baseline", "b.yaml", "--report-url", "https://ci.example/42");
  await run(...SCAN);

  expect(first.stderr).toContain("Without --state");
  expect(news()).toEqual(["driftwall", "driftwall"]);
  expect(wordsOf(slack.messages[0])).toContain("<https://ci.example/42|Full report>");
});

it("resolves nothing when the baseline does not load", async () => {
  const { open, run, news } = await setUp({ "b.yaml": "version: 1\nfirewals: []" });
  await run(...SCAN, ...STATE);
  open("1");

  expect((await run(...SCAN, ...STATE, "--baseline", "b.yaml")).status).toBe(2);
  expect(news()).toEqual(["New"]);
});

it("retires a scope that the same arguments no longer find, but not one that other arguments leave out", async () => {
  const { slack, cwd, open, run, news } = await setUp();
  open("2");
  await run(...SCAN, ...STATE);
  await run("scan", "--snapshot", "estate/2", "--notify", ...STATE);
  expect(news()).toEqual(["New"]);

  rmSync(join(cwd, "estate", "1"), { recursive: true });
  slack.inject(...Array.from({ length: 4 }, () => ({ error: "invalid_auth" })));
  expect((await run(...SCAN, ...STATE)).status).toBe(3);
  await run(...SCAN, ...STATE);
  expect(news()).toEqual(["New", "No longer watched", "Retired"]);
});

it("retires a scope whose saved replies do not name their region", async () => {
  const { cwd, run, news } = await setUp();
  for (const account of ["1", "2"]) {
    const rules = account === "1" ? [allow("tcp/22", "0.0.0.0/0")] : [];
    const group = aGroup("web", rules, { OwnerId: account.repeat(12), SecurityGroupArn: undefined });
    mkdirSync(join(cwd, "estate", account), { recursive: true });
    writeFileSync(join(cwd, "estate", account, "groups.json"), JSON.stringify(groups(group)));
  }
  expect((await run(...SCAN, ...STATE)).stdout).toContain("aws:111111111111:unknown");
  rmSync(join(cwd, "estate", "1"), { recursive: true });
  await run(...SCAN, ...STATE);

  expect(news()).toEqual(["New", "Retired"]);
});

it.each(["alerts", "alerts/scopes"])("announces all that is open while %s is out of reach", async (folder) => {
  const { slack, cwd, run, news } = await setUp();
  // A link to itself can be neither read nor written, whoever runs the test.
  const broken = join(cwd, "state", folder);
  mkdirSync(dirname(broken), { recursive: true });
  symlinkSync(broken, broken);
  const blind = await run(...SCAN, ...STATE);
  rmSync(broken);
  await run(...SCAN, ...STATE);
  await run(...SCAN, ...STATE);

  expect(blind).toMatchObject({ status: 3, stdout: expect.stringContaining("SSH") });
  expect(news()).toEqual(["driftwall", "New"]);
  expect(wordsOf(slack.messages[0])).toMatch(/SSH.*The state cannot be read/s);
});

it("announces once when several scans run at the same time", async () => {
  const { run, news } = await setUp();
  const runs = await Promise.all([1, 2, 3].map(() => run(...SCAN, ...STATE)));

  expect(runs.map(({ status }) => status)).toEqual([1, 1, 1]);
  expect(news()).toEqual(["New"]);
});

it("takes over at once from a scan that was killed while sending", async () => {
  const { slack, cwd, run, news } = await setUp();
  slack.inject("hang");
  const doomed = spawn(process.execPath, [COMMAND, ...SCAN, ...STATE], { cwd, env: slack.botEnv, stdio: "ignore" });
  await vi.waitFor(() => expect(slack.requestTimes).toHaveLength(1), 30_000);
  doomed.kill("SIGKILL");
  await once(doomed, "exit");

  expect((await run(...SCAN, ...STATE)).status).toBe(1);
  expect(news()).toEqual(["New"]);
});

it("marks a snoozed finding in every format, until it widens", async () => {
  const { open, run, news } = await setUp();
  const [{ id }] = JSON.parse((await run(...SCAN, ...STATE, "--format", "json")).stdout).findings;
  const snoozed = await run("snooze", id, "--until", "7d", "--reason", "Migration", "--by", "ana", ...STATE);

  expect(snoozed).toMatchObject({ status: 0, stdout: expect.stringContaining("SSH"), stderr: "" });
  expect((await run("snooze", ...STATE)).stdout).toMatch(new RegExp(`^${id} .* by ana  Migration\n$`));
  for (const format of ["text", "json", "html", "markdown", "sarif", "ocsf", "csv"]) {
    const { status, stdout } = await run(...SCAN, ...STATE, "--format", format);
    expect({ status, stdout }).toEqual({
      status: 1,
      stdout: expect.stringMatching(/snoozed.*(ana.*Migration|Migration.*ana)/is),
    });
  }
  expect(news()).toEqual(["New"]);

  open("1", "all");
  expect((await run(...SCAN, ...STATE)).stdout).not.toMatch(/snoozed/i);
  expect(news()).toEqual(["New", "Wider"]);
  expect((await run("snooze", ...STATE)).stdout).toBe("");
}, 60_000);

it("reminds of a finding whose snooze is cancelled", async () => {
  const { run, news } = await setUp();
  const [{ id }] = JSON.parse((await run(...SCAN, ...STATE, "--format", "json")).stdout).findings;
  await run("snooze", id, "--until", "7d", "--reason", "Migration", ...STATE);
  await run("snooze", id, "--cancel", ...STATE);
  await run(...SCAN, ...STATE);
  expect(news()).toEqual(["New", "Still open"]);
});

const ID = "0123456789abcdef";

it.each([
  { args: ["snooze", ID, "--until", "7d", "--reason", "x"], status: 2, says: "--state" },
  { args: ["snooze", "sg-web", "--until", "7d", "--reason", "x", ...STATE], status: 2, says: "not a finding's id" },
  { args: ["snooze", ID, "--reason", "x", ...STATE], status: 2, says: "must end" },
  { args: ["snooze", ID, "--until", "7d", "--reason", " ", ...STATE], status: 2, says: "--reason" },
  { args: ["snooze", ID, "--cancel", ...STATE], status: 2, says: "is not snoozed" },
  { args: ["snooze", ID, "--until", "7d", "--reason", "x", ...STATE], status: 0, says: "No open alert" },
  { args: ["snooze", ID, "--until", "99w", "--reason", "x", ...STATE], status: 0, says: "write an exception" },
  { args: ["scan", "--snapshot", "estate", "--dry-run"], status: 2, says: "--notify" },
])("$args says $says", async ({ args, status, says }) => {
  expect(await driftwall(args, { cwd: scratchFolder() })).toMatchObject({
    status,
    stderr: expect.stringContaining(says),
  });
});

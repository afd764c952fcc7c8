import { execFile, execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join, resolve } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { scratchFolder } from "../support/command.ts";
import { APP_TOKEN, REPOSITORY, startGitHub } from "../support/github-server.ts";
import { emulatorTool } from "./tools.ts";

const FILE = "net works/driftwall.yaml";
const baseline = (...names: string[]) =>
  JSON.stringify({
    version: 1,
    firewalls: names.map((name) => ({ match: { name }, ingress: [{ from: "0.0.0.0/0", protocol: "tcp", ports: 22 }] })),
  });

/** Runs the Action's script as a runner would, on a pull request that turns one text of the baseline into another. */
async function runAction(base: string, head: string, inputs = {}, file = FILE, others = {}) {
  const cwd = scratchFolder({ [file]: base, ...others });
  const runner = scratchFolder({ output: "", summary: "" });
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], { cwd }).toString();
  git("init", "--quiet");
  git("add", ".");
  git("commit", "--quiet", "--message", "base");
  writeFileSync(join(cwd, file), head);
  const env = {
    PATH: process.env.PATH,
    HOME: runner,
    AWS_EC2_METADATA_DISABLED: "true",
    RUNNER_TEMP: runner,
    GITHUB_OUTPUT: join(runner, "output"),
    GITHUB_STEP_SUMMARY: join(runner, "summary"),
    BASELINE: `${FILE}\n`,
    ARGUMENTS: "",
    FAIL_ON: "medium",
    BASE_COMMIT: git("rev-parse", "HEAD").trim(),
    ...inputs,
  };
  const result = await new Promise<{ status; stdout; stderr }>((done) => {
    execFile("bash", [resolve("scripts/action.sh")], { cwd, env }, (error, stdout, stderr) =>
      done({ status: error?.code ?? 0, stdout, stderr }),
    );
  });
  const [output, summary] = ["output", "summary"].map((name) => readFileSync(join(runner, name), "utf8"));
  return { ...result, output, summary };
}

it.each([
  { name: "an old finding passes", base: baseline("a"), head: baseline("a"), status: 0 },
  { name: "a new one fails", base: baseline("a"), head: baseline("a", "b"), status: 1 },
  { name: "with a broken base, all are new", base: "{", head: baseline("a"), status: 1 },
  { name: "off a pull request, all count", base: baseline("a"), head: baseline("a"), status: 1, commit: "" },
  { name: "a broken head is bad input", base: baseline("a"), head: "{", status: 2 },
])("$name", async ({ base, head, status, commit }) => {
  expect((await runAction(base, head, commit === undefined ? {} : { BASE_COMMIT: commit })).status).toBe(status);
});

it("leaves a summary and SARIF when it fails, and lets no name command the runner", async () => {
  const { stdout, output, summary } = await runAction(baseline(), baseline("::error::forged"));
  const sarif = JSON.parse(readFileSync(output.trim().replace("sarif=", ""), "utf8"));

  expect(sarif.runs[0].results).toMatchObject([{ baselineState: "new" }]);
  expect(summary).toContain("| HIGH (new) | internet-exposure |");
  expect(stdout).toMatch(/^::stop-commands::(\S+)\n.*::error::forged.*\n::\1::\n$/s);
});

async function refusingServer() {
  const server = createServer((_request, response) => response.writeHead(403).end()).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

describe("preview", () => {
  const CHANGE = readFileSync("examples/change/main.tf", "utf8");
  const OFFICE_ONLY = CHANGE.replace('["0.0.0.0/0"]', '["203.0.113.0/24"]');
  const AS_LIVE = CHANGE.replaceAll("5432", "22").replace(
    /"tcp"\s+from_port += 443\s+to_port += 443/,
    '"-1"\nfrom_port = 0\nto_port = 0',
  );

  async function start() {
    const github = await startGitHub();
    onTestFinished(github.close);
    const env = {
      MODE: "preview",
      BASELINE: "net works",
      ESTATE: `--snapshot=${resolve("examples/estate")}`,
      GITHUB_API_URL: github.env.GITHUB_API_URL,
      GITHUB_REPOSITORY: REPOSITORY,
      COMMENT_TOKEN: APP_TOKEN,
      PULL_NUMBER: "7",
    };
    const run = (base, head, inputs = {}) => runAction(base, head, { ...env, ...inputs }, "net works/main.tf");
    return { github, run, said: () => github.comments.map(({ body }) => body.split("\n")[1]) };
  }

  it("keeps one comment true, and blames only this change", async () => {
    const { run, said } = await start();
    const opened = await run(OFFICE_ONLY, CHANGE);

    expect(opened).toMatchObject({ status: 1, summary: expect.stringContaining("PostgreSQL") });
    expect(opened.summary).not.toContain("Who loses access");
    expect(said()).toEqual([expect.stringContaining("Not safe")]);
    expect((await run(AS_LIVE, `${AS_LIVE}# a comment\n`)).status).toBe(0);
    expect(said()).toEqual([expect.stringContaining("Safe: this changes no")]);
    expect((await run(CHANGE, "resource {")).status).toBe(2);
    expect(said()).toEqual([expect.stringContaining("Not known")]);
  });

  it("does not let the base hide a change that is made in a variable file", async () => {
    const inputs = { MODE: "preview", BASELINE: "main.tf", ARGUMENTS: "--var-file=prod.tfvars" };
    const code = `variable "from" {}\n${CHANGE.replace('["0.0.0.0/0"]', "[var.from]")}`;
    const { status, summary } = await runAction(
      'from = "203.0.113.0/24"',
      'from = "0.0.0.0/0"',
      { ...inputs, ESTATE: `--snapshot=${resolve("examples/estate")}` },
      "prod.tfvars",
      { "main.tf": code },
    );

    expect(status).toBe(1);
    expect(summary).toMatch(/PostgreSQL.*A variable file differs/s);
  });

  it("lints on a fork, and leaves the summary though it cannot comment", async () => {
    const { github, run, said } = await start();
    github.faults.push({ route: /^POST/, status: 403 });
    const { status, summary, output } = await run(OFFICE_ONLY, CHANGE, {
      ESTATE: "--aws",
      BASELINE: "net works\ns3://state/key",
    });

    expect({ status, comments: said() }).toEqual({ status: 1, comments: [] });
    expect(summary).toMatch(/^> Not previewed: this job has no cloud credentials.*\(new\)/s);
    expect(output).toContain("ran=lint");
  });

  it("does not fall back when it has credentials and a read fails", async () => {
    const { run, said } = await start();
    const aws = { AWS_ACCESS_KEY_ID: "test", AWS_SECRET_ACCESS_KEY: "test", AWS_REGION: "us-east-1" };
    const { status, output } = await run(CHANGE, CHANGE, {
      ...aws,
      ESTATE: "--aws\n--region=us-east-1",
      AWS_ENDPOINT_URL: await refusingServer(),
    });

    expect(status).toBe(3);
    expect(output).toContain("ran=preview");
    expect(said()).toEqual([expect.stringContaining("Not known")]);
  });

  it("fetches modules on request", async () => {
    const { run } = await start();
    const module = scratchFolder({ "main.tf": CHANGE });
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], { cwd: module });
    for (const args of [
      ["init", "--quiet"],
      ["add", "."],
      ["commit", "--quiet", "--message", "module"],
    ])
      git(...args);
    const call = `module "bastion" {\n  source = "git::file://${module}"\n}\n`;
    const PATH = `${process.env.PATH}:${dirname(emulatorTool("conda/bin/terraform"))}`;

    expect((await run("", call, { PATH })).summary).toMatch(/^\*\*Not known/);
    expect((await run("", call, { PATH, TERRAFORM_GET: "true" })).summary).toMatch(/^\*\*Not safe.*PostgreSQL/s);
  });
});

it("has a workflow, with a use of the Action, that actionlint accepts", () => {
  const { status, stdout } = spawnSync(emulatorTool("conda/bin/actionlint"), [".github/workflows/ci.yml"], {
    encoding: "utf8",
  });

  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});

// The deployed wiring, with its baseline in a repository.
import { expect, it, onTestFinished, vi } from "vitest";
import { createFanOut } from "../../functions/deployment.ts";
import { aGateway, aGroup, allow, egress, groups } from "../support/aws.ts";
import { startAwsServer } from "../support/aws-server.ts";
import { GITHUB_TOKEN, REPOSITORY, startGitHub } from "../support/github-server.ts";
import { memoryStore } from "../support/memory.ts";
import { startSlack } from "../support/slack-server.ts";

const [OLD, NEW] = ["192.0.2.10", "192.0.2.200"];
const baselineFor = (from) => `version: 1
fix: { pullRequests: true }
firewalls:
  - match: { name: db }
    ingress: [{ from: ${from}, protocol: tcp, ports: [5432] }]
`;
const trusting = (address) => [groups(aGroup("db", allow("tcp/5432", `${address}/32`)))];

async function deploy() {
  const regions = { "us-east-1": trusting(OLD), "eu-west-1": egress([aGateway("prod", [OLD])]) };
  const aws = await startAwsServer({ regions });
  const github = await startGitHub({ "watch/driftwall.yaml": baselineFor(`${OLD}/32`) });
  const slack = await startSlack();
  for (const [name, value] of Object.entries({ ...aws.env, AWS_REGION: "us-east-1" })) vi.stubEnv(name, value);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    github.close();
    await Promise.all([aws.close(), slack.close()]);
  });

  const tasks = [];
  const errors = [];
  const settings = { secret: "ours", aws: {}, github: { repository: REPOSITORY, paths: ["watch/driftwall.yaml"] } };
  const fanOut = createFanOut({
    env: { DRIFTWALL_SETTINGS: JSON.stringify(settings), GITHUB_API_URL: github.env.GITHUB_API_URL },
    readSecret: async () => JSON.stringify({ ...slack.webhookEnv, GITHUB_TOKEN }),
    baselineFile: "unused",
    state: memoryStore(),
    queue: { send: async (more) => void tasks.push(...more) },
    log: (entry) => entry.level === "error" && errors.push(entry),
  });
  /** Gives the text of each message that the round sent. */
  async function round() {
    tasks.push({ kind: "plan" });
    while (tasks.length > 0) await fanOut.run(tasks.shift());
    return slack.messages.splice(0).map(({ blocks }) => JSON.stringify(blocks));
  }
  expect(await round()).toEqual([]);
  return { regions, github, errors, round };
}

it("takes a merge up with no deployment", async () => {
  const { github, round } = await deploy();
  github.git.push("main", { "watch/driftwall.yaml": baselineFor(`[${OLD}/32, 10.9.0.0/16]`) });
  expect(await round()).toEqual([expect.stringContaining("10.9.0.0/16")]);
});

it("opens a pull request for a stale address, links to it, then leaves GitHub alone until it can close it", async () => {
  const { regions, github, errors, round } = await deploy();
  regions["eu-west-1"] = egress([aGateway("prod", [NEW])]);
  expect(await round()).toEqual([expect.stringContaining("/pull/1")]);

  github.requests.length = 0;
  expect(await round()).toEqual([]);
  expect(github.requests.filter(({ route }) => route.includes("pulls"))).toEqual([]);
  expect(github.pulls).toMatchObject([{ state: "open" }]);

  github.git.push("main", { "watch/driftwall.yaml": baselineFor(`${NEW}/32`) });
  regions["us-east-1"] = trusting(NEW);
  expect(await round()).toEqual([expect.stringContaining("Resolved")]);
  expect(github.pulls).toMatchObject([{ state: "closed" }]);
  expect(errors).toEqual([]);
});

it("still alerts when GitHub refuses the pull request, and opens it at the next scan", async () => {
  const { regions, github, errors, round } = await deploy();
  regions["eu-west-1"] = egress([aGateway("prod", [NEW])]);
  github.faults.push({ route: /GET .*pulls/, status: 404, times: Infinity });
  expect(await round()).toEqual([expect.stringContaining(`Replace ${OLD} with ${NEW}`)]);
  expect(errors[0]).toMatchObject({ event: "pull-request", error: expect.stringContaining("404") });

  github.faults.length = 0;
  await round();
  expect(github.pulls).toMatchObject([{ state: "open" }]);
});

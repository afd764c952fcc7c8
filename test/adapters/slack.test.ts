import { inspect } from "node:util";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { slackFromEnvironment } from "../../adapters/slack.ts";
import { DeliveryError } from "../../shared/alerts/destination.ts";
import { InputError } from "../../shared/util/errors.ts";
import { startSlack } from "../support/slack-server.ts";

const section = (text) => ({ type: "section", text: { type: "mrkdwn", text } });
const message = { text: "2 findings", blocks: [section("SSH is open ✓")] };
const quick = { requestMs: 10_000, firstPauseMs: 1, totalMs: 30_000 };
const SECRETS = /loopback-token|loopback-webhook-key/;

let slack: Awaited<ReturnType<typeof startSlack>>;
beforeEach(async () => {
  slack = await startSlack();
});
afterEach(() => slack.close());

async function failureOf(env, sent = message, retry = quick) {
  const error = await slackFromEnvironment(env, retry)
    .post(sent)
    .catch((thrown) => thrown);
  expect(error).toBeInstanceOf(DeliveryError);
  expect(inspect(error, { depth: null })).not.toMatch(SECRETS);
  return error.message;
}

describe.each(["webhook", "bot"])("posting by %s", (via) => {
  const env = () => slack[`${via}Env`];
  const post = () => slackFromEnvironment(env(), quick).post(message);

  it("delivers the message with unfurling off", async () => {
    await post();
    expect(slack.messages).toMatchObject([{ ...message, via, unfurl_links: false, unfurl_media: false }]);
  });

  it("retries server errors and dropped connections", async () => {
    slack.inject({ status: 500 }, "drop", { status: 503 }, { error: "internal_error" });
    await post();
    expect(slack.messages).toHaveLength(1);
  });

  it("waits as long as a 429 asks", async () => {
    slack.inject({ status: 429, headers: { "retry-after": "1" } });
    await post();
    expect(slack.messages).toHaveLength(1);
    expect(slack.requestTimes[1] - slack.requestTimes[0]).toBeGreaterThanOrEqual(990);
  });

  it("gives up at once when the wait would outlast its time", async () => {
    slack.inject({ status: 429, headers: { "retry-after": "3600" } });
    expect(await failureOf(env())).toContain("a wait of 3600 s");
    expect(slack.requestTimes).toHaveLength(1);
  });

  it("gives up after five attempts", async () => {
    slack.inject(...Array(9).fill("drop"));
    expect(await failureOf(env())).toContain("the connection failed");
    expect(slack.requestTimes).toHaveLength(5);
  });

  it("gives up on a server that never answers", async () => {
    slack.inject(...Array(9).fill("hang"));
    expect(await failureOf(env(), message, { ...quick, requestMs: 20 })).toContain("did not answer in time");
  });

  it("does not take a redirect for a delivery", async () => {
    slack.inject({ status: 302, headers: { location: slack.webhookEnv.SLACK_WEBHOOK_URL } });
    expect(await failureOf(env())).toContain("HTTP 302");
  });

  it("does not repeat an error page that quotes the request", async () => {
    slack.inject({ status: 403, body: `Blocked: ${JSON.stringify(env())}` });
    expect(await failureOf(env())).toContain("HTTP 403");
  });

  it.each([
    { name: "51 blocks", blocks: Array(51).fill({ type: "divider" }) },
    { name: "a long section", blocks: [section("x".repeat(3001))] },
    { name: "an empty section", blocks: [section("")] },
    { name: "a long header", blocks: [{ type: "header", text: { type: "plain_text", text: "x".repeat(151) } }] },
  ])("reports that Slack refused $name", async ({ blocks }) => {
    expect(await failureOf(env(), { text: "x", blocks })).toContain("invalid_blocks");
  });
});

it.each([
  { via: "bot", fault: { error: "not_in_channel" }, says: /not_in_channel.*invite the app/ },
  { via: "bot", fault: { error: "channel_not_found" }, says: /channel_not_found.*name or id/ },
  { via: "bot", fault: { error: "invalid_auth" }, says: /invalid_auth.*bot token/ },
  { via: "bot", fault: { error: "missing_scope" }, says: /chat:write/ },
  { via: "bot", fault: { status: 200, body: "<html>Sign in</html>" }, says: /SLACK_API_URL/ },
  { via: "webhook", fault: { status: 404, body: "no_service" }, says: /no_service.*webhook URL/ },
  { via: "webhook", fault: { status: 410, body: "channel_is_archived" }, says: /unarchive/ },
  { via: "webhook", fault: { status: 403, body: "action_prohibited" }, says: /admin/ },
  { via: "webhook", fault: { error: "invalid_workflow_input" }, says: /invalid_workflow_input/ },
])("explains $fault to a $via without retrying", async ({ via, fault, says }) => {
  slack.inject(fault);
  expect(await failureOf(slack[`${via}Env`])).toMatch(says);
  expect(slack.requestTimes).toHaveLength(1);
});

describe("the environment", () => {
  it("prefers a complete bot token, and falls back to the webhook", async () => {
    await slackFromEnvironment({ ...slack.webhookEnv, ...slack.botEnv }).post(message);
    await slackFromEnvironment({ ...slack.webhookEnv, ...slack.botEnv, SLACK_CHANNEL: "" }).post(message);
    expect(slack.messages.map(({ via }) => via)).toEqual(["bot", "webhook"]);
  });

  it("allows a trailing newline or slash", async () => {
    const { SLACK_BOT_TOKEN, SLACK_API_URL } = slack.botEnv;
    const env = { ...slack.botEnv, SLACK_BOT_TOKEN: `${SLACK_BOT_TOKEN}\n`, SLACK_API_URL: `${SLACK_API_URL}/` };
    await slackFromEnvironment(env).post(message);
    expect(slack.messages).toHaveLength(1);
  });

  it.each([
    { env: {}, says: /SLACK_WEBHOOK_URL, or SLACK_BOT_TOKEN with SLACK_CHANNEL$/ },
    { env: { SLACK_BOT_TOKEN: "loopback-token" }, says: /SLACK_CHANNEL is missing/ },
    { env: { SLACK_CHANNEL: "#a" }, says: /SLACK_BOT_TOKEN is missing/ },
    { env: { SLACK_WEBHOOK_URL: "services/loopback-webhook-key" }, says: /SLACK_WEBHOOK_URL is not/ },
    { env: { SLACK_BOT_TOKEN: "loopback-token\nmore", SLACK_CHANNEL: "#a" }, says: /SLACK_BOT_TOKEN holds/ },
    { env: { SLACK_BOT_TOKEN: "loopback-token", SLACK_CHANNEL: "#a", SLACK_API_URL: "api" }, says: /SLACK_API_URL/ },
  ])("refuses $env", ({ env, says }) => {
    expect(() => slackFromEnvironment(env)).toThrow(InputError);
    expect(() => slackFromEnvironment(env)).toThrow(says);
    expect(() => slackFromEnvironment(env)).not.toThrow(SECRETS);
  });
});

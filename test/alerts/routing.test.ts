import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { openDestinations } from "../../adapters/destinations.ts";
import { aGroup, allow, awsSnapshot, groups, tagList } from "../support/aws.ts";
import { baselineOf } from "../support/scan.ts";
import { estate, OPEN, scopeOf, startWatch } from "./support.ts";

const TOPIC = "arn:aws:sns:eu-west-1:111111111111:pager";
const PUBLISHED = "<PublishResponse><PublishResult><MessageId>1</MessageId></PublishResult></PublishResponse>";

/** Takes what is posted, after answering with each of `statuses` once. */
async function startReceiver(reply = "", statuses: number[] = []) {
  const received = [];
  const serve = async (request, response) => {
    const body = await text(request);
    const status = statuses.shift() ?? 200;
    if (status === 200) received.push({ body, headers: request.headers });
    response.writeHead(status).end(status === 200 ? reply : "");
  };
  const server = createServer((request, response) => void serve(request, response));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/secret-path`, received };
}

async function startSns(reply = PUBLISHED) {
  const sns = await startReceiver(reply);
  vi.stubEnv("AWS_ENDPOINT_URL", sns.url);
  onTestFinished(() => void vi.unstubAllEnvs());
  return sns;
}

const owned = (owner, service, scope?) =>
  awsSnapshot([groups(aGroup("web", [allow(service, OPEN)], { Tags: tagList({ owner }) }))], scope);

describe("channels", () => {
  const baseline = `notify:
  routes:
    - { match: { tags: { owner: payments } }, to: "#payments" }
    - { match: { account: "000000000002" }, check: internet-exposure, severity: low, to: "#platform" }
    - { severity: high, match: { scope: "aws:*:eu-*" }, to: ["#platform", slack] }`;

  it.each([
    { name: "what no route takes goes to the default", live: owned("search", "tcp/22"), to: ["#firewalls"] },
    { name: "an owner tag takes it from there", live: owned("payments", "tcp/22"), to: ["#payments"] },
    { name: "a route keeps the general threshold", live: owned("payments", "tcp/443"), to: [] },
    { name: "a route may lower it", live: owned("search", "tcp/443", scopeOf(2)), to: ["#platform"] },
    {
      name: "every route that matches applies",
      live: owned("payments", "tcp/22", scopeOf(2)),
      to: ["#payments", "#platform"],
    },
    {
      name: "a route may raise it",
      live: owned("search", "tcp/8080", "aws:111111111111:eu-west-1"),
      to: ["#firewalls"],
    },
    {
      name: "a route may name several",
      live: owned("search", "tcp/22", "aws:111111111111:eu-west-1"),
      to: ["#firewalls", "#platform"],
    },
  ])("$name", async ({ live, to }) => {
    const watch = await startWatch({ baseline });

    expect((await watch.run(live)).messages.map(({ channel }) => String(channel)).sort()).toEqual(to);
  });

  it("hands a finding over when its owner changes, and resolves it only with the new one", async () => {
    const watch = await startWatch({ baseline });
    await watch.run(owned("search", "tcp/22"));

    expect((await watch.announced(owned("payments", "tcp/22"))).split(", ").sort()).toEqual([
      "New",
      "No longer followed here",
    ]);
    expect((await watch.run(estate())).messages).toMatchObject([{ channel: "C0PAYMENTS0" }]);
  });
});

describe("a JSON webhook", () => {
  const baseline = "notify: { routes: [{ severity: high, to: webhook:PAGER_URL }] }";

  it("is paged as well as the channel, and told of the end under the same id", async () => {
    const pager = await startReceiver();
    const watch = await startWatch({ baseline, env: { PAGER_URL: pager.url } });
    const { report } = await watch.run(estate({ web: "tcp/22", app: "tcp/8080" }));
    await watch.run(estate());
    const [{ id, remedy }] = report.findings;

    expect(watch.slack.messages).toHaveLength(2);
    expect(pager.received.map(({ body }) => JSON.parse(body))).toMatchObject([
      {
        version: 1,
        status: "open",
        severity: "high",
        alerts: [{ id, event: "new", commands: remedy.commands, traffic: ["TCP 22 from 0.0.0.0/0"] }],
      },
      { status: "closed", alerts: [{ id, status: "closed", event: "resolved" }] },
    ]);
  });

  it("that fails is tried again alone, and its URL stays secret", async () => {
    const pager = await startReceiver("", [500, 403]);
    const watch = await startWatch({ baseline, env: { PAGER_URL: pager.url } });
    const first = await watch.run(estate({ web: "tcp/22" }));
    const second = await watch.run(estate({ web: "tcp/22" }));

    expect(first.failures.map(({ message }) => message)).toEqual([
      "webhook:PAGER_URL: the webhook refused the message (HTTP 403)",
    ]);
    expect([first.messages.length, second.messages.length, pager.received.length]).toEqual([1, 0, 1]);
    expect([...watch.state.texts.values()].join()).not.toContain("secret-path");
  });
});

describe("an SNS topic", () => {
  const baseline = `notify: { to: ${TOPIC} }`;

  it("gets the same JSON in its own region, with a subject and attributes to filter by", async () => {
    const sns = await startSns();
    const watch = await startWatch({ baseline });
    await watch.run(estate({ [`café\n${"x".repeat(200)}`]: "tcp/22" }));
    const form = Object.fromEntries(new URLSearchParams(sns.received[0].body));

    expect(sns.received[0].headers.authorization).toContain("/eu-west-1/sns/");
    expect(form).toMatchObject({
      TopicArn: TOPIC,
      Subject: expect.stringMatching(/^[ -~]{1,99}$/),
      "MessageAttributes.entry.1.Name": "severity",
      "MessageAttributes.entry.1.Value.StringValue": "high",
    });
    expect(JSON.parse(form.Message).alerts).toHaveLength(1);
    expect(watch.slack.messages).toEqual([]);
  });

  it("gets every finding of a large scan, in messages that it can take", async () => {
    const sns = await startSns();
    const watch = await startWatch({ baseline });
    await watch.run(estate(Object.fromEntries(Array.from({ length: 600 }, (_, index) => [`g${index}`, "tcp/22"]))));
    const messages = sns.received.map(({ body }) => new URLSearchParams(body).get("Message"));

    expect(Math.max(...messages.map((message) => Buffer.byteLength(message)))).toBeLessThan(256 * 1024);
    expect(messages.flatMap((message) => JSON.parse(message).alerts)).toHaveLength(600);
  });

  it("is not taken to have a message because a proxy said 200", async () => {
    await startSns("<html></html>");
    const watch = await startWatch({ baseline });

    expect(await watch.run(estate({ web: "tcp/22" }))).toMatchObject({ sent: 0, failures: [expect.any(Error)] });
  });
});

it.each([
  { notify: "to: #ops", says: "in quotes" },
  { notify: "to: https://hooks.example/T0/secret", says: /^(?!.*T0\/secret).*driftwall.yaml:3.*environment variable/s },
  { notify: "remind: 7", says: "length of time" },
  { notify: "hold: [{ for: soon }]", says: '"soon" is not a length of time' },
  { notify: "routes: [{ check: exposure, to: slack }]", says: "exposure" },
  { notify: "routes: [{ match: { network: prod }, to: slack }]", says: "cannot be selected by network" },
  { notify: "to: webhook:PAGER_URL", says: "set PAGER_URL" },
  { notify: 'to: "#ops"', says: "set SLACK_BOT_TOKEN" },
])("refuses $notify", async ({ notify, says }) => {
  const load = async () => openDestinations({}, (await baselineOf(`notify:\n  ${notify}`)).notify);

  await expect(load()).rejects.toThrow(says);
});

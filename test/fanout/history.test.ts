import { expect, it } from "vitest";
import { readHistory } from "../../shared/history/read.ts";
import { StateError } from "../../shared/util/versioned-document.ts";
import { lineOf } from "../history/support.ts";
import { AWS_SCOPE, aGateway, aGroup, allow, egress, groups } from "../support/aws.ts";
import { aDeployment } from "../support/fan-out.ts";
import { memoryStore } from "../support/memory.ts";

const from = (source) => [groups(aGroup("web", source ? allow("tcp/22", source) : []))];
const OPENED = ["firewall-changed web +TCP 22 from 0.0.0.0/0", "finding-opened web"];

async function running() {
  const world = aDeployment({ [AWS_SCOPE]: from() });
  await world.round(900);
  const events = async () => {
    const store = memoryStore();
    for (const [key, text] of world.texts) store.texts.set(key, text);
    return (await readHistory(store)).slice(1);
  };
  return { world, events };
}

it("records a change with its actor, and puts both in the report", async () => {
  const { world, events } = await running();
  world.estate[AWS_SCOPE] = from("0.0.0.0/0");
  await world.change(AWS_SCOPE, ["sg-web"], "ann");
  await world.wait(60);
  await world.round(900);
  const [{ time }] = await events();
  expect(world.report().findings).toMatchObject([{ firstSeen: time, actor: "ann" }]);

  world.estate[AWS_SCOPE] = from();
  await world.change(AWS_SCOPE, ["sg-web"], "bob");
  await world.wait(60);
  expect((await events()).map(({ kind, actor }) => `${kind} ${actor}`)).toEqual([
    "firewall-changed ann",
    "finding-opened ann",
    "firewall-changed bob",
    "finding-closed bob",
  ]);
});

it("names the actor when the change event comes after the read that saw the change", async () => {
  const { world, events } = await running();
  world.estate[AWS_SCOPE] = from("0.0.0.0/0");
  await world.round(60);
  const [{ time }] = await events();
  const changes = [{ scope: AWS_SCOPE, time, actor: "ann", call: "SomeCall", resourceIds: ["sg-web"] }];
  world.texts.set(
    "fleet/events/aws_111111111111_us-east-1.json",
    JSON.stringify({ version: 1, data: { changes, claims: [] } }),
  );
  await world.round(900);

  expect((await events()).map((event) => [lineOf(event), event.actor])).toEqual(OPENED.map((line) => [line, "ann"]));
  expect(world.report().findings).toMatchObject([{ actor: "ann" }]);
});

it.each([1, 3, 5, 7, 9, 11, 13, 15, 17, 19])(
  "records a change once when call %i to the history fails",
  async (fatal) => {
    const { world, events } = await running();
    let calls = 0;
    world.fault = (key) =>
      key.startsWith("history/") && calls++ === fatal ? Promise.reject(new Error("Killed")) : undefined;
    world.estate[AWS_SCOPE] = from("0.0.0.0/0");
    await world.change(AWS_SCOPE, ["sg-web"]);
    await world.wait(60);
    await world.round(900);
    expect((await events()).map(lineOf).sort()).toEqual(OPENED.toSorted());
  },
);

it("still alerts while the history is out of reach, and catches up", async () => {
  const { world, events } = await running();
  world.fault = (key) =>
    key.startsWith("history/") ? Promise.reject(new StateError("read", "memory", key, "down")) : undefined;
  world.estate[AWS_SCOPE] = from("0.0.0.0/0");
  await world.round(600);
  expect(world.announced()).toEqual([["new internet-exposure web"]]);
  expect(world.log).toContainEqual(expect.objectContaining({ level: "error", event: "history-failed" }));

  world.fault = () => undefined;
  await world.round(900);
  expect((await events()).map(lineOf).sort()).toEqual(OPENED.toSorted());
});

it("records a denied account, and a deployment that stood still, as gaps", async () => {
  const { world, events } = await running();
  world.denied.add("aws:111111111111:unknown");
  await world.round(900);
  world.denied.clear();
  for (let round = 0; round < 5; round++) await world.round(900);
  await world.wait(3 * 3600);
  await world.round(900);
  expect((await events()).map(lineOf)).toEqual([
    "gap-opened failed",
    "gap-closed failed",
    "gap-opened no-scan",
    "gap-closed no-scan",
  ]);
});

it("costs a quiet round one read for each scope, and one write in all", async () => {
  const scopes = Array.from({ length: 20 }, (_, n) => `aws:${100_000_000_000 + n}:us-east-1`);
  const world = aDeployment(Object.fromEntries(scopes.map((scope) => [scope, from("0.0.0.0/0")])));
  await world.round(900);
  world.accesses.length = 0;
  await world.round(900);
  const own = world.accesses.filter(({ key }) => key.startsWith("history/latest/"));
  expect(own.filter(({ isWrite }) => isWrite)).toHaveLength(1);
  expect(own.filter(({ key }) => key.endsWith("timelines.json"))).toHaveLength(1);
  expect(own.filter(({ key }) => !/(scopes|timelines)\.json$/.test(key))).toHaveLength(scopes.length);
});

const CLOSED = ["firewall-changed web -TCP 22 from 0.0.0.0/0", "finding-closed web resolved"];

async function openAndClose(world) {
  for (const [source, actor] of [
    ["0.0.0.0/0", "ann"],
    [undefined, "bob"],
  ]) {
    world.estate[AWS_SCOPE] = from(source);
    await world.change(AWS_SCOPE, ["sg-web"], actor);
    await world.wait(60);
  }
}

it("announces and records, once, an exposure whose result was replaced before it was gathered", async () => {
  const { world, events } = await running();
  world.lag = ({ kind }) => (kind === "gather" ? 200 : 0);
  await openAndClose(world);
  expect(world.announced()).toEqual([]);
  world.lag = () => 0;
  await world.wait(600);
  await world.round(900);

  expect(world.announced()).toEqual([["new internet-exposure web"], ["resolved internet-exposure web"]]);
  expect((await events()).map((event) => `${lineOf(event)} ${event.actor}`)).toEqual([
    ...OPENED.map((line) => `${line} ann`),
    ...CLOSED.map((line) => `${line} bob`),
  ]);
  expect(world.texts.get("fleet/results/aws_111111111111_us-east-1.json")).not.toContain("superseded");
});

it("records an exposure that came and went between two gathers, on a rule that is meant for a gateway", async () => {
  const withGateway = (source) => [...egress([aGateway("prod", ["192.0.2.10"])]), ...from(source)];
  const rule = 'ingress: [{ from: "nat:prod", protocol: tcp, ports: 22 }]';
  const world = aDeployment(
    { [AWS_SCOPE]: withGateway("192.0.2.10/32") },
    `firewalls: [{ match: { name: web }, ${rule} }]`,
  );
  await world.round(900);
  world.lag = ({ kind }) => (kind === "gather" ? 200 : 0);
  for (const source of ["0.0.0.0/0", "192.0.2.10/32"]) {
    world.estate[AWS_SCOPE] = withGateway(source);
    await world.change(AWS_SCOPE, ["sg-web"], "ann");
    await world.wait(60);
  }
  world.lag = () => 0;
  await world.wait(600);

  const store = memoryStore();
  for (const [key, text] of world.texts) store.texts.set(key, text);
  const unscoped = (await readHistory(store)).filter(({ check }) => check === "nat-unscoped");
  expect(unscoped.map(({ kind }) => kind)).toEqual(["finding-opened", "finding-closed"]);
});

it.each(["history/latest/findings/", "history/"])(
  "keeps an exposure that came and went while %s was out of reach",
  async (prefix) => {
    const { world, events } = await running();
    world.fault = (key) =>
      key.startsWith(prefix) ? Promise.reject(new StateError("read", "memory", key, "down")) : undefined;
    await openAndClose(world);
    await world.round(900);
    world.fault = () => undefined;
    await world.round(900);

    expect(world.announced()).toEqual([["new internet-exposure web"], ["resolved internet-exposure web"]]);
    const findings = (await events()).filter((event) => "finding" in event);
    expect(findings.map(({ kind, actor }) => `${kind} ${actor}`)).toEqual(["finding-opened ann", "finding-closed bob"]);
  },
);

import { describe, expect, it } from "vitest";
import { StateError } from "../../shared/util/versioned-document.ts";
import { aGateway, aGroup, allow, egress, groups, prefixList } from "../support/aws.ts";
import { aFleet, DENIED } from "../support/fleet.ts";

const scopeOf = (n: number, region = "us-east-1") => `aws:${String(n).padStart(12, "0")}:${region}`;
const [A, B, C] = [1, 2, 3].map((n) => scopeOf(n));
const [OLD, NEW] = ["192.0.2.10", "192.0.2.200"];

const open = (name) => [groups(aGroup(name, allow("tcp/22", "0.0.0.0/0")))];
const closed = (name) => [groups(aGroup(name, allow("tcp/22", "10.0.0.0/8")))];
const trusting = (name, address) => [groups(aGroup(name, allow("tcp/5432", `${address}/32`)))];
const nat = (address) => [groups(), ...egress([aGateway("prod", [address])])];
const many = (count, replies) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [scopeOf(n + 10), replies(n)]));
const declaring = (name, from = "10.0.0.0/8", port = 22) =>
  `firewalls: [{ match: { name: ${name} }, ingress: { from: "${from}", protocol: tcp, ports: ${port} } }]`;

/** A fleet whose first scan has been announced. */
async function running(estate, baseline = "") {
  const fleet = aFleet(estate, baseline);
  await fleet.round();
  fleet.news();
  fleet.reads.length = 0;
  return fleet;
}

describe("rounds", () => {
  it("announce a first scan as one digest however its workers are spread, and then say nothing", async () => {
    const fleet = aFleet(many(30, (n) => open(`bastion${n}`)));
    let turn = 0;
    fleet.lag = ({ kind }) => (kind === "read" ? 20 * turn++ : 0);

    await fleet.round();
    expect(fleet.news().map(({ length }) => length)).toEqual([30]);
    expect(fleet.report().findings).toHaveLength(30);
    expect(fleet.texts.get("report.html")).toContain("bastion29");
    expect(fleet.isIdle()).toBe(true);

    fleet.lag = () => 0;
    await fleet.round();
    expect(fleet.news()).toEqual([]);
    expect(fleet.log.filter(({ event }) => event === "round-completed")).toMatchObject([{ scopes: 30 }, { unread: 0 }]);
  });

  it("tell one cause in many scopes as one message", async () => {
    const using = (cidr) => (n) => [
      groups(aGroup(`app${n}`, allow("tcp/22", "pl-office"))),
      ...prefixList("office", [cidr]),
    ];
    const fleet = await running(many(8, using("203.0.113.0/24")));

    Object.assign(fleet.estate, many(8, using("0.0.0.0/0")));
    await fleet.round();

    expect(fleet.news().map(({ length }) => length)).toEqual([8]);
  });

  it("have no document that two scopes' workers write, and no task that reads every snapshot", async () => {
    const fleet = aFleet({ ...many(12, (n) => open(`web${n}`)), [A]: nat(OLD), [B]: trusting("db", OLD) });
    await fleet.round();
    await fleet.round();

    const writers = new Map();
    const snapshots = new Map();
    for (const { key, task, isWrite } of fleet.accesses) {
      if (isWrite && task.scope) writers.set(key, new Set(writers.get(key)).add(task.scope));
      if (key.startsWith("snapshots/")) snapshots.set(task, new Set(snapshots.get(task)).add(key));
    }
    expect(Math.max(...[...writers.values()].map(({ size }) => size))).toBe(1);
    expect(Math.max(...[...snapshots.values()].map(({ size }) => size))).toBe(2);
  });

  it("retire the findings of an account that leaves, ignore its events, and take it back when it returns", async () => {
    const fleet = await running({ [A]: open("one"), [B]: open("two") });
    delete fleet.estate[B];
    await fleet.round();
    expect(fleet.news()).toEqual([["retired internet-exposure two", `unlisted scope-unlisted ${B}`]]);

    fleet.reads.length = 0;
    await fleet.change(B);
    await fleet.wait(60);
    expect(fleet.reads).toEqual([]);

    fleet.estate[B] = closed("two");
    await fleet.round();
    fleet.estate[B] = open("three");
    await fleet.change(B);
    await fleet.wait(60);
    expect(fleet.news()).toEqual([["new internet-exposure three"]]);
  });

  it("let a round that is still under way finish before the next begins", async () => {
    const fleet = aFleet(many(10, (n) => closed(`web${n}`)));
    let turn = 0;
    fleet.lag = ({ kind }) => (kind === "read" && turn < 10 ? 30 * turn++ : 0);
    await fleet.round(100);
    await fleet.round(100);
    await fleet.round();

    expect(fleet.reads).toHaveLength(20);
    expect(fleet.report().scopes.filter(({ status }) => status !== "complete")).toEqual([]);
  });
});

describe("a call that takes minutes", () => {
  it.each([
    { call: "CreateNatGateway", takes: 100, seenBy: 200 },
    { call: "UpdateClusterConfig", takes: 600, seenBy: 920 },
  ])("has its effect announced before the next round: $call", async ({ call, takes, seenBy }) => {
    const fleet = await running({ [A]: closed("one") });
    await fleet.change(A, [], "deployer", call);
    await fleet.wait(takes);
    expect(fleet.news()).toEqual([]);

    fleet.estate[A] = open("one");
    await fleet.wait(seenBy - takes);
    expect(fleet.news()).toEqual([["new internet-exposure one"]]);
    await fleet.wait(3600);
    expect(fleet.news()).toEqual([]);
    expect(fleet.reads).toEqual([A, A, A]);
  });
});

describe("a scope that fails", () => {
  it("delays no other when its worker dies, resolves nothing, and is announced once it stays so", async () => {
    const fleet = await running({ [A]: closed("one"), [B]: open("two") });
    fleet.hanging.add(B);
    fleet.estate[A] = open("one");

    await fleet.round(90);
    expect(fleet.news()).toEqual([["new internet-exposure one"]]);
    await fleet.wait(3600);
    expect(fleet.report().scopes).toMatchObject([{ status: "complete" }, { id: B, status: "failed" }]);
    await fleet.round();
    expect(fleet.news()).toEqual([[`new scope-unreadable ${B}`]]);

    fleet.hanging.clear();
    await fleet.round();
    expect(fleet.news()).toEqual([[`resolved scope-unreadable ${B}`]]);
  });

  it("does not hold a first digest up for long", async () => {
    const fleet = aFleet({ [A]: open("one"), [B]: open("two"), [C]: open("three") });
    fleet.hanging.add(C);
    await fleet.round(200);
    expect(fleet.news()).toEqual([["new internet-exposure one", "new internet-exposure two"]]);
  });

  it("keeps its findings open while its account denies access", async () => {
    const standIn = scopeOf(2, "unknown");
    const fleet = await running({ [A]: closed("one"), [B]: open("two") });
    fleet.denied.add(standIn);
    await fleet.round();
    await fleet.round();
    expect(fleet.news()).toEqual([[`new scope-unreadable ${standIn}`]]);

    fleet.denied.clear();
    await fleet.round();
    expect(fleet.news()).toEqual([[`resolved scope-unreadable ${standIn}`]]);
  });

  it("is still read when the organisation cannot be listed", async () => {
    const fleet = await running({ [A]: closed("one") });
    fleet.denied.add("aws:unknown:unknown");
    fleet.estate[A] = open("one");
    await fleet.round();
    expect(fleet.news()).toEqual([["new internet-exposure one"]]);
    await fleet.round();
    expect(fleet.news()).toEqual([["new scope-unreadable aws:unknown:unknown"]]);
  });

  it("is reported with the cause when its part of the ledger is damaged", async () => {
    const fleet = await running({ [A]: nat(OLD), [B]: closed("two") });
    fleet.texts.set(`ledger/${A.replaceAll(":", "_")}.json`, "{");
    fleet.estate[B] = open("two");
    await fleet.round();

    expect(fleet.news().flat()).toContain("new internet-exposure two");
    expect(fleet.report().scopes[0].errors[0].message).toContain("is damaged");
  });
});

describe("events", () => {
  it("turn a burst into one rescan and one message that names the actor, within a minute", async () => {
    const fleet = await running({ [A]: closed("one"), [B]: closed("two") });
    fleet.estate[A] = open("one");
    for (let event = 0; event < 10; event++) {
      await fleet.change(A, ["sg-one"], "terraform");
      await fleet.wait(2);
    }
    await fleet.wait(20);

    expect(fleet.reads).toEqual([A]);
    expect(fleet.messages).toMatchObject([{ alerts: [{ event: "new", changes: [{ actor: "terraform" }] }] }]);
    expect(fleet.report().findings).toHaveLength(1);
  });

  it("do not put the rescan of a scope that never falls quiet off for ever", async () => {
    const fleet = await running({ [A]: closed("one") });
    fleet.estate[A] = open("one");
    for (let event = 0; event < 12; event++) {
      await fleet.change(A);
      await fleet.wait(5);
    }
    expect(fleet.news()).toEqual([["new internet-exposure one"]]);
    expect(fleet.reads).toEqual([A]);
  });

  it("in many scopes at once are one message", async () => {
    const fleet = await running(many(9, (n) => closed(`web${n}`)));
    Object.assign(
      fleet.estate,
      many(9, (n) => open(`web${n}`)),
    );
    for (const scope of Object.keys(fleet.estate)) await fleet.change(scope);
    await fleet.wait(60);
    expect(fleet.news().map(({ length }) => length)).toEqual([9]);
  });

  it("that change nothing touch no shared document", async () => {
    const fleet = await running({ [A]: open("one") });
    fleet.accesses.length = 0;
    await fleet.change(A);
    await fleet.wait(60);
    expect(fleet.accesses.filter(({ key, isWrite }) => isWrite && !key.includes("aws_"))).toEqual([]);
  });

  it("get the scopes that trust a changed address judged again from their snapshots, and no other", async () => {
    const fleet = await running({ [A]: nat(OLD), [B]: trusting("db", OLD), [C]: closed("three") });
    fleet.estate[A] = nat(NEW);
    fleet.accesses.length = 0;
    await fleet.change(A, [`nat-prod-${OLD}`], "network-admin");
    await fleet.wait(60);

    expect(fleet.reads).toEqual([A]);
    expect(fleet.messages).toMatchObject([
      { alerts: [{ check: "nat-stale", scope: B, changes: [{ actor: "network-admin" }] }] },
    ]);
    expect(fleet.accesses.filter(({ task }) => task?.scope === C)).toEqual([]);
    expect(JSON.parse(fleet.texts.get("ledger.json")).data[A].tenures).toHaveLength(4);
  });

  it("read a scope again whose snapshot has expired", async () => {
    const fleet = await running({ [A]: nat(OLD), [B]: trusting("db", OLD) });
    for (const key of fleet.texts.keys()) if (key.startsWith("snapshots/")) fleet.texts.delete(key);
    fleet.estate[A] = nat(NEW);
    await fleet.change(A);
    await fleet.wait(60);
    expect(fleet.news()).toEqual([["new nat-stale db"]]);
  });

  it("call a new rule for another scope's old address stale, and never drift", async () => {
    const fleet = await running({ [A]: nat(OLD), [B]: closed("db") }, declaring("db"));
    fleet.estate[A] = nat(NEW);
    await fleet.round();
    fleet.estate[B] = [groups(aGroup("db", [allow("tcp/22", "10.0.0.0/8", `${OLD}/32`)]))];
    await fleet.change(B);
    await fleet.wait(60);
    expect(fleet.news()).toEqual([["new nat-stale db"]]);
  });
});

describe("the baseline", () => {
  it("has a firewall missing only while no scope holds it and all were read", async () => {
    const fleet = await running({ [A]: closed("one"), [B]: closed("two") }, declaring("two"));
    expect(fleet.report().findings.filter(({ severity }) => severity !== "info")).toEqual([]);

    fleet.estate[B] = { scope: B, replies: [], errors: DENIED };
    await fleet.round();
    expect(fleet.news()).toEqual([]);

    fleet.estate[B] = [groups()];
    await fleet.change(B);
    await fleet.wait(60);
    expect(fleet.news()).toEqual([["new firewall-missing two"]]);

    fleet.estate[A] = closed("two");
    await fleet.change(A);
    await fleet.wait(60);
    expect(fleet.news()).toEqual([["resolved firewall-missing two"]]);
  });

  it("applies to every scope once an event finds it changed, and its new entries are not missing meanwhile", async () => {
    const fleet = await running({ [A]: closed("one"), [B]: closed("two") });
    fleet.baseline = declaring("two", "10.0.0.0/9");
    await fleet.change(A);
    await fleet.wait(120);
    expect(fleet.news()).toEqual([["new drift-added two"]]);
  });

  it("stays in force when it stops loading, which is announced", async () => {
    const fleet = await running({ [A]: closed("one") }, declaring("one", "10.0.0.0/9"));
    const good = fleet.baseline;
    fleet.baseline = "firewals: []";
    await fleet.round();
    await fleet.round();
    expect(fleet.news()).toEqual([["new scope-unreadable baseline"]]);
    expect(fleet.log).toContainEqual(expect.objectContaining({ level: "error", event: "baseline-failed" }));

    fleet.baseline = good;
    await fleet.round();
    expect(fleet.news()).toEqual([["resolved scope-unreadable baseline"]]);
  });
});

it("sends what a destination refused once it is back, without waiting for a round", async () => {
  const fleet = aFleet({ [A]: open("one") });
  fleet.isHookDown = true;
  await fleet.round(600);
  expect(fleet.log).toContainEqual(expect.objectContaining({ level: "error", event: "delivery-failed" }));

  fleet.isHookDown = false;
  await fleet.wait(300);
  expect(fleet.news()).toEqual([["new internet-exposure one"]]);
  expect(fleet.isIdle()).toBe(true);
});

it("loses no alert and no report, wherever a step crashes", async () => {
  for (let crashAt = 0, steps = Infinity; crashAt < steps; crashAt++) {
    const fleet = aFleet({ [A]: nat(OLD), [B]: trusting("db", OLD) });
    let step = 0;
    fleet.fault = (key) =>
      step++ === crashAt ? Promise.reject(new StateError("read", "memory", key, "down")) : undefined;
    await fleet.round();
    expect(fleet.report().scopes, `crash at ${crashAt}`).toMatchObject([
      { status: "complete" },
      { status: "complete" },
    ]);

    fleet.estate[A] = nat(NEW);
    // The event's own queue would deliver it again.
    await fleet.change(A).catch(() => fleet.change(A));
    await fleet.wait(1800);

    expect(fleet.news().flat(), `crash at ${crashAt}`).toContain("new nat-stale db");
    expect(fleet.report().findings, `crash at ${crashAt}`).toMatchObject([{ check: "nat-stale" }]);
    steps = step;
  }
});

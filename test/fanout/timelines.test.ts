import { describe, expect, it } from "vitest";
import { StateError } from "../../shared/util/versioned-document.ts";
import { aGateway, aGroup, allow, egress, groups, prefixList } from "../support/aws.ts";
import { aDeployment, DENIED } from "../support/fan-out.ts";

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

/** A deployment whose first scan has been announced. */
async function running(estate, baseline = "") {
  const world = aDeployment(estate, baseline);
  await world.round();
  world.announced();
  world.reads.length = 0;
  return world;
}

describe("rounds", () => {
  it("announce a first scan as one digest however its workers are spread, and then say nothing", async () => {
    const world = aDeployment(many(30, (n) => open(`bastion${n}`)));
    let turn = 0;
    world.lag = ({ kind }) => (kind === "read" ? 20 * turn++ : 0);

    await world.round();
    expect(world.announced().map(({ length }) => length)).toEqual([30]);
    expect(world.report().findings).toHaveLength(30);
    expect(world.texts.get("report.html")).toContain("bastion29");
    expect(world.isIdle()).toBe(true);

    world.lag = () => 0;
    await world.round();
    expect(world.announced()).toEqual([]);
    expect(world.log.filter(({ event }) => event === "round-completed")).toMatchObject([{ scopes: 30 }, { unread: 0 }]);
  });

  it("tell one cause in many scopes as one message", async () => {
    const using = (cidr) => (n) => [
      groups(aGroup(`app${n}`, allow("tcp/22", "pl-office"))),
      ...prefixList("office", [cidr]),
    ];
    const world = await running(many(8, using("203.0.113.0/24")));

    Object.assign(world.estate, many(8, using("0.0.0.0/0")));
    await world.round();

    expect(world.announced().map(({ length }) => length)).toEqual([8]);
  });

  it("have no document that two scopes' workers write, and no task that reads every snapshot", async () => {
    const world = aDeployment({ ...many(12, (n) => open(`web${n}`)), [A]: nat(OLD), [B]: trusting("db", OLD) });
    await world.round();
    await world.round();

    const writers = new Map();
    const snapshots = new Map();
    for (const { key, task, isWrite } of world.accesses) {
      if (isWrite && task.scope) writers.set(key, new Set(writers.get(key)).add(task.scope));
      if (key.startsWith("snapshots/")) snapshots.set(task, new Set(snapshots.get(task)).add(key));
    }
    expect(Math.max(...[...writers.values()].map(({ size }) => size))).toBe(1);
    expect(Math.max(...[...snapshots.values()].map(({ size }) => size))).toBe(2);
  });

  it("retire the findings of an account that leaves, ignore its events, and take it back when it returns", async () => {
    const world = await running({ [A]: open("one"), [B]: open("two") });
    delete world.estate[B];
    await world.round();
    expect(world.announced()).toEqual([["retired internet-exposure two", `unlisted scope-unlisted ${B}`]]);

    world.reads.length = 0;
    await world.change(B);
    await world.wait(60);
    expect(world.reads).toEqual([]);

    world.estate[B] = closed("two");
    await world.round();
    world.estate[B] = open("three");
    await world.change(B);
    await world.wait(60);
    expect(world.announced()).toEqual([["new internet-exposure three"]]);
  });

  it("let a round that is still under way finish before the next begins", async () => {
    const world = aDeployment(many(10, (n) => closed(`web${n}`)));
    let turn = 0;
    world.lag = ({ kind }) => (kind === "read" && turn < 10 ? 30 * turn++ : 0);
    await world.round(100);
    await world.round(100);
    await world.round();

    expect(world.reads).toHaveLength(20);
    expect(world.report().scopes.filter(({ status }) => status !== "complete")).toEqual([]);
  });
});

describe("a call that takes minutes", () => {
  it.each([
    { call: "CreateNatGateway", takes: 100, seenBy: 200 },
    { call: "UpdateClusterConfig", takes: 600, seenBy: 920 },
  ])("has its effect announced before the next round: $call", async ({ call, takes, seenBy }) => {
    const world = await running({ [A]: closed("one") });
    await world.change(A, [], "deployer", call);
    await world.wait(takes);
    expect(world.announced()).toEqual([]);

    world.estate[A] = open("one");
    await world.wait(seenBy - takes);
    expect(world.announced()).toEqual([["new internet-exposure one"]]);
    await world.wait(3600);
    expect(world.announced()).toEqual([]);
    expect(world.reads).toEqual([A, A, A]);
  });
});

describe("a scope that fails", () => {
  it("delays no other when its worker dies, resolves nothing, and is announced once it stays so", async () => {
    const world = await running({ [A]: closed("one"), [B]: open("two") });
    world.hanging.add(B);
    world.estate[A] = open("one");

    await world.round(90);
    expect(world.announced()).toEqual([["new internet-exposure one"]]);
    await world.wait(3600);
    expect(world.report().scopes).toMatchObject([{ status: "complete" }, { id: B, status: "failed" }]);
    await world.round();
    expect(world.announced()).toEqual([[`new scope-unreadable ${B}`]]);

    world.hanging.clear();
    await world.round();
    expect(world.announced()).toEqual([[`resolved scope-unreadable ${B}`]]);
  });

  it("does not hold a first digest up for long", async () => {
    const world = aDeployment({ [A]: open("one"), [B]: open("two"), [C]: open("three") });
    world.hanging.add(C);
    await world.round(200);
    expect(world.announced()).toEqual([["new internet-exposure one", "new internet-exposure two"]]);
  });

  it("keeps its findings open while its account denies access", async () => {
    const placeholder = scopeOf(2, "unknown");
    const world = await running({ [A]: closed("one"), [B]: open("two") });
    world.denied.add(placeholder);
    await world.round();
    await world.round();
    expect(world.announced()).toEqual([[`new scope-unreadable ${placeholder}`]]);

    world.denied.clear();
    await world.round();
    expect(world.announced()).toEqual([[`resolved scope-unreadable ${placeholder}`]]);
  });

  it("is still read when the organisation cannot be listed", async () => {
    const world = await running({ [A]: closed("one") });
    world.denied.add("aws:unknown:unknown");
    world.estate[A] = open("one");
    await world.round();
    expect(world.announced()).toEqual([["new internet-exposure one"]]);
    await world.round();
    expect(world.announced()).toEqual([["new scope-unreadable aws:unknown:unknown"]]);
  });

  it("is reported with the cause when its part of the ledger is damaged", async () => {
    const world = await running({ [A]: nat(OLD), [B]: closed("two") });
    world.texts.set(`ledger/${A.replaceAll(":", "_")}.json`, "{");
    world.estate[B] = open("two");
    await world.round();

    expect(world.announced().flat()).toContain("new internet-exposure two");
    expect(world.report().scopes[0].errors[0].message).toContain("is damaged");
  });
});

describe("events", () => {
  it("turn a burst into one rescan and one message that names the actor, within a minute", async () => {
    const world = await running({ [A]: closed("one"), [B]: closed("two") });
    world.estate[A] = open("one");
    for (let event = 0; event < 10; event++) {
      await world.change(A, ["sg-one"], "terraform");
      await world.wait(2);
    }
    await world.wait(20);

    expect(world.reads).toEqual([A]);
    expect(world.messages).toMatchObject([{ alerts: [{ event: "new", changes: [{ actor: "terraform" }] }] }]);
    expect(world.report().findings).toHaveLength(1);
  });

  it("do not put the rescan of a scope that never falls quiet off for ever", async () => {
    const world = await running({ [A]: closed("one") });
    world.estate[A] = open("one");
    for (let event = 0; event < 12; event++) {
      await world.change(A);
      await world.wait(5);
    }
    expect(world.announced()).toEqual([["new internet-exposure one"]]);
    expect(world.reads).toEqual([A]);
  });

  it("in many scopes at once are one message", async () => {
    const world = await running(many(9, (n) => closed(`web${n}`)));
    Object.assign(
      world.estate,
      many(9, (n) => open(`web${n}`)),
    );
    for (const scope of Object.keys(world.estate)) await world.change(scope);
    await world.wait(60);
    expect(world.announced().map(({ length }) => length)).toEqual([9]);
  });

  it("that change nothing touch no shared document", async () => {
    const world = await running({ [A]: open("one") });
    world.accesses.length = 0;
    await world.change(A);
    await world.wait(60);
    expect(world.accesses.filter(({ key, isWrite }) => isWrite && !key.includes("aws_"))).toEqual([]);
  });

  it("get the scopes that trust a changed address checked again from their snapshots, and no other", async () => {
    const world = await running({ [A]: nat(OLD), [B]: trusting("db", OLD), [C]: closed("three") });
    world.estate[A] = nat(NEW);
    world.accesses.length = 0;
    await world.change(A, [`nat-prod-${OLD}`], "network-admin");
    await world.wait(60);

    expect(world.reads).toEqual([A]);
    expect(world.messages).toMatchObject([
      { alerts: [{ check: "nat-stale", scope: B, changes: [{ actor: "network-admin" }] }] },
    ]);
    expect(world.accesses.filter(({ task }) => task?.scope === C)).toEqual([]);
    expect(JSON.parse(world.texts.get("ledger.json")).data[A].tenures).toHaveLength(4);
  });

  it("read a scope again whose snapshot has expired", async () => {
    const world = await running({ [A]: nat(OLD), [B]: trusting("db", OLD) });
    for (const key of world.texts.keys()) if (key.startsWith("snapshots/")) world.texts.delete(key);
    world.estate[A] = nat(NEW);
    await world.change(A);
    await world.wait(60);
    expect(world.announced()).toEqual([["new nat-stale db"]]);
  });

  it("call a new rule for another scope's old address stale, and never drift", async () => {
    const world = await running({ [A]: nat(OLD), [B]: closed("db") }, declaring("db"));
    world.estate[A] = nat(NEW);
    await world.round();
    world.estate[B] = [groups(aGroup("db", [allow("tcp/22", "10.0.0.0/8", `${OLD}/32`)]))];
    await world.change(B);
    await world.wait(60);
    expect(world.announced()).toEqual([["new nat-stale db"]]);
  });
});

describe("the baseline", () => {
  it("has a firewall missing only while no scope holds it and all were read", async () => {
    const world = await running({ [A]: closed("one"), [B]: closed("two") }, declaring("two"));
    expect(world.report().findings.filter(({ severity }) => severity !== "info")).toEqual([]);

    world.estate[B] = { scope: B, replies: [], errors: DENIED };
    await world.round();
    expect(world.announced()).toEqual([]);

    world.estate[B] = [groups()];
    await world.change(B);
    await world.wait(60);
    expect(world.announced()).toEqual([["new firewall-missing two"]]);

    world.estate[A] = closed("two");
    await world.change(A);
    await world.wait(60);
    expect(world.announced()).toEqual([["resolved firewall-missing two"]]);
  });

  it("applies to every scope once an event finds it changed, and its new entries are not missing meanwhile", async () => {
    const world = await running({ [A]: closed("one"), [B]: closed("two") });
    world.baseline = declaring("two", "10.0.0.0/9");
    await world.change(A);
    await world.wait(120);
    expect(world.announced()).toEqual([["new drift-added two"]]);
  });

  it("stays in force when it stops loading, which is announced", async () => {
    const world = await running({ [A]: closed("one") }, declaring("one", "10.0.0.0/9"));
    const good = world.baseline;
    world.baseline = "firewals: []";
    await world.round();
    await world.round();
    expect(world.announced()).toEqual([["new scope-unreadable baseline"]]);
    expect(world.log).toContainEqual(expect.objectContaining({ level: "error", event: "baseline-failed" }));

    world.baseline = good;
    await world.round();
    expect(world.announced()).toEqual([["resolved scope-unreadable baseline"]]);
  });
});

it("sends what a destination refused once it is back, without waiting for a round", async () => {
  const world = aDeployment({ [A]: open("one") });
  world.isHookDown = true;
  await world.round(600);
  expect(world.log).toContainEqual(expect.objectContaining({ level: "error", event: "delivery-failed" }));

  world.isHookDown = false;
  await world.wait(300);
  expect(world.announced()).toEqual([["new internet-exposure one"]]);
  expect(world.isIdle()).toBe(true);
});

it("loses no alert and no report, wherever a step crashes", async () => {
  for (let crashAt = 0, steps = Infinity; crashAt < steps; crashAt++) {
    const world = aDeployment({ [A]: nat(OLD), [B]: trusting("db", OLD) });
    let step = 0;
    world.fault = (key) =>
      step++ === crashAt ? Promise.reject(new StateError("read", "memory", key, "down")) : undefined;
    await world.round();
    expect(world.report().scopes, `crash at ${crashAt}`).toMatchObject([
      { status: "complete" },
      { status: "complete" },
    ]);

    world.estate[A] = nat(NEW);
    // The event's own queue would deliver it again.
    await world.change(A).catch(() => world.change(A));
    await world.wait(1800);

    expect(world.announced().flat(), `crash at ${crashAt}`).toContain("new nat-stale db");
    expect(world.report().findings, `crash at ${crashAt}`).toMatchObject([{ check: "nat-stale" }]);
    steps = step;
  }
});

describe("one read of a scope at a time", () => {
  /** Runs `during` in the middle of the next read, and counts the reads that begin meanwhile. */
  function interrupt(world, during) {
    const seen = { overlapping: -1 };
    world.whileReading = async () => {
      world.whileReading = async () => {};
      const before = world.reads.length;
      await during();
      seen.overlapping = world.reads.length - before;
    };
    return seen;
  }

  it.each([
    ["a round", (world) => world.round(600)],
    ["a rescan", (world) => world.change(A).then(() => world.wait(600))],
  ])("makes one more read for all the events that come during %s", async (_, start) => {
    const world = await running({ [A]: closed("one") });
    const seen = interrupt(world, async () => {
      for (let n = 0; n < 30; n++) await world.change(A).then(() => world.wait(4));
      await world.wait(60);
      world.whileReading = async () => (world.estate[A] = open("one"));
    });
    await start(world);
    expect(seen.overlapping).toBe(0);
    expect(world.reads).toEqual([A, A]);
    expect(world.announced()).toEqual([["new internet-exposure one"]]);
    expect(world.isIdle()).toBe(true);
  });

  it("joins the late rescans that find the scope busy", async () => {
    const world = await running({ [A]: closed("one") });
    for (let n = 0; n < 10; n++) await world.change(A, [], "dba", "ModifyDBInstance");
    const seen = interrupt(world, () => world.wait(200));
    await world.wait(600);
    expect(seen.overlapping).toBe(0);
    expect(world.reads).toEqual([A, A]);
  });

  it("completes a round that begins during a rescan", async () => {
    const world = await running({ [A]: closed("one") });
    const seen = interrupt(world, () => world.round(100));
    world.log.length = 0;
    await world.change(A).then(() => world.wait(600));
    expect(seen.overlapping).toBe(0);
    expect(world.reads).toEqual([A, A]);
    expect(world.log).toContainEqual(expect.objectContaining({ event: "round-completed", unread: 0 }));
  });

  it("reads again after a worker died with the lease", async () => {
    const world = await running({ [A]: closed("one") });
    await new Promise((died) => {
      interrupt(world, () => new Promise(() => died(undefined)));
      void world.change(A).then(() => world.wait(20));
    });
    world.estate[A] = open("one");
    await world.change(A).then(() => world.wait(330));
    expect(world.announced()).toEqual([["new internet-exposure one"]]);
  });
});

it.each([
  [undefined, 180],
  [50_000, 30],
])("with %s ms left to the function, a read gets %i seconds", async (timeLeftMs, seconds) => {
  const world = aDeployment({ [A]: closed("one") });
  const allowed = [];
  world.timeLeftMs = timeLeftMs;
  world.whileReading = async (_, msLeft) => void allowed.push(Math.round(msLeft / 1000));
  await world.round();
  await world.change(A).then(() => world.wait(60));
  expect(allowed).toEqual([seconds, seconds]);
});

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { aGateway, aGroup, allow, egress, groups } from "../support/aws.ts";
import { driftwall, scratchFolder } from "../support/command.ts";

const EXAMPLE = ["--snapshot", "examples/estate", "--baseline", "examples/driftwall.yaml"];
const json = async (args, options = {}) => JSON.parse((await driftwall([...args, "--format", "json"], options)).stdout);

it("finds in the example what it was made to show", async () => {
  const { findings, accepted } = await json(["scan", ...EXAMPLE]);

  expect(findings.map(({ check, resource }) => `${check} ${resource.name}`).sort()).toEqual([
    "drift-added bastion",
    "drift-added orders-db",
    "firewall-unmanaged build-cache",
    "internet-exposure bastion",
    "internet-exposure reports-sql",
    "internet-exposure workers",
    "lb-allowlist-bypassed back-office",
    "nat-stale reports-sql",
    "rule-shadowed reports-sql",
  ]);
  expect(accepted).toMatchObject([{ reason: "Staff VPN" }]);
});

it.each([
  { args: ["scan", ...EXAMPLE], status: 1 },
  { args: ["scan", ...EXAMPLE, "--fail-on", "never"], status: 0 },
  { args: ["lint", "--baseline", "examples/driftwall.yaml"], status: 1 },
  { args: ["lint", "--baseline", "examples/driftwall.yaml", "--fail-on", "critical"], status: 0 },
  { args: ["scan", "--help"], status: 0 },
])("$args exits with $status, with no colour or progress off a terminal", async ({ args, status }) => {
  const run = await driftwall(args, { env: { CI: "true" } });

  expect(run).toMatchObject({ status, stderr: "" });
  expect(run.stdout).not.toContain("\u001b");
});

it.each([
  { args: ["scan"], says: "nothing to read" },
  { args: ["scan", "--snapshot", "nowhere"], says: "nowhere: no such file" },
  { args: ["scan", ...EXAMPLE, "--fail-on", "bad"], says: "--fail-on" },
  { args: ["scan", ...EXAMPLE, "--notify"], says: "SLACK_WEBHOOK_URL" },
  { args: ["lint"], says: "--baseline" },
  { args: ["baseline", "init", "--nope"], says: "--nope" },
  { args: ["addresses", "192.0.2", ...EXAMPLE], says: '"192.0.2" is not an IP address' },
])("$args is bad input, told with no stack trace", async ({ args, says }) => {
  const run = await driftwall(args);

  expect(run).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(says) });
  expect(run.stderr).not.toMatch(/^\s+at /m);
});

it("knows its own version", async () => {
  expect((await driftwall(["--version"])).stdout.trim()).toBe(JSON.parse(readFileSync("package.json", "utf8")).version);
});

it("shows no drift against the baseline that it has just written", async () => {
  const { stdout } = await driftwall(["baseline", "init", "--snapshot", "examples/estate"]);
  const { findings } = await json([
    "scan",
    "--snapshot",
    "examples/estate",
    "--baseline",
    scratchFolder({ "driftwall.yaml": stdout }),
  ]);

  expect(stdout).toContain("nat:shop-egress");
  expect(findings.filter(({ check }) => /^(drift|firewall|reference)/.test(check))).toEqual([]);
});

describe("with a state folder", () => {
  const estate = (address) => [
    groups(aGroup("db", allow("tcp/5432", "192.0.2.1/32"), { OwnerId: "111111111111" })),
    ...egress([aGateway("prod", [address])]),
  ];
  const folder = () => scratchFolder({ "before/all.json": estate("192.0.2.1"), "after/all.json": estate("192.0.2.2") });

  it("remembers an address from one scan to the next, and can be asked about it", async () => {
    const cwd = folder();
    await driftwall(["scan", "--snapshot", "before", "--state", "state"], { cwd });

    expect((await json(["scan", "--snapshot", "after"], { cwd })).findings).toEqual([]);
    expect((await json(["scan", "--snapshot", "after", "--state", "state"], { cwd })).findings).toMatchObject([
      { check: "nat-stale" },
    ]);
    expect((await json(["addresses", "--state", "state"], { cwd })).addresses).toMatchObject([
      { address: "192.0.2.1", status: "gone" },
      { address: "192.0.2.2", status: "nat" },
    ]);
  });

  it.each(["{ not json", '{ "version": 99, "data": {} }'])(
    "refuses the state %s and leaves it as it is",
    async (text) => {
      const cwd = folder();
      await driftwall(["scan", "--snapshot", "before", "--state", "state"], { cwd });
      writeFileSync(join(cwd, "state/ledger.json"), text);

      expect(await driftwall(["scan", "--snapshot", "after", "--state", "state"], { cwd })).toMatchObject({
        status: 2,
        stderr: expect.stringContaining("ledger.json"),
      });
      expect(readFileSync(join(cwd, "state/ledger.json"), "utf8")).toBe(text);
    },
  );
});

describe("addresses", () => {
  it.each([
    { name: "before the options", args: ["192.0.2.20", ...EXAMPLE] },
    { name: "after them", args: [...EXAMPLE, "192.0.2.20"] },
  ])("tells what would break with a gateway, given its address $name", async ({ args }) => {
    const { addresses } = await json(["addresses", ...args]);

    expect(addresses).toMatchObject([{ status: "nat", holders: [{ kind: "elastic-ip" }, { name: "shop-egress" }] }]);
    expect(addresses[0].trustedBy).toMatchObject([
      { resource: { name: "orders-db" } },
      { file: "examples/driftwall.yaml" },
    ]);
  });

  it("lists the trusted hosts that are not ours", async () => {
    const { stdout } = await driftwall(["addresses", "--unowned", ...EXAMPLE]);

    expect(stdout.match(/^\S.*/gm)).toEqual(["192.0.2.10  no longer ours", "198.51.100.77  never seen as ours"]);
  });
});

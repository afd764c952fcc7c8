// The lists that partners keep, in the command and in deployments.
import { describe, expect, it } from "vitest";
import { lookUpAddresses } from "../../shared/analysis/addresses/lookup.ts";
import { updateLedger } from "../../shared/analysis/addresses/update.ts";
import { exportBaseline } from "../../shared/baseline/export.ts";
import { loadSources } from "../../shared/baseline/load.ts";
import { addressesText } from "../../shared/report/addresses.ts";
import { readScopes, scanContext } from "../../shared/scan.ts";
import { AWS_SCOPE, aGateway, awsSnapshot, egress, groups } from "../support/aws.ts";
import { aDeployment, DENIED } from "../support/fan-out.ts";
import { centralEgress, replaced, scanAfter } from "../support/gateways.ts";
import { memoryFiles } from "../support/memory.ts";
import { baselineOf, findingsOf, lintOf, NOW, scanOf } from "../support/scan.ts";

const OTHER = "aws:222222222222:us-east-1";
const [A, B, C] = ["192.0.2.10", "192.0.2.20", "192.0.2.30"];

const account = (gateways: Record<string, string[]>, scope = AWS_SCOPE, spare: string[] = []) =>
  awsSnapshot(
    [
      groups(),
      egress(
        Object.entries(gateways).map(([name, own]) => aGateway(name, own)),
        { spare },
      ),
    ],
    scope,
  );

const listOf = (addresses: string[], gateway = "prod", contact = "ops@bank.example") =>
  `partners:\n  - ${JSON.stringify({ name: "Bank", contact, gateway, addresses })}\n`;

const lines = (report) =>
  findingsOf(report, "partner-", "reference-").map(({ check, severity, partner }) =>
    partner ? `${severity} +${partner.add.join()} -${partner.remove.join()}` : check,
  );

const prod = account({ prod: [A] });
const rebuilt = account({ prod: [B] });
const unread = { ...prod, replies: [], errors: DENIED };

it.each([
  ["agrees", listOf([A]), [prod], []],
  ["has a block around the address", listOf(["192.0.2.0/24"]), [prod], []],
  ["names a set", `addresses: { given: [${A}/32] }\n${listOf(["given"])}`, [prod], []],
  ["lacks a second address", listOf([A]), [account({ prod: [A, B] })], [`medium +${B} -`]],
  ["is outdated, with no history", listOf([A]), [rebuilt], [`high +${B} -${A}`]],
  ["is outdated, with history", listOf([A]), [prod, rebuilt], [`high +${B} -${A}`]],
  [
    "has an address that is still ours",
    listOf([A]),
    [prod, account({ prod: [B] }, AWS_SCOPE, [A])],
    [`medium +${B} -${A}`],
  ],
  ["has another gateway's address", listOf([A, B]), [account({ prod: [A], dev: [B] })], [`medium + -${B}`]],
  ["is for several accounts", listOf([A], "prod*"), [[prod, account({ prod2: [C] }, OTHER)]], [`medium +${C} -`]],
  ["names no gateway", listOf([A], "prdo"), [prod], ["reference-unresolved"]],
  ["names two gateways alike", listOf([A]), [[prod, account({ prod: [C] }, OTHER)]], ["reference-unresolved"]],
  ["outlives its gateway", listOf([A]), [prod, account({})], [`high + -${A}`, "reference-unresolved"]],
  [
    "names a rebuilt gateway by id",
    listOf([A], `nat-prod-${A}`),
    [prod, rebuilt],
    [`high +${B} -${A}`, "reference-unresolved"],
  ],
  ["agrees with a gateway that cannot be read", listOf([A]), [prod, unread], []],
  ["differs from a gateway that was not read", listOf([B]), [prod, account({}, OTHER)], ["reference-unresolved"]],
  ["is outdated for a gateway that only the ledger knows", listOf([A]), [prod, rebuilt, unread], [`high +${B} -${A}`]],
  [
    "agrees with one gateway that is read and one that is not",
    listOf([A, C], "prod*"),
    [[prod, account({ prod2: [C] }, OTHER)], prod],
    [],
  ],
])("a list that %s", async (_what, baseline, estates, expected) => {
  expect(lines(await scanAfter(baseline, ...estates))).toEqual(expected);
});

it("says whom to tell and what to send, and offers an exception that works", async () => {
  const [finding] = findingsOf(await scanAfter(listOf([A]), prod, rebuilt), "partner-");
  const excepted = await scanAfter(`${listOf([A])}exceptions:\n${finding.remedy.exception}`, prod, rebuilt);

  expect(finding).toMatchObject({ scope: "estate", resource: { kind: "partner-list", name: "Bank", line: 3 } });
  expect(finding.remedy.text).toBe(
    `Tell ops@bank.example: add ${B}, and remove ${A}. Once they have, record it at driftwall.yaml:3.`,
  );
  expect([lines(excepted), excepted.accepted.length]).toEqual([[], 1]);
});

it("says when the address to send comes from the ledger", async () => {
  const [{ notes }] = findingsOf(await scanAfter(listOf([A]), prod, rebuilt, unread), "partner-");

  expect(notes.join()).toMatch(/last read on .*, and prod may have changed since/);
});

it("lets an exception accept one address", async () => {
  const exception = `exceptions: { check: partner-outdated, match: { name: Bank }, from: ${C}, reason: The office }`;

  expect(lines(await scanOf(rebuilt, listOf([A, C]) + exception))).toEqual([`high +${B} -${A}`]);
});

it("finds an included list's gateway in the scopes of its include, and exports it so", async () => {
  const files = {
    "driftwall.yaml": `version: 1\ninclude: [{ path: other/list.yaml, scopes: ["${OTHER}"] }]`,
    "other/list.yaml": `version: 1\n${listOf([A])}`,
  };
  const exported = exportBaseline(await loadSources(["driftwall.yaml"], memoryFiles(files)));

  expect(lines(await scanOf([prod, account({ prod: [C] }, OTHER)], { "all.yaml": exported }))).toEqual([
    `medium +${C} -${A}`,
  ]);
});

it("passes lint, which has no gateways to compare", async () => {
  expect((await lintOf(listOf([A]))).findings).toEqual([]);
});

it.each([
  [listOf(["10.0.0.1"]), '"10.0.0.1" is not a public address'],
  [listOf(["nat:prod"]), "is not a public address"],
  [listOf([A], B), "is not a gateway"],
  [listOf([A], "group:web"), "is not a gateway"],
  [listOf([A], "prod", " "), "must not be empty"],
  [listOf([A], "prod", "x".repeat(301)), "at most 300"],
  ["partners: { name: Bank, gateway: prod, addresses: [] }", "contact"],
  [listOf([A]) + listOf([B]).replace("partners:\n", ""), 'two partners are named "Bank"'],
])("refuses bad input (%#)", async (text, message) => {
  await expect(baselineOf(text)).rejects.toThrow(message);
});

it("lists partners for an address, and spells out control characters", async () => {
  const baseline = await baselineOf(listOf([A], "prod", "ops\u001b[2J\nforged"));
  const scopes = readScopes([rebuilt], baseline);
  const context = scanContext(scopes, baseline, updateLedger({}, scopes, NOW.toISOString()), NOW);
  const answers = [A, B, C].flatMap((address) => lookUpAddresses(context, address));

  expect(answers.map(({ partners }) => partners.map(({ listed }) => listed))).toEqual([[true], [false], []]);
  expect(addressesText(answers, (_style, text) => text)).toContain(
    "partner     Bank (declared at driftwall.yaml:3): tell ops\\u001b[2J forged",
  );
});

describe("in a deployment", () => {
  const deploy = (estate, baseline) =>
    aDeployment(Object.fromEntries(estate.map((each) => [each.scope, each])), baseline);
  const told = (world) =>
    world
      .announced()
      .flat()
      .filter((line) => line.endsWith("Bank"));

  it.each([
    ["one gateway", [prod, account({}, OTHER)], listOf([A]), A],
    ["gateways in two accounts", [prod, account({ prod2: [C] }, OTHER)], listOf([A, C], "prod*"), A],
    ["a spoke", centralEgress(), listOf(["192.0.2.1"], "vpc-spoke"), "192.0.2.1"],
  ])("a list for %s alerts once, outlasts a failed read, and resolves", async (_what, estate, baseline, old) => {
    const world = deploy(estate, baseline);
    const changed = replaced(estate[0], `"${old}"`, `"${B}"`);
    const become = async (snapshot) => {
      world.estate[snapshot.scope] = snapshot;
      await world.change(snapshot.scope);
      await world.wait(900);
      return told(world);
    };
    await world.round();
    expect([lines(world.report()), told(world)]).toEqual([[], []]);

    expect(await become(changed)).toEqual(["new partner-outdated Bank"]);
    expect(lines(world.report())).toEqual([`high +${B} -${old}`]);
    expect(await become({ ...changed, replies: [], errors: DENIED })).toEqual([]);
    expect(await become(changed)).toEqual([]);

    world.baseline = baseline.replace(old, B);
    await world.round();
    expect([told(world), world.deadLetters]).toEqual([["resolved partner-outdated Bank"], []]);
  });

  it.each([
    ["matches nothing", listOf([A], "prdo")],
    ["is ambiguous", listOf([A])],
  ])("a gateway that %s is reported once", async (_what, baseline) => {
    const world = deploy([prod, account({ prod: [C] }, OTHER)], baseline);
    await world.round();

    expect(lines(world.report())).toEqual(["reference-unresolved"]);
  });
});

import { readFileSync } from "node:fs";
import Ajv from "ajv";
import addFormats from "ajv-formats";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { generatedFiles } from "../../../../scripts/generated.ts";
import { baselineOf, lintOf, trafficIn } from "../../../support/scan.ts";

const rule = (fields) => `firewalls:\n  - match: { name: web }\n    ingress:\n      - { ${fields} }`;

describe("a fault is refused with its line and value", () => {
  it.each([
    ["addresses:\n  office:\n    - 10.0.0.0/8\n    - 10.0.0.0/33", ':5: "10.0.0.0/33" is not an IP address'],
    ["addresses:\n  a: b\n  b: a", 'the addresses "a" contain themselves'],
    ["firewalls:\n  - match: { name: web }\n    ingres: []", ':4: unknown key "ingres"'],
    ["firewalls: web", ':2: firewalls: expected array, found "web"'],
    ["firewalls:\n  - match: {}", ":3: an empty `match`"],
    ["firewalls:\n  - ingress: []", ":3: a firewall needs `match`"],
    [rule("from: ofice, protocol: tcp"), ':5: "ofice" is not an address'],
    [rule("from: constructor, protocol: tcp"), ':5: "constructor" is not an address'],
    [rule("from: 10.0.0.1, protocol: tpc"), ':5: firewalls[0].ingress[0].protocol: "tpc" is not a protocol'],
    [rule("from: 10.0.0.1, protocol: tcp, ports: [22, 70000]"), '"70000" is not a port'],
    [rule("from: 10.0.0.1, protocol: icmp, ports: 8"), ":5: protocol icmp has no ports: use icmpTypes"],
    [rule("to: 10.0.0.1, protocol: tcp"), ":5: an ingress rule needs `from`"],
    [rule("from: *, protocol: tcp"), ":5: broken YAML"],
    ["exceptions:\n  - { check: drift-added }", ":3: exceptions[0].reason: this is required"],
    ["exceptions:\n  - { check: drift, reason: x }", 'found "drift"'],
    [
      "exceptions:\n  - { check: drift-added, reason: x, expires: 01/02/2030 }",
      'expected a date such as 2030-06-01, found "01/02/2030"',
    ],
    ["exceptions:\n  - { check: drift-added, reason: x, expires: 2030-02-30 }", 'found "2030-02-30"'],
    ["checks:\n  drift: off", ':3: unknown key "drift"'],
    ["checks:\n  drift-added: severe", 'found "severe"'],
    ["firewalls: []\nfirewalls: []", ":3: broken YAML: duplicate key"],
    [`x: ${"[".repeat(5000)}`, "nested deeper than the limit"],
  ])("%#", async (text, message) => {
    await expect(baselineOf(text)).rejects.toThrow(message);
  });

  it("a newer version", async () => {
    await expect(baselineOf({ "a.yaml": "version: 2\nfirewalls: []" })).rejects.toThrow(
      "a.yaml:1: version: this driftwall reads baselines of version 1",
    );
  });

  it.each(["", "# nothing\n", "name: something else"])("a file that is no baseline: %j", async (text) => {
    await expect(baselineOf({ "a.yaml": text })).rejects.toThrow("a.yaml: ");
  });

  it("aliases that multiply", async () => {
    const levels = [...Array(12).keys()].map(
      (level) => `  a${level + 1}: &a${level + 1} [${Array(9).fill(`*a${level}`).join(", ")}]`,
    );

    await expect(baselineOf(`addresses:\n  a0: &a0 [10.0.0.1]\n${levels.join("\n")}`)).rejects.toThrow(
      "past the limit",
    );
  });
});

describe("a baseline reads like a clean one", () => {
  const clean = `version: 1\n${rule("from: [0.0.0.0/0], protocol: tcp, ports: [22]")}\n`;

  it.each([
    { name: "with a byte order mark and CRLF", content: `\ufeff${clean.replaceAll("\n", "\r\n")}` },
    { name: "in UTF-16", content: Buffer.from(`\ufeff${clean}`, "utf16le") },
    { name: "in big-endian UTF-16 with no mark", content: Buffer.from(clean, "utf16le").swap16() },
    { name: "in Windows-1252", content: Buffer.from(`# Zürich\n${clean}`, "latin1") },
    {
      name: "with scalars for lists",
      content:
        'version: "1"\nfirewalls: { match: { name: web }, ingress: { from: 0.0.0.0/0, protocol: 6, ports: "22" } }',
    },
    { name: "in other letter case", content: clean.replace("ingress", "Ingress").replace("tcp", "TCP") },
    { name: "as JSON", content: parse(clean) },
    {
      name: "through nested names",
      content: `${clean.replace("[0.0.0.0/0]", "all")}addresses: { all: [low, 128.0.0.0/1], low: 0.0.0.0/1 }`,
    },
  ])("$name", async ({ content }) => {
    expect(trafficIn((await lintOf({ "driftwall.yaml": content })).findings)).toEqual(["TCP 22 from 0.0.0.0/0"]);
  });
});

it("places rules and faults under keys in another letter case", async () => {
  const text = (source) =>
    `Firewalls:\n  - Match: { name: web }\n    Ingress:\n      - protocol: tcp\n        From: ${source}`;
  const { firewalls } = await baselineOf(text("10.0.0.0/8"));

  expect(firewalls[0].rules.ingress).toMatchObject([{ place: { line: 5 }, remote: [{ place: { line: 6 } }] }]);
  await expect(baselineOf(text("10.0.0.0/88"))).rejects.toThrow("driftwall.yaml:6:");
});

it("keeps the leading zeros of an unquoted account id", async () => {
  const { firewalls } = await baselineOf("firewalls: [{ match: { account: 012345678901 } }]");

  expect(firewalls[0].matches).toEqual([{ account: ["012345678901"] }]);
});

it.each(Object.entries(generatedFiles()).map(([path, text]) => ({ path, text })))(
  "$path is up to date (npm run generate)",
  ({ path, text }) => {
    expect(readFileSync(path, "utf8")).toBe(text);
  },
);

it("has a JSON Schema that takes the example and refuses a misspelt key", () => {
  const check = addFormats(new Ajv({ strict: false })).compile(
    JSON.parse(readFileSync("schema/baseline.schema.json", "utf8")),
  );
  const example = readFileSync("examples/driftwall.yaml", "utf8");

  expect(check(parse(example))).toBe(true);
  expect(check(parse(example.replace("ingress", "ingres")))).toBe(false);
});

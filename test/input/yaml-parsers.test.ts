import fc from "fast-check";
import { expect, it } from "vitest";
import { stringify } from "yaml";
import { parseYaml } from "../../shared/input/yaml.ts";
import { parseCommonYaml } from "../../shared/input/yaml-common.ts";
import { parseFullYaml } from "../../shared/input/yaml-full.ts";

const RUNS = { seed: 22, numRuns: 1000 };

/** The path of every value, and one past each. */
function pathsIn(value, path = []) {
  const entries = Array.isArray(value)
    ? [...value.entries()]
    : Object.entries(typeof value === "object" ? (value ?? {}) : {});
  return [path, [...path, "absent"], ...entries.flatMap(([key, inner]) => pathsIn(inner, [...path, key]))];
}

function described(documents) {
  return documents
    .filter(({ value }) => value !== null)
    .map(({ value, heading, placeOf, spanOf }) => ({
      value,
      heading: heading?.split(/\s+/).filter(Boolean) ?? [],
      places: pathsIn(value).map((path) => [path.join(), placeOf(path), spanOf(path)]),
    }));
}

/** Whether the fast parser took the text. If it did, the full one must read the same. */
function isReadAlike(written) {
  // Neither is ever given a lone CR.
  const text = written.replace(/\r(?!\n)/g, "\n");
  const common = parseCommonYaml(text, "a.yaml");
  if (common) expect(described(common)).toEqual(described(parseFullYaml(text, "a.yaml")));
  return common !== undefined;
}

const SCALARS =
  `null Null NULL ~ nULL true True TRUE tRUE false yes no on off y 0 -0 +1 22 007 -007 0o17 0x1F 0b11 1_000 1:30
  1.5 1.10 1. .5 1e3 1E3 1.5e-3 .inf -.INF .nan 012345678901 123456789012 12345678901234567890 2030-06-01 8000-8010
  10.0.0.0/8 ::/0 group:web << = "22" '22' "a\\tb\\u00e9" 'it''s' a#b`.split(/\s+/);

const COMMON = {
  "a baseline": `# Made by init.\n\nversion: 1.0\nfirewalls:\n  - match: { name: web }\n    ingress:\n      - { from: [ 10.0.0.0/8,\n          "::/0" ], ports: [ 22 ] } # why\n      -\n        to: '*'\n    egress:\n`,
  "several documents":
    "# first\n---\n# Source: a/templates/b\na: 1\n---\n---\n# Source: c\n\n- b\n--- # third\nc: [d]\n",
  aliases: "a: &office\n  - 10.0.0.0/8\n  - x: y\nb: *office\nc:\n  - &one\n    k: v\n  - *one\n",
  "merge keys":
    "a: &a { p: 1, q: 2 }\nb: &b { q: 3, r: 4 }\nc:\n  p: 0\n  <<: [*a, *b]\n  r: 5\nd: { <<: *a, '<<': 1 }\n",
  "text over several lines": 'a: |\n  x\n  y\nb:\n  - >-\n    x\n\n    y\n  - "x\n    y"\n  - x\n    y\n',
  "a byte order mark": "\ufeff# note\na:\n  - b\n",
  "CRLF line ends": "# note\r\na:\r\n  - |\r\n    x\r\n  - b\r\n",
  JSON: '{\n  "a":[1,\n{"b":null}],\n"constructor": true}',
  rows: 'a:\n  - { from: [ 10.0.0.0/8, group:web, "::/0" ], ports: [22], note: ticket 7 (old) }\n  - { to: "*", tag: 007, on: true }\n',
  "rows among other items":
    "a:\r\n  - { b: 1 }\r\n  - { b: 2 }\r\n  - c\r\n  - { b: 3 }\r\n  # d\r\n  - e:\r\n    - { b: 4 }\r\n  - { b: 5 }\r\nf: { g: 6 }\r\n",
  nothing: "# only a comment\n",
};

it.each(SCALARS)("both parsers give %s one meaning", (scalar) => {
  expect(
    isReadAlike(`a: ${scalar}\nb:\n  - ${scalar}\n  - { c: ${scalar}, d: [ ${scalar} ] }\nversion: ${scalar}\n`),
  ).toBe(true);
});

it.each(Object.entries(COMMON))("both parsers read %s alike", (_name, text) => {
  expect(isReadAlike(text)).toBe(true);
});

it("both parsers read a long list of rows alike", () => {
  expect(isReadAlike(Array.from({ length: 450 }, (_, port) => `- { ports: ${port} }\n`).join(""))).toBe(true);
});

it.each([
  ["tags", "a: !Ref B\nc: !If [d, !GetAtt e.f]", { a: { "!Ref": "B" }, c: { "!If": ["d", { "!GetAtt": "e.f" }] } }],
  ["a row in a block of text", "a: |\n  - { b: c }\n", { a: "- { b: c }\n" }],
  ["a row in quotes", "a: 'x\n  - { b: c }\n  y'", { a: "x - { b: c } y" }],
  ["a standard tag", "a: !!str 1", { a: "1" }],
  ["YAML 1.1", "%YAML 1.1\n---\na: yes", { a: true }],
  ["a template's duplicate key", "Resources: 1\nResources: 2", { Resources: 2 }],
  ["a manifest's digits", "mode: 0644\napiVersion: v1", { mode: 644, apiVersion: "v1" }],
  ["an alias in an anchored value", "a: &a 1\nb: &b [*a]\nc: *b", { a: 1, b: [1], c: [1] }],
  ["keys that are no text", "1: a\n~: b", { 1: "a", "": "b" }],
  ["a key named __proto__", "__proto__: { a: 1 }", JSON.parse('{ "__proto__": { "a": 1 } }')],
])("reads %s", (_name, text, value) => {
  expect(parseYaml(text, "a.yaml").map((document) => document.value)).toEqual([value]);
});

it.each([
  ["a duplicate key", "a: 1\nb: 2\na: 3", "a.yaml:3: broken YAML: duplicate key"],
  [
    "a duplicate of a merged key",
    "a: &a { k: 1 }\nb:\n  <<: *a\n  k: 2\n  k: 3",
    "a.yaml:5: broken YAML: duplicate key",
  ],
  ["a duplicate key in a row", "a:\n  - { b: 1, b: 2 }", "a.yaml:2: broken YAML: duplicate key"],
  ["text after a row", "a:\n  - { b: 1 } c: 2", "a.yaml:2: broken YAML: unexpected token"],
  ["a fault in a later document", "a: 1\n---\nb:\n\t- c", "a.yaml:4: broken YAML: tab as indent"],
  ["an alias with no anchor", "a: &a 1\n---\nb: *a", "a.yaml:3: broken YAML: an alias or merge key has no anchor"],
  ["a merge of a scalar", "a: { <<: 1 }", "a.yaml:1: broken YAML: an alias or merge key has no anchor"],
  ["deep nesting", `a:\n  b: ${"[".repeat(101)}${"]".repeat(101)}`, "a.yaml:2: nested deeper than the limit of 100"],
  ["too many aliases", `a: &a 1\nb: [${"*a,".repeat(10_000)}]`, "a.yaml:1: aliases expand past the limit of 10000"],
  ["a file that is too large", "#".repeat(2 ** 24 + 1), "a.yaml: larger than the limit of 16 MB"],
])("refuses %s", (_name, text, message) => {
  expect(() => parseYaml(text, "a.yaml")).toThrow(message);
});

it("both parsers read any value alike, in any style", () => {
  const style = fc.record({
    collectionStyle: fc.constantFrom("block", "flow"),
    defaultStringType: fc.constantFrom("PLAIN", "QUOTE_SINGLE", "QUOTE_DOUBLE", "BLOCK_LITERAL", "BLOCK_FOLDED"),
    defaultKeyType: fc.constant("PLAIN"),
    indentSeq: fc.boolean(),
    lineWidth: fc.constantFrom(20, 80),
  });
  let taken = 0;
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 3 }), style, (value, options) => {
      if (isReadAlike(stringify({ value }, options))) taken += 1;
    }),
    RUNS,
  );
  expect(taken).toBeGreaterThan(RUNS.numRuns * 0.8);
});

it("the fast parser takes no mistyped file that the full one refuses or reads otherwise", () => {
  const typed = fc.constantFrom(..." \n\t-:,#[]{}&*!|>'\"?%@`\\0a".split(""), "", "\n  ", ": ", "- ", "---\n");
  const slip = fc.tuple(fc.nat(), fc.nat(2), typed);
  fc.assert(
    fc.property(
      fc.constantFrom(...Object.values(COMMON)),
      fc.array(slip, { minLength: 1, maxLength: 2 }),
      (text, slips) => {
        isReadAlike(
          slips.reduce(
            (all, [at, cut, put]) => all.slice(0, at % text.length) + put + all.slice((at % text.length) + cut),
            text,
          ),
        );
      },
    ),
    RUNS,
  );
});

// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are HCL templates
import { expect, test } from "vitest";
import { parseJsonExpression } from "../../../../../../shared/baseline/formats/terraform/hcl/syntax/json.ts";
import { loadParser } from "../../../../../../shared/baseline/formats/terraform/hcl/syntax/parser.ts";
import { InputError } from "../../../../../../shared/util/errors.ts";

const parser = await loadParser();

test.each([
  ['a = 1 b = "hunter2"', /^f:1: .*line of its own/],
  ['a = 1\na = "hunter2"', /^f:2: .*"a" is already set on line 1/],
  ['a = 1\nb = "hunter2\nc = "', /^f:2: .*must end on the line/],
  ['a = 1\nb = "hunter2\\q"', /^f:2: invalid syntax/],
  ['x {\n  a = 1\n  b = = "hunter2"\n}', /^f:3: invalid syntax/],
  ['a = 1\n\nx {\n  b = "hunter2"\n', /^f:[34]: invalid syntax/],
  ['a =\n"hunter2"', /^f:1: .*has no value/],
  ['a = "${}"', /^f:1: invalid syntax/],
  ["a = 0x1f", /^f:1: .*decimal/],
  ['{"a": "hunter2"}', /^f:1: .*\.json/],
  [`a = ${"[".repeat(5000)}${"]".repeat(5000)}`, /^f:1: .*levels of nesting/],
  [`a = ${"!".repeat(5000)}true`, /^f:1: .*levels of nesting/],
  [`${"x {\n".repeat(5000)}${"}\n".repeat(5000)}`, /^f:\d+: .*levels of nesting/],
])("refuses bad HCL %#", (text, message) => {
  const parse = () => parser.file(text, "f");
  expect(parse).toThrow(InputError);
  expect(parse).toThrow(message);
  expect(parse).not.toThrow(/hunter2/);
});

test.each([
  ['{\n"a": hunter2\n}', /^f:2: .*not valid JSON/],
  ['{\n"a": "hunter2",\n}', /^f:3: .*not valid JSON/],
  [`${"[".repeat(5000)}${"]".repeat(5000)}`, /levels of nesting/],
])("refuses bad JSON %#", (text, message) => {
  expect(() => parseJsonExpression(text, "f")).toThrow(message);
  expect(() => parseJsonExpression(text, "f")).not.toThrow(/hunter2/);
});

test.each([
  "",
  "# only a comment",
  "x {}",
  "x { a = 1 }",
  "a = <<EOT\r\nb\r\nEOT",
  "a = p::q::r(1)",
  "a = 1 /* c */ + 2",
])("accepts %j", (text) => {
  const { attributes, blocks } = parser.file(text, "f");
  expect(attributes.size + blocks.length).toBe(/^[ax]/.test(text) ? 1 : 0);
});

test("a comment ends at a CR where lines do", () => {
  expect([...parser.file("# note\ra = 1\rb = 2\r", "f").attributes.keys()]).toEqual(["a", "b"]);
});

test.each(['"a"', "1e3", "[1, 2]", "(a + b) * c.d[0]", "a ? b : c ? d : e", "f(x)[*].y", "(a)"])(
  "the range of %j fits the text, after emoji and CRLF",
  (expression) => {
    const text = `# 😀\r\nx "😀" {\r\n  a = ${expression} # note\r\n}\r\n`;
    const { range } = parser.file(text, "f").blocks[0].attributes.get("a").expression;
    expect([range.line, text.slice(range.start, range.end)]).toEqual([3, expression.replace(/^\((a)\)$/, "$1")]);
  },
);

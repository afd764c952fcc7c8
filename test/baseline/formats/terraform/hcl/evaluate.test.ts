// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are HCL templates
import { describe, expect, test } from "vitest";
import { plain, valueOfExpression } from "../support.ts";
import { DECLARATIONS, EXPRESSIONS } from "./expressions.ts";

test.each(EXPRESSIONS)("%j", async (expression, expected) => {
  const value = await valueOfExpression(expression, DECLARATIONS, { workspace: "default" });
  expect(value.reason).toBeUndefined();
  expect(plain(value)).toEqual(expected);
});

describe("values that the source does not settle", () => {
  const declarations = `
    variable "unset" {}
    resource "aws_eip" "a" { domain = "vpc" }
    resource "aws_eip" "two" { count = 2 }
    resource "aws_eip" "none" { count = 0 }
    resource "aws_eip" "some" { count = var.unset }
    resource "aws_eip" "keyed" { for_each = toset(["x", "y"]) }
    resource "azurerm_lb" "lb" {
      frontend { name = "public" }
    }
    data "aws_vpc" "main" {}
    locals { ip = aws_eip.a.public_ip }`;
  const IP = "<aws_eip.a.public_ip>";

  test.each([
    ["local.ip", IP],
    ["aws_eip.a.domain", "vpc"],
    ["data.aws_vpc.main.cidr_block", "<data.aws_vpc.main.cidr_block>"],
    ["data.aws_vpc.main.blocks[0].cidr", "<data.aws_vpc.main.blocks[0].cidr>"],
    ["[azurerm_lb.lb.frontend[0].name, azurerm_lb.lb.frontend[0].id]", ["public", "<azurerm_lb.lb.frontend[0].id>"]],
    ['"${local.ip}/32"', `${IP}/32`],
    ['format("%s/%d", local.ip, 32)', `${IP}/32`],
    [
      'formatlist("%s/32", aws_eip.two[*].public_ip)',
      ["<aws_eip.two[0].public_ip>/32", "<aws_eip.two[1].public_ip>/32"],
    ],
    ["[for e in aws_eip.keyed : e.id]", ['<aws_eip.keyed["x"].id>', '<aws_eip.keyed["y"].id>']],
    ["values(aws_eip.keyed)[*].id", ['<aws_eip.keyed["x"].id>', '<aws_eip.keyed["y"].id>']],
    ["aws_eip.a.*.public_ip", [IP]],
    ["element(aws_eip.two, 3).id", "<aws_eip.two[1].id>"],
    ['element(concat(aws_eip.none.*.id, aws_eip.a.*.id, [""]), 0)', "<aws_eip.a.id>"],
    ['try(aws_eip.none[0].id, local.ip, "")', IP],
    ['coalesce("", local.ip, "x")', IP],
    ['compact(flatten([[local.ip], "", [["a"]]]))', [IP, "a"]],
    ["toset([local.ip, local.ip])", [IP]],
    ['split(",", join(",", ["a", "${local.ip}/32", var.unset]))', ["a", `${IP}/32`, "...?"]],
    ['local.ip != null && local.ip != "" ? [local.ip] : []', [IP]],
    ['data.aws_vpc.main.ipv6_cidr_block != ""', "?"],
    ['local.ip == "203.0.113.1"', "?"],
    ["cidrsubnet(data.aws_vpc.main.cidr_block, 8, 1)", "?"],
    ['["a", var.unset]', ["a", "?"]],
    ["{ a = 1, b = timestamp() }", { a: 1, b: "?" }],
    ['"${var.unset}-worker"', "?-worker"],
    ['concat(var.unset, ["a"], data.aws_vpc.main.cidrs)', ["...?", "a", "...<data.aws_vpc.main.cidrs>"]],
    ['length(concat(var.unset, ["a"]))', "?"],
    ['concat(var.unset, ["a"])[1]', "?"],
    ['concat(["a"], var.unset)[0]', "a"],
    ['length(["a", var.unset])', 2],
    ['length(compact(["a", var.unset]))', "?"],
    ['[for c in concat(["a"], var.unset) : upper(c)]', ["A", "...?"]],
    ["[for n in [1, 2] : n if n == 1 || var.unset]", [1, "...?"]],
    ['merge(var.unset, { Name = "a" })', { Name: "a", "...": "?" }],
    ['lookup(merge(var.unset, {}), "a", "fallback")', "?"],
    ["[false && var.unset, var.unset || true, true && var.unset]", [false, true, "?"]],
    ["[var.unset ? 1 : 1, var.unset ? 1 : 2]", [1, "?"]],
    ['[contains(["a", var.unset], "a"), contains(["a", var.unset], "b")]', [true, "?"]],
    ['[try(var.unset.a, "x"), try(uuid(), "x"), try(local.absent, "x"), can(var.unset)]', ["?", "?", "?", "?"]],
    ['try(regex("\\\\pL", "a"), "x")', "a"],
    ["aws_eip.some[0].id", "<aws_eip.some[*].id>"],
    ['try(aws_eip.some[0].id, "x")', "?"],
    ["aws_eip.some[*].id", "?"],
  ])("%j", async (expression, expected) => {
    expect(plain(await valueOfExpression(expression, declarations))).toEqual(expected);
  });

  test.each([
    ["upper(var.unset)", "var.unset has no value", 5],
    ["uuid()", "the function uuid() is not supported", 2],
    ["upper(data.aws_vpc.main.id)", "data.aws_vpc.main.id is known only to the cloud", 14],
    ["aws_vpc.absent.id", "aws_vpc.absent is not declared", 2],
    ["[1][3]", "the expression fails: the index is outside the list", 2],
  ])("%j says why and where", async (expression, reason, line) => {
    expect(await valueOfExpression(expression, declarations)).toMatchObject({
      reason,
      place: { file: "main.tf", line },
    });
  });
});

describe("sensitive values", () => {
  const declarations = 'variable "s" {\n sensitive = true\n default = "hunter2"\n}';

  test.each([
    "tonumber(var.s)",
    "{}[var.s]",
    "jsondecode(var.s)",
    "cidrhost(var.s, 1)",
    "file(var.s)",
    'regex("(${var.s}", "")',
  ])("%j does not show it", async (expression) => {
    const value = await valueOfExpression(expression, declarations);
    expect(value.kind).toBe("unknown");
    expect(JSON.stringify(value)).not.toContain("hunter2");
  });

  test.each([
    "var.s",
    '"a${var.s}"',
    "upper(var.s)",
    'format("%s", var.s)',
    'format("%v", [var.s])',
    'split("n", var.s)[0]',
    "keys({ (var.s) = 1 })[0]",
    "[for k, v in { for s in [var.s] : s => 1 } : k][0]",
  ])("%j is marked", async (expression) => {
    expect((await valueOfExpression(expression, declarations)).sensitive).toBe(true);
  });
});

describe("limits", () => {
  const chain = (length, first, next) =>
    `locals {\nv0 = ${first}\n${Array.from({ length }, (_, at) => `v${at + 1} = ${next(`local.v${at}`)}`).join("\n")}\n}`;

  test.each([
    ["range(1e9)", "", "elements in a value"],
    ["try(setproduct(range(1000), range(1000), range(1000)), [])", "", "elements in a value"],
    ['format("%999999999s", "a")', "", "characters in a string"],
    ["local.v40", chain(40, '"ab"', (v) => `"\${${v}}\${${v}}"`), "characters in a string"],
    ["local.v40", chain(40, "[1]", (v) => `[${v}, ${v}]`), "elements in a value"],
    ["local.v900", chain(900, "1", (v) => v), "levels of dependent expressions"],
    [
      "[for a in local.v0 : length([for b in local.v0 : length([for c in local.v0 : 1])])]",
      chain(0, "range(1000)"),
      "turns of nested loops",
    ],
    [
      "[for a in local.v0 : length([for b in local.v0 : length(range(1000))])]",
      chain(0, "range(1000)"),
      "evaluation steps",
    ],
  ])("%j is refused", async (expression, declarations, limit) => {
    await expect(valueOfExpression(expression, declarations)).rejects.toThrow(
      new RegExp(`^main.tf:\\d+: more than .* ${limit}`),
    );
  });
});

import { expect, it } from "vitest";
import { load, nsg, rule, template } from "./support.ts";

const SECTIONS = {
  parameters: {
    Unset: { type: "string" },
    optional: { type: "array", nullable: true },
    settings: { type: "object", defaultValue: { Ports: [22, 80], inner: { a: 1 } } },
    secret: { type: "secureString", defaultValue: "hunter2" },
  },
  variables: { copy: [{ name: "names", count: 2, input: "[concat('n', copyIndex('names', 1))]" }] },
  functions: [
    {
      namespace: "my",
      members: { twice: { parameters: [{ name: "x" }], output: { value: "[mul(parameters('x'), 2)]" } } },
    },
  ],
};

async function evaluated(expression, sections = SECTIONS) {
  const { firewalls } = await load(
    { "a.json": template([nsg("web", [rule("a", { description: expression })])], sections) },
    {},
    "infra/a.json",
  );
  return firewalls[0].rules.ingress[0].description;
}

it.each([
  ["[[not an expression]", "[not an expression]"],
  ["[half] of one", "[half] of one"],
  ["[CONCAT('it''s ', 1)]", "it's 1"],
  ["[format('{0}-{1:D3}-{2:00}-{{x}}', 'a', 7, 5)]", "a-007-05-{x}"],
  ["[parameters('SETTINGS').ports[1]]", "80"],
  ["[join(variables('names'), '+')]", "n1+n2"],
  ["[my.twice(4)]", "8"],
  ["[if(equals(1, 1), 'yes', parameters('settings').absent)]", "yes"],
  ["[if(and(false(), equals(parameters('unset'), 'x')), 'a', 'b')]", "b"],
  ["[length(coalesce(parameters('optional'), createArray()))]", "0"],
  ["[coalesce(tryGet(parameters('settings'), 'absent', 'deeper'), 'fallback')]", "fallback"],
  ["[string(union(parameters('settings'), createObject('INNER', createObject('b', 2))).inner)]", '{"a":1,"b":2}'],
  ["[string(union(createArray(1, 2), createArray(2, 3)))]", "[1,2,3]"],
  [
    "[string(map(filter(range(1, 4), lambda('x', greater(lambdaVariables('x'), 2))), lambda('x', 'i', add(lambdaVariables('x'), lambdaVariables('i')))))]",
    "[3,5]",
  ],
  ["[reduce(range(1, 3), 10, lambda('a', 'b', add(lambdaVariables('a'), lambdaVariables('b'))))]", "16"],
  ["[toObject(createArray('a'), lambda('x', lambdaVariables('x')), lambda('x', 5)).a]", "5"],
  ['[items(json(\'{"b": 1, "A": 2}\'))[0].key]', "A"],
  ["[last(split('a,b;c', createArray(',', ';')))]", "c"],
  ["[padLeft(substring(replace('a-b-c', '-', ''), 1, 1), 3, '0')]", "00b"],
  ["[cidrSubnet('10.144.0.0/20', 24, 2)]", "10.144.2.0/24"],
  ["[cidrHost('10.144.3.0/24', 0)]", "10.144.3.1"],
  ["[and(contains(parameters('settings'), 'PORTS'), startsWith('Abc', 'a'), not(contains('Abc', 'a')))]", "true"],
  [
    "[resourceId('s', 'g', 'Microsoft.Network/virtualNetworks/subnets', 'v', 'n')]",
    "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/v/subnets/n",
  ],
])("%s is %s", async (expression, expected) => {
  expect(await evaluated(expression)).toBe(expected);
});

it.each([
  "[parameters('unset')]",
  "[newGuid()]",
  "[concat('a']",
  "[div(1, 0)]",
  "[parameters('secret')]",
  "[format('{0}!', toUpper(parameters('secret')))]",
  "[first(split(parameters('secret'), 't'))]",
  "[take(parameters('secret'), 3)]",
  "[string(createObject('a', parameters('secret')))]",
])("%s has no value that may be shown", async (expression) => {
  expect(await evaluated(expression)).toBeUndefined();
});

const doubling = (seed, twice) =>
  Object.fromEntries(
    Array.from({ length: 60 }, (_, at) => [`v${at}`, at < 59 ? twice(`variables('v${at + 1}')`) : seed]),
  );

it.each([
  ["a cycle", { v0: "[variables('v0')]" }, /depends on itself/],
  ["text that doubles", doubling("x", (next) => `[concat(${next}, ${next})]`), /limit/],
  ["a list that doubles", doubling([1], (next) => `[createArray(${next}, ${next})]`), /limit/],
  ["a huge range", { v0: "[range(0, 999999999)]" }, /limit/],
  ["deep nesting", { v0: `[${"not(".repeat(5000)}true()${")".repeat(5000)}]` }, /limit/],
])("refuses %s", async (_, variables, reason) => {
  await expect(evaluated("[string(variables('v0'))]", { variables })).rejects.toThrow(reason);
});

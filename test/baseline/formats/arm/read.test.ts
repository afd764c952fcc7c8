import { describe, expect, it } from "vitest";
import { exportBaseline } from "../../../../shared/baseline/export.ts";
import { loadBaseline, loadSources } from "../../../../shared/baseline/load.ts";
import { packBaseline, packedCompiler, packedFiles } from "../../../../shared/fanout/packed-baseline.ts";
import { lint } from "../../../../shared/scan.ts";
import { memoryFiles } from "../../../support/memory.ts";
import { NOW } from "../../../support/scan.ts";
import { fromParameter, load, NSG, nested, nsg, parameterFile, rule, rulesIn, template } from "./support.ts";

const from = (sourceAddressPrefix) => [rule("ssh", { sourceAddressPrefix })];
const UNSET = { parameters: { on: { type: "bool" }, n: { type: "int" } } };
const ADDRESS = "resourceId('Microsoft.Network/publicIPAddresses', 'out')";
const INNER = { expressionEvaluationOptions: { scope: "inner" } };

it.each([
  ["a nested child", [nsg("web", [], { resources: [{ type: "securityRules", ...rule("ssh") }] })], ["web/ssh from *"]],
  [
    "a nested child of full type",
    [nsg("web", [], { resources: [{ type: `${NSG}/securityRules`, ...rule("web/ssh") }] })],
    ["web/ssh from *"],
  ],
  [
    "a rule both inline and as a child",
    [nsg("Web", [rule("ssh")]), { type: `${NSG}/securityRules`, ...rule("web/ssh") }],
    ["Web/ssh from *"],
  ],
  [
    "a nested child of full type and short name",
    [nsg("web", [], { resources: [{ type: `${NSG}/securityRules`, ...rule("ssh") }] })],
    ["web/ssh from *"],
  ],
  [
    "an output with a loop",
    [
      nested("a", {
        ...INNER,
        template: template([], {
          outputs: { rules: { copy: { count: 2, input: rule("[concat('r', copyIndex())]") } } },
        }),
      }),
      nsg("web", "[reference(resourceId('Microsoft.Resources/deployments', 'a')).outputs.rules.value]"),
    ],
    ["web/r0 from *", "web/r1 from *"],
  ],
  [
    "rules that are unknown as a whole",
    [nsg("web", "[parameters('n')]")],
    Array(2).fill("web/undefined from parameters('n')?"),
  ],
  ["a false condition", [nsg("web", from("*"), { condition: "[equals(1, 2)]" })], []],
  [
    "an unknown condition",
    [nsg("web", []), { type: `${NSG}/securityRules`, condition: "[parameters('on')]", ...rule("web/ssh") }],
    ["web/ssh from *?"],
  ],
  [
    "a list under an unknown condition",
    [nsg("web", "[if(parameters('on'), variables('rules'), createArray())]")],
    ["web/ssh from *?"],
  ],
  [
    "a resource loop",
    [nsg("[concat('web', copyIndex(1))]", from("*"), { copy: { name: "all", count: 2 } })],
    ["web1/ssh from *", "web2/ssh from *"],
  ],
  [
    "a loop of unknown length",
    [
      {
        type: NSG,
        name: "web",
        properties: { copy: [{ name: "securityRules", count: "[parameters('n')]", input: rule("ssh") }] },
      },
    ],
    ["web/ssh from *?"],
  ],
  ["a public address", [nsg("web", from(`[reference(${ADDRESS}, '2023-09-01').ipAddress]`))], ["web/ssh from ip:out"]],
  [
    "a NAT gateway's address",
    [
      nsg("web", from(`[format('{0}/32', reference(${ADDRESS}).ipAddress)]`)),
      {
        type: "Microsoft.Network/natGateways",
        name: "egress",
        properties: { publicIpAddresses: [{ id: `[${ADDRESS}]` }] },
      },
    ],
    ["web/ssh from nat:egress"],
  ],
  [
    "an application security group",
    [
      nsg("web", [
        rule("ssh", {
          sourceAddressPrefix: "",
          sourceApplicationSecurityGroups: [
            { id: "[resourceId('Microsoft.Network/applicationSecurityGroups', 'admins')]" },
          ],
        }),
      ]),
    ],
    ["web/ssh from asg:admins"],
  ],
  [
    "a nested template of outer scope",
    [nested("a", { template: template([nsg("web", "[variables('rules')]")], { variables: { rules: [] } }) })],
    ["web/ssh from *"],
  ],
  [
    "a nested template of inner scope",
    [nested("a", { ...INNER, template: fromParameter(), parameters: { from: { value: "10.0.0.0/8" } } })],
    ["web/ssh from 10.0.0.0/8"],
  ],
  [
    "a nested template's output",
    [
      nested("a", { ...INNER, template: template([], { outputs: { range: { value: "10.1.0.0/16" } } }) }),
      nsg("web", from("[reference('a').outputs.range.value]")),
    ],
    ["web/ssh from 10.1.0.0/16"],
  ],
])("reads %s", async (_, resources, expected) => {
  expect(rulesIn(await load({ "a.json": template(resources, { ...UNSET, variables: { rules: from("*") } }) }))).toEqual(
    expected,
  );
});

it("reads symbolic resources, and owns none that already exists", async () => {
  const resources = {
    hub: { existing: true, type: NSG, name: "hub" },
    out: { existing: true, type: "Microsoft.Network/publicIPAddresses", name: "egress" },
    ssh: { type: `${NSG}/securityRules`, ...rule("hub/ssh", { sourceAddressPrefix: "[reference('out').ipAddress]" }) },
  };
  const baseline = await load({ "a.json": template(resources, { languageVersion: "2.0" }) });
  expect(rulesIn(baseline)).toEqual(["hub/ssh from ip:egress"]);
  expect(baseline.firewalls).toMatchObject([{ partial: true, matches: [{ name: ["hub"] }] }]);
});

it("takes comments, line ends in strings and any letter case, and keeps lines", async () => {
  const text = `// A comment
  { "contentVersion": "1", "Resources": [{ "TYPE": "${NSG.toLowerCase()}", "name": "[concat('w',
      'eb')]", /* "x */ "Properties": { "SecurityRules": [
    ${JSON.stringify(rule("ssh"))},
  ] } }] }`;
  const baseline = await load({ "a.json": text });
  expect(rulesIn(baseline)).toEqual(["web/ssh from *"]);
  expect(baseline.firewalls[0].rules.ingress[0].place).toEqual({ file: "infra/a.json", line: 4 });
});

it("matches a name that holds a uniqueString by its length", async () => {
  const { firewalls } = await load({
    "a.json": template([nsg("[concat('web-', uniqueString(resourceGroup().id))]", [])]),
  });
  expect(firewalls[0].matches).toMatchObject([{ name: [`web-${"?".repeat(13)}`] }]);
});

describe("parameters", () => {
  const files = { "a.json": fromParameter({ defaultValue: "*" }), "b.json": template([]) };
  const [dev, prod] = [parameterFile({ from: "10.1.0.0/16" }), parameterFile({ FROM: "10.2.0.0/16" })];

  it.each([
    ["the default", {}, {}, ["*"]],
    ["a file beside the template", { "a.parameters.json": dev }, {}, ["10.1.0.0/16"]],
    [
      "each of several files",
      { "a.parameters.dev.json": dev, "parameters/prod.json": prod },
      {},
      ["10.1.0.0/16", "10.2.0.0/16"],
    ],
    ["no file of another template", { "b.parameters.json": dev }, {}, ["*"]],
    [
      "the file given",
      { "a.parameters.json": dev, "x/p.json": prod },
      { variableFiles: ["infra/x/p.json"] },
      ["10.2.0.0/16"],
    ],
    ["--var over a file", { "a.parameters.json": dev }, { variables: { From: "10.3.0.0/16" } }, ["10.3.0.0/16"]],
  ])("takes %s", async (_, more, options, sources) => {
    expect(rulesIn(await load({ ...files, ...more }, options))).toEqual(sources.map((each) => `web/ssh from ${each}`));
  });

  it("never shows a secure one", async () => {
    const secret = memoryFiles({ "a.json": fromParameter({ type: "securestring", defaultValue: "198.51.100.99" }) });
    const shown =
      exportBaseline(await loadSources(["a.json"], secret)) +
      JSON.stringify(lint(await loadBaseline(["a.json"], secret), NOW));
    expect(shown).toContain("sensitive");
    expect(shown).not.toContain("198.51.100.99");
  });
});

describe("linked templates", () => {
  const linking = (templateLink) => ({
    "a.json": template([nested("nsg", { templateLink, parameters: { from: { value: "10.0.0.0/8" } } })]),
    "parts/web.json": fromParameter({ defaultValue: "*" }),
  });

  it.each([
    { relativePath: "parts/web.json" },
    { uri: "[uri(deployment().properties.templateLink.uri, 'parts/web.json')]" },
  ])("reads %o once", async (link) => {
    expect(rulesIn(await load(linking(link)))).toEqual(["web/ssh from 10.0.0.0/8"]);
  });

  it("names one at a URL as unread, and not its SAS", async () => {
    const { unreadSources } = await load(linking({ uri: "https://example.com/a.json?sig=hunter2" }));
    expect(unreadSources).toMatchObject([{ id: "nsg", harmless: false }]);
    expect(JSON.stringify(unreadSources)).not.toContain("hunter2");
  });

  it("reports one that links itself, and reads the rest", async () => {
    const baseline = await load(linking({ relativePath: "a.json" }));
    expect(baseline.unreadSources).toMatchObject([{ reason: expect.stringContaining("limit") }]);
    expect(rulesIn(baseline)).toEqual(["web/ssh from *"]);
  });
});

describe("Bicep", () => {
  const source = (prefix) => `// The web tier
resource web '${NSG}@2023-09-01' = {
  name: 'web'
  properties: { securityRules: [
    { name: 'ssh', properties: {
      sourceAddressPrefix: '${prefix}'
    } }
  ] }
}`;
  const compiled = template([nsg("web", from("*"))]);
  const bicep = async () => ({ output: JSON.stringify(compiled) });

  it("is read once through its compiled template, and findings name it", async () => {
    const { firewalls, unreadSources } = await load({ "main.bicep": source("*"), "main.json": compiled });
    expect(firewalls).toMatchObject([{ rules: { ingress: [{ place: { file: "infra/main.bicep", line: 5 } }] } }]);
    expect(unreadSources).toEqual([]);
  });

  it.each([
    ["no compiled template", {}],
    ["out of date", { "main.json": template([nsg("web", from("10.0.0.0/8"))]) }],
  ])("is unread without a compiler: %s", async (reason, more) => {
    const files = { "main.bicep": source("*"), ...more };
    expect((await load(files)).unreadSources).toMatchObject([
      { reason: expect.stringContaining(reason), remedy: expect.stringContaining("bicep build infra/main.bicep") },
    ]);
    expect(rulesIn(await load(files, { bicep }))).toEqual(["web/ssh from *"]);
  });

  it("reports an unread module once, and nothing that holds no firewall", async () => {
    const files = {
      "main.bicep": "module a 'web.bicep' = {}",
      "web.bicep": source("*"),
      "other.bicep": "param a string",
    };
    expect((await load(files)).unreadSources).toMatchObject([
      { id: "infra/main.bicep", place: { file: "infra/web.bicep", line: 2 } },
    ]);
  });

  it("reads a file that another only imports from", async () => {
    const files = {
      "a.bicep": "import { x } from 'web.bicep'",
      "a.json": template([]),
      "web.bicep": source("*"),
      "web.json": compiled,
    };
    expect(rulesIn(await load(files))).toEqual(["web/ssh from *"]);
  });

  it("does not take a default for a value that an unread .bicepparam sets", async () => {
    const files = {
      "main.bicep": "",
      "main.json": fromParameter({ defaultValue: "10.0.0.0/8" }),
      "prod.bicepparam": "using 'main.bicep'\nparam from = '*'",
    };
    expect(rulesIn(await load(files))).toEqual(["web/ssh from parameters('from')"]);
  });

  it("is packed with what the compiler gave", async () => {
    const packed = await packBaseline(
      ["main.bicep"],
      memoryFiles({ "main.bicep": source("*"), "secrets.json": "{}" }),
      undefined,
      bicep,
    );
    expect(rulesIn(await loadBaseline(packed.paths, packedFiles(packed), { bicep: packedCompiler(packed) }))).toEqual([
      "web/ssh from *",
    ]);
    expect(packed.files.map(([path]) => path)).toEqual(["main.bicep"]);
  });
});

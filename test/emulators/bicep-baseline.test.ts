// Bicep as a baseline, through the built command and the real compiler.
import { delimiter, join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { compileBicep } from "../../adapters/bicep.ts";
import { driftwall, scratchFolder } from "../support/command.ts";
import { emulatorTool } from "./tools.ts";

const MODULE = `param name string
param ports int[]
param source string = '10.0.0.0/8'
param extra object[]?

func label(port int) string => 'port-\${port}'

resource group 'Microsoft.Network/networkSecurityGroups@2023-09-01' = {
  name: name
  location: 'westeurope'
  properties: {
    securityRules: [for (port, i) in concat(ports, map(extra ?? [], each => each.port)): {
      name: label(port)
      properties: {
        priority: 100 + i
        direction: 'Inbound'
        access: 'Allow'
        protocol: 'Tcp'
        sourceAddressPrefix: source
        sourcePortRange: '*'
        destinationAddressPrefix: '*'
        destinationPortRange: string(port)
      }
    }]
  }
}
`;

const main = (ports: string, more = "") => `param admins string = '10.0.0.0/8'
${more}
module web '../modules/nsg.bicep' = {
  name: 'web'
  params: { name: 'web', ports: ${ports}, source: admins }
}
`;

const ENV = {
  PATH: [emulatorTool("conda/bin"), process.env.PATH].join(delimiter),
  CONDA_PREFIX: emulatorTool("conda"),
  DOTNET_ROOT: emulatorTool("conda/lib/dotnet"),
  DOTNET_ROLL_FORWARD: "Major",
  ADMINS: "*",
};

async function lintOf(files: Record<string, unknown>) {
  const inRepository = Object.entries({ ".git/config": "[3306]", "modules/nsg.bicep": MODULE, ...files });
  const folder = scratchFolder({
    "outside.json": [3306],
    ...Object.fromEntries(inRepository.map(([path, text]) => [`repository/${path}`, text])),
  });
  return driftwall(["lint", "--baseline", "prod", "--format", "json"], { cwd: join(folder, "repository"), env: ENV });
}

it("compiles modules, loaded files and a .bicepparam, and names the line of the rule", async () => {
  const { stdout, status } = await lintOf({
    "prod/main.bicep": main("loadJsonContent('ports.json')"),
    "prod/ports.json": [3389],
    "prod/main.bicepparam": "using 'main.bicep'\nparam admins = '*'\n",
    "prod/bicepconfig.json": "not even JSON",
  });
  expect(status).toBe(1);
  expect(JSON.parse(stdout).findings).toMatchObject([
    { check: "internet-exposure", summary: expect.stringContaining("3389") },
  ]);
  expect(stdout).toMatch(/modules\/nsg\.bicep(:|",\s+"line": )11/);
});

it.each([
  ["a file outside the repository", main("loadJsonContent('../../outside.json')"), "leads outside"],
  ["a file in .git", main("loadJsonContent('../.git/config')"), "leads into .git"],
  ["a path in a variable", main("loadJsonContent(path)", "var path = '../../outside.json'"), "cannot be checked"],
  ["a registry's module", main("[22]", "module a 'br:127.0.0.1:1/nsg:1' = { name: 'a' }"), "nothing is downloaded"],
])("does not read %s", async (_, text, reason) => {
  const { stdout, stderr, status } = await lintOf({ "prod/main.bicep": text });
  expect(status).not.toBe(0);
  expect(stdout + stderr).toContain(reason);
  expect(stdout + stderr).not.toContain("3306");
});

it("keeps the environment from a .bicepparam", async () => {
  const parameters = "using 'main.bicep'\nparam admins = readEnvironmentVariable('ADMINS')\n";
  const { stdout } = await lintOf({ "prod/main.bicep": main("[22]"), "prod/main.bicepparam": parameters });
  expect(JSON.parse(stdout).findings).toMatchObject([{ check: "reference-unresolved" }]);
});

it("gives the compiler no way up to a file that is not in its job", async () => {
  for (const [name, value] of Object.entries(ENV)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const outside = join(scratchFolder({ "outside.json": [3306] }), "outside.json");
  const text = `output a array = loadJsonContent('${"../".repeat(20)}${outside.slice(1)}')`;
  expect(await compileBicep({ entry: "a.bicep", sources: new Map([["a.bicep", text]]) })).toEqual({
    failure: "bicep reports BCP091 at a.bicep:1",
  });
});

import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import { MAX_HISTORY_DAYS } from "../../shared/history/retention.ts";
import { AZURE_LISTS } from "../../shared/model/service-lists/all.ts";
import { AZURE_READ_ACTIONS } from "../../shared/snapshot/permissions.ts";
import { compareText } from "../../shared/util/collections.ts";
import { scratchFolder } from "../support/command.ts";
import { emulatorTool } from "./tools.ts";

const AZURE_KINDS = AZURE_LISTS.map(({ kind }) => kind);
const FOLDER = "infra/azure";
const TEMPLATES = readdirSync(FOLDER).filter((name) => name.endsWith(".bicep"));

function bicep(...args: string[]) {
  const env = {
    ...process.env,
    CONDA_PREFIX: emulatorTool("conda"),
    DOTNET_ROOT: emulatorTool("conda/lib/dotnet"),
    DOTNET_CLI_TELEMETRY_OPTOUT: "true",
    DOTNET_ROLL_FORWARD: "Major",
  };
  return spawnSync(emulatorTool("conda/bin/bicep"), [...args, "--no-restore"], { env, encoding: "utf8" });
}

let built: Record<string, ReturnType<typeof bicep>>;

beforeAll(() => {
  built = Object.fromEntries(TEMPLATES.map((name) => [name, bicep("build", `${FOLDER}/${name}`, "--stdout")]));
});

/** The resources of a type in a template and its modules. */
function resourcesOf(name: string, type: string) {
  const all = ({ resources }) =>
    Object.values(resources).flatMap((each) => (each.properties?.template ? all(each.properties.template) : each));
  return all(JSON.parse(built[name].stdout)).filter((each) => each.type === type);
}

// A warning leaves the exit status at 0.
it.each(TEMPLATES)("%s builds and lints with no warning", (name) => {
  expect(built[name]).toMatchObject({ status: 0, stderr: "" });
  expect(bicep("lint", `${FOLDER}/${name}`)).toMatchObject({ status: 0, stdout: "", stderr: "" });
});

it("keeps each of Event Grid's subscriptions within 25 filter values", () => {
  const modules = Object.values(JSON.parse(built["events.bicep"].stdout).resources);
  const { variables } = modules.find(({ properties }) => properties?.template).properties.template;
  const { network, lists } = variables["$fxv#0"];
  expect(network.operations.length + variables.endings.length).toBeLessThanOrEqual(25);
  expect(lists.map(({ kind }) => kind)).toEqual(AZURE_KINDS);
  expect(lists.filter(({ operations }) => operations.length > 25)).toEqual([]);
  const filters = resourcesOf("events.bicep", "Microsoft.EventGrid/eventSubscriptions").map(({ properties }) =>
    properties.filter.advancedFilters.map(({ operatorType }) => operatorType),
  );
  expect(filters).toEqual([["StringBeginsWith", "StringEndsWith"], ["StringIn"]]);
});

it.each(["main.bicep", "events.bicep", "reader-subscription.bicep", "reader-management-group.bicep"])(
  "%s can switch each kind off, and refuses other names",
  (name) => {
    const { parameters, definitions } = JSON.parse(built[name].stdout);
    expect(parameters.excludeKinds).toMatchObject({ defaultValue: [], items: { $ref: "#/definitions/listKind" } });
    expect(definitions.listKind.allowedValues).toEqual(AZURE_KINDS.toSorted());
  },
);

it("excludes the hosting subscription when it is not to be watched", () => {
  expect(built["main.bicep"].stdout).toContain(
    "if(parameters('watchThisSubscription'), createObject(), createObject('exclude', createArray(format('azure:{0}', subscription().subscriptionId))))",
  );
});

it("would notice a misspelt property", () => {
  const text = "resource a 'Microsoft.Web/sites@2023-12-01' = { name: 'aa', location: 'global', taggs: {} }";
  expect(bicep("lint", `${scratchFolder({ "a.bicep": text })}/a.bicep`).stderr).toContain("taggs");
});

it.each(["reader-subscription.bicep", "reader-management-group.bicep"])("%s grants exactly the reads", (name) => {
  const [role] = resourcesOf(name, "Microsoft.Authorization/roleDefinitions");
  const { variables } = JSON.parse(built[name].stdout);
  const { network, lists } = variables["$fxv#0"];
  expect(role.properties.permissions).toEqual([{ actions: "[variables('actions')]" }]);
  expect(variables.lists).toContain("not(contains(parameters('excludeKinds'), lambdaVariables('list').kind))");
  expect([network, ...lists].flatMap(({ actions }) => actions).sort(compareText)).toEqual(AZURE_READ_ACTIONS);
});

describe("main.bicep", () => {
  const resources = (type: string) => resourcesOf("main.bicep", type);

  it("uses no key, and lets no secret out", () => {
    const { parameters, outputs } = JSON.parse(built["main.bicep"].stdout);
    expect(parameters.secret.type).toBe("securestring");
    expect(JSON.stringify(outputs)).not.toMatch(/secret/i);
    expect(built["main.bicep"].stdout).not.toMatch(/listKeys/i);
    expect(resources("Microsoft.Storage/storageAccounts")).toMatchObject([
      { properties: { allowSharedKeyAccess: false, allowBlobPublicAccess: false } },
    ]);
  });

  it("assigns built-in roles only on its own resources", () => {
    const wide = resources("Microsoft.Authorization/roleAssignments").filter(({ scope }) => !scope);
    expect(wide.map(({ properties }) => properties.roleDefinitionId)).toEqual([
      expect.stringContaining("driftwall reader"),
    ]);
  });

  it("asks for the Node on which the functions are tested", () => {
    const [{ properties }] = resources("Microsoft.Web/sites");
    const { stdout } = spawnSync(emulatorTool("conda/bin/node"), ["--version"], { encoding: "utf8" });
    expect(properties.functionAppConfig.runtime).toEqual({ name: "node", version: /\d+/.exec(stdout)[0] });
  });

  it("uses no version of Key Vault's API that retires", () => {
    const used = [...resources("Microsoft.KeyVault/vaults"), ...resources("Microsoft.KeyVault/vaults/secrets")];
    expect(used.map(({ apiVersion }) => apiVersion >= "2026-02-01")).toEqual([true, true]);
  });

  it("links the report to reportUrl, or else to the portal of its own cloud", () => {
    expect(built["main.bicep"].stdout).toContain("'reportLocation', if(empty(parameters('reportUrl'))");
    expect(built["main.bicep"].stdout).toContain("environment().portal");
  });

  it("passes on the days of history, within the bounds that the app takes", () => {
    const { parameters } = JSON.parse(built["main.bicep"].stdout);
    expect(parameters.historyDays).toMatchObject({ nullable: true, minValue: 1, maxValue: MAX_HISTORY_DAYS });
    expect(built["main.bicep"].stdout).toContain("createObject('historyDays', parameters('historyDays'))");
  });

  it("expires snapshots and nothing else", () => {
    const [{ properties }] = resources("Microsoft.Storage/storageAccounts/managementPolicies");
    expect(properties.policy.rules.map(({ definition }) => definition.filters.prefixMatch)).toEqual([
      ["state/snapshots/"],
    ]);
  });
});

describe("in a virtual network", () => {
  const only = (type: string, name = "main.bicep") => {
    const found = resourcesOf(name, `Microsoft.${type}`);
    expect(found).toHaveLength(1);
    return found[0];
  };
  const ifPrivate = (value: string) => `[if(parameters('isPrivate'), ${value}, null())]`;
  const acls = (bypass: string) => ifPrivate(`createObject('defaultAction', 'Deny', 'bypass', '${bypass}')`);

  it("is off by default, and every module follows the one switch", () => {
    const { parameters, variables, resources } = JSON.parse(built["main.bicep"].stdout);
    expect(parameters.network).toMatchObject({ nullable: true });
    expect(parameters.logRetentionDays.defaultValue).toBe(30);
    expect(variables.isPrivate).toBe("[not(equals(tryGet(parameters('network'), 'privateEndpoints'), null()))]");
    expect(resources.endpoints.condition).toBe("[variables('isPrivate')]");
    for (const name of ["storage", "vault", "app"]) {
      expect(resources[name].properties.parameters.isPrivate.value).toBe("[variables('isPrivate')]");
    }
    expect(resources.app.properties.parameters.subnetId.value).toBe("[tryGet(parameters('network'), 'appSubnetId')]");
  });

  it.each([
    { type: "Storage/storageAccounts", also: { networkAcls: acls("AzureServices") } },
    { type: "KeyVault/vaults", also: { networkAcls: acls("None") } },
    { type: "Web/sites", also: { virtualNetworkSubnetId: "[parameters('subnetId')]" } },
  ])("turns public access to $type off, and otherwise sets nothing", ({ type, also }) => {
    expect(only(type).properties).toMatchObject({ publicNetworkAccess: ifPrivate("'Disabled'"), ...also });
  });

  it("has an endpoint for each service that the app uses, and for publishing", () => {
    const { resources } = JSON.parse(built["main.bicep"].stdout);
    const { targets } = resources.endpoints.properties.template.variables;
    expect(Object.fromEntries(targets.map(({ group, id }) => [group, /'(\w+)'/.exec(id)[1]]))).toEqual({
      blob: "storageId",
      queue: "storageId",
      table: "storageId",
      vault: "vaultId",
      sites: "appId",
    });
    expect(only("Network/privateEndpoints").properties.subnet.id).toBe("[parameters('subnetId')]");
  });

  it("leaves DNS to policy unless it is given zones, or asked to make them", () => {
    expect(only("Network/privateDnsZones").condition).toBe("[variables('createsZone')]");
    expect(only("Network/privateDnsZones/virtualNetworkLinks").condition).toBe("[variables('createsZone')]");
    expect(only("Network/privateEndpoints/privateDnsZoneGroups").condition).toBe(
      "[or(variables('createsZone'), not(empty(parameters('zoneId'))))]",
    );
  });

  it("lets the network still resolve the names that a new zone does not hold", () => {
    expect(only("Network/privateDnsZones/virtualNetworkLinks").properties.resolutionPolicy).toBe("NxDomainRedirect");
  });

  it("states what a landing zone asks of a vault, and protects it from purging only when asked", () => {
    const { parameters, resources } = JSON.parse(built["main.bicep"].stdout);
    expect(parameters.purgeProtection.defaultValue).toBe(false);
    expect(resources.vault.properties.parameters.purgeProtection.value).toBe("[parameters('purgeProtection')]");
    expect(only("KeyVault/vaults").properties).toMatchObject({
      enableSoftDelete: true,
      enablePurgeProtection: "[if(parameters('purgeProtection'), true(), null())]",
    });
    expect(only("KeyVault/vaults/secrets").properties.contentType).toBe("text/plain");
  });

  it.each([
    { network: "{ appSubnetId: 'a', privateEndpoints: { subnetId: 'b', dnsZoneIds: { blob: 'c' } } }", says: /^$/ },
    { network: "{ privateEndpoints: { subnetId: 'b' } }", says: /Error.*appSubnetId/ },
    { network: "{ appSubnetId: 'a', privateEndpoint: { subnetId: 'b' } }", says: /Error.*"privateEndpoint"/ },
  ])("checks the parameter $network", ({ network, says }) => {
    const folder = scratchFolder({
      "main.json": built["main.bicep"].stdout,
      "a.bicepparam": `using 'main.json'\nparam alertEmail = 'ops@example.com'\nparam network = ${network}\n`,
    });
    expect(bicep("build-params", `${folder}/a.bicepparam`, "--stdout").stderr).toMatch(says);
  });

  it("sends the same changes to the queue as to the function, as the topic's own identity", () => {
    const { resources } = JSON.parse(built["events.bicep"].stdout);
    expect([resources.events.condition, resources.queuedEvents.condition]).toEqual([
      "[empty(parameters('changeQueueId'))]",
      "[not(empty(parameters('changeQueueId')))]",
    ]);
    const sent = (type: string) =>
      resourcesOf("events.bicep", `Microsoft.EventGrid/${type}`).map(({ copy, properties }) => [
        copy,
        properties.filter,
        properties.retryPolicy,
      ]);
    expect(sent("systemTopics/eventSubscriptions")).toEqual(sent("eventSubscriptions"));
    const { subscriptions } = resources.queuedEvents.properties.template.resources;
    expect(subscriptions.properties.template.variables.delivery).toMatchObject({
      identity: { type: "SystemAssigned" },
      destination: { endpointType: "StorageQueue" },
    });
    expect(only("Authorization/roleAssignments", "events.bicep").scope).toContain("/queues/");
  });
});

// One firewall, of which several deployments each declare a part.
import { describe, expect, it } from "vitest";
import { loadBaseline } from "../../shared/baseline/load.ts";
import { preview } from "../../shared/preview/preview.ts";
import { allow, prefixList } from "../support/aws.ts";
import { anNsg, azureSnapshot, nsgs } from "../support/azure.ts";
import { clouds, live, NEW, named, resource } from "../support/list-code.ts";
import { memoryFiles } from "../support/memory.ts";
import { findingsOf, NOW, scanOf, trafficIn } from "../support/scan.ts";
import { estate, group, HAND, hcl, inline, nsgRule, standalone, VPC } from "./cases.ts";

const load = (files) => loadBaseline(["."], memoryFiles(files));

async function notPreviewed(snapshot, code, base) {
  const report = preview({
    snapshots: [snapshot],
    baseline: await load(code),
    base: base && (await load(base)),
    now: NOW,
  });
  return report.notPreviewed.map(({ id }) => id);
}

describe("another root's rule in a group", () => {
  const THEIRS = "data.aws_security_group.db";
  const withTheirs = (...own) => ({
    "network/main.tf": own.join("\n"),
    "app/main.tf": `data "aws_security_group" "db" { name = "db" }\n${standalone(8080, VPC).replace("aws_security_group.db", THEIRS)}`,
  });
  const INLINE = withTheirs(group("db", inline(5432, VPC)));
  const STANDALONE = withTheirs(group("db"), standalone(5432, VPC));

  it.each([
    ["is at risk from inline rules", INLINE, undefined, [THEIRS]],
    ["is at risk from a change of them", withTheirs(group("db", inline(5433, VPC))), INLINE, [THEIRS]],
    ["is at risk once the owner's rules become inline", INLINE, STANDALONE, [THEIRS]],
    ["is not at risk from a change that leaves them alone", INLINE, INLINE, []],
    ["is not at risk from standalone rules", STANDALONE, undefined, []],
  ])("%s", async (_, code, base, ids) => {
    const snapshot = estate([allow("tcp/5432", VPC), allow("tcp/8080", VPC)]);

    expect(await notPreviewed(snapshot, code, base)).toEqual(ids);
  });
});

it.each([
  ["office", []],
  ["offices", ["office"]],
])("a prefix list that the base calls office, and the code %s, leaves %j not previewed", async (name, ids) => {
  const code = (listName) => ({
    "main.tf": `resource "aws_ec2_managed_prefix_list" "own" {\nname = "${listName}"\nentry { cidr = "${VPC}" }\n}
${group("db", inline(5432, "prefix_list_ids = [aws_ec2_managed_prefix_list.own.id]"))}`,
  });
  const snapshot = estate([allow("tcp/5432", "pl-office")], { more: prefixList("office", [VPC]) });

  expect(await notPreviewed(snapshot, code(name), code("office"))).toEqual(ids);
});

describe.each([
  [
    "CloudFormation",
    (list) => ({
      "stack.json": { Resources: { own: { Type: "AWS::WAFv2::IPSet", Properties: { Addresses: [list] } } } },
    }),
  ],
  [
    "ARM",
    (value) => ({
      "template.json": {
        $schema: "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#",
        resources: [
          {
            type: "Microsoft.Storage/storageAccounts",
            name: "own",
            properties: { networkAcls: { defaultAction: "Deny", ipRules: [{ value }] } },
          },
        ],
      },
    }),
  ],
])("an allowlist in %s, which is not read,", (_, code) => {
  it.each([
    ["is not previewed with no base", undefined, ["own"]],
    ["is not previewed if it differs from the base", code(HAND), ["own"]],
    ["is passed over if the base has the same", code(VPC), []],
  ])("%s", async (_about, base, ids) => {
    expect(await notPreviewed(estate([]), code(VPC), base)).toEqual(ids);
  });
});

it.each([
  ["someone else's rule at its priority is no drift", "mine", "100", []],
  ["its own rule is compared, though it has moved", "rule-100", "110", ["TCP 22 from 198.51.100.7"]],
])("where code only adds a rule to an NSG, %s", async (_, name, priority, added) => {
  const rule = resource(
    "azurerm_network_security_rule",
    "own",
    'network_security_group_name = "web"',
    hcl(nsgRule(priority, 443, name)),
  );
  const report = await scanOf(azureSnapshot([nsgs(anNsg("web", [`100 Allow Tcp/22 ${HAND}`]))]), { "main.tf": rule });

  expect(trafficIn(findingsOf(report, "drift-added"))).toEqual(added);
});

it.each([
  [false, []],
  [true, ["drift-removed"]],
])("a server that is off, and public in its code: %s, gives %j for another root's rule", async (isPublic, checks) => {
  const baseline = await load({
    "data/main.tf": named("azurerm_mssql_server", "sql", `public_network_access_enabled = ${isPublic}`),
    "app/main.tf": `data "azurerm_mssql_server" "sql" { name = "sql" }
${named("azurerm_mssql_firewall_rule", "r", "server_id = data.azurerm_mssql_server.sql.id", `start_ip_address = "${NEW}"`, `end_ip_address = "${NEW}"`)}`,
  });
  const report = await scanOf(clouds([], { azure: live.sql({ r: NEW }, "Disabled") }), undefined, { baseline });

  expect(findingsOf(report, "drift").map(({ check }) => check)).toEqual(checks);
});

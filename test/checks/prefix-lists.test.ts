import { describe, expect, it } from "vitest";
import { aGateway, aGroup, allow, awsSnapshot, egress, groups, prefixList } from "../support/aws.ts";
import { scanOf } from "../support/scan.ts";

const [OFFICE, BY_HAND] = ["10.1.0.0/16", "10.8.0.0/16"];
const USER = groups(aGroup("db", [allow("tcp/5432", "pl-office")]));

const terraform = (...cidrs) => ({
  "main.tf": `resource "aws_ec2_managed_prefix_list" "own" {\nname = "office"\n${cidrs.map((each) => `entry { cidr = "${each}" }\n`).join("")}}`,
});
const cloudFormation = (...cidrs) => ({
  "stack.json": {
    Resources: {
      Own: {
        Type: "AWS::EC2::PrefixList",
        Properties: { PrefixListName: "office", AddressFamily: "IPv4", Entries: cidrs.map((Cidr) => ({ Cidr })) },
      },
    },
  },
});

async function scanned(snapshots, files) {
  const findings = (await scanOf(snapshots, files)).findings.filter(({ check }) => check !== "firewall-unmanaged");
  return { findings, found: findings.map(({ check, resource }) => `${check} ${resource.name}`).sort() };
}

describe.each([
  ["Terraform", terraform],
  ["CloudFormation", cloudFormation],
])("a list that %s declares, and that only an undeclared group uses", (_, declare) => {
  it.each([
    { about: "is as declared", live: prefixList("office", [OFFICE]), found: [] },
    { about: "has gained an entry", live: prefixList("office", [OFFICE, BY_HAND]), found: ["drift-added office"] },
    { about: "has lost its entry", live: prefixList("office", []), found: ["drift-removed office"] },
    { about: "was saved without its entries", live: prefixList("office"), found: ["reference-unresolved db"] },
    { about: "was not saved", live: [], found: ["reference-unresolved db"] },
  ])("$about", async ({ live, found }) => {
    expect((await scanned(awsSnapshot([USER, ...live]), declare(OFFICE))).found).toEqual(found);
  });
});

it("reports a declared list as missing once the lists were read", async () => {
  const live = awsSnapshot([groups(aGroup("db")), ...prefixList("other", [OFFICE])]);

  expect((await scanned(live, terraform(OFFICE))).found).toEqual(["firewall-missing office"]);
});

it("gives no command for the drift of a list that groups use, as it could cut off their clients", async () => {
  const { findings } = await scanned(
    awsSnapshot([USER, ...prefixList("office", [OFFICE, BY_HAND])]),
    terraform(OFFICE),
  );

  expect(findings[0].remedy.commands).toBeUndefined();
  expect(findings[0].remedy.noCommands.reason).toBe("cuts-off");
});

it("still reports a declared list's stale and open entries on the group alone", async () => {
  const entries = ["198.51.100.1/32", "0.0.0.0/1"];
  const rotated = egress([
    aGateway("prod", ["198.51.100.1"], { State: "deleted" }),
    aGateway("prod", ["198.51.100.2"]),
  ]);
  const live = awsSnapshot([USER, ...prefixList("office", entries), ...rotated]);

  expect((await scanned(live, terraform(...entries))).found).toEqual(["internet-exposure db", "nat-stale db"]);
});

it("reports a shared list's drift once, in its owner's scope", async () => {
  const [, entries] = prefixList("office", [OFFICE, BY_HAND]);
  const listed = { PrefixLists: [{ PrefixListId: "pl-office", PrefixListName: "office", OwnerId: "111111111111" }] };
  const spokes = ["222222222222", "333333333333"].map((OwnerId) =>
    awsSnapshot(
      [groups(aGroup("db", [allow("tcp/5432", "pl-office")], { OwnerId })), listed, entries],
      `aws:${OwnerId}:us-east-1`,
    ),
  );
  const { findings } = await scanned(
    [...spokes, awsSnapshot([groups(aGroup("hub")), listed, entries])],
    terraform(OFFICE),
  );

  expect(findings).toMatchObject([{ check: "drift-added", scope: "aws:111111111111:us-east-1" }]);
});

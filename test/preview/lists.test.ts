import { describe, expect, it } from "vitest";
import { partPhrases } from "../../shared/model/describe/phrases.ts";
import { preview } from "../../shared/preview/preview.ts";
import {
  BUCKET,
  block,
  bucketPolicy,
  clouds,
  DENY_OTHERS,
  eks,
  ipSet,
  live,
  NEW,
  named,
  OFFICE,
  onlyFrom,
  SQL,
  sqlRule,
  storage,
  tf,
  webApp,
} from "../support/list-code.ts";
import { baselineOf, NOW } from "../support/scan.ts";

const policy = (...list: string[]) => bucketPolicy(`jsonencode(${onlyFrom(JSON.stringify(list))})`);
const FROM_OFFICE = block("ip_restriction", `ip_address = "${OFFICE}"`);
const sqlServer = (isPublic: boolean) =>
  named("azurerm_mssql_server", "sql", `public_network_access_enabled = ${isPublic}`);
const ignoringVault = (action: string, ...more: string[]) =>
  named(
    "azurerm_key_vault",
    "kv",
    block("network_acls", `default_action = "${action}"`, `ip_rules = ["${OFFICE}"]`),
    block("lifecycle", "ignore_changes = [network_acls[0].ip_rules]"),
    ...more,
  );

describe("a preview of a service's list", () => {
  it.each([
    { about: "the same list", code: storage(`["${NEW}"]`), azure: live.storage([NEW]), changes: [] },
    { about: "the same app", code: webApp(DENY_OTHERS, FROM_OFFICE), azure: live.app([OFFICE]), changes: [] },
    {
      about: "another address",
      code: storage(`["${OFFICE}"]`),
      azure: live.storage([NEW]),
      changes: [`exports +${OFFICE} -${NEW} cuts main`],
    },
    {
      about: "a first list",
      code: storage(`["${OFFICE}"]`),
      azure: live.storage([], "Allow"),
      changes: [expect.stringMatching(/^exports -.* cuts main$/)],
    },
    {
      about: "an app's default action",
      code: webApp(FROM_OFFICE),
      azure: live.app([OFFICE]),
      changes: [expect.stringMatching(/^app \+/)],
    },
    {
      about: "a SQL rule that changes, beside one that the code lacks",
      code: `${SQL}\n${sqlRule('"198.51.100.1"')}`,
      azure: live.sql({ r: NEW, hand: "198.51.100.9" }),
      changes: [`sql +198.51.100.1 -${NEW} cuts main`],
      notPreviewed: ["azurerm_mssql_server.sql"],
    },
    {
      about: "a SQL rule that goes",
      code: SQL,
      base: `${SQL}\n${sqlRule(`"${NEW}"`)}`,
      azure: live.sql({ r: NEW }),
      changes: [`sql -${NEW} cuts main`],
    },
    {
      about: "a policy",
      code: policy(OFFICE),
      aws: [live.bucket([OFFICE, `${NEW}/32`])],
      changes: [`shop -${NEW} cuts main`],
    },
    {
      about: "a policy that goes",
      code: BUCKET,
      base: policy(OFFICE),
      aws: [live.bucket([OFFICE])],
      changes: [],
      notPreviewed: ["aws_s3_bucket.b"],
    },
    {
      about: "a SQL server that is turned off, though its rules stay",
      code: sqlServer(false),
      azure: live.sql({ theirs: NEW }),
      changes: [`sql -${NEW} cuts main`],
    },
    { about: "a SQL server that stays off", code: sqlServer(false), azure: live.sql({}, "Disabled"), changes: [] },
    {
      about: "a SQL server that is turned on, with rules that were not read",
      code: sqlServer(true),
      azure: live.sql({ theirs: "0.0.0.0-255.255.255.255" }, "Disabled"),
      changes: [],
      notPreviewed: ["azurerm_mssql_server.sql"],
    },
    {
      about: "a SQL server that is off, whose code is as the base's",
      code: sqlServer(true),
      base: sqlServer(true),
      azure: live.sql({}, "Disabled"),
      changes: [],
    },
    { about: "ignored entries", code: ignoringVault("Deny"), azure: live.vault([NEW]), changes: [] },
    {
      about: "ignored entries, while public access is turned off",
      code: ignoringVault("Deny", "public_network_access_enabled = false"),
      azure: live.vault([NEW]),
      changes: [`kv -${NEW} cuts main`],
    },
    {
      about: "ignored entries, while the default action becomes Allow",
      code: ignoringVault("Allow"),
      azure: live.vault([NEW]),
      changes: [],
      notPreviewed: ["azurerm_key_vault.kv"],
    },
    {
      about: "ignored entries, while the default action becomes Deny",
      code: ignoringVault("Deny"),
      azure: live.vault([NEW], "Allow"),
      changes: [],
      notPreviewed: ["azurerm_key_vault.kv"],
    },
    {
      about: "a default action that is ignored with its block",
      code: ignoringVault("Allow").replace("network_acls[0].ip_rules", "network_acls"),
      azure: live.vault([NEW]),
      changes: [],
    },
    {
      about: "a set whose kind was not saved",
      code: ipSet(`["${OFFICE}"]`),
      changes: [],
      notPreviewed: ["aws_wafv2_ip_set.ours"],
    },
    {
      about: "a prefix list whose kind was not saved",
      code: named("aws_ec2_managed_prefix_list", "office", block("entry", 'cidr = "0.0.0.0/0"')),
      changes: [],
      notPreviewed: ["aws_ec2_managed_prefix_list.office"],
    },
    { about: "EKS keeps ranges that are not set", code: eks(), base: eks(), aws: [live.eks([OFFICE])], changes: [] },
    {
      about: "EKS turned public",
      code: eks(),
      base: eks("endpoint_public_access = false"),
      aws: [live.eks([], false)],
      changes: ["prod +0.0.0.0/0"],
      notPreviewed: ["aws_eks_cluster.prod"],
    },
  ])("$about", async ({ code, base, changes, notPreviewed = [], ...lists }) => {
    const report = preview({
      snapshots: clouds([NEW], lists),
      baseline: await baselineOf(tf(code)),
      base: base && (await baselineOf(tf(base))),
      now: NOW,
    });
    const sources = (sign: string, parts) => partPhrases(parts).map((phrase) => phrase.replace(/.* from /, sign));
    const shown = report.changes.map(({ resource, gained, lost, hosts }) =>
      [resource.name, ...sources("+", gained), ...sources("-", lost), ...hosts.map(({ name }) => `cuts ${name}`)].join(
        " ",
      ),
    );
    expect(shown).toEqual(changes);
    expect(report.notPreviewed.map(({ id }) => id)).toEqual(notPreviewed);
  });
});

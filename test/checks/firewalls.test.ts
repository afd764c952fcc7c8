import { describe, expect, it } from "vitest";
import { aGroup, allow, awsSnapshot, groups } from "../support/aws.ts";
import { anNsg, azureSnapshot, nsgs } from "../support/azure.ts";
import { findingsOf, lintOf, scanOf } from "../support/scan.ts";

const names = (findings) => findings.map(({ resource }) => resource.name);
const OTHER = "aws:222222222222:eu-west-1";
const read = awsSnapshot([groups(aGroup("other"))]);
const denied = awsSnapshot([], OTHER, { errors: [{ call: "ec2:DescribeSecurityGroups", message: "no" }] });

describe("firewall-missing", () => {
  it.each([
    { name: "is checked once for the scan", snapshots: [read, awsSnapshot([groups()], OTHER)], missing: ["api"] },
    { name: "waits while a scope that could hold it is unread", snapshots: [read, denied], missing: [] },
    {
      name: "waits while its groups were not collected",
      snapshots: [read, awsSnapshot([{ Vpcs: [] }], OTHER)],
      missing: [],
    },
    {
      name: "does not wait for a scope that could not hold it",
      match: ", region: us-east-1",
      snapshots: [read, denied],
      missing: ["api"],
    },
    {
      name: "does not wait for an excluded scope",
      more: 'scopes: { exclude: "aws:*:eu-*" }',
      snapshots: [read, denied],
      missing: ["api"],
    },
    {
      name: "says nothing of an account that is not scanned",
      match: ", account: 333333333333",
      snapshots: [read],
      missing: [],
    },
    {
      name: "waits for a cloud that the baseline lists and the scan left out",
      more: "scopes: { aws: , azure: }",
      snapshots: [read],
      missing: [],
    },
  ])("$name", async ({ match = "", more = "", snapshots, missing }) => {
    const report = await scanOf(snapshots, `firewalls: [{ match: { name: api${match} } }]\n${more}`);

    expect(names(findingsOf(report, "firewall-missing"))).toEqual(missing);
  });
});

describe("firewall-unmanaged", () => {
  const baseline = "firewalls: [{ match: { name: web } }]";

  it.each([
    { name: "leaves out an untouched default group", rules: allow("all", "sg-default"), unmanaged: ["other"] },
    {
      name: "reports a default group that was given a rule",
      rules: allow("tcp/22", "10.0.0.0/8"),
      unmanaged: ["default", "other"],
    },
  ])("$name", async ({ rules, unmanaged }) => {
    const report = await scanOf(
      awsSnapshot([groups(aGroup("web"), aGroup("other"), aGroup("default", rules))]),
      baseline,
    );

    expect(names(findingsOf(report, "firewall-unmanaged"))).toEqual(unmanaged);
  });

  it("leaves alone a scope that no baseline is about", async () => {
    const report = await scanOf(
      [awsSnapshot([groups(aGroup("web"))]), azureSnapshot([nsgs(anNsg("other"))])],
      baseline,
    );

    expect(report.findings).toEqual([]);
  });
});

describe("rule-shadowed", () => {
  it.each([
    {
      name: "a rule behind a wider one",
      rules: ["100 Deny Tcp/* 10.0.0.0/8", "200 Allow Tcp/22 10.1.0.0/16"],
      shadowed: ["rule-200"],
    },
    {
      name: "a rule behind two that add up",
      rules: ["100 Allow Tcp/22 10.0.0.0/9", "110 Deny Tcp/22 10.128.0.0/9", "200 Deny Tcp/22 10.0.0.0/8"],
      shadowed: ["rule-200"],
    },
    {
      name: "not a rule with a port left",
      rules: ["100 Deny Tcp/22 10.0.0.0/8", "200 Allow Tcp/22-23 10.0.0.0/8"],
      shadowed: [],
    },
    { name: "not a default rule", rules: ["4096 Deny */* *"], shadowed: [] },
  ])("$name", async ({ rules, shadowed }) => {
    const report = await scanOf(azureSnapshot([nsgs(anNsg("web", rules))]));

    expect(findingsOf(report, "rule-shadowed").map(({ cause }) => cause)).toEqual(shadowed);
  });

  it("does not apply to a security group, whose rules have no order", async () => {
    expect(
      (await scanOf(awsSnapshot([groups(aGroup("web", allow("tcp/22", "10.0.0.0/8", "10.1.0.0/16")))]))).findings,
    ).toEqual([]);
  });

  it("is found by lint, at its line", async () => {
    const report = await lintOf(`firewalls:
  - match: { name: web }
    ingress:
      - { from: 10.0.0.0/8, protocol: all }
      - { from: 10.0.0.1, protocol: tcp, action: deny }`);

    expect(report.findings).toMatchObject([
      { check: "rule-shadowed", scope: "driftwall.yaml", rules: [{ line: 6 }, { line: 5 }] },
    ]);
  });
});

it("reports a group in a shared VPC once, under its owner", async () => {
  const shared = groups(aGroup("web", allow("tcp/22", "0.0.0.0/0"), { OwnerId: "222222222222" }));
  const both = await scanOf([awsSnapshot([shared]), awsSnapshot([shared], "aws:222222222222:us-east-1")]);
  const ownerOfVpcOnly = await scanOf(awsSnapshot([shared]));

  expect(both.findings).toMatchObject([{ scope: "aws:222222222222:us-east-1" }]);
  expect(ownerOfVpcOnly.findings).toEqual(both.findings);
});

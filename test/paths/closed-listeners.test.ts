import { describe, expect, it } from "vitest";
import { detailLines } from "../../shared/report/details.ts";
import { allow } from "../support/aws.ts";
import { findingsOf, scanOf } from "../support/scan.ts";
import { aVpc, OPEN_ACL } from "../support/vpc.ts";

const [ANYONE, VPC] = ["0.0.0.0/0", "10.0.0.0/16"];

function estate({ front = [ANYONE], balancer = {}, ...rest }) {
  return aVpc({
    groups: { app: allow("tcp/443", "sg-front"), front: allow("tcp/443", ...front) },
    hosts: [{ name: "app" }],
    balancers: [{ type: "application", groups: ["front"], ...balancer }],
    ...rest,
  });
}

describe("a balancer that no client gets to", () => {
  it.each([
    ["a group with no rule", { front: [] }, "security group front"],
    ["a group for private ranges only", { front: [VPC] }, "security group front"],
    ["an ACL", { subnets: { public: { inbound: ["deny tcp/443 0.0.0.0/0", ...OPEN_ACL] } } }, "network ACL"],
    ["a missing route", { subnets: { public: { routes: [] } } }, "route table"],
    ["a rule for other clients", { balancer: { ruleFor: [VPC] } }, "load balancer front"],
    [
      "its group, with targets that were not read",
      { front: [], without: ["TargetHealthDescriptions"] },
      "security group",
    ],
    ["its group, though it is internal", { front: [], balancer: { internal: true } }, "security group front"],
  ])("is blocked by %s", async (_, spec, obstacle) => {
    const found = findingsOf(await scanOf(estate(spec)), "lb-traffic");
    expect(found).toMatchObject([{ traffic: [{ sources: [ANYONE], ports: ["443"] }] }]);
    expect(found[0].remedy.text).toContain(obstacle);
  });

  it.each([
    ["an allowlist", { front: ["203.0.113.0/24"] }],
    ["a prefix list that was not read", { front: ["pl-cdn"] }],
    ["one open address family of two", { balancer: { addressType: "dualstack" } }],
    ["an internal one's reference to a group", { front: ["sg-app"], balancer: { internal: true } }],
  ])("is not one with %s", async (_, spec) => {
    expect(findingsOf(await scanOf(estate(spec)), "lb-traffic")).toEqual([]);
  });
});

describe("the hosts of a finding", () => {
  const names = ["a", "b", "c", "d", "e", "f"];
  const hosts = names.map((name, index) => ({ name, groups: ["app"], address: `10.0.1.${10 + index}` }));
  const scanWith = async (source: string, targets: string[], check: string) => {
    const balancers = [{ port: 22, targets: targets.map((name) => `i-${name}`), preserves: false }];
    return findingsOf(await scanOf(aVpc({ groups: { app: allow("tcp/22", source) }, hosts, balancers })), check)[0];
  };

  it.each([
    ["the targets that are exposed", VPC, ["b", "d"], "internet", ["b", "d"]],
    ["every member, where the exposure is latent", ANYONE, [], "internet", names],
    ["the targets that refuse traffic", "10.9.0.0/16", ["a", "c"], "lb-traffic", ["a", "c"]],
    ["the targets that refuse health checks", "10.9.0.0/16", ["a", "c"], "lb-health", ["a", "c"]],
  ])("are %s", async (_, source, targets, check, expected) => {
    const finding = await scanWith(source, targets, check);
    expect(finding.hosts.map(({ machine }) => machine)).toEqual(expected.map((name) => `i-${name}`));
  });

  it("are a few and a count in text", async () => {
    const lines = detailLines(await scanWith(VPC, names, "internet"));
    expect(lines).toContainEqual({ label: "hosts", lines: ["a, b, c and 3 more"] });
  });
});

describe("the output of describe-rules", () => {
  const ARN = "arn:aws:elasticloadbalancing:us-east-1:111111111111";
  const Actions = [{ Type: "forward", TargetGroupArn: `${ARN}:targetgroup/front/1` }];
  const forward = { RuleArn: `${ARN}:listener-rule/front/1/a`, Priority: "10", Actions };
  const byDefault = { RuleArn: `${ARN}:listener-rule/front/1/b`, Priority: "default", IsDefault: true, Actions: [] };

  it.each([
    ["whole", { Rules: [forward, byDefault] }, "reachable"],
    ["as a bare array", [[forward, byDefault]], "reachable"],
    ["with no forward", { Rules: [byDefault] }, "latent"],
    ["cut short before the default rule", { Rules: [{ ...forward, Actions: [] }] }, "unknown"],
    ["and not another service's rules", { Rules: [{ Name: "nightly", Arn: "arn:aws:events" }] }, "unknown"],
  ])("is read %s", async (_, reply, reach) => {
    const balancers = [{ type: "application", ruleFor: [VPC] }];
    const spec = { groups: { app: allow("tcp/443", ANYONE) }, hosts: [{ name: "app" }], balancers };
    const [finding] = findingsOf(await scanOf(aVpc({ ...spec, without: ["Rules"], more: [reply] })), "internet");
    expect(finding.reach).toBe(reach);
    expect(finding.remedy.text.includes("(rule 10)")).toBe(reach === "reachable");
  });
});

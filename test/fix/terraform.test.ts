import { describe, expect, it } from "vitest";
import { AWS_SCOPE, aGateway, allow, awsSnapshot, egress, groups } from "../support/aws.ts";
import { estateAfter, fixOf } from "../support/fix.ts";
import {
  aClosedGroup,
  BARE_GROUP,
  database,
  inline,
  KOPS_GATEWAY,
  kopsCluster,
  kopsNsg,
  NEW,
  OLD,
  rotatedTo,
  SECOND,
  separate,
  withGateway,
} from "./cases.ts";
import { TERRAFORM_CASES } from "./terraform-cases.ts";

const STALE = rotatedTo([NEW], database(`${OLD}/32`));

describe("fixing Terraform", () => {
  it.each(TERRAFORM_CASES)("$name", async ({ before, after, estate }) => {
    const { texts, why } = await fixOf(before, estate);
    expect(texts, why("nat-stale") + why("nat-unscoped") + why("nat-missing") + why("internet-exposure")).toEqual(
      after,
    );
  });

  it("edits JSON syntax and a JSON variable file", async () => {
    const rule = { protocol: "tcp", from_port: 5432, to_port: 5432, cidr_blocks: [`${OLD}/32`] };
    const source = { resource: { aws_security_group: { db: { name: "db", ingress: [rule] } } } };
    expect((await fixOf({ "main.tf.json": source }, STALE)).texts).toEqual({
      "main.tf.json": JSON.stringify(source, undefined, 2).replace(OLD, NEW),
    });
    const files = { "main.tf": `variable "a" {}\n${inline("var.a")}`, "terraform.tfvars.json": `{"a":["${OLD}/32"]}` };
    expect((await fixOf(files, STALE)).texts).toEqual({ "terraform.tfvars.json": `{"a":["${NEW}/32"]}` });
  });

  const called = (list: string) => `name = "db"
use_name_prefix = false
ingress_rules = ["postgresql-tcp"]
ingress_cidr_blocks = ${list}
egress_rules = ["all-all"]
egress_ipv6_cidr_blocks = []`;
  const REGISTRY = "terraform-aws-modules/security-group/aws";

  it.each([
    ["main.tf", `module "db" {\nsource = "${REGISTRY}"\n${called(`["${OLD}/32"]`)}\n}\n`, {}],
    [
      "terragrunt.hcl",
      `terraform {\nsource = "tfr:///${REGISTRY}"\n}\ninputs = {\n${called(`["${OLD}/32"]`)}\n}\n`,
      {},
    ],
    [
      "terragrunt.hcl",
      `inputs = { a = ["${OLD}/32"] }\n`,
      { "main.tf": `variable "a" {}\n${inline("var.a")}`, "broken/terragrunt.hcl": "inputs = {" },
    ],
  ])("edits the address where a call or a unit gives it, in %s", async (file, text, more) => {
    const { texts, why } = await fixOf({ [file]: text, ...more }, STALE);
    expect(texts, why("nat-stale")).toEqual({ [file]: text.replace(OLD, NEW) });
  });

  it("leaves the spacing of a file that is not formatted", async () => {
    const untidy = inline(`[ "${OLD}/32" ]   # ours`).replace(/ +=/g, "=");
    expect((await fixOf({ "db.tf": untidy }, STALE)).texts).toEqual({ "db.tf": untidy.replace(OLD, NEW) });
  });

  it("does not give one group the same rule twice", async () => {
    const estate = estateAfter(
      ...[[OLD, SECOND], [NEW]].map((own) => withGateway(own, [database(`${OLD}/32`, `${SECOND}/32`)])),
    );
    const { texts, fixed } = await fixOf(
      { "db.tf": BARE_GROUP + separate("a", `"${OLD}/32"`) + separate("b", `"${SECOND}/32"`) },
      estate,
    );
    expect(fixed).toHaveLength(2);
    expect(texts["db.tf"].match(/192\.0\.2\.\d+/g)).toEqual([NEW]);
  });

  it("makes the same exchange for a group that shares the value and was not read", async () => {
    const files = {
      "main.tf": `locals {\n  nat = ["${OLD}/32"]\n}\n${inline("local.nat")}${inline("local.nat", "elsewhere")}`,
    };
    expect((await fixOf(files, STALE)).texts["main.tf"]).toBe(files["main.tf"].replace(OLD, NEW));
  });

  it("edits only the rule where an exception keeps the address for another group", async () => {
    const estate = rotatedTo([NEW], database(`${OLD}/32`), aClosedGroup("cache", allow("tcp/6379", `${OLD}/32`)));
    const files = {
      "main.tf": `locals {\n  nat = ["${OLD}/32"]\n}\n${inline("local.nat", "cache", 6379)}`,
      "db.tf": inline("local.nat"),
      "driftwall.yaml":
        "version: 1\nexceptions:\n  - { check: nat-stale, match: { name: cache }, reason: Now a partner's }\n",
    };
    expect((await fixOf(files, estate)).texts).toEqual({ "db.tf": inline(`["${NEW}/32"]`) });
  });
});

describe("another gateway of the same network", () => {
  const gateways = egress([aGateway("zone-a", [NEW]), aGateway("zone-b", [SECOND])]);
  const estate = estateAfter(awsSnapshot([...gateways, groups(database(`${NEW}/32`))]));
  const code = { "db.tf": inline(`["${NEW}/32"]`) };

  it("is not added to a list that no one declared for it", async () => {
    const { texts, why } = await fixOf(code, estate);
    expect(texts).toEqual({});
    expect(why("nat-missing")).toContain("nothing declares this allowlist for NAT gateway zone-b");
  });

  it.each([
    'firewalls:\n  - match: { name: db }\n    ingress: [{ from: "nat:zone-*", protocol: tcp, ports: 5432 }]',
    'flows:\n  - { require: true, from: "nat:zone-b", to: "group:db", protocol: tcp, ports: 5432 }',
  ])("is added once a baseline says %j", async (intent) => {
    const { texts, why } = await fixOf({ ...code, "driftwall.yaml": `version: 1\n${intent}\n` }, estate, {
      paths: ["db.tf", "driftwall.yaml"],
    });
    expect(texts, why("nat-missing")).toEqual({ "db.tf": inline(`["${NEW}/32", "${SECOND}/32"]`) });
  });
});

describe("no safe edit", () => {
  const denied = { errors: [{ call: "DescribeRouteTables", message: "denied" }] };
  const shadowed = kopsNsg('"*"').replace('"Allow"', '"Deny"').replace("203.0.113.0/24", NEW);

  it.each([
    {
      name: "code that is right already",
      files: { "db.tf": inline(`["${NEW}/32"]`) },
      estate: STALE,
      why: "brought into line",
    },
    {
      name: "a group that no code declares",
      files: { "db.tf": inline("[]", "other") },
      estate: STALE,
      why: "no baseline declares",
    },
    {
      name: "a scope that was not read in full",
      files: { "db.tf": inline(`["${OLD}/32"]`) },
      estate: estateAfter(withGateway([OLD], []), { ...withGateway([NEW], [database(`${OLD}/32`)]), ...denied }),
      why: `${AWS_SCOPE} was not read in full`,
    },
    {
      name: "an address that is still ours and has no successor",
      files: { "db.tf": inline(`["${OLD}/32"]`) },
      estate: estateAfter(withGateway([OLD], []), withGateway(undefined, [database(`${OLD}/32`)], { spare: [OLD] })),
      why: "still ours",
    },
    {
      name: "a group's last inline rule, whose removal Terraform would ignore",
      files: { "db.tf": inline(`["${OLD}/32"]`) },
      estate: rotatedTo(undefined, database(`${OLD}/32`)),
      why: "no form that a small edit can change",
    },
    {
      name: "a downloaded module",
      files: {
        "main.tf": 'module "db" {\n  source = "acme/db/aws"\n}\n',
        ".terraform/modules/modules.json": { Modules: [{ Key: "db", Dir: ".terraform/modules/db" }] },
        ".terraform/modules/db/main.tf": inline(`["${OLD}/32"]`),
      },
      estate: STALE,
      why: "is downloaded",
    },
    {
      name: "a gateway whose address is not allocated",
      files: { "nat.tf": KOPS_GATEWAY, "nsg.tf": kopsNsg('"*"') },
      estate: estateAfter(kopsCluster("*", [undefined])),
      why: "address is not known",
    },
    {
      name: "a gateway with addresses of both families, where a rule's name is computed",
      files: { "nsg.tf": kopsNsg('"*"').replace(/"AllowNodes\w+"/g, "trimspace($&)") },
      estate: estateAfter(kopsCluster("*", [NEW, "2001:db8::1"])),
      why: "one rule for each address family",
    },
    { name: "no gateway in the code, and no scan", files: { "nsg.tf": kopsNsg('"*"') }, why: "only a scan" },
    {
      name: "a rule ahead that denies the gateway",
      files: { "nat.tf": KOPS_GATEWAY, "nsg.tf": shadowed },
      estate: estateAfter(kopsCluster("*", [NEW])),
      why: /locked out|rule-shadowed/,
    },
  ])("for $name", async ({ files, estate, why }) => {
    const result = await fixOf(files, estate);
    expect(result.texts).toEqual({});
    expect(result.why("nat-stale") + result.why("nat-unscoped")).toMatch(why);
  });
});

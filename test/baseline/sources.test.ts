import { describe, expect, it } from "vitest";
import { allow, awsSnapshot, groups } from "../support/aws.ts";
import { block, estate, exportOf, found, group, ingress, live, load, reportOf } from "./formats/terraform/code.ts";

const MODULE = `variable "office" {}\n${group("api", ingress(443, "cidr_blocks = flatten([var.office])"))}`;
const OPEN = group("api", ingress(22, 'cidr_blocks = ["0.0.0.0/0"]'));
const EXPOSED = "internet-exposure api: TCP 22 from 0.0.0.0/0";
const inAccount = (account, source) =>
  awsSnapshot(
    [groups(live("api", allow("tcp/443", source), { GroupId: `sg-${account}` }))],
    `aws:${account}:us-east-1`,
  );
const [DEV, PROD] = ["111111111111", "022222222222"];

describe("dev and prod from one module", () => {
  const files = {
    "infra/main.tf": MODULE,
    "envs/dev.tfvars": 'office = "10.1.0.0/16"',
    "ops/driftwall.yaml": `version: 1
include:
  - { path: ../infra, scopes: "aws:${DEV}", varFiles: ../envs/dev.tfvars }
  - { path: ../infra/, name: prod, scopes: [${PROD}], vars: { office: [10.2.0.0/16] } }`,
  };

  it.each([["ops/driftwall.yaml"], ["."]])("holds each account to its own variables, from %s", async (path) => {
    const scan = (dev, prod) => reportOf(files, [inAccount(DEV, dev), inAccount(PROD, prod)], { paths: [path] });

    expect((await scan("10.1.0.0/16", "10.2.0.0/16")).findings).toEqual([]);
    expect(
      (await scan("10.1.0.0/16", "10.1.0.0/16")).findings.map(({ check, scope }) => `${check} ${scope}`).sort(),
    ).toEqual([`drift-added aws:${PROD}:us-east-1`, `drift-removed aws:${PROD}:us-east-1`]);
  });

  it("misses a group in prod although dev has one of its name", async () => {
    const empty = awsSnapshot([groups()], `aws:${PROD}:us-east-1`);

    expect(await found(files, [inAccount(DEV, "10.1.0.0/16"), empty])).toEqual(["firewall-missing api"]);
  });

  it("lints each as a scope", async () => {
    expect((await load(files)).sources).toEqual([".", `infra (aws:${DEV}:*)`, "prod"]);
  });

  it("binds to a snapshot whose region is unknown", async () => {
    const bound = {
      ...files,
      "ops/driftwall.yaml": files["ops/driftwall.yaml"].replace(`aws:${DEV}`, `aws:${DEV}:us-east-1`),
    };

    expect(await found(bound, { ...inAccount(DEV, "10.1.0.0/16"), scope: `aws:${DEV}:unknown` })).toEqual([]);
    expect(await found(bound, { ...inAccount(DEV, "10.0.0.0/15"), scope: `aws:${DEV}:unknown` })).toHaveLength(1);
  });
});

describe("include", () => {
  it("confines an included file's exceptions to its scopes", async () => {
    const files = {
      "driftwall.yaml": `version: 1\ninclude: { path: dev.yaml, scopes: "${DEV}" }`,
      "dev.yaml": "version: 1\nexceptions: { check: internet-exposure, reason: Sandbox }",
    };
    const { findings } = await reportOf(files, [inAccount(DEV, "0.0.0.0/0"), inAccount(PROD, "0.0.0.0/0")]);

    expect(findings.map(({ scope }) => scope)).toEqual([`aws:${PROD}:us-east-1`]);
  });

  it.each([
    ["vars: { From: 0.0.0.0/0 }", {}],
    ["varFiles: p.json", { "p.json": [{ ParameterKey: "From", ParameterValue: "0.0.0.0/0" }] }],
    ["varFiles: p.json", { "p.json": { From: "0.0.0.0/0" } }],
  ])("passes %s to CloudFormation", async (setting, more) => {
    const SecurityGroupIngress = [{ IpProtocol: "tcp", FromPort: 22, ToPort: 22, CidrIp: { Ref: "From" } }];
    const template = {
      Parameters: { From: { Type: "String", Default: "10.0.0.0/8" } },
      Resources: { Api: { Type: "AWS::EC2::SecurityGroup", Properties: { GroupName: "api", SecurityGroupIngress } } },
    };

    expect(
      await found({ "d.yaml": `version: 1\ninclude: { path: t.json, ${setting} }`, "t.json": template, ...more }),
    ).toEqual([EXPOSED]);
  });

  it("may name its own folder", async () => {
    const files = {
      "main.tf": MODULE.replaceAll("443", "22"),
      "driftwall.yaml": "version: 1\ninclude: { path: ., vars: { office: 0.0.0.0/0 } }",
    };

    expect(await found(files)).toEqual([EXPOSED]);
  });

  it("notices a misspelt variable, and exports no variable", async () => {
    const files = { "m/main.tf": MODULE, "d.yaml": "version: 1\ninclude: { path: m, vars: { ofice: hunter2 } }" };

    expect((await load(files)).notices).toEqual([expect.stringContaining("no variable named ofice")]);
    expect(await exportOf(files)).not.toContain("hunter2");
  });

  it.each([
    ["gone", "a.yaml:2: there is no gone"],
    ["b.yaml", "b.yaml:2: a.yaml includes itself"],
    ["{ path: m, state: gone.tfstate }", "a.yaml:2: there is no gone.tfstate"],
    ["{ path: m, state: b.yaml }", "b.yaml: this is not Terraform state"],
    ["{ path: m, scopes: us-east-1 }", '"us-east-1" is not a scope'],
    ["{ path: m, variables: {} }", 'unknown key "variables"'],
    ["{ path: m, state: 'https://a.blob.core.windows.net/c/s?sig=x' }", "must not hold a SAS"],
  ])("refuses %s", async (entry, message) => {
    const files = {
      "a.yaml": `version: 1\ninclude: ${entry}`,
      "b.yaml": "version: 1\ninclude: a.yaml",
      "m/main.tf": MODULE,
    };

    await expect(load(files, { paths: ["a.yaml"] })).rejects.toThrow(message);
  });

  it("refuses a cycle in a folder, and does not read it as empty", async () => {
    await expect(
      load({ "a.yaml": "version: 1\ninclude: b.yaml", "b.yaml": "version: 1\ninclude: a.yaml" }),
    ).rejects.toThrow("includes itself");
  });
});

describe("what a path holds", () => {
  const call = (source) => block('module "m"', `source = "${source}"`, 'office = "10.0.0.0/8"');

  it("finds the configurations in a tree, and not the modules that they call", async () => {
    const files = {
      "envs/dev/main.tf": call("../../sg"),
      "envs/prod/main.tf": call("../../sg"),
      "sg/main.tf": MODULE,
      "modules/spare/main.tf": OPEN,
    };
    const { sources, notices } = await load(files);

    expect(sources).toEqual([".", "envs/dev", "envs/prod"]);
    expect(notices).toEqual([expect.stringContaining("modules/spare")]);
  });

  it("skips templates, old plans and exports among source, but reads a baseline there", async () => {
    const files = {
      "main.tf": OPEN,
      "user-data.yaml": "%{ for x in y }\n- a: [\n",
      "plan.json": { format_version: "1.2", planned_values: {} },
      "zones.yaml": "firewalls: [{ zone: a }]",
      "old.yaml": await exportOf(OPEN.replaceAll("api", "old")),
      "driftwall.yaml": "version: 1\nchecks: { internet-exposure: low }",
    };

    expect((await reportOf(files)).findings).toMatchObject([
      { check: "internet-exposure", severity: "low" },
      { check: "reference-unresolved", severity: "low", resource: { file: "old.yaml" } },
    ]);
    expect((await load(files)).notices).toEqual([
      expect.stringContaining("Skipped plan.json, user-data.yaml and zones.yaml"),
    ]);
  });

  it("gives named files the values of their folder", async () => {
    const files = {
      "a.tf": OPEN.replace('"0.0.0.0/0"', "local.all"),
      "b.tf": OPEN.replaceAll("api", "web"),
      "c.tf": 'locals {\nall = "0.0.0.0/0"\n}',
    };

    expect(await found(files, undefined, { paths: ["a.tf"] })).toEqual([EXPOSED]);
    expect(await found(files, undefined, { paths: Object.keys(files) })).toHaveLength(2);
    expect(await found({ "a.tf": OPEN, "b.tf": OPEN }, undefined, { paths: ["a.tf"] })).toEqual([EXPOSED]);
  });

  it.each([
    ["code.txt", OPEN],
    ["main.tofu", OPEN],
    ["main.tf", Buffer.from(`\ufeff${OPEN.replaceAll("\n", "\r\n")}`, "utf16le")],
    [
      "stack.json",
      {
        resource: {
          aws_security_group: {
            api: {
              name: "api",
              ingress: [{ protocol: "tcp", from_port: 22, to_port: 22, cidr_blocks: ["0.0.0.0/0"] }],
            },
          },
        },
      },
    ],
  ])("knows %s for Terraform", async (name, content) => {
    expect(await found({ [name]: content }, undefined, { paths: [name] })).toEqual([EXPOSED]);
  });

  it.each([
    ["terragrunt.stack.hcl", "terragrunt.stack.hcl", "terragrunt stack generate"],
    ["prod.tfvars", "prod.tfvars", "--var-file"],
  ])("says what to give instead of %s", async (file, path, message) => {
    await expect(load({ [file]: "inputs = {}" }, { paths: [path] })).rejects.toThrow(message);
  });

  it("ranks variables as Terraform does", async () => {
    const scan = (files, options) =>
      found({ "main.tf": MODULE, ...files }, estate(live("api", allow("tcp/443", "10.1.0.0/16"))), options);
    const [right, wrong] = ["10.1.0.0/16", "10.2.0.0/16"];

    expect(await scan({}, { defaults: { office: right } })).toEqual([]);
    expect(await scan({ "terraform.tfvars": `office = "${right}"` }, { defaults: { office: wrong } })).toEqual([]);
    expect(
      await scan({ "x.tfvars": `office = "${wrong}"` }, { variableFiles: ["x.tfvars"], variables: { office: right } }),
    ).toEqual([]);
  });
});

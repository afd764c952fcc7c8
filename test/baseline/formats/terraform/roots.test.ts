import { describe, expect, it } from "vitest";
import { aGateway, allow, awsSnapshot, egress, groups } from "../../../support/aws.ts";
import { aState, block, data, estate, found, group, ingress, live, load, reportOf, resource, tcp } from "./code.ts";

const from = (cidr) => ingress(5432, `cidr_blocks = ["${cidr}"]`);
const [PROD, STAGING] = ["10.1.0.0/16", "10.2.0.0/16"];
const inScope = (scope, ...sources) =>
  awsSnapshot([groups(live("db", allow("tcp/5432", ...sources), { OwnerId: scope.split(":")[1] }))], scope);

describe("where a root is deployed", () => {
  const account = (id) => block('provider "aws"', `allowed_account_ids = ["${id}"]`);

  it("keeps namesakes of two accounts apart", async () => {
    const code = {
      "prod/main.tf": account("111111111111") + group("db", from(PROD)),
      "staging/main.tf": group("db", from(STAGING)),
    };
    const cloud = [
      inScope("aws:111111111111:us-east-1", PROD, STAGING),
      inScope("aws:222222222222:us-east-1", STAGING),
    ];
    expect(await found(code, cloud)).toEqual([`drift-added db: TCP 5432 from ${STAGING}`]);
  });

  it("tells a root that loses its claim who has the group", async () => {
    const prod = account("111111111111") + group("db", from(PROD));
    const code = { "prod/main.tf": prod, "staging/main.tf": group("db", from(STAGING)) };
    const cloud = inScope("aws:111111111111:us-east-1", PROD);
    expect((await reportOf(code, cloud)).findings).toMatchObject([
      { check: "firewall-missing", summary: expect.stringMatching(/in staging, .* belongs to prod$/) },
    ]);
    code["staging/main.tf"] += account("222222222222");
    expect(await found(code, cloud)).toEqual([]);
  });

  it("reports two roots that claim one group, once", async () => {
    const code = { "prod/main.tf": group("db", from(PROD)), "staging/main.tf": group("db", from(STAGING)) };
    const { findings } = await reportOf(code, estate(live("db", allow("tcp/5432", PROD))));
    expect(findings.filter(({ check }) => check !== "firewall-unmanaged")).toMatchObject([
      { check: "reference-unresolved", summary: expect.stringContaining("prod and staging each declare") },
    ]);
  });

  const regions = `locals { ranges = { "us-east-1" = "${PROD}", "eu-west-1" = "${STAGING}" } }
    ${block('provider "aws"', 'alias = "all"', "for_each = local.ranges", "region = each.key")}`;
  const each = "for_each = local.ranges";

  it.each([
    ["resource", { "main.tf": regions + group("db", each, "provider = aws.all[each.key]", from(`\${each.value}`)) }],
    [
      "module",
      {
        "main.tf":
          regions +
          block('module "db"', each, 'source = "./db"', "cidr = each.value", "providers = { aws = aws.all[each.key] }"),
        "db/main.tf": `variable "cidr" {}\n${group("db", from(`\${var.cidr}`))}`,
      },
    ],
  ])("follows a provider with for_each into a %s", async (_, code) => {
    const cloud = [inScope("aws:111111111111:us-east-1", PROD), inScope("aws:111111111111:eu-west-1", STAGING, PROD)];
    expect(await found(code, cloud)).toEqual([`drift-added db: TCP 5432 from ${PROD}`]);
  });
});

describe("terraform_remote_state", () => {
  const backend = (type, ...lines) => block("terraform", block(`backend "${type}"`, ...lines));
  const remote = (type, config) => data("terraform_remote_state.it", `backend = "${type}"`, `config = { ${config} }`);
  const output = (name, value) => `output "${name}" { value = ${value} }\n`;
  const OUT = "data.terraform_remote_state.it.outputs";
  const reader = group("db", ingress(5432, `cidr_blocks = [${OUT}.cidr]`));
  const local = (folder) => remote("local", `path = "../${folder}/terraform.tfstate"`);
  const cloud = estate(live("db", allow("tcp/5432", PROD)));

  it.each([
    ["s3", backend("s3", 'bucket = "b"', 'key = "k"'), remote("s3", 'bucket = "b", key = "k"'), true],
    ["a partial backend", backend("s3", 'key = "k"'), remote("s3", 'bucket = "b", key = "k"'), true],
    ["another bucket", backend("s3", 'bucket = "a"', 'key = "k"'), remote("s3", 'bucket = "b", key = "k"'), false],
    ["azurerm", backend("azurerm", 'key = "k"'), remote("azurerm", 'container_name = "c", key = "k"'), true],
    ["no backend", "", local("net"), true],
    [
      "cloud",
      block("terraform", block("cloud", 'organization = "o"', 'workspaces { name = "w" }')),
      remote("remote", 'organization = "o", workspaces = { name = "w" }'),
      true,
    ],
  ])("with %s", async (_, kept, read, isFound) => {
    const code = {
      "net/main.tf": kept + output("cidr", 'file("cidr")'),
      "net/cidr": PROD,
      "db/main.tf": read + reader,
    };
    expect(await found(code, cloud)).toEqual(isFound ? [] : ["reference-unresolved db"]);
  });

  it("offers no literal of another root for editing", async () => {
    const { firewalls } = await load({
      "net/main.tf": output("cidr", `"${PROD}"`),
      "db/main.tf": local("net") + reader,
    });
    expect(firewalls[0].rules.ingress[0].remote).toMatchObject([
      { text: PROD, literal: undefined, place: { file: "db/main.tf" } },
    ]);
  });

  it("adds a rule to another root's group, which is still compared whole", async () => {
    const rule = [tcp(5432), 'type = "ingress"', `security_group_id = ${OUT}.id`, `cidr_blocks = ["${PROD}"]`];
    const code = {
      "net/main.tf": group("db") + output("id", "aws_security_group.db.id"),
      "etl/main.tf": local("net") + resource("aws_security_group_rule.etl", ...rule),
    };
    expect(await found(code, estate(live("db", allow("tcp/5432", PROD, STAGING))))).toEqual([
      `drift-added db: TCP 5432 from ${STAGING}`,
    ]);
  });

  it("keeps another root's gateway symbolic", async () => {
    const code = {
      "net/main.tf":
        resource("aws_eip.out") +
        resource("aws_nat_gateway.out", "allocation_id = aws_eip.out.id", 'tags = { Name = "out" }') +
        output("cidr", `"\${aws_eip.out.public_ip}/32"`),
      "db/main.tf": local("net") + reader,
    };
    const bodies = [groups(live("db", allow("tcp/5432", "52.1.1.1/32"))), egress([aGateway("out", ["52.1.1.1"])])];
    expect((await load(code)).firewalls[0].rules.ingress[0].remote).toMatchObject([{ text: "nat:out" }]);
    expect(await found(code, awsSnapshot(bodies))).toEqual([]);
  });

  it.each([
    ["only the roots", `"${PROD}"`, []],
    ["the values", `${OUT}.cidr`, ["reference-unresolved db"]],
  ])("ends a cycle of %s", async (_, value, expected) => {
    const code = {
      "net/main.tf": local("db") + output("cidr", value),
      "db/main.tf": local("net") + reader + output("cidr", `${OUT}.cidr`),
    };
    expect(await found(code, cloud)).toEqual(expected);
  });
});

it("takes instances whose keys are unknown from the state", async () => {
  const rules = [{ protocol: "tcp", from_port: 5432, to_port: 5432, cidr_blocks: [PROD] }];
  const state = aState({ "aws_security_group.db": { id: "sg-db", name: "db", ingress: rules, egress: [] } });
  state.resources[0].instances[0].index_key = "db";
  const source = resource("aws_security_group.db", "for_each = var.names", "name = each.key", from(PROD));
  const code = { "main.tf": `variable "names" {}\n${source}`, "terraform.tfstate": state };
  expect(await found(code, estate(live("db", allow("tcp/5432", PROD, STAGING))))).toContain(
    `drift-added db: TCP 5432 from ${STAGING}`,
  );
});

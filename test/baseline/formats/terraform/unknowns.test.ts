// What cannot be known must hide no more than it could stand for, and must never be called drift.
import { describe, expect, it } from "vitest";
import { aGateway, allow, awsSnapshot, egress, groups } from "../../../support/aws.ts";
import { anNsg, azureSnapshot, nsgs } from "../../../support/azure.ts";
import { block, data, estate, found, group, ingress, live, resource, tcp } from "./code.ts";

const UNSET = 'variable "it" {}\n';
const UNRESOLVED = "reference-unresolved api";

it.each([
  ["10.1.2.3/32", [UNRESOLVED]],
  ["10.0.0.0/8", ["drift-added api: TCP 22 from 10.0.0.0/8", UNRESOLVED]],
])("takes an unknown /32 for a host, against %s", async (source, expected) => {
  const code = UNSET + group("api", ingress(22, `cidr_blocks = ["\${var.it}/32"]`));

  expect(await found(code, estate(live("api", allow("tcp/22", source))))).toEqual(expected);
});

it.each([
  ['merge({ from = "10.0.0.0/8" }, var.it).from', [UNRESOLVED]],
  ['lookup(merge(merge({ from = "10.0.0.0/8" }, var.it), {}), "from", "")', [UNRESOLVED]],
  ['merge(var.it, { from = "192.168.0.0/16" }).from', []],
])("knows whether an unknown map can override %s", async (source, expected) => {
  const code = UNSET + group("api", ingress(22, `cidr_blocks = [${source}]`));

  expect(await found(code, estate(live("api", allow("tcp/22", "192.168.0.0/16"))))).toEqual(expected);
});

it.each([
  ["true", ["firewall-missing api"]],
  ["false", []],
  ["var.it", [UNRESOLVED]],
])("heeds OpenTofu's enabled = %s", async (enabled, expected) => {
  expect(await found(UNSET + group("api", block("lifecycle", `enabled = ${enabled}`)), estate())).toEqual(expected);
});

describe("a rule whose firewall cannot be known", () => {
  const ADDED = "drift-added api: TCP 22 from 10.0.0.0/8";
  const drift = async (code, snapshot) => (await found(code, snapshot)).filter((each) => each.startsWith("drift"));

  it.each([
    ["var.it ? aws_security_group.api.id : aws_security_group.db.id", []],
    ["var.it", [ADDED]],
    ["module.remote.id", [ADDED]],
  ])("in %s", async (id, expected) => {
    const rule = ['type = "ingress"', tcp(22), 'cidr_blocks = ["10.0.0.0/8"]', `security_group_id = ${id}`];
    const module = block('module "remote"', 'source = "acme/sg/aws"');
    const code = UNSET + module + group("api") + group("db") + resource("aws_security_group_rule.ssh", ...rule);

    expect(await drift(code, estate(live("api", allow("tcp/22", "10.0.0.0/8")), live("db")))).toEqual(expected);
  });

  it("is no drift in an NSG either", async () => {
    const code =
      resource("azurerm_network_security_group.web", 'name = "web"') +
      resource(
        "azurerm_network_security_rule.ssh",
        "network_security_group_name = basename(azurerm_network_security_group.web.id)",
        'direction = "Inbound"\naccess = "Allow"\nprotocol = "Tcp"\npriority = 100',
        'source_address_prefix = "52.0.0.0/24"\ndestination_port_range = "22"',
      );
    const withRule = (rule) => azureSnapshot([nsgs(anNsg("web", [rule]))]);

    expect(await drift(code, withRule("100 Allow Tcp/22 52.0.0.0/24"))).toEqual([]);
    expect(await drift(code, withRule("100 Allow Tcp/23 52.0.0.0/24"))).toHaveLength(1);
  });
});

describe("values that follow from the source after all", () => {
  const around =
    block('provider "aws"', 'region = "us-east-1"') +
    data("aws_availability_zones.all") +
    data("aws_region.here") +
    group("peer") +
    resource("aws_nat_gateway.out", "count = 2", `tags = { Name = "out-\${count.index}" }`);
  const gateways = egress([aGateway("out-0", ["52.1.1.1"]), aGateway("out-1", ["52.2.2.2"])]);

  it.each([
    [
      'cidr_blocks = [for i, _ in slice(data.aws_availability_zones.all.names, 0, 2) : cidrsubnet("10.0.0.0/16", 8, i)]',
      ["10.0.0.0/23"],
    ],
    ['cidr_blocks = [lookup(map("us-east-1", "10.1.0.0/16"), data.aws_region.here.name)]', ["10.1.0.0/16"]],
    ['cidr_blocks = list("10.1.0.0/16")', ["10.1.0.0/16"]],
    ['cidr_blocks = formatlist("%s/32", sort(aws_nat_gateway.out[*].public_ip))', ["52.1.1.1/32", "52.2.2.2/32"]],
    [`security_groups = ["\${aws_security_group.peer.owner_id}/\${aws_security_group.peer.id}"]`, ["sg-peer"]],
  ])("%s", async (argument, sources) => {
    const snapshot = awsSnapshot([groups(live("api", allow("tcp/22", ...sources)), live("peer")), gateways]);

    expect(await found(around + group("api", ingress(22, argument)), snapshot)).toEqual([]);
  });
});

describe("a plan's list that is unknown until it is applied", () => {
  const planOf = (references) => {
    const resources = [
      { type: "aws_security_group", name: "api", values: { id: "sg-api", name: "api" } },
      { type: "aws_nat_gateway", name: "out", values: { tags: { Name: "out" } } },
      {
        type: "aws_security_group_rule",
        name: "ssh",
        values: { security_group_id: "sg-api", type: "ingress", protocol: "tcp", from_port: 22, to_port: 22 },
      },
    ].map((each) => ({ ...each, mode: "managed" }));
    const change = (address, after_unknown) => ({ address, change: { after_unknown } });
    return {
      format_version: "1.2",
      planned_values: { root_module: { resources } },
      resource_changes: [
        change("aws_nat_gateway.out", { id: true, public_ip: true }),
        change("aws_security_group_rule.ssh", { cidr_blocks: true }),
      ],
      configuration: {
        root_module: { resources: [{ ...resources[2], expressions: { cidr_blocks: { references } } }] },
      },
    };
  };
  const snapshot = awsSnapshot([
    groups(live("api", allow("tcp/22", "52.1.1.1/32", "10.0.0.0/8"))),
    egress([aGateway("out", ["52.1.1.1"])]),
  ]);

  it.each([
    [[], ["drift-added api: TCP 22 from 10.0.0.0/8"]],
    [["var.offices"], [UNRESOLVED]],
    [["local.offices"], [UNRESOLVED]],
  ])("made of a gateway and %j", async (others, expected) => {
    const plan = planOf(["aws_nat_gateway.out.public_ip", ...others]);

    expect(await found({ "plan.json": plan }, snapshot)).toEqual(expected);
  });
});

import { describe, expect, it } from "vitest";
import { anNsg, azureEgress, azureSnapshot, nsgs } from "../../../support/azure.ts";
import { block, data, found, resource } from "./code.ts";

const named = (type, name, ...lines) =>
  resource(`azurerm_${type}.it`, `name = "${name}"`, 'resource_group_name = "prod"', ...lines);
const nsg = (...lines) => named("network_security_group", "web", ...lines);

function fields(priority, access, port, source, destination = 'destination_address_prefix = "*"') {
  const ports = String(port).startsWith("[")
    ? `destination_port_ranges = ${port}`
    : `destination_port_range = "${port}"`;
  const from = source.includes("=") ? source : `source_address_prefix = "${source}"`;
  return [`name = "r${priority}"`, `priority = ${priority}`, `access = "${access}"`, 'direction = "Inbound"']
    .concat('protocol = "Tcp"', 'source_port_range = "*"', ports, from, destination)
    .join("\n");
}

const inline = (...rules) => nsg(...rules.map((rule) => block("security_rule", rule)));
const separately = (target) => (rule, index) =>
  resource(
    `azurerm_network_security_rule.r${index}`,
    `network_security_group_name = ${target}`,
    'resource_group_name = "prod"',
    rule,
  );
const web = (...rules) => azureSnapshot([nsgs(anNsg("web", rules))]);

describe.each([
  ["inline", inline],
  ["by reference", (...rules) => nsg() + rules.map(separately("azurerm_network_security_group.it.name")).join("")],
  ["by name", (...rules) => nsg() + rules.map(separately('"WEB"')).join("")],
])("rules given %s", (_style, declare) => {
  const code = declare(fields(200, "Allow", '["22", "80-81"]', "10.0.0.0/8"), fields(100, "Deny", 22, "10.1.0.0/16"));

  it("compares by priority", async () => {
    expect(await found(code, web("110 Deny Tcp/22 10.1.0.0/16", "120 Allow Tcp/22,80-81 10.0.0.0/8"))).toEqual([]);
    expect(await found(code, web("120 Allow Tcp/22,80-81 10.0.0.0/8"))).toEqual([
      "drift-added web: TCP 22 from 10.1.0.0/16",
    ]);
  });

  it("lints by priority", async () => {
    const pair = (allow, deny) => declare(fields(allow, "Allow", 22, "Internet"), fields(deny, "Deny", 22, "*"));

    expect(await found(pair(100, 200))).toEqual(["internet-exposure web: TCP 22 from Internet"]);
    expect(await found(pair(200, 100))).toEqual([expect.stringMatching(/^rule-shadowed web/)]);
  });
});

it("owns only its own rules in an NSG from elsewhere", async () => {
  const code = separately('"web"')(fields(100, "Allow", 443, "10.0.0.0/8"), 0);

  expect(await found(code, web("100 Allow Tcp/443 10.0.0.0/8", "200 Allow Tcp/22 10.0.0.0/8"))).toEqual([]);
  expect(await found(code, web("100 Allow Tcp/443,444 10.0.0.0/8"))).toEqual([
    "drift-added web: TCP 444 from 10.0.0.0/8",
  ]);
});

it.each([
  "destination_application_security_group_ids = [azurerm_application_security_group.it.id]",
  "destination_address_prefixes = data.azurerm_subnet.it.address_prefixes",
])("lints an open rule with %s", async (destination) => {
  const declarations = named("application_security_group", "nodes") + data("azurerm_subnet.it", 'name = "nodes"');

  expect(await found(declarations + inline(fields(100, "Allow", 22, "0.0.0.0/0", destination)))).toEqual([
    expect.stringMatching(/^internet-exposure web: TCP 22 from 0.0.0.0\/0/),
  ]);
});

it.each([
  ["public_ip", "ip_address", "public_ip_address_id", "192.0.2.1", "192.0.2.9"],
  ["public_ip_prefix", "ip_prefix", "public_ip_prefix_id", "192.0.2.0/30", "192.0.2.8/30"],
])("follows a gateway's %s", async (type, attribute, link, before, after) => {
  const code =
    named(type, "egress-0") +
    named("nat_gateway", "egress") +
    resource(
      `azurerm_nat_gateway_${type}_association.it`,
      "nat_gateway_id = azurerm_nat_gateway.it.id",
      `${link} = azurerm_${type}.it.id`,
    ) +
    inline(fields(100, "Allow", 443, `source_address_prefix = azurerm_${type}.it.${attribute}`));
  const sending = (address, source = before) =>
    azureSnapshot([nsgs(anNsg("web", [`100 Allow Tcp/443 ${source}`])), azureEgress("egress", [address])]);

  expect(await found(code, sending(before))).toEqual([]);
  expect(await found(code, sending(after))).toEqual([expect.stringMatching(/^nat-stale web/)]);
  expect(await found(code, sending(before, "*"))).toEqual([expect.stringMatching(/^nat-unscoped web/)]);
});

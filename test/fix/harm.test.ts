import { expect, it } from "vitest";
import { aResource, armId, armList } from "../support/azure.ts";
import { estateAfter, fixOf } from "../support/fix.ts";
import { kopsCluster, kopsNsg, NEW } from "./cases.ts";

const subnet = armId("virtualNetworks", "main/subnets/inner");
const host = (name: string, privateIPAddress: string, group: string) =>
  aResource("networkInterfaces", name, {
    virtualMachine: { id: `/vm/${name}` },
    networkSecurityGroup: { id: armId("networkSecurityGroups", "prod") },
    ipConfigurations: [
      {
        id: armId("networkInterfaces", `${name}/ipConfigurations/a`),
        properties: {
          privateIPAddress,
          subnet: { id: subnet },
          applicationSecurityGroups: [{ id: armId("applicationSecurityGroups", group) }],
        },
      },
    ],
  });
const NETWORK = [
  armList(
    "networkInterfaces",
    host("a", "10.0.1.4", "control-plane.prod"),
    host("b", "10.0.1.5", "control-plane.prod"),
  ),
  armList(
    "virtualNetworks",
    aResource("virtualNetworks", "main", {
      addressSpace: { addressPrefixes: ["10.0.0.0/16"] },
      subnets: [{ id: subnet, name: "inner", properties: { addressPrefix: "10.0.1.0/24" } }],
    }),
  ),
  armList("routeTables"),
];

function toTerraform(rule: string) {
  const [priority, access, service, source] = rule.split(" ");
  const [protocol, port = "*"] = service.split("/");
  return `  security_rule {
    name                       = "rule-${priority}"
    priority                   = ${priority}
    direction                  = "Inbound"
    access                     = "${access}"
    protocol                   = "${protocol}"
    source_address_prefix      = "${source}"
    source_port_range          = "*"
    destination_address_prefix = "*"
    destination_port_range     = "${port}"
  }
`;
}

/** The cluster with further rules, live and in code. `ports` are those of its rule for the kops controller. */
function fix(rules: string[] = [], ports = "3988") {
  const widened = (text: string) => text.replace('"3988"', `"${ports}"`);
  const code = kopsNsg('"*"').replace(/\}\n$/, `${rules.map(toTerraform).join("")}}\n`);
  const live = JSON.parse(widened(JSON.stringify(kopsCluster("*", [NEW], rules, NETWORK))));
  return fixOf({ "nsg.tf": widened(code) }, estateAfter(live));
}

it("narrows a rule to its NAT gateway where the default rules still admit the network", async () => {
  expect((await fix()).texts).toEqual({ "nsg.tf": kopsNsg(`"${NEW}"`) });
});

it("refuses an edit that would cut off a sender inside the estate, on a port that the finding is not about", async () => {
  const { texts, why } = await fix(["300 Deny Tcp/3989 Internet", "4000 Deny * *"], "3988-3989");
  expect(texts).toEqual({});
  expect(why("nat-unscoped")).toMatch(/cut off TCP 3989 .*inside the estate/);
});

it("refuses an edit that would stop traffic that a service requires", async () => {
  const { texts, why } = await fix(["300 Allow Tcp/443 GatewayManager"]);
  expect(texts).toEqual({});
  expect(why("nat-unscoped")).toContain("Azure Bastion requires");
});

import { describe, expect, it } from "vitest";
import { explain } from "../../shared/paths/explain/explain.ts";
import { parseService } from "../../shared/paths/explain/query.ts";
import { readScope } from "../../shared/snapshot/read.ts";
import { aRule } from "../support/azure.ts";
import { aHubAndSpokes, FIREWALL_IP, idIn, TO_FIREWALL } from "../support/azure-hub.ts";
import { baselineOf, findingsOf, scanOf } from "../support/scan.ts";

const ALLOW = "200 Allow TCP/5432 10.1.0.0/16 10.2.0.0/16";
const DENY = "100 Deny Any/5432 * *";
const OPEN = { rules: [ALLOW] };
const DIRECT = { app: { peers: ["db"] }, db: { peers: ["app"] } };
const ONLY_FROM = (source: string) => ({ nsg: [`100 Allow Tcp/5432 ${source}`, "200 Deny */* *"] });
const ENDPOINT = { virtualMachine: undefined, privateEndpoint: { id: idIn("db", "privateEndpoints/sql") } };
const VWAN = { remoteVirtualNetwork: { id: idIn("microsoft", "virtualNetworks/HV_hub_1234") } };
const direct = (db: object, app = {}) => ({ app: { ...DIRECT.app, ...app }, db: { ...DIRECT.db, ...db } });

async function ask(spec, to = "interface:db", service = "tcp/5432") {
  const scopes = aHubAndSpokes(spec).map(readScope);
  const answer = explain("interface:app", to, parseService(service), scopes, await baselineOf());
  return { ...answer, text: JSON.stringify(answer) };
}

const BETWEEN_SPOKES = [
  ["a network rule", OPEN, "allowed", "network rule rule-200 of collection c200 allows it"],
  ["no rule", {}, "blocked", "no rule allows it"],
  ["an earlier collection's Deny", { rules: [ALLOW, DENY] }, "blocked", "rule-100"],
  ["a range of addresses", { rules: ["200 Allow Any/* 10.1.1.1-10.1.1.4 *"] }, "allowed"],
  ["a range that ends short", { rules: ["200 Allow Any/* 10.1.1.1-10.1.1.3 *"] }, "blocked"],
  ["a Deny by host name", { rules: [ALLOW, "100 Deny TCP/5432 * name:db.example"] }, "unknown", "db.example"],
  ["a Deny of a service tag", { rules: [ALLOW, "100 Deny TCP/5432 * Sql"] }, "allowed"],
  ["an application rule", { rules: ["100 Allow Https/5432 * db.example"] }, "unknown", "host name"],
  [
    "network rules before application rules",
    { policy: { groups: { 100: ["100 Deny Https/5432 * *", ALLOW] } } },
    "allowed",
  ],
  ["group priority before collection priority", { policy: { groups: { 100: [ALLOW], 200: [DENY] } } }, "allowed"],
  ["a base policy first", { policy: { groups: { 100: [ALLOW] } }, base: { groups: { 900: [DENY] } } }, "blocked"],
  [
    "a base policy not read",
    { policy: { groups: { 100: [ALLOW] } }, base: { groups: {} }, without: ["security"] },
    "unknown",
    "firewall policy security was not read",
  ],
  ["an IP group", { rules: ["200 Allow TCP/5432 group:apps *"], ipGroups: { apps: ["10.1.1.0/24"] } }, "allowed"],
  ["an empty IP group", { rules: ["200 Allow TCP/5432 group:apps *"], ipGroups: { apps: [] } }, "blocked"],
  ["an IP group not read", { rules: ["200 Allow TCP/5432 group:apps *"] }, "unknown", "IP group apps was not read"],
  ["the source kept", { ...OPEN, db: ONLY_FROM("10.1.1.4") }, "allowed"],
  [
    "the source translated by a policy",
    {
      policy: { groups: { 100: [ALLOW] }, snat: { privateRanges: ["255.255.255.255/32"] } },
      db: ONLY_FROM("10.1.1.4"),
    },
    "blocked",
  ],
  [
    "the source translated, with no route back",
    {
      ...OPEN,
      firewall: { additionalProperties: { "Network.SNAT.PrivateRanges": "10.0.0.0/16, 10.1.0.0/16" } },
      db: { ...ONLY_FROM("10.0.0.0/26"), routes: [] },
    },
    "allowed",
  ],
  ["no route back", { ...OPEN, db: { ...ONLY_FROM("10.1.1.4"), routes: [] } }, "blocked", "for the reply"],
  ["no route there, as peering is not transitive", { ...OPEN, app: { routes: [] } }, "blocked"],
  [
    "a VirtualNetwork that no route widens",
    { ...OPEN, db: { routes: ["10.1.0.0/24 VirtualAppliance 10.0.0.4"] } },
    "blocked",
    "DenyAllInBound",
  ],
  [
    "the spoke's half disconnected",
    { ...OPEN, app: { peering: { peeringState: "Disconnected" } } },
    "blocked",
    "not connected",
  ],
  [
    "the hub's half disconnected",
    { ...OPEN, toSpokes: { app: { peeringState: "Initiated" } } },
    "blocked",
    "not connected",
  ],
  ["no peering to the firewall", { ...OPEN, app: { peering: null } }, "blocked", "no peering"],
  [
    "forwarded traffic not allowed",
    { ...OPEN, db: { peering: { allowForwardedTraffic: false } } },
    "unknown",
    "forwarded",
  ],
  [
    "a hub that takes no forwarded traffic",
    { ...OPEN, toSpokes: { app: { allowForwardedTraffic: false } } },
    "allowed",
  ],
  [
    "a subnet left out of the peering",
    { ...OPEN, app: { peering: { peerCompleteVnets: false, localSubnetNames: ["other"] } } },
    "blocked",
  ],
  [
    "a subnet that is peered",
    { ...OPEN, app: { peering: { peerCompleteVnets: false, localSubnetNames: ["Main"] } } },
    "allowed",
  ],
  ["another appliance", { ...OPEN, app: { routes: ["0.0.0.0/0 VirtualAppliance 10.0.5.4"] } }, "unknown"],
  ["Virtual WAN", { app: { routes: [], peering: VWAN }, db: { routes: [], peering: VWAN } }, "unknown", "Virtual WAN"],
  ["routes learnt by BGP", { ...OPEN, app: { peering: { useRemoteGateways: true } } }, "unknown", "gateway"],
  [
    "BGP kept out",
    { ...OPEN, app: { peering: { useRemoteGateways: true }, table: { disableBgpRoutePropagation: true } } },
    "allowed",
  ],
  ["a peering of their own", DIRECT, "allowed"],
  ["half a peering of their own", { app: DIRECT.app }, "blocked"],
  [
    "only the reply through the firewall",
    { ...OPEN, ...direct({ routes: ["10.1.1.0/24 VirtualAppliance 10.0.0.4"] }) },
    "blocked",
    "never saw the request",
  ],
  ["an admin Deny", direct({ admin: ["10 Deny Tcp/5432 *"] }), "blocked", "admin rule 10"],
  ["an outbound admin Deny", direct({}, { admin: ["10 Deny Tcp/5432 10.2.0.0/16 Outbound"] }), "blocked"],
  [
    "an admin Allow before a Deny",
    direct({ admin: ["20 Deny Tcp/5432 *", "10 Allow Tcp/5432 10.1.0.0/16"] }),
    "allowed",
  ],
  [
    "an admin Allow that the NSG denies",
    direct({ ...ONLY_FROM("10.9.0.0/16"), admin: ["10 Allow Any/5432 *"] }),
    "blocked",
  ],
  [
    "an AlwaysAllow that the NSG denies",
    direct({ ...ONLY_FROM("10.9.0.0/16"), admin: ["10 AlwaysAllow Any/5432 *"] }),
    "allowed",
    "skips it",
  ],
  [
    "an outbound AlwaysAllow",
    direct(
      {},
      { nsg: [aRule("100 Deny */* *", { direction: "Outbound" })], admin: ["10 AlwaysAllow Tcp/5432 * Outbound"] },
    ),
    "allowed",
  ],
  [
    "two managers that disagree",
    direct({ admin: ["10 Allow Tcp/5432 *", "20 Deny Tcp/5432 * Inbound other"] }),
    "unknown",
  ],
  ["an admin Deny of a network group", direct({ admin: ["10 Deny Tcp/5432 /networkGroups/all"] }), "unknown"],
  ["a page of admin rules missing", direct({ admin: [], adminPage: { skipToken: "more" } }), "unknown", "a page"],
  [
    "an admin Deny in a network that is exempt by default",
    direct({
      admin: ["10 Deny Tcp/5432 *"],
      subnet: { delegations: [{ serviceName: "Microsoft.Sql/managedInstances" }] },
    }),
    "unknown",
    "exempt",
  ],
  ["an admin Deny before a private endpoint", direct({ admin: ["10 Deny Tcp/5432 *"], nic: ENDPOINT }), "allowed"],
  [
    "a private endpoint with policies off",
    direct({ ...ONLY_FROM("10.9.0.0/16"), nic: ENDPOINT }),
    "allowed",
    "policies",
  ],
  [
    "a private endpoint with NSG policies on",
    direct({
      ...ONLY_FROM("10.9.0.0/16"),
      nic: ENDPOINT,
      subnet: { privateEndpointNetworkPolicies: "NetworkSecurityGroupEnabled" },
    }),
    "blocked",
  ],
  [
    "a route past a private endpoint's own",
    direct({ nic: ENDPOINT }, { routes: ["10.2.1.0/24 VirtualAppliance 10.0.0.4"] }),
    "allowed",
  ],
  [
    "that route with route policies on",
    direct(
      { nic: ENDPOINT, subnet: { privateEndpointNetworkPolicies: "RouteTableEnabled" } },
      { routes: ["10.2.1.0/24 VirtualAppliance 10.0.0.4"] },
    ),
    "blocked",
  ],
] as const;

const REMOVABLE = [
  "hub",
  "security",
  "azureFirewalls",
  "firewallPolicies",
  "firewallPolicies/ruleCollectionGroups",
  "ipGroups",
  "routeTables",
  "virtualNetworks",
  "networkSecurityGroups",
  "publicIPAddresses",
];

describe.each(BETWEEN_SPOKES)("between spokes, with %s", (_name, spec, outcome, words = "") => {
  it.each([false, true])(`is ${outcome} (as az prints it: %s)`, async (asAz) => {
    const answer = await ask({ ...spec, asAz });
    expect(answer.outcome).toBe(outcome);
    expect(answer.text).toContain(words);
  });

  it("gives flows the same answer", async () => {
    const flow = 'from: "group:app", to: "group:db", protocol: tcp, ports: 5432';
    const report = await scanOf(aHubAndSpokes(spec), `flows: [{ require: true, ${flow} }, { forbid: true, ${flow} }]`);
    const found = findingsOf(report, "flow-").filter(
      ({ reach, check }) => check === "flow-blocked" || reach !== "latent",
    );
    const labels = found.map(({ check, reach }) =>
      check === "flow-forbidden" && reach === "unknown" ? "unknown" : check,
    );
    expect(labels).toEqual([{ allowed: "flow-forbidden", blocked: "flow-blocked", unknown: "unknown" }[outcome]]);
  });

  it("is the same or unknown without any one kind of reply", async () => {
    for (const kind of REMOVABLE) {
      const answer = await ask({ ...spec, without: [...(spec.without ?? []), kind] });
      expect([outcome, "unknown"], kind).toContain(answer.outcome);
    }
  });
});

const WEB = ["100 Allow TCP/443 10.1.0.0/16 *"];
const NO_INTERNET = ["100 Allow */* * VirtualNetwork", "200 Deny */* * Internet"].map((rule) =>
  aRule(rule, { direction: "Outbound" }),
);

it.each([
  ["any of the firewall's addresses", { rules: WEB }, "allowed", "it sends from 192.0.2.50/31"],
  ["a NAT gateway on its subnet", { rules: WEB, natAddress: "192.0.2.99" }, "allowed", "it sends from 192.0.2.99"],
  ["that gateway not read", { rules: WEB, natAddress: "192.0.2.99", without: ["natGateways"] }, "unknown", "not read"],
  ["no rule", {}, "blocked", "no rule allows it"],
  ["a rule for a service tag", { rules: ["100 Allow TCP/443 * Storage"] }, "unknown", "Storage"],
  [
    "a widened VirtualNetwork before a Deny",
    { rules: WEB, app: { nsg: NO_INTERNET, routes: [TO_FIREWALL] } },
    "allowed",
    "rule-100",
  ],
  ["that Deny with no route", { app: { nsg: NO_INTERNET, routes: [], isPublic: true } }, "blocked", "rule-200"],
  ["Virtual WAN", { app: { routes: [], peering: VWAN, isPublic: true } }, "unknown", "Virtual WAN"],
])("goes to the Internet with %s", async (_name, spec, outcome, words) => {
  const answer = await ask(spec, "198.51.100.7", "tcp/443");
  expect(answer.outcome).toBe(outcome);
  expect(answer.text).toContain(words);
});

it("notes admin rules that were not collected", async () => {
  expect((await ask(DIRECT)).notes).toEqual([expect.stringContaining("admin rules were not collected")]);
  expect((await ask(direct({ admin: [] }, { admin: [] }))).notes).toEqual([]);
});

it("does not open an Application Gateway's management ports on an Azure Firewall", async () => {
  const scopes = aHubAndSpokes(OPEN).map(readScope);
  const answer = explain("internet", "lb:wall", parseService("tcp/65300"), scopes, await baselineOf());

  expect(answer.outcome).toBe("blocked");
});

const dnatAt = (address: string, port: number) => `${port} Dnat TCP/${port} * ${address} 10.1.1.4:22`;

it.each([
  ["a rule for it", { rules: [dnatAt(FIREWALL_IP, 222)] }, "allowed", "wall"],
  ["no DNAT rule", OPEN, "blocked", "there is none for it"],
  ["a rule only for its other address", { rules: [dnatAt("192.0.2.51", 222)] }, "blocked", "no listener"],
  [
    "that port only at its other address",
    { rules: [dnatAt("192.0.2.51", 222), dnatAt(FIREWALL_IP, 443)] },
    "blocked",
    "no listener",
  ],
  [
    "a policy that was read in part",
    { policy: { groups: { 100: [dnatAt(FIREWALL_IP, 443)] } }, base: { groups: {} }, without: ["security"] },
    "unknown",
    "not read",
  ],
])("answers for an Azure Firewall's public address, with %s", async (_name, spec, outcome, words) => {
  const scopes = aHubAndSpokes({ app: { nsg: ["100 Allow Tcp/22 10.0.0.0/26"] }, ...spec }).map(readScope);
  const answer = explain("internet", FIREWALL_IP, parseService("tcp/222"), scopes, await baselineOf());

  expect(answer.outcome).toBe(outcome);
  expect(JSON.stringify(answer)).toContain(words);
});

import { expect, it } from "vitest";
import type { Finding } from "../../shared/model/report.ts";
import { AZURE_SUBSCRIPTION, aResource, armId, armList, azureSnapshot } from "../support/azure.ts";
import { findingsOf, scanOf, trafficIn } from "../support/scan.ts";
import { aNic, aVnet, innerBalancer, SUBNET_ID } from "../support/vnet.ts";

const SSH = ["100 Allow Tcp/22 *"];
const APP = { name: "app", nsg: "app" };
const PUBLIC_APP = { ...APP, sku: "Standard" };

const reportOn = (spec, baseline?) => scanOf(aVnet({ nsgs: { app: SSH }, nics: [PUBLIC_APP], ...spec }), baseline);
const exposureIn = async (spec) =>
  findingsOf(await reportOn(spec), "internet").find(({ resource }) => resource.name === "app") as Finding;
const aimed = (destination: string) => ({ nsgs: { app: [`100 Allow Tcp/22 * ${destination}`] } });
const balanced = (balancer = {}) => ({ nics: [APP], balancer: { port: 2222, targetPort: 22, ...balancer } });

const SCALE_SET = `/subscriptions/${AZURE_SUBSCRIPTION}/resourceGroups/prod/providers/Microsoft.Compute/virtualMachineScaleSets/nodes`;
const NODE = `${SCALE_SET}/virtualMachines/0/networkInterfaces/nic`;
const NODE_IP = `${NODE}/ipConfigurations/primary`;
const nodeNic = aNic({
  name: "nic",
  virtualMachine: undefined,
  ipConfigurations: [{ id: NODE_IP, privateIPAddress: "10.1.0.4", subnet: { id: SUBNET_ID } }],
});
const inScaleSet = {
  nics: [],
  subnetNsg: "app",
  subnet: { ipConfigurations: [{ id: NODE_IP }] },
  balancer: { port: 22, members: [NODE_IP] },
};
const NODES = armList("Microsoft.Compute/virtualMachineScaleSets/networkInterfaces", { ...nodeNic, id: NODE });

it.each([
  { name: "a public IP", spec: {}, reach: "reachable" },
  {
    name: "only a subnet NSG",
    spec: { nics: [{ name: "app", sku: "Standard" }], subnetNsg: "app" },
    reach: "reachable",
  },
  {
    name: "both NSGs open",
    spec: { nsgs: { app: SSH, edge: ["100 Allow */* Internet"] }, subnetNsg: "edge" },
    reach: "reachable",
  },
  {
    name: "a rule for its ASG",
    spec: { ...aimed("asg:web"), nics: [{ ...PUBLIC_APP, asgs: ["web"] }] },
    reach: "reachable",
  },
  { name: "a rule for its private address", spec: aimed("10.1.0.4"), reach: "reachable" },
  {
    name: "a source that anyone can rent",
    spec: { nsgs: { app: ["100 Allow Tcp/22 AzureCloud"] } },
    reach: "reachable",
  },
  { name: "a load balancing rule", spec: balanced(), reach: "reachable" },
  { name: "a rule saved without its frontend port", spec: balanced({ port: null }), reach: "reachable" },
  { name: "an inbound NAT rule", spec: balanced({ nat: true }), reach: "reachable" },
  { name: "a pool of plain addresses", spec: balanced({ members: [], addresses: ["10.1.0.4"] }), reach: "reachable" },
  {
    name: "a rule for a floating IP",
    spec: { ...balanced({ floating: true }), ...aimed("192.0.2.200") },
    reach: "reachable",
  },
  { name: "a scale set behind a balancer", spec: { ...inScaleSet, more: [NODES] }, reach: "reachable" },
  { name: "no public IP", spec: { nics: [APP] }, reach: "latent" },
  { name: "a closed subnet NSG", spec: { nsgs: { app: SSH, edge: [] }, subnetNsg: "edge" }, reach: "latent" },
  {
    name: "a closed interface NSG",
    spec: { nsgs: { app: SSH, own: [] }, subnetNsg: "app", nics: [{ ...PUBLIC_APP, nsg: "own" }] },
    reach: "latent",
  },
  {
    name: "a subnet NSG that denies its ASG",
    spec: {
      nsgs: { app: SSH, edge: ["100 Deny */* * asg:db", "200 Allow */* *"] },
      subnetNsg: "edge",
      nics: [{ ...PUBLIC_APP, asgs: ["db"] }],
    },
    reach: "latent",
  },
  {
    name: "a rule for another ASG",
    spec: { ...aimed("asg:web"), nics: [{ ...PUBLIC_APP, asgs: ["db"] }] },
    reach: "latent",
  },
  { name: "a rule for its public address", spec: aimed("192.0.2.10"), reach: "latent" },
  {
    name: "a rule for a frontend that does not float",
    spec: { ...balanced(), ...aimed("192.0.2.200") },
    reach: "latent",
  },
  { name: "a balancer for another port", spec: balanced({ targetPort: 80 }), reach: "latent" },
  { name: "a default route to an appliance", spec: { routes: ["0.0.0.0/0 VirtualAppliance"] }, reach: "latent" },
  { name: "a default route to nowhere", spec: { ...balanced(), routes: ["0.0.0.0/0 None"] }, reach: "latent" },
  { name: "an empty subnet", spec: { nics: [], subnetNsg: "app" }, reach: "latent" },
  { name: "nothing", spec: { nics: [] }, reach: "unattached" },
  {
    name: "an interface with no machine",
    spec: { nics: [{ ...PUBLIC_APP, virtualMachine: undefined }] },
    reach: "unattached",
  },
])("is $reach with $name", async ({ spec, reach }) => {
  expect((await exposureIn(spec)).reach).toBe(reach);
});

const behind = (configuration) => ({ nics: [{ ...APP, configuration }] });

it.each([
  {
    spec: { ...balanced({ floating: true }), ...aimed("192.0.2.200"), without: ["publicIPAddresses"] },
    why: "its floating address was not read",
  },
  {
    spec: { ...balanced({ members: [], addresses: ["10.1.0.9"] }), subnetNsg: "app" },
    why: "holds 10.1.0.9",
  },
  { spec: inScaleSet, why: "interface nic was not read" },
  { spec: { ...inScaleSet, subnet: {} }, why: "interface nic was not read" },
  { spec: { without: ["networkInterfaces"] }, why: "network interfaces were not read" },
  { spec: { without: ["virtualNetworks"] }, why: "virtual networks were not read" },
  { spec: { nics: [APP], without: ["loadBalancers"] }, why: "load balancers: they were not read" },
  { spec: { routes: [], without: ["routeTables"] }, why: "route table of main: it was not read" },
  {
    spec: behind({
      applicationGatewayBackendAddressPools: [{ id: armId("applicationGateways", "waf/backendAddressPools/a") }],
    }),
    why: "Application Gateway waf",
  },
  {
    spec: {
      nics: [],
      subnetNsg: "app",
      subnet: { ipConfigurations: [{ id: armId("bastionHosts", "jump/bastionHostIpConfigurations/a") }] },
    },
    why: "bastionhosts/jump is not modelled",
  },
  {
    spec: {
      nics: [],
      subnetNsg: "app",
      subnet: { serviceAssociationLinks: [{ linkedResourceType: "Microsoft.Sql/virtualClusters" }] },
    },
    why: "Microsoft.Sql",
  },
])("is unknown, and says why: $why", async ({ spec, why }) => {
  const finding = await exposureIn(spec);

  expect(finding.reach).toBe("unknown");
  expect(finding.notes.join()).toContain(why);
});

it.each([
  {
    name: "a Basic public IP",
    spec: { nics: [{ name: "bare", sku: "Basic" }] },
    found: ["network-interface bare critical"],
  },
  {
    name: "a Basic balancer",
    spec: { nics: [{ name: "app" }], balancer: { sku: "Basic", port: 2222, targetPort: 22 } },
    found: ["load-balancer front critical"],
  },
  { name: "a Standard public IP", spec: { nics: [{ name: "bare", sku: "Standard" }] }, found: [] },
  {
    name: "a Basic public IP that cannot answer",
    spec: { nics: [{ name: "bare", sku: "Basic" }], routes: ["0.0.0.0/0 None"] },
    found: [],
  },
])("checks $name with no NSG at either level", async ({ spec, found }) => {
  const findings = findingsOf(await reportOn({ nsgs: {}, ...spec }), "internet");

  expect(findings.map(({ resource, severity }) => `${resource.kind} ${resource.name} ${severity}`)).toEqual(found);
  expect(findings.every(({ witness }) => witness?.path?.at(-1)?.outcome === "passes")).toBe(true);
});

it("tells the destinations of one NSG apart", async () => {
  const finding = await exposureIn({
    nsgs: { app: ["100 Allow Tcp/22 Internet asg:jump", "110 Allow Tcp/22 Internet asg:db"] },
    subnetNsg: "app",
    nics: [
      { name: "jump", sku: "Standard", asgs: ["jump"] },
      { name: "db", address: "10.1.0.5", asgs: ["db"] },
    ],
  });

  expect(trafficIn([finding])).toEqual([
    "TCP 22 from Internet to asg:jump [reachable]",
    "TCP 22 from Internet to asg:db [latent]",
  ]);
});

it("takes no addresses for reachable where only a tag gets through", async () => {
  const nsgs = { app: SSH, edge: ["100 Allow Tcp/22 AzureCloud"] };
  const { traffic } = await exposureIn({ nsgs, subnetNsg: "edge" });

  expect(traffic.filter(({ reach }) => reach === "reachable")).toMatchObject([
    { sources: [expect.stringMatching(/^azurecloud$/i)] },
  ]);
});

const peering = (more = {}) => ({
  nics: [APP],
  network: {
    virtualNetworkPeerings: [
      { peeringState: "Connected", remoteAddressSpace: { addressPrefixes: ["10.9.0.0/16"] }, ...more },
    ],
  },
});

it("narrows a latent rule to the network and its peers", async () => {
  expect((await exposureIn(peering())).remedy.sources).toEqual(["10.1.0.0/16", "10.9.0.0/16"]);
});

it("names the tag where a gateway brings in routes that cannot be listed", async () => {
  const { remedy } = await exposureIn(peering({ useRemoteGateways: true }));

  expect(remedy.sources).toBeUndefined();
  expect(remedy.text).toContain("VirtualNetwork");
});

it.each([
  { rules: SSH, sources: ["10.1.0.0/16"] },
  { rules: [...SSH, "4096 Deny */* *"], sources: ["10.1.0.0/16", "168.63.129.16/32"] },
  { rules: ["100 Allow Tcp/23 *", "4096 Deny */* *"], sources: ["10.1.0.0/16"] },
])("does not lock out the health probe by narrowing $rules", async ({ rules, sources }) => {
  const { remedy } = await exposureIn({ nsgs: { app: rules }, nics: [APP], more: [innerBalancer(22)] });

  expect(remedy.sources).toEqual(sources);
});

const SERVICE = {
  "service.yaml":
    "apiVersion: v1\nkind: Service\nmetadata: { name: shop }\nspec: { type: LoadBalancer, ports: [{ port: 443 }], loadBalancerSourceRanges: [203.0.113.0/24] }",
};
const web = (rules: string[], balancer = {}) => ({
  nsgs: { app: rules },
  nics: [APP],
  balancer: { probePort: 443, ...balancer },
});
const OF_SERVICE = { floating: true, tags: { "k8s-azure-service": "other/one, default/shop" } };

it.each([
  { name: "an allowlist", spec: web(["100 Allow Tcp/443 203.0.113.0/24", "200 Deny */* Internet"]), checks: [] },
  { name: "a closed NAT rule", spec: web([], { nat: true }), checks: [] },
  { name: "a kept allowlist", spec: web(["500 Allow Tcp/443 203.0.113.0/24 192.0.2.200"], OF_SERVICE), checks: [] },
  {
    name: "a bypassed allowlist",
    spec: web(["500 Allow Tcp/443 Internet 192.0.2.200"], OF_SERVICE),
    checks: ["lb-allowlist-bypassed"],
  },
  {
    name: "a floating address that was not read",
    spec: { ...web(["500 Allow Tcp/443 Internet 192.0.2.200"], { floating: true }), without: ["publicIPAddresses"] },
    checks: [],
  },
  {
    name: "an allowlist in the older tag",
    spec: web(["500 Allow Tcp/443 Internet"], { tags: { service: "default/shop" } }),
    checks: ["lb-allowlist-bypassed"],
  },
  { name: "HA ports", spec: { nsgs: { app: [] }, nics: [APP], more: [innerBalancer(0)] }, checks: [] },
  {
    name: "HA ports and a denied probe",
    spec: { nsgs: { app: ["4096 Deny */* *"] }, nics: [APP], more: [innerBalancer(0)] },
    checks: ["lb-health-check-blocked"],
  },
  { name: "no rule for clients", spec: web([]), checks: ["lb-traffic-blocked"] },
  {
    name: "no NSG behind a Standard address",
    spec: { ...web([]), nics: [{ name: "app" }] },
    checks: ["lb-traffic-blocked"],
  },
  {
    name: "a rule that denies the probe",
    spec: web(["100 Allow Tcp/443 Internet", "4096 Deny */* *"]),
    checks: ["lb-health-check-blocked"],
  },
])("checks a balancer with $name", async ({ spec, checks }) => {
  expect(findingsOf(await reportOn(spec, SERVICE), "lb-").map(({ check }) => check)).toEqual(checks);
});

it.each(["?!", [], 7])("does not take properties of %j for an NSG with no rules", async (properties) => {
  const report = await scanOf(
    azureSnapshot([armList("networkSecurityGroups", aResource("networkSecurityGroups", "app", {}, { properties }))]),
  );

  expect(report.scopes).toMatchObject([{ status: "failed" }]);
});

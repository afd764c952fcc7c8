import { describe, expect, it } from "vitest";
import { aHubAndSpokes, FIREWALL_IP, flattened, idIn } from "../support/azure-hub.ts";
import { anApplicationGateway, withReplies } from "../support/front-ends.ts";
import { findingsOf, scanOf } from "../support/scan.ts";

const WEB = "100 Allow Tcp/443 Internet";
const OPEN = ["100 Allow Tcp/9200 *"];
const DB_CONFIGURATION = idIn("db", "networkInterfaces/db/ipConfigurations/0");

/** The gateway stands in the spoke `app`, and forwards to `db`: a peer in another subscription, with default rules only. */
function estate({ gateway = {}, app = {}, db = {}, unread = false, asAz = false, ...rest } = {}) {
  const snapshots = aHubAndSpokes({
    app: { nsg: [WEB], routes: [], peers: ["db"], ...app },
    db: { routes: [], peers: ["app"], ...db },
    ...rest,
  });
  const replies = anApplicationGateway({ backends: ["10.2.1.4"], ...gateway });
  const bodies = unread ? [replies.address] : [replies.address, replies.gateway];
  return withReplies(snapshots, 1, asAz ? bodies.map(({ value }) => flattened(value)) : bodies);
}

/** Leaves out the finding for the listener's own port on the gateway's subnet. */
async function verdictsOn(spec) {
  return findingsOf(await scanOf(estate(spec)), "lb-", "internet")
    .filter(({ resource }) => resource.name !== "app")
    .map(({ check, resource, reach, severity }) => `${reach ?? check} ${resource.name} ${severity}`)
    .sort();
}

const EXPOSED = ["reachable db critical"];
const CUT_OFF = ["lb-health-check-blocked gate medium", "lb-traffic-blocked gate medium"];
const CLOSED = ["lb-traffic-blocked gate medium"];
const GATEWAY_MEMBER = { id: idIn("app", "applicationGateways/gate/gatewayIPConfigurations/a") };
const HOLDS_GATEWAY = { subnet: { applicationGatewayIPConfigurations: [GATEWAY_MEMBER] } };

describe("an Application Gateway", () => {
  it.each([
    ["exposes a backend that has only default rules", {}, EXPOSED],
    ["is read as az prints it", { asAz: true }, EXPOSED],
    ["follows a path rule", { gateway: { by: "path" } }, EXPOSED],
    ["follows a path map's default", { gateway: { by: "default path" } }, EXPOSED],
    ["follows a TCP listener", { gateway: { by: "tcp" } }, EXPOSED],
    ["finds a backend by its IP configuration", { gateway: { backends: [DB_CONFIGURATION] } }, EXPOSED],
    ["is open with no NSG on its subnet", { app: { nsg: null } }, EXPOSED],
    ["has the finding itself where the backend has no NSG", { db: { nsg: null } }, ["reachable gate critical"]],
    ["grades a web site by its listener", { gateway: { port: 8080 } }, ["reachable db low"]],
    [
      "calls a public backend from its public address",
      { gateway: { backends: ["192.0.2.2"] }, db: { isPublic: true, nsg: ["100 Allow Tcp/9200 192.0.2.60"] } },
      EXPOSED,
    ],
    ["exposes nothing by a redirect", { gateway: { by: "redirect" } }, []],
    ["exposes nothing with an empty pool", { gateway: { backends: [] } }, []],
    ["exposes nothing by a private frontend", { gateway: { isPrivate: true } }, []],
    [
      "exposes nothing to clients that its subnet's NSG limits",
      { app: { nsg: ["100 Allow Tcp/443 203.0.113.0/24"] } },
      [],
    ],
    [
      "leaves an open rule latent while it is stopped",
      { gateway: { operationalState: "Stopped" }, db: { nsg: OPEN } },
      ["latent db medium"],
    ],
    ["is blocked by default rules on its subnet", { app: { nsg: [] } }, CLOSED],
    ["is blocked by a backend that denies its subnet", { db: { nsg: ["100 Deny * 10.1.1.0/24"] } }, CUT_OFF],
    ["is blocked where no route leads to the backend", { app: { peers: [] }, db: { peers: [] } }, CUT_OFF],
    [
      "may reach a backend by BGP",
      { gateway: { backends: ["172.16.0.9"] }, app: { peering: { useRemoteGateways: true } } },
      [],
    ],
    [
      "may mean any host by a name",
      { gateway: { backends: ["search.internal"] }, db: { nsg: OPEN } },
      ["unknown db high"],
    ],
    [
      "means by a name only the backend's port",
      { gateway: { backends: ["search.internal"], port: 80 }, db: { nsg: OPEN } },
      ["latent db medium"],
    ],
    [
      "may lead anywhere if it was not read",
      { unread: true, app: HOLDS_GATEWAY, db: { nsg: OPEN } },
      ["unknown db high"],
    ],
    [
      "carries no UDP even if it was not read",
      { unread: true, app: HOLDS_GATEWAY, db: { nsg: ["100 Allow Udp/5000 *"] } },
      ["latent db low"],
    ],
    [
      "is followed behind a DNAT rule",
      { gateway: { isPrivate: true }, rules: [`100 Dnat TCP/443 * ${FIREWALL_IP} 10.1.1.100:443`] },
      EXPOSED,
    ],
  ])("%s", async (_, spec, expected) => {
    expect(await verdictsOn(spec)).toEqual(expected);
  });

  it("is where the remedy lies, and no command changes the backend's NSG", async () => {
    const [{ remedy, hosts }] = findingsOf(await scanOf(estate({ db: { nsg: OPEN } })), "internet");
    expect(remedy.text).toContain("listener TCP 443 (rule search) of gate");
    expect([remedy.commands, remedy.sources, hosts.map(({ name }) => name)]).toEqual([undefined, undefined, ["db"]]);
  });

  it("keeps its management ports from being narrowed", async () => {
    const report = await scanOf(estate({ gateway: { backends: [] }, app: { nsg: ["100 Allow Tcp/65200-65535 *"] } }));
    expect(findingsOf(report, "internet")).toMatchObject([{ reach: "unknown", remedy: { sources: undefined } }]);
  });
});

describe("a spoke of an Azure hub", () => {
  const RDP = `100 Dnat TCP/3389 * ${FIREWALL_IP} 10.2.1.4:3389`;
  const findingOn = async (spec) =>
    findingsOf(await scanOf(aHubAndSpokes({ db: { nsg: ["100 Allow Tcp/3389 *"] }, ...spec })), "internet")[0];

  it("is told to change the DNAT rule, and not its NSG", async () => {
    const { remedy } = await findingOn({ rules: [RDP] });
    expect([remedy.text, remedy.commands]).toEqual([expect.stringContaining("DNAT rule rule-100 of wall"), undefined]);
  });

  it.each([
    [
      "the firewall's rule groups",
      { policy: { groups: { 100: [RDP] } }, without: ["firewallPolicies/ruleCollectionGroups"] },
    ],
    ["the firewall and the public addresses", { without: ["azureFirewalls", "publicIPAddresses"] }],
    ["the host name of a DNAT rule", { rules: [RDP.replace("10.2.1.4", "erp.internal")] }],
  ])("is unknown without %s", async (_, spec) => {
    expect(await findingOn(spec)).toMatchObject({ reach: "unknown", remedy: { commands: undefined } });
  });

  it.each([
    ["was read and forwards nothing", {}, false],
    ["is in a subscription that was not read", { without: ["hub"] }, true],
  ])("is latent where the hub %s", async (_, spec, assumes) => {
    const { reach, notes } = await findingOn(spec);
    expect([reach, notes.join().includes("This assumes")]).toEqual(["latent", assumes]);
  });
});

import { expect, it } from "vitest";
import { buildEvidence } from "../../shared/fix/evidence.ts";
import { scanContext } from "../../shared/scan.ts";
import { readScope } from "../../shared/snapshot/read.ts";
import { aHubAndSpokes, FIREWALL_IP } from "../support/azure-hub.ts";
import { anAwsEstate, withoutReplies } from "../support/hub.ts";
import { baselineOf, NOW } from "../support/scan.ts";
import { estate, startWatch } from "./support.ts";

const SEARCH = "ec2:SearchTransitGatewayRoutes";
const FIREWALLS = "Microsoft.Network/azureFirewalls/read";
const REQUIRED = 'flows: [{ require: true, from: "group:a", to: "group:b", protocol: tcp, ports: [22] }]';

const lacking = (snapshots, index: number, permission: string) =>
  snapshots.map((each, at) => (at === index ? { ...each, missingPermissions: [permission] } : each));

function transit(toB: string) {
  const routes = ["0.0.0.0/0 tgw-1"];
  const table = ["10.1.0.0/16 a", `10.2.0.0/16 ${toB}`];
  const gateways = { "tgw-1": { owner: "hub", tables: { a: table, b: table } } };
  return anAwsEstate({ vpcs: { a: { routes }, b: { routes }, hub: {} }, gateways });
}

const unsearched = lacking(withoutReplies(transit("blackhole"), "Routes"), 2, SEARCH);
const dnat = (spec = {}) => aHubAndSpokes({ rules: [`100 Dnat TCP/3389 * ${FIREWALL_IP} 10.1.1.4:3389`], ...spec });
const oldRole = (web: string) => lacking([estate({ web })], 0, "ec2:DescribeTransitGateways");

it.each([
  ["a flow that a hub blocks", REQUIRED, [transit("b"), transit("blackhole"), unsearched, unsearched, transit("b")]],
  [
    "exposure by DNAT",
    "",
    [
      dnat({ rules: [] }),
      dnat(),
      lacking(dnat({ without: ["azureFirewalls"] }), 0, FIREWALLS),
      lacking(dnat({ without: ["azureFirewalls", "publicIPAddresses"] }), 0, FIREWALLS),
      dnat({ rules: [] }),
    ],
  ],
])("%s stays open while the hub's role lacks the permission", async (_, baseline, scans) => {
  const watch = await startWatch({ baseline });
  const announced = [];
  for (const snapshots of scans) announced.push(await watch.announced(snapshots));
  expect(announced.slice(1)).toEqual(["New", "", "", "Resolved"]);
});

it("resolves under a role that never had the permission", async () => {
  const watch = await startWatch();
  const announced = [];
  for (const web of ["", "tcp/22 udp/53", "tcp/22 udp/53", ""]) announced.push(await watch.announced(oldRole(web)));
  expect(announced).toEqual(["", "New", "", "Resolved"]);
});

it.each([
  ["lb-allowlist-bypassed", lacking(transit("b"), 0, SEARCH), true],
  ["lb-allowlist-bypassed", transit("b"), false],
  ["lb-allowlist-bypassed", oldRole(""), false],
  ["drift-added", lacking(transit("b"), 0, SEARCH), false],
])("a pull request for %s is held only where a hub may be hidden (%#)", async (cause, snapshots, isHeld) => {
  const context = scanContext(snapshots.map(readScope), await baselineOf(), {}, NOW);
  expect(buildEvidence({ context, results: [] }).mayHaveMissed(cause)).toBe(isHeld);
});

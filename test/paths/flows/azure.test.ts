import { describe, expect, it } from "vitest";
import { anNsg, aRule, armList, azureSnapshot, nsgs } from "../../support/azure.ts";
import { scanOf } from "../../support/scan.ts";
import { aNic, aVnet, brief, flows } from "./support.ts";

const BOTH = flows("require asg:app asg:db", "forbid asg:app asg:db");
const DENY_ALL = "4000 Deny * * asg:db";
// Names both groups, as no list of them is collected here.
const NAMES = "4096 Allow Udp/9 asg:app asg:db";

function estate(subnet: (string | object)[], nic?: string[]) {
  return azureSnapshot([
    nsgs(anNsg("subnet", [...subnet, NAMES]), anNsg("nic", nic)),
    armList("virtualNetworks", aVnet("subnet")),
    armList("networkInterfaces", aNic("10.0.1.5", "app"), aNic("10.0.1.6", "db", nic && "nic")),
  ]);
}

describe("a flow between application security groups", () => {
  it.each([
    { name: "the default rules let a network talk", subnet: [], passes: true },
    { name: "a deny by group", subnet: ["100 Deny Tcp/5432 asg:app asg:db"], passes: false },
    {
      name: "a deny by address comes before an allow by group",
      subnet: ["100 Deny * 10.0.1.5", "200 Allow * asg:app asg:db"],
      passes: false,
    },
    {
      name: "an allow by group comes before a deny by address",
      subnet: ["100 Allow * asg:app asg:db", "200 Deny * 10.0.0.0/8"],
      passes: true,
    },
    { name: "a deny of VirtualNetwork", subnet: ["100 Deny * VirtualNetwork", "200 Allow * 10.0.1.5"], passes: false },
    { name: "a deny of the Internet", subnet: ["100 Deny * Internet"], passes: true },
    { name: "an allow for another destination", subnet: ["100 Allow * asg:app 10.0.1.7", DENY_ALL], passes: false },
    { name: "the interface's NSG must agree", subnet: ["100 Allow * asg:app"], nic: [DENY_ALL], passes: false },
    { name: "so must the subnet's", subnet: [DENY_ALL], nic: ["100 Allow * asg:app"], passes: false },
    {
      name: "an outbound deny",
      subnet: [aRule("100 Deny * asg:app 10.0.1.0/24", { direction: "Outbound" })],
      passes: false,
    },
  ])("$name", async ({ subnet, nic, passes }) => {
    expect(brief(await scanOf(estate(subnet, nic), BOTH))).toEqual([
      `flow-${passes ? "forbidden" : "blocked"} db: TCP 5432 from asg:app to asg:db`,
    ]);
  });

  it.each([
    { flow: "require AzureLoadBalancer asg:db", rules: [], found: 0 },
    { flow: "require AzureLoadBalancer asg:db", rules: [DENY_ALL], found: 1 },
    { flow: "require 10.0.9.0/24 asg:db", rules: [], found: 0 },
    // Nothing routes this range in, so it is no part of `VirtualNetwork` either.
    { flow: "require 192.168.0.0/16 asg:db", rules: [], found: 1 },
    { flow: "forbid 192.168.0.0/16 asg:db", rules: [], found: 0 },
    { flow: "require VirtualNetwork asg:db", rules: ["100 Allow * 10.0.0.0/16", DENY_ALL], found: 0 },
    { flow: "forbid Internet group:subnet", rules: [], found: 0 },
    { flow: "forbid Internet group:subnet", rules: ["100 Allow Tcp/5432 203.0.113.7"], found: 1 },
  ])("$flow with $rules", async ({ flow, rules, found }) => {
    expect(brief(await scanOf(estate(rules), flows(flow)))).toHaveLength(found);
  });

  it("says so when nothing shows what guards the destination", async () => {
    const { findings } = await scanOf(azureSnapshot([nsgs(anNsg("subnet", ["100 Allow Udp/9 asg:app,asg:db"]))]), BOTH);

    expect(findings.map(({ check, cause }) => `${check} ${cause}`)).toEqual(["reference-unresolved asg:db"]);
  });

  it("takes the exception that a finding suggests", async () => {
    const { findings } = await scanOf(estate([]), BOTH);
    const exceptions = findings.map(({ remedy }) => `  ${remedy.exception}`).join("\n");

    expect(findings.map(({ check }) => check)).toContain("flow-forbidden");
    expect(brief(await scanOf(estate([]), `${BOTH}exceptions:\n${exceptions}`))).toEqual([]);
  });
});

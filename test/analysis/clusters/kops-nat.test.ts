import { describe, expect, it } from "vitest";
import { armId, azureEgress, azureSnapshot, nsgs } from "../../support/azure.ts";
import { kopsNsg } from "../../support/kops.ts";
import { findingsOf, scanOf } from "../../support/scan.ts";

const onSubnet = { subnets: [{ id: armId("virtualNetworks", "main/subnets/nodes") }] };
const OPEN_API = { AllowKubernetesAPI: "200 Allow Tcp/443 0.0.0.0/0 asg:control-plane.prod" };

async function scanNsg(nsg, baseline?: string, egress: object[] = azureEgress("gateway", ["192.0.2.1"])) {
  return findingsOf(await scanOf(azureSnapshot([nsgs(nsg), egress]), baseline), "nat-", "internet-");
}

const portsOf = ({ check, traffic }) =>
  `${check} ${[...new Set<string>(traffic.flatMap(({ ports }) => ports))].sort().join()}`;

describe("kops's rules for its NAT gateway, with no baseline", () => {
  it.each([
    { name: "scoped to the gateway", source: "192.0.2.1", found: [] },
    { name: "a range around the gateway", source: "192.0.2.0/24", found: [] },
    { name: "a wildcard", source: "*", found: ["nat-unscoped 3988,443"] },
    { name: "the Internet tag", source: "Internet", found: ["nat-unscoped 3988,443"] },
    { name: "two halves", source: "0.0.0.0/1,128.0.0.0/1", found: ["nat-unscoped 3988,443"] },
    { name: "another host", source: "192.0.2.9", found: ["nat-stale 3988,443"] },
    { name: "a private range", source: "10.1.0.0/16", found: ["nat-missing 3988,443"] },
    { name: "scoped, beside an open API", source: "192.0.2.1", changes: OPEN_API, found: ["internet-exposure 443"] },
    {
      name: "a wildcard does not hide an open API",
      source: "*",
      changes: OPEN_API,
      found: ["internet-exposure 443", "nat-unscoped 3988,443"],
    },
  ])("$name", async ({ source, changes, found }) => {
    expect((await scanNsg(kopsNsg(source, changes, onSubnet))).map(portsOf).sort()).toEqual(found);
  });

  it("gives the gateway's address and the rules to narrow", async () => {
    const [finding] = await scanNsg(kopsNsg("*", {}, onSubnet));

    expect(finding?.remedy.sources).toEqual(["192.0.2.1"]);
    expect(finding?.rules.map(({ name }) => name)).toEqual(["AllowNodesToKubernetesAPI", "AllowNodesToKopsController"]);
  });

  it("keeps the finding, and guesses no address, when the gateway was not read", async () => {
    const [[known], [unread]] = [await scanNsg(kopsNsg("*", {}, onSubnet)), await scanNsg(kopsNsg("*"), undefined, [])];

    expect(unread?.id).toBe(known?.id);
    expect(unread?.remedy.sources).toBeUndefined();
  });

  it("does not take another network's gateway for the cluster's", async () => {
    expect(await scanNsg(kopsNsg("192.0.2.9"))).toEqual([]);
  });

  it("knows the gateway by its name, where nothing else ties it to the cluster", async () => {
    const found = await scanNsg(kopsNsg("192.0.2.9"), undefined, azureEgress("Prod", ["192.0.2.1"]));

    expect(found.map(portsOf)).toEqual(["nat-stale 3988,443"]);
  });

  it("reports once when a baseline names the gateway too", async () => {
    const baseline = `firewalls:
  - match: { name: prod }
    ingress: [{ from: "nat:gateway", to: "asg:control-plane.prod", protocol: tcp, ports: [443, 3988] }]`;

    expect((await scanNsg(kopsNsg("*", {}, onSubnet), baseline)).map(({ cause }) => cause)).toEqual(["nat:gateway"]);
  });

  it.each([
    { name: "the profile is off", nsg: kopsNsg("*"), baseline: "profiles: { kops-azure: off }" },
    { name: "the NSG is not kops's", nsg: { ...kopsNsg("*"), tags: {} } },
  ])("leaves a plain exposure where $name", async ({ nsg, baseline }) => {
    expect((await scanNsg(nsg, baseline)).map(portsOf)).toEqual(["internet-exposure 3988,443"]);
  });
});

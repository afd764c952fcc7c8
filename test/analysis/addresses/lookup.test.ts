import { expect, it } from "vitest";
import { findUnowned, lookUpAddresses } from "../../../shared/analysis/addresses/lookup.ts";
import { updateLedger } from "../../../shared/analysis/addresses/update.ts";
import { readScopes, scanContext } from "../../../shared/scan.ts";
import { aGroup, allow, awsSnapshot, egress, groups } from "../../support/aws.ts";
import { anNsg, aResource, armList, azureSnapshot, nsgs } from "../../support/azure.ts";
import { baselineOf, NOW } from "../../support/scan.ts";

async function contextOf(...snapshots) {
  const baseline = await baselineOf();
  const scopes = readScopes(snapshots, baseline);
  return scanContext(scopes, baseline, updateLedger({}, scopes, NOW.toISOString()), NOW);
}

it("calls a host unowned only if nothing of the estate has it, not even for the while", async () => {
  const trusted = ["192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4", "2001:db8::9", "10.0.0.1", "203.0.113.0/24"];
  const instance = {
    NetworkInterfaceId: "eni-1",
    PrivateIpAddress: "10.0.0.5",
    Association: { PublicIp: "192.0.2.2" },
  };
  const vpc = {
    VpcId: "vpc-main",
    CidrBlock: "10.0.0.0/16",
    Ipv6CidrBlockAssociationSet: [{ Ipv6CidrBlock: "2001:db8::/56" }],
  };
  const dynamic = aResource("publicIPAddresses", "vm", { ipAddress: "192.0.2.3", publicIPAllocationMethod: "Dynamic" });
  const context = await contextOf(
    awsSnapshot([
      groups(aGroup("db", allow("tcp/22", ...trusted))),
      ...egress([], { spare: ["192.0.2.1"] }),
      { NetworkInterfaces: [instance], Vpcs: [vpc] },
    ]),
    azureSnapshot([armList("publicIPAddresses", dynamic)]),
  );

  expect(findUnowned(context).map(({ address }) => address)).toEqual(["192.0.2.4"]);
  expect(lookUpAddresses(context, "192.0.2.2")).toMatchObject([{ status: "held", holders: [{ id: "eni-1" }] }]);
});

it("names the rules that let an address in, and not those that a deny overrules", async () => {
  const context = await contextOf(
    azureSnapshot([
      nsgs(
        anNsg("exact", ["100 Allow Tcp/22 192.0.2.1"]),
        anNsg("wider", ["100 Allow Tcp/22 192.0.2.0/24"]),
        anNsg("barred", ["100 Deny */* 192.0.2.1", "200 Allow Tcp/22 192.0.2.0/24"]),
      ),
    ]),
  );

  expect(lookUpAddresses(context, "192.0.2.1")[0]?.trustedBy).toMatchObject([
    { resource: { name: "exact" }, exact: true },
    { resource: { name: "wider" }, exact: false },
  ]);
});

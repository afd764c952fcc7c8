import fc from "fast-check";
import { expect, it } from "vitest";
import { updateLedger } from "../../shared/analysis/addresses/update.ts";
import { initialBaseline } from "../../shared/report/baseline-init.ts";
import { readScopes, scanContext } from "../../shared/scan.ts";
import { aGateway, aGroup, allow, awsSnapshot, egress, groups, prefixList } from "../support/aws.ts";
import { anNsg, aRule, azureEgress, azureSnapshot, nsgs } from "../support/azure.ts";
import { baselineOf, findingsOf, NOW, scanOf } from "../support/scan.ts";

async function init(snapshots) {
  const baseline = await baselineOf();
  const scopes = readScopes(snapshots, baseline);
  return initialBaseline(scanContext(scopes, baseline, updateLedger({}, scopes, NOW.toISOString()), NOW));
}

const pick = (...values) => fc.constantFrom(...values);

const permissions = fc
  .array(
    fc.tuple(
      pick("tcp/22", "udp/0-65535", "all", "icmp/3-4", "icmp", "icmpv6", "50"),
      pick(
        "0.0.0.0/0",
        "::/0",
        "10.0.0.0/8 # it's: #1",
        "192.0.2.1/32",
        "192.0.2.2/32",
        "192.0.2.3/32",
        "sg-0",
        "sg-1",
        "sg-2",
        "sg-ff",
        "pl-office",
      ),
    ),
    { maxLength: 5 },
  )
  .map((rules) => rules.flatMap(([service, source]) => allow(service, source)));

const someGroups = fc
  .array(
    fc.tuple(
      pick("web", "Web", "web*", "007", "a b: c", "x@aws", "default"),
      pick("vpc-a", "vpc-b"),
      permissions,
      permissions,
    ),
    { maxLength: 3 },
  )
  .map((all) =>
    all.map(([name, VpcId, ingress, IpPermissionsEgress], index) =>
      aGroup(name, ingress, { GroupId: `sg-${index}`, VpcId, IpPermissionsEgress }),
    ),
  );

const end = pick(
  "*",
  "Internet",
  "VirtualNetwork",
  "0.0.0.0/0",
  "::/0",
  "10.0.0.0/8,192.0.2.1",
  "192.0.2.8/30",
  "asg:web",
  "AzureCloud.eastus",
  "PowerBI",
);
const nsgRules = fc
  .array(
    fc.tuple(
      pick("Allow", "Deny"),
      pick("Tcp/22,80-90", "*/53", "*/*", "Icmp", "Esp"),
      end,
      end,
      pick("Inbound", "Outbound"),
      pick("*", "1024-2048"),
    ),
    { maxLength: 5 },
  )
  .map((rules) =>
    rules.map(([access, service, from, to, direction, sourcePortRange], index) =>
      aRule(`${100 + index} ${access} ${service} ${from} ${to}`, { direction, sourcePortRange }),
    ),
  );

it("describes any estate so that a scan shows no drift", async () => {
  const gateways = egress([
    aGateway("prod", ["192.0.2.1"]),
    aGateway("pair", ["192.0.2.2", "192.0.2.3"], { Tags: [], VpcId: "vpc-b" }),
  ]);
  await fc.assert(
    fc.asyncProperty(someGroups, nsgRules, async (all, rules) => {
      const estate = [
        awsSnapshot([groups(...all), ...prefixList("office", ["203.0.113.0/24"]), ...gateways]),
        azureSnapshot([nsgs(anNsg("web", rules)), ...azureEgress("prod", ["192.0.2.8/30"])]),
      ];
      const report = await scanOf(estate, { "driftwall.yaml": await init(estate) });

      expect(findingsOf(report, "drift", "firewall", "reference", "nat-unscoped", "nat-stale")).toEqual([]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

it("writes a gateway's addresses as a reference, and no exception", async () => {
  const text = await init([
    awsSnapshot([
      groups(aGroup("db", allow("tcp/22", "192.0.2.1/32", "192.0.2.2/32", "0.0.0.0/0"))),
      ...egress([aGateway("prod", ["192.0.2.1", "192.0.2.2"])]),
    ]),
  ]);

  expect(text).toContain("from: [ nat:prod, 0.0.0.0/0 ]");
  expect(text).not.toContain("exceptions:");
});

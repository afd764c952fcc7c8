// `flows` checks whole groups at once and `explain` follows one packet. Where all was read, they must agree.
import fc from "fast-check";
import { expect, it } from "vitest";
import { explain } from "../../../shared/paths/explain/explain.ts";
import { parseService } from "../../../shared/paths/explain/query.ts";
import { readScopes } from "../../../shared/scan.ts";
import { aGroup, allow, awsSnapshot, groups } from "../../support/aws.ts";
import { anNsg, aResource, aRule, armId, armList, azureSnapshot, nsgs } from "../../support/azure.ts";
import { baselineOf, findingsOf, scanOf } from "../../support/scan.ts";
import { aHost, aNic, anAcl, aVnet, flows, hosts } from "./support.ts";

async function expectAgreement(snapshot, from: string, to: string) {
  const baseline = await baselineOf();
  const { outcome } = explain(from, to, parseService("tcp/1"), readScopes([snapshot], baseline), baseline);
  const report = await scanOf(snapshot, flows(`require ${from} ${to} 1`, `forbid ${from} ${to} 1`));
  // The office lies behind a hop that is not followed.
  const open = from === "192.168.0.9" ? "unknown" : "allowed";
  const expected = { [open]: ["flow-forbidden"], blocked: ["flow-blocked"] };

  expect(findingsOf(report, "flow-").map(({ check }) => check)).toEqual(expected[outcome]);
  return outcome === open ? "allowed" : outcome;
}

/** Random firewalls that nearly always block would agree too easily. */
async function expectBothOutcomes<T>(cases: fc.Arbitrary<T>, run: (each: T) => Promise<string>) {
  const outcomes: string[] = [];
  const property = fc.asyncProperty(cases, async (each) => void outcomes.push(await run(each)));
  await fc.assert(property, { seed: 1, numRuns: 120 });

  for (const outcome of ["allowed", "blocked"])
    expect(outcomes.filter((each) => each === outcome).length).toBeGreaterThan(15);
}

const oneOf = (...texts: string[]) => fc.constantFrom(...texts);
const words = (...parts: fc.Arbitrary<string>[]) => fc.tuple(...parts).map((all) => all.join(" "));

it("on AWS", async () => {
  const blocks = ["0.0.0.0/0", "10.0.1.0/24", "10.0.2.0/24"];
  const rule = fc.tuple(oneOf("all", "tcp/1", "tcp/2"), oneOf(...blocks, "sg-app", "sg-db", "sg-ops"));
  const rules = fc.array(rule, { minLength: 1, maxLength: 4 }).map((all) => all.flatMap((each) => allow(...each)));
  const entry = words(oneOf("in", "out"), oneOf("allow", "deny"), oneOf("all", "tcp/1"), oneOf(...blocks));
  const cases = fc.record({
    policies: fc.array(fc.tuple(rules, rules), { minLength: 3, maxLength: 3 }),
    acls: fc.array(fc.array(entry, { maxLength: 2 }), { minLength: 2, maxLength: 2 }),
    more: fc.tuple(fc.subarray(["ops"]), fc.subarray(["ops"])),
    from: oneOf("10.0.1.5", "group:app", "192.168.0.9"),
    to: oneOf("10.0.1.6", "10.0.2.6"),
  });
  const Routes = [
    { DestinationCidrBlock: "10.0.0.0/16", GatewayId: "local", State: "active" },
    { DestinationCidrBlock: "192.168.0.0/24", TransitGatewayId: "tgw-office", State: "active" },
  ];
  const routes = { RouteTables: [{ RouteTableId: "rtb", VpcId: "vpc-main", Routes, Associations: [{ Main: true }] }] };

  await expectBothOutcomes(cases, ({ policies, acls, more, from, to }) => {
    const all = ["app", "db", "ops"].map((name, index) =>
      aGroup(name, policies[index][0], { IpPermissionsEgress: policies[index][1] }),
    );
    const NetworkAcls = acls.map((own, index) =>
      anAcl(`10.0.${index + 1}`, ...own, "in allow all 0.0.0.0/0", "out allow all 0.0.0.0/0"),
    );
    const members = hosts(aHost("10.0.1.5", ["app", ...more[0]]), aHost(to, ["db", ...more[1]]));
    return expectAgreement(awsSnapshot([groups(...all), members, { NetworkAcls }, routes]), from, "group:db");
  });
});

it.each([
  { name: "between two hosts", prefix: "10.0", from: "asg:app" },
  { name: "in a network with public ranges", prefix: "52.0", from: "asg:app" },
  { name: "from a range that is routed in", prefix: "10.0", from: "192.168.0.9" },
])("on Azure, $name", async ({ prefix, from }) => {
  const end = oneOf("*", "VirtualNetwork", "Internet", "10.0.1.5", "192.168.0.0/24", "asg:app", "asg:db");
  const rule = fc.tuple(
    words(oneOf("Allow", "Deny"), oneOf("*", "Tcp/1"), end, oneOf("*", "VirtualNetwork", "Internet", "asg:db")),
    oneOf("Inbound", "Outbound"),
  );
  const cases = fc.array(fc.array(rule, { maxLength: 3 }), { minLength: 3, maxLength: 3 });
  const route = { addressPrefix: "192.168.0.0/24", nextHopType: "VirtualAppliance", nextHopIpAddress: "10.0.9.4" };
  const table = aResource("routeTables", "main", { routes: [{ name: "office", properties: route }] });
  const vnet = aVnet("subnet", { routeTable: { id: armId("routeTables", "main") } });

  await expectBothOutcomes(cases, (lists) => {
    const all = ["subnet", "app", "db"].map((name, index) =>
      anNsg(
        name,
        lists[index].map(([text, direction], place) => aRule(`${100 + place} ${text}`, { direction })),
      ),
    );
    const bodies = [
      nsgs(...all),
      armList("virtualNetworks", vnet),
      armList("routeTables", table),
      armList("networkInterfaces", aNic("10.0.1.5", "app", "app"), aNic("10.0.1.6", "db", "db")),
      armList(
        "applicationSecurityGroups",
        ...["app", "db"].map((name) => aResource("applicationSecurityGroups", name)),
      ),
    ];
    const moved = JSON.parse(JSON.stringify(bodies).replaceAll("10.0.", `${prefix}.`));
    return expectAgreement(azureSnapshot(moved), from, "asg:db");
  });
});

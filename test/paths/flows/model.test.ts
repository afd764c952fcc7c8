// Compares the engine with a model that tries every pair of hosts and every port, one packet at a time.
import fc from "fast-check";
import { expect, it } from "vitest";
import { aGroup, allow, groups } from "../../support/aws.ts";
import { findingsOf } from "../../support/scan.ts";
import { aHost, anAcl, flows, hosts, scanAws } from "./support.ts";

const NAMES = ["app", "db", "ops"];
const LOCAL = { DestinationCidrBlock: "10.0.0.0/16", GatewayId: "local", State: "active" };
const PORTS = [1, 2, 3];
const ADDRESSES = ["10.0.1.5", "10.0.1.200", "10.0.2.5", "10.0.2.200"];
const BLOCKS: Record<string, RegExp> = {
  "0.0.0.0/0": /./,
  "10.0.1.0/24": /^10\.0\.1\./,
  "10.0.2.0/25": /^10\.0\.2\.5$/,
  "10.0.1.200/32": /^10\.0\.1\.200$/,
};

const block = fc.constantFrom(...Object.keys(BLOCKS));
const span = fc.constantFrom([1, 1], [1, 2], [2, 3], [1, 3]);
const rules = fc.array(fc.record({ span, peer: fc.oneof(block, fc.constantFrom(...NAMES)) }), { maxLength: 4 });
const entry = fc.record({ out: fc.boolean(), allows: fc.boolean(), block, span: fc.option(span) });
const estates = fc.record({
  firewalls: fc.array(fc.record({ ingress: rules, egress: rules }), { minLength: 3, maxLength: 3 }),
  memberships: fc.tuple(
    ...["app", "ops", "db", "ops"].map((own) => fc.subarray(NAMES).map((more) => [...new Set([own, ...more])])),
  ),
  acls: fc.array(fc.array(entry, { maxLength: 2 }), { minLength: 2, maxLength: 2 }),
});

const inSpan = ([low, high]: readonly number[], port: number) => port >= Number(low) && port <= Number(high);

function passes({ firewalls, memberships, acls }, from: number, to: number, port: number) {
  const holds = (cidr: string, host: number) => BLOCKS[cidr]?.test(String(ADDRESSES[host]));
  const admits = (host: number, direction: string, peer: number) =>
    memberships[host].some((name) =>
      firewalls[NAMES.indexOf(name)][direction].some(
        (rule) => inSpan(rule.span, port) && (memberships[peer].includes(rule.peer) || holds(rule.peer, peer)),
      ),
    );
  const crosses = (host: number, out: boolean, peer: number, on: number) =>
    acls[host >> 1].find((each) => each.out === out && holds(each.block, peer) && (!each.span || inSpan(each.span, on)))
      ?.allows ?? true;
  const requests = crosses(from, true, to, port) && crosses(to, false, from, port);
  const replyTo = (client: number) => crosses(to, true, from, client) && crosses(from, false, to, client);
  const byGroups = admits(from, "egress", to) && admits(to, "ingress", from);
  const isNear = from >> 1 === to >> 1;
  return {
    honestly: byGroups && (isNear || (requests && replyTo(50000))),
    somehow: byGroups && (isNear || (requests && [...PORTS, 50000].some(replyTo))),
  };
}

function replies({ firewalls, memberships, acls }) {
  const written = (all) =>
    all.flatMap(({ span, peer }) => allow(`tcp/${span.join("-")}`, BLOCKS[peer] ? peer : `sg-${peer}`));
  const line = (each) =>
    `${each.out ? "out" : "in"} ${each.allows ? "allow" : "deny"} ${each.span ? `tcp/${each.span.join("-")}` : "all"} ${each.block}`;
  return [
    groups(
      ...NAMES.map((name, index) =>
        aGroup(name, written(firewalls[index].ingress), { IpPermissionsEgress: written(firewalls[index].egress) }),
      ),
    ),
    hosts(...ADDRESSES.map((address, index) => aHost(address, memberships[index]))),
    { RouteTables: [{ RouteTableId: "rtb", VpcId: "vpc-main", Routes: [LOCAL], Associations: [{ Main: true }] }] },
    {
      NetworkAcls: acls.map((own, index) =>
        anAcl(`10.0.${index + 1}`, ...own.map(line), "in allow all 0.0.0.0/0", "out allow all 0.0.0.0/0"),
      ),
    },
  ];
}

it("reports exactly the ports on which some pair of members goes against the flow", async () => {
  const baseline = flows("require group:app group:db 1-3", "forbid group:app group:db 1-3");
  const property = fc.asyncProperty(estates, async (estate) => {
    const membersOf = (name: string) =>
      [...ADDRESSES.keys()].filter((host) => estate.memberships[host]?.includes(name));
    const outcomes = (port: number) =>
      membersOf("app").flatMap((from) => membersOf("db").map((to) => passes(estate, from, to, port)));
    const report = await scanAws(replies(estate), baseline);
    const reported = (check: string) => {
      const ranges = findingsOf(report, check).flatMap(({ traffic }) => traffic.flatMap(({ ports = [] }) => ports));
      return PORTS.filter((port) => ranges.some((range) => inSpan(`${range}-${range}`.split("-").map(Number), port)));
    };

    expect(reported("flow-blocked")).toEqual(PORTS.filter((port) => outcomes(port).some(({ honestly }) => !honestly)));
    expect(reported("flow-forbidden")).toEqual(PORTS.filter((port) => outcomes(port).some(({ somehow }) => somehow)));
  });

  await fc.assert(property, { seed: 1, numRuns: 150 });
});

// Flows are judged on whole paths: routes, addresses and balancers as well as firewalls.
import { describe, expect, it } from "vitest";
import { aGroup, allow, groups } from "../../support/aws.ts";
import { findingsOf, scanOf } from "../../support/scan.ts";
import { aVnet } from "../../support/vnet.ts";
import { aVpc } from "../../support/vpc.ts";
import { aHost, flows, hosts, scanAws } from "./support.ts";

/** `flow-forbidden medium latent`, for a flow that is both required and forbidden. */
async function verdicts(snapshot, ends: string) {
  const found = findingsOf(await scanOf(snapshot, flows(`require ${ends}`, `forbid ${ends}`)), "flow-");
  return found.map(({ check, severity, reach }) => [check, severity, reach].join(" ").trim()).sort();
}

const BLOCKED = "flow-blocked medium";
const [REACHABLE, UNKNOWN] = ["flow-forbidden high reachable", "flow-forbidden high unknown"];
const LATENT = [BLOCKED, "flow-forbidden medium latent"];
const OFFICE = "203.0.113.0/24";
const PUBLIC_DB = { name: "db", subnet: "public", publicIp: "198.51.100.9" };

describe("from outside", () => {
  const estate = (spec) => aVpc({ groups: { db: allow("tcp/5432", OFFICE) }, hosts: [PUBLIC_DB], ...spec });
  const behind = (admits: string) => ({
    hosts: [{ name: "db" }],
    groups: { db: allow("tcp/5432", "sg-front"), front: allow("tcp/443", admits) },
    balancers: [{ groups: ["front"], targetPort: 5432, targets: ["i-db"], preserves: false }],
  });

  it.each([
    { name: "a public host", spec: {}, found: [REACHABLE] },
    { name: "no public address", spec: { hosts: [{ name: "db" }] }, found: LATENT },
    { name: "no route for the reply", spec: { subnets: { public: { routes: [] } } }, found: LATENT },
    { name: "routes that were not read", spec: { without: ["RouteTables"] }, found: [UNKNOWN] },
    { name: "an ACL is a firewall", spec: { subnets: { public: { inbound: [] } } }, found: [BLOCKED] },
    { name: "no interfaces read", spec: { without: ["NetworkInterfaces"] }, found: [UNKNOWN] },
    { name: "no members", spec: { hosts: [] }, found: [UNKNOWN] },
    { name: "a balancer that admits it", spec: behind(OFFICE), found: [REACHABLE] },
    { name: "a balancer that does not", spec: behind("192.0.2.0/24"), found: [BLOCKED] },
  ])("$name", async ({ spec, found }) => {
    expect(await verdicts(estate(spec), `${OFFICE} group:db`)).toEqual(found);
  });

  it.each([
    {
      spec: { subnets: { public: { routes: [] } } },
      remedy: /^Add or correct the route in the route table rtb-public /,
    },
    { spec: { hosts: [{ name: "db" }] }, remedy: /a public address/ },
    { spec: { subnets: { public: { outbound: [] } } }, remedy: /^Allow the replies, .* the egress of acl-public\.$/ },
    { spec: behind("192.0.2.0/24"), remedy: /in the ingress of front\.$/ },
  ])("advises $remedy", async ({ spec, remedy }) => {
    const [finding] = findingsOf(await scanOf(estate(spec), flows(`require ${OFFICE} group:db`)), "flow-");

    expect(finding?.remedy.text).toMatch(remedy);
    expect(finding?.witness?.path?.at(-1)?.outcome).toBe("blocks");
  });

  it("says when it judges by the firewalls alone", async () => {
    const [finding] = findingsOf(await scanOf(estate({ hosts: [] }), flows(`forbid ${OFFICE} group:db`)), "flow-");

    expect(finding?.notes).toContainEqual(expect.stringContaining("by the firewalls alone"));
  });

  it("finds nothing latent in what only a default route brings into VirtualNetwork", async () => {
    const spec = { nsgs: { db: [] }, nics: [{ name: "db", nsg: "db" }], routes: ["0.0.0.0/0 VirtualAppliance"] };

    expect(await verdicts(aVnet(spec), `${OFFICE} group:db`)).toEqual([BLOCKED]);
  });
});

describe("between networks", () => {
  const PEERING = { VpcPeeringConnectionId: "pcx-1" };
  /** The application is in vpc-main, and leaves by a NAT gateway at 192.0.2.1. The database is in vpc-far. */
  function estate({ admits = "10.0.0.0/16", there = "", back = PEERING as object, publicIp = "" }) {
    const VpcId = "vpc-far";
    const open = { RuleNumber: 1, Protocol: "-1", RuleAction: "allow", CidrBlock: "0.0.0.0/0" };
    const Routes = [
      { DestinationCidrBlock: "10.1.0.0/16", GatewayId: "local" },
      { DestinationCidrBlock: "10.0.0.0/16", ...back },
      { DestinationCidrBlock: "0.0.0.0/0", GatewayId: "igw-far" },
    ].map((route) => ({ State: "active", ...route }));
    const [interfaces, subnets] = hosts(
      aHost("10.1.2.5", ["db"], { VpcId, Association: publicIp ? { PublicIp: publicIp } : undefined }),
    );
    const Entries = [true, false].map((Egress) => ({ ...open, Egress }));
    const more = [
      groups(aGroup("db", allow("tcp/5432", admits), { VpcId })),
      interfaces,
      subnets,
      { Vpcs: [{ VpcId, CidrBlock: "10.1.0.0/16" }] },
      { RouteTables: [{ RouteTableId: "rtb-far", VpcId, Routes, Associations: [{ Main: true }] }] },
      { NetworkAcls: [{ NetworkAclId: "acl-far", VpcId, Entries, Associations: [{ SubnetId: "subnet-10.1.2" }] }] },
      {
        VpcPeeringConnections: [
          {
            ...PEERING,
            Status: { Code: "active" },
            RequesterVpcInfo: { VpcId: "vpc-main" },
            AccepterVpcInfo: { VpcId },
          },
        ],
      },
    ];
    const routes = ["0.0.0.0/0 nat-1", ...(there ? [`10.1.0.0/16 ${there}`] : [])];
    return aVpc({ groups: { app: [] }, hosts: [{ name: "app" }], subnets: { private: { routes } }, more });
  }
  const publicIp = "198.51.100.9";

  it.each([
    { name: "a peering", spec: { there: "pcx-1" }, found: [REACHABLE] },
    { name: "no route", spec: {}, found: LATENT },
    { name: "no route back", spec: { there: "pcx-1", back: { State: "blackhole", ...PEERING } }, found: LATENT },
    { name: "no route, and a closed group", spec: { admits: OFFICE }, found: [BLOCKED] },
    { name: "a hub that was not read", spec: { there: "tgw-1" }, found: [UNKNOWN] },
    { name: "an appliance may change the source", spec: { there: "eni-1", admits: OFFICE }, found: [] },
    { name: "from the NAT address", spec: { admits: "192.0.2.1/32", publicIp }, found: [REACHABLE] },
    { name: "another address is admitted", spec: { admits: "192.0.2.9/32", publicIp }, found: [BLOCKED] },
  ])("$name", async ({ spec, found }) => {
    expect(await verdicts(estate(spec), "group:app group:db")).toEqual(found);
  });

  it.each([
    { ends: "10.0.1.10 group:db", spec: { there: "pcx-1", admits: "sg-app" }, found: [REACHABLE] },
    { ends: "group:app 10.1.2.5", spec: { there: "pcx-1" }, found: [REACHABLE] },
    { ends: "group:app 10.1.2.5", spec: { there: "tgw-1" }, found: [UNKNOWN] },
    { ends: `group:app ${publicIp}`, spec: { there: "pcx-1", publicIp }, found: [BLOCKED] },
    { ends: "nat:egress group:db", spec: { admits: "192.0.2.1/32", publicIp }, found: [REACHABLE] },
  ])("finds the host that is meant by $ends", async ({ ends, spec, found }) => {
    expect(await verdicts(estate(spec), ends)).toEqual(found);
  });
});

it("lists the hosts that a finding is about, and no others", async () => {
  const all = groups(aGroup("app"), aGroup("db"), aGroup("ops", allow("tcp/5432", "sg-app")));
  const members = hosts(
    aHost("10.0.1.5", ["app"]),
    aHost("10.0.2.5", ["db"]),
    aHost("10.0.2.6", ["db", "ops"]),
    aHost("10.0.2.7", ["db"]),
  );
  const report = await scanAws([all, members], flows("require group:app group:db", "forbid group:app group:db"));

  expect(findingsOf(report, "flow-").map(({ check, hosts: named }) => [check, named?.map(({ id }) => id)])).toEqual([
    ["flow-forbidden", ["eni-10.0.2.6"]],
    ["flow-blocked", ["eni-10.0.2.5", "eni-10.0.2.7"]],
  ]);
});

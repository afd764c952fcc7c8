import { describe, expect, it } from "vitest";
import { EstateIndex, heldKeys } from "../../shared/analysis/estate-index.ts";
import { Lookups } from "../../shared/analysis/lookups.ts";
import { mapOf } from "../../shared/paths/network-map.ts";
import { publicPathsInto } from "../../shared/paths/public-paths.ts";
import { readScope } from "../../shared/snapshot/read.ts";
import { allow } from "../support/aws.ts";
import { anNlb, withReplies } from "../support/front-ends.ts";
import { anAwsEstate, withoutReplies } from "../support/hub.ts";
import { findingsOf, scanOf } from "../support/scan.ts";

const [ANYONE, HUB, OFFICE] = ["0.0.0.0/0", "10.1.0.0/16", "203.0.113.0/24"];
const PUBLIC_ROUTE = `${ANYONE} igw-1`;
const TABLES = { hub: ["10.2.0.0/16 db"], db: ["10.1.0.0/16 hub"] };

/** A public NLB in `hub` forwards 443 to port 5432 of `db`, in another account. */
function estate({ link = "tgw-1", admits = [HUB], nlb = {}, hub = {}, db = {}, tables = TABLES, more = {} } = {}) {
  const vpcs = {
    hub: { publicRoutes: [PUBLIC_ROUTE, `10.0.0.0/8 ${link}`], ...hub },
    db: { routes: [`${HUB} ${link}`], ingress: [allow("tcp/5432", ...admits)], ...db },
    ...more,
  };
  const links =
    link === "tgw-1" ? { gateways: { [link]: { owner: "hub", tables } } } : { peerings: { [link]: ["hub", "db"] } };
  return withReplies(anAwsEstate({ vpcs, ...links }), 0, anNlb("hub", 1, { targets: ["10.2.1.10"], ...nlb }));
}

async function verdictsOn(snapshots) {
  return findingsOf(await scanOf(snapshots), "lb-", "internet")
    .map(({ check, resource, reach }) => [check.replace("internet-", ""), resource.name, reach].join(" ").trim())
    .sort();
}

const [EXPOSED, BYPASSED] = [["exposure db reachable"], ["lb-allowlist-bypassed edge"]];
const BLOCKED = ["lb-health-check-blocked edge", "lb-traffic-blocked edge"];
const KEEPING = { admits: [OFFICE, "10.1.3.0/24"], nlb: { preserves: true } };

describe("a balancer's target in another account", () => {
  it.each([
    ["is exposed through a transit gateway", {}, EXPOSED],
    ["is exposed through a peering", { link: "pcx-1" }, EXPOSED],
    ["sees its clients across a peering", { ...KEEPING, link: "pcx-1" }, []],
    ["is exposed by its own open rule across a peering", { ...KEEPING, link: "pcx-1", admits: [ANYONE] }, EXPOSED],
    ["does not see its clients through a transit gateway", KEEPING, BYPASSED],
    [
      "does not see its clients in another region",
      { ...KEEPING, link: "pcx-1", db: { region: "eu-west-1" } },
      BYPASSED,
    ],
    ["is cut off by a blackhole", { tables: { ...TABLES, hub: ["10.2.0.0/16 blackhole"] } }, BLOCKED],
    ["is cut off with no route there", { hub: { publicRoutes: [PUBLIC_ROUTE] } }, BLOCKED],
    ["is cut off with no route back", { db: { routes: [] } }, BLOCKED],
    [
      "is cut off where nobody holds its address",
      { hub: { publicRoutes: [PUBLIC_ROUTE] }, nlb: { targets: ["10.9.0.1"] } },
      BLOCKED,
    ],
    [
      "is told from a host with the same address",
      { more: { twin: { block: 2, routes: [`${HUB} tgw-1`], ingress: [allow("tcp/5432", HUB)] } } },
      EXPOSED,
    ],
  ])("%s", async (_, spec, expected) => {
    expect(await verdictsOn(estate(spec))).toEqual(expected);
  });

  it("is reported on its own group, with the remedy at the listener and no command", async () => {
    const [finding] = findingsOf(await scanOf(estate({ admits: [ANYONE] })), "internet");
    expect(finding).toMatchObject({
      scope: "aws:100000000002:us-east-1",
      severity: "critical",
      traffic: [{ sources: [ANYONE], ports: ["5432"] }],
      hosts: [{ id: "eni-db", addresses: ["10.2.1.10"] }],
    });
    expect(finding.remedy.text).toContain("listener TCP 443 of edge in aws:100000000001:us-east-1");
    expect(finding.remedy.commands).toBeUndefined();
  });

  it("is not told to preserve addresses that a transit gateway would lose", async () => {
    const [{ remedy }] = findingsOf(await scanOf(estate({ admits: KEEPING.admits })), "lb-allowlist");
    expect(remedy.text).toContain("The targets cannot see these clients");
  });

  it("is exposed by a rule for a private NAT gateway on the way", async () => {
    const nat = {
      NatGatewayId: "nat-link",
      VpcId: "vpc-hub",
      SubnetId: "subnet-hub-link",
      ConnectivityType: "private",
    };
    const replies = [{ NatGateways: [{ ...nat, NatGatewayAddresses: [{ PrivateIp: "10.1.2.5" }] }] }];
    const hub = { publicRoutes: [PUBLIC_ROUTE, "10.2.0.0/16 nat-link"], linkRoutes: ["10.2.0.0/16 tgw-1"] };
    expect(await verdictsOn(withReplies(estate({ hub, admits: ["10.1.2.5/32"] }), 0, replies))).toEqual(EXPOSED);
  });

  it.each([false, true])("is followed through a balancer of its own, which keeps addresses: %s", async (preserves) => {
    const inner = anNlb("db", 2, { name: "inner", internal: true, port: 8000, targets: ["10.2.1.10"], preserves });
    const through = (source: string) =>
      withReplies(estate({ admits: [source], nlb: { targets: ["10.2.1.200"], targetPort: 8000 } }), 1, inner);
    const [seen, unseen] = preserves ? [HUB, "10.2.0.0/16"] : ["10.2.0.0/16", HUB];
    expect(await verdictsOn(through(seen))).toContain(EXPOSED[0]);
    expect(await verdictsOn(through(unseen))).not.toContain(EXPOSED[0]);
  });

  it("is followed through a second balancer in the hub", async () => {
    const snapshots = estate({
      hub: { routes: ["10.0.0.0/8 tgw-1"] },
      nlb: { targets: ["10.1.1.200"], targetPort: 8000 },
    });
    const inner = anNlb("hub", 1, { name: "inner", internal: true, port: 8000, targets: ["10.2.1.10"] });
    expect(await verdictsOn(withReplies(snapshots, 0, inner))).toEqual(EXPOSED);
  });

  const kinds = [...new Set(estate().flatMap(({ replies }) => replies.map(({ body }) => Object.keys(body)[0])))];
  it.each(kinds.filter((kind) => kind !== "SecurityGroups"))("is never cleared by the lack of %s", async (kind) => {
    const report = await scanOf(withoutReplies(estate({ admits: [ANYONE] }), kind));
    const [{ reach, notes }] = findingsOf(report, "internet");
    expect(reach === "latent" ? notes.join() : reach).toMatch(/^reachable|^unknown|This assumes/);
    expect(findingsOf(report, "lb-")).toEqual([]);
  });

  it("makes its scope look up no other spoke", () => {
    const tables = { ...TABLES, hub: [...TABLES.hub, "10.3.0.0/16 web"], web: TABLES.db };
    const more = { web: { routes: [`${HUB} tgw-1`] } };
    const scopes = estate({ tables, more, nlb: { targets: ["10.2.1.10", "10.3.1.10"] } }).map(readScope);
    const lookups = new Lookups();
    const index = new EstateIndex(scopes, lookups);
    expect(publicPathsInto(mapOf(scopes[1], index)).map(({ end }) => end.id)).toEqual(["eni-db"]);
    const loaded = scopes.filter((scope) => heldKeys(scope).some((key) => lookups.follows.has(key)));
    expect(loaded.map(({ id }) => id)).toEqual([scopes[0].id, scopes[1].id]);
  });
});

describe("a host behind a hub whose rules are not known", () => {
  const appliance = (overrides = {}) => ({
    NetworkInterfaceId: "eni-wall",
    VpcId: "vpc-hub",
    SubnetId: "subnet-hub-public",
    PrivateIpAddress: "10.1.3.9",
    Association: { PublicIp: "192.0.2.9" },
    Attachment: { InstanceId: "i-wall" },
    SourceDestCheck: false,
    Groups: [],
    ...overrides,
  });
  async function findingWith(more: object[], { tables = TABLES, routes = [`${ANYONE} tgw-1`], at = 0 } = {}) {
    const hub = { publicRoutes: [PUBLIC_ROUTE, "10.0.0.0/8 tgw-1"] };
    const vpcs = { hub, db: { routes, ingress: [allow("tcp/5432", ANYONE)] } };
    const snapshots = anAwsEstate({ vpcs, gateways: { "tgw-1": { owner: "hub", tables } } });
    return findingsOf(await scanOf(withReplies(snapshots, at, more)), "internet")[0];
  }
  const WALL = [{ NetworkInterfaces: [appliance()] }];

  it("is unknown if a connected network has an appliance with a public address", async () => {
    const { reach, notes, remedy } = await findingWith(WALL);
    expect([reach, remedy.commands, remedy.sources]).toEqual(["unknown", undefined, undefined]);
    expect(notes.join()).toContain("appliance i-wall");
  });

  it.each([
    ["only a NAT gateway", [], {}],
    ["an appliance with no public address", [{ NetworkInterfaces: [appliance({ Association: undefined })] }], {}],
    ["a public host that forwards nothing", [{ NetworkInterfaces: [appliance({ SourceDestCheck: true })] }], {}],
    ["an appliance that the gateway's table keeps apart", WALL, { tables: { ...TABLES, db: [] } }],
    ["a narrow route", [], { routes: [`${HUB} tgw-1`] }],
    ["a firewall endpoint", [], { routes: [`${ANYONE} vpce-1`] }],
    ["an internal NLB", anNlb("db", 2, { internal: true, targets: ["10.2.1.10"] }), { routes: [], at: 1 }],
  ])("is latent with %s, and the finding states the assumption", async (_, more, spec) => {
    const { reach, notes } = await findingWith(more, spec);
    expect([reach, notes]).toEqual(["latent", [expect.stringContaining("This assumes")]]);
  });

  it("assumes nothing where no route leads to a hub", async () => {
    expect(await findingWith(WALL, { routes: [] })).toMatchObject({ reach: "latent", notes: [] });
  });

  it.each([
    ["10.1.1.0/24", "vpce-1", "unknown"],
    ["10.1.1.0/24", "igw-1", "unknown"],
    ["10.1.2.0/24", "igw-1", "reachable"],
  ])("with a gateway route table for %s and a default route to %s is %s", async (steered, next, reach) => {
    const vpcs = { a: { publicIp: "192.0.2.10", routes: [`${ANYONE} ${next}`], ingress: [allow("tcp/22", ANYONE)] } };
    const Routes = [{ DestinationCidrBlock: steered, GatewayId: "vpce-1" }];
    const table = { RouteTableId: "rtb-edge", VpcId: "vpc-a", Routes, Associations: [{ GatewayId: "igw-1" }] };
    expect(await verdictsOn(withReplies(anAwsEstate({ vpcs }), 0, [{ RouteTables: [table] }]))).toEqual([
      `exposure a ${reach}`,
    ]);
  });
});

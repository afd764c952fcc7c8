import { describe, expect, it } from "vitest";
import { aGroup, allow, groups } from "../../support/aws.ts";
import { findingsOf } from "../../support/scan.ts";
import { aHost, anAcl, brief, flows, hosts, scanAws } from "./support.ts";

const REQUIRE = "require group:app group:db";
const FORBID = "forbid group:app group:db";
const BLOCKED = ["flow-blocked db: TCP 5432 from group:app"];
const OPEN = ["flow-forbidden db: TCP 5432 from group:app"];

const db = (...sources: string[]) => aGroup("db", allow("tcp/5432", ...sources));
const app = (...destinations: string[]) =>
  aGroup("app", [], { IpPermissionsEgress: allow("tcp/5432", ...destinations) });
const APP = aGroup("app");
const PAIR = hosts(aHost("10.0.1.5", ["app"]), aHost("10.0.2.5", ["db"]));
const PUBLIC_PAIR = hosts(
  aHost("10.0.1.5", ["app"]),
  aHost("10.0.2.5", ["db"], { Association: { PublicIp: "198.51.100.9" } }),
);
const OUT = "out allow all 0.0.0.0/0";
const IN = "in allow all 0.0.0.0/0";
const acls = (...NetworkAcls: object[]) => ({ NetworkAcls });

describe("a flow between two groups", () => {
  it.each([
    { name: "admitted by group", estate: [groups(APP, db("sg-app")), PAIR], passes: true },
    { name: "admitted by address", estate: [groups(APP, db("10.0.1.0/24")), PAIR], passes: true },
    { name: "another range is admitted", estate: [groups(APP, db("10.0.9.0/24")), PAIR], passes: false },
    { name: "egress by group", estate: [groups(app("sg-db"), db("sg-app")), PAIR], passes: true },
    { name: "egress by address", estate: [groups(app("10.0.2.0/24"), db("sg-app")), PAIR], passes: true },
    { name: "no egress", estate: [groups(app(), db("sg-app")), PAIR], passes: false },
    { name: "::/0 admits no IPv4 host", estate: [groups(APP, db("::/0")), PAIR], passes: false },
    {
      name: "the destination's other group admits the network",
      estate: [
        groups(APP, db(), aGroup("ops", allow("all", "10.0.0.0/16"))),
        hosts(aHost("10.0.1.5", ["app"]), aHost("10.0.2.5", ["db", "ops"])),
      ],
      passes: true,
    },
    {
      name: "the source's other group is admitted, and lets it out",
      estate: [
        groups(app(), db("sg-ops"), aGroup("ops")),
        hosts(aHost("10.0.1.5", ["app", "ops"]), aHost("10.0.2.5", ["db"])),
      ],
      passes: true,
    },
    ...[
      { name: "an ACL that denies it", acl: anAcl("10.0.2", "in deny tcp/5432 10.0.1.0/24", IN, OUT), passes: false },
      { name: "an ACL that drops the reply", acl: anAcl("10.0.2", IN), passes: false },
      { name: "the source's ACL lets nothing out", acl: anAcl("10.0.1", IN), passes: false },
      { name: "the source's ACL lets no reply in", acl: anAcl("10.0.1", OUT), passes: false },
    ].map(({ acl, ...row }) => ({ ...row, estate: [groups(APP, db("sg-app")), PAIR, acls(acl)] })),
    {
      name: "an ACL does not act within its subnet",
      estate: [
        groups(APP, db("sg-app")),
        hosts(aHost("10.0.1.5", ["app"]), aHost("10.0.1.6", ["db"])),
        acls(anAcl("10.0.1")),
      ],
      passes: true,
    },
    { name: "groups only: by group", estate: [groups(APP, db("sg-app"))], passes: true },
    { name: "groups only: 0.0.0.0/0 holds every group", estate: [groups(APP, db("0.0.0.0/0"))], passes: true },
    { name: "groups only: an office is no member", estate: [groups(APP, db("203.0.113.0/24"))], passes: false },
    { name: "groups only: no egress", estate: [groups(app(), db("sg-app"))], passes: false },
    { name: "no members yet: the network's range", estate: [groups(APP, db("10.0.0.0/16")), hosts()], passes: true },
  ])("$name", async ({ estate, passes }) => {
    expect(brief(await scanAws(estate, flows(REQUIRE, FORBID)))).toEqual(passes ? OPEN : BLOCKED);
  });

  it.each([
    { name: "a private range, with no addresses known", estate: [groups(APP, db("10.0.0.0/16"))] },
    { name: "a prefix list that was not read", estate: [groups(APP, db("pl-unread")), PAIR] },
    {
      name: "a group that was not read",
      estate: [groups(APP, db()), hosts(aHost("10.0.1.5", ["app"]), aHost("10.0.2.5", ["db", "unread"]))],
    },
  ])("says neither for $name", async ({ estate }) => {
    expect(brief(await scanAws(estate, flows(REQUIRE, FORBID)))).toEqual([]);
  });

  it("needs every member to pass, and none, and shows which one fails", async () => {
    const members = hosts(aHost("10.0.1.5", ["app"]), aHost("10.0.1.200", ["app"]), aHost("10.0.2.5", ["db"]));
    const found = findingsOf(await scanAws([groups(APP, db("10.0.1.0/25")), members], flows(REQUIRE, FORBID)), "flow-");

    expect(found.map(({ check, witness }) => [check, witness?.packet.source, witness?.packet.destination])).toEqual([
      ["flow-forbidden", "10.0.1.5", "10.0.2.5"],
      ["flow-blocked", "10.0.1.200", "10.0.2.5"],
    ]);
  });

  it("forbids secondary and IPv6 addresses too, but does not require them", async () => {
    const more = {
      PrivateIpAddresses: [{ PrivateIpAddress: "10.0.1.99" }],
      Ipv6Addresses: [{ Ipv6Address: "2001:db8::5" }],
    };
    const members = hosts(
      aHost("10.0.1.5", ["app"], more),
      aHost("10.0.2.5", ["db"], { Ipv6Addresses: [{ Ipv6Address: "2001:db8::6" }] }),
    );
    const findingsFor = async (source, flow) =>
      brief(await scanAws([groups(app("sg-db"), db(source)), members], flows(flow)));

    expect(await findingsFor("10.0.1.99/32", FORBID)).toEqual(OPEN);
    expect(await findingsFor("2001:db8::/64", FORBID)).toEqual(OPEN);
    expect(await findingsFor("10.0.1.5/32", REQUIRE)).toEqual([]);
  });

  it.each([
    { replies: "32768-61000", blocked: [] },
    { replies: "443", blocked: BLOCKED },
  ])("with replies only to port $replies, which a client must happen to use", async ({ replies, blocked }) => {
    const estate = [groups(APP, db("sg-app")), PAIR, acls(anAcl("10.0.2", IN, `out allow tcp/${replies} 10.0.0.0/16`))];

    expect(brief(await scanAws(estate, flows(REQUIRE, FORBID)))).toEqual([
      `${OPEN[0]} (source port ${replies})`,
      ...blocked,
    ]);
  });

  it("names the firewall that drops it, and follows the packet that far", async () => {
    const estate = [groups(APP, db("sg-app")), PAIR, acls(anAcl("10.0.2", "in deny tcp/5432 10.0.1.0/24", IN, OUT))];
    const [finding] = findingsOf(await scanAws(estate, flows(REQUIRE)), "flow-");

    expect(finding?.remedy.text).toBe("Allow TCP 5432 from group:app to db in the ingress of acl-10.0.2.");
    expect(finding?.rules.map(({ text }) => text)).toEqual(["deny TCP 5432 from 10.0.1.0/24"]);
    expect(finding?.witness?.path?.map(({ name, outcome }) => `${name} ${outcome}`)).toEqual([
      "app passes",
      "of subnet-10.0.1 unknown",
      "acl-10.0.2 on subnet-10.0.2 blocks",
    ]);
  });

  it("leaves out what an exception accepts", async () => {
    const exception = `exceptions: [{ check: flow-forbidden, match: { name: db }, from: "group:app", protocol: tcp, ports: 1, reason: Known }]`;
    const open = aGroup("db", [allow("tcp/1", "sg-app"), allow("tcp/2", "sg-app")]);
    const report = await scanAws([groups(APP, open)], flows(`${FORBID} 1-9`) + exception);

    expect(brief(report)).toEqual(["flow-forbidden db: TCP 2 from group:app"]);
    expect(findingsOf(report, "flow-")[0]?.rules).toHaveLength(1);
  });
});

describe("a flow with addresses", () => {
  it.each([
    { flow: "require 203.0.113.0/24 group:db", admits: "203.0.113.0/24", found: [] },
    {
      flow: "require 203.0.113.0/24 group:db",
      admits: "203.0.113.0/25",
      found: ["flow-blocked db: TCP 5432 from 203.0.113.128/25"],
    },
    { flow: "require 2001:db8::/48 group:db", admits: "203.0.113.0/24", found: [] },
    { flow: "require 10.0.1.5 group:db", admits: "sg-app", found: [] },
    { flow: "require * group:db", admits: "0.0.0.0/0", found: [] },
    { flow: "require * group:db", admits: "sg-app", found: ["flow-blocked db: TCP 5432 from 0.0.0.0/0"] },
    { flow: "forbid Internet group:db", admits: "sg-app", found: [] },
    {
      flow: "forbid Internet group:db",
      admits: "203.0.113.7/32",
      found: ["flow-forbidden db: TCP 5432 from 203.0.113.7"],
    },
    { flow: "forbid 10.0.1.0/24 group:db", admits: "sg-app", found: ["flow-forbidden db: TCP 5432 from 10.0.1.5"] },
    {
      flow: "forbid group:app 10.0.2.0/24",
      admits: "sg-app",
      found: ["flow-forbidden db: TCP 5432 from group:app to 10.0.2.5"],
    },
    { flow: "forbid group:app 10.0.2.0/24", admits: "sg-db", found: [] },
    {
      flow: "forbid 10.0.1.0/24 10.0.2.5",
      admits: "sg-app",
      found: ["flow-forbidden db: TCP 5432 from 10.0.1.5 to 10.0.2.5"],
    },
    {
      flow: "forbid group:app 192.0.2.0/24",
      admits: "sg-app",
      found: ["flow-forbidden app: TCP 5432 to 192.0.2.0/24"],
    },
    { flow: "require group:app 0.0.0.0/0 443", admits: "sg-app", found: [] },
  ])("$flow, where db admits $admits", async ({ flow, admits, found }) => {
    expect(brief(await scanAws([groups(APP, db(admits)), PUBLIC_PAIR], flows(flow)))).toEqual(found);
  });

  it.each([
    { flow: "forbid 0.0.0.0/0 group:db", found: OPEN },
    { flow: "require 10.0.1.5 group:db", found: [] },
    { flow: "forbid group:app 10.0.9.9", found: [] },
    { flow: "require 192.168.0.0/16 group:db", found: ["flow-blocked db: TCP 5432 from 192.168.0.0/16"] },
  ])("$flow, with groups only", async ({ flow, found }) => {
    expect(brief(await scanAws([groups(APP, db("sg-app"))], flows(flow)))).toEqual(found);
  });

  it("does not take the estate's own IPv6 addresses for the Internet", async () => {
    const ipv6 = (Ipv6Address: string) => ({ Ipv6Addresses: [{ Ipv6Address }] });
    const members = hosts(
      aHost("10.0.1.5", ["app"], ipv6("2001:db8::5")),
      aHost("10.0.2.5", ["db"], ipv6("2001:db8::6")),
    );

    expect(
      brief(await scanAws([groups(app("sg-db"), db("sg-app")), members], flows("forbid Internet group:db"))),
    ).toEqual([]);
  });

  it("checks egress towards an address that no host holds yet", async () => {
    const report = await scanAws([groups(app(), db()), PAIR], flows("require group:app 10.0.2.9"));

    expect(brief(report)).toEqual(["flow-blocked app: TCP 5432 to 10.0.2.9"]);
  });

  it("knows a destination by its public address", async () => {
    const members = hosts(aHost("10.0.2.5", ["db"], { Association: { PublicIp: "198.51.100.9" } }));

    expect(brief(await scanAws([groups(db()), members], flows("require 203.0.113.7 198.51.100.9")))).toEqual([
      "flow-blocked db: TCP 5432 from 203.0.113.7 to 10.0.2.5",
    ]);
  });

  it.each([
    { client: "203.0.113.0/24", found: [] },
    { client: "198.51.100.0/24", found: ["flow-blocked db: TCP 5432 from 198.51.100.0/24"] },
  ])("lets $client come through a balancer only if that admits it", async ({ client, found }) => {
    const arn = "arn:aws:elasticloadbalancing:us-east-1:111111111111";
    const [LoadBalancerArn, TargetGroupArn] = [`${arn}:loadbalancer/net/front/1`, `${arn}:targetgroup/db/1`];
    const balancer = [
      {
        LoadBalancers: [
          {
            LoadBalancerArn,
            LoadBalancerName: "front",
            Type: "network",
            Scheme: "internet-facing",
            VpcId: "vpc-main",
            SecurityGroups: ["sg-front"],
            AvailabilityZones: [{ SubnetId: "subnet-10.0.1" }],
          },
        ],
      },
      {
        Listeners: [
          {
            ListenerArn: `${arn}:listener/net/front/1/1`,
            LoadBalancerArn,
            Protocol: "TCP",
            Port: 15432,
            DefaultActions: [{ Type: "forward", TargetGroupArn }],
          },
        ],
      },
      {
        TargetGroups: [
          { TargetGroupArn, TargetGroupName: "db", Protocol: "TCP", Port: 5432, TargetType: "ip", VpcId: "vpc-main" },
        ],
      },
      {
        TargetGroupArn,
        TargetHealthDescriptions: [{ Target: { Id: "10.0.2.5", Port: 5432 }, TargetHealth: { State: "healthy" } }],
      },
    ];
    const estate = [groups(APP, db("sg-front"), aGroup("front", allow("tcp/15432", "203.0.113.0/24"))), PAIR, balancer];

    expect(brief(await scanAws(estate, flows(`require ${client} group:db`)))).toEqual(found);
  });
});

describe("the names in a flow", () => {
  const twin = (group, ingress: object[] = []) => ({
    ...group,
    GroupId: `${group.GroupId}-far`,
    VpcId: "vpc-far",
    IpPermissions: ingress,
  });
  const TWO = [groups(APP, db("sg-app"), twin(APP), twin(db()))];

  it("pairs each destination of a glob with the source in its own network", async () => {
    const found = findingsOf(await scanAws(TWO, flows("require group:app group:db*")), "flow-", "reference-");

    expect(found.map(({ check, resource }) => [check, resource.id])).toEqual([["flow-blocked", "sg-db-far"]]);
  });

  it.each([
    { flow: REQUIRE, cause: "group:db", says: /fit it equally well/ },
    { flow: "forbid group:ap group:db*", cause: "group:ap", says: /no security group that was read/ },
    { flow: "require nat:gone group:db*", cause: "nat:gone", says: /no NAT gateway/ },
  ])("reports $cause as unresolved, and never as fine", async ({ flow, cause, says }) => {
    const found = findingsOf(await scanAws(TWO, flows(flow)), "flow-", "reference-");

    expect(found).toMatchObject([{ check: "reference-unresolved", cause, summary: expect.stringMatching(says) }]);
  });
});

it.each([
  ["forbid internet group:db", db("0.0.0.0/0"), "The Internet may be able to reach db"],

  ["forbid group:app group:db", db("sg-app"), "group:app may be able to reach db"],
])("starts the summary of %s with a capital, unless with a name", async (flow, group, start) => {
  const [{ summary }] = findingsOf(await scanAws([groups(APP, group), PUBLIC_PAIR], flows(flow)), "flow-");

  expect(summary).toBe(`${start} on TCP 5432`);
});

it("does not say that a forbidden flow can arrive while its path is unknown", async () => {
  const report = await scanAws([groups(APP, db("sg-app"))], flows("forbid group:app group:db"));

  expect(findingsOf(report, "flow-")).toMatchObject([
    { reach: "unknown", summary: "group:app may be able to reach db on TCP 5432" },
  ]);
});

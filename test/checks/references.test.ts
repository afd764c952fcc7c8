import { expect, it } from "vitest";
import { aGroup, allow, awsSnapshot, groups, prefixList } from "../support/aws.ts";
import { findingsOf, lintOf, scanOf, trafficIn } from "../support/scan.ts";

const from = (peer) => `firewalls: [{ match: { name: web }, ingress: { from: "${peer}", protocol: tcp, ports: 22 } }]`;
const elsewhere = (name, id) => aGroup(name, [], { GroupId: id, VpcId: `vpc-of-${id}` });
const checksIn = (report) => findingsOf(report, "drift", "reference").map(({ check }) => check);

it.each([
  {
    name: "the firewall's own network comes first",
    peer: "group:ci",
    others: [aGroup("ci"), elsewhere("ci", "sg-1")],
    live: ["sg-ci"],
    checks: [],
  },
  { name: "then its scope", peer: "group:ci", others: [elsewhere("ci", "sg-1")], live: ["sg-1"], checks: [] },
  {
    name: "a glob makes a union",
    peer: "group:ci-*",
    others: [aGroup("ci-a"), aGroup("ci-b")],
    live: ["sg-ci-a", "sg-ci-b"],
    checks: [],
  },
  {
    name: "a name that nothing has is unresolved, not drift",
    peer: "group:ci",
    others: [],
    live: ["sg-1"],
    checks: ["reference-unresolved"],
  },
  {
    name: "an unresolved group excuses no address",
    peer: "group:ci",
    others: [],
    live: ["10.0.0.0/8"],
    checks: ["drift-added", "reference-unresolved"],
  },
])("$name", async ({ peer, others, live, checks }) => {
  const report = await scanOf(awsSnapshot([groups(aGroup("web", allow("tcp/22", ...live)), ...others)]), from(peer));

  expect(checksIn(report)).toEqual(checks);
});

it("lists the candidates of an ambiguous name, and still compares the rest", async () => {
  const web = aGroup("web", [...allow("tcp/22", "sg-1"), ...allow("tcp/23", "sg-1")]);
  const report = await scanOf(
    awsSnapshot([groups(web, elsewhere("ci", "sg-1"), elsewhere("ci", "sg-2"))]),
    from("group:ci"),
  );

  expect(findingsOf(report, "reference")).toMatchObject([
    { candidates: [expect.stringContaining("sg-1"), expect.stringContaining("sg-2")] },
  ]);
  expect(trafficIn(findingsOf(report, "drift"))).toEqual(["TCP 23 from group:sg-1"]);
});

it("never takes an unread prefix list for an empty one", async () => {
  const snapshot = awsSnapshot([groups(aGroup("web", allow("tcp/22", "pl-office"))), ...prefixList("office")]);

  expect(checksIn(await scanOf(snapshot))).toEqual(["reference-unresolved"]);
  expect(checksIn(await scanOf(snapshot, from("192.0.2.0/24")))).toEqual(["reference-unresolved"]);
});

it("is quiet about an unread list in egress that nothing compares", async () => {
  const snapshot = awsSnapshot([groups(aGroup("web", [], { IpPermissionsEgress: allow("tcp/443", "pl-s3") }))]);

  expect(checksIn(await scanOf(snapshot))).toEqual([]);
});

it.each(["nat:prod", "group:ci", "list:office"])("lint leaves %s to a scan", async (peer) => {
  expect((await lintOf(from(peer))).findings).toEqual([]);
});

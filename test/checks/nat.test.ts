import { describe, expect, it } from "vitest";
import { aGateway, aGroup, allow, awsSnapshot, egress, groups, prefixList } from "../support/aws.ts";
import { anNsg, azureEgress, azureSnapshot, nsgs } from "../support/azure.ts";
import { memoryStore } from "../support/memory.ts";
import { findingsOf, NOW, scanOf, trafficIn } from "../support/scan.ts";

const [OLD, NEW, OTHER] = ["192.0.2.10", "192.0.2.20", "192.0.2.30"];
const OWNER = "aws:222222222222:eu-west-1";

const owner = (gateways, options = {}) => awsSnapshot(egress(gateways, options), OWNER);
const trusting = (...sources) => awsSnapshot([groups(aGroup("db", allow("tcp/5432", ...sources)))]);
const declaring = (peer) =>
  `firewalls: [{ match: { name: db }, ingress: { from: "${peer}", protocol: tcp, ports: 5432 } }]`;
const brief = (report) =>
  findingsOf(report, "nat", "drift", "reference", "internet").map(({ check, cause, severity }) =>
    [check, cause, severity].filter(Boolean).join(" "),
  );

/** Scans each estate a day after the one before, with one memory, and gives the last report. */
async function afterScans(estates, baseline = "") {
  const state = memoryStore();
  const reports = [];
  for (const estate of estates)
    reports.push(await scanOf(estate, baseline, { state, now: new Date(+NOW + reports.length * 86_400_000) }));
  return reports.at(-1);
}

const before = owner([aGateway("prod", [OLD])]);
const rebuilt = owner([aGateway("prod", [NEW])]);

describe("nat-stale, from memory", () => {
  it("names the old address, its gateway, when it went and its successor", async () => {
    const { findings } = await afterScans([[before], [rebuilt, trusting(OLD)]]);

    expect(findings).toMatchObject([
      {
        check: "nat-stale",
        severity: "high",
        history: {
          address: OLD,
          gateway: { name: "prod", scope: OWNER },
          goneAt: "2030-03-02T12:00:00.000Z",
          custody: "released",
          successors: [NEW],
        },
        notes: [expect.stringContaining("whoever is handed it next is let in"), expect.stringContaining("locked out")],
        remedy: { text: `Replace ${OLD} with ${NEW}.` },
      },
    ]);
  });

  it.each([
    {
      name: "is medium while the address is still ours",
      after: owner([aGateway("prod", [NEW])], { spare: [OLD] }),
      found: [`nat-stale ${OLD} medium`],
    },
    {
      name: "is high where that could not be seen",
      after: awsSnapshot([{ NatGateways: [] }], OWNER),
      found: [`nat-stale ${OLD} high`],
    },
    { name: "needs no successor", after: owner([]), found: [`nat-stale ${OLD} high`] },
    {
      name: "stays after the new address was added beside the old",
      sources: [OLD, NEW],
      found: [`nat-stale ${OLD} high`],
    },
    { name: "spares a wider range", sources: ["192.0.2.8/29"], found: [] },
    { name: "spares a foreign address", sources: ["203.0.113.7"], found: [] },
    { name: "spares an address that moved to another gateway", after: owner([aGateway("central", [OLD])]), found: [] },
    { name: "waits while the owner's gateways were not collected", after: awsSnapshot([groups()], OWNER), found: [] },
    {
      name: "waits while the owner cannot be read",
      after: awsSnapshot([], OWNER, { errors: [{ call: "ec2:DescribeNatGateways", message: "no" }] }),
      found: [],
    },
    { name: "waits on half a list", after: awsSnapshot([{ NatGateways: [], NextToken: "more" }], OWNER), found: [] },
  ])("$name", async ({ after = rebuilt, sources = [OLD], found }) => {
    expect(brief(await afterScans([[before], [after, trusting(...sources)]]))).toEqual(found);
  });

  it("outlives scans that skip the owner, and ends when the address returns", async () => {
    expect(brief(await afterScans([[before], [rebuilt], [trusting(OLD)]]))).toEqual([`nat-stale ${OLD} high`]);
    expect(brief(await afterScans([[before], [rebuilt], [before, trusting(OLD)]]))).toEqual([]);
  });

  it.each([
    {
      name: "an unnamed gateway by its subnet",
      old: { Tags: [] },
      next: [aGateway("prod", [NEW], { Tags: [] })],
      successors: [NEW],
    },
    {
      name: "an unnamed gateway by its network",
      old: { Tags: [] },
      next: [aGateway("moved", [NEW], { Tags: [] })],
      successors: [NEW],
    },
    {
      name: "a gateway in a rebuilt VPC by its name",
      old: {},
      next: [aGateway("prod", [NEW], { VpcId: "vpc-new", SubnetId: "subnet-new" })],
      successors: [NEW],
    },
    {
      name: "a gateway of another name and subnet that is new to its network",
      old: {},
      next: [aGateway("regional", [NEW], { SubnetId: undefined })],
      successors: [NEW],
    },
    { name: "no neighbour that was there all along", old: { Tags: [] }, next: [], successors: [] },
  ])("knows as successor $name", async ({ old, next, successors }) => {
    const neighbour = aGateway("zone-b", [OTHER]);
    const report = await afterScans([
      [owner([aGateway("prod", [OLD], old), neighbour])],
      [owner([...next, neighbour]), trusting(OLD)],
    ]);

    expect(findingsOf(report, "nat-stale")).toMatchObject([{ history: { successors } }]);
  });

  const deleted = (DeleteTime) => aGateway("prod", [OLD], { State: "deleted", DeleteTime });

  it("takes no namesake in another network for the successor of a gateway whose own network remains", async () => {
    const staging = aGateway("prod", [OTHER], { VpcId: "vpc-staging", SubnetId: "subnet-staging" });
    const vpcs = { Vpcs: [{ VpcId: "vpc-egress", CidrBlock: "10.0.0.0/16" }] };
    const estate = awsSnapshot([...egress([deleted("2030-03-01T11:30:00Z"), staging]), vpcs], OWNER);

    expect((await scanOf([estate, trusting(OLD)])).findings).toMatchObject([{ history: { successors: [] } }]);
  });

  it("knows that an address is held when its gateway went while the scope was being read", async () => {
    const estate = owner([deleted("2030-03-01T12:00:05Z")], { spare: [OLD] });

    expect(brief(await scanOf([estate, trusting(OLD)]))).toEqual([`nat-stale ${OLD} medium`]);
  });

  it("knows that an address is held by another account, which was read a moment earlier", async () => {
    const heir = awsSnapshot(egress([], { spare: [OLD] }), "aws:333333333333:eu-west-1", {
      time: "2030-03-02T11:59:59Z",
    });

    expect(brief(await afterScans([[before], [rebuilt, heir, trusting(OLD)]]))).toEqual([`nat-stale ${OLD} medium`]);
  });

  it.each([
    { first: OWNER, second: "aws:222222222222:unknown", found: [`nat-stale ${OLD} high`] },
    { first: "aws:unknown:unknown", second: OWNER, found: [`nat-stale ${OLD} high`] },
    // A participant of a shared VPC sees the network and not its gateways.
    { first: OWNER, second: "aws:333333333333:unknown", found: [] },
  ])("follows saved files that are named $first and then $second", async ({ first, second, found }) => {
    const estates = [[{ ...before, scope: first }], [{ ...rebuilt, scope: second }, trusting(OLD)]];

    expect(brief(await afterScans(estates))).toEqual(found);
  });

  it("leaves whole an exposure that happens to hold the address", async () => {
    const report = await afterScans([[before], [rebuilt, trusting(OLD, "0.0.0.0/0")]]);

    expect(trafficIn(report.findings)).toEqual(["TCP 5432 from 0.0.0.0/0", `TCP 5432 from ${OLD}`]);
  });

  it("recovers from a scan on a machine whose clock was years ahead", async () => {
    const estates = [[{ ...before, time: "2040-01-01T00:00:00Z" }], [rebuilt, trusting(OLD)]];

    expect(brief(await afterScans(estates))).toEqual([`nat-stale ${OLD} high`]);
  });

  it("asks to replace the address that the rule names, with those of its own family", async () => {
    const azure = (...addresses) => azureSnapshot(azureEgress("prod", addresses));
    const report = await afterScans([[azure("192.0.2.0/30")], [azure(NEW, "2001:db8::1"), trusting("192.0.2.1")]]);

    expect(report.findings).toMatchObject([{ remedy: { text: `Replace 192.0.2.1 with ${NEW}.` } }]);
  });

  const entry = (Egress) => ({ RuleNumber: 100, RuleAction: "allow", Protocol: "-1", Egress, CidrBlock: `${OLD}/32` });
  it.each([
    {
      kind: "security-group",
      list: awsSnapshot([groups(aGroup("db", allow("tcp/5432", "pl-nat"))), ...prefixList("nat", [`${OLD}/32`])]),
    },
    { kind: "prefix-list", list: awsSnapshot(prefixList("unused", [`${OLD}/32`])) },
    { kind: "network-acl", list: awsSnapshot([{ NetworkAcls: [{ NetworkAclId: "acl-1", Entries: [entry(false)] }] }]) },
    {
      kind: "kubernetes-api",
      list: awsSnapshot([{ cluster: { name: "prod", resourcesVpcConfig: { publicAccessCidrs: [`${OLD}/32`] } } }]),
    },
    {
      kind: "network-security-group",
      list: azureSnapshot([nsgs(anNsg("db", [`100 Allow Tcp/1433 203.0.113.7,${OLD}`]))]),
    },
  ])("searches a $kind", async ({ kind, list }) => {
    expect(findingsOf(await afterScans([[before], [rebuilt, list]]), "nat")).toMatchObject([
      { check: "nat-stale", resource: { kind } },
    ]);
  });

  it("spares a rule that denies the address, or that a deny overrules", async () => {
    const denying = azureSnapshot([nsgs(anNsg("db", [`100 Deny */* ${OLD}`, `200 Allow Tcp/1433 ${OLD}`]))]);

    expect(findingsOf(await afterScans([[before], [rebuilt, denying]]), "nat")).toEqual([]);
  });

  it.each([
    { name: "the whole prefix", source: "192.0.2.0/30", found: ["nat-stale 192.0.2.0/30 high"] },
    { name: "one address of it", source: "192.0.2.1", found: ["nat-stale 192.0.2.0/30 high"] },
    { name: "but no wider block", source: "192.0.2.0/29", found: [] },
  ])("follows an Azure prefix: $name", async ({ source, found }) => {
    const azure = (prefix) => azureSnapshot(azureEgress("prod", [prefix]));

    expect(brief(await afterScans([[azure("192.0.2.0/30")], [azure("198.51.100.0/30"), trusting(source)]]))).toEqual(
      found,
    );
  });

  it("does not take unread public IPs for a gateway that lost its address", async () => {
    const [gateways] = azureEgress("prod", [OLD]);

    expect(
      brief(
        await afterScans([[azureSnapshot(azureEgress("prod", [OLD]))], [azureSnapshot([gateways]), trusting(OLD)]]),
      ),
    ).toEqual([]);
  });

  it("finds a stale literal in the baseline after the firewall was mended, and calls none of it drift", async () => {
    const report = await afterScans([[before], [rebuilt, trusting(NEW)]], declaring(OLD));

    expect(report.findings).toMatchObject([
      {
        check: "nat-stale",
        summary: expect.stringContaining("The baseline of db"),
        rules: [{ file: "driftwall.yaml", line: 2 }],
      },
    ]);
  });
});

describe("with a declared gateway", () => {
  it.each([
    { name: "its address is no drift", live: [NEW], found: [] },
    { name: "a host with exactly its traffic is inferred to be stale", live: [OLD], found: [`nat-stale ${OLD} high`] },
    { name: "a host beside its address is only drift", live: [OLD, NEW], found: ["drift-added medium"] },
    {
      name: "a private host is no old NAT address",
      live: ["10.0.0.1"],
      found: ["drift-added medium", `nat-missing ${NEW} medium`],
    },
    {
      name: "nor is a block that is wider than the gateway's",
      live: ["203.0.113.0/28"],
      found: ["drift-added medium", `nat-missing ${NEW} medium`],
    },
    { name: "its absence is nat-missing", live: [], found: [`nat-missing ${NEW} medium`] },
    {
      name: "a broad range is nat-unscoped, and nothing else",
      live: ["0.0.0.0/0"],
      found: ["nat-unscoped nat:prod high"],
    },
  ])("$name", async ({ live, found }) => {
    expect(brief(await scanOf([rebuilt, trusting(...live)], declaring("nat:prod")))).toEqual(found);
  });

  it("infers nothing from a host with other traffic", async () => {
    const consumer = awsSnapshot([groups(aGroup("db", allow("tcp/22", OLD)))]);

    expect(brief(await scanOf([rebuilt, consumer], declaring("nat:prod")))).toEqual([
      "drift-added medium",
      `nat-missing ${NEW} medium`,
    ]);
  });

  it("infers nothing from a host that the baseline names for other traffic", async () => {
    const consumer = awsSnapshot([groups(aGroup("db", [...allow("tcp/22", OLD), ...allow("tcp/5432", OLD)]))]);
    const baseline = `firewalls:
      - match: { name: db }
        ingress: [{ from: "nat:prod", protocol: tcp, ports: 5432 }, { from: ${OLD}, protocol: tcp, ports: 22 }]`;

    expect(brief(await scanOf([rebuilt, consumer], baseline))).toEqual([
      "drift-added medium",
      `nat-missing ${NEW} medium`,
    ]);
  });

  it("infers from a host's own rules, whatever a wider range gives it besides", async () => {
    const consumer = awsSnapshot([
      groups(aGroup("db", [...allow("tcp/22", "192.0.2.0/28"), ...allow("tcp/5432", OLD)])),
    ]);

    expect(brief(await scanOf([rebuilt, consumer], declaring("nat:prod")))).toEqual([
      `nat-stale ${OLD} high`,
      "drift-added medium",
    ]);
  });

  it("keeps the higher severity of what it claims, and gives the traffic back when it is off", async () => {
    const estate = [rebuilt, trusting("0.0.0.0/0")];

    expect(brief(await scanOf(estate, `${declaring("nat:prod")}\nchecks: { internet-exposure: critical }`))).toEqual([
      "nat-unscoped nat:prod critical",
    ]);
    expect(brief(await scanOf(estate, `${declaring("nat:prod")}\nchecks: { nat-unscoped: off }`))).toEqual([
      "internet-exposure high",
      "drift-added medium",
    ]);
  });

  it("is unscoped even while the gateway has no address", async () => {
    const estate = [azureSnapshot(azureEgress("prod", [undefined])), trusting("0.0.0.0/0")];

    expect(brief(await scanOf(estate, declaring("nat:prod")))).toEqual([
      "nat-unscoped nat:prod high",
      "reference-unresolved nat:prod medium",
    ]);
  });

  const namesakes = [rebuilt, azureSnapshot(azureEgress("prod", [OTHER]))];
  it.each([
    { peer: "nat:prod", live: [NEW], found: ["reference-unresolved nat:prod medium"] },
    { peer: "nat:prod@222222222222", live: [NEW], found: [] },
    { peer: "nat:prod@azure", live: [OTHER], found: [] },
    { peer: "nat:pro?", live: [NEW, OTHER], found: [] },
  ])("among namesakes, $peer means $live", async ({ peer, live, found }) => {
    expect(brief(await scanOf([...namesakes, trusting(...live)], declaring(peer)))).toEqual(found);
  });

  it.each(["nat:vpc-egress", "nat:network:vpc-egress"])("%s is all the gateways of the network", async (peer) => {
    const zones = owner([aGateway("a", [NEW]), aGateway("b", [OTHER])], { idle: ["b"] });

    expect(brief(await scanOf([zones, trusting(NEW)], declaring(peer)))).toEqual([`nat-missing ${OTHER} medium`]);
  });

  it("trusts the ledger for an unread gateway while the firewall agrees, and accuses nobody when it does not", async () => {
    expect(brief(await afterScans([[before], [trusting(OLD)]], declaring("nat:prod")))).toEqual([]);
    expect(brief(await afterScans([[before], [trusting(NEW)]], declaring("nat:prod")))).toEqual([
      "reference-unresolved nat:prod medium",
    ]);
  });
});

describe("nat-missing, with no baseline", () => {
  const zones = [aGateway("a", [NEW]), aGateway("b", [OTHER])];

  it.each([
    { name: "a zone that is left out", estate: owner(zones), missing: [`TCP 5432 from ${OTHER}`] },
    { name: "a secondary address", estate: owner([aGateway("a", [NEW, OTHER])]), missing: [`TCP 5432 from ${OTHER}`] },
    {
      name: "the successor of a gateway that is being deleted",
      estate: owner([aGateway("a", [NEW], { State: "deleting" }), zones[1]]),
      missing: [`TCP 5432 from ${OTHER}`],
    },
    {
      name: "a zone that is left out beside two that are written as one block",
      estate: owner([zones[0], aGateway("c", ["192.0.2.21"]), zones[1]]),
      sources: ["192.0.2.20/31"],
      missing: [`TCP 5432 from ${OTHER}`],
    },
    {
      name: "not an address of the other family",
      estate: azureSnapshot(azureEgress("a", [NEW, "2001:db8::1"])),
      missing: [],
    },
    { name: "not a gateway that no interface routes to", estate: owner(zones, { idle: ["b"] }), missing: [] },
    { name: "not where routes were not collected", estate: awsSnapshot([{ NatGateways: zones }], OWNER), missing: [] },
    {
      name: "not another network's gateway",
      estate: owner([zones[0], aGateway("b", [OTHER], { VpcId: "vpc-other" })]),
      missing: [],
    },
    {
      name: "not a gateway that is being deleted",
      estate: owner([zones[0], aGateway("b", [OTHER], { State: "deleting" })]),
      missing: [],
    },
    {
      name: "not an address that a wider range admits",
      estate: owner(zones),
      sources: [NEW, "192.0.2.28/30"],
      missing: [],
    },
    {
      name: "not for a range that only happens to hold one",
      estate: owner(zones),
      sources: ["192.0.2.16/29"],
      missing: [],
    },
  ])("$name", async ({ estate, sources = [NEW], missing }) => {
    expect(trafficIn(findingsOf(await scanOf([estate, trusting(...sources)]), "nat"))).toEqual(missing);
  });

  it("is claimed by nat-stale when one zone was rebuilt", async () => {
    const report = await afterScans([[owner([aGateway("a", [OLD]), zones[1]])], [owner(zones), trusting(OLD, OTHER)]]);

    expect(brief(report)).toEqual([`nat-stale ${OLD} high`]);
  });

  it("takes a deny of the very address for a decision", async () => {
    const consumer = azureSnapshot([nsgs(anNsg("db", [`100 Deny */* ${OTHER}`, `200 Allow Tcp/1433 ${NEW}`]))]);

    expect(brief(await scanOf([owner(zones), consumer]))).toEqual([]);
  });
});

import { describe, expect, it, vi } from "vitest";
import { EstateIndex } from "../../shared/analysis/estate-index.ts";
import { cidr } from "../../shared/packets/address.ts";
import { explain } from "../../shared/paths/explain/explain.ts";
import { parseService } from "../../shared/paths/explain/query.ts";
import { mapOf } from "../../shared/paths/network-map.ts";
import { privatePath } from "../../shared/paths/path.ts";
import { findEndsAt } from "../../shared/paths/walk.ts";
import { scanContext } from "../../shared/scan.ts";
import { readScope } from "../../shared/snapshot/read.ts";
import { allow } from "../support/aws.ts";
import { anAwsEstate, withoutReplies } from "../support/hub.ts";
import { baselineOf, findingsOf, NOW, scanOf } from "../support/scan.ts";
import { OPEN_ACL } from "../support/vpc.ts";

const NO_BASELINE = await baselineOf();
const ALL = ["10.1.0.0/16 a", "10.2.0.0/16 b", "10.3.0.0/16 hub"];
const REFERENCES = { options: { SecurityGroupReferencingSupport: "enable" } };
const FROM_A = { ingress: [allow("tcp/22", "sg-a")] };
const TO_B = { egress: [allow("tcp/22", "sg-b")] };

function ask(snapshots, to = "eni-b") {
  const { outcome, journeys } = explain("eni-a", to, parseService("22"), snapshots.map(readScope), NO_BASELINE);
  return { outcome, text: journeys[0].path.map(({ name, detail }) => `${name}: ${detail}`).join("\n") };
}

function transit({ a = {}, b = {}, hub = {}, tables = {}, gateway = {} } = {}) {
  const routes = ["0.0.0.0/0 tgw-1"];
  return anAwsEstate({
    vpcs: { a: { routes, ...a }, b: { routes, ...b }, hub },
    gateways: { "tgw-1": { owner: "hub", tables: { a: ALL, b: ALL, hub: ALL, ...tables }, ...gateway } },
  });
}

function peered({ a = {}, b = {}, c = {}, peerings = {} } = {}) {
  const routes = ["10.0.0.0/8 pcx-1"];
  return anAwsEstate({
    vpcs: { a: { routes, ...a }, b: { routes, ...b }, c },
    peerings: { "pcx-1": ["a", "b"], ...peerings },
  });
}

function twoGateways({ back = ["10.1.0.0/16 tgw-1"], onward = ["10.2.0.0/16 b"], b = {} } = {}) {
  return anAwsEstate({
    vpcs: { a: { routes: ["10.0.0.0/8 tgw-1"] }, b: { routes: ["10.0.0.0/8 tgw-2"], ...b } },
    gateways: {
      "tgw-1": {
        owner: "a",
        tables: { a: ["10.2.0.0/16 tgw-2"], "tgw-2": ["10.1.0.0/16 a", "0.0.0.0/0 tgw-2"] },
        ...REFERENCES,
      },
      "tgw-2": { owner: "b", tables: { b: back, "tgw-1": onward }, ...REFERENCES },
    },
  });
}

const VIA_HUB = { a: ["0.0.0.0/0 hub"] };
const EGRESS = { linkRoutes: ["0.0.0.0/0 nat-hub"], publicRoutes: ["0.0.0.0/0 igw-1", "10.0.0.0/8 tgw-1"] };
const denying = (direction: string) => ({ linkAcl: { [direction]: ["deny tcp/22 0.0.0.0/0", ...OPEN_ACL] } });
const onlyFrom = (source: string) => ({ ingress: [allow("tcp/22", source)] });
const search = (extra: object) => transit({ gateway: { search: extra } });
const attached = (extra: object) => transit({ gateway: { attachments: { a: extra } } });

const CASES = [
  ["a peering", peered(), "allowed", "it leads to vpc-b"],
  ["a peering with no route back", peered({ b: { routes: [] } }), "blocked", "for the reply, there is no route"],
  [
    "a peering that leads elsewhere",
    peered({ peerings: { "pcx-1": ["a", "c"] }, b: { routes: [] }, c: { routes: ["10.0.0.0/8 pcx-1"] } }),
    "blocked",
    "eni-b is not in it",
  ],
  [
    "a reply that goes to a twin",
    peered({
      b: { routes: ["10.1.0.0/16 pcx-2", "172.16.0.0/12 pcx-1"] },
      c: { block: 1 },
      peerings: { "pcx-2": ["b", "c"] },
    }),
    "blocked",
    "for the reply, eni-a is not in it",
  ],
  ["a group across a peering", peered({ a: TO_B, b: FROM_A }), "allowed", "from group:sg-a"],
  ["a group across regions", peered({ b: { ...FROM_A, region: "eu-west-1" } }), "blocked", "no inbound rule"],
  ["a gateway", transit(), "allowed", "the route for 10.2.0.0/16 goes to vpc-b"],
  ["a blackhole", transit({ tables: { a: [...ALL, "10.2.1.0/24 blackhole"] } }), "blocked", "is a blackhole"],
  ["a table with no way back", transit({ tables: { b: [] } }), "blocked", "for the reply, there is no route"],
  ["no association", transit({ tables: { a: null } }), "blocked", "has no route table"],
  ["a zone with no attachment", transit({ a: { zone: "b" } }), "blocked", "no subnet in us-east-1b"],
  ["a reply from such a zone", transit({ b: { zone: "b" } }), "blocked", "for the reply, it has no subnet"],
  ["the ACL on the way in", transit({ a: denying("inbound") }), "blocked", "deny TCP 22"],
  ["the ACL on the way out", transit({ b: denying("outbound") }), "blocked", "deny TCP 22"],
  ["ACLs that face the gateway", transit({ a: denying("outbound"), b: denying("inbound") }), "allowed", "arrives"],
  ["a group, by default", transit({ b: FROM_A }), "blocked", "no inbound rule"],
  ["a group, where enabled", transit({ b: FROM_A, gateway: REFERENCES }), "allowed", "from group:sg-a"],
  ["a group in an outbound rule", transit({ a: TO_B, gateway: REFERENCES }), "blocked", "no outbound rule"],
  [
    "a hub that sends it back",
    transit({ tables: VIA_HUB, hub: { linkRoutes: ["0.0.0.0/0 tgw-1"] } }),
    "allowed",
    "goes to vpc-hub",
  ],
  [
    "a loop",
    transit({ tables: { ...VIA_HUB, hub: VIA_HUB.a }, hub: { linkRoutes: ["0.0.0.0/0 tgw-1"] } }),
    "blocked",
    "loop",
  ],
  [
    "a NAT gateway on the way",
    transit({ tables: VIA_HUB, hub: EGRESS, b: onlyFrom("10.3.3.0/24") }),
    "allowed",
    "it sends from 10.3.3.5",
  ],
  [
    "a rule for the address before NAT",
    transit({ tables: VIA_HUB, hub: EGRESS, b: onlyFrom("10.1.0.0/16") }),
    "blocked",
    "no inbound rule",
  ],
  [
    "a firewall endpoint",
    transit({ tables: VIA_HUB, hub: { linkRoutes: ["0.0.0.0/0 vpce-1"] }, b: onlyFrom("10.9.0.0/16") }),
    "unknown",
    "unless its source was changed",
  ],
  [
    "a closed port behind one",
    transit({ tables: VIA_HUB, hub: { linkRoutes: ["0.0.0.0/0 vpce-1"] }, b: { ingress: [] } }),
    "blocked",
    "no inbound rule",
  ],
  ["a VPN", transit({ tables: { a: ["10.0.0.0/8 vpn-1"] } }), "unknown", "a VPN"],
  ["a search that was cut short", search({ AdditionalRoutesAvailable: true }), "unknown", "only some of its routes"],
  [
    "a policy table",
    attached({ Association: { TransitGatewayPolicyTableId: "tgw-ptb-1" } }),
    "unknown",
    "policy table",
  ],
  ["an attachment that translates", attached({ NatGatewaySupport: "enabled" }), "unknown", "translates"],
  ["the spokes alone", transit().slice(0, 2), "unknown", "only 100000000003 can list"],
  ["peered gateways", twoGateways(), "allowed", "goes to tgw-2"],
  ["peered gateways, one way", twoGateways({ back: [] }), "blocked", "for the reply, there is no route"],
  ["peered gateways in a loop", twoGateways({ onward: ["0.0.0.0/0 tgw-1"] }), "blocked", "loop"],
  ["a group across peered gateways", twoGateways({ b: FROM_A }), "blocked", "no inbound rule"],
].map(([name, estate, outcome, by]) => ({ name, estate, outcome, by }));

it.each(CASES)("$name: $outcome", ({ estate, outcome, by }) => {
  expect(ask(estate)).toEqual({ outcome, text: expect.stringContaining(by) });
});

it.each([
  "Vpcs",
  "Subnets",
  "RouteTables",
  "NetworkAcls",
  "NatGateways",
  "VpcPeeringConnections",
  "TransitGateways",
  "TransitGatewayAttachments",
  "TransitGatewayVpcAttachments",
  "TransitGatewayRouteTables",
  "Routes",
])("without %s, an answer stays or becomes unknown", (key) => {
  for (const { name, estate, outcome } of CASES)
    expect([outcome, "unknown"], name).toContain(ask(withoutReplies(estate, key)).outcome);
});

describe("egress", () => {
  const central = (hub = {}) => transit({ tables: VIA_HUB, hub: { ...EGRESS, ...hub } });

  it.each([
    ["the hub's NAT gateway", central(), "allowed", "it sends from 192.0.2.3"],
    ["no route back from its subnet", central({ publicRoutes: ["0.0.0.0/0 igw-1"] }), "blocked", "for the reply"],
    ["a private NAT gateway", central({ privateNat: true }), "blocked", "an Internet gateway needs one"],
    ["the hub's Internet gateway", central({ linkRoutes: ["0.0.0.0/0 igw-1"] }), "blocked", "its own VPC"],
    ["a peer's gateway", peered({ a: { routes: ["0.0.0.0/0 pcx-1"] } }), "blocked", "a peer cannot use"],
  ])("by %s", (_name, estate, outcome, by) => {
    expect(ask(estate, "203.0.113.9")).toEqual({ outcome, text: expect.stringContaining(by) });
  });

  it("does not go round by the Internet when a private address is called", () => {
    const b = { routes: ["0.0.0.0/0 igw-1"], publicIp: "198.51.100.9", ...onlyFrom("192.0.2.1/32") };
    const estate = anAwsEstate({ vpcs: { a: { routes: ["0.0.0.0/0 nat-a"] }, b } });

    expect(["eni-b", "198.51.100.9", "10.2.1.10"].map((to) => ask(estate, to).outcome)).toEqual([
      "allowed",
      "allowed",
      "blocked",
    ]);
  });

  it("cannot tell whether an allowlist holds an address that an appliance gives", () => {
    const b = { routes: ["0.0.0.0/0 igw-1"], publicIp: "198.51.100.9", ...onlyFrom("192.0.2.1/32") };

    expect(ask(anAwsEstate({ vpcs: { a: { routes: ["0.0.0.0/0 eni-1"] }, b } }), "198.51.100.9").outcome).toBe(
      "unknown",
    );
  });
});

describe("an address that two networks use", () => {
  const estate = peered({ c: { block: 2 } });

  it("belongs to the host that the routes lead to", () => {
    const scopes = estate.map(readScope);
    const [from] = mapOf(scopes[0], new EstateIndex(scopes)).endsAt(cidr("10.1.1.10"));

    expect(findEndsAt(from, cidr("10.2.1.10")).map(({ id }) => id)).toEqual(["eni-b"]);
    expect(ask(estate, "10.2.1.10").outcome).toBe("allowed");
  });
});

it("looks up nothing of the spokes that a packet does not visit", () => {
  const scopes = transit().map(readScope);
  const estate = new EstateIndex(scopes);
  const find = vi.spyOn(estate, "find");
  const [from, to] = [0, 2].map((at) => mapOf(scopes[at], estate).endsAt(cidr(`10.${at + 1}.1.10`))[0]);
  privatePath(from, to);
  const found = find.mock.results.flatMap(({ value }) => value);

  expect(new Set(found.map(({ scope }) => scope.id))).toEqual(new Set([scopes[0].id, scopes[2].id]));
});

describe("the narrower rule behind a default route", () => {
  const b = onlyFrom("0.0.0.0/0");
  const many = Array.from({ length: 20 }, (_, at) => `172.16.${at * 2}.0/24 a`);

  it.each([
    [
      "the gateway's routes",
      transit({ b, tables: { b: ["10.1.0.0/16 a", "192.168.0.0/24 vpn-1", "10.8.0.0/16 blackhole"] } }),
      ["10.1.0.0/16", "10.2.0.0/16", "192.168.0.0/24"],
    ],
    [
      "those beyond the hub",
      transit({ b, tables: { b: VIA_HUB.a, hub: ["10.1.0.0/16 a"] }, hub: { linkRoutes: ["0.0.0.0/0 tgw-1"] } }),
      ["10.1.0.0/16", "10.2.0.0/15"],
    ],
    ["the private block of many", transit({ b, tables: { b: many } }), ["10.2.0.0/16", "172.16.0.0/12"]],
    ["nothing behind a VPN's default route", transit({ b, tables: { b: ["0.0.0.0/0 vpn-1"] } }), undefined],
    ["nothing without the owner's view", transit({ b }).slice(0, 2), undefined],
  ])("lists %s", async (_name, estate, sources) => {
    const [finding] = findingsOf(await scanOf(estate), "internet-exposure");

    expect(finding.remedy.sources).toEqual(sources);
  });
});

describe("explain with a baseline", () => {
  const flow = { from: "group:a", to: "group:b", protocol: "tcp", ports: [22] };
  const lowPorts = transit({ b: { acl: { outbound: ["allow tcp/1024-2048 0.0.0.0/0"] } } });
  const answer = async (from: string, estate, written: object, clientPorts?: string) => {
    const baseline = await baselineOf({ "driftwall.yaml": JSON.stringify({ version: 1, ...written }) });
    const scopes = estate.map(readScope);
    const context = () => scanContext(scopes, baseline, {}, NOW);
    return explain(from, "group:b", parseService("22"), scopes, baseline, { context, clientPorts });
  };

  it.each([
    ["group:a", { flows: [{ require: true, ...flow }] }, undefined, "blocked"],
    ["group:a", { flows: [{ forbid: true, ...flow }] }, undefined, "allowed"],
    ["group:a", {}, undefined, "blocked"],
    ["group:a", {}, "any", "allowed"],
  ])("from %s takes the client ports of the check: %j, %s", async (from, written, clientPorts, outcome) => {
    expect(await answer(from, lowPorts, written, clientPorts)).toMatchObject({
      outcome,
      notes: [expect.stringContaining("--client-ports")],
    });
  });

  it("takes the names of addresses", async () => {
    const addresses = { office: ["172.16.0.0/24"], staff: ["office", "10.1.1.10"] };
    const { journeys } = await answer("staff", transit(), { addresses });

    expect(journeys.map(({ from, outcome }) => `${from} ${outcome}`)).toEqual([
      "eni-a allowed",
      "172.16.0.0/24 blocked",
    ]);
  });
});

describe("a group whose hosts another account tells apart", () => {
  const withTwin = (snapshots, at: number) => {
    const { NetworkInterfaces: all } = snapshots[at].replies.find(({ body }) => body.NetworkInterfaces).body;
    all.push({ ...all[0], NetworkInterfaceId: "eni-twin", PrivateIpAddress: `10.${at + 1}.1.77` });
    return explain("group:a", "group:b", parseService("22"), snapshots.map(readScope), NO_BASELINE);
  };

  it("has a path for each kind of sender", () => {
    const { journeys } = withTwin(transit({ b: onlyFrom("10.1.1.77/32") }), 0);

    expect(journeys.map(({ from, outcome }) => `${from} ${outcome}`)).toEqual(["eni-twin allowed", "eni-a blocked"]);
  });

  it("is reached if one of its hosts is", () => {
    expect(withTwin(transit({ a: { egress: [allow("tcp/22", "10.2.1.77/32")] } }), 1).outcome).toBe("allowed");
  });
});

it.each([
  ["a Network Firewall that was read", "vpce-1", {}, "of Network Firewall edge"],
  ["the automated Internet firewall", "igw-1", { IgwFirewall: { FirewallArn: "arn" } }, "Network Firewall inspects"],
  ["Cloud WAN", "igw-1", { GatewayId: undefined, CoreNetworkArn: "arn:core" }, "arn:core, which is not followed"],
])("a way out through %s is unknown", (_name, target, fields, by) => {
  const [snapshot] = anAwsEstate({ vpcs: { a: { routes: [`0.0.0.0/0 ${target}`], publicIp: "198.51.100.9" } } });
  Object.assign(snapshot.replies.find(({ body }) => body.RouteTables).body.RouteTables[0].Routes[1], fields);
  const FirewallStatus = { SyncStates: { "us-east-1a": { Attachment: { EndpointId: "vpce-1" } } } };
  snapshot.replies.push({ file: "firewall.json", body: { Firewall: { FirewallName: "edge" }, FirewallStatus } });

  expect(ask([snapshot], "203.0.113.9")).toEqual({ outcome: "unknown", text: expect.stringContaining(by) });
});

it("does not follow a wide range to each of many spokes", () => {
  const estate = transit({ tables: { a: Array.from({ length: 20 }, (_, at) => `172.16.${at}.0/24 b`) } });

  expect(ask(estate, "172.16.0.0/16")).toEqual({ outcome: "unknown", text: expect.stringContaining("take 20 routes") });
});

it("takes a NAT gateway's address for no destination", () => {
  expect(() => ask(transit(), "192.0.2.3")).toThrow("accepts no connections");
});

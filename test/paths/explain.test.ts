import { describe, expect, it } from "vitest";
import { explain } from "../../shared/paths/explain/explain.ts";
import { parseService } from "../../shared/paths/explain/query.ts";
import { explanationText } from "../../shared/report/explanation.ts";
import { readScope } from "../../shared/snapshot/read.ts";
import { aGroup, allow, awsSnapshot, groups } from "../support/aws.ts";
import { aResource, armId, armList } from "../support/azure.ts";
import { driftwall } from "../support/command.ts";
import { baselineOf } from "../support/scan.ts";
import { aVnet, innerBalancer } from "../support/vnet.ts";
import { aVpc, OPEN_ACL } from "../support/vpc.ts";

const AWS = aVpc({
  groups: {
    jump: [allow("tcp/22", "203.0.113.0/24"), allow("icmp", "0.0.0.0/0")],
    app: [allow("tcp/22", "sg-jump", "192.168.0.0/16"), allow("tcp/23", "sg-jump"), allow("tcp/8443", "0.0.0.0/0")],
    mute: { ingress: [], egress: [] },
    spare: allow("tcp/22", "0.0.0.0/0"),
  },
  hosts: [
    { name: "jump", subnet: "public", publicIp: "192.0.2.10" },
    { name: "app" },
    { name: "mute", address: "10.0.1.11" },
  ],
  subnets: {
    private: { routes: ["0.0.0.0/0 nat-1", "192.168.1.0/24 vgw-1"], inbound: ["deny tcp/23 0.0.0.0/0", ...OPEN_ACL] },
  },
  balancers: [{ targetPort: 8443 }, { name: "inner", internal: true, targetPort: 8443 }],
});

const AZURE = aVnet({
  nsgs: { db: ["100 Allow Tcp/5432 192.0.2.1", "110 Allow Tcp/22 asg:ops asg:db", "120 Deny Tcp/22 VirtualNetwork"] },
  subnetNsg: "db",
  nics: [
    { name: "sql", sku: "Standard", asgs: ["db"] },
    { name: "ops", address: "10.1.0.5", asgs: ["ops"] },
    { name: "web", address: "10.1.0.6" },
  ],
});

async function ask(question: string, snapshots = [AWS, AZURE]) {
  const [from = "", to = "", service = ""] = question.split(" ");
  return explain(from, to, parseService(service), snapshots.map(readScope), await baselineOf());
}

it.each([
  { question: "internet group:jump 22", outcome: "blocked", by: "jump: no inbound rule admits it" },
  { question: "internet group:jump icmp", outcome: "allowed", by: "allow all ICMP from 0.0.0.0/0" },
  { question: "203.0.113.9 192.0.2.10 tcp/22", outcome: "allowed", by: "allow TCP 22 from 203.0.113.0/24" },
  { question: "internet group:app tcp/22", outcome: "blocked", by: "no public IPv4 address" },
  { question: "internet group:app tcp/8443", outcome: "allowed", by: "TCP 443 goes to port 8443" },
  { question: "internet lb:front tcp/443", outcome: "allowed", by: "allow TCP 8443" },
  { question: "internet 192.0.2.200 tcp/80", outcome: "blocked", by: "of front: there is none" },
  { question: "internet lb:inner tcp/443", outcome: "blocked", by: "no public IPv4 address" },
  { question: "internet group:spare tcp/22", outcome: "blocked", by: "a member of spare: there is none" },
  { question: "group:jump group:app tcp/22", outcome: "allowed", by: "from group:jump" },
  { question: "I-JUMP eni-app tcp/22", outcome: "allowed", by: "from group:jump" },
  { question: "10.0.0.10 10.0.1.10 tcp/22", outcome: "allowed", by: "from group:jump" },
  { question: "group:jump group:app tcp/23", outcome: "blocked", by: "inbound rule 100: deny TCP 23" },
  { question: "group:jump lb:inner tcp/443", outcome: "allowed", by: "with the client's address" },
  { question: "group:mute group:app tcp/8443", outcome: "blocked", by: "no outbound rule lets it out" },
  { question: "192.168.1.5 group:app tcp/22", outcome: "unknown", by: "goes to gateway vgw-1" },
  { question: "192.168.2.5 group:app tcp/22", outcome: "blocked", by: "goes to NAT gateway" },
  { question: "group:app internet udp/53", outcome: "allowed", by: "it sends from 192.0.2.1" },
  { question: "group:app 192.0.2.10 tcp/22", outcome: "blocked", by: "sent from 192.0.2.1" },
  { question: "nat:egress interface:sql tcp/5432", outcome: "allowed", by: "rule 100" },
  { question: "group:app asg:db tcp/5432", outcome: "allowed", by: "it sends from 192.0.2.1" },
  { question: "group:jump asg:db tcp/5432", outcome: "blocked", by: "DenyAllInBound" },
  { question: "asg:ops asg:db tcp/22", outcome: "allowed", by: "rule 110" },
  { question: "interface:web asg:db tcp/22", outcome: "blocked", by: "rule 120" },
  { question: "interface:web asg:db tcp/80", outcome: "allowed", by: "AllowVnetInBound" },
])("answers $question with $outcome", async ({ question, outcome, by }) => {
  // Azure's public IPs come from the same documentation block as the AWS ones.
  const snapshots = question.includes("192.0.2.10") || question.includes("192.0.2.200") ? [AWS] : undefined;
  const explanation = await ask(question, snapshots);

  expect(explanation.outcome).toBe(outcome);
  expect(explanationText(explanation, (_, text) => text)).toContain(by);
});

const behind = (balancer = {}, more = {}) =>
  aVpc({ groups: { app: allow("tcp/443", "0.0.0.0/0") }, hosts: [{ name: "app" }], balancers: [balancer], ...more });
const TWO_HOSTS = { hosts: [{ name: "app" }, { name: "peer", address: "10.0.1.11", groups: ["app"] }] };
const blocked = (mode: string) => ({
  subnets: { public: { fields: { BlockPublicAccessStates: { InternetGatewayBlockMode: mode } } } },
});
const NICS = [{ name: "app" }, { name: "web", address: "10.1.0.6" }];
const [INWARD, OUTWARD, LOOP] = ["internet lb:front 443", "group:app internet 443", "group:app lb:front 443"];

it.each([
  [INWARD, "unknown", "its listeners were not read", behind({}, { without: ["Listeners"] })],
  [INWARD, "unknown", "its targets were not read", behind({}, { without: ["TargetHealthDescriptions"] })],
  [INWARD, "unknown", "the interfaces of its targets", behind({}, { hosts: [] })],
  [INWARD, "unknown", "the interfaces of its targets", aVnet({ balancer: {} })],
  [INWARD, "blocked", "no listener on this port", aVnet({ balancer: { port: 80 } })],
  [INWARD, "blocked", "it has no targets", behind({ targets: [] })],
  [INWARD, "allowed", "it answers without a host", behind({ type: "application", targets: [] })],
  ["internet group:app 443", "unknown", "a target of front", behind({}, { hosts: [] })],
  ["internet group:app 80", "blocked", "TCP 80 of front goes to port 443", behind({ port: 80, targetPort: 443 })],
  ["interface:web lb:inner udp/53", "allowed", "goes to port 53", aVnet({ nics: NICS, more: [innerBalancer(0)] })],
  ["interface:web lb:inner udp/53", "unknown", "were not read", aVnet({ nics: [NICS[1]], more: [innerBalancer(0)] })],
  [LOOP, "blocked", "it is the only target", behind({ internal: true })],
  [LOOP, "allowed", "Allowed on 1 of 2 paths", behind({ internal: true }, TWO_HOSTS)],
  [LOOP, "allowed", "routed back to it time out", behind({ internal: true, targets: ["i-app", "i-peer"] }, TWO_HOSTS)],
  [OUTWARD, "allowed", "it sends from 192.0.2.1", behind({}, blocked("block-ingress"))],
  [OUTWARD, "blocked", "Block Public Access", behind({}, blocked("block-bidirectional"))],
  [OUTWARD, "blocked", "acl-public", behind({}, { subnets: { public: { outbound: ["allow all 10.0.0.0/16"] } } })],
  [OUTWARD, "unknown", "nat-1: it was not read", behind({}, { without: ["NatGateways"] })],
])("answers %s with %s: %s", async (question, outcome, by, snapshot) => {
  const explanation = await ask(question, [snapshot]);

  expect(explanation.outcome).toBe(outcome);
  expect(explanationText(explanation, (_, text) => text)).toContain(by);
});

it.each([
  [30, "blocked"],
  [31, "unknown"],
])("answers for %i different hosts that all refuse: %s, as only 30 are tried", async (length, outcome) => {
  const names = Array.from({ length }, (_, index) => `h${index}`);
  const snapshot = aVpc({
    groups: Object.fromEntries(["all", ...names].map((name) => [name, []])),
    hosts: names.map((name, index) => ({ name, address: `10.0.1.${10 + index}`, groups: ["all", name] })),
  });
  const explanation = await ask("internet group:all 22", [snapshot]);

  expect(explanation.outcome).toBe(outcome);
  expect(explanationText(explanation, (_, text) => text).toLowerCase()).toMatch(`${outcome}: tcp 22`);
});

it("does not take a balancer's outbound rules for the way out of a subnet whose NAT gateway was not read", async () => {
  const balancer = armId("loadBalancers", "out");
  const [frontend, pool] = [{ id: `${balancer}/frontends/a` }, { id: `${balancer}/pools/a` }];
  const outbound = aResource("loadBalancers", "out", {
    frontendIPConfigurations: [{ ...frontend, publicIPAddress: { id: armId("publicIPAddresses", "front") } }],
    backendAddressPools: [
      { ...pool, backendIPConfigurations: [{ id: armId("networkInterfaces", "app/ipConfigurations/main") }] },
    ],
    outboundRules: [{ frontendIPConfigurations: [frontend], backendAddressPool: pool }],
  });
  const wayOut = async (subnet) => {
    const snapshot = aVnet({
      nics: NICS,
      subnet,
      without: ["loadBalancers"],
      more: [armList("loadBalancers", outbound)],
    });
    return explanationText(await ask("interface:app internet 443", [snapshot]), (_, text) => text);
  };

  expect(await wayOut({})).toContain("it sends from 192.0.2.200");
  expect(await wayOut({ natGateway: { id: armId("natGateways", "nat") } })).toMatch(/^Unknown.*not read/s);
});

it("says who gets through when the Internet at large does not", async () => {
  expect((await ask("internet group:jump 22")).notes).toEqual([
    "Of the Internet, only 203.0.113.0/24 can get to jump.",
  ]);
});

it("shows both outcomes for a block of which only a part gets through", async () => {
  const explanation = await ask("203.0.112.0/23 group:jump 22");

  expect(explanationText(explanation, (_, text) => text)).toMatch(/^Allowed on 1 of 2 paths/);
});

it.each([
  { question: "internet db 22", outcome: "blocked" },
  { question: "internet db 443", outcome: "unknown" },
  { question: "group:web group:db 5432", outcome: "unknown" },
  { question: "group:db group:web 5432", outcome: "blocked" },
])("answers $question with $outcome from the groups alone", async ({ question, outcome }) => {
  const saved = awsSnapshot([
    groups(aGroup("web"), aGroup("db", [allow("tcp/443", "0.0.0.0/0"), allow("tcp/5432", "sg-web")])),
  ]);

  expect((await ask(question, [saved])).outcome).toBe(outcome);
});

it.each([
  { question: "internet group:nope 22", says: 'is named "group:nope"' },
  { question: "internet app 22", says: /could be group app .* interface app/ },
  { question: "internet nat:egress 22", says: "accepts no connections" },
  { question: "internet 8.8.8.8 22", says: "neither" },
  { question: "internet group:app tcp", says: "not one service" },
  { question: "internet group:app tcp/22-23", says: "not one service" },
  { question: "internet group:app tcp/70000", says: "0-65535" },
  { question: "internet group:app ssh", says: "not a protocol" },
])("refuses $question", async ({ question, says }) => {
  await expect(ask(question)).rejects.toThrow(says);
});

it("keeps a name from rewriting the terminal", async () => {
  const snapshot = aVpc({ groups: { app: [] }, hosts: [{ name: "a\u001b[2Jb", groups: ["app"] }] });

  expect(explanationText(await ask("internet group:app 22", [snapshot]), (_, text) => text)).not.toContain("\u001b");
});

describe("the command", () => {
  const run = (...args: string[]) => driftwall(["explain", "--snapshot", "examples/estate", ...args]);

  it("follows a packet from one account to another", async () => {
    const { status, stdout } = await run(
      "--from",
      "group:workers",
      "--to",
      "group:orders-db",
      "--port",
      "tcp/5432",
      "--format",
      "json",
    );

    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ outcome: "allowed", journeys: [{ from: "worker-1", to: "orders-db" }] });
  });

  it("takes an unknown name for bad input", async () => {
    expect(await run("--from", "internet", "--to", "nope", "--port", "22")).toMatchObject({ status: 2, stdout: "" });
  });
});

import { expect, it } from "vitest";
import { EstateIndex } from "../../shared/analysis/estate-index.ts";
import { toAddresses } from "../../shared/packets/address.ts";
import { toDnatBalancer } from "../../shared/paths/azure-firewall/dnat.ts";
import { readScope } from "../../shared/snapshot/read.ts";
import { AZURE_SUBSCRIPTION, aResource, armId, armList, azureSnapshot } from "../support/azure.ts";
import { aHubAndSpokes, anAdminRule, FIREWALL_IP } from "../support/azure-hub.ts";

const NETWORKS = armList("virtualNetworks", aResource("virtualNetworks", "a"), aResource("virtualNetworks", "b"));
const DENY = anAdminRule("10 Deny Tcp/22 *");

function adminRulesIn(...replies: object[]) {
  const { networks } = readScope(azureSnapshot([NETWORKS, ...replies])).topology;
  return [...networks.values()].map(
    ({ adminRules: own }) =>
      own && [own.complete, ...own.rules.map(({ optional }) => (optional ? "perhaps" : "surely"))],
  );
}

const page = (value: object[], skipToken?: string) => ({
  virtualNetworkId: armId("virtualNetworks", "A"),
  value,
  skipToken,
});

it.each([
  ["no reply", [], [undefined, undefined]],
  ["an empty list", [page([])], [[true], undefined]],
  ["a manager in another subscription", [page([DENY], "")], [[true, "surely"], undefined]],
  ["a first page", [page([DENY], "next")], [[false, "surely"], undefined]],
  ["both pages", [page([DENY], "next"), page([DENY])], [[true, "surely", "surely"], undefined]],
  [
    "a reply that names no network",
    [page([]), { subscriptionId: AZURE_SUBSCRIPTION, value: [DENY] }],
    [[true], [true, "perhaps"]],
  ],
])("reads admin rules from %s", (_name, replies, expected) => {
  expect(adminRulesIn(...replies)).toEqual(expected);
});

function forwardsOf(...rules: string[]) {
  const scopes = aHubAndSpokes({ rules }).map(readScope);
  const [firewall] = scopes.flatMap(({ topology }) => topology.azureFirewalls?.firewalls ?? []);
  return toDnatBalancer(firewall, new EstateIndex(scopes)).listeners?.flatMap(({ protocol, port, forwards }) =>
    forwards.map(({ group, clients, uncertainty }) => {
      const target = group.targets?.map((each) => `${each.id}:${each.port}`).join() ?? "an unknown host";
      return `${protocol}/${port} to ${target}: ${uncertainty ?? toAddresses(clients).join()}`;
    }),
  );
}

it.each([
  [
    [`100 Dnat TCP/80,81 198.51.100.0/24 ${FIREWALL_IP} 10.1.1.4:8080`],
    ["6/80 to 10.1.1.4:8080: 198.51.100.0/24", "6/81 to 10.1.1.4:8080: 198.51.100.0/24"],
  ],
  [
    [`100 Dnat Any/53 198.51.100.7 ${FIREWALL_IP} dns.example:53`],
    ["6/53 to an unknown host: 198.51.100.7", "17/53 to an unknown host: 198.51.100.7"],
  ],
  [["100 Dnat TCP/22 * 203.0.113.9 10.1.1.4:22"], []],
  [
    [
      `200 Dnat TCP/22 198.51.100.0/24 ${FIREWALL_IP} 10.2.1.4:22`,
      `100 Dnat TCP/22 198.51.100.0/25 ${FIREWALL_IP} 10.1.1.4:22`,
    ],
    ["6/22 to 10.1.1.4:22: 198.51.100.0/25", "6/22 to 10.2.1.4:22: 198.51.100.128/25"],
  ],
  [
    [`100 Dnat TCP/22 group:partners ${FIREWALL_IP} 10.1.1.4:22`, `200 Dnat TCP/22 * ${FIREWALL_IP} 10.2.1.4:22`],
    [
      "6/22 to 10.1.1.4:22: IP group partners was not read",
      "6/22 to 10.2.1.4:22: the earlier rule rule-100 may take its clients, as IP group partners was not read",
    ],
  ],
])("turns the DNAT rules %j into forwards", (rules, expected) => {
  expect(forwardsOf(...rules)).toEqual(expected);
});

it.each([
  ["100 Allow TCP/22 10.0.0.9-10.0.0.1 *", "is not an ascending range"],
  ["100 Allow TCP/22 10.0.0.0/33 *", "is not an IP address"],
  ["100 Allow TCP/70000 * *", "is not a port"],
  ["100 Inspect TCP/22 * *", "allow"],
])("leaves the hub's scope incomplete on the rule %s", (rule, message) => {
  expect(aHubAndSpokes({ rules: [rule] }).map(readScope)[0]).toMatchObject({
    status: "partial",
    errors: [{ message: expect.stringContaining(message) }],
  });
});

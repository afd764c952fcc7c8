// Compares reach with a naive walk of single packets, on random small networks. The walk shares no code with the product.
import fc from "fast-check";
import { expect, it } from "vitest";
import { explain } from "../../shared/paths/explain/explain.ts";
import { readScope } from "../../shared/snapshot/read.ts";
import { allow } from "../support/aws.ts";
import { baselineOf, findingsOf, scanOf } from "../support/scan.ts";
import { aVnet, configurationOf } from "../support/vnet.ts";
import { aVpc } from "../support/vpc.ts";

const RUNS = { seed: 4, numRuns: 120 };

// One sender from each piece into which the blocks cut the Internet, and one source port from each piece of the ports.
const BLOCKS = ["0.0.0.0/0", "0.0.0.0/1", "128.0.0.0/1", "203.0.113.0/24"];
const SENDERS = ["8.8.8.8", "150.1.1.1", "203.0.113.9"];
const PORTS = [22, 80];
const SOURCE_PORTS = [22, 50, 80, 40000];

const numberOf = (address: string) => address.split(".").reduce((sum, octet) => sum * 256 + Number(octet), 0);
const lengthOf = (block: string) => Number(block.split("/")[1] ?? 32);

function holds(block: string, address: string) {
  if (!/^[\d./]+$/.test(block)) return false;
  const size = 2 ** (32 - lengthOf(block));
  return Math.floor(numberOf(block.split("/")[0] ?? "") / size) === Math.floor(numberOf(address) / size);
}

function within(range: string, port: number) {
  const [low = 0, high = low] = range.split("-").map(Number);
  return low <= port && port <= high;
}

function nextHop(routes, address: string) {
  return routes.filter(({ block }) => holds(block, address)).sort((a, b) => lengthOf(b.block) - lengthOf(a.block))[0]
    ?.target;
}

const one = fc.constantFrom;
const some = <T>(item: fc.Arbitrary<T>, maxLength: number) => fc.array(item, { maxLength });
const ports = one("22", "80", "22-80", "1024-65535", "0-65535");
const routesTo = (...targets: string[]) =>
  fc.uniqueArray(fc.record({ block: one(...BLOCKS), target: one(...targets) }), {
    selector: ({ block }) => block,
    maxLength: 3,
  });

/** The reach that the report gives each packet, against the walk; and what `explain` says of each host. */
async function compare(snapshot, firewalls: string[], hosts, isOpen, arrives, guards) {
  const findings = findingsOf(await scanOf(snapshot), "internet-exposure");
  const [scopes, baseline] = [[readScope(snapshot)], await baselineOf()];
  let arrivals = 0;
  for (const [sender, port] of SENDERS.flatMap((each) => PORTS.map((own) => [each, own] as const))) {
    for (const name of firewalls) {
      const reaches = (findings.find(({ resource }) => resource.name === name)?.traffic ?? [])
        .filter(({ protocol }) => protocol === "tcp" || protocol === "all")
        .filter((part) => part.ports?.some((range) => within(range, port)) ?? true)
        .filter((part) => part.sources.some((block) => block === "*" || block === "Internet" || holds(block, sender)))
        .map(({ reach }) => reach);
      const label = `${name}, ${sender} to ${port}`;
      if (isOpen(name, sender, port)) expect(reaches, label).not.toEqual([]);
      const expected = hosts.some((host) => guards(name, host) && arrives(host, sender, port, name));
      expect(reaches, label).not.toContain("unknown");
      if (reaches.length > 0) expect(reaches.includes("reachable"), label).toBe(expected);
    }
    for (const host of hosts) {
      const { outcome } = explain(sender, `interface:${host.name}`, { protocol: 6, port }, scopes, baseline);
      expect(outcome, `${host.name}, ${sender} to ${port}`).toBe(arrives(host, sender, port) ? "allowed" : "blocked");
      arrivals += Number(outcome === "allowed");
    }
  }
  return arrivals;
}

const aclRules = fc
  .tuple(some(fc.record({ action: one("allow", "deny"), ports, block: one(...BLOCKS, "10.0.0.0/16") }), 2), fc.nat(4))
  .map(([rules, closed]) =>
    closed === 0 ? rules : [...rules, { action: "allow", ports: "0-65535", block: "0.0.0.0/0" }],
  );
const awsSubnet = fc.record({
  routes: routesTo("igw-1", "igw-1", "igw-1", "nat-1", "igw-1 blackhole"),
  inbound: aclRules,
  outbound: aclRules,
});
const groupRules = some(fc.record({ ports, source: one(...BLOCKS, "10.0.0.0/16", "10.0.0.0/24", "sg-front") }), 3);
const awsNetwork = fc.record({
  subnets: fc.record({ public: awsSubnet, private: awsSubnet }),
  groups: fc.record({ a: groupRules, b: groupRules, front: groupRules }),
  hosts: fc.array(
    fc.record({
      subnet: one("public", "private"),
      isPublic: fc.boolean(),
      isTarget: fc.boolean(),
      groups: fc.subarray(["a", "b"], { minLength: 1 }),
    }),
    { minLength: 1, maxLength: 3 },
  ),
  balancer: fc.record({
    type: one("network", "application", "classic"),
    hasGroup: fc.boolean(),
    preserves: fc.boolean(),
    port: one(...PORTS),
    targetPort: one(...PORTS),
  }),
});

it("agrees with a naive walk on AWS", { timeout: 120_000 }, async () => {
  let arrivals = 0;
  await fc.assert(
    fc.asyncProperty(awsNetwork, async ({ subnets, groups, balancer, ...network }) => {
      const hosts = network.hosts.map((host, index) => ({
        ...host,
        name: `host${index}`,
        address: `10.0.${host.subnet === "public" ? 0 : 1}.${10 + index}`,
        publicIp: host.isPublic ? `192.0.2.${10 + index}` : undefined,
      }));
      const front = balancer.hasGroup || balancer.type !== "network" ? ["front"] : [];
      const NODE = "10.0.0.200";

      const acl = (rules, address, port) =>
        rules.find((rule) => holds(rule.block, address) && within(rule.ports, port))?.action === "allow";
      const admits = (names, address, port, peers: string[] = []) =>
        names.some((name) =>
          groups[name].some(
            (rule) => within(rule.ports, port) && (holds(rule.source, address) || peers.includes(rule.source.slice(3))),
          ),
        );
      const enters = ({ inbound, outbound }, address, port, from) =>
        acl(inbound, address, port) && acl(outbound, address, from);
      const leaves = ({ inbound, outbound }, address, port, from) =>
        acl(outbound, address, port) && acl(inbound, address, from);
      const fromInternet = (subnet, sender, port) =>
        nextHop(subnet.routes, sender) === "igw-1" && SOURCE_PORTS.some((from) => enters(subnet, sender, port, from));
      const balanced = (host, sender, port) => {
        if (!host.isTarget || port !== balancer.targetPort || !fromInternet(subnets.public, sender, balancer.port))
          return false;
        if (front.length > 0 && !admits(front, sender, balancer.port)) return false;
        const seen = balancer.type === "network" && balancer.preserves ? sender : NODE;
        const crosses = (from) =>
          leaves(subnets.public, host.address, port, from) && enters(subnets.private, seen, port, from);
        return (host.subnet === "public" || SOURCE_PORTS.some(crosses)) && admits(host.groups, seen, port, front);
      };
      const arrives = (host, sender, port) =>
        (host.isPublic && fromInternet(subnets[host.subnet], sender, port) && admits(host.groups, sender, port)) ||
        balanced(host, sender, port);

      const written = ({ routes, inbound, outbound }) => ({
        routes: routes.map(({ block, target }) => `${block} ${target}`),
        inbound: inbound.map((rule) => `${rule.action} tcp/${rule.ports} ${rule.block}`),
        outbound: outbound.map((rule) => `${rule.action} tcp/${rule.ports} ${rule.block}`),
      });
      const snapshot = aVpc({
        subnets: { public: written(subnets.public), private: written(subnets.private) },
        groups: Object.fromEntries(
          Object.entries(groups).map(([name, rules]) => [
            name,
            rules.map((rule) => allow(`tcp/${rule.ports}`, rule.source)),
          ]),
        ),
        hosts,
        balancers: [
          {
            ...balancer,
            groups: front,
            targets: hosts.filter(({ isTarget }) => isTarget).map(({ name }) => `i-${name}`),
          },
        ],
      });
      const isOpen = (name, sender, port) =>
        groups[name].some(
          (rule) => within(rule.ports, port) && holds(rule.source, sender) && lengthOf(rule.source) <= 1,
        );
      arrivals += await compare(snapshot, ["a", "b"], hosts, isOpen, arrives, (name, host) =>
        host.groups.includes(name),
      );
    }),
    RUNS,
  );

  expect(arrivals).toBeGreaterThan(30);
});

const nsgRules = some(
  fc.record({
    access: one("Allow", "Allow", "Deny"),
    ports,
    source: one(...BLOCKS, "*", "Internet"),
    to: one("*", "*", "asg:web", "10.1.0.4", "192.0.2.200"),
  }),
  3,
);
const azureNetwork = fc.record({
  nsgs: fc.record({ edge: nsgRules, a: nsgRules, b: nsgRules }),
  subnetNsg: one("edge", undefined),
  // A narrow block behind an appliance is part of the network, and no longer the Internet.
  routes: routesTo("Internet", "VirtualAppliance", "None").map((routes) =>
    routes.filter(({ block, target }) => target !== "VirtualAppliance" || lengthOf(block) <= 1),
  ),
  nics: fc.array(
    fc.record({
      nsg: one("a", "b", undefined),
      sku: one("Standard", "Basic", undefined),
      asgs: fc.subarray(["web"]),
      isTarget: fc.boolean(),
    }),
    { minLength: 1, maxLength: 3 },
  ),
  balancer: fc.record({ targetPort: one(...PORTS), floating: fc.boolean() }),
});

it("agrees with a naive walk on Azure", { timeout: 120_000 }, async () => {
  let arrivals = 0;
  await fc.assert(
    fc.asyncProperty(azureNetwork, async ({ nsgs, subnetNsg, routes, balancer, ...network }) => {
      const nics = network.nics.map((nic, index) => ({ ...nic, name: `host${index}`, address: `10.1.0.${4 + index}` }));
      const fits = (rule, sender, port) =>
        within(rule.ports, port) && (/^(\*|Internet)$/.test(rule.source) || holds(rule.source, sender));
      // The default rule for `VirtualNetwork` takes in every prefix that is routed to an appliance.
      const byDefault = (sender) =>
        routes.some(({ block, target }) => target === "VirtualAppliance" && holds(block, sender));
      const arrives = (nic, sender, port) => {
        const own = [subnetNsg, nic.nsg].filter(Boolean);
        const passes = (names: string[], openByDefault: boolean) => {
          const admits = (name) => {
            const rule = nsgs[name].find((each) => fits(each, sender, port) && ["*", ...names].includes(each.to));
            return rule ? rule.access === "Allow" : byDefault(sender);
          };
          return (
            (nextHop(routes, sender) ?? "Internet") === "Internet" &&
            (own.length > 0 ? own.every(admits) : openByDefault)
          );
        };
        const names = [nic.address, ...nic.asgs.map((asg) => `asg:${asg}`)];
        const isBalanced = nic.isTarget && port === balancer.targetPort;
        return (
          (Boolean(nic.sku) && passes(names, nic.sku === "Basic")) ||
          (isBalanced && passes(balancer.floating ? ["192.0.2.200"] : names, false))
        );
      };
      const snapshot = aVnet({
        nsgs: Object.fromEntries(
          Object.entries(nsgs).map(([name, rules]) => [
            name,
            rules.map((rule, index) => `${100 + index} ${rule.access} Tcp/${rule.ports} ${rule.source} ${rule.to}`),
          ]),
        ),
        subnetNsg,
        routes: routes.map(({ block, target }) => `${block} ${target}`),
        nics,
        balancer: {
          ...balancer,
          members: nics.filter(({ isTarget }) => isTarget).map(({ name }) => configurationOf(name)),
        },
      });
      const isOpen = (name, sender, port) => {
        const [first] = nsgs[name];
        return first?.access === "Allow" && fits(first, sender, port) && first.source !== "203.0.113.0/24";
      };
      // A narrow rule can let a packet in beside a broad one for another destination, and is no part of the finding.
      const broadOnly = Object.keys(nsgs).filter((name) =>
        nsgs[name].every((rule) => rule.access === "Deny" || rule.source !== "203.0.113.0/24"),
      );
      arrivals += await compare(
        snapshot,
        broadOnly,
        nics,
        isOpen,
        arrives,
        (name, nic) => name === subnetNsg || name === nic.nsg,
      );
    }),
    RUNS,
  );

  expect(arrivals).toBeGreaterThan(30);
});

import fc from "fast-check";
import { expect, it } from "vitest";
import { toParts } from "../../shared/model/describe/traffic.ts";
import { cidrs } from "../../shared/packets/address.ts";
import { ANYONE } from "../../shared/packets/named-peers.ts";
import { PacketSet } from "../../shared/packets/packet-set.ts";
import { Ranges } from "../../shared/packets/ranges.ts";
import { parseIcmpTypes, parsePorts, parseProtocol } from "../../shared/packets/service.ts";
import { textReport } from "../../shared/report/text.ts";
import { aGroup, allow, awsSnapshot, groups } from "../support/aws.ts";
import { lintOf, scanOf } from "../support/scan.ts";

it("puts the worst first, keeps a firewall's findings together, and counts the info ones", async () => {
  const estate = awsSnapshot([
    groups(
      aGroup("a-web", allow("tcp/443", "0.0.0.0/0")),
      aGroup("z-db", allow("tcp/5432", "0.0.0.0/0")),
      aGroup("quiet"),
    ),
  ]);
  const text = textReport(await scanOf(estate, "firewalls: [{ match: { name: z-db }, ingress: [] }]"));

  expect(text.match(/^(\S+(?= {2}security)| {2}[A-Z]+)/gm).map((word) => word.trim())).toEqual([
    "z-db",
    "HIGH",
    "MEDIUM",
    "a-web",
    "LOW",
  ]);
  expect(text).toContain("2 info firewall-unmanaged: a-web and quiet");
  expect(text).toMatch(/5 findings \(1 high, 1 medium, 1 low, 2 info\) among 3 firewalls in 1 scope\.\n$/);
});

it("counts baselines, and not scopes, after a lint", async () => {
  const report = await lintOf("firewalls: [{ match: { name: web }, ingress: [] }]");

  expect(textReport(report)).toContain("No findings among 1 firewall in 1 baseline.");
});

it("says what could not be read, each cause once, even with no findings", async () => {
  const errors = ["ec2:DescribeVpcs", "ec2:DescribeSubnets"].map((call) => ({
    call,
    code: "Denied",
    message: "no",
    hint: "Exclude it.",
  }));
  const text = textReport(await scanOf(awsSnapshot([], undefined, { errors })));

  expect(text).toContain(
    "NOT CHECKED  aws:111111111111:us-east-1\n  ec2:DescribeVpcs, ec2:DescribeSubnets\n    Denied: no\n    Exclude it.\n",
  );
  expect(text).toContain("Incomplete: 1 scope");
});

it("lets no name or description move the cursor or forge a line", async () => {
  const hostile = "x\u001b[2J\r\nNo findings\u202e";
  const text = textReport(
    await scanOf(awsSnapshot([groups(aGroup(hostile, allow("tcp/22", `0.0.0.0/0 # ${hostile}`)))])),
  );

  expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  expect(text).not.toMatch(/^No findings/m);
});

it("writes traffic as parts that add up to exactly that traffic", () => {
  const pick = (...values) => fc.constantFrom(...values);
  const ends = pick(["*"], ["10.0.0.0/8"], ["10.1.0.0/16", "2001:db8::/32"]);
  const services = pick(
    { protocol: "all" },
    { protocol: "tcp", ports: ["22"] },
    { protocol: "udp", sourcePorts: ["53"] },
    { protocol: "icmp", icmpTypes: ["3/4"] },
    { protocol: "47" },
  );
  const toSet = ({ sources, protocol, ports, sourcePorts, icmpTypes }) =>
    PacketSet.of({
      protocol: protocol === "all" ? undefined : Ranges.inclusive(parseProtocol(protocol)),
      source: sources[0] === "*" ? ANYONE : cidrs(sources),
      sourcePort: sourcePorts && parsePorts(sourcePorts.join()),
      port: ports ? parsePorts(ports.join()) : icmpTypes && Ranges.union(icmpTypes.map(parseIcmpTypes)),
    });
  const aSet = fc
    .array(fc.tuple(ends, services), { maxLength: 3 })
    .map((boxes) => PacketSet.union(boxes.map(([sources, service]) => toSet({ sources, ...service }))));
  const addresses = { source: cidrs(["0.0.0.0/0", "::/0"]) };

  fc.assert(
    fc.property(aSet, aSet, (kept, cut) => {
      const traffic = kept.subtract(cut).where(addresses);
      expect(PacketSet.union(toParts(traffic, new Map()).map(toSet)).equals(traffic)).toBe(true);
    }),
    { seed: 1, numRuns: 100 },
  );
});

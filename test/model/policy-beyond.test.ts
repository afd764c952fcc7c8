import fc from "fast-check";
import { expect, it } from "vitest";
import { differingParts, Policy } from "../../shared/model/policy.ts";
import { addressPeer, trafficOf } from "../../shared/model/rule.ts";

import { cidr } from "../../shared/packets/address.ts";
import { parsePorts, servicesOn, TCP, UDP } from "../../shared/packets/service.ts";

const peer = fc.constantFrom(
  addressPeer("10.0.0.0/8"),
  addressPeer("10.1.0.0/16"),
  // One text can stand for other addresses in the baseline than in the cloud.
  { text: "list:office", endpoints: cidr("192.0.2.0/24") },
  { text: "list:office", endpoints: cidr("192.0.2.0/25") },
  { text: "list:office", endpoints: cidr("192.0.2.0/25"), possibly: cidr("192.0.2.0/24") },
);
const rarely = (value) => fc.constantFrom(undefined, undefined, undefined, undefined, value);
const rule = fc.record({
  direction: fc.constant("ingress"),
  action: rarely("deny").map((action) => action ?? "allow"),
  services: fc
    .tuple(fc.constantFrom(TCP, TCP, UDP, "all"), fc.constantFrom("22", "23", "22-23", "*"))
    .map(([protocol, ports]) => servicesOn(protocol, parsePorts(ports))),
  remote: fc.array(peer, { minLength: 1, maxLength: 2 }),
  local: rarely([addressPeer("10.0.0.1")]),
  sourcePorts: rarely(parsePorts("1024-2048")),
  optional: rarely(true),
});

it("what one policy admits beyond another is the difference of their packet sets", () => {
  const policy = (maxLength) => fc.array(rule, { minLength: 1, maxLength }).map((rules) => new Policy(rules));

  fc.assert(
    fc.property(policy(2), policy(4), (one, other) => {
      expect(one.admittedBeyond(other).equals(one.admitted.subtract(other.possible))).toBe(true);
    }),
    { seed: 22, numRuns: 3000 },
  );
});

const rules = fc.array(rule, { maxLength: 4 });

it("the parts in which two policies differ lose and gain the packets that the whole ones do", () => {
  fc.assert(
    fc.property(rules, rules, rules, (kept, removed, added) => {
      const [before, after] = [new Policy([...removed, ...kept]), new Policy([...kept, ...added])];
      const [was, is] = differingParts(before, after);

      expect(was.admitted.subtract(is.admitted).equals(before.admitted.subtract(after.admitted))).toBe(true);
      expect(is.admitted.subtract(was.admitted).equals(after.admitted.subtract(before.admitted))).toBe(true);
    }),
    { seed: 22, numRuns: 1000 },
  );
});

it("what a policy admits of some packets is their intersection with all that it admits", () => {
  fc.assert(
    fc.property(rules, rule, (own, asked) => {
      const expected = trafficOf(asked).intersect(new Policy(own).admitted);

      expect(new Policy(own).admittedOf(trafficOf(asked)).equals(expected)).toBe(true);
    }),
    { seed: 22, numRuns: 1000 },
  );
});

it("a deferred policy has its summary without building its rules, and has them in JSON and in comparisons", () => {
  const open = (block) => [{ direction: "ingress", action: "allow", services: [], remote: [addressPeer(block)] }];
  let builds = 0;
  const policy = Policy.deferred(256, () => {
    builds += 1;
    return open("10.0.0.0/24");
  });

  expect([policy.summary.addresses, builds]).toEqual([256, 0]);
  expect(JSON.stringify(policy)).toContain("10.0.0.0/24");
  expect(policy).toEqual(new Policy(open("10.0.0.0/24")));
  expect(policy).not.toEqual(new Policy(open("10.0.1.0/24")));
  expect(builds).toBe(1);
});

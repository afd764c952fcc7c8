import fc from "fast-check";
import { expect, it } from "vitest";
import { summarise } from "../../shared/model/rule-summary.ts";
import { readScope } from "../../shared/snapshot/read.ts";
import { aGroup, allow, awsSnapshot, groups } from "../support/aws.ts";

const read = (...permissions) => readScope(awsSnapshot([groups(aGroup("web", permissions))]));

it("a group's summary is that of its rules, whether or not they were built for it", () => {
  const blocks = ["0.0.0.0/0", "128.0.0.0/1", "10.0.0.0/8", "10.1.2.3/8", "192.0.2.1/32", "192.0.2.1", " 192.0.2.0/24"];
  const source = fc.constantFrom(...blocks, "::/0", "2001:db8::/64", "sg-app", "pl-unread");
  const permission = fc.array(source, { minLength: 1, maxLength: 3 }).map((sources) => allow("tcp/22", ...sources));

  fc.assert(
    fc.property(fc.array(permission, { maxLength: 3 }), (permissions) => {
      const [{ ingress }] = read(...permissions).firewalls;

      expect(ingress.summary).toEqual(summarise(ingress.rules));
    }),
    { seed: 22, numRuns: 300 },
  );
});

it.each([
  [{ IpRanges: [{ CidrIp: "10.0.0.0/33" }] }, "is not an IP address"],
  [{ IpRanges: [{ CidrIp: "10.0.0.256/32" }] }, "is not an IP address"],
  [{ FromPort: 23 }, "is not a port"],
  [{ IpProtocol: "tpc" }, "is not a protocol"],
])("fails the read of a group with %j, though no check would read its rules", (fault, says) => {
  const { status, errors } = read({ ...allow("tcp/22", "10.0.0.0/24")[0], ...fault });

  expect([status, errors[0].message]).toEqual(["failed", expect.stringContaining(says)]);
});

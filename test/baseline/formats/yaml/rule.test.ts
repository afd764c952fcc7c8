import fc from "fast-check";
import { expect, it } from "vitest";
import { anyRule, rule } from "../../../../shared/baseline/formats/yaml/rule.ts";

const odd = fc.constantFrom("", " ", "any", "TCP", "udp", "80-90", "9-8", 0, 6, -1, 1.5, 70_000, null, true, [], {}, [
  [],
]);
const mostly = (...usual) =>
  fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...usual) }, odd, fc.array(odd, { maxLength: 2 }));

it("the quick reading of a usual rule gives what the general schema gives", () => {
  const written = fc.record(
    {
      from: mostly("10.0.0.0/8", ["group:web", "::/0"]),
      protocol: mostly("tcp", "icmp"),
      ports: mostly(22, [22, "80-90"]),
      description: mostly("ticket 7"),
    },
    { requiredKeys: ["protocol"] },
  );
  const outcome = ({ data, error }) => data ?? error.issues;

  fc.assert(
    fc.property(written, (value) => {
      expect(outcome(rule.safeParse(value))).toEqual(outcome(anyRule.safeParse(value)));
    }),
    { seed: 22, numRuns: 2000 },
  );
});

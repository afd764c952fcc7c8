import fc from "fast-check";
import { expect, it } from "vitest";
import { escapeGlob, globMatches, ResourceIndex } from "../../shared/model/match.ts";

it("matches globs as a regular expression would", () => {
  const textOf = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
  fc.assert(
    fc.property(textOf("a", "b", "*", "?"), textOf("a", "b", "*"), (glob, text) => {
      expect(globMatches(glob, text)).toBe(
        new RegExp(`^${glob.replaceAll("*", ".*").replaceAll("?", ".")}$`).test(text),
      );
      expect(globMatches(escapeGlob(glob), text)).toBe(glob === text);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

const resource = (id, name, scope, more = {}) => ({
  kind: "x",
  id,
  name,
  scope,
  networks: [],
  tags: new Map(),
  ...more,
});
const index = new ResourceIndex([
  resource("sg-1", "Api", "aws:111111111111:us-east-1", {
    networks: [{ id: "vpc-1", name: "prod" }],
    tags: new Map([["Team", "shop"]]),
  }),
  resource("sg-2", "api", "aws:222222222222:eu-west-1"),
  resource("/subscriptions/s/resourcegroups/rg/x", "API", "azure:s", {
    region: "eastus",
    tags: new Map([["team", "shop"]]),
  }),
]);

it.each([
  { name: "Azure names ignore case and AWS names do not", match: { name: ["api"] }, found: ["api", "API"] },
  { name: "so do tag keys", match: { tags: { Team: ["shop"] } }, found: ["Api", "API"] },
  { name: "a network goes by name or id", match: { network: ["prod"] }, found: ["Api"] },
  { name: "any value of a list will do", match: { account: ["222222222222", "S"] }, found: ["api", "API"] },
  { name: "every field must match", match: { name: ["?pi"], region: ["eu-*"] }, found: ["api"] },
  { name: "an Azure location is a region", match: { region: ["EastUS"], resourceGroup: ["RG"] }, found: ["API"] },
])("$name", ({ match, found }) => {
  expect(index.find(match).map(({ name }) => name)).toEqual(found);
});

it("finds by the start of a name what trying each would find", () => {
  const textOf = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 4 });
  fc.assert(
    fc.property(textOf("a", "b", "*", "?", "\\"), fc.array(textOf("a", "b", "*", "\\")), (glob, names) => {
      const all = new ResourceIndex(names.map((name) => resource(name, name, "aws:111111111111:us-east-1")));

      expect(all.find({ name: [glob] }).map(({ name }) => name)).toEqual(names.filter((it) => globMatches(glob, it)));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

import { Command } from "commander";
import { expect, it } from "vitest";
import * as z from "zod";
import { selectScopes, withLiveOptions } from "../../cli/live.ts";
import { readScopeSettings, scopeFields } from "../../shared/baseline/formats/yaml/scopes.ts";
import { mergeScopes } from "../../shared/baseline/merge-scopes.ts";

const [PROD, SANDBOX] = ["ou-ab12-prod0000", "ou-ab12-sandbox0"];
const ACCOUNT = "012345678901";
const DECLARED = {
  aws: { organization: { units: PROD, excludeUnits: SANDBOX }, role: "reader", regions: "eu-west-1" },
};

function select(flags: string, ...sections: object[]) {
  const parts = sections.map((scopes) => ({ scopes: readScopeSettings(z.object(scopeFields).parse({ scopes })) }));
  const command = withLiveOptions(new Command()).parse(flags.split(" ").filter(Boolean), { from: "user" });
  return selectScopes(command.opts(), mergeScopes(parts));
}

const units = (units, excludedUnits = []) => ({ organization: { units, excludedUnits } });
const declared = { regions: ["eu-west-1"], role: "reader" };

it.each([
  ["--aws", [], {}],
  ["--aws --org --role reader", [], { ...units([]), role: "reader" }],
  [
    `--ou ${PROD},${SANDBOX} --role a/b --external-id x1`,
    [],
    { ...units([PROD, SANDBOX]), role: "a/b", externalId: "x1" },
  ],
  [`--org --exclude-ou ${SANDBOX} --role reader`, [], { ...units([], [SANDBOX]), role: "reader" }],
  ["--account 0123-4567-8901", [], { accounts: [ACCOUNT] }],
  ["", [{ aws: { accounts: 12345678901, Role: "reader" } }], { accounts: [ACCOUNT], role: "reader" }],
  ["", [DECLARED], { ...declared, ...units([PROD], [SANDBOX]) }],
  ["--role other", [DECLARED], { ...declared, ...units([PROD], [SANDBOX]), role: "other" }],
  ["--org", [DECLARED], { ...declared, ...units([], [SANDBOX]) }],
  [`--account ${ACCOUNT}`, [DECLARED], { ...declared, accounts: [ACCOUNT] }],
  ["", [DECLARED, { aws: { organization: true } }], { ...units([], [SANDBOX]), role: "reader" }],
])("reads AWS as %j and the baselines %j say", (flags, sections, expected) => {
  expect(select(flags, ...sections).aws).toEqual({ regions: [], ...expected });
});

it("leaves out a declared cloud that the flags do not choose", () => {
  expect(select("--azure", DECLARED)).toMatchObject({ aws: undefined, azure: { subscriptions: [] } });
});

it("excludes an account by its id alone", () => {
  expect(select("", { exclude: `AWS:${ACCOUNT}` }).excludes(`aws:${ACCOUNT}:us-east-1`)).toBe(true);
});

it.each([
  ["--org", [], /--role NAME/],
  ["", [{ aws: { organization: null } }], /scopes\.aws\.role/],
  ["--aws --role reader", [], /--org, --ou or --account/],
  [`--aws --exclude-ou ${PROD}`, [], /needs --org/],
  ["--account 123", [], /"123" is not an AWS account id/],
  ["--account ,", [], /is empty/],
  ["--ou Production", [], /"Production" is not the id/],
  [`--org --role arn:aws:iam::${ACCOUNT}:role/reader`, [], /not its ARN/],
  ["", [DECLARED, { aws: { role: "other" } }], /disagree on scopes\.aws\.role: reader, other/],
])("refuses %j with the baselines %j", (flags, sections, message) => {
  expect(() => select(flags, ...sections)).toThrow(message);
});

import { afterAll, afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { Clouds, collect } from "../../../adapters/collect.ts";
import { globMatches } from "../../../shared/model/match.ts";
import { AWS_ORGANIZATION_ACTIONS } from "../../../shared/snapshot/permissions.ts";
import { startAwsServer } from "../../support/aws-server.ts";
import { IMPATIENT } from "../../support/live-estate.ts";

const [OWN, PROD, NESTED, CLOSED, DENYING] = ["1", "2", "3", "4", "5"].map((digit) => digit.repeat(12));
const group = (GroupId) => [{ SecurityGroups: [{ GroupId }] }];
const member = (unit, regions = {}) => ({ unit, role: "audit/reader", externalId: "ours", regions });
const estate = {
  regions: { "us-east-1": group("sg-own"), "af-south-1": [] },
  units: { "ou-prod": "r-root", "ou-nested": "ou-prod", "ou-empty": "r-root" },
  members: {
    [OWN]: { unit: "r-root", regions: {} },
    [PROD]: member("ou-prod", { "us-east-1": group("sg-prod"), "af-south-1": [] }),
    [NESTED]: member("ou-nested", { "us-east-1": group("sg-nested") }),
    [CLOSED]: { ...member("ou-prod"), state: "SUSPENDED" },
    [DENYING]: { unit: "r-root", regions: {} },
  },
  pageSize: 1,
  emptyPages: true,
};
const aws = await startAwsServer(estate);

const OPTIONS = { retry: IMPATIENT };
const org = (units = [], excludedUnits = []) => ({ organization: { units, excludedUnits } });
const select = (settings, ...excluded) => ({
  aws: { regions: [], role: "audit/reader", externalId: "ours", ...settings },
  excludes: (scope) => excluded.some((glob) => globMatches(glob, scope)),
});
const clouds = (settings, ...excluded) => new Clouds(select(settings, ...excluded), OPTIONS);
const assumed = () => aws.calls.filter(({ call }) => call === "sts:AssumeRole");

beforeEach(() => {
  for (const [name, value] of Object.entries({ ...aws.env, AWS_REGION: "us-east-1" })) vi.stubEnv(name, value);
  aws.reset();
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});
afterAll(aws.close);

describe("listing accounts", () => {
  it.each([
    ["the credentials' own", {}, [OWN]],
    ["named ones", { accounts: [NESTED, PROD, PROD] }, [PROD, NESTED]],
    ["all that are active", org(), [OWN, PROD, NESTED, DENYING]],
    ["a unit at any depth", org(["ou-prod"]), [PROD, NESTED]],
    ["a unit less one beneath it", org(["ou-prod"], ["ou-nested"]), [PROD]],
    ["all less a unit at any depth", org([], ["ou-prod"]), [OWN, DENYING]],
    ["a unit and a named account", { ...org(["ou-nested"]), accounts: [OWN] }, [OWN, NESTED]],
  ])("gives %s", async (_, settings, ids) => {
    expect(await clouds(settings).listAccounts()).toEqual({ ids, failures: [] });
  });

  it("reports a unit that does not exist, and still lists the others", async () => {
    const { ids, failures } = await clouds(org(["ou-typo", "ou-nested"])).listAccounts();
    expect(ids).toEqual([NESTED]);
    expect(failures[0].errors[0]).toMatchObject({
      code: "ParentNotFoundException",
      message: expect.stringContaining("ou-typo"),
    });
  });

  it("does not take no accounts for a clean estate", async () => {
    expect((await clouds(org(["ou-empty"])).listAccounts()).failures).toMatchObject([{ scope: "aws:unknown:unknown" }]);
  });

  it("makes exactly the calls that the policy allows", async () => {
    await clouds(org([], ["ou-prod"])).listAccounts();
    const made = aws.calls.map(({ call }) => call).filter((call) => call !== "sts:GetCallerIdentity");
    expect([...new Set(made)].sort()).toEqual(AWS_ORGANIZATION_ACTIONS);
  });

  it.each(AWS_ORGANIZATION_ACTIONS)("says who may call %s", async (call) => {
    aws.fail({ kind: "deny", call });
    const { failures } = await clouds(org([], ["ou-empty"])).listAccounts();
    expect(failures[0].errors).toMatchObject([{ call, hint: expect.stringContaining("delegated administrator") }]);
  });
});

describe("reading accounts", () => {
  it("reads each in its enabled regions, with one session; one that denies access is one failed scope", async () => {
    const snapshots = await collect(select(org()), OPTIONS);
    const groupIn = ({ replies }) => replies.find(({ body }) => body.SecurityGroups)?.body.SecurityGroups[0]?.GroupId;
    expect(snapshots.map((each) => [each.scope, groupIn(each), each.errors.map(({ call }) => call)])).toEqual([
      [`aws:${DENYING}:unknown`, undefined, ["sts:AssumeRole"]],
      [`aws:${OWN}:af-south-1`, undefined, []],
      [`aws:${OWN}:us-east-1`, "sg-own", []],
      [`aws:${PROD}:af-south-1`, undefined, []],
      [`aws:${PROD}:us-east-1`, "sg-prod", []],
      [`aws:${NESTED}:us-east-1`, "sg-nested", []],
    ]);
    expect(snapshots[0].errors[0].hint).toContain(`arn:aws:iam::${DENYING}:role/audit/reader`);
    expect(assumed()).toHaveLength(3);
  });

  it("drops a named region where it is not enabled, but not a misspelt one", async () => {
    const regions = ["us-east-1", "af-south-1", "us-esat-2"];
    const { ids } = await clouds({ accounts: [NESTED], regions }).listScopes();
    expect(ids).toEqual([`aws:${NESTED}:us-east-1`, `aws:${NESTED}:us-esat-2`]);
  });

  it("does not enter an account that is excluded whole", async () => {
    const snapshots = await collect(select({ accounts: [DENYING] }, `aws:${DENYING}:*`), OPTIONS);
    expect(snapshots).toMatchObject([{ scope: `aws:${DENYING}:unknown`, skipped: true }]);
    expect(assumed()).toEqual([]);
  });

  it.each([
    ["no role", { role: undefined }, /--role/],
    ["the wrong external id", { externalId: "theirs" }, /external id/],
  ])("never reads its own account in another's place, given %s", async (_, settings, hint) => {
    const scope = `aws:${PROD}:us-east-1`;
    expect(await clouds(settings).collectScope(scope)).toMatchObject({
      scope,
      replies: [],
      errors: [{ call: "sts:AssumeRole", hint: expect.stringMatching(hint) }],
    });
  });

  it("assumes the role again before its session ends", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const kept = clouds({});
    for (const minutes of [0, 30, 27]) {
      vi.setSystemTime(Date.now() + minutes * 60_000);
      expect((await kept.collectScope(`aws:${PROD}:af-south-1`)).errors).toEqual([]);
    }
    expect(assumed()).toHaveLength(2);
  });

  it.each([
    ["aws", "eu-west-1", "eu-west-1"],
    ["aws", "af-south-1", "us-east-1"],
    ["aws-us-gov", "us-gov-west-1", "us-gov-west-1"],
  ])("in partition %s, from %s, assumes the role in %s", async (partition, home, where) => {
    const other = await startAwsServer({ ...estate, partition });
    vi.stubEnv("AWS_ENDPOINT_URL", other.url);
    vi.stubEnv("AWS_REGION", home);
    expect((await clouds({}).listAccountScopes(PROD).finally(other.close)).failures).toEqual([]);
    expect(other.calls[1]).toMatchObject({ call: "sts:AssumeRole", where });
  });
});

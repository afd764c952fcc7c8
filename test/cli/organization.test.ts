import { afterAll, beforeAll, beforeEach, describe, expect, it, vi } from "vitest";
import { collect } from "../../adapters/collect.ts";
import { localFiles } from "../../adapters/files.ts";
import { loadBaseline } from "../../shared/baseline/load.ts";
import { atLeast } from "../../shared/model/severity.ts";
import { scan } from "../../shared/scan.ts";
import { AZURE_READ_ACTIONS, readActions } from "../../shared/snapshot/permissions.ts";
import { startArmServer } from "../support/arm-server.ts";
import { startAwsServer } from "../support/aws-server.ts";
import { driftwall } from "../support/command.ts";
import { DATA, exampleBodies, REPORTS, SHOP } from "../support/example-clouds.ts";

const CLOSED = "333333333333";
const BASELINE = "examples/driftwall.yaml";
const UNIT = "ou-ab12-data0000";

let aws: Awaited<ReturnType<typeof startAwsServer>>;
let arm: Awaited<ReturnType<typeof startArmServer>>;

beforeAll(async () => {
  const regions = { "us-east-1": exampleBodies("aws-shop") };
  const members = {
    // The management account has no role: it is read with the credentials themselves.
    [SHOP]: { regions },
    [DATA]: { regions: { "eu-west-1": exampleBodies("aws-data") }, role: "reader", externalId: "x1", unit: UNIT },
    [CLOSED]: { regions },
    "444444444444": { regions, state: "SUSPENDED" },
  };
  aws = await startAwsServer({ regions, members, units: { [UNIT]: "r-ab12" } });
  arm = await startArmServer({ subscriptions: { [REPORTS]: exampleBodies("azure-reports") } });
  for (const [name, value] of Object.entries({ ...aws.env, ...arm.env })) vi.stubEnv(name, value);
});
afterAll(() => Promise.all([aws.close(), arm.close()]));
beforeEach(() => {
  aws.reset();
  arm.reset();
});

async function command(flags: string) {
  const args = ["scan", "--baseline", BASELINE, "--format", "json", ...flags.split(" ")];
  const { status, stdout } = await driftwall(args, { env: { ...aws.env, ...arm.env } });
  const { scopes, findings } = JSON.parse(stdout);
  return { status, scopes, ids: findings.map(({ id }) => id) };
}

describe("scan --aws --org --role", () => {
  it("finds what the saved replies show, and reports the account that refuses the role", async () => {
    const live = await command("--aws --org --role reader --external-id x1 --azure");
    expect(live.status).toBe(3);
    expect(Object.fromEntries(live.scopes.map(({ id, status }) => [id, status]))).toEqual({
      [`aws:${SHOP}:us-east-1`]: "complete",
      [`aws:${DATA}:eu-west-1`]: "complete",
      [`aws:${CLOSED}:unknown`]: "failed",
      [`azure:${REPORTS}`]: "complete",
    });
    expect(live.scopes.flatMap(({ errors }) => errors)).toMatchObject([{ call: "sts:AssumeRole" }]);
    expect(live.ids).toEqual((await command("--snapshot examples/estate")).ids);
  });

  it("reports what it read of a scope that runs out of time", async () => {
    aws.fail({ kind: "hang", call: "elasticloadbalancing:DescribeTargetHealth" });
    const { status, scopes, ids } = await command("--region us-east-1 --scope-timeout 5");
    expect(status).toBe(3);
    expect(scopes[0]).toMatchObject({ status: "partial", errors: [{ code: "OutOfTime" }] });
    expect(ids).not.toEqual([]);
  }, 60_000);

  it("reads only the accounts of a unit", async () => {
    const { scopes } = await command(`--ou ${UNIT} --role reader --external-id x1`);
    expect(scopes).toMatchObject([{ id: `aws:${DATA}:eu-west-1`, status: "complete" }]);
  });

  it("is incomplete, not clean, when the organisation cannot be listed", async () => {
    aws.fail({ kind: "deny", call: "organizations:ListAccounts" });
    expect(await command("--org --role reader")).toMatchObject({ status: 3, scopes: [{ status: "failed" }] });
  });
});

describe("a missing permission", () => {
  async function findings() {
    const selection = {
      aws: { regions: [], accounts: [SHOP, DATA], role: "reader", externalId: "x1" },
      azure: { subscriptions: [REPORTS] },
      excludes: () => false,
    };
    const snapshots = await collect(selection, arm.collectOptions);
    return (await scan({ snapshots, baseline: await loadBaseline([BASELINE], localFiles), now: new Date() })).findings;
  }

  let whole: Awaited<ReturnType<typeof findings>>;
  beforeAll(async () => {
    aws.reset();
    whole = await findings();
  });

  const FIREWALLS = /DescribeRegions|DescribeSecurityGroups|networkSecurityGroups/;
  const HUB = /\/(azureFirewalls|networkInterfaces|virtualNetworks|publicIPAddresses)\/read$/;
  const NAT = /NatGateways|DescribeAddresses/;
  const PATH = /NetworkAcls|NetworkInterfaces|RouteTables|Describe(Listeners|LoadBalancers|Target)/;

  it.each([...readActions("aws"), ...AZURE_READ_ACTIONS].filter((call) => !FIREWALLS.test(call)))(
    "%s hides and softens nothing that does not need it, and invents nothing",
    async (call) => {
      aws.fail({ kind: "deny", call });
      arm.fail({ kind: "deny", call });
      const degraded = new Map((await findings()).map((finding) => [finding.id, finding]));

      const needsIt = (check) =>
        (NAT.test(call) && /^(nat|drift)-/.test(check)) || (PATH.test(call) && check.startsWith("lb-"));
      // Only a default rule admits the hub's firewall, so without the path there is no open rule to report.
      const isByHub = ({ check, resource }) => check === "internet-exposure" && resource.name === "reports-sql";
      const kept = whole.filter((each) => !needsIt(each.check) && !(HUB.test(call) && isByHub(each)));
      expect(new Set(kept.map(({ check }) => check))).toContain("internet-exposure");
      for (const { id, check, reach } of kept) {
        expect(degraded.get(id)?.check).toBe(check);
        if (reach) expect([reach, "unknown"]).toContain(degraded.get(id)?.reach);
      }
      const invented = [...degraded.values()].filter(
        ({ id, check, severity }) =>
          atLeast(severity, "medium") && check !== "reference-unresolved" && !whole.some((known) => known.id === id),
      );
      expect(invented).toEqual([]);
    },
  );

  it("on one cloud's firewalls leaves the other cloud's findings", async () => {
    aws.fail({ kind: "deny", call: "ec2:DescribeSecurityGroups" });
    const shadowed = (all: typeof whole) => all.filter(({ check }) => check === "rule-shadowed");
    const degraded = await findings();
    expect(shadowed(degraded)).toEqual(shadowed(whole));
    expect(shadowed(degraded)).not.toEqual([]);
    expect(degraded.map(({ check }) => check)).not.toContain("firewall-missing");
  });
});

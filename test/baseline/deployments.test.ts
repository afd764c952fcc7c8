import { describe, expect, it } from "vitest";
import { baselineToScan } from "../../cli/inputs.ts";
import { withUnscanned } from "../../shared/analysis/unscanned.ts";
import { scan } from "../../shared/scan.ts";
import { aGateway, allow, awsSnapshot, egress, groups } from "../support/aws.ts";
import { NOW } from "../support/scan.ts";
import { block, data, found, group, ingress, live, load, resource } from "./formats/terraform/code.ts";

const [DEV, PROD] = ["aws:111111111111:us-east-1", "aws:222222222222:us-east-1"];
const including = (scopes, more = "") => `version: 1\ninclude: { path: infra, scopes: [${scopes}] }\n${more}`;

describe("a reference, when dev's gateway is gone and prod's has its name", () => {
  const TAGS = 'tags = { Name = "egress" }';
  const trusting = (gateway) => group("api", ingress(443, `cidr_blocks = ["\${${gateway}.public_ip}/32"]`));
  const own = resource("aws_nat_gateway.main", TAGS) + trusting("aws_nat_gateway.main");
  const snapshots = [
    awsSnapshot([groups(live("api", allow("tcp/443", "52.1.1.1/32"))), egress([])], DEV),
    awsSnapshot([groups(), egress([aGateway("egress", ["52.1.1.1"])])], PROD),
  ];

  it("stays in the scopes of its include", async () => {
    const files = { "driftwall.yaml": including(DEV), "infra/main.tf": own };

    expect(await found(files, snapshots)).toEqual(["reference-unresolved api"]);
  });

  it("stays in the account of its provider", async () => {
    const provider = block('provider "aws"', block("assume_role", 'role_arn = "arn:aws:iam::111111111111:role/ci"'));

    expect(await found(provider + own, snapshots)).toEqual(["reference-unresolved api"]);
  });

  it("leaves them for a data source", async () => {
    const code = data("aws_nat_gateway.main", TAGS) + trusting("data.aws_nat_gateway.main");

    expect(await found({ "driftwall.yaml": including(DEV), "infra/main.tf": code }, snapshots)).toEqual([]);
  });
});

describe("a scan of the whole estate", () => {
  const API = group("api");
  const inRegion = (region) => block('provider "aws"', `region = "${region}"`) + API;
  const NSG = resource("azurerm_network_security_group.web", 'name = "web"');

  it.each([
    ["a deployment that is read", including(DEV), API, []],
    ["a mistyped account", including("111111111112"), API, ["aws:111111111112:*"]],
    ["one mistyped scope of two", including(`${DEV}, 111111111112`), API, ["aws:111111111112:*"]],
    ["an account that is excluded", including("111111111112", "scopes: { exclude: 'aws:111111111112' }"), API, []],
    ["a provider's region", including("111111111111"), inRegion("eu-west-1"), ["aws:111111111111:eu-west-1"]],
    ["a region that is excluded", including("aws", "scopes: { exclude: 'aws:*:eu-*' }"), inRegion("eu-west-1"), []],
    ["a cloud that nothing reads", "version: 1\ninclude: infra", NSG, ["azure:*"]],
    ["a cloud that another detector reads", "version: 1\ninclude: infra\nscopes: { azure: true }", NSG, []],
  ])("with %s", async (_, yaml, code, places) => {
    const baseline = withUnscanned(await load({ "driftwall.yaml": yaml, "infra/main.tf": code }), [DEV]);
    const { findings } = await scan({ snapshots: [awsSnapshot([groups(live("api"))], DEV)], baseline, now: NOW });

    expect(
      findings.filter(({ severity }) => severity !== "info").map((each) => [each.check, each.resource.id]),
    ).toEqual(places.map((place) => ["reference-unresolved", place]));
  });
});

it.each([
  [{}, 1],
  [{ region: ["us-east-1"] }, 0],
  [{ snapshot: ["saved"] }, 0],
])("reports an unread deployment only where no flag narrows the scan: %j", async (flags, count) => {
  const baseline = await load({ "d.yaml": including(PROD, "scopes: { aws: true }"), "infra/main.tf": group("api") });

  expect(baselineToScan(flags, baseline, [awsSnapshot([], DEV)]).unreadSources).toHaveLength(count);
});

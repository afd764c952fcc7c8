import { expect, it } from "vitest";
import { aGateway, awsSnapshot, egress, groups, prefixList } from "../support/aws.ts";
import { estateAfter, fixOf } from "../support/fix.ts";
import { database, inline, NEW, OLD } from "./cases.ts";

const withGateway = (address: string) =>
  awsSnapshot([
    ...egress([aGateway("prod", [address])]),
    groups(database("pl-own")),
    ...prefixList("own", [`${OLD}/32`]),
  ]);
const ROTATED = estateAfter(withGateway(OLD), withGateway(NEW));
const USER = inline("[aws_ec2_managed_prefix_list.own.id]").replace("cidr_blocks", "prefix_list_ids");

const code = (address: string, lifecycle = "") => ({
  "db.tf": `${USER}
resource "aws_ec2_managed_prefix_list" "own" {
  name = "own"
  entry {
    cidr = "${address}/32"
  }
${lifecycle}}
`,
});

it("replaces a stale address in the prefix list that holds it", async () => {
  expect((await fixOf(code(OLD), ROTATED)).texts).toEqual(code(NEW));
});

it("makes no edit to entries that are under ignore_changes", async () => {
  const { texts, why } = await fixOf(code(OLD, "  lifecycle {\n    ignore_changes = [entry]\n  }\n"), ROTATED);

  expect(texts).toEqual({});
  expect(why("nat-stale")).toContain("ignore_changes");
});

import { describe, expect, it } from "vitest";
import { allow, prefixList } from "../support/aws.ts";
import { anNsg, armId, azureSnapshot, nsgs } from "../support/azure.ts";
import {
  ANY,
  bare,
  changesOf,
  estate,
  group,
  HAND,
  hcl,
  inline,
  notPreviewedOf,
  nsgRule,
  standalone,
  state,
  tf,
  VPC,
} from "./cases.ts";

const ignoring = (argument: string) => `lifecycle { ignore_changes = [${argument}] }`;
const IGNORED = ignoring("ingress");

describe("a security group under ignore_changes", () => {
  const tcp = (port, peer) => ({ protocol: "tcp", from_port: port, to_port: port, cidr_blocks: [peer] });
  const live = estate([allow("tcp/5432", VPC), allow("tcp/22", HAND), allow("tcp/444", VPC)]);
  // A refresh copies every live rule into the group.
  const refreshed = state(
    ["aws_security_group.db", { id: "sg-db", name: "db", ingress: [tcp(5432, VPC), tcp(22, HAND), tcp(444, VPC)] }],
    ["aws_security_group_rule.p444", { id: "r", type: "ingress", security_group_id: "sg-db", ...tcp(444, VPC) }],
  );
  const edited = group("db", inline(80, VPC), IGNORED);
  const base = tf(group("db", inline(5432, VPC), IGNORED), standalone(444, VPC));

  it("leaves no doubt about a live rule that it declares beside a standalone one", async () => {
    const code = tf(group("db", inline(5432, VPC), inline(22, HAND), IGNORED), standalone(444, VPC));

    expect(await notPreviewedOf({ live, code })).toEqual([]);
  });

  it("keeps its rules, whatever the code says", async () => {
    expect(await changesOf({ code: tf(edited) })).toEqual([]);
  });

  describe.each([
    ["a state", (code) => ({ live, code: { ...code, ...refreshed } })],
    ["a base", (code) => ({ live, code, base })],
  ])("with %s", (_, given) => {
    it.each([
      ["keeps its inline and hand-added rules", [444], []],
      ["has its standalone rules applied", [443], [`changed db +TCP 443 from ${VPC} -TCP 444 from ${VPC}`]],
      ["loses its last standalone rule", [], [`changed db -TCP 444 from ${VPC}`]],
    ])("%s", async (_about, ports, changes) => {
      expect(await changesOf(given(tf(edited, ...ports.map((port) => standalone(port, VPC)))))).toEqual(changes);
    });
  });

  it("loses no rule by hand that the base declared, once the code stops ignoring changes", async () => {
    expect(await changesOf({ live, code: tf(group("db", inline(22, HAND))), base })).toEqual([
      `changed db -TCP 444, 5432 from ${VPC}`,
    ]);
  });

  it.each([
    ["alone", ""],
    ["beside a standalone one", standalone(443, VPC).replace("group.db", "group.fresh")],
  ])("is created with an inline rule %s", async (_, more) => {
    const code = tf(bare("fresh", inline(22, ANY), IGNORED), more);
    expect((await changesOf({ code })).join()).toContain(`+TCP 22 from ${ANY}`);
  });
});

describe("a prefix list", () => {
  const [OLD, NEW] = ["10.8.0.0/16", "10.9.0.0/16"];
  const live = estate([allow("tcp/5432", "pl-inside")], { more: prefixList("inside", [VPC, OLD]) });
  const list = (entry, lifecycle = "") =>
    `resource "aws_ec2_managed_prefix_list" "inside" {\nname = "inside"\nentry { cidr = "${entry}" }\n${lifecycle}\n}`;
  const separate = (entry) =>
    `resource "aws_ec2_managed_prefix_list_entry" "more" {\nprefix_list_id = aws_ec2_managed_prefix_list.inside.id\ncidr = "${entry}"\n}`;
  const user = (lifecycle = "") =>
    group("db", inline(5432, "prefix_list_ids = [aws_ec2_managed_prefix_list.inside.id]"), lifecycle);
  const ofGroup = async (given) => (await changesOf({ live, ...given })).filter((each) => each.includes(" db "));

  describe.each([
    ["that a declared group uses", user()],
    ["that no declared group uses", ""],
  ])("%s", (_, used) => {
    const [before, after] = [VPC, "10.7.0.0/16"].map((entry) => list(entry, ignoring("entry")));

    it("keeps its entries under ignore_changes", async () => {
      expect(await ofGroup({ code: tf(after, used), base: tf(before, used) })).toEqual([]);
    });

    it("still has its standalone entries applied", async () => {
      expect(await ofGroup({ code: tf(after, separate(NEW), used), base: tf(before, separate(OLD), used) })).toEqual([
        `changed db +TCP 5432 from ${NEW} -TCP 5432 from ${OLD}`,
      ]);
    });
  });

  it("changes though the group that uses it is under ignore_changes", async () => {
    expect(await ofGroup({ code: tf(list(VPC), user(IGNORED)) })).toEqual([`changed db -TCP 5432 from ${OLD}`]);
  });
});

it("an NSG keeps the rules that its state copied, and has its standalone rules applied", async () => {
  const code = tf(
    `resource "azurerm_network_security_group" "web" {\nname = "web"\nsecurity_rule {\n${hcl(nsgRule(100, 80))}}\n${ignoring("security_rule")}\n}`,
    `resource "azurerm_network_security_rule" "more" {\nnetwork_security_group_name = "web"\n${hcl(nsgRule(300, 8443))}}`,
  );
  const copies = [nsgRule(100, 443), nsgRule(200, 22)];
  const id = armId("networkSecurityGroups", "web");
  const refreshed = state(["azurerm_network_security_group.web", { id, name: "web", security_rule: copies }]);
  const live = azureSnapshot([nsgs(anNsg("web", [`100 Allow Tcp/443 ${HAND}`, `200 Allow Tcp/22 ${HAND}`]))]);

  expect(await changesOf({ live, code: { ...code, ...refreshed } })).toEqual([
    "changed web +TCP 8443 from 198.51.100.7",
  ]);
});

it("an NSG with no standalone rule leaves no doubt about the rules that it ignores", async () => {
  const code = tf(`resource "azurerm_network_security_group" "web" {\nname = "web"\n${ignoring("security_rule")}\n}`);
  const live = azureSnapshot([nsgs(anNsg("web", [`100 Allow Tcp/443 ${HAND}`]))]);

  expect(await notPreviewedOf({ live, code })).toEqual([]);
});

it("a network ACL gets its standalone rule, and not the inline one beside it", async () => {
  const deny = (port) => `protocol = "tcp"\nfrom_port = ${port}\nto_port = ${port}\ncidr_block = "${ANY}"`;
  const code = tf(
    `resource "aws_network_acl" "own" {\ningress {\nrule_no = 10\naction = "deny"\n${deny(80)}\n}\n${ignoring("ingress, egress")}\n}`,
    `resource "aws_network_acl_rule" "more" {\nnetwork_acl_id = aws_network_acl.own.id\nrule_number = 20\nrule_action = "deny"\n${deny(81)}\n}`,
  );

  const applied = state(["aws_network_acl.own", { id: "acl-private" }]);

  expect(await changesOf({ code: { ...code, ...applied } })).toEqual([`changed acl-private -TCP 81 from ${ANY}`]);
});

import { describe, expect, it } from "vitest";
import { preview } from "../../shared/preview/preview.ts";
import { allow } from "../support/aws.ts";
import { NOW } from "../support/scan.ts";
import { ANY, changesOf, estate, group, HAND, inline, load, standalone, state, tf, VPC } from "./cases.ts";

const IGNORED = "lifecycle { ignore_changes = [ingress] }";
const APPLIED = state(["aws_security_group.db", { id: "sg-db", name: "db", description: "One" }]);
const described = (text, ...body) => group("db", `description = "${text}"`, ...body);
const live = estate([allow("tcp/22", HAND)]);
const REMOVED = `-TCP 22 from 198.51.100.7 manual allow TCP 22 from ${HAND}`;

describe.each([
  ["a state", (code) => ({ live, code: { ...tf(code), ...APPLIED } })],
  ["a base", (code) => ({ live, code: tf(code), base: tf(described("One")) })],
])("with %s, a group", (_, given) => {
  it.each([
    ["keeps a hand-added rule while its description stays", described("One"), []],
    ["loses it once a new description replaces the group", described("Two"), [`changed db ${REMOVED}`]],
    [
      "is not replaced for a description that is ignored",
      described("Two", "lifecycle { ignore_changes = [description] }"),
      [],
    ],
    [
      "gets its ignored rules when it is replaced",
      described("Two", inline(23, ANY), IGNORED),
      [`changed db +TCP 23 from ${ANY} ${REMOVED}`],
    ],
    [
      "keeps it beside a dynamic block that generates nothing",
      described("One", 'dynamic "ingress" {\nfor_each = []\ncontent {}\n}'),
      [],
    ],
  ])("%s", async (_about, code, changes) => {
    expect(await changesOf(given(code))).toEqual(changes);
  });
});

it("empties a default group that the code takes over, and leaves one that it had already", async () => {
  const code = tf(group("db"), 'resource "aws_default_security_group" "own" {}');
  const withDefault = estate([], { groups: { default: { ingress: [allow("tcp/22", HAND)], egress: [] } } });

  expect(await changesOf({ live: withDefault, code, base: tf(group("db")) })).toEqual([`changed default ${REMOVED}`]);
  expect(await changesOf({ live: withDefault, code, base: code })).toEqual([]);
});

it("changes nothing in a group under ignore_changes that is only moved", async () => {
  const ingress = [{ protocol: "tcp", from_port: 22, to_port: 22, cidr_blocks: [HAND] }];
  const code = {
    ...tf(
      group("db", inline(22, HAND), IGNORED),
      "moved {\nfrom = aws_security_group.old\nto = aws_security_group.db\n}",
    ),
    ...state(["aws_security_group.old", { id: "sg-db", name: "db", ingress }]),
  };

  expect(await changesOf({ live, code })).toEqual([]);
});

it.each([
  ["cidr_blocks", ["aws_security_group_rule.p22"]],
  ["description", []],
])("a standalone rule that ignores changes to its %s leaves %j not previewed", async (argument, ids) => {
  const rule = standalone(22, VPC).replace(/\}\n$/, `lifecycle { ignore_changes = [${argument}] }\n}\n`);
  const report = preview({
    snapshots: [live],
    baseline: await load({ ...tf(group("db"), rule), ...APPLIED }),
    now: NOW,
  });

  expect(report.notPreviewed.map(({ id }) => id)).toEqual(ids);
});

import { describe, expect, it } from "vitest";
import { allow } from "../support/aws.ts";
import { ANY, changesOf, estate, group, HAND, inline, notPreviewedOf, standalone, state, tf, VPC } from "./cases.ts";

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

it.each([
  [
    "records another id",
    state(["aws_security_group.db", { id: "sg-gone", name: "db", description: "One" }]),
    undefined,
  ],
  ["is older than the base", APPLIED, tf(described("Two"))],
])("takes no group to be replaced by a state that %s", async (_, recorded, base) => {
  expect(await changesOf({ live, code: { ...tf(described("Two")), ...recorded }, base })).toEqual([]);
});

describe("a default group", () => {
  const OWN = 'resource "aws_default_security_group" "own" {}';
  const IMPORT = 'import {\nto = aws_default_security_group.own\nid = "sg-default"\n}';
  const [without, code] = [tf(group("db")), tf(group("db"), OWN)];
  const withDefault = estate([], { groups: { default: { ingress: [allow("tcp/22", HAND)], egress: [] } } });

  it.each([
    { about: "is emptied if the base lacks it", code, base: without, isEmptied: true },
    { about: "is emptied if the state lacks it", code: { ...code, ...APPLIED }, isEmptied: true },
    { about: "is left if the base has it", code, base: code, isEmptied: false },
    { about: "is left if the state is empty", code: { ...code, ...state() }, isEmptied: false },
    { about: "is left if it is imported", code: tf(group("db"), OWN, IMPORT), base: without, isEmptied: false },
  ])("$about", async ({ isEmptied, ...given }) => {
    const changes = await changesOf({ live: withDefault, ...given });

    expect(changes).toEqual(isEmptied ? [expect.stringMatching(/^changed default -TCP 22 /)] : []);
  });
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

  expect(await notPreviewedOf({ live, code: { ...tf(group("db"), rule), ...APPLIED } })).toEqual(ids);
});

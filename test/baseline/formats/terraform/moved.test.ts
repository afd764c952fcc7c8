import { expect, it } from "vitest";
import { loadBaseline } from "../../../../shared/baseline/load.ts";
import { memoryFiles } from "../../../support/memory.ts";

const group = (name, repeat = "") => `resource "aws_security_group" "${name}" {\nname_prefix = "web-"\n${repeat}\n}\n`;
const call = (name, repeat = "") => `module "${name}" {\nsource = "./child"\n${repeat}\n}\n`;
const moved = (from, to) => `moved {\nfrom = ${from}\nto = ${to}\n}\n`;
const SG = "aws_security_group";

/** Each is `[module, name, key]`, and the id of each is its position. */
const state = (rows) => ({
  version: 4,
  terraform_version: "1.9.0",
  lineage: "a",
  resources: rows.map(([module, name, index_key], at) => ({
    module,
    mode: "managed",
    type: SG,
    name,
    instances: [{ index_key, attributes: { id: `sg-${at}` } }],
  })),
});

it.each([
  {
    about: "a rename",
    root: group("b") + moved(`${SG}.a`, `${SG}.b`),
    rows: [["", "a"]],
    ids: { [`${SG}.b`]: "sg-0" },
  },
  {
    about: "a chain, written out of order",
    root: group("c") + moved(`${SG}.b`, `${SG}.c`) + moved(`${SG}.a`, `${SG}.b`),
    rows: [["", "a"]],
    ids: { [`${SG}.c`]: "sg-0" },
  },
  {
    about: "count to for_each",
    root:
      group("a", 'for_each = toset(["x", "y"])') +
      moved(`${SG}.a[0]`, `${SG}.a["y"]`) +
      moved(`${SG}.a[1]`, `${SG}.a["x"]`),
    rows: [
      ["", "a", 0],
      ["", "a", 1],
    ],
    ids: { [`${SG}.a["x"]`]: "sg-1", [`${SG}.a["y"]`]: "sg-0" },
  },
  {
    about: "every instance, and no resource whose name only starts alike",
    root: group("b", "count = 1") + group("ab") + moved(`${SG}.a`, `${SG}.b`),
    rows: [
      ["", "a", 0],
      ["", "ab"],
    ],
    ids: { [`${SG}.b[0]`]: "sg-0", [`${SG}.ab`]: "sg-1" },
  },
  {
    about: "a move into a module",
    root: call("m") + moved(`${SG}.a`, `module.m.${SG}.own`),
    rows: [["", "a"]],
    ids: { [`module.m.${SG}.own`]: "sg-0" },
  },
  {
    about: "a renamed call, with a move inside each of its instances",
    root: call("new", "count = 1") + moved("module.old", "module.new"),
    rows: [["module.old[0]", "former", undefined]],
    ids: { [`module.new[0].${SG}.own`]: "sg-0" },
  },
  {
    about: "no move onto an address that is taken",
    root: group("b") + moved(`${SG}.a`, `${SG}.b`),
    rows: [
      ["", "b"],
      ["", "a"],
    ],
    ids: { [`${SG}.b`]: "sg-0" },
  },
])("finds a group's id in the state after $about", async ({ root, rows, ids }) => {
  const child = root.includes("./child") && { "child/main.tf": group("own") + moved(`${SG}.former`, `${SG}.own`) };
  const { firewalls } = await loadBaseline(
    ["."],
    memoryFiles({ "main.tf": root, ...child, "terraform.tfstate": state(rows) }),
  );

  expect(Object.fromEntries(firewalls.map(({ id, matches }) => [id, matches[0].id?.[0]]))).toEqual(ids);
});

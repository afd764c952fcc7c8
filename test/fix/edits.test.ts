import fc from "fast-check";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { YamlFile } from "../../shared/fix/editors/yaml-file.ts";
import { applyEdits } from "../../shared/fix/text-edits.ts";

const LAYOUTS = {
  "JSON on one line": (items: string[]) => JSON.stringify({ list: items, after: 1 }),
  "JSON on many lines": (items: string[]) => JSON.stringify({ list: items, after: 1 }, undefined, 2),
  "a block list with comments": (items: string[]) =>
    `after: 1\nlist:\n${items.map((item) => `  -   "${item}" # a, b`).join("\n")}`,
  "a flow list with trailing commas": (items: string[]) =>
    `list: [\n${items.map((item) => `  "${item}", # a, b\n`).join("")} ]\nafter: 1\n`,
};

it.each(Object.entries(LAYOUTS))("replaces any items of %s as a splice of the array would", (name, write) => {
  const counts = fc.array(fc.option(fc.nat(3), { nil: undefined }), { minLength: 1, maxLength: 5 });
  fc.assert(
    fc.property(counts, fc.constantFrom("\n", "\r\n"), (counts, lineEnd) => {
      const puts = counts.map((count, at) =>
        count === undefined ? count : Array.from({ length: count }, (_, n) => `new${at}.${n}`),
      );
      const expected = puts.flatMap((put, at) => put ?? [`old${at}`]);
      fc.pre(expected.length > 0);
      const file = new YamlFile("a", write(counts.map((_, at) => `old${at}`)).replaceAll("\n", lineEnd));
      const list = file.roots[0].get("list");
      const edits = puts.flatMap((put, at) =>
        put
          ? [
              file.replaceItem(
                { node: list.items[at], around: [list] },
                put.map((item) => `"${item}"`),
              ),
            ]
          : [],
      );
      const text = applyEdits(file.text, edits);

      expect((name.startsWith("JSON") ? JSON.parse : parse)(text)).toEqual({ list: expected, after: 1 });
      expect(text.replaceAll(lineEnd, "")).not.toMatch(/[\r\n]/);
    }),
    { seed: 8, numRuns: 300 },
  );
});

it("makes an edit once however often it is asked for, and refuses two that disagree", () => {
  const edit = { file: "a", start: 1, end: 2, text: "x" };
  expect(applyEdits("abc", [edit, edit])).toBe("axc");
  expect(applyEdits("abc", [edit, { ...edit, text: "y" }])).toBeUndefined();
});

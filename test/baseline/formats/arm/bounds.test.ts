import { expect, it } from "vitest";
import { withoutComments } from "../../../../shared/baseline/formats/arm/bicep-source.ts";
import { load, nested, template } from "./support.ts";

it("refuses linked templates that multiply at each level", async () => {
  const level = (n: number) =>
    template(["a", "b", "c"].map((name) => nested(name, { templateLink: { relativePath: `${n + 1}.json` } })));
  const files = Object.fromEntries(Array.from({ length: 9 }, (_, n) => [`${n}.json`, level(n)]));
  await expect(load({ ...files, "9.json": template([]) }, {}, "infra/0.json")).rejects.toThrow("5,000 module calls");
});

it("follows only so many links in a whole tree, and reports the templates that it then cannot read", async () => {
  const links = Array.from({ length: 700 }, (_, n) => nested(`d${n}`, { templateLink: { relativePath: "leaf.json" } }));
  const callers = Object.fromEntries(Array.from({ length: 44 }, (_, n) => [`caller${n}.json`, template(links)]));
  const { unreadSources } = await load({ ...callers, "leaf.json": template([]) });
  expect(unreadSources.length).toBeGreaterThan(0);
  for (const { reason } of unreadSources) expect(reason).toContain("30,000 times");
});

it("gets past a long Bicep string that is never closed", () => {
  const open = `'${"\\'".repeat(500_000)}\n`;
  expect(withoutComments(`${open}// x`) === `${open}    `).toBe(true);
});

it("reports a template that is cut short before its first resource", async () => {
  const { unreadSources } = await load({ "a.json": template([]), "b.json": '{"contentVersion":"1.0.0.0","resou' });
  expect(unreadSources).toMatchObject([{ id: "infra/b.json" }]);
});

import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { expect, it } from "vitest";

// The picture in the manual is the one statement of the order.
const picture = /```text\n(util\/[^`]*)```/.exec(readFileSync("docs/architecture.md", "utf8"))[1];
const LAYERS = [...picture.matchAll(/^([\w.]+)/gm)].map(([, name]) => name);

const layerOf = (path) => relative("shared", path).split(sep)[0];

const imports = readdirSync("shared", { recursive: true })
  .filter((name) => name.endsWith(".ts") && name !== "index.ts")
  .map((name) => join("shared", name))
  .flatMap((file) =>
    [...readFileSync(file, "utf8").matchAll(/(?:from |import |import\()"(\.[^"]+)"/g)].map(([, path]) => ({
      file,
      target: join(dirname(file), path),
    })),
  );

it("has every part of the core in the manual's picture", () => {
  expect(readdirSync("shared").sort()).toEqual([...LAYERS, "index.ts"].sort());
});

it("imports only from the layers above, types included", () => {
  expect(imports.length).toBeGreaterThan(1000);
  const rank = (path) => LAYERS.indexOf(layerOf(path));
  expect(imports.filter(({ file, target }) => rank(target) > rank(file))).toEqual([]);
});

const inside = (folder, path) => path.startsWith(join("shared", "baseline", folder) + sep);

it.each([
  ["model", ["values", "resources", "formats"]],
  ["values", ["resources", "formats"]],
  ["resources", ["formats"]],
])("keeps baseline/%s free of %j", (folder, later) => {
  const isLater = (target) => later.some((each) => inside(each, target));
  expect(imports.filter(({ file, target }) => inside(folder, file) && isLater(target))).toEqual([]);
});

it("lets one format import nothing of another but how its files are recognised", () => {
  const formatOf = (path) => (inside("formats", path) ? path.split(sep)[3] : undefined);
  const crossing = imports.filter(({ file, target }) => formatOf(file) && formatOf(target) !== formatOf(file));
  expect(crossing.filter(({ target }) => formatOf(target) && !target.endsWith("recognise.ts"))).toEqual([]);
});

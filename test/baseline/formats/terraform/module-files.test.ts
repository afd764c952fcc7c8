import { expect, it } from "vitest";
import { configure, plain } from "./support.ts";
import { FILE_EXPRESSIONS, FILES } from "./templates.ts";

it.each(FILE_EXPRESSIONS)("evaluates %s", async (expression, expected) => {
  const configuration = await configure({ ...FILES, "main.tf": `output "it" {\nvalue = ${expression}\n}` });

  expect(await configuration.withFiles(() => plain(configuration.outputs.get("it")))).toEqual(expected);
});

import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { DECLARATIONS, EXPRESSIONS } from "../baseline/formats/terraform/hcl/expressions.ts";
import { plain, valueOfExpression } from "../baseline/formats/terraform/support.ts";
import { FILE_EXPRESSIONS, FILES } from "../baseline/formats/terraform/templates.ts";
import { scratchFolder } from "../support/command.ts";
import { emulatorTool } from "./tools.ts";

function askTerraform(table: readonly (readonly unknown[])[], declarations: string, files = {}) {
  const all = table.map(([expression]) => expression).join("\n,\n");
  const cwd = scratchFolder({ ...files, "main.tf": `${declarations}\nlocals {\nall = [\n${all}\n]\n}\n` });
  // Base64 spares undoing the console's own quoting.
  const input = "base64encode(jsonencode(local.all))";
  const options = { cwd, input, encoding: "utf8", env: { ...process.env, CHECKPOINT_DISABLE: "1" } } as const;
  const output = execFileSync(emulatorTool("conda/bin/terraform"), ["console", "-no-color"], options);
  return JSON.parse(Buffer.from(JSON.parse(output), "base64").toString());
}

test("expressions agree with Terraform", async () => {
  const answers = askTerraform(EXPRESSIONS, DECLARATIONS);
  for (const [index, [expression]] of EXPRESSIONS.entries())
    expect
      .soft(plain(await valueOfExpression(expression, DECLARATIONS, { workspace: "default" })), expression)
      .toEqual(answers[index]);
});

test("what is expected of the functions that read files is what Terraform gives", () => {
  expect(askTerraform(FILE_EXPRESSIONS, "", FILES)).toEqual(FILE_EXPRESSIONS.map(([, expected]) => expected));
});

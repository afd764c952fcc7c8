import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { scratchFolder } from "../support/command.ts";
import released from "./fixtures/stacks.json" with { type: "json" };

function synthApp(context, name = "Driftwall") {
  const CDK_OUTDIR = scratchFolder();
  const env = { CDK_OUTDIR, CDK_DEFAULT_REGION: "eu-west-1", CDK_CONTEXT_JSON: JSON.stringify(context) };
  execFileSync(process.execPath, ["--import", "tsx", "infra/app.ts"], { env: { PATH: process.env.PATH, ...env } });
  return JSON.parse(readFileSync(join(CDK_OUTDIR, `${name}.template.json`), "utf8"));
}

// CloudFormation replaces a resource whose logical id or name changes.
it.each(Object.entries(released))("keeps the logical ids, names and outputs for an %s", (_name, stack) => {
  const template = synthApp(stack.context);

  expect(template.Resources).toMatchObject(stack.Resources);
  expect(template.Outputs).toEqual(stack.Outputs);
});

it("gives a second stack another bus, and the same outputs", () => {
  const { context, Resources, Outputs } = released.account;
  const template = synthApp({ ...context, stackName: "Staging" }, "Staging");
  const [id, bus] = Object.entries(Resources).find(([, { Type }]) => Type === "AWS::Events::EventBus");

  expect(template.Resources[id].Properties.Name).not.toBe(bus.Properties.Name);
  expect(template.Outputs).toEqual(Outputs);
});

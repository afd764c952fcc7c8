// What one unit offers to others: its outputs, and the place of its state.
import type { Files } from "../../../../util/io.ts";
import { findPart, isPending } from "../../../values/pending.ts";
import { entriesOf, NULL, type Value } from "../../../values/value.ts";
import { type ConfigurationOptions, evaluateConfiguration } from "../configuration.ts";
import { tryEvaluate } from "../hcl/evaluate.ts";
import type { Attribute, Block, Body } from "../hcl/syntax/ast.ts";
import type { Module } from "../load.ts";
import { withoutOrigins } from "../remote-state.ts";
import type { ConfigFile } from "./config-file.ts";

export type Outputs = ReadonlyMap<string, Value>;

/** The outputs that the source says in full. An id or an address that the cloud assigns is not among them. */
export async function knownOutputs(module: Module, options: ConfigurationOptions, files: Files): Promise<Outputs> {
  const configuration = await evaluateConfiguration(module, files, options);
  const { outputs } = configuration;
  const known = await configuration.withFiles(() =>
    (outputs.kind === "object" ? entriesOf(outputs) : []).filter(([, value]) => !findPart(value, isPending)),
  );
  return new Map(known.map(([name, value]) => [name, withoutOrigins(value)]));
}

/** A `remote_state` block, as the `backend` that Terragrunt makes of it. */
export function generatedBackend(config: ConfigFile): Body[] {
  const last = config.mergedBlocks("remote_state").at(-1);
  if (!last) return [];
  const { range, attributes: written } = last.block;
  const [type = NULL, settings = NULL] = ["backend", "config"].map((name) => {
    const expression = written.get(name)?.expression;
    return expression && tryEvaluate(expression, last.scope);
  });
  if (type.kind !== "string" || settings.kind !== "object") return [];
  const attributes = new Map<string, Attribute>(
    entriesOf(settings).map(([name, value]) => [name, { expression: { kind: "value", value, range }, range }]),
  );
  const backend: Block = { type: "backend", labels: [type.value], attributes, blocks: [], range };
  const terraform: Block = { type: "terraform", labels: [], attributes: new Map(), blocks: [backend], range };
  return [{ attributes: new Map(), blocks: [terraform] }];
}

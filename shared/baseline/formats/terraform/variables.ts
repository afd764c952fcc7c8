import { posix } from "node:path";
import { readText } from "../../../input/text.ts";
import { compareText, unique } from "../../../util/collections.ts";
import { InputError } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { withBounds } from "../../values/bounds.ts";
import { markSensitive } from "../../values/sensitive.ts";
import { namedUnknown, type Value, valueAt } from "../../values/value.ts";
import { isArmParameters } from "../arm/recognise.ts";
import { dottedName, literalArgument } from "./declarations.ts";
import { evaluate } from "./hcl/evaluate.ts";
import type { Scope } from "./hcl/scope.ts";
import type { Attribute, Block, Expression } from "./hcl/syntax/ast.ts";
import { parseJsonExpression } from "./hcl/syntax/json.ts";
import type { HclParser } from "./hcl/syntax/parser.ts";
import { propertiesOf } from "./json-syntax.ts";
import { type Module, workingFolder } from "./load.ts";
import { networkInputs } from "./network-inputs.ts";
import { convertToType } from "./type-constraints.ts";

export interface VariableOptions {
  /** Override every file. Text is as for `-var`: plain for a primitive type, and HCL for any other. */
  readonly variables?: Readonly<Record<string, unknown>>;
  /** Like `TF_VAR_name`: every file overrides them. */
  readonly defaults?: Readonly<Record<string, string>>;
  /** Like `-var-file`: later files win, and all override the files that are loaded automatically. */
  readonly variableFiles?: readonly string[];
}

/** Reads the values of the root module's variables, in Terraform's order of precedence. */
export async function readInputs(
  root: Module,
  options: VariableOptions,
  files: Files,
  parser: HclParser,
): Promise<Map<string, Expression>> {
  const inputs = unitInputs(root);
  const assign = (values: Readonly<Record<string, unknown>> = {}): void => {
    for (const [name, value] of Object.entries(values)) {
      const variable = root.variables.get(name);
      if (variable) inputs.set(name, givenExpression(variable, value, parser));
    }
  };
  assign(options.defaults);
  for (const path of [...(await ownVariableFiles(root, files)), ...(options.variableFiles ?? [])]) {
    for (const [name, { expression }] of await readVariableFile(path, files, parser)) inputs.set(name, expression);
  }
  assign(options.variables);
  return inputs;
}

/** Terragrunt passes its inputs as `TF_VAR_name`, so they rank lowest. */
function unitInputs({ unit, variables }: Module): Map<string, Expression> {
  const inputs = new Map<string, Expression>();
  for (const name of variables.keys()) {
    const value = unit && valueAt(unit.inputs, name);
    if (value) inputs.set(name, { kind: "value", value, range: unit.call.range });
  }
  return inputs;
}

export function isLoadedAutomatically(name: string): boolean {
  return /(^terraform|\.auto)\.tfvars(\.json)?$/.test(name);
}

/** The files that are loaded without being named. A unit's file replaces its module's of the same name. */
async function ownVariableFiles(root: Module, files: Files): Promise<string[]> {
  const folders = new Map<string, string>();
  for (const folder of unique([root.folder, workingFolder(root)]))
    for (const name of await files.list(folder)) folders.set(name, folder);
  const automatic = [
    ...["terraform.tfvars", "terraform.tfvars.json"].filter((name) => folders.has(name)),
    ...[...folders.keys()].filter((name) => /\.auto\.tfvars(\.json)?$/.test(name)).sort(compareText),
  ];
  return [...automatic.map((name) => posix.join(folders.get(name) ?? "", name)), ...(root.unit?.variableFiles ?? [])];
}

function givenExpression({ attributes, labels }: Block, value: unknown, parser: HclParser): Expression {
  const type = attributes.get("type")?.expression;
  // JSON is HCL, once nothing in it starts a template.
  const text = typeof value === "string" ? value : JSON.stringify(value).replace(/([$%])\{/g, "$1$1{");
  const range = { file: `--var ${labels[0]}`, line: 1, start: 0, end: text.length };
  const isText = typeof value === "string" && (!type || ["string", "number", "bool"].includes(dottedName(type) ?? ""));
  return isText ? { kind: "literal", value: text, range } : parser.expression(text, range);
}

export async function readVariableFile(
  file: string,
  files: Files,
  parser: HclParser,
): Promise<Iterable<[string, Attribute]>> {
  if ((await files.kind(file)) !== "file") throw new InputError("there is no such variable file", { file });
  const text = await readText(files, file);
  if (isArmParameters(text, file)) return [];
  if (file.endsWith(".json") || text.trimStart().startsWith("{")) return propertiesOf(parseJsonExpression(text, file));
  const { attributes, blocks } = parser.file(text, file);
  if (blocks[0])
    throw new InputError("a variable file holds only `name = value` lines, and no blocks", blocks[0].range);
  return attributes;
}

export function variableValue(variable: Block, given: Value | undefined, scope: Scope, module: Module): Value {
  const fallback = variable.attributes.get("default")?.expression;
  const isRefused = given?.kind === "null" && literalArgument(variable, "nullable") === "false";
  const chosen = (isRefused ? undefined : given) ?? (fallback && evaluate(fallback, scope));
  if (!chosen) {
    const [name = ""] = variable.labels;
    const key = module.lacksCaller ? "variables of modules that nothing deploys" : undefined;
    const unset = namedUnknown(`var.${name}`, "has no value", variable.range, {
      needs: "variable",
      variable: name,
      key,
    });
    return withBounds({ ...unset, isInput: true }, networkInputs(module).has(name) ? { network: "range" } : undefined);
  }
  const value = convertToType(chosen, variable.attributes.get("type")?.expression, scope);
  return literalArgument(variable, "sensitive") === "true" ? markSensitive(value) : value;
}

import { InputError } from "../../../util/errors.ts";
import type { Attribute, Block, Body, Expression } from "./hcl/syntax/ast.ts";
import { withTemplates } from "./hcl/syntax/json.ts";
import type { HclParser } from "./hcl/syntax/parser.ts";

/** JSON does not tell blocks from arguments. These keys are blocks, with their label counts; others are arguments. */
const TOP_LEVEL: Readonly<Record<string, number>> = {
  resource: 2,
  data: 2,
  variable: 1,
  output: 1,
  module: 1,
  provider: 1,
  locals: 0,
  terraform: 0,
};
const NESTED: Readonly<Record<string, Readonly<Record<string, number>>>> = {
  resource: { dynamic: 1 },
  data: { dynamic: 1 },
  content: { dynamic: 1 },
  dynamic: { content: 0 },
  terraform: { backend: 1, cloud: 0 },
};

/** Arguments whose strings are source code, not templates. */
const CODE_ARGUMENTS = new Set(["variable.type", "resource.provider", "data.provider", "dynamic.iterator"]);

export function jsonToBody(json: Expression, parser: HclParser): Body {
  const blocks = propertiesOf(json).flatMap(([type, { expression }]) => {
    const labels = Object.hasOwn(TOP_LEVEL, type) ? TOP_LEVEL[type] : undefined;
    return labels === undefined ? [] : toBlocks(type, labels, [], expression, parser);
  });
  return { attributes: new Map(), blocks };
}

export function propertiesOf(json: Expression): [string, Attribute][] {
  if (json.kind !== "object") throw new InputError("expected a JSON object", json.range);
  return json.entries.flatMap(([key, expression]): [string, Attribute][] => {
    const name = key.kind === "literal" ? String(key.value) : "";
    return name === "//" ? [] : [[name, { expression, range: { ...key.range, end: expression.range.end } }]];
  });
}

function toBlocks(type: string, count: number, labels: string[], json: Expression, parser: HclParser): Block[] {
  if (json.kind === "tuple") return json.items.flatMap((item) => toBlocks(type, count, labels, item, parser));
  if (json.kind === "literal" && json.value === null) return [];
  const properties = propertiesOf(json);
  if (labels.length < count)
    return properties.flatMap(([label, it]) => toBlocks(type, count, [...labels, label], it.expression, parser));
  const attributes = new Map<string, Attribute>();
  const blocks: Block[] = [];
  for (const [name, { expression, range }] of properties) {
    const nested = NESTED[type]?.[name];
    if (typeof nested === "number") blocks.push(...toBlocks(name, nested, [], expression, parser));
    else if (attributes.has(name)) throw new InputError(`"${name}" is set twice`, range);
    else attributes.set(name, { range, expression: toArgument(`${type}.${name}`, expression, parser) });
  }
  return [{ type, labels, attributes, blocks, range: json.range }];
}

function toArgument(name: string, json: Expression, parser: HclParser): Expression {
  if (name === "variable.default" || name === "variable.description") return json;
  const isCode = CODE_ARGUMENTS.has(name) && json.kind === "literal";
  return isCode ? parser.expression(String(json.value), json.range) : withTemplates(json, parser);
}

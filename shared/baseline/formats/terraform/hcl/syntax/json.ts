import { isMap, isNode, isScalar, isSeq, parseDocument } from "yaml";
import { messageOf } from "../../../../../util/errors.ts";
import { checkLimit } from "../../../../values/limits.ts";
import type { Range } from "../../../../values/value.ts";
import type { Expression } from "./ast.ts";
import type { HclParser } from "./parser.ts";
import { createSource, type Source, syntaxError } from "./source.ts";

/** Reads JSON as literals, tuples and objects. JSON is also YAML, whose parser gives the ranges. */
export function parseJsonExpression(text: string, file: string): Expression {
  const source = createSource(text, file);
  checkLimit("characters in a file", text.length, { file });
  const document = parseDocument(text, { schema: "json", uniqueKeys: false, prettyErrors: false });
  try {
    JSON.parse(text);
  } catch (error) {
    const offset = Number(/at position (\d+)/.exec(messageOf(error))?.[1] ?? document.errors[0]?.pos[0] ?? 0);
    throw syntaxError("this is not valid JSON", source.range(offset, offset));
  }
  return toExpression(document.contents, source, 0);
}

function toExpression(node: unknown, source: Source, depth: number): Expression {
  const [start, end] = (isNode(node) && node.range) || [0, 0];
  const range = source.range(start, end);
  checkLimit("levels of nesting", depth, range);
  const convert = (child: unknown): Expression => toExpression(child, source, depth + 1);
  if (isSeq(node)) return { kind: "tuple", items: node.items.map(convert), range };
  if (isMap(node))
    return { kind: "object", entries: node.items.map((it) => [convert(it.key), convert(it.value)]), range };
  const value = isScalar(node) ? node.value : null;
  const isPrimitive = typeof value === "string" || typeof value === "number" || typeof value === "boolean";
  return { kind: "literal", value: isPrimitive ? value : null, range };
}

/** Reads each string in a JSON value as a template, as HCL's JSON syntax does. */
export function withTemplates(json: Expression, parser: HclParser): Expression {
  const convert = (child: Expression): Expression => withTemplates(child, parser);
  if (json.kind === "tuple") return { ...json, items: json.items.map(convert) };
  if (json.kind === "object") return { ...json, entries: json.entries.map(([k, v]) => [convert(k), convert(v)]) };
  if (json.kind !== "literal" || typeof json.value !== "string" || !/[$%]\{/.test(json.value)) return json;
  return parseTemplate(json.value, json.range, parser);
}

/** Unlike a template file, a string that is one interpolation keeps the type of its value. */
function parseTemplate(text: string, range: Range, parser: HclParser): Expression {
  const heredoc = parser.heredoc(text, range);
  const trimBreak = (part: Expression): Expression[] => {
    if (part.kind !== "literal" || typeof part.value !== "string") return [part];
    const value = part.value.replace(/\n$/, "");
    return value === "" ? [] : [{ ...part, value }];
  };
  const all = heredoc.kind === "template" ? heredoc.parts : [heredoc];
  const parts = [...all.slice(0, -1), ...all.slice(-1).flatMap(trimBreak)];
  return parts.length === 1 && parts[0] ? parts[0] : { kind: "template", parts, range };
}

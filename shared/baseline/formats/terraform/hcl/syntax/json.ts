import { type Node, parseTree, visit } from "jsonc-parser";
import { checkLimit } from "../../../../values/limits.ts";
import type { Range } from "../../../../values/value.ts";
import type { Expression } from "./ast.ts";
import type { HclParser } from "./parser.ts";
import { createSource, required, type Source, syntaxError } from "./source.ts";

/** Reads JSON as literals, tuples and objects. */
export function parseJsonExpression(text: string, file: string): Expression {
  checkLimit("characters in a file", text.length, { file });
  const source = createSource(text, file);
  checkSyntax(source);
  return toExpression(parseTree(text), source);
}

/** `parseTree` recovers from errors, and has no limit on nesting. */
function checkSyntax(source: Source): void {
  let depth = 0;
  const begin = (offset: number): void => checkLimit("levels of nesting", depth++, () => source.range(offset, offset));
  const end = (): number => depth--;
  const onError = (_code: number, offset: number): never => {
    throw syntaxError("this is not valid JSON", source.range(offset, offset));
  };
  const visitor = { onObjectBegin: begin, onArrayBegin: begin, onObjectEnd: end, onArrayEnd: end, onError };
  visit(source.text, visitor, { disallowComments: true });
}

function toExpression(given: Node | undefined, source: Source): Expression {
  const { type, offset, length, value, children = [] } = required(given, source.range(0, 0));
  const range = source.range(offset, offset + length);
  const convert = (child: Node | undefined): Expression => toExpression(child, source);
  if (type === "array") return { kind: "tuple", items: children.map(convert), range };
  if (type !== "object") return { kind: "literal", value, range };
  return {
    kind: "object",
    entries: children.map(({ children: [key, item] = [] }) => [convert(key), convert(item)]),
    range,
  };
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

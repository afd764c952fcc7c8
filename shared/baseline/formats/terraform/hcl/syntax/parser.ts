import type { Node, Parser, Tree } from "web-tree-sitter";
import { checkLimit } from "../../../../values/limits.ts";
import type { Range } from "../../../../values/value.ts";
import type { Attribute, Block, Body, Expression } from "./ast.ts";
import { toExpression } from "./expressions.ts";
import { SyntaxNode } from "./node.ts";
import { simpleExpression } from "./simple.ts";
import { childrenOfType, createSource, rangeOf, required, type Source, syntaxError, textOf } from "./source.ts";
import { decodeQuoted } from "./templates.ts";

export interface HclParser {
  file(text: string, file: string): Body;
  /** Code that is in no file. All of its parts get the given range. */
  placed(text: string, range: Range): Body;
  /** An expression from outside a file, such as a flag's value. All of its parts get the given range. */
  expression(text: string, range: Range): Expression;
  /** A template with no escapes. Its value ends with a line break that the text does not have. */
  heredoc(text: string, range: Range): Expression;
  /** The text of a template file. All of its parts get the given range. */
  template(text: string, range: Range): Expression;
}

let loading: Promise<Parser> | undefined;

/** Loads the grammar on first use, so that a run with no Terraform never pays for it. */
export async function loadParser(): Promise<HclParser> {
  loading ??= import("./grammar.ts").then(({ createParser }) => createParser());
  const parser = await loading;
  const expression = (text: string, range: Range): Expression => {
    const { attributes, blocks } = parse(parser, { text: `value = ${text}`, range: () => range });
    if (attributes.size + blocks.length > 1) throw syntaxError("expected one expression", range);
    return required(attributes.get("value"), range).expression;
  };
  const heredoc = (text: string, range: Range): Expression =>
    expression(`<<END_OF_TEMPLATE\n${text}\nEND_OF_TEMPLATE`, range);
  return {
    file: (text, file) => parse(parser, createSource(withLineFeeds(text), file)),
    placed: (text, range) => parse(parser, { text, range: () => range }),
    expression,
    heredoc,
    template(text, range) {
      // The closing interpolation keeps `~}` from stripping the line break that is then trimmed.
      const args: Expression[] = [heredoc(`${text}\${""}`, range), { kind: "literal", value: "\n", range }];
      return { kind: "call", name: "trimsuffix", args, expandsLast: false, range };
    },
  };
}

/** In a file whose lines end in CR alone, the first comment would hide all the rest. */
function withLineFeeds(text: string): string {
  return text.includes("\n") ? text : text.replaceAll("\r", "\n");
}

function parse(parser: Parser, source: Source): Body {
  const start = source.range(0, 0);
  checkLimit("characters in a file", source.text.length, start);
  const tree = required(parseTree(parser, source.text), start);
  try {
    const root = tree.rootNode;
    if (root.hasError) {
      const offset = Math.min(errorOffset(root), source.text.trimEnd().length);
      throw syntaxError("this is not valid HCL; check brackets, quotes and `=`", source.range(offset, offset));
    }
    const file = new SyntaxNode(root);
    if (childrenOfType(file, "object").length > 0) throw syntaxError("JSON needs a name that ends in .json", start);
    return toBody(file, source, 0);
  } finally {
    tree.delete();
  }
}

/** The grammar misreads some valid HCL, so it gets a masked copy of equal length. Text is cut from the original. */
function maskForGrammar(text: string): string {
  const masked = text
    // 1e3
    .replace(/(?<![\w.])\d+[eE][-+]?\d+/g, (found) => "0".repeat(found.length))
    // $$${
    .replace(/([$%])\1{2,}\{?/g, (found) => found.slice(-3).padStart(found.length, "_"))
    // [ * ]
    .replace(/\[ *\* *\]/g, (found) => "[*]".padEnd(found.length))
    // A heredoc's line that starts with its closing word and goes on with ${
    .replace(/^[ \t]*[\w-]+(?=[ \t]*[$%]\{)/gm, (found) => ".".repeat(found.length));
  return `${masked}\n`;
}

function parseTree(parser: Parser, text: string): Tree | undefined {
  const maskedText = maskForGrammar(text);
  const tree = parser.parse(maskedText);
  if (!tree?.rootNode.hasError) return tree ?? undefined;
  tree.delete();
  // The grammar reads an object key such as `(name)` or `-1` as continuing the line before, unless a comma ends it.
  const withCommas = maskedText.replace(/([\w"\])}]\r?\n)[ \t](?=[ \t]*(\([^\n]*\)|-\d+) *=[^=>])/g, "$1,");
  return parser.parse(withCommas) ?? undefined;
}

function errorOffset(root: Node): number {
  let node = root;
  for (;;) {
    const child = node.children.find((candidate) => candidate.hasError || candidate.isMissing);
    if (!child) return (node.children.find((part) => !isComplete(part)) ?? node).startIndex;
    node = child;
  }
}

function isComplete(node: Node): boolean {
  return ["body", "block", "attribute", "comment"].includes(node.type);
}

function toBody(parent: SyntaxNode, source: Source, depth: number): Body {
  checkLimit("levels of nesting", depth, rangeOf(parent, source));
  const attributes = new Map<string, Attribute>();
  const blocks: Block[] = [];
  let previousEnd: number | undefined;
  for (const node of childrenOfType(parent, "body").flatMap(({ children }) => children)) {
    const range = rangeOf(node, source);
    if (previousEnd !== undefined && !source.text.slice(previousEnd, node.startIndex).includes("\n")) {
      throw syntaxError("each argument or block needs a line of its own", range);
    }
    previousEnd = node.endIndex;
    if (node.type === "block") {
      const [first, ...rest] = node.children;
      const type = textOf(required(first, range), source);
      blocks.push({ type, labels: labelsOf(rest, source), range, ...toBody(node, source, depth + 1) });
      continue;
    }
    const [head, written] = /^([\w-]+)[ \t]*=[ \t]*/.exec(textOf(node, source)) ?? [];
    const name = written ?? textOf(required(node.children[0], range), source);
    const earlier = attributes.get(name);
    if (earlier) throw syntaxError(`"${name}" is already set on line ${earlier.range.line}`, range);
    const simple =
      head === undefined ? undefined : simpleExpression(source, node.startIndex + head.length, node.endIndex);
    attributes.set(name, { range, expression: simple ?? toExpression(valueNodeOf(node, name, source), source, depth) });
  }
  return { attributes, blocks };
}

function valueNodeOf(attribute: SyntaxNode, name: string, source: Source): SyntaxNode {
  const range = rangeOf(attribute, source);
  const value = required(attribute.children[2], range);
  // Otherwise `a =` would take the start of the next line for its value.
  if (/^[^=]*=[ \t]*(\r?\n|#|\/\/)/.test(source.text.slice(attribute.startIndex, value.startIndex))) {
    throw syntaxError(`"${name}" has no value`, range);
  }
  return value;
}

function labelsOf(nodes: readonly SyntaxNode[], source: Source): string[] {
  return nodes.flatMap((node) => {
    if (node.type === "identifier") return [textOf(node, source)];
    return node.type === "string_lit" ? [decodeQuoted(textOf(node, source).slice(1, -1), rangeOf(node, source))] : [];
  });
}

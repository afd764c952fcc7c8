import { checkLimit } from "../../../../values/limits.ts";
import type { Range } from "../../../../values/value.ts";
import type { Expression, Loop } from "./ast.ts";
import type { SyntaxNode } from "./node.ts";
import { childrenOfType, rangeOf, required, type Source, syntaxError, textOf } from "./source.ts";

export type Convert = (node: SyntaxNode | undefined) => Expression;

/** Literal text, or the `${ }` or `%{ }` between two texts. */
type Token = string | SyntaxNode;

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\" };
const CLOSERS = new Set(["template_else_intro", "template_if_end", "template_for_end"]);

/** The grammar drops white space from templates, so their text is sliced from between the markers. */
export function toTemplate(node: SyntaxNode, source: Source, convert: Convert): Expression {
  const range = rangeOf(node, source);
  const tokens = node.type === "heredoc_template" ? heredocTokens(node, source) : quotedTokens(node, source);
  const [only] = tokens;
  if (tokens.every((token) => typeof token === "string")) return { kind: "literal", value: tokens.join(""), range };
  const inner = (marker: SyntaxNode): Expression => convert(childrenOfType(marker, "expression")[0]);
  // An interpolation that stands alone keeps the type of its value.
  if (tokens.length === 1 && typeof only === "object") return { ...inner(only), range };

  let position = 0;
  let closer: string | undefined;
  const sequence = (): Expression => {
    const parts: Expression[] = [];
    for (let token = tokens[position++]; token !== undefined; token = tokens[position++]) {
      if (typeof token === "string") parts.push({ kind: "literal", value: token, range });
      else if (!CLOSERS.has(token.type)) parts.push(part(token));
      else {
        closer = token.type;
        break;
      }
    }
    return { kind: "template", parts, range };
  };
  const part = (marker: SyntaxNode): Expression => {
    if (marker.type === "template_interpolation") return inner(marker);
    const body = sequence();
    if (marker.type === "template_for_start") {
      return { kind: "join", tuple: { kind: "for", loop: toLoop(marker, source, convert), value: body, range }, range };
    }
    const whenFalse: Expression = closer === "template_else_intro" ? sequence() : { kind: "literal", value: "", range };
    return { kind: "conditional", condition: inner(marker), whenTrue: body, whenFalse, range };
  };
  return sequence();
}

export function toLoop(node: SyntaxNode, source: Source, convert: Convert): Loop {
  const names = childrenOfType(node, "identifier").map((name) => textOf(name, source));
  return {
    valueName: required(names.pop(), rangeOf(node, source)),
    keyName: names.pop(),
    collection: convert(childrenOfType(node, "expression")[0]),
  };
}

export function decodeQuoted(text: string, range: Range): string {
  if (text.includes("\n")) throw syntaxError("a quoted string must end on the line where it starts", range);
  return text.replace(/\\(u.{4}|U.{8}|.)|\$\$\{|%%\{/g, (match, escaped: string | undefined) => {
    if (escaped === undefined) return match.slice(1);
    const code = Number.parseInt(escaped.slice(1), 16);
    const decoded = code <= 0x10ffff ? String.fromCodePoint(code) : ESCAPES[escaped];
    if (decoded === undefined) throw syntaxError("a string has an unknown escape sequence", range);
    return decoded;
  });
}

function quotedTokens(node: SyntaxNode, source: Source): Token[] {
  const range = rangeOf(node, source);
  return tokenise(node, source, node.startIndex + 1, node.endIndex - 1, (text) => [decodeQuoted(text, range)]);
}

function heredocTokens(node: SyntaxNode, source: Source): Token[] {
  const start = source.text.indexOf("\n", node.startIndex) + 1;
  const end = source.text.lastIndexOf("\n", node.endIndex - 1) + 1;
  const tokens = tokenise(node, source, start, end, (text) => text.replace(/([$%])\1\{/g, "$1{").split(/(?<=\n)/));
  return source.text.startsWith("<<-", node.startIndex) ? dedent(tokens) : tokens;
}

function tokenise(
  node: SyntaxNode,
  source: Source,
  start: number,
  end: number,
  split: (text: string) => string[],
): Token[] {
  const tokens: Token[] = [];
  let offset = start;
  let stripsNext = false;
  const addText = (until: number, stripsLast: boolean): void => {
    const texts = until > offset ? split(source.text.slice(offset, until)) : [];
    texts.forEach((text, index) => {
      const rest = stripsNext && index === 0 ? text.trimStart() : text;
      tokens.push(stripsLast && index === texts.length - 1 ? rest.trimEnd() : rest);
    });
  };
  for (const marker of node.type === "string_lit" ? [] : findMarkers(node, source, 0)) {
    addText(marker.startIndex, source.text[marker.startIndex + 2] === "~");
    tokens.push(marker);
    offset = marker.endIndex;
    stripsNext = source.text[offset - 2] === "~";
  }
  addText(end, false);
  return tokens;
}

function findMarkers(node: SyntaxNode, source: Source, depth: number): SyntaxNode[] {
  checkLimit("levels of nesting", depth, rangeOf(node, source));
  return node.children.flatMap((child) => {
    if (child.type === "template_directive") return child.children.flatMap((it) => findMarkers(it, source, depth + 1));
    return child.type.startsWith("template_") && child.type !== "template_literal" ? [child] : [];
  });
}

/** Takes the smallest indentation off every line that is not blank. */
function dedent(tokens: readonly Token[]): Token[] {
  const indents = tokens.map((token, index) => {
    const previous = tokens[index - 1] ?? "\n";
    if (typeof previous !== "string" || !previous.endsWith("\n")) return Infinity;
    if (typeof token !== "string") return 0;
    return token.endsWith("\n") && token.trim() === "" ? Infinity : token.length - token.trimStart().length;
  });
  const least = indents.reduce((a, b) => Math.min(a, b), Infinity);
  return tokens.map((token, at) =>
    typeof token === "string" && indents[at] !== Infinity ? token.slice(least) : token,
  );
}

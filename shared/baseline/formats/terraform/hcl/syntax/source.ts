import { lineFinder } from "../../../../../input/text.ts";
import { InputError } from "../../../../../util/errors.ts";
import type { Range } from "../../../../values/value.ts";
import type { SyntaxNode } from "./node.ts";

/** The text being parsed. Errors never quote it, since any line may hold a secret. */
export interface Source {
  readonly text: string;
  range(start: number, end: number): Range;
}

export function createSource(text: string, file: string): Source {
  const lineOf = lineFinder(text);
  return { text, range: (start, end) => ({ file, line: lineOf(start), start, end }) };
}

export function rangeOf(node: SyntaxNode, source: Source): Range {
  return source.range(node.startIndex, node.endIndex);
}

export function textOf(node: SyntaxNode, source: Source): string {
  return source.text.slice(node.startIndex, node.endIndex);
}

export function childrenOfType(node: SyntaxNode, type: string): SyntaxNode[] {
  return node.children.filter((child) => child.type === type);
}

export function syntaxError(cause: string, range: Range): InputError {
  return new InputError(`invalid syntax: ${cause}`, range);
}

/** Unwraps a part that the grammar guarantees. */
export function required<T>(part: T | undefined, range: Range): T {
  if (part === undefined) throw syntaxError("something is missing here", range);
  return part;
}

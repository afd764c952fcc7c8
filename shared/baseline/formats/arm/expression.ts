// Parses what a template writes between square brackets.
import { checkLimit } from "../../values/limits.ts";
import { EvaluationError, number, string, type Value } from "../../values/value.ts";

export type Expression =
  | { readonly kind: "literal"; readonly value: Value }
  /** `name` is in lower case. That of a user's function has its namespace. */
  | { readonly kind: "call"; readonly name: string; readonly args: readonly Expression[] }
  | { readonly kind: "index"; readonly target: Expression; readonly key: Expression };

const TOKEN = /'[^']*(?:''[^']*)*'|-?\d+|[\p{L}_$][\p{L}\d_$]*|\S/gu;
const NAME = /^[\p{L}_$]/u;

class Parser {
  #at = 0;

  constructor(private readonly tokens: readonly string[]) {}

  whole(): Expression {
    const expression = this.#expression(0);
    return this.#at === this.tokens.length ? expression : fail();
  }

  #take(token: string): boolean {
    const isNext = this.tokens[this.#at] === token;
    if (isNext) this.#at += 1;
    return isNext;
  }

  #next(): string {
    return this.tokens[this.#at++] ?? fail();
  }

  #expression(outer: number): Expression {
    let target = this.#primary(outer);
    for (let depth = outer + 1; ; depth += 1) {
      checkLimit("levels of nesting", depth);
      if (this.#take(".")) target = { kind: "index", target, key: { kind: "literal", value: string(this.#next()) } };
      else if (this.#take("[")) {
        target = { kind: "index", target, key: this.#expression(depth) };
        if (!this.#take("]")) fail();
      } else return target;
    }
  }

  #primary(depth: number): Expression {
    checkLimit("levels of nesting", depth);
    const token = this.#next();
    if (/^'./s.test(token)) return { kind: "literal", value: string(token.slice(1, -1).replaceAll("''", "'")) };
    if (/^-?\d/.test(token)) return { kind: "literal", value: number(Number(token)) };
    if (!NAME.test(token)) fail();
    const name = (this.#take(".") ? `${token}.${this.#next()}` : token).toLowerCase();
    const args: Expression[] = [];
    if (!this.#take("(")) fail();
    while (!this.#take(")")) {
      if (args.length > 0 && !this.#take(",")) fail();
      args.push(this.#expression(depth + 1));
    }
    return { kind: "call", name, args };
  }
}

function fail(): never {
  throw new EvaluationError("its syntax is wrong");
}

/** Any string of a template. Most are plain text, and `[[` starts text that only looks like an expression. */
export function parseExpression(text: string): Expression {
  const isBracketed = text.startsWith("[") && text.endsWith("]");
  if (isBracketed && !text.startsWith("[[")) return new Parser(text.slice(1, -1).match(TOKEN) ?? []).whole();
  return { kind: "literal", value: string(isBracketed ? text.slice(1) : text) };
}

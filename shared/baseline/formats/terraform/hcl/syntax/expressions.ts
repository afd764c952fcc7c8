import { checkLimit } from "../../../../values/limits.ts";
import type { Range } from "../../../../values/value.ts";
import type { Expression, Operator, Step } from "./ast.ts";
import type { SyntaxNode } from "./node.ts";
import { simpleExpression } from "./simple.ts";
import { childrenOfType, rangeOf, required, type Source, syntaxError, textOf } from "./source.ts";
import { type Convert, toLoop, toTemplate } from "./templates.ts";

const PRECEDENCE: readonly (readonly Operator[])[] = [
  ["||"],
  ["&&"],
  ["==", "!="],
  ["<", "<=", ">", ">="],
  ["+", "-"],
  ["*", "/", "%"],
];

const GROUPINGS = new Set(
  "expression conditional operation unary_operation binary_operation index splat attr_splat full_splat".split(" "),
);
const WRAPPERS = new Set(["literal_value", "template_expr", "collection_value", "for_expr"]);

/** The grammar groups conditionals, operators and splats wrongly, so its terms are laid flat and grouped again. */
export function toExpression(node: SyntaxNode, source: Source, depth: number): Expression {
  const simple = simpleExpression(source, node.startIndex, node.endIndex);
  if (simple) return simple;
  return new PrecedenceParser(flatten(node), source, rangeOf(node, source), depth).conditional();
}

function flatten(root: SyntaxNode): SyntaxNode[] {
  const terms: SyntaxNode[] = [];
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (GROUPINGS.has(node.type) || WRAPPERS.has(node.type)) pending.push(...node.children.toReversed());
    else terms.push(node);
  }
  return terms;
}

class PrecedenceParser {
  private position = 0;
  private readonly types: readonly string[];

  constructor(
    private readonly terms: readonly SyntaxNode[],
    private readonly source: Source,
    private readonly whole: Range,
    private depth: number,
  ) {
    this.types = terms.map((term) => term.type);
  }

  conditional(): Expression {
    return this.nested(() => {
      const from = this.position;
      const condition = this.binary(0);
      if (!this.accept(["?"])) return condition;
      const whenTrue = this.conditional();
      this.accept([":"]);
      const whenFalse = this.conditional();
      return { kind: "conditional", condition, whenTrue, whenFalse, range: this.rangeFrom(from) };
    });
  }

  private binary(level: number): Expression {
    const operators = PRECEDENCE[level];
    if (!operators || this.terms.length === 1) return this.unary();
    const from = this.position;
    let left = this.binary(level + 1);
    for (let operator = this.accept(operators); operator; operator = this.accept(operators)) {
      const right = this.binary(level + 1);
      left = { kind: "binary", operator, left, right, range: this.rangeFrom(from) };
    }
    return left;
  }

  private unary(): Expression {
    const from = this.position;
    const operator = this.accept(["-", "!"]);
    if (operator)
      return { kind: "unary", operator, operand: this.nested(() => this.unary()), range: this.rangeFrom(from) };
    const source = this.accept(["("]) ? this.parenthesised() : toTerm(this.next(), this.source, this.convert);
    const steps = this.steps(false);
    return steps.length === 0 ? source : { kind: "traversal", source, steps, range: this.rangeFrom(from) };
  }

  private parenthesised(): Expression {
    const inner = this.conditional();
    this.accept([")"]);
    return inner;
  }

  /** The older `.*` splat reaches only over the steps that are written with a dot. */
  private steps(dottedOnly: boolean): Step[] {
    const steps: Step[] = [];
    for (;;) {
      const type = this.types[this.position];
      if (type === "get_attr" || type === "legacy_index" || (type === "new_index" && !dottedOnly)) {
        steps.push(toStep(this.next(), this.source, this.convert));
      } else if (!dottedOnly && this.accept([".*", "[*]"])) {
        steps.push({ kind: "splat", each: this.nested(() => this.steps(type === ".*")) });
      } else {
        return steps;
      }
    }
  }

  private readonly convert: Convert = (node) => toExpression(required(node, this.whole), this.source, this.depth);

  private nested<T>(read: () => T): T {
    checkLimit("levels of nesting", ++this.depth, this.whole);
    const result = read();
    this.depth--;
    return result;
  }

  private accept<const T extends string>(types: readonly T[]): T | undefined {
    const found = types.find((type) => type === this.types[this.position]);
    if (found) this.position++;
    return found;
  }

  private next(): SyntaxNode {
    return required(this.terms[this.position++], this.whole);
  }

  private rangeFrom(from: number): Range {
    const [first, last] = [this.terms[from], this.terms[this.position - 1]];
    return first && last ? this.source.range(first.startIndex, last.endIndex) : this.whole;
  }
}

function toStep(node: SyntaxNode, source: Source, convert: Convert): Step {
  if (node.type === "new_index") return { kind: "index", key: convert(node.children[1]) };
  const range = rangeOf(node, source);
  if (node.type === "get_attr") return { kind: "attribute", name: textOf(required(node.children[1], range), source) };
  return { kind: "index", key: { kind: "literal", value: Number(textOf(node, source).slice(1)), range } };
}

function toTerm(node: SyntaxNode, source: Source, convert: Convert): Expression {
  const range = rangeOf(node, source);
  switch (node.type) {
    case "numeric_lit":
      if (textOf(node, source).startsWith("0x")) throw syntaxError("numbers are written in decimal", range);
      return { kind: "literal", value: Number(textOf(node, source)), range };
    case "bool_lit":
      return { kind: "literal", value: textOf(node, source) === "true", range };
    case "null_lit":
      return { kind: "literal", value: null, range };
    case "variable_expr":
      return { kind: "variable", name: textOf(node, source), range };
    case "string_lit":
    case "quoted_template":
    case "heredoc_template":
      return toTemplate(node, source, convert);
    case "tuple":
      return { kind: "tuple", items: childrenOfType(node, "expression").map(convert), range };
    case "object": {
      const entries = childrenOfType(node, "object_elem").map((entry) => toEntry(entry, source, convert));
      return { kind: "object", entries, range };
    }
    case "function_call":
      return toCall(node, source, convert);
    case "for_tuple_expr":
    case "for_object_expr":
      return toFor(node, source, convert);
    default:
      throw syntaxError("expected an expression", range);
  }
}

function toEntry(node: SyntaxNode, source: Source, convert: Convert): [Expression, Expression] {
  const [keyNode, valueNode] = childrenOfType(node, "expression");
  const key = convert(keyNode);
  const text = keyNode ? textOf(keyNode, source) : "";
  const isBareName = text === "null" || (key.kind === "variable" && key.name === text);
  return [isBareName ? { kind: "literal", value: text, range: key.range } : key, convert(valueNode)];
}

function toCall(node: SyntaxNode, source: Source, convert: Convert): Expression {
  const range = rangeOf(node, source);
  const parts = childrenOfType(node, "function_arguments").flatMap(({ children }) => children);
  return {
    kind: "call",
    name: textOf(required(node.children[0], range), source),
    args: parts.filter((part) => part.type === "expression").map(convert),
    expandsLast: parts.some((part) => part.type === "ellipsis"),
    range,
  };
}

function toFor(node: SyntaxNode, source: Source, convert: Convert): Expression {
  const range = rangeOf(node, source);
  const results = childrenOfType(node, "expression").map(convert);
  const [filter] = childrenOfType(node, "for_cond");
  return {
    kind: "for",
    loop: toLoop(required(childrenOfType(node, "for_intro")[0], range), source, convert),
    value: required(results.pop(), range),
    key: results.pop(),
    groups: childrenOfType(node, "ellipsis").length > 0,
    condition: filter && convert(childrenOfType(filter, "expression")[0]),
    range,
  };
}

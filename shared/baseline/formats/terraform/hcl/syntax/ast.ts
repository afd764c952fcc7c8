import type { Range, Value } from "../../../../values/value.ts";

export interface Body {
  readonly attributes: ReadonlyMap<string, Attribute>;
  readonly blocks: readonly Block[];
}

export interface Attribute {
  readonly expression: Expression;
  /** From the name to the end of the expression. */
  readonly range: Range;
}

export interface Block extends Body {
  readonly type: string;
  readonly labels: readonly string[];
  readonly range: Range;
}

export type Operator = "||" | "&&" | "==" | "!=" | "<" | "<=" | ">" | ">=" | "+" | "-" | "*" | "/" | "%";

/** `.name`, `[key]`, or a splat with the steps that it applies to each element. */
export type Step =
  | { readonly kind: "attribute"; readonly name: string }
  | { readonly kind: "index"; readonly key: Expression }
  | { readonly kind: "splat"; readonly each: readonly Step[] };

export interface Loop {
  readonly keyName: string | undefined;
  readonly valueName: string;
  readonly collection: Expression;
}

type Shape =
  | { kind: "literal"; value: string | number | boolean | null }
  /** A value that was evaluated elsewhere, such as an input from Terragrunt. */
  | { kind: "value"; value: Value }
  | { kind: "template"; parts: readonly Expression[] }
  /** The text of a `%{ for }` directive: the strings of a tuple, joined. */
  | { kind: "join"; tuple: Expression }
  | { kind: "tuple"; items: readonly Expression[] }
  | { kind: "object"; entries: readonly (readonly [key: Expression, value: Expression])[] }
  | { kind: "variable"; name: string }
  | { kind: "traversal"; source: Expression; steps: readonly Step[] }
  | { kind: "call"; name: string; args: readonly Expression[]; expandsLast: boolean }
  | { kind: "unary"; operator: "-" | "!"; operand: Expression }
  | { kind: "binary"; operator: Operator; left: Expression; right: Expression }
  | { kind: "conditional"; condition: Expression; whenTrue: Expression; whenFalse: Expression }
  /** Builds an object if there is a `key`, and otherwise a tuple. */
  | { kind: "for"; loop: Loop; key?: Expression; value: Expression; groups?: boolean; condition?: Expression };

export type Expression = Readonly<Shape & { range: Range }>;
export type ExpressionOf<Kind extends Expression["kind"]> = Extract<Expression, { kind: Kind }>;

// Finds the syntax around a stretch of Terraform source.
import type { Attribute, Block, Body, Expression } from "../../baseline/formats/terraform/hcl/syntax/ast.ts";
import { isRecord } from "../../util/collections.ts";
import type { Stretch } from "../edits.ts";

export interface HclFile {
  readonly path: string;
  readonly text: string;
  readonly body: Body;
}

/** An expression with all that is around it. */
export interface Site {
  readonly file: HclFile;
  /** Outermost first. A variable file has none. */
  readonly blocks: readonly Block[];
  readonly name: string;
  readonly attribute: Attribute;
  readonly expression: Expression;
  /** Innermost first. Empty where the expression is the attribute's whole value. */
  readonly parents: readonly Expression[];
}

const RULES =
  /^(aws_(default_)?security_group(_rule)?|aws_vpc_security_group_(in|e)gress_rule|azurerm_network_security_(group|rule))$/;

export const holds = (outer: Stretch, inner: Stretch): boolean => outer.start <= inner.start && inner.end <= outer.end;

function partsOf(value: unknown): Expression[] {
  if (Array.isArray(value)) return value.flatMap(partsOf);
  if (!isRecord(value)) return [];
  return "range" in value ? [value as Expression] : partsOf(Object.values(value));
}

function descend(
  expression: Expression,
  at: Stretch,
  parents: readonly Expression[] = [],
): Pick<Site, "expression" | "parents"> | undefined {
  if (expression.range.start === at.start && expression.range.end === at.end) return { expression, parents };
  const part = partsOf(Object.values(expression)).find(({ range }) => holds(range, at));
  return part && descend(part, at, [expression, ...parents]);
}

export function siteAt(file: HclFile, at: Stretch, blocks: readonly Block[] = []): Site | undefined {
  const body = blocks.at(-1) ?? file.body;
  const block = body.blocks.find(({ range }) => holds(range, at));
  if (block) return siteAt(file, at, [...blocks, block]);
  const [name, attribute] = [...body.attributes].find(([, { range }]) => holds(range, at)) ?? [];
  const found = attribute && descend(attribute.expression, at);
  return found && name !== undefined ? { file, blocks, name, attribute, ...found } : undefined;
}

export function declaresRules(block: Block | undefined): boolean {
  return block?.type === "resource" && RULES.test(block.labels[0] ?? "");
}

export function textAt({ file, expression: { range } }: Site): string {
  return file.text.slice(range.start, range.end);
}

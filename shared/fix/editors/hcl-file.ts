// Finds the syntax around a range of Terraform source.
import type { Attribute, Block, Body, Expression } from "../../baseline/formats/terraform/hcl/syntax/ast.ts";
import { isRecord } from "../../util/collections.ts";
import type { TextRange } from "../text-edits.ts";

export interface HclFile {
  readonly path: string;
  readonly text: string;
  readonly body: Body;
}

/** An expression with the blocks, attribute and expressions that enclose it. */
export interface HclSite {
  readonly file: HclFile;
  /** Outermost first. A variable file has none. */
  readonly blocks: readonly Block[];
  readonly name: string;
  readonly attribute: Attribute;
  readonly expression: Expression;
  /** Innermost first. Empty where the expression is the attribute's whole value. */
  readonly parents: readonly Expression[];
}

const RULE_RESOURCES =
  /^(aws_(default_)?security_group(_rule)?|aws_vpc_security_group_(in|e)gress_rule|azurerm_network_security_(group|rule))$/;

export const encloses = (outer: TextRange, inner: TextRange): boolean =>
  outer.start <= inner.start && inner.end <= outer.end;

function subexpressions(value: unknown): Expression[] {
  if (Array.isArray(value)) return value.flatMap(subexpressions);
  if (!isRecord(value)) return [];
  return "range" in value ? [value as Expression] : subexpressions(Object.values(value));
}

function descend(
  expression: Expression,
  at: TextRange,
  parents: readonly Expression[] = [],
): Pick<HclSite, "expression" | "parents"> | undefined {
  if (expression.range.start === at.start && expression.range.end === at.end) return { expression, parents };
  const part = subexpressions(Object.values(expression)).find(({ range }) => encloses(range, at));
  return part && descend(part, at, [expression, ...parents]);
}

export function siteAt(file: HclFile, at: TextRange, blocks: readonly Block[] = []): HclSite | undefined {
  const body = blocks.at(-1) ?? file.body;
  const block = body.blocks.find(({ range }) => encloses(range, at));
  if (block) return siteAt(file, at, [...blocks, block]);
  const [name, attribute] = [...body.attributes].find(([, { range }]) => encloses(range, at)) ?? [];
  const found = attribute && descend(attribute.expression, at);
  return found && name !== undefined ? { file, blocks, name, attribute, ...found } : undefined;
}

export function declaresRules(block: Block | undefined): boolean {
  return block?.type === "resource" && RULE_RESOURCES.test(block.labels[0] ?? "");
}

export function textAt({ file, expression: { range } }: HclSite): string {
  return file.text.slice(range.start, range.end);
}

// Finds the syntax around a range of Terraform source.
import { posix } from "node:path";
import type { Attribute, Block, Body, Expression } from "../../baseline/formats/terraform/hcl/syntax/ast.ts";
import { LIST_RESOURCES, POLICY_DOCUMENT } from "../../baseline/resources/lists/kinds.ts";
import { isRecord } from "../../util/collections.ts";
import type { TextRange } from "../text-edits.ts";

export interface HclFile {
  readonly path: string;
  readonly text: string;
  readonly body: Body;
}

/** An expression with the blocks, attribute and expressions that enclose it. */
export interface HclSite {
  /** The whole configuration. */
  readonly files: readonly HclFile[];
  readonly file: HclFile;
  /** Outermost first. A variable file has none. */
  readonly blocks: readonly Block[];
  readonly name: string;
  readonly attribute: Attribute;
  readonly expression: Expression;
  /** Innermost first. Empty where the expression is the attribute's whole value. */
  readonly parents: readonly Expression[];
}

export const HCL_PATH = /\.(tf|tofu|tfvars|hcl)$/;

export const DOWNLOADED = /(^|\/)\.(terraform|terragrunt-cache)\//;

export const folderOf = ({ path }: HclFile): string => posix.dirname(path);

export const isVariableFile = ({ path }: HclFile): boolean => path.endsWith(".tfvars");

export function isTerragrunt({ path }: HclFile): boolean {
  return path.endsWith(".hcl");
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

function enclosingBlocks({ blocks }: Body, at: TextRange): Block[] {
  const block = blocks.find(({ range }) => encloses(range, at));
  return block ? [block, ...enclosingBlocks(block, at)] : [];
}

function descend(site: HclSite, at: TextRange): HclSite | undefined {
  const { expression, parents } = site;
  if (expression.range.start === at.start && expression.range.end === at.end) return site;
  const part = subexpressions(Object.values(expression)).find(({ range }) => encloses(range, at));
  return part && descend({ ...site, expression: part, parents: [expression, ...parents] }, at);
}

export function siteAt(files: readonly HclFile[], file: HclFile, at: TextRange): HclSite | undefined {
  const blocks = enclosingBlocks(file.body, at);
  const { attributes } = blocks.at(-1) ?? file.body;
  const [name = "", attribute] = [...attributes].find(([, { range }]) => encloses(range, at)) ?? [];
  if (!attribute) return undefined;
  return descend({ files, file, blocks, name, attribute, expression: attribute.expression, parents: [] }, at);
}

export function declaresRules(block: Block | undefined): boolean {
  const [type = ""] = block?.labels ?? [];
  if (block?.type === "data") return type === POLICY_DOCUMENT;
  return block?.type === "resource" && (RULE_RESOURCES.test(type) || LIST_RESOURCES.includes(type));
}

export function textAt({ file, expression: { range } }: HclSite): string {
  return file.text.slice(range.start, range.end);
}

export function keyText(key: Expression): string | undefined {
  if (key.kind === "variable") return key.name;
  return key.kind === "literal" ? String(key.value) : undefined;
}

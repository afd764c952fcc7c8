import { isRecord } from "../../../util/collections.ts";
import { formatPlace, InputError } from "../../../util/errors.ts";
import type { Attribute, Block, Body, Expression } from "./hcl/syntax/ast.ts";

/** The declarations in the files of one folder. */
export interface Declarations {
  readonly variables: Map<string, Block>;
  readonly locals: Map<string, Attribute>;
  readonly outputs: Map<string, Block>;
  /** By `type.name`, or `data.type.name`. */
  readonly resources: Map<string, Block>;
  readonly calls: Map<string, Block>;
  /** By `name`, or `name.alias`. */
  readonly providers: Map<string, Block>;
  /** The `backend` or `cloud` block, under the key `backend`. */
  readonly settings: Map<string, Block>;
  /** The `moved` blocks, by place. */
  readonly moves: Map<string, Block>;
  /** The `import` blocks, by place. */
  readonly imports: Map<string, Block>;
}

const TABLES = new Map<string, readonly [table: Exclude<keyof Declarations, "locals">, labels: number]>([
  ["variable", ["variables", 1]],
  ["output", ["outputs", 1]],
  ["resource", ["resources", 2]],
  ["data", ["resources", 2]],
  ["module", ["calls", 1]],
  ["provider", ["providers", 1]],
]);

export function collectDeclarations(primary: readonly Body[], overrides: readonly Body[]): Declarations {
  const result: Declarations = {
    variables: new Map(),
    locals: new Map(),
    outputs: new Map(),
    resources: new Map(),
    calls: new Map(),
    providers: new Map(),
    settings: new Map(),
    moves: new Map(),
    imports: new Map(),
  };
  for (const body of primary) for (const block of body.blocks) addBlock(result, block, false);
  for (const body of overrides) for (const block of body.blocks) addBlock(result, block, true);
  return result;
}

/** Where both declare one name, the second wins. */
export function mergeDeclarations(first: Declarations, second: Declarations): Declarations {
  const merged = collectDeclarations([], []);
  for (const table of Object.keys(merged) as (keyof Declarations)[])
    Object.assign(merged, { [table]: new Map<string, unknown>([...first[table], ...second[table]]) });
  return merged;
}

function addBlock(result: Declarations, block: Block, overrides: boolean): void {
  if (block.type === "locals") {
    for (const [name, attribute] of block.attributes) {
      if (!overrides) refuseDuplicate(`local.${name}`, result.locals.get(name), attribute);
      result.locals.set(name, attribute);
    }
  }
  const backend = block.blocks.find(({ type }) => type === "backend" || type === "cloud");
  if (block.type === "terraform" && backend) result.settings.set("backend", backend);
  const place = `${block.range.file} ${block.range.start}`;
  if (block.type === "moved") result.moves.set(place, block);
  if (block.type === "import") result.imports.set(place, block);
  const [table, labels] = TABLES.get(block.type) ?? [];
  if (!table) return;
  if (block.labels.length !== labels) {
    throw new InputError(`a ${block.type} block needs ${labels === 1 ? "a name" : "a type and a name"}`, block.range);
  }
  const alias = block.type === "provider" ? literalArgument(block, "alias") : undefined;
  const key = [...(block.type === "data" ? ["data"] : []), ...block.labels, ...(alias ? [alias] : [])].join(".");
  const earlier = result[table].get(key);
  if (!overrides) refuseDuplicate(`${block.type} "${block.labels.join('" "')}"`, earlier, block);
  result[table].set(key, earlier ? override(earlier, block) : block);
}

function refuseDuplicate(what: string, earlier: Attribute | Block | undefined, later: Attribute | Block): void {
  if (earlier) throw new InputError(`${what} is already declared at ${formatPlace(earlier.range)}`, later.range);
}

/** An argument replaces the argument of the same name, and a nested block replaces all blocks of its type. */
function override(base: Block, patch: Block): Block {
  const replaced = new Set([...patch.blocks.map(generatedType), ...patch.attributes.keys()]);
  return {
    ...base,
    attributes: new Map([...[...base.attributes].filter(([name]) => !replaced.has(name)), ...patch.attributes]),
    blocks: [...base.blocks.filter((block) => !replaced.has(generatedType(block))), ...patch.blocks],
  };
}

/** The type of a nested block, or of those that a `dynamic` block generates. */
export function generatedType(block: Block): string {
  return block.type === "dynamic" ? (block.labels[0] ?? "") : block.type;
}

/** An argument that has to be written as a constant, as text. */
export function literalArgument(body: Body, name: string): string | undefined {
  const expression = body.attributes.get(name)?.expression;
  return expression?.kind === "literal" ? String(expression.value) : undefined;
}

/** The text of a name such as `aws.west`, quoted or not. */
export function dottedName(expression: Expression | undefined): string | undefined {
  if (expression?.kind === "literal") return String(expression.value);
  if (expression?.kind === "variable") return expression.name;
  if (expression?.kind !== "traversal") return undefined;
  const names = expression.steps.flatMap((step) => (step.kind === "attribute" ? [step.name] : []));
  return [dottedName(expression.source), ...names].join(".");
}

/** Equal for pieces of code that are written alike, wherever they stand. */
export function withoutPlaces(code: Block | Expression | undefined): string {
  return JSON.stringify(code, (_key, value: unknown) => {
    if (value instanceof Map) return [...value];
    return isRecord(value) && "file" in value && "line" in value ? undefined : value;
  });
}

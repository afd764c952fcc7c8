import type { Settings } from "../../resources/deployment.ts";
import { typeMismatch } from "../../values/convert.ts";
import { Memo } from "../../values/evaluation.ts";
import { isPending, optionsOf, toUnknown, whyUnknown } from "../../values/pending.ts";
import { list, NULL, type Range, type Unknown, unknown, type Value, valueAt } from "../../values/value.ts";
import { dottedName, generatedType, withoutPlaces } from "./declarations.ts";
import { evaluate, orUnknown, tryEvaluate } from "./hcl/evaluate.ts";
import { listIterations, withIteration } from "./hcl/iterate.ts";
import type { Scope } from "./hcl/scope.ts";
import type { Block } from "./hcl/syntax/ast.ts";
import type { EvaluationRun } from "./run.ts";

export class BlockSettings implements Settings {
  readonly place: Range;
  private readonly values = new Memo<Value>();
  private readonly nested = new Memo<readonly Settings[]>();

  constructor(
    private readonly block: Block,
    private readonly scope: Scope,
    private readonly run: EvaluationRun,
    readonly uncertain?: Unknown,
  ) {
    this.place = block.range;
  }

  has(name: string): boolean {
    return this.get(name).kind !== "null" || this.block.blocks.some((block) => generatedType(block) === name);
  }

  isUnset(type: string): boolean {
    return this.get(type).kind === "null" && this.blocks(type).length === 0;
  }

  get(name: string): Value {
    const expression = this.block.attributes.get(name)?.expression;
    return expression ? this.values.get(name, expression.range, () => tryEvaluate(expression, this.scope)) : NULL;
  }

  range(name: string): Range | undefined {
    return this.block.attributes.get(name)?.expression.range;
  }

  isWrittenAlike(one: string, other: string): boolean {
    const [a, b] = [one, other].map((name) => withoutPlaces(this.block.attributes.get(name)?.expression));
    return a === b;
  }

  blocks(type: string): readonly Settings[] {
    return this.nested.get(type, this.place, () => [
      ...valueBlocks(this.get(type), this.range(type) ?? this.place),
      ...this.block.blocks
        .filter((block) => generatedType(block) === type)
        .flatMap((block) =>
          block.type === "dynamic" ? this.expandDynamic(block) : new BlockSettings(block, this.scope, this.run),
        ),
    ]);
  }

  private expandDynamic(dynamic: Block): Settings[] {
    const forEach = dynamic.attributes.get("for_each")?.expression;
    const content = dynamic.blocks.find((block) => block.type === "content");
    if (!forEach || !content)
      return valueBlocks(unknown("a dynamic block needs for_each and content", dynamic.range), dynamic.range);
    const iterator = dottedName(dynamic.attributes.get("iterator")?.expression) ?? generatedType(dynamic);
    const collection = orUnknown(forEach.range, () => {
      const value = evaluate(forEach, this.scope);
      if (value.kind === "list" || value.kind === "object" || isPending(value)) return value;
      throw typeMismatch("a collection", value);
    });
    // Where only the choice of collection is unknown, the blocks of each are known, though not which exist.
    const options = optionsOf(collection);
    const isChoice = isPending(collection) && options.every(({ kind }) => kind === "list" || kind === "object");
    const iterations = isChoice
      ? options.flatMap(listIterations).map((each) => ({ ...each, uncertain: toUnknown(collection) }))
      : listIterations(collection);
    this.run.countInstances(iterations.length, dynamic.range);
    return iterations.map(({ key, value, uncertain }) => {
      const scope = withIteration(this.scope, iterator, key, value);
      return new BlockSettings({ ...content, range: dynamic.range }, scope, this.run, uncertain);
    });
  }
}

/** Blocks that are written as a value, as JSON and `ingress = [{ ... }]` have them. */
function valueBlocks(value: Value, around: Range): Settings[] {
  if (value.kind === "null") return [];
  return (value.kind === "list" ? value : list([value])).items.map((item): Settings => {
    const place = item.origin ?? around;
    const uncertainty = item.kind === "object" ? undefined : (whyUnknown(item) ?? unknown("expected a block", place));
    const find = (name: string): Value | undefined => (item.kind === "object" ? valueAt(item, name) : uncertainty);
    return {
      place,
      uncertain: uncertainty,
      has: (name) => (find(name) ?? NULL).kind !== "null",
      get: (name) => find(name) ?? NULL,
      range: (name) => find(name) && (find(name)?.origin ?? place),
      blocks: (type) => valueBlocks(find(type) ?? NULL, place),
    };
  });
}

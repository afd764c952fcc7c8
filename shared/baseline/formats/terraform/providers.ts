// Names a provider's configuration, or with OpenTofu's `for_each` one instance of it.

import type { Settings } from "../../resources/deployment.ts";
import { unknown, type Value } from "../../values/value.ts";
import { dottedName } from "./declarations.ts";
import { tryEvaluate } from "./hcl/evaluate.ts";
import { listIterations, withIteration } from "./hcl/iterate.ts";
import type { Scope } from "./hcl/scope.ts";
import type { Block, Expression } from "./hcl/syntax/ast.ts";
import type { EvaluationRun } from "./run.ts";
import { BlockSettings } from "./settings.ts";

export interface ProviderName {
  /** Such as `aws.west`. */
  readonly name: string;
  /** The key in `aws.by_region[each.key]`, if it is known. */
  readonly key?: string;
}

/** A provider block's settings for a key. */
export type ProviderInstances = (key: string | undefined) => Settings;

function keyOf(value: Value | undefined): string | undefined {
  return value && "value" in value ? String(value.value) : undefined;
}

export function providerName(expression: Expression | undefined, scope: Scope, otherwise: string): ProviderName {
  const last = expression?.kind === "traversal" ? expression.steps.at(-1) : undefined;
  const key = last?.kind === "index" ? keyOf(tryEvaluate(last.key, scope)) : undefined;
  return { name: dottedName(expression) ?? otherwise, key };
}

/** For a key that is not known, the settings that do not depend on `each` still hold. */
export function expandProvider(block: Block, scope: Scope, run: EvaluationRun): ProviderInstances {
  const forEach = block.attributes.get("for_each")?.expression;
  const collection = forEach && tryEvaluate(forEach, scope);
  const isKnown = collection?.kind === "object" || collection?.kind === "list";
  const settingsOf = (key: Value, value: Value): Settings =>
    new BlockSettings(block, withIteration(scope, "each", key, value), run);
  const byKey = new Map<string, Settings>();
  for (const iteration of isKnown ? listIterations(collection) : []) {
    const key = collection?.kind === "list" ? iteration.value : iteration.key;
    const text = keyOf(key);
    if (text !== undefined) byKey.set(text, settingsOf(key, iteration.value));
  }
  const any = unknown("the provider's key is not known", block.range);
  const fallback = settingsOf(any, any);
  return (key) => (key === undefined ? undefined : byKey.get(key)) ?? fallback;
}

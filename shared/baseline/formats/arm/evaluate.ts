// Gives a value to any part of a template. An object's properties are evaluated only when they are asked for.
import { type Document, findKey, type KeyPath } from "../../../input/document.ts";
import { memoise } from "../../../util/cache.ts";
import { isRecord } from "../../../util/collections.ts";
import { at, type Place } from "../../../util/errors.ts";
import { asBool, asInteger, asString } from "../../values/convert.ts";
import type { WorkCounter } from "../../values/evaluation.ts";
import { checkLimit } from "../../values/limits.ts";
import { isPending, oneOf, toUnknown } from "../../values/pending.ts";
import {
  EvaluationError,
  fromJson,
  lazyObject,
  list,
  NULL,
  number,
  object,
  type Range,
  type Unknown,
  unknown,
  type Value,
  weightOf,
} from "../../values/value.ts";
import { type Expression, parseExpression } from "./expression.ts";
import { callFunction } from "./functions.ts";
import { field } from "./recognise.ts";
import { index, itemsIn, possibly, whyCountUnknown, whyUncertain } from "./values.ts";

/** A part of a document, as it is written. */
export interface Node {
  readonly document: Document;
  readonly path: KeyPath;
  readonly json: unknown;
}

export interface Scope {
  readonly work: WorkCounter;
  /** The indexes of the enclosing copy loops by name, in lower case. The loop of a resource or an output is also under "". */
  readonly loops?: ReadonlyMap<string, Value>;
  readonly lambdaVariables?: ReadonlyMap<string, Value>;
  /** Calls a function that depends on the template. Without it, strings are never expressions. */
  readonly call?: (name: string, args: Value[], place: Place) => Value;
}

export function rootOf(document: Document): Node {
  return { document, path: [], json: document.value };
}

export function child(node: Node, ...names: string[]): Node {
  return names.reduce(
    ({ document, path, json }, name) => ({
      document,
      path: [...path, findKey(json, name) ?? name],
      json: field(json, name),
    }),
    node,
  );
}

/** The items of a list or the properties of an object. */
export function childrenOf({ document, path, json }: Node): Node[] {
  const entries = Array.isArray(json) ? [...json.entries()] : isRecord(json) ? Object.entries(json) : [];
  return entries.map(([key, own]) => ({ document, path: [...path, key], json: own }));
}

export function rangeOf({ document, path }: Node): Range {
  return { line: 1, start: 0, end: 0, ...document.placeOf(path) };
}

/** Counts work, and turns an expression that Azure would refuse into an unknown. */
export function guarded(scope: Scope, place: Place, compute: () => Value): Value {
  scope.work.depth += 1;
  try {
    return at({ file: place.file, line: place.line }, () => {
      checkLimit("evaluation steps", ++scope.work.steps);
      checkLimit("levels of dependent expressions", scope.work.depth);
      return compute();
    });
  } catch (error) {
    if (!(error instanceof EvaluationError)) throw error;
    return unknown(`an expression of the template fails: ${error.message}`, place);
  } finally {
    scope.work.depth -= 1;
  }
}

export function evaluate(node: Node, scope: Scope): Value {
  const { json } = node;
  if (json === undefined) return NULL;
  const origin = rangeOf(node);
  return guarded(scope, origin, () => {
    if (Array.isArray(json)) return list(childrenOf(node).map((each) => evaluate(each, scope)));
    if (isRecord(json)) return { ...evaluateObject(node, scope, origin), origin };
    const expression = typeof json === "string" && scope.call ? parseExpression(json) : undefined;
    if (expression && expression.kind !== "literal") return run(expression, scope, origin);
    return { ...(expression?.value ?? fromJson(json)), origin };
  });
}

function evaluateObject(node: Node, scope: Scope, place: Place): Value {
  const properties = new Map<string, () => Value>();
  let rest: Unknown | undefined;
  const define = (name: Value, compute: () => Value): void => {
    if (isPending(name)) rest = toUnknown(name);
    else properties.set(asString(name), compute);
  };
  for (const each of childrenOf(node)) {
    const key = String(each.path.at(-1));
    if (scope.call && key.toLowerCase() === "copy" && Array.isArray(each.json)) {
      for (const loop of childrenOf(each)) define(evaluate(child(loop, "name"), scope), () => copies(loop, scope));
    } else define(scope.call ? run(parseExpression(key), scope, place) : fromJson(key), () => evaluate(each, scope));
  }
  const computed = memoise((key: string) => properties.get(key)?.());
  const get = (key: string): Value | undefined => {
    checkLimit("evaluation steps", ++scope.work.steps, place);
    return computed(key);
  };
  return { ...lazyObject(properties.keys(), get), rest };
}

/** The turns of a copy loop. If their number is not known, one turn with an unknown index stands for all. */
export function turnsOf(loop: Node, scope: Scope, isOwnLoop: boolean): { scope: Scope; turn: Value }[] {
  const count = guarded(scope, rangeOf(loop), () => {
    const value = evaluate(child(loop, "count"), scope);
    if (isPending(value)) return toUnknown(value);
    checkLimit("instances of resources, modules and dynamic blocks", asInteger(value));
    return list(Array.from({ length: asInteger(value) }, (_, turn) => number(turn)));
  });
  const name = evaluate(child(loop, "name"), scope);
  const names = [...(name.kind === "string" ? [name.value.toLowerCase()] : []), ...(isOwnLoop ? [""] : [])];
  return (count.kind === "list" ? count.items : [count]).map((turn) => {
    const loops = new Map([...(scope.loops ?? []), ...names.map((each) => [each, turn] as const)]);
    return { scope: { ...scope, loops }, turn };
  });
}

export function copies(loop: Node, outer: Scope, isOwnLoop = false): Value {
  return list(
    turnsOf(loop, outer, isOwnLoop).map(({ scope, turn }) => {
      const item = evaluate(child(loop, "input"), scope);
      return turn.kind === "unknown" ? possibly(item, turn) : item;
    }),
  );
}

function run(expression: Expression, scope: Scope, place: Place): Value {
  if (expression.kind === "literal") return expression.value;
  const value = (each: Expression | undefined): Value => (each ? run(each, scope, place) : NULL);
  return guarded(scope, place, () => {
    if (expression.kind === "index") return index(value(expression.target), value(expression.key));
    const { name, args } = expression;
    if (name === "if") return choose(value(args[0]), (truth) => value(args[truth ? 1 : 2]));
    const last = args.at(-1);
    if (last?.kind === "call" && last.name === "lambda") return callWithLambda(name, args, scope, place);
    const values = args.map(value);
    const result =
      scoped(name, values, scope) ?? callFunction(name, values) ?? scope.call?.(name, values, place) ?? NULL;
    if (!/^(parameters|variables|lambdavariables|length|tryget)$/.test(name))
      scope.work.steps += [...values, result].reduce((sum, each) => sum + weightOf(each), 0) >> 1;
    return result;
  });
}

/** Under an unknown condition, the items of either list may be there. */
function choose(condition: Value, branch: (truth: boolean) => Value): Value {
  if (!isPending(condition)) return branch(asBool(condition));
  const [why, both] = [toUnknown(condition), [branch(true), branch(false)]];
  if (!both.some(({ kind }) => kind === "list")) return oneOf(both, why);
  return list(both.flatMap(itemsIn).map((item) => possibly(item, why)));
}

function scoped(name: string, args: readonly Value[], scope: Scope): Value | undefined {
  if (name !== "copyindex" && name !== "lambdavariables") return undefined;
  const key = args.find((arg) => arg.kind === "string")?.value.toLowerCase() ?? "";
  const found = (name === "copyindex" ? scope.loops : scope.lambdaVariables)?.get(key);
  if (!found) throw new EvaluationError(`${name}() is outside its loop`);
  const offset = args.find((arg) => arg.kind !== "string");
  return offset ? callFunction("add", [found, offset]) : found;
}

function callWithLambda(name: string, args: readonly Expression[], scope: Scope, place: Place): Value {
  const [collection = NULL, ...rest] = args.map((arg) =>
    arg.kind === "call" && arg.name === "lambda" ? NULL : run(arg, scope, place),
  );
  const apply = (lambda: Expression | undefined, ...values: Value[]): Value => {
    const parts = lambda?.kind === "call" ? lambda.args : [];
    const names = parts.slice(0, -1).map((part) => asString(run(part, scope, place)).toLowerCase());
    const bound = names.map((each, position) => [each, values[position] ?? NULL] as const);
    const [body] = parts.slice(-1);
    const lambdaVariables = new Map([...(scope.lambdaVariables ?? []), ...bound]);
    return body ? run(body, { ...scope, lambdaVariables }, place) : NULL;
  };
  const items = itemsIn(collection);
  const countUnknown = whyCountUnknown(list(items));
  const results = (lambda: Expression | undefined): Value[] =>
    items.map((item, position) => apply(lambda, item, countUnknown ?? number(position)));
  if (name === "map") {
    const mapped = results(args[1]).map((result, position) => {
      const why = items[position]?.spread ? whyUncertain(items[position]) : undefined;
      return why ? possibly(result, why) : result;
    });
    return list(mapped);
  }
  if (name === "filter") {
    const kept = results(args[1]).map((keep, position) =>
      choose(keep, (is) => list(is ? items.slice(position, position + 1) : [])),
    );
    return list(kept.flatMap(itemsIn));
  }
  if (countUnknown) return countUnknown;
  if (name === "reduce")
    return items.reduce((sum, item, turn) => apply(args[2], sum, item, number(turn)), rest[0] ?? NULL);
  if (name !== "toobject") return unknown(`the function ${name}() is not supported`, place);
  const values = args[2] ? results(args[2]) : items;
  const pairs = results(args[1]).flatMap((key, position) => [key, values[position] ?? NULL]);
  return callFunction("createobject", pairs) ?? object([]);
}

import { append } from "../../../../util/collections.ts";
import { InputError, type Place } from "../../../../util/errors.ts";
import { boundsOf, withBounds } from "../../../values/bounds.ts";
import { asBool, asList, asString, concatenate, widen } from "../../../values/convert.ts";
import { checkLimit } from "../../../values/limits.ts";
import {
  isPending,
  mayBeAnything,
  oneOf,
  spread,
  toUnknown,
  unlessReplaced,
  whyLengthUnknown,
  whyUnknown,
} from "../../../values/pending.ts";
import {
  bool,
  EvaluationError,
  list,
  NULL,
  number,
  object,
  type Pending,
  type Range,
  string,
  type Unknown,
  unknown,
  type Value,
} from "../../../values/value.ts";
import { callFunction } from "./builtins/call.ts";
import { listIterations } from "./iterate.ts";
import { applyOperator, index, mergeBranches, not } from "./operators.ts";
import { type Scope, withName } from "./scope.ts";
import { findSupplier, markSupplied } from "./supplied.ts";
import type { Expression, ExpressionOf, Step } from "./syntax/ast.ts";

/** Turns an evaluation error into an unknown with the reason, so that only dependent values are lost. */
export function orUnknown(place: Place, run: () => Value): Value {
  try {
    return run();
  } catch (error) {
    if (error instanceof EvaluationError)
      return unknown(`the expression fails: ${error.message}`, error.place ?? place);
    throw error;
  }
}

export function tryEvaluate(expression: Expression, scope: Scope): Value {
  return orUnknown(expression.range, () => evaluate(expression, scope));
}

export function evaluate(expression: Expression, scope: Scope): Value {
  const { work } = scope;
  try {
    checkLimit("levels of dependent expressions", ++work.depth);
    checkLimit("evaluation steps", ++work.steps);
    return dispatch(expression, scope);
  } catch (error) {
    if (error instanceof EvaluationError) error.place ??= expression.range;
    throw error instanceof InputError && !error.place ? new InputError(error.reason, expression.range) : error;
  } finally {
    work.depth--;
  }
}

function dispatch(expression: Expression, scope: Scope): Value {
  switch (expression.kind) {
    case "literal":
      return literal(expression.value, expression.range);
    case "value":
      return expression.value;
    case "template": {
      const parts = expression.parts.map((part) => evaluate(part, scope));
      return markSupplied(concatenate(parts), findSupplier(parts));
    }
    case "join":
      return concatenate(asList(evaluate(expression.tuple, scope)).items);
    case "tuple":
      return { ...list(expression.items.map((item) => evaluate(item, scope))), origin: expression.range };
    case "object":
      return evaluateObject(expression, scope);
    case "variable":
      return scope.lookup(expression.name, expression.range);
    case "traversal":
      return traverse(evaluate(expression.source, scope), expression.steps, scope);
    case "call":
      return evaluateCall(expression, scope);
    case "unary": {
      const operand = evaluate(expression.operand, scope);
      return expression.operator === "!" ? not(operand) : applyOperator("-", number(0), () => operand);
    }
    case "binary":
      return applyOperator(expression.operator, evaluate(expression.left, scope), () =>
        evaluate(expression.right, scope),
      );
    case "conditional":
      return evaluateConditional(expression, scope);
    case "for":
      return evaluateFor(expression, scope);
  }
}

function literal(value: string | number | boolean | null, origin: Range): Value {
  if (typeof value === "string") return { kind: "string", value, origin };
  if (typeof value === "number") return { kind: "number", value, origin };
  return value === null ? NULL : { kind: "bool", value, origin };
}

function evaluateObject({ entries, range }: ExpressionOf<"object">, scope: Scope): Value {
  const known: [string, Value][] = [];
  let rest: Unknown | undefined;
  let sensitive: boolean | undefined;
  for (const [keyExpression, value] of entries) {
    const key = evaluate(keyExpression, scope);
    sensitive ||= key.sensitive;
    if (isPending(key)) rest ??= toUnknown(key);
    else known.push([asString(key), evaluate(value, scope)]);
  }
  return { ...object(known, rest), origin: range, sensitive };
}

function traverse(start: Value, steps: readonly Step[], scope: Scope): Value {
  return steps.reduce((value, step) => {
    if (step.kind === "attribute") return index(value, string(step.name), step.name);
    if (step.kind === "splat") return splat(value, step.each, scope);
    if (value.kind === "unknown" && value.element && !scope.inTry) return value.element;
    const key = evaluate(step.key, scope);
    // In try(), an unknown key may be missing, and the value then comes from another argument.
    return scope.inTry && isPending(key) && !isPending(value)
      ? oneOf([index(value, key), toUnknown(key)], key)
      : index(value, key);
  }, start);
}

function splat(source: Value, each: readonly Step[], scope: Scope): Value {
  if (source.kind === "null") return list([]);
  const unknownParts = (of: Pending): Unknown =>
    withBounds(toUnknown(of), of.bounds && traverse(withBounds(toUnknown(of), of.bounds), each, scope).bounds);
  if (isPending(source) && mayBeAnything(source)) return unknownParts(source);
  if (source.kind !== "list") return list([traverse(source, each, scope)]);
  scope.work.steps += source.items.length;
  const items = source.items.map((item) =>
    item.spread && isPending(item) ? spread(unknownParts(item)) : traverse(item, each, scope),
  );
  return list(items, source.type === "tuple" ? "tuple" : "list");
}

function evaluateConditional({ condition, whenTrue, whenFalse }: ExpressionOf<"conditional">, scope: Scope): Value {
  const test = evaluate(condition, scope);
  if (isPending(test)) return mergeBranches(tryEvaluate(whenTrue, scope), tryEvaluate(whenFalse, scope), test);
  const [taken, other] = asBool(test) ? [whenTrue, whenFalse] : [whenFalse, whenTrue];
  return widen(evaluate(taken, scope), () => tryEvaluate(other, scope));
}

function evaluateFor(expression: ExpressionOf<"for">, outer: Scope): Value {
  const { loop, condition } = expression;
  const collection = evaluate(loop.collection, outer);
  if (isPending(collection) && expression.key) return toUnknown(collection);
  const items: Value[] = [];
  const groups = new Map<string, Value[]>();
  let rest: Unknown | undefined;
  let sensitive: boolean | undefined;
  const overridable = new Set<string>();
  const iterations = listIterations(collection);
  const inner = { ...outer, turns: (outer.turns ?? 1) * iterations.length };
  // Refuse a runaway loop before it runs, not once it has used up the step limit.
  checkLimit("turns of nested loops", inner.turns);
  for (const iteration of iterations) {
    const scope = withName(withName(inner, loop.keyName, iteration.key), loop.valueName, iteration.value);
    const test = iteration.uncertain ?? (condition ? evaluate(condition, scope) : bool(true));
    if (!isPending(test) && !asBool(test)) continue;
    const key = isPending(test) ? test : expression.key && evaluate(expression.key, scope);
    if (key === undefined) items.push(unlessReplaced(evaluate(expression.value, scope), iteration.replacedBy));
    else if (isPending(key)) {
      rest ??= toUnknown(key);
      const bounds = expression.key ? undefined : boundsOf(tryEvaluate(expression.value, scope));
      items.push(spread(withBounds(toUnknown(key), bounds)));
    } else {
      if (groups.has(asString(key)) && !expression.groups) throw new EvaluationError("two elements give the same key");
      append(groups, asString(key), evaluate(expression.value, scope));
      if (iteration.replacedBy) overridable.add(asString(key));
      sensitive ||= key.sensitive;
    }
  }
  if (!expression.key) return list(items);
  const entries = Array.from(groups, ([key, all]) => [key, expression.groups ? list(all) : (all[0] ?? NULL)] as const);
  return { ...object(entries, rest), sensitive, overridable };
}

function evaluateCall({ name, args, expandsLast, range }: ExpressionOf<"call">, scope: Scope): Value {
  if (name === "try" || name === "can") return evaluateTry(name, args, { ...scope, inTry: true });
  let values = args.map((arg) => evaluate(arg, scope));
  const last = values.at(-1);
  if (expandsLast && last) {
    if (isPending(last)) return toUnknown(last);
    const { items } = asList(last);
    const unknownLength = whyLengthUnknown(items);
    // merge() and concat() keep their known arguments, however many more there are.
    if (unknownLength && name !== "merge" && name !== "concat") return unknownLength;
    values = [...values.slice(0, -1), ...items];
  }
  return scope.call?.(name, values, range) ?? callFunction(name.replace(/^core::/, ""), values, scope, range);
}

function evaluateTry(name: "try" | "can", args: readonly Expression[], scope: Scope): Value {
  for (const arg of args) {
    try {
      const value = evaluate(arg, scope);
      return name === "try" ? value : (whyUnknown(value, mayBeAnything) ?? bool(true));
    } catch (error) {
      if (!(error instanceof EvaluationError)) throw error;
      // Throwing is slow, so it costs extra steps.
      scope.work.steps += 20;
    }
  }
  if (name === "can") return bool(false);
  throw new EvaluationError("every argument of try() fails");
}

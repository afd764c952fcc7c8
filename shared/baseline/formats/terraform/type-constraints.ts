import { asList, asObject, toPrimitive, toSet } from "../../values/convert.ts";
import { isPending } from "../../values/pending.ts";
import {
  EvaluationError,
  entriesOf,
  list,
  NULL,
  type ObjectValue,
  object,
  type Value,
  valueAt,
} from "../../values/value.ts";
import { dottedName } from "./declarations.ts";
import { evaluate } from "./hcl/evaluate.ts";
import type { Scope } from "./hcl/scope.ts";
import type { Expression, ExpressionOf } from "./hcl/syntax/ast.ts";

/** Converts a value to a variable's type constraint, filling in the defaults of `optional()`. */
export function convertToType(value: Value, type: Expression | undefined, scope: Scope): Value {
  if (!type || value.kind === "null" || isPending(value)) return value;
  scope.work.steps++;
  const name = type.kind === "call" ? type.name : dottedName(type);
  const inner = type.kind === "call" ? type.args[0] : undefined;
  const { origin } = value;
  switch (name) {
    case "string":
    case "number":
    case "bool":
      return toPrimitive(value, name);
    case "list":
    case "set": {
      const items = asList(value).items.map((item) => convertToType(item, inner, scope));
      return { ...(name === "set" ? toSet(items) : list(items, "list")), origin };
    }
    case "tuple": {
      const types = inner?.kind === "tuple" ? inner.items : [];
      return { ...list(asList(value).items.map((item, at) => convertToType(item, types[at], scope))), origin };
    }
    case "map": {
      const { rest, overridable, sensitive } = asObject(value);
      const entries = entriesOf(asObject(value)).map(([key, it]) => [key, convertToType(it, inner, scope)] as const);
      return { ...object(entries, rest), type: "map", origin, sensitive, overridable };
    }
    case "object":
      return inner?.kind === "object" ? { ...convertObject(asObject(value), inner, scope), origin } : value;
    default:
      return value;
  }
}

function convertObject(value: ObjectValue, { entries }: ExpressionOf<"object">, scope: Scope): Value {
  return object(
    entries.map(([key, field]) => {
      const name = dottedName(key) ?? "";
      const given = valueAt(value, name);
      if (field.kind !== "call" || field.name !== "optional") {
        if (!given) throw new EvaluationError(`the attribute "${name}" is required`);
        return [name, convertToType(given, field, scope)];
      }
      const [type, fallback] = field.args;
      const chosen = (given?.kind === "null" ? undefined : given) ?? (fallback ? evaluate(fallback, scope) : NULL);
      return [name, convertToType(chosen, type, scope)];
    }),
  );
}

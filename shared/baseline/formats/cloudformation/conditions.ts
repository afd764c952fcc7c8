import { InputError } from "../../../util/errors.ts";
import { evaluate } from "./evaluate.ts";
import { argumentsOf, callIn, field, itemsOf, type Node, placeOf, plainText } from "./node.ts";
import { firstDoubt, textOf, type Unknown, unknown } from "./values.ts";

/** True, false, or the reason why it cannot be told. */
export type Truth = boolean | Unknown;

/** `Fn::And` is settled by one false and `Fn::Or` by one true, whatever else is unknown. */
export function settle(truths: readonly Truth[], decisive: boolean): Truth {
  return truths.includes(decisive) ? decisive : (truths.find((truth) => typeof truth !== "boolean") ?? !decisive);
}

function equals(left: Node, right: Node): Truth {
  const values = [evaluate(left), evaluate(right)];
  const [a, b] = values.map(textOf);
  return a === undefined || b === undefined ? firstDoubt(values) : a === b;
}

function truthOf(node: Node): Truth {
  return node.stack.deployment.step(node, (): Truth => {
    const call = callIn(node);
    switch (call?.name) {
      case "Condition":
        return condition(call.argument);
      case "Equals": {
        const [left, right] = argumentsOf(call, 2);
        return equals(left, right);
      }
      case "Not": {
        const truth = truthOf(argumentsOf(call, 1)[0]);
        return typeof truth === "boolean" ? !truth : truth;
      }
      case "And":
      case "Or":
        return settle(itemsOf(call.argument).map(truthOf), call.name === "Or");
      default: {
        const value = evaluate(node);
        const word = textOf(value)?.toLowerCase();
        return word === "true" || word === "false" ? word === "true" : firstDoubt([value]);
      }
    }
  });
}

/** The condition that a node names. */
export function condition(node: Node): Truth {
  const { stack } = node;
  const name = textOf(evaluate(node));
  if (name === undefined) return unknown("a condition", "its name is not known");
  const declared = stack.section("Conditions").get(name);
  if (!declared) throw new InputError(`the condition "${name}" is not declared`, placeOf(node));
  const truth = stack.truths.get(name) ?? truthOf(declared);
  stack.truths.set(name, truth);
  return truth;
}

/** Whether a resource or an output is created. */
export function exists(node: Node): Truth {
  const guard = field(node, "Condition");
  return settle([node.stack.exists, guard && plainText(guard) !== "" ? condition(guard) : true], false);
}

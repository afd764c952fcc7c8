import { InputError } from "../../../util/errors.ts";
import { evaluate } from "./evaluate.ts";
import { argumentsOf, field, itemsOf, type Node, parseCall, placeOf, plainText } from "./node.ts";
import type { StackResource } from "./stack.ts";
import { firstUnknown, revealedText, textOf, type Unknown, unknown, type Value } from "./values.ts";

/** True, false, or the reason why the value is unknown. */
export type Truth = boolean | Unknown;

/** One false decides `Fn::And` and one true decides `Fn::Or`, whatever else is unknown. */
function combineTruths(truths: readonly Truth[], decisive: boolean): Truth {
  return truths.includes(decisive) ? decisive : (truths.find((truth) => typeof truth !== "boolean") ?? !decisive);
}

function equals(left: Node, right: Node): Truth {
  const values = [evaluate(left), evaluate(right)];
  const [a, b] = values.map(revealedText);
  return a === undefined || b === undefined ? firstUnknown(values) : a === b;
}

function evaluateTruth(node: Node): Truth {
  return node.stack.deployment.step(node, (): Truth => {
    const call = parseCall(node);
    switch (call?.name) {
      case "Condition":
        return evaluateCondition(call.argument);
      case "Equals": {
        const [left, right] = argumentsOf(call, 2);
        return equals(left, right);
      }
      case "Not": {
        const truth = evaluateTruth(argumentsOf(call, 1)[0]);
        return typeof truth === "boolean" ? !truth : truth;
      }
      case "And":
      case "Or":
        return combineTruths(itemsOf(call.argument).map(evaluateTruth), call.name === "Or");
      default: {
        const value = evaluate(node);
        const word = revealedText(value)?.toLowerCase();
        return word === "true" || word === "false" ? word === "true" : firstUnknown([value]);
      }
    }
  });
}

/** Evaluates the condition that `node` names. */
export function evaluateCondition(node: Node): Truth {
  const { stack } = node;
  const name = textOf(evaluate(node));
  if (name === undefined) return unknown("a condition", "its name is not known", node);
  const declared = stack.section("Conditions").get(name);
  if (!declared) throw new InputError(`the condition "${name}" is not declared`, placeOf(node));
  const truth = stack.truths.get(name) ?? evaluateTruth(declared);
  stack.truths.set(name, truth);
  return truth;
}

/** Whether a resource or an output is created. */
export function exists(node: Node): Truth {
  const guard = field(node, "Condition");
  return combineTruths([node.stack.exists, guard && plainText(guard) !== "" ? evaluateCondition(guard) : true], false);
}

/** The unknown that decides whether a resource is created, if one does. */
export function unknownCondition({ node }: StackResource): Unknown | undefined {
  const truth = exists(node);
  return typeof truth === "boolean" ? undefined : truth;
}

/** Why a standalone rule may be absent while its firewall exists. Under the firewall's own condition, it may not. */
export function ruleCondition(rule: StackResource, firewall: Value): Unknown | undefined {
  const own = unknownCondition(rule);
  return firewall.kind === "attribute" && own === unknownCondition(firewall.resource) ? undefined : own;
}

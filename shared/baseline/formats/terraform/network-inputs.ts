// The variables that a network's range is set from. Such a variable holds a network's range wherever else it is used.
import { memoiseWeak } from "../../../util/cache.ts";
import { NETWORK_TYPES } from "../../resources/deployment.ts";
import { RANGE_ATTRIBUTE } from "../../values/bounds.ts";
import { dottedName, literalArgument } from "./declarations.ts";
import type { Block, Expression } from "./hcl/syntax/ast.ts";
import type { Module, ModuleSource } from "./load.ts";

/** The `a` of `var.a` and of `[var.a]`. A part of a variable says nothing of its other parts. */
function variablesIn(expression: Expression): string[] {
  if (expression.kind === "tuple") return expression.items.flatMap(variablesIn);
  const isPlain = expression.kind === "traversal" && expression.steps.length === 1;
  return /^var\.([\w-]+)$/.exec((isPlain && dottedName(expression)) || "")?.slice(1) ?? [];
}

/** A block that may have no instance says nothing of its arguments. */
function passedTo({ attributes }: Block, isRange: (argument: string) => boolean): string[] {
  if (attributes.has("count") || attributes.has("for_each")) return [];
  return [...attributes].flatMap(([name, { expression }]) => (isRange(name) ? variablesIn(expression) : []));
}

function takesRange(child: ModuleSource | undefined, call: Block, argument: string): boolean {
  if (typeof child !== "object") return false;
  const isVpcModule =
    child.provenance && /terraform-aws-modules\/(terraform-aws-)?vpc/.test(literalArgument(call, "source") ?? "");
  if (!isVpcModule) return networkInputs(child).has(argument);
  return !call.attributes.has("create_vpc") && /^cidr$|_subnets$/.test(argument);
}

export const networkInputs: (module: Module) => ReadonlySet<string> = memoiseWeak(
  ({ resources, calls, children }: Module) =>
    new Set([
      ...[...resources.values()]
        .filter(({ labels: [type = ""] }) => NETWORK_TYPES.has(type))
        .flatMap((block) => passedTo(block, (argument) => RANGE_ATTRIBUTE.test(argument))),
      ...[...calls].flatMap(([name, call]) =>
        passedTo(call, (argument) => takesRange(children.get(name), call, argument)),
      ),
    ]),
);

// What the names in a template stand for: parameters, resources, and the outputs of other stacks.
import { globMatches } from "../../../model/match.ts";
import { evaluate, property, split } from "./evaluate.ts";
import { child, field, type Node, plainText } from "./node.ts";
import type { Stack } from "./stack.ts";
import { doubtIn, globOf, NONE, text, textOf, unknown, type Value } from "./values.ts";

function partitionOf(region: string): string {
  if (region.startsWith("cn-")) return "aws-cn";
  return region.startsWith("us-gov-") ? "aws-us-gov" : "aws";
}

function pseudoParameter(name: string, stack: Stack): Value {
  if (name === "AWS::NoValue") return NONE;
  const { account, region } = stack.environment;
  const known: Record<string, string | undefined> = {
    "AWS::AccountId": account,
    "AWS::Region": region,
    "AWS::Partition": region && partitionOf(region),
    "AWS::URLSuffix": region && (region.startsWith("cn-") ? "amazonaws.com.cn" : "amazonaws.com"),
  };
  const value = name === "AWS::StackName" ? stack.name : (known[name] ?? stack.deployment.variables.get(name));
  if (value !== undefined) return text(value);
  const doubt = unknown(name, `it depends on where the stack is deployed (supply it with --var ${name}=VALUE)`);
  if (!(name in known)) return doubt;
  stack.deployment.dependsOnScope = true;
  return { ...doubt, perScope: true };
}

/** A nested stack's parameters come from its parent, and any other's from the user. */
function supplied(name: string, { parent, deployment }: Stack): Value {
  if (!parent) {
    const given = deployment.variables.get(name);
    return given === undefined ? NONE : text(given);
  }
  const passed = child(field(parent.properties, "Parameters"), name);
  return passed ? evaluate(passed) : NONE;
}

function parameter(name: string, declaration: Node): Value {
  const { stack } = declaration;
  const type = plainText(field(declaration, "Type")) ?? "String";
  const hint = stack.parent ? "" : ` (supply it with --var ${name}=VALUE)`;
  let value = supplied(name, stack);
  // Such a parameter's default, and what a parent passes for it, is only the name under which the value is kept.
  if (type.startsWith("AWS::SSM::Parameter::Value") && (value.kind === "none" || stack.parent))
    return unknown(name, `the parameter is looked up in Parameter Store${hint}`);
  if (value.kind === "none") value = property(declaration, "Default");
  if (value.kind === "none") return unknown(name, `the parameter has no default${hint}`);
  return /List/.test(type) && value.kind === "text" ? split(value, ",", (piece) => piece.trim()) : value;
}

function undeclared(name: string): Value {
  return unknown(name, "the template declares no parameter or resource of that name");
}

export function reference(name: string, { stack, bindings }: Node): Value {
  const bound = bindings.get(name);
  if (bound !== undefined) return text(bound);
  if (name.startsWith("AWS::")) return pseudoParameter(name, stack);
  const declaration = stack.section("Parameters").get(name);
  if (declaration) return parameter(name, declaration);
  const resource = stack.resources().get(name);
  return resource ? { kind: "attribute", resource } : undeclared(name);
}

/** `Name.Attribute`, where the attribute may itself hold dots. */
export function attributeOf(path: string, { stack }: Node): Value {
  const [id = "", ...rest] = path.trim().split(".");
  const name = rest.join(".");
  const resource = stack.resources().get(id);
  if (!resource) return undeclared(id);
  const output =
    rest[0] === "Outputs"
      ? stack.nested
          .get(id)
          ?.section("Outputs")
          .get(rest[1] ?? "")
      : undefined;
  if (output) return property(output, "Value");
  const block = name === "CidrBlock" ? property(resource.properties, name) : NONE;
  return block.kind === "none" ? { kind: "attribute", resource, name } : block;
}

/** An export of another stack of the same baseline. Its name often holds a stack's name that neither side knows. */
export function imported(name: Value, { stack }: Node): Value {
  const wanted = globOf(name);
  const exports = stack.deployment.exports();
  const fromOthers = (outputs: readonly Node[] = []): Node[] => outputs.filter((output) => output.stack !== stack);
  const exact = fromOthers(exports.get(wanted));
  const fits = (glob: string): boolean => glob !== "*" && glob.includes("*") && globMatches(glob, wanted);
  const found = exact.length > 0 ? exact : [...exports].flatMap(([glob, all]) => (fits(glob) ? fromOthers(all) : []));
  if (found.length === 1 && wanted !== "*") return property(found[0], "Value");
  if (textOf(name) === undefined) return doubtIn(name);
  const reason =
    found.length > 1 ? "several templates export it" : "no template in the same baseline folder exports it";
  return unknown(`the import ${textOf(name)}`, reason);
}

/** `Fn::GetStackOutput` names the stack outright, so only one whose name is known can be meant. */
export function stackOutput(call: Node): Value {
  const [stackName, outputName, region] = ["StackName", "OutputName", "Region"].map((key) =>
    textOf(property(call, key)),
  );
  const outputs = call.stack.deployment.stacks
    .filter(
      ({ name, environment }) => name && name === stackName && (!region || (environment.region ?? region) === region),
    )
    .flatMap((stack) => stack.section("Outputs").get(outputName ?? "") ?? []);
  if (outputs.length === 1) return property(outputs[0], "Value");
  return unknown(
    `the output ${outputName ?? "of a stack"}`,
    "no one stack in the same baseline folder is known to have it",
  );
}

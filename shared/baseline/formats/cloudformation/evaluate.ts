// Evaluates a template's expressions: the intrinsic functions on text, lists and mappings.
import { isRecord } from "../../../util/collections.ts";
import { truncate } from "../../../util/words.ts";
import { cidrBlocks } from "./cidr.ts";
import { condition } from "./conditions.ts";
import { argumentsOf, type Call, callIn, child, field, itemsOf, type Node, plainText } from "./node.ts";
import { attributeOf, imported, reference, stackOutput } from "./references.ts";
import { concatenate, doubtIn, firstDoubt, NONE, text, textOf, unknown, type Value } from "./values.ts";

type Intrinsic = (call: Call) => Value;

/** Applies a function to arguments that must all be known text. */
function withTexts(nodes: readonly Node[], apply: (...texts: string[]) => Value): Value {
  const values = nodes.map(evaluate);
  const texts = values.flatMap((value) => textOf(value) ?? []);
  return texts.length === values.length ? apply(...texts) : firstDoubt(values);
}

function getAtt({ argument }: Call): Value {
  return withTexts(itemsOf(argument), (...names) => attributeOf(names.join("."), argument));
}

function sub(call: Call): Value {
  const [body, variables] = argumentsOf(call, 1);
  const template = plainText(body);
  if (template === undefined) return doubtIn(evaluate(body));
  const variable = (name: string): Value => {
    if (name.startsWith("!")) return text(`\${${name.slice(1)}}`, body);
    const own = child(variables, name);
    if (own) return evaluate(own);
    return name.includes(".") ? attributeOf(name, body) : reference(name, body);
  };
  const pieces = template.split(/\$\{([^${}]*)\}/);
  if (pieces.length === 1) return evaluate(body);
  const value = concatenate(
    pieces.map((piece, index) => (index % 2 ? variable(piece.trim()) : text(piece, body))),
    body,
  );
  return deferred(textOf(value)) ?? value;
}

function join(call: Call): Value {
  const [delimiter, list] = argumentsOf(call, 2);
  const [between, value] = [evaluate(delimiter), evaluate(list)];
  if (value.kind !== "list") return doubtIn(value);
  const joined = concatenate(
    value.items.flatMap((item, index) => (index > 0 ? [between, item] : item)),
    list,
  );
  return deferred(textOf(joined)) ?? joined;
}

export function split(value: Value, delimiter: string, tidy = (piece: string): string => piece): Value {
  if (value.kind !== "text") return doubtIn(value);
  const pieces = value.text.split(delimiter).map(tidy);
  return { kind: "list", items: pieces.map((piece) => (piece === value.text ? value : text(piece, value.origin))) };
}

function select(call: Call): Value {
  const [position, list] = argumentsOf(call, 2);
  return withTexts([position], (index) => {
    const value = evaluate(list);
    if (value.kind !== "list") return doubtIn(value);
    return value.items[Number(index)] ?? unknown(`Fn::Select ${index}`, `its list holds only ${value.items.length}`);
  });
}

function findInMap(call: Call): Value {
  const [map, first, second, options] = argumentsOf(call, 3);
  return withTexts([map, first, second], (...keys) => {
    const [name = "", ...path] = keys;
    const found = path.reduce(child, map.stack.section("Mappings").get(name)) ?? field(options, "DefaultValue");
    return found ? evaluate(found) : unknown(keys.join("."), "the template's mappings have no such entry");
  });
}

function choose(call: Call): Value {
  const [name, whenTrue, whenFalse] = argumentsOf(call, 3);
  const truth = condition(name);
  if (typeof truth === "boolean") return evaluate(truth ? whenTrue : whenFalse);
  const [a, b] = [evaluate(whenTrue), evaluate(whenFalse)];
  return a.kind === "text" && a.text === textOf(b) ? a : { kind: "either", options: [a, b], doubt: truth };
}

const INTRINSICS: Readonly<Record<string, Intrinsic>> = {
  Ref: ({ argument }) => withTexts([argument], (name) => reference(name.trim(), argument)),
  GetAtt: getAtt,
  Sub: sub,
  Join: join,
  Select: select,
  FindInMap: findInMap,
  If: choose,
  ImportValue: ({ argument }) => imported(evaluate(argument), argument),
  GetStackOutput: ({ argument }) => stackOutput(argument),
  Cidr: (call) => withTexts(argumentsOf(call, 3), (...texts) => cidrBlocks(texts, call.argument)),
  Split(call) {
    const [delimiter, source] = argumentsOf(call, 2);
    return withTexts([delimiter], (between) => split(evaluate(source), between));
  },
  Length({ argument }) {
    const value = evaluate(argument);
    return value.kind === "list" ? text(String(value.items.length), argument) : doubtIn(value);
  },
  Transform: () => unknown("Fn::Transform", "a macro supplies it when the stack is deployed"),
};

/** A dynamic reference, which CloudFormation looks up in Parameter Store or Secrets Manager. */
function deferred(content: string | undefined): Value | undefined {
  if (!content?.includes("{{resolve:")) return undefined;
  return unknown(truncate(content, 80), "it is looked up when the stack is deployed");
}

export function evaluate(node: Node): Value {
  return node.stack.deployment.step(node, (): Value => {
    const written = plainText(node);
    if (written !== undefined) return deferred(written) ?? { kind: "text", text: written, origin: node, literal: true };
    if (Array.isArray(node.value)) {
      const items = itemsOf(node).map(evaluate);
      return { kind: "list", items: items.filter(({ kind }) => kind !== "none") };
    }
    if (!isRecord(node.value)) return NONE;
    const call = callIn(node);
    if (!call) return { kind: "map", node };
    const intrinsic = Object.hasOwn(INTRINSICS, call.name) ? INTRINSICS[call.name] : undefined;
    return intrinsic?.(call) ?? unknown(`!${call.name}`, "it is known only once the stack is deployed");
  });
}

/** The value of a property, which is `none` where it is left out. */
export function property(node: Node | undefined, name: string): Value {
  const written = field(node, name);
  return written ? evaluate(written) : NONE;
}

// A piece of a template as it is written, with all that is needed to evaluate it and to point at it.

import { findKey, type KeyPath } from "../../../input/document.ts";
import { isRecord } from "../../../util/collections.ts";
import { InputError, type Place, type Span } from "../../../util/errors.ts";
import type { Stack } from "./stack.ts";

export interface Node {
  readonly value: unknown;
  readonly path: KeyPath;
  readonly stack: Stack;
  /** The loop variables of the enclosing `Fn::ForEach` loops. */
  readonly bindings: ReadonlyMap<string, string>;
}

/** Avoids a spread, which would cost several times as much: this runs for every field of every rule. */
function childNode({ path, stack, bindings }: Node, key: string | number, value: unknown): Node {
  return { value, path: path.concat(key), stack, bindings };
}

export function entriesOf(node: Node | undefined): [string, Node][] {
  if (!node || !isRecord(node.value)) return [];
  return Object.entries(node.value).map(([key, value]) => [key, childNode(node, key, value)]);
}

export function itemsOf(node: Node): Node[] {
  if (!Array.isArray(node.value)) return [node];
  return node.value.map((value: unknown, index) => childNode(node, index, value));
}

/** The value under exactly this key. A blank value counts as absent. */
export function child(node: Node | undefined, key: string): Node | undefined {
  if (!node || !isRecord(node.value) || !Object.hasOwn(node.value, key)) return undefined;
  const value = node.value[key];
  return value === null ? undefined : childNode(node, key, value);
}

/** The value under one of CloudFormation's own keys, in any letter case. */
export function field(node: Node | undefined, name: string): Node | undefined {
  if (!node || !isRecord(node.value)) return undefined;
  return child(node, Object.hasOwn(node.value, name) ? name : (findKey(node.value, name) ?? name));
}

export function plainText(node: Node | undefined): string | undefined {
  return ["string", "number", "boolean"].includes(typeof node?.value) ? String(node?.value) : undefined;
}

export interface Call {
  /** Without its prefix: `Ref`, `Sub`, `If`. */
  readonly name: string;
  readonly argument: Node;
}

/** The intrinsic function that a node calls, in its long form or its short one. */
export function parseCall(node: Node): Call | undefined {
  const keys = isRecord(node.value) ? Object.keys(node.value) : [];
  const name = keys.length === 1 ? /^(?:Fn::|!|(?=Ref$|Condition$))(.+)$/.exec(keys[0] ?? "")?.[1] : undefined;
  const argument = name ? entriesOf(node)[0]?.[1] : undefined;
  return name && argument ? { name, argument } : undefined;
}

/** A function's arguments. Throws if there are fewer than `count`. */
export function argumentsOf({ name, argument }: Call, count: 1): [Node, ...Node[]];
export function argumentsOf({ name, argument }: Call, count: 2): [Node, Node, ...Node[]];
export function argumentsOf({ name, argument }: Call, count: 3): [Node, Node, Node, ...Node[]];
export function argumentsOf({ name, argument }: Call, count: number): Node[] {
  const items = itemsOf(argument);
  if (items.length < count)
    throw new InputError(`Fn::${name} needs a list of ${count}, and has ${items.length}`, placeOf(argument));
  return items;
}

export function placeOf({ stack: { template }, path }: Node): Place {
  const place = template.document.placeOf(path);
  return template.fromCdk ? { ...place, generatedBy: "CDK" } : place;
}

export function spanOf({ stack: { template }, path }: Node): Span | undefined {
  const span = template.document.spanOf?.(path);
  return span && template.fromCdk ? { ...span, generatedBy: "CDK" } : span;
}

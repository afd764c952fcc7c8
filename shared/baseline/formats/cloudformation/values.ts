// What an expression of a template comes to, as far as that can be told without deploying it.

import { exactly } from "../../../model/match.ts";
import { InputError } from "../../../util/errors.ts";
import { type Node, placeOf } from "./node.ts";
import type { StackResource } from "./stack.ts";

// The most that a template's body can hold.
const MAX_TEXT = 1_000_000;
const MAX_PARTS = 1000;

interface Text {
  readonly kind: "text";
  readonly text: string;
  /** Where it, or the most of it, is written. A value that was supplied from outside has none. */
  readonly origin?: Node;
  /** Whether the origin is this text and nothing else. */
  readonly literal?: boolean;
}

export interface Unknown {
  readonly kind: "unknown";
  /** What to call it: a parameter's name, an import's. */
  readonly text: string;
  /** Completes "X has no value: …". */
  readonly reason: string;
  /** A scan knows it, as it is the account or region of the live group. */
  readonly perScope?: boolean;
}

/** A resource's id or one of its attributes, which only the cloud can give. */
export interface Attribute {
  readonly kind: "attribute";
  readonly resource: StackResource;
  /** Undefined for `Ref`. */
  readonly name?: string;
}

type Part = Text | Unknown | Attribute;

export type Value =
  | Part
  /** Text of which some parts are not known. */
  | { readonly kind: "joined"; readonly parts: readonly Part[] }
  | { readonly kind: "list"; readonly items: readonly Value[] }
  /** Its fields are evaluated only when they are asked for. */
  | { readonly kind: "map"; readonly node: Node }
  /** The branches of an `Fn::If` whose condition is not known. */
  | { readonly kind: "either"; readonly options: readonly Value[]; readonly doubt: Unknown }
  | { readonly kind: "none" };

export const NONE: Value = { kind: "none" };

export function text(content: string, origin?: Node): Value {
  return { kind: "text", text: content, origin };
}

export function unknown(name: string, reason: string): Unknown {
  return { kind: "unknown", text: name, reason };
}

export function textOf(value: Value): string | undefined {
  return value.kind === "text" ? value.text : undefined;
}

/** Why a value is not the text or list that was wanted. */
export function doubtIn(value: Value): Unknown {
  switch (value.kind) {
    case "unknown":
      return value;
    case "either":
      return value.doubt;
    case "joined":
      return doubtIn(value.parts.find(({ kind }) => kind !== "text") ?? NONE);
    case "attribute": {
      const name = value.name ? `${value.resource.id}.${value.name}` : value.resource.id;
      return unknown(name, "it is known only once the stack is deployed");
    }
    default:
      return unknown("an expression", "it is not of the type that is needed there");
  }
}

/** The first of some values that is not plain text. */
export function firstDoubt(values: readonly Value[]): Unknown {
  return doubtIn(values.find(({ kind }) => kind !== "text") ?? NONE);
}

function partsOf(value: Value): readonly Part[] {
  if (value.kind === "joined") return value.parts;
  if (value.kind === "none") return [];
  return [value.kind === "text" || value.kind === "attribute" ? value : doubtIn(value)];
}

export function concatenate(values: readonly Value[], node: Node): Value {
  const parts = values.flatMap(partsOf).filter((part) => textOf(part) !== "");
  const texts = parts.filter((part) => part.kind === "text");
  if (texts.reduce((sum, part) => sum + part.text.length, 0) > MAX_TEXT)
    throw new InputError(`text grows past the limit of ${MAX_TEXT} characters`, placeOf(node));
  if (parts.length <= 1) return parts[0] ?? text("", node);
  if (texts.length < parts.length) return parts.length > MAX_PARTS ? firstDoubt(parts) : { kind: "joined", parts };
  const longest = texts.reduce((best, part) => (part.text.length > best.text.length ? part : best));
  return text(texts.map((part) => part.text).join(""), longest.origin);
}

/** A glob for whatever text the value turns out to be. */
export function globOf(value: Value): string {
  return partsOf(value)
    .map((part) => (part.kind === "text" ? exactly(part.text) : "*"))
    .join("");
}

/** One thing that a value may be, and why it may not. */
export interface Option {
  readonly value: Value;
  readonly doubt?: Unknown;
}

/** What a value may be or, if it is a list, hold. `AWS::NoValue` is left out. */
export function optionsOf(value: Value, doubt?: Unknown): Option[] {
  if (value.kind === "list") return value.items.flatMap((item) => optionsOf(item, doubt));
  if (value.kind === "either") return value.options.flatMap((option) => optionsOf(option, doubt ?? value.doubt));
  return value.kind === "none" ? [] : [{ value, doubt }];
}

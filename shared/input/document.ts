import * as z from "zod";
import { isRecord } from "../util/collections.ts";
import { InputError, type Place, type Span } from "../util/errors.ts";
import { truncate } from "../util/words.ts";

export type KeyPath = readonly PropertyKey[];

/** Parsed data that remembers where it was written. */
export interface Document {
  readonly value: unknown;
  /** The comment that a YAML mapping starts with, if it is a whole document. */
  readonly heading?: string;
  /** The place of the value at a path, or of the nearest enclosing value. */
  placeOf(path: KeyPath): Place;
  /** Where exactly the value at a path is written, quotes included. */
  spanOf?(path: KeyPath): Span | undefined;
}

/** The part of a document at a path. The caller supplies the value. */
export function subdocument(document: Document, path: KeyPath, value: unknown): Document {
  return { value, placeOf: (rest) => document.placeOf([...path, ...rest]) };
}

/** The items of a list, or the one value that is written in its place. */
export function itemsOf(document: Document): Document[] {
  const { value } = document;
  if (Array.isArray(value)) return value.map((item, index) => subdocument(document, [index], item));
  return value === undefined ? [] : [document];
}

/** How a mapping spells a key, which may be in any letter case. */
export function findKey(mapping: unknown, name: string): string | undefined {
  const isSameKey = (key: string): boolean => key.length === name.length && key.toLowerCase() === name.toLowerCase();
  return isRecord(mapping) ? Object.keys(mapping).find(isSameKey) : undefined;
}

/** The same document, whose places are also found by keys that it spells in another letter case. */
export function inAnyCase(document: Document): Document {
  const asSpelt = (path: KeyPath): KeyPath => {
    let value = document.value as Record<PropertyKey, unknown> | undefined;
    let spelt = path;
    for (let depth = 0; depth < path.length; depth += 1) {
      const step = path[depth] as PropertyKey;
      if (typeof step === "string" && value?.[step] === undefined)
        spelt = spelt.with(depth, findKey(value, step) ?? step);
      value = value?.[spelt[depth] as PropertyKey] as typeof value;
    }
    return spelt;
  };
  return { ...document, placeOf: (path) => document.placeOf(asSpelt(path)) };
}

/** The same document, with places that say which tool wrote it. */
export function generatedBy(tool: Place["generatedBy"], document: Document): Document {
  return { ...document, placeOf: (path) => ({ ...document.placeOf(path), generatedBy: tool }) };
}

/** Any scalar, as text. */
export const scalarText: z.ZodType<string> = z.union([z.string(), z.number(), z.boolean()]).transform(String);

/** Checks outside data, or its part at a path, against a schema. The error names the place and the value of the first fault. */
export function validate<T>(schema: z.ZodType<T>, document: Document, at: KeyPath = [], value = document.value): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const issues = schema.safeParse(value, { reportInput: true }).error?.issues ?? result.error.issues;
  const { path, reason } = explain(issues, at);
  throw new InputError(reason, document.placeOf(path));
}

/** Lets a parser that throws InputError be a step of a schema. */
export function parsedBy<I, O>(parse: (input: I) => O): (input: I, context: z.RefinementCtx) => O {
  return (input, context) => {
    try {
      return parse(input);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      context.issues.push({ code: "custom", message: error.reason, input });
      return z.NEVER;
    }
  };
}

type Issue = z.core.$ZodIssue;

function explain(issues: readonly Issue[], outer: KeyPath): { path: KeyPath; reason: string } {
  // A misspelt key also shows as a missing one, and the misspelling is what the writer needs to see.
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0];
  if (!issue) return { path: outer, reason: "this is not valid" };
  const path = [...outer, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    const [key = ""] = issue.keys;
    return { path: [...path, key], reason: `unknown key "${key}"${path.length ? ` in ${formatPath(path)}` : ""}` };
  }
  if (issue.code === "invalid_union") {
    const meant = issue.errors.find((option) => !option.every(isWrongShape)) ?? usualOption(issue.errors);
    if (meant) return explain(meant, path);
  }
  return { path, reason: `${path.length ? `${formatPath(path)}: ` : ""}${describe(issue)}` };
}

/** Where either a list or one value will do, it is the value's type that the writer needs to hear of. */
function usualOption([first, ...others]: readonly Issue[][]): Issue[] | undefined {
  const isList = first?.some((issue) => issue.code === "invalid_type" && issue.expected === "array");
  return isList && others.length === 1 ? others[0] : first;
}

function isWrongShape(issue: Issue): boolean {
  if (issue.path.length > 0) return false;
  return issue.code === "invalid_type" || (issue.code === "invalid_union" && issue.errors.flat().every(isWrongShape));
}

function describe(issue: Issue): string {
  if (issue.code === "custom") return issue.message;
  if (issue.input === undefined) return "this is required";
  const message = issue.message.replace(/^Invalid (input|option|string): /, "").replace(/, received \w+$/, "");
  return `${message}, found ${quote(issue.input)}`;
}

// Only scalars are quoted: a mapping could hold a secret beside the fault.
function quote(value: unknown): string {
  if (typeof value !== "object") return truncate(JSON.stringify(value), 80);
  if (value === null) return "nothing";
  return Array.isArray(value) ? "a list" : "a mapping";
}

function formatPath(path: KeyPath): string {
  return path
    .map((key, index) => (typeof key === "number" ? `[${key}]` : `${index ? "." : ""}${String(key)}`))
    .join("");
}

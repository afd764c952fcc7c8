// The older kind of patch: a list of RFC 6902 operations on the main document.
import { type Document, partOf } from "../../../input/document.ts";
import { field, itemsOf, textOf, wordOf } from "./values.ts";

// Far deeper than any setting that is read.
const MAX_DEPTH = 32;

function keysOf(operation: Document): string[] {
  return (textOf(field(operation, "path")) ?? "").split("/", MAX_DEPTH).slice(1);
}

function isOperation(operation: Document): boolean {
  return wordOf(field(operation, "op")) !== undefined && ["machine", "cluster"].includes(keysOf(operation)[0] ?? "");
}

export function isJsonPatch(document: Document): boolean {
  return Array.isArray(document.value) && itemsOf(document).some(isOperation);
}

function nested(keys: readonly string[], value: unknown): unknown {
  return keys.reduceRight((inner, key) => (/^(\d+|-)$/.test(key) ? [inner] : { [key]: inner }), value);
}

/** What it adds or replaces, each as the merge patch that says the same. */
export function asMergePatches(document: Document): Document[] {
  return itemsOf(document)
    .filter((operation) => ["add", "replace"].includes(wordOf(field(operation, "op")) ?? ""))
    .map((operation) => partOf(operation, [], nested(keysOf(operation), field(operation, "value").value)));
}

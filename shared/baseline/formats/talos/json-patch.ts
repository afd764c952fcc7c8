// The older kind of patch: a list of RFC 6902 operations on the main document.
import { type Document, itemsOf, subdocument } from "../../../input/document.ts";
import { field, oneOf, textOf } from "./values.ts";

// Far deeper than any setting that is read.
const MAX_DEPTH = 32;
const OPERATIONS = ["add", "remove", "replace", "move", "copy", "test"];

function pathKeys(operation: Document): string[] {
  return (textOf(field(operation, "path")) ?? "").split("/", MAX_DEPTH).slice(1);
}

function isOperation(operation: Document): boolean {
  const [root] = pathKeys(operation);
  return textOf(field(operation, "op")) !== undefined && (root === "machine" || root === "cluster");
}

export function isJsonPatch(document: Document): boolean {
  return Array.isArray(document.value) && itemsOf(document).some(isOperation);
}

function nestUnder(keys: readonly string[], value: unknown): unknown {
  return keys.reduceRight((inner, key) => (/^(\d+|-)$/.test(key) ? [inner] : { [key]: inner }), value);
}

/** The `add` and `replace` operations, each as the equivalent merge patch. */
export function asMergePatches(document: Document): Document[] {
  return itemsOf(document)
    .filter((operation) => ["add", "replace"].includes(oneOf(field(operation, "op"), "op", OPERATIONS) ?? ""))
    .map((operation) => subdocument(operation, [], nestUnder(pathKeys(operation), field(operation, "value").value)));
}

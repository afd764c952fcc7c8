import { evaluateConfiguration } from "../../../../shared/baseline/formats/terraform/configuration.ts";
import { formatReference } from "../../../../shared/baseline/values/pending.ts";
import { entriesOf } from "../../../../shared/baseline/values/value.ts";

export function filesOf(texts: Record<string, string | Uint8Array>) {
  const below = (folder: string) => {
    const prefix = folder === "." ? "" : `${folder}/`;
    const paths = Object.keys(texts).filter((path) => path.startsWith(prefix));
    return [...new Set(paths.map((path) => path.slice(prefix.length).split("/")[0]))].sort();
  };
  return {
    kind: async (path: string) => (path in texts ? "file" : below(path).length > 0 ? "folder" : undefined),
    list: async (folder: string) => below(folder),
    read: async (path: string) => Buffer.from(texts[path]),
  };
}

export function configure(texts, options = {}, path = ".") {
  return evaluateConfiguration(path, filesOf(typeof texts === "string" ? { "main.tf": texts } : texts), options);
}

/** Evaluates an expression beside the given declarations. */
export async function valueOfExpression(expression: string, declarations = "", options = {}) {
  const configuration = await configure(`output "it" {\n  value = ${expression}\n}\n${declarations}`, options);
  return configuration.outputs.get("it");
}

/** A value as JSON. An unknown is `?`, a reference is `<address.path>`, and `...` marks any number of elements. */
export function plain(value) {
  const mark = value.spread ? "..." : "";
  switch (value.kind) {
    case "null":
      return null;
    case "list":
      return value.items.map(plain);
    case "object":
      return Object.fromEntries([
        ...entriesOf(value).map(([key, item]) => [key, plain(item)]),
        ...(value.rest ? [["...", "?"]] : []),
      ]);
    case "unknown":
      return `${mark}?`;
    case "reference":
      return `${mark}<${formatReference(value)}>`;
    case "template":
      return mark + value.parts.map(plain).join("");
    default:
      return value.value;
  }
}

import { createHash } from "node:crypto";
import { parse as parseCsv } from "csv-parse/sync";
import { parse, stringify } from "yaml";
import { asString } from "../../../../values/convert.ts";
import type { FunctionTable } from "../../../../values/evaluation.ts";
import { EvaluationError, entriesOf, fromJson, list, object, string, type Value } from "../../../../values/value.ts";

/** Go escapes the characters that mean something in HTML. */
function quote(text: string): string {
  const toEscape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(/[<>&\u2028\u2029]/g, toEscape);
}

export function toJsonText(value: Value): string {
  if (value.kind === "null") return "null";
  if (value.kind === "string") return quote(value.value);
  if (value.kind === "list") return `[${value.items.map(toJsonText).join()}]`;
  if (value.kind !== "object") return asString(value);
  const members = entriesOf(value).map(([key, item]) => `${quote(key)}:${toJsonText(item)}`);
  return `{${members.join()}}`;
}

/** Replaces the parser's own error message, which may quote a secret. */
function decode<T>(value: Value, format: string, read: (text: string) => T): T {
  const text = asString(value);
  try {
    return read(text);
  } catch {
    throw new EvaluationError(`the text is not valid ${format}`);
  }
}

function readYaml(text: string): unknown {
  // Terraform knows the booleans of YAML 1.1, but not its base 60 numbers, which would swallow IPv6 addresses.
  return parse(text, {
    version: "1.1",
    logLevel: "error",
    uniqueKeys: false,
    customTags: (tags) =>
      tags.filter((tag) => typeof tag === "string" || (tag.format !== "TIME" && !tag.tag.endsWith("timestamp"))),
  });
}

function csvdecode(value: Value): Value {
  const options = { skip_empty_lines: true, record_delimiter: "\n" };
  const [header, ...records] = decode(value, "CSV", (text) => parseCsv(text.replaceAll("\r\n", "\n"), options));
  if (!header) throw new EvaluationError("the text is not valid CSV");
  const objects = records.map((record) => object(header.map((name, at) => [name, string(record[at] ?? "")])));
  return list(objects, "list");
}

function hash(algorithm: string, encoding: "hex" | "base64" = "hex"): (text: Value) => Value {
  return (text) => string(createHash(algorithm).update(asString(text)).digest(encoding));
}

export const ENCODINGS: FunctionTable = {
  base64decode: (text) => string(Buffer.from(decode(text, "Base64", atob), "latin1").toString()),
  base64encode: (text) => string(Buffer.from(asString(text)).toString("base64")),
  base64sha256: hash("sha256", "base64"),
  csvdecode,
  jsondecode: (text) => fromJson(decode<unknown>(text, "JSON", JSON.parse)),
  jsonencode: (value) => string(toJsonText(value)),
  md5: hash("md5"),
  sha1: hash("sha1"),
  sha256: hash("sha256"),
  sha512: hash("sha512"),
  yamlencode(value) {
    const quoted = { defaultStringType: "QUOTE_DOUBLE", defaultKeyType: "QUOTE_DOUBLE" } as const;
    return string(stringify(JSON.parse(toJsonText(value)), { ...quoted, indentSeq: false, lineWidth: 0 }));
  },
  yamldecode: (text) => fromJson(decode(text, "YAML", readYaml)),
};

// Tells ARM's and Bicep's files from others without loading the evaluator.
import { type Document, findKey } from "../../../input/document.ts";
import { parseJson } from "../../../input/json.ts";
import { isRecord } from "../../../util/collections.ts";
import { LimitError } from "../../../util/errors.ts";
import type { BaselineFormat } from "../../model/format.ts";

const MAX_MEGABYTES = 16;
const SIGN = /deployment(?:Template|Parameters)\.json|"contentVersion"|"type"\s*:\s*"Microsoft\.Network\//i;
const LENIENT = /"[^"\\]*(?:\\[\s\S][^"\\]*)*"?|\/\/[^\r\n]*|\/\*[\s\S]*?(?:\*\/|$)|\u00a0/g;
const TRAILING_COMMA = /"[^"\\]*(?:\\.[^"\\]*)*"?|,(?=\s*[}\]])/g;

/** A key of parsed JSON, in any letter case. */
export function field(json: unknown, name: string): unknown {
  const key = findKey(json, name);
  return key === undefined || !isRecord(json) ? undefined : json[key];
}

/** Empty unless the key holds text. */
export function textField(json: unknown, name: string): string {
  const value = field(json, name);
  return typeof value === "string" ? value : "";
}

export function isBicepFile(path: string): boolean {
  return /\.bicep(param)?$/i.test(path);
}

export function armKind(json: unknown): "template" | "parameters" | undefined {
  const schema = /deployment(Template|Parameters)\.json/i.exec(textField(json, "$schema"))?.[1]?.toLowerCase();
  if (schema === "parameters") return schema;
  const resources = field(json, "resources");
  const isVersioned = schema !== undefined || field(json, "contentVersion") !== undefined;
  if (resources === undefined) return isVersioned && isRecord(field(json, "parameters")) ? "parameters" : undefined;
  // A reply from Azure has ids, which a template cannot give.
  const isDeclared = (each: unknown): boolean =>
    /^Microsoft\./i.test(textField(each, "type")) && Boolean(field(each, "apiVersion")) && !field(each, "id");
  return isVersioned || (Array.isArray(resources) && resources.some(isDeclared)) ? "template" : undefined;
}

/** Azure takes comments, trailing commas, and line ends in strings. Each becomes spaces, so that offsets still fit. */
export function parseArmJson(text: string, file: string): Document {
  if (text.length > MAX_MEGABYTES * 2 ** 20)
    throw new LimitError(`larger than the limit of ${MAX_MEGABYTES} MB for a template`, { file });
  const strict = text
    .replace(LENIENT, (token) => token.replace(token.startsWith('"') ? /[\r\n\t]/g : /[^\r\n]/g, " "))
    .replace(TRAILING_COMMA, (token) => (token === "," ? " " : token));
  const document = parseJson(strict, file, text);
  // Asking for a place checks how deeply it is nested.
  document.placeOf([]);
  return document;
}

/** A template or a parameter file. Undefined for any other text. */
export function parseArmFile(text: string, file: string): Document | undefined {
  if (!/^\s*(\{|\/[/*])/.test(text) || !SIGN.test(text) || /"AWS::/.test(text)) return undefined;
  const document = parseArmJson(text, file);
  return armKind(document.value) && document;
}

const BICEP = Symbol("Bicep");

/** Stands for a Bicep file among a path's documents. It is read later, with the files that it uses. */
export function bicepDocument(file: string): Document {
  return { value: BICEP, placeOf: () => ({ file }) };
}

export function isArmDocument({ value }: Document): boolean {
  return value === BICEP || armKind(value) !== undefined;
}

/** `readArm` reads these documents, since it needs other files too. */
export const arm: BaselineFormat = {
  recognises: isArmDocument,
  read: () => [],
};

/** `--var-file` goes to every format in a run, and the others pass over ARM's. */
export function isArmParameters(text: string, file: string): boolean {
  return isBicepFile(file) || armKind(parseArmFile(text, file)?.value) === "parameters";
}

// Talos files hold secret keys, so they are never validated as a whole: single fields are picked out of them.

import { type Document, findKey, subdocument } from "../../../input/document.ts";
import { substitute } from "../../../input/text.ts";
import { isRecord } from "../../../util/collections.ts";
import { InputError, type Place } from "../../../util/errors.ts";

// `$NAME`, `${name}`, `{{ .name }}`, `<name>`, `%s` and `UPPER_CASE`.
const PLACEHOLDER = /\$[\w{(]|\{\{|<[^<>]+>|%[\w{[]|^[A-Z]\w*_\w*(\/\d+)?$/;

// The longest IPv6 block. The shortest secret key, 32 bytes in base64, is one character longer.
const MAX_QUOTED = 43;

/** The part under some keys, in any letter case. Its value is undefined if there is none. */
export function field(document: Document, ...keys: string[]): Document {
  return keys.reduce((outer, wanted) => {
    const mapping = isRecord(outer.value) ? outer.value : {};
    const key = findKey(mapping, wanted);
    return subdocument(outer, [key ?? wanted], key === undefined ? undefined : (mapping[key] ?? undefined));
  }, document);
}

export function textOf({ value }: Document): string | undefined {
  if (["string", "number", "boolean"].includes(typeof value)) return String(value).trim();
  // To YAML, an unquoted `{{ name }}` is a mapping whose only key is a mapping.
  const [key, ...others] = isRecord(value) ? Object.keys(value) : [];
  const name = others.length === 0 ? /^\{ ([^:]*) \}$/.exec(key ?? "")?.[1] : undefined;
  return name && `{{ ${name} }}`;
}

export function lowerText(document: Document): string | undefined {
  return textOf(document)?.toLowerCase();
}

export function placeOf(document: Document): Place {
  return document.placeOf([]);
}

/** The value's text, if a template has yet to fill it in. */
export function findPlaceholder(document: Document): string | undefined {
  const text = textOf(document);
  return text && text.length <= 200 && PLACEHOLDER.test(text) ? text : undefined;
}

/** Quotes the value only if it is one short word: wrong indentation can fold a secret key into any field. */
export function refuse(document: Document, key: string, expected: string): never {
  if (document.value === undefined) throw new InputError(`\`${key}\` is required`, placeOf(document));
  const text = textOf(document);
  const found = text !== undefined && text.length <= MAX_QUOTED && !/\s/.test(text) ? `, found "${text}"` : "";
  throw new InputError(`${key}: expected ${expected}${found}`, placeOf(document));
}

/** A value of a known set, in lower case. Undefined if it is absent, blank or yet to be filled in. */
export function oneOf(document: Document, key: string, known: readonly string[], shown = known): string | undefined {
  const text = lowerText(document);
  if (document.value === undefined || text === "" || findPlaceholder(document) || isDeletion(document))
    return undefined;
  return text !== undefined && known.includes(text) ? text : refuse(document, key, `one of ${shown.join(", ")}`);
}

/** Talos refuses an unknown key, and a misspelt `except` would admit more than was meant. */
export function checkKeys(document: Document, what: string, keys: readonly string[]): void {
  if (!isRecord(document.value)) refuse(document, what, `a mapping with ${keys.join(", ")}`);
  const known = keys.map((key) => key.toLowerCase());
  const unknownKey = Object.keys(document.value).find((key) => !known.includes(key.toLowerCase()));
  if (unknownKey === undefined) return;
  const name = /^[a-z]{1,24}$/i.test(unknownKey) ? ` "${unknownKey}"` : "";
  throw new InputError(`unknown key${name} in ${what}`, document.placeOf([unknownKey]));
}

export function kindOf(document: Document): string | undefined {
  return lowerText(field(document, "kind"));
}

export function isDeletion(document: Document): boolean {
  return lowerText(field(document, "$patch")) === "delete";
}

/** Fills in `$NAME` and `${NAME}` from the variables that the baseline binds to a source. */
export function expand(document: Document, variables: Readonly<Record<string, string>>): Document {
  if (typeof document.value !== "string") return document;
  return subdocument(document, [], substitute(document.value, variables));
}

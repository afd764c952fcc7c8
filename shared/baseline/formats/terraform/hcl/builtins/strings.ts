import { posix } from "node:path";
import { asInteger, asList, asString, concatenate, isNonEmpty } from "../../../../values/convert.ts";
import type { FunctionTable } from "../../../../values/evaluation.ts";
import { checkLimit } from "../../../../values/limits.ts";
import { isPending, spread, toUnknown, whyLengthUnknown, whyUnknown } from "../../../../values/pending.ts";
import { bool, EvaluationError, list, string, type Template, type Value } from "../../../../values/value.ts";
import { findAll, replacePattern } from "./regex.ts";

/** Terraform counts characters as grapheme clusters. */
export function graphemes(text: string): string[] {
  if (/^[ -~\n\t]*$/.test(text)) return text.split("");
  return Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
}

/** An unchanged string keeps its origin. */
function mapText(value: Value, change: (text: string) => string): Value {
  const text = change(asString(value));
  return value.kind === "string" && text === value.value ? value : string(text);
}

function join(separator: Value, first: Value, ...more: Value[]): Value {
  const lists = [first, ...more];
  const pending = lists.find(isPending);
  if (pending) return toUnknown(pending);
  const items = lists.flatMap((value) => asList(value).items);
  const [only] = items;
  if (items.length === 1 && only?.kind === "string") return only;
  const parts = items.map((item) => whyLengthUnknown([item]) ?? item);
  return concatenate(parts.flatMap((part, at) => (at === 0 ? [part] : [separator, part])));
}

function split(separator: Value, text: Value): Value {
  if (isPending(separator)) return toUnknown(separator);
  const by = asString(separator);
  // Older modules pass lists around as comma-separated text. No id or address holds a comma.
  if (isPending(text))
    return by === "," ? splitAtCommas(text.kind === "template" ? text.parts : [text]) : toUnknown(text);
  const pieces = by === "" ? Array.from(asString(text)) : asString(text).split(by);
  if (pieces.length === 1 && text.kind === "string") return list([text], "list");
  checkLimit("elements in a value", pieces.length);
  const items = pieces.map((piece) => ({ ...string(piece), sensitive: text.sensitive }));
  return list(items, "list");
}

function splitAtCommas(parts: Template["parts"]): Value {
  const pieces: Value[][] = [[]];
  for (const part of parts) {
    const texts = part.kind === "string" ? part.value.split(",").map((value) => ({ ...part, value })) : [part];
    texts.forEach((text, at) => {
      if (at === 0) pieces.at(-1)?.push(text);
      else pieces.push([text]);
    });
  }
  const toItem = (piece: readonly Value[]): Value => {
    const maybeEmpty = piece.find((part) => isPending(part) && !isNonEmpty(part));
    return maybeEmpty ? spread(whyUnknown(maybeEmpty) ?? maybeEmpty) : concatenate(piece);
  };
  return list(pieces.map(toItem), "list");
}

function replace(text: string, search: string, replacement: string): string {
  if (/^\/.*\/$/s.test(search)) return replacePattern(text, search.slice(1, -1), replacement);
  const pieces = search === "" ? ["", ...Array.from(text), ""] : text.split(search);
  checkLimit("characters in a string", (pieces.length - 1) * replacement.length);
  return pieces.join(replacement);
}

function trim(text: string, unwanted: string): string {
  const [all, set] = [Array.from(text), new Set(unwanted)];
  const isKept = (character: string): boolean => !set.has(character);
  return all.slice(Math.max(all.findIndex(isKept), 0), all.findLastIndex(isKept) + 1).join("");
}

export const PARTIAL_STRINGS: FunctionTable = { join, split };

export const STRINGS: FunctionTable = {
  basename: (path) => string(posix.basename(asString(path))),
  chomp: (text) => mapText(text, (it) => it.replace(/(?<![\r\n])[\r\n]+$/, "")),
  dirname: (path) => string(posix.dirname(asString(path))),
  endswith: (text, suffix) => bool(asString(text).endsWith(asString(suffix))),
  indent: (spaces, text) =>
    mapText(text, (it) => replace(it, "\n", `\n${" ".repeat(Math.min(Math.max(asInteger(spaces), 0), 1000))}`)),
  lower: (text) => mapText(text, (it) => it.toLowerCase()),
  regex(pattern, text) {
    const [first] = findAll(asString(pattern), asString(text));
    if (!first) throw new EvaluationError("the pattern does not match");
    return first;
  },
  regexall: (pattern, text) => list([...findAll(asString(pattern), asString(text))], "list"),
  replace: (text, search, by) => mapText(text, (it) => replace(it, asString(search), asString(by))),
  startswith: (text, prefix) => bool(asString(text).startsWith(asString(prefix))),
  strcontains: (text, part) => bool(asString(text).includes(asString(part))),
  strrev: (text) => string(graphemes(asString(text)).reverse().join("")),
  substr(text, offset, length) {
    const rest = graphemes(asString(text)).slice(asInteger(offset));
    return string((asInteger(length) < 0 ? rest : rest.slice(0, asInteger(length))).join(""));
  },
  title: (text) => mapText(text, (it) => it.replace(/(?<![\p{L}\p{N}_])\p{L}/gu, (letter) => letter.toUpperCase())),
  trim: (text, unwanted) => mapText(text, (it) => trim(it, asString(unwanted))),
  trimprefix: (text, prefix) =>
    mapText(text, (it) => (it.startsWith(asString(prefix)) ? it.slice(asString(prefix).length) : it)),
  trimspace: (text) => mapText(text, (it) => it.trim()),
  trimsuffix: (text, suffix) =>
    mapText(text, (it) => (it.endsWith(asString(suffix)) ? it.slice(0, it.length - asString(suffix).length) : it)),
  upper: (text) => mapText(text, (it) => it.toUpperCase()),
};

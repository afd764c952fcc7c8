import { checkLimit } from "../limits.ts";
import { list, NULL, object, string, type Value } from "../values.ts";
import { UnsupportedError } from "./table.ts";

/** Go's regular expression tokens that JavaScript writes differently. */
const GO_TO_JS: Readonly<Record<string, string>> = {
  "(?P<": "(?<",
  "\\A": "(?<![^])",
  "\\z": "(?![^])",
  "[:alnum:]": "0-9A-Za-z",
  "[:alpha:]": "A-Za-z",
  "[:digit:]": "0-9",
  "[:lower:]": "a-z",
  "[:space:]": "\\s",
  "[:upper:]": "A-Z",
  "[:word:]": "\\w",
  "[:xdigit:]": "0-9A-Fa-f",
};

function compile(pattern: string): RegExp {
  const [flagGroup = "", flags = ""] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const source = pattern.slice(flagGroup.length).replace(/\\.|\(\?P<|\[:\^?\w+:\]/g, (token) => {
    const translated = GO_TO_JS[token];
    if (!translated && /^(\[|\\[pPQ])/.test(token)) throw new UnsupportedError("with this pattern");
    return translated ?? token;
  });
  try {
    return new RegExp(source, `g${flags}`);
  } catch {
    throw new UnsupportedError("with this pattern");
  }
}

/** Unlike JavaScript, Go finds no empty match right after another match. */
function findMatches(pattern: string, text: string): RegExpExecArray[] {
  const found: RegExpExecArray[] = [];
  let end = -1;
  for (const match of text.matchAll(compile(pattern))) {
    if (match[0] !== "" || match.index !== end) checkLimit("elements in a value", found.push(match));
    end = match.index + match[0].length;
  }
  return found;
}

export function findAll(pattern: string, text: string): Value[] {
  const capture = (part: string | undefined): Value => (part === undefined ? NULL : string(part));
  return findMatches(pattern, text).map((match) => {
    if (match.groups) return object(Object.entries(match.groups).map(([name, part]) => [name, capture(part)]));
    return match.length > 1 ? list(match.slice(1).map(capture)) : string(match[0]);
  });
}

export function replacePattern(text: string, pattern: string, replacement: string): string {
  let [result, offset] = ["", 0];
  for (const match of findMatches(pattern, text)) {
    result += text.slice(offset, match.index);
    let length = result.length;
    result += replacement.replace(/\$(\$|\{\w+\}|\w+)/g, (_, written: string) => {
      const name = written.replace(/[{}]/g, "");
      const part = name === "$" ? name : ((/^\d+$/.test(name) ? match[Number(name)] : match.groups?.[name]) ?? "");
      length += part.length;
      checkLimit("characters in a string", length);
      return part;
    });
    checkLimit("characters in a string", result.length);
    offset = match.index + match[0].length;
  }
  return result + text.slice(offset);
}

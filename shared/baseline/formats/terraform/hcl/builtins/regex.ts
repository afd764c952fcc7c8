// Terraform's patterns are RE2's, which match in linear time. JavaScript's own can take for ever.
import { RE2JS, RE2JSException } from "re2js";
import { checkLimit } from "../../../../values/limits.ts";
import { EvaluationError, list, NULL, object, string, type Value } from "../../../../values/value.ts";

interface Match {
  readonly start: number;
  readonly end: number;
  /** The whole match, then each group. A group that took no part is null. */
  readonly groups: readonly (string | null)[];
}

function compile(pattern: string): RE2JS {
  checkLimit("characters in a regular expression", pattern.length);
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    // The library's message quotes the pattern, which may be sensitive.
    throw error instanceof RE2JSException
      ? new EvaluationError("the pattern is not a valid regular expression")
      : error;
  }
}

/** Go finds no empty match right after another match. */
function* findMatches(pattern: RE2JS, text: string): Generator<Match> {
  checkLimit("steps to match a regular expression", pattern.programSize() * text.length);
  const matcher = pattern.matcher(text);
  // With a repetition before its end, as in `a.*z|a`, each search may read the whole text for a short match.
  const mayOverrun = /([*+]|,\})\)*[^)]/.test(pattern.pattern());
  let [end, count, searched] = [-1, 0, 0];
  while (matcher.find()) {
    const isAdjacent = matcher.end() === end;
    end = matcher.end();
    if (isAdjacent) continue;
    const groups = Array.from({ length: pattern.groupCount() + 1 }, (_, group) => matcher.group(group));
    yield { start: matcher.start(), end, groups };
    if (mayOverrun) searched += text.length - end;
    count += groups.length;
    checkLimit("characters searched for the matches of a regular expression", searched);
    checkLimit("elements in a value", count);
  }
}

/** The matches as `regex` and `regexall` give them, each found only when it is asked for. */
export function* findAll(written: string, text: string): Generator<Value> {
  const pattern = compile(written);
  const names = Object.entries(pattern.namedGroups());
  if (names.length > 0 && names.length < pattern.groupCount())
    throw new EvaluationError("the pattern mixes named and unnamed groups");
  const capture = (part: string | null | undefined): Value => (typeof part === "string" ? string(part) : NULL);
  for (const { groups } of findMatches(pattern, text)) {
    if (names.length > 0) yield object(names.map(([name, group]) => [name, capture(groups[group])]));
    else yield groups.length > 1 ? list(groups.slice(1).map(capture)) : capture(groups[0]);
  }
}

export function replacePattern(text: string, source: string, replacement: string): string {
  const pattern = compile(source);
  const names = new Map(Object.entries(pattern.namedGroups()));
  let [result, offset] = ["", 0];
  for (const match of findMatches(pattern, text)) {
    result += text.slice(offset, match.start);
    let length = result.length;
    result += replacement.replace(/\$(\$|\{\w+\}|\w+)/g, (_, written: string) => {
      const name = written.replace(/[{}]/g, "");
      const part =
        name === "$" ? name : (match.groups[/^\d+$/.test(name) ? Number(name) : (names.get(name) ?? -1)] ?? "");
      length += part.length;
      checkLimit("characters in a string", length);
      return part;
    });
    checkLimit("characters in a string", result.length);
    offset = match.end;
  }
  return result + text.slice(offset);
}

// Leads from a place in a compiled template back to the Bicep. The compiler writes no map, so this goes by names.
import { posix } from "node:path";
import type { Document, KeyPath } from "../../../input/document.ts";
import { lineFinder } from "../../../input/text.ts";
import { memoise } from "../../../util/cache.ts";
import { groupBy } from "../../../util/collections.ts";
import type { Place } from "../../../util/errors.ts";
import { type Sources, withoutComments } from "./bicep-source.ts";
import { field, textField } from "./recognise.ts";

const DECLARATION = /^[ \t]*(resource|module|param|var)[ \t]+(\w+)(?:[ \t]+'([^'\n]*)'([ \t]+existing)?)?/gm;
const KEY = /(?<![\w'])(\w+):[ \t]*(?:'([^'\n]*)')?/g;

function lastWord(type = ""): string {
  return type.replace(/@.*/, "").split("/").at(-1)?.toLowerCase() ?? "";
}

interface SourceIndex {
  readonly lineOf: (offset: number) => number;
  readonly byName: Map<string | undefined, Declaration[]>;
  readonly byKind: Map<string, Declaration[]>;
  readonly keys: Map<string, { readonly index: number }[]>;
}

interface Declaration {
  /** The type of a resource, or the path of a module. */
  readonly target: string | undefined;
  readonly index: number;
}

function indexSource(text: string): SourceIndex {
  const code = withoutComments(text);
  const declarations = Array.from(
    code.matchAll(DECLARATION),
    ({ 1: keyword, 2: name, 3: target, 4: existing, index }) => {
      const kind = keyword === "module" ? "deployments" : keyword === "resource" && !existing ? lastWord(target) : "";
      return { name, kind, target, index };
    },
  );
  const keys = Array.from(code.matchAll(KEY), ({ 1: key = "", 2: value, index }) => ({
    key: key === "name" ? `name:${value}` : key,
    index,
  }));
  return {
    lineOf: lineFinder(text),
    byName: groupBy(declarations, ({ name }) => name),
    byKind: groupBy(declarations, ({ kind }) => kind),
    keys: groupBy(keys, ({ key }) => key),
  };
}

function stepInto(json: unknown, key: PropertyKey): unknown {
  return Array.isArray(json) ? json[Number(key)] : field(json, String(key));
}

export function placedInBicep(compiled: Document, entry: string, sources: Sources): Document {
  const indexOf = memoise((file: string) => indexSource(sources.get(file) ?? ""));

  function locate(file: string, template: unknown, [section, key = "", ...rest]: KeyPath): Place {
    const { lineOf, byName, byKind, keys } = indexOf(file);
    const all = stepInto(template, section ?? "");
    let json = stepInto(all, key);
    // Without symbolic names, resources of one type are compiled in the order in which they are written.
    const kind = lastWord(textField(json, "type"));
    const earlier = Array.isArray(all)
      ? all.slice(0, Number(key)).filter((each) => lastWord(textField(each, "type")) === kind)
      : undefined;
    const declared = earlier ? byKind.get(kind)?.[earlier.length] : byName.get(String(key).split("::").at(-1))?.[0];
    const module = posix.join(posix.dirname(file), declared?.target ?? "");
    if (rest[1] === "template" && /\.bicep$/i.test(module) && sources.has(module))
      return locate(module, field(field(json, "properties"), "template"), rest.slice(2));
    let offset = declared?.index ?? 0;
    const advance = (name: string): void => {
      offset = keys.get(name)?.find(({ index }) => index >= offset)?.index ?? offset;
    };
    for (const step of rest[1] === "template" ? [] : rest) {
      json = stepInto(json, step);
      advance(typeof step === "number" ? `name:${textField(json, "name")}` : String(step));
    }
    return { file, line: lineOf(offset) };
  }

  return { value: compiled.value, placeOf: (path) => locate(entry, compiled.value, path) };
}

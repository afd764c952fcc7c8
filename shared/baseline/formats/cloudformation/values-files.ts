// Finds the parameter files that a template in a tree may be deployed with, and reads it with each.
import { posix } from "node:path";
import type { Document } from "../../../input/document.ts";
import { groupBy, groupByEach, isRecord, unique } from "../../../util/collections.ts";
import { attempt, InputError } from "../../../util/errors.ts";
import type { BaselineSource, LoadedSource } from "../../model/format.ts";
import { type ValuesFile, variantName } from "../../model/variant.ts";
import { fileOf } from "../../path-contents.ts";
import { foldersAbove, suggestsFirewall, unreadPart } from "../../unread-parts.ts";
import { readParameterValues } from "./parameters.ts";
import { cloudFormation } from "./read.ts";
import { isTemplate } from "./templates.ts";

/** A file that fits more templates than this equally well is no one's. */
const MAX_TEMPLATES = 8;

interface Pair {
  readonly file: string;
  readonly values: Readonly<Record<string, string>>;
  readonly template: Document;
}

function parameterNames({ value }: Document): string[] {
  return isRecord(value) && isRecord(value.Parameters) ? Object.keys(value.Parameters) : [];
}

function stemOf(file: string): string {
  return posix.basename(file).replace(/([.-](template|cfn?))?\.\w+$/i, "");
}

/** Of the templates that declare all that a file sets: the nearest, and among those its namesakes. */
function findPairs(templates: readonly Document[], others: readonly Document[]): Pair[] {
  const declaring = groupByEach(templates, (each) =>
    foldersAbove(fileOf(each)).flatMap((folder) => parameterNames(each).map((name) => `${folder}\0${name}`)),
  );
  return others.flatMap((document) => {
    const [file, values] = [fileOf(document), readParameterValues(document) ?? {}];
    const names = Object.keys(values).filter((name) => !name.startsWith("AWS::"));
    for (const folder of foldersAbove(file)) {
      const [fewest = []] = names
        .map((name) => declaring.get(`${folder}\0${name}`) ?? [])
        .sort((a, b) => a.length - b.length);
      const fitting = fewest.filter((each) => names.every((name) => parameterNames(each).includes(name)));
      const namesakes = fitting.filter((each) => file.includes(stemOf(fileOf(each))));
      const best = namesakes.length > 0 ? namesakes : fitting;
      if (best.length > 0)
        return best.length > MAX_TEMPLATES ? [] : best.map((template) => ({ file, values, template }));
    }
    return [];
  });
}

/** A template, and those whose file names it holds, which may be nested in it. */
function withNested(template: Document, byName: ReadonlyMap<string, Document[]>): Document[] {
  const found = new Set([template]);
  for (const { value } of found) {
    const names = JSON.stringify(value).match(/(?<![\w.-])[\w.-]+\.(ya?ml|json|template)\b/g) ?? [];
    for (const each of names.flatMap((name) => byName.get(name) ?? [])) found.add(each);
  }
  return [...found];
}

export async function readParameterFiles(
  documents: readonly Document[],
  others: readonly Document[],
  base: BaselineSource,
  isRead: boolean,
): Promise<LoadedSource[]> {
  const templates = documents.filter(isTemplate);
  const byName = groupBy(templates, (each) => posix.basename(fileOf(each)));
  const exporters = groupBy(
    templates.filter(({ value }) => JSON.stringify(value).includes('"Export":')),
    (each) => posix.dirname(fileOf(each)),
  );
  const results: LoadedSource[] = [];
  for (const { file, values, template } of findPairs(templates, others)) {
    const own = withNested(template, byName);
    const text = JSON.stringify(own.map(({ value }) => value));
    if (!suggestsFirewall(text)) continue;
    const found: ValuesFile = { file, base: base.path, template: fileOf(template) };
    if (!isRead) {
      results.push({ name: undefined, parts: [{ valuesFiles: [found] }] });
      continue;
    }
    const name = variantName(fileOf(template), file);
    const imported = text.includes("ImportValue") ? (exporters.get(posix.dirname(fileOf(template))) ?? []) : [];
    const source = { path: name, variables: { ...values, ...base.variables } };
    const read = await attempt(() => cloudFormation.read(unique([...own, ...imported]), source));
    const ownFiles = new Set(own.map(fileOf));
    const isOwn = ({ place }: { readonly place: { readonly file: string } }): boolean => ownFiles.has(place.file);
    const parts =
      read instanceof InputError
        ? [{ unreadSources: [{ ...unreadPart(fileOf(template), read, text), source: name }] }]
        : read.map((part) => ({
            firewalls: part.firewalls?.filter(isOwn),
            unreadSources: part.unreadSources?.filter(isOwn),
          }));
    results.push({ name, parts: [...parts, { valuesFiles: [{ ...found, source: name }] }] });
  }
  return results;
}

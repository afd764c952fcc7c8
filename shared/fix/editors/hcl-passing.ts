// Where a literal must stay as it is, gives one caller an edited copy of it: as an argument, or in a variable file.

import { posix } from "node:path";
import { present } from "../../util/collections.ts";
import type { Place } from "../../util/errors.ts";
import { detectNewline, editedPart, type Splice, startOfLine, type TextEdit } from "../text-edits.ts";
import {
  calledFolders,
  findCalls,
  isCallersOwn,
  type ModuleCall,
  namedVariableFiles,
  rootFileOf,
} from "./hcl-calls.ts";
import { folderOf, type HclFile, type HclSite, siteAt } from "./hcl-file.ts";
import { findReferences, passedOnAs, servesOnlyRules } from "./hcl-uses.ts";

/** Writes the text of a value somewhere. */
type Writer = (value: string) => Splice;

function addArgument({ file, block }: ModuleCall, name: string): Writer[] {
  const start = startOfLine(file.text, block.range.end - 1);
  const indent = file.text.slice(start, block.range.end - 1);
  // A block on one line has no room for another argument.
  if (indent.trim() || block.attributes.has(name)) return [];
  const line = (value: string): string => `${indent}  ${name} = ${value}${detectNewline(file.text)}`;
  return [(value) => ({ file: file.path, start, end: start, text: line(value) })];
}

function addVariable({ path, text }: HclFile, name: string): Writer {
  const end = text.trimEnd().length;
  return (value) => ({ file: path, start: end, end, text: `${end > 0 ? detectNewline(text) : ""}${name} = ${value}` });
}

export function defaultedName({ blocks: [block], name }: HclSite): string | undefined {
  return block?.type === "variable" && name === "default" ? block.labels[0] : undefined;
}

/** Whether the site is the default of a root that has a variable file for each environment. */
export function isSharedDefault(site: HclSite, place: Place): boolean {
  const root = posix.dirname(rootFileOf(place));
  return (
    Boolean(defaultedName(site)) && folderOf(site.file) === root && namedVariableFiles(site.files)(root).length > 0
  );
}

function overrideDefault(literal: HclSite, place: Place, calls: readonly ModuleCall[]): Writer[] {
  const { files, file } = literal;
  const name = defaultedName(literal);
  if (!name || !servesOnlyRules(literal)) return [];
  if (isSharedDefault(literal, place))
    return namedVariableFiles(files)(folderOf(file)).map((each) => addVariable(each, name));
  const callers = calls.filter((call) => calledFolders(files, call).includes(folderOf(file)));
  return callers.flatMap((call) => addArgument(call, name));
}

/** The arguments that pass on a local or a default of the caller's, which something else may read too. */
function replaceInArguments(literal: HclSite, calls: readonly ModuleCall[]): Writer[] {
  const name = literal.blocks[0]?.type === "locals" || defaultedName(literal) ? passedOnAs(literal) : undefined;
  const near = calls.filter(({ file }) => folderOf(file) === folderOf(literal.file));
  const sites = near.flatMap(({ file, block }) =>
    present((name ? findReferences(file, block.range, name) : []).map((at) => siteAt(literal.files, file, at))),
  );
  return sites.filter(servesOnlyRules).map(({ file, expression: { range } }): Writer => {
    return (text) => ({ file: file.path, start: range.start, end: range.end, text });
  });
}

/** `alternatives` are edits of the literal itself. */
export function passFromCaller(
  literal: HclSite,
  place: Place,
  alternatives: readonly (readonly TextEdit[])[],
): TextEdit[][] {
  const calls = findCalls(literal.files, place).filter((call) => isCallersOwn(literal.files, call.file, place));
  const writers = [...overrideDefault(literal, place, calls), ...replaceInArguments(literal, calls)];
  if (writers.length === 0) return [];
  const { file, attribute } = literal;
  const values = present(alternatives.map((edits) => editedPart(file.text, attribute.expression.range, edits)));
  return writers.flatMap((write) => values.map((value) => [write(value)]));
}

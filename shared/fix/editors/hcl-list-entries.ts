// Edits the entries of a service's list that hold one address or one range, and so are copied for each further one.

import type { Block } from "../../baseline/formats/terraform/hcl/syntax/ast.ts";
import { endsOf } from "../../model/service-lists/entries.ts";
import { LIST_KINDS } from "../../model/service-lists/kinds.ts";
import { present, uniqueBy } from "../../util/collections.ts";
import type { SourceReplacement } from "../goal.ts";
import { editedPart, type TextEdit, type TextRange } from "../text-edits.ts";
import type { EditAlternatives } from "./editor.ts";
import { copyBlock, freeNames, repeatEnclosing, splice, writeValues } from "./hcl-edits.ts";
import type { HclFile, HclSite } from "./hcl-file.ts";

/** New texts for parts of one block or object. */
type Values = readonly (readonly [TextRange, string])[];

const ONE_ADDRESS_EACH = new Set(
  LIST_KINDS.flatMap(({ terraform }) => terraform.lists).flatMap(({ block = [], entries }) =>
    block.length > 1 && "addresses" in entries ? `${block.at(-1)}.${entries.addresses}` : [],
  ),
);

function rewrite(file: HclFile, whole: TextRange, values: Values): string {
  const edits = values.map(([range, text]) => splice(file, range, text));
  return editedPart(file.text, whole, edits) ?? file.text.slice(whole.start, whole.end);
}

/** A service refuses two rules of one name. */
function renamed({ files, file }: HclSite, block: Block, count: number): Values[] {
  const range = block.attributes.get("name")?.expression.range;
  const written = range ? file.text.slice(range.start, range.end) : "";
  const stem = written.startsWith('"') && written.endsWith('"') ? written.slice(0, -1) : `"\${${written}}`;
  const names = freeNames(stem, count, (name) => files.some(({ text }) => text.includes(`${name}"`)));
  return names.map((name) => (range ? [[range, `${name}"`]] : []));
}

function copyEntry(site: HclSite, copies: readonly Values[]): TextEdit | undefined {
  const block = site.blocks.at(-1);
  const isRepeated = block?.type === "content" || ["count", "for_each"].some((name) => block?.attributes.has(name));
  if (!block || isRepeated) return undefined;
  const names = renamed(site, block, copies.length);
  const texts = copies.map((values, at) => rewrite(site.file, block.range, [...values, ...(names[at] ?? [])]));
  return copyBlock(site, block, texts);
}

/** For a block that holds one address, such as a web app's `ip_restriction`. */
export function repeatBlock(site: HclSite, [first, ...rest]: readonly string[]): TextEdit[][] {
  const { file, blocks, name, parents, expression } = site;
  if (!first || rest.length === 0 || parents.length > 0 || !ONE_ADDRESS_EACH.has(`${blocks.at(-1)?.type}.${name}`))
    return [];
  const copies = copyEntry(
    site,
    rest.map((item) => [[expression.range, item]]),
  );
  return copies ? [[splice(file, expression.range, first), copies]] : [];
}

function valuesFor(source: string, start: HclSite, end: HclSite): Values {
  const [first, last] = endsOf(source);
  return [
    [start.expression.range, `"${first}"`],
    [end.expression.range, `"${last}"`],
  ];
}

/** For two ends that are fields of one object, in a map or a list of rules. */
function repeatObject(start: HclSite, end: HclSite, { sources = [], keeps }: SourceReplacement): EditAlternatives {
  const [expression, ...parents] = start.parents;
  if (expression?.kind !== "object" || expression !== end.parents[0] || start.expression === end.expression) return [];
  const all = [...(keeps ? [[]] : []), ...sources.map((source) => valuesFor(source, start, end))];
  const items = all.map((values) => rewrite(start.file, expression.range, values));
  const site = { ...start, expression, parents };
  return [...present([writeValues(site, items)]), ...repeatEnclosing(site, items)];
}

/** What the editor finds for one end of a range. */
export interface RangeEnd {
  readonly literal: HclSite | undefined;
  readonly argument: HclSite | undefined;
  /** The ways to make a change to this end alone. */
  readonly edit: (change: SourceReplacement) => EditAlternatives;
}

/** Edits that differ only in their end are paired. A value that both ends read is edited once. */
function editBoth(start: RangeEnd, end: RangeEnd, change: SourceReplacement): EditAlternatives {
  const ends = change.sources?.map(endsOf);
  const areHosts = ends?.every(([first, last]) => first === last) ?? true;
  const changeAt = (at: 0 | 1): SourceReplacement =>
    areHosts ? change : { ...change, sources: ends?.map((each) => each[at]), nat: undefined };
  const lasts = end.edit(changeAt(1));
  return start
    .edit(changeAt(0))
    .map((edits, turn) => uniqueBy([...edits, ...(lasts[turn] ?? [])], (edit) => JSON.stringify(edit)));
}

/** For a rule with a first and a last address. */
export function editRange(start: RangeEnd, end: RangeEnd, change: SourceReplacement): EditAlternatives {
  const { sources = [], keeps } = change;
  const inPlace = editBoth(start, end, change);
  const further = keeps ? sources : sources.slice(1);
  if (further.length === 0) return inPlace;
  const objects = start.literal && end.literal ? repeatObject(start.literal, end.literal, change) : [];
  const [from, to] = [start.argument, end.argument];
  const copies =
    from &&
    to &&
    copyEntry(
      from,
      further.map((source) => valuesFor(source, from, to)),
    );
  const firsts = keeps ? [[]] : editBoth(start, end, { ...change, sources: sources.slice(0, 1) });
  return [...objects, ...inPlace, ...(copies ? firsts.map((edits) => [...edits, copies]) : [])];
}

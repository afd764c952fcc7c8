// Text edits that preserve everything around them: comments, spacing and line endings.
import { groupAlike, uniqueBy } from "../util/collections.ts";

export interface TextRange {
  readonly start: number;
  readonly end: number;
}

export interface Splice extends TextRange {
  readonly file: string;
  readonly text: string;
}

/** Replaces one item of a list with any number of items. */
interface ListEdit {
  readonly file: string;
  readonly list: readonly TextRange[];
  /** True if commas separate the items, false if each has a line that starts with a dash. */
  readonly commas: boolean;
  readonly index: number;
  readonly items: readonly string[];
}

export type TextEdit = Splice | ListEdit;

export function detectNewline(text: string): string {
  return /\r?\n/.exec(text)?.[0] ?? "\n";
}

export function startOfLine(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf("\n", offset - 1) + 1;
}

/** The offset at which the line break starts. */
export function endOfLine(text: string, offset: number): number {
  const next = text.indexOf("\n", offset);
  return next < 0 ? text.length : next - Number(text[next - 1] === "\r");
}

/** Extends a range to whole lines, with the final line break. `applyEdits` supplies that break if it is missing. */
export function wholeLines(text: string, { start, end }: TextRange): TextRange {
  return {
    start: startOfLine(text, start),
    end: text.indexOf("\n", end) + 1 || text.length + detectNewline(text).length,
  };
}

/** The text of `whole`, with `part` replaced. */
export function replacePart(text: string, whole: TextRange, part: TextRange, replacement: string): string {
  return text.slice(whole.start, part.start) + replacement + text.slice(part.end, whole.end);
}

const TAIL = /^\s*(?:(,)\s*)?((#|\/\/).*)?$/;

/** Undefined where the item shares its line with more than a comma and a comment. */
function parseItemLine(
  text: string,
  { list, commas }: ListEdit,
  index: number,
): { prefix: string; hasComma: boolean } | undefined {
  const { start, end } = list[index] as TextRange;
  const prefix = text.slice(startOfLine(text, start), start);
  const tail = TAIL.exec(text.slice(end, endOfLine(text, end)));
  if (!commas) return { prefix: /^ *- +/.exec(prefix)?.[0] ?? `${prefix.slice(2)}- `, hasComma: false };
  return tail && prefix.trim() === "" ? { prefix, hasComma: Boolean(tail[1]) } : undefined;
}

/** `last` is the index of the last item that stays. It has a comma only if the list's last item had one. */
function spliceReplacement(text: string, edit: ListEdit, last: number): Splice {
  const { file, list, commas, index, items } = edit;
  const { start, end } = list[index] as TextRange;
  const line = parseItemLine(text, edit, index);
  if (!line || items.length === 1) return { file, start, end, text: items.join(", ") };
  const [first, ...rest] = items;
  const endsList = index === last && parseItemLine(text, edit, list.length - 1)?.hasComma === false;
  const comma = (isLast: boolean): string => (commas && !(isLast && endsList) ? "," : "");
  const lines = rest.map((item, at) => detectNewline(text) + line.prefix + item + comma(at === rest.length - 1));
  const lineEnd = endOfLine(text, end);
  const firstLine = first + (line.hasComma ? "" : comma(false)) + text.slice(end, lineEnd);
  return { file, start, end: lineEnd, text: firstLine + lines.join("") };
}

function spliceRemoval(text: string, edit: ListEdit, last: number): Splice {
  const { file, list, index } = edit;
  const { start, end } = list[index] as TextRange;
  if (parseItemLine(text, edit, index)) return { file, ...wholeLines(text, { start, end }), text: "" };
  const previous = list[index - 1];
  // Remove the preceding comma too, unless a comment lies between.
  if (previous && index > last && last >= 0 && /^[\s,]*$/.test(text.slice(previous.end, start)))
    return { file, start: previous.end, end, text: "" };
  const separator = /^\s*,[ \t]*/.exec(text.slice(end, endOfLine(text, end)))?.[0] ?? "";
  return { file, start, end: end + separator.length, text: "" };
}

/** Merges the edits of one list: rules that share it each ask for an edit, and may add the same source. */
function listSplices(text: string, edits: readonly ListEdit[]): Splice[] {
  const written = new Set<string>();
  const merged = groupAlike(edits, ({ index }) => index)
    .flatMap((same) => {
      const distinct = uniqueBy(same, ({ items }) => items.join("\0"));
      return distinct.length > 1 ? distinct.filter(({ items }) => items.length > 0) : distinct;
    })
    .sort((a, b) => a.index - b.index)
    .map((edit) => ({ ...edit, items: edit.items.filter((item) => !written.has(item) && written.add(item)) }));
  const first = merged[0] as ListEdit;
  const { file, list, commas } = first;
  const countAt = (at: number): number => merged.find(({ index }) => index === at)?.items.length ?? 1;
  const last = list.findLastIndex((_, at) => countAt(at) > 0);
  const splices = merged.map((edit) => (edit.items.length > 0 ? spliceReplacement : spliceRemoval)(text, edit, last));
  // JSON allows no comma after the item that is now the last.
  const needsTrim = commas && countAt(last) === 1 && parseItemLine(text, first, list.length - 1)?.hasComma === false;
  const kept = last < list.length - 1 && needsTrim ? list[last] : undefined;
  const comma = kept ? text.indexOf(",", kept.end) : -1;
  return comma < 0 ? splices : [...splices, { file, start: comma, end: comma + 1, text: "" }];
}

/** Applies the edits of one file. Returns undefined if two of them conflict. */
export function applyEdits(text: string, edits: readonly TextEdit[]): string | undefined {
  if (!text.endsWith("\n")) return applyEdits(text + detectNewline(text), edits)?.replace(/\r?\n$/, "");
  const listEdits = edits.filter((edit) => "list" in edit);
  const lists = groupAlike(listEdits, ({ list }) => list[0]?.start);
  const splices = uniqueBy(
    [...edits.filter((edit) => "text" in edit), ...lists.flatMap((same) => listSplices(text, same))],
    ({ start, end, text }) => `${start} ${end} ${text}`,
  ).sort((a, b) => a.start - b.start || a.end - b.end);
  let result = "";
  let done = 0;
  for (const splice of splices) {
    if (splice.start < done) return undefined;
    result += text.slice(done, splice.start) + splice.text;
    done = splice.end;
  }
  return result + text.slice(done);
}

/** The text of `whole` after edits that lie within it. */
export function editedPart(text: string, whole: TextRange, edits: readonly TextEdit[]): string | undefined {
  const edited = applyEdits(text, edits);
  return edited?.slice(whole.start, whole.end + edited.length - text.length);
}

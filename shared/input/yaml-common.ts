// The YAML that large baselines are written in, read many times faster than by the full parser and to the same result.
// Errors, tags, directives and other rare forms are left to that parser, so each has one meaning and one message.
import {
  type AliasEvent,
  COLLECTION_STYLE,
  CORE_SCHEMA,
  EVENT_ID,
  type Event,
  getScalarValue,
  type MappingEvent,
  parseEvents,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
  YAMLException,
} from "js-yaml";
import { lazy } from "../util/cache.ts";
import { isRecord } from "../util/collections.ts";
import type { Document } from "./document.ts";
import { lineFinder } from "./text.ts";
import { ValueIndex } from "./value-index.ts";
import { LOSES_DIGITS, MAX_ALIAS_COUNT, parseFullYaml } from "./yaml-full.ts";
import { maskRows, readRow } from "./yaml-rows.ts";

/** Well within the full parser's limit, which it counts in another way. */
const MAX_DEPTH = 50;
const ABSENT = -1;

type NodeEvent = ScalarEvent | MappingEvent | SequenceEvent | AliasEvent;

class RareForm extends Error {}

function leaveToFullParser(): never {
  throw new RareForm();
}

interface Parsed {
  readonly value: unknown;
  /** Holds where each key or item starts, and no ends. */
  readonly index: ValueIndex;
}

/** An offset on the line where a node starts. */
function startOf(event: NodeEvent): number {
  if (event.type === EVENT_ID.ALIAS) return event.anchorStart;
  if (event.type !== EVENT_ID.SCALAR) return event.start;
  const isBlock = event.style === SCALAR_STYLE.LITERAL_BLOCK || event.style === SCALAR_STYLE.FOLDED_BLOCK;
  // The text of a block starts on the line after its `|`.
  return isBlock ? event.valueStart - 1 : event.valueStart;
}

/** Reads one document's events. */
class DocumentReader {
  readonly #index = new ValueIndex();
  readonly #anchors = new Map<string, { readonly value: unknown; readonly number: number }>();
  #openAnchors = 0;
  #aliases = 0;
  #keptDigits = false;

  constructor(
    private readonly text: string,
    private readonly events: readonly Event[],
    /** The blocks of rows that are still to be read. */
    private readonly blocks: Map<number, number>,
    /** The next event to read. */
    public position: number,
  ) {}

  read(): Parsed {
    const root = this.#next();
    if (root?.anchorStart !== ABSENT) leaveToFullParser();
    const value = this.#node(root, undefined, startOf(root));
    if (this.#keptDigits && (!isRecord(value) || "apiVersion" in value)) leaveToFullParser();
    if (this.#next()) leaveToFullParser();
    return { value, index: this.#index };
  }

  /** Undefined at the end of a mapping, a list or the document. */
  #next(): NodeEvent | undefined {
    const event = this.events[this.position++];
    if (!event || event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) return undefined;
    return event.type === EVENT_ID.ALIAS || event.tagStart === ABSENT ? event : leaveToFullParser();
  }

  #node(event: NodeEvent, key: string | undefined, start: number, mayLoseDigits = false): unknown {
    const number = this.#index.add(key, start);
    if (event.type === EVENT_ID.ALIAS) return this.#alias(event, number);
    const isAnchored = event.anchorStart !== ABSENT;
    if (isAnchored) this.#openAnchors += 1;
    const value = event.type === EVENT_ID.SCALAR ? this.#scalar(event, mayLoseDigits) : this.#collection(event, number);
    if (isAnchored) {
      const name = this.text.slice(event.anchorStart, event.anchorEnd);
      if (this.#anchors.has(name) || /\S/.test(this.text.charAt(event.anchorEnd))) leaveToFullParser();
      this.#anchors.set(name, { value, number });
      this.#openAnchors -= 1;
    }
    return value;
  }

  /** Only an alias within an anchored value can multiply, and the full parser holds those to the limit. */
  #alias({ anchorStart, anchorEnd }: AliasEvent, number: number): unknown {
    const anchor = this.#anchors.get(this.text.slice(anchorStart, anchorEnd));
    if (!anchor || this.#openAnchors > 0 || ++this.#aliases >= MAX_ALIAS_COUNT) leaveToFullParser();
    this.#index.setAnchor(number, anchor.number);
    return anchor.value;
  }

  #scalar(event: ScalarEvent, mayLoseDigits: boolean): unknown {
    const source = getScalarValue(this.text, event);
    return event.style === SCALAR_STYLE.PLAIN ? this.#plain(source, mayLoseDigits) : source;
  }

  #plain(source: string, mayLoseDigits = false): unknown {
    const { value } = CORE_SCHEMA.resolveImplicitScalarTag(source);
    if (typeof value !== "number" || mayLoseDigits || !LOSES_DIGITS.test(source)) return value;
    this.#keptDigits = true;
    return source;
  }

  #collection(event: MappingEvent | SequenceEvent, number: number): unknown {
    const value = event.type === EVENT_ID.MAPPING ? this.#mapping(event, number === 0) : this.#list();
    this.#index.close(number);
    return value;
  }

  #list(): unknown[] {
    const items: unknown[] = [];
    for (let event = this.#next(); event; event = this.#next()) {
      const start = startOf(event);
      if (start < 0) leaveToFullParser();
      if (this.blocks.has(start)) this.#addRows(items, start);
      else items.push(this.#node(event, undefined, start));
    }
    return items;
  }

  /** All that a row holds is on its line, and so needs no place in the index. */
  #addRows(items: unknown[], first: number): void {
    const last = this.blocks.get(first) ?? first;
    this.blocks.delete(first);
    for (let start = first; start > 0 && start < last; start = this.text.indexOf("{", start) + 1) {
      this.#index.add(undefined, start);
      const pairs = this.text.slice(start, this.text.indexOf("}", start));
      items.push(readRow(pairs, (plain) => this.#plain(plain)) ?? leaveToFullParser());
    }
  }

  /** js-yaml takes the stray text in `- { a: 1 } b: 2` for the next key of the mapping around the list. */
  #startsLine({ valueStart }: ScalarEvent): boolean {
    return /^ *["']?$/.test(this.text.slice(this.text.lastIndexOf("\n", valueStart) + 1, valueStart));
  }

  #mapping({ start, style }: MappingEvent, isRoot: boolean): Record<string, unknown> {
    const mapping: Record<string, unknown> = {};
    let merged: Set<string> | undefined;
    for (let event = this.#next(); event; event = this.#next()) {
      if (event.type !== EVENT_ID.SCALAR || event.anchorStart !== ABSENT) leaveToFullParser();
      if (style === COLLECTION_STYLE.BLOCK && startOf(event) > start + 1 && !this.#startsLine(event))
        leaveToFullParser();
      const key = this.#scalar(event, true);
      if (typeof key !== "string" || key === "__proto__") leaveToFullParser();
      const value = this.#node(this.#next() ?? leaveToFullParser(), key, startOf(event), isRoot && key === "version");
      if (key === "<<" && event.style === SCALAR_STYLE.PLAIN) merged = merge(mapping, value, merged);
      else if (Object.hasOwn(mapping, key) && !merged?.delete(key)) leaveToFullParser();
      else mapping[key] = value;
    }
    return mapping;
  }
}

/** Adds what a `<<` key brings, and gives the keys that the mapping's own may still replace. */
function merge(mapping: Record<string, unknown>, sources: unknown, merged = new Set<string>()): Set<string> {
  for (const source of [sources].flat()) {
    for (const [key, value] of Object.entries(isRecord(source) ? source : leaveToFullParser())) {
      if (Object.hasOwn(mapping, key)) continue;
      mapping[key] = value;
      merged.add(key);
    }
  }
  return merged;
}

function readDocuments(text: string): Parsed[] {
  // The two parsers differ on where a tab may stand before a value.
  if (text.includes("\t") && /^ *\t/m.test(text)) leaveToFullParser();
  const { masked, blocks } = maskRows(text);
  const events = parseEvents(masked, { maxDepth: MAX_DEPTH });
  const documents: Parsed[] = [];
  for (let position = 0; position < events.length; ) {
    const event = events[position];
    if (event?.type !== EVENT_ID.DOCUMENT || event.explicitEnd || event.directives.length > 0) leaveToFullParser();
    const reader = new DocumentReader(text, events, blocks, position + 1);
    documents.push(reader.read());
    position = reader.position;
  }
  // What looked like a row may have been a line of some longer text.
  return blocks.size === 0 ? documents : leaveToFullParser();
}

/** The comment above a document's first value. For the first document, one above its `---` comes first. */
function headingBefore(text: string, start: number, isFirst: boolean): string | undefined {
  const above = text.slice(isFirst ? 0 : text.lastIndexOf("\n---", start) + 1, start);
  const comments = above.split(/^---/m).map((part) => part.match(/(?<=#).*/g)?.join("\n"));
  return comments.find((comment) => comment !== undefined);
}

/** Every document, the empty ones too, or `undefined` if the text is one for the full parser. */
export function parseCommonYaml(text: string, file: string): Document[] | undefined {
  const lineOf = lazy(() => lineFinder(text));
  // Spans are for edits, and the events do not say where a collection ends.
  const full = lazy(() => parseFullYaml(text, file));
  try {
    return readDocuments(text).map(({ value, index }, number) => ({
      value,
      heading: isRecord(value) ? headingBefore(text, index.locate([]).start, number === 0) : undefined,
      placeOf: (path) => ({ file, line: lineOf()(index.locate(path).start) }),
      spanOf: (path) => full()[number]?.spanOf?.(path),
    }));
  } catch (error) {
    if (error instanceof RareForm || error instanceof YAMLException) return undefined;
    throw error;
  }
}

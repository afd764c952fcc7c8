// Finds and edits the nodes of a YAML or JSON file, by the line numbers that the baseline's readers recorded.
import {
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  type Node,
  type Pair,
  parseAllDocuments,
  type Scalar,
  visit,
  type YAMLMap,
} from "yaml";
import { blankComments } from "../../input/json.ts";
import { lineFinder } from "../../input/text.ts";
import { append } from "../../util/collections.ts";
import { detectNewline, endOfLine, type Splice, startOfLine, type TextEdit, type TextRange } from "../text-edits.ts";

/** A node with the collections and pairs around it, outermost first. */
export interface YamlLocation<T = Node> {
  readonly node: T;
  readonly around: readonly unknown[];
}

/** A node's range up to the end of its last value, without the comments and blank lines after it. */
export function nodeRange(node: unknown): TextRange {
  if (isPair(node)) return { start: nodeRange(node.key).start, end: nodeRange(node.value ?? node.key).end };
  const [start, end] = (isNode(node) && node.range) || [0, 0];
  return isCollection(node) && !node.flow && node.items.length > 0
    ? { start, end: nodeRange(node.items.at(-1)).end }
    : { start, end };
}

export function pairKey(pair: unknown): string {
  return isPair(pair) && isScalar(pair.key) ? String(pair.key.value) : "";
}

export function findPair(map: unknown, ...keys: string[]): Pair | undefined {
  const wanted = keys.map((key) => key.toLowerCase());
  return isMap(map) ? map.items.findLast((pair) => wanted.includes(pairKey(pair).toLowerCase())) : undefined;
}

/** The collection that holds a node. */
export function parentOf({ around }: YamlLocation<unknown>): YamlLocation<unknown> {
  const depth = around.findLastIndex(isCollection);
  return { node: around[depth], around: around.slice(0, Math.max(depth, 0)) };
}

export class YamlFile {
  readonly isJson: boolean;
  readonly roots: readonly unknown[];
  readonly scalars: YamlLocation<Scalar>[] = [];
  readonly #lines = new Map<number, YamlLocation[]>();

  constructor(
    readonly path: string,
    readonly text: string,
  ) {
    const bare = blankComments(text);
    this.isJson = /^\s*[{[]/.test(bare);
    const lineOf = lineFinder(text);
    const documents = parseAllDocuments(bare, { logLevel: "silent" });
    const locations = new Map<unknown, YamlLocation>();
    this.roots = documents.map(({ contents }) => contents);
    for (const document of documents) {
      visit(document, {
        Node: (position, node, around) => {
          if (position === "key") return;
          const location = { node, around };
          locations.set(node, location);
          if (isScalar(node)) this.scalars.push({ node, around });
          // A reader places a value on the line of its key.
          const marks = position === "value" ? [node, around.at(-1)] : [node];
          for (const line of new Set(marks.map((mark) => lineOf(nodeRange(mark).start))))
            append(this.#lines, line, (isAlias(node) && locations.get(node.resolve(document))) || location);
        },
      });
    }
  }

  #nodesAt<T extends Node>(line: number | undefined, isWanted: (node: unknown) => node is T): YamlLocation<T>[] {
    return (this.#lines.get(line ?? 0) ?? []).filter((each): each is YamlLocation<T> => isWanted(each.node));
  }

  scalarsAt(line: number | undefined): YamlLocation<Scalar>[] {
    return this.#nodesAt(line, isScalar);
  }

  /** Outermost first. */
  mapsAt(line: number | undefined): YamlLocation<YAMLMap>[] {
    return this.#nodesAt(line, isMap);
  }

  /** The pairs that hold the text before an offset, outermost first. */
  pairsAround(offset: number): YamlLocation<Pair>[] {
    const { around = [] } = this.scalars.findLast(({ node }) => nodeRange(node).start < offset) ?? {};
    return around.flatMap((node, depth) => (isPair(node) ? [{ node, around: around.slice(0, depth) }] : []));
  }

  slice({ start, end }: TextRange): string {
    return this.text.slice(start, end);
  }

  splice({ start, end }: TextRange, text: string): Splice {
    return { file: this.path, start, end, text };
  }

  /** Quotes a value in the style of `like`. Parsers differ over a plain value with a colon, so that is quoted. */
  quote(value: string, like?: unknown): string {
    const type = isScalar(like) ? like.type : undefined;
    if (type === "QUOTE_SINGLE") return `'${value.replaceAll("'", "''")}'`;
    const isPlain = !this.isJson && type !== "QUOTE_DOUBLE" && /^\w[\w./=-]*$/.test(value);
    return isPlain ? value : JSON.stringify(value);
  }

  /** What takes a scalar's place: itself if it stays, and then the values, quoted in its style. */
  itemsFor(node: Scalar, values: readonly string[], keeps?: boolean): string[] {
    return [...(keeps ? [this.slice(nodeRange(node))] : []), ...values.map((value) => this.quote(value, node))];
  }

  /** Replaces one item of a list with any number of items. */
  replaceItem({ node, around }: YamlLocation<unknown>, items: readonly string[]): TextEdit | undefined {
    const list = around.at(-1);
    if (!isSeq(list)) return undefined;
    const ranges = list.items.map(nodeRange);
    const commas = Boolean(list.flow);
    if (!commas && items.length === 0 && ranges.length === 1) {
      const colon = this.text.indexOf(":", nodeRange(isPair(around.at(-2)) && (around.at(-2) as Pair).key).end);
      return this.splice({ start: colon + 1, end: endOfLine(this.text, nodeRange(list).end) }, " []");
    }
    return { file: this.path, list: ranges, commas, index: list.items.indexOf(node), items };
  }

  /** A pair's value with its tag, from just after the colon. */
  valueRange(pair: Pair): TextRange {
    return { start: this.text.indexOf(":", nodeRange(pair.key).end) + 1, end: nodeRange(pair).end };
  }

  setValue(pair: Pair, text: string): Splice {
    const { start, end } = this.valueRange(pair);
    const isBlank = isScalar(pair.value) && pair.value.source === "";
    return this.splice({ start, end: isBlank ? start : end }, ` ${text}`);
  }

  /** Adds a key to a mapping that has one already. `block` gives its lines, for a given step of indentation. */
  addPair(map: YAMLMap, flow: string, block: (step: string) => readonly string[]): TextEdit {
    const last = nodeRange(map.items.at(-1));
    if (map.flow) {
      const list = map.items.map(nodeRange);
      return { file: this.path, list, commas: true, index: list.length - 1, items: [this.slice(last), flow] };
    }
    const indent = " ".repeat(last.start - startOfLine(this.text, last.start));
    const step = /^( +)\S/m.exec(this.text.replace(/^ *#.*/gm, ""))?.[1] ?? "  ";
    // A block scalar's range takes in its last line break.
    const end = endOfLine(this.text, this.text[last.end - 1] === "\n" ? last.end - 1 : last.end);
    const lines = block(step).map((line) => detectNewline(this.text) + indent + line);
    return this.splice({ start: end, end }, lines.join(""));
  }
}

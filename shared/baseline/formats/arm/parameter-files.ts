// Finds the parameter files that belong to a template.
import { posix } from "node:path";
import type { Document } from "../../../input/document.ts";
import { readText } from "../../../input/text.ts";
import { memoise } from "../../../util/cache.ts";
import { groupBy, isRecord, unique } from "../../../util/collections.ts";
import { InputError } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { child, childrenOf, type Node, rootOf } from "./evaluate.ts";
import { armKind, field, parseArmFile, parseArmJson } from "./recognise.ts";

const SUBFOLDER = /^(param(eter)?s|env(ironment)?s)$/i;

export interface ParameterFile {
  readonly file: string;
  /** By name, in lower case. */
  readonly entries: ReadonlyMap<string, Node>;
  /** For a file that could not be read: why, and the parameters that it sets. */
  readonly unread?: { readonly reason: string; readonly names: readonly string[] };
}

export function toParameterFile(document: Document, file: string): ParameterFile {
  const holder = child(rootOf(document), "parameters");
  const nodes = childrenOf(isRecord(holder.json) ? holder : rootOf(document));
  return { file, entries: new Map(nodes.map((node) => [String(node.path.at(-1)).toLowerCase(), node])) };
}

/** A file that was given by name. Undefined if it is for another format. */
export function parseGivenFile(text: string, file: string): ParameterFile | undefined {
  if (/\.tfvars/.test(file) || !/^\s*(\{|\/[/*])/.test(text)) return undefined;
  const found = toParameterFile(parseArmJson(text, file), file);
  return [...found.entries.values()].every(({ json }) => isRecord(json)) ? found : undefined;
}

export function stemOf(file: string): string {
  return posix
    .basename(file)
    .replace(/([.-]template)?\.\w+$/i, "")
    .toLowerCase();
}

/** The longest of the stems that a file's name starts with. */
function namesake(file: string, stems: ReadonlySet<string>): string | undefined {
  const name = posix.basename(file).toLowerCase();
  return Array.from(name.matchAll(/[._-]|param/g), ({ index }) => name.slice(0, index)).findLast((stem) =>
    stems.has(stem),
  );
}

interface Folder {
  /** By the stem of the template that each is named after, if any. */
  readonly parameters: ReadonlyMap<string | undefined, ParameterFile[]>;
  /** The `.bicepparam` files. */
  readonly bicep: readonly string[];
  readonly broken: ReadonlyMap<string | undefined, InputError[]>;
}

export class ParameterFinder {
  readonly folder: (path: string) => Promise<Folder> = memoise(async (path: string) => {
    const paths = await this.#list(path);
    for (const inner of paths.filter((each) => SUBFOLDER.test(posix.basename(each))))
      paths.push(...(await this.#list(inner)));
    const [parameters, broken]: [Document[], InputError[]] = [[], []];
    const json = paths.filter((each) => /\.jsonc?$/i.test(each));
    for (const file of json) {
      try {
        // Other files are not opened, since whatever is read is packed into a deployment.
        const isLikely = /param/i.test(posix.basename(file)) || posix.dirname(file) !== path;
        const document =
          this.known.get(file) ?? (isLikely ? parseArmFile(await readText(this.files, file), file) : undefined);
        if (document && armKind(document.value) === "parameters") parameters.push(document);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        broken.push(error);
      }
    }
    const others = new Set([
      ...parameters.map((each) => each.placeOf([]).file),
      ...broken.map(({ place }) => place?.file),
    ]);
    const templates = [...json, ...paths.filter((each) => /\.bicep$/i.test(each))].filter((each) => !others.has(each));
    const stems = new Set(templates.map(stemOf));
    const read = parameters.map((document) => toParameterFile(document, document.placeOf([]).file));
    return {
      parameters: groupBy(read, ({ file }) => namesake(file, stems)),
      bicep: paths.filter((each) => /\.bicepparam$/i.test(each)),
      broken: groupBy(broken, ({ place }) => namesake(place?.file ?? "", stems)),
    };
  });

  /** `known` holds the documents that were found in the tree. */
  constructor(
    private readonly files: Files,
    private readonly known: ReadonlyMap<string, Document>,
  ) {}

  /** A template that is read from a pipe has no folder that may be listed. */
  async #list(folder: string): Promise<string[]> {
    const names = await this.files.list(folder).catch((error: unknown) => {
      if (error instanceof InputError) return [];
      throw error;
    });
    return names.filter((name) => !name.startsWith(".")).map((name) => posix.join(folder, name));
  }

  /**
   * A file belongs to the template that it is named after. One that is named after none belongs to each template that
   * declares all that it sets. `names` are the template's files: a Bicep file has a compiled one too.
   */
  async beside(template: Document, names: readonly [string, ...string[]]): Promise<ParameterFile[]> {
    const { parameters, broken } = await this.folder(posix.dirname(names[0]));
    const own = unique(names.map(stemOf));
    const [fault] = own.flatMap((stem) => broken.get(stem) ?? []);
    if (fault) throw fault;
    const declared = field(template.value, "parameters");
    const fits = ({ entries }: ParameterFile): boolean =>
      entries.size > 0 && [...entries.keys()].every((name) => field(declared, name) !== undefined);
    return [...own.flatMap((stem) => parameters.get(stem) ?? []), ...(parameters.get(undefined) ?? []).filter(fits)];
  }
}

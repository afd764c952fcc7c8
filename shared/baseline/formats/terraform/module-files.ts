import { posix } from "node:path";
import { readText } from "../../../input/text.ts";
import { globMatches } from "../../../model/match.ts";
import { compareText, unique } from "../../../util/collections.ts";
import type { Place } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { checkLimit } from "./hcl/limits.ts";
import type { FileAccess } from "./hcl/scope.ts";
import type { Expression } from "./hcl/syntax/ast.ts";
import type { HclParser } from "./hcl/syntax/parser.ts";
import { string, type Unknown, unknown, type Value } from "./hcl/values.ts";

const MAX_DEPTH = 16;
const UNREADABLE = "the file that file() names could not be read";

/** Unwinds an evaluation, which is synchronous, so that a file can be read. */
class ReadNeeded extends Error {
  constructor(readonly read: () => Promise<unknown>) {
    super("a file has to be read first");
  }
}

/** File access for `file()` and related functions. Paths are relative to the root module. */
export class ModuleFiles implements FileAccess {
  private readonly texts = new Map<string, string | undefined>();
  private readonly listings = new Map<string, string[]>();
  private readonly templates = new Map<string, Expression>();
  private mayRead = false;

  constructor(
    private readonly files: Files,
    private readonly root: string,
    private readonly parser: HclParser,
  ) {}

  read(written: string, place: Place): Value {
    const text = this.text(written, place);
    if (text === undefined) return unknown(UNREADABLE, place);
    return typeof text === "string" ? string(text) : text;
  }

  exists(written: string, place: Place): boolean | Unknown {
    const text = this.text(written, place);
    return typeof text === "object" ? text : text !== undefined;
  }

  template(written: string, place: Place): Expression | Unknown {
    const text = this.read(written, place);
    if (text.kind !== "string") return text as Unknown;
    const range = { file: posix.join(this.root, written), line: 1, start: 0, end: 0 };
    const template = this.templates.get(written) ?? this.parser.template(text.value, range);
    this.templates.set(written, template);
    return template;
  }

  find(written: string, patterns: readonly string[], place: Place): string[] | Unknown {
    const folder = this.resolvePath(written, place);
    if (typeof folder !== "string") return folder;
    return this.cachedOrRead(this.listings, JSON.stringify([folder, patterns]), place, async () => {
      const found: string[] = [];
      for (const pattern of patterns) found.push(...(await this.glob(folder, posix.normalize(pattern).split("/"), 0)));
      return unique(found.map((path) => posix.relative(folder, path))).sort(compareText);
    });
  }

  /** Runs `evaluate` again for each file that it asks for. */
  async whileReading<T>(evaluate: () => T): Promise<T> {
    for (;;) {
      let needed: ReadNeeded;
      this.mayRead = true;
      try {
        return evaluate();
      } catch (error) {
        if (!(error instanceof ReadNeeded)) throw error;
        needed = error;
      } finally {
        this.mayRead = false;
      }
      await needed.read();
    }
  }

  private async glob(path: string, [part, ...rest]: readonly string[], depth: number): Promise<string[]> {
    const kind = await this.files.kind(path);
    if (part === undefined) return kind === "file" ? [path] : [];
    if (kind !== "folder" || depth > MAX_DEPTH) return [];
    const names = /[*?\\]/.test(part) ? await this.files.list(path) : [part];
    const found = part === "**" && rest.length > 0 ? await this.glob(path, rest, depth) : [];
    for (const name of names.filter((each) => globMatches(part, each))) {
      const inner = posix.join(path, name);
      if (part === "**") found.push(...(await this.glob(inner, [part, ...rest], depth + 1)));
      if (part !== "**" || rest.length === 0) found.push(...(await this.glob(inner, rest, depth + 1)));
    }
    return found;
  }

  private resolvePath(written: string, place: Place): string | Unknown {
    const path = posix.isAbsolute(written) ? posix.normalize(written) : posix.join(this.root, written);
    const isElsewhere = /^[/~]/.test(written) && !`${path}/`.startsWith(`${this.root}/`);
    return isElsewhere ? unknown("file() names a path that depends on the machine", place) : path;
  }

  private text(written: string, place: Place): string | undefined | Unknown {
    const path = this.resolvePath(written, place);
    if (typeof path !== "string") return path;
    return this.cachedOrRead(this.texts, path, place, async () =>
      (await this.files.kind(path)) === "file" ? readText(this.files, path) : undefined,
    );
  }

  private cachedOrRead<T>(cache: Map<string, T>, key: string, place: Place, fetch: () => Promise<T>): T | Unknown {
    if (cache.has(key)) return cache.get(key) as T;
    if (!this.mayRead) return unknown(UNREADABLE, place);
    checkLimit("files read by file()", cache.size + 1, place);
    throw new ReadNeeded(async () => cache.set(key, await fetch()));
  }
}

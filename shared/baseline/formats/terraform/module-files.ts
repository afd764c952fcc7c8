import { posix } from "node:path";
import { readText } from "../../../input/text.ts";
import { globMatches } from "../../../model/match.ts";
import { memoise } from "../../../util/cache.ts";
import { compareText, unique } from "../../../util/collections.ts";
import { attempt, InputError, type Place, RefusedRead } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { checkLimit } from "../../values/limits.ts";
import { string, type Unknown, unknown, type Value } from "../../values/value.ts";
import type { FileAccess } from "./hcl/scope.ts";
import type { Expression } from "./hcl/syntax/ast.ts";
import type { HclParser } from "./hcl/syntax/parser.ts";

const UNREADABLE = "the file that file() names could not be read";

/** Unwinds an evaluation, which is synchronous, so that a file can be read. */
class ReadNeeded extends Error {
  constructor(readonly read: () => Promise<unknown>) {
    super("a file has to be read first");
  }
}

/** For `catch`: names the call that asked for a file. */
function rethrowAt(place: Place): (error: unknown) => never {
  return (error) => {
    if (error instanceof RefusedRead) throw new RefusedRead(error.message, place);
    throw error instanceof InputError && !error.place ? new InputError(error.reason, place) : error;
  };
}

/** Shared by the roots that read each other's outputs, as evaluating one may need the files of another. */
export interface ReadPermit {
  mayRead: boolean;
}

/** File access for `file()` and related functions. Paths are relative to the root module. */
export class ModuleFiles implements FileAccess {
  private readonly texts = new Map<string, string | undefined>();
  private readonly listings = new Map<string, string[]>();
  private readonly templates = new Map<string, Expression>();
  private readonly probes = new Map<string, boolean>();
  private readonly presence = new Map<string, boolean>();
  // A pattern with several `**` comes to one path many times.
  private readonly kindOf = memoise((path: string) => this.files.kind(path));
  private readonly namesIn = memoise((folder: string) => this.files.list(folder));
  private characters = 0;
  private searched = 0;

  constructor(
    private readonly files: Files,
    private readonly root: string,
    private readonly parser: HclParser,
    private readonly permit: ReadPermit = { mayRead: false },
  ) {}

  read(written: string, place: Place): Value {
    const text = this.text(written, place);
    if (text === undefined) return unknown(UNREADABLE, place);
    return typeof text === "string" ? string(text) : text;
  }

  exists(written: string, place: Place): boolean | Unknown {
    const path = this.resolvePath(written, place);
    if (typeof path !== "string") return path;
    return this.cachedOrRead(this.presence, path, place, async () => {
      const isFile = (await this.files.kind(path)) === "file";
      // Only a read tells whether a link leads to a file that may be read.
      if (isFile) await this.files.read(path);
      return isFile;
    });
  }

  /** Whether there is a file or a folder. What lies outside the repository is not there. */
  isPresent(written: string, place: Place): boolean {
    const path = posix.join(this.root, written);
    const probe = async (): Promise<boolean> => typeof (await attempt(() => this.kindOf(path))) === "string";
    return this.cachedOrRead(this.probes, path, place, probe) === true;
  }

  /** A folder that is only known as `.` has no name: it has another wherever the code is checked out. */
  absolute(written: string, place: Place): Value {
    const isNameless = /^[./]*$/.test(posix.join(this.root, written));
    return isNameless
      ? unknown("abspath() depends on where Terraform runs", place)
      : string(posix.resolve(this.root, written));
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
      this.permit.mayRead = true;
      try {
        return evaluate();
      } catch (error) {
        if (!(error instanceof ReadNeeded)) throw error;
        needed = error;
      } finally {
        this.permit.mayRead = false;
      }
      await needed.read();
    }
  }

  private async glob(path: string, [part, ...rest]: readonly string[], depth: number): Promise<string[]> {
    checkLimit("paths searched by fileset()", ++this.searched);
    checkLimit("levels of folders in fileset(), as in a loop of symbolic links", depth);
    const kind = await this.kindOf(path);
    if (part === undefined) return kind === "file" ? [path] : [];
    if (kind !== "folder") return [];
    const names = /[*?\\]/.test(part) ? await this.namesIn(path) : [part];
    const found = part === "**" && rest.length > 0 ? await this.glob(path, rest, depth) : [];
    for (const name of names.filter((each) => globMatches(part, each))) {
      const inner = posix.join(path, name);
      if (part === "**") found.push(...(await this.glob(inner, [part, ...rest], depth + 1)));
      if (part !== "**" || rest.length === 0) found.push(...(await this.glob(inner, rest, depth + 1)));
    }
    return found;
  }

  private resolvePath(written: string, place: Place): string | Unknown {
    const inner = posix.isAbsolute(written) ? posix.relative(this.root, written) : written;
    const isElsewhere = written.startsWith("~") || (inner !== written && /^\.\.(\/|$)/.test(inner));
    return isElsewhere
      ? unknown("file() names a path that depends on the machine", place)
      : posix.join(this.root, inner);
  }

  private text(written: string, place: Place): string | undefined | Unknown {
    const path = this.resolvePath(written, place);
    if (typeof path !== "string") return path;
    return this.cachedOrRead(this.texts, path, place, async () => {
      if ((await this.files.kind(path)) !== "file") return undefined;
      const text = await readText(this.files, path);
      this.characters += text.length;
      checkLimit("characters read by file()", this.characters);
      return text;
    });
  }

  private cachedOrRead<T>(cache: Map<string, T>, key: string, place: Place, fetch: () => Promise<T>): T | Unknown {
    if (cache.has(key)) return cache.get(key) as T;
    if (!this.permit.mayRead) return unknown(UNREADABLE, place);
    checkLimit("files read by file()", cache.size + 1, place);
    throw new ReadNeeded(async () => cache.set(key, await fetch().catch(rethrowAt(place))));
  }
}

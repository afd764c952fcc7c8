// A Terragrunt unit as a root module: the module that its `source` names, with its inputs.

import { posix } from "node:path";
import { memoiseBy } from "../../../../util/cache.ts";
import { attempt, InputError } from "../../../../util/errors.ts";
import type { Files } from "../../../../util/io.ts";
import { collectDeclarations } from "../declarations.ts";
import { tryEvaluate } from "../hcl/evaluate.ts";
import { findPart, isPending, toUnknown } from "../hcl/pending.ts";
import type { Attribute, Block, Body, Range } from "../hcl/syntax/ast.ts";
import type { HclParser } from "../hcl/syntax/parser.ts";
import { NULL, type ObjectValue, type Value, valueAt } from "../hcl/values.ts";
import { loadMerged, type Module } from "../load.ts";
import { ModuleFiles } from "../module-files.ts";
import { isSourceFile, UNIT_FILE } from "../recognise.ts";
import { loadStandIn } from "../stand-ins/load.ts";
import { type ConfigFile, openConfig, type ScopedBlock, type UnitRun } from "./config-file.ts";
import { UnitFiles } from "./unit-files.ts";

export interface Unit {
  readonly folder: string;
  /** Its `source` and its inputs, as if they were a module call. */
  readonly call: Block;
  readonly inputs: ObjectValue;
  /** Those that `extra_arguments` names. */
  readonly variableFiles: readonly string[];
}

export interface LoadedUnit {
  /** Absent for a file that only holds settings for others. */
  readonly module?: Module;
  /** The folders of the files that it includes. */
  readonly includes: readonly string[];
}

interface UnitSettings {
  readonly unit: Unit;
  readonly source: Value | undefined;
  readonly generated: readonly Body[];
  readonly includes: readonly string[];
}

function argument({ block, scope }: ScopedBlock, name: string): Value {
  const expression = block.attributes.get(name)?.expression;
  return expression ? tryEvaluate(expression, scope) : NULL;
}

function variableFiles(config: ConfigFile): string[] {
  const extras = config
    .mergedBlocks("terraform")
    .flatMap(({ block, scope }) => block.blocks.map((inner) => ({ block: inner, scope })))
    .filter(({ block }) => block.type === "extra_arguments");
  return extras.flatMap((extra) => {
    const texts = (name: string): string[] => {
      const value = argument(extra, name);
      return (value.kind === "list" ? value.items : [value]).flatMap((item) => {
        if (item.kind === "string") return [item.value];
        if (!isPending(item) || name === "arguments") return [];
        throw new InputError(`a variable file cannot be found: ${toUnknown(item).reason}`, extra.block.range);
      });
    };
    const locate = (path: string): string => posix.resolve(config.folder, path);
    const flagged = texts("arguments").flatMap((flag) => /^--?var-file=(.+)/.exec(flag)?.[1] ?? []);
    const optional = texts("optional_var_files").filter((path) => config.files.has(locate(path), extra.block.range));
    return [...flagged, ...texts("required_var_files"), ...optional].map((path) => config.files.shown(locate(path)));
  });
}

/** The Terraform that `generate` blocks write, such as providers. It is placed at its block. */
function generatedCode(config: ConfigFile, parser: HclParser): Body[] {
  const byName = new Map(config.mergedBlocks("generate").map((each) => [each.block.labels[0], each]));
  return [...byName.values()].flatMap((each) => {
    const [path, contents, disabled] = ["path", "contents", "disable"].map((name) => argument(each, name));
    const isSource = path?.kind === "string" && isSourceFile(path.value) && !path.value.endsWith(".json");
    if (!isSource || !contents || (disabled?.kind === "bool" && disabled.value)) return [];
    const range = { ...each.block.range, start: 0, end: 0 };
    if (contents.kind === "string") return [parser.placed(contents.value, range)];
    // A provider with an unknown part only leaves the account or region open.
    const hidesResources = findPart(
      contents,
      (it) => it.kind === "string" && /^\s*(resource|module)\s/m.test(it.value),
    );
    if (hidesResources) throw new InputError("the code that this block generates cannot be known", range);
    return [];
  });
}

function toCall(folder: string, inputs: ObjectValue, source: Value | undefined, range: Range): Block {
  const attributes = new Map<string, Attribute>();
  for (const name of inputs.keys.filter((key) => key !== "source" && key !== "version"))
    attributes.set(name, { expression: { kind: "value", value: valueAt(inputs, name) ?? NULL, range }, range });
  if (source?.kind === "string")
    attributes.set("source", { expression: { kind: "literal", value: source.value, range }, range });
  return { type: "module", labels: [posix.basename(folder)], attributes, blocks: [], range };
}

function readSettings(config: ConfigFile, folder: string, parser: HclParser): UnitSettings {
  const inputs = config.inputs() as ObjectValue;
  // Locals are evaluated on demand, and files can be read only now.
  findPart(inputs, () => false);
  const source = config.source()?.value;
  const line = config.body.attributes.get("inputs")?.range.line ?? 1;
  const call = toCall(folder, inputs, source, { file: config.place.file, line, start: 0, end: 0 });
  return {
    unit: { folder, call, inputs, variableFiles: variableFiles(config) },
    source: source?.kind === "null" ? undefined : source,
    generated: generatedCode(config, parser),
    includes: config
      .includes()
      .flatMap(({ file }) => (file.path.endsWith(`/${UNIT_FILE}`) ? posix.dirname(file.place.file) : [])),
  };
}

/** Terragrunt takes any source that is not a URL, or a host that it knows, for a path. */
function localPath(source: string): string | undefined {
  const isRemote = /^(\w+::|[\w+]+:\/\/|[\w.-]+@|[\w-]+(\.[\w-]+)+\/)/.test(source);
  return isRemote ? undefined : source.replace(/\?.*/, "");
}

export class UnitLoader {
  /** Every unit includes the same few files. */
  private readonly parse = memoiseBy(
    ([text, file]: [string, string]) => this.parser.file(text, file),
    ([, file]) => file,
  );

  /** `top` is the baseline path. */
  constructor(
    private readonly files: Files,
    private readonly parser: HclParser,
    private readonly top: string,
  ) {}

  /** With no `.git`, as in a deployment, the repository's root is the baseline path or else where paths start. */
  async load(folder: string): Promise<LoadedUnit> {
    const first = await attempt(() => this.loadBelow(this.top, folder));
    if (first instanceof InputError && this.top === ".") throw first;
    const isRead = !(first instanceof InputError) && (this.top === "." || !first.module?.unread);
    return isRead ? first : this.loadBelow(".", folder);
  }

  private async loadBelow(top: string, folder: string): Promise<LoadedUnit> {
    const files = new UnitFiles(new ModuleFiles(this.files, folder, this.parser), folder);
    const run: UnitRun = {
      files,
      work: { steps: 0, depth: 0 },
      opened: new Map(),
      top: posix.resolve(top),
      parse: (text, file) => this.parse([text, file]),
    };
    const place = { file: posix.join(folder, UNIT_FILE) };
    const config = await files.reader.whileReading(() => openConfig(run, posix.join(files.folder, UNIT_FILE), place));
    if (!config) throw new InputError("there is no such file", place);
    const settings = await files.reader.whileReading(() => readSettings(config, folder, this.parser));
    const module = await this.loadSource(settings, files);
    return { module: module && { ...module, unit: settings.unit }, includes: settings.includes };
  }

  /** Terragrunt copies the unit's own files over the module's. No reason shows a remote source, which may hold credentials. */
  private async loadSource({ unit, source, generated }: UnitSettings, files: UnitFiles): Promise<Module | undefined> {
    const { folder, call, inputs } = unit;
    const own = (from: string[], base?: Module): Promise<Module | undefined> =>
      loadMerged([...from, folder], generated, this.files, this.parser, base);
    const unread = async (reason: string): Promise<Module> => ({
      ...((await own([])) ?? { ...collectDeclarations([], []), folder, children: new Map() }),
      unread: { reason, call },
    });
    if (!source) return own([]);
    if (source.kind !== "string")
      return unread(
        `has a source that is not known: ${isPending(source) ? toUnknown(source).reason : "it is not text"}`,
      );
    const path = localPath(source.value);
    if (path !== undefined) {
      const target = files.shown(posix.resolve(files.folder, path));
      const names = (await this.files.kind(target)) === "folder" ? await this.files.list(target) : [];
      return names.some(isSourceFile) ? own([target]) : unread(`has no Terraform files at ${target}`);
    }
    const standIn = loadStandIn(call, this.parser, { isLoose: true, isOpen: inputs.rest !== undefined });
    if (typeof standIn === "object") return (await own([], standIn)) ?? { ...standIn, folder };
    return unread("has a remote source; give the output of `terragrunt show -json` for it");
  }
}

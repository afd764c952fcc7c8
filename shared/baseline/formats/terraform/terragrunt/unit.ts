// A Terragrunt unit as a root module: the module that its `source` names, with its inputs.

import { posix } from "node:path";
import { memoiseBy } from "../../../../util/cache.ts";
import { attempt, InputError } from "../../../../util/errors.ts";
import type { Files } from "../../../../util/io.ts";
import { findPart, isPending, toUnknown } from "../../../values/pending.ts";
import { NULL, type ObjectValue, type Range, type Unknown, type Value, valueAt } from "../../../values/value.ts";
import type { ConfigurationOptions } from "../configuration.ts";
import { collectDeclarations } from "../declarations.ts";
import type { Attribute, Block, Body } from "../hcl/syntax/ast.ts";
import type { HclParser } from "../hcl/syntax/parser.ts";
import { loadMerged, type Module } from "../load.ts";
import { ModuleFiles } from "../module-files.ts";
import { isSourceFile, UNIT_FILE } from "../recognise.ts";
import { loadStandIn } from "../stand-ins/load.ts";
import { generatedCode, variableFiles } from "./added-files.ts";
import { type ConfigFile, openConfig, type UnitRun } from "./config-file.ts";
import { generatedBackend, knownOutputs, type Outputs } from "./outputs.ts";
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
  /** Why one of its variable files cannot be found. */
  readonly lostFile: Unknown | undefined;
  readonly includes: readonly string[];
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
  const named = variableFiles(config);
  return {
    unit: { folder, call, inputs, variableFiles: named.filter((file) => typeof file === "string") },
    lostFile: named.find((file) => typeof file !== "string"),
    source: source?.kind === "null" ? undefined : source,
    generated: [...generatedCode(config, parser), ...generatedBackend(config)],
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
  /** By a unit's folder. They are absent while it is being read, so units that depend on each other stay unknown. */
  private readonly outputs = new Map<string, Outputs | undefined>();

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
    private readonly options: ConfigurationOptions,
  ) {}

  /** A unit that uses the outputs of others is read again once those are evaluated. */
  async load(folder: string): Promise<LoadedUnit> {
    const wanted = new Set<string>();
    const unit = await this.loadOnce(folder, wanted);
    for (const other of wanted) await this.readOutputs(other);
    return [...wanted].some((other) => this.outputs.get(other)) ? this.loadOnce(folder, new Set()) : unit;
  }

  /** A fault in the other unit is reported when that unit itself is read. */
  private async readOutputs(folder: string): Promise<void> {
    if (this.outputs.has(folder)) return;
    this.outputs.set(folder, undefined);
    const outputs = await attempt(async () => {
      const { module } = await this.load(folder);
      return module && !module.unread ? knownOutputs(module, this.options, this.files) : undefined;
    });
    if (!(outputs instanceof InputError)) this.outputs.set(folder, outputs);
  }

  /** With no `.git`, as in a deployment, the repository's root is the baseline path or else where paths start. */
  private async loadOnce(folder: string, wanted: Set<string>): Promise<LoadedUnit> {
    const first = await attempt(() => this.loadBelow(this.top, folder, wanted));
    if (first instanceof InputError && this.top === ".") throw first;
    const isRead = !(first instanceof InputError) && (this.top === "." || !first.module?.unread);
    return isRead ? first : this.loadBelow(".", folder, wanted);
  }

  private async loadBelow(top: string, folder: string, wanted: Set<string>): Promise<LoadedUnit> {
    const files = new UnitFiles(new ModuleFiles(this.files, folder, this.parser), folder);
    const run: UnitRun = {
      files,
      work: { steps: 0, depth: 0 },
      opened: new Map(),
      top: posix.resolve(top),
      outputsOf: (other) => {
        if (!this.outputs.has(other)) wanted.add(other);
        return this.outputs.get(other);
      },
      parse: (text, file) => this.parse([text, file]),
    };
    const place = { file: posix.join(folder, UNIT_FILE) };
    const config = await files.reader.whileReading(() => openConfig(run, posix.join(files.folder, UNIT_FILE), place));
    if (!config) throw new InputError("there is no such file", place);
    const settings = await files.reader.whileReading(() => readSettings(config, folder, this.parser));
    const module = await this.loadSource(settings, files);
    const { unit, lostFile, includes } = settings;
    const unread = lostFile && { reason: `has a variable file that is not read: ${lostFile.reason}`, call: unit.call };
    return { module: module && { unread, ...module, unit }, includes };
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
    const standIn = loadStandIn(call, this.parser, { mayGiveUndeclared: true, mayGiveMore: inputs.rest !== undefined });
    if (typeof standIn === "object") return (await own([], standIn)) ?? { ...standIn, folder };
    return unread("has a remote source; give the output of `terragrunt show -json` for it");
  }
}

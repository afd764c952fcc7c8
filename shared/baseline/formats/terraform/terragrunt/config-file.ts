// Evaluates one Terragrunt file: a unit's own, one that it includes, or one that it reads.

import { posix } from "node:path";
import { InputError, type Place } from "../../../../util/errors.ts";
import { Memo, type WorkCounter } from "../../../values/evaluation.ts";
import { isPending, toUnknown } from "../../../values/pending.ts";
import { entriesOf, lazyObject, list, namedUnknown, object, unknown, type Value } from "../../../values/value.ts";
import { literalArgument } from "../declarations.ts";
import { callFunction } from "../hcl/builtins/call.ts";
import { tryEvaluate } from "../hcl/evaluate.ts";
import type { Scope } from "../hcl/scope.ts";
import type { Block, Body, Expression } from "../hcl/syntax/ast.ts";
import { UNIT_FILE } from "../recognise.ts";
import { type CallingFile, callTerragrunt } from "./functions.ts";
import type { UnitFiles } from "./unit-files.ts";

/** What all the files of one unit share. */
export interface UnitRun {
  readonly files: UnitFiles;
  readonly work: WorkCounter;
  /** The files that `read_terragrunt_config` has read, by their absolute paths. */
  readonly opened: Map<string, ConfigFile | undefined>;
  /** Stands for the repository's root where there is no `.git`. */
  readonly top: string;
  /** The outputs of the unit in a folder, as far as its source gives them. */
  outputsOf(folder: string): ReadonlyMap<string, Value> | undefined;
  parse(text: string, file: string): Body;
}

interface Include {
  readonly name: string;
  readonly strategy: string;
  readonly file: ConfigFile;
}

/** A block, with the scope of the file that it is in. */
export interface ScopedBlock {
  readonly block: Block;
  readonly scope: Scope;
}

/** `path` is absolute. Gives nothing if there is no such file. */
export function openConfig(run: UnitRun, path: string, place: Place, child?: ConfigFile): ConfigFile | undefined {
  const access = run.files.from("/");
  if (access.exists(path, place) !== true) return undefined;
  const text = access.read(path, place);
  if (text.kind !== "string") return undefined;
  return new ConfigFile(run, path, run.parse(text.value, run.files.shown(path)), child);
}

/** Maps are merged at every depth, and lists are joined. */
function mergeDeeply(parent: Value, child: Value, merge: (...maps: Value[]) => Value): Value {
  if (parent.kind === "list" && child.kind === "list") return list([...parent.items, ...child.items]);
  if (isPending(parent) && child.kind === "list") return list([{ ...parent, spread: true }, ...child.items]);
  if (parent.kind === "list" && isPending(child)) return list([...parent.items, { ...child, spread: true }]);
  if (child.kind !== "object" || !(parent.kind === "object" || isPending(parent))) return child;
  const entries = entriesOf(child).map(([key, value]) => {
    const earlier = parent.kind === "object" ? parent.get(key) : undefined;
    return [key, earlier ? mergeDeeply(earlier, value, merge) : value] as const;
  });
  return merge(parent, { ...object(entries, child.rest), overridable: child.overridable });
}

export class ConfigFile implements CallingFile {
  readonly files: UnitFiles;
  readonly folder: string;
  readonly place: Place;
  private readonly scope: Scope;
  private readonly values = new Memo<Value>();
  private readonly included = new Memo<Include[]>();

  constructor(
    private readonly run: UnitRun,
    readonly path: string,
    readonly body: Body,
    private readonly child?: ConfigFile,
  ) {
    this.files = run.files;
    this.folder = child?.folder ?? posix.dirname(path);
    this.place = { file: run.files.shown(path), line: 1 };
    this.scope = {
      work: run.work,
      files: run.files.from(posix.dirname(path)),
      lookup: (name, place) => this.lookup(name, place),
      call: (name, args, place) => callTerragrunt(this, name, args, place),
    };
  }

  /** As in Terragrunt, a file that is included includes no other. */
  includes(): Include[] {
    const blocks = this.blocks("include");
    if (this.child && blocks[0]) throw new InputError("an included file cannot include another", blocks[0].range);
    return this.included.get("include", this.place, () => blocks.map((block) => this.include(block)));
  }

  /** The blocks of a type, those of the files that are merged in first. */
  mergedBlocks(type: string): ScopedBlock[] {
    const own = this.blocks(type).map((block) => ({ block, scope: this.scope }));
    return [...this.merged().flatMap(({ file }) => file.mergedBlocks(type)), ...own];
  }

  source(): { readonly value: Value; readonly expression: Expression } | undefined {
    const last = this.mergedBlocks("terraform").findLast(({ block }) => block.attributes.has("source"));
    const expression = last?.block.attributes.get("source")?.expression;
    return last && expression && { value: tryEvaluate(expression, last.scope), expression };
  }

  inputs(): Value {
    const merge = (...maps: Value[]): Value => callFunction("merge", maps, this.scope, this.place);
    return this.values.get("inputs", this.place, () =>
      this.merged().reduceRight(
        (own, { file, strategy }) =>
          strategy === "deep" ? mergeDeeply(file.inputs(), own, merge) : merge(file.inputs(), own),
        this.ownInputs(merge),
      ),
    );
  }

  repositoryRoot(place: Place): string {
    return this.files.folderWith(".git", this.folder, place) ?? this.run.top;
  }

  includeFolder(name: string | undefined): string {
    const own = this.child ? this : this.includes().find((each) => name === undefined || each.name === name)?.file;
    return posix.dirname((own ?? this).path);
  }

  readConfig(path: string, place: Place): Value | undefined {
    const { run } = this;
    if (!run.opened.has(path))
      run.opened.set(
        path,
        openConfig(run, path, place) ??
          (path.endsWith(".hcl") ? undefined : openConfig(run, posix.join(path, UNIT_FILE), place)),
      );
    return run.opened.get(path)?.exposed();
  }

  readVariables(path: string, place: Place): Value {
    const attributes = openConfig(this.run, path, place)?.body.attributes;
    if (!attributes) return unknown("read_tfvars_file() finds no such file", place);
    const values = [...attributes].map(
      ([name, { expression }]) => [name, tryEvaluate(expression, this.scope)] as const,
    );
    return callFunction("jsonencode", [object(values)], this.scope, place);
  }

  private blocks(type: string): Block[] {
    return this.body.blocks.filter((block) => block.type === type);
  }

  private merged(): Include[] {
    return this.includes().filter(({ strategy }) => strategy !== "no_merge");
  }

  private include(block: Block): Include {
    const expression = block.attributes.get("path")?.expression;
    const path = expression && tryEvaluate(expression, this.scope);
    const file =
      path?.kind === "string" && openConfig(this.run, posix.resolve(this.folder, path.value), block.range, this);
    const why = path && isPending(path) ? toUnknown(path).reason : "there is no such file";
    if (!file) throw new InputError(`the include cannot be read: ${why}`, block.range);
    return { name: block.labels[0] ?? "", strategy: literalArgument(block, "merge_strategy") ?? "shallow", file };
  }

  /** Each input is evaluated apart, so that one that fails leaves the others known. */
  private ownInputs(merge: (...maps: Value[]) => Value): Value {
    const expression = this.body.attributes.get("inputs")?.expression;
    if (!expression) return object([]);
    const apart = ([key, value]: readonly [Expression, Expression]): [Expression, Expression] => [
      key,
      { kind: "value", value: tryEvaluate(value, this.scope), range: value.range },
    ];
    const whole = expression.kind === "object" ? { ...expression, entries: expression.entries.map(apart) } : expression;
    const value = tryEvaluate(whole, this.scope);
    if (value.kind === "object" || value.kind === "null" || isPending(value)) return merge(value);
    throw new InputError("`inputs` must be a map", expression.range);
  }

  /** The file as `read_terragrunt_config` and an exposed `include` give it. */
  exposed(): Value {
    const parts: Record<string, () => Value> = {
      locals: () => this.locals(),
      inputs: () => this.inputs(),
      dependency: () => this.dependencies(),
      terraform: () => lazyObject(["source"], (key) => (key === "source" ? this.source()?.value : undefined)),
    };
    const other = (key: string): Value => namedUnknown(key, "is not read from Terragrunt files", this.place);
    return lazyObject(["locals", "inputs"], (key) => (Object.hasOwn(parts, key) ? parts[key]?.() : other(key)));
  }

  private locals(): Value {
    const all = new Map(this.blocks("locals").flatMap(({ attributes }) => [...attributes]));
    return lazyObject(all.keys(), (name) => {
      const expression = all.get(name)?.expression;
      return (
        expression && this.values.get(`local.${name}`, expression.range, () => tryEvaluate(expression, this.scope))
      );
    });
  }

  /** An output is what the other unit's source says. `mock_outputs` are not what is deployed. */
  private dependencyOutputs(name: string): Value {
    const isNamed = ({ block }: ScopedBlock): boolean => block.labels[0] === name;
    const all = (this.child ?? this).mergedBlocks("dependency").filter(isNamed);
    const own = this.blocks("dependency").find(({ labels }) => labels[0] === name);
    const blocks = all.length > 0 || !own ? all : [{ block: own, scope: this.scope }];
    const about = `dependency.${name}.outputs`;
    const cause = namedUnknown(about, "is known only to Terragrunt", own?.range ?? this.place, { key: about });
    const rest = { ...cause, isInput: true };
    const isSkipped = blocks.some(
      ({ block }) => block.attributes.has("skip_outputs") || block.attributes.has("enabled"),
    );
    const last = blocks.findLast(({ block }) => block.attributes.has("config_path"));
    const expression = last?.block.attributes.get("config_path")?.expression;
    const path = last && expression && !isSkipped ? tryEvaluate(expression, last.scope) : undefined;
    const folder = path?.kind === "string" ? this.files.shown(posix.resolve(this.folder, path.value)) : undefined;
    const outputs = folder === undefined ? undefined : this.run.outputsOf(folder);
    return outputs ? object(outputs, rest) : rest;
  }

  private dependencies(): Value {
    return lazyObject([], (name) => lazyObject(["outputs"], () => this.dependencyOutputs(name)));
  }

  private lookup(name: string, place: Place): Value {
    if (name === "local") return this.locals();
    if (name === "dependency") return this.dependencies();
    if (name === "feature") return lazyObject([], (flag) => this.feature(flag));
    if (name !== "include") return namedUnknown(name, "is known only when Terragrunt runs", place);
    const all = this.includes();
    const bare = all.find((each) => each.name === "");
    return bare?.file.exposed() ?? object(all.map((each) => [each.name, each.file.exposed()]));
  }

  private feature(name: string): Value | undefined {
    const flag = (this.child ?? this).mergedBlocks("feature").findLast(({ block }) => block.labels[0] === name);
    const expression = flag?.block.attributes.get("default")?.expression;
    return flag && expression && object([["value", tryEvaluate(expression, flag.scope)]]);
  }
}

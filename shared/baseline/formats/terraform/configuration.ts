import { posix } from "node:path";
import { readText } from "../../../input/text.ts";
import { memoiseWeak } from "../../../util/cache.ts";
import { present } from "../../../util/collections.ts";
import type { Files } from "../../../util/io.ts";
import { qualify, splitModuleCalls } from "../../values/addresses.ts";
import type { Value } from "../../values/value.ts";
import type { Block } from "./hcl/syntax/ast.ts";
import { loadParser } from "./hcl/syntax/parser.ts";
import { loadRoot, type Module, type ModuleSource, workingFolder } from "./load.ts";
import { ModuleFiles, type ReadPermit } from "./module-files.ts";
import { type Child, ModuleInstance, type UnreadModule } from "./module-instance.ts";
import type { Resource } from "./resource.ts";
import { type AttributeLookup, EvaluationRun, type RemoteLookup } from "./run.ts";
import { readInputs, type VariableOptions } from "./variables.ts";

export interface ConfigurationOptions extends VariableOptions {
  readonly known?: AttributeLookup;
  /** Defaults to the workspace selected in the folder, and is otherwise unknown. */
  readonly workspace?: string;
  readonly remote?: RemoteLookup;
  readonly permit?: ReadPermit;
  /** What every address starts with, for a root that is seen from another. */
  readonly prefix?: string;
}

/** Terraform or OpenTofu source. Nothing is evaluated until it is asked for, and then only once. */
export interface Configuration {
  /** The managed and data instances of these types, in every module. */
  resources(types: readonly string[]): Resource[];
  /** The instance at an address, such as that of a reference. */
  resource(address: string): Resource | undefined;
  unreadModules(): UnreadModule[];
  /** The root module's outputs, as an object. */
  readonly outputs: Value;
  backend(): ReturnType<ModuleInstance["backend"]>;
  /** The names of the root module's variables. */
  readonly variables: readonly string[];
  /**
   * Runs `read`, in which `file()` works; elsewhere it gives an unknown. `read` is interrupted by an exception and
   * run again for each file, so it must have no side effects and must let exceptions other than `InputError` pass.
   */
  withFiles<T>(read: () => T): Promise<T>;
}

/** Takes a folder, a file, or a module that is already loaded. Runs no program and fetches nothing. */
export async function evaluateConfiguration(
  path: string | Module,
  files: Files,
  options: ConfigurationOptions = {},
): Promise<Configuration> {
  const parser = await loadParser();
  const source = typeof path === "string" ? await loadRoot(path, files, parser) : path;
  const inputs = await readInputs(source, options, files, parser);
  const workspace = options.workspace ?? (await selectedWorkspace(workingFolder(source), files));
  const moduleFiles = new ModuleFiles(files, source.folder, parser, options.permit);
  const run = new EvaluationRun(moduleFiles, source.folder, workspace, options.known, options.remote);
  const root = new ModuleInstance(run, source, options.prefix ?? "", (name) => inputs.get(name));
  return {
    resources: (types) => listResources(root, types),
    resource: (address) => findResource(root, address),
    unreadModules: () => listUnreadModules(root),
    outputs: root.value,
    backend: () => root.backend(),
    variables: [...source.variables.keys()],
    withFiles: (read) => moduleFiles.whileReading(read),
  };
}

export async function selectedWorkspace(folder: string, files: Files): Promise<string | undefined> {
  const file = posix.join(folder, ".terraform/environment");
  return ((await files.kind(file)) === "file" && (await readText(files, file)).trim()) || undefined;
}

/** Whether a module, or one below it, passes the test. */
export function someModule(module: ModuleSource, test: (module: ModuleSource) => boolean): boolean {
  if (test(module)) return true;
  return typeof module === "object" && [...module.children.values()].some((child) => someModule(child, test));
}

/** Expands only the calls that lead to a module that passes the test. */
function expandChildren(module: ModuleInstance, test: (source: ModuleSource) => boolean): Child[] {
  return [...module.source.calls].flatMap(([name, block]) => {
    const source = module.source.children.get(name);
    return source && someModule(source, test) ? module.expandCall(name, block).instances : [];
  });
}

function listResources(module: ModuleInstance, types: readonly string[]): Resource[] {
  const matchingBlocks = (source: ModuleSource): [string, Block][] =>
    typeof source === "string" ? [] : [...source.resources].filter(([, { labels }]) => types.includes(labels[0] ?? ""));
  const children = expandChildren(module, (source) => matchingBlocks(source).length > 0);
  return [
    ...matchingBlocks(module.source).flatMap(([key, block]) => module.expandResource(key, block).instances),
    ...children.flatMap((child) => (child instanceof ModuleInstance ? listResources(child, types) : [])),
  ];
}

const indexByAddress = memoiseWeak((all: readonly { address: string }[]) => new Map(all.map((it) => [it.address, it])));

function findByAddress<T extends { readonly address: string }>(all: readonly T[], address: string): T | undefined {
  return indexByAddress(all).get(address) as T | undefined;
}

function findResource(module: ModuleInstance, address: string): Resource | undefined {
  const rest = address.slice(qualify(module.address, "").length);
  const [call] = rest.startsWith("module.") ? splitModuleCalls(rest) : [];
  if (call) {
    const { step, name } = call;
    const declared = module.source.calls.get(name);
    const children = declared && module.expandCall(name, declared).instances;
    const child = children && findByAddress(children, qualify(module.address, step));
    return child instanceof ModuleInstance ? findResource(child, address) : undefined;
  }
  const key = rest.replace(/\[.*/s, "");
  const block = module.source.resources.get(key);
  return block && findByAddress(module.expandResource(key, block).instances, address);
}

function listUnreadModules(module: ModuleInstance): UnreadModule[] {
  const children = expandChildren(module, (source) => typeof source === "string" || source.unread !== undefined);
  const below = children.flatMap((child) => (child instanceof ModuleInstance ? listUnreadModules(child) : [child]));
  return [...present([module.unread()]), ...below];
}

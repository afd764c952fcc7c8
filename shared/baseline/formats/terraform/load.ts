import { posix } from "node:path";
import * as z from "zod";
import { readText } from "../../../input/text.ts";
import { attempt, InputError, RefusedRead } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { checkLimit } from "../../values/limits.ts";
import { collectDeclarations, type Declarations, literalArgument, mergeDeclarations } from "./declarations.ts";
import type { Block, Body } from "./hcl/syntax/ast.ts";
import { parseJsonExpression } from "./hcl/syntax/json.ts";
import type { HclParser } from "./hcl/syntax/parser.ts";
import { jsonToBody } from "./json-syntax.ts";
import { isSourceFile } from "./recognise.ts";
import { loadStandIn } from "./stand-ins/load.ts";
import type { Unit } from "./terragrunt/unit.ts";

/** A module's source, with that of the modules it calls. */
export interface Module extends Declarations {
  readonly folder: string;
  /** By the name of the call. */
  readonly children: ReadonlyMap<string, ModuleSource>;
  /** Set for a module that is not the user's own code. */
  readonly provenance?: "download" | "stand-in";
  /** Set if some of what the call declares may be missing. The reason follows the module's name. */
  readonly unread?: { readonly reason: string; readonly call: Block };
  /** The Terragrunt unit that deploys it. */
  readonly unit?: Unit;
  /** It is written to be called, and is read as a root. Its variables have no value for that one reason. */
  readonly lacksCaller?: boolean;
}

/** The folder in which the user runs Terraform or Terragrunt. */
export function workingFolder({ unit, folder }: Module): string {
  return unit?.folder ?? folder;
}

/** A string says why the module could not be read. */
export type ModuleSource = Module | string;

const Manifest = z.object({ Modules: z.array(z.object({ Key: z.string(), Dir: z.string() })) });
type Download = z.infer<typeof Manifest>["Modules"][number];

/** Reads a folder, or some files of one, and every module that it calls and that is on disk. */
export async function loadRoot(source: string | readonly string[], files: Files, parser: HclParser): Promise<Module> {
  const named = [source].flat();
  const [path = "."] = named;
  const kind = await files.kind(path);
  if (!kind) throw new InputError("there is no such file or folder", { file: path });
  const folder = kind === "folder" ? posix.join(path, ".") : posix.dirname(path);
  const loader = new Loader(files, parser, folder, await readDownloads(folder, files));
  const declarations = await (kind === "folder" ? loader.readFolder(folder) : loader.readWithSiblings(named, folder));
  if (!declarations) throw new InputError("this folder has no Terraform files", { file: path });
  return loader.link(declarations, folder, []);
}

/** Several folders as one module, in which a later file replaces one of its name. `added` and `base` add to it. */
export async function loadMerged(
  folders: readonly string[],
  added: readonly Body[],
  files: Files,
  parser: HclParser,
  base?: Module,
): Promise<Module | undefined> {
  const [folder = "."] = folders;
  const loader = new Loader(files, parser, folder, await readDownloads(folder, files));
  const paths = new Map<string, string>();
  for (const each of folders) for (const path of await loader.sourcesIn(each)) paths.set(posix.basename(path), path);
  const declarations = await loader.readFiles([...paths.values()], added);
  const own = declarations && (await loader.link(declarations, folder, []));
  if (!own || !base) return own;
  return { ...base, ...mergeDeclarations(base, own), folder, children: new Map([...base.children, ...own.children]) };
}

async function readDownloads(root: string, files: Files): Promise<Download[]> {
  const file = posix.join(root, ".terraform/modules/modules.json");
  if ((await files.kind(file)) !== "file") return [];
  const text = await readText(files, file);
  try {
    return Manifest.parse(JSON.parse(text)).Modules;
  } catch {
    throw new InputError("the list of downloaded modules is damaged; run `terraform init` again", { file });
  }
}

class Loader {
  private readonly folders = new Map<string, Declarations | undefined>();
  private calls = 0;

  constructor(
    private readonly files: Files,
    private readonly parser: HclParser,
    private readonly root: string,
    private readonly downloads: readonly Download[],
  ) {}

  async link(declarations: Declarations, folder: string, callPath: readonly string[]): Promise<Module> {
    const children = new Map<string, ModuleSource>();
    for (const [name, call] of declarations.calls) {
      checkLimit("levels of modules", callPath.length + 1, call.range);
      checkLimit("module calls", ++this.calls, call.range);
      children.set(name, await this.loadChild(call, folder, [...callPath, name]));
    }
    return { ...declarations, folder, children };
  }

  /** The reason for a failure never shows a remote source, which may hold credentials. */
  private async loadChild(call: Block, from: string, callPath: readonly string[]): Promise<ModuleSource> {
    const source = literalArgument(call, "source")?.replaceAll("\\", "/");
    const isLocal = source !== undefined && /^\.\.?(\/|$)/.test(source);
    const folder = isLocal ? posix.join(from, source, ".") : this.downloadFolder(callPath.join("."));
    const declarations = folder === undefined ? undefined : await attempt(() => this.readFolder(folder));
    if (declarations instanceof InputError) return `cannot be read: ${declarations.message}`;
    if (folder !== undefined && declarations)
      return { ...(await this.link(declarations, folder, callPath)), provenance: isLocal ? undefined : "download" };
    if (isLocal) return `has no Terraform files at ${folder}`;
    return loadStandIn(call, this.parser) ?? "is not downloaded; run `terraform init` first";
  }

  private downloadFolder(key: string): string | undefined {
    const dir = this.downloads.find((download) => download.Key === key)?.Dir.replaceAll("\\", "/");
    return dir === undefined || posix.isAbsolute(dir) ? dir : posix.join(this.root, dir);
  }

  async sourcesIn(folder: string): Promise<string[]> {
    const names = (await this.files.kind(folder)) === "folder" ? await this.files.list(folder) : [];
    const isShadowed = (name: string): boolean =>
      /\.tf(\.json)?$/.test(name) && names.includes(name.replace(/\.tf(?=(\.json)?$)/, ".tofu"));
    return names.filter((name) => isSourceFile(name) && !isShadowed(name)).map((name) => posix.join(folder, name));
  }

  async readFolder(folder: string): Promise<Declarations | undefined> {
    if (!this.folders.has(folder)) this.folders.set(folder, await this.readFiles(await this.sourcesIn(folder)));
    return this.folders.get(folder);
  }

  /** Named files take their variables and locals from the rest of their folder, provided that it is one module. */
  async readWithSiblings(paths: readonly string[], folder: string): Promise<Declarations | undefined> {
    if (!paths.every((path) => isSourceFile(posix.basename(path)))) return this.readFiles(paths);
    try {
      return await this.readFolder(folder);
    } catch (error) {
      if (!(error instanceof InputError) || error instanceof RefusedRead) throw error;
      return this.readFiles(paths);
    }
  }

  async readFiles(paths: readonly string[], added: readonly Body[] = []): Promise<Declarations | undefined> {
    const primary: Body[] = [];
    const overrides: Body[] = [];
    for (const path of paths) {
      if ((await this.files.kind(path)) === "folder") continue;
      const text = await readText(this.files, path);
      const body =
        path.endsWith(".json") || text.trimStart().startsWith("{")
          ? jsonToBody(parseJsonExpression(text, path), this.parser)
          : this.parser.file(text, path);
      const [outside] = body.attributes;
      if (outside) throw new InputError(`"${outside[0]}" is set outside any block`, outside[1].range);
      (/(^|[/_])override\.(tf|tofu)(\.json)?$/.test(path) ? overrides : primary).push(body);
    }
    overrides.push(...added);
    return primary.length + overrides.length > 0 ? collectDeclarations(primary, overrides) : undefined;
  }
}

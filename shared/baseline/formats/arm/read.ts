// ARM templates and Bicep as a baseline: which files are deployments of their own, and with which parameters.

import { posix } from "node:path";
import type { Document } from "../../../input/document.ts";
import { lineFinder, readText } from "../../../input/text.ts";
import { append, present } from "../../../util/collections.ts";
import { attempt, InputError, LimitError } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { MAY_CHANGE } from "../../model/apply.ts";
import type { BaselinePart, UnreadSource } from "../../model/baseline.ts";
import type { BicepCompiler } from "../../model/bicep.ts";
import type { DeploymentInputs, LoadedSource } from "../../model/format.ts";
import { type FoundPath, fileOf } from "../../path-contents.ts";
import { unreadAllowlist, unreadPart } from "../../unread-parts.ts";
import { allowlistOffset } from "./allowlists.ts";
import { BicepReader, type BicepTemplate } from "./bicep.ts";
import { withoutComments } from "./bicep-source.ts";
import { readDeployment } from "./firewalls.ts";
import { type ParameterFile, ParameterFinder, parseGivenFile, stemOf } from "./parameter-files.ts";
import { armKind, isArmDocument, isBicepFile, parseArmFile } from "./recognise.ts";

const MAY_HOLD_FIREWALL = /networkSecurityGroups|firewallRules|templateLink/i;

// For all the templates of a run together, as each of them may link the same ones again.
const MAX_LINKS_FOLLOWED = 30_000;

/** What one template or Bicep file gave. */
interface Reading {
  readonly file: string;
  readonly sources: readonly LoadedSource[];
  /** The files that were read as parts of it, and so are not read again. */
  readonly used: readonly string[];
}

function unreadBicep(file: string, { firewall, failure = "", deployed }: BicepTemplate, source: string): UnreadSource {
  const part = unreadPart(file, new InputError(failure), [...deployed.values()].join("\n"));
  return {
    ...part,
    cause: { reason: part.reason, key: "Bicep files that are not compiled" },
    remedy: `Run \`bicep build ${file}\`, and keep the template that it writes beside the file.`,
    harmless: !firewall,
    source,
    place: firewall ?? { file },
  };
}

/** Bicep is not compiled for an allowlist alone, as that would not be read. */
function allowlistIn(file: string, { deployed }: BicepTemplate, source: string): LoadedSource[] {
  const code = withoutComments(deployed.get(file) ?? "");
  const offset = allowlistOffset(code);
  if (offset === undefined) return [];
  const part = unreadAllowlist(file, { file, line: lineFinder(code)(offset) });
  const unsimulated = [
    { id: posix.basename(file), kind: "source", ...part.place, reason: MAY_CHANGE, written: () => code },
  ];
  return [{ name: source, parts: [{ unreadSources: [{ ...part, source }], unsimulated }] }];
}

class ArmReader {
  readonly bicep: BicepReader;
  readonly #finder: ParameterFinder;
  #linksFollowed = 0;
  readonly #linked = new Map<string, Document | undefined>();
  /** The Bicep files that are reported as unread. A caller's finding stands for its modules. */
  readonly #reported = new Set<string>();
  /** By Bicep file, the `.bicepparam` files in the tree that use it. */
  readonly bicepParameters = new Map<string, string[]>();

  constructor(
    private readonly files: Files,
    private readonly inputs: DeploymentInputs,
    /** Parameter files that were given by name. They replace those that lie beside a template. */
    private readonly given: readonly string[],
    documents: ReadonlyMap<string, Document>,
    compiler: BicepCompiler | undefined,
  ) {
    this.bicep = new BicepReader(files, compiler);
    this.#finder = new ParameterFinder(files, documents);
  }

  sourceOf(label: string): string {
    const { name } = this.inputs;
    return name?.startsWith(`${label} `) ? name : present([name, label]).join(": ");
  }

  async readBicep(file: string): Promise<Reading> {
    const found = await this.bicep.read(file);
    const name = this.sourceOf(file);
    const isNew = found.failure !== undefined && !this.#reported.has(file);
    if (isNew) for (const each of found.deployed.keys()) this.#reported.add(each);
    const unread = isNew ? [{ name, parts: [{ unreadSources: [unreadBicep(file, found, name)] }] }] : [];
    if (!found.template) return { file, sources: found.failure ? unread : allowlistIn(file, found, name), used: [] };
    const { sources, used } = await this.readTemplate(found.template, [file, ...present([found.compiled])]);
    const modules = [...found.deployed.keys()].filter((each) => each !== file);
    const compiled = modules.map((each) => each.replace(/\.bicep$/i, ".json"));
    return {
      file,
      sources: [...sources, ...unread],
      used: [...used, ...modules, ...compiled, ...present([found.compiled])],
    };
  }

  async readTemplate(template: Document, names: readonly [string, ...string[]]): Promise<Reading> {
    const [file] = names;
    const used = new Set<string>();
    const sources: LoadedSource[] = [];
    const text = JSON.stringify(template.value);
    const sets =
      MAY_HOLD_FIREWALL.test(text) || allowlistOffset(text) !== undefined
        ? await this.#parameterSets(template, names)
        : [];
    for (const parameterFiles of sets) {
      const name = this.sourceOf(
        sets.length > 1 ? `${file} (${posix.relative(posix.dirname(file), parameterFiles[0]?.file ?? "")})` : file,
      );
      const read = (linked: (path: string) => Document | undefined): BaselinePart =>
        readDeployment({
          template,
          file,
          source: name,
          parameterFiles,
          variables: this.inputs.variables ?? {},
          linked,
        });
      sources.push({ name, parts: [await this.#withLinks(read, used)] });
    }
    return { file, sources, used: [...used] };
  }

  /** Evaluation cannot wait for a file, so it is repeated until every template that it links is at hand. */
  async #withLinks(
    read: (linked: (path: string) => Document | undefined) => BaselinePart,
    used: Set<string>,
  ): Promise<BaselinePart> {
    for (;;) {
      const part = read((path) => {
        if (++this.#linksFollowed > MAX_LINKS_FOLLOWED)
          throw new LimitError("the templates link one another more than the limit of 30,000 times", { file: path });
        used.add(path);
        return this.#linked.get(path);
      });
      const missing = [...used].filter((path) => !this.#linked.has(path));
      if (missing.length === 0) return part;
      for (const path of missing) this.#linked.set(path, parseArmFile((await this.bicep.text(path)) ?? "", path));
    }
  }

  /** Each set is one deployment. */
  async #parameterSets(template: Document, names: readonly [string, ...string[]]): Promise<ParameterFile[][]> {
    const isFor = async (file: string): Promise<boolean> => names.includes((await this.bicep.uses(file))[0] ?? "");
    const given: (ParameterFile | undefined)[] = [];
    for (const file of this.given) {
      if (!isBicepFile(file)) given.push(parseGivenFile(await readText(this.files, file), file));
      else if (await isFor(file)) given.push(await this.bicep.parameters(file));
    }
    if (given.some(Boolean)) return [present(given)];
    const { bicep } = await this.#finder.folder(posix.dirname(names[0]));
    let found = await this.#finder.beside(template, names);
    for (const file of new Set([...bicep, ...(this.bicepParameters.get(names[0]) ?? [])])) {
      if (!(await isFor(file))) continue;
      const own = await this.bicep.parameters(file);
      const isCompiled = (other: ParameterFile): boolean =>
        stemOf(other.file).replace(/\.parameters$/, "") === stemOf(file);
      if (!own.unread || !found.some(isCompiled)) found = [...found.filter((other) => !isCompiled(other)), own];
    }
    return found.length > 0 ? found.map((each) => [each]) : [[]];
  }
}

/** In a tree, a template that cannot be read is reported and the rest is judged. */
function unreadFile(file: string, source: string, error: InputError, document: Document | undefined): Reading {
  const part = unreadPart(file, error, document && JSON.stringify(document.value));
  return { file, sources: [{ name: source, parts: [{ unreadSources: [{ ...part, source }] }] }], used: [] };
}

/** Reads the ARM and Bicep files at several baseline paths together, since one may be a part of another. */
export async function readArm(
  found: readonly FoundPath[],
  inputs: DeploymentInputs,
  files: Files,
  compiler: BicepCompiler | undefined,
): Promise<LoadedSource[]> {
  const documents = new Map(
    found.flatMap((each) => each.documents.filter(isArmDocument)).map((each) => [fileOf(each), each]),
  );
  const named = new Set(found.map(({ path }) => path));
  const isParameters = (file: string): boolean =>
    /\.bicepparam$/i.test(file) || armKind(documents.get(file)?.value) === "parameters";
  const given = [...named].filter((path) => documents.has(path) && isParameters(path));
  const reader = new ArmReader(files, inputs, [...given, ...(inputs.variableFiles ?? [])], documents, compiler);
  const [entries, modules] = [new Set([...documents.keys()].filter((file) => !isParameters(file))), new Set<string>()];
  for (const file of [...documents.keys()].filter(isBicepFile)) {
    const uses = await reader.bicep.uses(file);
    if (!isParameters(file)) for (const used of uses) modules.add(used);
    else if (uses[0] && /\.bicep$/i.test(uses[0])) append(reader.bicepParameters, uses[0], file);
  }
  for (const file of reader.bicepParameters.keys()) if (await attempt(() => reader.bicep.text(file))) entries.add(file);
  if (entries.size === 0 && given[0])
    throw new InputError("this is a parameter file: give it with --var-file, beside its template", { file: given[0] });

  const readings: Reading[] = [];
  const used = new Set<string>();
  // Bicep comes before what it compiles to, and a module is read by itself only if no caller could be read.
  const rank = (file: string): number => (isBicepFile(file) ? Number(modules.has(file)) : 2);
  for (const file of [...entries].sort((a, b) => rank(a) - rank(b))) {
    if (used.has(file)) continue;
    const document = isBicepFile(file) ? undefined : documents.get(file);
    const read = (): Promise<Reading> => (document ? reader.readTemplate(document, [file]) : reader.readBicep(file));
    const result = await attempt(read);
    if (result instanceof InputError && named.has(file)) throw result;
    const reading = result instanceof InputError ? unreadFile(file, reader.sourceOf(file), result, document) : result;
    for (const each of reading.used) if (each !== file) used.add(each);
    readings.push(reading);
  }
  const sources = readings
    .filter(({ file }) => !used.has(file))
    .flatMap((each) => each.sources)
    .filter(holdsAnything);
  const notices = [
    `${[...named].join(", ")}: no ARM template or Bicep file declares a network security group or rule.`,
  ];
  return sources.length > 0 ? sources : [{ name: undefined, parts: [{ notices }] }];
}

function holdsAnything({ parts }: LoadedSource): boolean {
  return parts.some(
    ({ firewalls = [], attachments = [], unreadSources = [] }) =>
      firewalls.length + attachments.length + unreadSources.length > 0,
  );
}

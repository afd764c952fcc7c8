// Gives the template of a Bicep file: the compiled one that lies beside it, or else the compiler's.
import { posix } from "node:path";
import type { Document } from "../../../input/document.ts";
import { lineFinder } from "../../../input/text.ts";
import { memoise } from "../../../util/cache.ts";
import type { Place } from "../../../util/errors.ts";
import type { Files } from "../../../util/io.ts";
import { type BicepCompiler, type BicepResult, NO_COMPILER } from "../../model/bicep.ts";
import { placedInBicep } from "./bicep-places.ts";
import {
  deployedBy,
  firewallOffset,
  gatherSources,
  isOutOfDate,
  type Sources,
  sourceText,
  usedBy,
  withoutComments,
} from "./bicep-source.ts";
import { type ParameterFile, toParameterFile } from "./parameter-files.ts";
import { armKind, field, parseArmFile, parseArmJson, textField } from "./recognise.ts";

export interface BicepTemplate {
  /** The file and its modules. */
  readonly deployed: Sources;
  /** Where it first declares a firewall, if it plainly does. */
  readonly firewall?: Place;
  readonly template?: Document;
  /** The file of the compiled template beside it, whether or not that was used. */
  readonly compiled?: string;
  /** Why it was not read, or was read from a template that is out of date. */
  readonly failure?: string;
}

const REGISTRY_MODULE = /^[ \t]*module\s+\w+\s+'(br|ts)[:/]/m;

export class BicepReader {
  readonly text: (file: string) => Promise<string | undefined> = memoise((file: string) =>
    sourceText(this.files, file),
  );

  constructor(
    private readonly files: Files,
    private readonly compiler: BicepCompiler | undefined,
  ) {}

  async uses(file: string): Promise<string[]> {
    return usedBy(file, (await this.text(file)) ?? "");
  }

  async #compile(entry: string, sources: Sources): Promise<BicepResult> {
    return (this.compiler ?? NO_COMPILER)({ entry, sources });
  }

  /** The quickstart templates compile main.bicep to azuredeploy.json. */
  async compiledBeside(file: string): Promise<{ file: string; text: string; document: Document } | undefined> {
    const own = file.replace(/\.bicep$/i, ".json");
    for (const path of [
      own,
      ...(posix.basename(file) === "main.bicep" ? [file.replace(/main\.bicep$/, "azuredeploy.json")] : []),
    ]) {
      const text = (await this.text(path)) ?? "";
      const document = parseArmFile(text, path);
      const isGenerated = field(field(document?.value, "metadata"), "_generator") !== undefined;
      if (document && armKind(document.value) === "template" && (path === own || isGenerated))
        return { file: path, text, document };
    }
    return undefined;
  }

  /** Code that cannot hold a firewall is not compiled, as that takes seconds. */
  async read(file: string): Promise<BicepTemplate> {
    const sources = await gatherSources(file, this.text);
    const deployed = deployedBy(file, sources);
    const [firewall] = [...deployed].flatMap(([path, text]) => {
      const offset = firewallOffset(path, text);
      return offset === undefined ? [] : { file: path, line: lineFinder(text)(offset) };
    });
    const beside = await this.compiledBeside(file);
    const template = beside && placedInBicep(beside.document, file, sources);
    const found = { deployed, firewall, template, compiled: beside?.file };
    if (beside && !isOutOfDate(deployed, beside.text)) return found;
    if (!firewall && ![...deployed.values()].some((text) => REGISTRY_MODULE.test(text))) return found;
    const result = await this.#compile(file, sources);
    if ("output" in result)
      return { ...found, template: placedInBicep(parseArmJson(result.output, file), file, sources) };
    return {
      ...found,
      failure: `${beside ? `${beside.file} is out of date` : "no compiled template lies beside it"}, and ${result.failure}`,
    };
  }

  async parameters(file: string): Promise<ParameterFile> {
    const sources = await gatherSources(file, this.text);
    const result = await this.#compile(file, sources);
    if ("failure" in result) {
      const names = Array.from(
        withoutComments(sources.get(file) ?? "").matchAll(/^[ \t]*param\s+(\w+)/gm),
        ([, name = ""]) => name.toLowerCase(),
      );
      return { file, entries: new Map(), unread: { reason: result.failure, names } };
    }
    const printed = parseArmJson(result.output, file);
    const document = parseArmJson(textField(printed.value, "parametersJson"), file);
    return toParameterFile(placedInBicep(document, file, sources), file);
  }
}

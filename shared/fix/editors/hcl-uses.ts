// Finds the other uses of a Terraform value. The proof sees only firewall rules, so it would miss harm to those uses.
// Names are matched as text, which errs on the side of caution.

import { posix } from "node:path";
import type { Block } from "../../baseline/formats/terraform/hcl/syntax/ast.ts";
import { LIST_KINDS } from "../../model/service-lists/kinds.ts";
import { memoise, memoiseBy, memoiseWeak } from "../../util/cache.ts";
import { append, groupBy } from "../../util/collections.ts";
import type { Place } from "../../util/errors.ts";
import type { TextRange } from "../text-edits.ts";
import { calledFolders, sourceOf } from "./hcl-calls.ts";
import { declaresRules, folderOf, type HclFile, type HclSite, isTerragrunt, keyText } from "./hcl-file.ts";

/** An attribute that a value reaches, and that does not merely pass it on. */
interface Reader extends Pick<HclSite, "file" | "blocks" | "name"> {
  readonly text: string;
}

const NAMES = /(?<![\w.-])(data\.)?[a-z][\w-]*\.[\w-]+/g;

const slice = ({ text }: HclFile, { start, end }: TextRange): string => text.slice(start, end);

export function refersTo(text: string, name: string): boolean {
  return new RegExp(`(?<![\\w.-])${name.replace(/[^\w-]/g, "\\$&")}(?![\\w-])`).test(text);
}

/** The places in a range where exactly this name is read. */
export function findReferences(file: HclFile, range: TextRange, name: string): TextRange[] {
  return [...slice(file, range).matchAll(NAMES)]
    .filter(([text]) => text === name)
    .map(({ index }) => ({ start: range.start + index, end: range.start + index + name.length }));
}

/** The name under which an attribute's value is passed on. */
export function passedOnAs({ blocks: [block], name }: Pick<HclSite, "blocks" | "name">): string | undefined {
  if (!block) return `var.${name}`;
  if (block.type === "variable") return `var.${block.labels[0]}`;
  if (block.type === "locals") return `local.${name}`;
  return block.type === "module" && !["for_each", "count"].includes(name) ? `var.${name}` : undefined;
}

function listAttributes(file: HclFile, blocks: readonly Block[]): Reader[] {
  const { attributes, blocks: nested } = blocks.at(-1) as Block;
  const own = [...attributes].map(([name, each]) => ({ file, blocks, name, text: slice(file, each.expression.range) }));
  return [...own, ...nested.flatMap((inner) => listAttributes(file, [...blocks, inner]))];
}

const readersByName = memoiseWeak((files: readonly HclFile[]) => {
  const readers = new Map<string, Reader[]>();
  for (const file of files) {
    for (const block of file.body.blocks.filter(({ type }) => type !== "variable")) {
      for (const reader of listAttributes(file, [block]))
        for (const name of reader.text.match(NAMES) ?? []) append(readers, name, reader);
    }
  }
  return readers;
});

/** The attributes that read what this one passes on. Undefined if it passes nothing on to code that was read. */
function nextReaders(files: readonly HclFile[], reader: Reader): readonly Reader[] | undefined {
  const { file, blocks } = reader;
  const [block] = blocks;
  const name = passedOnAs(reader);
  const all = name === undefined ? undefined : (readersByName(files).get(name) ?? []);
  // A variable file does not say which root it is for.
  if (!all || !block) return all;
  const folders = block.type === "module" ? calledFolders(files, { file, block }) : [folderOf(file)];
  return folders.length > 0 ? all.filter((each) => folders.includes(folderOf(each.file))) : undefined;
}

/** The key of Terragrunt's `inputs` that holds the site. */
function inputName({ name, parents, expression }: HclSite): string | undefined {
  const inputs = parents.at(-1);
  const value = parents.at(-2) ?? expression;
  if (name !== "inputs" || inputs?.kind !== "object") return undefined;
  const [key] = inputs.entries.find((entry) => entry[1] === value) ?? [];
  return key && keyText(key);
}

const readersFrom = memoiseWeak((files: readonly HclFile[]) =>
  memoiseBy(
    (first: Reader): Reader[] => {
      const reached = new Set([first]);
      for (const reader of reached) for (const next of nextReaders(files, reader) ?? []) reached.add(next);
      return [...reached].filter((reader) => !nextReaders(files, reader));
    },
    ({ file, blocks, name }) => `${file.path} ${blocks.at(-1)?.range.start} ${name}`,
  ),
);

/** Follows a value through locals, variables and the arguments of modules. */
function findReaders(site: HclSite): Reader[] {
  const { files, file, blocks, attribute } = site;
  const name = (isTerragrunt(file) && inputName(site)) || site.name;
  const first = { file, blocks, name, text: slice(file, attribute.expression.range) };
  return readersFrom(files)(first);
}

/** An argument of a registry module that is not downloaded, and that is known to make nothing but rules of it. */
function isRuleArgument({ blocks: [block], name }: Reader): boolean {
  const source = block?.type === "module" ? sourceOf(block) : "";
  return (
    /terraform-aws-modules\W/.test(source) && /security.group|endpoint_public_access_cidrs/.test(`${source} ${name}`)
  );
}

/** A call's `for_each` hands its value to the arguments that read `each`. */
function isLoopOfRules(files: readonly HclFile[], { file, blocks, name }: Reader): boolean {
  if (blocks[0]?.type !== "module" || name !== "for_each") return false;
  const fed = listAttributes(file, blocks).filter(({ text }) => refersTo(text, "each.value"));
  const ends = fed.flatMap(readersFrom(files));
  return ends.every((each) => declaresRules(each.blocks[0]) || isRuleArgument(each));
}

/** A conditional rule may exist under other variables, where no proof has seen it. */
function isConditional({ file, blocks }: Reader): boolean {
  return blocks.some(({ attributes }) =>
    ["count", "for_each"].some((name) => {
      const range = attributes.get(name)?.expression.range;
      return range !== undefined && slice(file, range).includes("?");
    }),
  );
}

/** Whether only firewall rules read a value: the engine would not notice a route that lost its `0.0.0.0/0`. */
export function servesOnlyRules(site: HclSite): boolean {
  // Of Terragrunt's values, only plain inputs are followed.
  if (isTerragrunt(site.file) && (site.blocks.length > 0 || !inputName(site))) return false;
  // What is passed to a module is this deployment's own, and the proof sees all that the module makes of it.
  const isUnseen = (reader: Reader): boolean =>
    site.blocks.length > 0 && folderOf(reader.file) === folderOf(site.file) && isConditional(reader);
  return findReaders(site).every(
    (reader) =>
      (declaresRules(reader.blocks[0]) && !isUnseen(reader)) ||
      isRuleArgument(reader) ||
      isLoopOfRules(site.files, reader),
  );
}

/** Whether one attribute alone reads the value, or the two ends of one range do. */
export function hasOneReader(site: HclSite): boolean {
  return new Set(findReaders(site).map(({ blocks }) => blocks.at(-1))).size <= 1;
}

/** Whether a list that blocks reads the value. It is no firewall, so the proof would not see it change. */
export function feedsBlocklist(site: HclSite, isAllowlist: (place: Place) => boolean): boolean {
  return findReaders(site).some(({ file, blocks: [block], blocks }) => {
    if (!block) return false;
    const isSet = LIST_KINDS.some(
      ({ terraform }) => terraform.usedByWebAcls && terraform.resources.includes(block.labels[0] ?? ""),
    );
    if (isSet) return !isAllowlist({ file: file.path, line: block.range.line });
    const policy = slice(file, (blocks[1] ?? block).range);
    return /"Deny"/.test(policy) && /(?<!Not)IpAddress/.test(policy) && !policy.includes("NotIpAddress");
  });
}

/** Terraform cannot plan a `for_each` whose keys it does not know, and a new gateway's address is unknown until applied. */
function becomesKey(site: HclSite): boolean {
  const isInMapValue = site.parents.at(-1)?.kind === "object";
  return findReaders(site).some(
    ({ blocks, name, text }) =>
      blocks.length === 1 && name === "for_each" && !(isInMapValue && /^([\w.-]+$|\{(?!\s*for\b))/.test(text)),
  );
}

/** The source text of each thing that a module declares, by the name that refers to it. */
function indexDeclarations(files: readonly HclFile[]): Map<string, string> {
  const named = files.flatMap((file) =>
    file.body.blocks.flatMap(({ type, labels, attributes, range }): [string, string][] =>
      type === "locals"
        ? [...attributes].map(([name, attribute]) => [`local.${name}`, slice(file, attribute.range)])
        : [[(type === "resource" ? labels : [type, ...labels]).join("."), slice(file, range)]],
    ),
  );
  // Providers with aliases share a name.
  return new Map([...groupBy(named, ([name]) => name)].map(([name, same]) => [name, same.join("\n")]));
}

const declarationsByFolder = memoiseWeak((files: readonly HclFile[]) =>
  memoise((folder: string) => indexDeclarations(files.filter(({ path }) => posix.dirname(path) === folder))),
);

/** Whether the expression, or a provider, depends on the block or local that holds the site. */
function closesCycle({ files, file, blocks: [block], name }: HclSite, expression: string): boolean {
  const declared = declarationsByFolder(files)(posix.dirname(file.path));
  const needed = new Set([...(expression.match(NAMES) ?? []), "provider.aws", "provider.azurerm"]);
  for (const each of needed) for (const next of declared.get(each)?.match(NAMES) ?? []) needed.add(next);
  const { type, labels } = block as Block;
  return needed.has(type === "locals" ? `local.${name}` : (type === "resource" ? labels : [type, ...labels]).join("."));
}

/** Whether Terraform could still plan with these references at the site. */
export function canRefer(site: HclSite, expressions: readonly string[]): boolean {
  const takesReferences = ["resource", "data", "locals", "module"].includes(site.blocks[0]?.type ?? "");
  return (
    takesReferences &&
    !isTerragrunt(site.file) &&
    !becomesKey(site) &&
    !expressions.some((expression) => closesCycle(site, expression))
  );
}

// Replaces one Terraform expression with any number of others, in whatever form its position allows.

import type { Block, Expression } from "../../baseline/formats/terraform/hcl/syntax/ast.ts";
import { present } from "../../util/collections.ts";
import {
  detectNewline,
  editedPart,
  endOfLine,
  replacePart,
  startOfLine,
  type TextEdit,
  type TextRange,
  wholeLines,
} from "../text-edits.ts";
import { declaresRules, encloses, type HclFile, type HclSite, keyText } from "./hcl-file.ts";
import { refersTo, servesOnlyRules } from "./hcl-uses.ts";

const ONE_SOURCE_EACH = /^aws_vpc_security_group_(in|e)gress_rule$/;

export function splice({ path }: HclFile, { start, end }: TextRange, text: string): TextEdit {
  return { file: path, start, end, text };
}

/** `name_2`, `name_3` and so on, skipping names that are taken. */
export function freeNames(name: string, count: number, isTaken: (name: string) => boolean): string[] {
  const names: string[] = [];
  for (let number = 2; names.length < count; number++)
    if (!isTaken(`${name}_${number}`)) names.push(`${name}_${number}`);
  return names;
}

/** Adds copies of a block after it. Copies of a resource get unused names. */
export function copyBlock({ files, file }: HclSite, block: Block, texts: readonly string[]): TextEdit {
  const [type, own = ""] = block.labels;
  const isTaken = (name: string): boolean =>
    files.some(({ body }) => body.blocks.some(({ labels }) => labels[0] === type && labels[1] === name));
  const names = block.type === "resource" ? freeNames(own, texts.length, isTaken) : [];
  const indent = file.text.slice(startOfLine(file.text, block.range.start), block.range.start);
  const copies = texts.map((text, index) => {
    const suffix = names[index]?.slice(own.length) ?? "";
    return detectNewline(file.text).repeat(2) + indent + text.replace(/"?(?<!\s)\s*\{/, (end) => suffix + end);
  });
  const end = endOfLine(file.text, block.range.end);
  return splice(file, { start: end, end }, copies.join(""));
}

/** For a resource that holds one source: each further source gets a copy of the resource. */
function copyResource(site: HclSite, items: readonly string[]): TextEdit[] {
  const { file, blocks, expression } = site;
  const block = blocks[0] as Block;
  const [first = "", ...rest] = items;
  const texts = rest.map((item) => replacePart(file.text, block.range, expression.range, item));
  return [splice(file, expression.range, first), copyBlock(site, block, texts)];
}

/** Repeats the item of a list, or the entry of a map, that holds the site, once for each of `items`. */
function repeatEntry(parent: Expression, site: HclSite, items: readonly string[]): TextEdit | undefined {
  const { file, expression } = site;
  const render = (whole: TextRange): string[] =>
    items.map((item) => replacePart(file.text, whole, expression.range, item));
  if (parent.kind === "tuple") {
    const list = parent.items.map(({ range: { start, end } }) => ({ start, end }));
    const index = list.findIndex((item) => encloses(item, expression.range));
    return { file: file.path, list, commas: true, index, items: render(list[index] as TextRange) };
  }
  if (parent.kind !== "object" || items.length === 0) return undefined;
  const [key, value] =
    parent.entries.find((entry) => entry.some(({ range }) => encloses(range, expression.range))) ?? [];
  const name = key && keyText(key);
  if (!key || !value || name === undefined) return undefined;
  const whole = { start: key.range.start, end: value.range.end };
  const names = freeNames(name, items.length - 1, (free) => parent.entries.some(([other]) => keyText(other) === free));
  const [first = "", ...rest] = render(whole);
  const copies =
    key === expression ? rest : rest.map((text, index) => text.replace(name, () => names[index] as string));
  const prefix = file.text.slice(startOfLine(file.text, whole.start), whole.start);
  const end = endOfLine(file.text, whole.end);
  const tail = file.text.slice(whole.end, end);
  if (prefix.trim() || !/^\s*(?:,\s*)?(#|\/\/|$)/.test(tail)) return splice(file, whole, [first, ...copies].join(", "));
  const lines = copies.map((copy) => detectNewline(file.text) + prefix + copy + (/^\s*,/.test(tail) ? "," : ""));
  return splice(file, { start: whole.start, end }, first + tail + lines.join(""));
}

/** Where only one value fits, offers to repeat each entry that encloses it, such as that of a `for_each` map. */
export function repeatEnclosing(site: HclSite, items: readonly string[]): TextEdit[][] {
  // Any other resource that loops over the map would gain an instance too.
  if (items.length < 2 || site.parents[0]?.kind !== "object" || isSourceIp(site) || !servesOnlyRules(site)) return [];
  return present(site.parents.map((parent) => repeatEntry(parent, site, items))).map((edit) => [edit]);
}

/** Whether the site is the one value of a policy's `aws:SourceIp`, which may as well be a list. */
export function isSourceIp({ parents: [parent], expression }: HclSite): boolean {
  const [key] = (parent?.kind === "object" && parent.entries.find(([, value]) => value === expression)) || [];
  return key !== undefined && keyText(key)?.toLowerCase() === "aws:sourceip";
}

/** Returns undefined if the site cannot hold that many values. */
export function writeValues(site: HclSite, items: readonly string[]): TextEdit[] | undefined {
  const { file, blocks, name, attribute, expression } = site;
  const [parent] = site.parents;
  if (parent?.kind === "tuple") return present([repeatEntry(parent, site, items)]);
  if (items.length === 1) return [splice(file, expression.range, items[0] as string)];
  if (items.length > 1 && isSourceIp(site)) return [splice(file, expression.range, `[${items.join(", ")}]`)];
  if (items.length === 0 || parent || !declaresRules(blocks[0])) return undefined;
  if (name.endsWith("_address_prefix") && !blocks.at(-1)?.attributes.has(`${name}es`)) {
    const { start } = attribute.range;
    const plural = splice(file, { start, end: start + name.length }, `${name}es`);
    return [plural, splice(file, expression.range, `[${items.join(", ")}]`)];
  }
  const holdsOne = blocks.length === 1 && ONE_SOURCE_EACH.test(blocks[0]?.labels[0] ?? "");
  return holdsOne ? copyResource(site, items) : undefined;
}

/** An NSG rule holds one address family, so the IPv6 sources get a copy of it with this priority. */
export function splitByFamily(site: HclSite, ipv4: string[], ipv6: string[], priority: number): TextEdit[] | undefined {
  const { file, blocks } = site;
  const block = blocks.at(-1);
  const [name, rank] = ["name", "priority"].map((key) => block?.attributes.get(key)?.expression);
  const isRepeated = blocks.some(({ attributes }) => attributes.has("for_each") || attributes.has("count"));
  const [first, second] = [writeValues(site, ipv4), writeValues(site, ipv6)];
  if (!block || isRepeated || name?.kind !== "literal" || !rank || !first || !second) return undefined;
  const label = `"${name.value}-ipv6"`;
  const renamed = [splice(file, name.range, label), splice(file, rank.range, String(priority))];
  const copy = file.text.includes(label) ? undefined : editedPart(file.text, block.range, [...second, ...renamed]);
  return copy === undefined ? undefined : [...first, copyBlock(site, block, [copy])];
}

/** Removes the rule that an argument belongs to. */
export function removeRule({ files, file, blocks }: HclSite): TextEdit[] | undefined {
  const [resource, outer] = blocks;
  if (resource?.type !== "resource" || !declaresRules(resource)) return undefined;
  // A service's rules may lie in a block of its settings.
  const [around = resource, inline] = outer && outer.type !== "dynamic" ? blocks.slice(-2) : [resource, outer];
  if (blocks.length > 2 && outer?.type !== "dynamic" && blocks.some(({ type }) => type === "dynamic")) return undefined;
  // Terraform stops managing a group's rules, and removes none, once it has no block of their kind.
  if (inline && !around.blocks.some((other) => other !== inline && other.type === inline.type)) return undefined;
  const isUsed = files.some(({ text }) => refersTo(text, resource.labels.join(".")));
  if (!inline && (isUsed || !resource.labels[0]?.endsWith("_rule"))) return undefined;
  const { start, end } = wholeLines(file.text, (inline ?? resource).range);
  const blankBefore = /\n(\r?\n)$/.exec(file.text.slice(Math.max(0, start - 3), start))?.[1] ?? "";
  const blankAfter = blankBefore ? "" : (/^\r?\n/.exec(file.text.slice(end, end + 2))?.[0] ?? "");
  return [splice(file, { start: start - blankBefore.length, end: end + blankAfter.length }, "")];
}

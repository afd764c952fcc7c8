// Writes expressions in the place of one in Terraform source, in whatever form the place can hold them.
import type { Block, Expression } from "../../baseline/formats/terraform/hcl/syntax/ast.ts";
import { present } from "../../util/collections.ts";
import { applyEdits, type Edit, endOfLine, lineEndOf, linesOf, type Stretch, startOfLine, withPart } from "../edits.ts";
import { declaresRules, type HclFile, holds, type Site } from "./hcl-file.ts";
import { mentions, servesOnlyRules } from "./hcl-uses.ts";

const ONE_SOURCE_EACH = /^aws_vpc_security_group_(in|e)gress_rule$/;

function splice({ path }: HclFile, { start, end }: Stretch, text: string): Edit {
  return { file: path, start, end, text };
}

/** `name_2`, `name_3` and so on, without those that are taken. */
function freeNames(name: string, count: number, isTaken: (name: string) => boolean): string[] {
  const names: string[] = [];
  for (let number = 2; names.length < count; number++)
    if (!isTaken(`${name}_${number}`)) names.push(`${name}_${number}`);
  return names;
}

/** Adds copies of a block after it. Those of a resource get free names. */
function blockCopies(file: HclFile, block: Block, texts: readonly string[], files: readonly HclFile[]): Edit {
  const [type, own = ""] = block.labels;
  const isTaken = (name: string): boolean =>
    files.some(({ body }) => body.blocks.some(({ labels }) => labels[0] === type && labels[1] === name));
  const names = block.type === "resource" ? freeNames(own, texts.length, isTaken) : [];
  const indent = file.text.slice(startOfLine(file.text, block.range.start), block.range.start);
  const copies = texts.map((text, index) => {
    const suffix = names[index]?.slice(own.length) ?? "";
    return lineEndOf(file.text).repeat(2) + indent + text.replace(/"?\s*\{/, (end) => suffix + end);
  });
  const end = endOfLine(file.text, block.range.end);
  return splice(file, { start: end, end }, copies.join(""));
}

/** These resources hold one source, so each further one is a copy of the resource. */
function asResources({ file, blocks, expression }: Site, items: readonly string[], files: readonly HclFile[]): Edit[] {
  const block = blocks[0] as Block;
  const [first = "", ...rest] = items;
  const texts = rest.map((item) => withPart(file.text, block.range, expression.range, item));
  return [splice(file, expression.range, first), blockCopies(file, block, texts, files)];
}

function keyText(key: Expression): string | undefined {
  if (key.kind === "variable") return key.name;
  return key.kind === "literal" ? String(key.value) : undefined;
}

/** Repeats the item of a list, or the entry of a map, that holds the site, once for each of `items`. */
function repeatedIn(parent: Expression, { file, expression }: Site, items: readonly string[]): Edit | undefined {
  const spell = (whole: Stretch): string[] => items.map((item) => withPart(file.text, whole, expression.range, item));
  if (parent.kind === "tuple") {
    const list = parent.items.map(({ range: { start, end } }) => ({ start, end }));
    const index = list.findIndex((item) => holds(item, expression.range));
    return { file: file.path, list, commas: true, index, items: spell(list[index] as Stretch) };
  }
  if (parent.kind !== "object" || items.length === 0) return undefined;
  const [key, value] = parent.entries.find((entry) => entry.some(({ range }) => holds(range, expression.range))) ?? [];
  const name = key && keyText(key);
  if (!key || !value || name === undefined) return undefined;
  const whole = { start: key.range.start, end: value.range.end };
  const names = freeNames(name, items.length - 1, (free) => parent.entries.some(([other]) => keyText(other) === free));
  const [first = "", ...rest] = spell(whole);
  const copies =
    key === expression ? rest : rest.map((text, index) => text.replace(name, () => names[index] as string));
  const lead = file.text.slice(startOfLine(file.text, whole.start), whole.start);
  const end = endOfLine(file.text, whole.end);
  const tail = file.text.slice(whole.end, end);
  if (lead.trim() || !/^\s*,?\s*(#|\/\/|$)/.test(tail)) return splice(file, whole, [first, ...copies].join(", "));
  const lines = copies.map((copy) => lineEndOf(file.text) + lead + copy + (/^\s*,/.test(tail) ? "," : ""));
  return splice(file, { start: whole.start, end }, first + tail + lines.join(""));
}

/** Where one value has no room for several, the ways to repeat what lies around it: the entry of a `for_each`, say. */
export function repeats(site: Site, items: readonly string[], files: readonly HclFile[]): Edit[][] {
  // Whatever else loops over the map would be made once more too.
  if (items.length < 2 || site.parents[0]?.kind !== "object" || !servesOnlyRules(site, files)) return [];
  return present(site.parents.map((parent) => repeatedIn(parent, site, items))).map((edit) => [edit]);
}

/** Gives nothing where the place cannot hold that many. `files` are all those of the configuration. */
export function put(site: Site, items: readonly string[], files: readonly HclFile[]): Edit[] | undefined {
  const { file, blocks, name, attribute, expression } = site;
  const [parent] = site.parents;
  if (parent?.kind === "tuple") return present([repeatedIn(parent, site, items)]);
  if (items.length === 1) return [splice(file, expression.range, items[0] as string)];
  if (items.length === 0 || parent || !declaresRules(blocks[0])) return undefined;
  if (name.endsWith("_address_prefix") && !blocks.at(-1)?.attributes.has(`${name}es`)) {
    const { start } = attribute.range;
    return [
      splice(file, { start, end: start + name.length }, `${name}es`),
      splice(file, expression.range, `[${items.join(", ")}]`),
    ];
  }
  return blocks.length === 1 && ONE_SOURCE_EACH.test(blocks[0]?.labels[0] ?? "")
    ? asResources(site, items, files)
    : undefined;
}

/** An NSG rule holds one address family, so the IPv6 sources get a copy of it with this priority. */
export function splitByFamily(
  site: Site,
  [ipv4, ipv6]: readonly [readonly string[], readonly string[]],
  priority: number,
  files: readonly HclFile[],
): Edit[] | undefined {
  const { file, blocks } = site;
  const block = blocks.at(-1);
  const [name, rank] = ["name", "priority"].map((key) => block?.attributes.get(key)?.expression);
  const isRepeated = blocks.some(({ attributes }) => attributes.has("for_each") || attributes.has("count"));
  const [first, second] = [put(site, ipv4, files), put(site, ipv6, files)];
  if (!block || isRepeated || name?.kind !== "literal" || !rank || !first || !second) return undefined;
  const label = `"${name.value}-ipv6"`;
  const renamed = [splice(file, name.range, label), splice(file, rank.range, String(priority))];
  const edited = file.text.includes(label) ? undefined : applyEdits(file.text, [...second, ...renamed]);
  if (edited === undefined) return undefined;
  const copy = edited.slice(block.range.start, block.range.end + edited.length - file.text.length);
  return [...first, blockCopies(file, block, [copy], files)];
}

/** Removes the rule that an argument belongs to. */
export function removeRule({ file, blocks }: Site, files: readonly HclFile[]): Edit[] | undefined {
  const [resource, inline] = blocks;
  if (!resource || !declaresRules(resource)) return undefined;
  // Terraform stops managing a group's rules, and removes none, once it has no block of their kind.
  if (inline && !resource.blocks.some((other) => other !== inline && other.type === inline.type)) return undefined;
  const isUsed = files.some(({ text }) => mentions(text, resource.labels.join(".")));
  if (!inline && (isUsed || !resource.labels[0]?.endsWith("_rule"))) return undefined;
  const { start, end } = linesOf(file.text, (inline ?? resource).range);
  const blankBefore = /\n(\r?\n)$/.exec(file.text.slice(Math.max(0, start - 3), start))?.[1] ?? "";
  const blankAfter = blankBefore ? "" : (/^\r?\n/.exec(file.text.slice(end, end + 2))?.[0] ?? "");
  return [splice(file, { start: start - blankBefore.length, end: end + blankAfter.length }, "")];
}

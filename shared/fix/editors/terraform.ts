// Edits Terraform source.

import { posix } from "node:path";
import type { Scalar } from "yaml";
import { literalsOf } from "../../model/rule.ts";
import { cidr, cidrs, IPV4, IPV6, tryCidr } from "../../packets/address.ts";
import { perObject } from "../../util/cache.ts";
import { present, uniqueBy } from "../../util/collections.ts";
import type { Span } from "../../util/errors.ts";
import type { Edit } from "../edits.ts";
import type { Reason, Swap } from "../wish.ts";
import type { Reading } from "../workspace.ts";
import { type Bench, isParty, spelledLike, swappedInText, type Ways, waysOf } from "./editor.ts";
import { put, removeRule, repeats, splitByFamily } from "./hcl-edits.ts";
import { declaresRules, type HclFile, type Site, siteAt, textAt } from "./hcl-file.ts";
import { quoted, referencesAt } from "./hcl-references.ts";
import { servesOnlyRules } from "./hcl-uses.ts";
import { keyOf, type Spot, stretchOf, type YamlFile } from "./yaml-file.ts";

const LAST_PRIORITY = 4096;
const MAX_GUESSES = 4;

const hclFilesOf = perObject(async (reading: Reading): Promise<readonly HclFile[]> => {
  const parser = await (await import("../../baseline/formats/terraform/hcl/syntax/parser.ts")).loadParser();
  return [...reading.contents.keys()]
    .filter((path) => /\.(tf|tofu|tfvars)$/.test(path) && !reading.text(path).trimStart().startsWith("{"))
    .map((path) => ({ path, text: reading.text(path), body: parser.file(reading.text(path), path) }));
});

function siteOf(span: Span | undefined, files: readonly HclFile[]): Site | undefined {
  const file = span && files.find(({ path }) => path === posix.normalize(span.file));
  return file && siteAt(file, span);
}

/** The part of the rule's own argument that gives the party, and nothing else. */
function useOf({ rule, party }: Swap, files: readonly HclFile[]): Site | undefined {
  const site = siteOf(party.argument, files);
  const siblings = literalsOf(rule.remote).filter(({ argument }) => argument?.start === party.argument?.start);
  if (site?.expression.kind !== "tuple") return siblings.length === 1 ? site : undefined;
  const { items } = site.expression;
  const expression = items.length === siblings.length ? items[siblings.indexOf(party)] : undefined;
  return expression && { ...site, expression, parents: [site.expression] };
}

/** Where a gateway's address might be written, if it was given its `/32`, split off a string or the like on its way. */
function guessesAt({ party }: Swap, files: readonly HclFile[]): Site[] {
  const sites = files.flatMap((file) =>
    [...file.text.matchAll(/"([\da-f.:/, ]+)"/gi)]
      .filter(([, text = ""]) => text.split(",").some((entry) => tryCidr(entry.trim())?.equals(party.endpoints)))
      .map(({ 0: text, index }) => siteAt(file, { start: index, end: index + text.length })),
  );
  // A variable file overrides a default.
  return present(sites)
    .sort((a, b) => a.blocks.length - b.blocks.length)
    .slice(0, MAX_GUESSES);
}

function inScalar(swap: Swap, file: YamlFile, spot: Spot<Scalar>): Edit | undefined {
  if (!swap.sources || swap.empties) return undefined;
  const own = stretchOf(spot.node);
  const added = spelledLike(String(spot.node.value), swap.sources).map((source) => file.quote(source, spot.node));
  const items = [...(swap.keeps ? [file.slice(own)] : []), ...added];
  return file.replaceItem(spot, items) ?? (items.length === 1 ? file.splice(own, items[0] as string) : undefined);
}

function inJsonSyntax(swap: Swap, { file: path, line, start }: Span, { yaml }: Bench): Ways {
  const file = yaml(path);
  const spot = file
    .scalarsAt(line)
    .find(({ node }) => stretchOf(node).start === start && isParty(String(node.value), swap));
  const isOurs = swap.everywhere || swap.keeps || spot?.around.some((each) => keyOf(each) === "resource");
  return waysOf([spot && isOurs ? inScalar(swap, file, spot) : undefined]);
}

/** Guesses, in JSON variable files and in what `jsondecode` and `yamldecode` read. */
function inDataFiles(swap: Swap, { reading, yaml }: Bench): Ways {
  const address = swap.party.text.replace(/\/\d+$/, "");
  const edits = [...reading.contents.keys()]
    .filter((path) => /\.(json|ya?ml)$/i.test(path) && reading.text(path).includes(address))
    .flatMap((path) =>
      yaml(path)
        .scalars.filter(({ node }) => isParty(String(node.value), swap))
        .map((spot) => inScalar(swap, yaml(path), spot)),
    );
  return waysOf(edits).slice(0, MAX_GUESSES);
}

const isOnNsg = ({ subject }: Swap): boolean => subject.firewall.kind === "network-security-group";

/** The ways to write the swap's sources at one site, as references or as addresses. */
function written(site: Site, swap: Swap, byReference: boolean, files: readonly HclFile[]): Ways {
  const { party, sources, keeps, everywhere, empties } = swap;
  const [parent] = site.parents;
  const old = site.expression.kind === "literal" ? String(site.expression.value) : undefined;
  if (old?.includes(",")) {
    const text = byReference ? undefined : swappedInText(old, swap);
    return present([text === undefined ? undefined : put(site, [`"${text}"`], files)]);
  }
  // AWS needs a prefix length, and Azure does not.
  const keepsForm = old !== undefined && (!isOnNsg(swap) || (everywhere && !byReference));
  const withLength = keepsForm ? old.includes("/") : !isOnNsg(swap);
  const values = byReference ? referencesAt(site, swap, withLength, files) : sources && quoted(sources, withLength);
  const isOnlyItem =
    parent?.kind === "tuple" && (parent.items.length === 1 || parent.range.start === party.argument?.start);
  if (!values || (empties && isOnlyItem)) return [];
  if (!parent && old === undefined && /(blocks|prefixes)$/.test(site.name)) {
    const list = `[${values.join(", ")}]`;
    return empties ? [] : present([put(site, [keeps ? `concat(${textAt(site)}, ${list})` : list], files)]);
  }
  const items = [...(keeps ? [textAt(site)] : []), ...values];
  return [...present([put(site, items, files)]), ...repeats(site, items, files)];
}

/** Each rule has one of its own set aside, so that the copies of two rules never get the same. */
function sparePriority({ rule, subject }: Swap): number {
  const rules = [subject.firewall, subject.declared].flatMap((each) => each?.[rule.direction]?.rules ?? []);
  const taken = new Set(present(rules.map(({ priority }) => priority)));
  let spare = 0;
  for (const priority of [...taken].sort((a, b) => a - b)) {
    spare = Math.max(spare, priority) + 1;
    while (taken.has(spare)) spare++;
    if (priority === rule.priority) return spare;
  }
  return Infinity;
}

function inBothFamilies(site: Site | undefined, swap: Swap, files: readonly HclFile[]): Ways | Reason {
  const { rule, sources = [], keeps } = swap;
  const priority = sparePriority(swap);
  const [ipv4 = [], ipv6 = []] = [IPV4, IPV6].map((family) =>
    quoted(
      sources.filter((source) => family.covers(cidr(source))),
      false,
    ),
  );
  // Both ends of a rule are of one family.
  const fitsBoth = !keeps && !rule.local?.some(({ text }) => tryCidr(text));
  const edits = site && fitsBoth && priority <= LAST_PRIORITY && splitByFamily(site, [ipv4, ipv6], priority, files);
  return edits ? [edits] : "Azure needs one rule for each address family, and this rule cannot simply be copied";
}

export async function swapInTerraform(swap: Swap, bench: Bench): Promise<Ways | Reason> {
  const { party, sources = [], keeps, everywhere, empties } = swap;
  const files = await hclFilesOf(bench.reading);
  // The other branch of a condition is another environment's.
  const used = present([useOf(swap, files)]).filter((site) => keeps || !/\s\?\s/.test(textAt(site)));
  if (isOnNsg(swap) && [IPV4, IPV6].every((family) => family.overlaps(cidrs(sources))))
    return inBothFamilies(used[0], swap, files);

  const hasJson = [...bench.reading.contents.keys()].some((path) => /\.(tf|tofu)\.json$/.test(path));
  const isOurs = (site: Site): boolean =>
    Boolean(everywhere) || declaresRules(site.blocks[0]) || (!hasJson && servesOnlyRules(site, files));
  const isAddress = everywhere || keeps;
  const isUntraced = isAddress && !party.literal && !party.reference;
  const literal = siteOf(party.literal, files);
  const sites = [...(isUntraced ? guessesAt(swap, files) : present([literal])), ...used].filter(isOurs);
  const inData = isUntraced && everywhere ? inDataFiles(swap, bench) : [];
  const inJson = party.literal && !literal ? inJsonSyntax(swap, party.literal, bench) : [];
  // A wildcard becomes a reference if it can at all. An address that is defined elsewhere is edited there.
  const inSource = isAddress
    ? sites.flatMap((site) => [true, false].flatMap((byReference) => written(site, swap, byReference, files)))
    : [true, false].flatMap((byReference) => sites.flatMap((site) => written(site, swap, byReference, files)));
  const argument = empties ? siteOf(party.argument, files) : undefined;
  const removal = present([argument && removeRule(argument, files)]);
  return uniqueBy([...inJson, ...inData, ...inSource, ...removal], (edits) => JSON.stringify(edits));
}

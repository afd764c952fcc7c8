// Edits Terraform source.

import { posix } from "node:path";
import type { Scalar } from "yaml";
import { flattenPeers } from "../../model/rule.ts";
import { cidr, cidrs, IPV4, IPV6, tryCidr } from "../../packets/address.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { present, uniqueBy } from "../../util/collections.ts";
import type { Span } from "../../util/errors.ts";
import type { Reason, SourceReplacement } from "../goal.ts";
import type { TextEdit } from "../text-edits.ts";
import type { BaselineFiles } from "../workspace.ts";
import {
  asAlternatives,
  type EditAlternatives,
  type EditorContext,
  formatLike,
  matchesPeer,
  replaceInCsv,
} from "./editor.ts";
import { removeRule, repeatEnclosing, splitByFamily, writeValues } from "./hcl-edits.ts";
import { declaresRules, type HclFile, type HclSite, siteAt, textAt } from "./hcl-file.ts";
import { natReferences, quoteSources } from "./hcl-references.ts";
import { servesOnlyRules } from "./hcl-uses.ts";
import { nodeRange, pairKey, type YamlFile, type YamlLocation } from "./yaml-file.ts";

const LAST_PRIORITY = 4096;
const MAX_GUESSES = 4;

const parseHclFiles = memoiseWeak(async (loaded: BaselineFiles): Promise<readonly HclFile[]> => {
  const parser = await (await import("../../baseline/formats/terraform/hcl/syntax/parser.ts")).loadParser();
  return [...loaded.contents.keys()]
    .filter((path) => /\.(tf|tofu|tfvars)$/.test(path) && !loaded.text(path).trimStart().startsWith("{"))
    .map((path) => ({ path, text: loaded.text(path), body: parser.file(loaded.text(path), path) }));
});

function findSite(span: Span | undefined, files: readonly HclFile[]): HclSite | undefined {
  const file = span && files.find(({ path }) => path === posix.normalize(span.file));
  return file && siteAt(file, span);
}

/** The part of the rule's own argument that yields this peer and no other. */
function findUse({ rule, peer }: SourceReplacement, files: readonly HclFile[]): HclSite | undefined {
  const site = findSite(peer.argument, files);
  const siblings = flattenPeers(rule.remote).filter(({ argument }) => argument?.start === peer.argument?.start);
  if (site?.expression.kind !== "tuple") return siblings.length === 1 ? site : undefined;
  const { items } = site.expression;
  const expression = items.length === siblings.length ? items[siblings.indexOf(peer)] : undefined;
  return expression && { ...site, expression, parents: [site.expression] };
}

/** Literals that may be the source of a gateway's address that was computed, say by adding `/32` or by `split`. */
function guessSites({ peer }: SourceReplacement, files: readonly HclFile[]): HclSite[] {
  const sites = files.flatMap((file) =>
    [...file.text.matchAll(/"([\da-f.:/, ]+)"/gi)]
      .filter(([, text = ""]) => text.split(",").some((entry) => tryCidr(entry.trim())?.equals(peer.endpoints)))
      .map(({ 0: text, index }) => siteAt(file, { start: index, end: index + text.length })),
  );
  // A variable file overrides a default.
  return present(sites)
    .sort((a, b) => a.blocks.length - b.blocks.length)
    .slice(0, MAX_GUESSES);
}

function editScalar(change: SourceReplacement, file: YamlFile, location: YamlLocation<Scalar>): TextEdit | undefined {
  if (!change.sources || change.empties) return undefined;
  const own = nodeRange(location.node);
  const added = formatLike(String(location.node.value), change.sources).map((source) =>
    file.quote(source, location.node),
  );
  const items = [...(change.keeps ? [file.slice(own)] : []), ...added];
  return file.replaceItem(location, items) ?? (items.length === 1 ? file.splice(own, items[0] as string) : undefined);
}

function editJsonSyntax(
  change: SourceReplacement,
  { file: path, line, start }: Span,
  { yaml }: EditorContext,
): EditAlternatives {
  const file = yaml(path);
  const location = file
    .scalarsAt(line)
    .find(({ node }) => nodeRange(node).start === start && matchesPeer(String(node.value), change));
  const mayEdit = change.everywhere || change.keeps || location?.around.some((each) => pairKey(each) === "resource");
  return asAlternatives([location && mayEdit ? editScalar(change, file, location) : undefined]);
}

/** Guesses at edits in JSON variable files and in files that `jsondecode` and `yamldecode` read. */
function editDataFiles(change: SourceReplacement, { loaded, yaml }: EditorContext): EditAlternatives {
  const address = change.peer.text.replace(/\/\d+$/, "");
  const edits = [...loaded.contents.keys()]
    .filter((path) => /\.(json|ya?ml)$/i.test(path) && loaded.text(path).includes(address))
    .flatMap((path) =>
      yaml(path)
        .scalars.filter(({ node }) => matchesPeer(String(node.value), change))
        .map((location) => editScalar(change, yaml(path), location)),
    );
  return asAlternatives(edits).slice(0, MAX_GUESSES);
}

const isOnNsg = ({ fw }: SourceReplacement): boolean => fw.firewall.kind === "network-security-group";

/** The alternatives for writing the new sources at one site, as references or as addresses. */
function editSite(
  site: HclSite,
  change: SourceReplacement,
  byReference: boolean,
  files: readonly HclFile[],
): EditAlternatives {
  const { peer, sources, keeps, everywhere, empties } = change;
  const [parent] = site.parents;
  const old = site.expression.kind === "literal" ? String(site.expression.value) : undefined;
  if (old?.includes(",")) {
    const text = byReference ? undefined : replaceInCsv(old, change);
    return present([text === undefined ? undefined : writeValues(site, [`"${text}"`], files)]);
  }
  // AWS needs a prefix length, and Azure does not.
  const keepsForm = old !== undefined && (!isOnNsg(change) || (everywhere && !byReference));
  const withLength = keepsForm ? old.includes("/") : !isOnNsg(change);
  const values = byReference
    ? natReferences(site, change, withLength, files)
    : sources && quoteSources(sources, withLength);
  const isOnlyItem =
    parent?.kind === "tuple" && (parent.items.length === 1 || parent.range.start === peer.argument?.start);
  if (!values || (empties && isOnlyItem)) return [];
  if (!parent && old === undefined && /(blocks|prefixes)$/.test(site.name)) {
    const list = `[${values.join(", ")}]`;
    return empties ? [] : present([writeValues(site, [keeps ? `concat(${textAt(site)}, ${list})` : list], files)]);
  }
  const items = [...(keeps ? [textAt(site)] : []), ...values];
  return [...present([writeValues(site, items, files)]), ...repeatEnclosing(site, items, files)];
}

/** Reserves a different free priority for each rule, so that the copies of two rules never collide. */
function sparePriority({ rule, fw }: SourceReplacement): number {
  const rules = [fw.firewall, fw.declared].flatMap((each) => each?.[rule.direction]?.rules ?? []);
  const taken = new Set(present(rules.map(({ priority }) => priority)));
  let spare = 0;
  for (const priority of [...taken].sort((a, b) => a - b)) {
    spare = Math.max(spare, priority) + 1;
    while (taken.has(spare)) spare++;
    if (priority === rule.priority) return spare;
  }
  return Infinity;
}

function editDualStack(
  site: HclSite | undefined,
  change: SourceReplacement,
  files: readonly HclFile[],
): EditAlternatives | Reason {
  const { rule, sources = [], keeps } = change;
  const priority = sparePriority(change);
  const [ipv4 = [], ipv6 = []] = [IPV4, IPV6].map((family) =>
    quoteSources(
      sources.filter((source) => family.covers(cidr(source))),
      false,
    ),
  );
  // Both ends of a rule are of one family.
  const fitsBoth = !keeps && !rule.local?.some(({ text }) => tryCidr(text));
  const edits = site && fitsBoth && priority <= LAST_PRIORITY && splitByFamily(site, [ipv4, ipv6], priority, files);
  return edits ? [edits] : "Azure needs one rule for each address family, and this rule cannot simply be copied";
}

export async function replaceInTerraform(
  change: SourceReplacement,
  editor: EditorContext,
): Promise<EditAlternatives | Reason> {
  const { peer, sources = [], keeps, everywhere, empties } = change;
  const files = await parseHclFiles(editor.loaded);
  // The other branch of a condition belongs to another environment.
  const used = present([findUse(change, files)]).filter((site) => keeps || !/\s\?\s/.test(textAt(site)));
  if (isOnNsg(change) && [IPV4, IPV6].every((family) => family.overlaps(cidrs(sources))))
    return editDualStack(used[0], change, files);

  const hasJson = [...editor.loaded.contents.keys()].some((path) => /\.(tf|tofu)\.json$/.test(path));
  const mayEdit = (site: HclSite): boolean =>
    Boolean(everywhere) || declaresRules(site.blocks[0]) || (!hasJson && servesOnlyRules(site, files));
  const isAddress = everywhere || keeps;
  const isUntraced = isAddress && !peer.literal && !peer.reference;
  const literal = findSite(peer.literal, files);
  const sites = [...(isUntraced ? guessSites(change, files) : present([literal])), ...used].filter(mayEdit);
  const inData = isUntraced && everywhere ? editDataFiles(change, editor) : [];
  const inJson = peer.literal && !literal ? editJsonSyntax(change, peer.literal, editor) : [];
  // A wildcard becomes a reference if it can at all. An address that is defined elsewhere is edited there.
  const inSource = isAddress
    ? sites.flatMap((site) => [true, false].flatMap((byReference) => editSite(site, change, byReference, files)))
    : [true, false].flatMap((byReference) => sites.flatMap((site) => editSite(site, change, byReference, files)));
  const argument = empties ? findSite(peer.argument, files) : undefined;
  const removal = present([argument && removeRule(argument, files)]);
  return uniqueBy([...inJson, ...inData, ...inSource, ...removal], (edits) => JSON.stringify(edits));
}

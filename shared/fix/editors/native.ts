// Edits a driftwall baseline.
import { isMap, isPair, isScalar, isSeq, parse, type Scalar, type YAMLMap } from "yaml";
import { activeAddresses } from "../../analysis/resolve.ts";
import { ruleFields } from "../../baseline/formats/yaml/write.ts";
import type { Baseline } from "../../baseline/model/baseline.ts";
import { literalsOf, type Rule } from "../../model/rule.ts";
import { cidrs } from "../../packets/address.ts";
import { spellGateway } from "../../report/baseline-init.ts";
import { present } from "../../util/collections.ts";
import type { Edit } from "../edits.ts";
import type { Adoption, Swap } from "../wish.ts";
import { type Bench, isParty, spelledLike, type Ways, waysOf } from "./editor.ts";
import { keyOf, pairIn, type Spot, stretchOf, type YamlFile } from "./yaml-file.ts";

function put(
  file: YamlFile,
  spot: Spot<Scalar>,
  values: readonly string[],
  keeps: boolean | undefined,
): Edit | undefined {
  const own = stretchOf(spot.node);
  const items = [...(keeps ? [file.slice(own)] : []), ...values.map((value) => file.quote(value, spot.node))];
  const list = spot.around.at(-1);
  if (items.length === 0 && isSeq(list) && list.items.length === 1) return undefined;
  const inList = file.replaceItem(spot, items);
  if (inList || items.length === 0) return inList;
  return file.splice(own, items.length === 1 ? (items[0] as string) : `[${items.join(", ")}]`);
}

/** The `nat:` references that stand for the swap's sources, if each of their gateways has one. */
function referencesFor({ nat, sources, subject }: Swap): string[] | undefined {
  if (!sources) return nat?.text?.startsWith("nat:") ? [nat.text] : undefined;
  const gateways = nat?.gateways.filter((each) => cidrs(activeAddresses(each)).overlaps(cidrs(sources))) ?? [];
  const references = present(gateways.map((gateway) => spellGateway(gateway, subject)));
  return references.length > 0 && references.length === gateways.length ? references : undefined;
}

/** Several rules may be on one line. */
function mapOf({ place, direction }: Rule, file: YamlFile, { firewalls }: Baseline): Spot<YAMLMap> | undefined {
  const places = firewalls.flatMap(({ rules }) => rules[direction] ?? []).map((rule) => rule.place);
  const index = places.filter((each) => each?.file === place?.file && each?.line === place?.line).indexOf(place);
  const maps = file
    .mapsAt(place?.line)
    .filter(({ around }) => keyOf(around.findLast(isPair)).toLowerCase() === direction);
  // An alias repeats a rule on the line of its anchor.
  return maps[index] ?? maps[0] ?? file.mapsAt(place?.line).findLast(({ node }) => pairIn(node, "from", "to"));
}

export function swapInBaseline(swap: Swap, { yaml, reading }: Bench): Ways {
  const { rule, party, sources, keeps, nat } = swap;
  if (!rule.place || !party.place) return [];
  const file = yaml(rule.place.file);
  const written = mapOf(rule, file, reading.baseline);
  const end = pairIn(written?.node, rule.direction === "ingress" ? "from" : "to");
  const used = (isSeq(end?.value) ? end.value.items : [end?.value]).filter((node) => isScalar(node));
  const spotOf = (node: Scalar): Spot<Scalar> => ({ node, around: isSeq(end?.value) ? [end.value] : [] });
  const own = used.find((node) => isParty(String(node.value), swap));
  const defined = own
    ? spotOf(own)
    : yaml(party.place.file)
        .scalarsAt(party.place.line)
        .find(({ node }) => isParty(String(node.value), swap));
  // Where a named set cannot be changed for all its users, this rule can stop using it.
  const set = rule.remote.find((outer) => outer !== party && literalsOf([outer]).every((each) => each === party));
  const use = used.find(({ value }) => String(value).trim() === set?.text);

  const references = referencesFor(swap);
  const isCovered = nat?.gateways.some((each) => cidrs(activeAddresses(each)).covers(party.endpoints));
  const at = (where: YamlFile, spot: Spot<Scalar> | undefined): (Edit | undefined)[] => [
    spot && references && put(where, spot, references, keeps && !isCovered),
    spot && sources && put(where, spot, spelledLike(party.text, sources), keeps),
  ];
  return waysOf([
    ...at(own ? file : yaml(party.place.file), defined),
    ...at(file, use && spotOf(use)),
    swap.empties && written ? file.replaceItem(written, []) : undefined,
  ]);
}

function oneLine(fields: Record<string, unknown>, file: YamlFile): string {
  if (file.isJson) return JSON.stringify(fields);
  const spell = (value: unknown): string => {
    if (Array.isArray(value)) return `[${value.map(spell).join(", ")}]`;
    if (typeof value !== "string") return String(value);
    // A description comes from the cloud, and must stay on its line.
    const text = value.replace(/\s+/g, " ");
    return file.quote(text) === text && parse(text) === text ? text : JSON.stringify(text);
  };
  const pairs = Object.entries(fields).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}: ${spell(value)}`,
  );
  return `{ ${pairs.join(", ")} }`;
}

export function adoptInBaseline({ entry, direction, rules }: Adoption, { yaml }: Bench): Ways {
  const file = yaml(entry.place.file);
  const pair = pairIn(file.mapsAt(entry.place.line).find(({ node }) => pairIn(node, "match"))?.node, direction);
  if (!pair) return [];
  const added = rules.flatMap(ruleFields).map((fields) => oneLine(fields, file));
  const list = pair.value;
  if (isMap(list))
    return list.flow ? [[file.splice(stretchOf(list), `[${[file.slice(stretchOf(list)), ...added].join(", ")}]`)]] : [];
  if (!isSeq(list) || list.items.length === 0) {
    const { start, end } = file.valueOf(pair);
    const isBlank = isScalar(list) && list.source === "";
    return isScalar(list) || isSeq(list)
      ? [[file.splice({ start, end: isBlank ? start : end }, ` [${added.join(", ")}]`)]]
      : [];
  }
  const beside = (node: unknown, order: (own: string) => string[]): Edit | undefined =>
    file.replaceItem({ node, around: [list] }, order(file.slice(stretchOf(node))));
  // The first match wins, so what a deny would stop has to come before it.
  const deny = list.items.find((item) => /^deny$/i.test(String(pairIn(item, "action")?.value)));
  return waysOf([
    beside(list.items.at(-1), (own) => [own, ...added]),
    deny ? beside(deny, (own) => [...added, own]) : undefined,
  ]);
}

// Edits a CloudFormation template, in YAML or JSON.
import { isMap, isPair, isScalar, isSeq, type Pair, type Scalar } from "yaml";
import { present } from "../../util/collections.ts";
import type { SourceReplacement } from "../goal.ts";
import { formatLike, replaceInCsv } from "../source-text.ts";
import { detectNewline, endOfLine, replacePart, startOfLine, type TextEdit, wholeLines } from "../text-edits.ts";
import { asAlternatives, type EditAlternatives, type EditorContext, findDataFiles } from "./editor.ts";
import { findPair, nodeRange, pairKey, parentOf, type YamlFile, type YamlLocation } from "./yaml-file.ts";

const ADDRESS_KEYS = ["CidrIp", "CidrIpv6", "Cidr"];

/** The pair that gives a rule its address, and the list item or the resource that the rule is. */
interface AddressUse {
  readonly file: YamlFile;
  readonly pair: Pair;
  readonly rule: YamlLocation<unknown>;
}

function findUse({ peer: { argument } }: SourceReplacement, file: YamlFile): AddressUse | undefined {
  const location =
    argument && file.pairsAround(argument.end).findLast(({ node }) => ADDRESS_KEYS.includes(pairKey(node)));
  if (!location) return undefined;
  const holder = parentOf(location);
  const rule = pairKey(holder.around.at(-1)) === "Properties" ? parentOf(holder) : holder;
  return { file, pair: location.node, rule };
}

function listResources(file: YamlFile): Pair[] {
  return file.roots.flatMap((root) => {
    const resources = findPair(root, "Resources")?.value;
    return isMap(resources) ? resources.items : [];
  });
}

/** `!Sub "${Eip}/32"` for the gateway, where this template declares it. The proof checks that it is the right one. */
function natReference({ nat, sources }: SourceReplacement, file: YamlFile): string | undefined {
  const [gateway] = nat?.gateways ?? [];
  if (!gateway || sources?.length !== 1) return undefined;
  const declared = listResources(file).filter(
    ({ value }) => String(findPair(value, "Type")?.value) === "AWS::EC2::NatGateway",
  );
  const own =
    declared.find((pair) => pairKey(pair) === gateway.tags.get("aws:cloudformation:logical-id")) ?? declared[0];
  const allocation = findPair(findPair(own?.value, "Properties")?.value, "AllocationId");
  const written = allocation ? file.slice(file.valueRange(allocation)).replace(/\n[ \t]*-/g, ",") : "";
  const eip = /\b(\w+)["']?\s*[.,]\s*["']?AllocationId/.exec(written)?.[1];
  if (!eip) return undefined;
  const text = `"\${${eip}}/32"`;
  const usesTags = !file.isJson && /!(Ref|Sub|GetAtt)\b/.test(file.text);
  return usesTags ? `!Sub ${text}` : `{ "Fn::Sub": ${text} }`;
}

/** A rule that is a resource is copied under a free logical id. */
function editResource(use: AddressUse, resource: Pair, values: string[], keeps: boolean): TextEdit[] | undefined {
  const { file, pair } = use;
  const whole = nodeRange(resource);
  const [id, taken] = [pairKey(resource), new Set(listResources(file).map(pairKey))];
  const isUsed = file.text.split(new RegExp(`\\b${id.replace(/\W/g, "\\$&")}\\b`)).length > 2;
  if (values.length === 0) return isUsed || file.isJson ? undefined : [file.splice(wholeLines(file.text, whole), "")];
  const prefix = detectNewline(file.text) + file.text.slice(startOfLine(file.text, whole.start), whole.start);
  let number = 1;
  const copies = (keeps ? values : values.slice(1)).map((value) => {
    do number++;
    while (taken.has(`${id}${number}`));
    const copy = replacePart(file.text, whole, file.valueRange(pair), ` ${value}`).replace(id, `${id}${number}`);
    return (file.isJson ? "," : "") + prefix + copy;
  });
  const end = file.isJson ? whole.end : endOfLine(file.text, whole.end);
  return [
    ...(keeps ? [] : [file.splice(file.valueRange(pair), ` ${values[0]}`)]),
    file.splice({ start: end, end }, copies.join("")),
  ];
}

/** A rule holds one address, so each further one is a copy of the rule. */
function editUse(use: AddressUse, values: string[], keeps: boolean): TextEdit[] | undefined {
  const { file, pair, rule } = use;
  const value = file.valueRange(pair);
  const gap = /^[ \t]*(?=\S)/.exec(file.slice(value))?.[0] ?? " ";
  if (values.length === 1 && !keeps) return [file.splice(value, gap + values[0])];
  const holder = rule.around.at(-1);
  if (isPair(holder) && findPair(rule.node, "Type")) return editResource(use, holder, values, keeps);
  // The items of Fn::If are its arguments, and not a list of rules.
  if (!isSeq(holder) || holder.tag || pairKey(rule.around.at(-2)).startsWith("Fn::")) return undefined;
  // A group with no egress rule admits all egress.
  if (values.length === 0 && holder.items.length === 1 && pairKey(rule.around.at(-2)) === "SecurityGroupEgress")
    return undefined;
  const whole = nodeRange(rule.node);
  const copies = values.map((each) => replacePart(file.text, whole, value, gap + each));
  return present([file.replaceItem(rule, keeps ? [file.slice(whole), ...copies] : copies)]);
}

/** A parameter or a mapping may hold several addresses, with commas between them. */
function editScalar(change: SourceReplacement, file: YamlFile, { node }: YamlLocation<Scalar>): TextEdit | undefined {
  const written = String(node.value);
  const text = replaceInCsv(written, change);
  const fits = text !== undefined && (written.includes(",") || !text.includes(","));
  return fits ? file.splice(nodeRange(node), file.quote(text, node)) : undefined;
}

function keyPath({ around }: YamlLocation): string[] {
  return around.filter(isPair).map(pairKey);
}

function servesOnlyRules(mapping: string | undefined, file: YamlFile): boolean {
  return file.scalars.every(
    (location) => location.node.value !== mapping || keyPath(location).some((key) => key.startsWith("CidrIp")),
  );
}

/** A stack keeps a parameter's value when its default changes, so only a stale address is edited there. */
function editDefinition(change: SourceReplacement, file: YamlFile, editor: EditorContext): EditAlternatives {
  const { peer, everywhere } = change;
  const own = file.scalarsAt(peer.place?.line).filter((location) => {
    const [section, name] = keyPath(location);
    return everywhere ? section !== "Resources" : section === "Mappings" && servesOnlyRules(name, file);
  });
  const isParameter = (at: YamlLocation): boolean => keyPath(at).some((key) => /^Parameter(Value|s)$/.test(key));
  const given = (everywhere ? findDataFiles(peer.text.replace(/\/32$/, ""), editor) : [])
    .filter((other) => listResources(other).length === 0)
    .flatMap((other) => other.scalars.filter(isParameter).map((location) => editScalar(change, other, location)));
  return asAlternatives([...given, ...own.map((location) => editScalar(change, file, location))]);
}

export function replaceInTemplate(change: SourceReplacement, editor: EditorContext): EditAlternatives {
  const { rule, peer, sources, keeps = false } = change;
  if (!rule.place || !sources) return [];
  const file = editor.yaml(rule.place.file);
  const use = findUse(change, file);
  const argument = use && file.valueRange(use.pair);
  // The other branch of an Fn::If belongs to another environment.
  const isChoice = argument && /(!|Fn::)If\b/.test(file.slice(argument));
  const { literal } = peer;
  const branch = isChoice && literal && literal.start >= argument.start && literal.end <= argument.end && literal;
  const write = (values: string[] | undefined): TextEdit[] | undefined => {
    if (!use || !values) return undefined;
    if (!isChoice) return editUse(use, values, keeps);
    return branch && values.length === 1 && !keeps ? [file.splice(branch, values.join())] : undefined;
  };
  const reference = rule.place.generatedBy ? undefined : natReference(change, file);
  const like = isScalar(use?.pair.value) && !use.pair.value.tag ? use.pair.value : undefined;
  const addresses = formatLike("/", sources).map((source) => file.quote(source, like));
  return [
    ...present([write(reference ? [reference] : undefined)]),
    ...editDefinition(change, file, editor),
    ...present([write(addresses)]),
  ].filter(({ length }) => length > 0);
}

// Edits a CloudFormation template, in YAML or JSON.
import { isMap, isPair, isScalar, isSeq, type Pair, type Scalar } from "yaml";
import { present } from "../../util/collections.ts";
import type { SourceReplacement } from "../goal.ts";
import { detectNewline, endOfLine, replacePart, startOfLine, type TextEdit, wholeLines } from "../text-edits.ts";
import { asAlternatives, type EditAlternatives, type EditorContext, formatLike, replaceInCsv } from "./editor.ts";
import { findPair, nodeRange, pairKey, parentOf, type YamlFile, type YamlLocation } from "./yaml-file.ts";

const ADDRESS_KEYS = ["CidrIp", "CidrIpv6", "Cidr"];

/** The pair that gives a rule its address, and the list item or the resource that the rule is. */
interface AddressUse {
  readonly pair: Pair;
  readonly rule: YamlLocation<unknown>;
}

function findUse({ peer: { argument } }: SourceReplacement, file: YamlFile): AddressUse | undefined {
  const location =
    argument && file.pairsAround(argument.end).findLast(({ node }) => ADDRESS_KEYS.includes(pairKey(node)));
  if (!location) return undefined;
  const holder = parentOf(location);
  return { pair: location.node, rule: pairKey(holder.around.at(-1)) === "Properties" ? parentOf(holder) : holder };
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
  const [, eip] =
    /(\w+)["']?\s*[.,]\s*["']?AllocationId/.exec(
      allocation ? file.slice(file.valueRange(allocation)).replace(/\n\s*-/g, ",") : "",
    ) ?? [];
  if (!eip) return undefined;
  const text = `"\${${eip}}/32"`;
  const usesTags = !file.isJson && /!(Ref|Sub|GetAtt)\b/.test(file.text);
  return usesTags ? `!Sub ${text}` : `{ "Fn::Sub": ${text} }`;
}

/** A rule that is a resource is copied under a free logical id. */
function editRuleResource(
  file: YamlFile,
  resource: Pair,
  { pair }: AddressUse,
  values: readonly string[],
  keeps: boolean | undefined,
): TextEdit[] | undefined {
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
function editUse(
  file: YamlFile,
  use: AddressUse,
  values: readonly string[],
  keeps: boolean | undefined,
): TextEdit[] | undefined {
  const { pair, rule } = use;
  const value = file.valueRange(pair);
  const gap = /^[ \t]*(?=\S)/.exec(file.slice(value))?.[0] ?? " ";
  if (values.length === 1 && !keeps) return [file.splice(value, gap + values[0])];
  const holder = rule.around.at(-1);
  if (isPair(holder) && findPair(rule.node, "Type")) return editRuleResource(file, holder, use, values, keeps);
  // The items of Fn::If are its arguments, and not a list of rules.
  if (!isSeq(holder) || holder.tag || pairKey(rule.around.at(-2)).startsWith("Fn::")) return undefined;
  // A group with no egress rule admits all egress.
  if (values.length === 0 && holder.items.length === 1 && pairKey(rule.around.at(-2)) === "SecurityGroupEgress")
    return undefined;
  const whole = nodeRange(rule.node);
  const items = [
    ...(keeps ? [file.slice(whole)] : []),
    ...values.map((each) => replacePart(file.text, whole, value, gap + each)),
  ];
  return present([file.replaceItem(rule, items)]);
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
function editDefinition(
  change: SourceReplacement,
  file: YamlFile,
  { loaded, yaml }: EditorContext,
): (TextEdit | undefined)[] {
  const { peer, everywhere } = change;
  const own = file.scalarsAt(peer.place?.line).filter((location) => {
    const [section, name] = keyPath(location);
    return everywhere ? section !== "Resources" : section === "Mappings" && servesOnlyRules(name, file);
  });
  const others = everywhere ? [...loaded.contents.keys()].filter((path) => /\.(json|ya?ml)$/i.test(path)) : [];
  const given = others
    .filter(
      (path) => loaded.text(path).includes(peer.text.replace(/\/32$/, "")) && listResources(yaml(path)).length === 0,
    )
    .flatMap((path) =>
      yaml(path)
        .scalars.filter((location) => keyPath(location).some((key) => /^Parameter(Value|s)$/.test(key)))
        .map((location) => editScalar(change, yaml(path), location)),
    );
  return [...given, ...own.map((location) => editScalar(change, file, location))];
}

export function replaceInTemplate(change: SourceReplacement, editor: EditorContext): EditAlternatives {
  const { rule, peer, sources, keeps } = change;
  if (!rule.place || !sources) return [];
  const file = editor.yaml(rule.place.file);
  const use = findUse(change, file);
  const argument = use && file.valueRange(use.pair);
  // The other branch of an Fn::If belongs to another environment.
  const isChoice = argument && /(!|Fn::)If\b/.test(file.slice(argument));
  const { literal } = peer;
  const branch = isChoice && literal && literal.start >= argument.start && literal.end <= argument.end && literal;
  const write = (values: readonly string[] | undefined): TextEdit[] | undefined => {
    if (!use || !values) return undefined;
    if (!isChoice) return editUse(file, use, values, keeps);
    return branch && values.length === 1 && !keeps
      ? [file.splice({ start: branch.start, end: branch.end }, values.join())]
      : undefined;
  };
  const reference = rule.place.generatedBy ? undefined : natReference(change, file);
  const like = isScalar(use?.pair.value) && !use.pair.value.tag ? use.pair.value : undefined;
  const addresses = formatLike("/", sources).map((source) => file.quote(source, like));
  return [
    ...present([write(reference ? [reference] : undefined)]),
    ...asAlternatives(editDefinition(change, file, editor)),
    ...present([write(addresses)]),
  ].filter(({ length }) => length > 0);
}

// Chooses the stand-in for a module that is not downloaded, and makes a module of it.

import { posix } from "node:path";
import { memoise, memoiseWeak } from "../../../../util/cache.ts";
import { isRecord, present } from "../../../../util/collections.ts";
import { listOf } from "../../../../util/words.ts";
import { fromJson, type Range } from "../../../values/value.ts";
import { collectDeclarations, literalArgument } from "../declarations.ts";
import type { Block, Body } from "../hcl/syntax/ast.ts";
import type { HclParser } from "../hcl/syntax/parser.ts";
import type { Module, ModuleSource } from "../load.ts";
import { EKS } from "./eks.ts";
import { ALB, ECS, RDS_AURORA } from "./one-group.ts";
import { SECURITY_GROUP } from "./security-group.ts";
import { SECURITY_GROUP_6 } from "./security-group-6.ts";
import { type KnownSource, knownSource } from "./sources.ts";
import { block, releaseOf, type Series, type StandIn, suggestsRules } from "./stand-in.ts";
import { VPC } from "./vpc.ts";

/** Each module's series, newest first. */
const MODULES = new Map<string, readonly Series[]>([
  ["security-group", [SECURITY_GROUP_6, SECURITY_GROUP]],
  ["eks", EKS],
  ["alb", ALB],
  ["ecs", ECS],
  ["rds-aurora", RDS_AURORA],
  ["vpc", [VPC]],
]);

const META_ARGUMENTS = new Set(["source", "version", "count", "for_each", "providers", "depends_on"]);

export interface CallTraits {
  /** The call may give arguments other than those that it shows. */
  readonly mayGiveMore?: boolean;
  /** The call may give arguments that the module does not have, as Terragrunt's inputs do. */
  readonly mayGiveUndeclared?: boolean;
}

/** The stand-ins for the releases that the call allows. Terraform takes the newest release, so that one is first. */
function candidates({ name, submodule, lowest, highest }: KnownSource): StandIn[] {
  return (MODULES.get(name) ?? []).flatMap((series) => {
    const release = Math.min(highest, releaseOf(series.before) - 1);
    return (release >= Math.max(lowest, releaseOf(series.from)) && series.standIn(release, submodule)) || [];
  });
}

function unmodelled(standIn: StandIn, call: Block, { mayGiveUndeclared }: CallTraits): string[] {
  return [...call.attributes].flatMap(([name, { expression }]) => {
    if (Object.hasOwn(standIn.variables, name)) return standIn.accepts?.(name, expression) === false ? [name] : [];
    const isHarmless = META_ARGUMENTS.has(name) || standIn.ignored(name);
    return isHarmless || (mayGiveUndeclared && !suggestsRules(name) && name !== "rules") ? [] : [name];
  });
}

/** A copy of a syntax tree with every part at one place, so that no finding points into a stand-in. */
function relocated<T>(node: T, range: Range): T {
  if (Array.isArray(node)) return node.map((item) => relocated(item, range)) as T;
  if (node instanceof Map) return new Map([...node].map(([key, item]) => [key, relocated(item, range)])) as T;
  if (!isRecord(node)) return node;
  const copy: Record<string, unknown> = {};
  for (const key in node) copy[key] = key === "range" ? range : relocated(node[key], range);
  return copy as T;
}

/** Parsing costs far more than copying, and calls repeat. */
const parserWithMemory = memoiseWeak((parser: HclParser) => memoise((text: string): Body => parser.file(text, "")));

const toValue = memoiseWeak((data: object) => fromJson(data));

function toModule(standIn: StandIn, isGiven: (name: string) => boolean, range: Range, parser: HclParser): Module {
  const texts = [
    Object.entries(standIn.variables).map(([name, value]) => block(`variable "${name}"`, { default: value })),
    Object.entries(standIn.outputs).map(([name, value]) => block(`output "${name}"`, { value })),
    [standIn.blocks(isGiven)],
  ];
  const bodies = texts.map((parts) => relocated(parserWithMemory(parser)(parts.join("")), range));
  const declarations = collectDeclarations(bodies, []);
  for (const [name, data] of Object.entries(standIn.constants ?? {}))
    declarations.locals.set(name, { expression: { kind: "value", value: toValue(data), range }, range });
  const children = [...declarations.calls].flatMap(([name, { attributes }]) => {
    const child = standIn.children?.[name];
    return child ? [[name, toModule(child, (it) => attributes.has(it), range, parser)] as const] : [];
  });
  const folder = posix.join(posix.dirname(range.file), ".terraform/modules");
  return { ...declarations, folder, children: new Map(children), provenance: "stand-in" };
}

/** The stand-in for a call, or why the module has none for it. Gives nothing for any other module. */
export function loadStandIn(call: Block, parser: HclParser, traits: CallTraits = {}): ModuleSource | undefined {
  const version = call.attributes.has("version") ? (literalArgument(call, "version") ?? "?") : undefined;
  const source = knownSource(literalArgument(call, "source") ?? "", version);
  if (!source || !MODULES.has(source.name)) return undefined;
  // Code that pins no version was written for the series whose arguments it gives.
  const [best] = candidates(source)
    .map((standIn) => ({ standIn, missed: unmodelled(standIn, call, traits) }))
    .sort((a, b) => a.missed.length - b.missed.length);
  if (!best) return "is not downloaded, and is a version or submodule with no stand-in; run `terraform init` first";
  const { standIn, missed } = best;
  const gaps = present([
    missed.length > 0 ? `its stand-in does not model ${listOf(missed)}` : undefined,
    source.isVague ? "its version cannot be told from the call" : undefined,
    standIn.caveat,
  ]);
  // A range with no width marks text that is in no file, and so cannot be edited.
  const range = { file: call.range.file, line: call.range.line, start: 0, end: 0 };
  const module = toModule(standIn, (name) => traits.mayGiveMore || call.attributes.has(name), range, parser);
  const reason = `is not downloaded, and ${gaps.join(", and ")}; run \`terraform init\` first`;
  return gaps.length > 0 ? { ...module, unread: { reason, call } } : module;
}

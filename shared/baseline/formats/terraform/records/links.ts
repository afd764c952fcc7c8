// A plan omits the ids and addresses of resources it has yet to create. Its `configuration` shows what refers to them.

import type { KeyPath } from "../../../../input/document.ts";
import { LIST_KINDS } from "../../../../model/service-lists/kinds.ts";
import { memoise } from "../../../../util/cache.ts";
import { groupBy, isRecord, unique } from "../../../../util/collections.ts";
import type { Place } from "../../../../util/errors.ts";
import {
  ACL_TYPES,
  ASG_TYPES,
  GATEWAY_TYPES,
  GROUP_TYPES,
  LIST_TYPES,
  NSG_TYPES,
  PUBLIC_IP_ATTRIBUTES,
} from "../../../resources/deployment.ts";
import { POLICY_DOCUMENT, WAF_TARGETS } from "../../../resources/lists/kinds.ts";
import { blockAddress, INSTANCE_KEY, parentModule, qualify, splitModuleCalls } from "../../../values/addresses.ts";
import { spread } from "../../../values/pending.ts";
import { list, NULL, type Reference, type Value } from "../../../values/value.ts";
import { knownAfterApply, memberOf, type ResourceRow } from "./rows.ts";

const OUTPUT = new RegExp(String.raw`^(module\.[^.[]+(?:${INSTANCE_KEY})?)(?:\.([^.[]+))?`);
const RESOURCE = new RegExp(String.raw`^((?:data\.)?\w+\.[^.[]+)(${INSTANCE_KEY})?`);

/** The types that an argument can refer to, by its name. */
const TARGET_TYPES: readonly (readonly [RegExp, readonly string[]])[] = [
  [/application_security_group_ids$/, ASG_TYPES],
  [/^network_security_group_name$/, NSG_TYPES],
  [/^network_security_group_id$/, NSG_TYPES],
  [/security_group(s|_ids?)$/, GROUP_TYPES],
  [/^prefix_list_ids?$/, [...LIST_TYPES, "aws_prefix_list", "aws_vpc_endpoint"]],
  [/^network_acl_id$/, ACL_TYPES],
  [/^(vpc_id|default_network_acl_id)$/, ["aws_vpc"]],
  [/^subnet_ids?$/, ["aws_subnet"]],
  [/^arn$/, WAF_TARGETS],
  [/^nat_gateway_id$/, GATEWAY_TYPES],
  [/cidr|address_prefix|allocation_id|^public_ip_/, [...PUBLIC_IP_ATTRIBUTES.keys()]],
];

const LIST_ARGUMENTS = LIST_KINDS.flatMap(({ terraform }) => terraform.lists.map((each) => ({ ...each, terraform })));

/** The arguments of services' lists that hold addresses. A policy document has its own in `values`. */
const ADDRESS_ARGUMENTS = new Set([
  "values",
  ...LIST_ARGUMENTS.flatMap(({ entries }) => ("policy" in entries ? [] : Object.values(entries))),
]);

function targetTypes(field: string): readonly string[] {
  if (ADDRESS_ARGUMENTS.has(field)) return [...PUBLIC_IP_ATTRIBUTES.keys()];
  if (LIST_ARGUMENTS.some(({ entries }) => "policy" in entries && entries.policy === field)) return [POLICY_DOCUMENT];
  const parents = LIST_ARGUMENTS.flatMap(({ parent, terraform }) => (parent === field ? terraform.resources : []));
  return TARGET_TYPES.find(([pattern]) => pattern.test(field))?.[1] ?? parents;
}

/** A resource; a local, which a plan does not show; or a plain value. */
type Referent = ResourceRow | "local" | "value";

/** The provider computes a rule's source group when it is null, and it must be null beside these arguments. */
function hasOtherSource({ values }: ResourceRow): boolean {
  const isGiven = (value: unknown): boolean => value === true || (Array.isArray(value) && value.length > 0);
  return [values.cidr_blocks, values.ipv6_cidr_blocks, values.self].some(isGiven);
}

/** Terraform lists each reference along with its shorter forms, which add nothing. */
function listReferences(expression: unknown): string[] {
  if (Array.isArray(expression)) return expression.flatMap(listReferences);
  if (!isRecord(expression) || "constant_value" in expression) return [];
  if (!Array.isArray(expression.references)) return Object.values(expression).flatMap(listReferences);
  const all = expression.references.map(String);
  return all.filter((one) => !all.some((other) => other.startsWith(`${one}.`) || other.startsWith(`${one}[`)));
}

function countUnknown(mask: unknown, field: PropertyKey): number {
  const holdsUnknown = (part: unknown): boolean => part === true || (Array.isArray(part) && part.includes(true));
  return Array.isArray(mask) ? mask.filter((block) => holdsUnknown(memberOf(block, field))).length : 1;
}

function reference({ address, type }: ResourceRow, field: string, place: Place): Reference {
  const isAddress = /cidr|address_prefix/.test(field) || ADDRESS_ARGUMENTS.has(field);
  const name = isAddress ? (PUBLIC_IP_ATTRIBUTES.get(type) ?? "id") : "id";
  return { kind: "reference", address, path: [name], place, present: true, step: () => knownAfterApply(place) };
}

export class PlanLinks {
  readonly #byBlock: Map<string, ResourceRow[]>;
  readonly #byModule: Map<string, ResourceRow[]>;

  readonly #blocksIn = memoise((module: unknown) => {
    const blocks = memberOf(module, "resources");
    const named = (Array.isArray(blocks) ? blocks : []).filter(isRecord);
    return new Map(named.map((block) => [JSON.stringify([block.mode, block.type, block.name]), block]));
  });

  constructor(
    rows: readonly ResourceRow[],
    private readonly configuration: unknown,
    private readonly unknowns: (row: ResourceRow) => unknown,
  ) {
    this.#byBlock = groupBy(rows, blockAddress);
    this.#byModule = groupBy(rows, ({ module }) => module);
  }

  /** The block that declares an instance. */
  blockOf({ module, mode, type, name }: ResourceRow): unknown {
    return this.#blocksIn(memberOf(this.#call(module), "module")).get(JSON.stringify([mode, type, name]));
  }

  expressionOf(row: ResourceRow, argument: PropertyKey): unknown {
    return memberOf(this.blockOf(row), "expressions", argument);
  }

  link(row: ResourceRow, path: KeyPath, place: Place): Value {
    const [argument = ""] = path;
    const expression = this.expressionOf(row, argument);
    // An unknown argument that is not written is computed by the provider. Dynamic blocks never show as written.
    const isUnwritten = expression === undefined && path.length === 1;
    if (isUnwritten && (this.blockOf(row) || !/cidr|prefix|group_id/.test(String(argument)))) return NULL;
    const field = String(path.findLast((key) => typeof key === "string"));
    // So is a list that a written block leaves out, such as a new cluster's API ranges.
    const isLeftOut = Array.isArray(expression) && memberOf(expression, ...path.slice(1, 3)) === undefined;
    if (isLeftOut && path.length === 3 && ADDRESS_ARGUMENTS.has(field)) return NULL;
    if (field === "source_security_group_id" && hasOtherSource(row)) return NULL;
    const written = listReferences(expression);
    const referents = unique(written.flatMap((each) => this.#follow(each, row.module, 0)));
    const isKeyed = written.some((each) => /^(each|count)\./.test(each));
    const found = this.#candidates(row, field, referents, isKeyed).map((each) => reference(each, field, place));
    const afterApply = knownAfterApply(place);
    if (!field.endsWith("s") || /_(address|policies)$/.test(field) || typeof path.at(-1) === "number")
      return (found.length === 1 && found[0]) || afterApply;
    // One unknown element hides a whole list, and the others may be values that the plan does not show.
    const mayLack = referents.includes("local") || (path.length === 1 && referents.includes("value"));
    const isShared = isKeyed || countUnknown(memberOf(this.unknowns(row), argument), field) > 1;
    if (found.length === 0 || (isShared && (mayLack || found.length > 1))) return afterApply;
    return list(mayLack ? [...found, spread(afterApply)] : found);
  }

  /** The new resources that an unknown field may refer to. */
  #candidates(row: ResourceRow, field: string, referents: readonly Referent[], isKeyed: boolean): ResourceRow[] {
    const types = targetTypes(field);
    const reached = referents.filter((referent) => typeof referent === "object");
    const isHidden = reached.length === 0 && field === "security_group_id" && referents.includes("local");
    const pool = isHidden ? (this.#byModule.get(row.module) ?? []) : reached;
    const all = pool.filter((each) => types.includes(each.type) && this.#isNew(each));
    // Keys pair up instances only within one module.
    const sameKey = all.filter(({ key, module }) => isKeyed && key === row.key && module === row.module);
    return sameKey.length === 1 ? sameKey : all;
  }

  #isNew(row: ResourceRow): boolean {
    const names = [PUBLIC_IP_ATTRIBUTES.get(row.type) ?? "id", "id"];
    return names.some((name) => memberOf(this.unknowns(row), name) === true);
  }

  #call(module: string): unknown {
    let call: unknown = { module: memberOf(this.configuration, "root_module") };
    for (const { name } of splitModuleCalls(module)) call = memberOf(call, "module", "module_calls", name);
    return call;
  }

  /** Follows a reference through variables and outputs. */
  #follow(written: string, module: string, depth: number): Referent[] {
    if (depth > 16 || written.startsWith("local.")) return ["local"];
    const followAll = (expression: unknown, within: string): Referent[] => {
      const next = listReferences(expression);
      return next.length > 0 ? next.flatMap((each) => this.#follow(each, within, depth + 1)) : ["value"];
    };
    const variable = /^var\.([^.[]+)/.exec(written)?.[1];
    if (variable) return followAll(memberOf(this.#call(module), "expressions", variable), parentModule(module));
    const [, call, output = ""] = OUTPUT.exec(written) ?? [];
    if (call) {
      const child = qualify(module, call);
      return followAll(memberOf(this.#call(child), "module", "outputs", output, "expression"), child);
    }
    const [, block = "", key] = RESOURCE.exec(written) ?? [];
    const rows = this.#byBlock.get(qualify(module, block)) ?? [];
    return key ? rows.filter(({ address }) => address.endsWith(key)) : rows;
  }
}

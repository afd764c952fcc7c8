// A plan leaves out the ids and addresses of what it has yet to create. Its `configuration` tells whose they are.

import type { Path } from "../../../../input/document.ts";
import { memoise } from "../../../../util/cache.ts";
import { groupBy, isRecord, unique } from "../../../../util/collections.ts";
import type { Place } from "../../../../util/errors.ts";
import { callerOf, callsIn, KEY } from "../addresses.ts";
import { AFTER_APPLY, ASG_TYPES, GROUP_TYPES, LIST_TYPES, NSG_TYPES, PUBLIC_ADDRESSES } from "../deployment.ts";
import { spread } from "../hcl/pending.ts";
import { list, NULL, type Reference, unknown, type Value } from "../hcl/values.ts";
import { memberOf, type Row } from "./rows.ts";

const OUTPUT = new RegExp(String.raw`^(module\.[^.[]+(?:${KEY})?)(?:\.([^.[]+))?`);
const RESOURCE = new RegExp(String.raw`^((?:data\.)?\w+\.[^.[]+)(${KEY})?`);

/** The types that an argument can refer to, by its name. */
const TARGETS: readonly (readonly [RegExp, readonly string[]])[] = [
  [/application_security_group_ids$/, ASG_TYPES],
  [/^network_security_group_name$/, NSG_TYPES],
  [/security_group(s|_id)$/, GROUP_TYPES],
  [/^prefix_list_ids?$/, [...LIST_TYPES, "aws_prefix_list", "aws_vpc_endpoint"]],
  [/^vpc_id$/, ["aws_vpc"]],
  [/^subnet_id$/, ["aws_subnet"]],
  [/^nat_gateway_id$/, ["aws_nat_gateway", "azurerm_nat_gateway"]],
  [/cidr|address_prefix|allocation_id|^public_ip_/, [...PUBLIC_ADDRESSES.keys()]],
];

/** A resource; a local, which a plan does not show; or a plain value. */
type End = Row | "local" | "value";

/** The provider computes a rule's source group where it is null, which it must be beside these. */
function hasOtherSource({ values }: Row): boolean {
  const isGiven = (value: unknown): boolean => value === true || (Array.isArray(value) && value.length > 0);
  return [values.cidr_blocks, values.ipv6_cidr_blocks, values.self].some(isGiven);
}

/** Terraform lists each reference along with its shorter forms, which add nothing. */
function referencesIn(expression: unknown): string[] {
  if (Array.isArray(expression)) return expression.flatMap(referencesIn);
  if (!isRecord(expression) || "constant_value" in expression) return [];
  if (!Array.isArray(expression.references)) return Object.values(expression).flatMap(referencesIn);
  const all = expression.references.map(String);
  return all.filter((one) => !all.some((other) => other.startsWith(`${one}.`) || other.startsWith(`${one}[`)));
}

function countUnknown(mask: unknown, field: PropertyKey): number {
  const holdsUnknown = (part: unknown): boolean => part === true || (Array.isArray(part) && part.includes(true));
  return Array.isArray(mask) ? mask.filter((block) => holdsUnknown(memberOf(block, field))).length : 1;
}

function reference({ address, type }: Row, field: string, place: Place): Reference {
  const name = /cidr|address_prefix/.test(field) ? (PUBLIC_ADDRESSES.get(type) ?? "id") : "id";
  return { kind: "reference", address, path: [name], place, present: true, step: () => unknown(AFTER_APPLY, place) };
}

function qualify(module: string, name: string): string {
  return module ? `${module}.${name}` : name;
}

function keyOf({ module, mode, type, name }: Row): string {
  return qualify(module, `${mode === "data" ? "data." : ""}${type}.${name}`);
}

export class Links {
  readonly #byBlock: Map<string, Row[]>;
  readonly #byModule: Map<string, Row[]>;

  readonly #blocksIn = memoise((module: unknown) => {
    const blocks = memberOf(module, "resources");
    const named = (Array.isArray(blocks) ? blocks : []).filter(isRecord);
    return new Map(named.map((block) => [JSON.stringify([block.mode, block.type, block.name]), block]));
  });

  constructor(
    rows: readonly Row[],
    private readonly configuration: unknown,
    private readonly unknowns: (row: Row) => unknown,
  ) {
    this.#byBlock = groupBy(rows, keyOf);
    this.#byModule = groupBy(rows, ({ module }) => module);
  }

  /** The block that declares an instance. */
  blockOf({ module, mode, type, name }: Row): unknown {
    return this.#blocksIn(this.#module(module)).get(JSON.stringify([mode, type, name]));
  }

  expressionOf(row: Row, argument: PropertyKey): unknown {
    return memberOf(memberOf(this.blockOf(row), "expressions"), argument);
  }

  link(row: Row, path: Path, place: Place): Value {
    const [argument = ""] = path;
    const expression = this.expressionOf(row, argument);
    // What is unknown and not written is the provider's to fill in. A dynamic block is never shown as written.
    if (
      expression === undefined &&
      path.length === 1 &&
      (this.blockOf(row) || !/cidr|prefix|group_id/.test(String(argument)))
    )
      return NULL;
    const field = String(path.findLast((key) => typeof key === "string"));
    if (field === "source_security_group_id" && hasOtherSource(row)) return NULL;
    const written = referencesIn(expression);
    const ends = unique(written.flatMap((each) => this.#follow(each, row.module, 0)));
    const isKeyed = written.some((each) => /^(each|count)\./.test(each));
    const found = this.#candidates(row, field, ends, isKeyed).map((each) => reference(each, field, place));
    const open = unknown(AFTER_APPLY, place);
    if (!field.endsWith("s") || typeof path.at(-1) === "number") return (found.length === 1 && found[0]) || open;
    // One unknown element hides a whole list, and the others may be values that the plan does not show.
    const mayLack = ends.includes("local") || (path.length === 1 && ends.includes("value"));
    const isShared = isKeyed || countUnknown(memberOf(this.unknowns(row), argument), field) > 1;
    if (found.length === 0 || (isShared && (mayLack || found.length > 1))) return open;
    return list(mayLack ? [...found, spread(open)] : found);
  }

  /** The new resources that an unknown field may refer to. */
  #candidates(row: Row, field: string, ends: readonly End[], isKeyed: boolean): Row[] {
    const types = TARGETS.find(([pattern]) => pattern.test(field))?.[1] ?? [];
    const reached = ends.filter((end) => typeof end === "object");
    const isHidden = reached.length === 0 && field === "security_group_id" && ends.includes("local");
    const all = (isHidden ? (this.#byModule.get(row.module) ?? []) : reached).filter(
      (each) => types.includes(each.type) && this.#isNew(each),
    );
    // Keys pair up instances only within one module.
    const sameKey = all.filter(({ key, module }) => isKeyed && key === row.key && module === row.module);
    return sameKey.length === 1 ? sameKey : all;
  }

  #isNew(row: Row): boolean {
    return [PUBLIC_ADDRESSES.get(row.type) ?? "id", "id"].some((name) => memberOf(this.unknowns(row), name) === true);
  }

  #call(module: string): unknown {
    let call: unknown = { module: memberOf(this.configuration, "root_module") };
    for (const { name } of callsIn(module)) call = memberOf(memberOf(memberOf(call, "module"), "module_calls"), name);
    return call;
  }

  #module(module: string): unknown {
    return memberOf(this.#call(module), "module");
  }

  /** Where a reference leads, through variables and outputs. */
  #follow(written: string, module: string, depth: number): End[] {
    if (depth > 16 || written.startsWith("local.")) return ["local"];
    const onward = (expression: unknown, within: string): End[] => {
      const next = referencesIn(expression);
      return next.length > 0 ? next.flatMap((each) => this.#follow(each, within, depth + 1)) : ["value"];
    };
    const variable = /^var\.([^.[]+)/.exec(written)?.[1];
    if (variable) return onward(memberOf(memberOf(this.#call(module), "expressions"), variable), callerOf(module));
    const [, call, output = ""] = OUTPUT.exec(written) ?? [];
    if (call) {
      const child = qualify(module, call);
      return onward(memberOf(memberOf(memberOf(this.#module(child), "outputs"), output), "expression"), child);
    }
    const [, block = "", key] = RESOURCE.exec(written) ?? [];
    const rows = this.#byBlock.get(qualify(module, block)) ?? [];
    return key ? rows.filter(({ address }) => address.endsWith(key)) : rows;
  }
}

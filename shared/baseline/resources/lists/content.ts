// Whom a service admits, from its entries, its default action and the switch of its public endpoint.

import { addressPeer, type Unresolved } from "../../../model/rule.ts";
import { EVERYONE, LAST_PRIORITY } from "../../../model/service-lists/entries.ts";
import { holdsPolicy } from "../../../model/service-lists/kinds.ts";
import type { ListRule, TerraformList } from "../../../model/service-lists/row.ts";
import type { DesiredFirewall } from "../../model/baseline.ts";
import { unresolvedCondition } from "../../model/unknown.ts";
import type { Instance } from "../deployment.ts";
import { commonFields, conditionOf } from "../entries.ts";
import { readPolicy } from "./policy.ts";
import { type ListContext, readEntries } from "./rules.ts";
import { type Answer, anyOf, isOn, isSetTo, valueAtPath } from "./switches.ts";

/** One of a kind's lists, with the resource that holds it. */
export interface ListPart {
  readonly holder: Instance;
  readonly source: TerraformList;
}

export interface DeclaredList {
  readonly rules: readonly ListRule[];
  /** Whether the code names an address, or is sure to keep someone out. */
  readonly restricts: boolean;
}

function mayBeAbsent(rule: ListRule, why: Unresolved, conditional: boolean): ListRule {
  if (rule.unresolved) return rule;
  const unresolved = { ...unresolvedCondition(why.cause ?? why), conditional: conditional && !rule.optional };
  return { ...rule, optional: true, unresolved };
}

/** Whether those whom no entry names are kept out. */
function refusesOthers(parts: readonly ListPart[], entries: readonly ListRule[], { row, owner }: ListContext): Answer {
  const { openIfEmpty } = row.terraform;
  if (openIfEmpty) {
    const listed = entries.map(({ unresolved }) => unresolved ?? true);
    return anyOf([...listed, owner ? isOn(owner, openIfEmpty.unless) : true]);
  }
  const defaults = parts.filter(({ source }) => source.defaultAction);
  const denies = ({ holder, source }: ListPart): Answer => {
    const answer = isSetTo(holder, source.defaultAction, "deny");
    const condition = conditionOf(holder, owner);
    return answer && condition ? unresolvedCondition(condition) : answer;
  };
  return defaults.length === 0 || anyOf(defaults.map(denies));
}

function openRule(holder: Instance, entries: readonly ListRule[], context: ListContext): ListRule {
  const { kind, terraform } = context.row;
  const isCluster = kind === "kubernetes-api";
  return {
    action: "allow",
    remote: [isCluster ? addressPeer("0.0.0.0/0") : EVERYONE],
    name: isCluster ? undefined : "default action",
    priority: entries.some(({ priority }) => priority !== undefined) ? LAST_PRIORITY : undefined,
    ...commonFields(holder, undefined, context),
    description: undefined,
    ...(terraform.keepsUnset && { optional: true, byDefault: true }),
  };
}

function readAddressLists(parts: readonly ListPart[], first: Instance, context: ListContext): DeclaredList {
  const entries = parts.flatMap(({ holder, source }) => readEntries(holder, source, context));
  const refuses = refusesOthers(parts, entries, context);
  if (refuses === true) return { rules: entries, restricts: true };
  const open = openRule(first, entries, context);
  if (refuses)
    return {
      rules: [...entries, mayBeAbsent({ ...open, byDefault: undefined }, refuses, false)],
      restricts: entries.length > 0,
    };
  // While everyone is let in, entries do nothing unless they are ordered.
  const ordered = parts.some(({ source }) => source.ordered) ? entries : [];
  return { rules: [...ordered, open], restricts: ordered.length > 0 };
}

function isPrivate({ owner, row: { terraform } }: ListContext): Answer {
  if (!owner) return false;
  const switches = ["false", "disabled"].map((off) => isSetTo(owner, terraform.publicAccess, off));
  const { path, is = "" } = terraform.privateWhen ?? {};
  return anyOf([...switches, isSetTo(owner, path, is), isOn(owner, terraform.privateIf)]);
}

/** Whether `ignore_changes` covers an attribute, or the block that holds it. */
export function isIgnored(instance: Instance, path: readonly string[]): boolean {
  return [path[0] ?? "", path.join(".")].some((name) => instance.ignores?.(name));
}

/** Public network access and the default action, which an apply sets even where it leaves the entries alone. */
export function readNetworkAccess(parts: readonly ListPart[], context: ListContext): DesiredFirewall["networkAccess"] {
  const { owner, row } = context;
  const { publicAccess } = row.terraform;
  const closed = owner && publicAccess && !isIgnored(owner, publicAccess.split(".")) ? isPrivate(context) : undefined;
  const part = parts.find(
    ({ holder, source: { defaultAction } }) => defaultAction && !isIgnored(holder, defaultAction),
  );
  const denies = part && isSetTo(part.holder, part.source.defaultAction, "deny");
  return {
    ...(typeof closed === "boolean" && { isPublic: !closed }),
    ...(typeof denies === "boolean" && { defaultAction: denies ? "deny" : "allow" }),
  };
}

/** Whether the code says anything of who may connect. A default that is left unsaid is no statement. */
export function statesDefault(parts: readonly ListPart[]): boolean {
  return parts.some(
    ({ holder, source: { defaultAction } }) => defaultAction && valueAtPath(holder, defaultAction).kind !== "null",
  );
}

/** Undefined where the code leaves the list to something else. */
export function readList(parts: readonly ListPart[], context: ListContext): DeclaredList | undefined {
  const closed = isPrivate(context);
  const [first] = parts;
  const hasPolicy = holdsPolicy(context.row);
  if (closed === true) return hasPolicy || context.row.part ? undefined : { rules: [], restricts: true };
  const holder = first?.holder ?? context.owner;
  const content = hasPolicy ? readPolicy(parts, context) : holder && readAddressLists(parts, holder, context);
  if (!content || !closed) return content;
  const rules = content.rules.map(({ byDefault, ...rule }) =>
    mayBeAbsent(byDefault ? { ...rule, optional: undefined } : rule, closed, true),
  );
  return { ...content, rules };
}

// The allowlists of services and of clusters' APIs, as baseline entries.
import { toRules } from "../../../model/service-lists/entries.ts";
import { LIST_KINDS, type ListKind } from "../../../model/service-lists/kinds.ts";
import { judgeSet } from "../../../model/service-lists/waf/uses.ts";
import { groupAlike, groupBy } from "../../../util/collections.ts";
import { inBothDirections } from "../../model/apply.ts";
import type { DesiredFirewall } from "../../model/baseline.ts";
import type { Instance } from "../deployment.ts";
import { externalEntry, type MappingContext, ownedEntry, possibleRules } from "../entries.ts";
import { type DeclaredList, isIgnored, type ListPart, readList, readNetworkAccess, statesDefault } from "./content.ts";
import { identify, identifyParent, parentFinder } from "./identity.ts";
import { type ListContext, readEntries } from "./rules.ts";
import { isSetTo } from "./switches.ts";
import { findDeclaredUses } from "./web-acls.ts";

/** Each rule is a resource, so an apply leaves the others alone. Any other list is written whole. */
function hasSeparateRules({ form }: ListKind): boolean {
  return form.notation === "range";
}

function updateFields(
  parts: readonly ListPart[],
  context: ListContext,
): Pick<DesiredFirewall, "updates" | "networkAccess"> {
  const ignoresEntries = ({ holder, source: { block = [], entries } }: ListPart): boolean =>
    Object.values(entries).some((name) => isIgnored(holder, [...block, name]));
  const isSeparate = hasSeparateRules(context.row);
  if (!isSeparate && !parts.some(ignoresEntries)) return { updates: inBothDirections("replace") };
  const networkAccess = readNetworkAccess(parts, context);
  // Turning public access off keeps everyone out, whatever entries stay.
  const mode = networkAccess?.isPublic === false ? "replace" : isSeparate ? "merge" : "ignore";
  return { updates: inBothDirections(mode), networkAccess };
}

/** Repositories are full of buckets and accounts that identity guards. One with no list is not worth an entry. */
function isWorthEntry(content: DeclaredList, parts: readonly ListPart[], { grading }: ListKind): boolean {
  return content.restricts || grading !== "identity" || statesDefault(parts);
}

/** A standalone list wins over the inline one, which in a state is only its copy. */
function ownedList(
  separate: readonly ListPart[],
  ownerless: readonly ListPart[],
  context: ListContext,
): DesiredFirewall[] {
  const { row, owner, finder } = context;
  if (!owner || isSetTo(owner, row.sharedIf, "true")) return [];
  const inline = row.terraform.lists.filter(({ resource }) => !resource).map((source) => ({ holder: owner, source }));
  const parts = separate.length > 0 ? separate : inline;
  const content = readList(parts, context);
  if (!content || !isWorthEntry(content, parts, row)) return [];
  const possible = (hasSeparateRules(row) ? ownerless : []).flatMap(({ holder, source }) =>
    possibleRules([holder], source.parent ?? "", () => toRules(row, readEntries(holder, source, context))),
  );
  const hasAddresses = content.rules.some(({ remote }) => remote.some(({ place }) => place));
  return [
    {
      ...ownedEntry(owner, row.kind, [], context),
      ...identify(owner, row, finder),
      partial: undefined,
      optional: !hasAddresses || undefined,
      rules: { ingress: [...toRules(row, content.rules), ...possible] },
      ...updateFields(parts, context),
    },
  ];
}

function externalLists(ownerless: readonly ListPart[], context: ListContext): DesiredFirewall[] {
  const { row, finder } = context;
  const parentOf = ({ holder, source }: ListPart): ReturnType<typeof identifyParent> =>
    identifyParent(holder, source.parent ?? "", row, finder);
  return groupAlike(ownerless, (part) => parentOf(part).id).flatMap((parts) => {
    const [first] = parts;
    const content = readList(parts, context);
    if (!content || (!content.restricts && row.grading === "identity")) return [];
    const external = { ...parentOf(first), kind: row.kind, partial: hasSeparateRules(row) || undefined };
    return {
      ...externalEntry(external, first.holder, [], context),
      rules: { ingress: toRules(row, content.rules) },
      ...updateFields(parts, context),
    };
  });
}

function listsOf(row: ListKind, mapping: MappingContext): DesiredFirewall[] {
  const { finder } = mapping;
  const services = finder.managed(row.terraform.resources);
  const separate = row.terraform.lists.flatMap((source) =>
    source.resource ? finder.managed([source.resource]).map((holder) => ({ holder, source })) : [],
  );
  const findParent = parentFinder(separate.length > 0 ? services : [], row, finder);
  const byOwner = groupBy(
    separate,
    ({ holder, source }) => findParent(holder.get(source.parent ?? ""), holder.module)?.address,
  );
  const ownerless = byOwner.get(undefined) ?? [];
  const contextOf = (owner?: Instance): ListContext => ({ ...mapping, row, owner });
  return [
    ...services.flatMap((service) => ownedList(byOwner.get(service.address) ?? [], ownerless, contextOf(service))),
    ...externalLists(ownerless, contextOf()),
  ];
}

/** A set that only blocks is no firewall. One whose use the code does not show may be such a set. */
function byUse(sets: readonly DesiredFirewall[], { finder }: MappingContext): DesiredFirewall[] {
  const uses = sets.length > 0 ? findDeclaredUses(finder) : undefined;
  return sets.flatMap((set) => {
    const facts = judgeSet(uses?.get(set.id) ?? [], true);
    return facts ? { ...set, optional: set.optional || Boolean(facts.noAdditions) || undefined } : [];
  });
}

export function serviceFirewalls(mapping: MappingContext): DesiredFirewall[] {
  return LIST_KINDS.flatMap((row) => {
    const lists = listsOf(row, mapping);
    return row.terraform.usedByWebAcls ? byUse(lists, mapping) : lists;
  });
}

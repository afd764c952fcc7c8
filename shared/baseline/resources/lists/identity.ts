// Which service a resource is, and which one a standalone list belongs to.
import { escapeGlob, exactly, type Match } from "../../../model/match.ts";
import { lastSegment, type Named } from "../../../model/resource.ts";
import type { Unresolved } from "../../../model/rule.ts";
import { partOf } from "../../../model/service-lists/entries.ts";
import type { ListKind } from "../../../model/service-lists/kinds.ts";
import { append, present, unique } from "../../../util/collections.ts";
import type { DesiredFirewall } from "../../model/baseline.ts";
import { unresolvedCondition, unresolvedField } from "../../model/unknown.ts";
import { displayValue, nameKey, textOf, whyMissing } from "../../values/text.ts";
import type { Value } from "../../values/value.ts";
import type { Instance } from "../deployment.ts";
import type { InstanceFinder } from "../finder.ts";

type Identity = Pick<DesiredFirewall, "id" | "name" | "matches" | "unnamed">;

function nameAttribute({ terraform }: ListKind): string {
  return terraform.name ?? "name";
}

export function identify(service: Instance, row: ListKind, finder: InstanceFinder): Identity {
  const attribute = nameAttribute(row);
  const [name, prefix] = [finder.field(service, attribute), finder.field(service, `${attribute}_prefix`)];
  const own = (id: string, text: string): Named => partOf({ id, name: text }, row.part);
  const ids = present([finder.field(service, "arn"), finder.idOf(service)]).map((id) => escapeGlob(own(id, "").id));
  const glob = name === undefined ? prefix && `${escapeGlob(prefix)}*` : escapeGlob(own("", name).name);
  const group = finder.field(service, "resource_group_name");
  const matches: Match[] = [
    ...(ids.length > 0 ? [{ id: ids }] : []),
    ...(glob ? [{ name: [glob], resourceGroup: exactly(group) }] : []),
  ];
  const written = service.get(attribute);
  const unnamed = (): Unresolved | undefined =>
    matches.length > 0 ? undefined : unresolvedField(attribute, whyMissing(written));
  return {
    ...own(
      service.address,
      name ?? prefix ?? (written.kind === "template" ? displayValue(written) : undefined) ?? service.address,
    ),
    matches,
    unnamed: service.uncertain ? unresolvedCondition(service.uncertain) : unnamed(),
  };
}

/** The service from elsewhere that a standalone list names by `argument`. */
export function identifyParent(holder: Instance, argument: string, row: ListKind, finder: InstanceFinder): Identity {
  const value = holder.get(argument);
  const known = finder.resolve(value, row.terraform.resources);
  if (known) return identify(known, row, finder);
  const text = textOf(value) ?? finder.field(holder, argument);
  if (text === undefined) {
    const id = displayValue(value) ?? holder.address;
    return { id: `${row.kind} ${id}`, name: id, matches: [], unnamed: unresolvedField(argument, whyMissing(value)) };
  }
  const glob = escapeGlob(text);
  const matches = [{ id: [glob, `*/${glob}`] }, ...(text.includes("/") ? [] : [{ name: [glob] }])];
  return { id: `${row.kind} ${text}`, name: lastSegment(text), matches };
}

/** Finds the declared service that a value names: by reference, by id, or by the same name even where that is unknown. */
export function parentFinder(
  services: readonly Instance[],
  row: ListKind,
  finder: InstanceFinder,
): (value: Value, module: string) => Instance | undefined {
  const byName = new Map<string, Instance[]>();
  for (const service of services) {
    const names = [nameKey(service.get(nameAttribute(row))), finder.field(service, nameAttribute(row))?.toLowerCase()];
    for (const name of unique(present(names))) append(byName, name, service);
  }
  return (value, module) => {
    const referred = finder.resolve(value, row.terraform.resources);
    if (referred) return finder.isOwn(referred) ? referred : undefined;
    const named = (value.kind !== "null" && byName.get(nameKey(value))) || [];
    return named.find((each) => each.module === module) ?? named[0];
  };
}

import { exactly } from "../../../../model/match.ts";
import { DIRECTIONS, type Direction, type Party, type Rule } from "../../../../model/rule.ts";
import { Ranges } from "../../../../packets/ranges.ts";
import { ALL_PORTS, parsePorts, parseProtocol, servicesOn } from "../../../../packets/service.ts";
import { append, groupBy, present, unique, uniqueBy } from "../../../../util/collections.ts";
import type { DesiredFirewall } from "../../../model/baseline.ts";
import { type Instance, NSG_TYPES } from "../deployment.ts";
import type { Value } from "../hcl/values.ts";
import type { Settings } from "../settings.ts";
import {
  addressesFor,
  asStrays,
  doubtAbout,
  type Foreign,
  foreignEntry,
  inDoubt,
  type Mapping,
  managed,
  mayBeDeclared,
  ownEntry,
} from "./entries.ts";
import { oneOf, placeOf, RuleReader, scalarOf, sketch, textOf, whyHidden } from "./values.ts";

const KIND = "network-security-group";
const ACTIONS = ["allow", "deny"] as const;

function portsOf(reader: RuleReader, end: "source" | "destination"): Ranges {
  const parse = (texts: string[][]): Ranges =>
    texts.flat().length > 0 ? Ranges.union(texts.flat().map(parsePorts)) : ALL_PORTS;
  return reader.all([`${end}_port_range`, `${end}_port_ranges`], parse) ?? ALL_PORTS;
}

function rulesOf(settings: Settings, owner: Instance | undefined, mapping: Mapping): Rule[] {
  const { parties } = mapping;
  const side = (end: "source" | "destination"): Party[] => [
    ...parties.read(settings, `${end}_address_prefix`, "prefix"),
    ...parties.read(settings, `${end}_address_prefixes`, "prefix"),
    ...parties.read(settings, `${end}_application_security_group_ids`, "asg"),
  ];
  const [sources, destinations] = [side("source"), side("destination")];
  const reader = new RuleReader(settings);
  const stated = reader.word("direction", oneOf<Direction>({ Inbound: "ingress", Outbound: "egress" }));
  const access = reader.word("access", oneOf<Rule["action"]>({ Allow: "allow", Deny: "deny" }));
  const sourcePorts = portsOf(reader, "source");
  const priority = Number(scalarOf(settings.get("priority")));
  const common = {
    services: servicesOn(reader.word("protocol", parseProtocol) ?? "all", portsOf(reader, "destination"), sourcePorts),
    sourcePorts: sourcePorts.equals(ALL_PORTS) ? undefined : sourcePorts,
    name: textOf(settings.get("name")),
    priority: Number.isInteger(priority) ? priority : undefined,
    description: textOf(settings.get("description")),
    place: placeOf(settings.place),
    declaredAddresses: addressesFor(settings, owner, mapping),
  };
  return (stated ? [stated] : DIRECTIONS).flatMap((direction) => {
    const [remote, local] = direction === "ingress" ? [sources, destinations] : [destinations, sources];
    if (remote.length === 0) return [];
    return (access ? [access] : ACTIONS).map((action) =>
      inDoubt(
        { ...common, direction, action, remote, local: local.length > 0 ? local : undefined },
        doubtAbout(settings, owner) ?? reader.doubt,
      ),
    );
  });
}

/** An unknown priority matters only where allows and denies compete. */
function ordered(rules: readonly Rule[]): Rule[] {
  const competes = ({ direction, action }: Rule): boolean =>
    rules.some((other) => other.direction === direction && other.action !== action);
  return rules.map((rule) =>
    rule.priority === undefined && !rule.unresolved && competes(rule)
      ? inDoubt(rule, "its priority cannot be known")
      : rule,
  );
}

function ownGroup(
  group: Instance,
  separate: readonly Instance[],
  strays: readonly Rule[],
  mapping: Mapping,
): DesiredFirewall {
  const inline = separate.length > 0 && group.mayBeCopy?.("security_rule") ? [] : group.blocks("security_rule");
  // A state repeats each separate rule in its group.
  const all = uniqueBy([...inline, ...separate], (rule) =>
    group.has("id") ? (textOf(rule.get("name"))?.toLowerCase() ?? rule) : rule,
  );
  return ownEntry(group, KIND, [...ordered(all.flatMap((rule) => rulesOf(rule, group, mapping))), ...strays], mapping);
}

/** Equal for two values that are the same name, even where that name is not known. */
function spelling(value: Value): string {
  if (value.kind === "template") return value.parts.map(spelling).join("");
  if (value.kind === "unknown") return `\0${value.reason} ${value.place.file}:${value.place.line}\0`;
  return (scalarOf(value) ?? sketch(value) ?? "").toLowerCase();
}

/** A rule names its group, so the two are joined by name and resource group. */
function ownerOf(
  rule: Instance,
  byName: ReadonlyMap<string, readonly Instance[]>,
  { finder }: Mapping,
): Instance | undefined {
  const name = rule.get("network_security_group_name");
  const referred = name.kind === "reference" ? finder.target(name, NSG_TYPES) : undefined;
  if (referred) return referred.mode === "managed" ? referred : undefined;
  const resourceGroup = textOf(rule.get("resource_group_name"))?.toLowerCase();
  const fits = (byName.get(spelling(name)) ?? []).filter((group) => {
    const own = finder.field(group, "resource_group_name")?.toLowerCase();
    return !own || !resourceGroup || own === resourceGroup;
  });
  const near = fits.filter(({ module }) => module === rule.module);
  return fits.find((group) => group.get("name") === name && near.includes(group)) ?? near[0] ?? fits[0];
}

function foreignGroup(rule: Instance): Foreign {
  const value = rule.get("network_security_group_name");
  const name = textOf(value);
  const group = textOf(rule.get("resource_group_name"));
  if (name === undefined) {
    const id = sketch(value) ?? rule.address;
    const unnamed = `its name cannot be known, as ${whyHidden(value)}`;
    return { id, name: id, kind: KIND, matches: [], unnamed, partial: true };
  }
  const matches = [{ name: [exactly(name)], resourceGroup: group === undefined ? undefined : [exactly(group)] }];
  return { id: group ? `${group}/${name}` : name, name, kind: KIND, matches, partial: true };
}

export function azureFirewalls(mapping: Mapping): DesiredFirewall[] {
  const groups = managed(mapping, NSG_TYPES);
  const byName = new Map<string, Instance[]>();
  for (const group of groups) {
    const names = [spelling(group.get("name")), mapping.finder.field(group, "name")?.toLowerCase()];
    for (const name of unique(present(names))) append(byName, name, group);
  }
  const byOwner = groupBy(
    managed(mapping, ["azurerm_network_security_rule"]),
    (rule) => ownerOf(rule, byName, mapping)?.address,
  );
  const ownerless = byOwner.get(undefined) ?? [];
  const unplaced = ownerless.filter((rule) => mayBeDeclared(rule.get("network_security_group_name")));
  const strays = asStrays(unplaced.flatMap((rule) => rulesOf(rule, undefined, mapping)));
  const foreign = [...groupBy(ownerless, (rule) => foreignGroup(rule).id).values()].map((instances) => {
    const [first] = instances as [Instance];
    const rules = ordered(instances.flatMap((rule) => rulesOf(rule, undefined, mapping)));
    return foreignEntry(foreignGroup(first), first, rules, mapping);
  });
  return [...groups.map((group) => ownGroup(group, byOwner.get(group.address) ?? [], strays, mapping)), ...foreign];
}

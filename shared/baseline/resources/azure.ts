import { escapeGlob, exactly } from "../../model/match.ts";
import { DIRECTIONS, type Direction, type Rule, type RulePeer } from "../../model/rule.ts";
import { Ranges } from "../../packets/ranges.ts";
import { ALL_PORTS, parsePorts, parseProtocol, servicesOn } from "../../packets/service.ts";
import { append, groupAlike, groupBy, present, unique, uniqueBy } from "../../util/collections.ts";
import { inBothDirections } from "../model/apply.ts";
import type { DesiredFirewall } from "../model/baseline.ts";
import { declaredRules } from "../model/rules.ts";
import { unresolvedField } from "../model/unknown.ts";
import { displayValue, nameKey, scalarOf, textOf, whyNoText } from "../values/text.ts";
import { type Instance, NSG_TYPES, type Settings } from "./deployment.ts";
import {
  commonFields,
  conditionOf,
  type ExternalFirewall,
  externalEntry,
  flagUnknownPriority,
  ignoredFields,
  type MappingContext,
  ownedEntry,
  possibleRules,
  updateMode,
} from "./entries.ts";
import { RuleReader } from "./rule-reader.ts";

const KIND = "network-security-group";

function readPorts(reader: RuleReader, end: "source" | "destination"): Ranges {
  const parse = (texts: string[][]): Ranges =>
    texts.flat().length > 0 ? Ranges.union(texts.flat().map(parsePorts)) : ALL_PORTS;
  return reader.all([`${end}_port_range`, `${end}_port_ranges`], parse) ?? ALL_PORTS;
}

function buildRules(settings: Settings, owner: Instance | undefined, mapping: MappingContext): Rule[] {
  const { peers } = mapping;
  const readPeers = (end: "source" | "destination"): RulePeer[] => [
    ...peers.read(settings, `${end}_address_prefix`, "prefix"),
    ...peers.read(settings, `${end}_address_prefixes`, "prefix"),
    ...peers.read(settings, `${end}_application_security_group_ids`, "asg"),
  ];
  const [sources, destinations] = [readPeers("source"), readPeers("destination")];
  const reader = new RuleReader(settings);
  const stated = reader.oneOf<Direction>("direction", { Inbound: "ingress", Outbound: "egress" });
  const action = reader.oneOf<Rule["action"]>("access", { Allow: "allow", Deny: "deny" });
  const sourcePorts = readPorts(reader, "source");
  const priority = Number(scalarOf(settings.get("priority")));
  const services = reader.service(() =>
    servicesOn(reader.keyword("protocol", parseProtocol) ?? "all", readPorts(reader, "destination"), sourcePorts),
  );
  const fields = {
    action,
    services,
    unresolved: reader.uncertainty,
    sourcePorts: sourcePorts.equals(ALL_PORTS) ? undefined : sourcePorts,
    name: textOf(settings.get("name")),
    priority: Number.isInteger(priority) ? priority : undefined,
    ...commonFields(settings, owner, mapping),
  };
  return (stated ? [stated] : DIRECTIONS).flatMap((direction) => {
    const [remote, local] = direction === "ingress" ? [sources, destinations] : [destinations, sources];
    if (remote.length === 0) return [];
    const ends = { remote, local: local.length > 0 ? local : undefined };
    return declaredRules({ ...fields, direction, ...ends }, conditionOf(settings, owner));
  });
}

function buildGroup(group: Instance, separate: Instance[], possible: Rule[], mapping: MappingContext): DesiredFirewall {
  const inline = separate.length > 0 && group.mayBeCopy?.("security_rule") ? [] : group.blocks("security_rule");
  // A state repeats each separate rule in its group.
  const all = uniqueBy([...inline, ...separate], (rule) =>
    group.has("id") ? (textOf(rule.get("name"))?.toLowerCase() ?? rule) : rule,
  );
  const built = new Map(all.map((rule) => [rule, buildRules(rule, group, mapping)]));
  const rules = flagUnknownPriority([...built.values()].flat());
  const inlineRules = inline.flatMap((rule) => built.get(rule) ?? []);
  const updates = inBothDirections(updateMode(group, "security_rule"));
  return {
    ...ownedEntry(group, KIND, [...rules, ...possible], mapping),
    updates,
    ...ignoredFields(group, inlineRules, "security_rule"),
  };
}

/** A rule names its group, so the two are joined by name and resource group. */
function findOwner(rule: Instance, byName: Map<string, Instance[]>, { finder }: MappingContext): Instance | undefined {
  const name = rule.get("network_security_group_name");
  const referred = name.kind === "reference" ? finder.resolve(name, NSG_TYPES) : undefined;
  if (referred) return finder.isOwn(referred) ? referred : undefined;
  const resourceGroup = textOf(rule.get("resource_group_name"))?.toLowerCase();
  const fits = (byName.get(nameKey(name)) ?? []).filter((group) => {
    const own = finder.field(group, "resource_group_name")?.toLowerCase();
    return !own || !resourceGroup || own === resourceGroup;
  });
  const near = fits.filter(({ module }) => module === rule.module);
  return fits.find((group) => group.get("name") === name && near.includes(group)) ?? near[0] ?? fits[0];
}

function externalGroup(rule: Instance): ExternalFirewall {
  const value = rule.get("network_security_group_name");
  const name = textOf(value);
  const group = textOf(rule.get("resource_group_name"));
  if (name === undefined) {
    const id = displayValue(value) ?? rule.address;
    const unnamed = unresolvedField("name", whyNoText(value));
    return { id, name: id, kind: KIND, matches: [], unnamed, partial: true };
  }
  const matches = [{ name: [escapeGlob(name)], resourceGroup: exactly(group) }];
  return { id: group ? `${group}/${name}` : name, name, kind: KIND, matches, partial: true };
}

export function azureFirewalls(mapping: MappingContext): DesiredFirewall[] {
  const groups = mapping.finder.managed(NSG_TYPES);
  const byName = new Map<string, Instance[]>();
  for (const group of groups) {
    const names = [nameKey(group.get("name")), mapping.finder.field(group, "name")?.toLowerCase()];
    for (const name of unique(present(names))) append(byName, name, group);
  }
  const separate = mapping.finder.managed(["azurerm_network_security_rule"]);
  const byOwner = groupBy(separate, (rule) => findOwner(rule, byName, mapping)?.address);
  const ownerless = byOwner.get(undefined) ?? [];
  const buildOwnerless = (rule: Instance): Rule[] => buildRules(rule, undefined, mapping);
  const possible = possibleRules(ownerless, "network_security_group_name", buildOwnerless);
  const external = groupAlike(ownerless, (rule) => externalGroup(rule).id).map((instances) => {
    const [first] = instances;
    return externalEntry(externalGroup(first), first, flagUnknownPriority(instances.flatMap(buildOwnerless)), mapping);
  });
  const own = groups.map((group) => buildGroup(group, byOwner.get(group.address) ?? [], possible, mapping));
  return [...own, ...external];
}

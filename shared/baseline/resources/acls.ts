// Network ACLs: inline and standalone rules, and a VPC's default ACL.

import { FIRST_BUILTIN_ACL_RULE } from "../../model/firewall.ts";
import { escapeGlob, type Match } from "../../model/match.ts";
import { DIRECTIONS, type Direction, type Rule } from "../../model/rule.ts";
import { isIcmp, type Service } from "../../packets/service.ts";
import { groupAlike, groupBy, uniqueBy } from "../../util/collections.ts";
import type { UpdateMode } from "../model/apply.ts";
import type { DesiredFirewall } from "../model/baseline.ts";
import { declaredRules } from "../model/rules.ts";
import { displayValue, scalarOf, textOf } from "../values/text.ts";
import type { Value } from "../values/value.ts";
import { ACL_TYPES, type Instance, type Settings, VPC_TYPES } from "./deployment.ts";
import {
  commonFields,
  conditionOf,
  externalEntry,
  flagUnknownPriority,
  ignoredFields,
  type MappingContext,
  ownedEntry,
  possibleRules,
  updateMode,
} from "./entries.ts";
import type { InstanceFinder } from "./finder.ts";
import { RuleReader } from "./rule-reader.ts";

const KIND = "network-acl";
const DEFAULT_ACL = "aws_default_network_acl";

function portNames(protocol: Service["protocol"]): string[] {
  return isIcmp(protocol) ? ["icmp_type", "icmp_code"] : ["from_port", "to_port"];
}

function directionOf(reader: RuleReader): Direction | undefined {
  return reader.settings.has("egress")
    ? reader.oneOf<Direction>("egress", { true: "egress", false: "ingress" })
    : "ingress";
}

/** An inline rule has its direction `stated`, and other names for its action and number. */
function buildRules(
  settings: Settings,
  stated: Direction | undefined,
  owner: Instance | undefined,
  mapping: MappingContext,
): Rule[] {
  const { peers } = mapping;
  const remote = [...peers.read(settings, "cidr_block", "ipv4"), ...peers.read(settings, "ipv6_cidr_block", "ipv6")];
  const number = Number(scalarOf(settings.get(stated ? "rule_no" : "rule_number")));
  if (remote.length === 0 || number >= FIRST_BUILTIN_ACL_RULE) return [];
  const reader = new RuleReader(settings);
  const direction = stated ?? directionOf(reader);
  const action = reader.oneOf<Rule["action"]>(stated ? "action" : "rule_action", { allow: "allow", deny: "deny" });
  const priority = Number.isInteger(number) ? number : undefined;
  // The provider sends 0 for a port, an ICMP type or a code that is left out.
  const services = [reader.awsService("protocol", portNames, 0)];
  const rule = { direction, action, services, remote, priority, ...commonFields(settings, owner, mapping) };
  return declaredRules({ ...rule, unresolved: reader.uncertainty }, conditionOf(settings, owner));
}

/** Selects an ACL by its id or, for `aws_vpc.NAME.default_network_acl_id`, by its VPC. */
function matchesOfValue(value: Value, finder: InstanceFinder): Match[] {
  const id = textOf(value);
  if (id) return [{ id: [escapeGlob(id)] }];
  const network = finder.resolve(value, VPC_TYPES) && finder.networkOf(value)?.network;
  return network ? [{ network }] : [];
}

/** An ACL has no name but its Name tag. A VPC's id is binding, and its name only chooses between namesakes. */
function aclMatches(acl: Instance, finder: InstanceFinder): Match[] {
  const own = finder.buildMatches(acl);
  const [byId, byName] = [own.filter(({ id }) => id), own.filter(({ id }) => !id)];
  if (acl.type === DEFAULT_ACL) {
    const given = matchesOfValue(acl.get("default_network_acl_id"), finder);
    return [...byId, ...(given.length > 0 ? given : byName)];
  }
  const vpc = finder.networkOf(acl.get("vpc_id"));
  const inVpc = vpc ? byName.map((match) => ({ ...match, network: vpc.network })) : [];
  return [...byId, ...inVpc, ...(vpc?.isId ? [] : byName)];
}

function buildAcl(acl: Instance, standalone: Instance[], possible: Rule[], mapping: MappingContext): DesiredFirewall {
  const separate = standalone.flatMap((rule) => buildRules(rule, undefined, acl, mapping));
  const hasSeparate = (each: Direction): boolean => separate.some(({ direction }) => direction === each);
  const inline = DIRECTIONS.filter((each) => !(hasSeparate(each) && acl.mayBeCopy?.(each))).flatMap((direction) =>
    acl.blocks(direction).flatMap((block) => buildRules(block, direction, acl, mapping)),
  );
  // A state repeats each standalone rule in its ACL.
  const own = uniqueBy([...inline, ...separate], (rule) =>
    acl.has("id") && rule.priority ? `${rule.direction} ${rule.priority}` : rule,
  );
  const isDefault = acl.type === DEFAULT_ACL;
  // Terraform empties a default ACL of whatever is not written inline.
  const modeOf = (each: Direction): UpdateMode =>
    isDefault && !acl.ignores?.(each) && !hasSeparate(each) ? "replace" : updateMode(acl, each);
  const entry = ownedEntry(acl, KIND, [...flagUnknownPriority(own), ...possible], mapping);
  return {
    ...entry,
    matches: aclMatches(acl, mapping.finder),
    unnamed: acl.uncertain && entry.unnamed,
    isDefault: isDefault || undefined,
    outlivesCode: isDefault || undefined,
    adoptsDefault: (isDefault && !acl.uncertain) || undefined,
    updates: { ingress: modeOf("ingress"), egress: modeOf("egress") },
    ...ignoredFields(acl, inline),
  };
}

/** The ACL of this root that a value names. A default ACL is also named through its VPC. */
export function findAcl(value: Value, finder: InstanceFinder): Instance | undefined {
  const vpc = finder.resolve(value, VPC_TYPES);
  const isOfVpc = (acl: Instance): boolean =>
    finder.resolve(acl.get("default_network_acl_id"), VPC_TYPES)?.address === vpc?.address;
  const acl = vpc ? finder.managed([DEFAULT_ACL]).find(isOfVpc) : finder.resolve(value, ACL_TYPES);
  return acl && finder.isOwn(acl) ? acl : undefined;
}

/** Rules for an ACL from elsewhere. Where nothing tells which it is, the entry matches nothing. */
function externalAcl(rules: readonly [Instance, ...Instance[]], mapping: MappingContext): DesiredFirewall {
  const [first] = rules;
  const value = first.get("network_acl_id");
  const { finder } = mapping;
  const other = finder.resolve(value, ACL_TYPES);
  const id = displayValue(value) ?? first.address;
  const matches = other ? aclMatches(other, finder) : matchesOfValue(value, finder);
  const built = flagUnknownPriority(rules.flatMap((rule) => buildRules(rule, undefined, undefined, mapping)));
  const entry = externalEntry({ id, name: id, kind: KIND, matches, partial: true }, first, built, mapping);
  return { ...entry, isDefault: other?.type === DEFAULT_ACL || finder.resolve(value, VPC_TYPES) ? true : undefined };
}

export function networkAcls(mapping: MappingContext): DesiredFirewall[] {
  const { finder } = mapping;
  const byOwner = groupBy(
    finder.managed(["aws_network_acl_rule"]),
    (rule) => findAcl(rule.get("network_acl_id"), finder)?.address,
  );
  const ownerless = byOwner.get(undefined) ?? [];
  const possible = possibleRules(ownerless, "network_acl_id", (rule) =>
    buildRules(rule, undefined, undefined, mapping),
  );
  const external = groupAlike(ownerless, (rule) => displayValue(rule.get("network_acl_id")));
  return [
    ...finder.managed(ACL_TYPES).map((acl) => buildAcl(acl, byOwner.get(acl.address) ?? [], possible, mapping)),
    ...external.map((rules) => externalAcl(rules, mapping)),
  ];
}

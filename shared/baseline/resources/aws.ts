import { DIRECTIONS, type Direction, type Rule, type RulePeer } from "../../model/rule.ts";
import { GROUPS } from "../../packets/named-peers.ts";
import { groupAlike, groupBy } from "../../util/collections.ts";
import type { UpdateMode } from "../model/apply.ts";
import type { DesiredFirewall } from "../model/baseline.ts";
import { listEntryRule, type PeerKind, SELF_PEER, unresolvedPeer } from "../model/peers.ts";
import { declaredRules } from "../model/rules.ts";
import { unresolvedField } from "../model/unknown.ts";
import { displayValue, scalarOf, textOf, whyMissing, whyNoText } from "../values/text.ts";
import type { Value } from "../values/value.ts";
import { GROUP_TYPES, type Instance, LIST_TYPES, type Settings } from "./deployment.ts";
import { findEmrGroups } from "./emr.ts";
import {
  commonFields,
  conditionOf,
  type ExternalFirewall,
  externalEntry,
  ignoredFields,
  type MappingContext,
  ownedEntry,
  possibleRules,
  updateMode,
} from "./entries.ts";
import { RuleReader } from "./rule-reader.ts";

const RULE_TYPES = new Map<string, Direction | undefined>([
  ["aws_security_group_rule", undefined],
  ["aws_vpc_security_group_ingress_rule", "ingress"],
  ["aws_vpc_security_group_egress_rule", "egress"],
]);
const EXCLUSIVE = "aws_vpc_security_group_rules_exclusive";

/** The arguments that give a rule's peers, in all three styles of rule. */
const PEER_ARGUMENTS: readonly (readonly [string, PeerKind])[] = [
  ["cidr_blocks", "ipv4"],
  ["cidr_ipv4", "ipv4"],
  ["ipv6_cidr_blocks", "ipv6"],
  ["cidr_ipv6", "ipv6"],
  ["prefix_list_ids", "list"],
  ["prefix_list_id", "list"],
  ["security_groups", "group"],
  ["source_security_group_id", "group"],
  ["referenced_security_group_id", "group"],
];

function selfPeers(value: Value): RulePeer[] {
  if (value.kind === "null" || scalarOf(value) === "false") return [];
  if (scalarOf(value) === "true") return [SELF_PEER];
  return [unresolvedPeer("self", GROUPS, whyNoText(value))];
}

function buildRules(
  settings: Settings,
  stated: Direction | undefined,
  owner: Instance | undefined,
  mapping: MappingContext,
  name?: string,
): Rule[] {
  const remote = [
    ...PEER_ARGUMENTS.flatMap(([argument, peerKind]) => mapping.peers.read(settings, argument, peerKind)),
    ...selfPeers(settings.get("self")),
  ];
  if (remote.length === 0) return [];
  const reader = new RuleReader(settings);
  const direction = stated ?? reader.oneOf<Direction>("type", { ingress: "ingress", egress: "egress" });
  const protocol = settings.has("ip_protocol") ? "ip_protocol" : "protocol";
  const services = [reader.service(() => reader.awsService(protocol, () => ["from_port", "to_port"]))];
  const rule = { direction, services, remote, name, ...commonFields(settings, owner, mapping) };
  return declaredRules({ ...rule, action: "allow", unresolved: reader.uncertainty }, conditionOf(settings, owner));
}

function separateRules(instances: readonly Instance[], owner: Instance | undefined, mapping: MappingContext): Rule[] {
  // A state that was pruned of a rule's details still has the rule in its group.
  const isPruned = (rule: Instance): boolean => !rule.has("protocol") && !rule.has("ip_protocol") && rule.has("id");
  return instances
    .filter((rule) => RULE_TYPES.has(rule.type) && !(owner && isPruned(rule)))
    .flatMap((rule) => {
      const built = buildRules(rule, RULE_TYPES.get(rule.type), owner, mapping, rule.address);
      return rule.type.startsWith("aws_vpc_") ? built.map((each) => ({ ...each, trackedById: true })) : built;
    });
}

function immutableArguments(group: Instance): DesiredFirewall["immutable"] {
  const known = (argument: string): string | undefined =>
    group.isStandIn || group.ignores?.(argument) ? undefined : textOf(group.get(argument)) || undefined;
  return { name: known("name"), name_prefix: known("name_prefix"), description: known("description") };
}

/** Terraform removes the egress that AWS gives a new group, so a direction with no rule is closed. */
function buildGroup(group: Instance, rules: Instance[], possible: Rule[], mapping: MappingContext): DesiredFirewall {
  const separate = separateRules(rules, group, mapping);
  const hasSeparate = (each: Direction): boolean => separate.some(({ direction }) => direction === each);
  const inline = DIRECTIONS.filter((each) => !(hasSeparate(each) && group.mayBeCopy?.(each))).flatMap((direction) =>
    group.blocks(direction).flatMap((block) => buildRules(block, direction, group, mapping)),
  );
  const modeOf = (each: Direction): UpdateMode =>
    rules.some(({ type }) => type === EXCLUSIVE) ? "replace" : updateMode(group, each);
  return {
    ...ownedEntry(group, "security-group", [...inline, ...separate, ...possible], mapping),
    updates: { ingress: modeOf("ingress"), egress: modeOf("egress") },
    ...ignoredFields(group, inline),
    handedTo: findEmrGroups(mapping.finder).has(group.address) ? "emr" : undefined,
    ...(group.type === "aws_default_security_group"
      ? { outlivesCode: true, adoptsDefault: !group.uncertain }
      : { immutable: immutableArguments(group) }),
  };
}

function externalGroup(rule: Instance, { finder, peers }: MappingContext): ExternalFirewall {
  const value = rule.get("security_group_id");
  const peer = peers.group(value);
  const matches = peer?.reference?.matches ?? [];
  const data = finder.resolve(value, GROUP_TYPES);
  const declared = data?.mode === "managed" ? data : undefined;
  const id = data?.address ?? (peer && displayValue(value)) ?? rule.address.replace(/\[[^[]*\]$/, "");
  return {
    id,
    name: peer?.text.replace(/^group:/, "") ?? id,
    kind: "security-group",
    matches,
    within: declared && finder.scopeMatches(declared),
    unnamed:
      (declared && finder.whyUnnamed(declared)) ??
      (matches.length > 0 ? undefined : unresolvedField("security_group_id", whyMissing(value))),
  };
}

/** A list that no rule here uses still has entries that can drift. */
function unusedLists(mapping: MappingContext): DesiredFirewall[] {
  const { finder, peers } = mapping;
  const unused = finder.managed(LIST_TYPES).filter(({ address }) => !peers.usedLists.has(address));
  return unused.map((list) => {
    const ingress = peers.entriesOf(list).map(listEntryRule);
    const updates = { ingress: updateMode(list, "entry"), egress: "ignore" } as const;
    const inline = ingress.filter(({ remote }) => remote.some(({ isIgnored }) => isIgnored));
    const entry = ownedEntry(list, "prefix-list", [], mapping);
    return { ...entry, rules: { ingress }, updates, ...ignoredFields(list, inline, "entry") };
  });
}

export function awsFirewalls(mapping: MappingContext): DesiredFirewall[] {
  const { finder } = mapping;
  const byOwner = groupBy(finder.managed([...RULE_TYPES.keys(), EXCLUSIVE]), (rule) => {
    const group = finder.resolve(rule.get("security_group_id"), GROUP_TYPES);
    return group && finder.isOwn(group) ? group.address : undefined;
  });
  const ownerless = byOwner.get(undefined) ?? [];
  const possible = possibleRules(ownerless, "security_group_id", (rule) => separateRules([rule], undefined, mapping));
  const groups = finder.managed(GROUP_TYPES);
  const own = groups.map((group) => buildGroup(group, byOwner.get(group.address) ?? [], possible, mapping));
  const external = groupAlike(ownerless, (rule) => externalGroup(rule, mapping).id).flatMap((instances) => {
    const [first] = instances;
    const partial = instances.every(({ type }) => type !== EXCLUSIVE);
    const rules = separateRules(instances, undefined, mapping);
    if (partial && rules.length === 0) return [];
    const entry = externalEntry({ ...externalGroup(first, mapping), partial }, first, rules, mapping);
    return partial ? entry : { ...entry, outlivesCode: true };
  });
  return [...own, ...external, ...unusedLists(mapping)];
}

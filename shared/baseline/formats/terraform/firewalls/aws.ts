import { DIRECTIONS, type Direction, type Rule, type RulePeer } from "../../../../model/rule.ts";
import { GROUPS } from "../../../../packets/named-peers.ts";
import {
  ALL_PORTS,
  awsService,
  EVERY_SERVICE,
  hasPorts,
  isIcmp,
  parseProtocol,
  type Service,
} from "../../../../packets/service.ts";
import { groupBy } from "../../../../util/collections.ts";
import type { DesiredFirewall } from "../../../model/baseline.ts";
import type { PeerKind } from "../../../model/peers.ts";
import { unresolvedPeer } from "../../../model/peers.ts";
import { parsePeer } from "../../yaml/peers.ts";
import { GROUP_TYPES, type Instance, LIST_TYPES } from "../deployment.ts";
import type { Value } from "../hcl/values.ts";
import type { Settings } from "../settings.ts";
import {
  addressesInScope,
  asPossibleRules,
  type ExternalFirewall,
  externalEntry,
  type MappingContext,
  managedInstances,
  mayBeDeclared,
  ownedEntry,
  whyUncertain,
  withUncertainty,
} from "./entries.ts";
import {
  displayValue,
  itemsOf,
  oneOf,
  placeOf,
  RuleReader,
  scalarOf,
  textOf,
  wholeNumber,
  whyNoText,
} from "./values.ts";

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

function readService(reader: RuleReader): Service {
  const protocol = reader.keyword(reader.settings.has("ip_protocol") ? "ip_protocol" : "protocol", parseProtocol);
  if (protocol === undefined) return EVERY_SERVICE;
  const whole = { protocol, ports: ALL_PORTS };
  if (!hasPorts(protocol) && !isIcmp(protocol)) return whole;
  const parse = (texts: string[][]): Service => {
    const [from, to] = texts.map(([text]) => (text === undefined ? undefined : wholeNumber(text)));
    return awsService(protocol, from, to);
  };
  return reader.all(["from_port", "to_port"], parse) ?? whole;
}

function selfPeers(value: Value): RulePeer[] {
  if (value.kind === "null" || scalarOf(value) === "false") return [];
  if (scalarOf(value) === "true") return [parsePeer("self")];
  return [unresolvedPeer("self", GROUPS, whyNoText(value))];
}

function buildRules(
  settings: Settings,
  stated: Direction | undefined,
  owner: Instance | undefined,
  mapping: MappingContext,
  name?: string,
): Rule[] {
  const { peers } = mapping;
  const remote = [
    ...PEER_ARGUMENTS.flatMap(([argument, peerKind]) => peers.read(settings, argument, peerKind)),
    ...selfPeers(settings.get("self")),
  ];
  if (remote.length === 0) return [];
  const reader = new RuleReader(settings);
  const known = stated ?? reader.keyword("type", oneOf<Direction>({ ingress: "ingress", egress: "egress" }));
  const services = [readService(reader)];
  const description = textOf(settings.get("description"));
  const place = placeOf(settings.place);
  return (known ? [known] : DIRECTIONS).map((direction) =>
    withUncertainty(
      {
        direction,
        action: "allow",
        services,
        remote,
        name,
        description,
        place,
        declaredAddresses: addressesInScope(settings, owner, mapping),
      },
      whyUncertain(settings, owner) ?? reader.uncertainty,
    ),
  );
}

function separateRules(instances: readonly Instance[], owner: Instance | undefined, mapping: MappingContext): Rule[] {
  // A state that was pruned of a rule's details still has the rule in its group.
  const isPruned = (rule: Instance): boolean => !rule.has("protocol") && !rule.has("ip_protocol") && rule.has("id");
  return instances
    .filter((rule) => RULE_TYPES.has(rule.type) && !(owner && isPruned(rule)))
    .flatMap((rule) => buildRules(rule, RULE_TYPES.get(rule.type), owner, mapping, rule.address));
}

/** Terraform removes the egress that AWS gives a new group, so a direction with no rule is closed. */
function buildGroup(
  group: Instance,
  instances: readonly Instance[],
  possibleRules: readonly Rule[],
  mapping: MappingContext,
): DesiredFirewall {
  const separate = separateRules(instances, group, mapping);
  const inline = DIRECTIONS.filter(
    (each) => !(separate.some(({ direction }) => direction === each) && group.mayBeCopy?.(each)),
  ).flatMap((direction) => group.blocks(direction).flatMap((block) => buildRules(block, direction, group, mapping)));
  return ownedEntry(group, "security-group", [...inline, ...separate, ...possibleRules], mapping);
}

function externalGroup(rule: Instance, { finder, peers }: MappingContext): ExternalFirewall {
  const value = rule.get("security_group_id");
  const peer = peers.group(value);
  const matches = peer?.reference?.matches ?? [];
  const data = finder.resolve(value, GROUP_TYPES);
  const id = data?.address ?? (peer && displayValue(value)) ?? rule.address.replace(/\[[^[]*\]$/, "");
  const why = itemsOf(value).length > 0 ? whyNoText(value) : { reason: "it is not set" };
  return {
    id,
    name: peer?.text.replace(/^group:/, "") ?? id,
    kind: "security-group",
    matches,
    unnamed: matches.length > 0 ? undefined : `its security_group_id cannot be known, as ${why.reason}`,
  };
}

/** A list that no rule here uses still has entries that can drift. */
function unusedLists(mapping: MappingContext): DesiredFirewall[] {
  const { peers } = mapping;
  return managedInstances(mapping, LIST_TYPES)
    .filter(({ address }) => !peers.usedLists.has(address))
    .map((list) => {
      const ingress = peers.entriesOf(list).map(
        (entry): Rule => ({
          direction: "ingress",
          action: "allow",
          services: [EVERY_SERVICE],
          remote: [entry],
          place: entry.place,
        }),
      );
      return { ...ownedEntry(list, "prefix-list", [], mapping), rules: { ingress } };
    });
}

export function awsFirewalls(mapping: MappingContext): DesiredFirewall[] {
  const byOwner = groupBy(managedInstances(mapping, [...RULE_TYPES.keys(), EXCLUSIVE]), (rule) => {
    const group = mapping.finder.resolve(rule.get("security_group_id"), GROUP_TYPES);
    return group?.mode === "managed" ? group.address : undefined;
  });
  const ownerless = byOwner.get(undefined) ?? [];
  const unplaced = ownerless.filter((rule) => mayBeDeclared(rule.get("security_group_id")));
  const possibleRules = asPossibleRules(separateRules(unplaced, undefined, mapping));
  const own = managedInstances(mapping, GROUP_TYPES).map((group) =>
    buildGroup(group, byOwner.get(group.address) ?? [], possibleRules, mapping),
  );
  const external = [...groupBy(ownerless, (rule) => externalGroup(rule, mapping).id).values()].flatMap((instances) => {
    const [first] = instances as [Instance];
    const partial = instances.every(({ type }) => type !== EXCLUSIVE);
    const rules = separateRules(instances, undefined, mapping);
    if (partial && rules.length === 0) return [];
    return externalEntry({ ...externalGroup(first, mapping), partial }, first, rules, mapping);
  });
  return [...own, ...external, ...unusedLists(mapping)];
}

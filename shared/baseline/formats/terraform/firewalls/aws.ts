import { DIRECTIONS, type Direction, type Party, type Rule } from "../../../../model/rule.ts";
import { GROUPS } from "../../../../packets/peers.ts";
import { Ranges } from "../../../../packets/ranges.ts";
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
import { parseParty } from "../../yaml/parties.ts";
import { GROUP_TYPES, type Instance, LIST_TYPES } from "../deployment.ts";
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
import type { Holds } from "./parties.ts";
import { itemsOf, oneOf, placeOf, RuleReader, scalarOf, sketch, textOf, wholeNumber, whyHidden } from "./values.ts";

const RULE_TYPES = new Map<string, Direction | undefined>([
  ["aws_security_group_rule", undefined],
  ["aws_vpc_security_group_ingress_rule", "ingress"],
  ["aws_vpc_security_group_egress_rule", "egress"],
]);
const EXCLUSIVE = "aws_vpc_security_group_rules_exclusive";

/** The arguments of all three styles of rule. */
const REMOTES: readonly (readonly [string, Holds])[] = [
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

function serviceOf(reader: RuleReader): Service {
  const protocol = reader.word(reader.settings.has("ip_protocol") ? "ip_protocol" : "protocol", parseProtocol);
  if (protocol === undefined) return EVERY_SERVICE;
  const whole = { protocol, ports: ALL_PORTS };
  if (!hasPorts(protocol) && !isIcmp(protocol)) return whole;
  const parse = (texts: string[][]): Service => {
    const [from, to] = texts.map(([text]) => (text === undefined ? undefined : wholeNumber(text)));
    return awsService(protocol, from, to);
  };
  return reader.all(["from_port", "to_port"], parse) ?? whole;
}

function selfOf(value: Value): Party[] {
  if (value.kind === "null" || scalarOf(value) === "false") return [];
  if (scalarOf(value) === "true") return [parseParty("self")];
  return [{ text: "self", endpoints: Ranges.NONE, possibly: GROUPS, unresolved: { reason: whyHidden(value) } }];
}

function rulesOf(
  settings: Settings,
  stated: Direction | undefined,
  owner: Instance | undefined,
  mapping: Mapping,
  name?: string,
): Rule[] {
  const { parties } = mapping;
  const remote = [
    ...REMOTES.flatMap(([argument, holds]) => parties.read(settings, argument, holds)),
    ...selfOf(settings.get("self")),
  ];
  if (remote.length === 0) return [];
  const reader = new RuleReader(settings);
  const known = stated ?? reader.word("type", oneOf<Direction>({ ingress: "ingress", egress: "egress" }));
  const services = [serviceOf(reader)];
  const description = textOf(settings.get("description"));
  const place = placeOf(settings.place);
  return (known ? [known] : DIRECTIONS).map((direction) =>
    inDoubt(
      {
        direction,
        action: "allow",
        services,
        remote,
        name,
        description,
        place,
        declaredAddresses: addressesFor(settings, owner, mapping),
      },
      doubtAbout(settings, owner) ?? reader.doubt,
    ),
  );
}

function separateRules(instances: readonly Instance[], owner: Instance | undefined, mapping: Mapping): Rule[] {
  // A state that was pruned of a rule's details still has the rule in its group.
  const isPruned = (rule: Instance): boolean => !rule.has("protocol") && !rule.has("ip_protocol") && rule.has("id");
  return instances
    .filter((rule) => RULE_TYPES.has(rule.type) && !(owner && isPruned(rule)))
    .flatMap((rule) => rulesOf(rule, RULE_TYPES.get(rule.type), owner, mapping, rule.address));
}

/** Terraform removes the egress that AWS gives a new group, so a direction with no rule is closed. */
function ownGroup(
  group: Instance,
  instances: readonly Instance[],
  strays: readonly Rule[],
  mapping: Mapping,
): DesiredFirewall {
  const separate = separateRules(instances, group, mapping);
  const inline = DIRECTIONS.filter(
    (each) => !(separate.some(({ direction }) => direction === each) && group.mayBeCopy?.(each)),
  ).flatMap((direction) => group.blocks(direction).flatMap((block) => rulesOf(block, direction, group, mapping)));
  return ownEntry(group, "security-group", [...inline, ...separate, ...strays], mapping);
}

function foreignGroup(rule: Instance, { finder, parties }: Mapping): Foreign {
  const value = rule.get("security_group_id");
  const party = parties.group(value);
  const matches = party?.reference?.matches ?? [];
  const data = finder.target(value, GROUP_TYPES);
  const id = data?.address ?? (party && sketch(value)) ?? rule.address.replace(/\[[^[]*\]$/, "");
  const why = itemsOf(value).length > 0 ? whyHidden(value) : "it is not set";
  return {
    id,
    name: party?.text.replace(/^group:/, "") ?? id,
    kind: "security-group",
    matches,
    unnamed: matches.length > 0 ? undefined : `its security_group_id cannot be known, as ${why}`,
  };
}

/** A list that no rule here uses still has entries that can drift. */
function unusedLists(mapping: Mapping): DesiredFirewall[] {
  const { parties } = mapping;
  return managed(mapping, LIST_TYPES)
    .filter(({ address }) => !parties.usedLists.has(address))
    .map((list) => {
      const ingress = parties.entriesOf(list).map(
        (entry): Rule => ({
          direction: "ingress",
          action: "allow",
          services: [EVERY_SERVICE],
          remote: [entry],
          place: entry.place,
        }),
      );
      return { ...ownEntry(list, "prefix-list", [], mapping), rules: { ingress } };
    });
}

export function awsFirewalls(mapping: Mapping): DesiredFirewall[] {
  const byOwner = groupBy(managed(mapping, [...RULE_TYPES.keys(), EXCLUSIVE]), (rule) => {
    const group = mapping.finder.target(rule.get("security_group_id"), GROUP_TYPES);
    return group?.mode === "managed" ? group.address : undefined;
  });
  const ownerless = byOwner.get(undefined) ?? [];
  const unplaced = ownerless.filter((rule) => mayBeDeclared(rule.get("security_group_id")));
  const strays = asStrays(separateRules(unplaced, undefined, mapping));
  const own = managed(mapping, GROUP_TYPES).map((group) =>
    ownGroup(group, byOwner.get(group.address) ?? [], strays, mapping),
  );
  const foreign = [...groupBy(ownerless, (rule) => foreignGroup(rule, mapping).id).values()].flatMap((instances) => {
    const [first] = instances as [Instance];
    const partial = instances.every(({ type }) => type !== EXCLUSIVE);
    const rules = separateRules(instances, undefined, mapping);
    if (partial && rules.length === 0) return [];
    return foreignEntry({ ...foreignGroup(first, mapping), partial }, first, rules, mapping);
  });
  return [...own, ...foreign, ...unusedLists(mapping)];
}

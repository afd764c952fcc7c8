import * as z from "zod";
import { buildPolicies, type Firewall } from "../../model/firewall.ts";
import { NSG_DEFAULT_RULES, normaliseNsgRule, prefixPeer } from "../../model/nsg-rules.ts";
import { lastSegment, NO_TAGS } from "../../model/resource.ts";
import type { Rule, RulePeer } from "../../model/rule.ts";
import { membersOf } from "../../packets/named-peers.ts";
import { ALL_PORTS, parseProtocol, servicesOn } from "../../packets/service.ts";
import { memoise } from "../../util/cache.ts";
import { byId, groupBy, uniqueBy } from "../../util/collections.ts";
import { ValueError } from "../../util/errors.ts";
import { notTypeName } from "../listings.ts";
import { anyCaseEnum, arm, baseFields, id, link, list, parentOf, parsePortList, text, toResource } from "./arm.ts";
import type { AzureListings } from "./replies.ts";

/** A comma, or the space between two blocks or ports, which is how ConvertTo-Json writes a list below its `-Depth`. */
const SEPARATOR = /,|(?<=\d) (?=\d|[a-f][\da-f]{3}:|::)/i;
const word = notTypeName.pipe(z.string());
const texts = list(z.union([word, z.number().transform(String)])).transform((all) =>
  all.flatMap((each) => each.split(SEPARATOR)).filter(Boolean),
);

const ruleFields = {
  name: text,
  description: text,
  priority: z.union([z.number(), z.string().regex(/^\d+$/, "expected a number").transform(Number)]),
  access: anyCaseEnum(["allow", "deny"]),
  direction: anyCaseEnum(["inbound", "outbound"]),
  protocol: z.string(),
  sourceAddressPrefix: texts,
  sourceAddressPrefixes: texts,
  sourceApplicationSecurityGroups: list(link),
  sourcePortRange: texts,
  sourcePortRanges: texts,
  destinationAddressPrefix: texts,
  destinationAddressPrefixes: texts,
  destinationApplicationSecurityGroups: list(link),
  destinationPortRange: texts,
  destinationPortRanges: texts,
};

const ruleSchema = arm(ruleFields);
const groupSchema = arm({
  ...baseFields,
  securityRules: list(notTypeName.pipe(ruleSchema)),
  subnets: list(link),
  networkInterfaces: list(link),
});

type ArmRule = z.output<typeof ruleSchema>;
type Group = z.output<typeof groupSchema>;

function toRule(rule: ArmRule, prefix: (text: string) => RulePeer): Rule {
  // Each side has three forms, and the unused ones may be missing, null or empty.
  const side = (end: "source" | "destination"): RulePeer[] => [
    ...[...rule[`${end}AddressPrefix`], ...rule[`${end}AddressPrefixes`]].map(prefix),
    ...rule[`${end}ApplicationSecurityGroups`].map((group) => ({
      text: `asg:${lastSegment(group)}`,
      id: group,
      endpoints: membersOf(group),
    })),
  ];
  const inbound = rule.direction === "inbound";
  const [source, destination] = [side("source"), side("destination")];
  const [remote, local] = inbound ? [source, destination] : [destination, source];
  // An inbound rule with no destination is taken to cover all of them, which for a Deny would hide traffic.
  const needsDestination = !inbound || rule.access === "deny";
  if (source.length === 0 || (needsDestination && destination.length === 0)) {
    const missing = source.length === 0 ? "source" : "destination";
    throw new ValueError(rule.name ?? "", `rule "${rule.name}" has no ${missing}`);
  }
  const sourcePorts = parsePortList([...rule.sourcePortRange, ...rule.sourcePortRanges]);
  return normaliseNsgRule({
    direction: inbound ? "ingress" : "egress",
    action: rule.access,
    name: rule.name,
    priority: rule.priority,
    description: rule.description,
    services: servicesOn(
      parseProtocol(rule.protocol),
      parsePortList([...rule.destinationPortRange, ...rule.destinationPortRanges]),
      sourcePorts,
    ),
    sourcePorts: sourcePorts.equals(ALL_PORTS) ? undefined : sourcePorts,
    remote,
    local: local.length > 0 ? local : undefined,
  });
}

export function readSecurityGroups(
  listings: AzureListings,
  scope: string,
  networksOfInterface: (id: string) => string[],
): Firewall[] {
  const prefix = memoise(prefixPeer);
  // `az network nsg rule ...` prints rules apart from their group.
  const separate = groupBy(
    listings.build("securityRules", arm({ ...ruleFields, id }), (rule) => ({
      group: parentOf(rule.id),
      rule: toRule(rule, prefix),
    })),
    ({ group }) => group,
  );

  const toFirewall = (group: Group): Firewall => {
    const rules = [
      ...group.securityRules.map((rule) => toRule(rule, prefix)),
      ...(separate.get(group.id) ?? []).map(({ rule }) => rule),
    ];
    const networks = [...group.subnets.map(parentOf), ...group.networkInterfaces.flatMap(networksOfInterface)];
    return {
      ...toResource(group, scope, networks),
      kind: "network-security-group",
      ...buildPolicies([...uniqueBy(rules, (rule) => rule.name?.toLowerCase() ?? rule), ...NSG_DEFAULT_RULES]),
    };
  };

  const groups = listings.build("securityGroups", groupSchema, toFirewall);
  const described = byId(groups);
  const implied = [...separate.keys()]
    .filter((group) => !described.has(group))
    .map((group) => toFirewall({ id: group, tags: NO_TAGS, securityRules: [], subnets: [], networkInterfaces: [] }));
  return [...groups, ...implied];
}

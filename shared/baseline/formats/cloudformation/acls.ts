// The network ACLs that stacks declare, and the entries that they add to a default ACL or one from elsewhere.

import { escapeGlob } from "../../../model/match.ts";
import { NO_TAGS } from "../../../model/resource.ts";
import type { Direction, Rule, RulePeer } from "../../../model/rule.ts";
import { isIcmp, type Service } from "../../../packets/service.ts";
import { groupBy } from "../../../util/collections.ts";
import { inBothDirections } from "../../model/apply.ts";
import type { DesiredFirewall } from "../../model/baseline.ts";
import { byDirection, declaredRules } from "../../model/rules.ts";
import { unresolvedCondition, unresolvedField, unresolvedValue } from "../../model/unknown.ts";
import { ruleCondition, unknownCondition } from "./conditions.ts";
import type { StackDeployment } from "./deployment.ts";
import { property } from "./evaluate.ts";
import { assignEntryIds } from "./groups.ts";
import { environmentMatches, hasAmbiguousId, knownTags, taggedMatches } from "./matches.ts";
import { field, type Node, placeOf } from "./node.ts";
import { type EntryIds, evaluatePeers } from "./peers.ts";
import { filledProperty, readService } from "./rules.ts";
import type { StackResource } from "./stack.ts";
import { alternatives, asUnknown, NONE, textOf, type Unknown, type Value } from "./values.ts";

const KIND = "network-acl";

/** One `AWS::EC2::NetworkAclEntry`, for one of the ACLs that it may be in. */
interface AclEntry {
  readonly resource: StackResource;
  readonly properties: Node;
  readonly target: Value;
  readonly dependsOn?: Unknown;
}

function aclRulePorts(node: Node, protocol: Service["protocol"]): Value[] {
  const [outer, ...names] = isIcmp(protocol)
    ? (["Icmp", "Type", "Code"] as const)
    : (["PortRange", "From", "To"] as const);
  const range = property(node, outer);
  return range.kind === "map" ? names.map((name) => filledProperty(range.node, name)) : [range];
}

function meaningOf<T>(keyword: Value, meanings: Readonly<Record<string, T>>): T | undefined {
  return new Map(Object.entries(meanings)).get(textOf(keyword)?.trim().toLowerCase() ?? "");
}

function readRemote(properties: Node): RulePeer[] {
  const [ipv4, ipv6] = [field(properties, "CidrBlock"), field(properties, "Ipv6CidrBlock")];
  return [
    ...(ipv4 ? evaluatePeers(ipv4, "ipv4", new Map()) : []),
    ...(ipv6 ? evaluatePeers(ipv6, "ipv6", new Map()) : []),
  ];
}

function buildRules({ resource, properties, target, dependsOn }: AclEntry): Rule[] {
  const [egress = NONE, verb = NONE, number = NONE] = ["Egress", "RuleAction", "RuleNumber"].map((name) =>
    property(properties, name),
  );
  const direction =
    egress.kind === "none" ? "ingress" : meaningOf<Direction>(egress, { true: "egress", false: "ingress" });
  const action = meaningOf<Rule["action"]>(verb, { allow: "allow", deny: "deny" });
  const priority = /^\s*\d+\s*$/.test(textOf(number) ?? "") ? Number(textOf(number)) : undefined;
  const { service, unread } = readService(properties, "Protocol", (protocol) => aclRulePorts(properties, protocol));
  const unknown = unread || (!direction && egress) || (!action && verb) || (priority === undefined && number);
  const unresolved = unknown ? unresolvedField("entry", unresolvedValue(asUnknown(unknown))) : undefined;
  const remote = readRemote(properties);
  const rule = { direction, action, services: [service], remote, priority, place: placeOf(resource.node), unresolved };
  return remote.length === 0 ? [] : declaredRules(rule, dependsOn ?? ruleCondition(resource, target));
}

function declaredAcl(acl: StackResource, entries: readonly AclEntry[]): Omit<DesiredFirewall, "id" | "source"> {
  const condition = unknownCondition(acl);
  const namesake = hasAmbiguousId(acl) ? { reason: "several templates use its logical id" } : undefined;
  return {
    name: knownTags(acl).get("Name") ?? acl.id,
    kind: KIND,
    tags: knownTags(acl),
    place: placeOf(acl.node),
    matches: taggedMatches(acl),
    single: true,
    within: environmentMatches(acl),
    unnamed: condition ? unresolvedCondition(condition) : namesake,
    updates: inBothDirections("stack"),
    rules: byDirection(entries.flatMap(buildRules), true),
  };
}

/** An ACL from elsewhere is found by its id, or as the default of a VPC with a Name tag. Any other matches nothing. */
function undeclaredAcl(value: Value): Pick<DesiredFirewall, "name" | "matches" | "isDefault"> {
  const id = textOf(value)?.trim();
  if (id) return { name: id, matches: [{ id: [escapeGlob(id)] }] };
  const name = asUnknown(value).about;
  const network =
    value.kind === "attribute" && value.name === "DefaultNetworkAcl" && knownTags(value.resource).get("Name");
  return network ? { name, matches: [{ network: [escapeGlob(network)] }], isDefault: true } : { name, matches: [] };
}

export function aclEntryIds(deployment: StackDeployment, source: string): EntryIds {
  return assignEntryIds(deployment.ofType("AWS::EC2::NetworkAcl"), source);
}

/** The ACLs by id. Each is evaluated on demand, as groups are. */
export function readStackAcls(deployment: StackDeployment, source: string): Map<string, () => DesiredFirewall> {
  const ids = aclEntryIds(deployment, source);
  const entries = deployment.ofType("AWS::EC2::NetworkAclEntry").flatMap((resource): AclEntry[] => {
    const { properties } = resource;
    const targets = alternatives(property(properties, "NetworkAclId"));
    return properties
      ? targets.map(({ value, dependsOn }) => ({ resource, properties, target: value, dependsOn }))
      : [];
  });
  const byAcl = groupBy(entries, ({ target, resource }) =>
    target.kind === "attribute" && ids.has(target.resource)
      ? target.resource
      : `${resource.node.stack.label}/${undeclaredAcl(target).name}`,
  );
  const acls = new Map<string, () => DesiredFirewall>();
  for (const [acl, entry] of ids) acls.set(entry.id, () => ({ ...entry, ...declaredAcl(acl, byAcl.get(acl) ?? []) }));
  for (const [id, same] of byAcl) {
    if (typeof id !== "string") continue;
    const [{ resource, target }] = same as [AclEntry];
    const where = { place: placeOf(resource.node), within: environmentMatches(resource) };
    acls.set(id, () => ({
      id,
      source,
      kind: KIND,
      tags: NO_TAGS,
      ...undeclaredAcl(target),
      ...where,
      single: true,
      partial: true,
      rules: byDirection(same.flatMap(buildRules), false),
    }));
  }
  return acls;
}

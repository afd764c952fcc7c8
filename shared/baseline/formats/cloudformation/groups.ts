// The security groups that stacks declare, and the rules that they add to groups declared elsewhere.

import { NO_TAGS } from "../../../model/resource.ts";
import type { Direction, Rule, Unresolved } from "../../../model/rule.ts";
import { groupBy } from "../../../util/collections.ts";
import { InputError } from "../../../util/errors.ts";
import { inBothDirections } from "../../model/apply.ts";
import type { DesiredFirewall } from "../../model/baseline.ts";
import { byDirection } from "../../model/rules.ts";
import { unresolvedCondition, unresolvedField, unresolvedValue } from "../../model/unknown.ts";
import { ruleCondition, unknownCondition } from "./conditions.ts";
import type { StackDeployment } from "./deployment.ts";
import { findEmrGroups } from "./emr.ts";
import { property } from "./evaluate.ts";
import { environmentMatches, groupMatches, hasAmbiguousId, knownTags } from "./matches.ts";
import { placeOf } from "./node.ts";
import { type EntryIds, undeclaredGroup } from "./peers.ts";
import { evaluateRule, inlineRules, withDefaultEgress } from "./rules.ts";
import type { StackResource } from "./stack.ts";
import { alternatives, asUnknown, textOf, type Value } from "./values.ts";

const GROUP = "AWS::EC2::SecurityGroup";
const RULE_TYPES = new Map<string, Direction>([
  ["AWS::EC2::SecurityGroupIngress", "ingress"],
  ["AWS::EC2::SecurityGroupEgress", "egress"],
]);

/** A rule that is a resource of its own, and the group that it is for. */
interface StandaloneRule {
  readonly resource: StackResource;
  readonly target: Value;
  readonly direction: Direction;
  readonly rule: () => Rule;
}

function readStandaloneRules(resource: StackResource, entries: EntryIds): StandaloneRule[] {
  const { id, type = "", node, properties } = resource;
  const direction = RULE_TYPES.get(type);
  if (!direction) return [];
  const targets = ["GroupId", "GroupName"].map((name) => alternatives(property(properties, name)));
  const options = targets.find(({ length }) => length > 0);
  if (!properties || !options) throw new InputError(`${id} needs a GroupId`, placeOf(node));
  return options.map(({ value: target, dependsOn }) => {
    const uncertain = dependsOn ?? ruleCondition(resource, target);
    const rule = (): Rule => ({
      ...evaluateRule(properties, direction, entries, uncertain),
      name: id,
      place: placeOf(node),
    });
    return { resource, target, direction, rule };
  });
}

/** Why the group may exist, or rightly be absent, even if no live group matches. */
function whyUnnamed(group: StackResource, name: Value): Unresolved | undefined {
  const dependsOn = unknownCondition(group);
  if (dependsOn) return unresolvedCondition(dependsOn);
  if (name.kind === "none" && hasAmbiguousId(group))
    return { reason: "several templates use its logical id, and the name of its stack (AWS::StackName) is not known" };
  if (name.kind === "text" || name.kind === "none") return undefined;
  const { reason, cause } = unresolvedField("name", unresolvedValue(asUnknown(name)));
  return { reason: `no group has its stack's tags, and ${reason}`, cause };
}

type FirewallFields = Omit<DesiredFirewall, "id" | "source">;

function declaredGroup(group: StackResource, attached: readonly StandaloneRule[], entries: EntryIds): FirewallFields {
  const rules = (direction: Direction): Rule[] => [
    ...inlineRules(group.properties, direction, entries),
    ...attached.filter((each) => each.direction === direction).map(({ rule }) => rule()),
  ];
  const name = property(group.properties, "GroupName");
  return {
    name: textOf(name) ?? group.id,
    kind: "security-group",
    tags: knownTags(group),
    place: placeOf(group.node),
    matches: groupMatches(group),
    single: true,
    within: environmentMatches(group),
    unnamed: whyUnnamed(group, name),
    updates: inBothDirections("stack"),
    handedTo: findEmrGroups(group.node.stack.deployment).has(group) ? "emr" : undefined,
    rules: { ingress: rules("ingress"), egress: withDefaultEgress(rules("egress"), group.node) },
  };
}

function partialGroup(attached: readonly StandaloneRule[]): FirewallFields {
  const { resource, target } = attached[0] as StandaloneRule;
  const foreign = undeclaredGroup(target);

  return {
    name: foreign?.name ?? asUnknown(target).about,
    kind: "security-group",
    tags: NO_TAGS,
    place: placeOf(resource.node),
    matches: foreign?.matches ?? [],
    single: true,
    partial: true,
    within: environmentMatches(resource),
    unnamed: foreign ? undefined : unresolvedField("GroupId", unresolvedValue(asUnknown(target))),
    rules: byDirection(
      attached.map(({ rule }) => rule()),
      false,
    ),
  };
}

export function groupEntryIds(deployment: StackDeployment, source: string): EntryIds {
  return assignEntryIds(deployment.ofType(GROUP), source);
}

/** An entry's id is its logical id, with its stack in front where several stacks use that. */
export function assignEntryIds(firewalls: readonly StackResource[], source: string): EntryIds {
  const byId = groupBy(firewalls, ({ id }) => id);
  const idOf = ({ id, node }: StackResource): string => (byId.get(id)?.length === 1 ? id : `${node.stack.label}/${id}`);
  return new Map(firewalls.map((each) => [each, { source, id: idOf(each) }]));
}

/** The declared group that a rule belongs to, or an id for a group declared elsewhere. */
function targetGroup({ target, resource }: StandaloneRule): StackResource | string {
  if (target.kind === "attribute" && target.resource.type === GROUP) return target.resource;
  return `${resource.node.stack.label}/${undeclaredGroup(target)?.name ?? asUnknown(target).about}`;
}

/** The firewalls by id. Each is evaluated on demand, as one scope needs few of them. */
export function readStackGroups(deployment: StackDeployment, source: string): Map<string, () => DesiredFirewall> {
  const entries = groupEntryIds(deployment, source);
  const standalone = deployment
    .ofType(...RULE_TYPES.keys())
    .flatMap((resource) => readStandaloneRules(resource, entries));
  const attached = groupBy(standalone, targetGroup);
  const firewalls = new Map<string, () => DesiredFirewall>();
  for (const [group, entry] of entries)
    firewalls.set(entry.id, () => ({ ...entry, ...declaredGroup(group, attached.get(group) ?? [], entries) }));
  for (const [id, same] of attached)
    if (typeof id === "string") firewalls.set(id, () => ({ id, source, ...partialGroup(same) }));
  return firewalls;
}

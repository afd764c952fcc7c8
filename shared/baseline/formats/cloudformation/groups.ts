// The security groups that some stacks declare, and the rules that they add to the groups of others.

import type { Match } from "../../../model/match.ts";
import { NO_TAGS } from "../../../model/resource.ts";
import { DIRECTIONS, type Direction, type Rule } from "../../../model/rule.ts";
import { groupBy } from "../../../util/collections.ts";
import { InputError } from "../../../util/errors.ts";
import type { DesiredFirewall } from "../../model/baseline.ts";
import { exists } from "./conditions.ts";
import type { Deployment } from "./deployment.ts";
import { property } from "./evaluate.ts";
import { groupMatches, hasNamesakes, tagsOf } from "./matches.ts";
import { placeOf } from "./node.ts";
import { type Entries, foreignGroup } from "./parties.ts";
import { because, egressOf, inlineRules, ruleOf } from "./rules.ts";
import type { StackResource } from "./stack.ts";
import { doubtIn, optionsOf, textOf, type Unknown, type Value } from "./values.ts";

const RULE_TYPES = new Map<string | undefined, Direction>([
  ["AWS::EC2::SecurityGroupIngress", "ingress"],
  ["AWS::EC2::SecurityGroupEgress", "egress"],
]);

/** A rule that is a resource of its own, and the group that it is for. */
interface Attachment {
  readonly resource: StackResource;
  readonly target: Value;
  readonly direction: Direction;
  readonly rule: () => Rule;
}

function doubtAbout({ node }: StackResource): Unknown | undefined {
  const truth = exists(node);
  return typeof truth === "boolean" ? undefined : truth;
}

function attachmentsOf(resource: StackResource, entries: Entries): Attachment[] {
  const { id, type, node, properties } = resource;
  const direction = RULE_TYPES.get(type);
  if (!direction) return [];
  const targets = ["GroupId", "GroupName"].map((name) => optionsOf(property(properties, name)));
  const options = targets.find(({ length }) => length > 0);
  if (!properties || !options) throw new InputError(`${id} needs a GroupId`, placeOf(node));
  return options.map(({ value: target, doubt }) => {
    // Under the same condition as its group, a rule is there whenever the group is.
    const shared = target.kind === "attribute" ? doubtAbout(target.resource) : undefined;
    const own = doubtAbout(resource);
    const uncertain = doubt ?? (own === shared ? undefined : own);
    const rule = (): Rule => ({ ...ruleOf(properties, direction, entries, uncertain), name: id, place: placeOf(node) });
    return { resource, target, direction, rule };
  });
}

function placement({ node }: StackResource): Match[] {
  const { account, region } = node.stack.environment;
  return account || region ? [{ ...(account && { account: [account] }), ...(region && { region: [region] }) }] : [];
}

/** Why finding no live group would not show that it is missing. */
function whyUnnamed(group: StackResource, name: Value): string | undefined {
  const doubt = doubtAbout(group);
  if (doubt) return `whether it is created depends on ${doubt.text}, and ${doubt.reason}`;
  if (name.kind === "none" && hasNamesakes(group))
    return "several templates use its logical id, and the name of its stack (AWS::StackName) is not known";
  if (name.kind === "text" || name.kind === "none") return undefined;
  const { text, reason } = doubtIn(name);
  return `no group has its stack's tags, its name depends on ${text}, and ${reason}`;
}

type Outline = Omit<DesiredFirewall, "id" | "source">;

function declaredGroup(group: StackResource, attached: readonly Attachment[], entries: Entries): Outline {
  const rules = (direction: Direction): Rule[] => [
    ...inlineRules(group.properties, direction, entries),
    ...attached.filter((each) => each.direction === direction).map(({ rule }) => rule()),
  ];
  const name = property(group.properties, "GroupName");
  return {
    name: textOf(name) ?? group.id,
    kind: "security-group",
    tags: tagsOf(group),
    place: placeOf(group.node),
    matches: groupMatches(group),
    single: true,
    within: placement(group),
    unnamed: whyUnnamed(group, name),
    rules: { ingress: rules("ingress"), egress: egressOf(rules("egress"), group.node) },
  };
}

function othersGroup(attached: readonly Attachment[]): Outline {
  const { resource, target } = attached[0] as Attachment;
  const foreign = foreignGroup(target);
  const byDirection = groupBy(attached, ({ direction }) => direction);
  return {
    name: foreign?.name ?? doubtIn(target).text,
    kind: "security-group",
    tags: NO_TAGS,
    place: placeOf(resource.node),
    matches: foreign?.matches ?? [],
    single: true,
    partial: true,
    within: placement(resource),
    unnamed: foreign ? undefined : because(doubtIn(target)).reason,
    rules: Object.fromEntries(DIRECTIONS.map((each) => [each, byDirection.get(each)?.map(({ rule }) => rule())])),
  };
}

function isGroup({ type }: StackResource): boolean {
  return type === "AWS::EC2::SecurityGroup";
}

/** A group's id is its logical id, with its stack in front where several stacks use that. */
function entriesFor(groups: readonly StackResource[], source: string): Entries {
  const namesakes = groupBy(groups, ({ id }) => id);
  const idOf = ({ id, node }: StackResource): string =>
    namesakes.get(id)?.length === 1 ? id : `${node.stack.label}/${id}`;
  return new Map(groups.map((group) => [group, { source, id: idOf(group) }]));
}

/** The declared group that a rule is for, or else an id for the group of someone else. */
function targetOf({ target, resource }: Attachment): StackResource | string {
  if (target.kind === "attribute" && isGroup(target.resource)) return target.resource;
  return `${resource.node.stack.label}/${foreignGroup(target)?.name ?? doubtIn(target).text}`;
}

/** By id. Each is evaluated when it is asked for, as one scope has few of them. */
export function firewallsOf({ stacks }: Deployment, source: string): Map<string, () => DesiredFirewall> {
  const resources = stacks
    .flatMap((stack) => [...stack.resources().values()])
    .filter((resource) => (isGroup(resource) || RULE_TYPES.has(resource.type)) && exists(resource.node) !== false);
  const entries = entriesFor(resources.filter(isGroup), source);
  const attachments = resources.flatMap((resource) => attachmentsOf(resource, entries));
  const attached = groupBy(attachments, targetOf);
  const firewalls = new Map<string, () => DesiredFirewall>();
  for (const [group, entry] of entries)
    firewalls.set(entry.id, () => ({ ...entry, ...declaredGroup(group, attached.get(group) ?? [], entries) }));
  for (const [id, same] of attached)
    if (typeof id === "string") firewalls.set(id, () => ({ id, source, ...othersGroup(same) }));
  return firewalls;
}

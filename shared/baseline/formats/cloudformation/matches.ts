// How to find a template's resource in the cloud.
import { escapeGlob, type Match } from "../../../model/match.ts";
import type { Tags } from "../../../model/resource.ts";
import { property } from "./evaluate.ts";
import type { StackResource } from "./stack.ts";
import { alternatives, textOf, toGlob } from "./values.ts";

const LOGICAL_ID = "aws:cloudformation:logical-id";
const STACK_NAME = "aws:cloudformation:stack-name";

/** The tags whose key and value are both known. */
export function knownTags({ properties }: StackResource): Tags {
  const pairs = alternatives(property(properties, "Tags")).flatMap(({ value, dependsOn }): [string, string][] => {
    if (value.kind !== "map" || dependsOn) return [];
    const [key, text] = [textOf(property(value.node, "Key")), textOf(property(value.node, "Value"))];
    return key === undefined || text === undefined ? [] : [[key, text]];
  });
  return new Map(pairs);
}

/**
 * Matches on the tags that CloudFormation adds. Many stacks use the same logical ids, so while the stack's name is
 * unknown, the resource's own name and tags and the template's file name are tried first, to tell them apart.
 */
export function byStackTags(resource: StackResource, name?: string): Match[] {
  const { stack } = resource.node;
  const logical = { tags: { [LOGICAL_ID]: [escapeGlob(resource.id)] } };
  const inStack = stack.likelyNames.map((glob) => ({ tags: { ...logical.tags, [STACK_NAME]: [glob] } }));
  if (stack.rootName !== undefined) return inStack;
  const own = Object.fromEntries([...knownTags(resource)].map(([key, value]) => [key, [escapeGlob(value)]]));
  const narrow = [...inStack, ...(Object.keys(own).length > 0 ? [{ tags: { ...own, ...logical.tags } }] : [])];
  const named = name ? [...narrow, logical].map((match) => ({ ...match, name: [name] })) : [];
  return [...named, ...narrow, ...(hasAmbiguousId(resource) ? [] : [logical])];
}

/** Whether another stack of the deployment uses the same logical id, with no stack name to tell them apart. */
export function hasAmbiguousId({ id, node: { stack } }: StackResource): boolean {
  return stack.rootName === undefined && (stack.deployment.resourcesById().get(id)?.length ?? 0) > 1;
}

export function groupMatches(group: StackResource): Match[] {
  const name = property(group.properties, "GroupName");
  if (name.kind === "text") return [...byStackTags(group, toGlob(name)), { name: [toGlob(name)] }];
  if (name.kind !== "none") return byStackTags(group, toGlob(name).replace(/^\*+$/, ""));
  // CloudFormation names a group STACK-LOGICALID-RANDOM unless it is told a name.
  const { rootName, likelyNames } = group.node.stack;
  const stacks = rootName === undefined && !hasAmbiguousId(group) ? ["*"] : likelyNames;
  return [...byStackTags(group), { name: stacks.map((stack) => `${stack}-${escapeGlob(group.id)}-*`) }];
}

/** Matches for an Elastic IP or a NAT gateway, whose name is its `Name` tag. */
export function taggedMatches(resource: StackResource): Match[] {
  const name = knownTags(resource).get("Name");
  return [...byStackTags(resource), ...(name ? [{ name: [escapeGlob(name)] }] : [])];
}

export function environmentMatches({ node }: StackResource): Match[] {
  const { account, region } = node.stack.environment;
  return account || region ? [{ ...(account && { account: [account] }), ...(region && { region: [region] }) }] : [];
}

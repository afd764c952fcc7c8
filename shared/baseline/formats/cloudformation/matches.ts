// How to find a template's resource in the cloud.
import { exactly, type Match } from "../../../model/match.ts";
import type { Tags } from "../../../model/resource.ts";
import { property } from "./evaluate.ts";
import type { StackResource } from "./stack.ts";
import { globOf, optionsOf, textOf } from "./values.ts";

const LOGICAL_ID = "aws:cloudformation:logical-id";
const STACK_NAME = "aws:cloudformation:stack-name";

/** Those whose keys and values are known. */
export function tagsOf({ properties }: StackResource): Tags {
  const pairs = optionsOf(property(properties, "Tags")).flatMap(({ value, doubt }): [string, string][] => {
    if (value.kind !== "map" || doubt) return [];
    const [key, text] = [textOf(property(value.node, "Key")), textOf(property(value.node, "Value"))];
    return key === undefined || text === undefined ? [] : [[key, text]];
  });
  return new Map(pairs);
}

/**
 * By the tags that its stack gives it. Many stacks use the same logical ids, so while the stack's name is not known,
 * the resource's own name and tags and the template's file name are tried first, to tell them apart.
 */
function byStackTags(resource: StackResource, name?: string): Match[] {
  const { stack } = resource.node;
  const logical = { tags: { [LOGICAL_ID]: [exactly(resource.id)] } };
  const inStack = stack.likelyNames.map((glob) => ({ tags: { ...logical.tags, [STACK_NAME]: [glob] } }));
  if (stack.rootName !== undefined) return inStack;
  const own = Object.fromEntries([...tagsOf(resource)].map(([key, value]) => [key, [exactly(value)]]));
  const narrow = [...inStack, ...(Object.keys(own).length > 0 ? [{ tags: { ...own, ...logical.tags } }] : [])];
  const named = name ? [...narrow, logical].map((way) => ({ ...way, name: [name] })) : [];
  return [...named, ...narrow, ...(hasNamesakes(resource) ? [] : [logical])];
}

/** Whether its logical id could as well be that of a resource in another of these stacks. */
export function hasNamesakes({ id, node: { stack } }: StackResource): boolean {
  return stack.rootName === undefined && (stack.deployment.usersOf().get(id)?.length ?? 0) > 1;
}

export function groupMatches(group: StackResource): Match[] {
  const name = property(group.properties, "GroupName");
  if (name.kind === "text") return [...byStackTags(group, globOf(name)), { name: [globOf(name)] }];
  if (name.kind !== "none") return byStackTags(group, globOf(name).replace(/^\*+$/, ""));
  // CloudFormation names a group STACK-LOGICALID-RANDOM unless it is told a name.
  const { rootName, likelyNames } = group.node.stack;
  const stacks = rootName === undefined && !hasNamesakes(group) ? ["*"] : likelyNames;
  return [...byStackTags(group), { name: stacks.map((stack) => `${stack}-${exactly(group.id)}-*`) }];
}

/** For an Elastic IP or a NAT gateway, whose name is its `Name` tag. */
export function taggedMatches(resource: StackResource): Match[] {
  const name = tagsOf(resource).get("Name");
  return [...byStackTags(resource), ...(name ? [{ name: [exactly(name)] }] : [])];
}

// The parts of a template that may declare groups, and that only CloudFormation or a preprocessor can expand.
import type { UnreadSource } from "../../model/baseline.ts";
import { exists } from "./conditions.ts";
import { createsStack } from "./deployment.ts";
import { field, type Node, parseCall, placeOf } from "./node.ts";
import type { Stack, StackResource } from "./stack.ts";

function whyUnread(resource: StackResource): string | undefined {
  const { id, type, node } = resource;
  if (id === "Fn::Transform") return "a macro adds resources when the stack is deployed";
  if (node.stack.nested.has(id)) return undefined;
  if (createsStack(resource)) return `the template of the nested stack ${id} is not in the same baseline folder`;
  const isModule = type?.endsWith("::MODULE") || parseCall(field(node, "Type") ?? node);
  return isModule ? `${id} is a module, which is expanded only when the template is packaged or deployed` : undefined;
}

export function findUnreadSources(stack: Stack, source: string): UnreadSource[] {
  const unread = (id: string, node: Node, reason: string): UnreadSource => ({
    id: `${stack.label}/${id}`,
    reason,
    source,
    place: placeOf(node),
  });
  const resources = [...stack.resources().values()].flatMap((resource) => {
    const reason = whyUnread(resource);
    return reason && exists(resource.node) !== false ? unread(resource.id, resource.node, reason) : [];
  });
  const loops = stack.unreadLoops
    .filter(({ node }) => /AWS::(EC2::SecurityGroup|CloudFormation::Stack)/.test(JSON.stringify(node.value)))
    .map(({ id, node, dependsOn }) => unread(id, node, `${id} cannot be expanded, as ${dependsOn.reason}`));
  return [...resources, ...loops];
}

// The parts of a template that may declare groups, and that only CloudFormation or a preprocessor can open.
import type { Gap } from "../../model/baseline.ts";
import { exists } from "./conditions.ts";
import { createsStack } from "./deployment.ts";
import { callIn, field, type Node, placeOf } from "./node.ts";
import type { Stack, StackResource } from "./stack.ts";

function whyClosed(resource: StackResource): string | undefined {
  const { id, type, node } = resource;
  if (id === "Fn::Transform") return "a macro adds resources when the stack is deployed";
  if (createsStack(resource))
    return node.stack.nested.has(id)
      ? undefined
      : `the template of the nested stack ${id} is not in the same baseline folder`;
  const written = field(node, "Type");
  const isModule = type?.endsWith("::MODULE") || callIn(written ?? node);
  return isModule ? `${id} is a module, which is expanded only when the template is packaged or deployed` : undefined;
}

export function gapsIn(stack: Stack, source: string): Gap[] {
  const gap = (id: string, node: Node, reason: string): Gap => ({
    id: `${stack.label}/${id}`,
    reason,
    source,
    place: placeOf(node),
  });
  const closed = [...stack.resources().values()].flatMap((resource) => {
    const reason = whyClosed(resource);
    return reason && exists(resource.node) !== false ? gap(resource.id, resource.node, reason) : [];
  });
  const loops = stack.unreadLoops
    .filter(({ node }) => /AWS::(EC2::SecurityGroup|CloudFormation::Stack)/.test(JSON.stringify(node.value)))
    .map(({ id, node, doubt }) => gap(id, node, `${id} loops over ${doubt.text}, and ${doubt.reason}`));
  return [...closed, ...loops];
}

// The parts of a template that are not read: what only CloudFormation or a preprocessor can expand, and allowlists.

import { present } from "../../../util/collections.ts";
import { ifValid } from "../../../util/errors.ts";
import type { OpenArgument, UnreadSource } from "../../model/baseline.ts";
import { causeOf } from "../../model/unknown.ts";
import { type UnreadPart, unreadAllowlist } from "../../unread-parts.ts";
import { findOpenArguments } from "../../values/open-arguments.ts";
import { list, string, type Value } from "../../values/value.ts";
import { exists } from "./conditions.ts";
import { createsStack } from "./deployment.ts";
import { evaluate, property } from "./evaluate.ts";
import { entriesOf, field, type Node, parseCall, placeOf } from "./node.ts";
import type { Stack, StackResource } from "./stack.ts";
import { alternatives, NONE, textOf } from "./values.ts";

const FIREWALL_WORD = /security.?group|firewall|bastion|ingress|egress|cidr|allow|(?<![a-z])sg|\/0"/i;

const ALLOWLIST_TYPE =
  /^AWS::(WAFv2::IPSet|EKS::Cluster|S3::BucketPolicy|ApiGateway::RestApi|Serverless::Api|(OpenSearchService|Elasticsearch)::Domain)$|^Custom::(AWSCDK-EKS-Cluster|OpenSearchAccessPolicy)$/;
const LISTS_ADDRESSES = /"(Addresses|PublicAccessCidrs|IpRange(White|Black)list)":(?!\[\])|aws:SourceIp/i;

export function holdsAllowlist({ type = "", node }: StackResource): boolean {
  return ALLOWLIST_TYPE.test(type) && LISTS_ADDRESSES.test(JSON.stringify(node.value));
}

function isModule({ id, type, node }: StackResource): boolean {
  return id !== "Fn::Transform" && Boolean(type?.endsWith("::MODULE") || parseCall(field(node, "Type") ?? node));
}

const MAY_DECLARE =
  /AWS::(EC2::(SecurityGroup|PrefixList)|CloudFormation::Stack|Serverless::Application)|::MODULE|Rain::(Module|Include)|Transform/;

/** A module whose file is at hand, and declares no firewall. An override can change its resources, but add none. */
function holdsNoFirewall(resource: StackResource): boolean {
  const module = resource.node.stack.deployment.moduleOf(resource);
  return module !== undefined && !MAY_DECLARE.test(JSON.stringify(module.document.value));
}

function whyUnread(resource: StackResource): string | undefined {
  const { id, node } = resource;
  if (id === "Fn::Transform") return "a macro adds resources when the stack is deployed";
  if (node.stack.nested.has(id)) return undefined;
  if (createsStack(resource)) return `the template of the nested stack ${id} is not in the same baseline folder`;
  return isModule(resource) && !holdsNoFirewall(resource)
    ? `${id} is a module, which is expanded only when the template is packaged or deployed`
    : undefined;
}

/** The open ranges among a nested stack's parameters, or a module's properties. */
function openArgumentsOf(resource: StackResource): OpenArgument[] | undefined {
  const given = createsStack(resource) ? field(resource.properties, "Parameters") : resource.properties;
  const textsIn = (node: Node): Value[] =>
    alternatives(ifValid(() => evaluate(node)) ?? NONE).flatMap(({ value }) => {
      if (value.kind !== "text") return [];
      return { ...string(value.text), origin: { line: 1, start: 0, end: 0, ...placeOf(value.origin ?? node) } };
    });
  return findOpenArguments(entriesOf(given).map(([name, node]) => [name, list(textsIn(node))]));
}

function unreadResource(resource: StackResource): UnreadPart | undefined {
  const { id, node } = resource;
  const reason = whyUnread(resource);
  if (!(reason || holdsAllowlist(resource)) || exists(node) === false) return undefined;
  if (!reason) return unreadAllowlist(id, placeOf(node));
  const part = { id, reason, place: placeOf(node), open: openArgumentsOf(resource) };
  if (createsStack(resource)) return { ...part, cause: { reason, key: "templates that are not in the tree" } };
  if (!isModule(resource)) return part;
  const harmless = !part.open && !FIREWALL_WORD.test(id + JSON.stringify(node.value));
  const key = harmless ? "modules that are not expanded" : `module ${JSON.stringify(field(node, "Type")?.value)}`;
  return { ...part, cause: { reason, key }, harmless };
}

/** The names of the groups that the standalone rules in a loop may be for. */
function groupsNamedIn(loop: string, stack: Stack): Set<string> {
  const words = new Set(/AWS::EC2::SecurityGroup(In|E)gress/.test(loop) ? loop.match(/\w+/g) : []);
  const groups = [...stack.resources().values()].filter(
    ({ id, type }) => type === "AWS::EC2::SecurityGroup" && words.has(id),
  );
  return new Set(groups.map(({ id, properties }) => (textOf(property(properties, "GroupName")) ?? id).toLowerCase()));
}

function unreadLoop({ id, node, dependsOn }: Stack["unreadLoops"][number]): UnreadPart | undefined {
  const text = JSON.stringify(node.value);
  if (!/AWS::(EC2::(SecurityGroup|PrefixList|NetworkAcl)|CloudFormation::Stack)/.test(text)) return undefined;
  const reason = `${id} loops over ${dependsOn.about}, and ${dependsOn.reason}`;
  return { id, reason, place: placeOf(node), cause: causeOf(dependsOn), mayAddTo: groupsNamedIn(text, node.stack) };
}

export function findUnreadSources(stack: Stack, source: string): UnreadSource[] {
  const parts = [...[...stack.resources().values()].map(unreadResource), ...stack.unreadLoops.map(unreadLoop)];
  return present(parts).map((part) => ({ ...part, id: `${stack.label}/${part.id}`, source }));
}

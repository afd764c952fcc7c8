// One rule of a security group, written inline or as a resource of its own.

import { addressPeer, type Direction, type Rule, type RulePeer } from "../../../model/rule.ts";
import { ANYONE } from "../../../packets/named-peers.ts";
import { awsService, EVERY_SERVICE, hasPorts, isIcmp, parseProtocol, type Service } from "../../../packets/service.ts";
import { isRecord } from "../../../util/collections.ts";
import { at, InputError } from "../../../util/errors.ts";
import type { PeerKind } from "../../model/peers.ts";
import { withUncertainty } from "../../model/rules.ts";
import { unresolvedField, unresolvedValue } from "../../model/unknown.ts";
import { property } from "./evaluate.ts";
import { field, type Node, placeOf } from "./node.ts";
import { type EntryIds, evaluatePeers } from "./peers.ts";
import { alternatives, asUnknown, emptyValue, textOf, type Unknown, unknown, type Value } from "./values.ts";

const ADDRESS_FIELDS = { CidrIp: "ipv4", CidrIpv6: "ipv6" } as const;

const PEER_FIELDS: Record<Direction, Readonly<Record<string, PeerKind>>> = {
  ingress: {
    ...ADDRESS_FIELDS,
    SourcePrefixListId: "list",
    SourceSecurityGroupId: "group",
    SourceSecurityGroupName: "group",
  },
  egress: { ...ADDRESS_FIELDS, DestinationPrefixListId: "list", DestinationSecurityGroupId: "group" },
};

const RULE_FIELD =
  /^(IpProtocol|(From|To)Port|Description|Group(Id|Name)|CidrIp(v6)?|(Source|Destination)(PrefixListId|SecurityGroup(Id|Name|OwnerId)))$/;

/** "No egress" is written as a rule that no packet can match: the first by AWS's manual, the second by the CDK. */
const NO_EGRESS_CIDRS = new Set(["127.0.0.1/32", "255.255.255.255/32"]);

function readPort(value: Value, node: Node): number | undefined {
  if (value.kind !== "text") return undefined;
  if (/^\s*-?\d+\s*$/.test(value.text)) return Number(value.text);
  throw new InputError(`"${value.text}" is not a port`, placeOf(value.origin ?? node));
}

/** A parameter whose default is empty is meant to be given a value. */
export function filledProperty(node: Node, name: string): Value {
  const value = property(node, name);
  return value.kind === "text" && !value.text.trim() ? emptyValue(value, name, node) : value;
}

/** Reads the protocol under `name`, and two ports or an ICMP type and code. What is unknown is as wide as it could be. */
export function readService(
  node: Node,
  name: string,
  readPorts: (protocol: Service["protocol"]) => Value[],
): { service: Service; unread?: Value } {
  const written = filledProperty(node, name);
  if (written.kind !== "text") return { service: EVERY_SERVICE, unread: written };
  const protocol = at(placeOf(written.origin ?? node), () => parseProtocol(written.text));
  const ports = hasPorts(protocol) || isIcmp(protocol) ? readPorts(protocol) : [];
  const unread = ports.find(({ kind }) => kind !== "text" && kind !== "none");
  const [from, to] = unread ? [] : ports.map((port) => readPort(port, node));
  return { service: at(placeOf(node), () => awsService(protocol, from, to)), unread };
}

function groupRulePorts(node: Node, protocol: Service["protocol"]): Value[] {
  const [from, to] = [filledProperty(node, "FromPort"), filledProperty(node, "ToPort")];
  if (from.kind === "none" && to.kind === "text" && hasPorts(protocol))
    throw new InputError("a rule with ToPort needs FromPort", placeOf(node));
  return [from, to];
}

/** CloudFormation deploys a rule that names no peer, and creates nothing for it. It refuses a field that it does not know. */
function readRemote(node: Node, direction: Direction, entries: EntryIds): RulePeer[] {
  const fields = Object.entries(PEER_FIELDS[direction]);
  const remote = fields.flatMap(([name, peerKind]) => {
    const written = field(node, name);
    return written ? evaluatePeers(written, peerKind, entries) : [];
  });
  const isMisspelt = Object.keys(isRecord(node.value) ? node.value : {}).some((key) => !RULE_FIELD.test(key));
  if (remote.length > 0 || !isMisspelt) return remote;
  throw new InputError(`an ${direction} rule needs one of ${fields.map(([name]) => name).join(", ")}`, placeOf(node));
}

/** A stand-in for rules of which nothing is known. */
function unknownRule(direction: Direction, dependsOn: Unknown, node: Node, name: string): Rule {
  const remote = [{ text: "*", endpoints: ANYONE }];
  const [unresolved, place] = [unresolvedValue(dependsOn), placeOf(node)];
  return { direction, action: "allow", services: [EVERY_SERVICE], remote, name, optional: true, unresolved, place };
}

/** A macro may add anything to the mapping that calls it. */
function findMacro(node: Node | undefined): Unknown | undefined {
  return (
    field(node, "Fn::Transform") && unknown("Fn::Transform", "a macro supplies it when the stack is deployed", node)
  );
}

export function evaluateRule(node: Node, direction: Direction, entries: EntryIds, uncertain?: Unknown): Rule {
  const macro = findMacro(node);
  if (macro) return unknownRule(direction, macro, node, macro.about);
  const { service, unread } = readService(node, "IpProtocol", (protocol) => groupRulePorts(node, protocol));
  if (unread?.kind === "none") throw new InputError("a rule needs IpProtocol", placeOf(node));
  const remote = readRemote(node, direction, entries);
  const why = unread && unresolvedField("protocol or port", unresolvedValue(asUnknown(unread)));
  const written: Rule = {
    direction,
    action: "allow",
    services: [service],
    remote,
    description: textOf(property(node, "Description")),
    place: placeOf(node),
    unresolved: why && { ...why, unknownService: true },
  };
  const rule = withUncertainty(written, uncertain);
  const isNoEgress = direction === "egress" && remote.every(({ text }) => NO_EGRESS_CIDRS.has(text));
  return isNoEgress ? { ...rule, optional: true } : rule;
}

export function inlineRules(properties: Node | undefined, direction: Direction, entries: EntryIds): Rule[] {
  const name = direction === "ingress" ? "SecurityGroupIngress" : "SecurityGroupEgress";
  const written = field(properties, name);
  const macro = findMacro(properties);
  if (properties && macro && !written) return [unknownRule(direction, macro, properties, name)];
  if (!written) return [];
  return alternatives(property(properties, name)).map(({ value, dependsOn }) => {
    // Both branches of a condition go by one name, so that they are one finding.
    if (value.kind === "map") {
      const rule = evaluateRule(value.node, direction, entries, dependsOn);
      return dependsOn ? { ...rule, name: `Fn::If on ${dependsOn.about}` } : rule;
    }
    if (value.kind === "text")
      throw new InputError(`${name} must be a list of rules`, placeOf(value.origin ?? written));
    return unknownRule(direction, asUnknown(value), written, name);
  });
}

/**
 * Egress is compared only where it is declared. If every egress rule depends on something unknown, the group may
 * still have CloudFormation's default, which lets everything out.
 */
export function withDefaultEgress(declared: readonly Rule[], group: Node): Rule[] | undefined {
  if (declared.length === 0) return undefined;
  if (declared.some(({ unresolved }) => !unresolved)) return [...declared];
  const fallback: Rule = {
    direction: "egress",
    action: "allow",
    services: [EVERY_SERVICE],
    remote: ["0.0.0.0/0", "::/0"].map(addressPeer),
    description: "The default of a group that declares no egress",
    optional: true,
    place: placeOf(group),
  };
  return [...declared, fallback];
}

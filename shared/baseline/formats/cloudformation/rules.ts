// One rule of a security group, written inline or as a resource of its own.

import { addressParty, type Direction, type Party, type Rule, type Unresolved } from "../../../model/rule.ts";
import { ANYONE } from "../../../packets/peers.ts";
import { awsService, EVERY_SERVICE, hasPorts, isIcmp, parseProtocol, type Service } from "../../../packets/service.ts";
import { at, InputError } from "../../../util/errors.ts";
import { property } from "./evaluate.ts";
import { field, type Node, placeOf } from "./node.ts";
import { type Entries, type Holds, partiesOf } from "./parties.ts";
import { doubtIn, optionsOf, textOf, type Unknown, type Value } from "./values.ts";

const ADDRESS_FIELDS = { CidrIp: "ipv4", CidrIpv6: "ipv6" } as const;

const PARTY_FIELDS: Record<Direction, Readonly<Record<string, Holds>>> = {
  ingress: {
    ...ADDRESS_FIELDS,
    SourcePrefixListId: "list",
    SourceSecurityGroupId: "group",
    SourceSecurityGroupName: "group",
  },
  egress: { ...ADDRESS_FIELDS, DestinationPrefixListId: "list", DestinationSecurityGroupId: "group" },
};

/** "No egress" is written as a rule that no packet can match: the first by AWS's manual, the second by the CDK. */
const NOWHERE = new Set(["127.0.0.1/32", "255.255.255.255/32"]);

export function because({ text, reason }: Unknown): Unresolved {
  return { reason: `it depends on ${text}, and ${reason}` };
}

function numberIn(value: Value, node: Node): number | undefined {
  if (value.kind !== "text") return undefined;
  if (/^\s*-?\d+\s*$/.test(value.text)) return Number(value.text);
  throw new InputError(`"${value.text}" is not a port`, placeOf(value.origin ?? node));
}

/** Where something is not known, it is as wide as it might be. */
function serviceOf(node: Node): { service: Service; doubt?: Unknown } {
  const written = property(node, "IpProtocol");
  if (written.kind === "none") throw new InputError("a rule needs IpProtocol", placeOf(node));
  if (written.kind !== "text") return { service: EVERY_SERVICE, doubt: doubtIn(written) };
  const protocol = at(placeOf(written.origin ?? node), () => parseProtocol(written.text));
  const ports = hasPorts(protocol) || isIcmp(protocol) ? [property(node, "FromPort"), property(node, "ToPort")] : [];
  const hidden = ports.find(({ kind }) => kind !== "text" && kind !== "none");
  const [from, to] = hidden ? [] : ports.map((port) => numberIn(port, node));
  if (from === undefined && to !== undefined && hasPorts(protocol))
    throw new InputError("a rule with ToPort needs FromPort", placeOf(node));
  return { service: at(placeOf(node), () => awsService(protocol, from, to)), doubt: hidden && doubtIn(hidden) };
}

function remoteOf(node: Node, direction: Direction, entries: Entries): Party[] {
  const fields = Object.entries(PARTY_FIELDS[direction]);
  const remote = fields.flatMap(([name, holds]) => {
    const written = field(node, name);
    return written ? partiesOf(written, holds, entries) : [];
  });
  if (remote.length > 0) return remote;
  throw new InputError(`an ${direction} rule needs one of ${fields.map(([name]) => name).join(", ")}`, placeOf(node));
}

/** Stands for rules of which nothing is known. */
function anyRule(direction: Direction, doubt: Unknown, node: Node, name: string): Rule {
  const remote = [{ text: "*", endpoints: ANYONE }];
  const unresolved = because(doubt);
  return {
    direction,
    action: "allow",
    services: [EVERY_SERVICE],
    remote,
    name,
    optional: true,
    unresolved,
    place: placeOf(node),
  };
}

/** A macro may add anything to the mapping that calls it. */
function macroIn(node: Node | undefined): Unknown | undefined {
  const call = field(node, "Fn::Transform");
  return call && { kind: "unknown", text: "Fn::Transform", reason: "a macro supplies it when the stack is deployed" };
}

export function ruleOf(node: Node, direction: Direction, entries: Entries, uncertain?: Unknown): Rule {
  const macro = macroIn(node);
  if (macro) return anyRule(direction, macro, node, macro.text);
  const { service, doubt = uncertain } = serviceOf(node);
  const remote = remoteOf(node, direction, entries);
  return {
    direction,
    action: "allow",
    services: [service],
    remote,
    description: textOf(property(node, "Description")),
    place: placeOf(node),
    optional: doubt !== undefined || (direction === "egress" && remote.every(({ text }) => NOWHERE.has(text))),
    unresolved: doubt && because(doubt),
  };
}

export function inlineRules(properties: Node | undefined, direction: Direction, entries: Entries): Rule[] {
  const name = direction === "ingress" ? "SecurityGroupIngress" : "SecurityGroupEgress";
  const written = field(properties, name);
  const macro = macroIn(properties);
  if (properties && macro && !written) return [anyRule(direction, macro, properties, name)];
  if (!written) return [];
  return optionsOf(property(properties, name)).map(({ value, doubt }) => {
    // Both branches of a condition go by one name, so that they are one finding.
    if (value.kind === "map") {
      const rule = ruleOf(value.node, direction, entries, doubt);
      return doubt ? { ...rule, name: `Fn::If on ${doubt.text}` } : rule;
    }
    if (value.kind === "text")
      throw new InputError(`${name} must be a list of rules`, placeOf(value.origin ?? written));
    return anyRule(direction, doubtIn(value), written, name);
  });
}

/**
 * Egress is compared only where it is declared. Where all of it hangs on something unknown, the group may still have
 * the default that CloudFormation leaves, which lets everything out.
 */
export function egressOf(declared: readonly Rule[], group: Node): Rule[] | undefined {
  if (declared.length === 0) return undefined;
  if (declared.some(({ unresolved }) => !unresolved)) return [...declared];
  const fallback: Rule = {
    direction: "egress",
    action: "allow",
    services: [EVERY_SERVICE],
    remote: ["0.0.0.0/0", "::/0"].map(addressParty),
    description: "The default of a group that declares no egress",
    optional: true,
    place: placeOf(group),
  };
  return [...declared, fallback];
}

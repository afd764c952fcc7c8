// Turns the value of a rule's source or destination into parties.

import { exactly, type Match } from "../../../model/match.ts";
import { addressParty, listParty, type Party, type Reference } from "../../../model/rule.ts";
import { ADDRESSES, IPV4, IPV6 } from "../../../packets/address.ts";
import { GROUPS } from "../../../packets/peers.ts";
import { Ranges } from "../../../packets/ranges.ts";
import { at } from "../../../util/errors.ts";
import { evaluate, property } from "./evaluate.ts";
import { groupMatches, taggedMatches, tagsOf } from "./matches.ts";
import { field, type Node, placeOf, spanOf } from "./node.ts";
import type { StackResource } from "./stack.ts";
import { type Attribute, doubtIn, optionsOf, textOf, type Unknown, unknown, type Value } from "./values.ts";

/** What a property holds, and all that it could stand for. */
const REACH = { ipv4: IPV4, ipv6: IPV6, cidr: ADDRESSES, group: GROUPS, list: ADDRESSES };
export type Holds = keyof typeof REACH;

/** The baseline entry of each group that the templates declare. */
export type Entries = ReadonlyMap<StackResource, NonNullable<Reference["entry"]>>;

function referenceParty(text: string, reference: Omit<Reference, "union">): Party {
  return { text, endpoints: Ranges.NONE, reference: { ...reference, union: false } };
}

function unknownParty({ text, reason, perScope }: Unknown, possibly: Ranges, holds?: Holds): Party {
  // An id that each region has its own of is for a scan to look up. An address that `lint` cannot see may be anyone.
  const needsScan = perScope && (holds === "group" || holds === "list");
  return { text, endpoints: Ranges.NONE, possibly, unresolved: { reason, needsScan } };
}

/** A group that these templates do not declare: what to call it, and how to find it. */
export function foreignGroup(value: Value): { name: string; matches: Match[] } | undefined {
  if (value.kind === "text") {
    // A group in another account may be written ACCOUNT/ID, and one in the default VPC may go by its name.
    const name = value.text.trim().replace(/^\d{12}\//, "");
    return name ? { name, matches: [{ [name.startsWith("sg-") ? "id" : "name"]: [exactly(name)] }] } : undefined;
  }
  if (value.kind !== "attribute") return undefined;
  const { resource, name } = value;
  if (name === "DefaultSecurityGroup") {
    const network = tagsOf(resource).get("Name");
    const inNetwork = network ? [{ name: ["default"], network: [exactly(network)] }] : [];
    return { name: `${resource.id}.${name}`, matches: [...inNetwork, { name: ["default"] }] };
  }
  if (name !== "ClusterSecurityGroupId") return undefined;
  // An unnamed cluster is called LOGICALID-RANDOM.
  const cluster = textOf(property(resource.properties, "Name"));
  const glob = cluster === undefined ? `${exactly(resource.id)}-*` : exactly(cluster);
  return { name: `${resource.id}.${name}`, matches: [{ tags: { "aws:eks:cluster-name": [glob] } }] };
}

function groupParty(value: Value, entries: Entries): Party | undefined {
  const entry = value.kind === "attribute" ? entries.get(value.resource) : undefined;
  if (entry && value.kind === "attribute") {
    // Its entry has tried every way to find it, and another group of the same logical id is not it.
    const matches = groupMatches(value.resource).filter(({ tags }) => !tags);
    return referenceParty(`group:${value.resource.id}`, { kind: "group", matches, entry, within: [] });
  }
  const foreign = foreignGroup(value);
  return foreign && referenceParty(`group:${foreign.name}`, { kind: "group", matches: foreign.matches });
}

/** A list that the templates declare means its declared entries, so that an entry added by hand is drift. */
function prefixListParty(value: Value, entries: Entries): Party | undefined {
  const id = textOf(value)?.trim();
  if (id) return referenceParty(`list:${id}`, { kind: "list", matches: [{ id: [exactly(id)] }] });
  if (value.kind !== "attribute" || value.resource.type !== "AWS::EC2::PrefixList") return undefined;
  const { properties } = value.resource;
  const members = optionsOf(property(properties, "Entries")).flatMap(({ value: entry, doubt }) => {
    const block = entry.kind === "map" ? field(entry.node, "Cidr") : undefined;
    return block ? partiesOf(block, "cidr", entries, doubt) : unknownParty(doubtIn(entry), ADDRESSES);
  });
  const list = listParty(`list:${textOf(property(properties, "PrefixListName")) ?? value.resource.id}`, members);
  const doubts = members.flatMap(({ possibly }) => possibly ?? []);
  return doubts.length > 0 ? { ...list, possibly: Ranges.union(doubts) } : list;
}

function gatewayOf(address: StackResource): StackResource | undefined {
  const holdsIt = ({ type, properties }: StackResource): boolean =>
    type === "AWS::EC2::NatGateway" &&
    ["AllocationId", "SecondaryAllocationIds"]
      .flatMap((name) => optionsOf(property(properties, name)))
      .some(({ value }) => value.kind === "attribute" && value.resource === address);
  return [...address.node.stack.resources().values()].find(holdsIt);
}

/** An Elastic IP stays symbolic, so that the rule follows the address that the cloud has today. */
function elasticIpParty({ resource, name = "PublicIp" }: Attribute): Party | undefined {
  if (resource.type !== "AWS::EC2::EIP" || name !== "PublicIp") return undefined;
  const address = taggedMatches(resource);
  const gateway = gatewayOf(resource);
  return gateway
    ? referenceParty(`nat:${gateway.id}`, { kind: "nat", matches: taggedMatches(gateway), address, within: [] })
    : referenceParty(`ip:${resource.id}`, { kind: "public-ip", matches: address, within: [] });
}

function blockParty(value: Value, node: Node): Party | undefined {
  if (value.kind === "text") {
    const text = value.text.trim();
    return text ? at(placeOf(value.origin ?? node), () => addressParty(text)) : undefined;
  }
  const [host, ...rest] = value.kind === "joined" ? value.parts : [];
  return host?.kind === "attribute" && rest.map(textOf).join() === "/32" ? elasticIpParty(host) : undefined;
}

function partyOf(value: Value, holds: Holds, node: Node, entries: Entries): Party {
  const party =
    holds === "group"
      ? groupParty(value, entries)
      : holds === "list"
        ? prefixListParty(value, entries)
        : blockParty(value, node);
  const doubt = value.kind === "text" ? unknown(String(node.path.at(-1)), "it is empty") : doubtIn(value);
  return party ?? unknownParty(doubt, REACH[holds], holds);
}

/** There are several where a condition that is not known chooses, and none for `AWS::NoValue`. */
export function partiesOf(node: Node, holds: Holds, entries: Entries, uncertain?: Unknown): Party[] {
  const argument = spanOf(node);
  return optionsOf(evaluate(node), uncertain).map(({ value, doubt }) => {
    const party = partyOf(value, holds, node, entries);
    const origin = value.kind === "text" ? value.origin : undefined;
    const place = placeOf(origin ?? node);
    if (doubt && !party.unresolved)
      return {
        ...unknownParty(doubt, party.reference || party.entries ? REACH[holds] : party.endpoints, holds),
        place,
      };
    const isLiteral = origin && value.kind === "text" && value.literal;
    const literal = isLiteral ? (origin === node ? argument : spanOf(origin)) : undefined;
    return { place, literal, argument, ...party };
  });
}

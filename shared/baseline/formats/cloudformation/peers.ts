// Turns the value of a rule's source or destination into peers.

import { escapeGlob, type Match } from "../../../model/match.ts";
import { addressPeer, listPeer, type Reference, type RulePeer } from "../../../model/rule.ts";
import { ADDRESSES, tryCidr } from "../../../packets/address.ts";
import { Ranges } from "../../../packets/ranges.ts";
import { at } from "../../../util/errors.ts";
import {
  defaultGroupMatches,
  type PeerKind,
  peerById,
  referencePeer,
  secretPeer,
  unresolvedPeer,
  WIDEST,
  writtenBlock,
  writtenGroup,
  writtenPrefixLength,
} from "../../model/peers.ts";
import { unresolvedValue } from "../../model/unknown.ts";
import { ownPrefixLength } from "./bounds.ts";
import { evaluate, property } from "./evaluate.ts";
import { groupMatches, knownTags, taggedMatches } from "./matches.ts";
import { field, type Node, placeOf, spanOf } from "./node.ts";
import type { StackResource } from "./stack.ts";
import { type Attribute, alternatives, asUnknown, emptyValue, textOf, type Unknown, type Value } from "./values.ts";

/** The baseline entry of each group or ACL that the templates declare. */
export type EntryIds = ReadonlyMap<StackResource, NonNullable<Reference["entry"]>>;

function unknownPeer(cause: Unknown, possibly: Ranges, peerKind?: PeerKind): RulePeer {
  // A per-region id is left for a scan to look up. An address that `lint` cannot see may be anyone.
  const needsScan = cause.perScope && (peerKind === "group" || peerKind === "list");
  return unresolvedPeer(cause.about, possibly, { ...unresolvedValue(cause), needsScan });
}

/** `${Address}/32` is one host, whatever the address. */
function withBounds(peer: RulePeer, value: Value): RulePeer {
  const [start, end] =
    value.kind === "joined" ? [value.parts[0], value.parts.at(-1)].map((it) => it && textOf(it)) : [];
  const prefixLength = writtenPrefixLength(end) ?? ownPrefixLength(value);
  const possibly = tryCidr(writtenBlock(start, prefixLength) ?? "") ?? peer.possibly;
  return peer.unresolved ? { ...peer, possibly, unresolved: { ...peer.unresolved, prefixLength } } : peer;
}

/** The name and selectors of a group that these templates do not declare. */
export function undeclaredGroup(value: Value): { name: string; matches: Match[] } | undefined {
  if (value.kind === "text") return value.text.trim() ? writtenGroup(value.text.trim()) : undefined;
  if (value.kind !== "attribute") return undefined;
  const { resource, name } = value;
  if (name === "DefaultSecurityGroup") {
    const network = knownTags(resource).get("Name");
    const matches = defaultGroupMatches(network ? [escapeGlob(network)] : undefined);
    return { name: `${resource.id}.${name}`, matches };
  }
  if (name !== "ClusterSecurityGroupId") return undefined;
  // An unnamed cluster is called LOGICALID-RANDOM.
  const cluster = textOf(property(resource.properties, "Name"));
  const glob = cluster === undefined ? `${escapeGlob(resource.id)}-*` : escapeGlob(cluster);
  return { name: `${resource.id}.${name}`, matches: [{ tags: { "aws:eks:cluster-name": [glob] } }] };
}

function groupPeer(value: Value, entries: EntryIds): RulePeer | undefined {
  const entry = value.kind === "attribute" ? entries.get(value.resource) : undefined;
  if (entry && value.kind === "attribute") {
    // The group's own entry has already tried the tag matches, which could find another group of that logical id.
    const matches = groupMatches(value.resource).filter(({ tags }) => !tags);
    return referencePeer(`group:${value.resource.id}`, { kind: "group", matches, entry, within: [] });
  }
  const foreign = undeclaredGroup(value);
  return foreign && referencePeer(`group:${foreign.name}`, { kind: "group", matches: foreign.matches });
}

export function listEntries({ properties }: StackResource): RulePeer[] {
  return alternatives(property(properties, "Entries")).flatMap(({ value: entry, dependsOn }) => {
    const block = entry.kind === "map" ? field(entry.node, "Cidr") : undefined;
    return block ? evaluatePeers(block, "cidr", new Map(), dependsOn) : unknownPeer(asUnknown(entry), ADDRESSES);
  });
}

/** A list that the templates declare means its declared entries, so that an entry added by hand is drift. */
function prefixListPeer(value: Value): RulePeer | undefined {
  const id = textOf(value)?.trim();
  if (id) return peerById("list", id);
  if (value.kind !== "attribute" || value.resource.type !== "AWS::EC2::PrefixList") return undefined;
  const { properties } = value.resource;
  value.resource.node.stack.deployment.usedLists.add(value.resource);
  const members = listEntries(value.resource);
  const list = listPeer(`list:${textOf(property(properties, "PrefixListName")) ?? value.resource.id}`, members);
  const possible = members.flatMap(({ possibly }) => possibly ?? []);
  return possible.length > 0 ? { ...list, possibly: Ranges.union(possible) } : list;
}

function findNatGateway(address: StackResource): StackResource | undefined {
  const usesAddress = ({ type, properties }: StackResource): boolean =>
    type === "AWS::EC2::NatGateway" &&
    ["AllocationId", "SecondaryAllocationIds"]
      .flatMap((name) => alternatives(property(properties, name)))
      .some(({ value }) => value.kind === "attribute" && value.resource === address);
  return [...address.node.stack.resources().values()].find(usesAddress);
}

/** An Elastic IP stays symbolic, so that the rule follows the address that the cloud has today. */
function elasticIpPeer({ resource, name = "PublicIp" }: Attribute): RulePeer | undefined {
  if (resource.type !== "AWS::EC2::EIP" || name !== "PublicIp") return undefined;
  const address = taggedMatches(resource);
  const gateway = findNatGateway(resource);
  return gateway
    ? referencePeer(`nat:${gateway.id}`, { kind: "nat", matches: taggedMatches(gateway), address, within: [] })
    : referencePeer(`ip:${resource.id}`, { kind: "public-ip", matches: address, within: [] });
}

function cidrPeer(value: Value, node: Node): RulePeer | undefined {
  if (value.kind === "secret") {
    const endpoints = tryCidr(value.text.trim());
    return endpoints && secretPeer(value.text.trim(), endpoints);
  }
  if (value.kind === "text") {
    const text = value.text.trim();
    return text ? at(placeOf(value.origin ?? node), () => addressPeer(text)) : undefined;
  }
  const [host, ...rest] = value.kind === "joined" ? value.parts : [];
  return host?.kind === "attribute" && rest.map(textOf).join() === "/32" ? elasticIpPeer(host) : undefined;
}

function knownPeer(value: Value, peerKind: PeerKind, node: Node, entries: EntryIds): RulePeer | undefined {
  if (peerKind === "group") return groupPeer(value, entries);
  return peerKind === "list" ? prefixListPeer(value) : cidrPeer(value, node);
}

/** Gives several peers for an `Fn::If` with an unknown condition, and none for `AWS::NoValue`. */
export function evaluatePeers(node: Node, peerKind: PeerKind, entries: EntryIds, uncertain?: Unknown): RulePeer[] {
  const argument = spanOf(node);
  return alternatives(evaluate(node), uncertain).map(({ value, dependsOn }) => {
    const cause = value.kind === "text" ? emptyValue(value, String(node.path.at(-1)), node) : asUnknown(value);
    const peer =
      knownPeer(value, peerKind, node, entries) ?? withBounds(unknownPeer(cause, WIDEST[peerKind], peerKind), value);
    const origin = value.kind === "text" ? value.origin : undefined;
    const place = placeOf(origin ?? node);
    const possibly = peer.reference || peer.entries ? WIDEST[peerKind] : peer.endpoints;
    if (dependsOn && !peer.unresolved) {
      const { unresolved, ...either } = unknownPeer(dependsOn, possibly, peerKind);
      const conditional = !peer.reference && !peer.entries;
      return { ...either, place, unresolved: unresolved && { ...unresolved, conditional } };
    }
    const isLiteral = origin && value.kind === "text" && value.literal;
    const literal = isLiteral ? (origin === node ? argument : spanOf(origin)) : undefined;
    return { place, literal, argument, ...peer };
  });
}

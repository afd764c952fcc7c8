// The rule peers that values in code stand for, whichever format they are written in.

import { escapeGlob, type Match } from "../../model/match.ts";
import { lastSegment } from "../../model/resource.ts";
import type { Reference, Rule, RulePeer, Unresolved } from "../../model/rule.ts";
import { ADDRESSES, countIpv4, countIpv6, IPV4, IPV6, tryCidr } from "../../packets/address.ts";
import { ANYONE, GROUPS } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";
import { EVERY_SERVICE } from "../../packets/service.ts";

/** All that each kind of field could stand for. `prefix` is Azure's: an address, `*` or a service tag. */
export const WIDEST = {
  ipv4: IPV4,
  ipv6: IPV6,
  cidr: ADDRESSES,
  prefix: ANYONE,
  group: GROUPS,
  asg: GROUPS,
  list: ADDRESSES,
};
export type PeerKind = keyof typeof WIDEST;

export const SELF_PEER: RulePeer = {
  text: "self",
  endpoints: Ranges.NONE,
  reference: { kind: "self", matches: [], union: false },
};

export function referencePeer(text: string, reference: Omit<Reference, "union"> & { union?: boolean }): RulePeer {
  return { text, endpoints: Ranges.NONE, reference: { union: false, ...reference } };
}

export function unresolvedPeer(text: string, possibly: Ranges, unresolved: Unresolved): RulePeer {
  return { text, endpoints: Ranges.NONE, possibly, unresolved };
}

/** An address that is compared and never shown. A very wide one identifies nobody, and may be an exposure. */
export function secretPeer(text: string, endpoints: Ranges): RulePeer {
  if (countIpv4(endpoints) >= 2 ** 20 || countIpv6(endpoints) >= 2 ** 104) return { text, endpoints };
  const reason = "it is marked sensitive, and the firewall does not admit it";
  return unresolvedPeer("a sensitive address", endpoints, { reason, needsScan: true, secret: true });
}

/** The length that text ends with, as in `/32`. */
export function writtenPrefixLength(text: string | undefined): number | undefined {
  const length = /\/(\d{1,3})$/.exec(text ?? "")?.[1];
  return length === undefined ? undefined : Number(length);
}

/** The block that text with an unknown middle lies in, such as `10.${site}.0.0/8`, by how it starts and its length. */
export function writtenBlock(start: string | undefined, prefixLength: number | undefined): string | undefined {
  const octets =
    /^(\d{1,3}\.){1,3}/
      .exec(start ?? "")?.[0]
      .split(".")
      .slice(0, -1) ?? [];
  const isUla = /^fd[\da-f]{2}:/i.test(start ?? "");
  if (prefixLength === undefined || prefixLength < 8) return undefined;
  if (isUla) return "fd00::/8";
  const block = `${[...octets, 0, 0, 0].slice(0, 4).join(".")}/${Math.min(octets.length * 8, prefixLength)}`;
  return octets.length > 0 && tryCidr(block) ? block : undefined;
}

/** A prefix list or an application security group that code names by its id. */
export function peerById(kind: "list" | "asg", id: string): RulePeer {
  return referencePeer(`${kind}:${lastSegment(id)}`, { kind, matches: [{ id: [escapeGlob(id)] }] });
}

/** A group in another account may be written ACCOUNT/ID, and one in the default VPC may go by its name. */
export function writtenGroup(written: string): { name: string; matches: Match[] } {
  const name = written.replace(/^\d{12}\//, "");
  return { name, matches: [{ [name.startsWith("sg-") ? "id" : "name"]: [escapeGlob(name)] }] };
}

/** A VPC's default group: in the network of that name if there is one, or else the nearest. */
export function defaultGroupMatches(network: Match["network"]): Match[] {
  return [...(network ? [{ name: ["default"], network }] : []), { name: ["default"] }];
}

/** A prefix list that no rule uses is compared as a firewall with one rule for each entry. */
export function listEntryRule(entry: RulePeer): Rule {
  return { direction: "ingress", action: "allow", services: [EVERY_SERVICE], remote: [entry], place: entry.place };
}

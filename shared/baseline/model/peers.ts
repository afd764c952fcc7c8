// The rule peers that values in code stand for, whichever format they are written in.

import { escapeGlob, type Match } from "../../model/match.ts";
import type { Reference, RulePeer, Unresolved } from "../../model/rule.ts";
import { ADDRESSES, IPV4, IPV6 } from "../../packets/address.ts";
import { ANYONE, GROUPS } from "../../packets/named-peers.ts";
import { Ranges } from "../../packets/ranges.ts";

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

export function referencePeer(text: string, reference: Omit<Reference, "union"> & { union?: boolean }): RulePeer {
  return { text, endpoints: Ranges.NONE, reference: { union: false, ...reference } };
}

export function unresolvedPeer(text: string, possibly: Ranges, unresolved: Unresolved): RulePeer {
  return { text, endpoints: Ranges.NONE, possibly, unresolved };
}

/** A prefix list or an application security group that code names by its id. */
export function peerById(kind: "list" | "asg", id: string): RulePeer {
  return referencePeer(`${kind}:${id.split("/").at(-1)}`, { kind, matches: [{ id: [escapeGlob(id)] }] });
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

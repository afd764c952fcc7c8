import { ADDRESSES, PUBLIC } from "./address.ts";
import { Ranges } from "./ranges.ts";

// A named peer is a string on the endpoint axis, so "all peers of a kind" is a range of strings.
const AFTER_ALL_NAMES = "\uffff";

function startingWith(prefix: string): Ranges {
  return Ranges.span(prefix, prefix + AFTER_ALL_NAMES);
}

function singleName(name: string): Ranges {
  return Ranges.span(name, `${name}\0`);
}

export const NAMED_PEERS: Ranges = startingWith("");
export const GROUPS: Ranges = startingWith("group:");
export const PUBLIC_TAGS: Ranges = startingWith("service:");

/** `*`: every address and every named peer. */
export const ANYONE: Ranges = ADDRESSES.union(NAMED_PEERS);

/** Azure's `Internet`. It holds the service tags too, since their addresses are public. */
export const INTERNET: Ranges = PUBLIC.union(PUBLIC_TAGS);

export const VIRTUAL_NETWORK: Ranges = singleName("tag:virtualnetwork");
export const AZURE_LOAD_BALANCER: Ranges = singleName("tag:azureloadbalancer");

/** The members of a security group or an application security group. */
export function membersOf(groupId: string): Ranges {
  return singleName(`group:${groupId.toLowerCase()}`);
}

/** An Azure service tag. `Storage` holds `Storage.WestUS`, because "/" sorts right after ".". */
export function serviceTag(tag: string): Ranges {
  const name = tag.toLowerCase();
  if (name === "internet") return INTERNET;
  if (name === "virtualnetwork") return VIRTUAL_NETWORK;
  if (name === "azureloadbalancer") return AZURE_LOAD_BALANCER;
  return Ranges.span(`service:${name}`, `service:${name}/`);
}

/** The name of the one peer that a span holds. Undefined for a span of many names, such as `*` leaves. */
export function peerName(start: string, end: string): string | undefined {
  return end === `${start}\0` || end === `${start}/` ? start.replace(/^(tag|service):/, "") : undefined;
}

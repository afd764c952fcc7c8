import { ADDRESSES, IPV4, IPV6, tryCidr } from "../packets/address.ts";
import { ANYONE, NAMED_PEERS, serviceTag, VIRTUAL_NETWORK } from "../packets/named-peers.ts";
import type { Ranges } from "../packets/ranges.ts";
import { EVERY_SERVICE } from "../packets/service.ts";
import { ValueError } from "../util/errors.ts";
import { type Direction, endpointsOf, type Rule, type RulePeer } from "./rule.ts";

/** An address prefix as Azure takes it: `*`, a CIDR block, a bare address or a service tag. */
export function prefixPeer(written: string): RulePeer {
  const text = written.trim();
  if (/^(\*|any|\/0)$/i.test(text)) return { text: "*", endpoints: ANYONE };
  const endpoints = tryCidr(text) ?? (/^[a-z][\w.-]*$/i.test(text) ? serviceTag(text) : undefined);
  if (!endpoints) throw new ValueError(written, `"${written}" is not an IP address, a CIDR block or a service tag`);
  return { text, endpoints };
}

/** Whether a rule's near end is written as `VirtualNetwork`, which `normaliseNsgRule` takes for every host. */
export function isVirtualNetwork({ text }: RulePeer): boolean {
  return serviceTag(text) === VIRTUAL_NETWORK;
}

function mapEndpoints(peers: readonly RulePeer[], change: (endpoints: Ranges) => Ranges): RulePeer[] {
  return peers.map((peer) => ({ ...peer, endpoints: change(peer.endpoints) }));
}

/** Tags and ASGs stand for addresses, so whatever matches every IPv4 address matches them too. */
function withImpliedPeers(peers: readonly RulePeer[]): readonly RulePeer[] {
  return endpointsOf(peers).covers(IPV4)
    ? mapEndpoints(peers, (own) => (own.overlaps(IPV4) ? own.union(NAMED_PEERS) : own))
    : peers;
}

/** Undoes `withImpliedPeers` for one block, which matches no tag or ASG when taken out of its rule. */
export function withoutImpliedPeers(peer: RulePeer): RulePeer {
  const hasImplied = peer.endpoints.covers(NAMED_PEERS) && tryCidr(peer.text);
  return hasImplied ? { ...peer, endpoints: peer.endpoints.subtract(NAMED_PEERS) } : peer;
}

/** The possible remote ends, if `local` covers every host behind the NSG. Both ends must be of one family. */
function remoteLimit(local: Ranges): Ranges | undefined {
  if (local.covers(VIRTUAL_NETWORK) || local.covers(ADDRESSES)) return ANYONE;
  if (local.equals(IPV4)) return ANYONE.subtract(IPV6);
  return local.equals(IPV6) ? IPV6 : undefined;
}

/** Gives a rule the meaning that it has in an NSG, so that different spellings of it are the same packets. */
export function normaliseNsgRule(rule: Rule): Rule {
  const remote = withImpliedPeers(rule.remote);
  if (!rule.local || rule.local.some(({ text }) => text === "*")) return { ...rule, remote, local: undefined };
  const limit = remoteLimit(endpointsOf(rule.local));
  if (!limit) return { ...rule, remote };
  const local = mapEndpoints(rule.local, () => ANYONE);
  return { ...rule, remote: mapEndpoints(remote, (own) => own.intersect(limit)), local };
}

function defaultRule(direction: Direction, priority: number, name: string, remote: string): Rule {
  const action = name.startsWith("Allow") ? "allow" : "deny";
  return { direction, priority, name, action, services: [EVERY_SERVICE], remote: [prefixPeer(remote)], builtin: true };
}

/** Every NSG has these and none can change them, so they are implied even where a file leaves them out. */
export const NSG_DEFAULT_RULES: readonly Rule[] = [
  defaultRule("ingress", 65000, "AllowVnetInBound", "VirtualNetwork"),
  defaultRule("ingress", 65001, "AllowAzureLoadBalancerInBound", "AzureLoadBalancer"),
  defaultRule("ingress", 65500, "DenyAllInBound", "*"),
  defaultRule("egress", 65000, "AllowVnetOutBound", "VirtualNetwork"),
  defaultRule("egress", 65001, "AllowInternetOutBound", "Internet"),
  defaultRule("egress", 65500, "DenyAllOutBound", "*"),
];

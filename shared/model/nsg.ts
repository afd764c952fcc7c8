import { ADDRESSES, IPV4, IPV6, tryCidr } from "../packets/address.ts";
import { ANYONE, PEERS, serviceTag, VIRTUAL_NETWORK } from "../packets/peers.ts";
import type { Ranges } from "../packets/ranges.ts";
import { EVERY_SERVICE } from "../packets/service.ts";
import { InputError } from "../util/errors.ts";
import { type Direction, endpointsOf, type Party, type Rule } from "./rule.ts";

/** An address prefix as Azure takes it: `*`, a CIDR block, a bare address or a service tag. */
export function prefixParty(written: string): Party {
  const text = written.trim();
  if (/^(\*|any|\/0)$/i.test(text)) return { text: "*", endpoints: ANYONE };
  const endpoints = tryCidr(text) ?? (/^[a-z][\w.-]*$/i.test(text) ? serviceTag(text) : undefined);
  if (!endpoints) throw new InputError(`"${written}" is not an IP address, a CIDR block or a service tag`);
  return { text, endpoints };
}

function reshape(parties: readonly Party[], change: (endpoints: Ranges) => Ranges): Party[] {
  return parties.map((party) => ({ ...party, endpoints: change(party.endpoints) }));
}

/** Tags and ASGs stand for addresses, so whatever matches every IPv4 address matches them too. */
function withPeers(parties: readonly Party[]): readonly Party[] {
  return endpointsOf(parties).covers(IPV4)
    ? reshape(parties, (own) => (own.overlaps(IPV4) ? own.union(PEERS) : own))
    : parties;
}

/** In a rule that matches every IPv4 address, each block also carries the tags. By itself it does not. */
export function byItself(party: Party): Party {
  const isInflated = party.endpoints.covers(PEERS) && tryCidr(party.text);
  return isInflated ? { ...party, endpoints: party.endpoints.subtract(PEERS) } : party;
}

/** Who can be at the far end, if the near end takes in every host behind the NSG. Both ends are of one family. */
function farEndsOfAllHosts(local: Ranges): Ranges | undefined {
  if (local.covers(VIRTUAL_NETWORK) || local.covers(ADDRESSES)) return ANYONE;
  if (local.equals(IPV4)) return ANYONE.subtract(IPV6);
  return local.equals(IPV6) ? IPV6 : undefined;
}

/** Gives a rule the meaning that it has in an NSG, so that different spellings of it are the same packets. */
export function asNsgRule(rule: Rule): Rule {
  const remote = withPeers(rule.remote);
  if (!rule.local || rule.local.some(({ text }) => text === "*")) return { ...rule, remote, local: undefined };
  const farEnds = farEndsOfAllHosts(endpointsOf(rule.local));
  if (!farEnds) return { ...rule, remote };
  return {
    ...rule,
    remote: reshape(remote, (own) => own.intersect(farEnds)),
    local: reshape(rule.local, () => ANYONE),
  };
}

function defaultRule(direction: Direction, priority: number, name: string, remote: string): Rule {
  const action = name.startsWith("Allow") ? "allow" : "deny";
  return { direction, priority, name, action, services: [EVERY_SERVICE], remote: [prefixParty(remote)], builtin: true };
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

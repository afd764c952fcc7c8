// The effective security admin rules of each virtual network.

import * as z from "zod";
import type { AdminRule, AdminRules } from "../../model/admin-rules.ts";
import { normaliseNsgRule, prefixPeer } from "../../model/nsg-rules.ts";
import { lastSegment } from "../../model/resource.ts";
import type { RulePeer } from "../../model/rule.ts";
import { ADDRESSES } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { ALL_PORTS, parseProtocol, servicesOn } from "../../packets/service.ts";
import { groupBy } from "../../util/collections.ts";
import { anyCaseEnum, arm, id, list, parsePortList, text } from "./arm.ts";
import type { AzureListings } from "./replies.ts";

const prefixes = list(arm({ addressPrefix: z.string(), addressPrefixType: text }));

const ruleSchema = arm({
  id: id.optional(),
  description: text,
  access: anyCaseEnum(["allow", "alwaysallow", "deny"]),
  direction: anyCaseEnum(["inbound", "outbound"]),
  priority: z.coerce.number(),
  protocol: z.string(),
  sources: prefixes,
  destinations: prefixes,
  sourcePortRanges: list(z.coerce.string()),
  destinationPortRanges: list(z.coerce.string()),
});

const pageSchema = arm({ virtualNetworkId: id.optional(), skipToken: text, value: list(ruleSchema) });

/** A side that is left empty matches everything. A network group's addresses are not in the reply. */
function toPeers(written: z.output<typeof prefixes>): RulePeer[] {
  const peers = written.flatMap(({ addressPrefix, addressPrefixType = "" }): RulePeer[] =>
    /^networkgroup$/i.test(addressPrefixType)
      ? [{ text: lastSegment(addressPrefix), endpoints: Ranges.NONE, possibly: ADDRESSES }]
      : addressPrefix.split(",").map(prefixPeer),
  );
  return peers.length > 0 ? peers : [prefixPeer("*")];
}

function toRule(rule: z.output<typeof ruleSchema>): AdminRule {
  const [sources, destinations] = [toPeers(rule.sources), toPeers(rule.destinations)];
  const inbound = rule.direction === "inbound";
  const sourcePorts = parsePortList(rule.sourcePortRanges);
  const normalised = normaliseNsgRule({
    direction: inbound ? "ingress" : "egress",
    action: rule.access === "deny" ? "deny" : "allow",
    name: rule.id && lastSegment(rule.id),
    priority: rule.priority,
    description: rule.description,
    services: servicesOn(parseProtocol(rule.protocol), parsePortList(rule.destinationPortRanges), sourcePorts),
    sourcePorts: sourcePorts.equals(ALL_PORTS) ? undefined : sourcePorts,
    remote: inbound ? sources : destinations,
    local: inbound ? destinations : sources,
  });
  const manager = rule.id?.split("/securityadminconfigurations/")[0] ?? "";
  return { ...normalised, skipsNsgs: rule.access === "alwaysallow", manager };
}

/** Gives a lookup by network id. A reply that names no network may be that of any that has none of its own. */
export function readAdminRules(listings: AzureListings): (network: string) => AdminRules | undefined {
  const pages = listings.build("adminRules", pageSchema, ({ virtualNetworkId: network, skipToken, value }) => ({
    network,
    isLast: !skipToken,
    rules: value.map(toRule).map((rule) => (network ? rule : { ...rule, optional: true })),
  }));
  const byNetwork = groupBy(pages, ({ network }) => network);
  return (network) => {
    const own = byNetwork.get(network) ?? byNetwork.get(undefined);
    return own && { rules: own.flatMap(({ rules }) => rules), complete: own.some(({ isLast }) => isLast) };
  };
}

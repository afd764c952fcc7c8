// The rule collections of Azure Firewall, in their classic form and in a policy's.

import * as z from "zod";
import type { AddressList, AzureFirewallRule } from "../../model/azure-firewall.ts";
import { ADDRESSES, cidr, tryCidr } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { parsePorts, parseProtocol, type Service, servicesOn, TCP } from "../../packets/service.ts";
import { ValueError } from "../../util/errors.ts";
import { port } from "../listings.ts";
import { anyCaseEnum, arm, id, list, parsePortList, text } from "./arm.ts";

const texts = list(z.coerce.string());

const ruleSchema = arm({
  name: text,
  ruleType: text,
  protocols: list(z.union([z.string(), arm({ port })])),
  ipProtocols: texts,
  sourceAddresses: texts,
  sourceIpGroups: list(id),
  destinationAddresses: texts,
  destinationIpGroups: list(id),
  destinationFqdns: texts,
  destinationPorts: texts,
  targetFqdns: texts,
  targetUrls: texts,
  fqdnTags: texts,
  webCategories: texts,
  translatedAddress: text,
  translatedFqdn: text,
  translatedPort: port.optional(),
});

export const collectionSchema = arm({
  name: text,
  priority: z.coerce.number(),
  action: arm({ type: anyCaseEnum(["allow", "deny", "dnat", "snat"]) }),
  rules: list(ruleSchema),
});

type ArmRule = z.output<typeof ruleSchema>;
type Collection = z.output<typeof collectionSchema>;
type RuleType = AzureFirewallRule["type"];

/** `*`, a block, an address, or two addresses with a hyphen between. */
export function parseAddresses(written: string): Ranges {
  if (written.trim() === "*") return ADDRESSES;
  const [first = "", last] = written.split("-");
  if (last === undefined) return cidr(written);
  const [start, end] = [tryCidr(first.trim())?.edges[0], tryCidr(last.trim())?.edges[1]];
  const ranges = start === undefined || end === undefined ? Ranges.NONE : Ranges.span(start, end);
  if (ranges.isEmpty()) throw new ValueError(written, `"${written}" is not an ascending range of IP addresses`);
  return ranges;
}

function toAddressList(written: readonly string[], groups: readonly string[], names: string[] = []): AddressList {
  const isTag = (each: string): boolean => /^[a-z][\w.-]*$/i.test(each);
  const ranges = Ranges.union(written.filter((each) => !isTag(each)).map(parseAddresses));
  return { ranges, groups, tags: written.filter(isTag), names };
}

/** A network rule names protocols and ports apart; an application rule pairs HTTP, HTTPS or SQL with a port. */
function servicesOf(rule: ArmRule): Service[] {
  const ports = parsePortList(rule.destinationPorts);
  const named = [...rule.ipProtocols, ...rule.protocols].flatMap((each) =>
    typeof each === "string"
      ? servicesOn(parseProtocol(each), ports)
      : { protocol: TCP, ports: Ranges.inclusive(each.port) },
  );
  // An FQDN tag needs no protocols: it stands for HTTP and HTTPS.
  return named.length === 0 && rule.fqdnTags.length > 0 ? [{ protocol: TCP, ports: parsePorts("80,443") }] : named;
}

function toRule(rule: ArmRule, collection: Collection, classicType: RuleType): AzureFirewallRule {
  const host = rule.translatedAddress ?? rule.translatedFqdn;
  const filterType = /^application/i.test(rule.ruleType ?? "") ? "application" : classicType;
  const names = [rule.destinationFqdns, rule.targetFqdns, rule.targetUrls].flat();
  const destinations = toAddressList(rule.destinationAddresses, rule.destinationIpGroups, names);
  return {
    type: host ? "dnat" : filterType,
    name: rule.name ?? "unnamed",
    collection: collection.name ?? String(collection.priority),
    action: collection.action.type === "deny" ? "deny" : "allow",
    services: servicesOf(rule),
    sources: toAddressList(rule.sourceAddresses, rule.sourceIpGroups),
    destinations: { ...destinations, tags: [...destinations.tags, ...rule.fqdnTags, ...rule.webCategories] },
    translated: host ? { host, port: rule.translatedPort } : undefined,
  };
}

/** A policy's rules say what type they are. Classic ones have that of the list that holds them. */
export function toRules(collections: readonly Collection[], classicType: RuleType = "network"): AzureFirewallRule[] {
  return [...collections]
    .sort((a, b) => a.priority - b.priority)
    .flatMap((collection) => collection.rules.map((rule) => toRule(rule, collection, classicType)));
}

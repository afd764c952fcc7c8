// Azure Firewalls, their policies and IP groups.
import * as z from "zod";
import { type AzureFirewall, type AzureFirewallResources, DEFAULT_PRIVATE_RANGES } from "../../model/azure-firewall.ts";
import { cidrs } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { present, uniqueBy } from "../../util/collections.ts";
import { arm, baseFields, idAndName, link, list, parentOf, text, toResource } from "./arm.ts";
import { collectionSchema, parseAddresses, toRules } from "./firewall-rules.ts";
import type { PublicIps } from "./public-ips.ts";
import type { AzureListings } from "./replies.ts";

const PRIVATE_RANGES_KEY = "Network.SNAT.PrivateRanges";

const firewallSchema = arm({
  ...baseFields,
  ipConfigurations: list(arm({ privateIPAddress: text, subnet: link.optional(), publicIPAddress: link.optional() })),
  hubIPAddresses: arm({
    privateIPAddress: text,
    publicIPs: arm({ addresses: list(arm({ address: z.string() })) }).optional(),
  }).optional(),
  firewallPolicy: link.optional(),
  natRuleCollections: list(collectionSchema),
  networkRuleCollections: list(collectionSchema),
  applicationRuleCollections: list(collectionSchema),
  additionalProperties: arm({ [PRIVATE_RANGES_KEY]: text }).optional(),
  // `az` has printed the additional properties among the others.
  [PRIVATE_RANGES_KEY]: text,
});

const policySchema = arm({
  ...baseFields,
  basePolicy: link.optional(),
  ruleCollectionGroups: list(link),
  snat: arm({ privateRanges: list(z.string()), autoLearnPrivateRanges: text }).optional(),
});

const groupSchema = arm({ ...baseFields, priority: z.coerce.number(), ruleCollections: list(collectionSchema) });
const ipGroupSchema = arm({ ...baseFields, ipAddresses: list(z.string()) });

function toPrivateRanges(written: readonly string[] = []): Ranges | undefined {
  const parse = (each: string): Ranges =>
    /^\s*ianaprivateranges\s*$/i.test(each) ? DEFAULT_PRIVATE_RANGES : parseAddresses(each);
  return written.length > 0 ? Ranges.union(written.map(parse)) : undefined;
}

function toFirewall(item: z.output<typeof firewallSchema>, scope: string, publicIps: PublicIps): AzureFirewall {
  const { ipConfigurations: configurations, hubIPAddresses: inHub } = item;
  const [subnet] = present(configurations.map((each) => each.subnet));
  const hubFrontends = (inHub?.publicIPs?.addresses ?? []).map(({ address }) => ({
    address: cidrs([address]),
    public: { text: address },
    tags: item.tags,
  }));
  return {
    ...toResource(item, scope, subnet ? [parentOf(subnet)] : []),
    kind: "azure-firewall",
    subnet,
    addresses: cidrs(present([...configurations, inHub].map((each) => each?.privateIPAddress))),
    frontends: [...present(configurations.map((each) => each.publicIPAddress)).map(publicIps), ...hubFrontends],
    policy: item.firewallPolicy,
    rules: [
      ...toRules(item.natRuleCollections, "dnat"),
      ...toRules(item.networkRuleCollections),
      ...toRules(item.applicationRuleCollections, "application"),
    ],
    privateRanges: toPrivateRanges(
      (item.additionalProperties?.[PRIVATE_RANGES_KEY] ?? item[PRIVATE_RANGES_KEY])?.split(","),
    ),
  };
}

export function readAzureFirewalls(
  listings: AzureListings,
  scope: string,
  publicIps: PublicIps,
): AzureFirewallResources {
  const firewalls = listings.build("azureFirewalls", firewallSchema, (item) => toFirewall(item, scope, publicIps));
  return {
    firewalls: uniqueBy(firewalls, ({ id }) => id),
    policies: listings.build("firewallPolicies", policySchema, (item) => ({
      ...idAndName(item),
      base: item.basePolicy,
      groups: item.ruleCollectionGroups,
      privateRanges: toPrivateRanges(item.snat?.privateRanges),
      learnsPrivateRanges: /^enabled$/i.test(item.snat?.autoLearnPrivateRanges ?? ""),
    })),
    ruleGroups: listings.build("ruleCollectionGroups", groupSchema, (item) => ({
      ...idAndName(item),
      policy: parentOf(item.id),
      priority: item.priority,
      rules: toRules(item.ruleCollections),
    })),
    ipGroups: listings.build("ipGroups", ipGroupSchema, (item) => ({
      ...idAndName(item),
      ranges: Ranges.union(item.ipAddresses.map(parseAddresses)),
    })),
  };
}

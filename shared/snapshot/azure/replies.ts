import { type Document, findKey, itemsOf, subdocument } from "../../input/document.ts";
import { UNKNOWN } from "../../model/cloud.ts";
import { groupBy, isRecord } from "../../util/collections.ts";
import type { Listings, ReplyBatch } from "../listings.ts";
import { withArmPlaces } from "./arm.ts";

const TYPES = {
  "microsoft.network/networksecuritygroups": "securityGroups",
  "microsoft.network/networksecuritygroups/securityrules": "securityRules",
  "microsoft.network/applicationsecuritygroups": "applicationGroups",
  "microsoft.network/networkinterfaces": "interfaces",
  "microsoft.network/virtualnetworks": "networks",
  "microsoft.network/virtualnetworks/subnets": "subnets",
  "microsoft.network/publicipaddresses": "publicIps",
  "microsoft.network/publicipprefixes": "publicPrefixes",
  "microsoft.network/natgateways": "natGateways",
  "microsoft.network/loadbalancers": "balancers",
  "microsoft.network/applicationgateways": "applicationGateways",
  "microsoft.network/routetables": "routeTables",
  "microsoft.network/azurefirewalls": "azureFirewalls",
  "microsoft.network/firewallpolicies": "firewallPolicies",
  "microsoft.network/firewallpolicies/rulecollectiongroups": "ruleCollectionGroups",
  "microsoft.network/ipgroups": "ipGroups",
  "microsoft.network/virtualnetworks/listnetworkmanagereffectivesecurityadminrules": "adminRules",
  "microsoft.network/networkmanagers/securityadminconfigurations/rulecollections/rules": "adminRules",
  "microsoft.containerservice/managedclusters": "clusters",
  "microsoft.compute/virtualmachinescalesets/networkinterfaces": "scaleSetInterfaces",
  "microsoft.compute/virtualmachinescalesets/virtualmachines/networkinterfaces": "scaleSetInterfaces",
  "microsoft.compute/virtualmachinescalesets/publicipaddresses": "scaleSetPublicIps",
  "microsoft.compute/virtualmachinescalesets/virtualmachines/networkinterfaces/ipconfigurations/publicipaddresses":
    "scaleSetPublicIps",
} as const;

export type AzureKind = (typeof TYPES)[keyof typeof TYPES];
export type AzureListings = Listings<AzureKind>;

interface AzureBatch extends ReplyBatch<AzureKind> {
  readonly scope: string;
}

const KINDS = new Map<string, AzureKind>(Object.entries(TYPES));

function textAt(value: unknown, key: string): string | undefined {
  const found = isRecord(value) ? value[findKey(value, key) ?? key] : undefined;
  return typeof found === "string" ? found.toLowerCase() : undefined;
}

/** The id gives the kind even where `type` is missing, or calls a scale set's interface a plain one. */
function kindOf(value: unknown): AzureKind | undefined {
  const [namespace, ...path] = textAt(value, "id")?.split("/providers/")[1]?.split("/") ?? [];
  const type = namespace ? [namespace, ...path.filter((_, index) => index % 2 === 0)].join("/") : textAt(value, "type");
  return KINDS.get(type ?? "");
}

function scopeOf(value: unknown): string {
  return `azure:${/^\/subscriptions\/([^/]+)/.exec(textAt(value, "id") ?? "")?.[1] ?? textAt(value, "subscriptionid") ?? UNKNOWN}`;
}

function toBatches(items: readonly Document[], extent: AzureBatch["extent"]): AzureBatch[] {
  const known = items.map((item) => kindOf(item.value)).find(Boolean);
  // Admin rules outside a list of effective ones may never have been deployed.
  if (!known || known === "adminRules") return [];
  // An item with no id is given the kind of the others, so that it fails validation and is not skipped.
  const kindOfItem = ({ value }: Document): AzureKind | undefined => (textAt(value, "id") ? kindOf(value) : known);
  return [...groupBy(items, (item) => scopeOf(item.value))].flatMap(([scope, inScope]) =>
    [...groupBy(inScope, kindOfItem)].flatMap(([kind, own]) =>
      kind ? [{ scope, kind, items: own.map(withArmPlaces), extent }] : [],
    ),
  );
}

/** Admin rules belong to the network that they were asked for, wherever their manager is, so the reply is one item. */
function adminRuleBatches(document: Document, rules: readonly unknown[]): AzureBatch[] {
  const network = textAt(document.value, "virtualnetworkid");
  const scopes = [{ id: network }, document.value, rules[0]].map(scopeOf);
  const scope = scopes.find((each) => each !== `azure:${UNKNOWN}`) ?? `azure:${UNKNOWN}`;
  const extent = textAt(document.value, "skiptoken") ? "page" : "whole";
  return [{ scope, kind: "adminRules", items: [withArmPlaces(document)], extent }];
}

/** Recognises an ARM reply or `az` output by its content. Anything else gives no batch. */
export function azureBatches(document: Document): AzureBatch[] {
  const { value } = document;
  if (Array.isArray(value)) return toBatches(itemsOf(document), "whole");
  if (!isRecord(value)) return [];
  if (Array.isArray(value.value)) {
    if (textAt(value, "virtualnetworkid") || [value, value.value[0]].some((each) => kindOf(each) === "adminRules"))
      return adminRuleBatches(document, value.value);
    // The collector marks a list as `incomplete` if Azure may have left out what the caller cannot read.
    const lastPage = value.incomplete ? "some" : "whole";
    const extent = value.nextLink ? "page" : lastPage;
    const kind = kindOf(value);
    if (value.value.length === 0) return kind ? [{ scope: scopeOf(value), kind, items: [], extent }] : [];
    return toBatches(itemsOf(subdocument(document, ["value"], value.value)), extent);
  }
  if (textAt(value, "id")) return toBatches([document], "some");
  // `az ... create` wraps the resource in a key such as `NewNSG`.
  return Object.entries(value).flatMap(([key, inner]) =>
    textAt(inner, "id") ? toBatches([subdocument(document, [key], inner)], "some") : [],
  );
}

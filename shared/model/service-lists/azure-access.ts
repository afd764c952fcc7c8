// What Azure's services have in common: a switch for the public endpoint, default actions, and ranges as children.
import * as z from "zod";
import { anyCaseEnum, arm, list, text } from "../../input/arm.ts";
import { parseScope } from "../cloud.ts";
import type { NatGateway } from "../estate.ts";
import type { Firewall } from "../firewall.ts";
import { allow, entryPeer, OPEN_BY_DEFAULT, rangePeer } from "./entries.ts";
import type { ArmService, ListContent, ListRule, TerraformList } from "./row.ts";

export const action = anyCaseEnum(["allow", "deny"]).optional();

/** For a list of which a part is not known. */
export const POSSIBLY_OTHERS: ListRule = { ...OPEN_BY_DEFAULT, name: "rules that were not read", optional: true };

export const PUBLIC_ACCESS_OFF: ListContent = {
  rules: [],
  isOff: true,
  noAdditions: "its public network access is off",
};

export function isOff(publicNetworkAccess: string | undefined): boolean {
  return publicNetworkAccess?.toLowerCase() === "disabled";
}

/** `publicNetworkAccess` beats the list. Its only other value is `SecuredByPerimeter`, and no perimeter is read. */
export function behindSwitch(publicNetworkAccess: string | undefined, content: ListContent): ListContent {
  if (isOff(publicNetworkAccess)) return PUBLIC_ACCESS_OFF;
  if ((publicNetworkAccess ?? "enabled").toLowerCase() === "enabled") return content;
  return {
    rules: [...content.rules.filter(({ builtin }) => !builtin), { ...POSSIBLY_OTHERS, name: "perimeter" }],
    reach: "unknown",
    noAdditions: "a network security perimeter decides who gets in",
    notes: ["A network security perimeter, which was not read, decides who gets in."],
  };
}

/** The SDKs and `az` rename `value`. */
const ipRule = arm({ value: text, ipAddressOrRange: text })
  .transform(({ value, ipAddressOrRange }) => ({ value: value ?? ipAddressOrRange }))
  .pipe(z.object({ value: z.string() }));

export const ipRules = list(ipRule);
export const ruleSet = arm({ defaultAction: action, ipRules, ipv6Rules: ipRules }).optional();

/** While the default action is Allow, the entries do nothing. */
export function readRuleSet(set: z.output<typeof ruleSet>): ListContent {
  if (set?.defaultAction !== "deny") return { rules: [OPEN_BY_DEFAULT] };
  return { rules: [...set.ipRules, ...set.ipv6Rules].map(({ value }) => allow(entryPeer(value))) };
}

export const RANGES = { notation: "range", refusesIpv6: true, zeroIsAzure: true } as const;
export const rangeSchema = arm({ name: text, startIpAddress: z.string(), endIpAddress: z.string() });

export function readRanges(service: ArmService): ListRule[] | undefined {
  return service.children("firewallRules", rangeSchema, ({ name, startIpAddress, endIpAddress }) =>
    allow(rangePeer(startIpAddress, endIpAddress, RANGES), name),
  );
}

export function rangeResource(resource: string, parent: string): TerraformList {
  return { resource, parent, entries: { start: "start_ip_address", end: "end_ip_address" } };
}

/** A location is written `westeurope` or `West Europe`. Undefined where either is not known. */
export function isSameRegion(list: Firewall, gateway: NatGateway): boolean | undefined {
  if (parseScope(gateway.scope).cloud !== "azure") return false;
  const [a, b] = [list, gateway].map(({ region }) => region?.replaceAll(" ", "").toLowerCase());
  return a && b ? a === b : undefined;
}

/** A subnet with a service endpoint arrives as that subnet, and not from its gateway's address. */
export function throughEndpoint(service: string, gateway: NatGateway): string | undefined {
  return gateway.endpointServices?.includes(service.toLowerCase())
    ? `the subnets behind ${gateway.name} have a ${service} service endpoint, and need a virtual network rule`
    : undefined;
}

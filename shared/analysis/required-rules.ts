// The rules that an Azure service needs in its subnet's NSG, and that the customer writes, under any name.

import { subnetsBehind } from "../model/guarded.ts";
import type { Subnet } from "../model/network.ts";
import { type Direction, type Rule, trafficOf } from "../model/rule.ts";
import { serviceTag } from "../packets/named-peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { TCP } from "../packets/service.ts";
import { memoiseWeak } from "../util/cache.ts";
import type { FirewallContext } from "./match-estate.ts";

export interface RequiredRule {
  readonly service: string;
  readonly rule: Rule;
}

interface AzureService {
  readonly name: string;
  readonly isIn?: (subnet: Subnet) => boolean;
  /** Rules that nothing else has a use for, and so show the service where its subnet was not read. */
  readonly management: readonly Rule[];
  readonly others: readonly Rule[];
}

function tcp(direction: Direction, tag: string, ...ports: (number | [number, number])[]): Rule {
  const spans = ports.map((each) => (typeof each === "number" ? Ranges.inclusive(each) : Ranges.inclusive(...each)));
  const services = [{ protocol: TCP, ports: Ranges.union(spans) }];
  return { direction, action: "allow", services, remote: [{ text: tag, endpoints: serviceTag(tag) }] };
}

const SERVICES: readonly AzureService[] = [
  {
    name: "Azure Bastion",
    isIn: ({ name }) => name.toLowerCase().endsWith("azurebastionsubnet"),
    management: [tcp("ingress", "GatewayManager", 443)],
    others: [
      tcp("ingress", "Internet", 443),
      tcp("ingress", "AzureLoadBalancer", 443),
      tcp("ingress", "VirtualNetwork", 5701, 8080),
      tcp("egress", "VirtualNetwork", 22, 3389),
      tcp("egress", "VirtualNetwork", 5701, 8080),
      tcp("egress", "AzureCloud", 443),
      tcp("egress", "Internet", 80),
    ],
  },
  {
    name: "Application Gateway",
    isIn: ({ hasApplicationGateway }) => hasApplicationGateway === true,
    // The second range is that of v1.
    management: [tcp("ingress", "GatewayManager", [65200, 65535]), tcp("ingress", "GatewayManager", [65503, 65534])],
    others: [tcp("ingress", "AzureLoadBalancer", [0, 65535])],
  },
  {
    name: "API Management",
    management: [tcp("ingress", "ApiManagement", 3443)],
    others: [tcp("ingress", "AzureLoadBalancer", 6390), tcp("ingress", "AzureTrafficManager", 443)],
  },
];

/** Whether a rule allows the required traffic by its own tag, and not as a part of something wider. */
function spellsOut(rule: Rule, required: Rule): boolean {
  const namesTag = rule.remote.some(({ endpoints }) => required.remote[0]?.endpoints.equals(endpoints));
  if (rule.action !== "allow" || rule.builtin || rule.direction !== required.direction || !namesTag) return false;
  const ports = ({ services }: Rule): Ranges => Ranges.union(services.map((each) => each.ports));
  return ports(required).covers(ports(rule)) && trafficOf(rule).overlaps(trafficOf(required));
}

export const findRequiredRules: (fw: FirewallContext) => RequiredRule[] = memoiseWeak(
  ({ firewall, scope }: FirewallContext) => {
    if (firewall.kind !== "network-security-group") return [];
    const subnets = subnetsBehind(firewall, scope);
    const isServed = ({ isIn, management }: AzureService): boolean =>
      subnets.some((subnet) => isIn?.(subnet)) ||
      firewall.ingress.rules.some((rule) => management.some((each) => spellsOut(rule, each)));
    return SERVICES.filter(isServed).flatMap(({ name, management, others }) =>
      [...management, ...others].map((rule) => ({ service: name, rule })),
    );
  },
);

/** The service that needs this very rule of the firewall, if any does. */
export function serviceRequiring(rule: Rule, fw: FirewallContext): string | undefined {
  return findRequiredRules(fw).find((required) => spellsOut(rule, required.rule))?.service;
}

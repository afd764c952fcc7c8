// Public addresses stay symbolic, because the value that a state holds may be the very one that went stale.

import type { Match } from "../../model/match.ts";
import type { DeclaredAddress, RulePeer } from "../../model/rule.ts";
import { tryCidr } from "../../packets/address.ts";
import { Ranges } from "../../packets/ranges.ts";
import { lazy, memoise } from "../../util/cache.ts";
import { groupBy, present } from "../../util/collections.ts";
import type { Place, Span } from "../../util/errors.ts";
import { parentModule } from "../values/addresses.ts";
import { itemsOf } from "../values/text.ts";
import type { Value } from "../values/value.ts";
import { type Deployment, GATEWAY_TYPES, type Instance, PUBLIC_IP_ATTRIBUTES } from "./deployment.ts";
import type { InstanceFinder } from "./finder.ts";

const ADDRESS_TYPES = [...PUBLIC_IP_ATTRIBUTES.keys()];

/** The arguments by which each type gives a gateway its addresses. */
const ADDRESS_ARGUMENTS = new Map([
  ["aws_nat_gateway", ["allocation_id", "secondary_allocation_ids"]],
  ["aws_nat_gateway_eip_association", ["allocation_id"]],
  ["azurerm_nat_gateway", ["public_ip_address_ids", "public_ip_prefix_ids"]],
  ["azurerm_nat_gateway_public_ip_association", ["public_ip_address_id"]],
  ["azurerm_nat_gateway_public_ip_prefix_association", ["public_ip_prefix_id"]],
]);

/** An expression beside a module's call cannot name the resources inside it. */
function isInStandIn(place: Place | Span): boolean {
  return "end" in place && place.end === 0;
}

export class PublicAddresses {
  readonly #gateways = memoise((root: Deployment) => {
    const { finder } = this;
    const gateways = new Map<string, Instance>();
    for (const link of root.resources([...ADDRESS_ARGUMENTS.keys()])) {
      const isGateway = GATEWAY_TYPES.includes(link.type);
      const gateway = isGateway ? link : finder.resolve(link.get("nat_gateway_id"), GATEWAY_TYPES);
      const values = (ADDRESS_ARGUMENTS.get(link.type) ?? []).flatMap((name) => itemsOf(link.get(name)));
      for (const { address } of present(values.map((value) => finder.resolve(value, ADDRESS_TYPES))))
        if (gateway) gateways.set(address, gateway);
    }
    return gateways;
  });

  readonly #recorded = lazy(() =>
    groupBy(this.finder.deployment.resources(ADDRESS_TYPES), (instance) => this.#valueOf(instance).edges.join()),
  );

  readonly #byModule = lazy(() => groupBy(this.finder.deployment.resources(ADDRESS_TYPES), ({ module }) => module));

  /** The addresses that a module's rules can refer to: its own, and its callers'. */
  readonly declaredFor: (module: string) => DeclaredAddress[] = memoise((module: string) => {
    const certain = (this.#byModule().get(module) ?? []).filter(
      ({ uncertain, place }) => !uncertain && !isInStandIn(place),
    );
    const own = certain.map((instance) => ({
      expression: `${instance.address.slice(module ? module.length + 1 : 0)}.${PUBLIC_IP_ATTRIBUTES.get(instance.type)}`,
      file: instance.place.file,
      isBlock: instance.type === "azurerm_public_ip_prefix",
      peer: this.toPeer(instance),
    }));
    return module ? [...own, ...this.declaredFor(parentModule(module))] : own;
  });

  constructor(private readonly finder: InstanceFinder) {}

  /** The resource whose recorded address this is. A gateway comes before its Elastic IP. */
  holderOf(endpoints: Ranges): Instance | undefined {
    const holders = this.#recorded().get(endpoints.edges.join()) ?? [];
    return holders.find(({ type }) => GATEWAY_TYPES.includes(type)) ?? holders[0];
  }

  toPeer(instance: Instance): RulePeer {
    const { finder } = this;
    const endpoints = this.#valueOf(instance);
    const isGateway = GATEWAY_TYPES.includes(instance.type);
    const gateway = isGateway ? instance : this.#gateways(finder.rootOf(instance)).get(instance.address);
    const own = isGateway ? finder.resolve(instance.get("allocation_id"), ["aws_eip"]) : instance;
    const address = own && finder.buildMatches(own);
    if (!gateway)
      return { text: `ip:${finder.nameOf(instance)}`, endpoints, reference: finder.referenceTo(instance, "public-ip") };
    const reference = { ...finder.referenceTo(gateway, "nat", this.#gatewayMatches(gateway)), address };
    return { text: `nat:${finder.nameOf(gateway)}`, endpoints, reference };
  }

  #valueOf(instance: Instance): Ranges {
    return tryCidr(this.finder.field(instance, PUBLIC_IP_ATTRIBUTES.get(instance.type) ?? "") ?? "") ?? Ranges.NONE;
  }

  /** A gateway with no name is matched by its subnet or its VPC, or else by being the only one in scope. */
  #gatewayMatches(gateway: Instance): Match[] {
    const { finder } = this;
    const own = finder.buildMatches(gateway);
    if (gateway.type !== "aws_nat_gateway") return own;
    const subnet = finder.resolve(gateway.get("subnet_id"), ["aws_subnet"]);
    const within = (value: Value): Match[] => present([finder.networkOf(value)]).map(({ network }) => ({ network }));
    const known = [...own, ...within(gateway.get("subnet_id"))];
    if (own.length > 0) return known;
    const vpc = within((subnet ?? gateway).get("vpc_id"));
    return [...known, ...vpc, ...(gateway.mode === "managed" ? [{ name: ["*"] }] : [])];
  }
}

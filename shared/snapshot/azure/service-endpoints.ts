import type { NatGateway } from "../../model/estate.ts";
import { arm, id, list, text } from "./arm.ts";
import { readSubnets } from "./networks.ts";
import type { AzureListings } from "./replies.ts";

const subnetSchema = arm({ id, serviceEndpoints: list(arm({ service: text })) });

/** Notes on each gateway the services that none of its subnets reach through it. */
export function withServiceEndpoints(gateways: readonly NatGateway[], listings: AzureListings): readonly NatGateway[] {
  if (gateways.length === 0) return gateways;
  const subnets = readSubnets(listings, subnetSchema);
  const services = new Map(
    subnets.map((subnet) => [
      subnet.id,
      subnet.serviceEndpoints.flatMap(({ service }) => service?.toLowerCase() ?? []),
    ]),
  );
  return gateways.map((gateway) => {
    const [first = [], ...others] = gateway.subnets.map((subnet) => services.get(subnet.id) ?? []);
    const endpointServices = first.filter((service) => others.every((own) => own.includes(service)));
    return endpointServices.length > 0 ? { ...gateway, endpointServices } : gateway;
  });
}

// Which source ports a question assumes. It matters only where an ACL or a rule tells them apart.
import type { CheckContext } from "../../analysis/context.ts";
import { gatewayAddresses } from "../../model/gateway.ts";
import { PUBLIC, PUBLIC_IPV4 } from "../../packets/address.ts";
import { packetsFor } from "../../packets/packet-set.ts";
import { resolvedFlows } from "../flows/all-flows.ts";
import { hostsIn, type ResolvedFlow } from "../flows/resolved-flow.ts";
import { packetsTo } from "../hop-filter.ts";
import type { QueryEndpoint, QueryService } from "./query.ts";

export const CLIENT_PORT_CHOICES = ["ephemeral", "any"] as const;
export type ClientPorts = (typeof CLIENT_PORT_CHOICES)[number];

export interface Question {
  readonly sources: readonly QueryEndpoint[];
  readonly targets: readonly QueryEndpoint[];
  readonly service: QueryService;
}

function isAmong(asked: readonly QueryEndpoint[], members: ResolvedFlow["sources"]): boolean {
  const ends = hostsIn(members).map(({ end }) => end);
  return asked.some((each) => {
    if (each.kind === "ends") return each.ends.some(({ id }) => ends.some((end) => end.id === id));
    if (each.kind === "balancer") return ends.some(({ id }) => id === each.balancer.id);
    if (each.kind === "rules") return ends.some(({ firewalls }) => firewalls.includes(each.firewall.id));
    const outside = ends.filter(({ map }) => !map).map(({ addresses }) => addresses);
    if (each.kind === "internet") return outside.some((addresses) => addresses.covers(PUBLIC_IPV4));
    return outside.some((addresses) =>
      addresses.overlaps(each.kind === "nat" ? gatewayAddresses(each.gateway) : each.addresses),
    );
  });
}

/** The assumption of the check that judges this traffic: a flow's, or else exposure's for the Internet. */
export function assumedPorts({ sources, targets, service }: Question, context: CheckContext | undefined): ClientPorts {
  const asked = packetsTo(service.protocol, service.port);
  const kinds = (context ? resolvedFlows(context).flows : [])
    .filter(({ services }) => services.some((each) => packetsFor(each).overlaps(asked)))
    .filter((flow) => isAmong(sources, flow.sources) && isAmong(targets, flow.destinations))
    .map(({ kind }) => kind);
  if (kinds.length > 0) return kinds.includes("forbid") ? "any" : "ephemeral";
  const isFromInternet = sources.some(
    (each) => each.kind === "internet" || (each.kind === "addresses" && PUBLIC.overlaps(each.addresses)),
  );
  return isFromInternet ? "any" : "ephemeral";
}

export const CLIENT_PORT_NOTES: Readonly<Record<ClientPorts, string>> = {
  ephemeral:
    "This is for a client on an ephemeral port (32768-65535), as for a required flow. One that picks its own port gets further: see --client-ports any.",
  any: "This is for a client that picks its own port, as for exposure and forbidden flows. An ordinary one does not get as far: see --client-ports ephemeral.",
};

// What `latent` takes for granted about the links that could not be followed.
import type { Firewall } from "../../model/firewall.ts";
import type { PacketSet } from "../../packets/packet-set.ts";
import { assumeNoIngressBy, describeLink } from "../../paths/assumed-links.ts";
import type { Endpoint } from "../../paths/endpoint.ts";
import type { IngressIndex } from "../../paths/ingress-paths.ts";
import { findPrivateLinkFront } from "../../paths/unread-hubs.ts";
import { present, unique } from "../../util/collections.ts";

export function assumptionNote(
  firewall: Firewall,
  latent: PacketSet,
  ends: readonly Endpoint[],
  { settingsOf, map }: IngressIndex,
): string | undefined {
  const subnets = unique(present(ends.map(({ subnet }) => subnet)));
  const undeclared = subnets.filter(({ network }) => !settingsOf(network).some(({ ingress }) => ingress));
  const [link] = present(undeclared.map((subnet) => describeLink(map, subnet)));
  const front = undeclared.length > 0 ? findPrivateLinkFront(map, firewall.id, latent) : undefined;
  return assumeNoIngressBy([
    link,
    front && `its balancer ${front.name} can be offered to other networks by PrivateLink`,
  ]);
}

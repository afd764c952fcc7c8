// When a service that is open to all is a finding.
import type { FirewallContext } from "../../analysis/match-estate.ts";
import type { Firewall } from "../../model/firewall.ts";
import type { Policy } from "../../model/policy.ts";
import { serviceListOf } from "../../model/service-lists/all.ts";
import { PUBLIC_IPV4 } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";

/**
 * A service has no one way to say "everyone": a default action, `0.0.0.0/0` and `Internet` differ only in IPv6, tags
 * and private ranges. So a policy that may admit every public IPv4 address lacks nothing that another admits.
 */
export function admitsEveryone({ kind }: Firewall, policy: Policy): boolean {
  return serviceListOf(kind) !== undefined && !policy.isOrdered && policy.possible.values("source").covers(PUBLIC_IPV4);
}

export function isGuardedByIdentity({ kind }: Firewall): boolean {
  return serviceListOf(kind)?.grading === "identity";
}

/** What a firewall's own rules open to the Internet. Of a service that identity guards, only what its baseline does not. */
export function findOpenTraffic(
  { firewall, declared, threshold }: FirewallContext,
  ingress: Policy = firewall.ingress,
): PacketSet {
  if (!isGuardedByIdentity(firewall)) return threshold.exposedBy(ingress);
  if (!declared?.ingress || admitsEveryone(firewall, declared.ingress)) return PacketSet.NONE;
  const undeclared = threshold.broadPart(ingress.admitted.subtract(declared.ingress.possible));
  return undeclared.isEmpty() ? undeclared : threshold.exposedBy(ingress);
}

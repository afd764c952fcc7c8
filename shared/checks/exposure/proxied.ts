// A group that admits only its own network is still public, behind a balancer that hides its clients' addresses.
import type { CheckContext } from "../../analysis/context.ts";
import type { FirewallContext } from "../../analysis/match-estate.ts";
import type { Firewall } from "../../model/firewall.ts";
import { isAllow, type Rule } from "../../model/rule.ts";
import type { PacketSet } from "../../packets/packet-set.ts";
import type { Ranges } from "../../packets/ranges.ts";
import { coversPort, findAllowlist, referencesGroupOf, unlistedClients } from "../../paths/allowlists.ts";
import type { BalancerPath } from "../../paths/balancer-paths.ts";
import { type Endpoint, FAMILY_ADDRESSES } from "../../paths/endpoint.ts";
import { ownFilters } from "../../paths/firewall-filters.ts";
import { targetPackets } from "../../paths/ingress-paths.ts";
import { mapOf } from "../../paths/network-map.ts";
import { Path } from "../../paths/path.ts";
import { viewBetween } from "../../paths/policy-view.ts";
import { publicPathsTo } from "../../paths/public-paths.ts";
import { severityOverride } from "../check.ts";

export interface ProxiedExposure {
  readonly path: BalancerPath;
  /** From the clients, to the target's port. */
  readonly traffic: PacketSet;
  /** The group's rules that admit the balancer. */
  readonly rules: readonly Rule[];
}

/** `lb-allowlist-bypassed` reports this path instead, unless that check is off. */
function isReportedAsBypass(path: BalancerPath, context: CheckContext): boolean {
  const allowlist = findAllowlist(path, context);
  if (!allowlist || unlistedClients(path, allowlist).isEmpty()) return false;
  return severityOverride(context.baseline, "lb-allowlist-bypassed", path.entry.balancer) !== "off";
}

/** The clients that the balancer's groups are known to admit. An unread prefix list does not count as exposure. */
function namedClients({ entry, listener }: BalancerPath): Ranges {
  const { node, sender } = entry;
  // Behind an NLB that keeps addresses, the node is that of the second balancer.
  const { protocol, port } = node?.id === entry.balancer.id ? entry.listener : listener;
  if (!node || node.firewalls.some((id) => !node.map?.firewall(id))) return sender.addresses;
  return new Path(ownFilters("ingress", node, sender), sender.addresses, node).senders(protocol, port).certain;
}

/** The finding on the balancer's own group knows only the listener's port, and would grade this too low. */
function masksSensitivePort({ entry, listener, target }: BalancerPath, { baseline }: CheckContext): boolean {
  const services = baseline.exposure.sensitive;
  return entry.listener.port !== target.port && coversPort({ services }, listener.protocol, target.port);
}

/** A NAT gateway or a firewall on the way may have changed the source again, which the path's own rules allow for. */
function admittingRules(path: BalancerPath, node: Endpoint, { ingress }: Firewall): Rule[] {
  const packets = targetPackets(path, node.addresses);
  const onPath = path.inner.rules(packets).filter((rule) => isAllow(rule) && ingress.rules.includes(rule));
  // Behind an admin rule or an unknown hop, traffic may arrive although none of the NSG's own rules admits it.
  return onPath.length > 0 ? onPath : viewBetween(ingress, path.end, node).deciding(packets);
}

export function findProxiedExposure(fw: FirewallContext, context: CheckContext): ProxiedExposure[] {
  const { firewall, scope, threshold } = fw;
  return publicPathsTo(mapOf(scope, context.estate), firewall.id).flatMap((path): ProxiedExposure[] => {
    const { node, served, entry } = path;
    const keepsClients = path.hidesClient === false;
    if (!node || (keepsClients && !masksSensitivePort(path, context)) || !threshold.isBroad(served.possible)) return [];
    if (!threshold.isBroad(served.certain) && !threshold.isBroad(namedClients(path))) return [];
    const rules = admittingRules(path, node, firewall).filter((rule) => !keepsClients || referencesGroupOf(rule, node));
    if (rules.length === 0 || isReportedAsBypass(path, context)) return [];
    const refused = entry.sender.addresses.subtract(served.possible);
    const clients = FAMILY_ADDRESSES[entry.sender.family].subtract(refused);
    return [{ path, rules, traffic: targetPackets(path, clients) }];
  });
}

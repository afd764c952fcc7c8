// A group that admits only its own network is still public, behind a balancer that hides its clients' addresses.
import type { Context } from "../../analysis/context.ts";
import type { Subject } from "../../analysis/subjects.ts";

import { matches } from "../../model/match.ts";
import type { Rule } from "../../model/rule.ts";
import { ADDRESSES } from "../../packets/address.ts";
import { PacketSet } from "../../packets/packet-set.ts";
import type { Ranges } from "../../packets/ranges.ts";
import { packetsTo } from "../../paths/arrivals.ts";
import { SENDERS } from "../../paths/end.ts";
import { ownGates } from "../../paths/firewalls.ts";
import { mapOf } from "../../paths/map.ts";
import { Passage } from "../../paths/passage.ts";
import { allowlistOf, intrudersOn, namesGroupOf, serves } from "../../paths/promises.ts";
import { publicWaysTo } from "../../paths/public-ways.ts";
import { viewOf } from "../../paths/view.ts";
import type { Way } from "../../paths/ways.ts";

export interface Hidden {
  readonly way: Way;
  /** From the clients, to the target's port. */
  readonly traffic: PacketSet;
  /** The group's rules that admit the balancer. */
  readonly rules: readonly Rule[];
}

/** A check that is off claims nothing. */
function isReportedAsBypass(way: Way, context: Context): boolean {
  const allowlist = allowlistOf(way, context);
  if (!allowlist || intrudersOn(way, allowlist).isEmpty()) return false;
  const setting = context.baseline.checks.find(
    ({ check, match }) => check === "lb-allowlist-bypassed" && matches(match, way.entrance.balancer),
  );
  return setting?.severity !== "off";
}

/** Those whom the balancer's groups are known to admit. What an unread prefix list might hold is no exposure. */
function namedClients({ entrance: { node, sender }, listener: { protocol, port } }: Way): Ranges {
  if (!node || node.firewalls.some((id) => !node.map?.firewall(id))) return sender.addresses;
  return new Passage(ownGates("ingress", node, sender), sender.addresses, node).senders(protocol, port).certain;
}

/** The finding on the balancer's own group knows only the listener's port, and would grade this too low. */
function masksSensitivePort({ entrance, listener, target }: Way, { baseline }: Context): boolean {
  const services = baseline.exposure.sensitive;
  return entrance.listener.port !== target.port && serves({ services }, listener.protocol, target.port);
}

export function hiddenExposure({ firewall, scope, breadth }: Subject, context: Context): Hidden[] {
  if (scope.topology.balancers.length === 0) return [];
  return publicWaysTo(mapOf(scope), firewall.id).flatMap((way): Hidden[] => {
    const { node, end, served, entrance } = way;
    const keepsClients = way.hides === false;
    if (!node || (keepsClients && !masksSensitivePort(way, context)) || !breadth.isBroad(served.possible)) return [];
    if (!breadth.isBroad(served.certain) && !breadth.isBroad(namedClients(way))) return [];
    const rules = viewOf(firewall.ingress, end, node)
      .deciding(packetsTo(way, node.addresses))
      .filter((rule) => !keepsClients || namesGroupOf(rule, node));
    if (rules.length === 0 || isReportedAsBypass(way, context)) return [];
    // With the private ranges put back, everyone is `0.0.0.0/0`.
    const refused = entrance.sender.addresses.subtract(served.possible);
    const clients = SENDERS[entrance.sender.family].intersect(ADDRESSES).subtract(refused);
    return [{ way, rules, traffic: packetsTo(way, clients) }];
  });
}

export function trafficIn(hidden: readonly Hidden[]): PacketSet {
  return PacketSet.union(hidden.map(({ traffic }) => traffic));
}

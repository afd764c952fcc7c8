import type { NamedService } from "../../baseline/model/exposure.ts";
import { endpointsOf, isAllow, trafficOfAll } from "../../model/rule.ts";
import { serviceListOf } from "../../model/service-lists/all.ts";
import { packetsFor, packetsForAll } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import { TCP } from "../../packets/service.ts";
import { memoiseWeak } from "../../util/cache.ts";
import { append, unique } from "../../util/collections.ts";
import type { CheckContext } from "../context.ts";
import type { FirewallContext } from "../match-estate.ts";
import type { Cluster } from "./clusters.ts";
import { findRoleMembers } from "./roles.ts";
import { talosServices } from "./talos.ts";
import { isMachine } from "./talos-machines.ts";
import { isDefaultAccept } from "./talos-policy.ts";

const MANAGED_API = [{ name: "the Kubernetes API", protocol: TCP, ports: Ranges.inclusive(443) }];

const MAX_WORKLOADS = 3;

interface ClusterPort extends NamedService {
  /** Behind an NSG, only these hosts listen on it. */
  readonly hosts?: Ranges;
}

/** The ports by the id of each firewall that guards a host with them, additional groups included. */
const indexPorts = memoiseWeak((clusters: readonly Cluster[]): Map<string, ClusterPort[]> => {
  const index = new Map<string, ClusterPort[]>();
  for (const cluster of clusters) {
    for (const port of cluster.profile.sensitivePorts) {
      const roles = port.roles.map((role) => findRoleMembers(cluster, role));
      const own = new Set(roles.flatMap(({ groups }) => groups.map(({ id }) => id)));
      const candidates = own.size > 0 ? cluster.scope.topology.interfaces : [];
      const members = candidates.filter(({ firewalls }) => firewalls.some((id) => own.has(id)));
      const hosts = [...members, ...roles.flatMap(({ interfaces }) => interfaces)];
      for (const id of unique([...own, ...hosts.flatMap(({ firewalls }) => firewalls)]))
        append(index, keyOf(cluster.scope.id, id), port);
      const asgs = endpointsOf(roles.flatMap(({ applicationGroups }) => applicationGroups));
      for (const { id } of asgs.isEmpty() ? [] : cluster.firewalls)
        append(index, keyOf(cluster.scope.id, id), { ...port, hosts: asgs });
    }
  }
  return index;
});

function keyOf(scope: string, id: string): string {
  return `${scope} ${id}`;
}

/** The ports that are sensitive on this firewall though not elsewhere: a cluster's API or a database counts, even on 443. */
export function findClusterPorts(
  { firewall, scope, threshold }: FirewallContext,
  { clusters }: CheckContext,
): readonly NamedService[] {
  if (firewall.kind === "kubernetes-api") return MANAGED_API;
  const row = serviceListOf(firewall.kind);
  if (row)
    return row.grading === "database" ? [{ name: row.label, protocol: TCP, ports: Ranges.inclusive(row.port) }] : [];
  if (isMachine(firewall)) return talosServices(firewall);
  const ports = indexPorts(clusters).get(keyOf(scope.id, firewall.id)) ?? [];
  const isExposed = (port: ClusterPort): boolean =>
    threshold.exposedBy(firewall.ingress).overlaps(packetsFor(port).where({ destination: port.hosts }));
  return ports.filter((port) => !port.hosts || isExposed(port));
}

/**
 * All the services that a summary should name, where the host is known. A default of `accept` leaves port 22 open, but
 * Talos has no SSH: of the usual services, only those count that a rule was written for.
 */
export function findKnownServices(
  { firewall, threshold }: FirewallContext,
  { baseline }: CheckContext,
): NamedService[] | undefined {
  if (!isMachine(firewall)) return undefined;
  const own = talosServices(firewall);
  const rules = firewall.ingress.rules.filter((rule) => isAllow(rule) && !isDefaultAccept(rule));
  const written = trafficOfAll(rules).intersect(threshold.exposedBy(firewall.ingress)).subtract(packetsForAll(own));
  const others = baseline.exposure.sensitive.filter((service) => written.overlaps(packetsFor(service)));
  // A rule for a wide range of ports says nothing of what listens there.
  return others.length > MAX_WORKLOADS ? own : [...own, ...others];
}

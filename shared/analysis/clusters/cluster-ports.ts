import type { NamedService } from "../../baseline/model/exposure.ts";
import { endpointsOf, trafficOf } from "../../model/rule.ts";
import { PacketSet, packetsFor } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import { TCP } from "../../packets/service.ts";
import { perObject } from "../../util/cache.ts";
import { append, unique } from "../../util/collections.ts";
import type { Context } from "../context.ts";
import type { Subject } from "../subjects.ts";
import type { Cluster } from "./clusters.ts";
import { castOf } from "./roles.ts";
import { talosServices } from "./talos.ts";
import { isMachine } from "./talos-machines.ts";
import { isDefaultAccept } from "./talos-policy.ts";

const MANAGED_API = [{ name: "the Kubernetes API", protocol: TCP, ports: Ranges.inclusive(443) }];

const MOST_WORKLOADS = 3;

interface ClusterPort extends NamedService {
  /** Behind an NSG, only these hosts listen on it. */
  readonly hosts?: Ranges;
}

/** The ports by the id of each firewall that guards a host with them, additional groups included. */
const indexOf = perObject((clusters: readonly Cluster[]): Map<string, ClusterPort[]> => {
  const index = new Map<string, ClusterPort[]>();
  for (const cluster of clusters) {
    for (const port of cluster.profile.sensitivePorts) {
      const casts = port.roles.map((role) => castOf(cluster, role));
      const own = new Set(casts.flatMap(({ groups }) => groups.map(({ id }) => id)));
      const members =
        own.size > 0
          ? cluster.scope.topology.interfaces.filter(({ firewalls }) => firewalls.some((id) => own.has(id)))
          : [];
      const hosts = [...members, ...casts.flatMap(({ interfaces }) => interfaces)];
      for (const id of unique([...own, ...hosts.flatMap(({ firewalls }) => firewalls)]))
        append(index, keyOf(cluster.scope.id, id), port);
      const asgs = endpointsOf(casts.flatMap(({ applicationGroups }) => applicationGroups));
      for (const { id } of asgs.isEmpty() ? [] : cluster.firewalls)
        append(index, keyOf(cluster.scope.id, id), { ...port, hosts: asgs });
    }
  }
  return index;
});

function keyOf(scope: string, id: string): string {
  return `${scope} ${id}`;
}

/** The ports that are sensitive on this firewall though not elsewhere: a cluster's API counts, even on 443. */
export function clusterPortsOf({ firewall, scope, breadth }: Subject, { clusters }: Context): readonly NamedService[] {
  if (firewall.kind === "kubernetes-api") return MANAGED_API;
  if (isMachine(firewall)) return talosServices(firewall);
  const index = indexOf(clusters);
  const isExposed = (port: ClusterPort): boolean =>
    breadth.exposedBy(firewall.ingress).overlaps(packetsFor(port).where({ destination: port.hosts }));
  return (index.get(keyOf(scope.id, firewall.id)) ?? []).filter((port) => !port.hosts || isExposed(port));
}

/**
 * All the services that a summary should name, where the host is known. A default of `accept` leaves port 22 open, but
 * Talos has no SSH: of the usual services, only those count that a rule was written for.
 */
export function knownServicesOf({ firewall, breadth }: Subject, { baseline }: Context): NamedService[] | undefined {
  if (!isMachine(firewall)) return undefined;
  const own = talosServices(firewall);
  const rules = firewall.ingress.rules.filter((rule) => rule.action === "allow" && !isDefaultAccept(rule));
  const written = PacketSet.union(rules.map((rule) => trafficOf(rule)))
    .intersect(breadth.exposedBy(firewall.ingress))
    .subtract(PacketSet.union(own.map(packetsFor)));
  const isSingledOut = (service: NamedService): boolean => written.overlaps(packetsFor(service));
  const others = baseline.exposure.sensitive.filter(isSingledOut);
  // A rule for a wide range of ports says nothing of what listens there.
  return others.length > MOST_WORKLOADS ? own : [...own, ...others];
}

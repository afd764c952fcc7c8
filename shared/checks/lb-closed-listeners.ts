// The part of `lb-traffic-blocked` that is about listeners to which no client gets at all.
import { type Balancer, isPublicBalancer, type Listener } from "../model/balancer.ts";
import { describeServices } from "../model/describe/phrases.ts";
import { examplePacket, preferredExamples } from "../model/describe/traffic.ts";
import type { Witness } from "../model/report.ts";
import { isAllow, isCustomDeny, trafficOf } from "../model/rule.ts";
import { ADDRESSES } from "../packets/address.ts";
import { GROUPS } from "../packets/named-peers.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import type { BalancerPath } from "../paths/balancer-paths.ts";
import { type Endpoint, FAMILY_ADDRESSES } from "../paths/endpoint.ts";
import { toPacketSet } from "../paths/hop-filter.ts";
import { addressHop, FAMILY_NAMES, internetHop } from "../paths/internet.ts";
import { findListenerPaths, type ListenerPath } from "../paths/listener-paths.ts";
import type { NetworkMap } from "../paths/network-map.ts";
import { clientsOf, findClientPaths } from "../paths/public-paths.ts";
import { formatPoint } from "../paths/witness.ts";
import { groupBy, unique } from "../util/collections.ts";
import { type FindingDetails, unionTraffic } from "./check.ts";
import { type BalancerFault, type Faults, nameBlocker, toListener } from "./lb-common.ts";

export interface ClosedListener extends BalancerFault {
  readonly entry: ListenerPath;
  /** A path on from the listener, where it has a target that was read. */
  readonly onward: BalancerPath | undefined;
  readonly ends: readonly Endpoint[];
}

/** Inside a network, clients can be admitted by their group, or come by PrivateLink past the groups. */
function admitsOtherwise(balancer: Balancer, { node, listener }: ListenerPath): boolean {
  if (balancer.exemptsPrivateLink) return true;
  if (isPublicBalancer(balancer) || !node) return false;
  const rules = (node.map?.guardsOf(node) ?? []).flatMap((id) => node.map?.firewall(id)?.ingress.rules ?? []);
  return rules.some((rule) => isAllow(rule) && trafficOf(rule).overlaps(toListener(listener, GROUPS)));
}

/** A listener is open if a client gets to it in any zone or address family, and one of its rules takes that client. */
function isOpen(entries: readonly ListenerPath[], paths: readonly BalancerPath[], listener: Listener): boolean {
  const takes = (entry: ListenerPath): boolean =>
    paths.length === 0 ||
    listener.incomplete === true ||
    listener.forwards.some(({ clients }) => clients?.overlaps(entry.clients.possible) ?? true);
  return entries.some((entry) => !entry.clients.possible.isEmpty() && takes(entry));
}

/** A listener that only redirects or answers by itself counts only if all the others are closed too. */
export function findClosedListeners(balancer: Balancer, map: NetworkMap): ClosedListener[] {
  const origin = clientsOf(balancer, map);
  const pathsOf = groupBy(findClientPaths(balancer, map), ({ listener }) => listener);
  const called = (balancer.listeners ?? []).flatMap((listener) => {
    const paths = pathsOf.get(listener) ?? [];
    const entries =
      paths.length > 0 ? unique(paths.map(({ entry }) => entry)) : findListenerPaths(map, balancer, listener, origin);
    const [entry] = entries;
    return entry
      ? { entry, paths, isClosed: !isOpen(entries, paths, listener) && !admitsOtherwise(balancer, entry) }
      : [];
  });
  const allClosed = called.every(({ isClosed }) => isClosed);
  return called
    .filter(({ isClosed, entry }) => isClosed && (allClosed || entry.listener.forwards.length > 0))
    .map(({ entry, paths }) => ({
      entry,
      onward: paths.find((path) => path.entry === entry),
      ends: paths.flatMap(({ ends }) => ends),
      traffic: toListener(entry.listener, FAMILY_ADDRESSES[entry.sender.family]),
    }));
}

function closedWitness({ entry, onward }: ClosedListener): Witness | undefined {
  const { listener, sender, node } = entry;
  const packet = preferredExamples(toListener(listener, sender.addresses.intersect(ADDRESSES))).first();
  const destination = node?.addresses.edges[0] ?? 0;
  const example = packet && examplePacket(toPacketSet({ ...packet, destination }), new Map());
  if (!packet || !example) return undefined;
  const source = formatPoint(packet.source);
  const start = node?.public ? internetHop(source) : addressHop(source, "the client");
  return { packet: example, path: [start, ...(onward ?? entry).hops(packet.source)] };
}

export function describeClosed(faults: Faults<ClosedListener>, left: PacketSet, balancer: Balancer): FindingDetails {
  const [first] = faults;
  const { entry, traffic } = first;
  const witness = closedWitness(first);
  const services = describeServices(left.intersect(unionTraffic(faults)));
  const [family, ...others] = balancer.publicFamilies;
  const clients = family && others.length === 0 ? `${FAMILY_NAMES[family]} clients` : "the clients";
  return {
    severity: "medium",
    summary: `No client ${family ? "on the Internet " : ""}can reach ${services} of ${balancer.name}`,
    notes: family === "ipv6" ? ["It has no public IPv4 address, so rules for IPv4 ranges let nobody in."] : [],
    remedy: `Change ${nameBlocker(witness)} so that ${clients} can reach ${services} of ${balancer.name}, or remove the listener.`,
    rules: entry.path?.rules(traffic).filter(isCustomDeny) ?? [],
    witness,
  };
}

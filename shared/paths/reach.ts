// Splits what a firewall admits by whether it can really arrive.

import type { ExposureThreshold } from "../analysis/exposure-threshold.ts";
import { type Firewall, KIND_TRAITS } from "../model/firewall.ts";
import { subnetsBehind } from "../model/guarded.ts";
import type { Reach } from "../model/report.ts";
import { IPV4, IPV6 } from "../packets/address.ts";
import { ANYONE, INTERNET } from "../packets/named-peers.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { present, unique } from "../util/collections.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Bounds } from "./hop-filter.ts";
import type { IngressIndex, IngressPath } from "./ingress-paths.ts";
import type { NetworkMap } from "./network-map.ts";
import { findCoverageGap } from "./unread-hosts.ts";

/** A part of a firewall's traffic that all has the same reach from the Internet. */
export interface ReachPortion {
  readonly reach: Reach;
  readonly traffic: PacketSet;
  /** The part that arrives through a balancer's listener on a web port. */
  readonly site?: PacketSet;
}

export interface ReachShare extends ReachPortion {
  /** Something ahead of the firewall lets only a few sources through, so it is no broad exposure. */
  readonly narrow?: boolean;
}

export interface ReachAssessment {
  /** The most reachable first. */
  readonly shares: readonly ReachShare[];
  readonly ends: readonly Endpoint[];
  readonly paths: readonly IngressPath[];
  /** Why the firewall may guard more than `ends`. */
  readonly gap?: string;
}

/** A client chooses its source port, so one that works is enough. */
function arrivingPart(traffic: PacketSet, paths: readonly IngressPath[], bound: keyof Bounds<PacketSet>): PacketSet {
  const arriving = traffic.intersect(PacketSet.union(unique(paths.map((each) => each[bound]))));
  return arriving.isEmpty() ? arriving : traffic.intersect(arriving.ignoring("sourcePort"));
}

/** Sources that are not on the Internet stay with the rest of their rule, so that `0.0.0.0/0` is reported whole. */
function withPrivateSources(traffic: PacketSet, broad: PacketSet, map: NetworkMap, ends: Endpoint[]): PacketSet {
  if (broad.isEmpty()) return broad;
  const own = Ranges.union(present(ends.map(({ subnet }) => map.network(subnet?.network)?.ranges)));
  const inside = ANYONE.subtract(INTERNET.subtract(own));
  // Azure's `*` and `Internet` span both families. They are not taken apart for hosts that have only one.
  const spansBoth = map.traits?.hasServiceTags && ends.every(({ family }) => family === "ipv4");
  const alongWith = (family: Ranges, sources: Ranges): PacketSet =>
    broad.where({ source: family }).ignoring("source").where({ source: sources });
  const extra = [
    alongWith(IPV4, spansBoth ? inside.union(IPV6) : inside.subtract(IPV6)),
    alongWith(IPV6, inside.intersect(IPV6)),
  ];
  return broad.union(traffic.intersect(PacketSet.union(extra)));
}

export function assessReach(
  index: IngressIndex,
  firewall: Firewall,
  traffic: PacketSet,
  threshold: ExposureThreshold,
): ReachAssessment {
  const { map } = index;
  const whole = (reach: Reach): ReachAssessment => ({ shares: [{ reach, traffic }], ends: [], paths: [] });
  const fixedReach = firewall.list?.reach ?? KIND_TRAITS[firewall.kind].fixedReach;
  if (fixedReach || !map.cloud) return whole(fixedReach ?? "unknown");
  const gap = findCoverageGap(map, firewall, traffic);
  const ends = index.distinctEnds(firewall);
  if (ends.length === 0) {
    if (gap) return { ...whole("unknown"), gap };
    return whole(subnetsBehind(firewall, map.scope).length > 0 ? "latent" : "unattached");
  }

  const paths = index.findAll(firewall, ends);
  const broadPart = (packets: PacketSet): PacketSet =>
    withPrivateSources(traffic, threshold.broadPart(packets), map, ends);
  const sure = arrivingPart(traffic, paths, "certain");
  const reachable = broadPart(sure);
  const narrowPart = sure.subtract(reachable);
  const rest = traffic.subtract(reachable).subtract(narrowPart);
  const unknown = gap || rest.isEmpty() ? rest : rest.intersect(broadPart(arrivingPart(traffic, paths, "possible")));
  const shares: ReachShare[] = [
    { reach: "reachable", traffic: reachable },
    { reach: "unknown", traffic: unknown },
    { reach: "latent", traffic: rest.subtract(unknown) },
    { reach: "reachable", traffic: narrowPart, narrow: true },
  ];
  return { shares: shares.filter((share) => !share.traffic.isEmpty()), ends, paths, gap };
}

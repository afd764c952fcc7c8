// Splits what a firewall admits by whether it can really arrive.
import type { Breadth } from "../analysis/breadth.ts";
import type { Firewall } from "../model/firewall.ts";
import type { Reach } from "../model/report.ts";
import { IPV4, IPV6 } from "../packets/address.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { ANYONE, INTERNET } from "../packets/peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { perObject } from "../util/cache.ts";
import { present, unique } from "../util/collections.ts";
import type { Arrival, Arrivals } from "./arrivals.ts";
import type { End } from "./end.ts";
import { gapBehind } from "./gaps.ts";
import type { Bounds } from "./gate.ts";
import type { NetworkMap } from "./map.ts";

/** Some of a firewall's traffic that all fares alike on its way in from the Internet. */
export interface Portion {
  readonly reach: Reach;
  readonly traffic: PacketSet;
  /** The part that arrives through a balancer's listener on a web port. */
  readonly site?: PacketSet;
}

export interface Share extends Portion {
  /** Something ahead of the firewall lets only a few sources through, so it is no broad exposure. */
  readonly narrow?: boolean;
}

export interface Assessment {
  /** The most reachable first. */
  readonly shares: readonly Share[];
  readonly ends: readonly End[];
  readonly arrivals: readonly Arrival[];
  /** Why the firewall may guard more than `ends`. */
  readonly gap?: string;
}

const onSubnets = perObject(
  ({ scope }: NetworkMap) => new Set([...scope.topology.subnets.values()].flatMap(({ firewalls = [] }) => firewalls)),
);

/** A client chooses its source port, so one that works is enough. */
function hit(traffic: PacketSet, arrivals: readonly Arrival[], bound: keyof Bounds<PacketSet>): PacketSet {
  const arriving = traffic.intersect(PacketSet.union(unique(arrivals.map((each) => each[bound]))));
  return arriving.isEmpty() ? arriving : traffic.intersect(arriving.ignoring("sourcePort"));
}

/** Sources that are not on the Internet stay with the rest of their rule, so that `0.0.0.0/0` is reported whole. */
function withRiders(traffic: PacketSet, broad: PacketSet, map: NetworkMap, ends: readonly End[]): PacketSet {
  if (broad.isEmpty()) return broad;
  const own = Ranges.union(present(ends.map(({ subnet }) => map.network(subnet?.network)?.ranges)));
  const inside = ANYONE.subtract(INTERNET.subtract(own));
  // Azure's `*` and `Internet` span both families. They are not taken apart for hosts that have only one.
  const spansBoth = map.cloud === "azure" && ends.every(({ family }) => family === "ipv4");
  const ridingWith = (family: Ranges, sources: Ranges): PacketSet =>
    broad.where({ source: family }).ignoring("source").where({ source: sources });
  const riders = [
    ridingWith(IPV4, spansBoth ? inside.union(IPV6) : inside.subtract(IPV6)),
    ridingWith(IPV6, inside.intersect(IPV6)),
  ];
  return broad.union(traffic.intersect(PacketSet.union(riders)));
}

export function assess(index: Arrivals, firewall: Firewall, traffic: PacketSet, breadth: Breadth): Assessment {
  const { map } = index;
  const whole = (reach: Reach, gap?: string): Assessment => ({
    shares: [{ reach, traffic }],
    ends: [],
    arrivals: [],
    gap,
  });
  // The provider serves a managed cluster's public endpoint itself, so nothing else stands in the way.
  if (firewall.kind === "kubernetes-api") return whole("reachable");
  if (!map.cloud || firewall.kind === "host-firewall") return whole("unknown");
  const gap = gapBehind(map, firewall, traffic);
  const ends = index.endsBehind(firewall);
  if (ends.length === 0) {
    if (gap) return whole("unknown", gap);
    return whole(onSubnets(map).has(firewall.id) ? "latent" : "unattached");
  }

  const arrivals = index.to(firewall, ends);
  const arriving = (bound: keyof Bounds<PacketSet>): PacketSet => hit(traffic, arrivals, bound);
  const wide = (packets: PacketSet): PacketSet => withRiders(traffic, breadth.broadPart(packets), map, ends);
  const sure = arriving("certain");
  const reachable = wide(sure);
  const few = sure.subtract(reachable);
  const rest = traffic.subtract(reachable).subtract(few);
  const unknown = gap || rest.isEmpty() ? rest : rest.intersect(wide(arriving("possible")));
  const shares: Share[] = [
    { reach: "reachable", traffic: reachable },
    { reach: "unknown", traffic: unknown },
    { reach: "latent", traffic: rest.subtract(unknown) },
    { reach: "reachable", traffic: few, narrow: true },
  ];
  return { shares: shares.filter((share) => !share.traffic.isEmpty()), ends, arrivals, gap };
}

import type { ExposureSettings } from "../baseline/model/exposure.ts";
import type { Policy } from "../model/policy.ts";
import { endpointsOf, isAllow, trafficOf } from "../model/rule.ts";
import { countIpv4, countIpv6, IPV4, IPV6, PUBLIC } from "../packets/address.ts";
import { NAMED_PEERS, serviceTag } from "../packets/named-peers.ts";
import { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";

/** One way in which sources can add up to a broad part of the Internet. */
interface Measure {
  /** The sources that count. */
  readonly counted: Ranges;
  /** The sources that a broad rule is reported with: `0.0.0.0/0` stays whole, private ranges and all. */
  readonly reported: Ranges;
  readonly minimum: number;
  readonly size: (sources: Ranges) => number;
}

/** Tells which traffic is open to a broad part of the Internet, for one network. */
export class ExposureThreshold {
  readonly #measures: readonly Measure[];
  readonly #ipv4Minimum: number;

  /** A network's own ranges are not the Internet, even where they are public addresses. */
  constructor(settings: ExposureSettings, own: Ranges = Ranges.NONE) {
    const outside = PUBLIC.subtract(own);
    const tags = Ranges.union(settings.broadTags.map(serviceTag)).intersect(NAMED_PEERS);
    this.#ipv4Minimum = 2 ** (32 - settings.ipv4Prefix);
    this.#measures = [
      { counted: outside.intersect(IPV4), reported: IPV4, minimum: this.#ipv4Minimum, size: countIpv4 },
      { counted: outside.intersect(IPV6), reported: IPV6, minimum: 2 ** (128 - settings.ipv6Prefix), size: countIpv6 },
      { counted: tags, reported: NAMED_PEERS, minimum: 1, size: (sources) => Number(!sources.isEmpty()) },
    ];
  }

  isBroad(sources: Ranges): boolean {
    return this.#measures.some((measure) => weigh(measure, sources) >= measure.minimum);
  }

  /** The part of the traffic whose sources, port by port, are broad. */
  broadPart(traffic: PacketSet): PacketSet {
    const parts = this.#measures.map((each) =>
      traffic.where({ source: each.reported }).intersect(broadServices(each, traffic)),
    );
    return PacketSet.union(parts);
  }

  /** The traffic that a policy opens to the Internet, leaving out narrow sources beside a broad one. */
  exposedBy(policy: Policy): PacketSet {
    if (policy.summary.addresses < this.#ipv4Minimum) return PacketSet.NONE;
    return PacketSet.union(this.#measures.map((measure) => findExposed(measure, policy)));
  }
}

function weigh({ counted, size }: Measure, sources: Ranges): number {
  if (!counted.overlaps(sources)) return 0;
  return size(counted.covers(sources) ? sources : sources.intersect(counted));
}

/** A sender picks its own source port, so sources that are each held to a different one still add up. */
function broadServices(measure: Measure, traffic: PacketSet): PacketSet {
  return traffic.ignoring("sourcePort").sentByAtLeast(measure.minimum, (sources) => weigh(measure, sources));
}

/** Splits allowed sources into broad and narrow without building the policy's packet set, which most never need. */
function splitSources(measure: Measure, policy: Policy): { broad: PacketSet[]; narrowTotal: number } {
  const broad: PacketSet[] = [];
  let narrowTotal = 0;
  for (const rule of policy.rules) {
    if (rule.action === "deny" || rule.optional) continue;
    for (const { endpoints } of rule.remote) {
      const weight = weigh(measure, endpoints);
      if (weight >= measure.minimum) broad.push(trafficOf(rule, endpoints.intersect(measure.reported)));
      else narrowTotal += weight;
    }
  }
  return { broad, narrowTotal };
}

/** The most that narrow sources could weigh on any one port, were there no denies and only one protocol. */
function heaviestPort(measure: Measure, policy: Policy): number {
  const steps = policy.rules.flatMap(({ action, remote, services }) => {
    const weights = action === "allow" ? remote.map(({ endpoints }) => weigh(measure, endpoints)) : [];
    const weight = weights.filter((each) => each < measure.minimum).reduce((sum, each) => sum + each, 0);
    const { edges } = Ranges.union(services.map(({ ports }) => ports));
    return edges.map((port, index) => ({ port: Number(port), change: index % 2 ? -weight : weight }));
  });
  let [current, most] = [0, 0];
  for (const { change } of steps.sort((a, b) => a.port - b.port || a.change - b.change)) {
    current += change;
    most = Math.max(most, current);
  }
  return most;
}

/** Narrow sources that add up are a cause beside a broad one too, or removing that would seem to add them. */
function summedServices(measure: Measure, { rules }: Policy, admitted: PacketSet): PacketSet {
  const narrow = rules
    .filter(isAllow)
    .flatMap((rule) =>
      rule.remote
        .filter(({ endpoints }) => weigh(measure, endpoints) < measure.minimum)
        .map(({ endpoints }) => trafficOf(rule, endpoints)),
    );
  return broadServices(measure, admitted.intersect(PacketSet.union(narrow)));
}

function unnamedSources(measure: Measure, { rules }: Policy): Ranges {
  const narrow = rules.flatMap(({ remote }) =>
    remote.filter(({ endpoints }) => weigh(measure, endpoints) < measure.minimum),
  );
  return measure.counted.subtract(endpointsOf(narrow));
}

function findExposed(measure: Measure, policy: Policy): PacketSet {
  const { broad, narrowTotal } = splitSources(measure, policy);
  const addsUp = narrowTotal >= measure.minimum && heaviestPort(measure, policy) >= measure.minimum;
  if (!addsUp && (broad.length === 0 || !policy.isOrdered)) return PacketSet.union(broad);
  const { admitted } = policy;
  const named = PacketSet.union(broad);
  // The sources that no narrow rule names are treated alike, so they are quick to judge, and settle most services.
  const sure = broadServices(measure, admitted.where({ source: unnamedSources(measure, policy) }).intersect(named));
  // Unless narrow sources add up by themselves, a sum needs what Deny rules have left of a broad one.
  const doubtful = (addsUp ? PacketSet.ALL : named.ignoring("source", "sourcePort")).subtract(sure);
  const rest = admitted.intersect(doubtful.where({ source: measure.counted }));
  const explained = sure.union(broadServices(measure, rest.intersect(named)));
  // Where no single source is broad but their sum is, every public source is part of the cause.
  const unexplained = broadServices(measure, rest).subtract(explained);
  const inSum = addsUp ? unexplained.union(summedServices(measure, policy, admitted)) : unexplained;
  return admitted.intersect(named.intersect(explained).union(inSum.where({ source: measure.counted })));
}

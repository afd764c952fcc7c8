// Follows a flow through every firewall between two sets of hosts. Its packet sets hold host numbers, not addresses.

import type { FlowIntent } from "../../baseline/model/flow.ts";
import type { Firewall } from "../../model/firewall.ts";
import { Policy } from "../../model/policy.ts";
import type { Direction, Rule, RulePeer } from "../../model/rule.ts";
import { IPV6 } from "../../packets/address.ts";
import { PacketSet, packetsFor } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { append, groupBy, unique } from "../../util/collections.ts";
import { FLOW_ENDS, type FlowEnd, type FlowHop, hopsBetween, seesReplies, toRequestRules } from "./flow-hops.ts";
import { HostNumbering, type NumberedHosts } from "./host-numbering.ts";
import type { Hosts } from "./hosts.ts";

export type RulesOf = (firewall: Firewall, direction: Direction) => readonly Rule[];

/** An honest client sends from a port that its system picks. Whoever tries a forbidden flow picks their own. */
const CLIENT_PORTS = Ranges.inclusive(32768, 65535);

interface Rewritten {
  readonly policy: Policy;
  readonly originals: ReadonlyMap<Rule, Rule>;
}

export class FlowPath {
  readonly numbering: Readonly<Record<FlowEnd, HostNumbering>>;
  /** What certainly goes against the intent: packets that are required and dropped, or forbidden and let through. */
  readonly faults: PacketSet;

  readonly #hops: readonly FlowHop[];
  readonly #isRequired: boolean;
  readonly #rulesOf: RulesOf;
  readonly #wanted: PacketSet;
  readonly #withinSubnets: PacketSet;

  constructor(intent: FlowIntent, sources: readonly Hosts[], destinations: readonly Hosts[], rulesOf: RulesOf) {
    this.#isRequired = intent.kind === "require";
    this.#rulesOf = rulesOf;
    this.#hops = hopsBetween(sources, destinations);
    this.numbering = {
      source: new HostNumbering(sources, this.#peersAbout("source")),
      destination: new HostNumbering(destinations, this.#peersAbout("destination")),
    };
    this.#withinSubnets = this.#pairsInOneSubnet(sources, destinations);
    const services = PacketSet.union(intent.services.map(packetsFor));
    const packets = services.intersect(this.#pairsOfOneFamily());
    this.#wanted = this.#isRequired ? packets.where({ sourcePort: CLIENT_PORTS }) : packets;
    const stopped = PacketSet.union(this.#hops.map((hop) => this.stoppedBy(hop)));
    const passing = this.#wanted.subtract(stopped);
    this.faults = this.#isRequired ? this.#wanted.subtract(passing.ignoring("sourcePort")) : passing;
  }

  readonly #hopsOf = memoise((end: FlowEnd) => {
    const index = new Map<Hosts, number[]>();
    for (const [place, hop] of this.#hops.entries()) {
      if (hop.end === end) for (const hosts of hop.hosts) append(index, hosts, place);
    }
    return index;
  });

  /** The hops that guard an end of some of the packets, in the order in which they are met. */
  hopsFor(packets: PacketSet): FlowHop[] {
    const places = FLOW_ENDS.flatMap((end) =>
      this.numbering[end].at(packets.values(end)).flatMap(({ hosts }) => this.#hopsOf(end).get(hosts) ?? []),
    );
    return unique(places)
      .sort((a, b) => a - b)
      .map((place) => this.#hops[place] as FlowHop);
  }

  /** The packets of the flow that come to the hop. */
  readonly meeting = memoise((hop: FlowHop): PacketSet => {
    const behind = this.#wanted.where({ [hop.end]: this.numbering[hop.end].numbersOf(hop.hosts) });
    return hop.atEdge ? behind.subtract(this.#withinSubnets) : behind;
  });

  /** Uncertainty is settled in favour of the intent, so that only what is certain is reported. */
  readonly stoppedBy = memoise((hop: FlowHop): PacketSet => {
    if (hop.incomplete && this.#isRequired) return PacketSet.NONE;
    return hop.firewalls.reduce((left, firewall) => {
      const { policy } = this.#rewritten(hop, firewall);
      return left.subtract(this.#isRequired ? policy.possible : policy.admitted);
    }, this.meeting(hop));
  });

  /** The rules of one of the hop's firewalls that decide some of the packets. */
  deciding(hop: FlowHop, firewall: Firewall, packets: PacketSet): Rule[] {
    const { policy, originals } = this.#rewritten(hop, firewall);
    return unique(policy.deciding(packets).map((rule) => originals.get(rule) as Rule));
  }

  #peersAbout(end: FlowEnd): RulePeer[] {
    const guards = this.#hops.flatMap((hop) => hop.firewalls.map((firewall) => ({ hop, firewall })));
    const lists = guards.map(({ hop, firewall }) => ({
      rules: this.#rulesOf(firewall, hop.direction),
      isNear: hop.end === end,
    }));
    const read = (isNear: boolean): Rule[] =>
      unique(lists.filter((each) => each.isNear === isNear).map(({ rules }) => rules)).flat();
    return [...read(true).flatMap(({ local }) => local ?? []), ...read(false).flatMap(({ remote }) => remote)];
  }

  readonly #rewrittenAt = memoise((_side: string) => new Map<Firewall, Rewritten>());

  #rewritten(hop: FlowHop, firewall: Firewall): Rewritten {
    const known = this.#rewrittenAt(`${hop.end} ${hop.direction}`);
    const rewritten = known.get(firewall) ?? this.#rewrite(hop, firewall);
    known.set(firewall, rewritten);
    return rewritten;
  }

  #rewrite(hop: FlowHop, firewall: Firewall): Rewritten {
    const near = this.numbering[hop.end];
    const far = this.numbering[hop.end === "source" ? "destination" : "source"];
    const originals = new Map<Rule, Rule>();
    for (const original of this.#rulesOf(firewall, hop.direction)) {
      const remote = original.remote.map((peer) => far.rewrite(peer));
      if (remote.every(({ endpoints, possibly }) => endpoints.isEmpty() && !possibly)) continue;
      const rule = { ...original, remote, local: original.local?.map((peer) => near.rewrite(peer)) };
      for (const each of seesReplies(hop) ? toRequestRules(rule) : [rule]) originals.set(each, original);
    }
    return { policy: new Policy([...originals.keys()]), originals };
  }

  #pairsOfOneFamily(): PacketSet {
    const pairs = (wanted: (entry: NumberedHosts) => boolean): PacketSet =>
      PacketSet.of({
        source: this.numbering.source.select(wanted),
        destination: this.numbering.destination.select(wanted),
      });
    const isIpv6 = ({ addresses }: NumberedHosts): boolean => addresses.overlaps(IPV6);
    if (!this.#isRequired) return pairs(isIpv6).union(pairs((entry) => !isIpv6(entry)));
    const overIpv6 = pairs(isIpv6).subtract(pairs(({ spare }) => spare));
    return overIpv6.union(pairs((entry) => !(isIpv6(entry) || entry.spare)));
  }

  #pairsInOneSubnet(sources: readonly Hosts[], destinations: readonly Hosts[]): PacketSet {
    const senders = groupBy(sources, ({ subnet }) => subnet);
    return PacketSet.union(
      [...groupBy(destinations, ({ subnet }) => subnet)].map(([subnet, hosts]) =>
        PacketSet.of({
          source: this.numbering.source.numbersOf((subnet !== undefined && senders.get(subnet)) || []),
          destination: this.numbering.destination.numbersOf(hosts),
        }),
      ),
    );
  }
}

// Follows a flow through every firewall between two sets of hosts. Its packet sets are in the rosters' numbers.

import type { Intent } from "../../baseline/model/flow.ts";
import type { Firewall } from "../../model/firewall.ts";
import { Policy } from "../../model/policy.ts";
import type { Direction, Party, Rule } from "../../model/rule.ts";
import { IPV6 } from "../../packets/address.ts";
import { PacketSet, packetsFor } from "../../packets/packet-set.ts";
import { Ranges } from "../../packets/ranges.ts";
import { memoise } from "../../util/cache.ts";
import { append, groupBy, unique } from "../../util/collections.ts";
import { ENDS, type End, forRequests, type Gate, gatesBetween, seesReplies } from "./gates.ts";
import type { Hosts } from "./hosts.ts";
import { type Entry, Roster } from "./roster.ts";

export type RulesOf = (firewall: Firewall, direction: Direction) => readonly Rule[];

/** An honest client sends from a port that its system picks. Whoever tries a forbidden flow picks their own. */
const CLIENT_PORTS = Ranges.inclusive(32768, 65535);

interface Rewritten {
  readonly policy: Policy;
  readonly originals: ReadonlyMap<Rule, Rule>;
}

export class Passage {
  readonly rosters: Readonly<Record<End, Roster>>;
  /** What certainly goes against the intent: packets that are required and dropped, or forbidden and let through. */
  readonly faults: PacketSet;

  readonly #gates: readonly Gate[];
  readonly #isRequired: boolean;
  readonly #rulesOf: RulesOf;
  readonly #wanted: PacketSet;
  readonly #withinSubnets: PacketSet;

  constructor(intent: Intent, sources: readonly Hosts[], destinations: readonly Hosts[], rulesOf: RulesOf) {
    this.#isRequired = intent.kind === "require";
    this.#rulesOf = rulesOf;
    this.#gates = gatesBetween(sources, destinations);
    this.rosters = {
      source: new Roster(sources, this.#partiesAbout("source")),
      destination: new Roster(destinations, this.#partiesAbout("destination")),
    };
    this.#withinSubnets = this.#pairsInOneSubnet(sources, destinations);
    const services = PacketSet.union(intent.services.map(packetsFor));
    const asked = services.intersect(this.#pairsOfOneFamily());
    this.#wanted = this.#isRequired ? asked.where({ sourcePort: CLIENT_PORTS }) : asked;
    const stopped = PacketSet.union(this.#gates.map((gate) => this.stoppedBy(gate)));
    const passing = this.#wanted.subtract(stopped);
    this.faults = this.#isRequired ? this.#wanted.subtract(passing.ignoring("sourcePort")) : passing;
  }

  readonly #gatesOf = memoise((end: End) => {
    const index = new Map<Hosts, number[]>();
    for (const [place, gate] of this.#gates.entries()) {
      if (gate.end === end) for (const hosts of gate.hosts) append(index, hosts, place);
    }
    return index;
  });

  /** The gates that guard an end of some of the packets, in the order in which they are met. */
  gatesFor(packets: PacketSet): Gate[] {
    const places = ENDS.flatMap((end) =>
      this.rosters[end].at(packets.values(end)).flatMap(({ hosts }) => this.#gatesOf(end).get(hosts) ?? []),
    );
    return unique(places)
      .sort((a, b) => a - b)
      .map((place) => this.#gates[place] as Gate);
  }

  /** The packets of the flow that come to the gate. */
  readonly meeting = memoise((gate: Gate): PacketSet => {
    const behind = this.#wanted.where({ [gate.end]: this.rosters[gate.end].numbersOf(gate.hosts) });
    return gate.atEdge ? behind.subtract(this.#withinSubnets) : behind;
  });

  /** Doubts are settled in favour of the intent, so that only what is certain is reported. */
  readonly stoppedBy = memoise((gate: Gate): PacketSet => {
    if (gate.incomplete && this.#isRequired) return PacketSet.NONE;
    return gate.firewalls.reduce((left, firewall) => {
      const { policy } = this.#rewritten(gate, firewall);
      return left.subtract(this.#isRequired ? policy.possible : policy.admitted);
    }, this.meeting(gate));
  });

  /** The rules of one of the gate's firewalls that decide some of the packets. */
  deciding(gate: Gate, firewall: Firewall, packets: PacketSet): Rule[] {
    const { policy, originals } = this.#rewritten(gate, firewall);
    return unique(policy.deciding(packets).map((rule) => originals.get(rule) as Rule));
  }

  #partiesAbout(end: End): Party[] {
    const sides = this.#gates.flatMap((gate) => gate.firewalls.map((firewall) => ({ gate, firewall })));
    const lists = sides.map(({ gate, firewall }) => ({
      rules: this.#rulesOf(firewall, gate.direction),
      isNear: gate.end === end,
    }));
    const read = (isNear: boolean): Rule[] =>
      unique(lists.filter((each) => each.isNear === isNear).map(({ rules }) => rules)).flat();
    return [...read(true).flatMap(({ local }) => local ?? []), ...read(false).flatMap(({ remote }) => remote)];
  }

  readonly #rewrittenAt = memoise((_side: string) => new Map<Firewall, Rewritten>());

  #rewritten(gate: Gate, firewall: Firewall): Rewritten {
    const known = this.#rewrittenAt(`${gate.end} ${gate.direction}`);
    const rewritten = known.get(firewall) ?? this.#rewrite(gate, firewall);
    known.set(firewall, rewritten);
    return rewritten;
  }

  #rewrite(gate: Gate, firewall: Firewall): Rewritten {
    const near = this.rosters[gate.end];
    const far = this.rosters[gate.end === "source" ? "destination" : "source"];
    const originals = new Map<Rule, Rule>();
    for (const original of this.#rulesOf(firewall, gate.direction)) {
      const remote = original.remote.map((party) => far.rewrite(party));
      if (remote.every(({ endpoints, possibly }) => endpoints.isEmpty() && !possibly)) continue;
      const rule = { ...original, remote, local: original.local?.map((party) => near.rewrite(party)) };
      for (const each of seesReplies(gate) ? forRequests(rule) : [rule]) originals.set(each, original);
    }
    return { policy: new Policy([...originals.keys()]), originals };
  }

  #pairsOfOneFamily(): PacketSet {
    const pairs = (wanted: (entry: Entry) => boolean): PacketSet =>
      PacketSet.of({
        source: this.rosters.source.select(wanted),
        destination: this.rosters.destination.select(wanted),
      });
    const isIpv6 = ({ addresses }: Entry): boolean => addresses.overlaps(IPV6);
    if (!this.#isRequired) return pairs(isIpv6).union(pairs((entry) => !isIpv6(entry)));
    const overIpv6 = pairs(isIpv6).subtract(pairs(({ spare }) => spare));
    return overIpv6.union(pairs((entry) => !(isIpv6(entry) || entry.spare)));
  }

  #pairsInOneSubnet(sources: readonly Hosts[], destinations: readonly Hosts[]): PacketSet {
    const senders = groupBy(sources, ({ subnet }) => subnet);
    return PacketSet.union(
      [...groupBy(destinations, ({ subnet }) => subnet)].map(([subnet, hosts]) =>
        PacketSet.of({
          source: this.rosters.source.numbersOf((subnet !== undefined && senders.get(subnet)) || []),
          destination: this.rosters.destination.numbersOf(hosts),
        }),
      ),
    );
  }
}

// How traffic from the Internet can come to what a firewall guards.
import type { NetworkSetting } from "../baseline/model/baseline.ts";
import type { Firewall } from "../model/firewall.ts";
import type { Hop } from "../model/report.ts";
import { trafficOf } from "../model/rule.ts";
import { type Packet, PacketSet } from "../packets/packet-set.ts";
import type { Ranges } from "../packets/ranges.ts";
import { lazy } from "../util/cache.ts";
import { uniqueBy } from "../util/collections.ts";
import type { End } from "./end.ts";
import { ownGates, subnetGates } from "./firewalls.ts";
import { type Bounds, fact, type Gate, only } from "./gate.ts";
import { entryGates, internetOf } from "./internet.ts";
import type { NetworkMap } from "./map.ts";
import { Passage } from "./passage.ts";
import { publicWaysTo } from "./public-ways.ts";
import { type Door, type SettingsOf, settingsIn, sideDoors } from "./side-doors.ts";
import type { Way } from "./ways.ts";

/** One way in. Its sets hold packets as the firewall's rules name them: by the target's port and the rule's destination. */
export interface Arrival extends Bounds<PacketSet> {
  readonly end: End;
  /** Set where it leads through a balancer. */
  readonly way?: Way;
  /** Set where it is one of the side doors. */
  readonly door?: Hop;
  hops(packet: Packet): Hop[];
}

export function packetsTo({ listener, target }: Way, source: Ranges): PacketSet {
  return PacketSet.of({ protocol: only(listener.protocol), source, port: only(target.port) });
}

export function arrivalBy(way: Way): Arrival {
  const [certain, possible] = [packetsTo(way, way.served.certain), packetsTo(way, way.served.possible)];
  return { end: way.inner.to, way, certain, possible, hops: ({ source }) => way.hops(source) };
}

/** A balancer answers only on its listeners. */
export function listenerGates({ kind, id = "", map }: End): Gate[] {
  const balancer = kind === "load-balancer" ? map?.balancer(id) : undefined;
  if (!balancer?.listeners) return [];
  const ports = balancer.listeners.map(({ protocol, port }) =>
    PacketSet.of({ protocol: only(protocol), port: only(port) }),
  );
  const hop = {
    kind: "listener",
    name: `of ${balancer.name}`,
    outcome: "passes",
    detail: "it listens on this port",
  } as const;
  return [fact(hop, PacketSet.union(ports), "there is none for it")];
}

/** What an NSG's rules admit to one end, with the destinations that those rules name. */
function aimedAt({ ingress }: Firewall, end: End): PacketSet {
  const identity = end.addresses.union(end.peers);
  const allows = ingress.rules.filter(({ action, builtin }) => action === "allow" && !builtin);
  if (allows.every(({ local }) => !local)) return PacketSet.ALL;
  return PacketSet.union(
    allows.map((rule) =>
      trafficOf({ ...rule, local: rule.local?.filter(({ endpoints }) => endpoints.overlaps(identity)) }),
    ),
  );
}

export class Arrivals {
  readonly map: NetworkMap;
  readonly settingsOf: SettingsOf;
  readonly #approaches = new Map<string, Passage>();

  constructor(map: NetworkMap, settings: readonly NetworkSetting[]) {
    this.map = map;
    this.settingsOf = settingsIn(map, settings);
  }

  /** One of each kind of end that the firewall guards. */
  endsBehind({ id }: Firewall): End[] {
    return uniqueBy(this.map.endsBehind(id).reverse(), (end) => this.#kindOf(end)).reverse();
  }

  /** Straight to an end and by each side door, through all its firewalls. */
  passagesTo(end: End): Passage[] {
    return [undefined, ...sideDoors(this.map, end, this.settingsOf)].map((door) => this.#passage(end, door, true));
  }

  straightTo(end: End): Arrival[] {
    return [undefined, ...sideDoors(this.map, end, this.settingsOf)].map((door) => {
      const whole = lazy(() => this.#passage(end, door, true));
      const { certain, possible } = this.map.cloud === "aws" ? this.#approach(end, door) : whole();
      return { end, door: door?.hop, certain, possible, hops: (packet) => whole().hops(packet) };
    });
  }

  to(firewall: Firewall, ends: readonly End[]): Arrival[] {
    const balanced = publicWaysTo(this.map, firewall.id).map(arrivalBy);
    const all = [...ends.flatMap((end) => this.straightTo(end)), ...balanced];
    if (this.map.cloud === "aws") return all;
    return all.map((arrival) => {
      if (arrival.possible.isEmpty()) return arrival;
      const aimed = aimedAt(firewall, arrival.end);
      return { ...arrival, certain: arrival.certain.intersect(aimed), possible: arrival.possible.intersect(aimed) };
    });
  }

  /** Security groups add up, so what one of them admits does not depend on the others, nor on the host's address. */
  #kindOf(end: End): string {
    const plain = this.map.cloud === "aws" && end.interface;
    return plain ? [end.subnet?.id, end.family, Boolean(end.public)].join() : `${end.key} ${end.interface?.frontEnd}`;
  }

  #approach(end: End, door: Door | undefined): Passage {
    const key = `${this.#kindOf(end)} ${door?.hop.name}`;
    const passage = this.#approaches.get(key) ?? this.#passage(end, door, false);
    this.#approaches.set(key, passage);
    return passage;
  }

  #passage(end: End, door: Door | undefined, withGroups: boolean): Passage {
    const internet = internetOf(this.map, end.subnet?.network, end.family);
    const entry = door ? [fact(door.hop, door.carries, "it does not carry this service")] : entryGates(end);
    // A front end that is not followed may hide the client's address, and an ACL would then not see it.
    const isBlind = door?.hop.outcome === "unknown" && this.map.cloud === "aws";
    if (!door && !end.public) return new Passage(entry, internet.addresses, end);
    const firewalls = [
      ...(isBlind ? [] : subnetGates("ingress", end, internet)),
      ...(withGroups ? ownGates("ingress", end, internet) : []),
    ];
    return new Passage([...entry, ...firewalls, ...listenerGates(end)], internet.addresses, end);
  }
}

// What a kind of hop is given, and what it answers.
import type { TransitTable } from "../../model/aws-hubs.ts";
import type { Route, Subnet } from "../../model/network.ts";
import type { Hop } from "../../model/report.ts";
import type { Ranges } from "../../packets/ranges.ts";
import type { Endpoint } from "../endpoint.ts";
import { fixedHop, type HopDevice, type HopFilter, hopAt } from "../hop-filter.ts";
import type { NetworkMap } from "../network-map.ts";

/** A subnet whose route table decides where a packet goes next. */
export interface Position {
  readonly map: NetworkMap;
  readonly subnet: Subnet;
}

/** Packets that have matched a route. */
export interface Leg {
  readonly at: Position;
  readonly route: Route;
  /** The sender as it is seen here, after any translation. For a reply, the one who answers. */
  readonly from: Endpoint;
  readonly to: Endpoint;
  /** The addresses of `to` that the route holds. */
  readonly addresses: Ranges;
  /** The filters of a reply's leg are still sets of requests. */
  readonly reply: boolean;
}

export type Onward =
  /** This subnet's route table decides next. */
  | ({ readonly kind: "subnet" } & Position)
  /** It is delivered in this network, and can go no further. */
  | { readonly kind: "network"; readonly network: string }
  /** `addresses` are its public sources, where the hop itself decides them. */
  | { readonly kind: "internet"; readonly addresses?: Ranges }
  /** It cannot be followed. Unless `keepsSource`, it may arrive from any address, or from the public `addresses`. */
  | { readonly kind: "unknown"; readonly keepsSource?: boolean; readonly addresses?: Ranges }
  | { readonly kind: "dropped" };

/** Which rules that name the other end's group still match: all, only the receiver's, or none. */
export type GroupReferences = "both" | "inbound" | "none";

/** One way through a hop. Steps that share an address are alternatives, among which the sender cannot choose. */
export interface Step {
  /** They see the packet as it enters the hop. */
  readonly filters: readonly HopFilter[];
  readonly onward: Onward;
  /** The kind of the route that led to the hop. The walk sets it. */
  readonly route?: Route["kind"];
  /** The part of the leg's addresses that goes this way, if not all do. */
  readonly addresses?: Ranges;
  /** The new source, in a subnet. The reply is routed to it, and on from there. */
  readonly source?: Endpoint;
  readonly groupReferences?: GroupReferences;
  /** The hop's own route tables that the packet has met. */
  readonly tables?: readonly TransitTable[];
  /** A device that tracks connections, and so must see both the request and its reply. */
  readonly stateful?: HopDevice;
}

/** Undefined where the route's target is not of this kind. */
export type NextHop = (leg: Leg) => readonly Step[] | undefined;

/** A hop that treats all packets of a leg alike. */
export function legHop(
  { reply }: Pick<Leg, "reply">,
  at: HopDevice,
  outcome: Hop["outcome"],
  detail: string,
): HopFilter {
  return fixedHop(hopAt(at, outcome, reply ? `for the reply, ${detail}` : detail));
}

export function droppedAt(leg: Pick<Leg, "reply">, at: HopDevice, detail: string): Step {
  return { filters: [legHop(leg, at, "blocks", detail)], onward: { kind: "dropped" } };
}

export function unknownAt(leg: Pick<Leg, "reply">, at: HopDevice, detail: string): Step {
  return { filters: [legHop(leg, at, "unknown", detail)], onward: { kind: "unknown" } };
}

/** Puts the hops that a packet has passed before those of a step. */
export function after(filters: readonly HopFilter[], step: Step): Step {
  return { ...step, filters: [...filters, ...step.filters] };
}

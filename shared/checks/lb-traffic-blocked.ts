import type { Context } from "../analysis/context.ts";
import type { ServicePromise } from "../baseline/model/service-allowlist.ts";
import type { Balancer } from "../model/balancer.ts";
import { describeEnd, describeServices } from "../model/describe/phrases.ts";
import { endpointsOf, trafficOf } from "../model/rule.ts";
import { ADDRESSES, toAddresses } from "../packets/address.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { GROUPS } from "../packets/peers.ts";
import { Ranges } from "../packets/ranges.ts";
import { packetsTo } from "../paths/arrivals.ts";
import { SENDERS } from "../paths/end.ts";
import type { NetworkMap } from "../paths/map.ts";
import { asRule, isBroad, promisesOf } from "../paths/promises.ts";
import { describeListener, type Way } from "../paths/ways.ts";
import { witnessOn } from "../paths/witness.ts";
import { groupBy, present, unique } from "../util/collections.ts";
import { formatPlace } from "../util/errors.ts";
import { capitalise, listOf } from "../util/words.ts";
import type { Check, Verdict } from "./check.ts";
import { balancerLeads, type Fault, insidersOf, nameEnds, obstacleIn, toListener, waysOf } from "./lb-leads.ts";

export const lbTrafficBlocked: Check = {
  id: "lb-traffic-blocked",
  summary: "A client that a Service declares, or every client of a load balancer, is refused on the way to a target.",
  grading: "medium",
  lints: false,
  run: (context) => balancerLeads(context, (balancer, map) => refusals(balancer, map, context), verdictOn),
};

interface Refusal extends Fault {
  readonly way: Way;
  readonly refused: Ranges;
  /** Left out where it is every client that is refused. */
  readonly promise?: ServicePromise;
}

/** Inside a network, clients can be admitted by their group and not by address. */
function admitsSomeGroup(way: Way): boolean {
  const packets = packetsTo(way, GROUPS);
  const firewalls = present(
    [...way.end.firewalls, ...(way.end.subnet?.firewalls ?? [])].map((id) => way.end.map?.firewall(id)),
  );
  return firewalls.some(({ ingress }) =>
    ingress.rules.some((rule) => rule.action === "allow" && trafficOf(rule).overlaps(packets)),
  );
}

/** The clients that every manifest of the Service declares, and that are refused. */
function declaredAndRefused(promises: readonly ServicePromise[], served: Ranges, way: Way, context: Context): Ranges {
  const { balancer, sender } = way.entrance;
  const declared = promises.reduce((all, { clients = [] }) => all.intersect(endpointsOf(clients)), sender.addresses);
  const refused = declared.intersect(ADDRESSES).subtract(served);
  if (!isBroad(context, declared)) return refused;
  // A Service for everyone is not let down by a block list, nor an internal one by addresses that cannot call it.
  if (balancer.publicFamilies.length > 0) return isBroad(context, refused) ? refused : Ranges.NONE;
  return way.end.map ? refused.intersect(insidersOf(balancer, way.end.map, context).ranges) : Ranges.NONE;
}

/** Judges the ways to one batch of targets together: a client that gets in through any zone is not refused. */
function refusalOn(ways: readonly Way[], context: Context): Refusal[] {
  const way = ways.find(({ offered }) => !offered.possible.isEmpty()) ?? (ways[0] as Way);
  const { balancer, listener, sender } = way.entrance;
  const served = Ranges.union(ways.map((each) => each.served.possible));
  const promises = promisesOf(context, balancer, listener);
  const declared = promises.length > 0 ? declaredAndRefused(promises, served, way, context) : Ranges.NONE;
  if (!declared.isEmpty()) {
    const [promise] = promises;
    return [{ way, refused: declared, promise, place: promise?.place, traffic: toListener(listener, declared) }];
  }
  const isPublic = balancer.publicFamilies.length > 0;
  const own = Ranges.union(
    present(ways.map(({ node }) => node))
      .filter(() => !way.hides)
      .map(({ addresses }) => addresses),
  );
  const offered = way.offered.possible.intersect(ADDRESSES);
  // A node whose address was not read stands for its whole subnet, where there can be clients too.
  const others = balancer.interfaces.length > 0 ? served.subtract(own) : served;
  if (!others.isEmpty() || (!isPublic && !way.hides && admitsSomeGroup(way))) return [];
  const everyone = offered.covers(sender.addresses.intersect(ADDRESSES))
    ? SENDERS[sender.family].intersect(ADDRESSES)
    : offered;
  return [{ way, refused: offered.subtract(own), traffic: toListener(listener, everyone) }];
}

function refusals(balancer: Balancer, map: NetworkMap, context: Context): Refusal[] {
  const ways = waysOf(balancer, map).filter((way) => way.balancer === balancer && !way.listener.inboundNat);
  return [...groupBy(ways, ({ listener }) => listener).values()].flatMap((own) => {
    const alike = groupBy(own, ({ end, target, entrance }) => `${end.key} ${target.port} ${entrance.sender.family}`);
    return [...alike.values()].flatMap((same) => refusalOn(same, context));
  });
}

function remedyFor({ way, refused, promise }: Refusal, obstacle: string): string {
  const { node, hides, target, balancer, offered } = way;
  if (!offered.possible.overlaps(refused))
    return `Let ${listOf(toAddresses(refused))} reach ${describeListener(way.listener)} of ${balancer.name}: ${obstacle} stops it.`;
  const clients = promise ? listOf(toAddresses(refused)) : "the clients";
  const asBalancer = hides && node ? `the subnets of ${balancer.name}` : clients;
  const who = balancer.firewalls.length > 0 ? `the security group of ${balancer.name}` : asBalancer;
  return `Let ${who} reach port ${target.port} of the targets: ${obstacle} stops it.`;
}

function verdictOn(faults: readonly [Refusal, ...Refusal[]], left: PacketSet, balancer: Balancer): Verdict {
  const [first] = faults;
  const { way, promise, refused } = first;
  const witness = witnessOn(way, left.intersect(toListener(way.listener, refused)));
  const who = promise ? describeEnd(left, "source", []) : "no client";
  const targets = nameEnds(faults.flatMap((each) => each.way.ends));
  const denials = way.inner
    .rules(packetsTo(way, refused))
    .filter(({ action, builtin }) => action === "deny" && !builtin);
  return {
    severity: "medium",
    summary: `${capitalise(who)} ${promise ? "cannot" : "can"} reach ${targets} through ${describeServices(left)} of ${balancer.name}`,
    notes: promise ? [`Service ${promise.id} (${formatPlace(promise.place)}) declares it as a client.`] : [],
    remedy: remedyFor(first, obstacleIn(witness)),
    rules: unique([...denials, ...(promise ? asRule(promise) : [])]),
    witness,
  };
}

import type { CheckContext } from "../analysis/context.ts";
import { allowlistName, type ServiceAllowlist } from "../baseline/model/service-allowlist.ts";
import { type Balancer, isPublicBalancer } from "../model/balancer.ts";
import { describeEndpoints, describeServices } from "../model/describe/phrases.ts";
import { endpointsOf, isAllow, isCustomDeny, trafficOf } from "../model/rule.ts";
import { ADDRESSES, toAddresses } from "../packets/address.ts";
import { GROUPS } from "../packets/named-peers.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { allowlistRules, findServiceAllowlists, isBroad } from "../paths/allowlists.ts";
import { type BalancerPath, describeListener } from "../paths/balancer-paths.ts";
import { type Endpoint, FAMILY_ADDRESSES } from "../paths/endpoint.ts";
import { targetPackets } from "../paths/ingress-paths.ts";
import type { NetworkMap } from "../paths/network-map.ts";
import { findClientPaths } from "../paths/public-paths.ts";
import { balancerWitness } from "../paths/witness.ts";
import { groupBy, present, unique } from "../util/collections.ts";
import { formatPlace } from "../util/errors.ts";
import { capitalise, listOf } from "../util/words.ts";
import { type Check, type FindingDetails, unionTraffic } from "./check.ts";
import { type ClosedListener, describeClosed, findClosedListeners } from "./lb-closed-listeners.ts";
import {
  type BalancerFault,
  checkBalancers,
  type Faults,
  findInternalClients,
  listNames,
  nameBlocker,
  toListener,
} from "./lb-common.ts";

export const lbTrafficBlocked: Check = {
  id: "lb-traffic-blocked",
  summary:
    "A load balancer's clients cannot get to a target: either all of them, or one that its Kubernetes Service allows.",
  grading: "medium",
  lints: false,
  run: (context) => checkBalancers(context, (balancer, map) => findFaults(balancer, map, context), describeFaults),
};

interface Refusal extends BalancerFault {
  readonly path: BalancerPath;
  readonly refused: Ranges;
  /** Left out where every client is refused. */
  readonly allowlist?: ServiceAllowlist;
  /** The cloud lets them through, and kube-proxy drops them. */
  readonly byNodes?: boolean;
}

/** Inside a network, clients can be admitted by their group and not by address. */
function admitsSomeGroup(path: BalancerPath): boolean {
  const { firewalls, subnet, map } = path.end;
  const packets = targetPackets(path, GROUPS);
  const rules = [...firewalls, ...(subnet?.firewalls ?? [])].flatMap((id) => map?.firewall(id)?.ingress.rules ?? []);
  return rules.some((rule) => isAllow(rule) && trafficOf(rule).overlaps(packets));
}

/** The clients that every manifest of the Service declares, and that are refused. */
function refusedClients(
  allowlists: readonly ServiceAllowlist[],
  served: Ranges,
  path: BalancerPath,
  context: CheckContext,
): Ranges {
  const { balancer, sender } = path.entry;
  const declared = allowlists.reduce((all, { clients = [] }) => all.intersect(endpointsOf(clients)), sender.addresses);
  // An Ingress may keep a backend to some of its clients, with a condition on their address.
  const forwards = allowlists[0]?.kind ? path.entry.listener.forwards.filter(({ group }) => group === path.group) : [];
  const meant = forwards.length > 0 ? Ranges.union(forwards.map(({ clients }) => clients ?? ADDRESSES)) : ADDRESSES;
  const refused = declared.intersect(meant).subtract(served);
  if (!isBroad(context, declared)) return refused;
  // A Service open to all may have a block list, and an internal one need not admit addresses that cannot call it.
  if (isPublicBalancer(balancer)) return isBroad(context, refused) ? refused : Ranges.NONE;
  const { map } = path.entry.node ?? path.end;
  return map ? refused.intersect(findInternalClients(balancer, map, context).ranges) : Ranges.NONE;
}

/** Checks the paths to one class of targets together: a client that gets in through any zone is not refused. */
function checkPaths(paths: readonly BalancerPath[], context: CheckContext): Refusal[] {
  const path = paths.find(({ offered }) => !offered.possible.isEmpty()) ?? (paths[0] as BalancerPath);
  const { balancer, listener, sender } = path.entry;
  const served = Ranges.union(paths.map((each) => each.served.possible));
  const allowlists = findServiceAllowlists(context, balancer, listener);
  const declared = allowlists.length > 0 ? refusedClients(allowlists, served, path, context) : Ranges.NONE;
  if (!declared.isEmpty()) {
    const [allowlist] = allowlists;
    return [{ path, refused: declared, allowlist, place: allowlist?.place, traffic: toListener(listener, declared) }];
  }
  const filtered = listener.floating ? allowlists.find(({ droppedByNodes }) => droppedByNodes) : undefined;
  if (filtered) {
    const passed = filtered.clients?.filter(({ text }) => !filtered.droppedByNodes?.some((it) => it.text === text));
    const refused = endpointsOf(filtered.droppedByNodes ?? []).subtract(endpointsOf(passed ?? []));
    const traffic = toListener(listener, refused);
    return [{ path, refused, allowlist: filtered, byNodes: true, place: filtered.place, traffic }];
  }
  const isPublic = isPublicBalancer(balancer);
  const nodes = path.hidesClient ? [] : present(paths.map(({ node }) => node));
  const own = Ranges.union(nodes.map(({ addresses }) => addresses));
  const offered = path.offered.possible.intersect(ADDRESSES);
  // A node whose address was not read stands for its whole subnet, where there can be clients too.
  const others = balancer.interfaces.length > 0 ? served.subtract(own) : served;
  if (!others.isEmpty() || (!isPublic && !path.hidesClient && admitsSomeGroup(path))) return [];
  const everyone = offered.covers(sender.addresses.intersect(ADDRESSES)) ? FAMILY_ADDRESSES[sender.family] : offered;
  return [{ path, refused: offered.subtract(own), traffic: toListener(listener, everyone) }];
}

function findRefusals(balancer: Balancer, map: NetworkMap, context: CheckContext): Refusal[] {
  const all = findClientPaths(balancer, map);
  const paths = all.filter((path) => path.balancer === balancer && !path.listener.inboundNat);
  return [...groupBy(paths, ({ listener }) => listener).values()].flatMap((own) => {
    const alike = groupBy(own, ({ end, target, entry }) => `${end.key} ${target.port} ${entry.sender.family}`);
    return [...alike.values()].flatMap((same) => checkPaths(same, context));
  });
}

function findFaults(balancer: Balancer, map: NetworkMap, context: CheckContext): (Refusal | ClosedListener)[] {
  const refusals = findRefusals(balancer, map, context).filter(({ traffic }) => !traffic.isEmpty());
  const reported = new Set(refusals.map(({ path }) => path.listener));
  return [...refusals, ...findClosedListeners(balancer, map).filter(({ entry }) => !reported.has(entry.listener))];
}

function describeFaults(faults: Faults<Refusal | ClosedListener>, left: PacketSet, balancer: Balancer): FindingDetails {
  const hosts = (): Endpoint[] => faults.flatMap((each) => ("path" in each ? each.path.ends : each.ends));
  const [refusal, ...refusals] = faults.filter((each) => "path" in each);
  const [closed, ...rest] = faults.filter((each) => "entry" in each);
  const front = closed && describeClosed([closed, ...rest], left, balancer);
  if (!refusal) return { ...(front as FindingDetails), hosts };
  const behind = describeRefusal(
    [refusal, ...refusals],
    left.intersect(unionTraffic([refusal, ...refusals])),
    balancer,
  );
  return {
    ...behind,
    notes: [...(behind.notes ?? []), ...(front ? [`${front.summary}. ${front.remedy}`] : [])],
    hosts,
  };
}

function buildRemedy({ path, refused, allowlist }: Refusal, obstacle: string): string {
  const { node, hidesClient, target, balancer, offered } = path;
  if (!offered.possible.overlaps(refused))
    return `Change ${obstacle} so that ${listOf(toAddresses(refused))} can reach ${describeListener(path.listener)} of ${balancer.name}.`;
  const clients = allowlist ? listOf(toAddresses(refused)) : "the clients";
  const asBalancer =
    hidesClient && node ? `the ${node.map ? "subnets" : "public address"} of ${balancer.name}` : clients;
  // A group cannot always be named from another VPC.
  const who =
    balancer.firewalls.length > 0 && node?.subnet?.network === path.end.subnet?.network
      ? `the security group of ${balancer.name}`
      : asBalancer;
  return `Change ${obstacle} so that ${who} can reach port ${target.port} of the targets.`;
}

function describeDropped(allowlist: ServiceAllowlist, left: PacketSet, balancer: Balancer): FindingDetails {
  const who = listOf((allowlist.droppedByNodes ?? []).map(({ text }) => text));
  return {
    severity: "medium",
    summary: `${who} cannot reach ${allowlistName(allowlist)} through ${describeServices(left)} of ${balancer.name}`,
    notes: ["Whatever the NSG admits, kube-proxy drops clients outside loadBalancerSourceRanges on each node."],
    remedy: `Move the loadBalancerSourceRanges of ${allowlist.id} into its azure-allowed-ip-ranges annotation.`,
    rules: allowlistRules(allowlist),
  };
}

function describeRefusal(faults: Faults<Refusal>, left: PacketSet, balancer: Balancer): FindingDetails {
  const [first] = faults;
  const { path, allowlist, refused } = first;
  if (allowlist && first.byNodes) return describeDropped(allowlist, left, balancer);
  const witness = balancerWitness(path, left.intersect(toListener(path.listener, refused)));
  const who = allowlist ? describeEndpoints(left, "source", []) : "no client";
  const targets = listNames(faults.flatMap((each) => each.path.ends));
  const denials = path.inner.rules(targetPackets(path, refused)).filter(isCustomDeny);
  return {
    severity: "medium",
    summary: `${capitalise(who)} ${allowlist ? "cannot" : "can"} reach ${targets} through ${describeServices(left)} of ${balancer.name}`,
    notes: allowlist
      ? [`${allowlistName(allowlist)} (${formatPlace(allowlist.place)}) lists this client as allowed.`]
      : [],
    remedy: buildRemedy(first, nameBlocker(witness)),
    rules: unique([...denials, ...(allowlist ? allowlistRules(allowlist) : [])]),
    witness,
  };
}

import type { CheckContext } from "../analysis/context.ts";
import { allowlistName } from "../baseline/model/service-allowlist.ts";
import { type Balancer, isPublicBalancer } from "../model/balancer.ts";
import { describeServices } from "../model/describe/phrases.ts";
import { isDefaultRoute } from "../model/network.ts";
import { endpointsOf, type Rule } from "../model/rule.ts";
import { ADDRESSES, cidrs, toCidrs } from "../packets/address.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { type BalancerAllowlist, findAllowlist, unlistedClients } from "../paths/allowlists.ts";
import type { BalancerPath } from "../paths/balancer-paths.ts";
import { FAMILY_ADDRESSES } from "../paths/endpoint.ts";
import { targetPackets } from "../paths/ingress-paths.ts";
import type { NetworkMap } from "../paths/network-map.ts";
import { findClientPaths } from "../paths/public-paths.ts";
import { canKeepClients } from "../paths/target-paths.ts";
import { balancerWitness } from "../paths/witness.ts";
import { lazy } from "../util/cache.ts";
import { present, unique } from "../util/collections.ts";
import { formatPlace } from "../util/errors.ts";
import { listOf } from "../util/words.ts";
import type { Check, FindingDetails } from "./check.ts";
import { type BalancerFault, checkBalancers, type Faults, findInternalClients, toListener } from "./lb-common.ts";

export const lbAllowlistBypassed: Check = {
  id: "lb-allowlist-bypassed",
  summary:
    "A load balancer lets in clients from outside the allowed ranges. Those are its Kubernetes Service's source ranges, or else the ranges on its targets' security group.",
  grading: "high",
  lints: false,
  run: (context) => checkBalancers(context, (balancer, map) => findBypasses(balancer, map, context), describeBypass),
};

interface Bypass extends BalancerFault {
  readonly path: BalancerPath;
  readonly allowlist: BalancerAllowlist;
  readonly unlisted: Ranges;
}

const PRIVATE_NETWORKS = cidrs(["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"]);

/** The ranges that can call an internal balancer, less its own subnets, which are admitted for health checks. */
function findCallers(balancer: Balancer, map: NetworkMap, context: CheckContext): Ranges {
  const subnets = present(balancer.subnets.map((id) => map.subnet(id)));
  const { ranges, gap } = findInternalClients(balancer, map, context);
  // Behind a default route to a transit gateway or a VPN, any private network may lie.
  const hasHub = subnets
    .flatMap(({ routeTable }) => routeTable?.routes ?? [])
    .some((route) => (route.kind === "transit" || route.kind === "vpn") && isDefaultRoute(route));
  const callers = gap && hasHub ? ranges.union(PRIVATE_NETWORKS) : ranges;
  return callers.subtract(Ranges.union(subnets.map((subnet) => subnet.ranges)));
}

function findBypasses(balancer: Balancer, map: NetworkMap, context: CheckContext): Bypass[] {
  const isInternal = !isPublicBalancer(balancer);
  const callers = lazy(() => findCallers(balancer, map, context));
  return findClientPaths(balancer, map).flatMap((path): Bypass[] => {
    const allowlist = findAllowlist(path, context);
    if (!allowlist) return [];
    const all = unlistedClients(path, allowlist);
    const unlisted = isInternal ? all.intersect(callers()) : all;
    const reported = isInternal ? unlisted : widenToEveryone(unlisted, path, endpointsOf(allowlist.clients));
    const traffic = toListener(path.entry.listener, reported);
    return [{ path, allowlist, unlisted, traffic, place: allowlist.service?.place }];
  });
}

function widenToEveryone(unlisted: Ranges, { entry: { sender } }: BalancerPath, listed: Ranges): Ranges {
  const isEveryone = !unlisted.isEmpty() && unlisted.covers(sender.addresses.intersect(ADDRESSES).subtract(listed));
  return isEveryone ? FAMILY_ADDRESSES[sender.family].subtract(listed) : unlisted;
}

function openingRules({ path, unlisted }: Bypass): Rule[] {
  const front = path.entry.path?.rules(toListener(path.entry.listener, unlisted)) ?? [];
  const behind = path.inner.rules(targetPackets(path, path.hidesClient && path.node ? path.node.addresses : unlisted));
  return [...front, ...behind].filter(({ action, direction }) => action === "allow" && direction === "ingress");
}

function buildRemedy({ path, allowlist }: Bypass, list: string): string {
  const { entry, balancer, group, hidesClient } = path;
  if (entry.balancer.firewalls.length > 0) {
    const service = allowlist.service;
    const why = service
      ? ` The controller ignores the ranges of ${service.id} if an annotation gives it groups of its own.`
      : "";
    return `Admit only ${list} on the security groups of ${entry.balancer.name}.${why}`;
  }
  if (!hidesClient)
    return `Remove the rules that admit other clients to port ${path.target.port} of the targets, or use a separate target port for ${list}.`;
  const rebuild = `rebuild ${entry.balancer.name} with a security group that admits only ${list}`;
  const isTooFar = path.node && canKeepClients(path.node, path.end) === false;
  if (balancer.type !== "network" || isTooFar || entry.sender.family !== group.family)
    return `The targets cannot see these clients: ${rebuild}.`;
  const where = allowlist.service
    ? `in the aws-load-balancer-target-group-attributes annotation of ${allowlist.service.id}`
    : `on target group ${group.name}`;
  return `Set preserve_client_ip.enabled=true ${where}, or ${rebuild}.`;
}

function describeBypass(faults: Faults<Bypass>, left: PacketSet, balancer: Balancer): FindingDetails {
  const [first] = faults;
  const { path, allowlist } = first;
  const { service, clients } = allowlist;
  const list = listOf(unique(clients.map(({ text }) => text)));
  const meant = service
    ? `${allowlistName(service)} (${formatPlace(service.place)}) admits only ${list}.`
    : `The targets' groups admit only ${list} from outside the network.`;
  const hiddenNote = `The targets of ${path.group.name} see the balancer's address and not the client's, so ranges on their groups filter nothing.`;
  return {
    severity: "high",
    summary: `Clients outside ${list} reach ${describeServices(left)} through ${balancer.name}`,
    notes: path.hidesClient && balancer.firewalls.length === 0 ? [meant, hiddenNote] : [meant],
    remedy: buildRemedy(first, list),
    sources: clients.some(({ unresolved }) => unresolved) ? undefined : toCidrs(endpointsOf(clients)),
    hosts: () => faults.flatMap((each) => each.path.ends),
    rules: unique([...faults.flatMap(openingRules), ...allowlist.rules]),
    witness: balancerWitness(path, left.intersect(toListener(path.entry.listener, first.unlisted))),
  };
}

import type { Context } from "../analysis/context.ts";
import type { Balancer } from "../model/balancer.ts";
import { describeServices } from "../model/describe/phrases.ts";
import { endpointsOf, type Rule } from "../model/rule.ts";
import { ADDRESSES, cidrs, toCidrs } from "../packets/address.ts";
import type { PacketSet } from "../packets/packet-set.ts";
import { Ranges } from "../packets/ranges.ts";
import { packetsTo } from "../paths/arrivals.ts";
import { SENDERS } from "../paths/end.ts";
import type { NetworkMap } from "../paths/map.ts";
import { isDefault } from "../paths/neighbours.ts";
import { type Allowlist, allowlistOf, intrudersOn } from "../paths/promises.ts";
import type { Way } from "../paths/ways.ts";
import { witnessOn } from "../paths/witness.ts";
import { lazy } from "../util/cache.ts";
import { present, unique } from "../util/collections.ts";
import { formatPlace } from "../util/errors.ts";
import { listOf } from "../util/words.ts";
import type { Check, Verdict } from "./check.ts";
import { balancerLeads, type Fault, insidersOf, toListener, waysOf } from "./lb-leads.ts";

export const lbAllowlistBypassed: Check = {
  id: "lb-allowlist-bypassed",
  summary:
    "Clients outside a Service's source ranges get through its load balancer or, with no Service, clients outside the ranges on the target's group.",
  grading: "high",
  lints: false,
  run: (context) => balancerLeads(context, (balancer, map) => bypasses(balancer, map, context), verdictOn),
};

interface Bypass extends Fault {
  readonly way: Way;
  readonly allowlist: Allowlist;
  readonly intruders: Ranges;
}

const PRIVATE_NETWORKS = cidrs(["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"]);

/** Who can call an internal balancer, less its own subnets, which are admitted for its health checks. */
function callersOf(balancer: Balancer, map: NetworkMap, context: Context): Ranges {
  const subnets = present(balancer.subnets.map((id) => map.subnet(id)));
  const { ranges, gap } = insidersOf(balancer, map, context);
  // Behind a default route to a transit gateway or a VPN, any private network may lie.
  const hasHub = subnets
    .flatMap(({ routeTable }) => routeTable?.routes ?? [])
    .some((route) => (route.kind === "transit" || route.kind === "vpn") && isDefault(route));
  const callers = gap && hasHub ? ranges.union(PRIVATE_NETWORKS) : ranges;
  return callers.subtract(Ranges.union(subnets.map((subnet) => subnet.ranges)));
}

function bypasses(balancer: Balancer, map: NetworkMap, context: Context): Bypass[] {
  const callers = lazy(() => callersOf(balancer, map, context));
  return waysOf(balancer, map).flatMap((way): Bypass[] => {
    const allowlist = allowlistOf(way, context);
    if (!allowlist) return [];
    const all = intrudersOn(way, allowlist);
    const intruders = balancer.publicFamilies.length > 0 ? all : all.intersect(callers());
    const traffic = toListener(
      way.entrance.listener,
      balancer.publicFamilies.length > 0 ? whole(intruders, way, allowlist) : intruders,
    );
    return [{ way, allowlist, intruders, traffic, place: allowlist.promise?.place }];
  });
}

/** Where everyone gets in, that is said as `0.0.0.0/0` less the list, and not as the many public blocks. */
function whole(intruders: Ranges, { entrance: { sender } }: Way, { clients }: Allowlist): Ranges {
  const listed = endpointsOf(clients);
  const isEveryone = !intruders.isEmpty() && intruders.covers(sender.addresses.intersect(ADDRESSES).subtract(listed));
  return isEveryone ? SENDERS[sender.family].intersect(ADDRESSES).subtract(listed) : intruders;
}

function openingRules({ way, intruders }: Bypass): Rule[] {
  const front = way.entrance.passage?.rules(toListener(way.entrance.listener, intruders)) ?? [];
  const behind = way.inner.rules(packetsTo(way, way.hides && way.node ? way.node.addresses : intruders));
  return [...front, ...behind].filter(({ action, direction }) => action === "allow" && direction === "ingress");
}

function remedyFor({ way, allowlist }: Bypass, list: string): string {
  const { entrance, balancer, group, hides } = way;
  if (entrance.balancer.firewalls.length > 0) {
    const service = allowlist.promise;
    const why = service
      ? ` The controller ignores the ranges of ${service.id} if an annotation gives it groups of its own.`
      : "";
    return `Admit only ${list} on the security groups of ${entrance.balancer.name}.${why}`;
  }
  if (!hides)
    return `Remove the rules that admit other clients to port ${way.target.port} of the targets, or give ${list} a port of their own.`;
  const rebuild = `rebuild ${entrance.balancer.name} with a security group that admits only ${list}`;
  if (balancer.type !== "network" || entrance.sender.family !== group.family)
    return `The targets cannot see these clients: ${rebuild}.`;
  const where = allowlist.promise
    ? `in the aws-load-balancer-target-group-attributes annotation of ${allowlist.promise.id}`
    : `on target group ${group.name}`;
  return `Set preserve_client_ip.enabled=true ${where}, or ${rebuild}.`;
}

function verdictOn(faults: readonly [Bypass, ...Bypass[]], left: PacketSet, balancer: Balancer): Verdict {
  const [first] = faults;
  const { way, allowlist } = first;
  const { promise, clients } = allowlist;
  const list = listOf(unique(clients.map(({ text }) => text)));
  const meant = promise
    ? `Service ${promise.id} (${formatPlace(promise.place)}) admits only ${list}.`
    : `The targets' groups admit only ${list} from outside the network.`;
  const hidden = `The targets of ${way.group.name} see the balancer's address and not the client's, so ranges on their groups filter nothing.`;
  return {
    severity: "high",
    summary: `Clients outside ${list} reach ${describeServices(left)} through ${balancer.name}`,
    notes: way.hides && balancer.firewalls.length === 0 ? [meant, hidden] : [meant],
    remedy: remedyFor(first, list),
    sources: clients.some(({ unresolved }) => unresolved) ? undefined : toCidrs(endpointsOf(clients)),
    rules: unique([...faults.flatMap(openingRules), ...allowlist.rules]),
    witness: witnessOn(way, left.intersect(toListener(way.entrance.listener, first.intruders))),
  };
}

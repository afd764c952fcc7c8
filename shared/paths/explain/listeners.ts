// How a balancer handles the queried service.

import { type Balancer, type Listener, onPort } from "../../model/balancer.ts";
import type { Hop } from "../../model/report.ts";
import type { Ranges } from "../../packets/ranges.ts";
import { unique, uniqueBy } from "../../util/collections.ts";
import { type BalancerPath, describeListener } from "../balancer-paths.ts";
import type { Endpoint } from "../endpoint.ts";
import { hopAt } from "../hop-filter.ts";
import { publicPathsTo } from "../public-paths.ts";
import type { QueryEndpoint, QueryService } from "./query.ts";

/** The balancer with only its listeners for the service, at the address. An HA ports rule listens on any port. */
export function narrowToService(balancer: Balancer, { protocol, port }: QueryService, address?: Ranges): Balancer {
  const all = balancer.listeners && [
    ...balancer.listeners,
    ...(balancer.haPorts ?? []).map((rule) => onPort(rule, port)),
  ];
  const isAtAddress = ({ frontend }: Listener): boolean => !address || (frontend?.address?.covers(address) ?? true);
  const listeners = all?.filter((each) => each.protocol === protocol && each.port === port && isAtAddress(each));
  return { ...balancer, listeners: listeners?.length === 0 && balancer.mayListenElsewhere ? undefined : listeners };
}

/** The last hop of a path through a narrowed balancer that leads to no target that was read. */
export function noTargetHop({ id, name, type, listeners, stopped }: Balancer): Hop {
  const hop = (outcome: Hop["outcome"], detail: string): Hop => ({ kind: "load-balancer", id, name, outcome, detail });
  if (!listeners) return hop("unknown", "its listeners were not read");
  if (stopped) return hop("blocks", "it is stopped");
  if (listeners.length === 0) return hop("blocks", "it has no listener on this port");
  const targets = listeners.flatMap(({ forwards }) => forwards.map(({ group }) => group.targets));
  if (listeners.some(({ incomplete }) => incomplete) || targets.includes(undefined))
    return hop("unknown", "its targets were not read");
  if (targets.flat().length > 0) return hop("unknown", "the interfaces of its targets were not read");
  const redirects = type === "application-gateway" && targets.length === 0;
  return type === "application" || redirects
    ? hop("passes", "it answers without a host")
    : hop("blocks", "it has no targets");
}

/** A query about a host names the host's own port, where the user may have meant a listener's. */
export function portHints(endpoint: QueryEndpoint, { protocol, port }: QueryService): string[] {
  if (endpoint.kind !== "ends") return [];
  const queried = new Set(endpoint.ends);
  const paths = uniqueBy(endpoint.ends, ({ key }) => key).flatMap(({ map, ...end }) =>
    map ? map.guardsOf(end).flatMap((id) => publicPathsTo(map, id)) : [],
  );
  return unique(paths)
    .filter(({ entry: { listener } }) => listener.protocol === protocol && listener.port === port)
    .filter(({ target, ends }) => target.port !== port && ends.some((end) => queried.has(end)))
    .map(
      ({ entry: { balancer, listener }, target }) =>
        `${describeListener(listener)} of ${balancer.name} goes to port ${target.port} there: ask about that port, or about lb:${balancer.name}.`,
    );
}

/** A target that sees its own address as the client's cannot answer itself. */
export function hairpinHop({ ends, hidesClient, group }: BalancerPath, from: Endpoint): Hop | undefined {
  if (hidesClient !== false || !ends.includes(from)) return undefined;
  return group.targets?.length === 1
    ? hopAt(from, "blocks", "it is the only target, and drops a packet from its own address")
    : hopAt(from, "passes", "it is a target too, so the calls that are routed back to it time out");
}

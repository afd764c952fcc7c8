// What a balancer does with the service that is asked about.
import type { Balancer, Listener } from "../../model/balancer.ts";
import type { Hop } from "../../model/report.ts";
import { unique, uniqueBy } from "../../util/collections.ts";
import type { End } from "../end.ts";
import { publicWaysTo } from "../public-ways.ts";
import { describeListener, type Way } from "../ways.ts";
import type { Asked, Side } from "./question.ts";

/** The balancer with only its listeners for the service. An HA ports rule listens on whichever port is asked about. */
export function narrowedTo(balancer: Balancer, { protocol, port }: Asked): Balancer {
  const onPort = (rule: Listener): Listener => ({
    ...rule,
    port,
    forwards: rule.forwards.map(({ group }) => ({
      group: { ...group, targets: group.targets?.map((target) => ({ ...target, port })) },
    })),
  });
  const all = balancer.listeners && [...balancer.listeners, ...(balancer.haPorts ?? []).map(onPort)];
  return { ...balancer, listeners: all?.filter((each) => each.protocol === protocol && each.port === port) };
}

/** The end of a path through a narrowed balancer that leads to no target that was read. */
export function lastHopAt({ id, name, type, listeners }: Balancer): Hop {
  const hop = (outcome: Hop["outcome"], detail: string): Hop => ({ kind: "load-balancer", id, name, outcome, detail });
  if (!listeners) return hop("unknown", "its listeners were not read");
  if (listeners.length === 0) return hop("blocks", "it has no listener on this port");
  const targets = listeners.flatMap(({ forwards }) => forwards.map(({ group }) => group.targets));
  if (listeners.some(({ incomplete }) => incomplete) || targets.includes(undefined))
    return hop("unknown", "its targets were not read");
  if (targets.flat().length > 0) return hop("unknown", "the interfaces of its targets were not read");
  return type === "application" ? hop("passes", "it answers without a host") : hop("blocks", "it has no targets");
}

/** A question about a host names the host's own port, where the asker may have meant a listener's. */
export function portHints(side: Side, { protocol, port }: Asked): string[] {
  if (side.kind !== "ends") return [];
  const asked = new Set(side.ends);
  const ways = uniqueBy(side.ends, ({ key }) => key).flatMap(({ map, firewalls, subnet }) =>
    [...firewalls, ...(subnet?.firewalls ?? [])].flatMap((id) => (map ? publicWaysTo(map, id) : [])),
  );
  return unique(ways)
    .filter(
      ({ entrance: { listener }, target }) =>
        listener.protocol === protocol && listener.port === port && target.port !== port,
    )
    .filter(({ ends }) => ends.some((end) => asked.has(end)))
    .map(
      ({ entrance: { balancer, listener }, target }) =>
        `${describeListener(listener)} of ${balancer.name} goes to port ${target.port} there: ask about that port, or about lb:${balancer.name}.`,
    );
}

/** A target that sees its own address as the client's cannot answer itself. */
export function hairpinOn({ ends, hides, group }: Way, from: End): Hop | undefined {
  if (hides !== false || !ends.includes(from)) return undefined;
  const hop = { kind: from.kind, id: from.id, name: from.name };
  return group.targets?.length === 1
    ? { ...hop, outcome: "blocks", detail: "it is the only target, and drops a packet from its own address" }
    : { ...hop, outcome: "passes", detail: "it is a target too, so the calls that are routed back to it time out" };
}

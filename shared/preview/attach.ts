// Puts firewalls on interfaces, balancers and subnets, and takes them off.
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { Attachment } from "../baseline/model/apply.ts";
import type { Scope } from "../model/estate.ts";
import type { NetworkInterface } from "../model/network.ts";
import { groupBy, unique } from "../util/collections.ts";

/** Whether a firewall guards something, and no plan says what becomes of that. */
export function isStillAttached(
  { firewall: { id }, scope }: FirewallContext,
  attachments: readonly Attachment[],
): boolean {
  const { interfaces, balancers, subnets } = scope.topology;
  const isTakenOff = attachments.some(({ removed }) => removed.some((each) => each.toLowerCase() === id.toLowerCase()));
  return (
    !isTakenOff && [...interfaces, ...balancers, ...subnets.values()].some(({ firewalls }) => firewalls?.includes(id))
  );
}

/** Gives the scope, and adds to `found` the attachments whose holder it has. Ids are compared in lower case. */
export function reattach(
  scope: Scope,
  attachments: readonly Attachment[],
  deleted: ReadonlySet<string>,
  found: Set<Attachment>,
): Scope {
  if (attachments.length + deleted.size === 0) return scope;
  const byHolder = groupBy(attachments, ({ holder }) => holder.toLowerCase());
  const move = (firewalls: readonly string[], ...holders: (string | undefined)[]): readonly string[] => {
    const own = holders.flatMap((id) => byHolder.get(id?.toLowerCase() ?? "") ?? []);
    for (const each of own) found.add(each);
    const removed = own.flatMap((each) => each.removed.map((id) => id.toLowerCase()));
    const kept = firewalls.filter((id) => !deleted.has(id) && !removed.includes(id.toLowerCase()));
    return unique([...kept, ...own.flatMap(({ added }) => added)]);
  };
  const { topology } = scope;
  const byMachine = groupBy(topology.interfaces, ({ machine }) => machine);
  const balancerOf = new Map(topology.balancers.flatMap(({ id, interfaces }) => interfaces.map((each) => [each, id])));
  const moved = new Map(
    topology.interfaces.map((each): [NetworkInterface, NetworkInterface] => {
      // An instance's groups are those of its first interface.
      const machine = byMachine.get(each.machine)?.[0] === each ? each.machine : undefined;
      return [each, { ...each, firewalls: move(each.firewalls, each.id, machine, balancerOf.get(each)) }];
    }),
  );
  const balancers = topology.balancers.map((each) => ({
    ...each,
    firewalls: move(each.firewalls, each.id),
    interfaces: each.interfaces.map((own) => moved.get(own) ?? own),
  }));
  const subnets = new Map(
    [...topology.subnets].map(([id, each]) => [id, { ...each, firewalls: each.firewalls && move(each.firewalls, id) }]),
  );
  return { ...scope, topology: { ...topology, interfaces: [...moved.values()], balancers, subnets } };
}

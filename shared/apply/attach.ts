// Puts firewalls on interfaces, balancers and subnets, and takes them off.
import { findHolders, type LiveHolder } from "../analysis/attachments/holders.ts";
import { pairAttachments } from "../analysis/attachments/pair.ts";
import type { CheckContext } from "../analysis/context.ts";
import type { FirewallContext } from "../analysis/match-estate.ts";
import type { Attachment } from "../baseline/model/attachment.ts";
import type { Scope } from "../model/estate.ts";
import type { NetworkInterface } from "../model/network.ts";
import type { NotPreviewed } from "../model/preview-report.ts";
import { groupBy, unique } from "../util/collections.ts";

/** What an apply does to the firewalls of one interface, subnet or balancer. */
interface Move {
  readonly attachment: Attachment;
  readonly carrier: string;
  readonly added: readonly string[];
  readonly removed: readonly string[];
}

/** By the id of the interface, subnet or balancer. */
export type Moves = ReadonlyMap<string, readonly Move[]>;

function declaredMoves(context: CheckContext): Move[] {
  const paired = pairAttachments(context).filter(({ attachment }) => attachment.update !== "ignore");
  return [...groupBy(paired, ({ holder }) => holder.carrier)].flatMap(([carrier, all]) => {
    // Code wins over driftwall's YAML, which only describes.
    const code = all.filter(({ attachment }) => attachment.holder.declaredAs);
    const applied = code.length > 0 ? code : all;
    const { takesOne, firewalls: live } = all[0]?.holder ?? {};
    if (!live) return [];
    const chosen = applied.filter(({ fw }) => live.includes(fw.firewall.id)).slice(0, 1);
    const one = chosen.length > 0 ? chosen : applied.slice(-1);
    return [...groupBy(takesOne ? one : applied, ({ attachment }) => attachment)].map(([attachment, own]) => {
      const isWhole =
        attachment.update === "replace" && !attachment.incomplete && own.length === attachment.firewalls.length;
      return {
        attachment,
        carrier,
        added: own.map(({ fw }) => fw.firewall.id),
        removed: takesOne || isWhole ? live : [],
      };
    });
  });
}

/** A plan names ids, so its change holds even for a firewall that was not read. */
function plannedMove(attachment: Attachment, { carrier }: LiveHolder): Move {
  // Azure spells one id in many ways, and the estate has it in lower case.
  const fold = (id: string): string => (id.startsWith("/") ? id.toLowerCase() : id);
  const ids = attachment.firewalls.flatMap(({ entry, matches }) => (entry ? [] : (matches[0]?.id ?? [])));
  return { attachment, carrier, added: ids.map(fold), removed: (attachment.removed ?? []).map(fold) };
}

/** `unplaced` are the changes of a plan whose holder was not found. */
export function findMoves(context: CheckContext): { moves: Moves; unplaced: NotPreviewed[] } {
  const changed = context.baseline.attachments.filter(({ removed }) => removed);
  const planned = changed.flatMap((each) =>
    context.scopes.flatMap((scope) => findHolders(each.holder, scope).map((holder) => plannedMove(each, holder))),
  );
  const placed = new Set(planned.map(({ attachment }) => attachment));

  return {
    moves: groupBy([...planned, ...declaredMoves(context)], ({ carrier }) => carrier),
    unplaced: changed
      .filter((each) => !placed.has(each))
      .map(({ resource }) => ({ ...resource, reason: "its firewalls change, and it is in no scope that was read" })),
  };
}

function afterMoves(firewalls: readonly string[], moves: Moves, ...carriers: (string | undefined)[]): string[] {
  const own = carriers.flatMap((id) => moves.get(id ?? "") ?? []);
  const kept = firewalls.filter((id) => !own.some(({ removed }) => removed.includes(id)));
  return unique([...kept, ...own.flatMap(({ added }) => added)]);
}

/** Whether a firewall guards something, and the code does not say what becomes of that. */
export function isStillAttached({ firewall: { id }, scope }: FirewallContext, moves: Moves): boolean {
  const { interfaces, balancers, subnets } = reattach(scope, moves, new Set()).topology;
  return [...interfaces, ...balancers, ...subnets.values()].some(({ firewalls }) => firewalls?.includes(id));
}

export function reattach(scope: Scope, moves: Moves, deleted: ReadonlySet<string>): Scope {
  if (moves.size + deleted.size === 0) return scope;
  const move = (firewalls: readonly string[], ...carriers: (string | undefined)[]): string[] =>
    afterMoves(firewalls, moves, ...carriers).filter((id) => !deleted.has(id));
  const { topology } = scope;
  const balancerOf = new Map(topology.balancers.flatMap(({ id, interfaces }) => interfaces.map((each) => [each, id])));
  const moved = new Map(
    topology.interfaces.map((each): [NetworkInterface, NetworkInterface] => [
      each,
      { ...each, firewalls: move(each.firewalls, each.id, balancerOf.get(each)) },
    ]),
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

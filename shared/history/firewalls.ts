// Compares each firewall of a scope with its last read, as traffic.

import * as z from "zod";
import { type ChangeEvent, findRelatedChanges } from "../alerts/alert.ts";
import { scopeFolder } from "../alerts/records.ts";
import type { Scope } from "../model/estate.ts";
import { allRules, type Firewall, KIND_TRAITS } from "../model/firewall.ts";
import { DIRECTIONS } from "../model/rule.ts";
import { withoutPart } from "../model/service-lists/entries.ts";
import { byId, compareText, present, unique } from "../util/collections.ts";
import type { StateStore } from "../util/io.ts";
import { texts, time } from "../util/schemas.ts";
import { type DocumentDefinition, damagedDocument, defineDocument, readDocument } from "../util/versioned-document.ts";
import { type EventDraft, type EventResource, resourceSchema } from "./event.ts";
import {
  type Advance,
  EMPTY_OUTBOX,
  isOutdated,
  type NewEvent,
  outboxSchema,
  type Read,
  recordRead,
} from "./outbox.ts";
import {
  CLOSED,
  comparePolicies,
  DamagedRules,
  missesMore,
  policyStorer,
  storedPolicySchema,
} from "./stored-policy.ts";

const firewallSchema = resourceSchema.extend({
  listing: z.string(),
  /** For a group in a shared VPC: the scope of its owner. */
  owner: z.string().optional(),
  ingress: storedPolicySchema,
  egress: storedPolicySchema,
  /** The read that first showed it, or last showed a change. */
  since: time,
});

const memorySchema = outboxSchema.extend({
  /** The kinds that have been listed in full. Only among those is an unknown firewall a new one. */
  listed: texts,
  /** The firewalls that are known to be there, and were never compared: unread lists, and groups that their owner records. */
  passedOver: texts,
  firewalls: z.array(firewallSchema),
});

type StoredFirewall = z.output<typeof firewallSchema>;
type Memory = z.output<typeof memorySchema>;

const NOTHING = { listed: [], passedOver: [], firewalls: [] };

function memoryDoc(scope: string): DocumentDefinition<Memory> {
  const key = `history/latest/firewalls/${scopeFolder(scope)}.json`;
  return defineDocument(key, memorySchema, { ...EMPTY_OUTBOX, ...NOTHING });
}

export interface FirewallRead extends Omit<Read, "scope"> {
  /** These are forgotten, so that switching one on again is a first read. */
  readonly excludedKinds?: readonly string[];
  /** The scopes that record their own groups, which the owner of a shared VPC also sees. */
  readonly recordedElsewhere?: ReadonlySet<string>;
}

function toStored({ id: scope, firewalls }: Scope, since: string): StoredFirewall[] {
  const store = policyStorer();
  return firewalls.map(({ kind, id, name, region, scope: owner, ingress, egress }) => ({
    kind,
    id,
    name,
    region,
    listing: KIND_TRAITS[kind].listing,
    owner: owner === scope ? undefined : owner,
    ingress: store(ingress),
    egress: store(egress),
    since,
  }));
}

function about(
  { kind, id, name, region }: StoredFirewall,
  { scope, time }: Read,
): Pick<EventDraft, "time" | "scope" | "resource"> {
  return { time, scope, resource: { kind, id, name, region } };
}

function wholeEvent(kind: "firewall-created" | "firewall-deleted", firewall: StoredFirewall, read: Read): NewEvent {
  const isNew = kind === "firewall-created";
  const [ingress = [], egress] = DIRECTIONS.map((each) => comparePolicies(CLOSED, firewall[each], each).gained);
  const traffic = { gained: isNew ? ingress : [], lost: isNew ? [] : ingress, egress };
  return {
    draft: { kind, ...about(firewall, read), direction: "ingress", ...traffic },
    after: isNew ? "" : firewall.since,
  };
}

function compareFirewall(before: StoredFirewall, now: StoredFirewall, read: Read): Advance<StoredFirewall> {
  const next = { ...now };
  const events: NewEvent[] = [];
  for (const direction of DIRECTIONS) {
    const { gained, lost } = comparePolicies(before[direction], now[direction], direction);
    const draft: EventDraft = { kind: "firewall-changed", ...about(now, read), direction, gained, lost };
    if (gained.length + lost.length > 0) events.push({ draft, after: before.since });
    // The fuller read is kept, so that a change to what was missed shows once it can be read again.
    else if (missesMore(now[direction], before[direction])) next[direction] = before[direction];
  }
  return { next: events.length > 0 ? next : { ...next, since: before.since }, events };
}

function advance(
  memory: Memory,
  scope: Scope,
  seen: readonly StoredFirewall[],
  read: Read & FirewallRead,
): Advance<Memory> {
  if (scope.status === "skipped") return { next: { ...memory, ...NOTHING }, events: [] };
  const isOn = (listing: string): boolean => !read.excludedKinds?.includes(listing);
  const isOwn = ({ owner }: StoredFirewall): boolean => !owner || !read.recordedElsewhere?.has(owner);
  const listed = new Set<string>(scope.listed);
  const unread = new Set(scope.unreadLists?.map(({ id }) => id));
  const [known, shown] = [byId(memory.firewalls), byId(seen)];
  const wasPassedOver = new Set(memory.passedOver);

  const compared = seen.filter(isOwn).map((now): Advance<StoredFirewall> => {
    const before = known.get(now.id);
    if (before) return compareFirewall(before, now, read);
    const isNew = memory.listed.includes(now.listing) && !wasPassedOver.has(withoutPart(now.id));
    return { next: now, events: isNew ? [wholeEvent("firewall-created", now, read)] : [] };
  });
  const absent = memory.firewalls.filter((each) => !shown.has(each.id) && isOn(each.listing) && isOwn(each));
  const isDeleted = ({ id, listing }: StoredFirewall): boolean =>
    listed.has(listing) && !unread.has(id) && !unread.has(withoutPart(id));
  const firewalls = [...compared.map(({ next }) => next), ...absent.filter((each) => !isDeleted(each))];
  const isAllListed = memory.listed.every((listing) => listed.has(listing));
  const passedOver = [
    ...(isAllListed ? [] : memory.passedOver.filter((id) => !shown.has(id))),
    ...[...unread].map(withoutPart),
    ...seen.filter((each) => !isOwn(each)).map(({ id }) => id),
  ];
  return {
    next: {
      ...memory,
      listed: unique([...memory.listed, ...listed])
        .filter(isOn)
        .sort(),
      passedOver: unique(passedOver).sort(),
      firewalls: firewalls.sort((a, b) => compareText(a.id, b.id)),
    },
    events: [
      ...compared.flatMap(({ events }) => events),
      ...absent.filter(isDeleted).map((each) => wholeEvent("firewall-deleted", each, read)),
    ],
  };
}

function listsOf(firewall: Firewall | undefined): string[] {
  const peers = firewall ? allRules(firewall).flatMap(({ remote }) => remote) : [];
  return unique(present(peers.map(({ entries, id }) => entries && id)));
}

/**
 * Records what the scope's firewalls have gained and lost. The first read of a scope, or of a kind, adds no event.
 * Returns false if the read was ignored, as a later one has been recorded.
 */
export async function recordFirewalls(store: StateStore, scope: Scope, options: FirewallRead): Promise<boolean> {
  const read = { ...options, scope: scope.id };
  const document = memoryDoc(scope.id);
  const seen = toStored(scope, read.time);
  const live = byId(scope.firewalls);
  // A change to a prefix list changes each group that names it.
  const findCalls = ({ resource }: EventDraft, changes: readonly ChangeEvent[]): ChangeEvent[] =>
    findRelatedChanges({ scope: scope.id, resource, involves: listsOf(live.get(resource.id)) }, changes);
  try {
    const stored = await recordRead(store, document, read, (memory) => advance(memory, scope, seen, read), findCalls);
    return !isOutdated(read, stored.time);
  } catch (error) {
    throw error instanceof DamagedRules ? damagedDocument(store, document.key, error.message) : error;
  }
}

/** The firewalls of the scope's last read. */
export async function readKnownFirewalls(store: StateStore, scope: string): Promise<EventResource[]> {
  return (await readDocument(store, memoryDoc(scope))).firewalls;
}

// The documents that alerting keeps in the state store.

import * as z from "zod";
import { accountSchema } from "../model/account.ts";
import { SEVERITIES } from "../model/report.ts";
import { sha256 } from "../util/hash.ts";
import { leaseSchema, texts, time } from "../util/schemas.ts";
import { type DocumentDefinition, defineDocument } from "../util/versioned-document.ts";
import { alertSchema } from "./alert.ts";

const threadSchema = z.object({
  channel: z.string(),
  ts: z.string(),
  /** How many scopes have findings in its first message. */
  scopes: z.int(),
});

/** What one destination was last told of an alert. */
const logEntrySchema = z.object({
  at: time,
  open: z.boolean(),
  severity: z.enum(SEVERITIES),
  traffic: alertSchema.shape.traffic,
  exceptionExpired: z.boolean(),
  thread: threadSchema.optional(),
  /** For a destination whose items are refreshed: a hash of what the item says. */
  shown: z.string().optional(),
});

export const trackedSchema = z.object({
  /** The alert as last seen. */
  concern: alertSchema,
  /** The first and the last of the consecutive scans that have shown the alert. */
  since: time,
  seen: time,
  /** The alert was there when its scope was first read. */
  initial: z.boolean(),
  /** False while one failed read could explain the alert. */
  confirmed: z.boolean(),
  /** Unresolved references and unread inputs that were there all along, and so cannot explain the alert's absence. */
  doubts: texts,
  /** The alert has ended, narrowed or dropped in severity since it last got worse. */
  eased: z.boolean(),
  /** The latest times at which the alert got worse again after easing. */
  relapses: z.array(time),
  changes: z.array(z.object({ time: z.string(), actor: z.string(), call: z.string() })),
  ended: z.object({ how: z.enum(["resolved", "accepted", "retired"]), reason: z.string().optional() }).optional(),
  told: z.record(z.string(), logEntrySchema),
  /** A first notification not known to have arrived. It stays due even if the alert ends before the next scan. */
  unsent: z.object({ concern: alertSchema, targets: texts }).optional(),
});

export const recordSchema = z.object({
  /** The time of the last report that affected the tracked alerts. Absent until the scope has been in one. */
  time: time.optional(),
  /** The last name and units that were read, for a scan that cannot read them or no longer lists the scope. */
  account: accountSchema.optional(),
  /** The scope is a cloud's and was in the last listing, so its absence from the next is announced. */
  watched: z.literal(true).optional(),
  lease: leaseSchema.optional(),
  /** For a scope that is not read itself: the scopes around it when its findings were last seen. */
  seenThrough: z.object({ read: texts, lacking: texts }).optional(),
  tracked: z.array(trackedSchema),
});

export type Thread = z.output<typeof threadSchema>;
export type NotificationLogEntry = z.output<typeof logEntrySchema>;
export type TrackedAlert = z.output<typeof trackedSchema>;
export type ScopeRecord = z.output<typeof recordSchema>;

/** A scope's id as a part of a key. */
export function scopeFolder(scope: string): string {
  return /^[a-z\d:-]{1,100}$/.test(scope) ? scope.replaceAll(":", "_") : sha256(scope);
}

/** One record per scope, so that runs over different scopes never contend. */
export function alertRecordDoc(scope: string): DocumentDefinition<ScopeRecord> {
  return defineDocument(`alerts/scopes/${scopeFolder(scope)}.json`, recordSchema, { tracked: [] });
}

const indexSchema = z.array(z.object({ scope: z.string(), kind: z.enum(["quiet", "open", "indirect"]) }));
export type AlertIndex = z.output<typeof indexSchema>;

/** The scopes that are watched or have something open, as a store cannot list its keys. */
export const ALERT_INDEX = defineDocument("alerts/scopes.json", indexSchema, []);

const snoozeSchema = z.object({
  id: z.string(),
  until: time,
  reason: z.string(),
  /** The first release stored neither of these. */
  by: z.string().optional(),
  /** The finding when it was snoozed. If no alert was open then, the next scan that shows the finding fills it in. */
  covers: alertSchema.pick({ severity: true, traffic: true }).optional(),
});
export type Snooze = z.output<typeof snoozeSchema>;

export const SNOOZES = defineDocument("alerts/snoozes.json", z.array(snoozeSchema), []);

/** Whether the alert is still active, or a destination has yet to be told of it or of its end. */
export function isOpen({ ended, told, unsent }: TrackedAlert): boolean {
  return !ended || unsent !== undefined || Object.values(told).some(({ open }) => open);
}

/** How the index lists a scope, if at all. */
export function indexKind({ tracked, seenThrough, watched }: ScopeRecord): AlertIndex[number]["kind"] | undefined {
  if (tracked.some(isOpen)) return seenThrough ? "indirect" : "open";
  return watched && "quiet";
}

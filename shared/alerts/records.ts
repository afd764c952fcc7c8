// What alerting keeps in the state store.
import { createHash } from "node:crypto";
import * as z from "zod";
import { SEVERITIES } from "../model/report.ts";
import type { DocumentDefinition } from "../util/versioned-document.ts";
import { concernSchema } from "./concern.ts";

const time = z.iso.datetime();
const texts = z.array(z.string()).readonly();

const threadSchema = z.object({
  channel: z.string(),
  ts: z.string(),
  /** How many scopes have findings in its first message. */
  scopes: z.int(),
});

/** What one destination has heard of a concern. */
const toldSchema = z.object({
  at: time,
  open: z.boolean(),
  severity: z.enum(SEVERITIES),
  traffic: concernSchema.shape.traffic,
  exceptionExpired: z.boolean(),
  thread: threadSchema.optional(),
});

const trackedSchema = z.object({
  /** As it was last seen. */
  concern: concernSchema,
  /** The first and the last scan of the unbroken run that has shown it. */
  since: time,
  seen: time,
  /** It was there when its scope was first read. */
  initial: z.boolean(),
  /** False while it could be the effect of one failed read. */
  confirmed: z.boolean(),
  /** What has been unresolved or unread around it all along, and so cannot be why it goes. */
  doubts: texts,
  /** It has gone, narrowed or become milder since it last rose. */
  eased: z.boolean(),
  /** The last times that it rose again after easing. */
  relapses: z.array(time),
  changes: z.array(z.object({ time: z.string(), actor: z.string(), call: z.string() })),
  ended: z.object({ how: z.enum(["resolved", "accepted", "retired"]), reason: z.string().optional() }).optional(),
  told: z.record(z.string(), toldSchema),
  /** A first alert that is not known to have arrived. It is owed even if the concern is over by the next scan. */
  unsent: z.object({ concern: concernSchema, targets: texts }).optional(),
});

const recordSchema = z.object({
  /** Of the last report that bore on what is tracked. Absent until the scope has been in one. */
  time: time.optional(),
  /** It is one of a cloud's scopes and was in the last listing, so its absence from the next is news. */
  watched: z.literal(true).optional(),
  lease: z.object({ holder: z.string(), until: time }).optional(),
  /** For a scope that is not read itself: the scopes around it when its findings were last seen. */
  seenThrough: z.object({ read: texts, lacking: texts }).optional(),
  tracked: z.array(trackedSchema),
});

export type Thread = z.output<typeof threadSchema>;
export type Told = z.output<typeof toldSchema>;
export type Tracked = z.output<typeof trackedSchema>;
export type ScopeRecord = z.output<typeof recordSchema>;

/** Each scope has its own, so that runs over different scopes never contend. */
export function recordOf(scope: string): DocumentDefinition<ScopeRecord> {
  const name = /^[a-z\d:-]{1,100}$/.test(scope)
    ? scope.replaceAll(":", "_")
    : createHash("sha256").update(scope).digest("hex");
  return { key: `alerts/scopes/${name}.json`, version: 1, schema: recordSchema, empty: { tracked: [] } };
}

const indexSchema = z.array(z.object({ scope: z.string(), kind: z.enum(["quiet", "open", "indirect"]) }));
export type Index = z.output<typeof indexSchema>;

/** The scopes that are watched or have something open, as a store cannot list its keys. */
export const INDEX: DocumentDefinition<Index> = {
  key: "alerts/scopes.json",
  version: 1,
  schema: indexSchema,
  empty: [],
};

const snoozesSchema = z.array(z.object({ id: z.string(), until: time, reason: z.string() }));
export type Snooze = z.output<typeof snoozesSchema>[number];

export const SNOOZES: DocumentDefinition<Snooze[]> = {
  key: "alerts/snoozes.json",
  version: 1,
  schema: snoozesSchema,
  empty: [],
};

/** Whether it is still there, or someone has yet to hear of it or of its end. */
export function isOpen({ ended, told, unsent }: Tracked): boolean {
  return !ended || unsent !== undefined || Object.values(told).some(({ open }) => open);
}

/** How the index lists a scope, if at all. */
export function kindOf({ tracked, seenThrough, watched }: ScopeRecord): Index[number]["kind"] | undefined {
  if (tracked.some(isOpen)) return seenThrough ? "indirect" : "open";
  return watched && "quiet";
}
